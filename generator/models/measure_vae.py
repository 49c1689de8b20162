"""MeasureVAE, the paper's network, and the two recipes that train it: `paper` and `plain`.

A bidirectional GRU reads a bar's 24 tokens into 256 latent dimensions. A beat GRU unrolls those
into four beats, and a tick GRU writes each beat's six tokens. B is the batch size.
"""

from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from generator.analysis.grid import CONTROLS, Tie
from generator.corpus.augmentation import Augmenter
from generator.models.layers import GRU, Linear, gru_step, linear, tanh
from generator.models.recipe import Objective, Recipe, Task, kl_divergence, rate_share
from generator.models.torch_network import TorchNetwork
from generator.music.attributes import measure
from generator.music.bar import HOLD, LOWEST, PITCHES, REST, TICKS_PER_PULSE, Ticks, onsets
from generator.music.context import Contexts
from generator.music.metre import COMMON_TIME

BEATS = 4
# Token 0 is a rest, token 1 a hold, and the others are the pitches from the lowest up.
_REST_TOKEN, _HOLD_TOKEN, _FIRST_PITCH_TOKEN = 0, 1, 2
TOKENS = _FIRST_PITCH_TOKEN + PITCHES

_BATCH = 128
_BUSY = range(13, 18)  # notes in a bar


@dataclass(frozen=True)
class Sizes:
    embedding: int = 24
    encoder: int = 128
    hidden: int = 256
    latent: int = 256
    beat: int = 96
    tick: int = 64


class MeasureVAE(TorchNetwork):
    def __init__(self, config: Sizes) -> None:
        super().__init__()
        self.config = config

        self.encoder_embedding = nn.Embedding(TOKENS, config.embedding)
        self.encoder_gru = nn.GRU(
            config.embedding, config.encoder, batch_first=True, bidirectional=True
        )
        self.encoder_mlp = nn.Sequential(Linear(2 * config.encoder, config.hidden), nn.SELU())
        self.to_mean = Linear(config.hidden, config.latent)
        self.to_log_sigma = Linear(config.hidden, config.latent)

        self.beat_start = Linear(config.latent, config.beat)
        self.beat_gru = GRU(1, config.beat)
        self.beat_skip = Linear(config.latent, BEATS * config.beat)

        self.decoder_embedding = nn.Embedding(TOKENS, config.embedding)
        self.tick_start = Linear(config.beat, config.tick)
        self.tick_gru = nn.GRU(config.embedding + config.beat, config.tick, batch_first=True)
        self.tick_states = nn.Identity()  # where probes watch the tick GRU
        self.to_logits = Linear(config.tick, TOKENS)

        with torch.no_grad():
            # Little noise at first, or the decoder learns to do without the latent.
            self.to_log_sigma.bias.fill_(-2)
            # Update gates that start mostly shut carry the first ticks to the end of the bar.
            for name, bias in self.encoder_gru.named_parameters():
                if name.startswith("bias_hh"):
                    bias.view(3, -1)[1] = torch.linspace(0, 3, config.encoder)

    def posterior(self, tokens: Tensor) -> tuple[Tensor, Tensor]:
        """Tokens (B, 24) to the mean and log σ of their latents, (B, latent) each."""
        _, last = self.encoder_gru(self.encoder_embedding(tokens))  # (2, B, encoder)
        hidden = self.encoder_mlp(torch.cat([last[0], last[1]], -1))
        return self.to_mean(hidden), self.to_log_sigma(hidden)

    def beats(self, latents: Tensor) -> Tensor:
        """Latents (B, latent) to an embedding of each beat, (B, 4, beat)."""
        skips = self.beat_skip(latents).view(-1, BEATS, self.config.beat)
        no_input = torch.zeros_like(skips[..., :1])
        states: Tensor = self.beat_gru(no_input, tanh(self.beat_start(latents))[None])[0]
        return states + skips

    def logits(self, latents: Tensor, tokens: Tensor) -> Tensor:
        """(B, 24, TOKENS), with teacher forcing: each tick reads the true token before it."""
        # The tick GRU starts afresh on each beat, so the four beats can run side by side.
        beats = self.beats(latents).flatten(0, 1)  # (4B, beat)
        before = F.pad(tokens[:, :-1], (1, 0), value=_REST_TOKEN).view(-1, TICKS_PER_PULSE)
        inputs = self.decoder_embedding(before), beats[:, None].expand(-1, TICKS_PER_PULSE, -1)
        states, _ = self.tick_gru(torch.cat(inputs, -1), self.tick_start(beats).tanh()[None])
        logits: Tensor = self.to_logits(states)
        return logits.view(*tokens.shape, TOKENS)

    def encode_tensors(self, bars: Tensor, metre: Tensor, context: Contexts[Tensor]) -> Tensor:
        return self.posterior(to_tokens(bars))[0]

    def decode_tensors(self, latents: Tensor, metre: Tensor, context: Contexts[Tensor]) -> Tensor:
        """The tick GRU of `logits`, a step at a time, reading its own likeliest tokens.

        Its cell is written out so that each token's and each beat's share of the gates is
        multiplied once, and not at every tick.
        """
        weights, recurrent, bias, recurrent_bias = self.tick_gru.parameters()
        of_token, of_beat = weights.split([self.config.embedding, self.config.beat], 1)
        token_gates = self.decoder_embedding.weight @ of_token.T  # (TOKENS, 3 tick)

        token = torch.full_like(metre, _REST_TOKEN)
        silent = token == _REST_TOKEN
        ticks, last_states = [], []
        for beat in self.beats(latents).unbind(1):
            state, beat_gates = tanh(self.tick_start(beat)), linear(beat, of_beat, bias)
            for _ in range(TICKS_PER_PULSE):
                given = F.embedding(token, token_gates).add_(beat_gates)
                state = gru_step(given, state, recurrent, recurrent_bias)
                token = self.to_logits(state).argmax(-1)
                # Holding a silence is spelled as more rest.
                silent = (token == _REST_TOKEN) | (silent & (token == _HOLD_TOKEN))
                pitch = token - _FIRST_PITCH_TOKEN + LOWEST
                ticks.append(torch.where(silent, REST, torch.where(pitch < LOWEST, HOLD, pitch)))
            last_states.append(state)
        self.tick_states(torch.cat(last_states, -1))
        return torch.stack(ticks, -1)

    @property
    def layers(self) -> dict[str, nn.Module]:
        return {
            "Encoder GRU": self.encoder_gru,
            "Encoder MLP": self.encoder_mlp,
            "Beat GRU": self.beat_gru,
            "Tick GRU": self.tick_states,
        }


