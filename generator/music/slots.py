"""Slots: the stretches of a written tune that a model varies, and putting variations back."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cache, cached_property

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
)
from generator.music.chords import Harmony
from generator.music.context import ABSENT, Context, Request, closing_ticks
from generator.music.doubling import following
from generator.music.form import Detours, detours, section_ends
from generator.music.key import Key
from generator.music.markings import markings_over
from generator.music.metre import Metre, MetreOrSpan
from generator.music.shape import Shape, counted_as, on_steps
from generator.music.tune import Tune, WrittenBar, WrittenNote, index_at, index_before, start_of
from generator.remarks import Kind, Reason, Remark, merged

_TOLERANCE = 1e-6  # In quarter notes.


@dataclass(frozen=True)
class BarGroup:
    """A written bar, or as many in a row as a model takes at a time."""

    written: tuple[WrittenBar, ...]

    @property
    def number(self) -> int:
        return self.written[0].number

    @property
    def numbers(self) -> tuple[int, ...]:
        return tuple(bar.number for bar in self.written)

    @property
    def metre(self) -> Metre:
        """The written metre. A model that takes only 4/4 may see another."""
        return self.written[0].metre

    @property
    def key(self) -> Key:
        return self.written[0].key

    @property
    def start(self) -> Fraction:
        return self.written[0].start

    @property
    def end(self) -> Fraction:
        return self.written[-1].end


@dataclass(frozen=True)
class Unvaried(BarGroup):
    """Bars that the model cannot take, which stay as written."""

    reason: Remark = field(compare=False)

    @property
    def is_silent(self) -> bool:
        return self.reason.kind is Reason.SILENT


@dataclass(frozen=True)
class Slot(BarGroup):
    """Bars that the model takes. One grid holds their variations."""

    bar: Bar = field(compare=False)
    """The notes on the model's ticks, at the written pitch."""
    tick_times: tuple[Fraction, ...] = field(compare=False, repr=False)
    """The time of each tick of `bar`, and then of its end, in quarter notes from `start`."""
    changes: frozenset[Kind] = field(compare=False, repr=False)
    """The ways in which `bar` differs from what is written."""
    view: "TuneView" = field(compare=False, repr=False)
    """The whole tune."""

    def __hash__(self) -> int:
        return self.start.numerator  # Takes look up slots all the time, and fractions hash slowly.

    @cached_property
    def times(self) -> list[Fraction]:
        """`tick_times` as times in the tune. Ticks past the end of a short bar get its end."""
        return [min(self.start + time, self.end) for time in self.tick_times]

    def notes_of(self, bar: Bar) -> list[WrittenNote]:
        """A variation's notes, at their times in the tune."""
        return written_notes(bar, self.times)

    def ticks_between(self, start: Fraction, end: Fraction) -> Flags:
        """For each tick, whether its time in the tune is from `start` up to `end`."""
        tick = np.arange(len(self.times) - 1)
        return (bisect_left(self.times, start) <= tick) & (tick < bisect_left(self.times, end))

    @cached_property
    def closings(self) -> list[tuple[int, WrittenBar]]:
        """(closing note's tick, written bar) for each bar here that ends the tune or a section."""
        found, closes, ticks = [], self.view.closes, self.bar.array
        for written in self.written:
            index = bisect_right(closes, written.start)
            if index < len(closes) and closes[index] <= written.end:
                inside = np.where(self.ticks_between(written.start, closes[index]), ticks, REST)
                if inside.max() >= 0:
                    found.append((int(closing_ticks(inside, self.bar.metre)), written))
                else:  # Its only note is held from the bar before.
                    earlier = self.ticks_between(self.start, written.start) & (ticks >= 0)
                    if earlier.any():
                        found.append((int(np.flatnonzero(earlier)[-1]), written))
        return found

    @cached_property
    def request(self) -> Request:
        """`bar` with its context in the tune, as a network is given it."""
        before, after = self.view.neighbours(self.start, self.end, self.metre.length)
        closing = self.closings[-1][0] if self.closings else ABSENT
        heard = bisect_left(self.times, self.end)
        harmony = self.view.harmony.at(self.times, self.key)
        harmony = harmony[:heard] + (0,) * (len(harmony) - heard)
        return Request(self.bar, Context(self.key.scale, before, after, closing, heard, harmony))


