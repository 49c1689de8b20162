from fractions import Fraction

import pytest
from music21 import key as theirs

from generator.music.key import MODES, Key
from generator.music.key_finding import estimate_keys
from generator.music.tune import WrittenNote


@pytest.mark.parametrize("mode", MODES)
def test_tonic_signature_and_spelling_are_music21s(mode):
    for fifths in range(-7, 8):
        key = Key(fifths, mode)
        known = theirs.Key(key.tonic[0] + key.tonic[1:].replace("b", "-"), mode)
        assert known.sharps == fifths
        for pitch in known.pitches:
            assert key.spell(pitch.midi) == pitch.name.replace("-", "b")
            assert key.signature[pitch.step] == pitch.alter


@pytest.mark.parametrize(
    ("pitches", "name"),
    [
        ([62, 66, 69, 74, 73, 71, 69, 67, 66, 64, 62], "D major"),
        ([69, 71, 72, 74, 76, 77, 76, 72, 71, 68, 69], "A minor"),
        ([64, 71, 71, 73, 74, 71, 69, 67, 66, 62, 64, 67, 64], "E dorian"),
        ([70, 74, 77, 75, 74, 72, 69, 70], "Bb major"),
    ],
)
def test_key_is_estimated_from_the_notes(pitches, name):
    notes = [WrittenNote(Fraction(n), Fraction(1), pitch) for n, pitch in enumerate(pitches)]
    starts = [Fraction(start) for start in range(0, len(notes), 4)]
    assert set(map(str, estimate_keys(starts, notes, []))) == {name}


@pytest.mark.parametrize(
    ("text", "name"),
    [("DM", "D major"), ("Bb M", "Bb major"), ("Dm", "D minor"), ("DMIN", "D minor")],
)
def test_a_lone_capital_m_means_major(text, name):
    assert str(Key.parse(text)) == name
