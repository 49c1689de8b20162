"""All that the rest of the program knows of a network."""

from typing import Protocol

from generator.music.bar import Floats, Ticks
from generator.music.context import Requests
from generator.music.shape import Shape


class Network(Protocol):
    """Bars to latent vectors and back."""

    shape: Shape
    reads: frozenset[str]
    """The parts of a context that can change its answers. Bars alike in those share a grid."""
    conditions: tuple[str, ...]
    """The attributes that its decoder is conditioned on: the last columns of its latents."""

    def encode(self, requests: Requests) -> Floats:
        """Latent means (n, d). The metre may decide d."""
        ...

    def decode(self, latents: Floats, requests: Requests) -> Ticks:
        """Latents (n, d) to bars (n, ticks), with no randomness. Of each request it uses the metre
        and the context, and never the bar."""
        ...
