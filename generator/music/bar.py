"""A bar on the tick grid: what a model sees and writes.

A bar is cut into pulses of six ticks. A pulse is a quarter note, or a dotted quarter where eighths
come in threes. A tick holds the MIDI pitch of a new note, `HOLD` while that note goes on sounding,
or `REST` in silence, so each melody has exactly one encoding. `Bar` is one bar; `Ticks` is an array
of any number of them in one metre, with the ticks on its last axis.
"""

import textwrap
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cache
from types import ModuleType
from typing import Any, NamedTuple, Self, cast

import numpy as np
from numpy.typing import NDArray

from generator.arguments import check
from generator.display import Displayed
from generator.errors import LatentPadsError
from generator.music.key import Key
from generator.music.metre import COMMON_TIME, Metre, MetreOrSpan, Span, metre_and_bars

Ticks = NDArray[np.int64]
Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]

TICKS_PER_PULSE = 6
HOLD, REST = -1, -2

# The metres that ticks can hold. Networks know a metre by its index here, so only append.
METRES = tuple(map(Metre.parse, "4/4 2/4 3/4 5/4 6/4 2/2 3/2 4/2 3/8 6/8 7/8 9/8 12/8".split()))  # noqa: SIM905

# The pitches that a model knows, unless it declares more.
LOWEST, HIGHEST = 55, 84
DEFAULT_PITCHES = range(LOWEST, HIGHEST + 1)
PITCHES = len(DEFAULT_PITCHES)

QUARTER, DOTTED_QUARTER = Fraction(1), Fraction(3, 2)
# A quarter's ticks are uneven, so that one grid holds both sixteenths and triplets.
_TICKS_IN_PULSE = {
    QUARTER: [Fraction(twelfths, 12) for twelfths in (0, 3, 4, 6, 8, 9)],
    DOTTED_QUARTER: [Fraction(sixteenths, 4) for sixteenths in range(TICKS_PER_PULSE)],
}

# The letters of `codes`. Lower case only, because some file systems ignore case.
_PITCH_LETTERS = "abcdefghijklmnopqrstuvwxyz2345"


@cache
def pulses(metre: MetreOrSpan) -> tuple[Fraction, ...]:
    """The length of each pulse, in quarter notes."""
    each_bar, _ = metre_and_bars(metre)
    if each_bar not in METRES:
        raise LatentPadsError(f"A model's bar is in {', '.join(map(str, METRES))}, not {metre}.")
    return metre.beats if each_bar.lower == 8 else (QUARTER,) * int(metre.length)


def tick_count(metre: MetreOrSpan) -> int:
    return TICKS_PER_PULSE * len(pulses(metre))


@cache
def tick_times(metre: MetreOrSpan) -> tuple[Fraction, ...]:
    """The time of each tick in quarter notes, followed by the time at which the bar ends."""
    times = [Fraction(0)]
    for pulse in pulses(metre):
        start = times.pop()
        times += [start + offset for offset in (*_TICKS_IN_PULSE[pulse], pulse)]
    return tuple(times)


@cache
def tick_lengths(metre: MetreOrSpan) -> Ticks:
    """The length of each tick in twelfths of a quarter note, which makes it a whole number."""
    return np.diff([int(12 * time) for time in tick_times(metre)])


class Note(NamedTuple):
    """A MIDI pitch that sounds from tick `start` up to, but not including, tick `end`."""

    start: int
    end: int
    pitch: int


@dataclass(frozen=True)
class Bar(Displayed):
    """One bar of melody.

    >>> Bar.from_notes([(0, 12, 60), (12, 18, 67)]).notes[1]
    Note(start=12, end=18, pitch=67)
    """

    ticks: tuple[int, ...]
    metre: MetreOrSpan = COMMON_TIME
    key: Key | None = field(default=None, compare=False)
    """The tune's key. With none, a model is given the scale that best fits the notes."""
    context: Any = field(default=None, compare=False, repr=False, init=False)
    """For a bar that was read from a tune, its `Context`: its chords and neighbours."""

    def __post_init__(self) -> None:
        # Bars are made by the thousand, so the full check is only for what a person has typed.
        exact = type(self.ticks) is tuple and set(map(type, self.ticks)) == {int}
        if not (exact and isinstance(self.metre, MetreOrSpan) and isinstance(self.key, Key | None)):
            ticks = self.ticks if exact else check("ticks", self.ticks, Sequence[int])
            object.__setattr__(self, "ticks", ticks)
            object.__setattr__(self, "metre", _parsed(Metre, self.metre))
            object.__setattr__(self, "key", None if self.key is None else _parsed(Key, self.key))
        count = tick_count(self.metre)
        if len(self.ticks) != count or not REST <= min(self.ticks) <= max(self.ticks) <= 127:
            raise LatentPadsError(
                f"A bar of {self.metre} is {count} ticks, each a MIDI pitch, a hold or a rest."
            )
        if (REST, HOLD) in zip((REST, *self.ticks), self.ticks, strict=False):
            raise LatentPadsError("A hold must follow a note.")

    @classmethod
    def from_array(
        cls, ticks: Ticks, metre: MetreOrSpan = COMMON_TIME, key: Key | None = None
    ) -> Self:
        is_row = isinstance(ticks, np.ndarray) and ticks.ndim == 1
        return cls(tuple(ticks.tolist()) if is_row else cast(Any, ticks), metre, key)

    @classmethod
    def from_notes(
        cls,
        notes: Iterable[tuple[int, int, int]],
        metre: MetreOrSpan = COMMON_TIME,
        key: Key | None = None,
    ) -> Self:
        """Make a bar from `(start, end, pitch)` triples that do not overlap."""
        ticks = [REST] * tick_count(_parsed(Metre, metre))
        free_from = 0
        for start, end, pitch in sorted(check("notes", notes, Iterable[tuple[int, int, int]])):
            if not (free_from <= start < end <= len(ticks) and 0 <= pitch <= 127):
                raise LatentPadsError(
                    f"The note {start, end, pitch} overlaps another, lies outside ticks 0 to "
                    f"{len(ticks)}, or has no MIDI pitch."
                )
            ticks[start:end] = [int(pitch)] + [HOLD] * (end - start - 1)
            free_from = end
        return cls(tuple(ticks), metre, key)

    @property
    def array(self) -> Ticks:
        return np.array(self.ticks)

    @property
    def notes(self) -> list[Note]:
        changes = [tick for tick, value in enumerate(self.ticks) if value != HOLD]
        return [
            Note(start, end, self.ticks[start])
            for start, end in zip(changes, [*changes[1:], len(self.ticks)], strict=True)
            if self.ticks[start] != REST
        ]

    def __repr__(self) -> str:
        """Lists each note with its length in ticks."""
        key = self.key or Key(0)
        notes = " ".join(f"{key.name(pitch)}:{end - start}" for start, end, pitch in self.notes)
        shown = textwrap.shorten(notes, 60, placeholder=" ...") or "silent"
        return f"<Bar of {self.metre}: {shown}>"


