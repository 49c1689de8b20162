"""Which cells ask for a complexity, range, density and jump that no bar can have, and why.

`levels` is always (4, steps): the value that each level of each control asks for. Once the number
of notes n is fixed, rhythm and pitch are independent: the onsets decide complexity, and the
intervals of n notes that span a range can add up to any whole number from that range to n - 1
times it. In a short bar, notes may start only on the first `heard` ticks.
"""

from collections.abc import Sequence
from enum import IntFlag, auto
from functools import cache

import numpy as np

from generator.music.attributes import DEFAULT_CONTROLS
from generator.music.bar import PITCHES, TICKS_PER_PULSE, Flags, Floats, Ticks, tick_count
from generator.music.metre import MetreOrSpan
from generator.music.rhythm import PATTERNS, mixed_patterns, weights_in_hundredths

_MIDI_RANGES = np.arange(128)[:, None]


class Obstacle(IntFlag):
    """A reason why no bar is as a cell asks. Several can hold at once."""

    TOO_FEW_NOTES = auto()
    TOO_MANY_NOTES = auto()
    NO_SUCH_RHYTHM = auto()
    LEAPS_OVER_RANGE = auto()
    STEPS_UNDER_RANGE = auto()
    NO_SUCH_LINE = auto()
    RHYTHM_TOO_PLAIN = auto()
    NO_SUCH_BAR = auto()
    NEEDS_MIXED_BEAT = auto()
    """A bar exists, but only with triplets and straight notes in one beat."""
    UNKNOWN = auto()
    """Other attributes are asked for too, and no rule is known for them."""


# For each obstacle, the controls that no bar can satisfy together, and the page's explanation.
CONFLICTS = {
    Obstacle.TOO_FEW_NOTES: (
        {"complexity", "density"},
        "So few notes cannot make a rhythm this far off the beat.",
    ),
    Obstacle.TOO_MANY_NOTES: (
        {"complexity", "density"},
        "So many notes cannot make a rhythm this plain: they do not all fit on the beats.",
    ),
    Obstacle.NO_SUCH_RHYTHM: (
        {"complexity", "density"},
        "In this metre, no rhythm of about so many notes is just this far off the beat.",
    ),
    Obstacle.LEAPS_OVER_RANGE: (
        {"range", "jump"},
        "The leaps cannot be bigger than the whole distance from the lowest note to the highest.",
    ),
    Obstacle.STEPS_UNDER_RANGE: (
        {"range", "density", "jump"},
        "So few notes cannot get from the lowest note to the highest by such small steps.",
    ),
    Obstacle.NO_SUCH_LINE: (
        {"range", "density", "jump"},
        "No line of about so many notes has both this span and leaps of this size.",
    ),
    Obstacle.RHYTHM_TOO_PLAIN: (
        {"complexity", "range", "jump"},
        "A rhythm this plain has too few notes to get from the lowest to the highest by such "
        "small steps.",
    ),
    Obstacle.NO_SUCH_BAR: (
        set(DEFAULT_CONTROLS),
        "This rhythm and this line cannot have the same number of notes.",
    ),
}


def level_size(levels: Floats) -> Floats:
    """(4,): the mean gap between each control's levels, in its attribute's unit."""
    return (levels[:, -1] - levels[:, 0]) / (levels.shape[1] - 1)


def targets(levels: Floats) -> Floats:
    """What each cell asks for, (steps, steps, steps, steps, 4)."""
    return np.stack(np.meshgrid(*levels, indexing="ij"), -1)


