"""Read ABC: lay each voice's tokens out in time, and match its words to its notes.

`Reading` hands each token to its `Voice`, whose `Lyrics` align the `w:` lines.
music21 is many times slower, drops notes under a fermata, and misreads slurred dotted pairs.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import lru_cache, partial
from itertools import pairwise
from typing import NamedTuple

from generator.errors import Unreadable
from generator.formats.abc.syntax import (
    ALTERATIONS,
    NOTE,
    StaffSettings,
    Token,
    TuneText,
    annotation,
    are_chords,
    is_slash,
    mark_of,
    marking_name,
    may_be_chord,
    read_order,
    read_tempo,
    read_text,
    stacked_chords,
    tokens,
    tune_texts,
)
from generator.formats.score import Barring, Entry, FileBar, Part, Score, check_limit, ending_sign
from generator.formats.text import Edit
from generator.music.form import CLOSING_MARKS
from generator.music.key import natural_pitch, spelled
from generator.music.markings import HAIRPINS, KIND_BY_NAME
from generator.music.metre import COMMON_TIME
from generator.music.tune import Mark, Marking, Sign, Staff, Syllable, WrittenNote

_PROGRAM = re.compile(r"MIDI[\s=]+program\s+(?:(\d{1,2})\s+)?(\d{1,3})\b")
_BACKGROUND = "ABDFGHNORSZ"
# `(3` puts three notes in the time of two. For a number not here, that depends on the metre.
_IN_THE_TIME_OF = {2: 3, 3: 2, 4: 3, 6: 2, 8: 3}
_ITEM = re.compile(r"(?:\\.|[^\s_*|\\-])+-?|[_*|-]")


def read(data: bytes) -> list[Entry]:
    return [
        Entry(partial(_score, tune), _reference(tune), read_text(_first_field(tune, "T")))
        for tune in tune_texts(data)
    ]


def _score(tune: TuneText, _barring: Barring) -> Score:
    return Reading(tune).score


def _first_field(tune: TuneText, letter: str) -> str:
    pattern = re.compile(rf"^[ \t]*{letter}:((?:\\%|[^%\n])*)", re.M)
    return found[1].strip() if (found := pattern.search(tune.book, tune.start, tune.end)) else ""


def _reference(tune: TuneText) -> int | None:
    """The number in the tune's `X:` field, if it has one."""
    return int(found[0]) if (found := re.match(r"\d{1,9}", _first_field(tune, "X"))) else None


class Item(NamedTuple):
    """One item of a `w:` line: a syllable, a `_`, `*` or `-` that skips a note, or a `|`."""

    text: str
    start: int
    end: int
    spaced: bool
    """A space comes before it."""

    @property
    def syllable(self) -> str:
        """The text that is sung, or "" for a sign."""
        if self.text in "_*|-":
            return ""
        spaced = re.sub(r"\\[-_*|]|\\.|~|-$", _unescaped, self.text)
        return read_text(spaced).strip()

    @property
    def hyphen(self) -> bool:
        return self.text.endswith("-") and not self.text.endswith("\\-")


def _unescaped(match: re.Match[str]) -> str:
    sign = match[0]
    return {"~": " ", "-": ""}.get(sign, sign[1:] if sign[-1] in "-_*|" else sign)


class Singable(NamedTuple):
    """A note that can take a syllable. In ABC that includes the second of two tied notes."""

    time: Fraction
    bar: int
    """How many bar lines come before it."""


