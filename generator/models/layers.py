"""torch's layers, with the same weights and results, but quicker at decoding a grid on a CPU.

They differ only in inference mode, so training and export use torch's own code.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch.backends import mkldnn
from torch.nn import functional as F

# torch multiplies through MKL, which leaves AVX-512 unused on AMD, so there oneDNN is quicker.
_USE_ONEDNN = torch.backends.cpu.get_cpu_capability() == "AVX512" and mkldnn.is_available()
# oneDNN compiles and keeps a kernel for each shape, so it gets only large products, in few sizes.
_ROWS_AT_A_TIME, _FEWEST_WEIGHTS = 250, 3000

Tensors = tuple[Tensor, ...]

# The ONNX domain of the two marks, which export.py replaces with a Loop.
MARKS = "latent_pads"


def linear(inputs: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """`F.linear`, through oneDNN where that is quicker."""
    quick = _USE_ONEDNN and torch.is_inference_mode_enabled() and inputs.is_cpu
    if not quick or (rows := len(inputs)) < _ROWS_AT_A_TIME or weight.numel() < _FEWEST_WEIGHTS:
        return F.linear(inputs, weight, bias)
    if spare := -rows % _ROWS_AT_A_TIME:
        inputs = torch.cat([inputs, inputs[:spare]])
    return F.linear(inputs.to_mkldnn(), weight.contiguous(), bias).to_dense()[:rows]


def tanh(values: Tensor) -> Tensor:
    """tanh by way of the sigmoid, in inference mode: torch's own takes several times as long."""
    if not torch.is_inference_mode_enabled():
        return values.tanh()
    return (2 * values).sigmoid_().mul_(2).sub_(1)


def gru_step(input_gates: Tensor, state: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    """A GRU's next state (B, n), given its input already multiplied into gates (B, 3n)."""
    state_gates, width = linear(state, weight, bias), 2 * weight.shape[1]
    reset, update = (input_gates[:, :width] + state_gates[:, :width]).sigmoid_().chunk(2, 1)
    return tanh(input_gates[:, width:].addcmul(reset, state_gates[:, width:])).lerp(state, update)


class Linear(nn.Linear):
    def forward(self, input: Tensor) -> Tensor:
        return linear(input, self.weight, self.bias)


class GRUCell(nn.GRUCell):
    def forward(self, input: Tensor, hx: Tensor | None = None) -> Tensor:
        if hx is None or not torch.is_inference_mode_enabled():
            return super().forward(input, hx)
        input_gates = linear(input, self.weight_ih, self.bias_ih)
        return gru_step(input_gates, hx, self.weight_hh, self.bias_hh)


class GRU(nn.GRU):
    """A GRU of one layer and one direction, with the batch first."""

    def __init__(self, inputs: int, width: int) -> None:
        super().__init__(inputs, width, batch_first=True)

    def forward(self, input: Any, hx: Tensor | None = None) -> Any:
        if hx is None or not torch.is_inference_mode_enabled():
            return super().forward(input, hx)
        weight, recurrent, bias, recurrent_bias = self.parameters()
        states = [hx[0]]
        for step in input.unbind(1):
            input_gates = linear(step, weight, bias)
            states.append(gru_step(input_gates, states[-1], recurrent, recurrent_bias))
        return torch.stack(states[1:], 1), states[-1][None]


def repeat(step: Callable[..., Tensors], state: Tensors, given: Tensors, count: Tensor) -> Tensors:
    """The state after `count` runs of `state = step(index, *state, *given)`.

    An exported graph does this as a loop, so a step must keep the state's shapes.
    """
    if torch.jit.is_tracing():  # type: ignore[attr-defined]
        # A trace would fix the count, so it is shown one step between two marks.
        return _Mark.apply("End", *step(*_Mark.apply("Start", count, *state), *given))
    for index in torch.arange(int(count), device=count.device):
        state = step(index, *state, *given)
    return state


class _Mark(torch.autograd.Function):
    """Marks a loop's start or end with a node in the traced graph. Its outputs are zeros."""

    @staticmethod
    def forward(context: Any, name: str, *tensors: Tensor) -> Tensors:
        return tuple(map(torch.zeros_like, tensors))

    @staticmethod
    def symbolic(graph: Any, name: str, *values: Any) -> tuple[Any, ...]:
        marked = graph.op(f"{MARKS}::{name}", *values, outputs=len(values))
        marked = marked if len(values) > 1 else [marked]
        return tuple(new.setType(old.type()) for new, old in zip(marked, values, strict=True))
