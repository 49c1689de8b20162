"""The measures, as pure functions of arrays.

`cells` is a grid of bars, (steps, steps, steps, steps, 24), and `values` holds their attributes,
(steps, steps, steps, steps, 4). Axis k of a grid is the level of control k.
"""

from collections.abc import Sequence

import numpy as np

from generator.analysis.grid import CONTROLS, Grid
from generator.music import likeness
from generator.music.attributes import measure
from generator.music.bar import BEATS, REST, Floats, Ticks, distinct, onsets
from generator.music.possible import obstacles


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


def backward_steps(values: Floats) -> Floats:
    """For each control, the share of one-level steps up that lower its own attribute."""
    return np.array([(np.diff(values[..., k], axis=k) < -1e-9).mean() for k in range(CONTROLS)])


def hits(misses: Floats, blocked: Ticks | None) -> float | None:
    """Of the cells that some bar can satisfy, the share within one level on every control."""
    if blocked is None or blocked.all():
        return None
    return float((np.abs(misses[blocked == 0]) <= 1 + 1e-9).all(-1).mean())


def interpretability(latents: Floats, values: Floats) -> Floats:
    """For each attribute, R² of a line from the latent dimension that predicts it best."""
    return np.square(correlations(latents, values)).max(0)


def accuracy(bars: Ticks, reconstructions: Ticks) -> dict[str, float]:
    same = bars == reconstructions
    return {"token_accuracy": float(same.mean()), "bar_accuracy": float(same.all(-1).mean())}


def grid_scores(grid: Grid, controls: Sequence[str]) -> dict[str, float | None]:
    cells, source = grid.cells, grid.source.array
    values = measure(cells, controls)
    notes = onsets(cells).sum(-1)
    off_key = likeness.off_key_notes(cells, likeness.key_pitch_classes(source))
    nearest = cells[tuple(np.rint(grid.position).astype(int).clip(0, grid.steps - 1))]
    rows = [np.moveaxis(cells, axis, 0) for axis in range(CONTROLS)]
    neighbours = [likeness.pitch_distance(row[1:], row[:-1]) for row in rows]
    return {
        "control": float(obedience(values).mean()),
        "backward_steps": float(backward_steps(values).mean()),
        "hits": hits(grid.misses(values), obstacles(controls, grid.asked)),
        "silent_cells": float((notes == 0).sum()),
        "distinct_bars": float(len(distinct(cells)[0])),
        "off_key": float(off_key.sum() / max(notes.sum(), 1)),
        "mixed_beats": float(likeness.mixed_beats(cells).mean() / BEATS),
        "pitch_distance": float(
            likeness.pitch_distance(cells, source).sum() / max((notes > 0).sum(), 1)
        ),
        "neighbour_distance": float(np.mean(neighbours)),
        "nearest_cell_accuracy": float((nearest == source).mean()),
        "added_rests": float(((cells == REST) & (source != REST)).mean()),
    }
