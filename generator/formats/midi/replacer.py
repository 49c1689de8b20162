"""Edit a MIDI file: only the events of the melody notes that differ are taken out or put in.

A new note is played as the old ones around it were: as early or late, as loud and as detached.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from fractions import Fraction
from operator import attrgetter, itemgetter

import numpy as np

from generator.formats.midi import events
from generator.formats.midi.events import META, NOTE_OFF, NOTE_ON, PROGRAM, Event, Label
from generator.formats.midi.quantising import Clock
from generator.formats.midi.reader import nearest, transcribe
from generator.formats.midi.recording import Stroke, Voice, record
from generator.formats.midi.writer import RELEASE_VELOCITY
from generator.formats.score import Barring
from generator.music.arranging import Transposition
from generator.music.key import Key
from generator.music.passage import Origin
from generator.music.tune import DEFAULT_TEMPO, Tune, WrittenNote

_END = bytes([events.END_OF_TRACK])


def replace(origin: Origin, written: Tune, varied: Tune, way: Transposition | None = None) -> bytes:
    """The file with the notes, tempo and instrument of `varied`, and then transposed this `way`."""
    if varied == written and not way:
        return origin.data
    data = origin.data
    start, resolution, songs = events.chunks(data)
    song = songs[origin.entry]
    recording = record([data[track] for track in song], resolution)
    found, notes = transcribe(recording, Barring(origin.metre, origin.downbeat))
    voice = recording.voices[origin.part]
    before = [list(events.read_track(data[track])) for track in song]

    clock = found.clock.later(-float(origin.shift)).inverse
    melody = _Melody(written, voice, notes[origin.part], origin.shift, before[voice.track])
    tracks = [*before]
    tracks[voice.track] = melody.events_of(varied.notes, clock, resolution)
    if varied.tempo != written.tempo:
        ratio = (varied.tempo or DEFAULT_TEMPO) / (written.tempo or DEFAULT_TEMPO)
        unstated = [] if 0 in recording.tempos else [(0, META, events.tempo_event(DEFAULT_TEMPO))]
        tracks[0] = unstated + tracks[0]
        tracks = [[_tempo_scaled(event, ratio) for event in track] for track in tracks]
    if varied.program != written.program:
        changes = {PROGRAM | melody.channel(stroke) for stroke in voice.strokes}
        tracks = [[event for event in track if event[1] not in changes] for track in tracks]
        tracks[voice.track][:0] = [(0, each, bytes([varied.program])) for each in sorted(changes)]
    if way:
        keys = {bar.key.fifths: bar.key for bar in (*written.bars, written.first_bar)[::-1]}
        tracks = [[_transposed(event, way, keys) for event in track] for track in tracks]

    for span, old, new in reversed([*zip(song, before, tracks, strict=True)]):
        if new != old:
            kept = (event for event in new if event[1:] != (META, _END))
            chunk = events.track_chunk(kept, old[-1][0] if old else 0)
            data = data[: span.start - 8] + chunk + data[span.stop :]
    return data[start:]  # A wrapper would state the old length.


class _Melody:
    """A melody's written notes, each with the strokes that play it."""

    def __init__(
        self,
        tune: Tune,
        voice: Voice,
        transcribed: dict[Stroke, WrittenNote],
        shift: Fraction,
        track: list[Event],
    ) -> None:
        self._notes, self._voice, self._track = tune.notes, voice, track
        # An ornament was not transcribed. It goes with the nearest note that was.
        main = sorted(transcribed)
        onsets = np.array([stroke.start for stroke in voice.strokes])
        indices = nearest(np.array([stroke.start for stroke in main]), onsets)
        played: dict[tuple[Fraction, int], list[Stroke]] = defaultdict(list)
        for stroke, index in zip(voice.strokes, indices, strict=True):
            note = transcribed.get(stroke) or transcribed[main[index]]
            strokes = played[note.start + shift, note.pitch]
            strokes.insert(0 if stroke in transcribed else len(strokes), stroke)
        self._strokes = [played[note.start, note.pitch] for note in tune.notes]

    def channel(self, stroke: Stroke) -> int:
        return self._track[stroke.press][1] & 0x0F

    def events_of(self, notes: Sequence[WrittenNote], clock: Clock, resolution: int) -> list[Event]:
        """The track's events with `notes` as the melody. `clock` takes their times to the
        file's."""
        wanted, had = {note[:3] for note in notes}, {note[:3] for note in self._notes}
        gone = {
            stroke
            for note, strokes in zip(self._notes, self._strokes, strict=True)
            if note[:3] not in wanted
            for stroke in strokes
        }
        staying = defaultdict(list)
        for stroke in self._voice.strokes:
            if stroke not in gone:
                staying[stroke.pitch].append(stroke)
        presses, releases = [], []
        for new in self._strokes_for([note for note in notes if note[:3] not in had], clock):
            on, off = (round(time * resolution) for time in _clear_of(new, staying[new.pitch]))
            on, channel = max(on, 0), self.channel(new)
            presses.append((on, NOTE_ON | channel, bytes([new.pitch, new.velocity])))
            release = bytes([new.pitch, RELEASE_VELOCITY])
            releases.append((max(off, on + 1), NOTE_OFF | channel, release))
        dropped = {index for stroke in gone for index in (stroke.press, stroke.release)}
        others = [event for index, event in enumerate(self._track) if index not in dropped]
        # On one tick, a note ends before anything else happens, and starts after.
        return sorted([*releases, *others, *presses], key=itemgetter(0))

    def _strokes_for(self, notes: Sequence[WrittenNote], clock: Clock) -> Iterator[Stroke]:
        """A stroke for each new note, with the timing, velocity and channel of nearby old ones."""
        old = [strokes[0] for strokes in self._strokes]
        starts, ends = np.array([(note.start, note.end) for note in self._notes], dtype=float).T
        presses, releases, _, velocities = np.array([stroke[:4] for stroke in old]).T
        lateness = presses - clock(starts)
        gate = np.clip(np.median((releases - presses) / (clock(ends) - clock(starts))), 0.7, 1)
        # The end of a note that is tied into the next bar is that bar's own.
        endings = {(n.end, n.pitch): stroke.end for n, stroke in zip(self._notes, old, strict=True)}

        times = np.array([(note.start, note.end) for note in notes], dtype=float).reshape(-1, 2)
        in_file = (clock(times) + np.interp(times, starts, lateness)).tolist()
        loudness = np.rint(np.interp(times[:, 0], starts, velocities)).astype(int).tolist()
        indices = nearest(starts, times[:, 0])
        for note, (on, off), velocity, index in zip(notes, in_file, loudness, indices, strict=True):
            end = endings.get((note.end, note.pitch), on)
            end = end if end > (on + off) / 2 else on + (off - on) * gate
            yield old[index]._replace(start=on, end=end, pitch=note.pitch, velocity=velocity)


