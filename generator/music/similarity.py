"""Measures of bars (..., ticks): their keys, intervals and likeness to each other."""

from types import ModuleType
from typing import Any

import numpy as np

from generator.music.bar import Flags, Floats, Ticks, latest_pitches, onsets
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
    """For each bar, the `Key.scale` that holds most of its pitch classes.

    On a tie, the most central by fifths is taken: C for C-E-G, not F or G.
    With torch as `library`, bars are tensors.
    """
    scales = library.asarray(SCALES[BY_FIFTHS], dtype=library.float32)
    fit = library.where(pitch_classes(bars, library), 1.0, 0.0) @ scales.T
    best = library.where(fit == library.amax(fit, -1)[..., None], 1.0, 0.0)
    centrality = best @ (scales @ scales.T) ** 2
    return library.asarray(BY_FIFTHS)[(centrality * best).argmax(-1)]


def key_pitch_classes(bars: Ticks, scales: int | Ticks) -> Flags:
    """(..., 12): the pitch classes that a variation may use: the scale's, and the bar's own."""
    return pitch_classes(bars) | SCALES[scales]


def off_key_notes(bars: Ticks, key: Flags) -> Ticks:
    """The number of notes in each bar whose pitch class is not flagged in `key` (..., 12)."""
    key = np.broadcast_to(key, (*bars.shape[:-1], 12))
    return (onsets(bars) & ~np.take_along_axis(key, bars % 12, -1)).sum(-1)


def intervals(bars: Ticks) -> tuple[Ticks, Flags]:
    """For each tick after the first, the signed interval from the previous note, and whether the
    tick is the onset of a note that has a previous note."""
    is_onset = onsets(bars)
    return np.diff(latest_pitches(bars)), (is_onset & (is_onset.cumsum(-1) > 1))[..., 1:]


def repeats(bars: Ticks) -> Flags:
    """For each tick after the first, whether a note starts there at the previous note's pitch."""
    sizes, is_interval = intervals(bars)
    return is_interval & (sizes == 0)


def repeated_notes(bars: Ticks) -> Ticks:
    return repeats(bars).sum(-1)


def mixed_beats(bars: Ticks, metre: MetreOrSpan) -> Ticks:
    """The number of pulses in each bar that mix triplet onsets with straight ones."""
    mixed = mixed_patterns(metre)
    return mixed[np.arange(len(mixed)), pulse_patterns(onsets(bars))].sum(-1)


def pitch_distance(bars: Ticks, sources: Ticks) -> Floats:
    """The mean distance in semitones, tick by tick, of each bar from its source; 0 if silent."""
    distance = np.abs(latest_pitches(bars) - latest_pitches(sources)).mean(-1)
    return distance * onsets(bars).any(-1)


def fingerprints(bars: Ticks) -> list[bytes]:
    """For each bar of (n, ticks), bytes that it shares with its transpositions and nothing else."""
    lowest = latest_pitches(bars).min(-1, keepdims=True)
    return [row.tobytes() for row in np.where(onsets(bars), bars - lowest, bars).astype(np.int8)]


def occurs_in_any_key(bars: Ticks, others: Ticks) -> Flags:
    """Whether each bar of (n, ticks) equals one of `others` in some transposition."""
    known = set(fingerprints(others))
    return np.array([each in known for each in fingerprints(bars)], dtype=bool)
