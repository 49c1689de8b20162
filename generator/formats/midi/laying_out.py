"""Lay bars end to end, given the metres and any bar lines that are known."""

from bisect import bisect_right
from collections.abc import Mapping, Sequence
from fractions import Fraction
from itertools import groupby, zip_longest
from operator import itemgetter

from generator.formats import limits
from generator.formats.score import FileBar
from generator.music.metre import Metre


def changes(metres: Mapping[Fraction, Metre]) -> list[tuple[Fraction, Metre]]:
    """In order, leaving out any that only restate the metre."""
    return [next(same) for _, same in groupby(sorted(metres.items()), key=itemgetter(1))]


def lay_out(
    metres: Mapping[Fraction, Metre], downbeats: Sequence[Fraction], end: float
) -> list[FileBar]:
    """A new metre starts a new bar, as does a known downbeat."""
    bars: list[FileBar] = []
    in_order = changes(metres)
    for (now, metre), following in zip_longest(in_order, in_order[1:]):
        while now < end and not (following and now == following[0]):
            length = min(metre.length, following[0] - now) if following else metre.length
            if (place := bisect_right(downbeats, now)) < len(downbeats):
                gap = downbeats[place] - now
                # The first known downbeat may be any number of bars after a pick-up.
                length = min(length, gap if place or bars else gap % metre.length or gap)
            bars.append(FileBar(now, length, metre))
            limits.check_bars(len(bars))
            now += length
    return bars


def restore_short_bars(bars: list[FileBar]) -> None:
    """Notation programs export a short bar in a metre of its own.

    In 4/4, that makes 3/4 and 1/4 of a bar split by a repeat sign, or of the last and the pick-up.
    """
    for before, short, rest in zip(bars, bars[1:], bars[2:] + bars[:1], strict=False):
        if short.metre != rest.metre and short.length + rest.length == before.metre.length:
            short.metre = rest.metre = before.metre
