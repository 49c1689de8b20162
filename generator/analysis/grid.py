"""A model's controls and its grid of variations, as plain arrays.

A control is a direction in latent space with two limits. Four make two pads: controls 0 and 1 are
the first pad's x and y, controls 2 and 3 the second's. Levels count from 0 here, and from 1
wherever people see them.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Any, NamedTuple

import numpy as np

from generator.display import Displayed
from generator.music.attributes import measure
from generator.music.bar import LOWEST, Bar, Flags, Floats, Ticks, pulses
from generator.music.context import Request
from generator.music.metre import MetreOrSpan

CONTROLS = 4
STEPS = 10
PADS = ((0, 1), (2, 3))


def to_levels(values: Floats, limits: Floats, steps: int = STEPS) -> Floats:
    """Values (..., 4) as fractional levels: 0 at the low limit, `steps` - 1 at the high one."""
    low, high = limits.T
    return (values - low) / (high - low) * (steps - 1)


def from_levels(levels: Floats, limits: Floats) -> Floats:
    """The values at levels (..., 4) of a ten-step grid: the inverse of `to_levels`."""
    low, high = limits.T
    return low + levels / (STEPS - 1) * (high - low)


def level_values(limits: Floats, steps: int = STEPS) -> Floats:
    """Evenly spaced values between limits (4, 2), as (4, steps)."""
    return np.linspace(limits[:, 0], limits[:, 1], steps, axis=1)


def asked_values(limits: Floats, whole: Sequence[bool] | Flags, steps: int = STEPS) -> Floats:
    """(4, steps): `level_values`, rounded for each attribute that takes only `whole` numbers."""
    even = level_values(limits, steps)
    return np.where(np.array(whole)[:, None], whole_numbers(even), even)


class Tie(StrEnum):
    """What links a control to its attribute."""

    ANCHORED = "anchored"
    """Training pinned the dimension to the attribute's own values."""
    ORDERED = "ordered"
    """The dimension rises with the attribute, by a regulariser or by its author's word."""
    FOUND = "found"
    """A direction found after training, by regression on a corpus."""
    TOLD = "told"
    """A condition: the decoder is told the attribute, which is no part of the latent."""
    NONE = "none"
    """Nothing: an untrained dimension stands in for the attribute, for comparison."""
    NUMBERED = "numbered"
    """Nothing: the user chose the dimension. It is shown with the attribute it best predicts."""


class Control(NamedTuple):
    """One side of a pad: the attribute that is measured along it, and what it moves."""

    attribute: str
    tie: Tie
    dimension: int | None
    """None for a found direction. A condition's is negative: they follow the latent's own."""

    @property
    def name(self) -> str:
        return f"dimension_{self.dimension}" if self.tie is Tie.NUMBERED else self.attribute

    @property
    def moves(self) -> str:
        """What the control moves, in words such as `dimension 3` or `a condition`."""
        kinds = {Tie.FOUND: "a found direction", Tie.TOLD: "a condition"}
        return kinds.get(self.tie, f"dimension {self.dimension}")

    @property
    def tied(self) -> bool:
        """Whether the control is meant to move its attribute."""
        return self.tie not in (Tie.NONE, Tie.NUMBERED)


class Directions(NamedTuple):
    """The four controls in a latent space of d dimensions."""

    moves: Floats
    """(4, d): what one unit of each control adds to a latent."""
    readout: Floats
    """(d, 4): the weights of the linear map from a latent to the controls."""
    offset: Floats
    """(4,): that map's intercept."""

    def read(self, latents: Floats) -> Floats:
        """The four controls' values (..., 4) at latents (..., d)."""
        return latents @ self.readout + self.offset

    def move(self, latents: Floats, wanted: Floats) -> Floats:
        """The latents, moved along the directions from their own values to `wanted` (..., 4)."""
        # `@` would wake BLAS's threads, which then spin for as long as the decoder needs the cores.
        moved = np.einsum("...c,cd->...d", wanted - self.read(latents), self.moves)
        moved += latents
        return moved