class TuneView:
    """A tune as a model of one shape sees it: its slots, and the context that they share."""

    def __init__(self, tune: Tune, shape: Shape) -> None:
        self.tune, self.shape = tune, shape

    @cached_property
    def groups(self) -> list[Slot | Unvaried]:
        """All the bars but the pick-ups, in order."""
        bars = self.tune.bars
        first = bars.index(self.tune.first_bar)  # Grouping restarts here, after any introduction.
        groups = [*grouped(bars[:first], self.shape), *grouped(bars[first:], self.shape)]
        return [self.group(written) for written in groups]

    @cached_property
    def slots(self) -> list[Slot]:
        """The groups that the model takes."""
        return [group for group in self.groups if isinstance(group, Slot)]

    def group(self, written: tuple[WrittenBar, ...]) -> Slot | Unvaried:
        if reason := why_unvaried(self.tune.notes, written, self.shape):
            return Unvaried(written, reason)
        return self.slot(written)

    def slot(self, written: tuple[WrittenBar, ...]) -> Slot:
        """The slot of bars that the model takes, or would take if they were not silent."""
        first, start, end = written[0], written[0].start, written[-1].end
        metre = self.shape.seen_as(first.metre)
        stretch = pulses(counted_as(first.metre))[0] / pulses(metre)[0]
        ticks, changes = quantise(sounding(self.tune.notes, start, end), start, end, metre, stretch)
        if self.shape.steps:
            stepped = tuple(on_steps(np.array(ticks), metre, self.shape.steps).tolist())
            if stepped != ticks:
                ticks, changes = stepped, changes | {Kind.STEPPED}
        times = tick_times(metre) if stretch == 1 else tuple(t * stretch for t in tick_times(metre))
        return Slot(written, Bar(ticks, metre, first.key), times, changes, self)

    @cached_property
    def harmony(self) -> Harmony:
        return Harmony(self.tune)

    @cached_property
    def closes(self) -> list[Fraction]:
        """The times at which each section's melody stops, which may be before the section ends.

        If the section's last note is tied over bar lines, each of those bar lines counts too.
        """
        bars, notes, closes = self.tune.bars, self.tune.notes, set()
        for end in section_ends(self.tune):
            if count := _count_before(notes, end):
                last = notes[count - 1]
                stop = min(end, last.end)
                tied_over = bars[index_at(bars, last.start) : index_before(bars, stop)]
                closes |= {stop, *(bar.end for bar in tied_over)}
        return sorted(closes)

    @cached_property
    def compass(self) -> tuple[int, int]:
        """The melody's lowest and highest pitch."""
        pitches = [note.pitch for note in self.tune.notes]
        return min(pitches), max(pitches)

    @cached_property
    def spellings(self) -> set[tuple[int, str]]:
        """Each pitch class of the melody, with its spelling."""
        return {(note.pitch % 12, note.spelling) for note in self.tune.notes}

    @cached_property
    def has_triplets(self) -> bool:
        return any(note.start.denominator % 3 == 0 for note in self.tune.notes)

    def syllables(self, start: Fraction, end: Fraction) -> list[Fraction]:
        """The times from `start` up to `end` at which a syllable of any verse starts."""
        times = self._syllable_times
        return times[bisect_left(times, start) : bisect_left(times, end)]

    def neighbours(self, start: Fraction, end: Fraction, max_gap: Fraction) -> tuple[int, int]:
        """The pitches that are played just before `start` and just after `end`.

        A pitch is `ABSENT` if a silence of `max_gap` or more comes between.
        """
        notes, excerpt = self.tune.notes, self.tune.excerpt
        start, end = self.detours.came_from.get(start, start), self.detours.goes_to.get(end, end)
        before, after = (excerpt.before, excerpt.after) if excerpt else (None, None)
        if index := _count_before(notes, start):
            before = notes[index - 1].pitch if notes[index - 1].end > start - max_gap else None
        index = _count_before(notes, end)
        if index and notes[index - 1].end > end:  # The last note is tied out.
            index -= 1
        if index < len(notes):
            after = notes[index].pitch if notes[index].start < end + max_gap else None
        return ABSENT if before is None else before, ABSENT if after is None else after

    @cached_property
    def detours(self) -> Detours:
        return detours(self.tune)

    @cached_property
    def _syllable_times(self) -> list[Fraction]:
        return sorted({syllable.start for syllable in self.tune.words})


