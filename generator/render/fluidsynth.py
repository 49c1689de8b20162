"""Recording single notes from a SoundFont, through the FluidSynth program."""

import io
import os
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import soundfile
from mido import Message, MidiFile, MidiTrack

from generator.errors import LatentPadsError
from generator.render.audio import RATE, Samples

NOTE_SECONDS = 2.0
_SLOT_SECONDS = 2.5
_PULSES_PER_SECOND = 960  # at MIDI's usual tempo and mido's usual resolution
_ALL_SOUND_OFF = 120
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
    sound = play_midi(_one_by_one(program, pitches), soundfont)
    gain, length = _PEAK / np.abs(sound).max(), round(NOTE_SECONDS * RATE)
    notes = {}
    for index, pitch in enumerate(pitches):
        slot = sound[round(index * _SLOT_SECONDS * RATE) :][: round(_SLOT_SECONDS * RATE)]
        if np.abs(slot).max() > _SILENCE:
            # FluidSynth starts a note a few milliseconds late.
            delay = int((np.abs(slot[: RATE // 50]) > _SILENCE / 20).argmax())
            notes[pitch] = slot[delay : delay + length] * gain
    return notes


def _one_by_one(program: int, pitches: Sequence[int]) -> bytes:
    """Each note is cut dead some time before the next, so that none rings into another."""
    gap = round((_SLOT_SECONDS - NOTE_SECONDS) / 2 * _PULSES_PER_SECOND)
    held = round(_SLOT_SECONDS * _PULSES_PER_SECOND) - gap
    track = MidiTrack([Message("program_change", program=program)])
    for pitch in pitches:
        track.append(Message("note_on", note=pitch, velocity=90))
        track.append(Message("control_change", control=_ALL_SOUND_OFF, time=held))
        track.append(Message("note_off", note=pitch, time=gap))
    file = io.BytesIO()
    MidiFile(tracks=[track]).save(file=file)
    return file.getvalue()
