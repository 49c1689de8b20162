"""The studio's views, in Chromium. Python starts slowly, so the tests share one page."""

import gzip
import shutil
from pathlib import Path

import pytest

from generator import build, read_tune
from generator.site.document import parts
from generator.site.studio import score_abc
from tests.browser import (
    accessibility_violations,
    chromium,
    require,
    scrolls_sideways,
    watch_for_errors,
)
from tests.browsers.drivers import Chromium
from tests.browsers.tab import IDLE, Tab

FORMATS = Path(__file__).parents[1] / "formats"
BARS = '"G"GABc d2B2 | "C"cdec "D"d2A2 | ' * 16
BUILT = f"X:1\nT:Built\nM:4/4\nL:1/8\nK:G\n|: {BARS[:-2]}:|\nw: se-cret\nW: secret\n"
BOOK = "X:1\nT:Empty\nK:C\n\nX:2\nT:Duet\nM:4/4\nL:1/4\nK:D\nV:1\nDFAd|dAFD|\nV:2\nD,4|A,4|\n"
_DRAW = """async abcs => {
  const {drawStaff} = await import("#studio/staff.js");
  const paper = document.body.appendChild(document.createElement("div"));
  const drawn = abcs.map(abc => drawStaff(ABCJS, paper, abc, 500, [0]));
  paper.remove();
  return drawn.map(({notes, bars}) => [notes, bars].map(all => all.map(({start}) => start)));
}"""
# Two corrections and half of a third, all before Python has answered.
_TYPE_AHEAD = """() => {
  const {metre, key, downbeat} = document.querySelector("#reading");
  for (const [field, value] of [[metre, "2/4"], [key, "Bm"]]) {
    Object.assign(field, {value}).dispatchEvent(new Event("change", {bubbles: true}));
  }
  Object.assign(downbeat, {value: "1."}).focus();
}"""


@pytest.fixture(scope="module")
def site(model, tmp_path_factory):
    require(shutil.which("npm"), "Install Node.js.")
    folder = tmp_path_factory.mktemp("studio")
    (folder / "built.abc").write_text(BUILT)
    quick = {"steps": 3, "compare": False, "mp3": False, "jobs": 1}
    build(model, input=folder / "built.abc", bars="all", live=True, out=folder / "site", **quick)
    return folder / "site"


@pytest.fixture(scope="module")
def page(site):
    with chromium() as browser:
        page = browser.new_page(viewport={"width": 1366, "height": 768})
        page.set_default_timeout(120_000)
        errors, page.requests = watch_for_errors(page), []
        page.on("request", lambda request: page.requests.append(request.url))
        page.goto((site / "index.html").as_uri())
        page.wait_for_selector("#score-paper .bar")
        yield page
    assert errors == []


def count(page, selector):
    page.wait_for_function(IDLE)
    return page.locator(selector).count()


def test_the_built_tunes_score_needs_no_python_until_it_is_asked_for(page, site):
    assert count(page, "#score-paper .bar") == 32
    files = [site / url.split("/site/")[1] for url in page.requests if url.startswith("file:")]
    assert not [file for file in files if "runtime" in file.name]
    assert sum(len(gzip.compress(file.read_bytes())) for file in files) < 300_000
    assert "cret" not in page.content()

    Tab(Chromium(page), page.url).draw((1, 75))
    assert count(page, ".bar.stale") == 1
    assert not [url for url in page.requests if "python" in url]
    page.click("#score-update")
    assert count(page, ".bar.stale") == 0
    page.check("#on-staff")
    assert count(page, ".bar-staff svg [data-name=note]") > 6
    assert accessibility_violations(page) == []


def test_every_note_and_bar_is_found_where_abcjs_drew_it(page):
    paths = [*FORMATS.glob("sheets/*"), *FORMATS.glob("whole_tunes/*.[am]*")]
    tunes = [read_tune(path, bars="all").tune for path in paths]
    drawn = page.evaluate(_DRAW, list(map(score_abc, tunes)))
    for path, tune, (notes, bars) in zip(paths, tunes, drawn, strict=True):
        for items, found in ((tune.notes, notes), (tune.bars, bars)):
            starts = [parts(item.start - tune.bars[0].start) for item in items]
            assert all({start - 1, start, start + 1} & set(found) for start in starts), path.name


def test_a_pasted_book_is_leafed_through_and_corrected(page):
    def correct(name, text):
        page.fill(f"#reading [name={name}]", text)
        page.keyboard.press("Enter")
        page.wait_for_function(IDLE)

    page.click("#paste")
    page.fill("#pasting textarea", BOOK)
    page.click("#open-pasted")
    assert "there are no notes" in page.inner_text("[data-notice=open]")
    page.select_option("[name=tune]", label="2. Duet")
    assert count(page, "#score-paper [data-name=note]") == 8
    page.select_option("[name=track]", index=1)
    assert count(page, "#score-paper [data-name=note]") == 2
    correct("metre", "2/4")
    assert count(page, "#score-paper .bar") == 4
    correct("key", "nonsense")
    assert "nonsense" in page.inner_text("[data-notice=open]")
    page.click("#undo")
    assert count(page, "#score-paper .bar") == 2
    assert page.input_value("#reading [name=metre]") == ""

    page.evaluate(_TYPE_AHEAD)
    assert count(page, "#score-paper .bar") == 4
    typed = [page.input_value(f"#reading [name={name}]") for name in ("metre", "key", "downbeat")]
    assert typed == ["2/4", "Bm", "1."]

    page.click("#paste")
    page.fill("#pasting textarea", "Q:1/4=99999\nK:C\nCDEF GABc|")
    page.click("#open-pasted")
    assert count(page, "[data-notice=open]:has-text('out of range')") == 1


def test_a_chosen_file_fits_a_phone_and_prints_alone(page, site):
    page.set_input_files("#open-file", site.parent / "built.abc")
    wide = count(page, "#score-paper svg:has(.bar)")
    assert "cret" in page.inner_text("#sheet")
    page.set_viewport_size({"width": 360, "height": 740})
    page.wait_for_function(
        f"document.querySelectorAll('#score-paper svg:has(.bar)').length > {wide}"
    )
    assert not scrolls_sideways(page)
    page.emulate_media(media="print")
    assert page.inner_text("body").strip() == page.inner_text("#sheet").strip() != ""
    assert page.locator("#sheet h2").is_visible()
