"""What a live site loads, how soon an edit is decoded, and how a drag on it compares.

python -m benchmarks.live [FOLDER]
"""

import gzip
from pathlib import Path

import click
import numpy as np
import psutil
from playwright.sync_api import Browser, Page

from benchmarks.page import ROLL, SLOWDOWN, open_page, time_drags
from tests.browser import chromium, served
from tests.browsers.drivers import Chromium
from tests.browsers.tab import Tab

EDITS, FIRST_VISITS = 40, 5

# From the press that makes an edit to the end of the frame that shows its output, and its pads.
_TIME_AN_EDIT = """() => void (window.timed = new Promise(resolve => {
  const old = app.state.input, times = [];
  addEventListener("pointerdown", ({timeStamp}) => {
    const check = () => {
      const output = app.state.input !== old && app.row === app.grid.row(app.position);
      const pads = output && app.slices.every(slice => slice?.grid === app.grid);
      const note = index => setTimeout(() => {
        times[index] ??= performance.now() - timeStamp;
        if (index) resolve(times);
      });
      if (output) note(0);
      if (pads) note(1);
      else requestAnimationFrame(check);
    };
    requestAnimationFrame(check);
  }, {capture: true, once: true});
}))"""
# A gap would be a note that is scheduled for a moment that has already passed.
_COUNT_LATE_NOTES = """() => {
  window.notes = {all: 0, late: 0};
  const start = AudioBufferSourceNode.prototype.start;
  AudioBufferSourceNode.prototype.start = function (when, ...others) {
    notes.all++;
    notes.late += when < this.context.currentTime;
    return start.call(this, when, ...others);
  };
}"""
# Such a move's roll is not in its first frame, whatever the trace says.
_COUNT_WAITS = """() => {
  window.waits = 0;
  const count = () => (waits += app.row !== app.grid.row(app.position));
  for (const type of ["pointerdown", "pointermove"]) addEventListener(type, count);
}"""


def time_edit(page: Page, number: int) -> list[float]:
    """Milliseconds to the output and to both pads, for a note drawn at a new pitch."""
    tab = Tab(Chromium(page), page.url)
    ticks = page.evaluate("app.input.ticks")
    tick = 3 * (number % 8) % len(ticks)
    sounding = next((each for each in ticks[tick::-1] if each >= 0), 60)
    lowest = page.evaluate("app.rolls.input.box().lowest")
    place = tab.on_roll(tick + 0.5, lowest + 7 + (sounding - lowest - 2) % 15)
    page.evaluate(_TIME_AN_EDIT)
    page.mouse.click(*place)
    return page.evaluate("timed")


def report_sizes(browser: Browser, folder: Path) -> None:
    with served(folder) as root:
        page, requests = open_page(browser, f"{root}index.html")

        def report(label: str) -> None:
            names = {url.removeprefix(root) for url in requests if url.startswith(root)}
            size = sum(len(gzip.compress((folder / name).read_bytes(), 6)) for name in names)
            print(f"  {label:34} {size / 1e6:5.2f} MB")

        print("Loaded in all, gzipped")
        report("before the first gesture")
        time_edit(page, 0)
        report("after an edit")
        for radio in page.locator("[name=model]").all():
            radio.click()
            Tab(Chromium(page), root).settle()
        report("after trying every model")
        page.close()


def summary(times: list[float]) -> str:
    median, high = np.percentile(times, [50, 95])
    return f"median {median:6.1f} ms, 95th percentile {high:6.1f} ms, {len(times)} times"


@click.command(help=__doc__)
@click.argument("folder", default="build", type=click.Path(exists=True, path_type=Path))
def main(folder: Path) -> None:
    folder = folder.resolve()
    disk = (folder / "index.html").as_uri()
    print(f"{psutil.cpu_count()} cores, {psutil.cpu_percent(1):.0f}% busy before starting\n")
    with chromium() as browser:
        report_sizes(browser, folder)

        print("\nFrom a press on the input's roll, from disk, with the pads off the input")
        firsts = []
        for _ in range(FIRST_VISITS):
            page, _ = open_page(browser, f"{disk}#v=1&at=4.6.6.4")
            firsts.append(time_edit(page, 0)[0])
            page.close()
        print(f"  {'first edit, to its output':34} {summary(firsts)}")
        page, _ = open_page(browser, f"{disk}#v=1&at=4.6.6.4")
        outputs, pads = np.array([time_edit(page, edit) for edit in range(EDITS + 1)][1:]).T
        print(f"  {'later edits, to the output':34} {summary(list(outputs))}")
        print(f"  {'later edits, to both pads':34} {summary(list(pads))}")
        page.close()

        print(f"\nFrom a pointer move to the roll, with the CPU slowed {SLOWDOWN} times")
        for label in ("stored cells", "a visitor's own bar"):
            page, _ = open_page(browser, disk)
            if label != "stored cells":
                time_edit(page, 0)
                page.click("#edit")
            page.evaluate(_COUNT_LATE_NOTES)
            page.evaluate(_COUNT_WAITS)
            times = time_drags(browser, page, ROLL)
            notes, waits = page.evaluate("[notes, waits]")
            print(f"  {label:34} {summary(list(times))}")
            print(f"  {'':34} {waits} waited for the worker; ", end="")
            print(f"{notes['late']} of {notes['all']} notes were late")
            page.close()


if __name__ == "__main__":
    main()
