"""A way to train a network, and all that the training loop knows of it.

measure_vae.py and steered/losses.py define the recipes, and checkpoint.py lists them.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor, nn

from generator.analysis.grid import Tie
from generator.models.torch_network import TorchNetwork
from generator.music.bar import Floats
from generator.music.context import Requests
from generator.music.metre import MetreOrSpan

_WARM_UP = 100  # steps


def rate_share(step: int, steps: int) -> float:
    """The share of the peak learning rate: a warm-up, a plateau, then a linear decay from half-
    way."""
    return min((step + 1) / _WARM_UP, 1, 2 * (1 - step / steps))


def kl_divergence(mean: Tensor, log_sigma: Tensor) -> Tensor:
    """Each latent dimension's KL divergence from the standard normal."""
    return (mean.square() + (2 * log_sigma).exp() - 1) / 2 - log_sigma


@dataclass(frozen=True)
class Task:
    """What one run is to learn."""

    bars: Mapping[MetreOrSpan, Requests]
    """Distinct training bars, for each metre that the network takes."""
    controls: tuple[str, ...]
    limits: Mapping[MetreOrSpan, Floats]
    """(4, 2): the attributes at their lowest and highest level."""
    steps: int
    warm_start: bool
    """Whether the network has been trained before, and must not lose what it knows."""


class Trainable(nn.Module):
    """A network with its losses. The loop optimises and saves every parameter that it holds."""

    def __init__(self, steps: int) -> None:
        super().__init__()
        self.steps = steps

    def learning_rate(self, step: int) -> float:
        raise NotImplementedError

    def losses(
        self, step: int, random: np.random.Generator, noise: torch.Generator
    ) -> dict[str, Tensor]:
        """One step's losses by name. `loss` is minimised, and any `reconstruction`, `kl` and `cost`
        are kept as curves."""
        raise NotImplementedError


class Objective(Trainable):
    """The losses of a network that has four controls."""

    full_steps: ClassVar[int]
    warm_start_steps: ClassVar[int]

    def __init__(self, network: TorchNetwork, task: Task) -> None:
        super().__init__(task.steps)
        self.network, self.task = network, task

    def anchors(self, metre: MetreOrSpan) -> Floats | None:
        """(4, 2): the control dimensions' values at the attributes' limits, if a loss fixes
        them."""
        return None


@dataclass(frozen=True)
class Recipe:
    name: str
    label: str
    """The name on the page's model switch."""
    lesson: str
    """One sentence: what was done, and what to expect."""
    summary: str
    """What was done, in a short sentence that holds whatever is on the pads."""
    tie: Tie
    """What training makes of the first four dimensions."""
    bundled: str
    """The checkpoint that a small corpus starts from."""
    network: type[TorchNetwork]
    config: Callable[..., Any]
    """The network's dataclass of sizes, whose defaults are the usual sizes."""
    objective: type[Objective]
    options: Mapping[str, float] = field(default_factory=dict)
    """The keywords that `objective` takes, with their defaults."""
