"""Read the passage that the user asked for, and say what was chosen or assumed."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from fractions import Fraction
from itertools import accumulate, takewhile
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal, NamedTuple, TypedDict, TypeVar, Union, Unpack

from generator.arguments import BarCount, Between, Count, checked
from generator.errors import LatentPadsError, Unreadable
from generator.formats import registry
from generator.formats.melody import Line, choose_part, track_labels
from generator.formats.score import Barring, Entry, FileBar, Part, Score
from generator.music.chords import chord_symbol, is_unknown
from generator.music.form import (
    Segment,
    detours,
    notes_in_segments,
    repeats_from_the_start,
    section_ends,
)
from generator.music.key import Key
from generator.music.markings import PRIVATE, is_valid, kinds_in_words, markings_in, time_of
from generator.music.metre import Metre
from generator.music.passage import Origin, Passage
from generator.music.shape import ANY_METRE
from generator.music.slots import sounding, why_unvaried
from generator.music.tune import (
    DEFAULT_TEMPO,
    Backing,
    Excerpt,
    Mark,
    Marking,
    Sign,
    Syllable,
    Tune,
    WrittenBar,
    WrittenNote,
    event_at,
    index_at,
    index_before,
)
from generator.remarks import Kind, Remark, named_bars
from generator.words import printable

if TYPE_CHECKING:
    from pretty_midi import PrettyMIDI


Source = Union[str, Path, "PrettyMIDI"]
TuneNumber = Annotated[int, Between(0)]
Downbeat = Annotated[float, Between(0)]
# What programs write when the user has given no title, or a title that could not be decoded.
_PLACEHOLDER = re.compile(
    r"(untitled( score)?|title|music21 fragment)[\s\d-]*|.*\ufffd.*"
    r"|.*\.(midi?|mxl|(music)?xml|mscz|abc)",
    re.I,
)
# A MIDI file's title is the name of its first track, which a sequencer may have chosen.
_TRACK_NAME = re.compile(
    r"((tempo|control|conductor|master)( track)?|track|inst|seq(uence)?)?[\s\d-]*", re.I
)
_Value = TypeVar("_Value")


class Selection(TypedDict, total=False):
    """The options that choose music from a file. With them goes `bars`, whose default varies."""

    track: Count | None
    tune: TuneNumber | None
    bar: Count | None
    metre: Metre | str | None
    key: Key | str | None
    downbeat: Downbeat | None


FILES_READ: set[Path] = set()
"""Every file that `read_tune` has opened, so that a part of one is not saved over the whole."""


@checked
def read_tune(
    path: Source, *, bars: BarCount = 1, last_rests: bool = False, **selection: Unpack[Selection]
) -> Passage:
    """Read `bars` written bars of melody, or "all", from MIDI, ABC, MusicXML or a `PrettyMIDI`.

    `track`, `tune` and `bar` count from 1. They default to the most melodic track of the first
    tune, from its first full bar with notes. `metre`, `key` and `downbeat` overrule the file;
    `downbeat` is the time of the first full bar, in quarter notes from the start. Bars at the
    end that hold nothing but rests are left out, unless `last_rests` is True.

    >>> read_tune("reel.abc", bar=9, bars=4).numbers
    (9, 10, 11, 12)
    """
    is_path = isinstance(path, str | Path)
    name = str(path) if is_path else "the PrettyMIDI"
    with _errors_naming(name):
        data = registry.load(Path(path))[1] if is_path else registry.midi_bytes(path)
    if is_path:
        FILES_READ.add(Path(path).resolve())
    return read_bytes(data, name, bars=bars, last_rests=last_rests, **selection)


def read_bytes(
    data: bytes,
    name: str,
    *,
    bars: BarCount = "all",
    last_rests: bool = False,
    **selection: Unpack[Selection],
) -> Passage:
    """As `read_tune`, from the contents of a file called `name`, and by default the whole tune."""
    track, tune, bar = selection.get("track"), selection.get("tune"), selection.get("bar")
    metre, key, downbeat = selection.get("metre"), selection.get("key"), selection.get("downbeat")
    barring = Barring(
        None if metre is None else Metre.parse(str(metre)),
        None if downbeat is None else Fraction(downbeat).limit_denominator(960),
    )
    key = None if key is None else Key.parse(str(key))
    with _errors_naming(name):
        found = registry.identify(data, name, len(data))
        with registry.blaming_the_file(found):
            entries = registry.entries(found, data)
            entry = _choose_tune(entries, tune)
            score = entries[entry].parse(barring)
        passage, part, shift = _read_score(score, track, bar, bars, barring, key, last_rests)
    if bars == "all" and bar is None:
        origin = Origin(
            data,
            found.name,
            entry,
            part,
            shift,
            barring.metre,
            barring.downbeat,
            titles=tuple(printable(each.title) for each in entries),
            tracks=tuple(map(printable, track_labels(score))),
            track=sum(bool(each.notes) for each in score.parts[: part + 1]),
            key=key,
        )
        passage = replace(passage, origin=origin)
    if tune is None and len(entries) > 1:
        remark = Kind.FIRST_TUNE.remark(count=len(entries))
        passage = replace(passage, remarks=(remark, *passage.remarks))
    return replace(passage, remarks=(*_on_other_tune(entries, entry, tune), *passage.remarks))


def read_passage(score: Score) -> Passage:
    """The whole of a score that is already parsed."""
    return _read_score(score, None, None, "all", Barring(), None)[0]


@contextmanager
def _errors_naming(name: str) -> Iterator[None]:
    """Turn `Unreadable` into an error that names the file."""
    try:
        yield
    except Unreadable as error:
        raise LatentPadsError(printable(f"Cannot read {name}: {error}")) from error


def _choose_tune(entries: list[Entry], tune: int | None) -> int:
    """The index of the tune that `--tune` names: by position, or else by the file's own number."""
    if tune is None:
        return 0
    if 1 <= tune <= len(entries):
        return tune - 1
    for index, entry in enumerate(entries):
        if entry.reference == tune:
            return index
    held = f"tunes 1 to {len(entries)}" if len(entries) > 1 else "only tune 1"
    raise Unreadable(f"there is no tune {tune}", f"The file has {held}.")