@dataclass
class Verse:
    """A `w:` line."""

    number: int
    start: Fraction
    bar: int
    """How many bar lines come before this line's music, which lasts from `start` to `end`."""
    end: Fraction
    notes: list[Singable]
    items: list[Item]

    def aligned(self) -> Iterator[tuple[Item, int]]:
        """Each item with the index of its note, which may be past the last note."""
        cursor = _Cursor(self.notes, self.bar)
        for item in self.items:
            yield item, cursor.index
            cursor.follow(item.text)

    def refitted(self, notes: list[Singable]) -> Iterator[Edit]:
        """The edits to this line that keep each syllable at its time over these new notes."""
        indices = {note.time: index for index, note in enumerate(notes)}
        cursor, before = _Cursor(notes, self.bar), None
        for item, was in self.aligned():
            now = indices.get(self.notes[was].time) if was < len(self.notes) else len(notes)
            if item.text != "|" and now is None:
                if item.syllable:
                    raise Unreadable(f"the variation has no note for '{item.syllable}'")
                # A lone hyphen also joins the syllables on either side.
                joins = item.text == "-" and before and before.syllable and not before.hyphen
                if before and joins:
                    yield Edit(before.end, before.end, "-")
                yield Edit(item.start - 1 if item.spaced else item.start, item.end)
                continue
            if item.text != "|" and now is not None and now > cursor.index:
                holds = before and (before.text == "_" or (before.syllable and not before.hyphen))
                signs = ["_" if holds else "*"] * (now - cursor.index)
                gap = " " if before and not item.spaced else ""
                yield Edit(item.start, item.start, f"{gap}{' '.join(signs)} ")
                for sign in signs:
                    cursor.follow(sign)
            cursor.follow(item.text)
            before = item


@dataclass
class _Cursor:
    """Points at the note that the next item of a verse is for."""

    notes: list[Singable]
    bar: int
    index: int = 0

    def follow(self, item: str) -> None:
        """Move on past this item: by one note, or for `|` to the next bar."""
        if item != "|":
            self.bar = self.notes[self.index].bar if self.index < len(self.notes) else self.bar
            self.index += 1
            return
        self.bar += 1
        while self.index < len(self.notes) and self.notes[self.index].bar < self.bar:
            self.index += 1


class Lyrics:
    """The `w:` lines of one voice, gathered as its notes go by."""

    def __init__(self) -> None:
        self.verses: list[Verse] = []
        self._unsung: list[Singable] = []
        # For each line of music, by the index of its first note in `_unsung`: its time and its bar.
        self._lines = {0: (Fraction(0), 0)}
        self._runs_on, self._count = False, 0

    def add_note(self, time: Fraction, bar: int) -> None:
        self._unsung.append(Singable(time, bar))

    def new_line(self, time: Fraction, bar: int) -> None:
        self._lines[len(self._unsung)] = time, bar

    def add_words(self, field: Token, continues: bool, now: Fraction) -> None:
        """Add a `w:` line: a first verse of the notes so far, a continuation, or a next verse."""
        items = [
            Item(
                match[0],
                field.start + match.start(),
                field.start + match.end(),
                field.text[match.start() - 1 : match.start()] == " ",
            )
            for match in _ITEM.finditer(field.text)
        ]
        self._count += len(items)
        check_limit("symbols", self._count)
        if self._unsung:
            start = self._start_for(sum(item.text != "|" for item in items))
            self.verses.append(Verse(1, *self._lines[start], now, self._unsung[start:], items))
            self._lines = {0: self._lines.get(len(self._unsung), (now, self._unsung[-1].bar))}
            self._unsung = []
        elif self.verses and (continues or self._runs_on):
            self.verses[-1].items += items
        elif self.verses:
            last = self.verses[-1]
            self.verses.append(replace(last, number=last.number + 1, items=items))
        self._runs_on = field.text.endswith("\\")

    def _start_for(self, count: int) -> int:
        """The index of the first note under a `w:` line that has `count` items.

        The words go with the last line of music, or with as many lines as they best fill.
        """
        starts = [start for start in reversed(self._lines) if start < len(self._unsung)]
        return min(starts, key=lambda start: abs(len(self._unsung) - start - count))

    def syllables(self) -> list[Syllable]:
        found: list[Syllable] = []
        for verse in self.verses:
            for item, index in verse.aligned():
                if index < len(verse.notes) and (text := item.syllable):
                    found.append(Syllable(verse.notes[index].time, text, verse.number, item.hyphen))
                elif item.text == "-" and found and found[-1].verse == verse.number:
                    found[-1] = found[-1]._replace(hyphen=True)
        return found

    def overflows(self) -> bool:
        """Whether any `w:` line has more syllables than its music has notes."""
        return any(
            index >= len(verse.notes) and item.syllable
            for verse in self.verses
            for item, index in verse.aligned()
        )


class TypedHead(NamedTuple):
    """A note head as it is typed, before the key applies."""

    letter: str
    natural: int
    alteration: int | None
    tied: bool


