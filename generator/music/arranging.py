"""Arranging a tune: its tempo and swing as played, another key, and several takes in a row."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from fractions import Fraction
from math import ceil, floor
from typing import Any, NamedTuple, Self

import numpy as np

from generator.errors import LatentPadsError
from generator.music.chords import NO_CHORD, accompaniment, chord_symbol, parse_chord
from generator.music.form import repeats_from_the_start
from generator.music.key import Key, fifths_of, name_by_fifths
from generator.music.passage import pulse_length
from generator.music.tune import (
    DEFAULT_TEMPO,
    Mark,
    Marking,
    Sign,
    Staff,
    Tune,
    WrittenBar,
    WrittenNote,
    event_at,
)

_OFF_BEAT = Fraction(1, 2)
# A symbol may offer several chords, as `G(Em)` does, or have other words among them.
_CHORD_WORD = re.compile(r"(?:^|(?<=[\s(\[;,]))[^\s(\[;,](?:[^\s(;,]|[(,](?![A-H]))*")
# A note's name, which is all that can be transposed in a symbol that names no known chord.
_NOTE_NAME = re.compile(r"(?<![\w.])[A-G][#b♯♭]?(?=$|[^A-Za-z.]|[mM]|dim|aug|sus|add)")


def at_tempo(tune: Tune, pulses_a_minute: float) -> Tune:
    """The tune at a new opening tempo, with its later tempo changes scaled in proportion."""
    tempo = pulses_a_minute * pulse_length(tune.first_bar.metre)
    ratio = tempo / (tune.tempo or DEFAULT_TEMPO)
    changes = tuple((time, round(speed * ratio, 3)) for time, speed in tune.tempo_changes)
    return replace(tune, tempo=tempo, tempo_changes=changes)


def seconds(tune: Tune) -> Callable[[Fraction], float]:
    """A function from a time in the tune to seconds since its first bar or pick-up."""
    speeds = {tune.bars[0].start: tune.tempo or DEFAULT_TEMPO} | dict(tune.tempo_changes)
    times = np.array([*speeds, tune.bars[-1].end], dtype=float)
    elapsed = np.append(0, np.cumsum(np.diff(times) * 60 / list(speeds.values())))
    return lambda time: float(np.interp(float(time), times, elapsed))


def as_played(tune: Tune) -> Tune:
    """The tune with its swing applied to the notes, and its chord symbols added to the backing."""
    tracks = accompaniment(tune)
    if not tune.swing:
        return replace(tune, backing=tracks)
    melody = _swung(tune, tune.notes)
    moved = {old.start: new.start for old, new in zip(tune.notes, melody, strict=True)}
    return replace(
        tune,
        notes=melody,
        words=tuple(each._replace(start=moved.get(each.start, each.start)) for each in tune.words),
        backing=tuple(track._replace(notes=_swung(tune, track.notes)) for track in tracks),
    )


def swinging_beats(tune: Tune, bar: WrittenBar) -> list[Fraction]:
    """The start time of each quarter note of the bar in which a pair of eighths would swing."""
    times = (bar.start + quarter for quarter in range(ceil(bar.length)))
    return list(_swing_beat_starts(tune, times).values())


def _swung(tune: Tune, notes: Sequence[WrittenNote]) -> tuple[WrittenNote, ...]:
    """The notes with off-beat eighths delayed, except in a beat with triplets or sixteenths."""
    assert tune.swing
    beats = _swing_beat_starts(tune, {time for note in notes for time in (note.start, note.end)})
    unswung = {beat for time, beat in beats.items() if time - beat not in (0, _OFF_BEAT)}
    late = {t: beat + tune.swing for t, beat in beats.items() if t != beat and beat not in unswung}

    def swung(note: WrittenNote) -> WrittenNote:
        start, end = late.get(note.start, note.start), late.get(note.end, note.end)
        return note._replace(start=start, length=end - start)

    return tuple(map(swung, notes))


def _swing_beat_starts(tune: Tune, times: Iterable[Fraction]) -> dict[Fraction, Fraction]:
    """For each time in a bar that can swing, the start of the quarter note that holds it."""
    beats = {}
    for time in times:
        bar = event_at(tune.bars, time)
        origin = bar.start if bar.number else bar.end  # A pick-up is counted back from its end.
        if bar.metre.lower <= 4 and (beat := origin + floor(time - origin)) + 1 <= bar.end:
            beats[time] = beat
    return beats


class Transposition(NamedTuple):
    """An interval, with methods that move a key, a note's name, a note or a chord symbol by it."""

    semitones: int = 0
    fifths: int = 0
    """The same interval round the circle of fifths, which decides the spelling."""

    @classmethod
    def of(cls, semitones: int, written: Key | None) -> Self:
        """The interval of so many semitones, spelled to give the new key few accidentals."""
        signature = written.fifths if written else 0
        sounding = (signature + 7 * semitones + 5) % 12 - 5
        return cls(semitones, sounding - signature if semitones % 12 else 0)

    @property
    def back(self) -> "Transposition":
        return Transposition(-self.semitones, -self.fifths)

    def respelled_for(self, key: Key) -> "Transposition":
        """This interval, respelled if it would take `key` past seven sharps or flats."""
        fifths = key.fifths + self.fifths
        if abs(fifths) <= 7:
            return self
        return self._replace(fifths=(fifths + 5) % 12 - 5 - key.fifths)

    def key(self, written: Key) -> Key:
        return written._replace(fifths=written.fifths + self.respelled_for(written).fifths)

    def name(self, written: str) -> str:
        return name_by_fifths(fifths_of(written) + self.fifths) if self.fifths else written

    def note(self, note: WrittenNote) -> WrittenNote:
        spelling = note.spelling and self.name(note.spelling)
        return note._replace(pitch=note.pitch + self.semitones, spelling=spelling)

    def grace(self, grace: Marking) -> Marking:
        _, slash, spelling = grace.name.rpartition("/")
        return grace._replace(name=slash + self.name(spelling), pitch=grace.pitch + self.semitones)

    def chord(self, written: str) -> str:
        """The text of a chord symbol, transposed.

        >>> Transposition(2, 2).chord("B♭maj7/a (Gm)")
        'Cmaj7/B (Am)'
        """
        return _CHORD_WORD.sub(self._chord_word, written) if self.fifths else written

    def _chord_word(self, match: re.Match[str]) -> str:
        """One word of a chord symbol, transposed."""
        word = match[0]
        bare = word.rstrip("]") if "(" in word else word.rstrip(")]")
        found = parse_chord(bare)
        if not found or (match.start() > 1 and word[0].islower()):
            return _NOTE_NAME.sub(lambda name: self._chord_note(name[0]), word)
        slash_bass = f"/{self._chord_note(found.bass)}" if found.bass != found.root else ""
        typed = bare[len(found.root) :][: len(found.suffix)]  # With its own signs, such as °.
        suffix = found.suffix if typed.isascii() else typed
        return self._chord_note(found.root) + suffix + slash_bass + word[len(bare) :]

    def _chord_note(self, written: str) -> str:
        """A chord's root or bass, transposed, and respelled to avoid a double sharp or flat."""
        fifths = fifths_of(written) + self.fifths
        return name_by_fifths(fifths if -8 <= fifths <= 12 else (fifths + 3) % 12 - 3)