def _parsed(kind: type[Metre] | type[Key], value: object) -> Any:
    """The `Metre` or `Key` that a user gave, as an object or as text."""
    if isinstance(value, Span) and kind is Metre:
        return value
    given = check(kind.__name__.lower(), value, kind | str)
    return kind.parse(given) if isinstance(given, str) else given


def note_name(pitch: int) -> str:
    """Scientific pitch notation: MIDI 60 is C4."""
    return Key(0).name(pitch)


def onsets(bars: Ticks) -> Flags:
    """True at each tick where a note starts."""
    return bars >= 0


def latest_pitches(bars: Ticks) -> Ticks:
    """For each tick, the pitch of the latest onset. Ticks before the first onset take its pitch."""
    is_onset = onsets(bars)
    first = is_onset.argmax(-1, keepdims=True)
    latest = np.maximum.accumulate(np.where(is_onset, np.arange(bars.shape[-1]), first), axis=-1)
    return np.take_along_axis(bars, latest, -1)


def transpose(bars: Ticks, semitones: int | Ticks) -> Ticks:
    return np.where(onsets(bars), bars + semitones, bars)


def distinct(bars: Ticks) -> tuple[Ticks, Ticks]:
    """The different bars in sorted order, and for each given bar its index among them."""
    # Comparing each bar as one string of bytes is many times faster than `np.unique(axis=0)`.
    width = bars.shape[-1]
    rows = np.ascontiguousarray(bars.reshape(-1, width), dtype=np.int8)
    _, first, index = np.unique(rows.view(f"V{width}"), return_index=True, return_inverse=True)
    return rows[first].astype(np.int64), index.reshape(bars.shape[:-1])


def shifts_into_range(
    bars: Any, known: range = DEFAULT_PITCHES, library: ModuleType = np
) -> tuple[Any, Any]:
    """The semitones to add to each bar to bring it within `known`, and whether it then fits.

    A shift is in whole octaves where that is possible. With torch as `library`, bars are tensors.
    """
    lowest = library.amin(library.where(bars >= 0, bars, 127), -1)
    highest = library.amax(bars, -1).clip(min=0)
    # The clips keep every variation a MIDI pitch once it is moved back.
    least = (known[0] - lowest).clip(min=known[-1] - 127)
    most = (known[-1] - highest).clip(max=known[0])
    up, down = least.clip(min=0), (-most).clip(min=0)
    octaves = 12 * ((up + 11) // 12 - (down + 11) // 12)
    return library.where((least <= octaves) & (octaves <= most), octaves, up - down), least <= most


def shift_into_range(bar: Bar, known: range = DEFAULT_PITCHES) -> int:
    """`shifts_into_range` for one bar. Raises if the bar is too wide for any shift."""
    shift, fits = shifts_into_range(bar.array, known)
    if not fits:
        raise LatentPadsError(f"The bar spans more than the model's {len(known) - 1} semitones.")
    return int(shift)


def codes(bars: Ticks, lowest: int) -> list[str]:
    """Each bar as text, tick by tick: `0` a rest, `1` a hold, and a letter for each of the 30
    pitches from `lowest` up. Any other pitch is `_` and its MIDI number in two hex digits."""
    spelling = {REST: "0", HOLD: "1"} | {
        pitch: _PITCH_LETTERS[pitch - lowest] if 0 <= pitch - lowest < PITCHES else f"_{pitch:02x}"
        for pitch in range(128)
    }
    width = bars.shape[-1]
    letters = np.array(list(spelling.values()), "S3")[bars.reshape(-1, width) - REST]
    lines = np.pad(letters, ((0, 0), (0, 1)), constant_values=b"\n")
    return lines.tobytes().replace(b"\0", b"").decode().splitlines()
