"""Attributes: what can be measured on a bar, and so tied to a control.

A built-in attribute is a function that returns a numerator and a denominator, both whole numbers.
It uses only operations that NumPy and torch share, so a live page's ONNX graph runs the same code
and gets exactly the same value. Its decorator holds the words that the page shows.
"""

import inspect
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from types import ModuleType
from typing import Any, cast

import numpy as np

from generator.arguments import checked
from generator.errors import BadArgument, LatentPadsError
from generator.music.bar import (
    REST,
    Bar,
    Floats,
    Ticks,
    distinct,
    latest_pitches,
    tick_count,
    tick_lengths,
    tick_times,
)
from generator.music.metre import COMMON_TIME, Metre, MetreOrSpan
from generator.music.passage import Passage
from generator.music.rhythm import accents, weights_in_hundredths
from generator.music.rows import BarRows
from generator.music.shape import from_steps, step_ticks

DEFAULT_CONTROLS = ("complexity", "range", "density", "jump")


class Notes:
    """Bars (..., ticks) as the built-in formulas see them. The export subclasses it for torch."""

    library: ModuleType = np

    def __init__(self, bars: Any, metre: Any) -> None:
        self.bars, self.metre = bars, metre
        self.struck = bars >= 0

    @cached_property
    def count(self) -> Any:
        return self.struck.sum(-1)

    @cached_property
    def pitches(self) -> Any:
        """The latest pitch at each tick, so the melody's pitches in order, each repeated."""
        return latest_pitches(self.bars)

    def by_tick(self, of_metre: Callable[[MetreOrSpan], Ticks]) -> Any:
        """The table (ticks,) that `of_metre` gives for the metre of these bars."""
        return of_metre(self.metre)


Formula = Callable[[Ticks, MetreOrSpan], Any]
Ratio = Callable[[Notes], tuple[Any, Any]]


@dataclass(frozen=True)
class Attribute:
    """A formula, and the words that explain it."""

    name: str
    formula: Formula
    label: str
    """A name for people who know no music theory."""
    technical: str
    sentence: str
    unit: str
    """Plural; empty for a bare score."""
    more: str
    """Describes a rise. `{n}` is its size, and `{s}` is "s" unless that is 1."""
    less: str
    whole: bool = False
    """Whether its values are always whole numbers."""
    ratio: Ratio | None = None
    """For a built-in attribute, the function that gives its numerator and denominator."""


ATTRIBUTES: dict[str, Attribute] = {}


def _built_in(name: str, **words: Any) -> Callable[[Ratio], Formula]:
    """A decorator that adds a ratio, with the page's words for it, to `ATTRIBUTES`."""

    def register(ratio: Ratio) -> Formula:
        def formula(bars: Ticks, metre: MetreOrSpan) -> Floats:
            return np.divide(*ratio(Notes(bars, metre)))

        ATTRIBUTES[name] = Attribute(name, formula, ratio=ratio, **words)
        return formula

    return register


@_built_in(
    "complexity",
    label="Off-beat rhythm",
    technical="rhythmic complexity",
    sentence="How much of the rhythm falls between the beats you would tap your foot to.",
    unit="points",
    more="rhythm {n} point{s} more off-beat",
    less="rhythm {n} point{s} plainer",
)
def complexity(notes: Notes) -> tuple[Any, Any]:
    """The sum of the onsets' weights; 0 for silence."""
    return (notes.struck * notes.by_tick(weights_in_hundredths)).sum(-1), 100


@_built_in(
    "range",
    label="Low to high",
    technical="note range",
    sentence="The distance from the lowest note to the highest; 12 semitones make an octave.",
    unit="semitones",
    more="{n} semitone{s} wider",
    less="{n} semitone{s} narrower",
    whole=True,
)
def pitch_range(notes: Notes) -> tuple[Any, Any]:
    """Highest pitch minus lowest; 0 below two notes."""
    return notes.library.amax(notes.pitches, -1) - notes.library.amin(notes.pitches, -1), 1


@_built_in(
    "density",
    label="Number of notes",
    technical="note density",
    sentence="How many notes start in the bar: few sound calm, many sound busy.",
    unit="notes",
    more="{n} more note{s}",
    less="{n} fewer note{s}",
    whole=True,
)
def density(notes: Notes) -> tuple[Any, Any]:
    """The number of onsets."""
    return notes.count, 1


