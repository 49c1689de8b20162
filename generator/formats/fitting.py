"""Fit a part's bars to the model's: four beats of six ticks."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from enum import Enum
from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple

from generator.errors import Unreadable
from generator.formats.measures import count_measures
from generator.formats.melody import top_line
from generator.formats.score import Measure, Metre, Part, Sound
from generator.music.bar import (
    BEATS,
    HOLD,
    PITCHES,
    REST,
    TICK_BEATS,
    TICKS,
    TICKS_PER_BEAT,
    Bar,
)

# The length in quarter notes of the beat, for each metre that fits.
BEAT = {
    Metre(4, 4): Fraction(1),
    Metre(2, 2): Fraction(1),
    Metre(2, 4): Fraction(1),
    Metre(6, 8): Fraction(3, 2),
    Metre(12, 8): Fraction(3, 2),
}
_EARLY = 0.125 - 1e-6  # Halfway to a sixteenth, in quarter notes.
_NEAR_DRAW = 0.01  # In beats. A thirty-second note beside the beat is a draw even a pulse late.
_BEAT_TICKS = [float(beats) for beats in TICK_BEATS[: TICKS_PER_BEAT + 1]]


class Change(Enum):
    """What fitting can do to a bar. Each value follows "In bar 3, "."""

    SNAPPED = "notes were moved to the nearest tick"
    ENDS_SNAPPED = "the ends of notes before rests were moved to the nearest tick"
    CROWDED = "notes too quick for the ticks were left out"
    CHORDS = "only the highest of the notes that sound together was kept"
    TIED_IN = "a note held over from the bar before became a rest"
    PADDED = "rests were added to fill the bar"
    CUT = "there is more music than the metre allows, and the end was cut off"
    FOLDED = f"notes were moved by octaves to lie within the model's {PITCHES - 1} semitones"


class Fitted(NamedTuple):
    bar: Bar
    changes: set[Change]


def beats_in(measure: Measure) -> int:
    return int(measure.metre.length / BEAT[measure.metre])


def group(measures: Sequence[Measure]) -> Iterator[Sequence[Measure]]:
    """The measures of each fitted bar: two of 2/4 or 6/8, and one of any other metre."""
    index = 0
    while index < len(measures):
        first, pair = measures[index], measures[index : index + 2]
        pairs_up = first.metre in BEAT and beats_in(first) < BEATS and pair[-1].metre == first.metre
        yield pair if pairs_up else [first]
        index += 2 if pairs_up else 1


class Line:
    """One part as a single line of notes in counted bars."""

    def __init__(self, part: Part) -> None:
        if not all(0 <= sound.pitch <= 127 for sound in part.sounds):
            raise Unreadable("a note is too high or too low to have a MIDI pitch")
        self.measures = count_measures(part.measures)
        self._sounds, self._under = top_line(part.sounds)

    def has_notes(self, measure: Measure) -> bool:
        return bool(_within(self._sounds, measure))

    def is_held(self, measure: Measure) -> bool:
        """Whether the last note of all is still sounding well into the measure."""
        return self._sounds[-1].end > measure.start + 0.25

    def opening(self) -> int:
        """The place of the first measure with notes, or of the next if that one is a pick-up."""
        sounding = (place for place, each in enumerate(self.measures) if self.has_notes(each))
        first, second = next(sounding, 0), next(sounding, None)
        if second != first + 1:
            return first
        # A sequencer has no short bars, so there a pick-up is a bar that is mostly rest.
        measure = self.measures[first]
        silence = self._sounds[0].start - measure.start
        return second if not measure.number or silence > measure.length * 0.55 else first

    def fit(self, measures: Sequence[Measure]) -> Fitted:
        """One bar from one `group` of measures."""
        changes: set[Change] = set()
        ticks = [tick for measure in measures for tick in self._ticks(measure, changes)]
        if len(ticks) < TICKS:
            changes.add(Change.PADDED)
            ticks += [REST] * (TICKS - len(ticks))
        for index, tick in enumerate(ticks):
            if tick == HOLD and (index == 0 or ticks[index - 1] == REST):
                ticks[index] = REST
                changes.add(Change.TIED_IN)
        folded = _fold(ticks)
        if folded != ticks:
            changes.add(Change.FOLDED)
        return Fitted(Bar(tuple(folded)), changes)

    def _ticks(self, measure: Measure, changes: set[Change]) -> list[int]:
        if not measure.full:
            changes.add(Change.PADDED if measure.length < measure.metre.length else Change.CUT)
        if _within(self._under, measure):
            changes.add(Change.CHORDS)
        origin, beat = float(measure.start), float(BEAT[measure.metre])
        ticks = [REST] * (beats_in(measure) * TICKS_PER_BEAT)
        last = min(len(ticks), max(1, _snap(float(measure.length) / beat)[0]))
        places = _within(self._sounds, measure)

        if places.start:
            held = min(_snap((self._sounds[places.start - 1].end - origin) / beat)[0], last)
            ticks[: max(held, 0)] = [HOLD] * held
        moved_ends = []
        claims: dict[int, tuple[float, float]] = {}
        for sound in self._sounds[places.start : places.stop]:
            start, error = _snap((sound.start - origin) / beat)
            if sound.start - origin >= measure.metre.length:
                break
            if start >= last:  # Quicker than the ticks, at the very end of the bar.
                start, error = last - 1, 1.0
            if error > 0.005:
                changes.add(Change.SNAPPED)
            end, end_error = _snap((sound.end - origin) / beat)
            end = min(max(end, start + 1), last)
            if end_error > 0.005:
                moved_ends.append(end)
            # Of two notes on one tick, the longer is the melody and the shorter its ornament.
            claim = (_length(sound), -error)
            if start in claims:
                changes.add(Change.CROWDED)
            if start not in claims or claim > claims[start]:
                claims[start], ticks[start] = claim, sound.pitch
            ticks[start + 1 : end] = [HOLD] * (end - start - 1)
        if any(end < last and ticks[end] == REST for end in moved_ends):
            changes.add(Change.ENDS_SNAPPED)
        return ticks


def _length(sound: Sound) -> float:
    return round(sound.end - sound.start, 2)


def _within(sounds: list[Sound], measure: Measure) -> range:
    """The places of the sounds that start in a measure."""
    return range(_first_from(sounds, measure.start), _first_from(sounds, measure.end))


def _first_from(sounds: list[Sound], bar_line: Fraction) -> int:
    """A note just before a bar line is an early downbeat if it goes on across the line."""
    time = float(bar_line)
    place = bisect_left(sounds, (time,))
    while place and sounds[place - 1].start > time - _EARLY and sounds[place - 1].end > time:
        place -= 1
    return place


@lru_cache(maxsize=4096)
def _snap(beats: float) -> tuple[int, float]:
    """The nearest tick and the distance to it. A draw goes inward, as the beat itself is busy."""
    beat, part = divmod(beats, 1)

    def cost(tick: int) -> tuple[float, float]:
        place = _BEAT_TICKS[tick]
        return round(abs(place - part) + _NEAR_DRAW * (place % 1 == 0), 7), abs(place - 0.5)

    tick = min(range(len(_BEAT_TICKS)), key=cost)
    return int(beat) * TICKS_PER_BEAT + tick, abs(_BEAT_TICKS[tick] - part)


def _fold(ticks: list[int]) -> list[int]:
    """Keep as many notes as one span of the model's range holds, and bring the others into it."""
    pitches = [tick for tick in ticks if tick >= 0]
    if not pitches or max(pitches) - min(pitches) < PITCHES:
        return ticks
    lowest = max(
        range(max(pitches) - PITCHES + 1, min(pitches) - 1, -1),
        key=lambda low: sum(low <= pitch < low + PITCHES for pitch in pitches),
    )
    span = range(lowest, lowest + PITCHES)
    return [
        tick
        if tick < 0
        else min((p for p in span if p % 12 == tick % 12), key=lambda p: abs(p - tick))
        for tick in ticks
    ]
