"""The instruments that a site plays, each a bank of notes recorded from a SoundFont.

`python -m generator.render.instruments FluidR3_GM.sf2` remakes the bundled banks.
"""

import io
import os
import shutil
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import soundfile
from mido import Message, MidiFile, MidiTrack

from generator.errors import LatentPadsError
from generator.render.audio import RATE, RELEASE, Samples, mp3_bytes


class Instrument(NamedTuple):
    name: str
    label: str
    program: int
    """General MIDI, counted from 0."""


INSTRUMENTS = {
    "piano": Instrument("piano", "Piano", 0),
    "fiddle": Instrument("fiddle", "Fiddle", 110),
    "flute": Instrument("flute", "Flute", 73),
}
# The General MIDI numbers, counted from 1, that each bundled instrument can stand for.
_PROGRAMS_PLAYED = {"piano": (1, 2, 3, 4), "fiddle": (41, 42, 111), "flute": (73, 74, 75)}

# Recording from a SoundFont.
NOTE_SECONDS = 2.0
_SLOT_SECONDS = 2.5
_TICKS_PER_SECOND = 960  # at MIDI's usual tempo and mido's usual resolution
_ALL_SOUND_OFF = 120
_SILENCE = 1e-4
_PEAK = 0.6
_BUNDLED = Path(__file__).parents[1] / "assets" / "banks"
_RECORDED_PITCHES = range(21, 109)
_LOOP, _CROSSFADE, _SEARCH = (round(seconds * RATE) for seconds in (0.6, 0.1, 0.04))
# A slower fall than this, per second, is a held note's waver and not a decay.
_LEAST_DECAY = 0.4
# The page's instrument files.
_MOST_SAMPLES, _BASS_SAMPLES = 8, 2
_NEAR = 6  # A bass within so many semitones of the melody needs no samples of its own.
_KILOBITS = 40
_LEAD_IN, _CLICK, _GAP = (round(seconds * RATE) for seconds in (0.3, 0.05, 0.06))


def find_instrument(chosen: str | int, *, any_program: bool = False) -> Instrument:
    """An instrument by name or General MIDI number. `any_program` is for use with a SoundFont."""
    name = str(chosen).strip()
    if name.lower() in INSTRUMENTS:
        return INSTRUMENTS[name.lower()]
    number = int(name) if name in map(str, range(1, 129)) else 0
    if number and any_program:
        return Instrument(f"program-{number}", f"Program {number}", number - 1)
    for bundled, numbers in _PROGRAMS_PLAYED.items():
        if number in numbers:
            return INSTRUMENTS[bundled]._replace(program=number - 1)
    programs = "any General MIDI program from 1 to 128"
    others = programs if any_program else f"give --soundfont for {programs}"
    raise LatentPadsError(
        f"There is no instrument '{name}'. Choose from {', '.join(INSTRUMENTS)}, or {others}."
    )


def play_midi(midi: bytes, soundfont: Path) -> Samples:
    """FluidSynth's own rendering of a MIDI file: mono, with no reverb or chorus."""
    if not os.path.isfile(soundfont):  # noqa: PTH113 (`Path.is_file` raises on some bad paths)
        raise LatentPadsError(f"The SoundFont {soundfont} does not exist.")
    if not shutil.which("fluidsynth"):
        raise LatentPadsError("--soundfont needs the fluidsynth program, which is not installed.")
    with tempfile.TemporaryDirectory() as folder:
        score, wave = Path(folder, "notes.mid"), Path(folder, "notes.wav")
        score.write_bytes(midi)
        options = f"-ni -q -R 0 -C 0 -g 0.5 -r {RATE} -O float -T wav".split()
        # Left to itself, FluidSynth reads a user's settings and swaps a bad font for its default.
        options += ["-f", os.devnull, "-o", f"synth.default-soundfont={folder}/none"]
        files = ["-F", str(wave), str(soundfont.resolve()), str(score)]
        subprocess.run(["fluidsynth", *options, *files], capture_output=True, check=False)
        sound = soundfile.read(wave, dtype="float32")[0] if wave.exists() else np.zeros((1, 2))
    if np.abs(sound).max(initial=0) < _SILENCE:
        raise LatentPadsError(
            f"FluidSynth made no sound from {soundfont}: it is not a SoundFont, is damaged, or "
            "lacks this instrument."
        )
    return sound.mean(-1)


