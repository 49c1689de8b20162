"""One part of a score as a single line of notes in counted bars, each with its key."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from generator.errors import Unreadable
from generator.formats.counting import count_bars, rebarred
from generator.formats.melody import top_line
from generator.formats.score import Barring, FileBar, Part
from generator.music.metre import COMMON_TIME, Metre
from generator.music.slots import sounding
from generator.music.tune import WrittenNote

# A sequencer has no short bars, so there a pick-up is a bar that opens with this much rest.
_MOSTLY_REST = 0.55
_METRE_BY_LENGTH = {2: Metre(2, 4), 3: Metre(3, 4), 1.5: Metre(3, 8), 4.5: Metre(9, 8)}


class Line:
    def __init__(self, part: Part, barring: Barring) -> None:
        if not all(0 <= note.pitch <= 127 for note in part.notes):
            raise Unreadable("a note is too high or too low to have a MIDI pitch")
        self.notes, self.under = top_line(part.notes)
        self.assumed_metre = None if part.states_metre or barring.metre else self._metre(part.bars)
        bars = rebarred(part.bars, barring) if barring != Barring() else part.bars
        if self.assumed_metre:
            bars = [replace(bar, metre=self.assumed_metre) for bar in bars]
        self.bars = count_bars(bars)
        self._downbeat_is_known = barring.downbeat is not None

    def struck(self, bar: FileBar) -> Sequence[WrittenNote]:
        notes = sounding(self.notes, bar.start, bar.end)
        return notes[1:] if notes and notes[0].start < bar.start else notes

    def opening(self) -> int:
        """The place of the first bar with notes, or of the next if that one is a pick-up."""
        places = (place for place, bar in enumerate(self.bars) if self.struck(bar))
        first = next(places, 0)
        if self.bars[first].leads_in or not self.bars[first].number:
            later = range(first, len(self.bars))
            full = (p for p in later if self.bars[p].number and not self.bars[p].leads_in)
            return next(full, first)
        bar = self.bars[first]
        late = self.notes[0].start - bar.start > bar.length * _MOSTLY_REST
        return first + (late and not self._downbeat_is_known and next(places, None) == first + 1)

    def _metre(self, bars: list[FileBar]) -> Metre:
        """For a score that states none: the length that most of its bars have."""
        length, count = Counter(bar.length for bar in bars).most_common(1)[0]
        if count < max(2, len(bars) / 2):
            return COMMON_TIME
        places = Counter(note.start - bar.start for bar in bars for note in self.struck(bar))
        if length == 3 and 2 * places[length / 2] > places[length / 3] + places[2 * length / 3]:
            return Metre(6, 8)
        return _METRE_BY_LENGTH.get(float(length), COMMON_TIME)
