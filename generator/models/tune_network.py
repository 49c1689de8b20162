"""The tune model: a small transformer that predicts each note of a tune from those it has read.

It reads the bars in any order, so it can write or score one bar given all the others. Tunes are
full of repeats, so two things help it to copy. Attention is biased towards bars that resemble the
one being written, and pointers add the lengths, pitches and steps of earlier notes to the logits.
`takes/tokens.py` makes its input.
"""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from generator.errors import LatentPadsError
from generator.models.sources import TUNE_MODEL, locate_checkpoint
from generator.models.torch_network import one_thread
from generator.music.bar import Ticks
from generator.music.tune_ticks import WIDTH
from generator.takes.tokens import PITCHES, REACH, RELATIONS, STEPS, UNKNOWN, Tokens, Vectors, steps

TUNE_FORMAT = "latent-pads tune model"
NEVER = -1e4  # a logit
POINTERS = 3

# How many values each field of a question can have.
QUESTION = {
    "tick": WIDTH,
    "ticks_left": WIDTH + 1,
    "beat": 60,
    "bars_before": 16,
    "bars_after": 10,
    "before": UNKNOWN + 1,
    "last_pitch": UNKNOWN + 1,
    "last_length": WIDTH + 1,
    "last_step": STEPS,
    "after": UNKNOWN + 1,
    "tied_out": 2,
}
ANSWER = {"length": WIDTH + 1, "pitch": UNKNOWN, "step": STEPS}


@dataclass(frozen=True)
class TuneConfig:
    layers: int = 3
    heads: int = 4
    width: int = 96


class Embedding(nn.Module):
    """The sum of an embedding for each of some fields of a token."""

    def __init__(self, sizes: dict[str, int], width: int) -> None:
        super().__init__()
        self.tables = nn.ModuleDict({name: nn.Embedding(sizes[name], width) for name in sizes})
        for weight in self.parameters():
            nn.init.normal_(weight, std=0.2)

    def forward(self, tokens: Tokens[Tensor]) -> Tensor:
        return sum(table(getattr(tokens, name)) for name, table in self.tables.items())  # type: ignore[return-value]


class AttentionBias(nn.Module):
    """What each head adds to its scores, (B, heads, queries, keys). It is also the causal mask."""

    def __init__(self, heads: int, width: int = 32) -> None:
        super().__init__()
        self.distance = nn.Embedding(2 * REACH + 1, width)
        self.relations = nn.Linear(RELATIONS, width)
        self.by_bar = nn.Linear(width, heads)
        self.same_tick = nn.Parameter(torch.linspace(0, 1, heads)[:, None, None])
        nn.init.normal_(self.distance.weight, std=0.2)

    def forward(self, queries: Tokens[Tensor], keys: Tokens[Tensor], relations: Tensor) -> Tensor:
        bars = torch.arange(relations.shape[2], device=relations.device)
        distance = (bars - queries.bar[..., None]).clamp(-REACH, REACH) + REACH
        by_bar = self.by_bar(F.relu(self.relations(relations) + self.distance(distance)))
        in_bar = (bars[:, None] == keys.bar[:, None]).float()  # (B, bars, keys)
        bias = by_bar.permute(0, 3, 1, 2) @ in_bar[:, None]

        def gap(field: str) -> Tensor:
            return getattr(queries, field)[:, None, :, None] - getattr(keys, field)[:, None, None]

        turns, ticks = gap("turn"), gap("tick")
        own_bar = (turns == 0) & (gap("row") == 0) & (ticks > 0)
        visible = (turns > 0) | own_bar | (keys.turn == 0)[:, None, None]
        # The factors let these few weights grow as fast as the others need them to.
        return 3 * bias + 5 * self.same_tick * (ticks == 0) + NEVER * ~visible


