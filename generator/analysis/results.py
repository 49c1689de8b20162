"""Measures as results: their bootstrap intervals, and their names.

The bars of one tune are alike, so the bootstrap resamples whole tunes. Every measure is written as
a function of means over bars, and `Draws.mean` gives a row for the sample itself and then one for
each bootstrap draw. So the same code gives a measure and its interval.

A model's results are nested dictionaries, in which a measure is an `Estimate`, or None if it could
not be taken.
"""

from collections.abc import Mapping, Sequence
from copy import copy
from typing import Any, NamedTuple

import numpy as np
import scipy  # which loads each of its parts on first use
from numpy.typing import ArrayLike

from generator.music.bar import Floats, Ticks
from generator.words import percent

DRAWS = 1000
Results = dict[str, Any]
Bounds = tuple[float, float]
"""The least and the most that a measure can be."""

DECODER_SAMPLES = (
    "Its decoder samples: one latent gave different bars when decoded twice, so each cell is one "
    "draw, and a change need not come from the latent."
)
OFTEN_UNCHANGED = 0.25
"""A model that gives back its input for this share of requests seems natural at no cost."""
SHARE = "%"
AS_WRITTEN = "_as_written"

# By name: the style in which a measure is formatted, and its meaning.
MEASURES = {
    "token_accuracy": (".2%", "ticks of unseen bars reproduced, or the model's own steps"),
    "bar_accuracy": (".2%", "unseen bars reproduced whole"),
    "mig": (".3f", "mutual information gap"),
    "sap": (".3f", "separated attribute predictability"),
    "modularity": (".3f", "how far an informative dimension tells of one attribute alone"),
    "scc": (".3f", "rank correlation of an attribute with its best dimension"),
    "control": (".3f", "rank correlation of a control with its attribute, mean of all four"),
    "found_control": (".3f", "the same, for directions found after training"),
    "nearest_possible_control": (".3f", "the same, for the nearest possible bar in every cell"),
    "backward_steps": (".2%", "steps up that lower their own attribute"),
    "hits": (SHARE, "well-formed requests met within a level"),
    "hit_cells": (",.0f", "such requests, per grid"),
    "linked_as_asked": (
        SHARE,
        "the worse pad's points, as asked at their nearest usual cell",
    ),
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
    "declared_interpretability": (".3f", "R² of a line from the dimension on its pad"),
}
CORRELATIONS = ("control", "controls", "found_control", "nearest_possible_control")
UNITS = {
    **dict.fromkeys(["hit_cells", "silent_cells"], "cells a grid"),
    **dict.fromkeys(["pitch_distance", "neighbour_distance"], "semitones"),
    "distinct_bars": "bars a grid",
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


class Estimate(NamedTuple):
    """A measure, and the ends of its 95% interval if it has one."""

    value: float
    low: float | None = None
    high: float | None = None


class Draws:
    """Bootstrap draws of whole tunes, given each bar's tune. Equal tunes give equal draws."""

    def __init__(self, tunes: Ticks) -> None:
        self._order = np.argsort(tunes, stable=True)
        _, self._firsts, self._sizes = np.unique(tunes[self._order], True, return_counts=True)
        self.tunes = count = len(self._sizes)
        drawn = np.random.default_rng(0).multinomial(count, [1 / count] * count, DRAWS)
        # Every draw must leave some tune out, so a single tune gets no draws and no interval.
        self._times = np.vstack([np.ones(count), drawn[(drawn == 0).any(1)]])

    def mean(self, values: ArrayLike) -> Floats:
        """The mean of `values` (n, ...) in the sample and in each draw: (1 + draws, ...)."""
        by_tune = np.add.reduceat(np.asarray(values, float)[self._order], self._firsts)
        return np.tensordot(self._times / (self._times @ self._sizes)[:, None], by_tune, 1)

    def left_out(self) -> "Draws":
        """The tunes that each draw leaves out. The first row is still the whole sample."""
        others = copy(self)
        others._times = np.vstack([self._times[0], self._times[1:] == 0])
        return others

    def estimate(self, rows: Floats, bounds: Bounds = (0, 1)) -> Estimate:
        """The estimate from a measure's value, followed by its value in each draw."""
        value, ends = rows[0], []
        if self.tunes > 1:
            # The percentiles are too narrow for few tunes, by the ratio of Student's t to a normal.
            student = scipy.special.stdtrit(self.tunes - 1, 0.975) / 1.96
            widening = student * np.sqrt(self.tunes / (self.tunes - 1))
            low, high = np.percentile(rows[1:], (2.5, 97.5)) - value
            ends = [value + widening * min(low, 0), value + widening * max(high, 0)]
        # A weighted sum's last digits would keep a share of all from being exactly 1.
        return Estimate(*(np.clip([value, *ends], *bounds).round(9) + 0.0).tolist())


def mean(values: ArrayLike, tunes: Ticks, bounds: Bounds = (0, 1)) -> Estimate:
    """The mean of a value for each bar, with its interval. `tunes` gives each bar's tune."""
    draws, values = Draws(tunes), np.asarray(values)
    value, low, high = draws.estimate(draws.mean(values), bounds)
    if values.dtype == bool and low is not None and high is not None:
        # No draw can hold more rare events than were seen, so the binomial's interval is the least.
        exact = scipy.stats.binomtest(int(values.sum()), len(values)).proportion_ci()
        low, high = min(low, float(exact.low)), max(high, float(exact.high))
    return Estimate(value, low, high)


def one_tune(bars: Ticks) -> Ticks:
    """Tune number 0 for every bar, for measures that need no interval."""
    return np.zeros(len(bars), dtype=np.int64)


def formatted(value: float | None, style: str) -> str:
    if value is None:
        return "n/a"
    return percent(value) if style == SHARE else format(value, f"z{style}")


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
