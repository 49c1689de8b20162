"""The MeasureVAE: an encoder, and a decoder that writes beats and then notes."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple, TypeVar

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from generator.models.device import one_thread
from generator.models.steered.choice import Chooser, Guide
from generator.models.steered.encoder import Encoder
from generator.models.steered.layout import LATENT, Config
from generator.models.steered.melody import MelodyDecoder
from generator.models.steered.rhythm import RhythmDecoder
from generator.models.steered.sketch import Sketch, Sketcher
from generator.music.bar import HOLD, REST, TICKS, Floats, Ticks

# Rows at a time outside training: large enough for fast products, small enough for the cache.
_BATCH, _GPU_BATCH = 1000, 20_000
_MOST_THREADS = 4  # more would queue for Python's lock

Result = TypeVar("Result")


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

    def encode(self, bars: Ticks) -> Floats:
        """Bars (..., 24) within the model's pitches, to their latent means (..., 256)."""
        means = self._in_batches(lambda rows: self.encoder(rows).mean, bars)
        return torch.cat(means).cpu().double().numpy().reshape(*bars.shape[:-1], LATENT)

    def decode(self, latents: NDArray[np.floating]) -> Ticks:
        """Latents (..., 256) to bars (..., 24), greedily."""

        def decode_batch(rows: NDArray[np.floating]) -> Tensor:
            return self.decoder(torch.tensor(rows, dtype=torch.float32, device=self.device)).bars

        bars = torch.cat(self._in_batches(decode_batch, latents))
        return bars.cpu().numpy().reshape(*latents.shape[:-1], TICKS)

    def activations(self, bars: Ticks) -> dict[str, Floats]:
        """Each layer's activity, (n, width), as bars (n, 24) are encoded and decoded again."""

        def watch(rows: Ticks) -> dict[str, Tensor]:
            encoded = self.encoder(rows)
            return {**encoded.layers, "Latent": encoded.mean, **self.decoder(encoded.mean).layers}

        batches = self._in_batches(watch, bars)
        return {
            name: torch.cat([batch[name] for batch in batches]).cpu().double().numpy()
            for name in batches[0]
        }

    def _in_batches(self, work: Callable[[Any], Result], array: NDArray[Any]) -> list[Result]:
        """A thread for each batch, not for each product: on a busy machine, threads that share
        products this small spend nearly all their time waiting for each other."""
        rows = array.reshape(-1, array.shape[-1])
        size, threads = (_GPU_BATCH, 1) if self.device.type == "cuda" else (_BATCH, _MOST_THREADS)
        batches = [rows[at : at + size] for at in range(0, len(rows), size)]
        work = torch.inference_mode()(work)
        with one_thread() as usual:
            if min(threads, usual, len(batches)) == 1:
                return list(map(work, batches))
            with ThreadPoolExecutor(min(threads, usual), "", torch.set_num_threads, (1,)) as pool:
                return list(pool.map(work, batches))
