"""Bars as a standard MIDI file."""

import struct
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path

from mido import Message, MetaMessage, bpm2tempo
from mido.midifiles.meta import encode_variable_int

from generator.music.bar import BEATS, TICK_BEATS, Bar, Note
from generator.music.tune import DEFAULT_TEMPO, check_tempo
from generator.output.files import write_durably, writing_to

_PULSES_PER_BEAT = 480
_PULSES_PER_BAR = BEATS * _PULSES_PER_BEAT
_TICK_PULSES = [int(beat * _PULSES_PER_BEAT) for beat in TICK_BEATS]
_VELOCITY = 90
_HEADER = b"MThd" + struct.pack(">IHHH", 6, 0, 1, _PULSES_PER_BEAT)  # format 0, with one track


# `MidiFile.save` would encode every event afresh, and a grid uses the same few again and again.
@cache
def _event(kind: type[Message | MetaMessage], name: str, wait: int, **fields: int) -> bytes:
    return bytes(encode_variable_int(wait) + kind(name, **fields).bytes())


def midi_bytes(bars: Sequence[Iterable[Note]], tempo: float, program: int = 0) -> bytes:
    """Consecutive 4/4 bars, with every note on its exact tick."""
    track = bytearray(_event(MetaMessage, "time_signature", 0, numerator=BEATS, denominator=4))
    track += _event(MetaMessage, "set_tempo", 0, tempo=bpm2tempo(tempo))
    track += _event(Message, "program_change", 0, program=program)
    now = 0
    for index, bar in enumerate(bars):
        origin = index * _PULSES_PER_BAR
        for start, end, pitch in bar:
            begins, ends = origin + _TICK_PULSES[start], origin + _TICK_PULSES[end]
            track += _event(Message, "note_on", begins - now, note=pitch, velocity=_VELOCITY)
            track += _event(Message, "note_off", ends - begins, note=pitch)
            now = ends
    # Ending on the bar line keeps a closing rest, so that the file loops in time.
    track += _event(MetaMessage, "end_of_track", len(bars) * _PULSES_PER_BAR - now)
    return _HEADER + b"MTrk" + len(track).to_bytes(4) + track


def save_midi(bars: Bar | Iterable[Bar], path: str | Path, *, tempo: float | None = None) -> None:
    """Write one bar, or several in a row, as a MIDI file, at 120 bpm if no tempo is given.

    >>> save_midi(Bar.from_notes([(0, 24, 60)]), "middle-c.mid")  # doctest: +SKIP
    """
    check_tempo(tempo)
    notes = [bar.notes for bar in ([bars] if isinstance(bars, Bar) else bars)]
    with writing_to(Path(path)):
        write_durably(Path(path), midi_bytes(notes, tempo or DEFAULT_TEMPO))
