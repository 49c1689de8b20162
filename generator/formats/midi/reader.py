"""Make a `Score` of a MIDI file."""

from bisect import bisect_left, bisect_right
from collections import Counter
from fractions import Fraction
from functools import partial

import numpy as np

from generator.formats.midi import accents, events
from generator.formats.midi.bar_lines import BarLines, find_bar_lines
from generator.formats.midi.beat import FILE_CLOCK, Clock
from generator.formats.midi.events import Recording, Voice
from generator.formats.midi.quantising import Quantiser
from generator.formats.score import Barring, Entry, FileBar, Part, Score
from generator.music.key import Key
from generator.music.likeness import SCALES
from generator.music.tune import DEFAULT_TEMPO, WrittenNote


def read(data: bytes) -> list[Entry]:
    songs, resolution = events.songs(data)
    return [Entry(partial(_parse, tracks, resolution)) for tracks in songs]


def _parse(tracks: list[bytes], resolution: int, barring: Barring) -> Score:
    recording = events.record(tracks, resolution)
    if all(voice.drums for voice in recording.voices):
        parts = [Part(notes=[WrittenNote(Fraction(0), Fraction(1), 0)], drums=True)]
        return Score(recording.title, parts * len(recording.voices), {}, performed=True)
    found = find_bar_lines(recording, barring)
    quantiser = Quantiser(found.bars, resolution)
    unaltered = recording.labels and found.clock is FILE_CLOCK
    parts = [
        Part(
            voice.name,
            (unaltered and quantiser.as_they_are(voice))
            or quantiser.notes(_on_clock(voice, found.clock)),
            drums=voice.drums,
            program=voice.program,
        )
        for voice in recording.voices
    ]
    bars, on_pick_up = _with_pick_up(found, parts)
    on_key = _give_keys(bars, recording, found.clock)
    for part in parts:
        part.bars, part.changes = bars, [*found.remarks, *on_pick_up, *on_key]
    return Score(recording.title, parts, _tempos(recording, found.clock), performed=True)


def _on_clock(voice: Voice, clock: Clock) -> Voice:
    times = clock(np.array([stroke[:2] for stroke in voice.strokes])).tolist()
    strokes = zip(times, voice.strokes, strict=True)
    return voice._replace(strokes=[each._replace(start=on, end=off) for (on, off), each in strokes])


def _with_pick_up(found: BarLines, parts: list[Part]) -> tuple[list[FileBar], list[str]]:
    """Mark a first bar that is half silence, or after which the chords enter, as a pick-up.

    It keeps its number if a sequencer would show that number, and is otherwise cut short.
    """
    for bar in found.bars:
        bar.leads_in = found.downbeat is not None and bar.end <= found.downbeat
    struck = Counter(note.start for part in parts if not part.drums for note in part.notes)
    first = min(struck)
    place = max(0, bisect_right(found.bars, first, key=lambda bar: bar.start) - 1)
    bar, silence = found.bars[place], first - found.bars[place].start
    if not silence or not bar.full or max(struck) < bar.end:
        return found.bars, []
    unpadded = found.moved and found.clock.inverse.at(first) < events.SLACK
    told = []
    if found.downbeat is None:
        thickest = max(count for time, count in struck.items() if time < bar.end)
        bar.leads_in = unpadded or silence >= bar.length / 2 or struck[bar.end] > thickest
        if bar.leads_in and not found.moved and silence <= bar.length / 2:
            told.append(
                "The first bar opens with a rest, and was taken as a pick-up; "
                f"--downbeat {float(bar.start):g} makes it a full bar."
            )
    if bar.leads_in and found.moved:
        bar.start, bar.length = first, bar.end - first
        return found.bars[place:], told
    return found.bars, told


def _give_keys(bars: list[FileBar], recording: Recording, clock: Clock) -> list[str]:
    keys = recording.keys | {time: label.key for time, label in recording.labels.items()}
    if set(keys.values()) == {Key(0)} and _has_another_key(recording):
        return ["The file's key signature, C major, does not fit its notes, and was passed over."]
    if keys:
        times, in_order = zip(*sorted(keys.items()), strict=True)
        changes = (clock(np.array(times, dtype=float)) - events.SLACK).tolist()
        for bar in bars:
            bar.key = in_order[max(0, bisect_left(changes, bar.start) - 1)]
    return []


def _has_another_key(recording: Recording) -> bool:
    """Sequencers write C major when nobody has chosen a key. A writer of scores means it."""
    if recording.labels or accents.downbeats(recording):
        return False
    pitches = [
        each.pitch for voice in recording.voices if not voice.drums for each in voice.strokes
    ]
    held = SCALES @ np.bincount(np.array(pitches) % 12, minlength=12)
    return bool(held.max() > held[0])


def _tempos(recording: Recording, clock: Clock) -> dict[Fraction, float]:
    """A beat that was followed has a speed even if the file gives none."""
    followed = len(clock.in_file) > 2
    tempos = recording.tempos or ({Fraction(0): DEFAULT_TEMPO} if followed else {})
    times = clock(np.array(list(tempos), dtype=float)).tolist()
    return {
        Fraction(round(max(time, 0) * 24), 24): tempo * clock.speed
        for time, tempo in sorted(zip(times, tempos.values(), strict=True))
    }
