"""The paper's Figure 4: for each pad, where the training bars lie, and two surface maps."""

from string import ascii_lowercase
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import QuadMesh
from matplotlib.colors import LogNorm, Normalize

from generator.analysis import verdicts
from generator.analysis.grid import PADS, STEPS, level_values
from generator.music.attributes import measure
from generator.music.bar import Floats, Ticks
from generator.plots.subject import Plot, Subject
from generator.site.wording import describe_models


class _Panel(NamedTuple):
    title: str
    measure: str
    unit: str
    values: Floats | Ticks
    """[x level, y level]"""
    places: Floats
    """(4, levels): the number that each level stands for."""
    scale: Normalize


def pad_maps(subject: Subject) -> Plot:
    grid, space = subject.grid, subject.space
    in_metre, words = space.at(grid.metre), describe_models([subject.model])[0]["axes"]
    latent = np.array([each["latent"] for each in words])[:, None]
    ends = np.where(latent, in_metre.latent_limits, grid.asked[:, [0, -1]])
    levels = np.where(latent, grid.latent_levels, grid.asked)
    titles = [each["name"] + (f" ({each['unit']})" if each["unit"] else "") for each in words]
    surfaces = measure(grid.surfaces, space.controls, grid.metre)

    figure = subject.figure(f"the pads in {grid.metre}. The white dot is the input.", 11, 5.8)
    table, rows = figure.subplots(len(PADS), 3), []
    letters = iter(ascii_lowercase)
    for pad, (x, y) in enumerate(PADS):
        counts = in_metre.pad_density[pad]
        # Training bars are always counted on ten levels, however many were decoded.
        bins = levels if grid.steps == STEPS else level_values(ends, STEPS)
        logarithmic = LogNorm(1, max(counts.max(), 10))
        panels = [_Panel(_counted(subject), "bars", "bars", counts, bins, logarithmic)]
        for k in (x, y):
            attribute, surface = subject.attributes[k], surfaces[pad, ..., k]
            # Over at least the span asked for, so that a model that barely responds looks flat.
            both = np.append(surface, grid.asked[k])
            linear = Normalize(both.min(), both.max())
            panels.append(
                _Panel(attribute.label, attribute.name, attribute.unit, surface, levels, linear)
            )
        for axes, (title, column, unit, values, places, scale) in zip(
            table[pad], panels, strict=True
        ):
            letter = next(letters)
            mesh = _draw(axes, values, scale)
            figure.colorbar(mesh, ax=axes, label=unit, format="{x:,g}", shrink=0.85)
            home = grid.position[[x, y]] / (grid.steps - 1) * (len(values) - 1)
            axes.plot(*home.clip(0, len(values) - 1), "o", color="white", markeredgecolor="black")
            axes.set(title=f"{letter}) {title}", xlabel=titles[x], ylabel=titles[y])
            for axis, numbers in ((axes.xaxis, places[x]), (axes.yaxis, places[y])):
                ticks = range(0, len(numbers), -(-(len(numbers) - 1) // 3))
                (digits,) = verdicts.decimals(numbers[None])
                axis.set_ticks(ticks, [verdicts.shown(numbers[at], digits) for at in ticks])
            panel = letter, column, space.names[x], space.names[y]
            rows += [
                [*panel, i + 1, j + 1, places[x, i], places[y, j], values[i, j]]
                for i, j in np.ndindex(values.shape)
            ]
    header = "panel measure x_control y_control x_level y_level x y value"
    return Plot("pads", figure, header.split(), rows)


def _counted(subject: Subject) -> str:
    return "Corpus bars" if subject.space.found_from else "Training bars"


def _draw(axes: Axes, values: Floats | Ticks, scale: Normalize) -> QuadMesh:
    """Cells are shapes, not pixels, so that no viewer blurs them."""
    edges = np.arange(len(values) + 1) - 0.5
    axes.set(aspect="equal", facecolor="0.92")
    return axes.pcolormesh(edges, edges, values.T, norm=scale, edgecolors="face", linewidth=0.2)
