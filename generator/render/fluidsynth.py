"""Recording single notes from a SoundFont, through the FluidSynth program."""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import soundfile

from generator.errors import LatentPadsError
from generator.music.bar import BEATS, TICKS, Note
from generator.render.audio import RATE, Samples
from generator.render.midi import midi_bytes

NOTE_SECONDS = 2.0
_SILENCE = 1e-4
_PEAK = 0.6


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
    """The start of each pitch that the font can play, all scaled by one gain."""
    # Two empty bars let each note die away before the next.
    bars = [bar for pitch in pitches for bar in ([Note(0, TICKS, pitch)], [], [])]
    bar_seconds = NOTE_SECONDS * 1.25
    sound = play_midi(midi_bytes(bars, BEATS * 60 / bar_seconds, program), soundfont)
    gain, length = _PEAK / np.abs(sound).max(), round(NOTE_SECONDS * RATE)
    notes = {}
    for index, pitch in enumerate(pitches):
        slot = sound[round(3 * index * bar_seconds * RATE) :][: round(bar_seconds * RATE)]
        if np.abs(slot).max() > _SILENCE:
            # FluidSynth starts a note a few milliseconds late.
            delay = int((np.abs(slot[: RATE // 50]) > _SILENCE / 20).argmax())
            notes[pitch] = slot[delay : delay + length] * gain
    return notes
