"""How fast a built site's page follows a drag, and how much it loads before the first gesture.

python -m benchmarks.page [FOLDER]
"""

import gzip
from pathlib import Path

import click
import numpy as np
import psutil
from playwright.sync_api import Browser, Page

from generator.music.bar import Floats
from tests.browser import chromium, served

SLOWDOWN = 4
LAPS = 2
TARGET_MS, TARGET_KB = 16, 300

# A move is timed from its dispatch until a frame has been styled, laid out and painted: a message
# posted from an animation frame arrives only after all of those.
STOPWATCH = """frames => {
  window.moves = [];
  const frame = () => new Promise(requestAnimationFrame);
  const task = () => new Promise(resolve => {
    const { port1, port2 } = new MessageChannel();
    port1.onmessage = resolve;
    port2.postMessage(null);
  });
  async function time() {
    const start = performance.now();
    for (let count = 0; count < frames; count++) await frame();
    await task();
    moves.push(performance.now() - start);
  }
  addEventListener("pointermove", () => window.painted = time(), { capture: true });
}"""

# The roll and the dot are in a move's first frame. The words, numbers and maps are in its second.
ROLL, EXPLANATION = 1, 2


def open_page(browser: Browser, url: str) -> tuple[Page, list[str]]:
    """The page once it is ready to play, and a list that grows with each request it makes."""
    page = browser.new_page(viewport={"width": 1366, "height": 768})
    requests: list[str] = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(url, wait_until="networkidle")
    page.wait_for_selector(".stage:not([inert])")
    return page, requests


def time_drags(page: Page, frames: int = ROLL) -> Floats:
    """Milliseconds for each move of a drag through every cell of each pad, with sound playing."""
    steps = int(page.get_attribute("#control-1", "max") or 0)
    path = [(x, y if x % 2 else steps - 1 - y) for x in range(steps) for y in range(steps)]
    page.context.new_cdp_session(page).send("Emulation.setCPUThrottlingRate", {"rate": SLOWDOWN})
    page.evaluate(STOPWATCH, frames)
    times = []
    for pad in page.locator(".surface").all() * LAPS:
        box = pad.bounding_box()
        assert box
        points = (np.array(path) + 0.5) / steps * box["width"] + (box["x"], box["y"])
        page.mouse.move(*points[-1])
        page.mouse.down()
        page.evaluate("painted.then(() => moves.length = 0)")
        for point in points:
            page.mouse.move(*point)
            page.evaluate("painted")
        page.mouse.up()
        times += page.evaluate("moves")
    return np.array(times)


@click.command(help=__doc__)
@click.argument("folder", default="build", type=click.Path(exists=True, path_type=Path))
def main(folder: Path) -> None:
    folder = folder.resolve()
    # Time spent waiting for a core counts as the page's, so a busy machine spoils the result.
    print(f"{psutil.cpu_count()} cores, {psutil.cpu_percent(1):.0f}% busy before starting\n")
    with chromium() as browser, served(folder) as root:
        page, requests = open_page(browser, f"{root}index.html")
        page.close()
        names = [url.removeprefix(root) for url in requests]
        sizes = [len(gzip.compress((folder / name).read_bytes(), 6)) / 1000 for name in names]
        print(f"Before the first gesture: {sum(sizes):.0f} KB gzipped (target {TARGET_KB})")
        for name, size in zip(names, sizes, strict=True):
            print(f"  {size:6.1f} KB  {name}")

        print(f"\nFrom a pointer move, with the CPU slowed {SLOWDOWN} times", end=" ")
        print(f"(target: the roll in {TARGET_MS} ms at the 95th percentile)")
        disk = (folder / "index.html").as_uri()
        for name, url, frames in (
            ("roll, HTTP", root, ROLL),
            ("roll, file://", disk, ROLL),
            ("roll, maps under both pads", f"{disk}#v=1&maps=x.y", ROLL),
            ("words, numbers and maps", disk, EXPLANATION),
        ):
            page, requests = open_page(browser, url)
            requests.clear()
            times = time_drags(page, frames)
            median, high = np.percentile(times, [50, 95])
            print(
                f"  {name:27} median {median:4.1f} ms, 95th percentile {high:4.1f} ms, "
                f"{len(times)} moves, {len(requests)} requests"
            )
            page.close()


if __name__ == "__main__":
    main()
