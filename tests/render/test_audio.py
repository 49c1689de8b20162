import shutil
from pathlib import Path

import numpy as np
import pretty_midi
import pytest

from generator import Bar, LatentPadsError
from generator.render.audio import mp3_bytes
from generator.render.cell import CellMidi
from generator.render.instruments import (
    find_instrument,
    load_tone,
    open_bank,
    play_midi,
    sampled_pitches,
)
from tests.browser import require
from tests.hearing import RATE, between, decode_mp3, onset_near, pitch_of, spectral_likeness
from tests.render.settings import plain_setting, setting_of
from tests.running import BEAT_OF_TICK
from tests.strategies import bar_of

INSTRUMENTS = ["piano", "fiddle", "flute"]
SMALL_FONT = Path(pretty_midi.__file__).with_name("TimGM6mb.sf2")
BANK_FONT = Path("/usr/share/sounds/sf2/FluidR3_GM.sf2")
DETACHED = Bar.from_notes([(1, 4, 57), (8, 10, 66), (13, 16, 72), (21, 24, 83)])


def bank(instrument, soundfont=None):
    return open_bank(find_instrument(instrument, any_program=bool(soundfont)), soundfont)


def mix(bar, instrument, tempo=120, soundfont=None):
    setting = plain_setting(tempo=tempo)
    return setting.mixer(bank(instrument, soundfont))(setting.played(bar.notes))


@pytest.fixture
def fluidsynth():
    require(shutil.which("fluidsynth") and BANK_FONT.exists(), "Install FluidSynth and FluidR3_GM.")


@pytest.mark.parametrize(
    ("instrument", "soundfont"), [*((name, None) for name in INSTRUMENTS), ("25", SMALL_FONT)]
)
def test_an_mp3_sounds_like_fluidsynth_playing_the_same_midi(fluidsynth, instrument, soundfont):
    program = {"piano": 0, "fiddle": 110, "flute": 73, "25": 24}[instrument]
    ours = decode_mp3(mp3_bytes(mix(DETACHED, instrument, 60, soundfont=soundfont)))
    midi = CellMidi(plain_setting(tempo=60), program)(DETACHED.notes)
    theirs = play_midi(midi, soundfont or BANK_FONT)
    for start, _, pitch in DETACHED.notes:
        at = BEAT_OF_TICK[start]
        assert pitch_of(between(ours, at + 0.1, at + 0.3)) == pitch
        # FluidSynth itself starts a note up to 9 ms late.
        assert onset_near(ours, at) == pytest.approx(onset_near(theirs, at) - 0.005, abs=0.007)
    assert spectral_likeness(ours, theirs) > 0.97


@pytest.mark.parametrize("instrument", INSTRUMENTS)
def test_every_pitch_sounds_in_tune_from_the_bass_up(instrument):
    for pitch in range(40, 97):
        assert pitch_of(between(load_tone(bank(instrument), pitch).samples, 0.15, 0.35)) == pitch
    assert all(load_tone(bank(instrument), pitch).samples.std() > 1e-3 for pitch in (0, 127))


@pytest.mark.parametrize("instrument", INSTRUMENTS)
def test_a_long_note_neither_clicks_nor_stops_early(instrument):
    sound = mix(Bar.from_notes([(1, 21, 60)]), instrument, tempo=30)
    sharpness = np.abs(np.diff(sound, 2))
    # The first second is plain recording; the loop joins and the release come later.
    assert between(sharpness, 1.5, 9).max() < 1.5 * between(sharpness, 0.5, 1.5).max()
    assert np.abs(sound[: round(0.5 * RATE) + 1]).max() < 0.01
    assert np.abs(between(sound, 7.078, 9)).max() < 0.002
    late, early = between(sound, 6, 7).std(), between(sound, 0.6, 1.6).std()
    assert 0 < late < early / 10 if instrument == "piano" else late > early / 2


@pytest.mark.parametrize("instrument", INSTRUMENTS)
def test_the_fastest_run_does_not_clip(instrument):
    run = bar_of(*((tick, 55 + tick % 2 * 12) for tick in range(24)))
    peak = np.abs(decode_mp3(mp3_bytes(mix(run, instrument, tempo=400)))).max()
    assert 0.05 < peak < 1


@pytest.mark.parametrize("content", [b"", b"not a font", SMALL_FONT.read_bytes()[:5000]], ids=len)
def test_a_bad_soundfont_is_refused_and_not_swapped_for_another(fluidsynth, tmp_path, content):
    (tmp_path / "bad.sf2").write_bytes(content)
    with pytest.raises(LatentPadsError, match="not a SoundFont"):
        bank("piano", tmp_path / "bad.sf2")


def test_a_jigs_sound_is_in_jig_time_with_its_chord_softly_under_it(tmp_path):
    _, setting = setting_of(tmp_path, "6/8", 'z"C"z2 zc\'z|', tempo=60)
    sound = setting.mixer(bank("piano"))(setting.played([(8, 10, 84)]))
    assert len(sound) / RATE == pytest.approx(3.08, abs=0.001)
    assert not between(sound, 0, 0.5).any()
    chord, with_melody = between(sound, 0.6, 1), between(sound, 2.02, 2.4)
    spectrum = np.abs(np.fft.rfft(chord * np.hanning(len(chord)), RATE))
    assert all(spectrum[hertz] > 20 * np.median(spectrum[:1000]) for hertz in (131, 165, 196))
    assert pitch_of(with_melody) == 84


def test_the_pages_few_samples_reach_down_to_the_chords():
    alone, over_chords = sampled_pitches(range(55, 85)), sampled_pitches(range(55, 85), bass=36)
    assert len(alone) == len(over_chords) == 8
    assert max(min(abs(pitch - each) for each in alone) for pitch in range(55, 85)) <= 2
    assert max(min(abs(pitch - each) for each in over_chords) for pitch in range(36, 85)) <= 5
