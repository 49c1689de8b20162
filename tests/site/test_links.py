"""Links, and what version 1 left in links and in browsers."""

from hashlib import sha256

import pytest

from generator.music.bar import Bar
from tests.site import made_up
from tests.site.made_up import OTHER_SOURCE, SILENCE, SOURCE, THIRD_SOURCE, variation
from tests.site.test_phrases import AT_FIRST, FIRST, SECOND, STORAGE, TUNE, keep_two, vary_two
from tests.site.visitor import midi_bars

TRIPLETS = Bar.from_notes([(0, 2, 55), (2, 4, 84), (4, 6, 60), (12, 24, 81)])

# Every release must open these whole. Add to them; never edit one.
VERSION_1_LINK = (
    "#v=1&at=3.7.2.10&steps=10&model=2&maps=training.y&fixed=1&hear=turns&tempo=96&volume=55"
    "&sound=flute&notes=55.f11111j11111m11111j11111&phrase=55.a151f1000000211111111111"
)
VERSION_1_PHRASE = "v=1&steps=10&phrase=55.a151f1000000211111111111,55.f11111j11111m11111j11111"
# The first bar varied, the second removed, and one more kept.
TUNE_HASH = sha256(repr([bar.ticks for bar in TUNE]).encode()).hexdigest()[:6]
VERSION_1_TUNE = (
    f"v=1&at=3.7.2.10,,&steps=10&tune={TUNE_HASH}&phrase=55.e11111q11111n11111111111~1,"
    "55.r11111111111o11111111000~3,55.a151f1000000211111111111"
)
VERSION_2_LINK = (
    "#v=2&at=3.7.2.10&model=paper&linked=0&tempo=96&varied=1~55.e11111q11111n11111111111.4-4.0maj"
    "~3.7.2.10~lsr&omitted=2&phrase=t20160.4_0-1-60_1-4-100.4-4.0maj&steps=10&tune=53212377fc99&end"
)


def saved_by_version_1(visitor, text):
    key = "'latent-pads:phrase:' + location.pathname.replace('index.html', '')"
    visitor.page.evaluate(f"text => localStorage.setItem({key}, text)", text)
    return visitor.open()


def test_a_version_1_link_opens_whole(visit):
    visitor = visit(VERSION_1_LINK)
    page = visitor.page
    assert (visitor.compared("lsr"), visitor.phrase(), visitor.notices()) == (FIRST, [TRIPLETS], [])
    assert [page.input_value(field) for field in ("#tempo", "#volume")] == ["96", "55"]
    assert all(page.get_by_label(name, exact=True).is_checked() for name in ("Flute", "Plain"))
    assert page.is_checked("#fixed")
    pressed = page.locator(".map-choice[aria-pressed=true]").all_inner_texts()
    assert pressed == ["Training bars", "Size of leaps"]
    page.locator(".surface").first.press("Space")
    assert visitor.heard() == ["turns"]


def test_a_version_2_link_opens_whole(visit, made_up_tune):
    visitor = visit(VERSION_2_LINK, made_up_tune)
    last = Bar.from_notes([(0, 6, 60), (6, 24, 100)])
    assert midi_bars(visitor.download("phrase")) == ([FIRST, OTHER_SOURCE, last], 96, 0)
    assert (visitor.roll(), visitor.notices()) == (variation(0, 9, 1, 9), [])


def test_a_phrase_that_version_1_saved_opens_whole_and_stays_as_it_was(visit):
    visitor = saved_by_version_1(visit(), VERSION_1_PHRASE)
    visitor.keep()
    assert visitor.open().phrase() == [TRIPLETS, SOURCE, SOURCE]
    assert visitor.phrases() == ["My phrase (3 bars)"]
    assert VERSION_1_PHRASE in visitor.page.evaluate(STORAGE).values()


def test_a_version_1_tune_opens_whole_from_storage_and_from_a_link(visit, made_up_tune):
    visitor = visit(f"#{VERSION_1_TUNE}", made_up_tune)
    for each in (lambda: visitor, lambda: saved_by_version_1(visitor, VERSION_1_TUNE)):
        assert each().phrase() == [FIRST, OTHER_SOURCE, TRIPLETS]
        assert (visitor.roll(), visitor.set_aside(), visitor.notices()) == (FIRST, [SILENCE], [])
    assert visitor.open("#v=1&at=,,3.7.10.1").phrase() == [SOURCE, SILENCE, SECOND]