def nearest_possible(
    levels: Floats,
    metre: MetreOrSpan,
    controls: Sequence[str] = DEFAULT_CONTROLS,
    heard: int | None = None,
) -> Floats:
    """The attributes of the well-formed bar nearest to each cell, (steps, steps, steps, steps, 4).

    Such a bar has two notes or more, no mixed beat, and a model's usual pitches. Distance is the
    sum of squared levels. `controls` are the four default ones, in any order.
    """
    order = [list(controls).index(name) for name in DEFAULT_CONTROLS]
    complexity, span, notes, jump = levels[order]
    step, ranges = level_size(levels[order]), _MIDI_RANGES[:PITCHES]
    by_count = _complexities(metre, False, heard and max(heard, 2))
    rhythms, spans, leaps = [], [], []
    for count, options in enumerate(by_count[2:], start=2):
        rhythms.append(options[np.abs(options[:, None] - complexity).argmin(0)])
        jumps = np.clip(jump, ranges / (count - 1), ranges)
        range_error, jump_error = (ranges - span) / step[1], (jumps - jump) / step[3]
        spans.append((range_error[:, :, None] ** 2 + jump_error[:, None, :] ** 2).argmin(0))
        leaps.append(np.take_along_axis(jumps, spans[-1], 0))
    # The best bar of each count, on axes (count, complexity, range, density, jump).
    candidates = (
        np.array(rhythms)[:, :, None, None, None],
        np.array(spans)[:, None, :, None, :],
        np.arange(2, len(rhythms) + 2)[:, None, None, None, None],
        np.array(leaps)[:, None, :, None, :],
    )
    asked = np.ix_(complexity, span, notes, jump)
    errors = [((x - a) / size) ** 2 for x, a, size in zip(candidates, asked, step, strict=True)]
    distance = (errors[0] + errors[2]) + (errors[1] + errors[3])  # Small arrays first, for speed.
    best = distance.argmin(0)[None]
    nearest = [np.take_along_axis(np.broadcast_to(x, distance.shape), best, 0) for x in candidates]
    back = np.argsort(order)
    return np.stack(nearest, -1)[0].transpose(*back, -1)[..., back]


def shortfall(
    controls: Sequence[str], levels: Floats, metre: MetreOrSpan, heard: int | None = None
) -> Floats | None:
    """For each cell, the largest miss on any control, in levels, of its `nearest_possible` bar.

    None for any controls but the default four, since no rule is known for others.
    """
    if set(controls) != set(DEFAULT_CONTROLS):
        return None
    errors = nearest_possible(levels, metre, controls, heard) - targets(levels)
    return np.abs(errors / level_size(levels)).max(-1)


def obstacles(
    controls: Sequence[str],
    levels: Floats,
    metre: MetreOrSpan,
    within: Floats,
    heard: int | None = None,
) -> Ticks:
    """Each cell's `Obstacle` flags: 0 if some bar is `within` (4,) of every value that it asks.

    Every bar that ticks can hold counts, however odd, so an obstacle is true of any model.
    """
    names = list(controls)
    # Lower and upper bounds, (2, steps). A control on no pad has one level, which allows any value.
    complexity, span, notes, jump = (
        levels[names.index(name)] + np.array([[-1], [1]]) * within[names.index(name)]
        if name in names
        else np.array([[-1.0], [1e6]])
        for name in DEFAULT_CONTROLS
    )
    options = _complexities(metre, True, heard)
    counts = np.arange(len(options))[:, None]
    # Whether each count of notes is allowed, on axes (count, complexity, range, density, jump).
    rhythm = _has_rhythm(options, complexity)[:, :, None, None, None]
    unmixed = _has_rhythm(_complexities(metre, False, heard), complexity)[:, :, None, None, None]
    count = _between(counts, notes)[:, None, None, :, None]
    line = np.array([_has_line(n, span, jump) for n in range(len(options))])[:, None, :, None, :]

    def most_notes(fits: Flags) -> Ticks:
        return (counts[..., None, None, None] * fits).max(0)

    def too_small_steps(fits: Flags) -> Flags:
        return np.ceil(span[0])[:, None, None] > jump[1] * (most_notes(fits) - 1).clip(0)

    least = np.array([each[0] for each in options])[count.argmax(0)]
    greatest = np.array([each[-1] for each in options])[most_notes(count)]
    no_rhythm, no_line = ~(rhythm & count).any(0), ~(line & count).any(0)
    no_bar = ~(rhythm & count & line).any(0)
    few = complexity[0][:, None, None, None] > greatest
    many = complexity[1][:, None, None, None] < least
    leaps = jump[0] > np.floor(span[1])[:, None, None]
    steps, plain = too_small_steps(count), too_small_steps(rhythm) & rhythm.any(0)
    # A plain rhythm is not to blame if the steps are too small for any number of notes.
    plain = plain & ~too_small_steps(np.ones_like(count))
    holds = {
        Obstacle.TOO_FEW_NOTES: few,
        Obstacle.TOO_MANY_NOTES: many,
        Obstacle.NO_SUCH_RHYTHM: no_rhythm & ~few & ~many,
        Obstacle.LEAPS_OVER_RANGE: leaps,
        Obstacle.STEPS_UNDER_RANGE: steps,
        Obstacle.NO_SUCH_LINE: no_line & ~leaps & ~steps,
        Obstacle.RHYTHM_TOO_PLAIN: plain,
        Obstacle.NO_SUCH_BAR: no_bar & ~no_rhythm & ~no_line & ~plain,
    }
    if set(names) == set(DEFAULT_CONTROLS):
        has_unmixed_bar = (unmixed & (count & line)[: len(unmixed)]).any(0)
        holds[Obstacle.NEEDS_MIXED_BEAT] = ~no_bar & ~has_unmixed_bar
    else:
        holds[Obstacle.UNKNOWN] = ~no_bar
    flags = np.zeros_like(no_bar, int)
    for flag, where in holds.items():
        flags |= np.where(where, int(flag), 0)
    return np.broadcast_to(_reorder_axes(flags, names), (levels.shape[1],) * len(names))


