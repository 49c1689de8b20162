"""A bar as sound: recorded notes added together, then encoded as MP3."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import lameenc
import numpy as np
from numpy.typing import NDArray

from generator.music.bar import BEATS, TICK_BEATS, Note

Samples = NDArray[np.float32]

RATE = 22050
KILOBITS = 48
# A note fades out over this many seconds after its end, so that it does not click.
RELEASE = 0.08

_FADE = np.cos(np.linspace(0, np.pi / 2, round(RELEASE * RATE), dtype=np.float32)) ** 2


def bar_seconds(tempo: float) -> float:
    """How long a bar sounds, its last note's release included."""
    return BEATS * 60 / tempo + RELEASE


@dataclass(frozen=True)
class Mixer:
    tempo: float
    lowest: int
    voices: Samples
    """(pitches, samples): each pitch from `lowest` up, held for longer than a bar."""

    @cached_property
    def _tick_samples(self) -> list[int]:
        return [round(float(beat) * 60 / self.tempo * RATE) for beat in TICK_BEATS]

    def mix(self, notes: Iterable[Note]) -> Samples:
        at, voices = self._tick_samples, np.asarray(self.voices)  # slicing a memmap is slow
        sound = np.zeros(at[-1] + len(_FADE), dtype=np.float32)
        for start, end, pitch in notes:
            voice, length = voices[pitch - self.lowest], at[end] - at[start]
            sound[at[start] : at[end]] += voice[:length]
            sound[at[end] : at[end] + len(_FADE)] += voice[length : length + len(_FADE)] * _FADE
        return sound


def to_pcm(sound: Samples) -> bytes:
    """16-bit samples. Releases can pile up in a fast run, so a loud bar is turned down."""
    peak = max(float(sound.max()), -float(sound.min()))
    return (sound * (32767 / max(peak / 0.9, 1))).astype(np.int16).tobytes()


def mp3_bytes(pcm: bytes, kilobits: int = KILOBITS) -> bytes:
    encoder = lameenc.Encoder()
    encoder.set_channels(1)
    encoder.set_in_sample_rate(RATE)
    encoder.set_out_sample_rate(RATE)
    encoder.set_bit_rate(kilobits)
    encoder.set_quality(7)
    encoder.silence()
    return bytes(encoder.encode(pcm) + encoder.flush())
