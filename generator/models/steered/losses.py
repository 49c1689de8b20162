"""One training step's losses. A recipe is a set of weights on them."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from generator.analysis.grid import CONTROLS, STEPS, from_levels, to_levels
from generator.models.steered.choice import Guide
from generator.models.steered.cost import variation_cost
from generator.models.steered.encoder import contour_of
from generator.models.steered.network import MeasureVAE
from generator.models.steered.sketch import PLAN_SCALE, PLANNED, Sketch
from generator.music.attributes import measure
from generator.music.bar import REST, TICKS, Floats, Ticks, onsets
from generator.music.likeness import key_pitch_classes
from generator.training.edits import Editor
from generator.training.recipes import Stage

_SAMPLES = 8
_SHARPNESS = 10  # the regulariser's delta

# A steered model's lowest and highest levels, as latent values.
ANCHORS = np.array([[-2.0, 2.0]] * CONTROLS)


@dataclass(frozen=True)
class Objective:
    controls: tuple[str, ...]
    limits: Floats
    """(4, 2): the attributes at the lowest and highest level."""

    def levels(self, bars: Ticks) -> Floats:
        # The bounds keep a freak value from swamping a batch.
        return to_levels(measure(bars, self.controls), self.limits).clip(-STEPS, 4 * STEPS)

    def losses(
        self, network: MeasureVAE, stage: Stage, editor: Editor, noise: torch.Generator
    ) -> dict[str, Tensor]:
        def tensor(array: np.ndarray) -> Tensor:
            return torch.as_tensor(array, dtype=torch.float32, device=network.device)

        def at_levels(latent: Tensor, levels: Floats) -> Tensor:
            return torch.cat([tensor(from_levels(levels, ANCHORS)), latent[:, CONTROLS:]], -1)

        bars = editor.diversify(stage.bars)
        bars[-1] = REST  # users' tunes have silent bars, and the corpus has none
        levels = self.levels(bars)
        mean, log_sigma, _ = network.encoder(bars)
        latent = mean + log_sigma.exp() * torch.randn(
            mean.shape, generator=noise, device=mean.device
        )
        divergence = (mean.square() + (2 * log_sigma).exp() - 1) / 2 - log_sigma
        anchored = "anchor" in stage.weights
        losses = {
            "kl": divergence[:, CONTROLS if anchored else 0 :].sum(-1).mean(),
            "regulariser": order_loss(mean[:, :CONTROLS], tensor(levels)),
            "anchor": (mean[:, :CONTROLS] - tensor(from_levels(levels, ANCHORS)))
            .square()
            .sum(-1)
            .mean(),
        }
        if anchored:
            # Within half a level of its own attributes, a bar should come back as itself.
            near = editor.random.uniform(-0.5, 0.5, levels.shape)
            latent = at_levels(latent, levels + near * (editor.random.random((len(bars), 1)) < 0.7))

        # One pass of the decoder serves all three tasks: reproduce, follow an edit, meet a request.
        edited = editor.edit(bars[: stage.pairs])
        wanted = _wanted_levels(levels[: stage.requests], editor.random)
        requests = at_levels(latent[: stage.requests].detach(), wanted)
        tasks = [
            latent,
            at_levels(latent[: stage.pairs], self.levels(edited)),
            requests.repeat_interleave(_SAMPLES, 0),
        ]
        sizes = [len(task) for task in tasks]
        known = np.concatenate([bars, edited])
        targets = torch.as_tensor(np.pad(known, ((0, sizes[2]), (0, 0))), device=mean.device)
        follow = torch.arange(sum(sizes), device=mean.device) < len(known)
        decoded = network.decoder(torch.cat(tasks), Guide(targets, follow, noise))
        reproduced, followed, sampled = (decoded.log_probability / TICKS).split(sizes)
        losses["reconstruction"] = -reproduced.mean()
        losses["pairs"] = -followed.mean()
        losses["sketch"] = _sketch_loss(decoded.sketch, bars, known)

        if stage.requests:
            samples = decoded.bars[len(known) :].view(-1, _SAMPLES, TICKS).cpu().numpy()
            misses = self.levels(samples) - wanted[:, None]
            sources = bars[: stage.requests, None]
            cost = variation_cost(samples, sources, misses, editor.patterns, self.controls)
            advantage = (cost.mean(1, keepdims=True) - cost) / (cost.std(1, keepdims=True) + 0.1)
            losses["policy"] = -(tensor(advantage).flatten() * sampled).mean()
            losses["entropy"] = -decoded.entropy[len(known) :].mean() / TICKS
            losses["cost"] = tensor(cost).mean()
        return losses


def order_loss(dimensions: Tensor, attributes: Tensor) -> Tensor:
    """The paper's regulariser: any two bars should have each dimension in its attribute's order."""
    apart = (_SHARPNESS * (dimensions[:, None] - dimensions)).tanh()
    return (apart - (attributes[:, None] - attributes).sign()).square().mean((0, 1)).sum()


def _wanted_levels(own: Floats, random: np.random.Generator) -> Floats:
    """Points from all over the grid; some keep part of the bar's own attributes."""
    anywhere = random.uniform(-0.5, STEPS - 0.5, own.shape)
    kept = (random.random((len(own), 1)) < 0.3) & (random.random(own.shape) < 0.5)
    return np.where(kept, own, anywhere)


def _sketch_loss(sketch: Sketch, sources: Ticks, written: Ticks) -> Tensor:
    """The outline should match the encoded bar, and the plan the bar that was written."""
    like, size = sketch.plan, len(sources)
    plan_error = sketch.plan[: len(written)] - like.new_tensor(measure(written, PLANNED))
    surprise = F.binary_cross_entropy_with_logits
    return (
        (plan_error / like.new_tensor(PLAN_SCALE)).square().mean()
        + 0.2 * F.smooth_l1_loss(sketch.contour[:size], like.new_tensor(contour_of(sources)))
        + surprise(sketch.onsets[:size], like.new_tensor(onsets(sources)))
        + surprise(sketch.key[:size], like.new_tensor(key_pitch_classes(sources)))
    )
