"""The network's sizes, its latent vector, and what it is told about each metre.

In shapes, B is the batch, P the pulses of a bar and T = 6 P its ticks.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from generator.analysis.grid import CONTROLS
from generator.models.layers import Linear
from generator.music.bar import HIGHEST, LOWEST, METRES, TICKS_PER_PULSE, Floats, tick_count
from generator.music.metre import Metre
from generator.music.rhythm import accents, is_quarter, onset_weights

# A latent is the controls, then dimensions for the whole bar, then a few for each tick: 256 in 4/4.
# Giving every tick its own lets the decoder keep what the controls did not ask it to change.
WHOLE_BAR, PER_TICK = 36, 9
MOST_TICKS = max(map(tick_count, METRES))
MOST_PULSES = MOST_TICKS // TICKS_PER_PULSE

# Pitches enter and leave the network in units of this many semitones from the middle of its range.
PITCH_SCALE, MIDDLE = 6.0, (LOWEST + HIGHEST) / 2

_WIDEST = 13  # wider intervals share this one's entries in the learned tables
INTERVALS = 2 * _WIDEST + 1

TICK_FEATURES, METRE_FEATURES = 2 * TICKS_PER_PULSE + 4, 4


@dataclass(frozen=True)
class Config:
    """The widths of the layers that work on a tick, a beat, a note and a bar."""

    tick: int = 32
    beat: int = 96
    note: int = 96
    bar: int = 128
    any_metre: bool = True  # False in checkpoints of format 1
    hears_context: bool = True  # False in formats 1 and 2


class MetreFeatures(NamedTuple):
    """What the network is told of a batch's metres. Padding past a bar's end is all zero."""

    mask: Tensor  # (B, T): 1 within the bar
    weights: Tensor  # (B, T): what an onset adds to complexity
    ticks: Tensor  # (B, T, TICK_FEATURES)
    bar: Tensor  # (B, METRE_FEATURES)

    def shortened(self, heard: Tensor) -> "MetreFeatures":
        """The features with each bar masked after its first `heard` (B,) ticks."""
        mask = self.mask * (torch.arange(self.mask.shape[1]).to(heard) < heard[:, None])
        return self._replace(mask=mask, weights=self.weights * mask)


class MetreEncoding(nn.Module):
    """A fixed encoding of metres by pulse and accent, so rare ones learn from common ones."""

    table: Tensor  # (metres, MOST_TICKS, 2 + TICK_FEATURES)

    def __init__(self) -> None:
        super().__init__()
        table = np.stack([_metre_table(metre) for metre in METRES])
        self.register_buffer("table", torch.tensor(table, dtype=torch.float32), persistent=False)

    def forward(self, metre: Tensor, width: int) -> MetreFeatures:
        table = self.table[:, :width]
        mask, dotted = table[..., 0], table[..., 2 + TICKS_PER_PULSE]
        pulses = mask.sum(1) / TICKS_PER_PULSE
        bar = torch.stack([pulses / 4, 1 / pulses, dotted.sum(1) / pulses, dotted.sum(1) / 2], -1)
        return MetreFeatures(*(part[metre] for part in (mask, table[..., 1], table[..., 2:], bar)))


def _metre_table(metre: Metre) -> Floats:
    """(MOST_TICKS, 2 + TICK_FEATURES): each tick's mask, onset weight and features."""
    pulse, offset = np.divmod(np.arange(tick_count(metre)), TICKS_PER_PULSE)
    is_dotted = ~is_quarter(metre)[pulse]
    one_hot = np.eye(2 * TICKS_PER_PULSE)[np.where(is_dotted, TICKS_PER_PULSE + offset, offset)]
    weights, pulses_left = onset_weights(metre), pulse[-1] + 1 - pulse
    features = [one_hot, weights, accents(metre) / 4, 1 / pulses_left, pulses_left / 4]
    columns = [np.ones(len(pulse)), weights, *features]
    return np.pad(np.column_stack(columns), ((0, MOST_TICKS - len(pulse)), (0, 0)))


def split_latent(latent: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Controls (B, 4), whole-bar dimensions (B, 36) and tick dimensions (B, T, 9)."""
    first = CONTROLS + WHOLE_BAR
    ticks = latent[:, first:].reshape(-1, (latent.shape[1] - first) // PER_TICK, PER_TICK)
    return latent[:, :CONTROLS], latent[:, CONTROLS:first], ticks


def onsets_first(struck: Tensor) -> Tensor:
    """(B, T): tick indices, sorted so that the onsets come first, in order."""
    ticks = torch.arange(struck.shape[1], device=struck.device)
    return (ticks + MOST_TICKS * (~struck).float()).sort(-1).indices


def interval_index(interval: Tensor) -> Tensor:
    """Each interval's row in a learned table of `INTERVALS` rows."""
    return (interval.clamp(-_WIDEST, _WIDEST) + _WIDEST).long()


def mlp(inputs: int, hidden: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(Linear(inputs, hidden), nn.SiLU(), Linear(hidden, outputs))
