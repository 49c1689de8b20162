"""Cut exact times into what a score can show: note values, ties, rests and tuplets.

ABC and MusicXML are both written from this.
"""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from copy import copy
from dataclasses import replace
from fractions import Fraction
from itertools import accumulate, groupby, pairwise
from math import lcm
from operator import itemgetter
from statistics import median
from typing import NamedTuple

from generator.errors import Unreadable
from generator.formats.score import FileBar, Part
from generator.music.arranging import Transposition, as_written, shifted
from generator.music.chords import backing_name
from generator.music.doubling import following
from generator.music.key import Key, alteration_of, octave_of
from generator.music.markings import PRIVATE, is_span
from generator.music.passage import Origin
from generator.music.slots import sounding
from generator.music.tune import (
    Backing,
    Marking,
    Staff,
    Syllable,
    Timed,
    Tune,
    WrittenBar,
    WrittenNote,
    index_at,
    index_before,
    start_of,
)

_LONGEST_VALUE = Fraction(8)
# The median pitches under which a melody, and any other part, get a bass clef.
_LOW_MELODY, _LOW_BACKING = 57, 60
# In quarter notes. Notes that go on for longer after a syllable are an instrument's.
_LONGEST_MELISMA = 8


class Head(NamedTuple):
    """A note head as it is printed, and whether it is tied to the symbols before and after."""

    letter: str
    alteration: int
    octave: int
    tied_from: bool
    tied_on: bool


class Symbol(NamedTuple):
    """A note, a chord or, with no heads, a rest."""

    start: Fraction
    value: Fraction
    """In quarter notes as it is printed, plain or dotted. In a tuplet it sounds for less."""
    heads: tuple[Head, ...]


class Group(NamedTuple):
    """Symbols of which `actual` take the time of `normal`. Outside a tuplet, both are 1."""

    symbols: list[Symbol]
    actual: int
    normal: int


class Measure(NamedTuple):
    """From one printed bar line to the next: a bar, or part of one that a repeat sign splits."""

    bar: WrittenBar
    start: Fraction
    end: Fraction
    groups: list[Group]

    @property
    def symbols(self) -> list[Symbol]:
        return [symbol for group in self.groups for symbol in group.symbols]

    @property
    def beats(self) -> list[Fraction]:
        """The time at which each beat starts. A pick-up's beats are counted back from its end."""
        bar = self.bar
        origin = bar.start if bar.number else bar.end - bar.metre.length
        beats = bar.beats * int(bar.length / bar.metre.length + 1)
        return list(accumulate(beats, initial=origin))


class Spanner(NamedTuple):
    """A slur or a hairpin, from the start of its first symbol to the start of its last."""

    first: Fraction
    last: Fraction
    name: str


class Stave(NamedTuple):
    """One part as it is printed, which for a transposing instrument is not as it sounds."""

    name: str
    program: int
    staff: Staff
    measures: list[Measure]
    chords: dict[Fraction, str]
    markings: dict[Fraction, list[Marking]]
    """By the start of the symbol that they stand on. Slurs and hairpins are among `spans`."""
    spans: list[Spanner]


def signs_at(tune: Tune) -> dict[Fraction, set[str]]:
    """The repeat signs and double bar lines, by time. A pick-up in mid-tune gains a double bar."""
    signs: dict[Fraction, set[str]] = {}
    for time, kind in tune.signs:
        signs.setdefault(time, set()).add(kind)
    for bar in tune.bars[1:]:
        here = signs.get(bar.start, set())
        if not bar.number and not bar.full and len(endings(here)) == len(here):
            signs.setdefault(bar.start, set()).add("||")
    return signs


