"""Which requests for complexity, range, density and jump some bar could satisfy, and if not, why.

A bar is possible when it has n >= 2 notes, no mixed beat, and a jump between range / (n - 1) and
range. A cell can be satisfied when the possible bar nearest to it, in levels, is within half a
level on every control.
"""

from collections.abc import Sequence
from functools import cache
from itertools import product

import numpy as np

from generator.music.attributes import DEFAULT_CONTROLS, ONSET_WEIGHTS
from generator.music.bar import BEATS, PITCHES, TICKS_PER_BEAT, Flags, Floats, Ticks

# Every way to place onsets in one beat. A pattern's index has bit k set for an onset at tick k.
BEAT_PATTERNS: Flags = (np.arange(2**TICKS_PER_BEAT)[:, None] >> np.arange(TICKS_PER_BEAT)) % 2 > 0
IS_MIXED: Flags = np.logical_and(BEAT_PATTERNS[:, [2, 4]].any(1), BEAT_PATTERNS[:, 1::2].any(1))

_MOST_TRIPLETS = 3 * BEATS

# Indexed by the numbers that `obstacles` returns.
OBSTACLES = (
    "",
    "So few notes cannot make a rhythm this far off the beat: each note adds only so much.",
    "So many notes cannot make a rhythm this plain: they do not all fit on the beats.",
    "The leaps cannot be bigger than the whole distance from the lowest note to the highest.",
    "So few notes cannot get from the lowest note to the highest by such small steps.",
    "So many notes fit only as sixteenths, which lie less far off the beat than triplets do.",
    "Notes and semitones come in whole numbers, and no bar lands this near on all four at once.",
)


def beat_patterns(struck: Flags) -> Ticks:
    """Onset flags (..., 24) as indices into `BEAT_PATTERNS`, (..., 4)."""
    by_beat = struck.reshape(*struck.shape[:-1], BEATS, TICKS_PER_BEAT)
    return by_beat @ (1 << np.arange(TICKS_PER_BEAT))


@cache
def _complexities_by_density() -> dict[int, Floats]:
    unmixed = BEAT_PATTERNS[~IS_MIXED]
    totals = {(0, 0.0)}
    for weights in ONSET_WEIGHTS.reshape(BEATS, TICKS_PER_BEAT):
        beats = set(zip(unmixed.sum(1).tolist(), (unmixed @ weights).tolist(), strict=True))
        totals = {(n + m, round(c + d, 2)) for (n, c), (m, d) in product(totals, beats)}
    counts = range(2, max(totals)[0] + 1)
    return {count: np.array(sorted(c for n, c in totals if n == count)) for count in counts}


def nearest_possible(levels: Floats) -> Floats:
    """The attributes of the possible bar nearest to each cell, (steps, steps, steps, steps, 4).

    `levels` is (4, steps): what each level asks for, in the order of `DEFAULT_CONTROLS`.
    """
    step = levels[:, 1] - levels[:, 0]
    asked = np.stack(np.meshgrid(*levels, indexing="ij"), -1)
    nearest, least = np.zeros_like(asked), np.full(asked.shape[:-1], np.inf)
    ranges = np.arange(PITCHES)[:, None]
    # Once the number of notes is fixed, rhythm and pitch can be chosen apart.
    for count, complexities in _complexities_by_density().items():
        complexity = complexities[np.abs(complexities[:, None] - levels[0]).argmin(0)]
        jumps = np.clip(levels[3], ranges / (count - 1), ranges)
        range_error, jump_error = (ranges - levels[1]) / step[1], (jumps - levels[3]) / step[3]
        span = (range_error[:, :, None] ** 2 + jump_error[:, None, :] ** 2).argmin(0)
        jump = np.take_along_axis(jumps, span, 0)
        parts = complexity[:, None, None, None], span[:, None], np.array(count), jump[:, None]
        candidate = np.stack(np.broadcast_arrays(*parts), -1)
        distance = np.square((candidate - asked) / step).sum(-1)
        nearest = np.where((distance < least)[..., None], candidate, nearest)
        least = np.minimum(distance, least)
    return nearest


def obstacles(controls: Sequence[str], levels: Floats) -> Ticks | None:
    """For each cell, 0 if a bar can satisfy it, else an index into `OBSTACLES`.

    None for any other set of controls, where no such rule is known.
    """
    if sorted(controls) != sorted(DEFAULT_CONTROLS):
        return None
    order = [list(controls).index(name) for name in DEFAULT_CONTROLS]
    levels = levels[order]
    asked = np.stack(np.meshgrid(*levels, indexing="ij"), -1)
    step = levels[:, 1] - levels[:, 0]
    excess = (asked - nearest_possible(levels)) / step
    blocked = np.where(np.abs(excess).max(-1) > 0.5, _worst_conflict(asked, step), 0)
    return blocked.transpose(np.argsort(order))


def _worst_conflict(asked: Floats, step: Floats) -> Ticks:
    """The obstacle that each request breaks by the most levels, or the last if it breaks none."""
    complexity, span, notes, jump = np.moveaxis(asked, -1, 0)
    table = _complexities_by_density()
    least, most = (
        np.interp(notes, list(table), [c[end] for c in table.values()]) for end in (0, -1)
    )
    leaps = np.maximum(notes - 1, 1)
    conflicts = [
        (complexity - most) / step[0] * (notes <= _MOST_TRIPLETS),
        (least - complexity) / step[0],
        (jump - span) / np.hypot(step[3], step[1]),
        (span - jump * leaps) / np.hypot(step[1], step[3] * leaps),
        (complexity - most) / step[0] * (notes > _MOST_TRIPLETS),
        np.full_like(span, 1e-9),
    ]
    return np.argmax(conflicts, axis=0) + 1
