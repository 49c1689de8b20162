"""What was played in a MIDI file, and what the file says about it. Times are in quarter notes."""

import re
from collections import Counter, defaultdict, deque
from collections.abc import Callable
from dataclasses import dataclass, field
from fractions import Fraction
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np

from generator.formats.melody import top_line
from generator.formats.midi import events
from generator.formats.midi.events import DRUM_CHANNEL, META, NOTE_OFF, NOTE_ON, PROGRAM, Label
from generator.formats.score import check_limit
from generator.formats.text import decode
from generator.music.bar import Flags, Floats, Ticks
from generator.music.key import Key
from generator.music.metre import Metre
from generator.music.tune import WrittenNote

# How far a played note may miss a bar line, or the rest of its chord.
SLACK = 0.12
# A note that ends longer than this after the last onset is taken to be stuck.
_LONGEST_NOTE = 32
_EXTRAS = {
    events.CONTROLLER: "pedals and other controllers",
    events.KEY_PRESSURE: "aftertouch",
    events.PRESSURE: "aftertouch",
    events.BEND: "pitch bends",
    events.SYSEX: "synthesiser settings",
}


class Stroke(NamedTuple):
    """A note as it was played."""

    start: float
    end: float
    pitch: int
    velocity: int
    press: int
    """The index of its note-on among its track's events."""
    release: int | None = None
    """The index of its note-off, if it has one."""


class Voice(NamedTuple):
    """One channel of one track."""

    track: int
    name: str
    program: int
    drums: bool
    strokes: list[Stroke]
    """In order of onset."""


class Text(NamedTuple):
    """The data of a meta event, with its time and its track's index."""

    time: Fraction
    track: int
    data: bytes

    @property
    def words(self) -> str:
        return self.data.decode(errors="replace")


@dataclass
class Recording:
    resolution: int
    """The file's own ticks in a quarter note."""
    title: str = ""
    end: Fraction = Fraction(0)
    """The end of the longest track."""
    voices: list[Voice] = field(default_factory=list)
    tempos: dict[Fraction, float] = field(default_factory=dict)
    metres: dict[Fraction, Metre] = field(default_factory=dict)
    keys: dict[Fraction, Key] = field(default_factory=dict)
    labels: dict[Fraction, Label] = field(default_factory=dict)
    facts: dict[str, list[Text]] = field(default_factory=lambda: defaultdict(list))
    texts: list[Text] = field(default_factory=list)
    """The text events that are neither labels nor facts."""
    verses: dict[int, list[Text]] = field(default_factory=lambda: defaultdict(list))
    extras: set[str] = field(default_factory=set)


def record(tracks: list[bytes], resolution: int) -> Recording:
    """The recording that a song's tracks hold. Each track is the body of an `MTrk` chunk."""
    recording = Recording(resolution)
    note_count = 0
    for index, track in enumerate(tracks):
        name, lyrics = "", []
        programs: dict[int, int] = {}
        presses: dict[int, list[tuple[float, int, int, int]]] = defaultdict(list)
        for event_index, (tick, status, data) in enumerate(events.read_track(track)):
            kind, channel = status & 0xF0, status & 0x0F
            if kind in (NOTE_ON, NOTE_OFF):
                velocity = min(data[1], 127) if kind == NOTE_ON else 0
                presses[channel].append(
                    (tick / resolution, min(data[0], 127), velocity, event_index)
                )
                note_count += 1 if velocity else 0
            elif kind == PROGRAM and channel not in presses:
                programs[channel] = min(data[0], 127)
            elif kind == PROGRAM and data[0] != programs.get(channel, 0):
                recording.extras.add("changes of instrument")
            elif status == META and data[0] == events.TRACK_NAME:
                name = name or decode(data[1:]).strip("\0 ")
            elif status == META and data[0] == events.LYRIC:
                lyrics.append(Text(Fraction(tick, resolution), index, data[1:]))
            elif status == META:
                _store_meta(recording, data[0], Text(Fraction(tick, resolution), index, data[1:]))
            elif kind in _EXTRAS:
                recording.extras.add(_EXTRAS[kind])
        check_limit("notes", note_count)
        if index == 0 and (not presses or len(tracks) == 1):
            recording.title = name
        named = re.fullmatch(r"Verse ([1-9]\d?)", name) if not presses else None
        verse = int(named[1]) if named else 1
        if len(lyrics) > len(recording.verses[verse]):  # Each voice of a choir may have a copy.
            recording.verses[verse] = lyrics
        channels = {channel: _paired_strokes(presses[channel]) for channel in sorted(presses)}
        recording.voices += _voices(index, name, channels, programs)
    if not recording.verses[1] and any(text.data.startswith(b"@K") for text in recording.texts):
        _take_karaoke_words(recording)
    return recording


