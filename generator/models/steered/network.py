"""The steered network: a conditional VAE whose first four latent dimensions are the controls.

1. `Encoder`: a bar's ticks -> the latent's mean and log σ.
2. `Sketcher`: a latent -> a bar embedding, the input's outline, and the totals to aim for.
3. `RhythmDecoder`: an autoregressive GRU over pulses -> onsets and rests.
4. `PitchDecoder`: an autoregressive GRU over notes -> a pitch for each onset.

`Conditioning` gives the last three the chords and the neighbouring notes. layout.py explains the
shapes B, P and T.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from generator.analysis.grid import CONTROLS
from generator.models.steered.context import Conditioning
from generator.models.steered.decoder import (
    GreedySampler,
    PitchDecoder,
    RhythmDecoder,
    Sketch,
    Sketcher,
)
from generator.models.steered.layout import (
    METRE_FEATURES,
    MIDDLE,
    MOST_PULSES,
    MOST_TICKS,
    PER_TICK,
    PITCH_SCALE,
    TICK_FEATURES,
    WHOLE_BAR,
    Config,
    MetreEncoding,
    MetreFeatures,
    mlp,
    onsets_first,
)
from generator.models.torch_network import TorchNetwork
from generator.music.bar import HOLD, LOWEST, PITCHES, REST, TICKS_PER_PULSE
from generator.music.context import KEY_ALONE, WHOLE_CONTEXT, Contexts
from generator.music.shape import ANY_METRE, FOUR_BEATS

_INITIAL_LOG_SIGMA = -3.0


def contour_of(bars: Tensor) -> Tensor:
    """(B, T): the pitch of the latest onset at each tick, or `MIDDLE` in a silent bar."""
    struck = bars >= 0
    note = (struck.long().cumsum(1) - 1).clamp(min=0)
    pitches = bars.gather(1, onsets_first(struck).gather(1, note)).float()
    return torch.where(pitches < 0, MIDDLE, pitches)


class BidirectionalGRU(nn.Module):
    """A bidirectional GRU over pulses, whose state is zero where the mask is."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.forwards, self.backwards = (nn.GRUCell(inputs, outputs // 2) for _ in range(2))

    def forward(self, pulses: Tensor, mask: Tensor) -> Tensor:
        halves = []
        order = list(range(pulses.shape[1]))
        for cell, direction in ((self.forwards, order), (self.backwards, order[::-1])):
            state, states = torch.zeros_like(pulses[:, 0, : cell.hidden_size]), {}
            for pulse in direction:
                state = states[pulse] = cell(pulses[:, pulse], state) * mask[:, pulse, None]
            halves.append(torch.stack([states[pulse] for pulse in order], 1))
        return torch.cat(halves, -1)  # (B, P, outputs)


