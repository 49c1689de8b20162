"""One part of a score as a single line of notes in counted bars, each with its key."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction

from generator.errors import Unreadable
from generator.formats.counting import count_bars, rebarred
from generator.formats.hands import right_hand
from generator.formats.melody import top_line
from generator.formats.score import Barring, FileBar, Part, Score
from generator.music.key import Key
from generator.music.key_finding import estimate_keys, major_or_minor
from generator.music.metre import COMMON_TIME, Metre
from generator.music.slots import sounding
from generator.music.tune import WrittenBar, WrittenNote

# A sequencer has no short bars, so there a pick-up is a bar that opens with this much rest.
_MOSTLY_REST = 0.55
_METRE_BY_LENGTH = {2: Metre(2, 4), 3: Metre(3, 4), 1.5: Metre(3, 8), 4.5: Metre(9, 8)}


class Line:
    def __init__(self, score: Score, part: Part, barring: Barring, key: Key | None = None) -> None:
        if not all(0 <= note.pitch <= 127 for note in part.notes):
            raise Unreadable("a note is too high or too low to have a MIDI pitch")
        self.notes = top_line(right_hand(part.notes) if score.performed else part.notes)[0]
        self.under = _others(part.notes, self.notes)
        """The part's other notes."""
        self.assumed_metre = None if part.states_metre or barring.metre else self._metre(part.bars)
        bars = part.bars
        if self.assumed_metre:
            bars = [replace(bar, metre=self.assumed_metre) for bar in bars]
        if barring != Barring() and not score.performed:  # The MIDI reader has seen to it.
            bars = rebarred(bars, barring)
        self.bars = count_bars(bars)
        self._downbeat_is_given = barring.downbeat is not None
        self._keys = {bar.start: key for bar in self.bars} if key else self._find_keys(score, part)

    def written(self, bar: FileBar) -> WrittenBar:
        return WrittenBar(bar.number, bar.start, bar.length, bar.metre, self._keys[bar.start])

    def struck(self, bar: FileBar) -> Sequence[WrittenNote]:
        notes = sounding(self.notes, bar.start, bar.end)
        return notes[1:] if notes and notes[0].start < bar.start else notes

    def opening(self) -> int:
        """The place of the first bar with notes, or of the bar that it leads to if a pick-up."""
        places = (place for place, bar in enumerate(self.bars) if self.struck(bar))
        first = next(places, 0)
        bar = self.bars[first]
        if bar.leads_in or not bar.number:
            later = range(first, len(self.bars))
            full = (p for p in later if self.bars[p].number and not self.bars[p].leads_in)
            return next(full, first)
        late = self.notes[0].start - bar.start > bar.length * _MOSTLY_REST
        return first + (late and not self._downbeat_is_given and next(places, None) == first + 1)

    def _metre(self, bars: list[FileBar]) -> Metre:
        """For a score that states none: the length that most of its bars have."""
        length, count = Counter(bar.length for bar in bars).most_common(1)[0]
        if count < max(2, len(bars) / 2):
            return COMMON_TIME
        places = Counter(note.start - bar.start for bar in bars for note in self.struck(bar))
        if length == 3 and 2 * places[length / 2] > places[length / 3] + places[2 * length / 3]:
            return Metre(6, 8)
        return _METRE_BY_LENGTH.get(float(length), COMMON_TIME)

    def _find_keys(self, score: Score, part: Part) -> dict[Fraction, Key]:
        keys = {bar.start: bar.key for bar in self.bars if bar.key}
        if not part.states_mode:
            for signature in set(keys.values()):
                bars = [bar for bar in self.bars if bar.key == signature]
                notes = [note for bar in bars for note in self.struck(bar)]
                found = major_or_minor(signature.fifths, notes)
                keys |= {bar.start: found for bar in bars}
        if len(keys) == len(self.bars):
            return keys
        others = [each for each in score.parts if each is not part and not each.drums]
        backing = self.under + [note for each in others for note in each.notes]
        starts = [bar.start for bar in self.bars]
        return dict(zip(starts, estimate_keys(starts, self.notes, backing), strict=True)) | keys


def _others(notes: list[WrittenNote], line: list[WrittenNote]) -> list[WrittenNote]:
    if len(line) == len(notes):
        return []
    kept = {(note.start, note.pitch) for note in line}
    return sorted(note for note in notes if (note.start, note.pitch) not in kept)
