"""The 24-tick bar.

A bar has four beats of six ticks. A tick holds the MIDI pitch of a new note, `HOLD` while that
note goes on sounding, or `REST` in silence, so each melody has exactly one spelling. `Bar` is one
bar; `Ticks` is an array of any number of them, with the 24 ticks on its last axis.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from generator.errors import LatentPadsError

Ticks = NDArray[np.int64]
Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]

BEATS = 4
TICKS_PER_BEAT = 6
TICKS = BEATS * TICKS_PER_BEAT
HOLD, REST = -1, -2

# The pitches that a model knows.
LOWEST, HIGHEST = 55, 84
PITCHES = HIGHEST - LOWEST + 1

# Where each tick falls, in beats, and then where the bar ends. The spacing is uneven so that one
# grid holds both sixteenths and triplets.
TICK_BEATS = (
    *(beat + Fraction(twelfths, 12) for beat in range(BEATS) for twelfths in (0, 3, 4, 6, 8, 9)),
    Fraction(BEATS),
)

_NOTE_NAMES = ("C", "C#", "D", "Eb", "E", "F", "F#", "G", "G#", "A", "Bb", "B")


class Note(NamedTuple):
    """A MIDI pitch that sounds from tick `start` up to, but not including, tick `end`."""

    start: int
    end: int
    pitch: int


@dataclass(frozen=True)
class Bar:
    """One bar of melody.

    >>> Bar.from_notes([(0, 12, 60), (12, 18, 67)]).notes[1]
    Note(start=12, end=18, pitch=67)
    """

    ticks: tuple[int, ...]

    def __post_init__(self) -> None:
        if len(self.ticks) != TICKS or not REST <= min(self.ticks) <= max(self.ticks) <= 127:
            raise LatentPadsError(f"A bar is {TICKS} ticks, each a MIDI pitch, a hold or a rest.")
        if (REST, HOLD) in zip((REST, *self.ticks), self.ticks, strict=False):
            raise LatentPadsError("A hold must follow a note.")

    @classmethod
    def from_array(cls, ticks: Ticks) -> Self:
        return cls(tuple(ticks.tolist()))

    @classmethod
    def from_notes(cls, notes: Iterable[tuple[int, int, int]]) -> Self:
        """Make a bar from `(start, end, pitch)` triples that do not overlap."""
        ticks = [REST] * TICKS
        free_from = 0
        for start, end, pitch in sorted(notes):
            if not (free_from <= start < end <= TICKS and 0 <= pitch <= 127):
                raise LatentPadsError(
                    f"The note {start, end, pitch} overlaps another, lies outside ticks 0 to "
                    f"{TICKS}, or has no MIDI pitch."
                )
            ticks[start:end] = [int(pitch)] + [HOLD] * (end - start - 1)
            free_from = end
        return cls(tuple(ticks))

    @property
    def array(self) -> Ticks:
        return np.array(self.ticks)

    @property
    def notes(self) -> list[Note]:
        changes = [tick for tick, value in enumerate(self.ticks) if value != HOLD]
        return [
            Note(start, end, self.ticks[start])
            for start, end in zip(changes, [*changes[1:], TICKS], strict=True)
            if self.ticks[start] != REST
        ]


def note_name(pitch: int) -> str:
    """Scientific pitch notation: MIDI 60 is C4."""
    return f"{_NOTE_NAMES[pitch % 12]}{pitch // 12 - 1}"


def onsets(bars: Ticks) -> Flags:
    """True at each tick where a note starts."""
    return bars >= 0


def last_struck(bars: Ticks) -> Ticks:
    """The latest pitch struck at each tick. Ticks before the first note take that note's pitch."""
    struck = onsets(bars)
    first = struck.argmax(-1, keepdims=True)
    latest = np.maximum.accumulate(np.where(struck, np.arange(TICKS), first), axis=-1)
    return np.take_along_axis(bars, latest, -1)


def transpose(bars: Ticks, semitones: int | Ticks) -> Ticks:
    return np.where(onsets(bars), bars + semitones, bars)


def distinct(bars: Ticks) -> tuple[Ticks, Ticks]:
    """The different bars in sorted order, and for each given bar its index among them."""
    # Comparing each bar as one string of bytes is many times faster than `np.unique(axis=0)`.
    rows = np.ascontiguousarray(bars.reshape(-1, TICKS), dtype=np.int8)
    _, first, index = np.unique(rows.view(f"V{TICKS}"), return_index=True, return_inverse=True)
    return rows[first].astype(np.int64), index.reshape(bars.shape[:-1])


def shift_into_range(bar: Bar) -> int:
    """The semitones to add so that a model knows every pitch: whole octaves where they will do."""
    pitches = [note.pitch for note in bar.notes] or [LOWEST]
    # The outer bounds keep every variation a MIDI pitch once it is moved back.
    least = max(LOWEST - min(pitches), HIGHEST - 127)
    most = min(HIGHEST - max(pitches), LOWEST)
    if least > most:
        raise LatentPadsError(f"The bar spans more than the model's {PITCHES - 1} semitones.")
    return min(range(least, most + 1), key=lambda shift: (shift % 12 != 0, abs(shift)))


# Lower case only, because codes are file names and some file systems ignore case.
CODE_LETTERS = "01abcdefghijklmnopqrstuvwxyz2345"


def codes(bars: Ticks, lowest: int) -> list[str]:
    """Spell each bar as 24 letters: `0` a rest, `1` a hold, then the pitches from `lowest` up."""
    index = transpose(bars, -lowest) - REST
    letters = np.array(list(CODE_LETTERS))[index.reshape(-1, TICKS)]
    return letters.view(f"U{TICKS}").ravel().tolist()
