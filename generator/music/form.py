"""The order in which a tune is played: repeats, endings, jumps and parts.

A route is a list of ranges of written time, in playing order. After a D.C. or D.S. no repeat is
taken until the music is new again. Each heading starts a piece with a form of its own.
"""

import re
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from itertools import accumulate, dropwhile, pairwise
from operator import itemgetter
from typing import NamedTuple, TypeVar

from generator.errors import LatentPadsError
from generator.music.chords import NO_CHORD, chord_symbol
from generator.music.markings import markings_in
from generator.music.tune import (
    DEFAULT_TEMPO,
    ChordSymbol,
    Mark,
    MarkKind,
    Sign,
    Syllable,
    Tune,
    WrittenBar,
    WrittenNote,
    index_at,
    index_before,
)

TimeRange = tuple[Fraction, Fraction]
_Value = TypeVar("_Value")

_JUMPS = ("da capo", "dal segno")
CLOSING_MARKS = ("to coda", "fine", *_JUMPS)
"""These marks belong to the music before them. The other kinds belong to the music after."""
MARK_TEXTS = {"to coda": "To Coda", "fine": "Fine", "da capo": "D.C.", "dal segno": "D.S."}
MOST_JUMPS, MOST_BARS_PLAYED = 100, 40_000

_MARK_PATTERNS: dict[MarkKind, str] = {
    "da capo": r"(d\.? ?c\b|da ?capo).*",
    "dal segno": r"(d\.? ?s\b|da?l ?segno|dal 𝄋).*",
    "to coda": r"(to|al|alla|da) ?(the )?(coda|𝄌)\W*",
    "coda": r"(𝄌 ?)?coda\W*|𝄌",
    "segno": r"segno|𝄋",
    "fine": r"fine\W*",
}


class Segment(NamedTuple):
    """A range of written time, and the `shift` that moves it to the time when it is played."""

    start: Fraction
    end: Fraction
    shift: Fraction

    def indices(self, events: Sequence[tuple[Fraction, *tuple[object, ...]]]) -> slice:
        """The slice of the sorted events that start within this range."""
        first = bisect_left(events, self.start, key=itemgetter(0))
        return slice(first, bisect_left(events, self.end, key=itemgetter(0)))


def read_mark(time: Fraction, text: str) -> Mark | None:
    """The jump or jump target that `text` names, or None.

    >>> read_mark(Fraction(8), "D.S. al Fine").kind
    'dal segno'
    """
    plain = " ".join(text.split())
    for kind, pattern in _MARK_PATTERNS.items():
        # `D C` and `Dc` are likelier to be chords.
        if re.fullmatch(pattern, plain.strip("()"), re.I) and not re.match("D C|Dc|Ds", plain):
            return Mark(time, kind, plain)
    return None


def section_ends(tune: Tune) -> tuple[Fraction, ...]:
    """The sorted times at which a section or the melody ends. A pick-up is not a section."""
    if tune.excerpt:
        return tune.excerpt.section_ends
    sure_ends = {tune.bars[-1].end, *(time for time, kind in tune.signs if kind.startswith(":"))}
    sure_ends |= {mark.time for mark in tune.marks if mark.kind in ("fine", *_JUMPS)}
    if tune.notes:
        sure_ends.add(_last_bar_before(tune, tune.notes[-1].end).end)
    possible_ends = {time for time, kind in tune.signs if kind in ("|:", "||")}
    possible_ends |= {mark.time for mark in tune.marks if mark.kind in ("part", "heading")}
    melody_start = tune.notes[0].start if tune.notes else tune.bars[0].start
    ends = [next((bar.start for bar in tune.bars if bar.end > melody_start), melody_start)]
    for time in sorted(sure_ends | possible_ends):
        if time > ends[-1] and (
            time in sure_ends or time - ends[-1] >= _last_bar_before(tune, time).metre.length
        ):
            ends.append(time)
    return tuple(ends[1:])


def _last_bar_before(tune: Tune, time: Fraction) -> WrittenBar:
    return tune.bars[index_before(tune.bars, time)]


