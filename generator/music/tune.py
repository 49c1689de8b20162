"""A tune exactly as it is written, with no reference to ticks or models.

Times are in quarter notes from the first full bar's downbeat, so a pick-up's are negative.
"""

import re
import reprlib
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import accumulate
from operator import attrgetter
from typing import Annotated, Literal, NamedTuple, Protocol, TypeVar

from generator.arguments import Between
from generator.display import Displayed
from generator.music.key import Key, alteration_of
from generator.music.metre import Metre
from generator.words import counted

DEFAULT_TEMPO, SLOWEST, FASTEST = 120, 20, 400
Tempo = Annotated[float, Between(SLOWEST, FASTEST)]

MarkKind = Literal["segno", "coda", "to coda", "fine", "da capo", "dal segno", "part", "heading"]
MarkingKind = Literal[
    "grace", "ornament", "articulation", "slur", "fermata", "breath", "dynamic", "words", "text"
]


class WrittenNote(NamedTuple):
    """A note at its exact time. Tied notes are one note, which may cross bar lines."""

    start: Fraction
    length: Fraction
    pitch: int
    spelling: str = ""
    """Such as `F#` or `Gb`. Empty where the file does not say, and the key decides."""

    @property
    def end(self) -> Fraction:
        return self.start + self.length


class WrittenBar(NamedTuple):
    number: int
    """The score's own, or else counted from 1. A pick-up, at the start or in mid-tune, is 0."""
    start: Fraction
    length: Fraction
    """The written length, which may differ from the metre's."""
    metre: Metre
    key: Key
    grouping: str = ""
    """A composite time signature as it is written, such as `2+2+2+3/8`. `metre` is its sum."""
    accidentals: tuple[str, ...] = ()
    """The notes, such as `F#`, by which the key signature differs from the key's own."""

    @property
    def end(self) -> Fraction:
        return self.start + self.length

    @property
    def full(self) -> bool:
        return self.length == self.metre.length

    @property
    def time_signature(self) -> str:
        return self.grouping or str(self.metre)

    @property
    def key_signature(self) -> dict[str, int]:
        """The semitones that it adds to each letter."""
        return self.key.signature | {name[0]: alteration_of(name) for name in self.accidentals}

    @property
    def beats(self) -> tuple[Fraction, ...]:
        """The length of each beat: the metre's beats, unless the written groups cut across them."""
        if not self.grouping:
            return self.metre.beats
        groups = tuple(
            Fraction(4 * int(count), int(lower))
            for upper, lower in signature_parts(self.grouping)
            for count in upper.split("+")
        )
        fits = set(accumulate(groups)) <= set(accumulate(self.metre.beats))
        return self.metre.beats if fits else groups


def signature_parts(signature: str) -> list[tuple[str, str]]:
    """The upper and lower number of each part: `2/4+1+2/8` has ("2", "4") and ("1+2", "8")."""
    return re.findall(r"(\d[\d+]*)/(\d+)", signature)


class ChordSymbol(NamedTuple):
    """A chord as written above the staff. It lasts until the next symbol."""

    start: Fraction
    text: str
    """As a lead sheet has it: `Am7/G`."""
    pitches: tuple[int, ...]
    """A voicing to play. Empty for no chord."""


class Sign(NamedTuple):
    """A repeat sign, a double bar line or the start of an ending. It may fall inside a bar."""

    time: Fraction
    kind: str
    """As ABC writes it: `|:`, `:|`, `::|` for three times, `||`, or an ending such as `[1,2`."""


class Syllable(NamedTuple):
    """One syllable of the words, sung on the melody note that has the same `start`."""

    start: Fraction
    text: str
    verse: int = 1
    hyphen: bool = False
    """The next syllable of its verse belongs to the same word."""


class Mark(NamedTuple):
    """A jump or its target, a part's label, or a take's heading."""

    time: Fraction
    kind: MarkKind
    text: str = ""
    """As printed, such as `D.S. al Coda`, or `A` for a part."""


