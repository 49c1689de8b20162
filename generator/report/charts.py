"""What the report's answers are made of: a sentence, and charts that its template draws as SVG.

Drawn this way they follow the page's light and dark themes, and cost a build almost nothing.
Positions are percentages of the plotting area, measured from its top left.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from generator.models.findings import Findings
from generator.music.bar import Floats

TOO_LITTLE_VARIATION = "too little variation to tell"
_MOST_COUNTED = 13  # up to so many numbered things each get a tick


@dataclass(frozen=True)
class Answer:
    """One model's answer to one question. A subclass adds the evidence, if there is any."""

    sentence: str
    headline: str = field(default="Not measured", kw_only=True)
    """A few words, for the table that opens the report."""

    @property
    def has_evidence(self) -> bool:
        return type(self) is not Answer


def why_unscored(attribute: str, findings: Findings) -> str:
    """The reason why the findings hold no probe's score for an attribute."""
    if not findings.probing:
        return "no unseen bars to test"
    if attribute in findings.probing.flat:
        return TOO_LITTLE_VARIATION
    return "not measured when it was trained"


def scored_on(findings: Findings) -> str:
    """The bars that the probes were scored on, in words."""
    kind = "unseen" if findings.origin.trained else "held-out"
    if not (probing := findings.probing):
        return f"no {kind} bars"
    return f"{probing.scored_bars:,} {kind} bars of {probing.metre}"


def _tick_label(tick: float) -> str:
    return f"{tick / 1000:,g}k" if abs(tick) >= 1000 else f"{tick:g}"


@dataclass(frozen=True)
class Axis:
    title: str
    low: float
    high: float
    ticks: dict[float, str]

    @classmethod
    def spanning(cls, title: str, values: ArrayLike) -> "Axis":
        """An axis with round ticks that holds all the values."""
        low, high = float(np.min(values)), float(np.max(values))
        rough = (high - low or abs(high) or 1) / 4
        round_steps = np.array([1, 2, 5, 10]) * 10 ** np.floor(np.log10(rough))
        step = round_steps[round_steps >= rough][0]
        first, last = np.floor(low / step), np.ceil(high / step)
        ticks = (np.arange(first, max(last, first + 1) + 1) * step + 0.0).tolist()
        return cls(title, ticks[0], ticks[-1], {tick: _tick_label(tick) for tick in ticks})

    @classmethod
    def counting(cls, title: str, first: int, last: int) -> "Axis":
        """An axis for numbered things, with room for the first and the last."""
        few = last - first < _MOST_COUNTED
        ticks = range(first, last + 1) if few else cls.spanning("", [first, last]).ticks
        margin = max(0.3, (last - first) / 200)
        labels = {tick: _tick_label(tick) for tick in ticks if first <= tick <= last}
        return cls(title, first - margin, last + margin, labels)

    @classmethod
    def powers_of_ten(cls, title: str, exponents: ArrayLike) -> "Axis":
        """A logarithmic axis, for values that are given as their exponents."""
        low = int(np.floor(np.min(exponents)))
        high = max(int(np.ceil(np.max(exponents))), low + 1)
        return cls(title, low, high, {power: f"{10.0**power:g}" for power in range(low, high + 1)})

    def percent(self, values: ArrayLike) -> Floats:
        """The values' positions along the axis, from 0 to 100."""
        return np.interp(np.asarray(values), (self.low, self.high), (0, 100)).round(2)


class Series(NamedTuple):
    style: str
    """A class in report.css."""
    label: str
    path: str


@dataclass
class Chart:
    title: str
    x: Axis
    y: Axis
    series: list[Series] = field(default_factory=list)

    def line(self, style: str, label: str, xs: ArrayLike, ys: ArrayLike) -> None:
        self.series.append(Series(style, label, "M" + "L".join(self._svg_points(xs, ys))))

    def band(self, label: str, xs: Sequence[float], lows: ArrayLike, highs: ArrayLike) -> None:
        outline = self._svg_points(xs, lows) + self._svg_points(xs, highs)[::-1]
        self.series.append(Series("band", label, "M" + "L".join(outline) + "Z"))

    def stems(self, style: str, label: str, xs: ArrayLike, ys: ArrayLike) -> None:
        path = "".join(f"M{top}V100" for top in self._svg_points(xs, ys))
        self.series.append(Series(style, label, path))

    def _svg_points(self, xs: ArrayLike, ys: ArrayLike) -> list[str]:
        across, up = self.x.percent(xs), self.y.percent(ys)
        return [f"{x:g} {100 - y:g}" for x, y in zip(across, up, strict=True)]
