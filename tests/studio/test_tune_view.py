"""The tune view, in Chromium. Python starts slowly, so the tests share one page, in order."""

import gzip
from dataclasses import replace
from pathlib import Path

import pytest

from generator import read_tune
from generator.formats.abc.writer import file_bytes
from generator.formats.reader import read_bytes
from generator.site.document import parts
from tests.browser import accessibility_violations, chromium, scrolls_sideways, watch_for_errors
from tests.browsers.tab import FIRST_SCREEN, IDLE
from tests.site.visitor import STOPPED_CLOCK

FORMATS = Path(__file__).parents[1] / "formats"
BARS = '"G"GABc d2B2 | "C"cdec "D"d2A2 | "Em"B2GB "Am"A2EA | "D"DFAF "G"G2D2 |\n'
SONG = f"X:1\nT:Song\nC:Trad.\nM:4/4\nL:1/8\nK:G\n{BARS}w: la la la la la la\n{BARS * 3}"
BOOK = """X:1\nT:Empty\nK:C\n
X:2\nT:Duet\nM:4/4\nL:1/4\nK:D\nV:1\nDFAd|dAFD|\nV:2\nD,4|A,4|\n
X:3\nT:Jig\nM:6/8\nK:G\nGAB dBG|ABA FDF|GAB dBd|ecA G3|"""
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
  const type = (field, value, ...events) => events.forEach(name =>
    Object.assign(field, {value}).dispatchEvent(new Event(name, {bubbles: true})));
  type(metre, "2/4", "input", "change");
  type(key, "Bm", "input", "change");
  type(downbeat, "1.", "input");
}"""
_HEARD = """async () => {
  const {heard} = await import("#document/tune.js");
  return store.tune.bars.map(bar => heard(bar).notes.map(note => note.pitch));
}"""


class View:
    def __init__(self, page):
        self.page, self.requests = page, []
        page.on("request", lambda request: self.requests.append(request.url))

    def settle(self):
        self.page.wait_for_function(IDLE)
        return self.page

    def press(self, *names):
        for name in names:
            self.page.get_by_role("button", name=name, exact=True).first.click()
            self.settle()

    def keys(self, *keys):
        self.page.focus("#bars")
        for key in keys:
            self.page.keyboard.press(key)
            self.settle()

    def open(self, text, name="song.abc"):
        file = {"name": name, "mimeType": "text/plain", "buffer": text.encode()}
        self.page.set_input_files("#open-file", file)
        self.settle()

    def bars(self, kind=""):
        boxes = self.settle().locator(f"#bars .bar{kind}")
        return boxes.evaluate_all("boxes => boxes.map(box => Number(box.dataset.measure))")

    def heard(self):
        """The pitches of each bar."""
        return self.settle().evaluate(_HEARD)

    def text(self, selector):
        return " ".join(self.settle().inner_text(selector).split())

    def download(self, name):
        with self.page.expect_download() as caught:
            self.press("Download", name)
        return read_bytes(caught.value.path().read_bytes(), caught.value.suggested_filename).tune


@pytest.fixture(scope="module")
def view(live_site):
    with chromium() as browser:
        view = View(browser.new_page(viewport={"width": 1366, "height": 768}))
        view.page.set_default_timeout(120_000)
        view.page.add_init_script(f"{STOPPED_CLOCK} window.print = () => {{}};")
        errors = watch_for_errors(view.page)
        view.page.goto((live_site / "index.html").as_uri())
        view.page.wait_for_selector("#bars .bar")
        yield view
    assert errors == []


def test_the_first_screen_has_a_score_and_alternatives_and_needs_no_python(view, live_site):
    assert view.settle().locator(".alternative svg").count() == 4
    root = f"{live_site.as_uri()}/"
    files = [live_site / url.removeprefix(root) for url in view.requests if url.startswith(root)]
    assert not [file for file in files if "runtime" in file.name]
    assert sum(len(gzip.compress(file.read_bytes())) for file in files) < 300_000


def test_a_double_click_keeps_one_bar_of_a_phrase(view):
    view.press("Alternative 1")
    view.page.dblclick("#keep")
    assert (view.bars(), view.bars(".next")) == ([0, 1], [1])


def test_every_note_and_bar_is_found_where_abcjs_drew_it(view):
    paths = [*FORMATS.glob("sheets/*"), *FORMATS.glob("whole_tunes/*.[am]*")]
    tunes = [replace(read_tune(path, bars="all").tune, backing=()) for path in paths]
    drawn = view.page.evaluate(_DRAW, [file_bytes(tune).decode() for tune in tunes])
    for path, tune, (notes, bars) in zip(paths, tunes, drawn, strict=True):
        for items, found in ((tune.notes, notes), (tune.bars, bars)):
            starts = [parts(item.start - tune.bars[0].start) for item in items]
            assert all({start - 1, start, start + 1} & set(found) for start in starts), path.name


def test_a_song_opens_on_its_score_with_few_controls_and_words(view):
    view.open(SONG)
    seen = view.page.evaluate(FIRST_SCREEN)
    assert 20 < seen["controls"] <= 30 and 20 < seen["words"] <= 100 and seen["bars"] >= 8
    assert view.page.locator(".tiles").is_hidden()
    assert view.page.get_by_role("button", name="Play the tune").is_visible()
    assert accessibility_violations(view.page) == []


def test_the_keyboard_tries_keeps_carries_holds_and_restores(view):
    written = view.heard()
    view.keys("ArrowRight", "1")
    assert view.bars(".echo") == [5, 9, 13]
    assert view.page.locator("#score-paper .trying").count() > 0
    assert view.heard() == written
    view.keys("Enter")
    view.page.click("#outcome :text('Carry it to')")
    assert view.bars(".varied") == view.bars(".held") == [1, 5, 9, 13]
    assert view.heard()[5] == view.heard()[1] != written[1]

    view.keys("ArrowDown", "Shift+ArrowRight", "Shift+ArrowRight", "r", "h")
    assert (view.bars(".chosen"), view.bars(".varied")) == ([5, 6, 7], [1, 9, 13])
    assert view.bars(".held") == [1, 5, 6, 7, 9, 13]
    view.press("Kind of take", "Start over")
    assert view.heard() == written


def test_the_take_control_sets_the_kind_the_range_and_the_rhythm(view):
    written = view.heard()
    view.press("Kind of take")
    view.page.get_by_label("Range").fill("D4-C5")
    view.page.get_by_label("Keep the rhythm").check()
    view.press("Make this take")
    varied = [view.heard()[index] for index in view.bars(".varied")]
    assert varied and max(map(max, varied)) <= 72
    assert list(map(len, view.heard())) == list(map(len, written))

    view.press("Kind of take")
    view.page.get_by_label("Simple").check()
    view.page.get_by_label("Range").fill("")
    view.press("Make this take", "Undo", "Undo", "Redo", "Redo")
    assert sum(map(len, view.heard())) < sum(map(len, written))
    assert view.page.get_attribute("#take", "aria-label") == "Simple take"


def test_a_teacher_transposes_and_prints_what_was_drawn_and_a_lesson_set(view):
    view.press("Kind of take", "Start over", "4/4, G major")
    view.page.select_option("#transpose", "A major")
    view.keys("Home")
    view.press("More for the chosen bars", "Draw notes")
    view.page.focus("#editor-surface")
    view.page.keyboard.press("Delete")
    view.press("Done", "Download", "Print")
    assert view.heard()[0] == [71, 73, 74, 76, 73]
    notes = view.page.locator("#printout [data-name=note]")
    assert notes.count() == sum(map(len, view.heard()))

    view.press("Download", "Print the lesson set")
    view.page.emulate_media(media="print")
    assert view.text("body") == view.text("#printout")
    assert view.page.locator("#printout h2").all_inner_texts() == [
        "Simple",
        "As written",
        "Decorated",
    ]
    view.page.emulate_media(media="screen")
    lesson = view.download("Download the lesson set as MusicXML")
    assert (len(lesson.bars), str(lesson.first_bar.key)) == (48, "A major")


def test_a_songwriter_starts_from_an_empty_sheet(view):
    view.press("Your tunes", "Empty sheet")
    view.page.get_by_role("spinbutton", name="Bars").fill("3")
    view.press("Start")
    view.keys("c")
    view.page.keyboard.type("C\nF G7\nC\n")
    view.press("More for the chosen bars", "Add a bar before", "Write the empty bars")
    assert view.bars(".drawn") == [0, 1, 2, 3] and all(view.heard())
    assert view.text("#bar-account") == "The tune model wrote this bar."
    view.keys("Delete", "Home", "c")
    view.page.keyboard.type("F#7\n")
    before = view.heard()
    view.keys("Home")
    view.press("More for the chosen bars", "Fit to the chords")
    assert view.heard()[0] != before[0] and view.heard()[1:] == before[1:]
    saved = view.download("Download the tune as ABC")
    assert [chord.text for chord in saved.chords] == ["F#7", "F", "G7", "C"]
    assert [bar.number for bar in saved.bars] == [1, 2, 3]


def test_a_book_is_leafed_through_and_each_tune_keeps_its_own_name_and_corrections(view):
    page = view.page

    def correct(name, text):
        page.fill(f"#reading [name={name}]", text)
        page.keyboard.press("Enter")

    view.press("Your tunes", "Paste ABC")
    page.fill("#pasting textarea", BOOK)
    view.press("Open")
    assert "there are no notes" in view.text("[data-notice=open]")
    view.press("Open its next tune", "As read")
    page.select_option("[name=track]", index=1)
    assert view.heard() == [[50], [57]]
    correct("key", "nonsense")
    assert "nonsense" in view.text("[data-notice=open]")
    assert page.input_value("#reading [name=key]") == ""
    page.evaluate(_TYPE_AHEAD)
    assert view.bars() == [0, 1, 2, 3]
    typed = [page.input_value(f"#reading [name={name}]") for name in ("metre", "key", "downbeat")]
    assert typed == ["2/4", "Bm", "1."]
    page.evaluate("actions.rename('Mine')")

    view.open("Q:1/4=99999\nK:C\nCDEF GABc|", "refused.abc")
    assert "out of range" in view.text("[data-notice=open]")
    assert page.text_content("#reading legend") == "Read from pasted.abc"
    for label, title, key in [
        ("3. Jig", "Jig", "6/8, G major"),
        ("2. Duet", "Mine", "2/4, B minor"),
    ] * 2:
        page.select_option("#book-tune", label=label)
        assert (view.text("h1 bdi >> nth=0"), view.text("#key-menu > button")) == (title, key)
        assert page.locator("[data-notice]").count() == 0


def test_a_model_that_cannot_take_a_tune_leaves_its_take(view):
    view.page.select_option("#book-tune", label="3. Jig")
    view.press("Kind of take")
    view.page.get_by_label("Decorated").check()
    view.press("Make this take")
    varied = view.heard()
    view.page.get_by_role("radio", name="Model", exact=True).check()
    view.page.check("#on-staff")
    for model in ("Paper", "Plain"):
        view.page.get_by_role("radio", name=model).check()
        view.press("Vary the whole tune")
        assert view.heard() == varied
        assert "changed no bar. This model knows only bars of 4/4" in view.text("#outcome")
    assert view.page.locator(".bar-staff [data-name=note]").count() == 12
    view.page.get_by_role("radio", name="Tune", exact=True).check()


def test_on_a_phone_the_score_comes_first(view):
    view.open(SONG)
    lines = view.page.locator("#score-paper svg").count()
    view.page.set_viewport_size({"width": 360, "height": 740})
    view.page.wait_for_function(f"document.querySelectorAll('#score-paper svg').length > {lines}")
    assert view.page.evaluate(FIRST_SCREEN)["bars"] >= 6
    view.page.emulate_media(color_scheme="dark")
    for name in ("Pads", "Your tunes", "Download", "More for the chosen bars", "Kind of take"):
        view.press(name)
        assert not scrolls_sideways(view.page), name
        view.page.keyboard.press("Escape")
    view.press("Kind of take")
    assert accessibility_violations(view.page) == []