@dataclass(slots=True)
class Typed:
    """A note, a chord or a rest as it stands in the file. Tied notes are several."""

    token: Token
    start: Fraction
    end: Fraction
    heads: tuple[TypedHead, ...]
    """With the key and earlier accidentals applied. A rest or a rhythm slash has no heads."""
    staff: StaffSettings
    bar: int
    """How many bar lines come before it."""
    markings: list[Token]
    """The tokens that lead up to it, and then its tie, its `>` and the slurs that end on it."""


class Accidentals(dict[str | int, int]):
    """The accidentals typed so far in a bar, by letter or by pitch, as the staff carries them."""

    def implied(self, head: TypedHead, staff: StaffSettings) -> int:
        """The alteration that a head has if it is typed with no accidental."""
        reach = head.letter if staff.carry == "pitch" else head.natural
        return self.get(reach, staff.signature.get(head.letter, 0))

    def remember(self, head: TypedHead, staff: StaffSettings) -> None:
        if head.alteration is not None and staff.carry != "not":
            self[head.letter if staff.carry == "pitch" else head.natural] = head.alteration


def _units(text: str) -> Fraction:
    """A typed length, in units of `L:`. It may be `3/2`, `/` for a half or `//` for a quarter."""
    upper, _, lower = text.partition("/")
    halvings = text.count("/") - (1 if lower.strip("/") else 0)
    exact = Fraction(int(upper or 1), (int(lower.strip("/") or 1) or 1) << halvings)
    return exact.limit_denominator(1024)


@lru_cache(maxsize=4096)
def read_note(text: str) -> tuple[tuple[TypedHead, ...], Fraction]:
    """The heads of a note, rest or chord, and its length in units: in a chord, the first note's."""
    inside, _, outside = text.partition("]")
    written = re.findall(rf"{NOTE}(-?)", inside)
    heads = []
    for sign, letter, marks, _, tie in written:
        if letter not in "xz":
            octave = (5 if letter.islower() else 4) + marks.count("'") - marks.count(",")
            natural = natural_pitch(letter.upper(), octave)
            heads.append(TypedHead(letter.upper(), natural, ALTERATIONS.get(sign), bool(tie)))
    return tuple(heads), _units(written[0][3]) * _units(outside) if written else Fraction(0)


@lru_cache(maxsize=4096)
def _altered(head: TypedHead, alteration: int) -> TypedHead:
    return head._replace(alteration=alteration)


def _is_marking(token: Token) -> bool:
    """Whether a decoration or a quoted text is one of the markings that a tune holds by name."""
    name = marking_name(token)
    return name in KIND_BY_NAME and name not in HAIRPINS


@dataclass
class _Tuplet:
    factor: Fraction
    left: int


