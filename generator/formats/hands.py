"""Tell the melody from an accompaniment that shares its MIDI channel, as a pianist's hands do.

The highest line will not do, since the left hand shows through the melody's rests. Wherever both
sound, though, it is plain which is which. That gives the range of each, and so a pitch between.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from itertools import pairwise

from generator.formats.melody import top_line
from generator.music.tune import WrittenNote

# In semitones. A note in the melody's rhythm may be the right hand's unless it is this far down.
_OTHER_HAND = 10
# How many notes on either side show the range of a hand.
_NEIGHBOURS = 12
# The semitones that a melody may dip, below its usual notes or below the note beside it.
_SLACK = 4


def right_hand(notes: list[WrittenNote]) -> list[WrittenNote]:
    """All the notes, unless many lie under others. Then, those in the upper line's range."""
    line, under = top_line(notes)
    starts = [float(note.start) for note in line]
    pairs = [(line[max(bisect_right(starts, note.start + 0.1) - 1, 0)], note) for note in under]
    in_octaves = sum(_together(*pair) and pair[0].pitch - pair[1].pitch == 12 for pair in pairs)
    pairs = [
        (over, note)
        for over, note in pairs
        if over.pitch - note.pitch >= _OTHER_HAND or not _together(over, note)
    ]
    if len(pairs) < max(2, len(line) / 8) or in_octaves > 0.9 * len(line):
        return notes
    lower = _Range([note for _, note in pairs])
    # Where it plays alone, as in an introduction, the left hand lies over itself.
    overs = sorted({over for over, _ in pairs})
    highest = sorted(note.pitch for _, note in pairs)[len(pairs) * 19 // 20]
    clear = [over for over in overs if over.pitch > highest]
    upper, surely_upper = _Range(overs), _Range(clear if len(clear) >= len(overs) / 2 else overs)

    def is_melody(note: WrittenNote) -> bool:
        ceiling = lower.near(note)[-1]
        if (gap := surely_upper.floor(note) - ceiling) > _SLACK:
            return note.pitch > ceiling + gap // 4
        return note.pitch >= upper.floor(note) - _SLACK

    kept = {(note.start, note.pitch) for note in notes if is_melody(note)}
    # A melody that goes down by small intervals is still the melody.
    for note, beside in [*pairwise(line), *pairwise(line[::-1])]:
        if (
            (note.start, note.pitch) in kept
            and abs(note.pitch - beside.pitch) <= _SLACK
            and (note.end == beside.start or beside.end == note.start)
        ):
            kept.add((beside.start, beside.pitch))
    return [note for note in notes if (note.start, note.pitch) in kept]


def _together(first: WrittenNote, second: WrittenNote) -> bool:
    return (first.start, first.length) == (second.start, second.length)


class _Range:
    def __init__(self, notes: Sequence[WrittenNote]) -> None:
        self._starts = [float(note.start) for note in notes]
        self._pitches = [note.pitch for note in notes]

    def near(self, note: WrittenNote) -> list[int]:
        """The pitches of the notes nearest in time, lowest first."""
        place = bisect_left(self._starts, float(note.start))
        return sorted(self._pitches[max(place - _NEIGHBOURS, 0) : place + _NEIGHBOURS])

    def floor(self, note: WrittenNote) -> int:
        """The pitch that three quarters of those notes reach."""
        pitches = self.near(note)
        return pitches[len(pitches) // 4]
