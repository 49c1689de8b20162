"""State that outlives the page: the URL and the saved phrase."""

from generator.music.bar import Bar
from tests.site import made_up
from tests.site.made_up import OTHER_SOURCE, SILENCE, SOURCE, variation
from tests.site.visitor import midi_bars

FIRST, SECOND = variation(2, 6, 1, 9), variation(2, 6, 9, 0)
TRIPLETS = Bar.from_notes([(0, 2, 55), (2, 4, 84), (4, 6, 60), (12, 24, 81)])

# Every release must open this link whole. Add links here; never edit one.
VERSION_1_LINK = (
    "#v=1&at=3.7.2.10&steps=10&model=2&maps=training.y&fixed=1&hear=turns&tempo=96&volume=55"
    "&sound=flute&notes=55.f11111j11111m11111j11111&phrase=55.a151f1000000211111111111"
)

STORAGE = "Object.fromEntries(Object.entries(localStorage).filter(([key]) => /phrase/.test(key)))"


def keep_two(visitor):
    visitor.open("#v=1&at=3.7.2.10").press("Keep")
    visitor.drag(1, 9, 0)
    visitor.press("Keep")
    return visitor


def test_a_version_1_link_opens_whole(visit):
    visitor = visit(VERSION_1_LINK)
    page = visitor.page
    assert (visitor.roll("compared"), visitor.phrase(), visitor.notices()) == (
        FIRST,
        [TRIPLETS],
        [],
    )
    assert [page.input_value(field) for field in ("#tempo", "#volume")] == ["96", "55"]
    assert all(page.get_by_label(name).is_checked() for name in ("Flute", "Fix maps"))
    pressed = page.locator(".map-choice[aria-pressed=true]").all_inner_texts()
    assert pressed == ["Training bars", "Size of leaps"]
    page.locator(".surface").first.press("Space")
    assert page.get_attribute(".turns", "aria-pressed") == "true"


def test_the_address_brings_another_visitor_to_the_same_page(visit):
    sender = keep_two(visit())
    sender.choose("Fiddle")
    sender.page.get_by_label("Tempo").press("ArrowRight")
    sender.page.get_by_role("button", name="Low to high").click()
    friend = visit(site=sender.page.url)
    assert (friend.roll(), friend.phrase()) == (SECOND, [FIRST, SECOND])
    assert friend.text(".map-choice[aria-pressed=true]") == "Low to high"
    assert friend.page.input_value("#tempo") == "121"
    assert friend.page.get_by_label("Fiddle").is_checked()


def test_a_damaged_link_opens_a_working_page_with_what_could_be_read(visit):
    visitor = visit()
    for damage in (
        "at=0.11.x",
        "at=1.2.3.4.5",
        "steps=1",
        "bar=2&model=3",
        "maps=constructor&hear=__proto__",
        "tempo=0&volume=-4",
        "tempo=NaN&sound=%E0%A4%A",
        "phrase=55.1111,,<b>",
        "phrase=55.111111111111111111111111",
        "notes=127.555555555555555555555555",
    ):
        visitor.page.goto(f"{visitor.url}#v=1&{damage}")
        assert (visitor.roll(), visitor.notices()) == (SOURCE, ["damagedLink"]), damage
        visitor.page.click("[data-notice=damagedLink] button")
    visitor.open("#v=7&at=3.7.2.10&tempo=fast")
    assert (visitor.roll(), visitor.notices()) == (FIRST, ["damagedLink"])
    visitor.drag(1, 9, 0)
    assert visitor.roll() == SECOND


def test_a_link_and_a_phrase_survive_a_rebuild_with_another_model_and_title(visit, tmp_path):
    visitor = keep_two(visit(site=made_up.write_site(tmp_path)))
    link = visitor.page.url
    made_up.write_site(tmp_path, made_up.models([OTHER_SOURCE])[::-1], title="Another")
    assert visitor.open().phrase() == [FIRST, SECOND]
    visitor.open(url=link)
    assert (visitor.roll(), visitor.notices()) == (OTHER_SOURCE, ["linkedBar"])
    visitor.press("Add that bar")
    assert visitor.phrase() == [FIRST, SECOND, SECOND]


def test_a_phrase_is_kept_edited_and_downloaded(visit):
    visitor = visit("#v=1&tempo=90&sound=fiddle&phrase=55.a151f1000000211111111111")
    visitor.press("Keep")
    visitor.drag_to((2, 6, 1, 9))
    visitor.press("Keep")
    visitor.press("Remove bar 2")
    assert midi_bars(visitor.download("#download-phrase")) == ([TRIPLETS, FIRST], 90, 40)
    visitor.reload()
    assert visitor.phrase() == [TRIPLETS, FIRST]
    visitor.press("Clear")
    assert visitor.phrase() == []
    visitor.back()
    assert visitor.open().phrase() == [TRIPLETS, FIRST]


