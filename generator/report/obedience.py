"""The report's first question: do the controls obey?"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from generator.analysis import verdicts
from generator.analysis.grid import CONTROLS, Grid, Space
from generator.analysis.results import failures
from generator.analysis.verdicts import (
    FAULTS,
    OBEDIENT,
    Response,
    best_obedience,
    delivered_range,
    effect_matrix,
    misses,
    obedience,
)
from generator.music.attributes import Attribute, find_attributes, measure
from generator.music.bar import Bar, Flags, Floats, Ticks
from generator.report.charts import Answer, Axis, Chart
from generator.site.wording import control_labels
from generator.words import coefficient, listed, percent

_WORST_CELLS = 4
_SIDE_EFFECT = 0.5  # of an attribute's span
_FEWEST_STEPS = 5  # on a coarser grid, almost any bar is "within a level"


class WorstCell(NamedTuple):
    levels: list[int]
    """Counted from 1."""
    bar: Bar
    complaint: str


@dataclass(frozen=True)
class Obedience(Answer):
    labels: list[str]
    moves: list[str]
    """What each control moves in this model, such as `dimension 3`."""
    counts: dict[str, tuple[int, int]]
    """For each kind of cell, how many are as asked, and how many there are."""
    charts: list[Chart]
    correlations: Floats
    best_correlations: Floats | None
    """The correlations of the nearest possible bars, where a rule for them is known."""
    effects: Floats
    worst: list[WorstCell]
    worst_among: str


class Levels(NamedTuple):
    """What one control's levels ask for, in words."""

    label: str
    name: str
    unit: str
    asked: tuple[str, ...]
    tolerance: str


def levels_of(grid: Grid, space: Space) -> tuple[Levels, ...]:
    """The columns of the report's table of what each level asks for."""

    def column(k: int, label: str, attribute: Attribute) -> Levels:
        if not verdicts.judged(space.names)[k]:
            return Levels(label, space.names[k], "asks for nothing", ("–",) * grid.steps, "–")
        places = verdicts.decimals(grid.asked)[k]
        asked = tuple(verdicts.shown(value, places) for value in grid.asked[k])
        tolerance = verdicts.shown(verdicts.tolerance(grid.asked)[k], places + 1)
        return Levels(label, attribute.name, attribute.unit, asked, f"±{tolerance}")

    attributes = find_attributes(space.controls)
    return tuple(map(column, range(CONTROLS), control_labels(space), attributes))


def examine_controls(grid: Grid, space: Space) -> Obedience:
    labels = control_labels(space)
    asked, metre, attributes = grid.asked, grid.metre, find_attributes(space.controls)
    values = measure(grid.cells, space.controls, metre)
    effects, correlations = effect_matrix(values, asked), obedience(values)
    judged, missed = verdicts.judged(space.names), verdicts.missed(values, asked, space.names)
    possible = ~verdicts.cases(space.names, asked, metre, grid.heard).impossible
    best = best_obedience(space.names, asked, metre, grid.heard)
    usual = verdicts.usual_cells(
        space.names, asked, metre, space.at(metre).attribute_density, grid.heard
    )
    kinds = {"All cells": np.ones_like(possible)}
    if best is not None:
        kinds["Cells that some bar can meet"] = possible
    kinds["Usual cells"] = usual
    counts = {name: (int((missed[of] == 0).sum()), int(of.sum())) for name, of in kinds.items()}

    moved = [attribute.label for attribute in attributes]
    answers = verdicts.responses(values, asked)
    sentence = _verdict(labels, moved, judged, answers, effects, correlations)
    failing = [f"“{labels[space.names.index(name)]}”" for name in space.failing]
    sentence = f"{failures(failing)} {sentence}".strip()
    headline = "Nothing is asked of them"
    if judged.any():
        met, cells = counts["All cells"]
        obeyed = (judged & [each is Response.OBEYS for each in answers]).sum()
        headline = (
            f"It obeys {obeyed} of {judged.sum()}, with {percent(met / cells)} of cells as asked"
        )
        if failing:
            headline += f". Failing: {listed(failing)}"
        sentence += f" Of {cells:,} cells, {met:,} are “As asked”"
        if best is not None:
            share = percent(met / possible.sum()) if possible.any() else "none"
            sentence += f": {share} of the {possible.sum():,} that some bar can meet"
        sentence += "."
        if grid.steps < _FEWEST_STEPS:
            sentence += f" With only {grid.steps} levels, that is an easy test."
    charts = [
        _asked_against_delivered(
            label, attributes[k], asked[k], delivered_range(values, k), asks=judged[k]
        )
        for k, label in enumerate(labels)
    ]
    return Obedience(
        sentence,
        headline=headline,
        labels=labels,
        moves=[control.moves for control in space.layout],
        counts=counts if judged.any() else {},
        charts=charts,
        correlations=correlations,
        best_correlations=best,
        effects=effects,
        worst=_worst_cells(grid, values, missed * possible, labels),
        worst_among="leaving out cells that no bar can meet"
        if best is not None
        else "which may ask for the impossible: for these controls, we cannot always tell",
    )