def _on_other_tune(entries: list[Entry], entry: int, tune: int | None) -> list[Remark]:
    """A remark if the number given to `--tune` is also the `X:` number of another tune."""
    others = [index for index, each in enumerate(entries) if tune and each.reference == tune]
    if not others or entry in others:
        return []
    chosen, other = (
        f"X:{entries[i].reference} {entries[i].title}".strip() for i in (entry, others[0])
    )
    return [Kind.OTHER_TUNE.remark(asked=tune, chosen=chosen, other=other, position=others[0] + 1)]


class BesideMelody(NamedTuple):
    """The things that make a whole tune start before its melody, or end after it."""

    backing: Sequence[WrittenNote]
    chords: Sequence[Fraction]
    form: Sequence[Fraction]
    """The times of repeat signs, endings and marks, and the start if the music goes back there."""


class ChosenBars(NamedTuple):
    bars: list[WrittenBar]
    """At the passage's times, where the first full bar starts at 0."""
    segments: list[Segment]
    """The stretches of the file that the bars cover. A skipped first ending makes several."""
    remarks: list[Remark]

    def cut(self, notes: Iterable[WrittenNote]) -> tuple[WrittenNote, ...]:
        """The notes, or parts of notes, that sound within these bars, at the passage's times."""
        return notes_in_segments(notes, self.segments)

    def cut_words(self, words: Iterable[Syllable]) -> tuple[Syllable, ...]:
        in_order = sorted(words, key=lambda each: (each.start, each.verse))
        return tuple(
            each._replace(start=each.start + segment.shift, text=printable(each.text))
            for segment in self.segments
            for each in in_order[segment.indices(in_order)]
        )

    def in_force(self, changes: dict[Fraction, _Value]) -> dict[Fraction, _Value]:
        """Changes of chord or tempo, retimed. Each segment opens with the one in force."""
        kept: dict[Fraction, _Value] = {}
        times = sorted(changes)
        for start, end, shift in self.segments:
            for time in times[max(bisect_right(times, start) - 1, 0) : bisect_left(times, end)]:
                if time >= start or changes[time] != next(reversed(kept.values()), None):
                    kept[max(time, start) + shift] = changes[time]
        return kept


def choose_bars(
    line: Line, bar: int | None, count: int | Literal["all"], beside: BesideMelody
) -> ChosenBars:
    """`count` numbered bars with their pick-ups, from `bar` or else from the first with notes."""
    opening = line.opening()
    first = _index_of_bar(line, bar) if bar is not None else _first_to_vary(line, opening, count)
    last = max(first, index_before(line.bars, line.notes[-1].end))
    before = _lead_in(line, first, opening)
    remarks: list[Remark] = []
    if count == "all":
        if bar is None:
            before, last = (
                _introduction(line, first, before, beside),
                _last_index(line, last, beside),
            )
        run = [line.written_bar(each) for each in line.bars[first : last + 1]]
    else:
        run, remarks = _counted_bars(line, line.bars[first : last + 1], count)
    if bar is None and first != opening:
        remarks.insert(0, Kind.LATER_START.remark([run[0].number]))
    if not any(sounding(line.notes, each.start, each.end) for each in before + run):
        raise Unreadable(f"there are no notes in bar {run[0].number}", _advice(line, first))
    return _end_to_end(before, run, remarks)