@dataclass(frozen=True, repr=False)
class Axes:
    """The four controls in one metre, with histograms of the training bars along them."""

    directions: Directions
    latent_limits: Floats
    """(4, 2): what `directions` read at each control's lowest and highest level."""
    attribute_limits: Floats
    """(4, 2): what those levels ask for, in the attribute's own unit."""
    whole: Flags
    """(4,): whether the attribute takes only whole numbers, and so is asked only for those."""
    snapped: Flags
    """(4,): whether a level's latent value follows that rounding, or keeps an even spacing."""
    pad_density: Ticks
    """(2, STEPS, STEPS): training bars by [pad, x level, y level] of their latent."""
    attribute_density: Ticks
    """(STEPS, STEPS, STEPS, STEPS): training bars by the levels of their attributes."""

    def __post_init__(self) -> None:
        limits = np.stack([self.latent_limits, self.attribute_limits]).reshape(2, CONTROLS, 2)
        if not (
            (np.abs(np.diff(limits)) > 0).all()
            and self.pad_density.shape == (len(PADS), STEPS, STEPS)
            and self.attribute_density.shape == (STEPS,) * CONTROLS
        ):
            raise ValueError("These do not describe a grid of four controls.")

    def asked(self, steps: int = STEPS) -> Floats:
        """(4, steps): the attribute value that each level asks for. Neighbours may be equal."""
        return asked_values(self.attribute_limits, self.whole, steps)

    def latent_levels(self, steps: int = STEPS) -> Floats:
        """(4, steps): what `directions` read at each level."""
        levels = to_levels(self.asked(steps).T, self.attribute_limits)
        even = level_values(self.latent_limits, steps)
        return np.where(self.snapped[:, None], from_levels(levels, self.latent_limits).T, even)

    def asking_as(self, other: "Axes", tied: Flags) -> "Axes":
        """These axes, rescaled so that each level asks for the same attribute value as `other`'s.

        A `tied` control's latent limits follow the new requests. Any other keeps its own.
        """
        ends = to_levels(other.attribute_limits.T, self.attribute_limits).T  # in the old levels
        moved = np.where(tied[:, None], ends, [0, STEPS - 1])
        pads = zip(self.pad_density, PADS, strict=True)
        return replace(
            self,
            latent_limits=from_levels(moved.T, self.latent_limits).T,
            attribute_limits=other.attribute_limits,
            whole=other.whole,
            snapped=self.snapped & other.whole,
            pad_density=np.stack([_rebinned(counts, moved[list(pad)]) for counts, pad in pads]),
            attribute_density=_rebinned(self.attribute_density, ends),
        )

    def similar_bars(self, values: Floats) -> Ticks:
        """How many training bars lie within a level, on every control, of attributes (..., 4)."""
        # A margin of two lets values beyond the grid land on a level with nothing near it.
        counts = np.pad(self.attribute_density, 2)
        for axis in range(CONTROLS):
            counts = counts + np.roll(counts, 1, axis) + np.roll(counts, -1, axis)
        levels = np.rint(to_levels(values, self.attribute_limits)).astype(int)
        return counts[tuple(np.moveaxis(np.clip(levels + 2, 0, STEPS + 3), -1, 0))]


def _rebinned(counts: Ticks, ends: Floats) -> Ticks:
    """A histogram on new levels. `ends` gives each axis's new first and last, in old levels.

    A checkpoint keeps no bars, so the bars in an old bin are taken to be spread evenly over it.
    """
    for axis, (first, last) in enumerate(ends):
        edges = first + (last - first) * (np.arange(1, STEPS) - 0.5) / (STEPS - 1)
        share_below = (edges[:, None] + 0.5 - np.arange(STEPS)).clip(0, 1)
        along = np.moveaxis(counts, axis, -1)
        below = np.rint(along @ share_below.T).astype(np.int64)
        along = np.diff(below, prepend=0, append=along.sum(-1, keepdims=True))
        counts = np.moveaxis(along, -1, axis)
    return counts


def whole_numbers(asked: Floats) -> Floats:
    """Rising rows (..., steps), rounded half up. A row's ends never round to one number."""
    rounded = np.floor(asked + 0.5) + 0.0
    rounded[..., -1] = np.maximum(rounded[..., -1], rounded[..., 0] + 1)
    return rounded


