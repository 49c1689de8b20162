"""From a MIDI file's bytes to what was played and what the file says about it.

mido is not used to read. It refuses a whole file over one bad key signature, and it loses the time
before any meta event that it does not know, for which the only cure is to change its global tables.
"""

import struct
from collections import Counter, defaultdict, deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from fractions import Fraction
from itertools import pairwise
from typing import NamedTuple

from generator.errors import Unreadable
from generator.formats import limits
from generator.formats.melody import top_line
from generator.formats.midi import signatures
from generator.formats.midi.labels import Label
from generator.formats.text import decode
from generator.music.key import Key
from generator.music.metre import Metre
from generator.music.tune import WrittenNote

_NOTE_OFF, _NOTE_ON, _PROGRAM, _META = 0x80, 0x90, 0xC0, 0xFF
_TEXT, _TRACK_NAME, _MARKER, _TEMPO = 0x01, 0x03, 0x06, 0x51
_COUNTED = (_META, 0xF0, 0xF7)
_DATA_BYTES = {0x80: 2, 0x90: 2, 0xA0: 2, 0xB0: 2, 0xC0: 1, 0xD0: 1, 0xE0: 2}
_SYSTEM_DATA_BYTES = {0xF1: 1, 0xF2: 2, 0xF3: 1}
_DRUM_CHANNEL = 9

# In quarter notes: how far a played note may miss a bar line, or the rest of its chord.
SLACK = 0.12


class Stroke(NamedTuple):
    """A note as it was played, timed in quarter notes."""

    start: float
    end: float
    pitch: int
    velocity: int


class Voice(NamedTuple):
    """One channel of one track."""

    name: str
    program: int
    drums: bool
    strokes: list[Stroke]
    """In order."""


@dataclass
class Recording:
    """Everything is keyed by its time in quarter notes."""

    resolution: int
    """The file's own ticks in a quarter note."""
    title: str = ""
    voices: list[Voice] = field(default_factory=list)
    tempos: dict[Fraction, float] = field(default_factory=dict)
    metres: dict[Fraction, Metre] = field(default_factory=dict)
    keys: dict[Fraction, Key] = field(default_factory=dict)
    labels: dict[Fraction, Label] = field(default_factory=dict)
    texts: list[tuple[Fraction, str, int]] = field(default_factory=list)
    """With each text or marker, the index of the first voice in or after its track."""


def songs(data: bytes) -> tuple[list[list[bytes]], int]:
    """The tracks of each song in a file, and the file's ticks in a quarter note."""
    start = data.find(b"MThd")  # It may be inside a RIFF or MacBinary wrapper.
    if start < 0:
        raise Unreadable("this is not a MIDI file", "It has no MIDI header.")
    if len(data) < start + 14:
        raise EOFError("it ends inside the header")
    length, kind, _, resolution = struct.unpack_from(">IHHh", data, start + 4)
    if resolution <= 0:
        raise Unreadable("the MIDI is timed in film frames", "Export it with bars and beats.")
    tracks, position = [], start + 8 + length
    # The header's count of tracks is often wrong, and other chunks may lie between them.
    while (start := data.find(b"MTrk", position)) >= 0:
        position = start + 8 + int.from_bytes(data[start + 4 : start + 8])
        if position > len(data):
            raise EOFError("it ends inside a track")
        tracks.append(data[start + 8 : position])
    if not tracks:
        raise EOFError("no track follows the header")
    return [[track] for track in tracks] if kind == 2 else [tracks], resolution


def record(tracks: list[bytes], resolution: int) -> Recording:
    recording = Recording(resolution)
    note_count = 0
    for index, track in enumerate(tracks):
        name = ""
        programs: dict[int, int] = {}
        presses: dict[int, list[tuple[float, int, int]]] = defaultdict(list)
        for tick, status, data in _events(track):
            kind, channel = status & 0xF0, status & 0x0F
            if kind in (_NOTE_ON, _NOTE_OFF):
                velocity = min(data[1], 127) if kind == _NOTE_ON else 0
                presses[channel].append((tick / resolution, min(data[0], 127), velocity))
                note_count += velocity > 0
            elif kind == _PROGRAM and channel not in presses:
                programs[channel] = min(data[0], 127)
            elif status == _META and data[0] == _TRACK_NAME:
                name = name or decode(data[1:]).strip("\0 ")
            elif status == _META:
                _note_meta(recording, Fraction(tick, resolution), data[0], data[1:])
        limits.check_notes(note_count)
        if index == 0 and (not presses or len(tracks) == 1):
            recording.title = name
        channels = {channel: _strokes(presses[channel]) for channel in sorted(presses)}
        recording.voices += _voices(name, channels, programs)
    return recording


