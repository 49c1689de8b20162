"""A cell as a standard MIDI file.

pretty_midi, which writes whole tunes, takes longer over one bar than all else but its MP3.
"""

import struct
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import cycle
from math import lcm

from mido import Message, MetaMessage, bpm2tempo
from mido.midifiles.meta import encode_variable_int

from generator.formats.midi.labels import Label
from generator.formats.midi.signatures import key_signature, time_signature
from generator.music.bar import Note
from generator.render.setting import Setting

MELODY_VELOCITY, BACKING_VELOCITY = 90, 56
_USUAL_RESOLUTION, _FINEST_RESOLUTION = 480, 30_240
_DRUM_CHANNEL = 9
_BACKING_CHANNELS = [channel for channel in range(1, 16) if channel != _DRUM_CHANNEL]


class CellMidi:
    """The first track is the melody, and any others are its accompaniment."""

    def __init__(self, setting: Setting, program: int) -> None:
        exact = lcm(_USUAL_RESOLUTION, *(time.denominator for time in setting.times))
        resolution = exact if exact < 2**15 else _FINEST_RESOLUTION
        self._at = [round(time * resolution) for time in setting.times]
        self._end = round(setting.length * resolution)
        label = str(Label(False, setting.metre, setting.key))  # which keeps the mode
        self._opening = b"".join(
            [
                _meta("track_name", name="Melody"),
                _meta("text", text=label),
                _wait(0) + time_signature(setting.metre),
                _wait(0) + key_signature(setting.key),
                _meta("set_tempo", tempo=bpm2tempo(setting.tempo)),
                _program(0, program),
            ]
        )
        self._accompaniment = b""
        for track, free in zip(setting.accompaniment, cycle(_BACKING_CHANNELS)):
            channel = _DRUM_CHANNEL if track.drums else free
            name = track.name.encode(errors="replace").decode("latin-1")  # mido's bytes, in UTF-8
            opening = _meta("track_name", name=name) + _program(channel, track.program)
            self._accompaniment += self._track(opening, track.notes, channel, BACKING_VELOCITY)
        tracks = 1 + len(setting.accompaniment)
        self._header = b"MThd" + struct.pack(">IHHH", 6, tracks > 1, tracks, resolution)

    def __call__(self, melody: Sequence[Note]) -> bytes:
        track = self._track(self._opening, melody, 0, MELODY_VELOCITY)
        return self._header + track + self._accompaniment

    def _track(self, opening: bytes, notes: Iterable[Note], channel: int, velocity: int) -> bytes:
        # At one time, a release sorts before a strike, so that a repeated note sounds again.
        keys = []
        for start, end, pitch in notes:
            keys += [(self._at[start], velocity, pitch), (self._at[end], 0, pitch)]
        track, now = bytearray(opening), 0
        for time, force, pitch in sorted(keys):
            track += _wait(time - now) + _key(channel, pitch, force)
            now = time
        # Ending on the bar line keeps a closing rest, so that the file loops in time.
        track += _wait(self._end - now) + _END_OF_TRACK
        return b"MTrk" + len(track).to_bytes(4) + track


_END_OF_TRACK = bytes(MetaMessage("end_of_track").bytes())


def _meta(kind: str, **fields: object) -> bytes:
    return _wait(0) + bytes(MetaMessage(kind, **fields).bytes())


def _program(channel: int, program: int) -> bytes:
    return _wait(0) + bytes(Message("program_change", channel=channel, program=program).bytes())


# `MidiFile.save` would encode every event afresh, and a grid uses the same few again and again.
@cache
def _wait(pulses: int) -> bytes:
    return bytes(encode_variable_int(pulses))


@cache
def _key(channel: int, pitch: int, velocity: int) -> bytes:
    kind = "note_on" if velocity else "note_off"
    return bytes(Message(kind, channel=channel, note=pitch, velocity=velocity or 64).bytes())
