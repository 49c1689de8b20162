"""The key of music that has no signature."""

from collections.abc import Iterable, Sequence

import numpy as np

from generator.music.bar import Floats
from generator.music.key import MODES, Key
from generator.music.likeness import SCALES
from generator.music.tune import WrittenNote

# How well each semitone above the tonic suits a key: Krumhansl and Kessler's listening tests.
_PROFILES = {
    "major": np.array([6.35, 2.23, 3.48, 2.33, 4.38, 4.09, 2.52, 5.19, 2.39, 3.66, 2.29, 2.88]),
    "minor": np.array([6.33, 2.68, 3.52, 5.38, 2.60, 3.53, 2.54, 4.75, 3.98, 2.69, 3.34, 3.17]),
}
_THIRDS = {"major": "major", "mixolydian": "major", "minor": "minor", "dorian": "minor"}
_KEYS = [Key(fifths, mode) for fifths in sorted(range(-5, 7), key=abs) for mode in _THIRDS]
# Set against a profile's correlation: notes outside the scale, ending on the tonic, and rarity.
_OUTSIDE, _ENDING, _MODAL = 6.0, 0.2, 0.12


def estimate_key(
    melody: Sequence[WrittenNote], backing: Iterable[WrittenNote] = (), fifths: int | None = None
) -> Key:
    """The likeliest key. Given a signature's `fifths`, it is that one's major or minor."""
    weights = np.zeros(12)
    for note in (*melody, *backing):
        weights[note.pitch % 12] += min(float(note.length), 2) ** 0.5
    keys = _KEYS if fifths is None else [Key(fifths, "major"), Key(fifths, "minor")]
    if not melody:
        return keys[0]
    return max(keys, key=lambda key: _suits(key, weights / weights.sum(), melody[-1].pitch))


def _suits(key: Key, shares: Floats, last_pitch: int) -> float:
    tonic = 7 * (key.fifths + MODES[key.mode]) % 12
    profile = np.roll(_PROFILES[_THIRDS[key.mode]], tonic)
    outside = shares * ~SCALES[key.scale]
    if key.mode == "minor":  # Its leading note is half at home.
        outside[tonic - 1] /= 2
    deviations = [each - each.mean() for each in (shares, profile)]
    fit = deviations[0] @ deviations[1] / (np.linalg.norm(deviations, axis=1).prod() + 1e-9)
    ends_at_home, is_modal = last_pitch % 12 == tonic, key.mode not in _PROFILES
    return float(fit - _OUTSIDE * outside.sum() + _ENDING * ends_at_home - _MODAL * is_modal)