def speeds_at(tune: Tune) -> dict[Fraction, float]:
    """The tempo changes, by the time at which a score shows each.

    A change on an eighth, with no other in the same note, splits that note. Any other moves to
    the note's nearer end, so that a played ritardando does not cut the notes to shreds.
    """
    lines = {tune.bars[0].start, *(bar.end for bar in tune.bars)}
    edges = sorted(lines.union(*((note.start, note.end) for note in tune.notes)))
    speeds = {}
    for index, inside in groupby(tune.tempo_changes, lambda each: bisect_left(edges, each[0])):
        changes, ends = list(inside), edges[max(index - 1, 0) : index + 1]
        alone = sum(time not in ends for time, _ in changes) == 1
        for time, speed in changes:
            stays = alone and time.denominator <= 2
            speeds[time if stays else min(ends, key=lambda end: abs(end - time))] = speed
    return speeds


def endings(signs: Iterable[str]) -> list[str]:
    return sorted(sign for sign in signs if sign.startswith("["))


def staves(tune: Tune) -> list[Stave]:
    """A stave for the melody, and then one for each pitched track of the backing.

    The melody's notes are split wherever a chord symbol, syllable, mark or tempo change starts.
    """
    lines = sorted({*signs_at(tune), *(bar.start for bar in tune.bars), tune.bars[-1].end})
    chords = {chord.start: chord.text for chord in as_written(tune).chords if chord.text}
    cuts = [*chords, *speeds_at(tune), *(mark.time for mark in tune.marks)]
    cuts += [syllable.start for syllable in tune.words]
    cuts += [each.time for each in tune.markings if _needs_its_own_symbol(each)]

    def stave(name: str, part: Tune | Backing, is_melody: bool) -> Stave:
        printed = as_written(replace(tune, notes=part.notes, staff=part.staff, chords=()))
        bars = _printed_bars(printed)
        measures = list(_measures(bars, lines, printed.notes, cuts if is_melody else []))
        staff = part.staff
        if staff == Staff() and part.notes:
            lowest = _LOW_MELODY if is_melody else _LOW_BACKING
            staff = Staff("bass") if median(n.pitch for n in part.notes) < lowest else staff
        above = (chords, *_placed_markings(printed, measures)) if is_melody else ({}, {}, [])
        return Stave(name, part.program, staff, measures, *above)

    others = (stave(backing_name(track), track, False) for track in tune.backing if not track.drums)
    return [stave("Melody", tune, True), *others]


def left_out(tune: Tune) -> list[str]:
    """Names for the things in the tune that `staves` cannot show."""
    return ["the drums"] if any(track.drums for track in tune.backing) else []


def lay_out(
    bar: WrittenBar,
    start: Fraction,
    end: Fraction,
    notes: Sequence[WrittenNote],
    cuts: Iterable[Fraction] = (),
) -> Measure:
    """Part of one bar as a `Measure`, with a new symbol starting at each time in `cuts`.

    Notes that reach beyond the stretch are tied over its edges.
    """
    return next(_measures([bar], [start, end], notes, cuts))


def beamed(measure: Measure) -> list[list[Symbol]]:
    """The measure's symbols, grouped by beam. A symbol with no beam is a group by itself.

    A beam spans a beat or a tuplet, or in 4/4 half a bar of plain eighths.
    """
    beats = measure.beats
    halves = beats[::2] if measure.bar.metre == (4, 4) else beats
    quick = (symbol for symbol in measure.symbols if symbol.value < Fraction(1, 2))
    broken = {bisect_right(halves, symbol.start) for symbol in quick}
    if measure.bar.metre.lower == 2:  # Sixteenths are read by the quarter note.
        beats = [beats[0] + count for count in range(int(beats[-1] - beats[0]))]

    def beam(index: int, group: Group, symbol: Symbol) -> tuple[object, ...]:
        if symbol.value >= 1 or not symbol.heads:
            return ("none", symbol.start)
        if group.actual > 1:
            return ("tuplet", index)
        half = bisect_right(halves, symbol.start)
        return (half, half in broken and bisect_right(beats, symbol.start))

    keyed = (
        (beam(index, group, symbol), symbol)
        for index, group in enumerate(measure.groups)
        for symbol in group.symbols
    )
    return [[symbol for _, symbol in run] for _, run in groupby(keyed, lambda pair: pair[0])]


