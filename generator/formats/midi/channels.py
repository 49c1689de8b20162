"""What each channel is set to as a song plays: its instrument, its pitch bend and its pedal."""

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Sequence
from math import inf
from operator import itemgetter

from generator.formats.midi.events import (
    BEND,
    CONTROLLER,
    DRUM_CHANNEL,
    META,
    PROGRAM,
    SYSEX,
    Event,
)

BANK, FINE_BANK = 0, 32
_DATA, _PEDAL, _RESET_CONTROLLERS = 6, 64, 121
_UNREGISTERED, _REGISTERED = (98, 99), (100, 101)  # These choose the parameter that data sets.
_PORT = b"\x21"  # The meta event that sends a track to another 16 channels.
# The drum banks of General MIDI 2 and XG, and General MIDI 2's melodic bank.
_GM2_DRUMS, _XG_DRUMS, _GM2_MELODY = 120, (126, 127), 121
# System exclusive messages: a GM, GS or XG reset, and GS or XG making a part drums or not.
RESET = re.compile(rb"\x7e.\x09[\x01\x03]|(\x41.\x42\x12[\x40\0]\0\x7f)|\x43.\x4c\0\0\x7e", re.S)
_PART_MODE = re.compile(
    rb"(?:\x41.\x42\x12\x40([\x10-\x1f])\x15|\x43.\x4c\x08([\0-\x0f])\x07)(.)", re.S
)
_GS_PARTS = [9, *range(9), *range(10, 16)]


class Timeline:
    """A value that changes at ticks, which are set in order."""

    def __init__(self, value: float) -> None:
        self.ticks, self.values = [-inf], [value]

    def set(self, tick: int, value: float) -> None:
        if value != self.values[-1]:
            self.ticks.append(tick)
            self.values.append(value)

    def at(self, tick: float) -> float:
        return self.values[bisect_right(self.ticks, tick) - 1]

    def next_change(self, tick: float) -> float:
        index = bisect_right(self.ticks, tick)
        return self.ticks[index] if index < len(self.ticks) else inf

    def between(self, start: float, end: float) -> list[tuple[float, float]]:
        """Each value that holds in this time, and for how many of its ticks."""
        first, stop = bisect_right(self.ticks, start), bisect_left(self.ticks, end)
        edges = [start, *self.ticks[first:stop], end]
        return [
            (self.values[first - 1 + i], edges[i + 1] - edges[i]) for i in range(len(edges) - 1)
        ]


class Channel:
    """Its `number` is from 0 to 15. Bends are in semitones."""

    def __init__(self, number: int) -> None:
        self.number = number
        self.bend, self.pedal, self.drums = Timeline(0), Timeline(False), Timeline(False)
        self.program = Timeline(0)
        self.reset(0, is_gs=False)

    def reset(self, tick: int, is_gs: bool) -> None:
        self._is_gs, self._bank, self._bend_range = is_gs, 0, 2.0
        self._parameter = dict.fromkeys(_REGISTERED, 127)
        self.drums.set(tick, self.number == DRUM_CHANNEL)
        for timeline in (self.bend, self.pedal, self.program):
            timeline.set(tick, 0)

    def receive(self, tick: int, kind: int, data: bytes) -> None:
        if kind == BEND:
            self.bend.set(tick, ((data[1] << 7 | data[0]) / 8192 - 1) * self._bend_range)
        elif kind == PROGRAM:
            self.program.set(tick, min(data[0], 127))
            # In GS, XG's drum banks hold melodic sounds.
            if self._bank == _GM2_DRUMS or (self._bank in _XG_DRUMS and not self._is_gs):
                self.drums.set(tick, True)
            elif self._bank == _GM2_MELODY:
                self.drums.set(tick, False)
        elif data[0] == BANK:
            self._bank = data[1]
        elif data[0] == _PEDAL:
            self.pedal.set(tick, data[1] >= 64)
        elif data[0] == _RESET_CONTROLLERS:
            self.pedal.set(tick, False)
            self.bend.set(tick, 0)
        elif data[0] in _REGISTERED:
            self._parameter[data[0]] = data[1]
        elif data[0] in _UNREGISTERED:
            self._parameter = dict.fromkeys(_REGISTERED, 127)
        elif data[0] == _DATA and not any(self._parameter.values()):
            self._bend_range = data[1]

    def semitones_bent(self, start: int, end: int) -> int:
        """The whole semitones by which a note is bent for the longest part of its time."""
        held: dict[int, float] = defaultdict(float)
        for bend, ticks in self.bend.between(start, end):
            held[round(bend)] += ticks
        return max(held, key=held.__getitem__)


def port_of(track: Sequence[Event]) -> int:
    return next((data[-1] for _, status, data in track if status == META and data[:1] == _PORT), 0)


def read_channels(tracks: Sequence[Sequence[Event]]) -> list[list[Channel]]:
    """For each track, the 16 channels of its port, which all the tracks on that port share."""
    ports = list(map(port_of, tracks))
    channels = {port: list(map(Channel, range(16))) for port in ports}
    messages = [
        (*event, channels[port])
        for port, track in zip(ports, tracks, strict=True)
        for event in track
        if event[1] & 0xF0 in (CONTROLLER, PROGRAM, BEND) or event[1] == SYSEX
    ]
    for tick, status, data, of_port in sorted(messages, key=itemgetter(0)):
        if status != SYSEX:
            of_port[status & 0x0F].receive(tick, status & 0xF0, data)
        elif reset := RESET.match(data):
            for channel in of_port:
                channel.reset(tick, is_gs=bool(reset[1]))
        elif mode := _PART_MODE.match(data):
            number = _GS_PARTS[mode[1][0] & 0x0F] if mode[1] else mode[2][0]
            of_port[number].drums.set(tick, mode[3] != b"\0")
    return [channels[port] for port in ports]
