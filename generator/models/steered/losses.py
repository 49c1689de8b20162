"""The steered recipe: imitate pairs of bars, and then learn from the decoder's own samples."""

from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from generator.corpus.edits import Editor
from generator.models.objective import Objective, Task
from generator.models.steered.choice import Guided
from generator.models.steered.cost import Rhythms, variation_cost
from generator.models.steered.critic import Critic
from generator.models.steered.encoder import contour_of
from generator.models.steered.layout import CONTROLS
from generator.models.steered.lessons import TOP_LEVEL, Lessons, Requests
from generator.models.steered.network import SteeredVAE
from generator.models.steered.sketch import PLAN_SCALE, PLANNED, Sketch
from generator.music.attributes import measure
from generator.music.bar import (
    LOWEST,
    METRES,
    REST,
    TICKS_PER_PULSE,
    BarSet,
    Floats,
    Ticks,
    onsets,
)
from generator.music.likeness import key_pitch_classes
from generator.music.metre import COMMON_TIME, Metre
from generator.music.rhythm import pulse_patterns

_SAMPLES = 8


class Stage(NamedTuple):
    learning_rate: float
    weights: dict[str, float]
    reproduced: int
    pairs: tuple[int, int]
    """With edited targets, and with real ones."""
    requests: tuple[int, int, int] | None
    """Typical, near the source, and anywhere."""


_ALWAYS = {"kl": 0.001, "anchor": 1, "sketch": 1}
IMITATING = Stage(4e-3, {**_ALWAYS, "reconstruction": 1, "pairs": 1}, 64, (48, 96), None)
SAMPLING = Stage(
    2e-3,
    {**_ALWAYS, "reconstruction": 3, "pairs": 0.15, "policy": 2, "entropy": 0.04, "critic": 1},
    reproduced=56,
    pairs=(0, 32),
    requests=(18, 18, 18),
)
_IMITATING_SHARE = 0.2
# The critic's charge, on requests that real bars can meet and on the others.
_CHARGE, _CHARGE_ANYWHERE = 1.6, 0.3


