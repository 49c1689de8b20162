"""Measures as results: their bootstrap intervals, their names, and `evaluate`'s tables.

The bars of one tune are alike, so the bootstrap resamples whole tunes. Every measure is written as
a function of means over bars, and `Draws.mean` gives a row for the sample itself and then one for
each bootstrap draw. So the same code gives a measure and its interval.

A model's results are nested dictionaries, in which a measure is an `Estimate`, or None if it could
not be taken.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from generator.music.bar import Floats, Ticks
from generator.words import csv_line, listed, percent, printable

DRAWS = 1000
Results = dict[str, Any]

SHARE = "%"
AS_WRITTEN = "_as_written"

# By name: the style in which a measure is formatted, and its meaning.
MEASURES = {
    "token_accuracy": (".2%", "ticks of unseen bars reproduced"),
    "bar_accuracy": (".2%", "unseen bars reproduced whole"),
    "mig": (".3f", "mutual information gap"),
    "sap": (".3f", "separated attribute predictability"),
    "modularity": (".3f", "how far each dimension tells of one attribute alone"),
    "scc": (".3f", "rank correlation of an attribute with its best dimension"),
    "control": (".3f", "rank correlation of a control with its attribute"),
    "found_control": (".3f", "the same, for directions found after training"),
    "nearest_possible_control": (".3f", "the same, for the nearest possible bar in every cell"),
    "backward_steps": (".2%", "steps up that lower their own attribute"),
    "hits": (SHARE, "well-formed requests met within a level"),
    "hit_cells": (",.0f", "such requests, per grid"),
    "linked_as_asked": (SHARE, "places on the worse pad that are as asked beside a usual partner"),
    "silent_cells": (",.1f", "cells with no note, per grid"),
    "distinct_bars": (",.0f", "different bars, per grid"),
    "off_key": (".2%", "cells with a note outside the key and the input's accidentals"),
    "mixed_beats": (".2%", "beats that mix triplets with straight notes"),
    "pitch_distance": (".2f", "semitones from the input"),
    "neighbour_distance": (".2f", "semitones between neighbouring cells"),
    "nearest_cell_accuracy": (".2%", "ticks of the input kept in the cell nearest to it"),
    "added_rests": (".2%", "ticks silent where the input sounds"),
}
BY_CONTROL = {
    "controls": (".3f", "rank correlation of this control with its attribute"),
    "interpretability": (".3f", "R² of a line from this attribute's best dimension"),
}
NATURALNESS = {
    "told_apart": (".2f", "Told apart from real bars (0.5 is ideal)"),
    "typical_unchanged": (SHARE, "Typical request: the input comes back"),
    "typical_copies": (SHARE, "Typical request: a copy of {known}"),
    "awkward_leaps": (SHARE, "Within a level: an awkward leap"),
    "awkward_leaps_in_inputs": (SHARE, "The inputs: an awkward leap"),
    "unseen_rhythms": (SHARE, "Within a level: not the rhythm of {known}"),
    "unseen_rhythms_in_inputs": (SHARE, "The inputs: not the rhythm of {known}"),
    "beats_kept": (SHARE, "Within a level: notes on beats kept"),
    "nearby_unchanged": (SHARE, "Within a level: the input comes back"),
    "nearby_copies": (SHARE, "Within a level: a copy of {known}"),
    "repeats_when_denser": (SHARE, "More notes bring a repeated note"),
    "auditioned_bars": (",.0f", "Held-out bars tried"),
}
# Of a default take, unless another kind is named.
BELONGING = {
    "told_apart_in_context": (".2f", "Told apart from written bars in their place (0.5 is ideal)"),
    "clashing_bars": (SHARE, "Bars with a clash"),
    "clashing_bars_as_written": (SHARE, "The same, as written"),
    "time_on_chord": (SHARE, "Time on the chord’s notes"),
    "time_on_chord_as_written": (SHARE, "The same, as written"),
    "awkward_joins": (SHARE, "Awkward joins"),
    "awkward_joins_as_written": (SHARE, "The same, as written"),
    "stepwise_joins": (SHARE, "Joins by step"),
    "stepwise_joins_as_written": (SHARE, "The same, as written"),
    "last_note_kept": (SHARE, "Tunes that keep their last note"),
    "notes_kept": (SHARE, "Written notes kept"),
    "bars_changed": (SHARE, "Bars changed, closing bars aside"),
    "clashing_cells": (SHARE, "Usual cells with a clash"),
    "bars_thinned": (SHARE, "A simple take: busy bars thinned"),
    "bars_decorated": (SHARE, "A decorated take: bars decorated"),
    "tunes_taken": (",.0f", "Held-out tunes tried"),
}

_BY_METRE = {
    "control": "control",
    "nearest_possible_control": "nearest possible",
    "backward_steps": "backward",
    "hits": "hits",
    "linked_as_asked": "linked",
    "silent_cells": "silent",
    "off_key": "off_key",
    "pitch_distance": "pitch_distance",
}
_LATEX = str.maketrans(
    {
        **{sign: f"\\{sign}" for sign in "{}$&#_%"},
        "\\": r"\textbackslash{}",
        "^": r"\textasciicircum{}",
        "~": r"\textasciitilde{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        # After ! or ?, it would be set with it as one other sign.
        "`": "{`}",
        # Runs are named after their weights, and pdfLaTeX has no Greek in text.
        **{
            letter: f"$\\{name}$"
            for letter, name in zip("βγδλ", ("beta", "gamma", "delta", "lambda"), strict=True)
        },
    }
)


class Draws:
    """Bootstrap draws of whole tunes, given each bar's tune. Equal tunes give equal draws."""

    def __init__(self, tunes: Ticks) -> None:
        self._order = np.argsort(tunes, stable=True)
        _, self._firsts, sizes = np.unique(tunes[self._order], True, return_counts=True)
        count = len(sizes)
        # One tune says nothing of how tunes differ.
        draws = DRAWS if count > 1 else 0
        drawn = np.random.default_rng(0).multinomial(count, [1 / count] * count, draws)
        times = np.vstack([np.ones(count), drawn])
        self._weights = times / (times @ sizes)[:, None]

    def mean(self, values: ArrayLike) -> Floats:
        """The mean of `values` (n, ...) in the sample and in each draw: (1 + draws, ...)."""
        by_tune = np.add.reduceat(np.asarray(values, float)[self._order], self._firsts)
        return np.tensordot(self._weights, by_tune, 1)


