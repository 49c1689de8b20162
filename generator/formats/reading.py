"""Choose the bars that the user asked for from a file, and say what was done to them."""

import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import islice, takewhile
from pathlib import Path

from generator.errors import LatentPadsError, Unreadable
from generator.formats import registry as formats
from generator.formats.fitting import BEAT, Change, Line, group
from generator.formats.melody import choose_part
from generator.formats.score import Entry, Measure, Metre, Score
from generator.music.bar import HIGHEST, LOWEST, Bar, note_name, shift_into_range
from generator.music.tune import Tune
from generator.words import printable

_HOW_IT_FITS = {
    Metre(2, 2): "2/2 was read as 4/4.",
    Metre(2, 4): "Two bars of 2/4 fill each bar.",
    Metre(6, 8): "Two bars of 6/8 fill each bar: a dotted quarter is the beat, in triplets.",
    Metre(12, 8): "In 12/8 a dotted quarter is the beat, in triplets.",
}
# What programs write when the user has given no title, or a title that could not be decoded.
_PLACEHOLDER = re.compile(
    r"(untitled( score)?|title|(tempo|control|conductor|master)( track)?|track|inst|seq(uence)?)?"
    r"[\s\d-]*|.*\ufffd.*",
    re.I,
)
_METRES = f"The metres that fit are {', '.join(map(str, BEAT))}."


def read_tune(
    path: str | Path,
    *,
    track: int | None = None,
    tune: int | None = None,
    bar: int | None = None,
    bars: int = 1,
) -> Tune:
    """Read `bars` fitted bars of melody from a MIDI, ABC or MusicXML file.

    `track`, `tune` and `bar` count from 1. They default to the most melodic track of the first
    tune, from its first full bar with notes.

    >>> read_tune("reel.abc", bar=9, bars=4).numbers  # doctest: +SKIP
    (9, 10, 11, 12)
    """
    path = Path(path)
    if bars < 1:
        raise LatentPadsError(f"--bars must be at least 1, not {bars}.")
    try:
        found, data = formats.load(path)
        with formats.blaming_the_file(found):
            entries = formats.entries(found, data)
            score = _choose_tune(entries, tune).parse()
        part, changes = choose_part(score, track)
        line = Line(part)
        groups, remarks = _choose_bars(line, bar, bars)
        fitted, alterations = _fit(line, groups)
    except Unreadable as error:
        raise LatentPadsError(printable(f"Cannot read {path}: {error}")) from error
    if tune is None and len(entries) > 1:
        changes.insert(0, f"The first of {len(entries)} tunes was read; --tune picks another.")
    tempo, on_tempo = _tempo(score, groups)
    changes += [*part.changes, *remarks, *alterations, *on_tempo]
    return Tune(
        title=printable(path.stem if _PLACEHOLDER.fullmatch(score.title.strip()) else score.title),
        bars=tuple(fitted),
        numbers=tuple(measures[0].number for measures in groups),
        tempo=tempo,
        changes=tuple(map(printable, changes)),
    )


def _choose_tune(entries: list[Entry], tune: int | None) -> Entry:
    if tune is None:
        return entries[0]
    if 1 <= tune <= len(entries):
        return entries[tune - 1]
    for entry in entries:
        if entry.reference == tune:
            return entry
    held = f"tunes 1 to {len(entries)}" if len(entries) > 1 else "only tune 1"
    raise Unreadable(f"there is no tune {tune}", f"The file has {held}.")


def _choose_bars(
    line: Line, bar: int | None, count: int
) -> tuple[list[Sequence[Measure]], list[str]]:
    first = _first_full_bar(line) if bar is None else _numbered_bar(line, bar)
    if first.metre not in BEAT:
        raise Unreadable(f"bar {first.number} is in {first.metre}, which does not fit", _METRES)
    place = line.measures.index(first)
    onward = line.measures[place:]
    # A run that starts inside a first ending goes on to the end of it.
    within_ending = len(list(takewhile(lambda measure: measure.first_ending, onward)))
    played = onward[:within_ending]
    played += [each for each in onward[within_ending:] if each.number and not each.first_ending]
    while len(played) > 1 and not line.has_notes(played[-1]) and not line.is_held(played[-1]):
        played.pop()
    groups = list(islice(group(played), count))
    if misfit := next((each[0] for each in groups if each[0].metre not in BEAT), None):
        raise Unreadable(
            f"bar {misfit.number} is in {misfit.metre}, which does not fit",
            f"{_METRES} Ask for fewer --bars, or start at another --bar.",
        )

    remarks = []
    if bar is None and any(map(line.has_notes, line.measures[:place])):
        remarks.append(_why_skipped(line, first))
    spanned = onward[: onward.index(groups[-1][-1])]
    if any(measure.first_ending for measure in spanned[within_ending:]):
        remarks.append("Repeats are not played out, so first endings were left out.")
    if not all(measure.number for measure in spanned):
        remarks.append("A pick-up between two full bars was left out.")
    if len(groups) < count:
        remarks.append(f"The tune ends after {len(groups)} of the {count} bars asked for.")
    return groups, remarks