def playing_order(tune: Tune) -> list[TimeRange]:
    """The tune's route, with ranges that follow straight on merged. Raises if it is too long."""
    start, end = tune.bars[0].start, tune.bars[-1].end
    if sum(mark.kind in _JUMPS for mark in tune.marks) > MOST_JUMPS:
        raise LatentPadsError(f"The tune is over the limit of {MOST_JUMPS} jumps.")
    headings = {mark.time for mark in tune.marks if mark.kind == "heading"}
    route: list[TimeRange] = []
    count = 0
    for piece in pairwise(sorted({start, end, *headings})):
        for since, until in _piece_route(tune, *piece):
            if since >= until:
                continue
            count += index_before(tune.bars, until) - index_at(tune.bars, since) + 1
            if count > MOST_BARS_PLAYED:
                raise LatentPadsError(
                    f"With its repeats, the tune is over the limit of {MOST_BARS_PLAYED:,} bars."
                )
            if route and route[-1][1] == since:
                since = route.pop()[0]
            route.append((since, until))
    return route


class Detours(NamedTuple):
    """The jumps at bar lines that are never played straight through, as between two endings."""

    came_from: dict[Fraction, Fraction]
    """Maps the time at which a jump lands to the time that it left."""
    goes_to: dict[Fraction, Fraction]
    """Maps the time at which a jump leaves to the time at which it lands."""


def detours(tune: Tune) -> Detours:
    try:
        route = playing_order(tune)
    except LatentPadsError:  # A form too long to play can still be varied as it is written.
        return Detours({}, {})
    in_order = sorted(route)
    furthest = list(accumulate((end for _, end in in_order), max))

    def is_played_through(time: Fraction) -> bool:
        begun = bisect_left(in_order, time, key=itemgetter(0))
        return time in (route[0][0], route[-1][1]) or (begun > 0 and furthest[begun - 1] > time)

    found = Detours({}, {})
    for (_, leave), (land, _) in pairwise(route):
        if not is_played_through(land):
            found.came_from.setdefault(land, leave)
        if not is_played_through(leave):
            found.goes_to.setdefault(leave, land)
    return found


def repeats_from_the_start(signs: Iterable[Sign]) -> bool:
    """Whether the first repeat has no opening sign, and so goes back to the start of the tune."""
    repeats = [sign for sign in signs if sign.kind != "||"]
    first = min(repeats, key=lambda sign: (sign.time, sign.kind == "|:"), default=None)
    return first is not None and first.kind != "|:"


def has_jumps_in_a_set(tune: Tune) -> bool:
    """Whether the tune is several headed pieces and has a D.C. or D.S. Other programs know no
    headings, and would jump across the pieces."""
    is_set = any(mark.kind == "heading" and mark.time > tune.bars[0].start for mark in tune.marks)
    return is_set and any(mark.kind in _JUMPS for mark in tune.marks)


def _piece_route(tune: Tune, start: Fraction, end: Fraction) -> Iterator[TimeRange]:
    """The route through one piece: any introduction, and then its parts in `tune.order`."""
    labels = [mark for mark in _marks_between(tune, start, end) if mark.kind == "part"]
    ends = [*(mark.time for mark in labels[1:]), end]
    parts: dict[str, TimeRange] = {}
    for mark, until in zip(labels, ends, strict=False):
        parts.setdefault(mark.text, (mark.time, until))
    order = [label for label in tune.order if label in parts]
    if not order:
        yield from _route_with_jumps(tune, start, end)
        return
    yield from _route_with_jumps(tune, start, labels[0].time)
    routes = {label: list(_route_with_jumps(tune, *parts[label])) for label in set(order)}
    for label in order:
        yield from routes[label]


def _marks_between(tune: Tune, start: Fraction, end: Fraction) -> list[Mark]:
    """The sorted marks that belong to the music from `start` to `end`. See `CLOSING_MARKS`."""
    return [
        mark
        for mark in sorted(tune.marks, key=itemgetter(0))
        if start <= mark.time <= end and mark.time != (start if mark.kind in CLOSING_MARKS else end)
    ]


class _Ending(NamedTuple):
    numbers: set[int]
    stretch: TimeRange