def transposed(tune: Tune, by: int | Key) -> Tune:
    """The notes, keys, backing and chord symbols, moved by so many semitones or to a key.

    A key is reached the shorter way. The tune keeps its mode, so `D` takes A minor to D minor.
    """
    key = tune.first_bar.key
    interval = _transposition_to(by, key) if isinstance(by, Key) else Transposition.of(by, key)
    moved = _transposed_by(tune, interval)
    pitched = (moved.notes, *(track.notes for track in moved.backing if not track.drums))
    if not all(0 <= note.pitch <= 127 for notes in pitched for note in notes):
        raise LatentPadsError("Cannot transpose so far: a note would have no MIDI pitch.")
    return moved


def as_written(tune: Tune) -> Tune:
    """The melody and chords, without backing, at the pitch that a transposing instrument reads."""
    interval = Transposition.of(-tune.staff.transposition, tune.first_bar.key)
    return _transposed_by(replace(tune, backing=(), staff=Staff(tune.staff.clef)), interval)


def _transposition_to(goal: Key, key: Key) -> Transposition:
    """The shorter interval from the tonic of `key` to that of `goal`. The mode cannot change."""
    if goal.mode not in (key.mode, "major"):
        raise LatentPadsError(
            f"Cannot transpose to {goal}: the tune is in {key}, and keeps its mode. "
            f"Name the keynote alone, such as {goal.tonic}."
        )
    fifths = fifths_of(goal.tonic) - fifths_of(key.tonic)
    return Transposition((7 * fifths + 6) % 12 - 6, fifths)


