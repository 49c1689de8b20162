"""The key of music that has no signature."""

from bisect import bisect_right
from collections.abc import Iterable, Sequence
from fractions import Fraction
from itertools import groupby
from math import sqrt

import numpy as np

from generator.music.bar import Floats
from generator.music.key import MODES, Key
from generator.music.similarity import SCALES
from generator.music.tune import WrittenNote
from generator.music.viterbi import best_path

# How well each semitone above the tonic suits a key: Krumhansl and Kessler's listening tests.
_PROFILES = {
    "major": np.array([6.35, 2.23, 3.48, 2.33, 4.38, 4.09, 2.52, 5.19, 2.39, 3.66, 2.29, 2.88]),
    "minor": np.array([6.33, 2.68, 3.52, 5.38, 2.60, 3.53, 2.54, 4.75, 3.98, 2.69, 3.34, 3.17]),
}
_THIRDS = {"major": "major", "mixolydian": "major", "minor": "minor", "dorian": "minor"}
_KEYS = [Key(fifths, mode) for fifths in sorted(range(-5, 7), key=abs) for mode in _THIRDS]
# Set against a profile's correlation: notes outside the scale, ending on the tonic, and rarity.
_OUTSIDE, _ENDING, _MODAL = 6.0, 0.2, 0.12
# A change of key must explain as many notes as this many bars hold.
_MODULATION = 2.5
# A bare signature is taken as major unless the notes are clearly minor.
_SURELY_MINOR = 0.2


def estimate_keys(
    bar_starts: Sequence[Fraction], melody: Sequence[WrittenNote], backing: Iterable[WrittenNote]
) -> list[Key]:
    """A key for each bar: the same for all, unless a long stretch plainly has another scale."""
    starts = [float(start) for start in bar_starts]
    melodies: list[list[WrittenNote]] = [[] for _ in starts]
    weights = np.zeros((len(starts), 12))
    for index, note in enumerate((*melody, *backing)):
        place = max(bisect_right(starts, float(note.start)) - 1, 0)
        weights[place, note.pitch % 12] += _weight(note)
        if index < len(melody):
            melodies[place].append(note)
    outside = weights / weights.sum(-1, keepdims=True).clip(1e-9) @ ~SCALES.T
    keys: list[Key] = []
    for _, same in groupby(best_path(-outside, _MODULATION * (1 - np.eye(12)))):
        bars = slice(len(keys), len(keys) + len(list(same)))
        notes = [note for bar in melodies[bars] for note in bar]
        keys += [_likeliest(weights[bars].sum(0), notes)] * (bars.stop - bars.start)
    return keys


def major_or_minor(fifths: int, melody: Sequence[WrittenNote]) -> Key:
    """The key of a signature that names no mode."""
    weights = np.zeros(12)
    for note in melody:
        weights[note.pitch % 12] += _weight(note)
    major, minor = Key(fifths, "major"), Key(fifths, "minor")
    lead = _suits(minor, weights, melody) - _suits(major, weights, melody)
    return minor if lead > _SURELY_MINOR else major


def _weight(note: WrittenNote) -> float:
    return sqrt(min(float(note.length), 2))


def _likeliest(weights: Floats, melody: Sequence[WrittenNote]) -> Key:
    return max(_KEYS, key=lambda key: _suits(key, weights, melody))


def _suits(key: Key, weights: Floats, melody: Sequence[WrittenNote]) -> float:
    shares = weights / (weights.sum() or 1)
    tonic = 7 * (key.fifths + MODES[key.mode]) % 12
    profile = np.roll(_PROFILES[_THIRDS[key.mode]], tonic)
    outside = shares * ~SCALES[key.scale]
    if key.mode == "minor":  # Its leading note is half at home.
        outside[tonic - 1] /= 2
    deviations = [each - each.mean() for each in (shares, profile)]
    fit = deviations[0] @ deviations[1] / (np.linalg.norm(deviations, axis=1).prod() + 1e-9)
    ends_at_home = any(note.pitch % 12 == tonic for note in melody[-1:])
    is_modal = key.mode not in _PROFILES
    return float(fit - _OUTSIDE * outside.sum() + _ENDING * ends_at_home - _MODAL * is_modal)
