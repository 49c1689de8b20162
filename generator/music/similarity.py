"""How much a variation has in common with the bar it came from, and whether it is well formed."""

from types import ModuleType
from typing import Any

import numpy as np

from generator.music.bar import Flags, Floats, Ticks, last_struck, onsets
from generator.music.key import MAJOR_SCALE
from generator.music.metre import MetreOrSpan
from generator.music.rhythm import mixed_patterns, pulse_patterns

# (12, 12): the pitch classes of each `Key.scale`.
SCALES: Flags = np.isin((np.arange(12) - np.arange(12)[:, None]) % 12, MAJOR_SCALE)
# The pitch classes in the order of the circle of fifths.
BY_FIFTHS = 7 * np.arange(12) % 12


def pitch_classes(bars: Any, library: ModuleType = np) -> Any:
    """(..., 12): whether each bar has a note of each pitch class."""
    return ((bars[..., None] % 12 == library.arange(12)) & onsets(bars)[..., None]).any(-2)


def best_scales(bars: Any, library: ModuleType = np) -> Any:
    """For bars that come with no key, the scale that holds most of each one's pitch classes.

    Of scales that fit equally well, the most central by fifths is taken: C for C-E-G, not F or G.
    With torch as `library`, bars are tensors.
    """
    scales = library.asarray(SCALES[BY_FIFTHS], dtype=library.float32)
    fit = library.where(pitch_classes(bars, library), 1.0, 0.0) @ scales.T
    best = library.where(fit == library.amax(fit, -1)[..., None], 1.0, 0.0)
    centrality = best @ (scales @ scales.T) ** 2
    return library.asarray(BY_FIFTHS)[(centrality * best).argmax(-1)]


def key_pitch_classes(bars: Ticks, scales: int | Ticks) -> Flags:
    """What a variation may use, (..., 12): the key's pitch classes, and the bar's accidentals."""
    return pitch_classes(bars) | SCALES[scales]


def off_key_notes(bars: Ticks, key: Flags) -> Ticks:
    """How many of each bar's notes lie outside `key`, whose flags broadcast over the bars."""
    key = np.broadcast_to(key, (*bars.shape[:-1], 12))
    return (onsets(bars) & ~np.take_along_axis(key, bars % 12, -1)).sum(-1)


def intervals(bars: Ticks) -> tuple[Ticks, Flags]:
    """The signed interval into each tick after the first, and whether a note arrives by it."""
    struck = onsets(bars)
    return np.diff(last_struck(bars)), (struck & (struck.cumsum(-1) > 1))[..., 1:]


def repeats(bars: Ticks) -> Flags:
    """For each tick after the first, whether a note starts there at the pitch of the one before."""
    sizes, arrives = intervals(bars)
    return arrives & (sizes == 0)


def repeated_notes(bars: Ticks) -> Ticks:
    return repeats(bars).sum(-1)


def mixed_beats(bars: Ticks, metre: MetreOrSpan) -> Ticks:
    """How many pulses have a triplet onset and also one at a quarter, half or three quarters."""
    mixed = mixed_patterns(metre)
    return mixed[np.arange(len(mixed)), pulse_patterns(onsets(bars))].sum(-1)


def pitch_distance(bars: Ticks, sources: Ticks) -> Floats:
    """Mean semitones, tick by tick, between the last pitches struck; 0 for a silent bar."""
    distance = np.abs(last_struck(bars) - last_struck(sources)).mean(-1)
    return distance * onsets(bars).any(-1)


def fingerprints(bars: Ticks) -> list[bytes]:
    """For each bar of (n, ticks), a key that it shares with its transpositions and nothing else."""
    lowest = last_struck(bars).min(-1, keepdims=True)
    return [row.tobytes() for row in np.where(onsets(bars), bars - lowest, bars).astype(np.int8)]


def found_in(bars: Ticks, others: Ticks) -> Flags:
    """Whether each bar of (n, ticks) equals one of `others` in some transposition."""
    known = set(fingerprints(others))
    return np.array([each in known for each in fingerprints(bars)], dtype=bool)
