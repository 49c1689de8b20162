"""A way to train a network. Each network's folder defines its own; `known_recipes` lists them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from torch.optim import Optimizer

from generator.analysis.grid import Tie
from generator.models.objective import Objective
from generator.models.optimisers import only_adamw
from generator.models.torch_network import TorchNetwork


@dataclass(frozen=True)
class Recipe:
    name: str
    label: str
    """For the page's model switch."""
    lesson: str
    """One sentence: what was done, and what to expect."""
    tie: Tie
    """What training makes of the first four dimensions."""
    bundled: str
    """The checkpoint that a small corpus starts from."""
    network: type[TorchNetwork]
    config: Callable[..., Any]
    """The network's dataclass of sizes. With no arguments, the usual ones."""
    objective: type[Objective]
    optimisers: Callable[[Objective], list[Optimizer]] = only_adamw
    options: Mapping[str, float] = field(default_factory=dict)
    """The keywords that `objective` takes, with their defaults."""
