"""A whole tune on the tick grid, with its chords and its form: what the tune model reads."""

from bisect import bisect_left, bisect_right
from fractions import Fraction
from itertools import groupby
from typing import NamedTuple, Self

import numpy as np

from generator.music.bar import METRES, REST, Ticks, tick_count, tick_times
from generator.music.chords import Harmony
from generator.music.form import section_ends
from generator.music.shape import ANY_METRE
from generator.music.slots import quantise, sounding
from generator.music.tune import Tune, WrittenBar
from generator.remarks import Kind

WIDTH = max(map(tick_count, METRES))


class TuneTicks(NamedTuple):
    """Arrays with a row for each of the `numbered_bars`."""

    ticks: Ticks
    """(bars, WIDTH), padded with rests. A note that is tied in is struck again."""
    chords: Ticks
    """(bars, WIDTH): the chord at each tick, with bit k set for pitch class k; 0 for none."""
    tied_in: Ticks
    heard: Ticks
    """How many ticks are played. It is 0 for a bar that the grid cannot hold."""
    metre: Ticks
    """An index into `METRES`."""
    scale: Ticks
    """The key, as `Key.scale`."""
    bars_before: Ticks
    bars_after: Ticks
    """How many bars of its section come before the bar, and after it."""

    @classmethod
    def of(cls, tune: Tune) -> Self:
        harmony, ends, rows = Harmony(tune), section_ends(tune), []
        for _, group in groupby(numbered_bars(tune), lambda bar: bisect_right(ends, bar.start)):
            section = list(group)
            for place, bar in enumerate(section):
                form = [bar.key.scale, place, len(section) - 1 - place]
                rows.append(_row(tune, bar, harmony) + form)
        return cls.from_rows(np.array(rows).reshape(-1, 2 * WIDTH + 6))

    @classmethod
    def from_rows(cls, rows: Ticks) -> Self:
        """The inverse of `np.column_stack`."""
        return cls(rows[:, :WIDTH], rows[:, WIDTH : 2 * WIDTH], *rows[:, 2 * WIDTH :].T)

    def take(self, bars: Ticks | slice) -> "TuneTicks":
        return TuneTicks(*(part[bars] for part in self))


def numbered_bars(tune: Tune) -> list[WrittenBar]:
    """All bars but the pick-ups, and an introduction in which only the backing plays."""
    return [bar for bar in tune.bars if bar.number and bar.start >= 0]


def bar_indices(tune: Tune) -> dict[Fraction, int]:
    """Each bar's row of `TuneTicks`, by the time at which the bar starts."""
    return {bar.start: index for index, bar in enumerate(numbered_bars(tune))}


def _row(tune: Tune, bar: WrittenBar, harmony: Harmony) -> list[int]:
    if not ANY_METRE.takes(bar.metre) or bar.length > bar.metre.length:
        return [*[REST] * WIDTH, *[0] * WIDTH, 0, 0, 0]
    metre, notes = ANY_METRE.seen_as(bar.metre), sounding(tune.notes, bar.start, bar.end)
    times = [bar.start + time for time in tick_times(metre)]
    ticks, changes = quantise(notes, bar.start, bar.end, metre, Fraction(1))
    padding = WIDTH - len(ticks)
    return [
        *ticks,
        *[REST] * padding,
        *harmony.at(times, bar.key),
        *[0] * padding,
        int(Kind.TIED_IN in changes),
        bisect_left(times, bar.end),
        METRES.index(metre),
    ]