class Voice:
    """Builds one voice's `Part` from its tokens, which `play` takes in order."""

    def __init__(self, staff: StaffSettings, now: Fraction = Fraction(0)) -> None:
        self.staff, self.now = staff, now
        self.part = Part()
        self.typed: list[Typed] = []
        self.bar_ends: dict[int, int] = {}
        """Where in the file each bar line stands, by how many come before it."""
        self.lyrics = Lyrics()
        self.marks: list[Mark] = []
        self.quoted: dict[Fraction, list[str]] = {}
        """By time, the texts that may be chord symbols."""
        self.graces: dict[Token, list[Marking]] = {}
        self.next_number: int | None = None
        """The number that the file gives the next bar."""
        self._bar: FileBar | None = None  # The one being filled.
        self._bar_lines = 0
        self._accidentals = Accidentals()
        self._opens_section = False
        self._ending_from: int | None = None
        self._repeat_is_open = self._has_repeated = False
        self._dividers: list[Fraction] = []  # Where a repeat with no opening sign may start.
        self._tuplets: list[_Tuplet] = []
        self._next_factor: Fraction | None = None
        self._last_length = Fraction(0)
        self._leading: list[Token] = []
        self._at_bar_line: list[Mark] = []
        self._overlay: Voice | None = None
        self._overlay_from: Fraction | None = None  # Set between `(&` and `&)`.
        # The latest note or chord, and the tied part of it: natural pitch to index in `notes`.
        self._last: dict[int, int] = {}
        self._tied: dict[int, int] = {}

    def play(self, token: Token) -> None:
        kind, text = token.kind, token.text
        if kind == "break":
            self.new_line()
        elif kind == "overlay":
            self._start_overlay(text)
        elif self._overlay and (kind != "line" or self._overlay_from is not None):
            self._overlay.play(token)
        elif kind in ("note", "chord"):
            self._note(token)
        elif kind == "line":
            self.bar_ends[self._bar_lines] = token.start
            self._bar_line(text)
        elif kind == "ending":
            self._ending(text)
        elif kind == "bar_rest":
            self._advance(token, int(text[1:] or 1) * (self.staff.metre or COMMON_TIME).length)
            self._last = self._tied = {}
        else:
            self._marking(token)

    @property
    def note_count(self) -> int:
        return len(self.part.notes) + len(self.part.under)

    def new_line(self) -> None:
        self.lyrics.new_line(self.now, self._bar_lines)
        if not self._bar:
            self._flush_bar_line_marks()

    def begin(self, mark: Mark) -> None:
        """Record that a part or a heading starts now."""
        self.marks.append(mark._replace(time=self.now))
        self._dividers.append(self.now)

    def finish(self) -> Part:
        self._bar_line("|")
        part, staff = self.part, self.typed[0].staff if self.typed else self.staff
        part.name, part.drums = self.staff.name, self.staff.drums
        part.states_metre = self.staff.metre is not None
        part.staff = Staff(staff.clef, self.staff.transposition.semitones)
        part.words, part.markings = self.lyrics.syllables(), list(self._markings())
        if self.lyrics.overflows():
            part.extras.add("words that have no note")
        return part

    def _marking(self, token: Token) -> None:
        """Take in a token that is neither a note nor a bar line, such as a tie or a decoration."""
        kind, text = token.kind, token.text
        follows = kind in ("tie", "dot") or (kind, text) == ("slur", ")")
        (self.typed[-1].markings if follows and self.typed else self._leading).append(token)
        if kind == "tie":
            self._tied = self._last
        elif kind == "dot":
            self._broken_rhythm(text)
        elif kind == "tuplet":
            self._tuplet(text)
        elif kind in ("text", "decoration") and _is_marking(token):
            return
        elif kind in ("text", "decoration") and (mark := mark_of(token, self.now)):
            # A coda's sign in mid-bar says where to leave.
            closes = mark.kind in CLOSING_MARKS or (mark.kind == "coda" and self._bar)
            (self._at_bar_line if closes else self.marks).append(mark)
        elif kind == "text" and may_be_chord(text):
            self.quoted.setdefault(self.now, []).append(self.staff.transposition.chord(text))
        elif kind == "grace":
            self.graces[token] = list(self._grace_notes(text))

    def _grace_notes(self, text: str) -> Iterator[Marking]:
        """The notes of `{gag}`, with no time yet. One alone is an eighth, and others sixteenths."""
        staff, accidentals = self.staff, Accidentals(self._accidentals)
        notes = [read_note(match[0]) for match in re.finditer(NOTE, text)]
        unit, slash = Fraction(1, 2 if len(notes) == 1 else 4), "/" if text[1] == "/" else ""
        for head, units in ((head, units) for heads, units in notes for head in heads):
            accidentals.remember(head, staff)
            sharps = (
                accidentals.implied(head, staff) if head.alteration is None else head.alteration
            )
            pitch = head.natural + 12 * staff.octaves + sharps
            name = slash + spelled(head.letter, sharps)
            yield staff.transposition.grace(
                Marking(Fraction(0), "grace", name, units * unit, pitch)
            )

    def _markings(self) -> Iterator[Marking]:
        """The markings of all the notes, once their times are settled."""
        opened: dict[str, list[Fraction]] = {name: [] for name in ("slur", *HAIRPINS)}
        for token, typed, leads_to in self._marking_tokens():
            name = f"slur{token.text[-1]}" if token.kind == "slur" else marking_name(token)
            if token.kind == "grace":
                yield from (each._replace(time=leads_to) for each in self.graces[token])
            elif name[:-1] in opened and name.endswith("("):
                opened[name[:-1]].append(leads_to)
            elif name[:-1] in opened and name.endswith(")"):
                if opened[name := name[:-1]] and (start := opened[name].pop()) < typed.end:
                    yield Marking(start, KIND_BY_NAME[name], name, typed.end - start)
            elif _is_marking(token):
                kind = KIND_BY_NAME[name]
                yield Marking(
                    typed.start if kind in ("fermata", "breath") else leads_to, kind, name
                )
            elif mark_of(token, leads_to) or is_slash(token):
                continue
            elif token.kind == "decoration":
                self.part.extras.add("some decorations")
            elif not may_be_chord(token.text) and (words := annotation(token.text)):
                yield Marking(leads_to, "words", words)

    def _marking_tokens(self) -> Iterator[tuple[Token, Typed, Fraction]]:
        """Each token that may be a marking, with the note that it is on and the time it leads to.

        One that stands before a bar line is on the note before that line.
        """
        for before, typed in pairwise([None, *self.typed, None] if self.typed else []):
            for token in typed.markings if typed else self._leading:
                if token.kind in ("text", "decoration", "grace", "slur"):
                    has_line = before and typed and token.start < self.bar_ends.get(before.bar, 0)
                    is_after = not typed or (has_line and before and before.bar < typed.bar)
                    host = before if is_after else typed
                    assert host
                    yield token, host, typed.start if typed else self.now

    def _flush_bar_line_marks(self) -> None:
        """Give the present time to the marks, such as D.C., that waited for a bar line."""
        self.marks += [mark._replace(time=self.now) for mark in self._at_bar_line]
        self._at_bar_line = []

    def _start_overlay(self, sign: str) -> None:
        """Handle `&`, whose notes accompany the bar, or all the bars between `(&` and `&)`."""
        self._close_overlay()
        if sign != "&":
            self._overlay_from = self.now if sign == "(&" else None
        elif self._overlay_from is not None:
            self._overlay = Voice(self.staff, self._overlay_from)
        else:
            self._overlay = Voice(self.staff, self._bar.start if self._bar else self.now)

    def _close_overlay(self) -> None:
        if self._overlay:
            self.part.under += self._overlay.part.notes
            self._overlay = None

    def _advance(self, token: Token, length: Fraction) -> Typed:
        """Record a note or rest of this length, and move the time on."""
        staff = self.staff
        if not self._bar:
            key = staff.key and staff.transposition.key(staff.key)
            self._bar = FileBar(self.now, length, COMMON_TIME, key, self._opens_section)
            self._bar.accidentals = staff.accidentals
            self._bar.stated_number, self.next_number = self.next_number, None
        self._bar.metre, self._bar.grouping = staff.metre or COMMON_TIME, staff.grouping
        start, self.now = self.now, self.now + length
        self.typed.append(Typed(token, start, self.now, (), staff, self._bar_lines, self._leading))
        self._leading = []
        return self.typed[-1]

    def _note(self, token: Token) -> None:
        heads, units = read_note(token.text)
        if not units:
            return
        staff, notes = self.staff, self.part.notes
        if staff.unit is None:
            staff.unit = Fraction(1, 4 if (staff.metre or COMMON_TIME).length < 3 else 2)
        length = units * staff.unit
        if self._next_factor is not None:
            length, self._next_factor = length * self._next_factor, None
        for tuplet in self._tuplets:
            length *= tuplet.factor
            tuplet.left -= 1
        self._tuplets = self._tuplets and [tuplet for tuplet in self._tuplets if tuplet.left]
        typed = self._advance(token, length)
        if heads:
            self.lyrics.add_note(typed.start, self._bar_lines)
        if heads and (staff.slashes or any(map(is_slash, typed.markings))):
            self.part.extras.add("rhythm slashes")
            heads = ()
        self._last, self._last_length = {}, length
        moved, octaves = staff.transposition, staff.octaves
        for head in heads:
            alteration = head.alteration
            if alteration is None:
                alteration = self._accidentals.implied(head, staff)
            else:
                self._accidentals.remember(head, staff)
            natural = head.natural + 12 * octaves + moved.semitones
            # Between different pitches, as in many tunebooks, `-` is a slur.
            index = self._tied.get(head.natural)
            if index is not None and head.alteration in (None, notes[index].pitch - natural):
                self._hold_until_now(index)
            else:
                index, name = len(notes), moved.name(spelled(head.letter, alteration))
                notes.append(WrittenNote(typed.start, length, natural + alteration, name))
            self._last[head.natural] = index
            typed.heads += (_altered(head, notes[index].pitch - natural),)
        self._tied = {head.natural: self._last[head.natural] for head in heads if head.tied}

    def _hold_until_now(self, index: int) -> None:
        note = self.part.notes[index]
        self.part.notes[index] = note._replace(length=self.now - note.start)

    def _broken_rhythm(self, marker: str) -> None:
        """`>` moves half of the next note's length to the note before it, and `<` the reverse."""
        moved = (1 - Fraction(1, 2 ** len(marker[:3]))) * (1 if marker[0] == ">" else -1)
        early = self.quoted.pop(self.now, None)
        self.now += self._last_length * moved
        self._last_length, self._next_factor = Fraction(0), 1 - moved
        if early:
            self.quoted[self.now] = early
        if self.typed:
            self.typed[-1].end = self.now
        for index in self._last.values():
            self._hold_until_now(index)

    def _tuplet(self, text: str) -> None:
        """`(p:q:r` puts p notes in the time of q, for the next r notes."""
        notes, time, count = (int(each or 0) for each in f"{text[1:]}::".split(":")[:3])
        compound = (self.staff.metre or COMMON_TIME).upper in (6, 9, 12)
        time = time or _IN_THE_TIME_OF.get(notes, 3 if compound else 2)
        inner = _Tuplet(Fraction(time, notes), count or notes)
        self._tuplets = [outer for outer in self._tuplets[:2] if outer.left > inner.left] + [inner]

    def _bar_line(self, line: str) -> None:
        bars, signs = self.part.bars, self.part.signs
        self._close_overlay()
        self._flush_bar_line_marks()
        self._bar_lines += 1
        if self._bar:
            self._bar.length = self.now - self._bar.start
            bars.append(self._bar)
            check_limit("bars", len(bars))
            self._bar, self._opens_section = None, False
        self._accidentals, self._last_length = Accidentals(), Fraction(0)
        if line.startswith(":"):
            self._close_repeat()
            signs.append(Sign(self.now, "::|" if line.startswith("::|") else ":|"))
            for bar in bars[len(bars) if self._ending_from is None else self._ending_from :]:
                bar.first_ending = True
        if line.endswith(":"):
            signs.append(Sign(self.now, "|:"))
            self._repeat_is_open = True
        if len(line) > 1 and line != "[|]":  # That one is a plain line, made invisible.
            if ":" not in line:
                signs.append(Sign(self.now, "||"))
                if self._has_repeated:
                    self._dividers.append(self.now)
            self._ending_from, self._opens_section = None, True

    def _close_repeat(self) -> None:
        """Add the `|:` that a repeat lacks: at its part's start, or at the last double bar line."""
        earlier = [time for time in self._dividers if 0 < time < self.now]
        if earlier and not self._repeat_is_open:
            self.part.signs.append(Sign(earlier[-1], "|:"))
        self._dividers, self._repeat_is_open, self._has_repeated = [], False, True

    def _ending(self, text: str) -> None:
        if self._bar:
            self._bar_line("|")
        sign = ending_sign(self.now, text)
        if sign.kind.startswith("[1"):
            self._close_repeat()
            self._repeat_is_open = True
        self.part.signs.append(sign)
        self._ending_from, self._opens_section = len(self.part.bars), False


