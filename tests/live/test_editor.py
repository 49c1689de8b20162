"""Editing the input by mouse, touch and keyboard. Notes are `(start tick, end tick, pitch)`."""

import pytest

from generator.music.key import Key
from generator.music.metre import Metre
from tests.browser import accessibility_violations, scrolls_sideways
from tests.browsers.tab import INPUT_BOX

TWO_NOTES = "#v=1&input=55.f11111000000m11111000000"
FIRST, SECOND = (0, 6, 60), (12, 18, 67)
# A swipe leaves the page gliding, and the next tap would miss the place that it was aimed at.
UNTIL_STILL = """async () => {
  for (let still = 0; still < 20; ) {
    const last = scrollY;
    await new Promise(requestAnimationFrame);
    still = scrollY === last ? still + 1 : 0;
  }
}"""


def notes(tab):
    bar = tab.input()
    tab.shows("input", bar)
    return bar.notes


def work_by_pointer(tab, delete):
    tab.draw((7, 72))
    assert notes(tab) == [FIRST, (6, 9, 72), SECOND]
    tab.draw((18.5, 64), (21, 64), (23.9, 64))
    assert notes(tab) == [FIRST, (6, 9, 72), SECOND, (18, 24, 64)]
    tab.draw((8.8, 72), (11.8, 72))
    assert notes(tab) == [FIRST, (6, 12, 72), SECOND, (18, 24, 64)]
    # A note dragged over the others and back costs them nothing.
    tab.draw((1, 60), (7, 60), (13, 70), (19, 70), (4, 62))
    assert notes(tab) == [(3, 9, 62), (9, 12, 72), SECOND, (18, 24, 64)]
    delete(tab.on_roll(14, 67))
    assert notes(tab) == [(3, 9, 62), (9, 12, 72), (18, 24, 64)]
    tab.draw((19, 64))
    tab.click("#delete-note")
    assert notes(tab) == [(3, 9, 62), (9, 12, 72)]


def test_the_mouse_draws_moves_lengthens_and_deletes_and_each_step_can_be_undone(new_tab):
    tab = new_tab().open(TWO_NOTES)
    work_by_pointer(tab, lambda place: tab.page.mouse.dblclick(*place))
    last = notes(tab)
    for _ in range(6):
        tab.click("#undo-edit")
    assert notes(tab) == [FIRST, SECOND]
    assert tab.page.is_disabled("#undo-edit")
    for _ in range(6):
        tab.click("#redo-edit")
    assert notes(tab) == last
    assert accessibility_violations(tab.page) == []


@pytest.mark.parametrize(("width", "height"), [(360, 640), (740, 360)])
def test_a_finger_edits_but_not_by_a_double_tap_or_a_scroll(new_tab, width, height):
    tab = new_tab(width=width, height=height, has_touch=True).open(TWO_NOTES)
    session = tab.page.context.new_cdp_session(tab.page)

    def touch(points, **when):
        kinds = ["touchStart"] + ["touchMove"] * (len(points) - 1)
        for kind, (x, y) in zip(kinds, points, strict=True):
            event = {"type": kind, "touchPoints": [{"x": x, "y": y}], **when}
            session.send("Input.dispatchTouchEvent", event)
        session.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": [], **when})

    def twice(place):
        now = tab.driver.evaluate("Date.now() / 1000")
        touch([place], timestamp=now)
        touch([place], timestamp=now + 0.2)

    twice(tab.on_roll(8, 62))
    tab.page.wait_for_selector("#editor-tools")
    assert notes(tab) == [FIRST, SECOND]
    assert tab.driver.evaluate(f"{INPUT_BOX}.height") > 270
    assert not scrolls_sideways(tab.page)
    for tick, pitch in ((8, 70), (2, 60)):
        twice(tab.on_roll(tick, pitch))
        x, y = tab.on_roll(tick, pitch)
        touch([(x, y), (x + 2, y - 30), (x + 4, y - 60), (x + 4, y - 60)])
        tab.page.evaluate(UNTIL_STILL)
        assert notes(tab) == [FIRST, SECOND]
    tab.driver.drag = touch
    work_by_pointer(tab, lambda place: (touch([place]), tab.click("#delete-note")))

    tab.page.tap("#edit")
    last, (x, y) = notes(tab), tab.on_roll(20, 60)
    before = tab.driver.evaluate("scrollY")
    touch([(x, y), (x, y - 30), (x, y - 60)])
    tab.wait(f"scrollY > {before}")
    assert notes(tab) == last


def test_the_keyboard_does_it_all_and_each_note_sounds_and_is_spoken(new_tab):
    tab = new_tab().open(TWO_NOTES)
    tab.page.mouse.move(9, 9)
    tab.wait("store.views.some(view => view.sampler)")
    tab.page.focus("#editor-surface")

    def after(keys):
        for key in keys.split():
            tab.driver.key(key)
        return notes(tab)

    assert after("ArrowUp ArrowUp") == [(0, 6, 62), SECOND]
    assert tab.driver.evaluate("seen.notes") == 2
    assert tab.text("#editor-said") == "D4 on beat 1, length 1"
    assert after("ArrowRight ArrowDown Enter") == [(0, 6, 62), (6, 9, 61), SECOND]
    assert after("Shift+ArrowRight Shift+ArrowRight") == [(0, 6, 62), (6, 15, 61), (15, 18, 67)]
    assert after("ArrowRight Control+ArrowRight") == [(0, 6, 62), (6, 15, 61), (18, 21, 67)]
    assert after("Shift+ArrowLeft ArrowLeft ArrowLeft Delete") == [(0, 6, 62), (18, 21, 67)]
    assert after("Control+z Control+z") == [(0, 6, 62), (6, 15, 61), (15, 18, 67)]
    assert after("Control+Shift+Z") == [(0, 6, 62), (6, 15, 61), (18, 21, 67)]


def test_the_metre_the_key_and_the_grid_are_the_visitors(new_tab, live_models):
    tab = new_tab().open()
    tune = tab.input()
    tab.click("#edit")
    tab.select("#starter", "An empty bar")
    tab.select("#division", "Triplets")
    tab.draw((2.5, 60))
    tab.select("#division", "Sixteenths")
    tab.draw((7.5, 62))
    tab.draw((19.5, 64))
    assert notes(tab) == [(2, 4, 60), (7, 9, 62), (19, 21, 64)]

    tab.select("#key", "E♭ major")
    tab.select("#metre", "6/8")
    bar = tab.input()
    assert (bar.metre, bar.key) == (Metre(6, 8), Key.parse("Eb"))
    assert bar.notes == [(1, 3, 60), (5, 6, 62)]
    tab.shows("output", live_models[0].decode(live_models[0].encode(bar)))
    tab.select("#metre", "4/4")
    assert notes(tab) == [(2, 4, 60), (7, 9, 62), (19, 21, 64)]
    tab.select("#starter", "This site’s tune")
    assert tab.input() == tune
    tab.wait("!/input=|drawn=/.test(location.hash)")
