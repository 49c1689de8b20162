"""A model's plots for a paper, each with its numbers. Only this module imports matplotlib."""

import io
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import accumulate
from math import ceil
from string import ascii_lowercase
from typing import Any, NamedTuple

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import QuadMesh
from matplotlib.colors import LogNorm, Normalize
from matplotlib.figure import Figure, SubFigure

from generator.analysis import verdicts
from generator.analysis.grid import CONTROLS, PADS, STEPS, Grid, Space, Tie, level_values
from generator.analysis.verdicts import delivered_range, effect_matrix, judged, obedience
from generator.music.attributes import Attribute, find_attributes, measure
from generator.music.bar import Bar, Floats, Ticks, note_name, tick_times
from generator.words import coefficient, csv_line

_STYLE: dict[Any, Any] = {
    "font.size": 9,
    "axes.titlesize": "medium",
    "savefig.dpi": 200,
    "pdf.fonttype": 42,  # many publishers refuse the default, Type 3
    "text.parse_math": False,  # a model's name may hold a dollar sign
}


class Numbers(NamedTuple):
    """What was drawn, for the CSV beside it."""

    header: list[str]
    rows: list[list[object]]


@dataclass(frozen=True)
class Subject:
    """One model's grid for one bar."""

    name: str
    space: Space
    grid: Grid

    @cached_property
    def attributes(self) -> list[Attribute]:
        return find_attributes(self.space.controls)

    @cached_property
    def values(self) -> Floats:
        return measure(self.grid.cells, self.space.controls, self.grid.metre)

    def attribute(self, k: int) -> str:
        """The field's name for control k's attribute, such as `Note range`."""
        name = self.attributes[k].technical.replace("_", " ")
        return name[0].upper() + name[1:]

    def quantity(self, k: int) -> str:
        """The name of control k's attribute, with its unit."""
        unit = self.attributes[k].unit
        return f"{self.attribute(k)} ({unit})" if unit else self.attribute(k)

    def control(self, k: int) -> str:
        """The name of control k: its attribute, or its dimension if nothing ties the two."""
        control = self.space.layout[k]
        if not control.tied:
            return f"Dimension {control.dimension}"
        return f"{self.attribute(k)} (found)" if control.tie is Tie.FOUND else self.attribute(k)


Draw = Callable[[Subject, SubFigure], Numbers]


class PaperFigure(Figure):
    """A figure that keeps its style when its user saves it, and shows in a notebook."""

    def savefig(self, *args: Any, **options: Any) -> None:
        with matplotlib.rc_context(_STYLE):
            super().savefig(*args, **options)

    def file_bytes(self, format: str, **options: Any) -> bytes:
        file = io.BytesIO()
        self.savefig(file, format=format, **options)
        return file.getvalue()

    def _repr_png_(self) -> bytes:
        return self.file_bytes("png", dpi=80)


class Plot(NamedTuple):
    figure: PaperFigure
    numbers: Numbers

    def csv_bytes(self) -> bytes:
        lines = csv_line(self.numbers.header), *map(csv_line, self.numbers.rows)
        return "".join(f"{line}\n" for line in lines).encode()


def every_plot(subjects: Sequence[Subject]) -> dict[str, Plot]:
    """All the plots, by name. The models must have the same controls and number of steps."""
    strip = max(6, 1.6 + 1.25 * subjects[0].grid.steps), 2.4
    plots = {
        "pads": pads_plot(subjects),
        "asked-delivered": _plot(subjects, asked_against_delivered, (11, 3.4)),
        "effects": _plot(subjects, effect_map, (5.4, 3.8), across=True),
    }
    # Models share a scale, so that one that barely responds looks flat.
    rows = [each.axes for each in plots["asked-delivered"].figure.subfigs]
    for column in zip(*rows, strict=True):
        lows, highs = zip(*(axes.get_ylim() for axes in column), strict=True)
        for axes in column:
            axes.set_ylim(min(lows), max(highs))
    return plots | {
        f"rolls-{name}": _plot(subjects, partial(roll_strip, k), strip)
        for k, name in enumerate(subjects[0].space.names)
    }


def pads_plot(subjects: Sequence[Subject]) -> Plot:
    return _plot(subjects, pad_maps, (11, 6.4))


def _plot(
    subjects: Sequence[Subject], draw: Draw, size: tuple[float, float], *, across: bool = False
) -> Plot:
    """A figure with a panel of `size` inches for each model, titled if there are several."""
    rows, columns = (1, len(subjects)) if across else (len(subjects), 1)
    with matplotlib.rc_context(_STYLE):
        figure = PaperFigure((size[0] * columns, size[1] * rows), layout="constrained")
        canvases = figure.subfigures(rows, columns, squeeze=False).ravel()
        drawn = list(map(draw, subjects, canvases))
        if len(subjects) == 1:
            return Plot(figure, drawn[0])
        named = []
        for subject, canvas, numbers in zip(subjects, canvases, drawn, strict=True):
            canvas.suptitle(subject.name, fontweight="bold")
            named += [[subject.name, *row] for row in numbers.rows]
    return Plot(figure, Numbers(["model", *drawn[0].header], named))


