"""How fast a built site's page follows a drag, and how much it loads before the first gesture.

python -m benchmarks.page [FOLDER]
"""

import gzip
import json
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

# The roll and the dots are in a move's first frame. The words, numbers and maps are in its second.
ROLL, EXPLANATION = 1, 2


def open_page(browser: Browser, url: str) -> tuple[Page, list[str]]:
    """The page once it is ready to play, and a list that grows with each request it makes."""
    page = browser.new_page(viewport={"width": 1366, "height": 768})
    requests: list[str] = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(url, wait_until="networkidle")
    page.wait_for_selector(".stage:not([inert], [aria-busy=true])", state="attached")
    return page, requests


def drag_everywhere(page: Page, frames: int) -> None:
    """Drag through every cell of each pad, with the sound playing."""
    steps = int(page.get_attribute("#control-1", "max") or 0)
    path = [(x, y if x % 2 else steps - 1 - y) for x in range(steps) for y in range(steps)]
    for pad in page.locator(".surface").all() * LAPS:
        box = pad.bounding_box()
        assert box
        points = (np.array(path) + 0.5) / steps * box["width"] + (box["x"], box["y"])
        page.mouse.move(*points[-1])
        page.mouse.down()
        for point in points:
            page.mouse.move(*point)
            if frames > 1:
                page.evaluate("new Promise(requestAnimationFrame)")
        page.mouse.up()


def time_drags(browser: Browser, page: Page, frames: int) -> Floats:
    """Milliseconds from each move's dispatch until so many frames have been painted and committed.

    The times come from Chromium's trace. The page cannot take them itself: during a drag, a task
    posted to run after one frame is often held back until several more have gone by.
    """
    page.context.new_cdp_session(page).send("Emulation.setCPUThrottlingRate", {"rate": SLOWDOWN})
    browser.start_tracing(page=page, categories=["devtools.timeline", "toplevel"])
    drag_everywhere(page, frames)
    events = json.loads(browser.stop_tracing())["traceEvents"]

    dispatches = [event for event in events if event["name"] == "EventDispatch"]
    moves = [event for event in dispatches if event["args"]["data"]["type"] == "pointermove"]
    thread = moves[0]["pid"], moves[0]["tid"]
    spans = [event for event in events if (event["pid"], event["tid"]) == thread and "dur" in event]
    painted = np.sort([span["ts"] for span in spans if span["name"] == "Layerize"])
    task_ends = np.sort([span["ts"] + span["dur"] for span in spans if "RunTask" in span["name"]])
    starts = np.array([move["ts"] for move in moves])
    last_frames = painted[np.searchsorted(painted, starts) + frames - 1]
    return (task_ends[np.searchsorted(task_ends, last_frames)] - starts) / 1000


@click.command(help=__doc__)
@click.argument("folder", default="build", type=click.Path(exists=True, path_type=Path))
def main(folder: Path) -> None:
    folder = folder.resolve()
    # Time spent waiting for a core counts as the page's, so a busy machine spoils the result.
    print(f"{psutil.cpu_count()} cores, {psutil.cpu_percent(1):.0f}% busy before starting\n")
    with chromium() as browser, served(folder) as root:
        page, requests = open_page(browser, f"{root}index.html")
        page.close()
        names = [url.removeprefix(root) for url in requests if url.startswith(root)]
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
            ("roll, maps on both pads", f"{disk}#v=1&maps=x.y", ROLL),
            ("words, numbers and maps", disk, EXPLANATION),
        ):
            page, requests = open_page(browser, url)
            requests.clear()
            times = time_drags(browser, page, frames)
            median, high = np.percentile(times, [50, 95])
            print(
                f"  {name:27} median {median:4.1f} ms, 95th percentile {high:4.1f} ms, "
                f"{len(times)} moves, {len(requests)} requests"
            )
            page.close()


if __name__ == "__main__":
    main()