@_built_in(
    "jump",
    label="Size of leaps",
    technical="average interval jump",
    sentence="How far the tune moves from one note to the next, on average.",
    unit="semitones",
    more="leaps {n} semitone{s} bigger",
    less="leaps {n} semitone{s} smaller",
)
def jump(notes: Notes) -> tuple[Any, Any]:
    """The mean absolute interval between consecutive notes; 0 below two notes."""
    travel = abs(notes.pitches[..., 1:] - notes.pitches[..., :-1]).sum(-1)
    return travel, (notes.count - 1).clip(1)


@_built_in(
    "syncopation",
    label="Against the beat",
    technical="syncopation",
    sentence="How often a note comes early and leaves a stronger beat with nothing new on it.",
    unit="points",
    more="{n} point{s} more syncopated",
    less="{n} point{s} less syncopated",
    whole=True,
)
def syncopation(notes: Notes) -> tuple[Any, Any]:
    """Summed over notes: how far the heaviest tick before the next onset outweighs the note's own.

    Ticks weigh their `accents`. Passing over a triplet tick counts for nothing, since straight
    rhythms always do. 0 for silence.
    """
    weights, maximum = notes.by_tick(accents), notes.library.maximum
    straight = notes.by_tick(
        lambda metre: np.array([t.denominator != 3 for t in tick_times(metre)[:-1]])
    )
    total = heaviest_ahead = 0 * notes.count
    for tick in reversed(range(notes.bars.shape[-1])):
        here, weight = notes.struck[..., tick], weights[..., tick]
        total = total + here * (heaviest_ahead - weight).clip(0)
        heaviest_ahead = ~here * maximum(heaviest_ahead, weight * straight[..., tick])
    return total, 1


@_built_in(
    "register",
    label="Height",
    technical="register",
    sentence="How high the notes lie on average; 60 is middle C and each step is a semitone.",
    unit="MIDI pitch",
    more="{n} semitone{s} higher",
    less="{n} semitone{s} lower",
)
def register(notes: Notes) -> tuple[Any, Any]:
    """The mean pitch of the notes; 0 for silence."""
    return notes.bars.clip(0).sum(-1), notes.count.clip(1)


@_built_in(
    "contour",
    label="Falling or rising",
    technical="contour",
    sentence="How far above its first note the bar ends; below zero, the tune falls.",
    unit="semitones",
    more="rises {n} semitone{s} more",
    less="falls {n} semitone{s} more",
    whole=True,
)
def contour(notes: Notes) -> tuple[Any, Any]:
    """Last pitch minus first; 0 below two notes."""
    return notes.pitches[..., -1] - notes.pitches[..., 0], 1


@_built_in(
    "rests",
    label="Silence",
    technical="share of rests",
    sentence="How much of the bar's time has no note sounding.",
    unit="% of the bar",
    more="{n}% more of the bar silent",
    less="{n}% less of the bar silent",
)
def rests(notes: Notes) -> tuple[Any, Any]:
    """The percentage of the bar's duration that is silent; 100 for silence."""
    lengths = notes.by_tick(tick_lengths)
    return 100 * ((notes.bars == REST) * lengths).sum(-1), lengths.sum(-1)


BUILT_IN_NAMES = frozenset(ATTRIBUTES)
# Controls become columns of cells.csv, beside these.
_RESERVED_NAMES = BUILT_IN_NAMES | {"model", "bar", "midi", "mp3", "png"}


