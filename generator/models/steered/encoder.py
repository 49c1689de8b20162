"""From a bar to a distribution over latent vectors. In shapes, B is the batch."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from generator.analysis.grid import CONTROLS
from generator.models.steered.layout import PER_TICK, PITCH_SCALE, WHOLE_BAR, Config, mlp
from generator.music.bar import (
    BEATS,
    HIGHEST,
    LOWEST,
    PITCHES,
    REST,
    TICKS,
    TICKS_PER_BEAT,
    Floats,
    Ticks,
    last_struck,
)

MIDDLE = (LOWEST + HIGHEST) / 2
_FIRST_LOG_SIGMA = -3.0


def contour_of(bars: Ticks) -> Floats:
    """The pitch at each tick. A silent bar lies in the middle of the range."""
    pitches = last_struck(bars)
    return np.where(pitches < 0, MIDDLE, pitches)


class Encoded(NamedTuple):
    mean: Tensor  # (B, 256)
    log_sigma: Tensor  # (B, 256)
    layers: dict[str, Tensor]  # (B, width) each, for probes


class Encoder(nn.Module):
    """Reads ticks, then beats with a bidirectional GRU, then the whole bar."""

    def __init__(self, config: Config) -> None:
        super().__init__()
        tick, beat, bar = config.tick, config.beat, config.bar
        self.token = nn.Embedding(PITCHES + 2, tick)
        self.numbers = nn.Linear(5, tick)
        self.position = nn.Parameter(torch.zeros(TICKS, tick))
        self.read_tick = mlp(tick, 2 * tick, tick)
        self.read_beats = nn.GRU(
            TICKS_PER_BEAT * tick, beat // 2, batch_first=True, bidirectional=True
        )
        self.read_bar = nn.Sequential(mlp(BEATS * beat + 3 * tick + 15, bar, bar), nn.SiLU())
        self.bar_latent = nn.Linear(bar + 3 * tick + 15, 2 * (CONTROLS + WHOLE_BAR))
        self.tick_latent = nn.Linear(tick + 5, 2 * PER_TICK)

    def forward(self, bars: Ticks) -> Encoded:
        device = self.position.device
        ticks = torch.as_tensor(bars, device=device)  # (B, 24)
        struck = (ticks >= 0).float()
        pitch = self.position.new_tensor((contour_of(bars) - MIDDLE) / PITCH_SCALE)
        interval = pitch.diff(prepend=pitch[:, :1])
        numbers = torch.stack(
            [struck, (ticks == REST).float(), pitch, interval, interval.abs()], -1
        )
        tokens = torch.where(ticks >= 0, ticks - LOWEST, ticks) - REST

        tick = self.read_tick(0.3 * self.token(tokens) + self.numbers(numbers) + self.position)
        beats, _ = self.read_beats(tick.reshape(len(bars), BEATS, -1))  # (B, 4, beat)

        # Sums, means and extremes are slow for a GRU to learn and free to pool.
        def over_notes(values: Tensor) -> Tensor:
            return (values * struck[..., None]).sum(1) / struck.sum(1, keepdim=True).clamp(min=1)

        pitch_classes = over_notes(F.one_hot(ticks % 12, 12).float()) > 0
        extremes = torch.stack([pitch.amin(1), pitch.amax(1), over_notes(numbers)[:, -1]], -1)
        pools = [tick.sum(1) / TICKS_PER_BEAT, tick.amax(1), over_notes(tick)]
        pooled = torch.cat([*pools, pitch_classes, extremes], -1)
        bar = self.read_bar(torch.cat([beats.flatten(1), pooled], -1))  # (B, bar)

        bar_halves = self.bar_latent(torch.cat([bar, pooled], -1)).chunk(2, -1)
        tick_halves = self.tick_latent(torch.cat([tick, numbers], -1)).chunk(2, -1)
        mean, log_sigma = (
            torch.cat([whole, each.flatten(1)], -1)
            for whole, each in zip(bar_halves, tick_halves, strict=True)
        )
        layers = {"Encoder ticks": tick.mean(1), "Encoder beats": beats.mean(1), "Encoder bar": bar}
        return Encoded(mean, log_sigma + _FIRST_LOG_SIGMA, layers)
