"""What was played in a MIDI file, and what the file says about it. Times are in quarter notes."""

import re
from collections import Counter, defaultdict, deque
from collections.abc import Callable
from dataclasses import dataclass, field
from fractions import Fraction
from itertools import pairwise
from math import inf
from operator import attrgetter
from typing import NamedTuple, Self

import numpy as np

from generator.formats.melody import top_line
from generator.formats.midi import events
from generator.formats.midi.channels import Channel, read_channels
from generator.formats.midi.events import (
    META,
    NOTE_OFF,
    NOTE_ON,
    PROGRAM,
    Event,
    Label,
)
from generator.formats.midi.lyrics import decode_texts, song_tags
from generator.formats.score import check_limit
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
    """As it sounds, with any pitch bend."""
    velocity: int
    channel: int
    damped: float
    """When it stops sounding, which is after its `end` if the sustain pedal is down."""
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
    """A text event, with its time and its track's index."""

    time: Fraction
    track: int
    words: str


@dataclass
class Recording:
    resolution: int
    """The file's own ticks in a quarter note."""
    tracks: list[list[Event]]
    channels: list[list[Channel]]
    """For each track, the 16 channels that it can play on."""
    first_name: str = ""
    """The name of a first track that is alone or has no notes, which may be the song's."""
    tags: dict[str, str] = field(default_factory=dict)
    """What the lyrics say of the song, such as its `title`."""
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


def record(chunks: list[bytes], resolution: int) -> Recording:
    """The recording that a song's tracks hold. Each of `chunks` is the body of an `MTrk` chunk."""
    tracks = [list(events.read_track(chunk)) for chunk in chunks]
    recording = Recording(resolution, tracks, read_channels(tracks))
    raw_texts = []
    for index, track in enumerate(tracks):
        for tick, status, data in track:
            if status == META and data[0] in events.TEXT_KINDS:
                raw_texts.append((data[0], Fraction(tick, resolution), index, data[1:]))
            elif status == META:
                _store_meta(recording, data[0], Fraction(tick, resolution), data[1:])
            elif status & 0xF0 in _EXTRAS:
                recording.extras.add(_EXTRAS[status & 0xF0])
    names: dict[int, str] = {}
    lyrics: dict[int, list[Text]] = defaultdict(list)
    decoded = decode_texts([data for *_, data in raw_texts])
    for (kind, time, index, _), words in zip(raw_texts, decoded, strict=True):
        if kind == events.TRACK_NAME:
            names[index] = names.get(index) or words.strip()
        elif kind == events.LYRIC:
            lyrics[index].append(Text(time, index, words))
        elif label := Label.parse(words):
            recording.labels[time] = label
        elif fact := events.read_fact(words):
            recording.facts[fact[0]].append(Text(time, index, fact[1]))
        else:
            recording.texts.append(Text(time, index, words))

    note_count = 0
    for index in range(len(tracks)):
        name = names.get(index, "")
        voices = _voices(recording, index, name)
        check_limit("notes", note_count := note_count + sum(len(each.strokes) for each in voices))
        recording.voices += voices
        if index == 0 and (not voices or len(tracks) == 1):
            recording.first_name = name
        named = re.fullmatch(r"Verse ([1-9]\d?)", name) if not voices else None
        verse = int(named[1]) if named else 1
        # Each voice of a choir may have a copy.
        recording.verses[verse] = max(recording.verses[verse], lyrics[index], key=len)
    recording.tags = song_tags([text.words for texts in lyrics.values() for text in texts])
    if not recording.verses[1] and any(text.words.startswith("@K") for text in recording.texts):
        _take_karaoke_words(recording)
    return recording


def _store_meta(recording: Recording, kind: int, time: Fraction, data: bytes) -> None:
    if kind == events.TEMPO and (tempo := events.read_tempo(data)):
        recording.tempos[time] = tempo
    elif kind == events.TIME and (metre := events.read_metre(data)):
        recording.metres[time] = metre
    elif kind == events.KEY and (key := events.read_key(data)):
        # A transposing instrument's track has its own signature, and the first is the score's.
        recording.keys.setdefault(time, key)
    elif kind == events.END_OF_TRACK:
        recording.end = max(recording.end, time)