def _events(track: bytes) -> Iterator[tuple[int, int, bytes]]:
    """Each event's tick, status and data. A meta event's data starts with its type."""
    tick = position = running = 0
    while position < len(track):
        wait, position = _number(track, position)
        tick += wait
        status = track[position]
        if status >= 0x80:
            position += 1
        elif not (status := running):
            raise ValueError("an event has no status")
        if status in _COUNTED:
            kind = track[position : position + (status == _META)]
            length, position = _number(track, position + len(kind))
        else:
            kind, length = b"", _DATA_BYTES.get(status & 0xF0, _SYSTEM_DATA_BYTES.get(status, 0))
            running = status if status < 0xF0 else running
        yield tick, status, kind + track[position : position + length]
        position += length


def _number(track: bytes, position: int) -> tuple[int, int]:
    """A number of up to four bytes with seven bits in each, and the position after it."""
    value = 0
    for place in range(position, position + 4):
        value = value << 7 | track[place] & 0x7F
        if track[place] < 0x80:
            return value, place + 1
    raise ValueError("a time or a length never ends")


def _note_meta(recording: Recording, time: Fraction, kind: int, data: bytes) -> None:
    if kind == _TEMPO and (microseconds := int.from_bytes(data[:3])):
        recording.tempos[time] = 60e6 / microseconds
    elif kind == signatures.TIME and (metre := signatures.read_metre(data)):
        recording.metres[time] = metre
    elif kind == signatures.KEY and (key := signatures.read_key(data)):
        # A transposing instrument's track has its own signature, and the first is the score's.
        recording.keys.setdefault(time, key)
    elif kind in (_TEXT, _MARKER):
        text = data.decode("latin-1")
        recording.texts.append((time, text, len(recording.voices)))
        if label := Label.parse(text):
            recording.labels[time] = label


def _strokes(presses: list[tuple[float, int, int]]) -> list[Stroke]:
    """A release ends the oldest note of its pitch. A note with none lasts until the next starts."""
    surplus = Counter(pitch for _, pitch, velocity in presses if velocity)
    surplus.subtract(pitch for _, pitch, velocity in presses if not velocity)
    following = dict(pairwise(sorted({time for time, _, velocity in presses if velocity})))
    strokes: list[Stroke] = []
    held: dict[int, deque[int]] = defaultdict(deque)
    for time, pitch, velocity in presses:
        places = held[pitch]
        if velocity:
            if places and surplus[pitch] > 0:  # The last one's release is lost, not late.
                surplus[pitch] -= 1
                places.popleft()
            places.append(len(strokes))
            end = following.get(time, int(time + SLACK) + 1)
            strokes.append(Stroke(time, end, pitch, velocity))
        elif places:
            place = places.popleft()
            strokes[place] = strokes[place]._replace(end=time)
    return strokes


def _voices(name: str, channels: dict[int, list[Stroke]], programs: dict[int, int]) -> list[Voice]:
    """A voice for each channel, unless they take turns at one line, as MPE and guitar files do."""
    drums = Voice(name, 0, True, channels.pop(_DRUM_CHANNEL, []))
    together = sorted(stroke for strokes in channels.values() for stroke in strokes)
    if len(channels) < 2 or _is_one_line(together):
        voices = [Voice(name, programs.get(min(channels, default=0), 0), False, together)]
    else:
        voices = [
            Voice(f"channel {channel + 1}", programs.get(channel, 0), False, strokes)
            for channel, strokes in channels.items()
        ]
    return [voice for voice in (*voices, drums) if voice.strokes]


def _is_one_line(strokes: list[Stroke]) -> bool:
    notes = [WrittenNote(Fraction(on), Fraction(off - on), pitch) for on, off, pitch, _ in strokes]
    return not top_line(notes)[1]
