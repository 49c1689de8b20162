"""A take as sound, measured."""

from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest
import soundfile

from generator import LatentPadsError, read_tune, vary
from generator.render.mixer import sound_file
from tests.formats.writing import abc, midi, run
from tests.hearing import RATE, between, decode_mp3, onset_near, pitch_of


def heard(folder, music, suffix=".wav", header="", **options):
    (folder / "tune.abc").write_text(abc(music, header=header))
    vary(folder / "tune.abc", out := folder / f"take{suffix}", amount=0, overwrite=True, **options)
    return decode_mp3(out.read_bytes()) if suffix == ".mp3" else soundfile.read(out)[0]


def pitches(sound, starts):
    return [pitch_of(between(sound, start + 0.08, start + 0.2)) for start in starts]


@pytest.mark.parametrize("suffix", [".wav", ".mp3"])
def test_the_form_is_played_at_each_tempo(tmp_path, suffix):
    sound = heard(tmp_path, "|:c2d2|1 e4:|2 [Q:1/4=240]g2a2|]", suffix, "Q:1/4=120\n")
    assert len(sound) / RATE == pytest.approx(7.1, abs=0.1)
    assert pitches(sound, [0, 1, 2, 4, 5, 6, 6.5]) == [72, 74, 76, 72, 74, 79, 81]


def test_a_take_can_be_transposed_slowed_and_played_straight_through(tmp_path):
    sound = heard(tmp_path, "|:c2d2:|", transpose="Bb", tempo=60, repeats=False, instrument="flute")
    assert (pitches(sound, [0, 2]), round(len(sound) / RATE)) == ([70, 72], 4)
    # A flute holds its note, where a piano's would have died away.
    assert between(sound, 1.7, 1.9).std() > between(sound, 0.2, 0.4).std() / 2


def test_the_chords_are_heard_softly_and_stop_at_no_chord(tmp_path):
    sound = heard(tmp_path, '"Am"z4|"N.C."z4|e4|')
    chord, silence = (between(sound, start + 0.2, start + 1) for start in (0, 2))
    spectrum = np.abs(np.fft.rfft(chord * np.hanning(len(chord)), 2 * RATE))
    assert all(
        spectrum[2 * hz - 4 : 2 * hz + 4].max() > spectrum.max() / 10 for hz in (131, 165, 220)
    )
    assert np.abs(silence).max() == 0
    assert 0.1 < between(sound, 0, 1).max() / between(sound, 4, 5).max() < 0.7


def test_swing_is_heard(tmp_path):
    (tmp_path / "tune.abc").write_text(abc("z/c/ z3|", header="Q:1/4=60\n"))
    tune = replace(read_tune(tmp_path / "tune.abc").tune, swing=Fraction(2, 3))
    assert onset_near(decode_mp3(sound_file(tune)), 2 / 3) == pytest.approx(2 / 3, abs=0.01)


def test_drums_are_named_and_not_played_as_pitches(tmp_path):
    (tmp_path / "a.mid").write_bytes(midi(run([72, 74]), run([60] * 4, channel=9)))
    assert "without the drums" in vary(tmp_path / "a.mid", tmp_path / "a.wav", amount=0).changes[-1]
    assert not between(soundfile.read(tmp_path / "a.wav")[0], 1.2, 2).any()


def test_hours_of_sound_are_refused(tmp_path):
    with pytest.raises(LatentPadsError, match="40 minutes of sound, and the limit is 30"):
        heard(tmp_path, "c4|" * 200, tempo=20)
    assert not (tmp_path / "take.wav").exists()