def grouped(bars: Sequence[WrittenBar], shape: Shape) -> Iterator[tuple[WrittenBar, ...]]:
    """The numbered bars, as many at a time as the model takes. Only a group's last may be short."""
    index = 0
    while index < len(bars):
        first = bars[index]
        count = shape.at_a_time(first.metre)
        group: tuple[WrittenBar, ...] = ()
        for bar in bars[index : index + count]:
            if not bar.number or bar.metre != first.metre:
                break
            group += (bar,)
        if len(group) > 1 and not (
            all(bar.full for bar in group[:-1]) and group[-1].length <= first.length
        ):
            yield from ((bar,) for bar in group)  # Singly, so that later groups stay aligned.
        elif group:
            yield group
        index += len(group) or 1


def why_unvaried(
    melody: Sequence[WrittenNote], written: tuple[WrittenBar, ...], shape: Shape
) -> Remark | None:
    """Why a model of this shape cannot take these bars of a melody, or None if it can."""
    first, numbers = written[0], [bar.number for bar in written]
    if not shape.takes(first.metre) or any(bar.beats != bar.metre.beats for bar in written):
        return Reason.UNKNOWN_METRE.remark(numbers, metre=first.time_signature)
    if first.length > first.metre.length:
        return Reason.TOO_LONG.remark(numbers, metre=first.metre)
    pitches = [note.pitch for note in sounding(melody, first.start, written[-1].end)]
    if not pitches:
        return Reason.SILENT.remark(numbers)
    if max(pitches) - min(pitches) >= len(shape.pitches):
        return Reason.TOO_WIDE.remark(numbers, semitones=len(shape.pitches) - 1)
    return None


def quantise(
    notes: Sequence[WrittenNote],
    start: Fraction,
    end: Fraction,
    metre: MetreOrSpan,
    stretch: Fraction,
) -> tuple[tuple[int, ...], frozenset[Kind]]:
    """The ticks of the notes between `start` and `end`, and the ways in which they differ.

    `stretch` is the written time that one quarter note of `metre` stands for: 3/2 for a jig as 4/4.
    """
    times, origin, scale = _float_times(metre), float(start), float(stretch)
    ticks = [REST] * (len(times) - 1)
    last = max(1, _nearest_tick(times, float(end - start) / scale))
    changes = {Kind.PADDED} if end - start < metre.length * stretch else set()
    priorities: dict[int, tuple[float, float]] = {}
    for note in notes:
        onset = (float(note.start) - origin) / scale
        offset = min(onset + float(note.length) / scale, times[last])
        if onset < -_TOLERANCE:
            changes.add(Kind.TIED_IN)
        onset = max(onset, 0)
        first = min(_nearest_tick(times, onset), last - 1)
        error = abs(times[first] - onset)
        if error > _TOLERANCE:
            changes.add(Kind.SNAPPED)
        # Of two notes on one tick, the longer is the melody and the shorter its ornament.
        priority = (round(offset - onset, 2), -error)
        if first in priorities:
            changes.add(Kind.CROWDED)
        if first not in priorities or priority > priorities[first]:
            priorities[first], ticks[first] = priority, note.pitch
        stop = max(_nearest_tick(times, offset), first + 1)
        ticks[first + 1 : stop] = [HOLD] * (stop - first - 1)
    return tuple(ticks), frozenset(changes)


def written_notes(bar: Bar, times: Sequence[Fraction]) -> list[WrittenNote]:
    """The bar's notes at `times` (each tick's, then the end), less any that get no length."""
    return [
        WrittenNote(times[start], times[end] - times[start], pitch)
        for start, end, pitch in bar.notes
        if times[start] < times[end]
    ]


@cache
def _float_times(metre: MetreOrSpan) -> list[float]:
    return [float(time) for time in tick_times(metre)]


def _nearest_tick(times: list[float], time: float) -> int:
    """The index of the tick nearest to `time`. A tie goes towards the middle of the pulse."""
    after = min(max(bisect_left(times, time), 1), len(times) - 1)
    to_earlier, to_later = abs(time - times[after - 1]), abs(times[after] - time)
    if abs(to_earlier - to_later) < _TOLERANCE:
        return after - 1 if (after - 1) % TICKS_PER_PULSE >= TICKS_PER_PULSE // 2 else after
    return after - 1 if to_earlier < to_later else after


