"""Counting, pooling and sampling sets of bars."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from generator.music.bar import BarSet, Ticks, pulses, tick_count
from generator.music.metre import COMMON_TIME, Metre

BarsByMetre = dict[Metre, BarSet]


def total_bars(bars: Mapping[Metre, BarSet]) -> int:
    return sum(len(each.ticks) for each in bars.values())


def together(sets: Sequence[BarSet], metre: Metre) -> BarSet:
    """Sets of one width as a single set, in `metre`."""
    ticks, _, scales = zip(*sets, strict=True)
    return BarSet(np.concatenate(ticks), metre, np.concatenate(scales))


def on_same_grid(sets: Iterable[BarSet], metre: Metre) -> Ticks:
    """Those of the bars whose ticks fall where this metre's do, as 2/2's do in 4/4."""
    alike = [each.ticks for each in sets if pulses(each.metre) == pulses(metre)]
    return np.concatenate([np.zeros((0, tick_count(metre)), np.int64), *alike])


def pooled(bars: BarsByMetre) -> BarsByMetre:
    """The same, with the bars of 2/2 counted among those of 4/4 too: they differ only in name."""
    alike = [bars[metre] for metre in (COMMON_TIME, Metre(2, 2)) if metre in bars]
    return bars | {COMMON_TIME: together(alike, COMMON_TIME)} if COMMON_TIME in bars else bars


def main_metre(bars: BarsByMetre) -> Metre:
    """4/4, as in the paper, unless the corpus has little of it."""
    counts = {metre: len(each.ticks) for metre, each in pooled(bars).items()}
    commonest = max(counts, key=counts.__getitem__, default=COMMON_TIME)
    return COMMON_TIME if 10 * counts.get(COMMON_TIME, 0) >= counts.get(commonest, 0) else commonest


def sample(bars: BarSet, count: int) -> BarSet:
    return bars.take(np.random.default_rng(0).permutation(len(bars.ticks))[:count])
