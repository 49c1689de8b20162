"""What Chromium decodes, against Python, and how the rest of the page follows it."""

import gzip
import io
import re
from urllib.parse import urlsplit

import numpy as np
import pretty_midi
import pytest

from generator.formats.reader import read_bytes
from generator.music.attributes import measure
from generator.music.bar import Bar, tick_times
from generator.music.key import Key
from generator.music.metre import Metre
from generator.site.document import spell_bar, tick_bar_data, tune_data
from generator.site.live import STARTERS
from tests.browser import served
from tests.browsers.tab import cell
from tests.strategies import bars_at

LINK = "#v=1&input=55.f11111j11111m11111j11111&at=3.7.5.4"
LINKED = Bar.from_notes([(0, 6, 60), (6, 12, 64), (12, 18, 67), (18, 24, 64)])
SOUND_IS_READY = "store.views.some(view => view.sampler)"
CELL = (2, 6, 4, 3)
# An octave and more below the models' pitches, with a rest and an accidental.
LOW = Bar.from_notes([(0, 3, 38), (3, 6, 45), (9, 12, 44), (12, 21, 50)], key=Key.parse("Dm"))


def test_every_models_ten_thousand_cells_are_pythons(new_tab, live_models):
    tab = new_tab().open()
    for index, model in enumerate(live_models):
        grid = model.grid(LOW)
        parts = grid.cells, grid.surfaces, grid.reconstruction.array
        expected = np.concatenate([part.reshape(-1, 24) for part in parts])
        found = tab.decode(tick_bar_data(LOW), index, range(len(expected)))
        equal = (found["ticks"] == expected).all(1)
        print(model.name, equal[:10_000].sum())
        assert equal[:10_000].mean() >= 0.999, model.name
        assert equal[10_000:].mean() >= 0.99, model.name
        assert np.allclose(found["values"], measure(np.array(found["ticks"])), rtol=0, atol=1e-9)
        assert found["inputValues"] == pytest.approx(measure(LOW))
        assert found["position"] == pytest.approx(grid.position, abs=0.01)
        assert np.allclose(found["asked"], grid.asked)
        assert found["lowest"] == grid.lowest


def test_a_link_opens_its_cell_and_everything_follows_the_bar(new_tab, live_models):
    tab = new_tab().open(LINK)
    steered, paper = live_models[:2]
    output = cell(steered, LINKED, CELL)
    tab.shows("input", LINKED)
    tab.shows("output", output)

    numbers = tab.page.locator(".control dd").all_inner_texts()
    shown = [float(re.search(r"[\d.]+", text)[0]) for text in numbers]
    asked = steered.asked(LINKED)[range(4), CELL]
    expected = np.stack([asked, measure(output), measure(LINKED)], 1)
    assert shown == pytest.approx(expected.ravel(), abs=0.051)
    home = steered.encode(LINKED).position.clip(0, 9)
    assert tab.driver.evaluate("store.snapshot.grid.home") == pytest.approx(home, abs=0.01)

    with tab.page.expect_download() as download:
        tab.click("[data-download=output][data-type=mid]")
    midi = pretty_midi.PrettyMIDI(io.BytesIO(download.value.path().read_bytes()))
    saved = [
        (midi.time_to_tick(n.start) / midi.resolution, n.pitch) for n in midi.instruments[0].notes
    ]
    times = tick_times(output.metre)
    assert np.allclose(saved, [(float(times[note.start]), note.pitch) for note in output.notes])

    tab.click("#keep")
    assert tab.attributes(".tiles .roll", "data-bar") == [spell_bar(output)]
    tab.click("[name=model][value='1']")
    tab.shows("output", cell(paper, LINKED, CELL))
    friend = new_tab().open(tab.fragment)
    friend.shows("input", LINKED)
    friend.shows("output", cell(paper, LINKED, CELL))