def _take_karaoke_words(recording: Recording) -> None:
    """A `.kar` file has its words as text events, after headings such as `@T` and its title."""
    sung = [text for text in recording.texts if not text.words.startswith("@")]
    for track, _ in Counter(text.track for text in sung).most_common(1):
        own = (text for text in sung if text.track == track)
        # Here a backslash starts a paragraph, and never an escape.
        recording.verses[1] = [text._replace(words=text.words.replace("\\", "\n")) for text in own]
    titles = (text.words[2:] for text in recording.texts if text.words.startswith("@T"))
    recording.tags["title"] = next(titles, "")


def _paired_strokes(
    presses: list[tuple[int, int, int, int]], channel: Channel, resolution: int
) -> list[Stroke]:
    """The notes that a channel's (tick, key, velocity, event index) make. Velocity 0 releases.

    A release ends the oldest note of its key. A note with no release lasts until the next onset.
    """
    surplus = Counter(key for _, key, velocity, _ in presses if velocity)
    surplus.subtract(key for _, key, velocity, _ in presses if not velocity)
    releases: dict[int, tuple[int, int | None]] = {}
    held: dict[int, deque[int]] = defaultdict(deque)
    for tick, key, velocity, index in presses:
        if velocity:
            if held[key] and surplus[key] > 0:  # The earlier note's release is lost, not late.
                surplus[key] -= 1
                held[key].popleft()
            held[key].append(index)
        elif held[key]:
            releases[held[key].popleft()] = tick, index
    struck = [press for press in presses if press[2]]
    next_onset = dict(pairwise(sorted({tick for tick, *_ in struck})))
    strokes = []
    for start, key, velocity, press in struck:
        next_beat = (int(start / resolution + SLACK) + 1) * resolution
        end, release = releases.get(press, (next_onset.get(start, next_beat), None))
        if len(channel.bend.values) > 1 and not channel.drums.at(start):
            key = min(max(key + channel.semitones_bent(start, end), 0), 127)
        # A pedal that is never lifted holds nothing, and one that goes down now is too late.
        lift = channel.pedal.next_change(end - 1) if channel.pedal.at(end - 1) else end
        damped = (end if lift == inf else lift) / resolution
        times = start / resolution, end / resolution
        strokes.append(Stroke(*times, key, velocity, channel.number, damped, press, release))
    return strokes


def _voices(recording: Recording, track: int, name: str) -> list[Voice]:
    """A track's voices: one for each channel, unless the channels share a line, as in MPE files."""
    resolution, channels = recording.resolution, recording.channels[track]
    presses, programs = defaultdict(list), {}
    for index, (tick, status, data) in enumerate(recording.tracks[track]):
        kind, number = status & 0xF0, status & 0x0F
        if kind in (NOTE_ON, NOTE_OFF):
            velocity = min(data[1], 127) if kind == NOTE_ON else 0
            presses[number].append((tick, min(data[0], 127), velocity, index))
        elif kind == PROGRAM and number not in presses:
            programs[number] = min(data[0], 127)
    # An edit may have put some of a voice's notes on a spare channel.
    shared = (text.words for text in recording.facts["Same voice"] if text.track == track)
    home: dict[int, int] = {}
    for spare, own in re.findall(r"(\d\d?) and (\d\d?)", " ".join(shared)):
        home[int(spare) - 1] = home.get(int(own) - 1, int(own) - 1)
    drums: list[Stroke] = []
    pitched: dict[int, list[Stroke]] = defaultdict(list)
    for number in sorted(presses):
        for stroke in _paired_strokes(presses[number], channels[number], resolution):
            is_drum = channels[number].drums.at(round(stroke.start * resolution))
            (drums if is_drum else pitched[home.get(number, number)]).append(stroke)

    def voice(name: str, strokes: list[Stroke]) -> Voice:
        strokes = sorted(strokes, key=attrgetter("start", "press"))
        timeline = channels[strokes[0].channel].program
        first, last = (round(stroke.start * resolution) for stroke in (strokes[0], strokes[-1]))
        if timeline.next_change(first) <= last:
            recording.extras.add("changes of instrument")
        # Tracks that share a channel each mean their own instrument, unless a reset undid it.
        program = timeline.at(first) and programs.get(strokes[0].channel, timeline.at(first))
        return Voice(track, name, int(program), False, strokes)

    together = [stroke for strokes in pitched.values() for stroke in strokes]
    if len(pitched) > 1 and not _is_one_line(together):
        voices = [voice(f"channel {number + 1}", pitched[number]) for number in sorted(pitched)]
    else:
        voices = [voice(name, together)] if together else []
    return [*voices, Voice(track, name, 0, True, sorted(drums))] if drums else voices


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
