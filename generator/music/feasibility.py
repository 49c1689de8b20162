"""Which requests for complexity, range, density and jump some bar could satisfy, and if not, why.

`levels` is always (4, steps): what each level of each control asks for. Once the number of notes
n is fixed, rhythm and pitch can be chosen apart: the onsets decide complexity, and n notes that
span a range can travel any whole number of semitones from that range to n - 1 times it.
In a short bar, notes may start only on the first `heard` ticks.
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
    """What stands between a request and any bar. Several can hold at once."""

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


# The controls that no bar can satisfy together, and why. Every bar misses at least one of them.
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
    """(4,): one level of each control in its own unit. Whole-number levels may be uneven."""
    return (levels[:, -1] - levels[:, 0]) / (levels.shape[1] - 1)


def targets(levels: Floats) -> Floats:
    """What each cell asks for, (steps, steps, steps, steps, 4)."""
    return np.stack(np.meshgrid(*levels, indexing="ij"), -1)


@cache
def _complexities(metre: MetreOrSpan, mixed: bool, heard: int | None) -> list[Floats]:
    """For each number of notes from 0, every complexity that a rhythm of them can have."""
    hundredths = weights_in_hundredths(metre).reshape(-1, TICKS_PER_PULSE)
    reached = np.zeros((tick_count(metre) + 1, hundredths.sum() + 1), dtype=bool)
    reached[0, 0] = True
    unheard = np.arange(hundredths.size).reshape(hundredths.shape) >= (heard or hundredths.size)
    for weights, is_mixed, cut in zip(hundredths, mixed_patterns(metre), unheard, strict=True):
        patterns, before = PATTERNS[(mixed | ~is_mixed) & ~PATTERNS[:, cut].any(1)], reached.copy()
        for notes, weight in set(zip(patterns.sum(1), patterns @ weights, strict=True)):
            reached[notes:, weight:] |= before[: -notes or None, : -weight or None]
    return [np.flatnonzero(row) / 100 for row in reached if row.any()]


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
    rhythms, spans, leaps = [], [], []
    for count, options in enumerate(
        _complexities(metre, False, heard and max(heard, 2))[2:], start=2
    ):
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
    c, r, d, j = (((x - a) / s) ** 2 for x, a, s in zip(candidates, asked, step, strict=True))
    distance = (c + d) + (r + j)
    best = distance.argmin(0)[None]
    nearest = [np.take_along_axis(np.broadcast_to(x, distance.shape), best, 0) for x in candidates]
    back = np.argsort(order)
    return np.stack(nearest, -1)[0].transpose(*back, -1)[..., back]


def shortfall(
    controls: Sequence[str], levels: Floats, metre: MetreOrSpan, heard: int | None = None
) -> Floats | None:
    """For each cell, the most levels by which its nearest well-formed bar misses a control.

    None for any controls but the default four, where no rule is known.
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
    """Each cell's `Obstacle` flags: 0 if a bar lies `within` (4,) of its request on every control.

    Every bar that the grid can hold counts, however odd, so a conflict is true of any model.
    """
    names = list(controls)
    # A default control that is on no pad has one level, which any value satisfies.
    complexity, span, notes, jump = (
        levels[names.index(name)] + np.array([[-1], [1]]) * within[names.index(name)]
        if name in names
        else np.array([[-1.0], [1e6]])
        for name in DEFAULT_CONTROLS
    )
    options = _complexities(metre, True, heard)
    counts = np.arange(len(options))[:, None]
    # Whether each number of notes will do, on axes (count, complexity, range, density, jump).
    rhythm = _has_rhythm(options, complexity)[:, :, None, None, None]
    unmixed = _has_rhythm(_complexities(metre, False, heard), complexity)[:, :, None, None, None]
    count = _between(counts, notes)[:, None, None, :, None]
    line = np.array([_has_line(n, span, jump) for n in range(len(options))])[:, None, :, None, :]

    def most(fits: Flags) -> Ticks:
        return (counts[..., None, None, None] * fits).max(0)

    def too_small_steps(fits: Flags) -> Flags:
        return np.ceil(span[0])[:, None, None] > jump[1] * (most(fits) - 1).clip(0)

    least = np.array([each[0] for each in options])[count.argmax(0)]
    greatest = np.array([each[-1] for each in options])[most(count)]
    no_rhythm, no_line = ~(rhythm & count).any(0), ~(line & count).any(0)
    no_bar = ~(rhythm & count & line).any(0)
    few = complexity[0][:, None, None, None] > greatest
    many = complexity[1][:, None, None, None] < least
    leaps = jump[0] > np.floor(span[1])[:, None, None]
    steps, plain = too_small_steps(count), too_small_steps(rhythm) & rhythm.any(0)
    # What is too far for the fullest bar is no fault of a plain rhythm.
    plain = plain & ~too_small_steps(np.ones_like(count))
    known = set(names) == set(DEFAULT_CONTROLS)
    holds = {
        Obstacle.TOO_FEW_NOTES: few,
        Obstacle.TOO_MANY_NOTES: many,
        Obstacle.NO_SUCH_RHYTHM: no_rhythm & ~few & ~many,
        Obstacle.LEAPS_OVER_RANGE: leaps,
        Obstacle.STEPS_UNDER_RANGE: steps,
        Obstacle.NO_SUCH_LINE: no_line & ~leaps & ~steps,
        Obstacle.RHYTHM_TOO_PLAIN: plain,
        Obstacle.NO_SUCH_BAR: no_bar & ~no_rhythm & ~no_line & ~plain,
        Obstacle.NEEDS_MIXED_BEAT: ~no_bar & ~(unmixed & (count & line)[: len(unmixed)]).any(0),
        Obstacle.UNKNOWN: ~no_bar & (not known),
    }
    if not known:
        del holds[Obstacle.NEEDS_MIXED_BEAT]
    flags = sum((int(flag) * where for flag, where in holds.items()), np.zeros_like(no_bar, int))
    return np.broadcast_to(_on_axes(flags, names), (levels.shape[1],) * len(names))


def _between(values: Floats | Ticks, bounds: Floats) -> Flags:
    return (bounds[0] <= values) & (values <= bounds[1])


def _has_rhythm(options: list[Floats], complexity: Floats) -> Flags:
    return np.array([_between(each[:, None], complexity).any(0) for each in options])


def _has_line(count: int, span: Floats, jump: Floats) -> Flags:
    """(range levels, jump levels): whether `count` notes can lie within both bounds."""
    if count < 2:
        return _between(np.zeros(1), span)[:, None] & _between(np.zeros(1), jump)
    least = np.maximum(np.ceil(jump[0] * (count - 1)), _MIDI_RANGES)
    most = np.minimum(np.floor(jump[1] * (count - 1)), _MIDI_RANGES * (count - 1))
    return _between(_MIDI_RANGES, span).T @ (least <= most)


def _on_axes(flags: Ticks, names: list[str]) -> Ticks:
    """From the default controls' axes to those of `names`, with length 1 for any other control."""
    spare = (axis for axis, name in enumerate(DEFAULT_CONTROLS) if name not in names)
    return flags.transpose(
        [
            DEFAULT_CONTROLS.index(name) if name in DEFAULT_CONTROLS else next(spare)
            for name in names
        ]
    )
