"""Time signatures. Lengths are in quarter notes."""

import re
from fractions import Fraction
from typing import NamedTuple, Self

from generator.errors import LatentPadsError


class Metre(NamedTuple):
    upper: int
    lower: int

    @classmethod
    def parse(cls, text: str) -> Self:
        match = re.fullmatch(r"\s*([1-9]\d?)\s*/\s*(1|2|4|8|16|32)\s*", str(text), re.ASCII)
        if not match:
            raise LatentPadsError(f"'{text}' is not a metre. Write it like 3/4 or 6/8.")
        return cls(*map(int, match.groups()))

    @property
    def length(self) -> Fraction:
        return Fraction(4 * self.upper, self.lower)

    @property
    def beats(self) -> tuple[Fraction, ...]:
        """The length of each beat that a player counts: two in 6/8, and 2 + 2 + 3 in 7/8."""
        unit, in_eighths = Fraction(4, self.lower), self.lower >= 8
        if self.upper % 3 == 0 and (in_eighths or self.upper > 3):
            return (3 * unit,) * (self.upper // 3)
        if in_eighths and self.upper % 2 and self.upper > 3:
            return (2 * unit,) * (self.upper // 2 - 1) + (3 * unit,)
        return (unit,) * self.upper

    def __str__(self) -> str:
        return f"{self.upper}/{self.lower}"


COMMON_TIME = Metre(4, 4)


class Span(NamedTuple):
    """Two or more bars of one metre, for a model that takes them as a single long bar."""

    metre: Metre
    bars: int

    @property
    def length(self) -> Fraction:
        return self.metre.length * self.bars

    @property
    def beats(self) -> tuple[Fraction, ...]:
        return self.metre.beats * self.bars

    def __str__(self) -> str:
        return f"{self.bars} × {self.metre}"


MetreOrSpan = Metre | Span
"""What a `Bar` of ticks covers."""


def span(metre: Metre, bars: int) -> MetreOrSpan:
    """`bars` bars of `metre`: a `Span`, or for a single bar the metre itself."""
    return Span(metre, bars) if bars > 1 else metre


def metre_and_bars(metre: MetreOrSpan) -> tuple[Metre, int]:
    """The metre of each bar, and the number of bars."""
    return (metre.metre, metre.bars) if isinstance(metre, Span) else (metre, 1)
