"""What a metre makes of each tick, and the 64 ways to fill a pulse with onsets.

`pulses` (n, P) flags the pulses of each bar (n, ticks) that may change.
"""

from fractions import Fraction
from functools import cache

import numpy as np

from generator.music.bar import (
    HOLD,
    QUARTER,
    REST,
    TICKS_PER_PULSE,
    Flags,
    Floats,
    Ticks,
    last_struck,
    onsets,
    pulses,
)
from generator.music.metre import MetreOrSpan, unspanned
from generator.music.shape import spelled_once

# A pattern's index has bit k set for an onset at tick k.
PATTERNS: Flags = (np.arange(2**TICKS_PER_PULSE)[:, None] >> np.arange(TICKS_PER_PULSE)) % 2 > 0
# In a quarter note: a triplet onset, and also one at a quarter, half or three quarters.
_IS_MIXED: Flags = np.logical_and(PATTERNS[:, [2, 4]].any(1), PATTERNS[:, 1::2].any(1))

_DOWNBEAT, _STRONG, _WEAK = 4, 3, 2
# The paper's weights for 4/4: of an onset on each kind of pulse, and on the ticks within one.
_PULSE_WEIGHTS = {_DOWNBEAT: 0.20, _STRONG: 0.25, _WEAK: 0.67}
_WEIGHTS_IN_QUARTER = (1, 2, 0.5, 2, 1)
_WEIGHTS_IN_DOTTED_QUARTER = (2, 0.5, 2, 0.5, 2)


def pulse_patterns(struck: Flags) -> Ticks:
    """Onset flags (..., ticks) as indices into `PATTERNS`, (..., pulses)."""
    shape = (*struck.shape[:-1], struck.shape[-1] // TICKS_PER_PULSE, TICKS_PER_PULSE)
    return struck.reshape(shape) @ (1 << np.arange(TICKS_PER_PULSE))


def is_quarter(metre: MetreOrSpan) -> Flags:
    """(pulses,): true for a quarter note, and false for a dotted quarter."""
    return np.array([pulse == QUARTER for pulse in pulses(metre)])


def mixed_patterns(metre: MetreOrSpan) -> Flags:
    """(pulses, 64): the patterns that mix triplets with straight notes."""
    return is_quarter(metre)[:, None] & _IS_MIXED


def _pulse_strengths(metre: MetreOrSpan) -> list[int]:
    metre, bars = unspanned(metre)
    count = len(pulses(metre))
    strong = {4: [2], 5: [3], 8: [2, 4, 6], 6: [3] if metre.beats[0] == Fraction(3) else [2, 4]}
    later = [_STRONG if k in strong.get(count, ()) else _WEAK for k in range(1, count)]
    return [_DOWNBEAT, *later] * bars


@cache
def onset_weights(metre: MetreOrSpan) -> Floats:
    """(ticks,): what an onset on each tick adds to rhythmic complexity."""
    return np.ravel(
        [
            [_PULSE_WEIGHTS[on], *(_WEIGHTS_IN_QUARTER if quarter else _WEIGHTS_IN_DOTTED_QUARTER)]
            for on, quarter in zip(_pulse_strengths(metre), is_quarter(metre), strict=True)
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
            [on, 0, 1, int(quarter), 1, 0]
            for on, quarter in zip(_pulse_strengths(metre), is_quarter(metre), strict=True)
        ]
    )


_EIGHTH, _WEAK_PULSE = 1, 2
# The order in which a player fills a pulse's ticks, highest first.
_IN_QUARTER, _IN_DOTTED_QUARTER = (4, 1, 0, 3, 0, 2), (5, 1, 3, 1, 4, 2)


def plainer_outline(bars: Ticks, metre: MetreOrSpan, pulses: Flags) -> Ticks:
    """Runs of sixteenths keep their eighths, and other bars their pulses. A bar with nothing
    between its pulses loses the weak ones."""
    struck, weights = onsets(bars), accents(metre)
    runs = (struck & (weights < _EIGHTH)).sum(-1, keepdims=True) >= max(pulses.shape[-1], 2)
    between = (struck & (weights <= _EIGHTH)).any(-1, keepdims=True)
    lightest = np.where(runs, 0, np.where(between, _EIGHTH, _WEAK_PULSE))
    dropped = struck & (weights <= lightest) & pulses.repeat(TICKS_PER_PULSE, -1)
    return spelled_once(np.where(dropped & (struck.cumsum(-1) > 1), HOLD, bars))


def busier_outline(bars: Ticks, metre: MetreOrSpan, pulses: Flags) -> tuple[Flags, Floats]:
    """The tick at which each pulse gains a note, and its pitch: halfway between the notes on either
    side, or else a tone above."""
    ranks = np.where(is_quarter(metre)[:, None], _IN_QUARTER, _IN_DOTTED_QUARTER).ravel()
    free = ranks * ~onsets(bars) * (bars != REST)
    best = free.reshape(len(bars), -1, TICKS_PER_PULSE).argmax(-1, keepdims=True)
    added = (pulses[..., None] & (best == np.arange(TICKS_PER_PULSE))).reshape(bars.shape)
    behind, ahead = last_struck(bars), last_struck(bars[:, ::-1])[:, ::-1]
    return added & (free > 0), np.where(abs(behind - ahead) > 2, (behind + ahead) / 2, behind + 2)
