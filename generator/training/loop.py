"""The training loop, its optimisers, and the state that lets it stop and carry on."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim import AdamW, Optimizer

from generator.errors import LatentPadsError
from generator.models.checkpoint import load_tensors, save_tensors
from generator.models.recipe import Trainable
from generator.models.torch_network import one_thread
from generator.output.files import writing_to
from generator.progress import progress_bar

_MOMENTUM, _WEIGHT_DECAY = 0.95, 0.01
_NEWTON_SCHULZ, _ITERATIONS = (3.4445, -4.775, 2.0315), 4

_CURVES = ("reconstruction", "kl", "cost")
_CURVE_POINTS = 100


class Run:
    """One training run. `settings` holds all that decides its result."""

    def __init__(self, objective: Trainable, settings: dict[str, Any], state_path: Path) -> None:
        self.objective, self.settings, self.state_path = objective, settings, state_path
        self.optimisers = muon_and_adamw(objective)
        self.done = 0
        self.curves: dict[str, list[tuple[int, float]]] = {}

    def restore(self) -> None:
        """Load the resume file, which must be from a run with the same settings."""
        try:
            state = load_tensors(self.state_path)
            changed = [
                key for key, value in self.settings.items() if state["settings"].get(key) != value
            ]
            if not changed:
                self.objective.load_state_dict(state["weights"])
                for optimiser, saved in zip(self.optimisers, state["optimisers"], strict=True):
                    optimiser.load_state_dict(saved)
                self.done, self.curves = state["done"], state["curves"]
        except Exception as error:
            raise LatentPadsError(
                f"{self.state_path} is damaged. Delete it to start again."
            ) from error
        if changed:
            raise LatentPadsError(
                f"The run in {self.state_path} had another {' and '.join(changed)}. "
                "Resume it with the options that started it."
            )

    def fit(self) -> None:
        """Run the remaining steps, recording the loss curves and saving progress on the way."""
        objective, steps, recent = self.objective, self.objective.steps, defaultdict(list)
        every = max(steps // _CURVE_POINTS, 1)
        with progress_bar("Training", steps, "step", done=self.done) as progress:
            for step in range(self.done, steps):
                # Randomness is a function of the step, so a resumed run repeats an unbroken one.
                random = np.random.default_rng([self.settings["seed"], step])
                noise = torch.Generator(next(objective.parameters()).device)
                noise.manual_seed(int(random.integers(2**62)))
                losses = objective.losses(step, random, noise)
                self._optimiser_step(losses["loss"], objective.learning_rate(step))

                self.done += 1
                progress.update()
                for name in _CURVES:
                    if name in losses:
                        recent[name].append(losses[name].item())
                if self.done % every == 0 or self.done == steps:
                    means = {name: float(np.mean(values)) for name, values in recent.items()}
                    for name, mean in means.items():
                        self.curves.setdefault(name, []).append((self.done, round(mean, 6)))
                    progress.set_postfix(means, refresh=False)
                    recent.clear()
                    self._save()

    def _optimiser_step(self, loss: torch.Tensor, rate: float) -> None:
        self.objective.zero_grad()
        loss.backward()
        # One overflowing batch must not turn every weight into NaN.
        if torch.nn.utils.clip_grad_norm_(self.objective.parameters(), 1).isfinite():
            for optimiser in self.optimisers:
                optimiser.param_groups[0]["lr"] = rate
                optimiser.step()

    def _save(self) -> None:
        state = {
            "settings": self.settings,
            "done": self.done,
            "curves": self.curves,
            "weights": self.objective.state_dict(),
            "optimisers": [optimiser.state_dict() for optimiser in self.optimisers],
        }
        with writing_to(self.state_path):
            save_tensors(state, self.state_path)


@contextmanager
def repeatable() -> Iterator[None]:
    """Make torch deterministic, on one thread. These small products gain little from more."""
    deterministic = torch.are_deterministic_algorithms_enabled()
    torch.use_deterministic_algorithms(True, warn_only=True)
    torch.set_flush_denormal(True)  # sharp softmaxes make denormal numbers, which are slow
    try:
        with one_thread():
            yield
    finally:
        torch.set_flush_denormal(False)
        torch.use_deterministic_algorithms(deterministic)


def muon_and_adamw(module: nn.Module) -> list[Optimizer]:
    """Muon for the hidden layers' matrices, and AdamW for biases, embeddings and logits."""
    is_hidden = {each: each.ndim == 2 and min(each.shape) > 32 for each in module.parameters()}
    matrices = [each for each, hidden in is_hidden.items() if hidden]
    others = [each for each, hidden in is_hidden.items() if not hidden]
    return [
        Muon(matrices),
        AdamW(others, betas=(0.9, 0.98), weight_decay=_WEIGHT_DECAY, fused=True),
    ]


class Muon(Optimizer):
    """Momentum, with each matrix's update made orthogonal, so that rare directions learn as fast
    as common ones. `torch.optim.Muon` works in bfloat16, which most processors emulate slowly."""

    def __init__(self, matrices: Iterable[Tensor]) -> None:
        super().__init__(matrices, {"lr": 0.0})

    @torch.no_grad()
    def step(self, closure: Callable[[], float] | None = None) -> Any:
        for group in self.param_groups:
            for matrix in group["params"]:
                if matrix.grad is None:
                    continue
                momentum = self.state[matrix].setdefault("momentum", torch.zeros_like(matrix))
                momentum.lerp_(matrix.grad, 1 - _MOMENTUM)
                update = orthogonal(matrix.grad.lerp(momentum, _MOMENTUM))
                # Scaled to the size of AdamW's updates, so that one learning rate serves both.
                rate = group["lr"] * 0.2 * max(matrix.shape) ** 0.5
                matrix.mul_(1 - group["lr"] * _WEIGHT_DECAY).sub_(update, alpha=rate)


def orthogonal(matrix: Tensor) -> Tensor:
    """The matrix with its singular values brought near 1, by Newton-Schulz iteration."""
    if matrix.shape[0] > matrix.shape[1]:
        return orthogonal(matrix.T).T
    a, b, c = _NEWTON_SCHULZ
    matrix = matrix / (matrix.norm() + 1e-9)
    for _ in range(_ITERATIONS):
        gram = matrix @ matrix.T
        matrix = matrix.addmm(gram.addmm(gram, gram, beta=b, alpha=c), matrix, beta=a)
    return matrix
