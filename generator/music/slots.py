"""Where the tune meets the tick grid: the stretches that a model varies, and putting them back."""

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum
from fractions import Fraction
from functools import cache, cached_property
from itertools import groupby, takewhile

import numpy as np

from generator.music.bar import (
    HOLD,
    REST,
    TICKS_PER_PULSE,
    Bar,
    Flags,
    note_name,
    pulses,
    shift_into_range,
    tick_times,
    unspanned,
)
from generator.music.chords import Harmony
from generator.music.context import ABSENT, Context, Request, closing_ticks
from generator.music.form import section_ends
from generator.music.metre import Metre
from generator.music.shape import ANY_BAR, Shape, on_steps
from generator.music.tune import Tune, WrittenBar, WrittenNote, start_of
from generator.words import counted

_EXACT = 1e-6  # In quarter notes.


class Change(Enum):
    """How a model's view of a bar can differ from the tune. Each value follows "In bar 3, "."""

    SNAPPED = "the model sees notes moved to its nearest tick"
    CROWDED = "the model does not see the notes that are too quick for its ticks"
    STEPPED = "the model sees notes fitted to its steps"
    PADDED = "the model sees rests added to fill its bar"
    TIED_IN = "the model sees the note that is tied in as struck again"


def fit(
    notes: Sequence[WrittenNote], start: Fraction, end: Fraction, metre: Metre, stretch: Fraction
) -> tuple[tuple[int, ...], frozenset[Change]]:
    """The ticks of the notes that sound from `start` to `end`, in a bar `stretch` times as long."""
    times, origin, scale = _float_times(metre), float(start), float(stretch)
    ticks = [REST] * (len(times) - 1)
    last = max(1, _nearest(times, float(end - start) / scale))
    changes = {Change.PADDED} if end - start < metre.length * stretch else set()
    claims: dict[int, tuple[float, float]] = {}
    for note in notes:
        on = (float(note.start) - origin) / scale
        off = min(on + float(note.length) / scale, times[last])
        if on < -_EXACT:
            changes.add(Change.TIED_IN)
        on = max(on, 0)
        first = min(_nearest(times, on), last - 1)
        error = abs(times[first] - on)
        if error > _EXACT:
            changes.add(Change.SNAPPED)
        # Of two notes on one tick, the longer is the melody and the shorter its ornament.
        claim = (round(off - on, 2), -error)
        if first in claims:
            changes.add(Change.CROWDED)
        if first not in claims or claim > claims[first]:
            claims[first], ticks[first] = claim, note.pitch
        stop = max(_nearest(times, off), first + 1)
        ticks[first + 1 : stop] = [HOLD] * (stop - first - 1)
    return tuple(ticks), frozenset(changes)


def written_notes(bar: Bar, times: Sequence[Fraction]) -> list[WrittenNote]:
    """`times` holds each tick's, and then the end. A note that gets no time is left out."""
    return [
        WrittenNote(times[start], times[end] - times[start], pitch)
        for start, end, pitch in bar.notes
        if times[start] < times[end]
    ]


@cache
def _float_times(metre: Metre) -> list[float]:
    return [float(time) for time in tick_times(metre)]