def asked_against_delivered(subject: Subject, canvas: SubFigure) -> Numbers:
    """For each control, draw the decoded attribute against the value that was asked."""
    grid, names = subject.grid, subject.space.names
    levels, correlations, rows = np.arange(grid.steps) + 1, obedience(subject.values), []
    for k, axes in enumerate(canvas.subplots(1, CONTROLS)):
        low, mean, high = delivered_range(subject.values, k)
        asks = judged(names)[k]
        across = grid.asked[k] if asks else levels
        axes.fill_between(across, low, high, color="C3", alpha=0.2, lw=0, label="80% of cells")
        axes.plot(across, mean, "o-", color="C3", markersize=3, label="Mean")
        if asks:
            axes.plot(across, across, "--", color="0.4", label="Target")
        else:  # so that a dimension that does little looks flat
            axes.update_datalim([(1, value) for value in grid.asked[k]])
            axes.autoscale_view()
        axes.set(
            title=f"{subject.control(k)}, ρ = {coefficient(correlations[k])}",
            xlabel="Target" if asks else "Level",
            ylabel=subject.quantity(k),
        )
        pair = names[k], subject.space.controls[k]
        rows += [
            [*pair, level, asked if asks else "", *each, correlations[k]]
            for level, asked, *each in zip(levels, grid.asked[k], mean, low, high, strict=True)
        ]
    keys = max((axes.get_legend_handles_labels() for axes in canvas.axes), key=lambda k: len(k[0]))
    canvas.legend(*keys, loc="outside lower center", ncols=3, frameon=False)
    header = "control attribute level asked mean percentile_10 percentile_90 rank_correlation"
    return Numbers(header.split(), rows)


def effect_map(subject: Subject, canvas: SubFigure) -> Numbers:
    """Draw a heat map of how far each control moves each attribute."""
    effects, indexes = effect_matrix(subject.values, subject.grid.asked), range(CONTROLS)
    axes = canvas.subplots()
    # One scale for every model, so that any two can be set side by side.
    mesh = axes.pcolormesh(indexes, indexes, effects, cmap="RdBu", vmin=-1, vmax=1)
    canvas.colorbar(mesh, label="Effect (share of span)", shrink=0.8, extend="both")
    for control, attribute in np.ndindex(effects.shape):
        effect = float(effects[control, attribute])
        ink = "white" if abs(effect) > 0.6 else "black"
        axes.text(attribute, control, coefficient(effect), ha="center", va="center", color=ink)
    axes.set_xticks(indexes, map(subject.attribute, indexes), rotation=25, ha="right")
    axes.set_yticks(indexes, map(subject.control, indexes))
    axes.set(xlabel="Attribute", ylabel="Control")
    axes.invert_yaxis()
    rows = [[name, *row] for name, row in zip(subject.space.names, effects, strict=True)]
    return Numbers(["control", *subject.space.controls], rows)


class _Panel(NamedTuple):
    title: str
    measure: str
    unit: str
    values: Floats | Ticks
    """[x level, y level]"""
    numbering: Floats
    """(4, levels): the number that each level stands for."""
    scale: Normalize


def pad_maps(subject: Subject, canvas: SubFigure) -> Numbers:
    """For each pad, draw a histogram of the corpus's bars, and a map of each attribute."""
    grid, space = subject.grid, subject.space
    in_metre = space.at(grid.metre)
    titles, in_latent_values = zip(*(_axis_title(subject, k) for k in range(CONTROLS)), strict=True)
    latent = np.array(in_latent_values)[:, None]
    ends = np.where(latent, in_metre.latent_limits, grid.asked[:, [0, -1]])
    levels = np.where(latent, grid.latent_levels, grid.asked)
    surfaces = measure(grid.surfaces, space.controls, grid.metre)

    table, rows = canvas.subplots(len(PADS), 3), []
    letters = iter(ascii_lowercase)
    counted = f"Bars of {space.found_from}" if space.found_from else "Training bars"
    for pad, (x, y) in enumerate(PADS):
        counts = in_metre.pad_density[pad]
        # Training bars are always counted on ten levels, however many were decoded.
        bins = levels if grid.steps == STEPS else level_values(ends, STEPS)
        logarithmic = LogNorm(1, max(counts.max(), 10))
        panels = [_Panel(counted, "bars", "bars", counts, bins, logarithmic)]
        for k in (x, y):
            attribute, surface = subject.attributes[k], surfaces[pad, ..., k]
            # Over at least the span asked for, so that a model that barely responds looks flat.
            both = np.append(surface, grid.asked[k])
            linear = Normalize(both.min(), both.max())
            words = subject.attribute(k), attribute.name, attribute.unit
            panels.append(_Panel(*words, surface, levels, linear))
        for axes, (title, column, unit, values, numbering, scale) in zip(
            table[pad], panels, strict=True
        ):
            letter = next(letters)
            mesh = _heat_map(axes, values, scale)
            canvas.colorbar(mesh, ax=axes, label=unit, format="{x:,g}", shrink=0.85)
            home = grid.position[[x, y]] / (grid.steps - 1) * (len(values) - 1)
            dot = axes.plot(*home.clip(0, len(values) - 1), "o", color="white", mec="black")
            axes.set(title=f"{letter}) {title}", xlabel=titles[x], ylabel=titles[y])
            for axis, numbers in ((axes.xaxis, numbering[x]), (axes.yaxis, numbering[y])):
                ticks = range(0, len(numbers), ceil((len(numbers) - 1) / 3))
                (digits,) = verdicts.decimals(numbers[None])
                axis.set_ticks(ticks, [verdicts.shown(numbers[at], digits) for at in ticks])
            panel = letter, column, space.names[x], space.names[y]
            rows += [
                [*panel, i + 1, j + 1, numbering[x, i], numbering[y, j], values[i, j]]
                for i, j in np.ndindex(values.shape)
            ]
    canvas.legend(dot, ["Input"], loc="outside lower center", frameon=False)
    header = "panel measure x_control y_control x_level y_level x y value"
    return Numbers(header.split(), rows)


