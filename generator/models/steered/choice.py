"""How the decoder turns logits into choices: greedily, or in training by a guide."""

import torch
from torch import Tensor


class Greedy:
    def choose(self, logits: Tensor, kind: str, at: int | Tensor) -> Tensor:
        """Pick along the last axis: a pulse's `pattern` or `stops`, or a note's `pitch`."""
        return logits.argmax(-1)

    def score(self, logits: Tensor, chosen: Tensor, matters: Tensor) -> None:
        """Take note of choices, except where they had no effect on the bar."""


class Guided(Greedy):
    """The first rows make the choices in `answers`, and the others are sampled. Every row's
    log-probability and entropy are added up."""

    def __init__(self, answers: dict[str, Tensor], noise: torch.Generator) -> None:
        self.answers, self.noise = answers, noise
        self.log_probability = self.entropy = torch.zeros((), device=noise.device)

    def choose(self, logits: Tensor, kind: str, at: int | Tensor) -> Tensor:
        known = self.answers[kind][:, at]
        free = logits[len(known) :].detach()
        uniform = torch.rand(free.shape, generator=self.noise, device=free.device)
        return torch.cat([known, (free - (-uniform.log()).log()).argmax(-1)])  # Gumbel-max

    def score(self, logits: Tensor, chosen: Tensor, matters: Tensor) -> None:
        def total(values: Tensor) -> Tensor:
            return (values * matters).reshape(len(values), -1).sum(1)

        log_p = logits.log_softmax(-1)
        picked = log_p.gather(-1, chosen[..., None])[..., 0]
        self.log_probability = self.log_probability + total(picked)
        self.entropy = self.entropy - total((log_p.exp() * log_p).sum(-1))
