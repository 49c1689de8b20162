"""How well a grid obeys its controls: its measures, and whether each cell is as asked.

`cells` is a grid of bars, (steps, steps, steps, steps, ticks), and `values` holds their attributes,
(steps, steps, steps, steps, 4). Axis k of a grid is the level of control k.

The instrument, the report and `vary` all judge by these rules. `asked` is (4, steps): what each
level of each control asks for. `controls` are a space's `names`, of which one that is no attribute
(`dimension_17`) asks for nothing. Sets of controls are bit flags, with bit k for control k.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import Enum
from functools import cache
from math import ceil
from typing import Any, NamedTuple

import numpy as np
import scipy  # which loads each of its parts on first use

from generator.analysis.grid import CONTROLS, PADS, STEPS, Space, Tie
from generator.music.attributes import ATTRIBUTES, DEFAULT_CONTROLS, measure
from generator.music.bar import REST, Flags, Floats, Ticks, distinct, latest_pitches, onsets, pulses
from generator.music.context import Request, Requests
from generator.music.feasibility import (
    CONFLICTS,
    Obstacle,
    level_size,
    nearest_possible,
    obstacles,
    shortfall,
    targets,
)
from generator.music.metre import MetreOrSpan
from generator.music.similarity import key_pitch_classes, mixed_beats, off_key_notes, pitch_distance
from generator.words import listed

# `hits` counts the cells whose nearest well-formed bar is within this many levels.
SATISFIABLE = 0.5
NO_EFFECT = 0.1  # of an attribute's span, from the lowest level to the highest
_WEAK_EFFECT = 1 / 3
OBEDIENT = 0.8  # Spearman's correlation
_USUAL_SHARE = 0.9  # of the training bars, taken from the most crowded cells
_BLUR = 0.5  # levels
_IMPOSSIBLE = sum(CONFLICTS)

Decode = Callable[[Ticks], Ticks]
"""Gives the bars (n, ticks) of one grid's cells (n, 4)."""


class Plan(NamedTuple):
    """Which of a grid's cells to measure. By default, all."""

    cells: int = 0
    """How many to sample from the whole grid."""
    hit_cells: int = 0
    """How many more to sample for `hits`."""
    linked: bool = True
    """Whether to decode each pad's linked cells, for `linked_as_asked`."""
    seed: int = 0


def correlations(left: Floats, right: Floats) -> Floats:
    """Pearson's r between each column of (n, a) and each of (n, b); 0 where one is constant."""

    def normalised(columns: Floats) -> Floats:
        centred = (columns - columns.mean(0)) * (np.ptp(columns, axis=0) > 0)
        return centred / np.maximum(np.linalg.norm(centred, axis=0), 1e-300)

    return normalised(left).T @ normalised(right)


def _ranks(values: Floats) -> Floats:
    """As `scipy.stats.rankdata`, whose import would add a second to every build."""
    _, index, counts = np.unique(values, return_inverse=True, return_counts=True)
    return (counts.cumsum() - (counts - 1) / 2)[index]


def obedience(values: Floats) -> Floats:
    """For each control, Spearman's correlation of its level with its own attribute."""
    return _rank_correlations(_all_cells(len(values))[0], values.reshape(-1, CONTROLS))


def _rank_correlations(cells: Ticks, values: Floats) -> Floats:
    """`obedience`, from all of a grid's cells (n, 4) or from a sample.

    In a whole grid no two controls' levels correlate. In a sample they do by chance, so that is
    taken out, as in a multiple regression.
    """
    levels, ranks = (np.apply_along_axis(_ranks, 0, each) for each in (cells, values))
    slopes = np.linalg.solve(correlations(levels, levels), correlations(levels, ranks))
    return slopes.diagonal().astype(float)


def best_obedience(
    controls: Sequence[str], asked: Floats, metre: MetreOrSpan, heard: int | None = None
) -> Floats | None:
    """`obedience` with the nearest possible bar in every cell; None where no rule is known."""
    if set(controls) != set(DEFAULT_CONTROLS):
        return None
    return obedience(nearest_possible(asked, metre, controls, heard))


def delivered_range(values: Floats, control: int) -> Floats:
    """(3, steps): the 10th percentile, mean and 90th of a control's attribute at each level."""
    by_level = np.moveaxis(values[..., control], control, 0).reshape(len(values), -1)
    low, high = np.percentile(by_level, (10, 90), axis=1)
    return np.array([low, by_level.mean(1), high])


def effect_matrix(values: Floats, asked: Floats) -> Floats:
    """[control, attribute]: the mean change from lowest level to highest, over the span asked."""
    changes = [values.take(-1, k) - values.take(0, k) for k in range(CONTROLS)]
    return np.reshape(changes, (CONTROLS, -1, CONTROLS)).mean(1) / np.ptp(asked, axis=1)


