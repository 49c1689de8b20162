"""Lines that double the melody in unison or at the octave, and so must follow a take."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Sequence
from fractions import Fraction

from generator.music.tune import WrittenBar, WrittenNote, start_of

# Two lines are one if this share of either is doubled by the other. Parts that only meet for a bar
# or two, as a hymn's do, stay as they are.
_DOUBLED = 0.9


def following(
    part: Sequence[WrittenNote],
    old: Sequence[WrittenNote],
    new: Sequence[WrittenNote],
    bars: Iterable[WrittenBar],
) -> Sequence[WrittenNote]:
    """The part's notes, with the `new` melody in each bar where they double all of the `old`.

    A part that does not double the melody is returned itself.
    """
    by_time = {note[:2]: note.pitch for note in old}
    intervals = Counter(
        note.pitch - pitch for note in part if (pitch := by_time.get(note[:2])) is not None
    )
    enough = max(2, _DOUBLED * min(len(part), len(old)))
    octaves = [each for each, count in intervals.items() if each % 12 == 0 and count >= enough]
    if not octaves:
        return part
    notes = {note[:3]: note for note in part}
    for bar in bars:
        for interval in octaves:
            gone, added = (_struck_in(bar, melody, interval) for melody in (old, new))
            if gone and gone.keys() != added.keys() and gone.keys() <= notes.keys():
                for key in gone:
                    del notes[key]
                notes |= added
    return sorted(notes.values())


def _struck_in(
    bar: WrittenBar, melody: Sequence[WrittenNote], interval: int
) -> dict[tuple[Fraction, Fraction, int], WrittenNote]:
    """The notes that start in the bar, moved by the interval, by their start, length and pitch."""
    first, last = (bisect_left(melody, time, key=start_of) for time in (bar.start, bar.end))
    moved = (note._replace(pitch=note.pitch + interval) for note in melody[first:last])
    return {note[:3]: note for note in moved}
