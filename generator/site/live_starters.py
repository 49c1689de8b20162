"""Bars of different kinds, from which a visitor can start a melody."""

from generator.music.bar import Bar
from generator.music.key import Key
from generator.music.metre import Metre


def _bar(metre: str, key: str, starts: list[int], end: int, pitches: list[int]) -> Bar:
    """Each note lasts until the next one's tick, and the last until `end`."""
    notes = zip(starts, [*starts[1:], end], pitches, strict=True)
    return Bar.from_notes(notes, Metre.parse(metre), Key.parse(key))


STARTERS = {
    "Four plain notes": _bar("4/4", "C", [0, 6, 12, 18], 24, [60, 64, 67, 72]),
    "A reel": _bar("4/4", "D", [*range(0, 24, 3)], 24, [62, 66, 69, 66, 71, 69, 66, 64]),
    "A jig": _bar("6/8", "G", [*range(0, 12, 2)], 12, [67, 71, 74, 76, 74, 71]),
    "A waltz": _bar("3/4", "F", [0, 9, 12], 18, [69, 67, 65]),
    "A slow air": _bar("4/4", "Edor", [0, 12, 14, 16, 18], 24, [64, 71, 73, 74, 71]),
    "A pop hook": _bar("4/4", "Am", [3, 6, 9, 15], 21, [76, 74, 72, 69]),
}
