"""A model's grid of variations, as plain arrays.

Four controls make two pads: controls 0 and 1 are the first pad's x and y, controls 2 and 3 the
second's. Levels count from 0 here, and from 1 wherever people see them.
"""

from dataclasses import dataclass, replace

import numpy as np

from generator.music.bar import Bar, Floats, Ticks

CONTROLS = 4
STEPS = 10
PADS = ((0, 1), (2, 3))
RECIPE_NAMES = ("steered", "paper", "plain")


def to_levels(values: Floats, limits: Floats, steps: int = STEPS) -> Floats:
    """Where values (..., 4) fall between limits (4, 2): 0 at the lower, steps - 1 at the upper."""
    low, high = limits.T
    return (values - low) / (high - low) * (steps - 1)


def from_levels(levels: Floats, limits: Floats) -> Floats:
    """The values at levels (..., 4) of a ten-step grid."""
    low, high = limits.T
    return low + levels / (STEPS - 1) * (high - low)


def level_values(limits: Floats, steps: int = STEPS) -> Floats:
    """The value at each level of each control, (4, steps)."""
    return np.linspace(limits[:, 0], limits[:, 1], steps, axis=1)


@dataclass(frozen=True)
class Space:
    """What a model's four controls mean, and where its training bars lie among them."""

    recipe: str
    controls: tuple[str, ...]
    latent_limits: Floats
    """(4, 2): each control's latent value at its lowest and highest level."""
    attribute_limits: Floats
    """(4, 2): what those levels ask for, in the attribute's own unit."""
    pad_density: Ticks
    """(2, STEPS, STEPS): training bars by [pad, x level, y level] of their latent."""
    attribute_density: Ticks
    """(STEPS, STEPS, STEPS, STEPS): training bars by the levels of their attributes."""

    def __post_init__(self) -> None:
        limits = np.stack([self.latent_limits, self.attribute_limits]).reshape(2, CONTROLS, 2)
        if not (
            self.recipe in RECIPE_NAMES
            and len(set(self.controls)) == CONTROLS
            and (np.diff(limits) > 0).all()
            and self.pad_density.shape == (len(PADS), STEPS, STEPS)
            and self.attribute_density.shape == (STEPS,) * CONTROLS
        ):
            raise ValueError("These do not describe a grid of four controls.")

    @property
    def has_musical_units(self) -> bool:
        """Whether training anchored the latent values to the attributes themselves."""
        return self.recipe == "steered"

    def similar_bars(self, values: Floats) -> Ticks:
        """How many training bars lie within a level, on every control, of attributes (..., 4)."""
        # A margin of two lets values beyond the grid land on a level with nothing near it.
        counts = np.pad(self.attribute_density, 2)
        for axis in range(CONTROLS):
            counts = counts + np.roll(counts, 1, axis) + np.roll(counts, -1, axis)
        levels = np.rint(to_levels(values, self.attribute_limits)).astype(int)
        return counts[tuple(np.moveaxis(np.clip(levels + 2, 0, STEPS + 3), -1, 0))]


@dataclass(frozen=True)
class Grid:
    """What one model decoded from one input bar. All bars are at the input's own pitch."""

    source: Bar
    reconstruction: Bar
    """The input through encoder and decoder with no control moved."""
    cells: Ticks
    """(steps, steps, steps, steps, 24), indexed by the four levels."""
    surfaces: Ticks
    """(2, steps, steps, 24): each pad's cells with the other pad at the input's exact values."""
    position: Floats
    """(4,): the input's place in levels, which may be fractional or off the grid."""
    latent_levels: Floats
    """(4, steps): the latent value at each level."""
    asked: Floats
    """(4, steps): the attribute value that each level asks for."""
    lowest: int
    """The lowest pitch that a variation can have; `codes` spells bars from it."""

    @property
    def steps(self) -> int:
        return self.cells.shape[0]

    def misses(self, values: Floats) -> Floats:
        """How far the cells' attributes, (steps, ..., 4), are from the request, in levels."""
        requested = np.moveaxis(np.indices(self.cells.shape[:-1]), 0, -1)
        return to_levels(values, self.asked[:, [0, -1]], self.steps) - requested


@dataclass(frozen=True)
class ModelGrids:
    """One model's part in a site: a grid for each input bar."""

    name: str
    space: Space
    grids: tuple[Grid, ...]

    def judged_by(self, main: "ModelGrids", index: int) -> Grid:
        """A bar's grid as it answers to `main`'s pads, which may name other attributes."""
        if self.space.controls == main.space.controls:
            return self.grids[index]
        return replace(self.grids[index], asked=main.grids[index].asked)