def _transposed_by(tune: Tune, interval: Transposition) -> Tune:
    if interval == Transposition():
        return tune

    def at(time: Fraction) -> Transposition:
        return interval.respelled_for(event_at(tune.bars, time).key)

    def notes(written: Iterable[WrittenNote]) -> tuple[WrittenNote, ...]:
        return tuple(at(note.start).note(note) for note in written)

    def bar(written: WrittenBar) -> WrittenBar:
        accidentals = tuple(at(written.start).name(name) for name in written.accidentals)
        return written._replace(key=interval.key(written.key), accidentals=accidentals)

    return replace(
        tune,
        bars=tuple(map(bar, tune.bars)),
        markings=tuple(at(m.time).grace(m) if m.kind == "grace" else m for m in tune.markings),
        notes=notes(tune.notes),
        chords=tuple(chord_symbol(time, at(time).chord(text)) for time, text, _ in tune.chords),
        backing=tuple(t if t.drums else t._replace(notes=notes(t.notes)) for t in tune.backing),
    )


def concatenate_takes(takes: Sequence[tuple[str, Tune]]) -> Tune:
    """Takes of one tune, given as (heading, tune), joined into one piece. Each keeps its form.

    No bar is padded or joined, so a short last bar and the next pick-up make a whole bar in time.
    """
    headed = [
        replace(take, marks=(Mark(take.bars[0].start, "heading", heading), *take.marks))
        for heading, take in takes
    ]
    row = headed[0]
    for take in headed[1:]:
        row = _concatenated(row, _with_explicit_opening(take, row))
    return row


def _with_explicit_opening(take: Tune, before: Tune) -> Tune:
    """The take, with the opening repeat sign, double bar line, "no chord" and tempo that it needs
    in order to sound the same when it follows `before`."""
    start = take.bars[0].start
    signs, chords, changes = take.signs, take.chords, take.tempo_changes
    if repeats_from_the_start(signs):
        signs = (Sign(start, "|:"), *signs)
    ends_with_sign = any(sign.time >= before.bars[-1].end for sign in before.signs)
    if not ends_with_sign and Sign(start, "||") not in signs:
        signs = (Sign(start, "||"), *signs)
    if before.chords and before.chords[-1].pitches and not (chords and chords[0].start == start):
        chords = (chord_symbol(start, NO_CHORD), *chords)
    opening = take.tempo or DEFAULT_TEMPO
    reached = before.tempo_changes[-1][1] if before.tempo_changes else before.tempo or DEFAULT_TEMPO
    if reached != opening and start not in dict(changes):
        changes = ((start, opening), *changes)
    return replace(take, signs=signs, chords=chords, tempo_changes=changes)


def _concatenated(first: Tune, second: Tune) -> Tune:
    second = shifted(second, first.bars[-1].end - second.bars[0].start)
    next_number = max(bar.number for bar in first.bars) + 1
    offset = next_number - min(bar.number for bar in second.bars if bar.number)
    bars = (bar._replace(number=bar.number + offset) if bar.number else bar for bar in second.bars)
    return replace(
        first,
        bars=(*first.bars, *bars),
        notes=first.notes + second.notes,
        chords=first.chords + second.chords,
        words=first.words + second.words,
        signs=first.signs + second.signs,
        marks=first.marks + second.marks,
        markings=(*first.markings, *(each for each in second.markings if each.kind != "text")),
        tempo_changes=first.tempo_changes + second.tempo_changes,
        backing=tuple(
            one._replace(notes=one.notes + other.notes)
            for one, other in zip(first.backing, second.backing, strict=True)
        ),
    )


def shifted(tune: Tune, by: Fraction) -> Tune:
    """The tune with everything `by` quarter notes later."""

    def later(events: Iterable[Any], time: str = "start") -> tuple[Any, ...]:
        return tuple(each._replace(**{time: getattr(each, time) + by}) for each in events)

    return replace(
        tune,
        bars=later(tune.bars),
        notes=later(tune.notes),
        chords=later(tune.chords),
        words=later(tune.words),
        signs=later(tune.signs, "time"),
        marks=later(tune.marks, "time"),
        markings=later(tune.markings, "time"),
        tempo_changes=tuple((time + by, speed) for time, speed in tune.tempo_changes),
        backing=tuple(track._replace(notes=later(track.notes)) for track in tune.backing),
    )