def _verdict(
    labels: Sequence[str],
    moved: Sequence[str],
    judged: Flags,
    answers: Sequence[Response],
    effects: Floats,
    correlations: Floats,
) -> str:
    """Sentences on how the model follows each control. `moved` has the attributes' labels."""
    strongest, names = np.abs(effects).argmax(1), [f"“{label}”" for label in labels]
    faults, remarks, obedient = [], [], []
    vague: dict[Response, list[str]] = {Response.UNRELIABLE: [], Response.IDLE: []}
    for k, (name, answer, other) in enumerate(zip(names, answers, strongest, strict=True)):
        mutual = strongest[other] == k and answers[other] is Response.ASTRAY and judged[other]
        if not judged[k] and answer is Response.IDLE:
            remarks.append(f"{labels[k]} barely changes any of the four attributes.")
        elif not judged[k]:
            remarks.append(
                f"{labels[k]} moves “{moved[other]}” most, by {_of_span(effects[k, other])}."
            )
        elif answer is Response.ASTRAY and mutual:
            faults.append(f"{listed(names[j] for j in sorted([k, other]))} are swapped.")
        elif answer is Response.ASTRAY:
            faults.append(f"{name} moves “{moved[other]}” more than its own attribute.")
        elif answer is Response.REVERSED:
            faults.append(f"{name} is reversed: turning it up lowers it.")
        elif answer is Response.OBEYS:
            obedient.append(k)
            large = (j for j in range(CONTROLS) if j != k and abs(effects[k, j]) >= _SIDE_EFFECT)
            if sides := [f"“{moved[j]}” by {_of_span(effects[k, j])}" for j in large]:
                remarks.append(f"As a side effect, {name} moves {listed(sides)}.")
        elif answer is Response.IDLE:
            vague[answer].append(name)
        elif correlations[k] < OBEDIENT:
            vague[answer].append(f"{name} (correlation {coefficient(correlations[k])})")
        else:
            vague[answer].append(f"{name} (it moves {effects[k, k]:.0%} of the span)")
    sentences = list(dict.fromkeys(faults))
    sentences += [
        f"It {FAULTS[each].format(listed(of, 'or'))}." for each, of in vague.items() if of
    ]
    if obedient:
        some = f"It obeys {listed(names[k] for k in obedient)}"
        who = "All four controls obey" if len(obedient) == CONTROLS else some
        each = listed(coefficient(correlations[k]) for k in obedient)
        sentences.append(f"{who}: level and result correlate at {each}.")
    return " ".join(sentences + remarks)


def _of_span(effect: float) -> str:
    return f"{effect:+.0%} of its span".replace("-", "−")


def _worst_cells(
    grid: Grid, values: Floats, missed: Ticks, labels: Sequence[str]
) -> list[WorstCell]:
    """The `missed` cells that lie furthest from their requests, each with its largest miss."""
    flags = missed[..., None] >> np.arange(CONTROLS) & 1
    errors = np.abs(misses(values, grid.asked)) * flags
    badness, places = np.square(errors).sum(-1), verdicts.decimals(grid.asked)
    worst = []
    for index in np.argsort(-badness, axis=None, stable=True)[:_WORST_CELLS]:
        cell = np.unravel_index(index, badness.shape)
        if missed[cell]:
            k = int(errors[cell].argmax())
            asked, gave = (
                verdicts.shown(each, places[k])
                for each in (grid.asked[k, cell[k]], values[cell][k])
            )
            bar = Bar.from_array(grid.cells[cell], grid.metre, grid.source.key)
            complaint = f"{labels[k]}: asked {asked}, gave {gave}"
            worst.append(WorstCell([int(level) + 1 for level in cell], bar, complaint))
    return worst


def _asked_against_delivered(
    label: str, attribute: Attribute, asked: Floats, delivered: Floats, *, asks: bool
) -> Chart:
    low, mean, high = delivered
    unit, both = f", {attribute.unit}" if attribute.unit else "", [asked, low, high]
    if asks:
        across = asked
        chart = Chart(label, Axis.spanning(f"asked{unit}", both), Axis.spanning("gave", both))
    else:
        across = np.arange(1, len(mean) + 1).astype(np.float64)
        levels = Axis.counting("level", 1, len(mean))
        chart = Chart(label, levels, Axis.spanning(attribute.label, both))
    chart.band("80% of cells", across.tolist(), low, high)
    if asks:
        chart.line("reference", "as asked", asked, asked)
    chart.line("main", "mean", across, mean)
    return chart
