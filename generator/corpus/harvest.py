"""Take the bars that are fit for training from one file."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from generator.errors import Unreadable
from generator.formats import registry as formats
from generator.formats.fitting import BEAT, Change, Line, group
from generator.formats.melody import choose_part
from generator.formats.score import Measure, Score
from generator.music.bar import shift_into_range, transpose

_SPOILERS = {
    Change.CUT: "longer than the metre",
    Change.PADDED: "incomplete",
    Change.CROWDED: "too quick for the ticks",
    Change.FOLDED: "wider than the model's range",
}


@dataclass
class Harvest:
    """Plain values only, since it is cached as JSON."""

    tunes: list[list[list[int]]] = field(default_factory=list)
    left_out: dict[str, dict[str, int]] = field(default_factory=dict)
    """Counts by "file", "tune" or "bar", and then by reason."""

    def leave_out(self, unit: str, reason: str, count: int = 1) -> None:
        reasons = self.left_out.setdefault(unit, {})
        reasons[reason] = reasons.get(reason, 0) + count


def harvest(path: Path) -> Harvest:
    result = Harvest()
    try:
        found, data = formats.load(path)
        with formats.blaming_the_file(found):
            entries = formats.entries(found, data)
    except Unreadable as error:
        result.leave_out("file", error.reason)
        return result
    for entry in entries:
        try:
            with formats.blaming_the_file(found):
                result.tunes.append(_bars(entry.parse(), result))
        except Unreadable as error:
            result.leave_out("tune" if len(entries) > 1 else "file", error.reason)
    if len(entries) > 1 and not result.tunes:
        result.leave_out("file", "none of its tunes could be used")
    return result


def _bars(score: Score, result: Harvest) -> list[list[int]]:
    line = Line(choose_part(score, None)[0])
    bars = []
    # A written rhythm that the ticks cannot hold would teach the model one that nobody wrote.
    spoilers = _SPOILERS | ({} if score.performed else {Change.SNAPPED: "off the ticks"})
    reasons: Counter[str] = Counter()
    for measures in phrase_groups(line):
        if measures[0].metre not in BEAT:
            reasons[f"in {measures[0].metre}"] += 1
            continue
        bar, changes = line.fit(measures)
        if not bar.notes:
            reasons["silent"] += 1
        elif spoilt := [reason for change, reason in spoilers.items() if change in changes]:
            reasons[spoilt[0]] += 1
        else:
            bars.append(transpose(bar.array, shift_into_range(bar)).tolist())
    if not bars:
        commonest = max(reasons, key=reasons.__getitem__, default="incomplete")
        raise Unreadable(f"its bars are {commonest}")
    for reason, count in reasons.items():
        result.leave_out("bar", reason, count)
    return bars


def phrase_groups(line: Line) -> Iterator[Sequence[Measure]]:
    """Pair measures afresh in each section, so that a fitted bar starts where a phrase does."""
    section: list[Measure] = []
    for measure in line.measures[line.opening() :]:
        leaves_ending = section and section[-1].first_ending and not measure.first_ending
        if measure.opens_section or leaves_ending:
            yield from group(section)
            section = []
        if measure.number:
            section.append(measure)
    yield from group(section)
