"""How well a grid obeys its controls: its measures, and whether each cell is as asked.

`cells` is a grid of bars, (steps, steps, steps, steps, ticks), and `values` holds their attributes,
(steps, steps, steps, steps, 4). Axis k of a grid is the level of control k.

The instrument, the report and `vary` all judge by these rules. `asked` is (4, steps): what each
level of each control asks for. `controls` are a space's `names`, of which one that is no attribute
(`dimension_17`) asks for nothing. Sets of controls are bit flags, with bit k for control k.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum

import numpy as np

from generator.analysis.grid import CONTROLS, PADS, Grid
from generator.music.attributes import ATTRIBUTES, DEFAULT_CONTROLS
from generator.music.bar import REST, Flags, Floats, Ticks, distinct, last_struck, onsets, pulses
from generator.music.context import Requests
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


def correlations(left: Floats, right: Floats) -> Floats:
    """Pearson's r between each column of (n, a) and each of (n, b); 0 where one is constant."""

    def unit(columns: Floats) -> Floats:
        centred = (columns - columns.mean(0)) * (np.ptp(columns, axis=0) > 0)
        return centred / np.maximum(np.linalg.norm(centred, axis=0), 1e-300)

    return unit(left).T @ unit(right)


def _ranks(values: Floats) -> Floats:
    """Ranks from 1, with ties sharing their mean."""
    _, index, counts = np.unique(values, return_inverse=True, return_counts=True)
    return (counts.cumsum() - (counts - 1) / 2)[index]


def obedience(values: Floats) -> Floats:
    """For each control, Spearman's correlation of its level with its own attribute."""
    levels = np.indices(values.shape[:-1], dtype=float).reshape(CONTROLS, -1).T
    ranks = np.apply_along_axis(_ranks, 0, values.reshape(-1, CONTROLS))
    return correlations(levels, ranks).diagonal()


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


def backward_steps(values: Floats) -> Floats:
    """For each control, the share of one-level steps up that lower its own attribute."""
    return np.array([(np.diff(values[..., k], axis=k) < -1e-9).mean() for k in range(CONTROLS)])


def effect_matrix(values: Floats, asked: Floats) -> Floats:
    """[control, attribute]: the mean change from lowest level to highest, over the span asked."""
    changes = [values.take(-1, k) - values.take(0, k) for k in range(CONTROLS)]
    return np.reshape(changes, (CONTROLS, -1, CONTROLS)).mean(1) / np.ptp(asked, axis=1)


def misses(values: Floats, asked: Floats) -> Floats:
    """How far the cells' attributes are from their requests, in levels."""
    return (values - targets(asked)) / level_size(asked)


def satisfiable(controls: Sequence[str], asked: Floats, metre: MetreOrSpan) -> Flags | None:
    """The cells that `hits` counts, or None for controls with no known rule."""
    gap = shortfall(controls, asked, metre)
    return None if gap is None else gap <= SATISFIABLE


def hits(errors: Floats, counted: Flags | None) -> float | None:
    """Of the counted cells, the share within one level on every control."""
    if counted is None or not counted.any():
        return None
    return float((np.abs(errors[counted]) <= 1 + 1e-9).all(-1).mean())


def grid_measures(grid: Grid, values: Floats, controls: Sequence[str]) -> dict[str, float | None]:
    cells, source, metre = grid.cells, grid.source.array, grid.source.metre
    notes = onsets(cells).sum(-1)
    key = key_pitch_classes(source, Requests.of([grid.request]).context.scale[0])
    nearest = cells[grid.nearest_cell]
    best = best_obedience(controls, grid.asked, metre)
    counted = satisfiable(controls, grid.asked, metre)
    pitches = last_struck(cells).astype(np.int16)
    neighbours = [
        np.abs(np.diff(pitches, axis=k)).mean(-1) * np.delete(notes, 0, k).clip(0, 1)
        for k in range(CONTROLS)
    ]
    return {
        "nearest_possible_control": None if best is None else float(best.mean()),
        "backward_steps": float(backward_steps(values).mean()),
        "hits": hits(misses(values, grid.asked), counted),
        "hit_cells": None if counted is None else float(counted.sum()),
        "silent_cells": float((notes == 0).sum()),
        "distinct_bars": float(len(distinct(cells)[0])),
        "off_key": float((off_key_notes(cells, key) > 0).mean()),
        "mixed_beats": float(mixed_beats(cells, metre).mean() / len(pulses(metre))),
        "pitch_distance": float(pitch_distance(cells, source).sum() / max((notes > 0).sum(), 1)),
        "neighbour_distance": float(np.mean([each.mean() for each in neighbours])),
        "nearest_cell_accuracy": float((nearest == source).mean()),
        "added_rests": float(((cells == REST) & (source != REST)).mean()),
    }


NO_EFFECT = 0.1  # of an attribute's span, from the lowest level to the highest
_WEAK_EFFECT = 1 / 3
OBEDIENT = 0.8  # Spearman's correlation

_USUAL_SHARE = 0.9  # of the training bars, taken from the most crowded cells
_BLUR = 0.5  # levels
_IMPOSSIBLE = sum(CONFLICTS)


def tolerance(asked: Floats) -> Floats:
    """(4,): how far a bar may lie from a request and be as asked: one level, in its own unit."""
    # The excess keeps a value that is exactly one level off from counting as more than one.
    return level_size(asked) * (1 + 1e-9)