class Encoder(nn.Module):
    """Embeds the ticks, runs a GRU over the pulses, and pools them into a latent distribution."""

    def __init__(self, config: Config) -> None:
        super().__init__()
        tick, beat, bar = config.tick, config.beat, config.bar
        pooled = 3 * tick + 15
        self.token = nn.Embedding(PITCHES + 2, tick)
        self.numbers = nn.Linear(5, tick)
        self.position = nn.Parameter(torch.zeros(MOST_TICKS, tick))
        self.role = nn.Linear(TICK_FEATURES, tick, bias=False)
        self.read_tick = mlp(tick, 2 * tick, tick)
        self.read_pulses = BidirectionalGRU(TICKS_PER_PULSE * tick, beat)
        self.read_totals = nn.Linear(METRE_FEATURES + 3, pooled, bias=False)
        self.read_bar = nn.Sequential(mlp(pooled + MOST_PULSES * beat, bar, bar), nn.SiLU())
        self.bar_latent = nn.Linear(bar + pooled, 2 * (CONTROLS + WHOLE_BAR))
        self.tick_latent = nn.Linear(tick + 5, 2 * PER_TICK)

    def forward(self, bars: Tensor, metre: MetreFeatures) -> tuple[Tensor, Tensor]:
        """The latent's mean and log σ, (B, 40 + 9 T) each."""
        width, mask = int(bars.shape[1]), metre.mask[..., None]

        # Embed each tick: its token, a few numbers, its position and its metre.
        struck = (bars >= 0).float()
        pitch = (contour_of(bars) - MIDDLE) / PITCH_SCALE
        interval = pitch - torch.cat([pitch[:, :1], pitch[:, :-1]], 1)
        numbers = torch.stack([struck, (bars == REST).float(), pitch, interval, interval.abs()], -1)
        tokens = torch.where(bars >= 0, bars - LOWEST, bars) - REST
        tick = 0.3 * self.token(tokens) + self.numbers(numbers) + self.position[:width]
        tick = self.read_tick(tick + self.role(metre.ticks))  # (B, T, tick)

        by_pulse = tick.reshape(-1, width // TICKS_PER_PULSE, TICKS_PER_PULSE * tick.shape[-1])
        pulses = self.read_pulses(by_pulse, metre.mask[:, ::TICKS_PER_PULSE]).flatten(1)

        # Sums, means and extremes are slow for a GRU to learn and free to pool.
        notes = struck.sum(1, keepdim=True)

        def mean_over_notes(values: Tensor) -> Tensor:
            return (values * struck[..., None]).sum(1) / notes.clamp(min=1)

        pitch_class = (bars % 12)[..., None] == torch.arange(12, device=bars.device)
        extremes = torch.stack([pitch.amin(1), pitch.amax(1), mean_over_notes(numbers)[:, -1]], -1)
        pools = [(tick * mask).sum(1) / TICKS_PER_PULSE, (tick + 99 * (mask - 1)).amax(1)]
        pools += [
            mean_over_notes(tick),
            (mean_over_notes(pitch_class.float()) > 0).float(),
            extremes,
        ]
        totals = [notes / 4, (struck * metre.weights).sum(1, keepdim=True) / 4]
        totals += [2 * interval.abs().sum(1, keepdim=True) / (notes - 1).clamp(min=1)]
        pooled = torch.cat(pools, -1) + self.read_totals(torch.cat([metre.bar, *totals], -1))
        pulse_width = 2 * self.read_pulses.forwards.hidden_size
        padding = (MOST_PULSES - width // TICKS_PER_PULSE) * pulse_width
        bar = self.read_bar(torch.cat([pooled, F.pad(pulses, (0, padding))], -1))  # (B, bar)

        # Each head gives a mean and a log σ, side by side.
        bar_halves = self.bar_latent(torch.cat([bar, pooled], -1)).chunk(2, -1)
        tick_halves = (self.tick_latent(torch.cat([tick, numbers], -1)) * mask).chunk(2, -1)
        mean, log_sigma = (
            torch.cat([whole, each.flatten(1)], -1)
            for whole, each in zip(bar_halves, tick_halves, strict=True)
        )
        return mean, log_sigma + _INITIAL_LOG_SIGMA


class SteeredVAE(TorchNetwork):
    def __init__(self, config: Config) -> None:
        super().__init__()
        self.config = config
        self.shape = ANY_METRE if config.any_metre else FOUR_BEATS
        self.reads = WHOLE_CONTEXT if config.hears_context else KEY_ALONE
        self.metre_encoding = MetreEncoding()
        self.encoder = Encoder(config)
        self.sketcher = Sketcher(config)
        self.rhythm = RhythmDecoder(config)
        self.pitch = PitchDecoder(config)
        # Released checkpoints store the conditioning's weights under this name.
        self.ear = Conditioning(config) if config.hears_context else None

    def posterior(self, bars: Tensor, metre: Tensor) -> tuple[Tensor, Tensor]:
        """The latent's mean and log σ."""
        return self.encoder(bars, self.metre_encoding(metre, int(bars.shape[1])))

    def generate(
        self, latents: Tensor, metre: Tensor, context: Contexts[Tensor], sampler: GreedySampler
    ) -> tuple[Tensor, Sketch]:
        """Decode latents to bars (B, T). Also returns their sketch, which has its own loss."""
        ticks = (int(latents.shape[1]) - CONTROLS - WHOLE_BAR) // PER_TICK
        features, conditioning = self.metre_encoding(metre, ticks), self.ear
        sketch = self.sketcher(latents, features, context, conditioning)
        if conditioning:
            features = features.shortened(context.heard)
        struck, silent = self.rhythm(sketch, features, context, conditioning, sampler)
        pitches = self.pitch(sketch, features, context, conditioning, struck, sampler)
        return torch.where(struck, pitches, torch.where(silent, REST, HOLD)), sketch

    def encode_tensors(self, bars: Tensor, metre: Tensor, context: Contexts[Tensor]) -> Tensor:
        return self.posterior(bars, metre)[0]

    def decode_tensors(self, latents: Tensor, metre: Tensor, context: Contexts[Tensor]) -> Tensor:
        return self.generate(latents, metre, context, GreedySampler())[0]

    @property
    def layers(self) -> dict[str, nn.Module]:
        return {
            "Encoder ticks": self.encoder.read_tick,
            "Encoder beats": self.encoder.read_pulses,
            "Encoder bar": self.encoder.read_bar,
            "Decoder bar": self.sketcher.context,
            "Decoder beats": self.rhythm.gru,
            "Decoder notes": self.pitch.last_state,
        }

    def tick_of_dimension(self, dimension: int) -> int | None:
        tick = (dimension - CONTROLS - WHOLE_BAR) // PER_TICK
        return tick if tick >= 0 else None
