import io
from dataclasses import replace
from fractions import Fraction

import mido
import numpy as np
import pretty_midi
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from generator import Bar, Metre
from generator.render.cell import CellMidi, CellRoll
from tests.render.settings import plain_setting, setting_of
from tests.running import BEAT_OF_TICK, midi_notes
from tests.strategies import bar_of, bars


def read_midi(setting, bar):
    return pretty_midi.PrettyMIDI(io.BytesIO(CellMidi(setting, 0)(setting.melody(bar))))


def in_quarters(midi, track=0):
    """(start, end, pitch), as exact fractions."""
    return sorted(
        (*(Fraction(midi.time_to_tick(t), midi.resolution) for t in (n.start, n.end)), n.pitch)
        for n in midi.instruments[track].notes
    )


def pixels(setting, notes, lowest):
    return np.array(Image.open(io.BytesIO(CellRoll(setting, lowest)(notes))).convert("RGB"))


@given(bars(60, 62), st.sampled_from([47.5, 120, 333]))
def test_midi_holds_every_note_on_its_tick_and_lasts_one_bar(bar, tempo):
    data = CellMidi(plain_setting(tempo=tempo), 0)(bar.notes)
    assert midi_notes(io.BytesIO(data), tempo) == bar.notes
    assert mido.MidiFile(file=io.BytesIO(data)).length == pytest.approx(240 / tempo, abs=1e-4)


def test_a_repeated_note_is_released_before_it_is_struck_again():
    data = CellMidi(plain_setting(), 0)(bar_of((0, 60), (6, 60), (12, 60)).notes)
    keys = [each for each in mido.MidiFile(file=io.BytesIO(data)) if each.type.startswith("note")]
    assert [key.type == "note_on" and key.velocity > 0 for key in keys] == [True, False] * 3


def test_a_jigs_cell_has_its_metre_and_key_even_sixteenths_and_the_chords_second(tmp_path):
    _, setting = setting_of(tmp_path, "6/8", '"Bm"B3 "A"A3|', key="Bm")
    midi = read_midi(setting, Bar.from_notes([(0, 1, 71), (1, 2, 73), (6, 12, 74)], Metre(6, 8)))
    (metre,), (key,) = midi.time_signature_changes, midi.key_signature_changes
    assert (metre.numerator, metre.denominator) == (6, 8)
    assert pretty_midi.key_number_to_key_name(key.key_number) == "B minor"
    assert in_quarters(midi) == [(0, 0.25, 71), (0.25, 0.5, 73), (1.5, 3, 74)]
    assert [track.name for track in midi.instruments] == ["Melody", "Chords"]
    chords = {(start, end, pitch % 12) for start, end, pitch in in_quarters(midi, 1)}
    assert chords == {(0, 1.5, each) for each in (11, 2, 6)} | {
        (1.5, 3, each) for each in (9, 1, 4)
    }


def test_a_pair_of_jig_bars_from_a_four_beat_model_is_stretched_back(tmp_path):
    slot, setting = setting_of(tmp_path, "6/8", "CDE F3|G6|", metres=[Metre(4, 4)])
    assert len(slot.bar.ticks) == 24
    midi = read_midi(setting, slot.bar)
    assert in_quarters(midi) == [(0, 0.5, 60), (0.5, 1, 62), (1, 1.5, 64), (1.5, 3, 65), (3, 6, 67)]
    assert midi.time_signature_changes[0].numerator == 6


def test_a_cell_that_equals_the_input_is_as_written_and_any_other_is_on_the_ticks(tmp_path):
    slot, setting = setting_of(tmp_path, "2/4", "(7:4:7C/D/E/F/G/A/B/ c2|c4|")
    starts = [start for start, *_ in in_quarters(read_midi(setting, slot.bar))]
    assert starts == [Fraction(n, 7) for n in range(8)]
    other = Bar.from_notes([(2, 12, 60)], Metre(2, 4))
    assert in_quarters(read_midi(setting, other)) == [(Fraction(1, 3), 2, 60)]


def test_a_short_last_bar_cuts_its_variations_short(tmp_path):
    _, setting = setting_of(tmp_path, "4/4", "C2|C8|D6|]", index=1)
    variation = bar_of((0, 60), (12, 62), (21, 64))
    assert in_quarters(read_midi(setting, variation)) == [(0, 2, 60), (2, 3, 62)]


@given(bars(31, 60))
def test_a_piano_roll_is_inked_at_its_notes_and_nowhere_else(bar):
    inked = pixels(plain_setting(), bar.notes, 31)[::-1][2::5, :, 1] < 100
    seen = {
        (tick, 31 + row)
        for tick in range(24)
        for row in np.flatnonzero(inked[:, round(24 + 72 * BEAT_OF_TICK[tick]) + 3])
    }
    assert seen == {(tick, pitch) for start, end, pitch in bar.notes for tick in range(start, end)}


def test_a_roll_grows_to_show_any_pitch():
    inked = pixels(plain_setting(), bar_of((0, 0), (12, 127)).notes, 55)[::-1][2::5, :, 1] < 100
    assert [np.flatnonzero(inked[:, x]).tolist() for x in (60, 250)] == [[0], [127]]


@pytest.mark.parametrize(
    ("metre", "beats"),
    [("3/4", [0, 1, 2]), ("6/8", [0, 1.5]), ("7/8", [0, 1, 2]), ("3/2", [0, 2, 4])],
)
def test_a_roll_shows_the_bars_own_beats(metre, beats):
    white_key = pixels(plain_setting(metre), [], 55)[-2, 24:, 0]
    assert (np.flatnonzero(white_key < 255) / 72).tolist() == beats
    assert len(white_key) == 72 * Metre.parse(metre).length


def test_a_roll_of_three_bars_shows_every_beat_and_both_bar_lines():
    times = tuple(Fraction(n, 2) for n in range(13))
    setting = replace(plain_setting("2/4"), length=times[-1], times=times)
    lines = np.flatnonzero(pixels(setting, [], 55)[-2, 24:, 0] < 255)
    assert lines.tolist() == [0, 72, 143, 144, 216, 287, 288, 360]