def record_notes(soundfont: Path, program: int, pitches: Sequence[int]) -> dict[int, Samples]:
    """The first seconds of each pitch that the SoundFont can play, all scaled by one gain."""
    sound = play_midi(_notes_in_turn(program, pitches), soundfont)
    gain, length = _PEAK / np.abs(sound).max(), round(NOTE_SECONDS * RATE)
    notes = {}
    for index, pitch in enumerate(pitches):
        slot = sound[round(index * _SLOT_SECONDS * RATE) :][: round(_SLOT_SECONDS * RATE)]
        if np.abs(slot).max() > _SILENCE:
            # FluidSynth starts a note a few milliseconds late.
            delay = int((np.abs(slot[: RATE // 50]) > _SILENCE / 20).argmax())
            notes[pitch] = slot[delay : delay + length] * gain
    return notes


def _notes_in_turn(program: int, pitches: Sequence[int]) -> bytes:
    """A MIDI file that plays each pitch and cuts it dead, so that none rings into the next."""
    gap = round((_SLOT_SECONDS - NOTE_SECONDS) / 2 * _TICKS_PER_SECOND)
    held = round(_SLOT_SECONDS * _TICKS_PER_SECOND) - gap
    track = MidiTrack([Message("program_change", program=program)])
    for pitch in pitches:
        track.append(Message("note_on", note=pitch, velocity=90))
        track.append(Message("control_change", control=_ALL_SOUND_OFF, time=held))
        track.append(Message("note_off", note=pitch, time=gap))
    file = io.BytesIO()
    MidiFile(tracks=[track]).save(file=file)
    return file.getvalue()


@dataclass(frozen=True)
class Tone:
    """One pitch. Its samples from `loop_start` to the end repeat, falling by `decay` a second."""

    samples: Samples
    loop_start: int
    decay: float

    @classmethod
    def from_recording(cls, recording: Samples) -> Self:
        """The recording, with its end made into a seamless loop and its decay measured."""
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
        lead_in = samples[start - fade : start]
        samples[-fade:] += np.linspace(0, 1, fade) * (lead_in - samples[-fade:])
        return cls(samples, start, decay)

    def looped(self, length: int) -> Samples:
        """The first `length` samples of the endless loop, before any decay."""
        loop = np.resize(self.samples[self.loop_start :], max(length - self.loop_start, 0))
        return np.concatenate([self.samples[: self.loop_start], loop])[:length]

    def held(self, length: int) -> Samples:
        """The first `length` samples of the note, looped and decaying."""
        sound = self.looped(length)
        tail = sound[self.loop_start :]
        tail *= np.exp(np.arange(len(tail), dtype=np.float32) * (-self.decay / RATE))
        return sound


@dataclass(frozen=True)
class Bank:
    """An instrument's recordings, still packed, and so cheap to send to a worker."""

    instrument: Instrument
    archive: Path | bytes
    """A zip file with one recording for each pitch that the instrument has."""

    @property
    def is_bundled(self) -> bool:
        return isinstance(self.archive, Path)

    @property
    def content(self) -> bytes:
        return self.archive if isinstance(self.archive, bytes) else self.archive.read_bytes()


def open_bank(instrument: Instrument, soundfont: Path | None = None) -> Bank:
    """The instrument's bundled recordings, or else new ones from a SoundFont."""
    if soundfont:
        return Bank(instrument, _recorded_archive(instrument, soundfont, "flac"))
    return Bank(instrument, _BUNDLED / f"{instrument.name}.zip")


@lru_cache(maxsize=256)
def load_tone(bank: Bank, pitch: int) -> Tone:
    """The bank's tone for a pitch. A pitch that it lacks is resampled from the nearest."""
    file = io.BytesIO(bank.archive) if isinstance(bank.archive, bytes) else bank.archive
    with zipfile.ZipFile(file) as archive:
        names = {int(name.partition(".")[0]): name for name in archive.namelist()}
        nearest = min(names, key=lambda other: (abs(other - pitch), other))
        recording = soundfile.read(io.BytesIO(archive.read(names[nearest])), dtype="float32")[0]
    if nearest != pitch:
        times = np.arange(0, len(recording) - 1, 2 ** ((pitch - nearest) / 12))[: len(recording)]
        recording = np.interp(times, np.arange(len(recording)), recording).astype(np.float32)
    return Tone.from_recording(recording)


def recordings_notice() -> bytes:
    """The licence of the bundled recordings, which must go wherever they do."""
    return (_BUNDLED / "LICENSE").read_bytes()


def _recorded_archive(instrument: Instrument, soundfont: Path, kind: str) -> bytes:
    """A zip file of the instrument's notes, each in the audio format `kind`."""
    zipped = io.BytesIO()
    with zipfile.ZipFile(zipped, "w") as archive:
        for pitch, recording in record_notes(
            soundfont, instrument.program, _RECORDED_PITCHES
        ).items():
            file = io.BytesIO()
            soundfile.write(file, recording, RATE, format=kind, compression_level=0.35)
            archive.writestr(zipfile.ZipInfo(f"{pitch}.{kind}"), file.getvalue())
    return zipped.getvalue()


@dataclass(frozen=True)
class Sample:
    """One note within a `Sound`. Times are seconds in the audio before it was encoded."""

    pitch: int
    start: float
    loop_start: float
    loop_end: float
    decay: float
    """From `loop_start` on, the gain falls as exp(-decay * seconds)."""


@dataclass(frozen=True)
class Sound:
    """One instrument's notes, every few semitones, end to end in one MP3."""

    name: str
    label: str
    program: int
    mp3: bytes
    click: float
    """When the opening click was written. Finding it again measures a decoder's delay."""
    release: float
    samples: tuple[Sample, ...]


def sampled_pitches(melody: range, bass: int | None = None) -> list[int]:
    """The few pitches to sample, so that no note is far from one. `bass` is the chords' lowest."""
    if bass is None or bass > melody.start - _NEAR:
        return _spread(melody, _MOST_SAMPLES)
    below = _spread(range(bass, melody.start), _BASS_SAMPLES)
    return below + _spread(melody, _MOST_SAMPLES - _BASS_SAMPLES)


def _spread(pitches: range, count: int) -> list[int]:
    return sorted({pitches[int((index + 0.5) / count * len(pitches))] for index in range(count)})


def page_sound(bank: Bank, pitches: Iterable[int]) -> Sound:
    """The instrument's file for the page: a click, and then a looped tone for each pitch."""
    parts = [np.zeros(_LEAD_IN, dtype=np.float32)]
    parts[0][_CLICK] = 0.9
    samples = []
    for pitch in pitches:
        tone, start = load_tone(bank, pitch), sum(map(len, parts))
        times = (start, start + tone.loop_start, start + len(tone.samples))
        begin, loop_start, loop_end = (round(time / RATE, 6) for time in times)
        samples.append(Sample(pitch, begin, loop_start, loop_end, tone.decay))
        # The loop runs on and fades, so the encoder smears no edge into it or into the next note.
        sound = tone.looped(len(tone.samples) + _GAP)
        sound[-_GAP:] *= np.linspace(2, -1, _GAP).clip(0, 1)
        parts.append(sound)
    mp3 = mp3_bytes(np.concatenate(parts), _KILOBITS)
    return Sound(*bank.instrument, mp3, _CLICK / RATE, RELEASE, tuple(samples))


if __name__ == "__main__":
    for each in INSTRUMENTS.values():
        (_BUNDLED / f"{each.name}.zip").write_bytes(
            _recorded_archive(each, Path(sys.argv[1]), "ogg")
        )
