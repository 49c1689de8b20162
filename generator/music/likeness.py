"""How much a variation has in common with the bar it came from, and whether it is well formed."""

import numpy as np

from generator.music.bar import Flags, Floats, Ticks, last_struck, onsets
from generator.music.possible import IS_MIXED, beat_patterns

# (12, 12): the pitch classes of each major scale, in order of fifths from C.
_MAJOR_SCALES = np.array(
    [np.roll(np.isin(np.arange(12), (0, 2, 4, 5, 7, 9, 11)), 7 * fifths) for fifths in range(12)]
)


def _pitch_classes(bars: Ticks) -> Flags:
    return ((bars[..., None] % 12 == np.arange(12)) & onsets(bars)[..., None]).any(-2)


def key_pitch_classes(bars: Ticks) -> Flags:
    """Each bar's pitch classes and those of the major scale that holds most of them, (..., 12).

    Of scales that fit equally well, the most central by fifths is taken: C for C-E-G, not F or G.
    """
    own = _pitch_classes(bars)
    fit = own.astype(int) @ _MAJOR_SCALES.T
    best = fit == fit.max(-1, keepdims=True)
    agreement = best @ (_MAJOR_SCALES.astype(int) @ _MAJOR_SCALES.T) ** 2
    return own | _MAJOR_SCALES[(agreement * best).argmax(-1)]


def off_key_notes(bars: Ticks, key: Flags) -> Ticks:
    """How many of each bar's notes lie outside `key`, whose flags broadcast over the bars."""
    key = np.broadcast_to(key, (*bars.shape[:-1], 12))
    return (onsets(bars) & ~np.take_along_axis(key, bars % 12, -1)).sum(-1)


def mixed_beats(bars: Ticks) -> Ticks:
    """How many beats have a triplet onset and also one at a quarter, half or three quarters."""
    return IS_MIXED[beat_patterns(onsets(bars))].sum(-1)


def pitch_distance(bars: Ticks, sources: Ticks) -> Floats:
    """Mean semitones, tick by tick, between the last pitches struck; 0 for a silent bar."""
    distance = np.abs(last_struck(bars) - last_struck(sources)).mean(-1)
    return distance * onsets(bars).any(-1)


def shapes(bars: Ticks) -> list[bytes]:
    """For each bar of (n, 24), a key that it shares with its transpositions and nothing else."""
    lowest = last_struck(bars).min(-1, keepdims=True)
    return [row.tobytes() for row in np.where(onsets(bars), bars - lowest, bars).astype(np.int8)]


def found_in(bars: Ticks, others: Ticks) -> Flags:
    """Whether each bar of (n, 24) equals one of `others` in some transposition."""
    known = set(shapes(others))
    return np.array([shape in known for shape in shapes(bars)], dtype=bool)
