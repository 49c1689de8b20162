"""The phrase is the visitor's document: only an edit changes it, and nothing loses it."""

import pytest

from tests.site import made_up
from tests.site.made_up import OTHER_SOURCE, SILENCE, SOURCE, THIRD_SOURCE, variation
from tests.site.visitor import Visitor, midi_bars

FIRST, SECOND = variation(2, 6, 1, 9), variation(2, 6, 9, 0)
AT_FIRST = "#v=2&at=3.7.2.10&linked=0&end"
TUNE = [SOURCE, SILENCE, OTHER_SOURCE]
FRIENDS = "#v=1&phrase=" + ",".join(["55.r11111111111o11111111000"] * 4)

STORAGE = "Object.fromEntries(Object.entries(localStorage).filter(([key]) => /phrase/.test(key)))"


def keep_two(visitor):
    visitor.keep()
    visitor.drag(1, 9, 0)
    visitor.keep()
    return visitor


def vary_two(visitor, last=2):
    visitor.keep()
    visitor.choose_bar(last)
    visitor.drag_to((2, 6, 9, 0))
    visitor.keep()
    return visitor


def test_every_edit_is_saved_and_can_be_undone_even_after_closing_the_page(visit):
    visitor = keep_two(visit(AT_FIRST))
    visitor.page.get_by_role("button", name="Remove bar 1").dblclick()
    assert visitor.phrase() == [SECOND]
    visitor.press("Clear")
    assert visitor.open().phrase() == []
    visitor.press("Undo")
    visitor.page.keyboard.press("Control+z")
    assert visitor.open().phrase() == [FIRST, SECOND]
    visitor.press("Redo")
    assert visitor.phrase() == [SECOND]


def test_back_undoes_moves_and_leaves_the_phrase_alone(visit):
    visitor = keep_two(visit(AT_FIRST))
    visitor.back()
    assert (visitor.roll(), visitor.phrase()) == (FIRST, [FIRST, SECOND])
    visitor.reload()
    assert (visitor.phrase(), visitor.phrases()) == ([FIRST, SECOND], ["My phrase (2 bars)"])


def test_a_friends_phrase_opens_beside_ones_own(visit):
    visitor = keep_two(visit(AT_FIRST))
    visitor.open(FRIENDS)
    assert visitor.phrase() == [OTHER_SOURCE] * 4
    assert "came with the link" in visitor.text(".status")
    assert visitor.open().phrases() == ["My phrase (2 bars)"]

    visitor.open(FRIENDS).press("Clear")
    visitor.drag_to((2, 6, 9, 0))
    keep_two(visitor)
    for step in [visitor.back] * 3 + [visitor.forward] * 3:
        step()
        assert visitor.phrase() == [SECOND, SECOND]
    assert visitor.open().phrase() == [SECOND, SECOND]
    visitor.show_phrase("My phrase")
    assert visitor.phrase() == [FIRST, SECOND]


def test_a_phrase_holds_its_tempo_and_instrument_and_the_address_only_chosen_ones(visit, tmp_path):
    visitor = keep_two(visit(AT_FIRST, made_up.write_site(tmp_path)))
    made_up.write_site(tmp_path, tempo=77, first_sound=2)
    visitor.reload()
    assert midi_bars(visitor.download("phrase")) == ([FIRST, SECOND], 77, 73)

    visitor.page.get_by_label("Tempo").fill("90")
    visitor.choose("Fiddle")
    assert midi_bars(visitor.open().download("phrase")) == ([FIRST, SECOND], 90, 40)
    # A link's settings are heard, and are no edit.
    assert midi_bars(visitor.open("#v=1&tempo=200").download("phrase"))[1] == 200
    visitor.open().press("Undo")
    assert midi_bars(visitor.download("phrase"))[1:] == (90, 73)


def test_a_tune_changes_by_keep_alone(visit, made_up_tune):
    visitor = visit(AT_FIRST, made_up_tune)
    assert visitor.phrase() == TUNE
    assert visitor.text("#keep-status") == "Not in your tune until you press Keep."
    vary_two(visitor).choose("Plain")
    assert (visitor.roll(), visitor.phrase()) == (OTHER_SOURCE, [FIRST, SILENCE, SECOND])
    assert "another model" in visitor.text("#keep-status")

    visitor.open()
    assert (visitor.roll(), visitor.text("#keep-status")) == (FIRST, "")
    visitor.drag(0, 9, 9)
    visitor.back()
    assert midi_bars(visitor.open().download("phrase"))[0] == [FIRST, SILENCE, SECOND]

    visitor.press("Restore bar 3")
    visitor.page.get_by_role("button", name="Remove bar 5").dblclick()
    assert (visitor.open().roll(), visitor.phrase()) == (SOURCE, [SOURCE, SILENCE])
    visitor.press("Put back bar 5")
    assert visitor.phrase() == [SOURCE, SILENCE, SECOND]
    visitor.press("Start over")
    assert visitor.phrase() == TUNE


