"""The list of tunes, links and saving, in a real browser. Their logic is tested in `logic/`."""

import json
from pathlib import Path

from tests.site import made_up
from tests.site.made_up import variation
from tests.site.visitor import Visitor

FIRST = variation(2, 6, 1, 9)
AT_FIRST = "#v=3&at=3.7.2.10&end"
RELEASED = json.loads((Path(__file__).parent / "released/visits.json").read_text())


def test_a_tune_outlives_an_instant_reload_and_is_renamed_deleted_and_shared(visit):
    visitor = visit(AT_FIRST)
    page = visitor.page
    with page.expect_event("load"):
        page.evaluate("actions.keep(), actions.keep(), location.reload()")
    assert visitor.settle().phrase() == [FIRST, FIRST]
    page.get_by_role("button", name="Remove bar 1").dblclick()
    page.wait_for_selector("#book-status:has-text('may clear it')")
    assert visitor.phrase() == [FIRST]
    page.get_by_role("button", name="Remove bar 1").press("Enter")
    assert page.evaluate("document.activeElement.id") == "keep"
    visitor.press("Undo")

    visitor.press("Rename")
    page.keyboard.type("<b>Mine!")
    page.keyboard.press("Control+z")  # This undoes typing, and no edit of the tune.
    page.fill("#name", "<b>Mine")
    page.keyboard.press("Enter")
    visitor.press("New phrase")
    assert sorted(visitor.open().tunes()) == ["<b>Mine (1 bar)", "My phrase (empty)"]
    visitor.press("Delete this tune")
    assert (visitor.open().tunes(), visitor.text("h1")) == (["<b>Mine (1 bar)"], "<b>Mine")

    visitor.press("Copy link")
    page.wait_for_selector("#link")
    assert "works only on this computer" in visitor.text("[data-notice=share]")
    friend = visit(site=page.input_value("#link"))
    assert (friend.phrase(), friend.text("h1")) == ([FIRST], "<b>Mine")
    assert "came with the link" in friend.text("#book-status")


def test_takes_holds_and_undo_reach_a_second_tab(visit, tmp_path):
    written = [variation(0, 6, 2, 2), variation(0, 3, 3, 2), variation(0, 4, 2, 4)]
    visitor = visit(site=made_up.write_site(tmp_path, written, made_up.models(written)[:1]))
    other = Visitor(visitor.page.context.new_page(), [], visitor.url)
    visitor.press("Hold bar 5")
    other.open()
    visitor.press("Simple take")
    varied = visitor.phrase()
    assert (varied[0] != written[0], varied[2]) == (True, written[2])
    other.page.wait_for_selector("[data-kind=varied]")
    assert (other.phrase(), other.text("#keep-status")) == (varied, "")
    visitor.page.keyboard.press("Control+z")
    other.page.wait_for_selector("[data-kind=varied]", state="detached")


def test_what_old_versions_saved_for_this_folder_is_found_and_left_as_it_was(visit, made_up_site):
    saved = {
        key.replace("/site/", f"{made_up_site.as_uri().removeprefix('file://')}/"): text
        for each in RELEASED
        if each["site"] == "bar"
        for key, text in each["storage"].items()
    }
    elsewhere = RELEASED[-1]["storage"]
    visitor = visit()
    visitor.page.evaluate("texts => { Object.assign(localStorage, texts); }", saved | elsewhere)
    visitor.open()
    assert [each.split(" (")[1] for each in visitor.tunes()] == ["2 bars)"] * 2
    visitor.keep()
    assert visitor.page.evaluate("({...localStorage})").items() >= saved.items()


def test_where_storage_is_blocked_the_page_says_so_and_the_address_holds_the_tune(visit):
    blocked = """for (const name of ["localStorage", "indexedDB"])
      Object.defineProperty(window, name, {get() { throw new Error("blocked"); }});"""
    visitor = visit(AT_FIRST, script=blocked).keep()
    visitor.page.wait_for_url("**bars=*")
    assert "would not save" in visitor.text("#book-status")
    visitor.reload()
    assert visitor.phrase() == [FIRST]


def test_a_tune_of_4001_bars_works_and_says_that_it_is_too_long_for_a_link(visit, long_site):
    visitor = visit("#v=3&bar=4001&at=2.2.1.2&end", long_site).keep()
    assert visitor.text("[data-kind=varied] p") == "4003 varied"
    visitor.press("Copy link")
    visitor.page.wait_for_selector(".notice:has-text('too long for a link')")