class Estimate(NamedTuple):
    """A measure, and the ends of its 95% interval if it has one."""

    value: float
    low: float | None = None
    high: float | None = None

    @classmethod
    def of(cls, rows: Floats) -> Self:
        """The estimate from a measure's value in the sample, followed by its value in each draw."""
        # A weighted sum's last digits would keep a share of all from being exactly 1.
        value, *drawn = (rows.round(12) + 0.0).tolist()
        if not drawn:
            return cls(value)
        low, high = np.percentile(drawn, (2.5, 97.5)).tolist()
        # The gap between two near equals can be smaller than in almost any draw.
        return cls(value, min(low, value), max(high, value))


def mean(values: ArrayLike, tunes: Ticks) -> Estimate:
    """The mean of a value for each bar, with its interval. `tunes` gives each bar's tune."""
    return Estimate.of(Draws(tunes).mean(values))


def one_tune(bars: Ticks) -> Ticks:
    """Tune number 0 for every bar, for measures that need no interval."""
    return np.zeros(len(bars), dtype=np.int64)


def formatted(value: float | None, style: str) -> str:
    if value is None:
        return "n/a"
    return percent(value) if style == SHARE else format(value, style)


def failures(directions: Sequence[str]) -> str:
    """A sentence for each named found direction, saying that it runs backwards."""
    return " ".join(
        f"The direction found for {name} is failing: it runs backwards on held-out bars."
        for name in directions
    )


def without_intervals(results: Mapping[str, Any]) -> Results:
    """The results with each `Estimate` replaced by its value, as `--json` prints them."""

    def plain(item: Any) -> Any:
        if isinstance(item, Estimate):
            return item.value
        return without_intervals(item) if isinstance(item, Mapping) else item

    return {key: plain(item) for key, item in results.items()}


def as_csv(models: Mapping[str, Results]) -> bytes:
    """A CSV file with a row for each measure, named by its path: `metres.3/4.control`."""

    def estimates(results: Results, path: str) -> Iterator[tuple[str, Estimate]]:
        for key, item in results.items():
            if isinstance(item, Estimate):
                yield path + key, item
            elif isinstance(item, dict):
                yield from estimates(item, f"{path}{key}.")

    rows: list[Sequence[object]] = [["model", "measure", "value", "low", "high"]]
    for name, results in models.items():
        rows += [[name, measure, *estimate] for measure, estimate in estimates(results, "")]
    return "".join(f"{csv_line(row)}\n" for row in rows).encode()


