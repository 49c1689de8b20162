"""The page on a site that the bundled models really built."""

import csv
from urllib.parse import unquote

import numpy as np
import pytest

from generator.music.attributes import DEFAULT_CONTROLS
from tests.browser import accessibility_violations, served
from tests.site.listening import OFFLINE_AUDIO, RATE, recording, schedule, spectrum
from tests.site.visitor import midi_bars


@pytest.fixture(params=["file", "http"])
def address(request, built_site):
    with served(built_site) as url:
        yield url if request.param == "http" else (built_site / "index.html").as_uri()


@pytest.fixture(scope="module")
def cell_file(built_site):
    """The path that cells.csv gives for a model's cell, with levels from 0."""
    with (built_site / "cells.csv").open(newline="", encoding="utf-8") as table:
        rows = {
            (row["model"], *(int(row[name]) - 1 for name in DEFAULT_CONTROLS)): row
            for row in csv.DictReader(table)
        }
    return lambda model, cell, medium="midi": built_site / rows[model, *cell][medium]


def midi_bar(path):
    return midi_bars(path.read_bytes())[0][0]


def test_dragging_both_pads_shows_the_notes_of_the_cells_midi_file(visit, address, cell_file):
    visitor = visit(site=address)
    for cell in ((0, 9, 2, 7), (8, 3, 9, 0)):
        visitor.drag_to(cell)
        assert visitor.roll() == midi_bar(cell_file("lsr", cell))
        assert visitor.roll("compared") == midi_bar(cell_file("plain", cell))
    for instrument in ("Fiddle", "Flute"):
        visitor.choose(instrument)
    assert accessibility_violations(visitor.page) == []


def test_the_downloads_are_the_cells_files(visit, address, cell_file):
    visitor = visit("#v=1&at=3.7.5.4", address)
    midi, mp3, png = (cell_file("lsr", (2, 6, 4, 3), medium) for medium in ("midi", "mp3", "png"))
    assert midi_bars(visitor.download("#download-bar")) == midi_bars(midi.read_bytes())
    for path in (mp3, png):
        link = f"[data-type={path.suffix[1:]}]"
        if address.startswith("http"):
            assert visitor.download(link) == path.read_bytes()
            continue
        # Chromium will not save a file that is already on disk, so it gets a tab of its own.
        with visitor.page.expect_popup() as opened:
            visitor.page.click(link)
        opened.value.wait_for_url(lambda url, path=path: unquote(url).endswith(path.as_posix()))
    assert visitor.page.url.startswith(address)


def test_the_real_piano_plays_the_cells_notes_on_time(visit, address, cell_file):
    visitor = visit("#v=1&at=2.5.3.5&tempo=120", address, script=OFFLINE_AUDIO)
    visitor.press("Play the output")
    audio = recording(visitor, 4.1)
    notes = schedule([midi_bar(cell_file("lsr", (1, 4, 2, 4)))] * 2, 120)
    for time, pitch in notes:
        levels = spectrum(audio, time + 0.02, 0.1)
        near = [levels[round(440 * 2 ** ((pitch + off - 69) / 12))] for off in (-2, 0, 2)]
        assert np.argmax(near) == 1
    first_sound = np.flatnonzero(np.abs(audio) > 0.05 * np.abs(audio).max())[0] / RATE
    assert first_sound == pytest.approx(notes[0][0], abs=0.005)
