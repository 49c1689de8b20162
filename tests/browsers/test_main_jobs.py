"""A visitor's main jobs in Firefox and WebKit. From disk is where they differ most."""

import csv

import numpy as np
import pretty_midi
import pytest
import soundfile
from PIL import Image

from generator import read_tune
from generator.music.bar import Bar
from generator.pipeline.build import DEFAULT_TUNE
from generator.site.document import spell_bar, tick_bar_data
from tests.browsers.drivers import eventually
from tests.browsers.tab import cell
from tests.site import made_up
from tests.strategies import bars_at

TILES = ".tiles .roll"


def pitches(file):
    return [note.pitch for note in pretty_midi.PrettyMIDI(file).instruments[0].notes]


@pytest.mark.parametrize("where", ["disk", "http"])
def test_vary_hear_keep_download_and_come_back(where, tab_at, live_site, live_models):
    tab = tab_at(live_site, where).open("#v=1&linked=0")
    source = read_tune(DEFAULT_TUNE).view.slots[0].request
    assert tab.input() == source.bar
    tab.drag_pad(0, 2, 6)
    tab.drag_pad(1, 4, 3)
    first, second = (cell(model, source, (2, 6, 4, 3)) for model in live_models[:2])
    tab.shows("output", first)
    tab.wait(f"seen.notes >= {len(first.notes)} && seen.audio.currentTime > 0")
    tab.click("[data-hear=output]")
    tab.click("#keep")

    assert tab.download("output", "mid", pitches) == [note.pitch for note in first.notes]
    picture = tab.download("output", "png", lambda file: Image.open(file).convert("L"))
    assert picture.size == (960, 600)
    assert np.ptp(picture) > 100
    sound, rate = tab.download("phrase", "wav", soundfile.read)
    assert len(sound) / rate >= 240 / tab.driver.evaluate("store.snapshot.tempo")
    assert 0.02 < np.abs(sound).max() <= 1

    tab.click("[name=model][value='1']")
    tab.shows("output", second)
    link = tab.fragment
    tab.driver.evaluate("history.back()")
    eventually(lambda: tab.roll() == spell_bar(first))
    assert tab.errors == []
    assert tab.open().attributes(TILES, "data-bar") == [spell_bar(first)]
    tab.open(link).shows("output", second)


def test_a_visitors_own_melody_is_decoded_as_python_does(tab_at, live_site, live_models):
    tab = tab_at(live_site).open("#v=1&input=55.f11111j11111m11111j11111&at=3.7.5.4")
    notes = [(0, 6, 60), (6, 12, 64), (12, 18, 67), (18, 24, 64)]
    tab.shows("output", cell(live_models[0], Bar.from_notes(notes), (2, 6, 4, 3)))

    tab.draw((13, 67), (13, 72))
    tab.driver.key("ArrowUp")
    edited = Bar.from_notes([*notes[:2], (12, 18, 73), notes[3]])
    tab.shows("input", edited)
    tab.shows("output", cell(live_models[0], edited, (2, 6, 4, 3)))
    eventually(lambda: f"input={spell_bar(edited)}" in tab.fragment)
    tab.wait("seen.notes >= 3")

    rows = np.arange(0, 10_000, 101)
    levels = np.stack(np.unravel_index(rows, (10,) * 4), -1)
    for index, model in enumerate(live_models[:2]):
        found = tab.decode(tick_bar_data(edited), index, rows.tolist())["ticks"]
        assert (found == bars_at(model, model.encode(edited), levels)).all(1).mean() >= 0.99


def test_a_whole_tune_is_varied_undone_and_saved(tab_at, tune_site):
    tab = tab_at(tune_site).open()
    written = tab.attributes(TILES, "data-bar")
    tab.click("#vary")
    varied = eventually(lambda: (now := tab.attributes(TILES, "data-bar")) != written and now)
    assert tab.errors == []
    assert tab.open().attributes(TILES, "data-bar") == varied
    tab.click("#undo")
    assert tab.attributes(TILES, "data-bar") == written
    melody = [note.pitch for note in read_tune(DEFAULT_TUNE, bars=4).tune.notes]
    assert tab.download("phrase", "mid", pitches) == melody


def test_a_held_key_is_one_step_back_and_the_address_keeps_up(tab_at, tune_site):
    tab = tab_at(tune_site).open("#v=1&at=1.4.1.1")
    tab.driver.evaluate("document.querySelector('#control-2').focus()")
    level = "document.querySelector('#control-2').valueAsNumber"
    tab.driver.key("ArrowLeft", times=12)
    assert tab.driver.evaluate(level) == 1
    eventually(lambda: "at=1.1." in tab.fragment)
    tab.driver.evaluate("history.back()")
    tab.wait(f"{level} === 4")

    # More writes than WebKit allows in ten seconds.
    tab.call("() => { for (let at = 1; at <= 150; at++) store.commit({volume: at % 100}); }")
    eventually(lambda: "volume=50&" in tab.fragment)


def test_a_blind_studys_log_outlives_a_reload_on_a_host(tab_at, tmp_path):
    tab = tab_at(made_up.write_site(tmp_path, blind=True), "http").open("")
    tab.click("[name=model][value='1']")
    tab.drag_pad(0, 2, 6)
    tab.click("#keep")
    tab.click("[name=musical-B][value='6']")
    tab.open("").click("#download-log")

    def whole_log(file):
        rows = list(csv.DictReader(file.read().decode("utf-8-sig").splitlines()))
        assert rows[-1]["event"] == "download"
        return rows

    rows = tab.saved("csv", whole_log)
    assert len({(row["participant"], row["order"]) for row in rows}) == 1
    last = {row["event"]: row for row in rows}
    assert {last[event]["letter"] for event in ("switch", "move", "keep", "musical")} == {"B"}
    assert last["move"]["cell"].startswith("3.7.") and last["musical"]["value"] == "6"
    assert f"B={last['keep']['model']}" in rows[0]["order"]


def test_the_report_draws_and_plays_its_bars(tab_at, tune_site):
    tab = tab_at(tune_site)
    tab.url = tab.url.replace("index.html", "report.html")
    tab.open("", ready="button[data-bar]")
    shades = """() => {
      const canvas = document.querySelector("button[data-bar] canvas");
      return new Set(canvas.getContext("2d").getImageData(0, 0, 999, 999).data).size;
    }"""
    eventually(lambda: tab.call(shades) > 8)
    tab.click("button[data-bar]")
    tab.wait("seen.notes > 0 && seen.audio.currentTime > 0")
