"""What the figures are drawn from, and what each one gives back."""

from functools import cached_property
from typing import NamedTuple

from matplotlib.figure import Figure

from generator.analysis.grid import Grid, ModelGrids
from generator.music.attributes import find_attributes, measure
from generator.music.bar import Floats
from generator.site.wording import control_labels


class Plot(NamedTuple):
    name: str
    figure: Figure
    header: list[str]
    rows: list[list[object]]


class Subject:
    """One model's grid for one bar, with the words that the pages use for it."""

    def __init__(self, model: ModelGrids, grid: Grid) -> None:
        self.model, self.grid, self.space = model, grid, model.space
        self.labels = control_labels(model.space)
        self.attributes = find_attributes(model.space.controls)

    @cached_property
    def values(self) -> Floats:
        return measure(self.grid.cells, self.space.controls, self.grid.metre)

    def quantity(self, control: int) -> str:
        """A control's attribute, with its unit."""
        attribute = self.attributes[control]
        plain = attribute.unit in attribute.label
        return attribute.label if plain else f"{attribute.label} ({attribute.unit})"

    def figure(self, title: str, width: float, height: float) -> Figure:
        figure = Figure((width, height), layout="constrained")
        figure.suptitle(f"{self.model.name}: {title}")
        return figure