@dataclass
class _Section:
    """Music that is played some number of times, and the endings that follow it."""

    start: Fraction
    end: Fraction
    times: int = 1
    endings: list[_Ending] = field(default_factory=list)

    def with_repeats(self) -> Iterator[TimeRange]:
        for turn in range(1, self.times + 1):
            yield self.start, self.end
            yield from self._ending_on(turn)

    def without_repeats(self, exits: list[Fraction]) -> Iterator[TimeRange]:
        """The route once through, by the last ending that holds an exit, or else the last."""
        yield self.start, self.end
        stretches = [each.stretch for each in self.endings]
        with_exit = [each for each in stretches if any(each[0] < t <= each[1] for t in exits)]
        yield from with_exit[-1:] or self._ending_on(self.times)

    def _ending_on(self, turn: int) -> list[TimeRange]:
        """The ending that is played on this time through, as a list of one or none."""
        return [each.stretch for each in self.endings if turn in each.numbers][:1]


def _sections(tune: Tune, start: Fraction, end: Fraction) -> list[_Section]:
    """The music from `start` to `end`, divided at its repeats.

    A repeat with no opening sign goes back to the end of the section before, or to `start`.
    """
    signs: dict[Fraction, set[str]] = defaultdict(set, {end: {"|:"}})
    for time, kind in tune.signs:
        if start <= time <= end and time != (end if kind.startswith("[") else start):
            signs[time].add(kind)
    for time in _implied_repeat_starts(tune, start, end):
        if not any(kind.startswith("[") for kind in signs[time]):
            signs[time].add("|:")
    sections: list[_Section] = []
    section = _Section(start, start)
    numbers: set[int] = set()  # The numbers of the ending that is being read, if any.
    since = start
    for time, kinds in sorted(signs.items()):
        opening = {int(n) for kind in kinds if kind[0] == "[" for n in kind[1:].split(",")}
        times = max(kind.count(":") + 1 if kind[0] == ":" else 1 for kind in kinds)
        if numbers and section.endings and (1 in opening or (times > 1 and not opening)):
            # The last ending ran on into a section with a repeat of its own.
            first, last = section.endings[0].stretch
            if (cut := _last_bar_before(tune, since + last - first).end) < time:
                section.endings.append(_Ending(numbers, (since, cut)))
                section.times = max(section.times, *numbers)
                sections.append(section)
                section, numbers = _Section(cut, cut), set()
        # A double bar line closes the last ending, but may stand inside the first.
        if numbers and (opening or kinds != {"||"} or section.endings):
            section.endings.append(_Ending(numbers, (since, time)))
            section.times = max(section.times, *numbers)
            if len(section.endings) == 1 and times > 1:  # A first ending implies one more time.
                section.times = max(section.times, max(numbers) + 1)
            closed = not opening or "|:" in kinds or 1 in opening
        elif numbers:
            continue
        else:
            section.end, section.times = time, times
            closed = "|:" in kinds or (times > 1 and not opening)
        if closed:
            sections.append(section)
            section = _Section(time, time)
        numbers, since = opening, time
    return sections


def _implied_repeat_starts(tune: Tune, start: Fraction, end: Fraction) -> list[Fraction]:
    """The times that no repeat reaches back over: each D.C. or D.S., and the coda after it."""
    marks = _marks_between(tune, start, end)
    jumps = [mark.time for mark in marks if mark.kind in _JUMPS]
    if not jumps:
        return []
    return jumps + [mark.time for mark in marks if mark.kind == "coda" and mark.time > jumps[0]]


def _route_with_jumps(tune: Tune, start: Fraction, end: Fraction) -> Iterator[TimeRange]:
    """The route from `start` to `end`. Each jump is taken once, the last time it is reached."""
    sections, marks = _sections(tune, start, end), _marks_between(tune, start, end)
    ahead = [stretch for section in sections for stretch in section.with_repeats()]
    segnos = [mark.time for mark in marks if mark.kind == "segno"]
    for jump in marks:
        if jump.kind == "da capo":
            target = start
        elif jump.kind == "dal segno" and segnos and segnos[0] < jump.time:
            has_later_jump = any(m.kind == "dal segno" and m.time > jump.time for m in marks)
            target = segnos.pop(0) if len(segnos) > 1 and has_later_jump else segnos[0]
        else:
            continue
        reached = [index for index, (a, b) in enumerate(ahead) if a < jump.time <= b]
        if not reached:
            continue
        index = reached[-1]
        yield from (*ahead[:index], (ahead[index][0], jump.time))
        leave, land = _exit_and_landing(marks, jump, target)
        for section in sections:
            replayed = section.without_repeats([leave])
            yield from ((max(a, target), min(b, leave)) for a, b in replayed)
        ahead = _route_from([(jump.time, ahead[index][1]), *ahead[index + 1 :]], land)
    yield from ahead


