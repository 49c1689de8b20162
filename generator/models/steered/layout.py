"""The network's sizes, and how its latent vector is laid out."""

from dataclasses import dataclass

from torch import Tensor, nn

from generator.analysis.grid import CONTROLS
from generator.music.bar import TICKS

# After the controls come dimensions for the whole bar, then a few for each tick. Giving every tick
# its own lets the decoder keep the parts of a bar that the controls did not ask it to change.
LATENT = 256
PER_TICK = 9
WHOLE_BAR = LATENT - CONTROLS - TICKS * PER_TICK

# Pitches enter and leave the network in units of this many semitones, to keep them near 1.
PITCH_SCALE = 6.0


@dataclass(frozen=True)
class Config:
    """Layer widths. They travel in the checkpoint."""

    tick: int = 32
    beat: int = 96
    note: int = 96
    bar: int = 128


def split_latent(latent: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """(B, 256) as controls (B, 4), whole-bar dimensions (B, 36) and tick dimensions (B, 24, 9)."""
    controls, whole, ticks = latent.split([CONTROLS, WHOLE_BAR, TICKS * PER_TICK], -1)
    return controls, whole, ticks.unflatten(-1, (TICKS, PER_TICK))


def tick_of_dimension(dimension: int) -> int | None:
    """The tick that a latent dimension belongs to, if any."""
    tick = (dimension - CONTROLS - WHOLE_BAR) // PER_TICK
    return tick if tick >= 0 else None


def mlp(inputs: int, hidden: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(inputs, hidden), nn.SiLU(), nn.Linear(hidden, outputs))