def misses(values: Floats, asked: Floats) -> Floats:
    """Each cell's attributes less what the cell asks for, in levels."""
    return (values - targets(asked)) / level_size(asked)


def grid_measures(
    decode: Decode, request: Request, asked: Floats, position: Floats, space: Space, plan: Plan
) -> dict[str, Any]:
    """One grid's measures, by name, as docs/measures.md defines them, from the cells of `plan`.

    `position` is the input's own levels.
    """
    source, metre, steps = request.bar.array, request.bar.metre, asked.shape[1]
    random, start = np.random.default_rng(plan.seed), position.round()
    cells, lower, upper = _sample_cells(plan.cells, random) if plan.cells else _all_cells(steps)
    decoded = decode(np.vstack([cells, start.clip(0, steps - 1).astype(int)]))
    bars, nearest = decoded[:-1], decoded[-1]
    values, sounds = measure(bars, space.controls, metre), onsets(bars).sum(-1) > 0
    # A dimension's sign is arbitrary, so a numbered one is scored the way that it runs.
    upward = values * np.where(np.isin(space.names, space.falling), -1, 1)
    controls = _rank_correlations(cells, upward)
    is_found = np.array([control.tie is Tie.FOUND for control in space.layout])
    rises = (upward[upper] - upward[lower])[cells[upper] != cells[lower]]
    pitches = latest_pitches(bars).astype(np.int16)
    distances = np.abs(pitches[upper] - pitches[lower]).mean(-1) * sounds[upper]
    key = key_pitch_classes(source, Requests.of([request]).context.scale[0])

    def as_asked(chosen: Ticks) -> Flags:
        errors = measure(decode(chosen), space.controls, metre) - asked[range(CONTROLS), chosen]
        return ((np.abs(errors) > tolerance(asked)) & judged(space.names)).sum(-1) == 0

    found: dict[str, Any] = {
        "control": controls.mean(),
        "found_control": controls[is_found].mean() if is_found.any() else None,
        "controls": dict(zip(space.names, controls, strict=True)),
        "backward_steps": (rises < -1e-9).mean(),
        "silent_cells": (~sounds).mean() * steps**CONTROLS,
        "distinct_bars": None if plan.cells else len(distinct(bars)[0]),
        "off_key": (off_key_notes(bars, key) > 0).mean(),
        "mixed_beats": mixed_beats(bars, metre).mean() / len(pulses(metre)),
        "pitch_distance": pitch_distance(bars, source).sum() / max(sounds.sum(), 1),
        "neighbour_distance": distances.mean(),
        "nearest_cell_accuracy": (nearest == source).mean(),
        "added_rests": ((bars == REST) & (source != REST)).mean(),
        **dict.fromkeys(["nearest_possible_control", "hit_cells", "hits", "linked_as_asked"]),
    }
    if (best := best_obedience(space.names, asked, metre)) is not None:
        found["nearest_possible_control"] = best.mean()
    if (gap := shortfall(space.names, asked, metre)) is not None:
        counted = np.argwhere(gap <= SATISFIABLE)
        found["hit_cells"], weights = len(counted), np.ones(len(counted))
        if len(counted) and plan.cells:
            errors = (values - asked[range(CONTROLS), cells]) / level_size(asked)
            counted, weights = _likely_hits(counted, cells, errors, plan.hit_cells, random)
        if len(counted):
            found["hits"] = np.average(as_asked(counted), weights=weights)
    if plan.linked and judged(space.names).any():
        usual = usual_cells(space.names, asked, metre, space.at(metre).attribute_density)
        found["linked_as_asked"] = min(as_asked(pad).mean() for pad in linked_cells(usual, start))
    return found


@cache
def _all_cells(steps: int) -> tuple[Ticks, Ticks, Ticks]:
    """A grid's cells (n, 4), and the lower and upper index of each pair that is one step apart."""
    cells = np.indices((steps,) * CONTROLS).reshape(CONTROLS, -1).T
    lower, control = np.nonzero(cells < steps - 1)
    return cells, lower, lower + steps ** (CONTROLS - 1 - control)


def _sample_cells(count: int, random: np.random.Generator) -> tuple[Ticks, Ticks, Ticks]:
    """As `_all_cells`, for about `count` cells: short walks from starts that are spread evenly.

    A walk takes one step up along each control in turn.
    """
    walks = ceil(count / (1 + CONTROLS))
    points = scipy.stats.qmc.Sobol(CONTROLS, seed=random).random_base2(walks.bit_length())[:walks]
    climbed = np.tri(1 + CONTROLS, CONTROLS, -1, int)
    # A step up from the top goes round to the bottom, so that every level is as likely.
    cells = ((points * STEPS).astype(int) + climbed[:, None]).reshape(-1, CONTROLS) % STEPS
    lower = np.flatnonzero((cells[walks:] >= cells[:-walks]).all(1))
    return cells, lower, lower + walks


