"""The MeasureVAE: an encoder, and a decoder that writes beats and then notes."""

from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from generator.model.choice import Chooser, Guide
from generator.model.encoder import Encoder
from generator.model.layout import LATENT, Config
from generator.model.melody import MelodyDecoder
from generator.model.rhythm import RhythmDecoder
from generator.model.sketch import Sketch, Sketcher
from generator.music.bar import HOLD, REST, TICKS, Floats, Ticks

# Rows at a time outside training: large enough for fast products, small enough for the cache.
_BATCH = 1000


class Decoded(NamedTuple):
    bars: Tensor  # (B, 24)
    log_probability: Tensor  # (B,), when guided
    entropy: Tensor  # (B,), when guided
    sketch: Sketch
    layers: dict[str, Tensor]  # (B, width) each, for probes


class Decoder(nn.Module):
    def __init__(self, config: Config) -> None:
        super().__init__()
        self.sketcher = Sketcher(config)
        self.rhythm = RhythmDecoder(config)
        self.melody = MelodyDecoder(config)

    def forward(self, latent: Tensor, guide: Guide | None = None) -> Decoded:
        chooser = Chooser(len(latent), guide, latent.device)
        sketch = self.sketcher(latent)
        rhythm = self.rhythm(sketch, chooser)
        melody = self.melody(sketch, rhythm.struck, chooser)
        bars = torch.where(rhythm.struck, melody.pitches, torch.where(rhythm.silent, REST, HOLD))
        layers = {
            "Decoder bar": sketch.context,
            "Decoder beats": rhythm.states.mean(1),
            "Decoder notes": melody.states,
        }
        return Decoded(bars, chooser.log_probability, chooser.entropy, sketch, layers)


class MeasureVAE(nn.Module):
    """`encoder` and `decoder` work on one batch; `encode` and `decode` on arrays of any size."""

    def __init__(self, config: Config) -> None:
        super().__init__()
        self.config = config
        self.encoder = Encoder(config)
        self.decoder = Decoder(config)

    @property
    def device(self) -> torch.device:
        return self.encoder.position.device

    @torch.inference_mode()
    def encode(self, bars: Ticks) -> Floats:
        """Bars (..., 24) within the model's pitches, to their latent means (..., 256)."""
        rows = bars.reshape(-1, TICKS)
        means = [self.encoder(rows[at : at + _BATCH]).mean for at in range(0, len(rows), _BATCH)]
        return torch.cat(means).cpu().double().numpy().reshape(*bars.shape[:-1], LATENT)

    @torch.inference_mode()
    def decode(self, latents: NDArray[np.floating]) -> Ticks:
        """Latents (..., 256) to bars (..., 24), greedily."""
        rows = torch.from_numpy(latents.reshape(-1, LATENT)).to(self.device, torch.float32)
        batch = _BATCH * (20 if rows.is_cuda else 1)
        bars = torch.cat([self.decoder(part).bars for part in rows.split(batch)])
        return bars.cpu().numpy().reshape(*latents.shape[:-1], TICKS)

    @torch.inference_mode()
    def activations(self, bars: Ticks) -> dict[str, Floats]:
        """Each layer's activity, (n, width), as bars (n, 24) are encoded and decoded again."""
        batches = []
        for at in range(0, len(bars), _BATCH):
            encoded = self.encoder(bars[at : at + _BATCH])
            decoded = self.decoder(encoded.mean)
            batches.append({**encoded.layers, "Latent": encoded.mean, **decoded.layers})
        return {
            name: torch.cat([batch[name] for batch in batches]).cpu().double().numpy()
            for name in batches[0]
        }
