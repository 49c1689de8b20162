"""Read ABC. music21 tokenises each tune, and `_Voice` lays the tokens out in time.

Building music21's streams as well is many times slower, and they lose accidentals that carry
through a bar and dotted pairs that touch a slur.
"""

import re
from dataclasses import replace
from fractions import Fraction
from functools import cache, partial
from typing import NamedTuple

from music21 import abcFormat
from music21.meter.base import TimeSignature
from music21.pitch import Pitch

from generator.errors import Unreadable
from generator.formats import limits
from generator.formats.abc_fields import ALTERATIONS, Staff, read_tempo, read_title
from generator.formats.abc_text import BAR_REST_FIELD, plain_lines, split_tunes
from generator.formats.score import COMMON_TIME, Entry, Measure, Part, Score, Sound


def read(data: bytes) -> list[Entry]:
    entries = []
    for tune in split_tunes(data):
        reference = re.search(r"^X:\s*(\d{1,9})", tune, re.M)
        entries.append(Entry(partial(_parse, tune), int(reference[1]) if reference else None))
    return entries


def _parse(tune: str) -> Score:
    if not re.search(r"^K:", tune, re.M):
        raise Unreadable("there are no notes", "In ABC they follow a K: (key) line.")
    title, tempos = "", {}
    shared = Staff()
    voices: dict[str, _Voice] = {}
    voice: _Voice | None = None  # Until one is chosen, a field applies to them all.
    in_body = False
    for token in _tokens(_within_limit(tune)):
        tag, value = _field(token)
        if tag == "T":
            title = title or read_title(value)
        elif tag == "Q":
            if tempo := read_tempo(value):
                tempos[voice.now if voice else Fraction(0)] = tempo
        elif tag == "V":
            name = value.split()[0]
            if name not in voices:
                voices[name] = _Voice(replace(shared, name=f"V:{name}"))
            voices[name].staff.set(tag, value.removeprefix(name))
            voice = voices[name] if in_body else None
        elif tag in ("K", "L", "M"):
            in_body |= tag == "K"
            for staff in [voice.staff] if voice else [shared, *(v.staff for v in voices.values())]:
                staff.set(tag, value)
        else:
            voices = voices or {"1": _Voice(replace(shared))}
            voice = voice or next(iter(voices.values()))
            voice.play(token)
    return Score(title, [each.finish() for each in voices.values()], tempos)


