"""A trained model as its users meet it: bars in, variations out."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from generator.analysis.findings import Findings
from generator.analysis.grid import (
    CONTROLS,
    PADS,
    STEPS,
    Grid,
    Space,
    from_levels,
    level_values,
    to_levels,
)
from generator.errors import LatentPadsError
from generator.models.steered.network import MeasureVAE
from generator.music.attributes import measure
from generator.music.bar import LOWEST, Bar, Floats, Ticks, shift_into_range, transpose

_ROWS_AT_ONCE = 20_000


@dataclass(frozen=True)
class Latent:
    """A point in a model's latent space."""

    vector: Floats
    """256 numbers, of which the first four are the controls."""
    shift: int
    """Semitones added to bring the bar within the model's pitches. Decoding takes them off."""
    space: Space

    def with_levels(self, **levels: float) -> Self:
        """The same point with some controls set, from level 1 to 10: `with_levels(density=8)`."""
        vector = self.vector.copy()
        for name, level in levels.items():
            if name not in self.space.controls:
                known = ", ".join(self.space.controls)
                raise LatentPadsError(f"This model has no control '{name}', only {known}.")
            index = self.space.controls.index(name)
            vector[index] = from_levels(np.array(level - 1), self.space.latent_limits[index])
        return replace(self, vector=vector)


@dataclass(frozen=True)
class Model:
    network: MeasureVAE
    space: Space
    findings: Findings

    def encode(self, bar: Bar) -> Latent:
        shift = shift_into_range(bar)
        return Latent(self.network.encode(transpose(bar.array, shift)), shift, self.space)

    def decode(self, latent: Latent) -> Bar:
        return Bar.from_array(transpose(self.network.decode(latent.vector), -latent.shift))

    def grid(self, bar: Bar, steps: int = STEPS) -> Grid:
        """Decode every combination of levels, keeping the rest of the bar's latent."""
        latent = self.encode(bar)
        own = latent.vector[:CONTROLS]
        levels = level_values(self.space.latent_limits, steps)
        cells = np.stack(np.meshgrid(*levels, indexing="ij"), -1)
        surfaces = np.tile(own, (len(PADS), steps, steps, 1))
        for surface, (x, y) in zip(surfaces, PADS, strict=True):
            surface[..., x], surface[..., y] = levels[x, :, None], levels[y]
        # An attribute such as register moves when the bar is moved back to its own pitch.
        as_written, as_encoded = measure(
            np.stack([bar.array, transpose(bar.array, latent.shift)]), self.space.controls
        )
        asked = level_values(self.space.attribute_limits, steps)
        return Grid(
            source=bar,
            reconstruction=self.decode(latent),
            cells=self._vary(latent, cells),
            surfaces=self._vary(latent, surfaces),
            position=to_levels(own, self.space.latent_limits, steps),
            latent_levels=levels,
            asked=asked + (as_written - as_encoded)[:, None],
            lowest=LOWEST - latent.shift,
        )

    def _vary(self, latent: Latent, controls: Floats) -> Ticks:
        rows = controls.reshape(-1, CONTROLS)
        bars = []
        for start in range(0, len(rows), _ROWS_AT_ONCE):
            part = rows[start : start + _ROWS_AT_ONCE]
            vectors = np.tile(latent.vector.astype(np.float32), (len(part), 1))
            vectors[:, :CONTROLS] = part
            bars.append(transpose(self.network.decode(vectors), -latent.shift))
        return np.concatenate(bars).reshape(*controls.shape[:-1], -1)