class Marking(NamedTuple):
    """Something printed with the melody that changes neither its notes nor its form."""

    time: Fraction
    """The start of the note or rest that it stands on, or that a grace note leads to."""
    kind: MarkingKind
    """`words` are a direction such as "rit.", and `text` is a line of prose between staves."""
    name: str = ""
    """As ABC names it (`roll`, `staccato`, `mf`, `crescendo`), or else the words themselves.
    For a grace note it is the spelling, after a `/` if the note is slashed."""
    length: Fraction = Fraction(0)
    """A grace note's printed value, or the time to the end of a slur's or hairpin's last note."""
    pitch: int = 0
    """A grace note's."""


class Staff(NamedTuple):
    """How a part is written for its instrument. The part's notes are always at sounding pitch."""

    clef: str = "treble"
    """As ABC names it: `bass`, `alto`, `treble-8`."""
    transposition: int = 0
    """The semitones from what is written to what sounds."""


class Backing(NamedTuple):
    """A track, part or voice other than the melody."""

    name: str
    program: int
    drums: bool
    notes: tuple[WrittenNote, ...]
    staff: Staff = Staff()


class Excerpt(NamedTuple):
    """What a few bars cut from a tune remember of the rest of it."""

    before: int | None
    after: int | None
    """The melody's pitches just before and just after the excerpt."""
    section_ends: tuple[Fraction, ...]
    """The whole tune's section ends that fall within the excerpt."""


@dataclass(frozen=True)
class Tune(Displayed):
    title: str
    """Empty if the file gives none."""
    bars: tuple[WrittenBar, ...]
    """Each starts where the one before ends. Before time zero come a pick-up, and in a whole tune
    any bars in which only the backing plays."""
    notes: tuple[WrittenNote, ...]
    """The melody: in order, and none overlaps the next."""
    tempo: float | None = None
    """Quarter notes a minute, when the file gives a speed."""
    chords: tuple[ChordSymbol, ...] = ()
    backing: tuple[Backing, ...] = ()
    signs: tuple[Sign, ...] = ()
    """Empty in an excerpt. Times run straight through, with no repeat played out."""
    program: int = 0
    """The melody's General MIDI instrument, from 0."""
    composer: str = ""
    words: tuple[Syllable, ...] = ()
    more_words: tuple[str, ...] = ()
    """Lines that are printed after the music, such as further verses."""
    marks: tuple[Mark, ...] = ()
    order: tuple[str, ...] = ()
    """The parts' labels in playing order, if the file gives one."""
    tempo_changes: tuple[tuple[Fraction, float], ...] = ()
    """In order, each time at which the speed changes, and the new quarter notes a minute."""
    staff: Staff = Staff()  # noqa: RUF009 (immutable)
    swing: Fraction | None = None
    """The first eighth note's share of each quarter, if eighths are swung: 2/3 for 2:1."""
    excerpt: Excerpt | None = None
    """None for a whole tune."""
    markings: tuple[Marking, ...] = ()
    """The melody's, in order of time."""

    @property
    def first_bar(self) -> WrittenBar:
        """The bar at time zero. Its metre and key are reported as the tune's."""
        return next(bar for bar in self.bars if bar.start >= 0)

    def __repr__(self) -> str:
        title = f" {reprlib.repr(self.title)}" if self.title else ""
        count = sum(bar.number > 0 for bar in self.bars)
        signature = f" of {self.first_bar.metre} in {self.first_bar.key}" if count else ""
        return f"<Tune{title}: {counted(count, 'bar')}{signature}, {len(self.notes)} notes>"


class _HasStart(Protocol):
    @property
    def start(self) -> Fraction: ...


Timed = TypeVar("Timed", bound=_HasStart)
start_of = attrgetter("start")


def index_at(events: Sequence[Timed], time: Fraction) -> int:
    """The index of the last of the sorted events that starts at or before `time`, or else 0."""
    return max(bisect_right(events, time, key=start_of) - 1, 0)


def index_before(events: Sequence[Timed], time: Fraction) -> int:
    """The index of the last of the sorted events that starts before `time`, or else 0."""
    return max(bisect_left(events, time, key=start_of) - 1, 0)


def event_at(events: Sequence[Timed], time: Fraction) -> Timed:
    """The last of the sorted events that starts at or before `time`, or else the first."""
    return events[index_at(events, time)]
