"""Edit a MIDI file: its melody notes, instrument, tempo and key, and any corrected bar lines."""

import dataclasses
from bisect import bisect_left
from fractions import Fraction
from itertools import chain
from math import floor
from operator import itemgetter

import numpy as np

from generator.formats.midi import events
from generator.formats.midi.beat import Clock
from generator.formats.midi.channels import BANK, FINE_BANK, RESET, Channel
from generator.formats.midi.events import (
    KEY_KINDS,
    META,
    NOTE_ON,
    PROGRAM,
    Event,
    Label,
    Tracks,
)
from generator.formats.midi.note_editing import NoteEditor
from generator.formats.midi.reader import transcribe
from generator.formats.midi.recording import Recording, record
from generator.formats.midi.writer import signatures
from generator.formats.score import Barring
from generator.music.arranging import Transposition
from generator.music.key import Key
from generator.music.passage import Origin
from generator.music.tune import DEFAULT_TEMPO, Tune

_END = bytes([events.END_OF_TRACK])


def replace(origin: Origin, written: Tune, varied: Tune, way: Transposition | None = None) -> bytes:
    """The file with the user's corrections and the changes in `varied`, transposed this `way`."""
    barring, data = Barring(origin.metre, origin.downbeat), origin.data
    if varied == written and not (way or origin.key or barring != Barring()):
        return data
    start, resolution, songs = events.chunks(data)
    recording = record([data[track] for track in songs[origin.entry]], resolution)
    found, transcribed, _ = transcribe(recording, barring)
    clock = found.clock.later(-float(origin.shift))

    editor = NoteEditor(recording, written, clock.inverse)
    lines = [(origin.part, written.notes, varied.notes)]
    # A track that doubles the melody follows it. Notes under the melody are the first backing.
    others = [index for index in range(len(transcribed)) if index != origin.part]
    if len(transcribed[origin.part]) > len(written.notes):
        others.insert(0, origin.part)
    for index, old, new in zip(others, written.backing, varied.backing, strict=False):
        lines.append((index, old.notes, new.notes))
    for index, old_notes, new_notes in lines:
        if old_notes != new_notes:
            played = {
                stroke: note._replace(start=note.start + origin.shift)
                for stroke, note in transcribed[index].items()
            }
            editor.change(recording.voices[index], played, old_notes, new_notes)
    tracks = editor.tracks()

    if varied.program != written.program:
        melody = recording.voices[origin.part]
        tracks = _with_program(
            tracks, recording, melody.track, editor.channels(melody), varied.program
        )
    if varied.tempo != written.tempo:
        ratio = (varied.tempo or DEFAULT_TEMPO) / (written.tempo or DEFAULT_TEMPO)
        if 0 not in recording.tempos:
            tracks[0].insert(0, (0, META, events.tempo_event(DEFAULT_TEMPO)))
        tracks = [[_tempo_scaled(event, ratio) for event in track] for track in tracks]
    if way:
        keys = {bar.key.fifths: bar.key for bar in (*written.bars, written.first_bar)[::-1]}
        for track, channels in zip(tracks, recording.channels, strict=True):
            track[:] = [_transposed(event, way, keys, channels) for event in track]
    way = way or Transposition()
    if barring != Barring():
        bars = tuple(bar._replace(key=way.key(bar.key)) for bar in written.bars)
        tracks = _rebarred(tracks, recording, dataclasses.replace(written, bars=bars), clock)
    elif origin.key:
        tracks = _in_key(tracks, way.key(origin.key))

    for span, was, track in reversed(
        [*zip(songs[origin.entry], recording.tracks, tracks, strict=True)]
    ):
        if track != was:
            kept = (event for event in track if event[1:] != (META, _END))
            chunk = events.track_chunk(kept, track[-1][0] if track else 0)
            data = data[: span.start - 8] + chunk + data[span.stop :]
    return data[start:]  # A wrapper would state the old length.


def _with_program(
    tracks: Tracks, recording: Recording, track: int, numbers: set[int], program: int
) -> Tracks:
    """The tracks with one program on these channels, set again after each reset undoes it."""

    def is_replaced(status: int, data: bytes) -> bool:
        is_bank = status & 0xF0 == events.CONTROLLER and data[0] in (BANK, FINE_BANK)
        return (is_bank or status & 0xF0 == PROGRAM) and status & 0x0F in numbers

    tracks = [
        [event for event in each if not is_replaced(*event[1:])]
        if channels is recording.channels[track]
        else each
        for each, channels in zip(tracks, recording.channels, strict=True)
    ]
    resets = [
        (tick, track_index, index)
        for track_index, each in enumerate(tracks)
        for index, (tick, status, data) in enumerate(each)
        if status == events.SYSEX and RESET.match(data)
    ]
    presses = [
        (tick, track, i)
        for i, (tick, status, _) in enumerate(tracks[track])
        if status & 0xF0 == NOTE_ON
    ]
    firsts = {presses[bisect_left(presses, each)] for each in resets if each < presses[-1]}
    for tick, _, index in sorted({(0, track, 0), *firsts}, reverse=True):
        tracks[track][index:index] = [
            (tick, PROGRAM | each, bytes([program])) for each in sorted(numbers)
        ]
    return tracks


