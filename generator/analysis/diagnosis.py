"""What the report needs a network for: bars that show what its dimensions and concepts mean."""

import numpy as np

from generator.analysis.findings import MOVE, Diagnosis, Move
from generator.analysis.grid import CONTROLS, Grid
from generator.models.model import Model
from generator.models.steered.layout import tick_of_dimension
from generator.music.bar import LOWEST, Bar, distinct, transpose

_MOVES = 4
_CANDIDATES, _BARS_PER_END = 400, 2


def diagnose(model: Model, grid: Grid) -> Diagnosis:
    """`grid` supplies the input bar, and the generated bars to place along the concept axes."""
    findings, network, shift = model.findings, model.network, LOWEST - grid.lowest
    spread = np.array(findings.spread)
    dimensions = CONTROLS + np.argsort(-spread[CONTROLS:], kind="stable")[:_MOVES]
    offsets = MOVE * np.diag(spread)[dimensions, None] * np.array([[-1], [1]])
    moved = transpose(network.decode(model.encode(grid.source).vector + offsets), -shift)
    moves = [
        Move(dimension, tick_of_dimension(dimension), *map(Bar.from_array, ends))
        for dimension, ends in zip(dimensions.tolist(), moved, strict=True)
    ]

    bars = np.random.default_rng(0).permutation(distinct(grid.cells)[0])[:_CANDIDATES]
    layer = network.activations(transpose(bars, shift))[findings.concept_layer]
    places = np.array(findings.concept_axes) @ (layer - findings.concept_centre).T
    ends = [
        (
            [*map(Bar.from_array, ranked[:_BARS_PER_END])],
            [*map(Bar.from_array, ranked[-_BARS_PER_END:])],
        )
        for ranked in bars[places.argsort(stable=True)]
    ]
    return Diagnosis(findings, moves, ends)