def _index_of_bar(line: Line, number: int) -> int:
    for index, bar in enumerate(line.bars):
        if bar.number == number:
            return index
        if bar.stated_number == number and not bar.number:  # A pick-up comes with its bar.
            return next(i for i in range(index, len(line.bars)) if line.bars[i].number)
    numbers = [bar.number for bar in line.bars if bar.number]
    held = named_bars(numbers) if len(numbers) > 1 else f"only {named_bars(numbers)}"
    raise Unreadable(f"there is no bar {number}", f"The tune has {held}.")


def _first_to_vary(line: Line, opening: int, count: int | Literal["all"]) -> int:
    """The index of the bar to start from: `opening`, unless no bar of `count` could be varied."""
    if count == "all":
        return opening
    for index, bar in enumerate(line.bars[opening:], opening):
        if (
            bar.number
            and bar.full
            and not why_unvaried(line.notes, (line.written_bar(bar),), ANY_METRE)
        ):
            return opening if index < opening + count else index
    return opening


def _advice(line: Line, index: int) -> str:
    """A sentence that suggests the next bar with notes, looking from `index` on."""
    numbers = (bar.number for bar in line.bars[index:] + line.bars if line.struck_in(bar))
    return next((f"Try --bar {number}." for number in numbers if number), "")


def _lead_in(line: Line, first: int, opening: int) -> list[WrittenBar]:
    """The pick-up to the bar at index `first`, without the silent beats that pad it."""
    earlier = reversed(line.bars[:first])
    found = list(takewhile(lambda bar: first == opening or not bar.number, earlier))[::-1]
    while found and not line.struck_in(found[0]):
        del found[0]
    bars = [line.written_bar(bar)._replace(number=0) for bar in found]
    if found and found[0].number:
        note, end = line.struck_in(found[0])[0], found[0].end
        beats = accumulate(reversed(found[0].metre.beats))
        length = next((each for each in beats if end - each <= note.start), found[0].length)
        length = min(length, found[0].length)
        if length == found[0].metre.length:
            length = end - note.start
        bars[0] = bars[0]._replace(start=end - length, length=length)
    return bars


def _introduction(
    line: Line, first: int, lead_in: list[WrittenBar], beside: BesideMelody
) -> list[WrittenBar]:
    """The bars before index `first`, from where any part, chord or repeat begins."""
    entry = first - len(lead_in)
    start = lead_in[0].start if lead_in else line.bars[first].start
    chords = [time for time in beside.chords if time < line.bars[entry].start]
    since = min([start, *chords, *beside.form, *(note.start for note in beside.backing)])
    if since == start:
        return lead_in
    earlier = [line.written_bar(bar) for bar in line.bars[:entry] if bar.end > since]
    return earlier + [line.written_bar(bar)._replace(number=0) for bar in line.bars[entry:first]]


def _last_index(line: Line, last: int, beside: BesideMelody) -> int:
    """The index of the last bar that holds anything, given that of the melody's last bar."""
    end = max([line.bars[last].end, *beside.form, *(note.end for note in beside.backing)])
    chord = max(beside.chords, default=Fraction(0))
    return max(index_before(line.bars, end), index_at(line.bars, chord))


def _counted_bars(
    line: Line, onward: list[FileBar], count: int
) -> tuple[list[WrittenBar], list[Remark]]:
    """The first `count` numbered bars of `onward`, and remarks on any that were skipped.

    First endings are skipped, unless the bars start inside one.
    """
    within_ending = len(list(takewhile(lambda bar: bar.first_ending, onward)))
    run: list[WrittenBar] = []
    remarks: list[Remark] = []
    numbered = 0
    for index, bar in enumerate(onward):
        if numbered == count:
            break
        if not bar.first_ending or index < within_ending:
            run.append(line.written_bar(bar))
            numbered += 1 if bar.number else 0
            continue
        remarks = [Kind.ENDINGS_SKIPPED.remark()]
        if bar.before_ending:
            run.append(line.written_bar(bar)._replace(number=0, length=bar.before_ending))
    while not run[-1].number and numbered == count:
        run.pop()
    if numbered < count:
        remarks.append(Kind.TUNE_ENDS.remark(found=numbered, asked=count))
    return run, remarks