def judged(controls: Sequence[str]) -> Flags:
    """(4,): the controls that ask for something, and so can miss."""
    return np.array([name in ATTRIBUTES for name in controls])


def missed(values: Floats, asked: Floats, controls: Sequence[str] = DEFAULT_CONTROLS) -> Ticks:
    """The controls that each cell misses, given the cells' attributes (steps, ..., 4)."""
    beyond = np.abs(values - targets(asked)) > tolerance(asked)
    return (beyond & judged(controls)) @ (1 << np.arange(CONTROLS))


def decimals(asked: Floats) -> list[int]:
    """The places to show for each control: one, or more where its whole span is less than 1."""
    return np.maximum(1, 1 - np.floor(np.log10(np.ptp(asked, axis=1)))).astype(int).tolist()


def shown(value: float, places: int) -> str:
    """A value as the instrument shows it."""
    return np.format_float_positional(np.rint(value * 10**places) / 10**places + 0.0, trim="-")


class Response(Enum):
    """How a model answers one control, over a whole grid."""

    OBEYS = "obeys"
    UNRELIABLE = "unreliable"
    IDLE = "idle"
    REVERSED = "reversed"
    ASTRAY = "astray"
    """It moves another control's attribute more than its own."""


# What a model does, for the labels of the controls that it does it to.
FAULTS = {
    Response.IDLE: "barely responds to {}",
    Response.UNRELIABLE: "does not reliably follow {}",
    Response.REVERSED: "has {} reversed",
    Response.ASTRAY: "answers {} by moving another attribute more",
}
_DENIALS = Response.IDLE, Response.UNRELIABLE


def responses(values: Floats, asked: Floats) -> tuple[Response, ...]:
    """The one judgement of each control, which both pages put into words."""

    def response(own: float, strongest: float, correlation: float) -> Response:
        if strongest < NO_EFFECT:
            return Response.IDLE
        if strongest > abs(own):
            return Response.ASTRAY
        if own < 0:
            return Response.REVERSED
        return (
            Response.OBEYS
            if own >= _WEAK_EFFECT and correlation >= OBEDIENT
            else Response.UNRELIABLE
        )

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
    """What stands in the way of each cell, whatever the model."""

    index: Ticks
    """(steps, steps, steps, steps): each cell's place in `obstacles`."""
    obstacles: tuple[Obstacle, ...]

    @property
    def impossible(self) -> Flags:
        """The cells where no bar at all would be as asked."""
        return (np.array(self.obstacles) & _IMPOSSIBLE > 0)[self.index]


def cases(
    controls: Sequence[str], asked: Floats, metre: MetreOrSpan, heard: int | None = None
) -> Cases:
    flags = obstacles(controls, asked, metre, tolerance(asked), heard)
    kinds, index = np.unique(flags, return_inverse=True)
    return Cases(index.reshape(flags.shape), tuple(map(Obstacle, kinds.tolist())))


def reasons(
    found: Cases, controls: Sequence[str], labels: Sequence[str], answers: Sequence[Response]
) -> list[list[str]]:
    """[case][missed]: why a cell misses. Empty where nothing is missed, or that cannot happen."""
    return [
        [
            _reason(
                obstacle, [k for k in range(CONTROLS) if bits >> k & 1], controls, labels, answers
            )
            for bits in range(2**CONTROLS)
        ]
        for obstacle in found.obstacles
    ]


def _reason(
    obstacle: Obstacle,
    misses: list[int],
    controls: Sequence[str],
    labels: Sequence[str],
    answers: Sequence[Response],
) -> str:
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
    """The cells whose bars exist and are usual, (steps, steps, steps, steps).

    `counts` is the training bars by the levels of their attributes, on a grid of any size with the
    same limits. A place on one pad that is usual with no place on the other gets the partners that
    come nearest, so every place on each pad has one.
    """
    free = tuple(np.flatnonzero(~judged(controls)))
    crowding = _blurred(counts, asked)
    crowding[...] = crowding.mean(free, keepdims=True)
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


def linked_shares(usual: Flags, as_asked: Flags, start: Floats) -> list[float]:
    """For each pad, the share of its places that are as asked beside a usual partner.

    That is the nearest one on the other pad to `start` (4,), in levels.
    """
    places, shares = np.indices(usual.shape[:2]).reshape(2, -1).T, []
    for pad, other in (PADS, PADS[::-1]):
        allowed, met = (
            np.moveaxis(each, pad, (0, 1)).reshape(len(places), -1) for each in (usual, as_asked)
        )
        distance = np.square(places - start[list(other)]).sum(1)
        partners = np.where(allowed, distance, np.inf).argmin(1, keepdims=True)
        shares.append(float(np.take_along_axis(met, partners, 1).mean()))
    return shares


def _blurred(counts: Ticks, asked: Floats) -> Floats:
    """A kernel density estimate at each cell, one axis at a time."""
    density = counts.astype(float)
    for levels, bins in zip(asked, counts.shape, strict=True):
        places = (levels - levels[0]) / np.ptp(levels) * (bins - 1)
        kernel = np.exp(-0.5 * np.square((np.arange(bins)[:, None] - places) / _BLUR))
        density = np.tensordot(density, kernel, (0, 0))
    return density
