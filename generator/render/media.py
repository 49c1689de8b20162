"""Each distinct bar's MIDI, MP3 and PNG: where they go, and writing a batch of them."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from generator.music.bar import PITCHES, Bar
from generator.output.folder import Writer
from generator.render.audio import KILOBITS, RATE, Mixer, bar_seconds, mp3_bytes, to_pcm
from generator.render.bank import Bank
from generator.render.midi import midi_bytes
from generator.render.roll import png_bytes

_MIDI_AND_PNG_BYTES = 1200


@dataclass(frozen=True)
class MediaFolders:
    """One folder for each medium, named by a hash of the settings that shape its files.

    A file's own name spells out its notes, so its path changes whenever its content would.
    """

    midi: str
    mp3: str | None
    png: str

    def paths(self, code: str) -> tuple[str, str | None, str]:
        mp3 = self.mp3 and f"{self.mp3}/{code}.mp3"
        return f"{self.midi}/{code}.mid", mp3, f"{self.png}/{code}.png"


class Job(NamedTuple):
    """One bar, and the path of each of its files that is still to be written."""

    ticks: tuple[int, ...]
    midi: str | None
    mp3: str | None
    png: str | None


@dataclass(frozen=True)
class Renderer:
    """Renders bars whose pitches lie in the 30 from `lowest` up."""

    tempo: float
    program: int
    lowest: int
    mixer: Mixer | None
    folders: MediaFolders

    @classmethod
    def create(cls, bank: Bank, tempo: float, lowest: int, *, mp3: bool) -> Self:
        program, mixer, mp3_folder = bank.instrument.program, None, None
        if mp3:
            length = round(bar_seconds(tempo) * RATE) + 2
            voices = [bank.voices[lowest + row].held(length) for row in range(PITCHES)]
            mixer = Mixer(tempo, lowest, np.stack(voices))
            recordings = hashlib.sha256(mixer.voices.data).hexdigest()
            mp3_folder = _folder("mp3", "audio.py", tempo, lowest, recordings)
        midi_folder = _folder("midi", "midi.py", tempo, program, lowest)
        folders = MediaFolders(midi_folder, mp3_folder, _folder("png", "roll.py", lowest))
        return cls(tempo, program, lowest, mixer, folders)

    @property
    def bytes_per_bar(self) -> float:
        """An estimate, for warning about a site's size before it exists."""
        return _MIDI_AND_PNG_BYTES + bool(self.mixer) * bar_seconds(self.tempo) * KILOBITS * 130

    def render(self, jobs: Iterable[Job], writer: Writer) -> int:
        """Write the jobs' files, and return how many bars that was."""
        # Finishing one medium before the next keeps its code and tables in the processor's cache.
        bars = [(job, Bar(job.ticks).notes) for job in jobs]
        files = [
            (job.midi, midi_bytes([notes], self.tempo, self.program))
            for job, notes in bars
            if job.midi
        ]
        files += [(job.png, png_bytes(notes, self.lowest)) for job, notes in bars if job.png]
        if mixer := self.mixer:
            sounds = [(job.mp3, to_pcm(mixer.mix(notes))) for job, notes in bars if job.mp3]
            files += [(path, mp3_bytes(pcm)) for path, pcm in sounds]
        for path, content in files:
            writer.write(path, content)
        return len(bars)


def _folder(medium: str, module: str, *settings: object) -> str:
    # The renderer's own source is in the hash, so a new version never reuses an old one's files.
    source = Path(__file__).with_name(module).read_text("utf-8")
    return f"{medium}/{hashlib.sha256(repr((source, settings)).encode()).hexdigest()[:12]}"