@dataclass(frozen=True)
class Space:
    """A model's four controls, with their axes in each metre that it takes."""

    layout: tuple[Control, ...]
    axes: Mapping[MetreOrSpan, Axes]
    found_from: str | None = None
    """The name of the corpus from which any controls were set after training."""
    failing: tuple[str, ...] = ()
    """The found directions that ran backwards on held-out bars."""
    falling: tuple[str, ...] = ()
    """The numbered controls whose attribute falls, in the corpus, as their dimension rises."""

    def __post_init__(self) -> None:
        if len(set(self.controls)) != CONTROLS or not self.axes:
            raise ValueError("These do not describe a grid of four controls.")

    @property
    def controls(self) -> tuple[str, ...]:
        """The attribute that is measured along each control."""
        return tuple(control.attribute for control in self.layout)

    @property
    def names(self) -> tuple[str, ...]:
        """As `controls`, but `dimension_17` for one that was chosen by number."""
        return tuple(control.name for control in self.layout)

    @property
    def dimensions(self) -> list[int]:
        """The latent dimensions that are on the pads."""
        own = (each.dimension for each in self.layout if each.tie is not Tie.TOLD)
        return [dimension for dimension in own if dimension is not None]

    def metre_for(self, metre: MetreOrSpan) -> MetreOrSpan | None:
        """The model's own metre for such a bar: itself, or one of the same pulses (2/2 as 4/4)."""
        alike = (own for own in self.axes if pulses(own) == pulses(metre))
        return metre if metre in self.axes else next(alike, None)

    def at(self, metre: MetreOrSpan) -> Axes:
        """The axes for bars of this metre."""
        return self.axes[self.metre_for(metre) or metre]

    def asking_as(self, main: "Space") -> "Space":
        """This space with levels that ask for what `main`'s do, in every metre that both have."""
        tied = np.array([control.tied for control in self.layout])
        axes = {
            metre: own.asking_as(main.at(metre), tied) if main.metre_for(metre) else own
            for metre, own in self.axes.items()
        }
        return replace(self, axes=axes)

    def __repr__(self) -> str:
        return f"<Space: {', '.join(self.names)}>"


@dataclass(frozen=True)
class Grid(Displayed):
    """What one model decoded from one input bar. All bars are at the input's own pitch."""

    request: Request
    reconstruction: Bar
    """The input through encoder and decoder with no control moved."""
    cells: Ticks
    """(steps, steps, steps, steps, ticks), indexed by the four levels."""
    surfaces: Ticks
    """(2, steps, steps, ticks): each pad's cells with the other pad at the input's exact values."""
    position: Floats
    """(4,): the input's own levels, which may be fractional or off the grid."""
    latent_levels: Floats
    """(4, steps): the latent value at each level."""
    asked: Floats
    """(4, steps): the attribute value that each level asks for."""
    lowest: int
    """The lowest of the usual 30 pitches, moved back by `shift`. A site spells pitches from it."""
    space: Space | None = None
    """Its model's controls."""

    @property
    def source(self) -> Bar:
        return self.request.bar

    @property
    def steps(self) -> int:
        return self.cells.shape[0]

    @property
    def metre(self) -> MetreOrSpan:
        return self.source.metre

    @property
    def heard(self) -> int:
        """How many ticks are played. In a short bar, every cell is silent after them."""
        return self.request.context.heard

    @property
    def nearest_cell(self) -> tuple[int, ...]:
        """The levels of the cell that is nearest to the input."""
        return tuple(np.rint(self.position).astype(int).clip(0, self.steps - 1).tolist())

    @property
    def shift(self) -> int:
        """Semitones that were added to bring the input within the model's pitches."""
        return LOWEST - self.lowest

    def rows(self) -> list[dict[str, Any]]:
        """A row for each cell, for `pandas.DataFrame`: its levels from 1, what they ask for, its
        attributes and its ticks."""
        assert self.space
        names, controls = self.space.names, self.space.controls
        levels = np.indices(self.cells.shape[:-1]).reshape(CONTROLS, -1)
        bars = self.cells.reshape(levels.shape[1], -1)
        columns = dict(zip(names, levels + 1, strict=True))
        for name, asked, level in zip(names, self.asked, levels, strict=True):
            if name in controls:
                columns[f"asked_{name}"] = asked[level]
        for name, values in zip(controls, measure(bars, controls, self.metre).T, strict=True):
            columns[f"measured_{name}"] = values
        rows = zip(*(each.tolist() for each in (*columns.values(), bars)), strict=True)
        return [dict(zip([*columns, "ticks"], row, strict=True)) for row in rows]

    def __repr__(self) -> str:
        return f"<Grid: {self.steps**CONTROLS:,} cells from {self.source!r}>"


@dataclass(frozen=True)
class ModelGrids:
    """One model's grids for a site, with its name and description."""

    name: str
    label: str
    """The text on the page's model switch. Two models of one recipe have the same label."""
    lesson: str
    """One sentence: what was done to this model, and what to expect of it."""
    space: Space
    grids: tuple[Grid | None, ...]
    """One for each input bar: None where the model does not take the bar."""
    reasons: tuple[str | None, ...]
    """For each input bar that the model was given and could not take, why."""