def _nearest(times: list[float], time: float) -> int:
    """The nearest tick. A draw goes away from the pulse, which is busy."""
    after = min(max(bisect_left(times, time), 1), len(times) - 1)
    early, late = abs(time - times[after - 1]), abs(times[after] - time)
    if abs(early - late) < _EXACT:
        return after - ((after - 1) % TICKS_PER_PULSE >= TICKS_PER_PULSE // 2)
    return after - (early < late)


SILENT = "the melody rests"


class Surroundings:
    """What a tune's slots share, worked out when the first of them needs its context."""

    def __init__(self, tune: Tune, shape: Shape = ANY_BAR) -> None:
        self.tune, self._shape = tune, shape

    @cached_property
    def bars(self) -> list[Bar]:
        return [slot.bar for slot in slots(self.tune, self._shape) if slot.bar]

    @cached_property
    def harmony(self) -> Harmony:
        return Harmony(self.tune)

    @cached_property
    def closes(self) -> list[Fraction]:
        """When the melody of each section stops, which may be some silent bars before its end. If
        its last note is tied over bar lines, every bar that it sounds in closes."""
        bars, notes, closes = self.tune.bars, self.tune.notes, set()
        for end in section_ends(self.tune):
            for last in notes[: _first_from(notes, end)][-1:]:
                stop = min(end, last.end)
                closes |= {stop, *(bar.end for bar in bars if last.start < bar.end < stop)}
        return sorted(closes)

    @cached_property
    def compass(self) -> tuple[int, int]:
        pitches = [note.pitch for note in self.tune.notes]
        return min(pitches), max(pitches)

    @cached_property
    def names(self) -> set[tuple[int, str]]:
        """Each pitch class of the melody, with its spelling."""
        return {(note.pitch % 12, note.spelling) for note in self.tune.notes}

    @cached_property
    def _sung(self) -> list[Fraction]:
        return sorted({syllable.start for syllable in self.tune.words})

    def syllables(self, start: Fraction, end: Fraction) -> list[Fraction]:
        """When those of any verse start."""
        return self._sung[bisect_left(self._sung, start) : bisect_left(self._sung, end)]

    def neighbours(self, start: Fraction, end: Fraction, reach: Fraction) -> tuple[int, int]:
        """The pitches on either side of a stretch, unless `reach` or more of silence parts them."""
        notes, excerpt = self.tune.notes, self.tune.excerpt
        before, after = (excerpt.before, excerpt.after) if excerpt else (None, None)
        if place := _first_from(notes, start):
            before = notes[place - 1].pitch if notes[place - 1].end > start - reach else None
        place = _first_from(notes, end)
        place -= place > 0 and notes[place - 1].end > end
        if place < len(notes):
            after = notes[place].pitch if notes[place].start < end + reach else None
        return ABSENT if before is None else before, ABSENT if after is None else after


@dataclass(frozen=True)
class Slot:
    """What one grid varies: a written bar, or as many as the model takes at a time."""

    written: tuple[WrittenBar, ...]
    bar: Bar | None = field(default=None, compare=False)
    """What a model sees, at the written pitch. None if the slot stays as written."""
    reason: str = field(default="", compare=False)
    """Why there is no `bar`. It follows "Bar 3 stays as written: "."""
    tick_times: tuple[Fraction, ...] = field(default=(), compare=False, repr=False)
    """Where each tick of `bar` falls, in quarter notes from `start`, and then where it ends."""
    changes: frozenset[Change] = field(default=frozenset(), compare=False, repr=False)
    """How `bar` differs from what is written."""
    shape: Shape = field(default=ANY_BAR, compare=False, repr=False)
    surroundings: Surroundings | None = field(default=None, compare=False, repr=False)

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

    @cached_property
    def times(self) -> list[Fraction]:
        """`tick_times` on the tune's clock. Those past the end of a short bar stop there."""
        return [min(self.start + time, self.end) for time in self.tick_times]

    def notes_of(self, bar: Bar) -> list[WrittenNote]:
        return written_notes(bar, self.times)

    def ticks_between(self, start: Fraction, end: Fraction) -> Flags:
        tick = np.arange(len(self.times) - 1)
        return (bisect_left(self.times, start) <= tick) & (tick < bisect_left(self.times, end))

    @cached_property
    def closings(self) -> list[tuple[int, WrittenBar]]:
        """For each of its bars that ends the tune or a section, the tick of the closing note."""
        if not (self.bar and self.surroundings):
            return []
        found, closes = [], self.surroundings.closes
        for written in self.written:
            place = bisect_right(closes, written.start)
            if place < len(closes) and closes[place] <= written.end:
                ticks = self.bar.array
                inside = np.where(self.ticks_between(written.start, closes[place]), ticks, REST)
                if inside.max() >= 0:
                    found.append((int(closing_ticks(inside, self.bar.metre)), written))
                else:  # Its only note is held from the bar before.
                    earlier = self.ticks_between(self.start, written.start) & (ticks >= 0)
                    found += [(int(tick), written) for tick in np.flatnonzero(earlier)[-1:]]
        return found

    @cached_property
    def request(self) -> Request | None:
        """`bar` in its context."""
        if not (self.bar and self.surroundings):
            return Request.of(self.bar) if self.bar else None
        key, around = self.written[0].key, self.surroundings
        before, after = around.neighbours(self.start, self.end, self.metre.length)
        closing = self.closings[-1][0] if self.closings else ABSENT
        heard = bisect_left(self.times, self.end)
        harmony = around.harmony.at(self.times, key)
        harmony = harmony[:heard] + (0,) * (len(harmony) - heard)
        return Request(self.bar, Context(key.scale, before, after, closing, heard, harmony))


def slots(tune: Tune, shape: Shape = ANY_BAR) -> list[Slot]:
    """Slots for all bars but the pick-ups, for a model of this shape."""
    zero = tune.bars.index(tune.first_bar)  # Groups start there, however long an introduction is.
    stretches = [*grouped(tune.bars[:zero], shape), *grouped(tune.bars[zero:], shape)]
    around = Surroundings(tune, shape)
    return [make_slot(tune.notes, written, shape, around) for written in stretches]


def grouped(bars: Sequence[WrittenBar], shape: Shape) -> Iterator[tuple[WrittenBar, ...]]:
    """The numbered bars, as many at a time as the model takes. Only a group's last may be short."""
    index = 0
    while index < len(bars):
        first = bars[index]
        count = shape.at_a_time(first.metre)
        alike = takewhile(
            lambda bar: bar.number and bar.metre == first.metre,  # noqa: B023 (used at once)
            bars[index : index + count],
        )
        group = tuple(alike)
        if len(group) > 1 and not (
            all(bar.full for bar in group[:-1]) and group[-1].length <= first.length
        ):
            yield from ((bar,) for bar in group)  # so that the later groups stay in step
        elif group:
            yield group
        index += len(group) or 1


def make_slot(
    notes: Sequence[WrittenNote],
    written: tuple[WrittenBar, ...],
    shape: Shape = ANY_BAR,
    surroundings: Surroundings | None = None,
) -> Slot:
    """The slot of one of the `grouped` stretches of a melody."""
    first, last = written[0], written[-1]
    if not (seen := shape.sees(first.metre)):
        return Slot(written, reason=f"the model does not take bars of {first.metre}")
    if first.length > first.metre.length:
        return Slot(written, reason=f"it is longer than a bar of {first.metre}")
    inside = sounding(notes, first.start, last.end)
    if not inside:
        return Slot(written, reason=SILENT)
    used, known = [note.pitch for note in inside], len(shape.pitches)
    if max(used) - min(used) >= known:
        return Slot(written, reason=f"it spans more than the model's {known - 1} semitones")
    metre, _ = seen
    stretch = Fraction(1) if unspanned(metre)[0] == first.metre else pulses(first.metre)[0]
    ticks, changes = fit(inside, first.start, last.end, metre, stretch)
    if shape.steps:
        stepped = tuple(on_steps(np.array(ticks), metre, shape.steps).tolist())
        ticks, changes = stepped, changes | ({Change.STEPPED} if stepped != ticks else set())
    times = tick_times(metre) if stretch == 1 else tuple(t * stretch for t in tick_times(metre))
    return Slot(written, Bar(ticks, metre, first.key), "", times, changes, shape, surroundings)


def sounding(notes: Sequence[WrittenNote], start: Fraction, end: Fraction) -> Sequence[WrittenNote]:
    """The notes of a melody that sound between two times, uncut."""
    first = _first_from(notes, start)
    tied_in = first > 0 and notes[first - 1].end > start
    return notes[first - tied_in : _first_from(notes, end)]


def _first_from(notes: Sequence[WrittenNote], time: Fraction) -> int:
    return bisect_left(notes, time, key=start_of)


def replace_bars(tune: Tune, variations: Mapping[Slot, Bar]) -> Tune:
    """The tune with a variation in each of these slots. One equal to `slot.bar` changes nothing."""
    changed = ((slot, bar) for slot, bar in variations.items() if slot.bar and bar != slot.bar)
    return replace_notes(tune, {slot: slot.notes_of(bar) for slot, bar in changed})


def replace_notes(tune: Tune, melodies: Mapping[Slot, Sequence[WrittenNote]]) -> Tune:
    """The tune with other notes in these slots, spelled as the ones that were there.

    A tie over a bar line survives if the notes on both sides of it keep their pitch and still meet.
    """
    notes = list(tune.notes)
    for slot, melody in melodies.items():
        old, stop = sounding(notes, slot.start, slot.end), _first_from(notes, slot.end)
        spellings = {note.pitch % 12: note.spelling for note in old}
        new = [note._replace(spelling=spellings.get(note.pitch % 12, "")) for note in melody]
        if old and old[0].start < slot.start:
            new[:1] = _tied(old[0]._replace(length=slot.start - old[0].start), *new[:1])
        if old and old[-1].end > slot.end:
            tail = old[-1]._replace(start=slot.end, length=old[-1].end - slot.end)
            new[-1:] = _tied(*new[-1:], tail)
        notes[stop - len(old) : stop] = new
    return replace(tune, notes=tuple(notes))


def _tied(*notes: WrittenNote) -> list[WrittenNote]:
    first, last = notes[0], notes[-1]
    if first.end == last.start and first.pitch == last.pitch:
        return [first._replace(length=first.length + last.length)]
    return list(notes)


def remarks(slots: Sequence[Slot]) -> list[str]:
    """Sentences on groups, on bars that stay as written, and on what a model sees differently."""
    unvaried: dict[str, list[int]] = defaultdict(list)
    seen: dict[str, list[int]] = defaultdict(list)
    for slot in slots:
        if slot.bar is None:
            unvaried[slot.reason].append(slot.number)
            continue
        for change in Change:
            if change in slot.changes:
                seen[change.value].append(slot.number)
        if shift := shift_into_range(slot.bar, known := slot.shape.pitches):
            lowest, highest = note_name(known[0]), note_name(known[-1])
            way = f"{'up' if shift > 0 else 'down'} {counted(abs(shift), 'semitone')}"
            moved = f"the melody is moved {way} into the model's range ({lowest} to {highest})"
            seen[f"{moved}, and its variations are moved back"].append(slot.number)
    groups = {slot.metre: slot for slot in slots if len(slot.written) > 1}
    return [
        *map(_on_groups, groups.values()),
        *(staying(numbers, reason) for reason, numbers in unvaried.items()),
        *(f"In {named_bars(numbers)}, {change}." for change, numbers in seen.items()),
    ]


def staying(numbers: Sequence[int], reason: str) -> str:
    if len(numbers) == 1:
        return f"Bar {numbers[0]} stays as written: {reason}."
    return f"Bars{named_bars(numbers)[4:]} stay as written: {re.sub('^it ', 'each ', reason)}."


def _on_groups(slot: Slot) -> str:
    count = slot.shape.at_a_time(slot.metre)
    size = f"{slot.shape.bars} bars" if count == slot.shape.bars else f"{4 * slot.shape.bars} beats"
    together = "in pairs" if count == 2 else f"{count} at a time"
    return f"The model takes {size}, so bars of {slot.metre} are varied {together}."


def named_bars(numbers: Sequence[int]) -> str:
    """Such as "bar 3", or "bars 1, 2, 5 to 8"."""
    parts = []
    for _, group in groupby(enumerate(numbers), lambda pair: pair[1] - pair[0]):
        run = [str(number) for _, number in group]
        parts += [f"{run[0]} to {run[-1]}"] if len(run) > 2 else run
    return f"bar{'s' * (len(numbers) > 1)} {', '.join(parts)}"