def _axis_title(subject: Subject, k: int) -> tuple[str, bool]:
    """A control's title, and whether it is numbered in latent values or in what its levels ask."""
    control = subject.space.layout[k]
    if control.tie is Tie.ORDERED:
        return f"{subject.attribute(k)}\n(dimension {control.dimension})", True
    if control.tied and control.tie is not Tie.FOUND:
        return subject.quantity(k), False
    return subject.control(k), not control.tied


def _heat_map(axes: Axes, values: Floats | Ticks, scale: Normalize) -> QuadMesh:
    """Draw values [x, y] as vector squares, which no viewer blurs as it would pixels."""
    edges = np.arange(len(values) + 1) - 0.5
    axes.set(aspect="equal", facecolor="0.92")
    return axes.pcolormesh(edges, edges, values.T, norm=scale, edgecolors="face", linewidth=0.2)


def sweep(grid: Grid, control: int) -> list[Bar]:
    """The bar at each level of one control, with the others at the cell nearest the input."""
    levels = np.tile(grid.nearest_cell, (grid.steps, 1))
    levels[:, control] = range(grid.steps)
    cells = grid.cells[tuple(levels.T)]
    return [Bar.from_array(ticks, grid.metre, grid.source.key) for ticks in cells]


def draw_strip(strip: Sequence[Axes], bars: Sequence[Bar], source: Bar) -> None:
    """Draw each bar in red over its source in grey, with a line on each beat."""
    times = np.array(tick_times(source.metre), dtype=float)
    pitches = [note.pitch for bar in (source, *bars) for note in bar.notes] or [60]
    low, high = min(pitches) - 2, max(pitches) + 2
    named = [pitch for pitch in range(low, high + 1) if pitch % 12 in (0, 7)]
    beats = [float(beat) for beat in accumulate(source.metre.beats)]
    for axes, bar in zip(strip, bars, strict=True):
        axes.vlines(beats, low, high, "0.88", linewidth=0.6, zorder=0)
        for each, colour, width in ((source, "0.75", 5), (bar, "C3", 2.5)):
            start, end, pitch = np.array(each.notes, dtype=int).reshape(-1, 3).T
            axes.hlines(pitch, times[start] + 0.02, times[end] - 0.02, colour, linewidth=width)
        axes.set(xlim=(0, times[-1]), ylim=(low, high), xticks=[], yticks=[])
    strip[0].set_yticks(named, map(note_name, named))


def roll_strip(control: int, subject: Subject, canvas: SubFigure) -> Numbers:
    """Draw a piano roll of the bar at each level of one control."""
    grid, name, attribute = subject.grid, subject.space.names[control], subject.attributes[control]
    bars, times = sweep(grid, control), tick_times(grid.metre)
    gave = measure(bars, attribute.name)[:, 0]
    asks, places = judged([name])[0], verdicts.decimals(grid.asked)[control]
    strip, rows = canvas.subplots(1, grid.steps), []
    draw_strip(strip, bars, grid.source)
    canvas.supxlabel(subject.quantity(control), fontsize="medium")
    strip[0].set_ylabel(subject.control(control))
    keys = strip[0].collections[-2:], ["Input", "Output"]
    canvas.legend(*keys, loc="outside right center", frameon=False)
    for level, (axes, bar, asked) in enumerate(zip(strip, bars, grid.asked[control], strict=True)):
        request = f"Target {verdicts.shown(asked, places)}\n" if asks else ""
        output = f"Output {verdicts.shown(gave[level], places)}"
        axes.set(title=f"Level {level + 1}", xlabel=request + output)
        notes: list[list[object]] = [
            [float(times[start]), float(times[end] - times[start]), pitch]
            for start, end, pitch in bar.notes
        ]
        # A silent bar keeps a row, with no note.
        rows += [[level + 1, asked if asks else "", gave[level], *n] for n in notes or [[""] * 3]]
    return Numbers(["level", "asked", "gave", "start", "length", "pitch"], rows)