def _store_meta(recording: Recording, kind: int, event: Text) -> None:
    if kind == events.TEMPO and (tempo := events.read_tempo(event.data)):
        recording.tempos[event.time] = tempo
    elif kind == events.TIME and (metre := events.read_metre(event.data)):
        recording.metres[event.time] = metre
    elif kind == events.KEY and (key := events.read_key(event.data)):
        # A transposing instrument's track has its own signature, and the first is the score's.
        recording.keys.setdefault(event.time, key)
    elif kind == events.END_OF_TRACK:
        recording.end = max(recording.end, event.time)
    elif kind in (events.TEXT, events.MARKER, events.COPYRIGHT):
        if label := Label.parse(event.words):
            recording.labels[event.time] = label
        elif fact := events.read_fact(event.data):
            recording.facts[fact[0]].append(event._replace(data=fact[1]))
        else:
            recording.texts.append(event)


def _take_karaoke_words(recording: Recording) -> None:
    """Use a `.kar` file's words as verse 1. They are text events, after headings that start with
    @."""
    sung = [text for text in recording.texts if not text.data.startswith(b"@")]
    for track, _ in Counter(text.track for text in sung).most_common(1):
        recording.verses[1] = [text for text in sung if text.track == track]


def _paired_strokes(presses: list[tuple[float, int, int, int]]) -> list[Stroke]:
    """The notes that a channel's (time, pitch, velocity, event index) make. Velocity 0 releases.

    A release ends the oldest note of its pitch. A note with no release lasts until the next onset.
    """
    surplus = Counter(pitch for _, pitch, velocity, _ in presses if velocity)
    surplus.subtract(pitch for _, pitch, velocity, _ in presses if not velocity)
    next_onset = dict(pairwise(sorted({time for time, _, velocity, _ in presses if velocity})))
    strokes: list[Stroke] = []
    held: dict[int, deque[int]] = defaultdict(deque)
    for time, pitch, velocity, event_index in presses:
        sounding = held[pitch]
        if velocity:
            if sounding and surplus[pitch] > 0:  # The earlier note's release is lost, not late.
                surplus[pitch] -= 1
                sounding.popleft()
            sounding.append(len(strokes))
            end = next_onset.get(time, int(time + SLACK) + 1)
            strokes.append(Stroke(time, end, pitch, velocity, event_index))
        elif sounding:
            oldest = sounding.popleft()
            strokes[oldest] = strokes[oldest]._replace(end=time, release=event_index)
    return strokes


def _voices(
    track: int, name: str, channels: dict[int, list[Stroke]], programs: dict[int, int]
) -> list[Voice]:
    """A track's voices: one for each channel, unless the channels share a line, as in MPE files."""
    drums = Voice(track, name, 0, True, channels.pop(DRUM_CHANNEL, []))
    together = sorted(stroke for strokes in channels.values() for stroke in strokes)
    if len(channels) < 2 or _is_one_line(together):
        voices = [Voice(track, name, programs.get(min(channels, default=0), 0), False, together)]
    else:
        voices = [
            Voice(track, f"channel {channel + 1}", programs.get(channel, 0), False, strokes)
            for channel, strokes in channels.items()
        ]
    return [voice for voice in (*voices, drums) if voice.strokes]


def _is_one_line(strokes: list[Stroke]) -> bool:
    notes = [WrittenNote(Fraction(on), Fraction(off - on), pitch) for on, off, pitch, *_ in strokes]
    return not top_line(notes)[1]


class Performance(NamedTuple):
    """Every voice's notes as columns, sorted by onset, for finding the beat and the metre."""

    starts: Floats
    ends: Floats
    pitches: Ticks
    velocities: Ticks
    voices: Ticks
    drums: Flags

    @classmethod
    def of(cls, voices: list[Voice]) -> Self:
        rows = sorted(
            (*stroke[:4], index, voice.drums)
            for index, voice in enumerate(voices)
            for stroke in voice.strokes
        )
        starts, ends, *whole, drums = np.array(rows, dtype=float).T
        pitches, velocities, indices = np.array(whole, dtype=np.int64)
        return cls(starts, ends, pitches, velocities, indices, drums > 0)

    def where(self, rows: Flags) -> "Performance":
        return Performance._make(column[rows] for column in self)

    def retimed(self, clock: Callable[[Floats], Floats]) -> "Performance":
        return self._replace(starts=clock(self.starts), ends=clock(self.ends))

    @property
    def end(self) -> float:
        """A time in the last bar of music, ignoring stuck notes and stray events."""
        last = self.starts[-1]
        ends = self.ends[self.ends < last + _LONGEST_NOTE]
        return float(ends.max(initial=last + 2 * SLACK) - SLACK)

    @property
    def weights(self) -> Floats:
        """A weight for each note as a sign of the beat. Long notes and low notes weigh most."""
        lengths = np.where(self.drums, 0.5, np.clip(self.ends - self.starts, 0.25, 2))
        return lengths * 2.0 ** ((60 - np.clip(self.pitches, 36, 60)) / 12)