def _end_to_end(
    before: list[WrittenBar], run: list[WrittenBar], remarks: list[Remark]
) -> ChosenBars:
    """Lay the bars end to end, with the first of `run` at time zero."""
    now = -sum((bar.length for bar in before), Fraction(0))
    bars: list[WrittenBar] = []
    segments: list[Segment] = []
    for bar in before + run:
        follows_on = bool(segments) and segments[-1].end == bar.start
        if follows_on:
            segments[-1] = segments[-1]._replace(end=bar.end)
        else:
            segments.append(Segment(bar.start, bar.end, now - bar.start))
        # What two endings share of a bar joins the rest of it.
        shared = bars[-1] if bars and not follows_on and not bars[-1].number else None
        if shared and shared.length + bar.length <= bar.metre.length:
            bars[-1] = bar._replace(start=shared.start, length=shared.length + bar.length)
        else:
            bars.append(bar._replace(start=now))
        now += bar.length
    return ChosenBars(bars, segments, remarks)


def _read_score(
    score: Score,
    track: int | None,
    bar: int | None,
    bars: BarCount,
    barring: Barring,
    key: Key | None,
    last_rests: bool = False,
) -> tuple[Passage, int, Fraction]:
    """The passage, the melody's index among the parts, and the shift from file times."""
    part, on_track = choose_part(score, track)
    line = Line(score, part, barring, key)
    backing = _backing(score, part, line)
    form = [sign.time for sign in part.signs if sign.kind != "||"] + [m.time for m in score.marks]
    if repeats_from_the_start(part.signs) or any(mark.kind == "da capo" for mark in score.marks):
        form.append(line.bars[0].start)  # So any rests that pad the pick-up are played again.
    if last_rests and bars == "all":
        form.append(line.bars[-1].end)
    beside = BesideMelody(
        [note for each in backing for note in each.notes], list(score.chords), form
    )
    chosen = choose_bars(line, bar, bars, beside)
    singer = _singer(score, part, line)
    start, end, shift = chosen.segments[0]
    tempo, tempo_changes = _tempos(score, chosen)
    cut_backing = (each._replace(notes=chosen.cut(each.notes)) for each in backing)
    tune = Tune(
        title=_title(score),
        bars=tuple(chosen.bars),
        notes=chosen.cut(line.notes),
        tempo=tempo,
        chords=tuple(chord_symbol(*each) for each in chosen.in_force(score.chords).items()),
        backing=tuple(each for each in cut_backing if each.notes),
        program=part.program,
        composer=" ".join(printable(score.composer).split()),
        words=chosen.cut_words(singer.words),
        tempo_changes=tempo_changes,
        staff=part.staff,
        swing=score.swing,
    )
    is_whole = bars == "all" and bar is None
    markings = [*part.markings, *(each for each in score.texts if each.time < end or not is_whole)]
    if is_whole:
        markings = [_within(each, start, end, line.notes[-1].start) for each in markings]
    markings = [_printable(each) for each in sorted(markings, key=time_of) if is_valid(each)]
    tune = replace(tune, markings=markings_in(markings, chosen.segments))
    extras = score.extras.union(*(each.extras for each in score.parts))
    if any(each.words for each in score.parts if each is not singer):
        extras.add("the other parts' words")
    if any(each.markings for each in score.parts if each is not part):
        extras.add("the other parts' marks")
    if is_whole:
        extras.update(f"the last {kind}" for kind in kinds_in_words(markings[len(tune.markings) :]))
        after = [row for each in score.texts if each.time >= end for row in each.name.split("\n")]
        signs = (Sign(time + shift, kind) for time, kind in part.signs if start <= time <= end)
        marks = (Mark(time + shift, kind, printable(text)) for time, kind, text in score.marks)
        in_order = sorted(dict.fromkeys(marks), key=lambda mark: mark.time)
        tune = replace(
            tune,
            signs=tuple(signs),
            marks=tuple(in_order),
            order=score.order,
            more_words=tuple(map(printable, [*score.more_words, *after])),
        )
    else:
        tune = replace(tune, excerpt=_excerpt(score, part, line, chosen))
        if any(start < time <= chosen.segments[-1].end for time in form):
            extras.add("the repeats and jumps")
    remarks = [*on_track, *part.remarks, *_on_assumptions(part, line, chosen, key), *chosen.remarks]
    remarks += _on_lower_notes(line, chosen) + _on_silent_chords(tune)
    passage = Passage(
        tune,
        tuple(remarks),
        extras=frozenset(extras),
        title_names_a_track=score.title_names_a_track,
    )
    return passage, [each is part for each in score.parts].index(True), shift


