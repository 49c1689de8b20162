"""All that the rest of the program knows of a network."""

from collections.abc import Sequence
from typing import Protocol

from generator.music.bar import Floats, Ticks
from generator.music.metre import Metre


class Network(Protocol):
    """Bars to latent vectors and back. `scales` holds each row's `Key.scale`."""

    metres: Sequence[Metre]
    pitches: range

    def encode(self, bars: Ticks, metre: Metre, scales: Ticks) -> Floats:
        """Bars (n, ticks) to latent means (n, d). The metre may decide d."""
        ...

    def decode(self, latents: Floats, metre: Metre, scales: Ticks) -> Ticks:
        """Latents (n, d) to bars (n, ticks), with no randomness."""
        ...
