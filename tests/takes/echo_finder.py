"""Echoes by their definition, found on a tune's exact notes and not on the ticks that takes use."""

from itertools import combinations

from generator.music.bar import METRES, pulses
from generator.music.key import octave_of
from generator.music.slots import notes_in_bar


def units(tune):
    """The notes of each bar and half bar, by the bar's index and the unit's place in it."""
    found = {}
    for index, bar in enumerate(bar for bar in tune.bars if bar.number):
        whole = bar.metre.length
        halves = bar.metre in METRES and len(pulses(bar.metre)) % 2 == 0
        for start, end in [(0, whole), (0, whole / 2), (whole / 2, whole)][: 3 if halves else 1]:
            found[index, (bar.metre, start, end)] = [
                (note.start - bar.start, note.pitch, degree(note, bar.key))
                for note in notes_in_bar(tune, bar)
                if start <= note.start - bar.start < end
            ]
    return found


def degree(note, key):
    name = note.spelling or key.spell(note.pitch)
    return 7 * octave_of(note.pitch, name) + "CDEFGAB".index(name[0])


def relation(one, other, bars_apart):
    """ "equal", "sequence" or None."""
    if [note[:2] for note in one] == [note[:2] for note in other]:
        return "equal"
    if bars_apart <= 2 and [note[0] for note in one] == [note[0] for note in other]:
        steps = {a[2] - b[2] for a, b in zip(one, other, strict=True)}
        return "sequence" if len(steps) == 1 and steps != {0} else None
    return None


def touched_echoes(written, take):
    """For each echo of which the take changes either unit: its kind, and whether it is kept."""
    old, new = units(written), units(take)
    long_enough = [unit for unit in old if len(old[unit]) >= 3]
    for one, other in combinations(long_enough, 2):
        if one[1] == other[1] and (old[one] != new[one] or old[other] != new[other]):
            apart = other[0] - one[0]
            if kind := relation(old[one], old[other], apart):
                yield kind, relation(new[one], new[other], apart) == kind