def _first_full_bar(line: Line) -> Measure:
    sounding = [each for each in line.measures[line.opening() :] if line.has_notes(each)]
    sounding = [each for each in sounding if each.number]
    if not sounding:
        raise Unreadable("there are no notes after the pick-up")
    fitting = [each for each in sounding if each.metre in BEAT]
    if not fitting:
        raise Unreadable(f"the tune is in {sounding[0].metre}, which does not fit", _METRES)
    full = next((each for each in fitting if each.full), None)
    if not full and len(line.measures) > 2:
        raise Unreadable(
            f"no bar has the length of a full bar of {fitting[0].metre}",
            "Check the metre and the note lengths, or take a bar as it is with --bar.",
        )
    return full or fitting[0]


def _numbered_bar(line: Line, number: int) -> Measure:
    for measure in line.measures:
        if measure.number == number > 0:
            return measure
    last = max(measure.number for measure in line.measures)
    held = f"bars 1 to {last}" if last > 1 else "only bar 1"
    raise Unreadable(f"there is no bar {number}", f"The tune has {held}.")


def _why_skipped(line: Line, first: Measure) -> str:
    skipped = [each for each in line.measures[: line.measures.index(first)] if line.has_notes(each)]
    misfits = [each.metre for each in skipped if each.number and each.metre not in BEAT]
    what = f"music in {misfits[0]}" if misfits else "pick-up"
    if not misfits and (len(skipped) > 1 or skipped[0].length > skipped[0].metre.length):
        what = "music that does not fill its bars"
    return f"The {what} before bar {first.number} was left out."


def _fit(line: Line, groups: list[Sequence[Measure]]) -> tuple[list[Bar], list[str]]:
    bars = []
    numbers: dict[str, list[str]] = defaultdict(list)
    for measures in groups:
        bar, changes = line.fit(measures)
        bars.append(bar)
        done = [change.value for change in Change if change in changes]
        if shift := shift_into_range(bar):
            done.append(
                f"the melody is moved {'up' if shift > 0 else 'down'} {abs(shift)} "
                f"semitone{'s' * (abs(shift) > 1)} into the model's range ({note_name(LOWEST)} to "
                f"{note_name(HIGHEST)}), and its variations are moved back"
            )
        for change in done:
            numbers[change].append(str(measures[0].number))
    if not any(bar.notes for bar in bars):
        sounding = [each.number for each in line.measures if each.number and line.has_notes(each)]
        later = [number for number in sounding if number > groups[0][0].number]
        advice = f"Try --bar {(later or sounding)[0]}." if sounding else ""
        raise Unreadable(f"no notes start in bar {groups[0][0].number}", advice)
    metres = dict.fromkeys(measures[0].metre for measures in groups)
    return bars, [_HOW_IT_FITS[metre] for metre in metres if metre in _HOW_IT_FITS] + [
        f"In bar{'s' * (len(where) > 1)} {', '.join(where)}, {change}."
        for change, where in numbers.items()
    ]


def _tempo(score: Score, groups: list[Sequence[Measure]]) -> tuple[float | None, list[str]]:
    """The speed at the start of the passage, or the first that the file gives if that is later."""
    if not score.tempos:
        return None, []
    first, last = groups[0][0], groups[-1][-1]
    since = max((time for time in score.tempos if time <= first.start), default=min(score.tempos))
    quarters = score.tempos[since]
    steady = all(
        speed == quarters for time, speed in score.tempos.items() if since < time < last.end
    )
    tempo = round(quarters / BEAT[first.metre], 2)
    return tempo, [] if steady else [f"The tempo changes, but was kept at its opening {tempo:g}."]