def sounding(notes: Sequence[WrittenNote], start: Fraction, end: Fraction) -> Sequence[WrittenNote]:
    """The notes of a melody that sound between two times, uncut."""
    first = _count_before(notes, start)
    if first > 0 and notes[first - 1].end > start:
        first -= 1
    return notes[first : _count_before(notes, end)]


def notes_in_bar(tune: Tune, bar: WrittenBar) -> list[WrittenNote]:
    """The melody's notes in a bar, cut at its bar lines."""
    return [
        note._replace(start=start, length=min(note.end, bar.end) - start)
        for note in sounding(tune.notes, bar.start, bar.end)
        for start in [max(note.start, bar.start)]
    ]


def _count_before(notes: Sequence[WrittenNote], time: Fraction) -> int:
    """The number of notes that start before `time`."""
    return bisect_left(notes, time, key=start_of)


def replace_bars(tune: Tune, variations: Mapping[Slot, Bar]) -> Tune:
    """The tune with a variation in each of these slots. One equal to `slot.bar` changes nothing."""
    changed = ((slot, bar) for slot, bar in variations.items() if bar != slot.bar)
    return replace_notes(tune, {slot: slot.notes_of(bar) for slot, bar in changed})


def replace_notes(tune: Tune, melodies: Mapping[BarGroup, Sequence[WrittenNote]]) -> Tune:
    """The tune with other notes in these slots, spelled as the ones that were there.

    A tie over a bar line survives if the notes on both sides of it keep their pitch and still meet.
    A marking goes if its note does, and a part that doubles the melody follows it.
    """
    notes = list(tune.notes)
    for slot, melody in melodies.items():
        old, stop = sounding(notes, slot.start, slot.end), _count_before(notes, slot.end)
        spellings = {note.pitch % 12: note.spelling for note in old}
        new = [
            note._replace(spelling=spellings.get(note.pitch % 12, note.spelling)) for note in melody
        ]
        if old and old[0].start < slot.start:
            head = old[0]._replace(length=slot.start - old[0].start)
            new[:1] = _tie_if_same_pitch(head, *new[:1])
        if old and old[-1].end > slot.end:
            tail = old[-1]._replace(start=slot.end, length=old[-1].end - slot.end)
            new[-1:] = _tie_if_same_pitch(*new[-1:], tail)
        notes[stop - len(old) : stop] = new
    if not melodies:
        return tune
    bars = [bar for slot in melodies for bar in slot.written]
    backing = (
        track._replace(notes=tuple(following(track.notes, tune.notes, notes, bars)))
        if not track.drums
        else track
        for track in tune.backing
    )
    markings = tuple(markings_over(tune, notes))
    return replace(tune, notes=tuple(notes), backing=tuple(backing), markings=markings)


def _tie_if_same_pitch(*notes: WrittenNote) -> list[WrittenNote]:
    """One or two notes, joined into one if they meet and have the same pitch."""
    first, last = notes[0], notes[-1]
    if first.end == last.start and first.pitch == last.pitch:
        return [first._replace(length=first.length + last.length)]
    return list(notes)


def slot_remarks(groups: Sequence[Slot | Unvaried]) -> list[Remark]:
    """Remarks on which bars are varied together, stay as written, or reach the model altered."""
    slots = [group for group in groups if isinstance(group, Slot)]
    remarks = [_grouping_remark(slot) for slot in slots if len(slot.written) > 1]
    remarks += [group.reason for group in groups if isinstance(group, Unvaried)]
    remarks += [remark for slot in slots for remark in _change_remarks(slot)]
    return merged(remarks)


def _grouping_remark(slot: Slot) -> Remark:
    metre, shape = slot.metre, slot.view.shape
    count = shape.at_a_time(metre)
    size = f"{shape.bars} bars" if count == shape.bars else f"{4 * shape.bars} beats"
    together = "in pairs" if count == 2 else f"{count} at a time"
    return Kind.VARIED_IN_GROUPS.remark(size=size, metre=metre, together=together)


def _change_remarks(slot: Slot) -> Iterator[Remark]:
    yield from (kind.remark([slot.number]) for kind in Kind if kind in slot.changes)
    pitches = slot.view.shape.pitches
    if shift := shift_into_range(slot.bar, pitches):
        yield Kind.SHIFTED.remark(
            [slot.number],
            direction="up" if shift > 0 else "down",
            semitones=abs(shift),
            lowest=note_name(pitches[0]),
            highest=note_name(pitches[-1]),
        )
