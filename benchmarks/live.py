"""What a live site loads, and how long its jobs take from disk.

latent-pads build --live --bars all && python -m benchmarks.live [FOLDER] [--tune FILE]...
"""

import gzip
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import numpy as np
import psutil
from playwright.sync_api import Browser, Page

from benchmarks.music import write_reel
from benchmarks.page import ROLL, SLOWDOWN, open_page, time_drags
from tests.browser import chromium, served
from tests.browsers.drivers import Chromium
from tests.browsers.tab import FIRST_SCREEN, IDLE, INPUT_BOX, Tab

EDITS, BARS = 40, 4
TAKES = ("free", "simple", "decorated")

# From the press that makes an edit to the end of the frame that shows its output, and its pads.
_TIME_AN_EDIT = """() => void (window.timed = new Promise(resolve => {
  const old = store.snapshot.input, times = [];
  addEventListener("pointerdown", ({timeStamp}) => {
    const check = () => {
      const {input, loading, row, grid, state, slices} = store.snapshot;
      const output = input !== old && !loading && row === grid.row(state.at);
      const pads = output && slices.every(slice => slice?.grid === grid);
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
  const count = () => (waits += store.loader.row !== store.loader.grid.row(store.state.at));
  for (const type of ["pointerdown", "pointermove"]) addEventListener(type, count);
}"""


def time_edit(page: Page, number: int) -> list[float]:
    """Milliseconds to the output and to both pads, for a note drawn at a new pitch."""
    tab = Tab(Chromium(page), page.url)
    ticks = tab.input().ticks
    tick = 3 * (number % 8) % len(ticks)
    sounding = next((each for each in ticks[tick::-1] if each >= 0), 60)
    lowest = page.evaluate(f"{INPUT_BOX}.lowest")
    place = tab.on_roll(tick + 0.5, lowest + 7 + (sounding - lowest - 2) % 15)
    page.evaluate(_TIME_AN_EDIT)
    page.mouse.click(*place)
    return page.evaluate("timed")


def finish(page: Page, act: Callable[[], object]) -> None:
    act()
    page.wait_for_function(IDLE, polling=50, timeout=120_000)
    assert not page.locator("[data-notice=open], [data-notice=take], [data-notice=score]").count()


def take(page: Page, kind: str) -> None:
    page.click("#take-menu > button")
    page.check(f"[name=kind][value={kind}]")
    page.click("#take-form button.primary")


def download(page: Page, kind: str) -> None:
    page.click("#files-menu > button")
    with page.expect_download():
        page.click(f"[data-download=phrase][data-type={kind}]")


def report_sizes(browser: Browser, folder: Path, tune: Path) -> None:
    with served(folder) as root:
        page, requests = open_page(browser, f"{root}index.html")

        def report(label: str, target: str = "") -> None:
            names = {url.removeprefix(root) for url in requests if url.startswith(root)}
            size = sum(len(gzip.compress((folder / name).read_bytes(), 6)) for name in names)
            print(f"  {label:42} {size / 1e6:6.3f} MB  {target and f'(target {target})'}")

        print("Loaded in all, gzipped")
        page.wait_for_function(IDLE)
        report("before the first gesture", "0.3")
        finish(page, partial(page.set_input_files, "#open-file", tune))
        for kind in TAKES:
            finish(page, partial(take, page, kind))
        for kind in ("musicxml", "abc", "mid", "wav"):
            download(page, kind)
        report("after a file, its takes and its downloads", "16")
        page.check("[name=view][value=model]")
        for radio in page.locator("[name=model]").all():
            finish(page, radio.click)
        report("after trying every model too", "16")
        page.close()


def processor_seconds() -> Counter[int]:
    """Of each of the browser's processes. Other work changes these less than it does the clock."""
    used: Counter[int] = Counter()
    for child in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            used[child.pid] = sum(child.cpu_times()[:2]) * ("chrom" in child.name())
    return used


def report_studio(browser: Browser, url: str, tunes: Sequence[Path], visits: int) -> None:
    """Each visit is a new visitor's, whose file comes with no warning."""
    times: dict[str, list[tuple[float, float]]] = defaultdict(list)
    screens = []

    def timed(label: str, act: Callable[[], object], until: str = IDLE) -> None:
        started, used = time.perf_counter(), processor_seconds()
        act()
        page.wait_for_function(until, polling=20, timeout=120_000)
        times[label].append((time.perf_counter() - started, (processor_seconds() - used).total()))
        finish(page, lambda: None)
        page.wait_for_function("!store.library.decoder.orders.length", polling=50)

    has_score = "!!document.querySelector('#bars .bar')"
    for _ in range(visits):
        page = browser.new_page(viewport={"width": 1366, "height": 768})
        timed("the built tune's score (target 1)", partial(page.goto, url), has_score)
        for tune in tunes:
            job = "first file (target 6)" if tune is tunes[0] else "later file (target 1)"
            page.evaluate("document.querySelector('#bars').replaceChildren()")
            timed(
                f"{job}: {tune.name}", partial(page.set_input_files, "#open-file", tune), has_score
            )
            screens.append(page.evaluate(FIRST_SCREEN))
            page.focus("#bars")
            for _ in range(BARS):
                timed(
                    "a bar's alternatives (target 0.5)", partial(page.keyboard.press, "ArrowRight")
                )
            for kind in TAKES if tune is tunes[0] else ():
                timed(f"{kind} take (target 3)", partial(take, page, kind))
        page.close()
    print(f"\nSeconds, as the median of {visits} visits: on the clock, and of processor")
    for label, each in times.items():
        print("  {:60} {:5.2f} {:5.2f}".format(label, *np.median(each, axis=0)))
    print("\nOn the first screen after opening a file (targets: at most 30, 100; at least 8)")
    for name, worst in (("controls", max), ("words", max), ("bars", min)):
        print(f"  {name:10} {worst(screen[name] for screen in screens)}")


def summary(times: list[float]) -> str:
    median, high = np.percentile(times, [50, 95])
    return f"median {median:6.1f} ms, 95th percentile {high:6.1f} ms, {len(times)} times"


@click.command(help=__doc__)
@click.argument("folder", default="build", type=click.Path(exists=True, path_type=Path))
@click.option("--tune", "tunes", multiple=True, type=click.Path(exists=True, path_type=Path))
@click.option("--visits", default=5)
@click.option("--edits/--no-edits", default=True, help="Time drawing and dragging too.")
def main(folder: Path, tunes: Sequence[Path], visits: int, edits: bool) -> None:
    folder = folder.resolve()
    disk = (folder / "index.html").as_uri()
    print(f"{psutil.cpu_count()} cores, {psutil.cpu_percent(1):.0f}% busy before starting\n")
    with chromium() as browser, TemporaryDirectory() as scratch:
        if not tunes:
            tunes = [Path(scratch, f"32-bars.{kind}") for kind in ("abc", "musicxml", "mid")]
            for seed, tune in enumerate(tunes):
                write_reel(tune, 32, seed)
        report_sizes(browser, folder, tunes[0])
        report_studio(browser, disk, tunes, visits)
        if not edits:
            return

        print("\nFrom a press on the input's roll, with the pads off the input")
        firsts = []
        for _ in range(visits):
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
            page, _ = open_page(browser, f"{disk}#view=model")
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