def _exit_and_landing(marks: list[Mark], jump: Mark, target: Fraction) -> tuple[Fraction, Fraction]:
    """After `jump` goes back to `target`, the time when the replay stops (at a Fine or To Coda),
    and the time from which the tune then goes on."""
    passed = [mark for mark in marks if target < mark.time <= jump.time]
    fines = [mark.time for mark in passed if mark.kind == "fine"]
    # Many scores print the coda's own sign at the place to leave from.
    exits = [m.time for m in passed if m.kind == "to coda"]
    exits += [m.time for m in passed if m.kind == "coda" and m.time < jump.time]
    if fines and ("fine" in jump.text.lower() or not exits):
        return fines[-1], jump.time
    codas = [mark.time for mark in marks if mark.kind == "coda" and mark.time >= jump.time]
    return (exits[0], codas[0] if codas else jump.time) if exits else (jump.time, jump.time)


def _route_from(route: list[TimeRange], time: Fraction) -> list[TimeRange]:
    """The rest of the route, from when it first passes `time`."""
    for index, (start, end) in enumerate(route):
        if end > time:
            return [(max(start, time), end), *route[index + 1 :]]
    return []


def unfolded(tune: Tune) -> Tune:
    """The tune written out as it is played, with its bars numbered afresh."""
    route = playing_order(tune)
    headings = [mark for mark in tune.marks if mark.kind == "heading"]
    if route == [(tune.bars[0].start, tune.bars[-1].end)]:
        return replace(tune, signs=(), marks=tuple(headings), order=())
    bars = _unfolded_bars(tune, route, {mark.time for mark in headings})
    starts = accumulate((end - start for start, end in route), initial=bars[0].start)
    segments = [Segment(a, b, now - a) for (a, b), now in zip(route, starts, strict=False)]
    endings = {sign.time for sign in tune.signs if sign.kind.startswith("[")}
    return replace(
        tune,
        bars=bars,
        notes=notes_in_segments(tune.notes, segments),
        chords=_unfolded_chords(tune, segments, endings),
        backing=tuple(
            each._replace(notes=notes_in_segments(each.notes, segments)) for each in tune.backing
        ),
        words=tuple(_unfolded_words(tune, segments)),
        markings=markings_in(tune.markings, segments),
        tempo_changes=_unfolded_tempos(tune, segments, endings),
        signs=(),
        marks=tuple(
            mark._replace(time=_unfolded_time(segments, mark.time))
            for mark in headings
            if mark.time < tune.bars[-1].end
        ),
        order=(),
    )


def _unfolded_time(segments: list[Segment], time: Fraction) -> Fraction:
    """The time in the unfolded tune at which a written time is first reached."""
    return next((max(start, time) + shift for start, end, shift in segments if end > time), time)


def _unfolded_bars(
    tune: Tune, route: list[TimeRange], headings: set[Fraction]
) -> tuple[WrittenBar, ...]:
    """The bars along a route, renumbered. A short bar and a pick-up played after it are joined."""
    bars: list[WrittenBar] = []
    for start, end in route:
        for bar in tune.bars[index_at(tune.bars, start) : index_before(tune.bars, end) + 1]:
            length = min(bar.end, end) - max(bar.start, start)
            is_pick_up = not bar.number or bar.start < start
            after_jump = bool(bars) and bar.start <= start and start not in headings
            if after_jump and bars[-1].length + length <= bars[-1].metre.length:
                bars[-1] = bars[-1]._replace(length=bars[-1].length + length)
            else:
                bars.append(bar._replace(number=0 if is_pick_up else 1, length=length))
    first = tune.bars[0].start
    if route[0][0] != first or route[0][1] <= 0:  # What is played first is not written first.
        has_pick_up = not bars[0].number and len(bars) > 1
        first = -bars[0].length if has_pick_up else Fraction(0)
    times = accumulate((bar.length for bar in bars), initial=first)
    numbers = accumulate(bar.number for bar in bars)
    return tuple(
        bar._replace(number=number if bar.number else 0, start=time)
        for bar, number, time in zip(bars, numbers, times, strict=False)
    )


