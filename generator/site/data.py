"""Everything that the page is told, as plain JSON values. docs/site-data.md describes them."""

from base64 import b64encode
from collections.abc import Sequence
from math import floor, log10
from typing import Any

import numpy as np

from generator.analysis.grid import CONTROLS, Grid, ModelGrids, Space
from generator.music.attributes import find_attributes, measure
from generator.music.bar import LOWEST, TICKS, Floats, Ticks, codes, distinct, transpose
from generator.music.possible import obstacles
from generator.render.sound import Sound

# A bar with fewer training bars like it than this is called unusual.
FEW_SIMILAR_BARS = 5


def control_data(space: Space) -> list[dict[str, Any]]:
    """The words and the precision of each control."""
    return [
        {
            "name": attribute.name,
            "label": attribute.label,
            "technical": attribute.technical,
            "sentence": attribute.sentence,
            "unit": attribute.unit,
            "more": attribute.more,
            "less": attribute.less,
            "decimals": decimals,
        }
        for attribute, decimals in zip(
            find_attributes(space.controls), _decimals(space), strict=True
        )
    ]


def bar_data(models: Sequence[ModelGrids], index: int) -> list[dict[str, Any]]:
    """Each model's grid for one input bar, measured with the first model's controls."""
    main = models[0]
    grids = []
    for model in models:
        # A model with other controls counted its training bars by other attributes.
        own = model.space if model.space.controls == main.space.controls else None
        grids.append(_grid_data(model.judged_by(main, index), main.space, own))
    return grids


def sound_data(sound: Sound) -> dict[str, Any]:
    return {
        "mp3": b64encode(sound.mp3).decode(),
        "click": sound.click,
        "release": sound.release,
        "samples": [
            {
                "pitch": sample.pitch,
                "start": sample.start,
                "loopStart": sample.loop_start,
                "loopEnd": sample.loop_end,
                "decay": sample.decay,
            }
            for sample in sound.samples
        ],
    }


def _grid_data(grid: Grid, main: Space, own: Space | None) -> dict[str, Any]:
    # One table, by columns because that compresses best. The page knows this order of rows.
    parts = grid.cells, grid.surfaces, grid.reconstruction.array, grid.source.array
    table = np.concatenate([part.reshape(-1, TICKS) for part in parts])
    bars, rows = distinct(table)
    measured = measure(bars, main.controls)
    values = measured[rows]

    cell_values = values[: grid.steps**CONTROLS].reshape(*grid.cells.shape[:-1], CONTROLS)
    # Rounding keeps a value that is exactly one level off from counting as more than one.
    missed = np.abs(grid.misses(cell_values)).round(9) > 1
    blocked = obstacles(main.controls, grid.asked)
    return {
        "lowest": grid.lowest,
        "position": grid.position.tolist(),
        "latent": grid.latent_levels.tolist(),
        "asked": grid.asked.tolist(),
        "codes": "".join(codes(table, grid.lowest)),
        "values": [
            np.rint(column * 10**decimals).astype(int).tolist()
            for column, decimals in zip(values.T, _decimals(main), strict=True)
        ],
        "misses": _hex_digits(missed @ (1 << np.arange(CONTROLS))),
        "obstacles": None if blocked is None else _hex_digits(blocked),
        "similar": own and _hex_digits(_similar_bars(own, bars, measured, grid.lowest)[rows]),
    }


def _similar_bars(space: Space, bars: Ticks, measured: Floats, lowest: int) -> Ticks:
    if lowest != LOWEST:
        # The training bars were counted at the model's pitch, not at the input's.
        measured = measure(transpose(bars, LOWEST - lowest), space.controls)
    return np.minimum(space.similar_bars(measured), FEW_SIMILAR_BARS)


def _decimals(space: Space) -> list[int]:
    """One decimal place, or more where a control's whole span is less than 1."""
    return [max(1, 1 - floor(log10(high - low))) for low, high in space.attribute_limits]


def _hex_digits(numbers: Ticks) -> str:
    return np.frombuffer(b"0123456789abcdef", np.uint8)[numbers.ravel()].tobytes().decode()
