"""Read Standard MIDI Files. mido decodes the events of each track."""

import io
import re
import struct
from collections import defaultdict, deque
from collections.abc import Iterator
from fractions import Fraction
from functools import partial
from itertools import pairwise
from typing import Any

import mido

from generator.readers import limits
from generator.readers.limits import Unreadable
from generator.readers.score import COMMON_TIME, Entry, Measure, Metre, Part, Score, Sound
from generator.readers.text import decode

_DRUM_CHANNEL = 9
# Key signatures and SMPTE offsets are of no use here, and mido refuses a file over a bad one.
_FUSSY_META = re.compile(rb"\xff(?:\x59(?=\x02)|\x54(?=\x05))")
_TEXT_META = b"\xff\x01"


def read(data: bytes) -> list[Entry]:
    start = data.find(b"MThd")  # It may be inside a RIFF or MacBinary wrapper.
    if start < 0:
        raise Unreadable("this is not a MIDI file", "It has no MIDI header.")
    length, kind, _, resolution = struct.unpack_from(">IHHh", data, start + 4)
    if resolution <= 0:
        raise Unreadable("the MIDI is timed in film frames", "Export it with bars and beats.")
    tracks = list(_track_chunks(data, start + 8 + length))
    if not tracks:
        raise EOFError("no track follows the header")
    songs = [[track] for track in tracks] if kind == 2 else [tracks]
    return [Entry(partial(_parse, song, resolution)) for song in songs]


def _track_chunks(data: bytes, position: int) -> Iterator[bytes]:
    """mido trusts the header's count of tracks, and refuses chunks of any other kind."""
    while position + 8 <= len(data):
        name, length = struct.unpack_from(">4sI", data, position)
        if name == b"MTrk":
            yield data[position : position + 8 + length]
        position += 8 + length


def _events(chunk: bytes) -> Iterator[tuple[int, Any]]:
    header = struct.pack(">4sIHHH", b"MThd", 6, 0, 1, 1)
    file = io.BytesIO(header + chunk[:8] + _FUSSY_META.sub(_TEXT_META, chunk[8:]))
    tick = 0
    for message in mido.MidiFile(file=file, clip=True).tracks[0]:
        tick += message.time
        yield tick, message


def _parse(chunks: list[bytes], resolution: int) -> Score:
    score = Score("", [], {}, performed=True)
    metres = {Fraction(0): COMMON_TIME}
    for chunk in chunks:
        name = ""
        notes: dict[int, list[tuple[int, Any]]] = defaultdict(list)
        for tick, message in _events(chunk):
            if message.type in ("note_on", "note_off"):
                notes[message.channel].append((tick, message))
            elif message.type == "set_tempo" and message.tempo:
                score.tempos[Fraction(tick, resolution)] = mido.tempo2bpm(message.tempo)
            elif message.type == "time_signature" and message.numerator:
                metres[Fraction(tick, resolution)] = Metre(message.numerator, message.denominator)
            elif message.type == "track_name":
                name = name or decode(message.name.encode("latin-1")).strip("\0 ")
        if chunk is chunks[0] and (not notes or len(chunks) == 1):
            score.title = name
        for channel, events in sorted(notes.items()):
            label = name if len(notes) == 1 else f"channel {channel + 1}"
            sounds = _pair(events, resolution)
            score.parts.append(Part(label, sounds, drums=channel == _DRUM_CHANNEL))
        limits.check_notes(sum(len(part.sounds) for part in score.parts))

    # Only notes set the length: a stray event or a stuck note can lie hours after the music.
    last = max((sound.start for part in score.parts for sound in part.sounds), default=0)
    ends = [sound.end for part in score.parts for sound in part.sounds if sound.end < last + 16]
    measures = _measures(metres, max([last, *ends]))
    for part in score.parts:
        part.measures = measures
    return score


def _pair(events: list[tuple[int, Any]], resolution: int) -> list[Sound]:
    """A note-off ends the oldest note of its pitch. With none, a note lasts until the next."""
    sounds: list[Sound] = []
    held: dict[int, deque[int]] = defaultdict(deque)
    for tick, message in events:
        time, places = tick / resolution, held[message.note]
        if message.type == "note_on" and message.velocity:
            places.append(len(sounds))
            sounds.append(Sound(time, time, message.note))
        elif places:
            place = places.popleft()
            sounds[place] = sounds[place]._replace(end=time)
    starts = sorted({sound.start for sound in sounds})
    following = dict(pairwise(starts))
    for places in held.values():
        for place in places:
            start = sounds[place].start
            sounds[place] = sounds[place]._replace(end=following.get(start, int(start) + 1))
    return sounds


def _measures(metres: dict[Fraction, Metre], end: float) -> list[Measure]:
    """A new metre starts a new bar. Restating the one in force does not."""
    changes: list[tuple[Fraction, Metre]] = []
    for time, metre in sorted(metres.items()):
        if not changes or metre != changes[-1][1]:
            changes.append((time, metre))
    measures: list[Measure] = []
    now = Fraction(0)
    for index, (_, metre) in enumerate(changes):
        until = changes[index + 1][0] if index + 1 < len(changes) else None
        while now <= end and now != until:
            length = metre.length if until is None else min(metre.length, until - now)
            measures.append(Measure(now, length, metre))
            limits.check_bars(len(measures))
            now += length
    return measures
