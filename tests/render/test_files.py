import io

import mido
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from generator import Bar, LatentPadsError, read_tune, save_midi
from generator.render.midi import midi_bytes
from generator.render.roll import png_bytes
from tests.running import BEAT_OF_TICK, midi_notes
from tests.strategies import bar_of, bars


@given(bars(60, 62), st.sampled_from([47.5, 120, 333]))
def test_midi_holds_every_note_on_its_tick_and_lasts_one_bar(bar, tempo):
    data = midi_bytes([bar.notes], tempo)
    assert midi_notes(io.BytesIO(data), tempo) == bar.notes
    assert mido.MidiFile(file=io.BytesIO(data)).length == pytest.approx(240 / tempo, abs=1e-4)


def test_a_repeated_note_is_released_before_it_is_struck_again():
    data = midi_bytes([bar_of((0, 60), (6, 60), (12, 60)).notes], 120)
    keys = [each for each in mido.MidiFile(file=io.BytesIO(data)) if each.type.startswith("note")]
    assert [key.type == "note_on" and key.velocity > 0 for key in keys] == [True, False] * 3


def test_saving_takes_a_tune_with_no_tempo_and_refuses_a_tempo_of_zero(tmp_path):
    save_midi(bar_of((0, 60)), tmp_path / "bar.mid", tempo=None)
    assert read_tune(tmp_path / "bar.mid").tempo == 120
    with pytest.raises(LatentPadsError, match="from 20 to 400"):
        save_midi(bar_of((0, 60)), tmp_path / "bar.mid", tempo=0)


def test_saved_bars_read_back(tmp_path):
    phrase = (bar_of((0, 60), (8, 64)), Bar.from_notes([]), bar_of((0, 67)))
    save_midi(phrase, tmp_path / "phrase.mid", tempo=90)
    tune = read_tune(tmp_path / "phrase.mid", bars=3)
    assert (tune.bars, tune.tempo) == (phrase, 90)


@given(bars(31, 60))
def test_a_piano_roll_is_inked_at_its_notes_and_nowhere_else(bar):
    pixels = np.array(Image.open(io.BytesIO(png_bytes(bar.notes, 31))).convert("RGB"))
    inked = pixels[::-1][2::5, :, 1] < 100
    seen = {
        (tick, 31 + row)
        for tick in range(24)
        for row in np.flatnonzero(inked[:, round(24 + 72 * BEAT_OF_TICK[tick]) + 3])
    }
    assert seen == {(tick, pitch) for start, end, pitch in bar.notes for tick in range(start, end)}