def _likely_hits(
    counted: Ticks, cells: Ticks, errors: Floats, count: int, random: np.random.Generator
) -> tuple[Ticks, Floats]:
    """A stratified sample of the `counted` cells, and how many cells each stands for.

    A poor model's hits are too rare for an even sample. So the strata are smallest where a line
    through the `errors` at the decoded `cells` expects the least miss.
    """
    slopes = np.linalg.lstsq(np.column_stack([cells, np.ones(len(cells))]), errors)[0]
    ranked = counted[np.abs(counted @ slopes[:-1] + slopes[-1]).max(1).argsort()]
    unevenness = 4 - 3 * (np.abs(errors) <= 1).all(1).mean() ** 0.25
    count = min(count, len(ranked))
    # Each stratum has one cell, and a share of the rest.
    shares = np.linspace(0, 1, count + 1) ** unevenness * (len(ranked) - count)
    edges = np.arange(count + 1) + shares.astype(int)
    return ranked[random.integers(edges[:-1], edges[1:])], np.diff(edges).astype(float)


def tolerance(asked: Floats) -> Floats:
    """(4,): how far a bar may lie from a request and be as asked: one level, in its own unit."""
    # The excess keeps a value that is exactly one level off from counting as more than one.
    return level_size(asked) * (1 + 1e-9)


def judged(controls: Sequence[str]) -> Flags:
    """(4,): whether each control is an attribute, and so asks for a value that it can miss."""
    return np.array([name in ATTRIBUTES for name in controls])


def missed(values: Floats, asked: Floats, controls: Sequence[str] = DEFAULT_CONTROLS) -> Ticks:
    """For each cell, bit flags of the controls that it misses by more than a level."""
    beyond = np.abs(values - targets(asked)) > tolerance(asked)
    return (beyond & judged(controls)) @ (1 << np.arange(CONTROLS))


def decimals(asked: Floats) -> list[int]:
    """The decimal places to show for each control: one, or more if its span is less than 1."""
    return np.maximum(1, 1 - np.floor(np.log10(np.ptp(asked, axis=1)))).astype(int).tolist()


def shown(value: float, places: int) -> str:
    """A value as the page prints it: to so many decimal places, with no trailing zeros."""
    return np.format_float_positional(np.rint(value * 10**places) / 10**places + 0.0, trim="-")


class Response(Enum):
    """How a model answers one control, over a whole grid."""

    OBEYS = "obeys"
    UNRELIABLE = "unreliable"
    IDLE = "idle"
    REVERSED = "reversed"
    ASTRAY = "astray"
    """The control is not obeyed, and moves another attribute more than its own."""


# Clauses whose subject is the model. The blank takes the controls' labels.
FAULTS = {
    Response.IDLE: "barely responds to {}",
    Response.UNRELIABLE: "does not reliably follow {}",
    Response.REVERSED: "has {} reversed",
    Response.ASTRAY: "answers {} by moving another attribute more",
}
_DENIALS = Response.IDLE, Response.UNRELIABLE


def responses(values: Floats, asked: Floats) -> tuple[Response, ...]:
    """How the model responds to each control over this grid. Both pages put this into words."""

    def response(own: float, strongest: float, correlation: float) -> Response:
        if own >= _WEAK_EFFECT and correlation >= OBEDIENT:
            return Response.OBEYS
        if strongest < NO_EFFECT:
            return Response.IDLE
        if strongest > abs(own):
            return Response.ASTRAY
        return Response.REVERSED if own < 0 else Response.UNRELIABLE

    moved = effect_matrix(values, asked)
    return tuple(map(response, moved.diagonal(), np.abs(moved).max(1), obedience(values)))


def faults(labels: Sequence[str], answers: Sequence[Response]) -> list[str]:
    """What a model does wrong with these controls, as clauses that follow its name."""
    clauses = []
    for response, fault in FAULTS.items():
        which = [label for label, each in zip(labels, answers, strict=True) if each is response]
        if which:
            clauses.append(fault.format(listed(which, "or" if response in _DENIALS else "and")))
    return clauses


@dataclass(frozen=True)
class Cases:
    """For each cell, the musical obstacles to a bar that is as asked, whatever the model."""

    index: Ticks
    """(steps, steps, steps, steps): each cell's index in `obstacles`."""
    obstacles: tuple[Obstacle, ...]

    @property
    def impossible(self) -> Flags:
        """The cells where no bar at all would be as asked."""
        return (np.array(self.obstacles) & _IMPOSSIBLE > 0)[self.index]