def to_tokens(bars: Tensor) -> Tensor:
    return torch.where(bars < 0, bars - REST, bars - LOWEST + _FIRST_PITCH_TOKEN)


class PaperLosses(Objective):
    """Cross-entropy, plus `beta` times the KL, plus `gamma` times `order_loss`."""

    network: MeasureVAE
    full_steps = 5000
    warm_start_steps = 1000

    def __init__(
        self, network: MeasureVAE, task: Task, *, beta: float, gamma: float = 0, delta: float = 1
    ) -> None:
        super().__init__(network, task)
        self.beta, self.gamma, self.delta = beta, gamma, delta

    def learning_rate(self, step: int) -> float:
        peak = 5e-4 if self.task.warm_start else 4e-3
        return peak * rate_share(step, self.task.steps)

    def losses(
        self, step: int, random: np.random.Generator, noise: torch.Generator
    ) -> dict[str, Tensor]:
        bars, device = self._batch(random), self.network.device
        tokens = to_tokens(torch.tensor(bars, device=device))
        mean, log_sigma = self.network.posterior(tokens)
        latents = mean + log_sigma.exp() * torch.randn(mean.shape, generator=noise, device=device)

        logits = self.network.logits(latents, tokens)
        reconstruction = F.cross_entropy(logits.flatten(0, 1), tokens.flatten())
        kl = kl_divergence(mean, log_sigma).sum(-1).mean()
        loss = reconstruction + self.beta * kl
        if self.gamma:
            attributes = latents.new_tensor(measure(bars, self.task.controls))
            loss = loss + self.gamma * order_loss(latents[:, :CONTROLS], attributes, self.delta)
        return {"loss": loss, "reconstruction": reconstruction, "kl": kl}

    def _batch(self, random: np.random.Generator) -> Ticks:
        """Training bars, augmented to vary more than the corpus does, since users bring
        anything."""
        bars = Augmenter(self.task.bars[COMMON_TIME], random).diversify(4 * _BATCH).ticks
        # Runs of sixteenths are rare, and the hardest bars to remember.
        odds = np.where(np.isin(onsets(bars).sum(-1), _BUSY), 4, 1)
        bars = random.choice(bars, _BATCH, replace=False, p=odds / odds.sum())
        bars[-1] = REST  # the corpus has no silent bars
        return bars


def order_loss(dimensions: Tensor, attributes: Tensor, delta: float) -> Tensor:
    """The paper's regulariser: the error, over all pairs of bars, in how far each of the
    `dimensions` (B, 4) puts the pair in its attribute's order."""
    apart = (delta * (dimensions[:, None] - dimensions)).tanh()
    return (apart - (attributes[:, None] - attributes).sign()).square().mean((0, 1)).sum()


PLAIN = Recipe(
    name="plain",
    label="Plain",
    lesson="Training tied no latent dimension to anything, so the pads move four arbitrary ones: "
    "expect the bar to change little, if at all.",
    summary="Training tied no latent dimension to anything.",
    tie=Tie.NONE,
    bundled="plain.pt",
    network=MeasureVAE,
    config=Sizes,
    objective=PaperLosses,
    options={"beta": 0.003},
)


PAPER = replace(
    PLAIN,
    name="paper",
    label="Paper’s regulariser",
    lesson="The paper’s regulariser (an extra rule in training) lined four latent dimensions up "
    "with the controls, but nothing made the decoder (the part that turns numbers into notes) obey "
    "them, so expect it to follow some controls loosely and others barely.",
    summary="The paper’s regulariser lined four latent dimensions up with attributes.",
    tie=Tie.ORDERED,
    bundled="paper.pt",
    options={**PLAIN.options, "gamma": 0.2, "delta": 3},
)