def melismas(
    notes: Sequence[WrittenNote], words: Iterable[Syllable], written: Sequence[WrittenNote] = ()
) -> list[tuple[Fraction, Fraction]]:
    """For each syllable that is sung to several notes, the onsets of its first and last note.

    A syllable lasts until the next syllable or rest. If `written` is given, its rests are used.
    """
    phrased = written or notes
    rests = {note.end for note in phrased} - {note.start for note in phrased}
    sung = {syllable.start for syllable in words}
    starts, found = [note.start for note in notes], []
    for time, until in pairwise(sorted(sung | rests)):
        if until - time > _LONGEST_MELISMA:
            until = time + _LONGEST_MELISMA // 2
        run = starts[bisect_left(starts, time) : bisect_left(starts, until)]
        if time in sung and run and run[-1] > time:
            found.append((time, run[-1]))
    return found


def grace_symbol(grace: Marking) -> Symbol:
    note = WrittenNote(grace.time, grace.length, grace.pitch, grace.name.removeprefix("/"))
    return Symbol(grace.time, _longest_within(grace.length), (_head(note, Key(0), False, False),))


def _needs_its_own_symbol(marking: Marking) -> bool:
    """Whether a note is split for it. A dynamic hung on another voice may fall anywhere."""
    if marking.kind == "dynamic" and marking.time.denominator > 4:
        return False
    return marking.kind not in PRIVATE and not is_span(marking)


def _placed_markings(
    tune: Tune, measures: list[Measure]
) -> tuple[dict[Fraction, list[Marking]], list[Spanner]]:
    """A stave's `markings` and `spans`. A melisma that starts under no slur gains one."""
    symbols = [symbol for measure in measures for symbol in measure.symbols]
    on_symbols: dict[Fraction, list[Marking]] = defaultdict(list)
    graced = {each.time for each in tune.markings if each.kind == "grace"}
    spans, slurred = [], set[Fraction]()
    for each in tune.markings:
        first = index_at(symbols, each.time)
        if not is_span(each):
            on_symbols[symbols[first].start].append(each)
            continue
        under = symbols[first : index_before(symbols, each.time + each.length) + 1]
        starts = [symbol.start for symbol in under if symbol.heads or each.kind != "slur"]
        # A slur needs two notes, of which a grace note may be the first.
        if starts and (len(starts) > 1 or each.kind != "slur" or starts[0] in graced):
            spans.append(Spanner(starts[0], starts[-1], each.name))
            slurred.update(starts[:-1] if each.kind == "slur" else ())
    sung = melismas(tune.notes, tune.words)
    spans += [Spanner(first, last, "slur") for first, last in sung if first not in slurred]
    return on_symbols, sorted(spans)


def _printed_bars(tune: Tune) -> list[WrittenBar]:
    """The tune's bars, with the pick-up in the tune's metre. MIDI gives a pick-up its own."""
    first, *others = tune.bars
    if not first.number and first.length < others[0].metre.length:  # MIDI gives it its own metre.
        first = first._replace(metre=others[0].metre, grouping=others[0].grouping)
    return [first, *others]


def _measures(
    bars: Sequence[WrittenBar],
    lines: list[Fraction],
    notes: Sequence[WrittenNote],
    cuts: Iterable[Fraction],
) -> Iterator[Measure]:
    """The measures between the bar `lines`. Notes are split at `cuts` and at each other's ends."""
    times = sorted({*lines, *cuts, *(time for note in notes for time in (note.start, note.end))})
    waiting = sorted(notes, reverse=True)
    held: dict[int, tuple[WrittenNote, Key]] = {}
    for bar in bars:
        for start, end in pairwise(_between(lines, bar.start, bar.end)):
            measure = Measure(bar, start, end, [])
            for points, actual, normal in _tuplets(_between(times, start, end), measure.beats):
                symbols = []
                for now, value, until in _values(points, Fraction(actual, normal), measure.beats):
                    while waiting and waiting[-1].start <= now:
                        held[waiting[-1].pitch] = waiting[-1], bar.key
                        waiting.pop()
                    held = {pitch: each for pitch, each in held.items() if each[0].end > now}
                    again = {note.pitch for note in _due_by(waiting, until)}
                    heads = tuple(
                        _head(note, key, note.start < now, note.end > until and pitch not in again)
                        for pitch, (note, key) in sorted(held.items())
                    )
                    symbols.append(Symbol(now, value, heads))
                measure.groups.append(Group(symbols, actual, normal))
            yield measure