def _within(marking: Marking, start: Fraction, end: Fraction, last_onset: Fraction) -> Marking:
    """A marking that stands before the tune's first bar or after its last, moved into the tune."""
    if marking.time >= end and marking.kind != "grace":
        return marking._replace(time=last_onset)
    return marking._replace(time=start) if marking.time < start else marking


def _printable(marking: Marking) -> Marking:
    if marking.kind not in PRIVATE:
        return marking
    return marking._replace(name="\n".join(map(printable, marking.name.split("\n"))))


def _singer(score: Score, melody: Part, line: Line) -> Part:
    """The part that has the melody's words. A hymn may print them under the alto."""
    starts = {note.start for note in line.notes}
    sharing = (
        part
        for part in score.parts
        if sum(each.start in starts for each in part.words) > 0.9 * len(part.words)
    )
    return melody if melody.words else next(sharing, melody)


def _excerpt(score: Score, part: Part, line: Line, chosen: ChosenBars) -> Excerpt:
    """What the chosen bars need to know of the whole tune: the pitches around them, and closes."""
    bars, notes = tuple(map(line.written_bar, line.bars)), tuple(line.notes)
    whole = Tune("", bars, notes, signs=tuple(part.signs), marks=tuple(score.marks))
    ends, (came_from, goes_to) = section_ends(whole), detours(whole)
    first, last = chosen.segments[0].start, chosen.segments[-1].end
    before = [note.pitch for note in notes if note.start < came_from.get(first, first)]
    after = (note.pitch for note in notes if note.end > goes_to.get(last, last))
    return Excerpt(
        before[-1] if before else None,
        next(after, None),
        tuple(t + shift for start, end, shift in chosen.segments for t in ends if start < t <= end),
    )


def _title(score: Score) -> str:
    """The score's title, or "" if a program made it up."""
    title = score.title.strip()
    made_up = _PLACEHOLDER.fullmatch(title) or (score.performed and _TRACK_NAME.fullmatch(title))
    return "" if made_up else printable(title)


def _backing(score: Score, melody: Part, line: Line) -> list[Backing]:
    others = [part for part in score.parts if part is not melody]
    tracks = [Backing("Accompaniment", melody.program, False, (*line.under, *melody.under))]
    tracks += [
        Backing(printable(p.name), p.program, p.drums, (*p.notes, *p.under), p.staff)
        for p in others
    ]
    return [track for track in tracks if track.notes]


def _on_assumptions(part: Part, line: Line, chosen: ChosenBars, key: Key | None) -> list[Remark]:
    remarks: list[Remark] = []
    if line.assumed_metre:
        remarks.append(Kind.METRE_ASSUMED.remark(found=line.assumed_metre))
    unsigned = {bar.number for bar in line.bars if bar.number and not bar.key}
    if not key and (keys := [bar.key for bar in chosen.bars if bar.number in unsigned]):
        remarks.append(Kind.KEY_ESTIMATED.remark(keys=tuple(dict.fromkeys(keys))))
    if part.staff.transposition:
        remarks.append(Kind.TRANSPOSING_PART.remark(semitones=part.staff.transposition))
    return remarks


def _on_lower_notes(line: Line, chosen: ChosenBars) -> list[Remark]:
    bars = {event_at(chosen.bars, note.start) for note in chosen.cut(line.under)}
    numbers = sorted(bar.number for bar in bars if bar.number)
    return [Kind.LOWER_NOTES.remark(numbers)] if numbers else []


def _on_silent_chords(tune: Tune) -> list[Remark]:
    texts = [*dict.fromkeys(f"'{each.text}'" for each in tune.chords if is_unknown(each))]
    if len(texts) > 9:
        texts[8:] = [f"{len(texts) - 8} more"]
    return [Kind.UNKNOWN_CHORDS.remark(symbols=tuple(texts))] if texts else []


def _tempos(
    score: Score, chosen: ChosenBars
) -> tuple[float | None, tuple[tuple[Fraction, float], ...]]:
    """The opening tempo, and each later change. A tempo stated in the first full bar opens it."""
    if not score.tempos:
        return None, ()
    first, opening = min(score.tempos), next(bar for bar in chosen.bars if bar.start >= 0)
    is_given = first + chosen.segments[0].shift < opening.end
    from_start = {Fraction(0): score.tempos[first] if is_given else DEFAULT_TEMPO} | score.tempos
    speeds = [(time, round(speed, 3)) for time, speed in chosen.in_force(from_start).items()]
    tempo = [speed for time, speed in speeds if time <= 0][-1]
    before = [tempo, *(speed for _, speed in speeds)]
    changes = tuple(now for now, was in zip(speeds, before, strict=False) if now[1] != was)
    return tempo if is_given else None, changes
