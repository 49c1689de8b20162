"""Bars as a standard MIDI file."""

import io
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path

from mido import Message, MetaMessage, MidiFile, MidiTrack, bpm2tempo

from generator.music.bar import BEATS, TICK_BEATS, Bar, Note
from generator.music.tune import DEFAULT_TEMPO, check_tempo
from generator.output.files import write_durably, writing_to

_PULSES_PER_BEAT = 480
_PULSES_PER_BAR = BEATS * _PULSES_PER_BEAT
_TICK_PULSES = [int(beat * _PULSES_PER_BEAT) for beat in TICK_BEATS]
_VELOCITY = 90

# Making a message costs more than writing it, and a grid uses the same few again and again.
_message, _meta = cache(Message), cache(MetaMessage)


def midi_bytes(bars: Sequence[Iterable[Note]], tempo: float, program: int = 0) -> bytes:
    """Consecutive 4/4 bars, with every note on its exact tick."""
    track = MidiTrack()
    track.append(_meta("time_signature", numerator=BEATS, denominator=4))
    track.append(_meta("set_tempo", tempo=bpm2tempo(tempo)))
    track.append(_message("program_change", program=program))
    now = 0
    for index, bar in enumerate(bars):
        for start, end, pitch in bar:
            begins, ends = (index * _PULSES_PER_BAR + _TICK_PULSES[tick] for tick in (start, end))
            track.append(_message("note_on", note=pitch, velocity=_VELOCITY, time=begins - now))
            track.append(_message("note_off", note=pitch, time=ends - begins))
            now = ends
    # Ending on the bar line keeps a closing rest, so that the file loops in time.
    track.append(_meta("end_of_track", time=len(bars) * _PULSES_PER_BAR - now))
    file = io.BytesIO()
    MidiFile(type=0, ticks_per_beat=_PULSES_PER_BEAT, tracks=[track]).save(file=file)
    return file.getvalue()


def save_midi(bars: Bar | Iterable[Bar], path: str | Path, *, tempo: float | None = None) -> None:
    """Write one bar, or several in a row, as a MIDI file, at 120 bpm if no tempo is given.

    >>> save_midi(Bar.from_notes([(0, 24, 60)]), "middle-c.mid")  # doctest: +SKIP
    """
    check_tempo(tempo)
    notes = [bar.notes for bar in ([bars] if isinstance(bars, Bar) else bars)]
    with writing_to(Path(path)):
        write_durably(Path(path), midi_bytes(notes, tempo or DEFAULT_TEMPO))