@checked
def attribute(function: Callable[[Bar], float]) -> Callable[[Bar], float]:
    """Make a function of one bar available as a control, under the function's name.

    The first paragraph of its docstring explains it on the page. A silent bar measures 0.

    >>> @attribute
    ... def different_pitches(bar: Bar) -> float:
    ...     "How many different pitches the bar uses."
    ...     return len({note.pitch for note in bar.notes})
    """
    name = getattr(function, "__name__", type(function).__name__)
    if name in _RESERVED_NAMES or not name.isidentifier():
        raise LatentPadsError(f"An attribute cannot be called '{name}': rename the function.")

    def measure_one(ticks: Ticks, metre: MetreOrSpan) -> float:
        if ticks.max() < 0:
            return 0.0
        bar = Bar.from_array(ticks, metre)
        try:
            value = float(function(bar))
        except Exception as error:
            raise LatentPadsError(f"'{name}' raised {error!r} for {bar.notes}.") from error
        if not np.isfinite(value):
            raise LatentPadsError(f"'{name}' is {value} for {bar.notes}; it must be finite.")
        return value

    def measure_all(bars: Ticks, metre: MetreOrSpan) -> Floats:
        unique_bars, index = distinct(bars)
        return np.array([measure_one(ticks, metre) for ticks in unique_bars])[index]

    words = name.replace("_", " ")
    ATTRIBUTES[name] = Attribute(
        name,
        measure_all,
        label=words.capitalize(),
        technical=name,
        sentence=" ".join((inspect.getdoc(function) or "").split("\n\n")[0].split()),
        unit="",
        more=f"{words} up {{n}}",
        less=f"{words} down {{n}}",
    )
    return function


def find_attributes(names: Sequence[str]) -> list[Attribute]:
    for name in names:
        if name not in ATTRIBUTES:
            raise LatentPadsError(
                f"There is no attribute '{name}'. Choose from {', '.join(ATTRIBUTES)}, or give "
                "the Python file that defines it with --attributes."
            )
    return [ATTRIBUTES[name] for name in names]


@checked
def measure(
    bars: Bar | Passage | Ticks | Sequence[Bar] | Sequence[int] | Sequence[Sequence[int]],
    names: str | Sequence[str] = DEFAULT_CONTROLS,
    metre: MetreOrSpan | str = COMMON_TIME,
) -> Floats:
    """The named attributes of a bar, or of each of several, on a new last axis.

    `metre` is for plain ticks: a `Bar` knows its own, as do the rows of `training_bars`.

    >>> measure(Bar.from_notes([(0, 12, 60), (12, 24, 67)]), ["range", "density"]).tolist()
    [7.0, 2.0]
    """
    attributes = find_attributes([names] if isinstance(names, str) else names)
    metre = Metre.parse(metre) if isinstance(metre, str) else metre
    if isinstance(bars, BarRows) and bars.metre:
        metre, steps = bars.metre, bars.steps
        bars = from_steps(as_ticks(bars, metre, len(step_ticks(metre, steps))), metre, steps)
    if isinstance(bars, Passage):
        bars = bars.bars
    if isinstance(bars, Bar):
        metre, bars = bars.metre, bars.array
    if not isinstance(bars, np.ndarray) and all(isinstance(bar, Bar) for bar in bars):
        rows = [measure(bar, names) for bar in cast(Sequence[Bar], bars)]
        return np.array(rows).reshape(len(bars), len(attributes))
    ticks = as_ticks(bars, metre)
    values = np.empty((*ticks.shape[:-1], len(attributes)))
    for k, each in enumerate(attributes):
        values[..., k] = each.formula(ticks, metre)
    return values


def as_ticks(bars: Any, metre: MetreOrSpan, count: int | None = None) -> Ticks:
    """A user's array as valid ticks, or else a `BadArgument`. `count` overrides a row's length."""
    count = count or tick_count(metre)
    with suppress(TypeError, ValueError):  # rows of different lengths, or no numbers at all
        ticks = np.asarray(bars)
        whole = ticks.dtype.kind == "i" or not (ticks % 1).any()
        if whole and ticks.shape[-1:] == (count,) and ((ticks >= REST) & (ticks <= 127)).all():
            return ticks if ticks.dtype.kind == "i" and ticks.itemsize > 1 else ticks.astype(int)
    raise BadArgument(
        "bars",
        f"in {metre} must have {count} ticks each, and each tick be a MIDI pitch, a hold or a "
        "rest. For another metre, give `metre`.",
    )


def check_controls(names: Sequence[str]) -> tuple[str, ...]:
    """The names as a tuple. Raises unless they name four different attributes."""
    if len(names) != len(DEFAULT_CONTROLS) or len(set(names)) != len(names):
        raise LatentPadsError(
            f"A model needs four different controls, such as {','.join(DEFAULT_CONTROLS)}."
        )
    return tuple(each.name for each in find_attributes(names))
