"""Estimating the key from the notes, when a file gives no signature or no mode."""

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
from generator.music.viterbi import viterbi_path

# How well each semitone above the tonic suits a key: Krumhansl and Kessler's listening tests.
_PROFILES = {
    "major": np.array([6.35, 2.23, 3.48, 2.33, 4.38, 4.09, 2.52, 5.19, 2.39, 3.66, 2.29, 2.88]),
    "minor": np.array([6.33, 2.68, 3.52, 5.38, 2.60, 3.53, 2.54, 4.75, 3.98, 2.69, 3.34, 3.17]),
}
_PROFILE_OF_MODE = {"major": "major", "mixolydian": "major", "minor": "minor", "dorian": "minor"}
_KEYS = [Key(fifths, mode) for fifths in sorted(range(-5, 7), key=abs) for mode in _PROFILE_OF_MODE]
# Adjustments to the correlation with a profile. See `_key_score`.
_OUT_OF_SCALE_COST, _TONIC_ENDING_BONUS, _MODAL_COST = 6.0, 0.2, 0.12
_MODULATION_COST = 2.5  # In bars' worth of notes outside the scale.
_MINOR_MARGIN = 0.2  # By how much minor must outscore major, when a signature names no mode.


def estimate_keys(
    bar_starts: Sequence[Fraction], melody: Sequence[WrittenNote], backing: Iterable[WrittenNote]
) -> list[Key]:
    """A key for each bar: the same for all, unless a long stretch plainly has another scale."""
    starts = [float(start) for start in bar_starts]
    melodies: list[list[WrittenNote]] = [[] for _ in starts]
    weights = np.zeros((len(starts), 12))
    for index, note in enumerate((*melody, *backing)):
        bar_index = max(bisect_right(starts, float(note.start)) - 1, 0)
        weights[bar_index, note.pitch % 12] += _duration_weight(note)
        if index < len(melody):
            melodies[bar_index].append(note)
    outside = weights / weights.sum(-1, keepdims=True).clip(1e-9) @ ~SCALES.T
    keys: list[Key] = []
    for _, same in groupby(viterbi_path(-outside, _MODULATION_COST * (1 - np.eye(12)))):
        bars = slice(len(keys), len(keys) + len(list(same)))
        notes = [note for bar in melodies[bars] for note in bar]
        scores = [_key_score(key, weights[bars].sum(0), notes) for key in _KEYS]
        keys += [_KEYS[np.argmax(scores)]] * (bars.stop - bars.start)
    return keys


def major_or_minor(fifths: int, melody: Sequence[WrittenNote]) -> Key:
    """The major key of a signature, or its minor key if the melody clearly fits that better."""
    weights = np.zeros(12)
    for note in melody:
        weights[note.pitch % 12] += _duration_weight(note)
    major, minor = Key(fifths, "major"), Key(fifths, "minor")
    lead = _key_score(minor, weights, melody) - _key_score(major, weights, melody)
    return minor if lead > _MINOR_MARGIN else major


def _duration_weight(note: WrittenNote) -> float:
    return sqrt(min(float(note.length), 2))


def _key_score(key: Key, weights: Floats, melody: Sequence[WrittenNote]) -> float:
    """How well a key fits the weights of the 12 pitch classes, and the melody's last note."""
    shares = weights / (weights.sum() or 1)
    tonic = 7 * (key.fifths + MODES[key.mode]) % 12
    profile = np.roll(_PROFILES[_PROFILE_OF_MODE[key.mode]], tonic)
    outside = shares * ~SCALES[key.scale]
    if key.mode == "minor":  # The raised leading note counts as only half outside.
        outside[tonic - 1] /= 2
    deviations = [each - each.mean() for each in (shares, profile)]
    score = deviations[0] @ deviations[1] / (np.linalg.norm(deviations, axis=1).prod() + 1e-9)
    score -= _OUT_OF_SCALE_COST * outside.sum()
    if melody and melody[-1].pitch % 12 == tonic:
        score += _TONIC_ENDING_BONUS
    if key.mode not in _PROFILES:
        score -= _MODAL_COST
    return float(score)
