"""How the decoder turns logits into choices: greedily, by sampling, or by following a bar."""

from dataclasses import dataclass

import torch
from torch import Tensor

from generator.music.bar import TICKS


@dataclass(frozen=True)
class Guide:
    """For training: rows where `follow` is true spell out `bars`, and the others are sampled."""

    bars: Tensor  # (B, 24)
    follow: Tensor  # (B,)
    noise: torch.Generator


class Chooser:
    """Makes one decoding's choices, greedily unless guided, and scores them row by row."""

    def __init__(self, rows: int, guide: Guide | None, device: torch.device) -> None:
        self.guide = guide
        # Greedy decoding never reads these, but having them keeps the decoders free of branches.
        self.bars = (
            guide.bars if guide else torch.zeros(rows, TICKS, dtype=torch.long, device=device)
        )
        self.log_probability = torch.zeros(rows, device=device)
        self.entropy = torch.zeros(rows, device=device)

    def choose(self, logits: Tensor, guided: Tensor, rows: Tensor) -> Tensor:
        """Pick along the last axis. `guided` is the guide's pick for each of these `rows`."""
        if self.guide is None:
            return logits.argmax(-1)
        uniform = torch.rand(logits.shape, generator=self.guide.noise, device=logits.device)
        sampled = (logits.detach() - (-uniform.log()).log()).argmax(-1)  # Gumbel-max
        follow = self.guide.follow[rows].view(-1, *[1] * (guided.dim() - 1))
        return torch.where(follow, guided, sampled)

    def score(self, logits: Tensor, chosen: Tensor, rows: Tensor) -> None:
        """Add choices (N,) made from logits (N, options) to the totals of their `rows` (N,)."""
        if self.guide is None:
            return
        log_p = logits.log_softmax(-1)
        picked = log_p.gather(-1, chosen[:, None])[:, 0]
        self.log_probability = self.log_probability.index_add(0, rows, picked)
        self.entropy = self.entropy.index_add(0, rows, -(log_p.exp() * log_p).sum(-1))