def _due_by(waiting: list[WrittenNote], time: Fraction) -> Iterator[WrittenNote]:
    """The waiting notes that start by `time`. `waiting` is sorted with the latest first."""
    for note in reversed(waiting):
        if note.start > time:
            return
        yield note


def _between(times: list[Fraction], start: Fraction, end: Fraction) -> list[Fraction]:
    return times[bisect_left(times, start) : bisect_right(times, end)]


def _head(note: WrittenNote, key: Key, tied_from: bool, tied_on: bool) -> Head:
    name = note.spelling or key.spell(note.pitch)
    if abs(alteration_of(name)) > 2:
        return _head(note._replace(spelling=""), Key(0), tied_from, tied_on)
    return Head(name[0], alteration_of(name), octave_of(note.pitch, name), tied_from, tied_on)


def _odd_part(number: int) -> int:
    """The number with its factors of 2 divided out: 3 for 12."""
    return number // (number & -number)


def _is_one_value(value: Fraction) -> bool:
    """Whether one plain or dotted note has this length."""
    simple = _odd_part(value.denominator) == 1 and _odd_part(value.numerator) in (1, 3)
    return simple and value <= _LONGEST_VALUE


def _tuplets(
    points: list[Fraction], beats: list[Fraction], may_cut: bool = True
) -> Iterator[tuple[list[Fraction], int, int]]:
    """Split the times into runs, each with its tuplet's `actual` and `normal` counts.

    A run ends wherever plain note values could. One that is no tuplet has the counts 1 and 1.
    """
    plain = [
        index
        for index, time in enumerate(points)
        if index in (0, len(points) - 1) or _odd_part((time - beats[0]).denominator) == 1
    ]
    for first, last in pairwise(plain):
        run = points[first : last + 1]
        lengths = [end - start for start, end in pairwise(run)]
        actual = lcm(*(_odd_part(length.denominator) for length in lengths))
        normal = 1 << actual.bit_length() - 1
        if actual % 3 and actual > 1 and all(length.numerator % 3 == 0 for length in lengths):
            normal = 3 << (actual // 3).bit_length() - 1  # Five in a dotted quarter, say.
        inside = [beat for beat in beats if run[0] < beat < run[-1]]
        even = len(set(lengths)) == 1 and _is_one_value(lengths[0] * actual / normal)
        if actual > 1 and inside and may_cut and not even:
            yield from _tuplets(sorted({*run, *inside}), beats, may_cut=False)
        else:
            yield run, actual, normal


def _values(
    points: list[Fraction], ratio: Fraction, beats: list[Fraction]
) -> Iterator[tuple[Fraction, Fraction, Fraction]]:
    """The start, printed value and end of each symbol that is needed between the points.

    A length that no one symbol has is split, first at the next beat.
    """
    for now, end in pairwise(points):
        while now < end:
            value = (end - now) * ratio
            if not _is_one_value(value):
                if ratio == 1 and now not in beats:
                    value = min(value, beats[bisect_right(beats, now)] - now)
                value = _longest_within(value)
            yield now, value, (now := now + value / ratio)


def _longest_within(length: Fraction) -> Fraction:
    """The longest plain or dotted note value that fits in the length."""
    value = _LONGEST_VALUE
    while value > length:
        value /= 2
    return value * 3 / 2 if _is_one_value(value * 3 / 2) and value * 3 / 2 <= length else value


def corrections(origin: Origin, written: Tune, part: Part) -> tuple[bool, bool]:
    """Whether the user's key, and the user's metre, differ from what a score's part states.

    Raises `Unreadable` if the user has moved its bar lines, since no edit in place can do that.
    """
    if origin.metre or origin.downbeat is not None:
        ours = {bar.end - origin.shift for bar in written.bars[:-1]}
        first, last = written.bars[0].start - origin.shift, written.bars[-1].end - origin.shift
        theirs = {bar.start for bar in part.bars if first < bar.start < last}
        if ours - theirs or theirs - ours - {sign.time for sign in part.signs}:
            raise Unreadable("its bar lines have moved")
    has_key = part.states_mode and all(bar.key == origin.key for bar in part.bars)
    has_metre = all(bar.metre == origin.metre and not bar.grouping for bar in part.bars)
    return bool(origin.key and not has_key), bool(
        origin.metre and not (part.states_metre and has_metre)
    )


class Difference:
    """The written melody (`old`) and its variation (`new`), at sounding pitch and file times."""

    def __init__(self, written: Tune, varied: Tune, shift: Fraction) -> None:
        written, varied = shifted(written, -shift), shifted(varied, -shift)
        self.old, self.new, self.bars = written.notes, varied.notes, written.bars
        self._melismas = melismas(self.new, written.words, self.old)

    def changes(self, bar: FileBar | WrittenBar) -> bool:
        """Whether the melodies differ within the bar. A tie over its bar lines does not count."""
        old, new = (
            [(max(n.start, bar.start), min(n.end, bar.end), n.pitch) for n in notes]
            for notes in (sounding(each, bar.start, bar.end) for each in (self.old, self.new))
        )
        return old != new

    def follow(self, part: Sequence[WrittenNote]) -> Sequence[WrittenNote]:
        """Another line's notes, with the new melody wherever they double the old."""
        return following(part, self.old, self.new, self.bars)

    def lower_notes(
        self, under: Sequence[WrittenNote]
    ) -> tuple[dict[Fraction, list[WrittenNote]], list[WrittenNote]]:
        """The notes under the melody in its chords, once any doubling follows the new melody.

        First come, by their start, those that double a new note, and then all the others.
        """
        followed = self.follow(under)
        pitches = {note[:2]: note.pitch for note in self.new} if followed is not under else {}
        octaves, others = defaultdict[Fraction, list[WrittenNote]](list), list[WrittenNote]()
        for note in followed:
            doubles = note[:2] in pitches and (pitches[note[:2]] - note.pitch) % 12 == 0
            (octaves[note.start] if doubles else others).append(note)
        return dict(octaves), others

    def for_doubling(self, line: Sequence[WrittenNote]) -> "Difference | None":
        """The difference that a line must make to follow the melody, if it doubles the melody."""
        other = copy(self)
        other.old, other.new = tuple(line), tuple(self.follow(line))
        return other if other.old != other.new else None

    def held_over(self, time: Fraction) -> tuple[bool, bool]:
        """Whether a note is held through this moment, in the old melody and in the new."""
        return bool(sounding(self.old, time, time)), bool(sounding(self.new, time, time))

    def printed(self, note: WrittenNote, key: Key, way: Transposition) -> WrittenNote:
        """A new note as it is printed in a part that has the transposition `way`.

        It is spelled like an old note of its pitch, whose tie or accidental it may take over.
        """
        same = (old for old in sounding(self.old, note.start, note.end) if old.pitch == note.pitch)
        name = next(same, note).spelling or key.spell(note.pitch)
        return way.back.note(note._replace(spelling=name))

    def to_slur(self, notes: Sequence[Timed]) -> Iterator[tuple[Timed, Timed]]:
        """The first and last of these notes in each syllable that is sung to several of them."""
        if not notes:
            return
        since = bisect_left(self._melismas, notes[0].start, key=itemgetter(1))
        until = bisect_right(self._melismas, notes[-1].start, key=itemgetter(0))
        for first, last in self._melismas[since:until]:
            sung = notes[
                bisect_left(notes, first, key=start_of) : bisect_right(notes, last, key=start_of)
            ]
            if len(sung) > 1:
                yield sung[0], sung[-1]
