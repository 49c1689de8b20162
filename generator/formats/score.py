"""What every reader makes of a file: notes and bar lines, timed in quarter notes."""

from collections.abc import Callable
from dataclasses import dataclass, field
from fractions import Fraction
from typing import NamedTuple


class Metre(NamedTuple):
    upper: int
    lower: int

    @property
    def length(self) -> Fraction:
        return Fraction(4 * self.upper, self.lower)

    def __str__(self) -> str:
        return f"{self.upper}/{self.lower}"


COMMON_TIME = Metre(4, 4)


class Sound(NamedTuple):
    """A MIDI pitch as it is heard: tied notes are one sound."""

    start: float
    end: float
    pitch: int


@dataclass
class Measure:
    """The time between two bar lines in the file, which need not be what the metre asks for."""

    start: Fraction
    length: Fraction
    metre: Metre
    opens_section: bool = False
    """It follows a double bar line or a repeat sign."""
    first_ending: bool = False
    """It is left out the last time through a repeat."""
    number: int = 0
    """Set by `count_measures`. A pick-up has none."""

    @property
    def end(self) -> Fraction:
        return self.start + self.length

    @property
    def full(self) -> bool:
        return self.length == self.metre.length


@dataclass
class Part:
    """What `--track` chooses: a channel of a MIDI track, or a voice in ABC or MusicXML."""

    name: str = ""
    sounds: list[Sound] = field(default_factory=list)
    measures: list[Measure] = field(default_factory=list)
    drums: bool = False
    sung: bool = False
    changes: list[str] = field(default_factory=list)
    """What the reader had to assume or alter, as sentences for the user."""

    def note_missing_metre(self) -> None:
        self.changes.append("The tune states no metre, so it was read as 4/4.")

    def note_transposition(self, semitones: int) -> None:
        self.changes.append(
            f"The part transposes, so it was read as it sounds: {semitones:+} semitones."
        )


@dataclass
class Score:
    title: str
    parts: list[Part]
    tempos: dict[Fraction, float]
    """Quarter notes per minute, by the time at which each speed starts."""
    performed: bool = False
    """The times may have been played by hand, so being off the ticks is no fault."""


class Entry(NamedTuple):
    """One tune in a file. It is parsed on demand, so a bad tune does not spoil its tunebook."""

    parse: Callable[[], Score]
    reference: int | None = None
    """The number that the file itself gives the tune."""
