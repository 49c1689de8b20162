"""`inspect`: what would be read from a file, as data and as text."""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import accumulate, cycle, takewhile
from typing import Any, Unpack

from generator.arguments import BarCount, checked
from generator.formats.reader import Selection, Source, read_tune
from generator.music.attributes import ATTRIBUTES, measure
from generator.music.bar import Bar, tick_times
from generator.music.key import Key
from generator.music.metre import metre_and_bars
from generator.music.passage import Passage
from generator.music.slots import Unvaried, slot_remarks, sounding, written_notes
from generator.music.tune import WrittenBar, WrittenNote
from generator.remarks import COMMAND

_COLUMNS_PER_QUARTER, _MOST_COLUMNS = 12, 96


@dataclass(frozen=True)
class Inspection:
    passage: Passage

    @property
    def changes(self) -> list[str]:
        """What was chosen or assumed, what stays as written, and what a model sees differently."""
        return COMMAND.sentences([*self.passage.remarks, *slot_remarks(self.passage.view.groups)])

    def as_data(self) -> dict[str, Any]:
        """What `inspect --json` prints."""
        tune = self.passage.tune
        on_ticks = dict(zip(self.passage.numbers, self.passage.bars, strict=True))
        bars = []
        for group in self.passage.view.groups:
            if group.start < 0:
                continue
            bar = on_ticks.get(group.number)
            data = {
                "number": group.number,
                "onsets": [[note.start, note.pitch] for note in bar.notes] if bar else [],
                "attributes": _attributes(bar) if bar else {},
                "metre": str(group.metre),
                "key": str(group.key),
            }
            if isinstance(group, Unvaried):
                data["stays_as_written"] = COMMAND.clause(group.reason)
            bars.append(data)
        melody = {
            "metre": str(tune.first_bar.metre),
            "key": str(tune.first_bar.key),
            "notes": [[_plain(note.start), _plain(note.length), note.pitch] for note in tune.notes],
        }
        chords = [[_plain(chord.start), chord.text] for chord in tune.chords]
        return {"bars": bars, "changes": self.changes, "melody": melody, "chords": chords}

    def as_text(self) -> str:
        """What `inspect` prints."""
        tune, tempo = self.passage.tune, self.passage.tempo
        facts = [tune.title, str(tune.first_bar.metre), str(tune.first_bar.key)]
        blocks = [", ".join(filter(None, facts)) + (f", at {tempo:.4g} bpm" if tempo else "")]
        on_ticks = {slot.start: slot.bar for slot in self.passage.view.slots}
        for before, bar in zip((tune.bars[0], *tune.bars), tune.bars, strict=False):
            lines = [
                _heading(bar, before),
                written_roll(bar, sounding(tune.notes, bar.start, bar.end)),
            ]
            if seen := on_ticks.get(bar.start):
                values = _attributes(seen).items()
                lines.append(", ".join(f"{name} {round(value, 2):g}" for name, value in values))
            blocks.append("\n".join(lines))
        return "\n\n".join(filter(None, [*blocks, "\n".join(self.changes)]))


@checked
def inspect(path: Source, *, bars: BarCount = 1, **selection: Unpack[Selection]) -> Inspection:
    """What `build` and `vary` would read from a file. The options are those of `read_tune`.

    >>> inspect("reel.abc", bars="all").as_data()["melody"]["metre"]
    '4/4'
    """
    return Inspection(read_tune(path, bars=bars, **selection))


def text_roll(bar: Bar) -> str:
    """A bar of ticks as a piano roll in text, with a row for each pitch that it uses."""
    times = tick_times(bar.metre)
    written = WrittenBar(1, times[0], times[-1], metre_and_bars(bar.metre)[0], bar.key or Key(0))
    return written_roll(written, written_notes(bar, times))


def written_roll(bar: WrittenBar, notes: Sequence[WrittenNote]) -> str:
    """A written bar's notes as a piano roll in text. A pick-up shows its metre's last beats."""
    scale = min(Fraction(_COLUMNS_PER_QUARTER), _MOST_COLUMNS / bar.length)
    width = max(int(bar.length * scale), 1)
    origin = bar.start if bar.number else bar.end - max(bar.metre.length, bar.length)

    def column(time: Fraction) -> int:
        return min(max(int((time - bar.start) * scale), 0), width)

    ruler, empty = [" "] * width, [" "] * width
    beats = accumulate(cycle(bar.metre.beats), initial=origin)
    for count, time in enumerate(takewhile(lambda time: time < bar.end, beats), 1):
        if time >= bar.start and (left := column(time)) < width:
            ruler[left : left + len(str(count))], empty[left] = str(count), "."
    rows = {(note.pitch, bar.key.name(note.pitch, note.spelling)): list(empty) for note in notes}
    for note in notes:
        start = min(column(note.start), width - 1)
        drawn = ("#" if note.start >= bar.start else "=").ljust(column(note.end) - start, "=")
        row = rows[note.pitch, bar.key.name(note.pitch, note.spelling)]
        row[start : start + len(drawn)] = drawn
    lines = [f"{row[1]:>4} |{''.join(rows[row])}|" for row in sorted(rows, reverse=True)]
    return "\n".join([f"beat  {''.join(ruler)}".rstrip(), *(lines or ["      (silence)"])])


def _heading(bar: WrittenBar, before: WrittenBar) -> str:
    """Such as `Bar 5, 3/4`. The metre and key are named only if they differ from the bar before."""
    news = [
        str(now) for now, was in [(bar.metre, before.metre), (bar.key, before.key)] if now != was
    ]
    return ", ".join([f"Bar {bar.number}" if bar.number else "Pick-up", *news])


def _attributes(bar: Bar) -> dict[str, float]:
    return dict(zip(ATTRIBUTES, map(_plain, measure(bar, list(ATTRIBUTES)).tolist()), strict=True))


def _plain(number: float | Fraction) -> float:
    """A number for JSON: an int if it is whole, and otherwise a rounded float."""
    return int(number) if number % 1 == 0 else round(float(number), 6)