class Steering(Objective):
    full_steps, warm_start_steps = 12_000, 1250
    network: SteeredVAE

    def __init__(self, network: SteeredVAE, task: Task) -> None:
        super().__init__(network, task)
        self.critic = Critic()
        self._rhythms = {metre: Rhythms.of(bars) for metre, bars in task.bars.items()}
        shares = np.array([len(bars.ticks) for bars in task.bars.values()]) ** 0.7
        self._shares = shares / shares.sum()
        # One unit for all metres lets them share what they learn: 4/4's limits lie at -2 and 2.
        self._unit = task.limits.get(COMMON_TIME, next(iter(task.limits.values())))

    def anchors(self, metre: Metre) -> Floats:
        return self._latent_values(self.task.limits[metre].T).T

    def learning_rate(self, step: int) -> float:
        """In each stage a short warm-up, then level, then falling to zero over the second half."""
        stage, done, steps = self._stage(step)
        return stage.learning_rate * min((done + 1) / 100, 1, 2 * (1 - done / steps))

    def losses(
        self, step: int, random: np.random.Generator, noise: torch.Generator
    ) -> dict[str, Tensor]:
        stage, done, steps = self._stage(step)
        metre = list(self.task.bars)[random.choice(len(self._shares), p=self._shares)]
        lessons = Lessons(Editor(self.task.bars[metre], random), partial(self._levels, metre))
        bars = lessons.editor.diversify(stage.reproduced)
        bars.ticks[-1] = REST  # users' tunes have silent bars, and the corpus has none
        pairs = lessons.pairs(*stage.pairs)
        requests = lessons.requests(*stage.requests) if stage.requests else None
        parts = [bars, pairs.sources, *([requests.sources] if requests else [])]
        ticks, scales = (np.concatenate([part[k] for part in parts]) for k in (0, 2))
        sources, own = BarSet(ticks, metre, scales), lessons.levels(ticks)

        index = self._tensor(np.full(len(ticks), METRES.index(metre)))
        mean, log_sigma = self.network.posterior(self._tensor(ticks), index)
        spread = torch.randn(mean.shape, generator=noise, device=mean.device) * log_sigma.exp()
        divergence = (mean.square() + (2 * log_sigma).exp() - 1) / 2 - log_sigma
        astray = mean[:, :CONTROLS] - self._at_levels(metre, own)
        losses = {
            "kl": divergence[:, CONTROLS:].sum(-1).mean(),
            "anchor": astray.square().sum(-1).mean(),
        }

        # One pass of the decoder serves all three tasks: reproduce, imitate, meet a request.
        # Within half a level of its own attributes, a bar should come back as itself.
        size, known = stage.reproduced, np.concatenate([bars.ticks, pairs.targets])
        near = random.uniform(-0.5, 0.5, (size, CONTROLS)) * (random.random((size, 1)) < 0.7)
        wanted = [own[:size] + near, lessons.levels(pairs.targets)]
        wanted += [requests.levels.repeat(_SAMPLES, 0)] if requests else []
        rows = np.r_[: len(known), np.arange(len(known), len(ticks)).repeat(_SAMPLES)]
        rest = (mean + spread)[:, CONTROLS:]
        rest = torch.cat([rest[: len(known)], rest[self._tensor(rows[len(known) :])].detach()])
        latents = torch.cat([self._at_levels(metre, np.concatenate(wanted)), rest], -1)
        guide = Guided(self._answers(known), len(rows), noise)
        written, sketch = self.network.write(
            latents, index[:1].expand(len(rows)), self._tensor(scales[rows]), guide
        )
        log_probability = guide.log_probability / (4 * TICKS_PER_PULSE)
        losses["reconstruction"] = -log_probability[:size].mean()
        losses["pairs"] = -log_probability[size : len(known)].sum() / sum(stage.pairs)
        losses["sketch"] = self._sketch_loss(sketch, sources.take(slice(len(known))), known)

        if requests:
            samples = written[len(known) :].cpu().numpy()
            cost, losses["critic"] = self._judge(samples, requests, lessons)
            advantage = (cost.mean(1, keepdims=True) - cost) / (cost.std(1, keepdims=True) + 0.1)
            sampled = log_probability[len(known) :]
            losses["policy"] = -(self._tensor(advantage).flatten() * sampled).mean()
            # The bonus for exploring fades, so that sampled bars come to resemble greedy ones.
            bonus = guide.entropy[len(known) :].mean() / (4 * TICKS_PER_PULSE)
            losses["entropy"] = -bonus * (1 - done / steps)
            losses["cost"] = self._tensor(cost).mean()
        total = torch.stack([losses[name] * weight for name, weight in stage.weights.items()]).sum()
        return {**losses, "loss": total}

    def _stage(self, step: int) -> tuple[Stage, int, int]:
        """The stage, how many of its steps are done, and how many it has."""
        early = int(self.task.steps * _IMITATING_SHARE)
        if step < early:
            return IMITATING, step, early
        return SAMPLING, step - early, self.task.steps - early

    def _judge(self, samples: Ticks, requests: Requests, lessons: Lessons) -> tuple[Floats, Tensor]:
        """Each sample's cost, (requests, samples), and the critic's own loss."""
        sources, wanted, typical = requests
        metre, grouped = sources.metre, samples.reshape(len(wanted), _SAMPLES, -1)
        misses = lessons.levels(grouped) - wanted[:, None]
        distance = np.abs(wanted - lessons.levels(sources.ticks)).max(-1)
        rhythms, controls = self._rhythms[metre], self.task.controls
        cost = variation_cost(grouped, sources, misses, distance, rhythms, controls)

        frame = self.network.frames(self._tensor(np.array([METRES.index(metre)])), samples.shape[1])
        fakes = BarSet(samples, metre, sources.scales.repeat(_SAMPLES))
        with torch.no_grad():
            unreal = F.softplus(-self.critic(fakes, frame)).view(cost.shape).cpu().numpy()
        usual = (np.arange(len(wanted)) < typical) | (distance < 2.5)
        cost += np.where(usual, _CHARGE, _CHARGE_ANYWHERE)[:, None] * unreal

        # Only typical requests teach the critic, or it would judge the attributes, not the music.
        fake = self.critic(fakes.take(slice(typical * _SAMPLES)), frame)
        real = self.critic(lessons.real(typical * _SAMPLES), frame)
        return cost, (F.softplus(fake).mean() + F.softplus(-real).mean()) / 2

    def _sketch_loss(self, sketch: Sketch, sources: BarSet, written: Ticks) -> Tensor:
        """The outline should match the encoded bar, and the plan the bar that was written."""
        size, surprise = len(written), F.binary_cross_entropy_with_logits
        plan = sketch.plan[:size] - self._tensor(measure(written, PLANNED, sources.metre))
        key = key_pitch_classes(sources.ticks, sources.scales)
        return (
            (plan / plan.new_tensor(PLAN_SCALE)).square().mean()
            + 0.2 * F.smooth_l1_loss(sketch.contour[:size], contour_of(self._tensor(sources.ticks)))
            + surprise(sketch.onsets[:size], self._tensor(onsets(sources.ticks)).float())
            + surprise(sketch.key[:size], self._tensor(key).float())
        )

    def _answers(self, bars: Ticks) -> dict[str, Tensor]:
        """The choices that spell these bars."""
        in_order = np.take_along_axis(bars, np.argsort(~onsets(bars), stable=True), -1)
        answers = {
            "pattern": pulse_patterns(onsets(bars)),
            "stops": (bars == REST).astype(np.int64).reshape(len(bars), -1, TICKS_PER_PULSE),
            "pitch": (in_order - LOWEST).clip(0),
        }
        return {kind: self._tensor(answer) for kind, answer in answers.items()}

    def _levels(self, metre: Metre, bars: Ticks) -> Floats:
        low, high = self.task.limits[metre].T
        levels = (measure(bars, self.task.controls, metre) - low) / (high - low) * TOP_LEVEL
        return levels.clip(-10, 40)  # a freak value must not swamp a batch

    def _at_levels(self, metre: Metre, levels: Floats) -> Tensor:
        low, high = self.anchors(metre).T
        return self._tensor(low + levels / TOP_LEVEL * (high - low))

    def _latent_values(self, values: Floats) -> Floats:
        low, high = self._unit.T
        return 4 * (values - low) / (high - low) - 2

    def _tensor(self, array: np.ndarray) -> Tensor:
        single = array.astype(np.float32) if array.dtype == float else array
        return torch.as_tensor(single, device=self.network.device)
