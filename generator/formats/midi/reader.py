"""Read Standard MIDI Files. mido decodes the events of each track."""

import io
import re
import struct
from bisect import bisect_right
from collections import Counter, defaultdict, deque
from collections.abc import Iterator
from fractions import Fraction
from functools import partial
from itertools import groupby, pairwise, zip_longest
from operator import itemgetter
from typing import Any, NamedTuple

import mido
from mido.midifiles.meta import MetaSpec_sequencer_specific, add_meta_spec

from generator.errors import Unreadable
from generator.formats import accents, limits
from generator.formats.melody import top_line
from generator.formats.score import COMMON_TIME, Entry, Measure, Metre, Part, Score, Sound
from generator.formats.text import decode

_DRUM_CHANNEL = 9
# Key signatures and SMPTE offsets are of no use here, and mido refuses a file over a bad one.
_FUSSY_META = re.compile(rb"\xff(?:\x59(?=\x02)|\x54(?=\x05))")
_TEXT_META = b"\xff\x01"
# In quarter notes: how far a played note may miss a bar line, and how long a last note may ring.
_SLACK, _LONGEST_NOTE = 0.12, 32

# mido forgets the time before a meta event that it does not know, and all that follows is early.
for _kind in {0x08, *range(0x0A, 0x7F)} - {0x20, 0x21, 0x2F, 0x51, 0x54, 0x58, 0x59}:
    add_meta_spec(
        type(f"MetaSpec_other_{_kind}", (MetaSpec_sequencer_specific,), {"type_byte": _kind})
    )


class _Key(NamedTuple):
    time: float
    pitch: int
    down: bool


def read(data: bytes) -> list[Entry]:
    start = data.find(b"MThd")  # It may be inside a RIFF or MacBinary wrapper.
    if start < 0:
        raise Unreadable("this is not a MIDI file", "It has no MIDI header.")
    if len(data) < start + 14:
        raise EOFError("it ends inside the header")
    length, kind, _, resolution = struct.unpack_from(">IHHh", data, start + 4)
    if resolution <= 0:
        raise Unreadable("the MIDI is timed in film frames", "Export it with bars and beats.")
    tracks = list(_track_chunks(data, start + 8 + length))
    if not tracks:
        raise EOFError("no track follows the header")
    songs = [[track] for track in tracks] if kind == 2 else [tracks]
    return [Entry(partial(_parse, song, resolution)) for song in songs]


def _track_chunks(data: bytes, position: int) -> Iterator[bytes]:
    """mido trusts the header's count of tracks, and refuses anything that lies between them."""
    while (start := data.find(b"MTrk", position)) >= 0:
        position = start + 8 + int.from_bytes(data[start + 4 : start + 8])
        yield data[start:position]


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
    note_count = 0
    downbeats: list[Fraction] = []
    for index, chunk in enumerate(chunks):
        name, accented = "", False
        velocities: dict[float, int] = {}
        keys: dict[int, list[_Key]] = defaultdict(list)
        for tick, message in _events(chunk):
            if message.type in ("note_on", "note_off"):
                down = message.type == "note_on" and message.velocity > 0
                keys[message.channel].append(_Key(tick / resolution, message.note, down))
                if down:
                    note_count += 1
                    velocities.setdefault(tick / resolution, message.velocity)
            elif message.type == "set_tempo" and message.tempo:
                score.tempos[Fraction(tick, resolution)] = mido.tempo2bpm(message.tempo)
            elif message.type == "time_signature" and message.numerator:
                metres[Fraction(tick, resolution)] = Metre(message.numerator, message.denominator)
            elif message.type == "track_name" and not name:
                name = decode(message.name.encode("latin-1")).strip("\0 ")
            elif message.type == "text":
                accented |= message.text in accents.SIGNATURES
        limits.check_notes(note_count)
        if accented and not downbeats:
            downbeats = accents.downbeats(velocities)
        if index == 0 and (not keys or len(chunks) == 1):
            score.title = name
        score.parts += _parts(name, {channel: _pair(keys[channel]) for channel in sorted(keys)})

    sounds = [sound for part in score.parts for sound in part.sounds]
    # Only notes set the length: a stray event or a stuck note can lie hours after the music.
    last = max((sound.start for sound in sounds), default=0)
    ends = [sound.end - _SLACK for sound in sounds if sound.end < last + _LONGEST_NOTE]
    measures = _measures(metres, downbeats, max([last + _SLACK, *ends]))
    _restore_short_bars(measures)
    for part in score.parts:
        part.measures = measures
    return score


def _parts(name: str, channels: dict[int, list[Sound]]) -> list[Part]:
    """A part for each channel, unless they take turns at one line, as MPE and guitar files do."""
    drums = Part(name, channels.pop(_DRUM_CHANNEL, []), drums=True)
    together = [sound for sounds in channels.values() for sound in sounds]
    if len(channels) < 2 or not top_line(together)[1]:
        return [Part(name, together), drums]
    return [*(Part(f"channel {each + 1}", channels[each]) for each in channels), drums]


def _pair(keys: list[_Key]) -> list[Sound]:
    """A release ends the oldest note of its pitch. A note with none lasts until the next starts."""
    surplus = Counter(key.pitch for key in keys if key.down)
    surplus.subtract(key.pitch for key in keys if not key.down)
    following = dict(pairwise(sorted({key.time for key in keys if key.down})))
    sounds: list[Sound] = []
    held: dict[int, deque[int]] = defaultdict(deque)
    for time, pitch, down in keys:
        places = held[pitch]
        if down:
            if places and surplus[pitch] > 0:  # The last one's release is lost, not late.
                surplus[pitch] -= 1
                places.popleft()
            places.append(len(sounds))
            sounds.append(Sound(time, following.get(time, int(time + _SLACK) + 1), pitch))
        elif places:
            place = places.popleft()
            sounds[place] = sounds[place]._replace(end=time)
    return sounds


def _measures(
    metres: dict[Fraction, Metre], downbeats: list[Fraction], end: float
) -> list[Measure]:
    """A new metre starts a new bar, as does a known downbeat. Restating the metre does not."""
    changes = [next(same) for _, same in groupby(sorted(metres.items()), key=itemgetter(1))]
    measures: list[Measure] = []
    for (now, metre), following in zip_longest(changes, changes[1:]):
        while now < end and not (following and now == following[0]):
            length = min(metre.length, following[0] - now) if following else metre.length
            if (place := bisect_right(downbeats, now)) < len(downbeats):
                gap = downbeats[place] - now
                # The bar after a pick-up has no accent if it opens with a rest or a tie.
                length = min(length, gap if measures else gap % metre.length or gap)
            pick_up = bool(downbeats) and length < metre.length / 2
            measures.append(Measure(now, length, metre, opens_section=pick_up))
            limits.check_bars(len(measures))
            now += length
    return measures


def _restore_short_bars(measures: list[Measure]) -> None:
    """Notation programs export a short bar in a metre of its own.

    In 4/4, that makes 3/4 and 1/4 of a bar split by a repeat sign, or of the last and the pick-up.
    """
    for before, short, rest in zip(
        measures, measures[1:], measures[2:] + measures[:1], strict=False
    ):
        if short.metre != rest.metre and short.length + rest.length == before.metre.length:
            short.metre = rest.metre = before.metre
