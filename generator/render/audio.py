"""Sound as arrays, and as MP3."""

import lameenc
import numpy as np
from numpy.typing import NDArray

Samples = NDArray[np.float32]

RATE = 22050
KILOBITS = 48
# A note fades out over this many seconds after its end, so that it does not click.
RELEASE = 0.08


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