def test_a_drawn_bar_and_its_neighbour_are_decoded_in_their_context(new_tab, live_models):
    abc = 'X:1\nM:4/4\nL:1/4\nK:G\n"G"GABG|"C"{}ceg|"D"f2 "D7"dc|"G"B2G2|]\n'
    read, drawn = (read_bytes(abc.format(note).encode(), "a.abc") for note in ("=F", "G"))
    tab, steered = new_tab().open("#v=3&linked=0&end"), live_models[0]
    tab.call("tune => store.show(store.book.addSaved(tune))", tune_data(read, read.view.shape))
    tab.select("#bar", "Bar 2")
    tab.page.focus("#editor-surface")
    for _ in range(2):
        tab.driver.key("ArrowUp")
    for index in (1, 0):
        slot = drawn.view.slots[index]
        tab.call("(bar, at) => store.commit({bar, at})", index, CELL)
        ticks = bars_at(steered, steered.encode(slot.request), np.array(CELL))
        tab.shows("output", Bar.from_array(ticks, slot.metre, slot.bar.key))
        assert (
            tab.driver.evaluate("store.snapshot.grid.request.context") == slot.request.context.row()
        )


def test_each_starter_is_varied_in_its_own_metre_and_a_visitor_can_walk_on(new_tab, live_models):
    tab, steered = new_tab().open("#v=1&linked=0"), live_models[0]
    tab.click("#edit")
    for name, bar in STARTERS.items():
        tab.select("#starter", name)
        assert tab.attributes("[data-roll=input]", "data-bar") == [spell_bar(bar)]
    tab.select("#starter", "A jig")
    tab.settle()
    tab.drag_pad(0, 6, 5)
    tab.drag_pad(1, 7, 3)
    varied = cell(steered, STARTERS["A jig"], (6, 5, 7, 3))
    assert varied != STARTERS["A jig"]
    tab.shows("output", varied)
    tab.click("#adopt")
    tab.shows("input", varied)
    tab.shows("output", steered.decode(steered.encode(varied)))

    tab.click("[name=model][value='1']")
    tab.settle()
    assert tab.text("[data-says=why]") == live_models[1].refusal(Bar((60,) * 12, Metre(6, 8)))


def test_an_unplayable_input_is_explained(new_tab, live_models):
    tab = new_tab()
    wide = Bar.from_notes([(0, 12, 40), (12, 24, 90)])
    tab.open(f"#v=1&input={spell_bar(wide)}").settle()
    assert tab.text("[data-says=why]") == live_models[0].refusal(wide)


def test_the_runtime_waits_for_its_first_use_and_comes_from_no_other_host(new_tab, live_site):
    with served(live_site) as url:
        tab, requests = new_tab(url), []
        tab.page.context.on("request", lambda request: requests.append(request.url))

        def loaded():
            assert all(each.startswith((url, "blob:", "data:")) for each in requests)
            paths = {each.removeprefix(url) for each in requests if each.startswith(url)}
            files = (live_site / (urlsplit(path).path or "index.html") for path in paths)
            return sum(len(gzip.compress(file.read_bytes(), 6)) for file in files)

        tab.open().page.mouse.move(9, 9)
        tab.wait(SOUND_IS_READY)
        assert not tab.page.is_visible("#editor-progress")
        tab.draw((13, 79))
        assert tab.page.is_visible("#editor-progress")
        for model in range(3):
            tab.click(f"[name=model][value='{model}']")
            tab.settle()
        assert not tab.page.is_visible("#editor-progress")
        assert 3_000_000 < loaded() < 8_000_000

        tab.page.click("#editor-tools summary")
        licence = tab.attributes("#editor-tools a", "href")[0]
        notices = (live_site / licence).read_text(encoding="utf-8")
        for name in ("Microsoft Corporation", "protocolbuffers/protobuf", "Rich Felker", "libffi"):
            assert name in notices


@pytest.mark.parametrize("fault", ["runtime is missing", "graph is damaged"])
def test_when_the_runtime_fails_the_bar_still_plays(new_tab, live_site, live_models, fault):
    with served(live_site) as url:
        tab = new_tab(url)
        if fault == "runtime is missing":
            tab.page.route("**/*runtime.*", lambda route: route.abort())
        else:
            junk = "document.currentScript.payload = 'anVuaw==';"
            tab.page.route("**/graph.*", lambda route: route.fulfill(body=junk))
        tab.open(f"{LINK}&linked=0").settle()
        assert "could not be decoded" in tab.text("[data-notice]")
        tab.shows("input", LINKED)
        tab.click("[data-hear=input]")
        tab.wait("seen.notes > 0")
        assert tab.errors == []

        tab.page.unroute_all()
        tab.logged.clear()
        tab.page.get_by_role("button", name="Try again").click()
        tab.shows("output", cell(live_models[0], LINKED, CELL))
        assert tab.attributes("[data-notice]", "data-notice") == []
