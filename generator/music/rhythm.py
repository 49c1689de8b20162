"""The metrical weight of each tick, a pulse's 64 onset patterns, and simple changes of rhythm."""

from fractions import Fraction
from functools import cache

import numpy as np

from generator.music.bar import (
    HOLD,
    QUARTER,
    TICKS_PER_PULSE,
    Flags,
    Floats,
    Ticks,
    latest_pitches,
    onsets,
    pulses,
)
from generator.music.metre import MetreOrSpan, metre_and_bars
from generator.music.shape import normalise_rests

# A pattern's index has bit k set for an onset at tick k.
PATTERNS: Flags = (np.arange(2**TICKS_PER_PULSE)[:, None] >> np.arange(TICKS_PER_PULSE)) % 2 > 0
# The patterns that, in a quarter note, have both a triplet onset and a straight off-beat onset.
_IS_MIXED: Flags = np.logical_and(PATTERNS[:, [2, 4]].any(1), PATTERNS[:, 1::2].any(1))

_DOWNBEAT, _STRONG, _WEAK, _EIGHTH = 4, 3, 2, 1  # The values of `accents`.
# The paper's weights for 4/4: of an onset on each kind of pulse, and on the ticks within one.
_PULSE_WEIGHTS = {_DOWNBEAT: 0.20, _STRONG: 0.25, _WEAK: 0.67}
_WEIGHTS_IN_QUARTER = (1, 2, 0.5, 2, 1)
_WEIGHTS_IN_DOTTED_QUARTER = (2, 0.5, 2, 0.5, 2)
# How readily a player adds a note on each tick of a pulse. The highest comes first.
_PRIORITY_IN_QUARTER, _PRIORITY_IN_DOTTED = (4, 1, 0, 3, 0, 2), (5, 1, 3, 1, 4, 2)


def pulse_patterns(is_onset: Flags) -> Ticks:
    """For onset flags (..., ticks), each pulse's index into `PATTERNS`, (..., pulses)."""
    shape = (*is_onset.shape[:-1], is_onset.shape[-1] // TICKS_PER_PULSE, TICKS_PER_PULSE)
    return is_onset.reshape(shape) @ (1 << np.arange(TICKS_PER_PULSE))


def is_quarter(metre: MetreOrSpan) -> Flags:
    """(pulses,): true for a quarter note, and false for a dotted quarter."""
    return np.array([pulse == QUARTER for pulse in pulses(metre)])


def mixed_patterns(metre: MetreOrSpan) -> Flags:
    """(pulses, 64): the patterns that mix triplets with straight notes."""
    return is_quarter(metre)[:, None] & _IS_MIXED


def _pulse_accents(metre: MetreOrSpan) -> list[int]:
    metre, bars = metre_and_bars(metre)
    count = len(pulses(metre))
    # By the number of pulses in the bar, the indices of the strong ones.
    strong = {4: [2], 5: [3], 8: [2, 4, 6], 6: [3] if metre.beats[0] == Fraction(3) else [2, 4]}
    later = [_STRONG if k in strong.get(count, ()) else _WEAK for k in range(1, count)]
    return [_DOWNBEAT, *later] * bars


@cache
def onset_weights(metre: MetreOrSpan) -> Floats:
    """(ticks,): what an onset on each tick adds to rhythmic complexity."""
    return np.ravel(
        [
            [_PULSE_WEIGHTS[on], *(_WEIGHTS_IN_QUARTER if quarter else _WEIGHTS_IN_DOTTED_QUARTER)]
            for on, quarter in zip(_pulse_accents(metre), is_quarter(metre), strict=True)
        ]
    )


def weights_in_hundredths(metre: MetreOrSpan) -> Ticks:
    """`onset_weights` as whole numbers, whose sums are exact."""
    return np.rint(100 * onset_weights(metre)).astype(int)


@cache
def accents(metre: MetreOrSpan) -> Ticks:
    """(ticks,): 4 for the downbeat, 3 or 2 for other pulses, 1 for eighths and triplets, else 0."""
    return np.ravel(
        [
            [on, 0, _EIGHTH, _EIGHTH if quarter else 0, _EIGHTH, 0]
            for on, quarter in zip(_pulse_accents(metre), is_quarter(metre), strict=True)
        ]
    )


def plainer_outline(bars: Ticks, metre: MetreOrSpan, may_change: Flags) -> Ticks:
    """The bars with their weakest notes merged into the note before, in the pulses (n, pulses) that
    may change.

    A bar with runs of sixteenths keeps its eighths, and any other keeps the notes on its pulses. A
    bar with no note between pulses loses those on weak pulses. The first note always stays.
    """
    is_onset, weights = onsets(bars), accents(metre)
    sixteenths = (is_onset & (weights < _EIGHTH)).sum(-1, keepdims=True)
    has_runs = sixteenths >= max(may_change.shape[-1], 2)
    has_off_beats = (is_onset & (weights <= _EIGHTH)).any(-1, keepdims=True)
    heaviest_dropped = np.where(has_runs, 0, np.where(has_off_beats, _EIGHTH, _WEAK))
    dropped = is_onset & (weights <= heaviest_dropped) & may_change.repeat(TICKS_PER_PULSE, -1)
    return normalise_rests(np.where(dropped & (is_onset.cumsum(-1) > 1), HOLD, bars))


def busier_outline(bars: Ticks, metre: MetreOrSpan, may_change: Flags) -> tuple[Flags, Floats]:
    """Where to add one note to each pulse that may change, and a rough pitch for every tick:
    halfway between the notes on either side, or a tone up if those are a step apart or less."""
    priority = np.where(is_quarter(metre)[:, None], _PRIORITY_IN_QUARTER, _PRIORITY_IN_DOTTED)
    free = np.where(bars == HOLD, priority.ravel(), 0)
    best = free.reshape(len(bars), -1, TICKS_PER_PULSE).argmax(-1, keepdims=True)
    added = (may_change[..., None] & (best == np.arange(TICKS_PER_PULSE))).reshape(bars.shape)
    previous, following = latest_pitches(bars), latest_pitches(bars[:, ::-1])[:, ::-1]
    pitches = np.where(abs(previous - following) > 2, (previous + following) / 2, previous + 2)
    return added & (free > 0), pitches
