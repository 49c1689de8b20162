"""Do the controls obey?"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from generator.analysis.grid import CONTROLS, Grid
from generator.analysis.scores import hits, obedience
from generator.music.attributes import Attribute, find_attributes, measure
from generator.music.bar import Bar, Floats
from generator.music.possible import obstacles
from generator.report.charts import Axis, Chart
from generator.words import listed, percent

_NO_EFFECT = 0.1  # of an attribute's span
_OBEDIENT = 0.8  # Spearman's correlation
_WORST_CELLS = 4
_FEWEST_STEPS = 5  # on a coarser grid, almost any bar is "within a level"


class WorstCell(NamedTuple):
    levels: list[int]
    """From 1."""
    bar: Bar
    complaint: str


@dataclass(frozen=True)
class Obedience:
    sentence: str
    charts: list[Chart]
    effects: Floats
    """[control, attribute]: the mean change from lowest level to highest, over the span."""
    worst: list[WorstCell]
    only_possible: bool
    """Whether `worst` leaves out requests that no bar could satisfy."""


def examine_controls(grid: Grid, controls: Sequence[str]) -> Obedience:
    values = measure(grid.cells, controls)
    by_level = [
        np.moveaxis(values, k, 0).reshape(grid.steps, -1, CONTROLS) for k in range(CONTROLS)
    ]
    spans = grid.asked[:, -1] - grid.asked[:, 0]
    effects = np.array([(each[-1] - each[0]).mean(0) for each in by_level]) / spans
    misses, blocked = grid.misses(values), obstacles(controls, grid.asked)
    sentence = _verdict(controls, effects, obedience(values))
    if grid.steps >= _FEWEST_STEPS and (share := hits(misses, blocked)) is not None:
        sentence += (
            f" Of the requests that some bar can meet, {percent(share)} are met within a level."
        )

    only_possible = blocked is not None and not blocked.all()
    badness = np.square(misses).sum(-1)
    if only_possible:
        badness = np.where(blocked == 0, badness, -1)
    worst = []
    for index in np.argsort(-badness, axis=None, kind="stable")[:_WORST_CELLS]:
        cell = np.unravel_index(index, badness.shape)
        k = int(np.abs(misses[cell]).argmax())
        complaint = f"asked {controls[k]} {grid.asked[k, cell[k]]:.1f}, gave {values[cell][k]:.1f}"
        if badness[cell] >= 0:
            levels = [int(level) + 1 for level in cell]
            worst.append(WorstCell(levels, Bar.from_array(grid.cells[cell]), complaint))
    charts = [
        _asked_against_delivered(attribute, grid.asked[k], by_level[k][..., k])
        for k, attribute in enumerate(find_attributes(controls))
    ]
    return Obedience(sentence, charts, effects, worst, only_possible)


def _verdict(names: Sequence[str], effects: Floats, correlations: Floats) -> str:
    strongest = np.abs(effects).argmax(1)
    idle = np.abs(effects).max(1) < _NO_EFFECT
    faults, obedient, praise = [], [], []
    for k, name in enumerate(names):
        other = strongest[k]
        if idle[k]:
            continue
        if other != k and strongest[other] == k and not idle[other]:
            if k < other:
                faults.append(f"The {name} and {names[other]} controls are swapped.")
        elif other != k:
            faults.append(f"The {name} control moves {names[other]} more than it moves {name}.")
        elif effects[k, k] < 0:
            faults.append(f"The {name} control is reversed: turning it up lowers {name}.")
        elif correlations[k] < _OBEDIENT:
            faults.append(f"The {name} control is unreliable (correlation {correlations[k]:.2f}).")
        else:
            obedient.append(k)
    if idle.any():
        faults.append(f"Turning up {listed(np.array(names)[idle])} does almost nothing.")
    if obedient:
        who = (
            f"It obeys {listed(names[k] for k in obedient)}" if faults else "All four controls obey"
        )
        least = np.floor(correlations[obedient].min() * 100) / 100
        praise.append(f"{who}: level and result correlate at {least:.2f} or more.")
    return " ".join(faults + praise)


def _asked_against_delivered(attribute: Attribute, asked: Floats, delivered: Floats) -> Chart:
    low, high = np.percentile(delivered, (10, 90), axis=1)
    both = np.concatenate([asked, low, high])
    unit = f", {attribute.unit}" if attribute.unit else ""
    chart = Chart(
        attribute.name, Axis.spanning(f"asked{unit}", both), Axis.spanning("delivered", both)
    )
    chart.band("80% of cells", asked.tolist(), low, high)
    chart.line("reference", "as asked", asked, asked)
    chart.line("main", "mean", asked, delivered.mean(1))
    return chart
