"""A Standard MIDI File's bytes as tracks of timed events, and back.

mido is not used. It refuses a whole file over one bad key signature, loses the time before a meta
event that it does not know, and takes longer to write one bar than a build spends on its MP3.
"""

import re
import struct
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple, Self

from generator.errors import LatentPadsError, Unreadable
from generator.music.key import Key
from generator.music.metre import Metre

NOTE_OFF, NOTE_ON, KEY_PRESSURE, CONTROLLER = 0x80, 0x90, 0xA0, 0xB0
PROGRAM, PRESSURE, BEND, SYSEX, META = 0xC0, 0xD0, 0xE0, 0xF0, 0xFF
KEY_KINDS = (NOTE_OFF, NOTE_ON, KEY_PRESSURE)  # The messages whose first byte is a key.
# The kinds of meta event.
TEXT, COPYRIGHT, TRACK_NAME, LYRIC, MARKER = TEXT_KINDS = 1, 2, 3, 5, 6
END_OF_TRACK, TEMPO, TIME, KEY = 0x2F, 0x51, 0x58, 0x59
DRUM_CHANNEL = 9
LONGEST_DELTA = 2**28 - 1
MINOR_MODES = ("dorian", "minor", "phrygian", "locrian")

_HAVE_LENGTH = (META, SYSEX, 0xF7)
_DATA_BYTES = {0x80: 2, 0x90: 2, 0xA0: 2, 0xB0: 2, 0xC0: 1, 0xD0: 1, 0xE0: 2}
_SYSTEM_DATA_BYTES = {0xF1: 1, 0xF2: 2, 0xF3: 1}
_CLOCKS_PER_QUARTER, _THIRTY_SECONDS_PER_QUARTER = 24, 8

# A fact that MIDI has no event for is written as a text event, such as `Composer: Trad.`.
_FACT = re.compile(
    r"(Composer|Chord|Clef|Transposition|Words|Corrected key|Timing|Same voice): (.*)", re.S
)

Event = tuple[int, int, bytes]
"""A tick, a status byte and the data. A meta event's data starts with its kind."""
Tracks = list[list[Event]]


class Chunks(NamedTuple):
    """Where the header and tracks lie in a file, which may have a RIFF or MacBinary wrapper."""

    start: int
    resolution: int
    """The file's ticks in a quarter note."""
    songs: list[list[slice]]
    """The bytes of each track of each song. Only a file of type 2 has several songs."""


def chunks(data: bytes) -> Chunks:
    start = data.find(b"MThd")
    if start < 0:
        raise Unreadable("this is not a MIDI file", "It has no MIDI header.")
    if len(data) < start + 14:
        raise EOFError("it ends inside the header")
    length, kind, _, resolution = struct.unpack_from(">IHHh", data, start + 4)
    if resolution <= 0:
        raise Unreadable("the MIDI is timed in film frames", "Export it with bars and beats.")
    tracks, position = [], start + 8 + length
    # The header's count of tracks is often wrong, and other chunks may lie between them.
    while (found := data.find(b"MTrk", position)) >= 0:
        position = found + 8 + int.from_bytes(data[found + 4 : found + 8])
        if position > len(data):
            raise EOFError("it ends inside a track")
        tracks.append(slice(found + 8, position))
    if not tracks:
        raise EOFError("no track follows the header")
    return Chunks(start, resolution, [[track] for track in tracks] if kind == 2 else [tracks])


def read_track(track: bytes) -> Iterator[Event]:
    tick = position = running_status = 0
    while position < len(track):
        delta, position = _read_varint(track, position)
        tick += delta
        status = track[position]
        if status >= 0x80:
            position += 1
        elif not (status := running_status):
            raise ValueError("an event has no status")
        if status in _HAVE_LENGTH:
            kind = track[position : position + 1] if status == META else b""
            length, position = _read_varint(track, position + len(kind))
        else:
            kind, length = b"", _DATA_BYTES.get(status & 0xF0, _SYSTEM_DATA_BYTES.get(status, 0))
            running_status = status if status < 0xF0 else running_status
        yield tick, status, kind + track[position : position + length]
        position += length


