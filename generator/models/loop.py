"""The one loop whose length depends on the data, kept apart so that it can be exported."""

from collections.abc import Callable

import torch
from torch import Tensor

Tensors = tuple[Tensor, ...]


def repeat(step: Callable[..., Tensors], state: Tensors, given: Tensors, count: Tensor) -> Tensors:
    """`state = step(index, *state, *given)`, `count` times. A step uses no other tensor but its
    network's weights, and keeps the shapes of the state."""
    for index in torch.arange(int(count), device=count.device):
        state = step(index, *state, *given)
    return state