class Reading:
    """Parses one tune into `score`. `voices` are in the order of the score's parts."""

    def __init__(self, tune: TuneText) -> None:
        self.score = Score("", [], {})
        self.voices: dict[str, Voice] = {}
        self._shared = StaffSettings()
        self._voice: Voice | None = None  # Until one is chosen, a field applies to them all.
        self._programs: dict[int, int] = {}
        self._due: list[Mark] = []
        self._number_due = 0
        self._in_body = self._has_title = False
        self._last_field = "%"
        note_count = 0
        for token in tokens(tune):
            if len(token.kind) == 1:
                self._field(token)
                continue
            self.voices = self.voices or {"1": Voice(replace(self._shared))}
            voice = self._voice = self._voice or next(iter(self.voices.values()))
            while self._due and token.kind != "break":
                voice.begin(self._due.pop(0))
            if self._number_due:
                voice.next_number, self._number_due = self._number_due, 0
            before = voice.note_count
            voice.play(token)
            note_count += voice.note_count - before
            check_limit("notes", note_count)
        if not self._in_body:
            raise Unreadable("there are no notes", "In ABC they follow a K: (key) line.")
        self._finish()

    def _field(self, token: Token) -> None:
        score, voice, value = self.score, self._voice, token.text
        continues = token.kind == "+"
        tag = self._last_field if continues else token.kind
        self._last_field = self._last_field if tag == "%" else tag
        if tag == "w" and voice:
            voice.lyrics.add_words(token, continues, voice.now)
        elif tag == "s":
            score.extras.add("symbol lines")
        elif tag == "#" and value:
            now = voice.now if voice else Fraction(0)
            score.texts.append(Marking(now, "text", read_text(value)))
        elif tag == "I" and (number := re.match(r"(?:setbarnb|measurefirst)\s+(\d{1,6})", value)):
            self._number_due = int(number[1])
        elif tag == "W":
            score.more_words.append(read_text(value))
        elif tag == "C" and value:
            joint = " " if continues else "; "
            score.composer = joint.join(filter(None, [score.composer, read_text(value)]))
        elif tag == "T":
            self._title(read_text(value))
        elif tag == "P" and not self._in_body:
            score.order = read_order(value)
        elif tag == "P" and value:
            self._due.append(Mark(Fraction(0), "part", read_text(value)))
        elif tag in "QR" and re.search(r"(?<!no )\bswing\b", value, re.I):
            score.swing = Fraction(2, 3)
        elif tag == "V" and value:
            self._switch_voice(value)
        elif tag == "I" and (program := _PROGRAM.match(value)):
            self._set_program(program[1], int(program[2]) % 128)
        elif tag in "KLMI":
            self._apply_setting(tag, value)
        elif tag in _BACKGROUND + "%" and value.strip():
            score.extras.add("comments")
        if tag == "Q" and (tempo := read_tempo(value)):
            score.tempos[voice.now if voice else Fraction(0)] = tempo

    def _title(self, text: str) -> None:
        """Take in a `T:` field. One among the music heads a new piece, as in a set of tunes."""
        if self._in_body and self._has_title:
            if text:
                self._due.append(Mark(Fraction(0), "heading", text))
        elif self.score.title and text:
            self.score.extras.add("other titles")
        else:
            self.score.title, self._has_title = self.score.title or text, True

    def _switch_voice(self, value: str) -> None:
        name = value.split()[0]
        if name not in self.voices:
            self.voices[name] = Voice(replace(self._shared, name=f"V:{name}"))
        voice = self.voices[name]
        voice.staff = replace(voice.staff)
        voice.staff.set("V", value.removeprefix(name))
        voice.new_line()
        self._voice = voice if self._in_body else None

    def _apply_setting(self, tag: str, value: str) -> None:
        """Apply a K:, L:, M: or I: field to a copy of the settings: earlier notes keep the old."""
        self._in_body |= tag == "K"
        if not self._voice:
            self._shared.set(tag, value)
        for voice in [self._voice] if self._voice else self.voices.values():
            voice.staff = replace(voice.staff)
            voice.staff.set(tag, value)

    def _set_program(self, channel: str | None, program: int) -> None:
        """Obey `%%MIDI program`. Voice n has channel n. In the header it is the last voice's."""
        if self._voice:
            self._voice.part.program = self._voice.part.program or program
        elif channel:
            self._programs[int(channel)] = program
        else:
            self._programs[1 if self._in_body else len(self.voices) or 1] = program

    def _finish(self) -> None:
        score = self.score
        quoted: dict[Fraction, list[str]] = {}
        for number, voice in enumerate(self.voices.values(), 1):
            part = voice.finish()
            part.program = part.program or self._programs.get(number, 0)
            # A hymn's words may stand under its alto, so they mark only a first voice as the tune.
            part.sung = number == 1 and bool(part.words)
            score.parts.append(part)
            score.marks += voice.marks
            quoted = {
                time: each for time, each in voice.quoted.items() if time < voice.now
            } | quoted
        if are_chords([text for texts in quoted.values() for text in texts]):
            score.chords = {time: stacked_chords(texts) for time, texts in quoted.items()}
        else:
            for voice in self.voices.values():
                said = ((time, text) for time, texts in voice.quoted.items() for text in texts)
                voice.part.markings += [Marking(t, "words", read_text(text)) for t, text in said]
        if not any(mark.kind == "part" and mark.text in score.order for mark in score.marks):
            score.order = ()