def cases(
    controls: Sequence[str], asked: Floats, metre: MetreOrSpan, heard: int | None = None
) -> Cases:
    """The obstacles to each cell's request, in a bar of which `heard` ticks are played."""
    flags = obstacles(controls, asked, metre, tolerance(asked), heard)
    kinds, index = np.unique(flags, return_inverse=True)
    return Cases(index.reshape(flags.shape), tuple(map(Obstacle, kinds.tolist())))


def reasons(
    found: Cases, controls: Sequence[str], labels: Sequence[str], answers: Sequence[Response]
) -> list[list[str]]:
    """The sentence for a cell that misses, by its index in `found` and then its `missed` flags."""
    subsets = [[k for k in range(CONTROLS) if bits >> k & 1] for bits in range(2**CONTROLS)]
    return [
        [_reason(obstacle, subset, controls, labels, answers) for subset in subsets]
        for obstacle in found.obstacles
    ]


def _reason(
    obstacle: Obstacle,
    misses: list[int],
    controls: Sequence[str],
    labels: Sequence[str],
    answers: Sequence[Response],
) -> str:
    """Why a cell misses the controls at these indexes. Empty if it misses none, or cannot."""
    names = {controls[k] for k in misses}
    conflicts = [CONFLICTS[each] for each in obstacle if each in CONFLICTS]
    if not misses or not all(names & involved for involved, _ in conflicts):
        return ""
    # A model that ignores a control would miss it whether or not the bar could exist.
    if blamed := faults([labels[k] for k in misses], [answers[k] for k in misses]):
        return " ".join(f"This model {each}." for each in blamed)
    if conflicts:
        explained = set().union(*(involved for involved, _ in conflicts))
        sentences = [*(sentence for _, sentence in conflicts), "No such bar can exist."]
        if others := [labels[k] for k in misses if controls[k] not in explained]:
            sentences.append(f"Missing {listed(others)} is the model’s own doing.")
        return " ".join(sentences)
    if Obstacle.UNKNOWN in obstacle:
        return (
            "The model did not find such a bar. For these controls, we cannot tell if one exists."
        )
    if Obstacle.NEEDS_MIXED_BEAT in obstacle:
        return (
            "Such a bar can exist, with triplets and straight notes in one beat, but the model "
            "did not find it."
        )
    return "Such a bar can exist, but the model did not find it."


def usual_cells(
    controls: Sequence[str],
    asked: Floats,
    metre: MetreOrSpan,
    counts: Ticks,
    heard: int | None = None,
) -> Flags:
    """Flags for the cells that some bar can meet, and near which many training bars lie.

    `counts` is the histogram of the training bars' attributes, on a grid of any size with the same
    limits. A point on one pad that is in no such cell gets its most nearly possible cells flagged,
    so that every point has a partner on the other pad.
    """
    numbered = tuple(np.flatnonzero(~judged(controls)))
    crowding = _blurred(counts, asked)
    crowding[...] = crowding.mean(numbered, keepdims=True)
    gap = shortfall(controls, asked, metre, heard)
    if gap is None:
        gap = cases(controls, asked, metre, heard).impossible.astype(float)
    gap = np.maximum(gap, SATISFIABLE)
    ranked = np.sort(crowding, axis=None)[::-1]
    least = ranked[np.searchsorted(ranked.cumsum(), _USUAL_SHARE * ranked.sum())]
    usual = (gap == SATISFIABLE) & (crowding >= least)
    mask = usual.copy()
    for other in PADS:
        nearest = gap == gap.min(other, keepdims=True)
        most = (crowding * nearest).max(other, keepdims=True)
        mask |= ~usual.any(other, keepdims=True) & nearest & (crowding == most)
    return mask


def linked_cells(usual: Flags, start: Floats) -> list[Ticks]:
    """For each pad, a cell (n, 4) for each of its points: the usual one nearest to `start` (4,)."""
    cells, found = np.moveaxis(np.indices(usual.shape), 0, -1), []
    for pad, other in (PADS, PADS[::-1]):
        distance = np.where(usual, np.square(cells - start)[..., other].sum(-1), np.inf)
        points = len(usual) ** 2
        partners = np.moveaxis(distance, pad, (0, 1)).reshape(points, -1).argmin(1)
        by_point = np.moveaxis(cells, pad, (0, 1)).reshape(points, -1, CONTROLS)
        found.append(by_point[np.arange(points), partners])
    return found


def _blurred(counts: Ticks, asked: Floats) -> Floats:
    """A Gaussian kernel density estimate of the histogram `counts`, at each cell of the grid."""
    density = counts.astype(float)
    for levels, bins in zip(asked, counts.shape, strict=True):
        centres = (levels - levels[0]) / np.ptp(levels) * (bins - 1)
        kernel = np.exp(-0.5 * np.square((np.arange(bins)[:, None] - centres) / _BLUR))
        density = np.tensordot(density, kernel, (0, 0))
    return density
