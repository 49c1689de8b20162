"""Where the tune meets the tick grid: the stretches that a model varies, and putting them back."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from itertools import groupby
from operator import attrgetter

from generator.music.bar import (
    HIGHEST,
    LOWEST,
    METRES,
    Bar,
    note_name,
    pulses,
    shift_into_range,
    tick_times,
)
from generator.music.fitting import Change, fit, written_notes
from generator.music.metre import COMMON_TIME, Metre
from generator.music.tune import Tune, WrittenBar, WrittenNote

# How many bars of each metre a four-beat model takes as one bar of 4/4.
AS_FOUR_BEATS = {Metre(2, 2): 1, Metre(12, 8): 1, Metre(2, 4): 2, Metre(6, 8): 2}
SILENT = "the melody rests"
_USUAL_PITCHES = range(LOWEST, HIGHEST + 1)


@dataclass(frozen=True)
class Slot:
    """What one grid varies: a written bar, or a pair of short ones for a four-beat model."""

    written: tuple[WrittenBar, ...]
    bar: Bar | None = field(default=None, compare=False)
    """What a model sees, at the written pitch. None if the slot stays as written."""
    reason: str = field(default="", compare=False)
    """Why there is no `bar`. It follows "Bar 3 stays as written: "."""
    tick_times: tuple[Fraction, ...] = field(default=(), compare=False)
    """Where each tick of `bar` falls, in quarter notes from `start`, and then where it ends."""
    changes: frozenset[Change] = field(default=frozenset(), compare=False)
    """How `bar` differs from what is written."""
    pitches: range = field(default=_USUAL_PITCHES, compare=False)
    """Those that the model knows."""

    @property
    def number(self) -> int:
        return self.written[0].number

    @property
    def metre(self) -> Metre:
        """As written, which for a four-beat model need not be that of `bar`."""
        return self.written[0].metre

    @property
    def start(self) -> Fraction:
        return self.written[0].start

    @property
    def end(self) -> Fraction:
        return self.written[-1].end

    def notes_of(self, bar: Bar) -> list[WrittenNote]:
        """A variation's notes on the tune's clock. Those past the end of a short bar are lost."""
        return written_notes(bar, [min(self.start + time, self.end) for time in self.tick_times])


def slots(
    tune: Tune, metres: Collection[Metre] = METRES, pitches: range = _USUAL_PITCHES
) -> list[Slot]:
    """A slot for each bar but the pick-ups, for a model that takes these metres and pitches."""
    zero = tune.bars.index(tune.first_bar)  # Pairs start there, however long an introduction is.
    stretches = [*grouped(tune.bars[:zero], metres), *grouped(tune.bars[zero:], metres)]
    return [make_slot(tune.notes, written, metres, pitches) for written in stretches]


def grouped(
    bars: Sequence[WrittenBar], metres: Collection[Metre]
) -> Iterator[tuple[WrittenBar, ...]]:
    """Each numbered bar alone, or with the next where only pairs of them fit `metres`."""
    index = 0
    while index < len(bars):
        first = bars[index]
        count = AS_FOUR_BEATS.get(first.metre, 1) if _needs_four_beats(first.metre, metres) else 1
        group = tuple(bars[index : index + count])
        if not all(bar.number and bar.metre == first.metre for bar in group):
            group = (first,)
        if len(group) > 1 and not (first.full and group[1].length <= first.length):
            yield from zip(group)  # One at a time, so that the later pairs stay in step.
        elif first.number:
            yield group
        index += len(group)


def _needs_four_beats(metre: Metre, metres: Collection[Metre]) -> bool:
    return metre not in metres and metre in AS_FOUR_BEATS and COMMON_TIME in metres


def make_slot(
    notes: Sequence[WrittenNote],
    written: tuple[WrittenBar, ...],
    metres: Collection[Metre],
    pitches: range = _USUAL_PITCHES,
) -> Slot:
    """The slot of one of the `grouped` stretches of a melody."""
    first, last = written[0], written[-1]
    if _needs_four_beats(first.metre, metres):
        metre, stretch = COMMON_TIME, pulses(first.metre)[0]
    elif first.metre in metres and first.metre in METRES:
        metre, stretch = first.metre, Fraction(1)
    else:
        return Slot(written, reason=f"the model does not take bars of {first.metre}")
    if first.length > first.metre.length:
        return Slot(written, reason=f"it is longer than a bar of {first.metre}")
    inside = sounding(notes, first.start, last.end)
    if not inside:
        return Slot(written, reason=SILENT)
    used = [note.pitch for note in inside]
    if max(used) - min(used) >= len(pitches):
        return Slot(written, reason=f"it spans more than the model's {len(pitches) - 1} semitones")
    ticks, changes = fit(inside, first.start, last.end, metre, stretch)
    times = tick_times(metre) if stretch == 1 else tuple(t * stretch for t in tick_times(metre))
    return Slot(written, Bar(ticks, metre, first.key), "", times, changes, pitches)


def sounding(notes: Sequence[WrittenNote], start: Fraction, end: Fraction) -> Sequence[WrittenNote]:
    """The notes of a melody that sound between two times, uncut."""
    first = bisect_left(notes, start, key=attrgetter("start"))
    tied_in = first > 0 and notes[first - 1].end > start
    return notes[first - tied_in : bisect_left(notes, end, first, key=attrgetter("start"))]


def replace_bars(tune: Tune, variations: Mapping[Slot, Bar]) -> Tune:
    """The tune with a variation in each of these slots. One equal to `slot.bar` changes nothing.

    A tie over a bar line survives if the notes on both sides of it keep their pitch and still meet.
    """
    notes = list(tune.notes)
    for slot, bar in variations.items():
        if slot.bar is None or bar == slot.bar:
            continue
        old = sounding(notes, slot.start, slot.end)
        spellings = {note.pitch % 12: note.spelling for note in old}
        new = [
            note._replace(spelling=spellings.get(note.pitch % 12, ""))
            for note in slot.notes_of(bar)
        ]
        if old[0].start < slot.start:
            new[:1] = _tied(old[0]._replace(length=slot.start - old[0].start), *new[:1])
        if old[-1].end > slot.end:
            tail = old[-1]._replace(start=slot.end, length=old[-1].end - slot.end)
            new[-1:] = _tied(*new[-1:], tail)
        place = bisect_left(notes, old[0].start, key=attrgetter("start"))
        notes[place : place + len(old)] = new
    return replace(tune, notes=tuple(notes))


def _tied(*notes: WrittenNote) -> list[WrittenNote]:
    first, last = notes[0], notes[-1]
    if first.end == last.start and first.pitch == last.pitch:
        return [first._replace(length=first.length + last.length)]
    return list(notes)


def remarks(slots: Sequence[Slot]) -> list[str]:
    """Sentences on pairs, on bars that stay as written, and on what a model sees differently."""
    staying: dict[str, list[int]] = defaultdict(list)
    seen: dict[str, list[int]] = defaultdict(list)
    for slot in slots:
        if slot.bar is None:
            staying[slot.reason].append(slot.number)
            continue
        for change in Change:
            if change in slot.changes:
                seen[change.value].append(slot.number)
        if shift := shift_into_range(slot.bar, slot.pitches):
            lowest, highest = note_name(slot.pitches[0]), note_name(slot.pitches[-1])
            seen[
                f"the melody is moved {'up' if shift > 0 else 'down'} {abs(shift)} "
                f"semitone{'s' * (abs(shift) > 1)} into the model's range ({lowest} to "
                f"{highest}), and its variations are moved back"
            ].append(slot.number)
    paired = dict.fromkeys(slot.metre for slot in slots if len(slot.written) > 1)
    return [
        *(
            f"The model takes four beats, so bars of {metre} are varied in pairs."
            for metre in paired
        ),
        *(
            f"{named_bars(numbers).capitalize()} {'stay' if numbers[1:] else 'stays'} as written: "
            f"{re.sub('^it ', 'each ', reason) if numbers[1:] else reason}."
            for reason, numbers in staying.items()
        ),
        *(f"In {named_bars(numbers)}, {change}." for change, numbers in seen.items()),
    ]


def named_bars(numbers: Sequence[int]) -> str:
    """Such as "bar 3", or "bars 1, 2, 5 to 8"."""
    parts = []
    for _, group in groupby(enumerate(numbers), lambda pair: pair[1] - pair[0]):
        run = [str(number) for _, number in group]
        parts += [f"{run[0]} to {run[-1]}"] if len(run) > 2 else run
    return f"bar{'s' * (len(numbers) > 1)} {', '.join(parts)}"