@cache
def _complexities(metre: MetreOrSpan, allow_mixed: bool, heard: int | None) -> list[Floats]:
    """Indexed by number of notes, every complexity that a rhythm of so many notes can have."""
    hundredths = weights_in_hundredths(metre).reshape(-1, TICKS_PER_PULSE)
    reached = np.zeros((tick_count(metre) + 1, hundredths.sum() + 1), dtype=bool)
    reached[0, 0] = True
    unheard = np.arange(hundredths.size).reshape(hundredths.shape) >= (heard or hundredths.size)
    for weights, is_mixed, past_end in zip(hundredths, mixed_patterns(metre), unheard, strict=True):
        patterns = PATTERNS[(allow_mixed | ~is_mixed) & ~PATTERNS[:, past_end].any(1)]
        before = reached.copy()
        for notes, weight in set(zip(patterns.sum(1), patterns @ weights, strict=True)):
            reached[notes:, weight:] |= before[: -notes or None, : -weight or None]
    return [np.flatnonzero(row) / 100 for row in reached if row.any()]


def _between(values: Floats | Ticks, bounds: Floats) -> Flags:
    return (bounds[0] <= values) & (values <= bounds[1])


def _has_rhythm(options: list[Floats], complexity: Floats) -> Flags:
    """(counts, levels): whether a rhythm of each number of notes is within each level's bounds."""
    return np.array([_between(each[:, None], complexity).any(0) for each in options])


def _has_line(count: int, span: Floats, jump: Floats) -> Flags:
    """(range levels, jump levels): whether `count` notes can lie within both bounds."""
    if count < 2:
        return _between(np.zeros(1), span)[:, None] & _between(np.zeros(1), jump)
    least = np.maximum(np.ceil(jump[0] * (count - 1)), _MIDI_RANGES)
    most = np.minimum(np.floor(jump[1] * (count - 1)), _MIDI_RANGES * (count - 1))
    return _between(_MIDI_RANGES, span).T @ (least <= most)


def _reorder_axes(flags: Ticks, names: list[str]) -> Ticks:
    """`flags` with its axes in the order of `names`. Any other attribute's has length 1."""
    spare = (axis for axis, name in enumerate(DEFAULT_CONTROLS) if name not in names)
    return flags.transpose(
        [
            DEFAULT_CONTROLS.index(name) if name in DEFAULT_CONTROLS else next(spare)
            for name in names
        ]
    )