def test_going_back_through_history_loses_no_saved_bar(visit):
    visitor = keep_two(visit())
    for _ in range(3):
        visitor.back()
    assert (visitor.phrase(), visitor.notices()) == ([], [])
    assert visitor.open().phrase() == [FIRST, SECOND]


def test_a_friends_link_does_not_replace_the_saved_phrase_until_asked(visit):
    visitor = keep_two(visit())
    visitor.page.goto(visitor.url + "#v=1&phrase=55.a151f1000000211111111111")
    visitor.press("Keep")
    assert (visitor.phrase(), visitor.notices()) == ([TRIPLETS, SOURCE], ["different"])
    visitor.press("Show the saved one")
    assert (visitor.phrase(), visitor.notices()) == ([FIRST, SECOND], [])
    visitor.back()
    visitor.press("Save this one instead")
    assert visitor.open().phrase() == [TRIPLETS, SOURCE]


def test_sites_that_share_storage_keep_their_own_phrases(visit, tmp_path):
    visitor = keep_two(visit())
    visitor.open(url=(made_up.write_site(tmp_path) / "index.html").as_uri()).press("Keep")
    assert visitor.phrase() == [SOURCE]
    assert visitor.open().phrase() == [FIRST, SECOND]


def test_saved_state_that_cannot_be_read_is_left_alone(visit):
    visitor = keep_two(visit())
    (key,) = visitor.page.evaluate(STORAGE)
    for text in ("{not a link", "v=1&phrase=55.a1", "v=2&phrase=55.a151f1000000211111111111"):
        visitor.page.evaluate("([key, text]) => localStorage.setItem(key, text)", [key, text])
        visitor.open().press("Keep")
        assert (visitor.phrase(), visitor.notices()) == ([SOURCE], ["unreadable"])
        assert visitor.page.evaluate(STORAGE) == {key: text}
    visitor.press("Set it aside")
    assert text in visitor.page.evaluate(STORAGE).values()
    assert visitor.open().phrase() == [SOURCE]


def test_a_phrase_survives_a_reload_where_storage_is_blocked(visit):
    blocked = "Object.defineProperty(window, 'localStorage', {get() { throw new Error('no'); }})"
    visitor = keep_two(visit(script=blocked))
    visitor.reload()
    assert visitor.phrase() == [FIRST, SECOND]


def test_each_bar_of_a_tune_has_its_own_position_and_the_phrase_follows(visit, made_up_tune):
    visitor = visit("#v=1&at=3.7.2.10", made_up_tune)
    assert visitor.phrase() == [FIRST, SILENCE, OTHER_SOURCE]
    visitor.choose_bar(2)
    assert (visitor.roll("input"), visitor.roll()) == (OTHER_SOURCE, OTHER_SOURCE)
    visitor.drag_to((2, 6, 9, 0))
    assert midi_bars(visitor.download("#download-phrase"))[0] == [FIRST, SILENCE, SECOND]

    visitor.open()
    assert (visitor.roll(), visitor.phrase()) == (FIRST, [FIRST, SILENCE, SECOND])
    visitor.choose("Plain")
    assert visitor.phrase() == [SOURCE, SILENCE, OTHER_SOURCE]
    visitor.back()
    visitor.page.get_by_role("button", name="Bar 4").click()
    visitor.page.wait_for_url("**&bar=2&*")
    assert visitor.roll("input") == SILENCE
    visitor.press("Start over")
    assert visitor.phrase() == [SOURCE, SILENCE, OTHER_SOURCE]


def test_after_a_rebuild_with_another_tune_the_phrase_starts_as_that_tune(visit, tmp_path):
    visitor = visit(site=made_up.write_site(tmp_path, made_up.models([SOURCE, SILENCE])))
    visitor.drag_to((2, 6, 1, 9))
    new_tune = [OTHER_SOURCE, SOURCE, SOURCE]
    made_up.write_site(tmp_path, made_up.models(new_tune))
    visitor.reload()
    assert (visitor.phrase(), visitor.notices()[:1]) == ([*new_tune, FIRST, SILENCE], ["linkedBar"])
    assert visitor.open().phrase() == [*new_tune, FIRST, SILENCE]


def test_space_plays_the_output_when_the_phrase_is_empty(visit):
    visitor = visit("#v=1&hear=phrase")
    visitor.page.locator("#tempo").press("Space")
    assert visitor.page.get_attribute("[data-hear=output]", "aria-pressed") == "true"


def test_a_bar_that_does_not_load_leaves_the_page_working(visit, tmp_path):
    made_up.write_site(tmp_path, made_up.models([SOURCE, OTHER_SOURCE]))
    visitor = visit(site=tmp_path)
    for asset in tmp_path.glob("assets/bar.*"):
        asset.unlink()
    visitor.page.select_option("#bar", index=1)
    visitor.page.get_by_role("button", name="Reload").wait_for()
    assert visitor.page.input_value("#bar") == "Bar 3"
    visitor.drag_to((2, 6, 1, 9))
    assert visitor.roll() == FIRST
    visitor.errors.clear()