def as_latex(models: Mapping[str, Results]) -> bytes:
    """A `tabular` with a column for each model, which needs no package."""

    def cell(estimate: Estimate | None, style: str) -> str:
        if estimate is None:
            return "--"
        value, *ends = (_latex_number(each, style) for each in estimate if each is not None)
        return rf"{value} {{\scriptsize [{', '.join(ends)}]}}" if ends else value

    header = ["Measure", *map(_latex_text, models)]
    body = [
        [_latex_text(name), *(cell(each, style) for each in row)]
        for name, style, _, row in _main_rows(list(models.values()), with_naturalness=True)
        if any(isinstance(each, Estimate) for each in row)
    ]
    header_line, *body_lines = (" & ".join(row) + r" \\" for row in [header, *body])
    lines = [
        r"% In brackets: 95% intervals, from resampling tunes.",
        rf"\begin{{tabular}}{{l{'c' * len(models)}}}",
        *(r"\hline", header_line, r"\hline", *body_lines, r"\hline"),
        r"\end{tabular}",
    ]
    return "".join(f"{line}\n" for line in lines).encode()


def _latex_number(value: float, style: str) -> str:
    text = format(value, ".1%" if style == SHARE else style)
    return text.replace("%", r"\%").replace("-", "$-$")


def _latex_text(text: str) -> str:
    return re.sub("-(?=-)", "{-}", printable(text).translate(_LATEX))


def as_text(results: Results) -> str:
    """`evaluate`'s results as the aligned tables that the command prints."""
    models: dict[str, Results] = results.get("models", {"": results})
    several = len(models) > 1
    header = [["", *models, ""]] if several else []
    rows = [
        [name, *(formatted(each, style) for each in row), words]
        for name, style, words, row in _main_rows(list(models.values()), with_naturalness=several)
    ]
    blocks = [_aligned(header + rows)]
    for name, each in models.items():
        note = _sample_note(each)
        blocks += [f"{name}: {note}" if several else note, _metres_table(each)]
        if sets := each["naturalness"]:
            blocks.append(_naturalness_table(sets, each["copies_of"]))
    return "\n\n".join(blocks)


def _main_rows(
    models: Sequence[Results], *, with_naturalness: bool
) -> Iterator[tuple[str, str, str, list[Any]]]:
    """Each main measure's name, style and meaning, and its value for each model."""
    for key, (style, words) in MEASURES.items():
        yield key, style, words, [each[key] for each in models]
    for key, (style, words) in BY_CONTROL.items():
        for name in models[0][key]:
            yield f"{key}.{name}", style, words, [each[key][name] for each in models]
    known = listed(dict.fromkeys(each["copies_of"] for each in models), "or")
    for key, (style, words) in ((NATURALNESS if with_naturalness else {}) | BELONGING).items():
        yield key, style, words.format(known=known), [each.get(key) for each in models]


def _sample_note(results: Results) -> str:
    return (
        f"{results['unseen_bars']:,} unseen bars, with grids for {results['input_bars']} "
        f"in {results['metre']}. {failures(results['failing_directions'])}"
    ).strip()


def _metres_table(results: Results) -> str:
    rows = [
        [
            metre,
            *(formatted(each[key], MEASURES[key][0]) for key in _BY_METRE),
            f"{each['input_bars']} spliced" if each["spliced"] else str(each["input_bars"]),
        ]
        for metre, each in results["metres"].items()
    ]
    return _aligned([["metre", *_BY_METRE.values(), "inputs"], *rows])


def _naturalness_table(sets: Mapping[str, Results], known: str) -> str:
    rows = [
        [key, *(formatted(each[key], style) for each in sets.values()), words.format(known=known)]
        for key, (style, words) in NATURALNESS.items()
    ]
    return _aligned([["", *sets, ""], *rows])


def _aligned(rows: Sequence[Sequence[str]]) -> str:
    """Rows as lines of text: the first and last columns flush left, and the others flush right."""
    first, *widths, _ = (max(map(len, column)) for column in zip(*rows, strict=True))
    return "\n".join(
        "  ".join([name.ljust(first), *map(str.rjust, numbers, widths), words]).rstrip()
        for name, *numbers, words in rows
    )