def test_a_version_1_tune_on_a_rebuilt_site_loses_no_bar_and_gains_none(visit, tmp_path, jig_site):
    made_up.write_site(tmp_path, [SOURCE, THIRD_SOURCE, OTHER_SOURCE])
    visitor = visit(f"#{VERSION_1_TUNE}", tmp_path)
    assert visitor.phrase() == [FIRST, OTHER_SOURCE, TRIPLETS]
    assert visitor.set_aside() == [THIRD_SOURCE]
    # Version 1 held a jig as pairs of bars in 4/4.
    visitor = saved_by_version_1(visit(site=jig_site), VERSION_1_TUNE)
    assert visitor.phrase() == [FIRST, OTHER_SOURCE, TRIPLETS]
    assert visitor.phrases() == ["My phrase (3 bars)", "My version (10 bars)"]


def test_the_address_brings_another_visitor_to_the_same_page(visit, made_up_tune):
    sender = vary_two(visit(AT_FIRST, made_up_tune))
    sender.choose("Fiddle")
    sender.choose("Paper")
    sender.page.get_by_label("Tempo").press("ArrowRight")
    sender.page.get_by_role("button", name="Low to high").click()
    friend = visit(site=sender.page.url)
    assert (friend.roll(), friend.phrase()) == (variation(0, 9, 9, 0), [FIRST, SILENCE, SECOND])
    assert friend.text(".map-choice[aria-pressed=true]") == "Low to high"
    assert friend.page.input_value("#tempo") == "121"
    assert friend.page.get_by_label("Fiddle").is_checked()
    assert friend.page.url == sender.page.url


def test_a_damaged_link_opens_a_working_page_with_what_could_be_read(visit):
    visitor = visit()
    for damage in (
        "at=0.11.x",
        "at=1.2.3.4.5",
        "steps=1",
        "bar=2&model=4",
        "maps=constructor&hear=__proto__",
        "tempo=0&volume=-4",
        "tempo=NaN&sound=%E0%A4%A",
        "phrase=55.1111,,<b>",
        "phrase=55.111111111111111111111111",
        "phrase=t0.0,t20160.4_3-2-60,55.f11111.3-8.9maj",
        "notes=127.555555555555555555555555",
        "input=55.f11111j11111m11111j1111&at=3.7.5.4",
        "input=55.f11111j11111m11111j11111&at=3.7.5.4",  # This site is not live.
    ):
        for link in (f"#v=1&{damage}", f"#v=2&{damage}&end"):
            visitor.page.goto(visitor.url + link)
            assert (visitor.roll(), visitor.notices()) == (SOURCE, ["link"]), link
            visitor.page.click("[data-notice] button")
    visitor.open("#v=7&at=3.7.2.10&tempo=fast&linked=0")
    assert (visitor.roll(), visitor.notices()) == (FIRST, ["link"])
    visitor.drag(1, 9, 0)
    assert visitor.roll() == SECOND


@pytest.mark.parametrize("ending", [".", ").", "%22"])
def test_punctuation_after_a_link_changes_nothing(visit, made_up_tune, ending):
    visitor = visit(f"#{VERSION_1_TUNE}{ending}", made_up_tune)
    assert (visitor.phrase(), visitor.notices()) == ([FIRST, OTHER_SOURCE, TRIPLETS], [])
    visitor.open(f"#v=1&at=3.7.2.10{ending}")
    assert (visitor.roll(), visitor.notices()) == (FIRST, [])


def test_a_link_that_is_cut_short_anywhere_says_so(visit):
    visitor = keep_two(visit(AT_FIRST))
    address = visitor.page.url.split("#")[1]
    unnoticed = """([link, from]) => [...link].map((_, end) => link.slice(0, end)).slice(from)
      .filter(text => !Link.read(text, app.site).problem)"""
    assert visitor.page.evaluate(unnoticed, [address, 1]) == []
    # Version 1 had no end mark, so what is left can be a link that someone might have typed.
    left = visitor.page.evaluate(unnoticed, [VERSION_1_LINK[1:], VERSION_1_LINK.index("&hear") + 5])
    assert [text.split("&")[-1] for text in left] == ["phrase="]

    visitor.open("#v=2&at=3.7.2.1")
    assert (visitor.roll(), visitor.notices()) == (SOURCE, ["link"])
    assert "cut short" in visitor.text(".notice")


def test_a_link_and_a_phrase_survive_a_rebuild_with_another_model_and_title(visit, tmp_path):
    visitor = keep_two(visit(AT_FIRST, made_up.write_site(tmp_path)))
    link = visitor.page.url
    made_up.write_site(
        tmp_path, [OTHER_SOURCE], made_up.models([OTHER_SOURCE])[::-1], title="Another"
    )
    assert visitor.open().phrase() == [FIRST, SECOND]
    visitor.open(url=link)
    assert (visitor.roll(), visitor.notices()) == (OTHER_SOURCE, ["linkedBar"])
    visitor.press("Add that bar")
    assert (visitor.phrase(), len(visitor.phrases())) == ([FIRST, SECOND, SECOND], 1)