def _read_varint(track: bytes, position: int) -> tuple[int, int]:
    """The value of the variable-length quantity at `position`, and the position after it."""
    value = 0
    for index in range(position, position + 4):
        value = value << 7 | track[index] & 0x7F
        if track[index] < 0x80:
            return value, index + 1
    raise ValueError("a time or a length never ends")


def header(track_count: int, resolution: int) -> bytes:
    return b"MThd" + struct.pack(">IHHH", 6, 1 if track_count > 1 else 0, track_count, resolution)


def track_chunk(events: Iterable[Event], end: int) -> bytes:
    """The `MTrk` chunk of sorted events, lasting at least until `end` to keep a last rest."""
    track, now = bytearray(), 0
    for tick, status, data in events:
        track += _event_bytes(tick - now, status, data)
        now = tick
    track += _event_bytes(max(end - now, 0), META, bytes([END_OF_TRACK]))
    return b"MTrk" + len(track).to_bytes(4) + track


@lru_cache(maxsize=2**14)  # A grid's cells use the same few events again and again.
def _event_bytes(delta: int, status: int, data: bytes) -> bytes:
    if status in _HAVE_LENGTH:
        kind, body = (data[:1], data[1:]) if status == META else (b"", data)
        data = kind + _varint(len(body)) + body
    return _varint(delta) + bytes([status]) + data


def _varint(value: int) -> bytes:
    groups = [value & 0x7F]
    while value := value >> 7:
        groups.append(value & 0x7F | 0x80)
    return bytes(reversed(groups))


def text_event(kind: int, words: object) -> bytes:
    return bytes([kind]) + str(words).encode(errors="replace")


def fact_event(name: str, value: object) -> bytes:
    return text_event(TEXT, f"{name}: {value}")


def read_fact(words: str) -> tuple[str, str] | None:
    """The name and value in a text event such as `Chord: Am7`, or None for other text."""
    return (match[1], match[2]) if (match := _FACT.fullmatch(words)) else None


class Label(NamedTuple):
    """A text event for what signatures cannot say of a bar, such as `Pick-up in 6/8, E dorian`."""

    pick_up: bool
    metre: Metre
    key: Key

    @classmethod
    def parse(cls, words: str) -> Self | None:
        if match := re.fullmatch(r"(Bar|Pick-up) in (\S+), (.+)", words):
            with suppress(LatentPadsError):
                return cls(match[1] == "Pick-up", Metre.parse(match[2]), Key.parse(match[3]))
        return None

    def __str__(self) -> str:
        return f"{'Pick-up' if self.pick_up else 'Bar'} in {self.metre}, {self.key}"


def tempo_event(quarters_a_minute: float) -> bytes:
    return bytes([TEMPO]) + min(max(round(60e6 / quarters_a_minute), 1), 2**24 - 1).to_bytes(3)


def read_tempo(data: bytes) -> float | None:
    return 60e6 / microseconds if (microseconds := int.from_bytes(data[:3])) else None


def key_event(key: Key) -> bytes:
    """A key signature. MIDI has no modes, so a mode is written as major or minor, by its third."""
    fifths = key.fifths if abs(key.fifths) <= 7 else (key.fifths + 6) % 12 - 6
    return struct.pack("Bb?", KEY, fifths, key.mode in MINOR_MODES)


def read_key(data: bytes) -> Key | None:
    fifths = int.from_bytes(data[:1], signed=True)
    if len(data) != 2 or abs(fifths) > 7:
        return None
    return Key(fifths, "minor" if data[1] else "major")


def metre_event(metre: Metre) -> bytes:
    """A time signature, whose metronome click is as long as the bar's first beat."""
    click, power = int(_CLOCKS_PER_QUARTER * metre.beats[0]), metre.lower.bit_length() - 1
    return bytes([TIME, metre.upper, power, min(click, 255), _THIRTY_SECONDS_PER_QUARTER])


def read_metre(data: bytes) -> Metre | None:
    return Metre(data[0], 2 ** data[1]) if len(data) >= 2 and data[0] and data[1] <= 8 else None
