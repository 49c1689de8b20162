"""Sound as arrays, and as MP3 and WAV."""

import io

import numpy as np
import soundfile
from numpy.typing import NDArray

Samples = NDArray[np.float32]

RATE = 22050
# Without a bit reservoir, a piano's attacks need 56 kbit/s to be as clean as at 48 with one.
KILOBITS = 56
# A note fades out over this many seconds after its end, so that it does not click.
RELEASE = 0.08
_SAMPLES_AT_A_TIME = 2**15  # The encoder copies what it is given, and this much stays in the cache.


def wav_bytes(sound: Samples) -> bytes:
    file = io.BytesIO()
    soundfile.write(file, sound, RATE, format="wav")
    return file.getvalue()


def mp3_bytes(sound: Samples, kilobits: int = KILOBITS) -> bytes:
    return b"".join(mp3_frames(sound, kilobits, reservoir=True))


def mp3_frames(sound: Samples, kilobits: int = KILOBITS, *, reservoir: bool) -> list[bytes]:
    """The sound's MP3 frames. Without the bit `reservoir`, no frame borrows room from another."""
    import av  # Imported late, since a build's main process never needs it.

    encoder = av.CodecContext.create("libmp3lame", "w")
    encoder.sample_rate, encoder.layout, encoder.format = RATE, "mono", "fltp"
    encoder.bit_rate = 1000 * kilobits
    encoder.options = {"reservoir": "1" if reservoir else "0", "compression_level": "7"}
    frames: list[bytes] = []
    for start in range(0, len(sound), _SAMPLES_AT_A_TIME):
        samples = sound[None, start : start + _SAMPLES_AT_A_TIME]
        part = av.AudioFrame.from_ndarray(samples, format="fltp", layout="mono")
        part.sample_rate = RATE
        frames += map(bytes, encoder.encode(part))
    return [*frames, *map(bytes, encoder.encode(None))]
