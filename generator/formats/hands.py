"""Tell the melody from an accompaniment that shares its MIDI channel, as a pianist's hands do.

The highest line will not do, since the left hand shows through the melody's rests. Wherever both
sound, though, it is plain which is which. That gives the range of each, and so a pitch between.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence

from generator.formats.melody import top_line
from generator.music.tune import WrittenNote

# In semitones. A note in the melody's rhythm may be the right hand's unless it is this far down.
_OTHER_HAND = 10
# How many notes on either side show the range of a hand.
_NEIGHBOURS = 12
# Where the ranges meet: the semitones that the melody may dip below its usual notes.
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
    upper, lower = _Range(sorted({over for over, _ in pairs})), _Range([note for _, note in pairs])

    def is_melody(note: WrittenNote) -> bool:
        ceiling = lower.near(note)[-1]
        above = upper.near(note)
        # In a rest the left hand lies over itself, so some of `above` may be its notes too.
        clear = above[bisect_right(above, ceiling) :]
        if len(clear) >= len(above) / 2 and (gap := clear[len(clear) // 4] - ceiling) > _SLACK:
            return note.pitch > ceiling + gap // 4
        return note.pitch >= above[len(above) // 4] - _SLACK

    return [note for note in notes if is_melody(note)]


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