def _tempo_scaled(event: Event, ratio: float) -> Event:
    tick, status, data = event
    if status == META and data[0] == events.TEMPO and (tempo := events.read_tempo(data[1:])):
        return tick, status, events.tempo_event(tempo * ratio)
    return event


def _transposed(
    event: Event, way: Transposition, keys: dict[int, Key], channels: list[Channel]
) -> Event:
    """The event transposed. `keys` holds the tune's keys by signature, the main key first."""
    tick, status, data = event
    name, value = _fact(event)
    if status & 0xF0 in KEY_KINDS and not channels[status & 0x0F].drums.at(tick):
        data = bytes([min(max(data[0] + way.semitones, 0), 127), *data[1:]])
    elif status == META and data[0] == events.KEY and (key := events.read_key(data[1:])):
        # A signature that the reader passed over would be believed once it is no longer C major.
        data = events.key_event(way.key(keys.get(key.fifths) or next(iter(keys.values()))))
    elif name == "Chord":
        data = events.fact_event(name, way.chord(value))
    elif name == "Corrected key":
        data = events.fact_event(name, way.key(next(iter(keys.values()))))
    elif label := _label(event):
        data = events.text_event(events.TEXT, label._replace(key=way.key(label.key)))
    return tick, status, data


def _in_key(tracks: Tracks, key: Key) -> Tracks:
    """The tracks with one key throughout. A text event gives its mode, which MIDI cannot."""

    def relabelled(event: Event) -> Event:
        label = _label(event)
        return (
            (*event[:2], events.text_event(events.TEXT, label._replace(key=key)))
            if label
            else event
        )

    first, *others = (
        [relabelled(each) for each in track if not _states_key(each)] for track in tracks
    )
    stated = [(0, META, events.key_event(key)), (0, META, events.fact_event("Corrected key", key))]
    return [stated + first, *others]


def _rebarred(tracks: Tracks, recording: Recording, tune: Tune, clock: Clock) -> Tracks:
    """The tracks with the tune's bar lines. `clock` takes the file's times to the tune's.

    If the music lay off the file's grid, it moves onto it, and the tempos keep its sound the same.
    """
    resolution = recording.resolution
    zero = Fraction(floor(4 * min(clock.at(0) + 0.02, float(tune.bars[0].start))), 4)
    clock = clock.later(float(zero))
    meta = [(time - zero, data) for time, data in signatures(tune, zero)]
    if not recording.labels:
        meta.append((Fraction(0), events.fact_event("Timing", "as played")))

    def is_stale(event: Event) -> bool:
        kinds = (events.TIME, events.TEMPO) if clock.is_followed else (events.TIME,)
        return (
            (event[1] == META and event[2][0] in kinds) or _states_key(event) or bool(_label(event))
        )

    if clock.is_followed:
        tempos = {0.0: float(DEFAULT_TEMPO)} | {
            tick / resolution: events.read_tempo(data[1:]) or DEFAULT_TEMPO
            for tick, status, data in chain(*tracks)
            if status == META and data[0] == events.TEMPO
        }
        tempo = tempos[0]
        for time in sorted({*tempos, *clock.in_file[clock.in_file > 0].tolist()}):
            tempo, speed = tempos.get(time, tempo), (clock.at(time + 0.01) - clock.at(time)) / 0.01
            meta.append(
                (Fraction(clock.at(time) if time else 0), events.tempo_event(tempo * speed))
            )
    moved = []
    for track in tracks:
        kept = [event for event in track if not is_stale(event)]
        times = clock(np.array([tick for tick, _, _ in kept]) / resolution).clip(0) * resolution
        moved.append(
            [
                (round(time) if tick or status & 0xF0 in KEY_KINDS else 0, status, data)
                for time, (tick, status, data) in zip(times.tolist(), kept, strict=True)
            ]
        )
    moved[0][:0] = [(round(time * resolution), META, data) for time, data in meta]
    return [sorted(track, key=itemgetter(0)) for track in moved]


def _states_key(event: Event) -> bool:
    return (event[1] == META and event[2][0] == events.KEY) or _fact(event)[0] == "Corrected key"


def _text(event: Event) -> str:
    """The words of a text event, or an empty string for any other event."""
    return (
        event[2][1:].decode(errors="replace")
        if event[1] == META and event[2][0] == events.TEXT
        else ""
    )


def _fact(event: Event) -> tuple[str, str]:
    return events.read_fact(_text(event)) or ("", "")


def _label(event: Event) -> Label | None:
    return Label.parse(_text(event))