def test_a_rebuild_keeps_the_variations_of_the_bars_that_did_not_change(visit, tmp_path):
    tune = [SOURCE, OTHER_SOURCE, SOURCE, OTHER_SOURCE]
    visitor = vary_two(visit(AT_FIRST, made_up.write_site(tmp_path, tune)), last=3)
    # The first bar is corrected, though its twin is not, and a bar is added.
    made_up.write_site(tmp_path, [THIRD_SOURCE, OTHER_SOURCE, SOURCE, SILENCE, OTHER_SOURCE])
    visitor.reload()
    assert visitor.phrase() == [THIRD_SOURCE, OTHER_SOURCE, SOURCE, SILENCE, SECOND]
    assert (visitor.roll(), visitor.set_aside(), visitor.notices()) == (SECOND, [FIRST], [])
    assert "The tune has changed" in visitor.text(".status")
    visitor.press("Put back variation 1")
    assert visitor.open().phrase() == [FIRST, OTHER_SOURCE, SOURCE, SILENCE, SECOND]

    made_up.write_site(tmp_path)
    assert visitor.open().phrase() == [FIRST, SECOND]


def test_after_a_rebuild_with_another_model_the_tune_keeps_its_notes_and_says_so(visit, tmp_path):
    visitor = vary_two(visit(AT_FIRST, made_up.write_site(tmp_path, TUNE)))
    grids = [(bar.notes and made_up.constant_grid(bar, THIRD_SOURCE)) or None for bar in TUNE]
    made_up.write_site(tmp_path, TUNE, [made_up.model("lsr", grids)])
    assert (visitor.open().roll(), visitor.phrase()) == (THIRD_SOURCE, [FIRST, SILENCE, SECOND])
    assert "has been rebuilt" in visitor.text("#keep-status")


def test_two_tabs_share_a_phrase_and_a_stale_one_cannot_overwrite_it(visit):
    visitor = visit(AT_FIRST)
    visitor.keep()
    tabs = [Visitor(visitor.page.context.new_page(), [], visitor.url) for _ in range(2)]
    tabs[1].page.add_init_script("addEventListener('storage', e => e.stopImmediatePropagation())")
    awake, stale = (tab.open() for tab in tabs)
    awake.keep()
    visitor.page.wait_for_selector(".tiles li:nth-child(2)")
    stale.drag_to((2, 6, 9, 0))
    stale.keep()
    assert visitor.open().phrase() == [FIRST, SECOND]
    visitor.show_phrase("My phrase")
    assert visitor.phrase() == [FIRST, SOURCE]


def test_sites_that_share_storage_keep_their_own_phrases(visit, tmp_path):
    visitor = keep_two(visit(AT_FIRST))
    visitor.open(url=(made_up.write_site(tmp_path) / "index.html").as_uri()).keep()
    assert visitor.phrase() == [SOURCE]
    assert visitor.open().phrase() == [FIRST, SECOND]


def test_saved_state_that_cannot_be_read_is_left_alone(visit):
    visitor = keep_two(visit(AT_FIRST))
    ((key, saved),) = visitor.page.evaluate(STORAGE).items()
    for text in (
        "{not JSON",
        saved.replace('"version":2', '"version":3'),
        saved.replace("55.", ""),
    ):
        store = "([key, text]) => { localStorage.clear(); localStorage.setItem(key, text) }"
        visitor.page.evaluate(store, [key, text])
        visitor.open().keep()
        assert "left alone" in visitor.text(".status")
        assert visitor.open().phrase() == [SOURCE]
        assert visitor.page.evaluate(STORAGE)[key] == text


@pytest.mark.parametrize(
    "script",
    [
        "Object.defineProperty(window, 'localStorage', {get() { throw new Error('blocked'); }})",
        "Storage.prototype.setItem = () => { throw new Error('full'); }",
    ],
)
def test_where_nothing_can_be_saved_the_page_says_so_and_the_address_holds_it(visit, script):
    visitor = keep_two(visit(AT_FIRST, script=script))
    assert "lives only in the page’s address" in visitor.text(".status")
    visitor.back()
    visitor.reload()
    assert (visitor.phrase(), visitor.phrases()) == ([FIRST, SECOND], ["My phrase (2 bars)"])
