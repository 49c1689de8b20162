"""A note bank: an instrument's pitches, recorded once and then held for as long as needed.

`python -m generator.render.bank FluidR3_GM.sf2` remakes the bundled banks.
"""

import io
import sys
import zipfile
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import soundfile

from generator.render.audio import RATE, Samples
from generator.render.fluidsynth import record_notes
from generator.render.instruments import INSTRUMENTS, Instrument, find_instrument

_BUNDLED = Path(__file__).parents[1] / "assets" / "banks"
_RECORDED = range(21, 109)
_LOOP, _CROSSFADE, _SEARCH = (round(seconds * RATE) for seconds in (0.6, 0.1, 0.04))
# A slower fall than this, per second, is a held note's waver and not a decay.
_LEAST_DECAY = 0.4


@dataclass(frozen=True)
class Voice:
    """One pitch. Its samples from `loop_start` to the end repeat, falling by `decay` a second."""

    samples: Samples
    loop_start: int
    decay: float

    @classmethod
    def from_recording(cls, recording: Samples) -> Self:
        loop, fade = min(_LOOP, len(recording) // 3), min(_CROSSFADE, len(recording) // 12)
        # The loop starts where the wave best matches its own end, so the crossfade is in phase.
        earliest = len(recording) - loop
        before = recording[earliest - fade : earliest + min(_SEARCH, fade)]
        start = earliest + int(np.correlate(before, recording[-fade:]).argmax())
        seconds = np.arange(len(recording) - start, dtype=np.float32) / RATE

        first, last = (half.std() + 1e-6 for half in np.array_split(recording[2 * fade :], 2))
        decay = round(float(np.log(first / last)) * 2 * RATE / (len(recording) - 2 * fade), 3)
        decay = decay if decay >= _LEAST_DECAY else 0.0
        samples = recording.copy()
        samples[start:] *= np.exp(decay * seconds)
        samples[-fade:] += np.linspace(0, 1, fade) * (
            samples[start - fade : start] - samples[-fade:]
        )
        return cls(samples, start, decay)

    def looped(self, length: int) -> Samples:
        """The first `length` samples of the endless loop, before any decay."""
        loop = np.resize(self.samples[self.loop_start :], max(length - self.loop_start, 0))
        return np.concatenate([self.samples[: self.loop_start], loop])[:length]

    def held(self, length: int) -> Samples:
        sound = self.looped(length)
        tail = sound[self.loop_start :]
        tail *= np.exp(np.arange(len(tail), dtype=np.float32) * (-self.decay / RATE))
        return sound


@dataclass(frozen=True)
class Bank:
    instrument: Instrument
    voices: dict[int, Voice]


def load_bank(name: str, pitches: Iterable[int], soundfont: Path | None = None) -> Bank:
    """An instrument's pitches, from a SoundFont or else from the bundled recordings."""
    instrument = find_instrument(name, any_program=soundfont is not None)
    pitches = sorted(pitches)
    if soundfont:
        recordings = record_notes(soundfont, instrument.program, pitches)
    else:
        with zipfile.ZipFile(_BUNDLED / f"{instrument.name}.zip") as archive:
            stored = [int(Path(name).stem) for name in archive.namelist()]
            recordings = {
                pitch: soundfile.read(io.BytesIO(archive.read(f"{pitch}.ogg")), dtype="float32")[0]
                for pitch in {_nearest(pitch, stored) for pitch in pitches}
            }
    voices = {pitch: Voice.from_recording(_at_pitch(pitch, recordings)) for pitch in pitches}
    return Bank(instrument, voices)


def _nearest(pitch: int, available: Iterable[int]) -> int:
    return min(available, key=lambda other: (abs(other - pitch), other))


def _at_pitch(pitch: int, recordings: dict[int, Samples]) -> Samples:
    """A pitch that the instrument lacks is its nearest one, played faster or slower."""
    nearest = _nearest(pitch, recordings)
    recording = recordings[nearest]
    if nearest == pitch:
        return recording
    times = np.arange(0, len(recording) - 1, 2 ** ((pitch - nearest) / 12))[: len(recording)]
    return np.interp(times, np.arange(len(recording)), recording).astype(np.float32)


def write_bundled_banks(soundfont: Path) -> None:
    for instrument in INSTRUMENTS.values():
        with zipfile.ZipFile(_BUNDLED / f"{instrument.name}.zip", "w") as archive:
            for pitch, recording in record_notes(soundfont, instrument.program, _RECORDED).items():
                ogg = io.BytesIO()
                soundfile.write(ogg, recording, RATE, format="OGG", compression_level=0.35)
                archive.writestr(zipfile.ZipInfo(f"{pitch}.ogg"), ogg.getvalue())


if __name__ == "__main__":
    write_bundled_banks(Path(sys.argv[1]))
