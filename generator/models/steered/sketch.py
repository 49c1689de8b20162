"""The decoder's first step: from a latent vector to a sketch of the bar to write."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from generator.analysis.grid import CONTROLS
from generator.models.steered.encoder import MIDDLE
from generator.models.steered.layout import (
    PER_TICK,
    PITCH_SCALE,
    WHOLE_BAR,
    Config,
    mlp,
    split_latent,
)
from generator.music.bar import TICKS

# Whatever the controls are, the decoder plans these totals and counts its way towards them.
PLANNED = ("complexity", "range", "density", "jump")
PLAN_CENTRE = (4.0, 9.0, 8.0, 3.0)
PLAN_SCALE = (3.0, 4.0, 3.0, 1.5)


class Sketch(NamedTuple):
    context: Tensor  # (B, bar)
    ticks: Tensor  # (B, 24, tick)
    plan: Tensor  # (B, 4): the totals in `PLANNED`
    onsets: Tensor  # (B, 24): logits of where the encoded bar had onsets
    contour: Tensor  # (B, 24): its pitch at each tick
    key: Tensor  # (B, 12): logits of the pitch classes that suit it


class Sketcher(nn.Module):
    def __init__(self, config: Config) -> None:
        super().__init__()
        tick, bar = config.tick, config.bar
        self.read_tick = mlp(PER_TICK, 2 * tick, tick)
        self.read_ticks = nn.Linear(TICKS * PER_TICK, bar // 2)
        self.read_controls = mlp(CONTROLS, bar // 2, bar // 2)
        self.context = mlp(WHOLE_BAR + bar, bar, bar)
        self.plan = nn.Linear(CONTROLS + bar, len(PLANNED))
        self.outline = nn.Linear(PER_TICK + tick, 2)
        self.key = mlp(WHOLE_BAR, bar, 12)

    def forward(self, latent: Tensor) -> Sketch:
        controls, whole, local = split_latent(latent)
        ticks = self.read_tick(local)
        parts = [self.read_controls(controls), whole, 0.3 * self.read_ticks(local.flatten(1))]
        context = self.context(torch.cat(parts, -1))
        plan = self.plan(torch.cat([controls, 0.3 * context], -1))
        plan = plan * plan.new_tensor(PLAN_SCALE) + plan.new_tensor(PLAN_CENTRE)
        onsets, contour = self.outline(torch.cat([local, ticks], -1)).unbind(-1)
        contour = contour * PITCH_SCALE + MIDDLE
        return Sketch(context, ticks, plan, 3 * onsets, contour, self.key(whole))