def attention(queries: Tensor, keys: Tensor, bias: Tensor) -> Tensor:
    """The weights (B, heads, queries, keys)."""
    heads = bias.shape[1]
    queries, keys = split(queries, heads), split(keys, heads)
    return ((queries * queries.shape[-1] ** -0.5) @ keys.transpose(2, 3) + bias).softmax(-1)


def split(vectors: Tensor, heads: int) -> Tensor:
    """(B, tokens, width) to (B, heads, tokens, width / heads)."""
    return vectors.reshape(vectors.shape[0], vectors.shape[1], heads, -1).transpose(1, 2)


class Block(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.attention_norm, self.mlp_norm = nn.LayerNorm(width), nn.LayerNorm(width)
        self.query, self.key, self.value, self.out = (nn.Linear(width, width) for _ in range(4))
        self.mlp = nn.Sequential(
            nn.Linear(width, 3 * width), nn.ReLU(), nn.Linear(3 * width, width)
        )

    def forward(
        self, x: Tensor, answers: Tensor, bias: Tensor, memory: Tensor
    ) -> tuple[Tensor, Tensor]:
        """A key holds its token's answer, and a query does not. No token sees its own key."""
        normed = self.attention_norm(x)
        memory = torch.cat([memory, normed + answers], 1)
        weights = attention(self.query(normed), self.key(memory), bias)
        mixed = weights @ split(self.value(memory), bias.shape[1])
        x = x + self.out(mixed.transpose(1, 2).flatten(2))
        return x + self.mlp(self.mlp_norm(x)), memory


class Head(nn.Module):
    """Predicts a note's length, and then its pitch given that length."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.query, self.key = nn.Linear(width, width), nn.Linear(width, width)
        self.lengths = nn.Linear(width, WIDTH + 1 + 2)
        self.chosen_length = nn.Embedding(WIDTH + 1, width)
        self.mlp = nn.Sequential(nn.Linear(width, width), nn.ReLU())
        self.pitches = nn.Linear(width, UNKNOWN + 2 * STEPS + 3)
        nn.init.normal_(self.chosen_length.weight, std=0.2)
        every = np.arange(UNKNOWN + 1)
        self.steps: Tensor
        self.register_buffer("steps", torch.tensor(steps(every[:, None], every[:-1])), False)

    def forward(
        self,
        x: Tensor,
        answers: Tensor,
        bias: Tensor,
        memory: Tensor,
        queries: Tokens[Tensor],
        keys: Tokens[Tensor],
    ) -> tuple[Tensor, Tensor, Tensor]:
        x = self.norm(x)
        memory = torch.cat([memory, x + answers], 1)
        pointers = attention(self.query(x), self.key(memory), bias).unbind(1)
        copied_length, copied_pitch, copied_step = (
            5 * weights @ one_hot(getattr(keys, name), size)
            for weights, (name, size) in zip(pointers, ANSWER.items(), strict=True)
        )

        lengths, copy_length, fill_bar = self.lengths(x).split([WIDTH + 1, 1, 1], -1)
        length, left = torch.arange(WIDTH + 1, device=x.device), queries.ticks_left[..., None]
        lengths = lengths + copy_length * copied_length + fill_bar * (length == left)
        lengths = lengths + NEVER * ((length == 0) | (length > left))

        x = x + self.mlp(x + self.chosen_length(queries.length))
        parts = self.pitches(x).split([UNKNOWN, STEPS, STEPS, 1, 1, 1], -1)
        pitches, step_in, step_out, copy_pitch, copy_step, follow_chord = parts
        pitch = torch.arange(UNKNOWN, device=x.device)
        in_chord = bits(queries.chord)[..., pitch % 12] * (pitch < PITCHES)
        pitches = (
            pitches
            + copy_pitch * copied_pitch
            + (step_in + copy_step * copied_step).gather(-1, self.steps[queries.before])
            + step_out.gather(-1, self.steps[queries.after])
            + follow_chord * in_chord
        )
        return lengths.log_softmax(-1), pitches.log_softmax(-1), memory


class TuneNetwork(nn.Module):
    def __init__(self, config: TuneConfig) -> None:
        super().__init__()
        self.config = config
        self.question = Embedding(QUESTION, config.width)
        self.chords = nn.Linear(3 * 12, config.width)
        self.answer = Embedding(ANSWER, config.width)
        self.bias = AttentionBias(config.heads + POINTERS)
        self.blocks = nn.ModuleList(Block(config.width) for _ in range(config.layers))
        self.head = Head(config.width)

    def forward(
        self, tokens: Tensor, relations: Tensor, memory: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Log probabilities of lengths (B, new, WIDTH + 1) and pitches (B, new, UNKNOWN), and the
        memory of all the tokens.

        `tokens` is (fields, B, old + new). The old ones have been read before, into `memory`
        (layers + 1, B, old, width). `relations` is (B, new, bars, RELATIONS).
        """
        keys = Tokens(*tokens.long().unbind())
        queries = Tokens(*(field[:, memory.shape[2] :] for field in keys))
        chords = [
            bits(each) for each in (queries.chord, queries.next_chord, queries.next_bar_chord)
        ]
        x = self.question(queries) + self.chords(torch.cat(chords, -1))
        answers = self.answer(queries)
        bias, pointer_bias = self.bias(queries, keys, relations).split(
            [self.config.heads, POINTERS], 1
        )
        memories = []
        for layer, block in enumerate(self.blocks):
            x, read = block(x, answers, bias, memory[layer])
            memories.append(read)
        lengths, pitches, read = self.head(x, answers, pointer_bias, memory[-1], queries, keys)
        return lengths, pitches, torch.stack([*memories, read])

    def read_on(self, tokens: Tensor, relations: Tensor, memory: Tensor) -> tuple[Tensor, ...]:
        """`forward` for one sequence, whose memory has a row for each token. A page runs this."""
        layers = memory.reshape(1, -1, self.config.layers + 1, self.config.width).permute(
            2, 0, 1, 3
        )
        lengths, pitches, layers = self(tokens[:, None], relations[None], layers)
        return lengths[0], pitches[0], layers[:, 0].transpose(0, 1).flatten(1)

    async def predict(self, *arrays: Ticks | Vectors) -> tuple[Vectors, ...]:
        """`read_on` in NumPy, as a take calls it."""
        with torch.inference_mode(), one_thread():
            return tuple(each.numpy() for each in self.read_on(*map(torch.from_numpy, arrays)))

    def no_memory(self, batch: int = 1) -> Tensor:
        return self.chords.bias.new_zeros(self.config.layers + 1, batch, 0, self.config.width)


@cache
def bundled_tune_network() -> TuneNetwork:
    return load_tune_network(TUNE_MODEL)


def load_tune_network(path: str | Path) -> TuneNetwork:
    """Load a file made by `train --recipe tune`. It runs on the CPU, a bar at a time."""
    located = locate_checkpoint(path)
    try:
        content = torch.load(located, weights_only=True, map_location="cpu")
        if (content["format"], content["version"]) != (TUNE_FORMAT, 1):
            raise ValueError("another kind of file")
        with one_thread(), torch.random.fork_rng(devices=[]):
            network = TuneNetwork(TuneConfig(**content["config"]))
        network.load_state_dict(content["weights"])
    except Exception as error:  # a foreign file can fail in any way at all
        raise LatentPadsError(
            f"{path} is no tune model. `train --recipe tune` makes one."
        ) from error
    return network


def one_hot(values: Tensor, size: int) -> Tensor:
    return (values[..., None] == torch.arange(size, device=values.device)).float()


def bits(chords: Tensor) -> Tensor:
    """A chord's twelve pitch classes, as zeros and ones."""
    powers = torch.tensor([2**k for k in range(12)], device=chords.device)
    return (chords[..., None] // powers % 2).float()
