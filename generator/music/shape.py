"""A model's `Shape`, and converting between ticks and a model's own even steps."""

from functools import cache
from typing import Annotated, NamedTuple

import numpy as np

from generator.arguments import Between
from generator.music.bar import (
    DEFAULT_PITCHES,
    DOTTED_QUARTER,
    HOLD,
    METRES,
    QUARTER,
    REST,
    TICKS_PER_PULSE,
    Ticks,
    pulses,
)
from generator.music.metre import COMMON_TIME, Metre, MetreOrSpan, span

BarsAtATime = Annotated[int, Between(1, 4)]
StepsInQuarter = Annotated[int, Between(2, 4)]

# How many bars of each metre make four beats, for a model that takes 4/4 and not that metre.
_IN_FOUR_BEATS = {Metre(2, 2): 1, Metre(12, 8): 1, Metre(2, 4): 2, Metre(6, 8): 2}

# By (pulse length, steps to a quarter note): for each tick of the pulse, its nearest step's tick.
_NEAREST_STEP = {
    (QUARTER, 2): (0, 0, 3, 3, 3, 3),
    (QUARTER, 3): (0, 2, 2, 2, 4, 4),
    (QUARTER, 4): (0, 1, 1, 3, 5, 5),
    (DOTTED_QUARTER, 2): (0, 0, 2, 2, 4, 4),
    (DOTTED_QUARTER, 4): (0, 1, 2, 3, 4, 5),
}


class Shape(NamedTuple):
    """What a model takes: its metres, its pitches, how many bars at a time, and its steps."""

    metres: tuple[Metre, ...] = METRES
    pitches: range = DEFAULT_PITCHES
    bars: int = 1
    steps: int | None = None
    """Even steps to a quarter note, if the model does not have every tick."""

    @property
    def spans(self) -> tuple[MetreOrSpan, ...]:
        """What one input of the model covers, in each of its metres."""
        return tuple(span(metre, self.bars) for metre in self.metres)

    def takes(self, metre: Metre) -> bool:
        """Whether the model takes written bars of this metre, as they are or recast as 4/4."""
        metre = counted_as(metre)
        # As four beats, a jig's eighths are triplets.
        has_steps = metre.lower != 8 or self.steps in (None, 3)
        as_four_beats = metre in _IN_FOUR_BEATS and COMMON_TIME in self.metres and has_steps
        return metre in self.metres or as_four_beats

    def seen_as(self, metre: Metre) -> MetreOrSpan:
        """The metre or span in which the model is given written bars of this metre."""
        metre = counted_as(metre)
        return span(metre if metre in self.metres else COMMON_TIME, self.bars)

    def at_a_time(self, metre: Metre) -> int:
        """How many written bars of this metre make a slot."""
        if not self.takes(metre):
            return 1
        metre = counted_as(metre)
        return self.bars if metre in self.metres else self.bars * _IN_FOUR_BEATS[metre]


ANY_METRE, FOUR_BEATS = Shape(), Shape((COMMON_TIME,))


def counted_as(metre: Metre) -> Metre:
    """The metre in which a model counts a written one: 2/4 for 4/8, and otherwise the same."""
    return Metre(2, 4) if metre == Metre(4, 8) else metre


def steps_fit(steps: int, metre: MetreOrSpan) -> bool:
    """Whether every pulse of the metre has ticks for this many even steps to a quarter note."""
    return all((pulse, steps) in _NEAREST_STEP for pulse in pulses(metre))


@cache
def _nearest_steps(metre: MetreOrSpan, steps: int | None) -> Ticks:
    """For each tick of the bar, the tick of the nearest step. With no steps, the tick itself."""
    within = (_NEAREST_STEP.get((pulse, steps or 0), range(6)) for pulse in pulses(metre))
    return np.ravel([np.add(each, TICKS_PER_PULSE * k) for k, each in enumerate(within)])


def step_ticks(metre: MetreOrSpan, steps: int | None) -> Ticks:
    """The ticks on which a model's steps fall."""
    return np.unique(_nearest_steps(metre, steps))


def to_steps(bars: Ticks, metre: MetreOrSpan, steps: int | None) -> Ticks:
    """Bars (..., ticks) as (..., steps). An onset between steps moves to the nearest, if free."""
    nearest, rows = _nearest_steps(metre, steps), bars.copy()
    for tick, step in enumerate(nearest):
        moves = (bars[..., tick] >= 0) & (rows[..., step] < 0)
        rows[..., step] = np.where(moves, bars[..., tick], rows[..., step])
    return normalise_rests(rows[..., np.unique(nearest)])


def from_steps(rows: Ticks, metre: MetreOrSpan, steps: int | None) -> Ticks:
    """Bars (..., steps) as (..., ticks)."""
    bars = np.full((*rows.shape[:-1], len(_nearest_steps(metre, steps))), HOLD)
    bars[..., step_ticks(metre, steps)] = rows
    return normalise_rests(bars)


def on_steps(bars: Ticks, metre: MetreOrSpan, steps: int | None) -> Ticks:
    """Bars (..., ticks) quantised to a model's steps, and still as ticks."""
    return from_steps(to_steps(bars, metre, steps), metre, steps) if steps else bars


def normalise_rests(bars: Ticks) -> Ticks:
    """The bars with every `HOLD` that continues a silence changed to `REST`, as `Bar` requires."""
    latest = np.maximum.accumulate(np.where(bars == HOLD, 0, np.arange(bars.shape[-1])), -1)
    return np.where(np.take_along_axis(bars, latest, -1) < 0, REST, bars)