def _clear_of(new: Stroke, same_pitch: list[Stroke]) -> tuple[float, float]:
    """A new stroke's start and end, trimmed where it briefly overlaps a note of the same pitch."""
    start, end, middle = new.start, new.end, (new.start + new.end) / 2
    index = bisect_left(same_pitch, middle, key=attrgetter("start"))
    for other in same_pitch[max(index - 1, 0) : index + 1]:
        if start < other.end < middle:
            start = other.end
        elif middle < other.start < end:
            end = other.start
    return start, end


def _tempo_scaled(event: Event, ratio: float) -> Event:
    tick, status, data = event
    if status == META and data[0] == events.TEMPO and (tempo := events.read_tempo(data[1:])):
        return tick, status, events.tempo_event(tempo * ratio)
    return event


def _transposed(event: Event, way: Transposition, keys: dict[int, Key]) -> Event:
    """The event transposed. `keys` holds the tune's keys by signature, the main key first."""
    tick, status, data = event
    if (
        status & 0xF0 in (NOTE_OFF, NOTE_ON, events.KEY_PRESSURE)
        and status & 0x0F != events.DRUM_CHANNEL
    ):
        data = bytes([min(max(data[0] + way.semitones, 0), 127), *data[1:]])
    elif status == META and data[0] == events.KEY and (key := events.read_key(data[1:])):
        # A signature that the reader passed over would be believed once it is no longer C major.
        key = keys.get(key.fifths) or next(iter(keys.values()))
        data = events.key_event(way.key(key))
    elif status == META and data[0] == events.TEXT:
        name, value = events.read_fact(data[1:]) or ("", b"")
        if name == "Chord":
            data = events.fact_event(name, way.chord(value.decode(errors="replace")))
        elif label := Label.parse(data[1:].decode(errors="replace")):
            data = events.text_event(events.TEXT, label._replace(key=way.key(label.key)))
    return tick, status, data
