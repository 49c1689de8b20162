"""The page on a site that the bundled models really built."""

import csv
import gzip

import numpy as np
import pytest

from generator.music.attributes import DEFAULT_CONTROLS
from tests.browser import accessibility_violations, served
from tests.site.in_node import evaluate
from tests.site.listening import OFFLINE_AUDIO, RATE, recording, schedule, spectrum, start
from tests.site.visitor import midi_bars

# For each pad, the share of its cells that are as asked, from the input and with the pads linked.
AS_ASKED = """[0, 1].map(pad => Linking.padRows(now.state, now.grid, pad).rows)
  .map(rows => rows.filter(row => !now.grid.misses(row)).length / rows.length)"""


@pytest.fixture(scope="module")
def cell_midi(built_site):
    """The MIDI file that cells.csv names for a model's cell, with levels from 0."""
    with (built_site / "cells.csv").open(newline="", encoding="utf-8") as table:
        paths = {
            (row["model"], *(int(row[name]) - 1 for name in DEFAULT_CONTROLS)): row["midi"]
            for row in csv.DictReader(table)
        }
    return lambda model, cell: midi_bars((built_site / paths[model, *cell]).read_bytes())


def test_the_rolls_and_the_download_have_the_notes_of_the_cells_file(visit, built_site, cell_midi):
    visitor = visit(site=built_site)
    for cell in ((0, 9, 2, 7), (8, 3, 9, 0)):
        visitor.drag_to(cell)
        assert [visitor.roll()] == cell_midi("lsr", cell)[0]
        for name in ("paper", "plain"):
            assert [visitor.compared(name)] == cell_midi(name, cell)[0]
    assert midi_bars(visitor.download("output")) == cell_midi("lsr", cell)
    for instrument in ("Fiddle", "Flute"):
        visitor.choose(instrument)
    assert accessibility_violations(visitor.page) == []


def test_the_real_piano_plays_the_cells_notes_on_time(visit, built_site, cell_midi):
    visitor = visit("#v=1&at=2.5.3.5&tempo=120", built_site, script=OFFLINE_AUDIO)
    start(visitor, "Play the output")
    audio = recording(visitor, 4.1)
    notes = schedule(cell_midi("lsr", (1, 4, 2, 4))[0] * 2, 120)
    for time, pitch in notes:
        levels = spectrum(audio, time + 0.02, 0.1)
        near = [levels[round(440 * 2 ** ((pitch + off - 69) / 12))] for off in (-2, 0, 2)]
        assert np.argmax(near) == 1
    first_sound = np.flatnonzero(np.abs(audio) > 0.05 * np.abs(audio).max())[0] / RATE
    assert first_sound == pytest.approx(notes[0][0], abs=0.005)


def test_linked_pads_give_what_they_ask_for(built_site):
    assert min(evaluate(built_site, AS_ASKED)) >= 0.95


def test_at_most_300_kb_load_before_the_first_gesture(visit, built_site):
    with served(built_site) as url:
        visitor = visit(site=url)
        visitor.await_sound()
        loaded = visitor.page.evaluate(
            "performance.getEntriesByType('resource').map(each => each.name)"
        )
    paths = ["index.html", *(name.removeprefix(url) for name in loaded)]
    assert any("sound." in path for path in paths)
    assert sum(len(gzip.compress((built_site / path).read_bytes(), 6)) for path in paths) <= 300_000
