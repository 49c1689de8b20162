"""The order in which a tune is played: repeats, endings, jumps and parts.

After a D.C. or D.S. no repeat is taken until the music is new again. Each heading starts a piece
with a form of its own.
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
    place_at,
    place_until,
)

Stretch = tuple[Fraction, Fraction]
_Value = TypeVar("_Value")

_JUMPS = ("da capo", "dal segno")
CLOSING_MARKS = ("to coda", "fine", *_JUMPS)
"""These act on the music before them, and the other kinds on the music after."""
USUAL_WORDS = {"to coda": "To Coda", "fine": "Fine", "da capo": "D.C.", "dal segno": "D.S."}
MOST_JUMPS, MOST_BARS_PLAYED = 100, 40_000

_WORDS: dict[MarkKind, str] = {
    "da capo": r"(d\.? ?c\b|da ?capo).*",
    "dal segno": r"(d\.? ?s\b|da?l ?segno|dal 𝄋).*",
    "to coda": r"(to|al|alla|da) ?(the )?(coda|𝄌)\W*",
    "coda": r"(𝄌 ?)?coda\W*|𝄌",
    "segno": r"segno|𝄋",
    "fine": r"fine\W*",
}


def read_mark(time: Fraction, text: str) -> Mark | None:
    """The jump or target that these words name, if any.

    >>> read_mark(Fraction(8), "D.S. al Fine").kind
    'dal segno'
    """
    plain = " ".join(text.split())
    for kind, pattern in _WORDS.items():
        # `D C` and `Dc` are likelier to be chords.
        if re.fullmatch(pattern, plain.strip("()"), re.I) and not re.match("D C|Dc|Ds", plain):
            return Mark(time, kind, plain)
    return None


def section_ends(tune: Tune) -> tuple[Fraction, ...]:
    """In order, the times at which a section or the melody ends. A pick-up is not a section."""
    if tune.excerpt:
        return tune.excerpt.section_ends
    closes = {time for time, kind in tune.signs if kind.startswith(":")}
    closes |= {mark.time for mark in tune.marks if mark.kind in ("fine", *_JUMPS)}
    closes |= {tune.bars[-1].end, *(_bar_until(tune, note.end).end for note in tune.notes[-1:])}
    divides = {time for time, kind in tune.signs if kind in ("|:", "||")}
    divides |= {mark.time for mark in tune.marks if mark.kind in ("part", "heading")}
    entry = tune.notes[0].start if tune.notes else tune.bars[0].start
    ends = [next((bar.start for bar in tune.bars if bar.end > entry), entry)]
    for time in sorted(closes | divides):
        if time > ends[-1] and (
            time in closes or time - ends[-1] >= _bar_until(tune, time).metre.length
        ):
            ends.append(time)
    return tuple(ends[1:])


def _bar_until(tune: Tune, time: Fraction) -> WrittenBar:
    return tune.bars[place_until(tune.bars, time)]


def played(tune: Tune) -> list[Stretch]:
    """The stretches of written time, in playing order. None starts where the one before ends."""
    start, end = tune.bars[0].start, tune.bars[-1].end
    if sum(mark.kind in _JUMPS for mark in tune.marks) > MOST_JUMPS:
        raise LatentPadsError(f"The tune is over the limit of {MOST_JUMPS} jumps.")
    headings = {mark.time for mark in tune.marks if mark.kind == "heading"}
    route: list[Stretch] = []
    count = 0
    for piece in pairwise(sorted({start, end, *headings})):
        for since, until in _piece(tune, *piece):
            if since >= until:
                continue
            count += place_until(tune.bars, until) - place_at(tune.bars, since) + 1
            if count > MOST_BARS_PLAYED:
                raise LatentPadsError(
                    f"With its repeats, the tune is over the limit of {MOST_BARS_PLAYED:,} bars."
                )
            if route and route[-1][1] == since:
                since = route.pop()[0]
            route.append((since, until))
    return route


class Detours(NamedTuple):
    """The bar lines that are never played straight through, such as that between two endings."""

    came_from: dict[Fraction, Fraction]
    """By the time at which a jump lands, the time that it left."""
    goes_to: dict[Fraction, Fraction]
    """By the time at which a jump leaves, the time at which it lands."""


def detours(tune: Tune) -> Detours:
    try:
        route = played(tune)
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
    """Whether the first repeat has no opening sign."""
    repeats = sorted((time, kind == "|:") for time, kind in signs if kind != "||")
    return bool(repeats) and not repeats[0][1]


def has_jumps_in_a_set(tune: Tune) -> bool:
    """Other programs know no headings: their D.C. and Fine would cover all of the pieces."""
    is_set = any(mark.kind == "heading" and mark.time > tune.bars[0].start for mark in tune.marks)
    return is_set and any(mark.kind in _JUMPS for mark in tune.marks)


def _piece(tune: Tune, start: Fraction, end: Fraction) -> Iterator[Stretch]:
    """Whatever comes before the first part is an introduction."""
    labels = [mark for mark in _marks(tune, start, end) if mark.kind == "part"]
    ends = [*(mark.time for mark in labels[1:]), end]
    parts: dict[str, Stretch] = {}
    for mark, until in zip(labels, ends, strict=False):
        parts.setdefault(mark.text, (mark.time, until))
    order = [label for label in tune.order if label in parts]
    if not order:
        yield from _with_jumps(tune, start, end)
        return
    yield from _with_jumps(tune, start, labels[0].time)
    routes = {label: list(_with_jumps(tune, *parts[label])) for label in set(order)}
    for label in order:
        yield from routes[label]


def _marks(tune: Tune, start: Fraction, end: Fraction) -> list[Mark]:
    return [
        mark
        for mark in sorted(tune.marks, key=itemgetter(0))
        if start <= mark.time <= end and mark.time != (start if mark.kind in CLOSING_MARKS else end)
    ]


class _Ending(NamedTuple):
    numbers: set[int]
    stretch: Stretch


@dataclass
class _Section:
    """Music that is played some number of times, and the endings that follow it."""

    start: Fraction
    end: Fraction
    times: int = 1
    endings: list[_Ending] = field(default_factory=list)

    def in_full(self) -> Iterator[Stretch]:
        for turn in range(1, self.times + 1):
            yield self.start, self.end
            yield from [each.stretch for each in self.endings if turn in each.numbers][:1]

    def once(self, exits: list[Fraction]) -> Iterator[Stretch]:
        """By the last ending, or by one that holds a way out."""
        yield self.start, self.end
        stretches = [each.stretch for each in self.endings]
        with_exit = [each for each in stretches if any(each[0] < t <= each[1] for t in exits)]
        yield from (
            with_exit[-1:] or [e.stretch for e in self.endings if self.times in e.numbers][:1]
        )


def _sections(tune: Tune, start: Fraction, end: Fraction) -> list[_Section]:
    """A repeat with no opening sign goes back to the end of the one before, or to the start."""
    signs: dict[Fraction, set[str]] = defaultdict(set, {end: {"|:"}})
    for time, kind in tune.signs:
        if start <= time <= end and time != (end if kind.startswith("[") else start):
            signs[time].add(kind)
    for time in _fresh_starts(tune, start, end):
        if not any(kind.startswith("[") for kind in signs[time]):
            signs[time].add("|:")
    sections: list[_Section] = []
    section = _Section(start, start)
    numbers: set[int] = set()  # Those of the ending that is open.
    since = start
    for time, kinds in sorted(signs.items()):
        opening = {int(n) for kind in kinds if kind[0] == "[" for n in kind[1:].split(",")}
        times = max(kind.count(":") + 1 if kind[0] == ":" else 1 for kind in kinds)
        if numbers and section.endings and (1 in opening or (times > 1 and not opening)):
            # The last ending ran on into a section with a repeat of its own.
            first, last = section.endings[0].stretch
            if (cut := _bar_until(tune, since + last - first).end) < time:
                section.endings.append(_Ending(numbers, (since, cut)))
                section.times = max(section.times, *numbers)
                sections.append(section)
                section, numbers = _Section(cut, cut), set()
        # A double bar line closes the last ending, but may stand inside the first.
        if numbers and (opening or kinds != {"||"} or section.endings):
            section.endings.append(_Ending(numbers, (since, time)))
            alone = len(section.endings) == 1 and times > 1
            section.times = max(section.times, max(numbers) + alone)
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


def _fresh_starts(tune: Tune, start: Fraction, end: Fraction) -> list[Fraction]:
    """No repeat reaches back over a D.C. or D.S., or out of the coda."""
    marks = _marks(tune, start, end)
    jumps = [mark.time for mark in marks if mark.kind in _JUMPS]
    return jumps and jumps + [m.time for m in marks if m.kind == "coda" and m.time > jumps[0]]


def _with_jumps(tune: Tune, start: Fraction, end: Fraction) -> Iterator[Stretch]:
    """A jump is taken the last time that it is reached, and once."""
    sections, marks = _sections(tune, start, end), _marks(tune, start, end)
    whole = [stretch for section in sections for stretch in section.in_full()]
    segnos = [mark.time for mark in marks if mark.kind == "segno"]
    ahead = whole
    for jump in marks:
        if jump.kind == "da capo":
            target = start
        elif jump.kind == "dal segno" and segnos and segnos[0] < jump.time:
            target = segnos.pop(0) if segnos[1:] and _more_to_come(marks, jump) else segnos[0]
        else:
            continue
        reached = [place for place, (a, b) in enumerate(ahead) if a < jump.time <= b]
        if not reached:
            continue
        place = reached[-1]
        yield from (*ahead[:place], (ahead[place][0], jump.time))
        leave, land = _way_out(marks, jump, target)
        for section in sections:
            yield from ((max(a, target), min(b, leave)) for a, b in section.once([leave]))
        ahead = _from([(jump.time, ahead[place][1]), *ahead[place + 1 :]], land)
    yield from ahead


def _more_to_come(marks: list[Mark], jump: Mark) -> bool:
    return any(mark.kind == "dal segno" and mark.time > jump.time for mark in marks)


def _way_out(marks: list[Mark], jump: Mark, target: Fraction) -> Stretch:
    """Where the music that is played again is left, and where the tune goes on."""
    passed = [mark for mark in marks if target < mark.time <= jump.time]
    fines = [mark.time for mark in passed if mark.kind == "fine"]
    # Many scores print the coda's own sign at the place to leave from.
    exits = [m.time for m in passed if m.kind == "to coda"]
    exits += [m.time for m in passed if m.kind == "coda" and m.time < jump.time]
    if fines and ("fine" in jump.text.lower() or not exits):
        return fines[-1], jump.time
    codas = [mark.time for mark in marks if mark.kind == "coda" and mark.time >= jump.time]
    return (exits[0], codas[0] if codas else jump.time) if exits else (jump.time, jump.time)


def _from(route: list[Stretch], time: Fraction) -> list[Stretch]:
    for place, (start, end) in enumerate(route):
        if end > time:
            return [(max(start, time), end), *route[place + 1 :]]
    return []


def unfolded(tune: Tune) -> Tune:
    """The tune written out as it is played, with its bars numbered afresh."""
    route = played(tune)
    headings = [mark for mark in tune.marks if mark.kind == "heading"]
    if route == [(tune.bars[0].start, tune.bars[-1].end)]:
        return replace(tune, signs=(), marks=tuple(headings), order=())
    bars = _bars(tune, route, {mark.time for mark in headings})
    starts = accumulate((end - start for start, end in route), initial=bars[0].start)
    legs = [Leg(start, end, now - start) for (start, end), now in zip(route, starts, strict=False)]
    endings = {sign.time for sign in tune.signs if sign.kind.startswith("[")}
    return replace(
        tune,
        bars=bars,
        notes=notes_in(tune.notes, legs),
        chords=_chords(tune, legs, endings),
        backing=tuple(each._replace(notes=notes_in(each.notes, legs)) for each in tune.backing),
        words=tuple(_words(tune, legs)),
        tempo_changes=_tempo_changes(tune, legs, endings),
        signs=(),
        marks=tuple(
            mark._replace(time=_first_reached(legs, mark.time))
            for mark in headings
            if mark.time < tune.bars[-1].end
        ),
        order=(),
    )


class Leg(NamedTuple):
    """One stretch of a route through a tune, and what to add to its times to put it in place."""

    start: Fraction
    end: Fraction
    shift: Fraction

    def places(self, events: Sequence[tuple[Fraction, *tuple[object, ...]]]) -> slice:
        """Which of these, in order of time, start within it."""
        return slice(*(bisect_left(events, time, key=itemgetter(0)) for time in self[:2]))


def _first_reached(legs: list[Leg], time: Fraction) -> Fraction:
    return next((max(leg.start, time) + leg.shift for leg in legs if leg.end > time), time)


def _bars(tune: Tune, route: list[Stretch], headings: set[Fraction]) -> tuple[WrittenBar, ...]:
    """A short bar and the pick-up that is played after it make one bar."""
    bars: list[WrittenBar] = []
    for start, end in route:
        for bar in tune.bars[place_at(tune.bars, start) : place_until(tune.bars, end) + 1]:
            length = min(bar.end, end) - max(bar.start, start)
            leads_in = not bar.number or bar.start < start
            after_jump = bool(bars) and bar.start <= start and start not in headings
            if after_jump and bars[-1].length + length <= bars[-1].metre.length:
                bars[-1] = bars[-1]._replace(length=bars[-1].length + length)
            else:
                bars.append(bar._replace(number=int(not leads_in), length=length))
    first = tune.bars[0].start
    if route[0][0] != first or route[0][1] <= 0:  # It opens with other music than is written.
        has_pick_up = not bars[0].number and len(bars) > 1
        first = -bars[0].length if has_pick_up else Fraction(0)
    times = accumulate((bar.length for bar in bars), initial=first)
    numbers = accumulate(bar.number for bar in bars)
    return tuple(
        bar._replace(number=bar.number and number, start=time)
        for bar, number, time in zip(bars, numbers, times, strict=False)
    )


def notes_in(notes: Iterable[WrittenNote], legs: Iterable[Leg]) -> tuple[WrittenNote, ...]:
    """One that is held over a jump is cut there, and one that is jumped into is struck."""
    in_order = sorted(notes, key=lambda note: float(note.start))  # Floats sort much faster.
    reach = list(accumulate((note.end for note in in_order), max))
    return tuple(
        WrittenNote(start + leg.shift, min(end, leg.end) - start, note.pitch, note.spelling)
        for leg in legs
        for note in in_order[bisect_right(reach, leg.start) : leg.places(in_order).stop]
        if (end := note.end) > (start := max(note.start, leg.start))
    )


def _words(tune: Tune, legs: list[Leg]) -> Iterator[Syllable]:
    """Each time through a bar takes its next verse. Those left over become the later verses."""
    words = sorted(tune.words)
    verses: dict[int, set[int]] = defaultdict(set)
    for each in words:
        verses[place_at(tune.bars, each.start)].add(each.verse)
    passed = [words[leg.places(words)] for leg in legs]
    times, turns = Counter(each for sung in passed for each in sung), Counter[Syllable]()
    for leg, sung in zip(legs, passed, strict=True):
        for each in sung:
            here = sorted(verses[place_at(tune.bars, each.start)])
            due = here[turns[each] % len(here) :: times[each]]
            turns[each] += 1
            if each.verse in due:
                yield each._replace(start=each.start + leg.shift, verse=due.index(each.verse) + 1)


def _chords(tune: Tune, legs: list[Leg], endings: set[Fraction]) -> tuple[ChordSymbol, ...]:
    """Full bars that come before the first symbol have no chord the second time either."""
    written = {chord.start: chord for chord in tune.chords}
    opening = next((bar.start for bar in tune.bars if bar.number), tune.bars[0].start)
    silence = chord_symbol(opening, NO_CHORD)
    if written and min(written) > opening:
        written[opening] = silence
    heard = dropwhile(lambda each: each[1] is silence, _as_heard(written, legs, endings))
    return tuple(chord._replace(start=time) for time, chord in heard)


def _tempo_changes(
    tune: Tune, legs: list[Leg], endings: set[Fraction]
) -> tuple[tuple[Fraction, float], ...]:
    opening = (tune.bars[0].start, tune.tempo or DEFAULT_TEMPO)
    heard = _as_heard(dict([opening, *tune.tempo_changes]), legs, endings)
    return tuple(now for was, now in pairwise([opening, *heard]) if now[1] != was[1])


def _as_heard(
    written: dict[Fraction, _Value], legs: list[Leg], endings: set[Fraction]
) -> list[tuple[Fraction, _Value]]:
    """A jump takes up the chord or speed that holds where it lands. An ending just carries on."""
    changes = sorted(written.items(), key=itemgetter(0))
    heard: list[tuple[Fraction, _Value]] = []
    for leg in legs:
        places = leg.places(changes)
        if places.start and leg.start not in written and leg.start not in endings:
            holding = changes[places.start - 1][1]
            if not heard or heard[-1][1] != holding:
                heard.append((leg.start + leg.shift, holding))
        heard += [(time + leg.shift, value) for time, value in changes[places]]
    return heard