def notes_in_segments(
    notes: Iterable[WrittenNote], segments: Iterable[Segment]
) -> tuple[WrittenNote, ...]:
    """The notes within each segment, moved by its shift. Notes are cut at a segment's edges."""
    in_order = sorted(notes, key=lambda note: float(note.start))  # Floats sort much faster.
    reach = list(accumulate((note.end for note in in_order), max))
    return tuple(
        WrittenNote(start + segment.shift, min(end, segment.end) - start, note.pitch, note.spelling)
        for segment in segments
        for note in in_order[bisect_right(reach, segment.start) : segment.indices(in_order).stop]
        if (end := note.end) > (start := max(note.start, segment.start))
    )


def _unfolded_words(tune: Tune, segments: list[Segment]) -> Iterator[Syllable]:
    """The syllables as sung. Each pass of a bar takes its next verse; spare ones stay verses."""
    words = sorted(tune.words)
    verses: dict[int, set[int]] = defaultdict(set)
    for each in words:
        verses[index_at(tune.bars, each.start)].add(each.verse)
    by_segment = [words[segment.indices(words)] for segment in segments]
    passes, turns = Counter(each for sung in by_segment for each in sung), Counter[Syllable]()
    for segment, sung in zip(segments, by_segment, strict=True):
        for each in sung:
            in_bar = sorted(verses[index_at(tune.bars, each.start)])
            due = in_bar[turns[each] % len(in_bar) :: passes[each]]
            turns[each] += 1
            if each.verse in due:
                verse = due.index(each.verse) + 1
                yield each._replace(start=each.start + segment.shift, verse=verse)


def _unfolded_chords(
    tune: Tune, segments: list[Segment], endings: set[Fraction]
) -> tuple[ChordSymbol, ...]:
    """The chord symbols as played. Full bars before the first symbol have none on a repeat too."""
    written = {chord.start: chord for chord in tune.chords}
    opening = next((bar.start for bar in tune.bars if bar.number), tune.bars[0].start)
    silence = chord_symbol(opening, NO_CHORD)
    if written and min(written) > opening:
        written[opening] = silence
    changes = _unfolded_changes(written, segments, endings)
    in_play = dropwhile(lambda change: change[1] is silence, changes)
    return tuple(chord._replace(start=time) for time, chord in in_play)


def _unfolded_tempos(
    tune: Tune, segments: list[Segment], endings: set[Fraction]
) -> tuple[tuple[Fraction, float], ...]:
    opening = (tune.bars[0].start, tune.tempo or DEFAULT_TEMPO)
    in_play = _unfolded_changes(dict([opening, *tune.tempo_changes]), segments, endings)
    return tuple(now for was, now in pairwise([opening, *in_play]) if now[1] != was[1])


def _unfolded_changes(
    written: dict[Fraction, _Value], segments: list[Segment], endings: set[Fraction]
) -> list[tuple[Fraction, _Value]]:
    """Changes of chord or tempo, given by written time, at the times when they are played.

    A jump takes up the value that holds where it lands, unless it lands on one of the `endings`.
    """
    changes = sorted(written.items(), key=itemgetter(0))
    in_play: list[tuple[Fraction, _Value]] = []
    for segment in segments:
        places = segment.indices(changes)
        if places.start and segment.start not in written and segment.start not in endings:
            holding = changes[places.start - 1][1]
            if not in_play or in_play[-1][1] != holding:
                in_play.append((segment.start + segment.shift, holding))
        in_play += [(time + segment.shift, value) for time, value in changes[places]]
    return in_play