def _within_limit(tune: str) -> str:
    lines, symbols = [], 0
    for line in plain_lines(tune):
        lines.append(line)
        # The tokeniser is slow on anything, so text with few notes counts by its length.
        notes = 0 if line[1:2] == ":" else len(re.findall(r"[A-Ga-gz]", line))
        symbols += max(notes, 1 + len(line) // 20)
        limits.check_notes(symbols)
    return "\n".join(lines)


def _tokens(text: str) -> list[abcFormat.ABCToken]:
    handler = abcFormat.ABCHandler()
    handler.tokenize(text + " ")  # It looks one character past the last note.
    return handler.tokens


def _field(token: abcFormat.ABCToken) -> tuple[str, str]:
    is_field = isinstance(token, abcFormat.ABCMetadata)
    return (token.src[0], token.src[2:].strip()) if is_field else ("", "")


class _Head(NamedTuple):
    """A note head as it is written, before the key applies."""

    letter: str
    natural: int
    alteration: int | None
    tied: bool = False


@cache
def _units(source: str) -> Fraction:
    return Fraction(abcFormat.ABCNote().getQuarterLength(source, 1.0)).limit_denominator(1024)


@cache
def _spell(source: str) -> tuple[tuple[_Head, ...], Fraction]:
    """The heads of a note, rest or chord, and its length in units."""
    if source.startswith("["):
        inside, _, outside = source[1:].partition("]")
        heads: list[_Head] = []
        length = Fraction(0)
        for token in _tokens(inside.replace("[", "")):
            if isinstance(token, abcFormat.ABCNote):
                more, units = _spell(token.src)
                heads += more
                length = length or units
            elif isinstance(token, abcFormat.ABCTie) and heads:
                heads[-1] = heads[-1]._replace(tied=True)
        return tuple(heads), length * _units(outside)
    note = re.search(r"(\^\^?|__?|=)?([A-Ga-gz])", source)
    if not note:
        return (), Fraction(0)
    name, _ = abcFormat.ABCNote().getPitchName(source[note.start(2) :])
    if name is None:
        return (), _units(source)
    natural = Pitch(name[0], octave=int(name[1:])).ps
    return (_Head(name[0], int(natural), ALTERATIONS.get(note[1])),), _units(source)


@cache
def _tuplet(source: str, compound: bool) -> tuple[Fraction, int]:
    """The factor on each length, and the number of notes that it applies to."""
    token = abcFormat.ABCTuplet(source)
    token.updateRatio(TimeSignature("6/8") if compound else None)
    token.updateNoteCount()
    return Fraction(token.numberNotesNormal, token.numberNotesActual), token.noteCount


class _Voice:
    def __init__(self, staff: Staff) -> None:
        self.staff = staff
        self.part = Part()
        self.now = self.bar_start = Fraction(0)
        self.metre = COMMON_TIME
        self.accidentals: dict[str, int] = {}
        self.opens_section = False
        self.ending_from: int | None = None
        self.tuplet, self.tuplet_left = Fraction(1), 0
        self.next_factor = Fraction(1)
        self.last_length = Fraction(0)
        # The latest note or chord, and the tied part of it: natural pitch to place in `sounds`.
        self.last: dict[int, int] = {}
        self.tied: dict[int, int] = {}

    def play(self, token: abcFormat.ABCToken) -> None:
        if isinstance(token, abcFormat.ABCNote):
            self._note(*_spell(token.src))
        elif isinstance(token, abcFormat.ABCTie):
            self.tied = self.last
        elif isinstance(token, abcFormat.ABCBrokenRhythmMarker):
            self._dot(token.src)
        elif isinstance(token, abcFormat.ABCTuplet):
            self.tuplet, self.tuplet_left = _tuplet(token.src, self.metre.upper in (6, 9, 12))
        elif isinstance(token, abcFormat.ABCBar):
            self._bar_line(token.src)
        elif (field := _field(token))[0] == BAR_REST_FIELD:
            self._advance(int(field[1] or 1) * (self.staff.metre or COMMON_TIME).length)
            self.last = self.tied = {}

    def finish(self) -> Part:
        self._bar_line("|")
        self.part.name, self.part.drums = self.staff.name, self.staff.drums
        if self.staff.metre is None:
            self.part.note_missing_metre()
        if self.staff.transpose:
            self.part.note_transposition(self.staff.transpose)
        return self.part

    def _advance(self, length: Fraction) -> None:
        self.metre = self.staff.metre or COMMON_TIME
        self.now += length

    def _note(self, heads: tuple[_Head, ...], units: Fraction) -> None:
        if not units:
            return
        staff, sounds = self.staff, self.part.sounds
        if staff.unit is None:
            staff.unit = Fraction(1, 4 if (staff.metre or COMMON_TIME).length < 3 else 2)
        length = units * staff.unit * self.next_factor
        if self.tuplet_left:
            length *= self.tuplet
            self.tuplet_left -= 1
        start = float(self.now)
        self._advance(length)
        self.last, self.last_length, self.next_factor = {}, length, Fraction(1)
        for head in heads:
            pitch = self._pitch(head)
            # Between different pitches, as in many tunebooks, `-` is a slur.
            place = self.tied.get(head.natural)
            if place is not None and (head.alteration is None or sounds[place].pitch == pitch):
                sounds[place] = sounds[place]._replace(end=float(self.now))
            else:
                place = len(sounds)
                sounds.append(Sound(start, float(self.now), pitch))
            self.last[head.natural] = place
        self.tied = {head.natural: self.last[head.natural] for head in heads if head.tied}

    def _pitch(self, head: _Head) -> int:
        """An accidental lasts to the end of its bar, in every octave."""
        staff = self.staff
        if head.alteration is not None:
            self.accidentals[head.letter] = head.alteration
        alteration = self.accidentals.get(head.letter, staff.key.get(head.letter, 0))
        return head.natural + alteration + 12 * (staff.octave + staff.clef_octave) + staff.transpose

    def _dot(self, marker: str) -> None:
        """`>` moves half of the next note's length to the one before; `<` is the reverse."""
        moved = (1 - Fraction(1, 2 ** len(marker[:3]))) * (1 if marker[0] == ">" else -1)
        self.now += self.last_length * moved
        self.last_length, self.next_factor = Fraction(0), 1 - moved
        for place in self.last.values():
            self.part.sounds[place] = self.part.sounds[place]._replace(end=float(self.now))

    def _bar_line(self, line: str) -> None:
        if line == ":":
            return
        measures = self.part.measures
        if self.now > self.bar_start:
            length = self.now - self.bar_start
            measures.append(Measure(self.bar_start, length, self.metre, self.opens_section))
            self.bar_start, self.opens_section = self.now, False
        self.accidentals, self.last_length = {}, Fraction(0)
        if line == ":|" and self.ending_from is not None:
            for measure in measures[self.ending_from :]:
                measure.first_ending = True
        if line == "[1":
            self.ending_from, self.opens_section = len(measures), False
        elif line != "|":
            self.ending_from, self.opens_section = None, True
