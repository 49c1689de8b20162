"""Echoes: bars and half bars that repeat each other, exactly or moved along the scale.

A *part* is half of a bar, or a whole bar that has an odd number of pulses. Parts that echo each
other, directly or through others, make a *motif*. A take changes all of a motif's parts alike.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from generator.music.bar import HOLD, Ticks, onsets, pulses
from generator.music.key import octave_of
from generator.music.shape import ANY_METRE
from generator.music.similarity import SCALES
from generator.music.slots import Slot, sounding
from generator.music.tune_ticks import bar_indices
from generator.takes.tokens import DEGREES

FEWEST_NOTES = 3
_SEQUENCE_REACH = 2  # bars

Part = tuple[Slot, int]
"""A slot, and an index among its parts."""


class Role(NamedTuple):
    """How a part stands to the first part of its motif."""

    motif: int
    scale: int
    steps: int
    """How far along that scale it is moved."""


class Echoes:
    def __init__(self, slots: Sequence[Slot]) -> None:
        links: dict[Part, list[tuple[Part, int]]] = defaultdict(list)
        for one, other, steps in _links(slots):
            links[one].append((other, steps))
            links[other].append((one, -steps))
        self.roles: dict[Part, Role] = {}
        self.motifs: list[list[Part]] = []
        for first in ((slot, index) for slot in slots for index in range(_part_count(slot))):
            if first not in self.roles:
                self.roles[first] = Role(len(self.motifs), first[0].key.scale, 0)
                self.motifs.append(motif := [first])
                for part in motif:  # It grows as its parts are found.
                    role = self.roles[part]
                    for other, steps in links[part]:
                        if other not in self.roles:
                            self.roles[other] = role._replace(steps=role.steps + steps)
                            motif.append(other)
        self._edits: dict[bytes, int] = {}

    def motifs_of(self, slot: Slot) -> list[int]:
        """The motif of each of the slot's parts."""
        return [self.roles[slot, index].motif for index in range(_part_count(slot))]

    def of(self, slot: Slot) -> set[Slot]:
        """The other slots that echo any part of this one."""
        return {other for motif in self.motifs_of(slot) for other, _ in self.motifs[motif]} - {slot}

    def edits(self, slot: Slot, bars: Ticks) -> Ticks:
        """(n, parts): a number for what each bar (n, ticks) makes of each of the slot's parts.

        It is 0 for a part that is as written. Parts of a motif with equal numbers still echo.
        """
        parts, written = as_parts(slot, bars), as_parts(slot, slot.bar.array)
        edits = np.zeros(parts.shape[:2], dtype=np.int64)
        for index in range(len(written)):
            _, scale, steps = self.roles[slot, index]
            ticks = parts[:, index]
            degrees = np.where(onsets(ticks), _degrees(ticks, scale) - steps, 0)
            kinds = np.where(onsets(ticks), SCALES[scale, ticks % 12], ticks)
            moved_back = np.hstack([degrees, kinds])
            for row in np.flatnonzero((ticks != written[index]).any(1)):
                edits[row, index] = self._edits.setdefault(
                    moved_back[row].tobytes(), len(self._edits) + 1
                )
        return edits


def as_parts(slot: Slot, bars: Ticks) -> Ticks:
    """Bars (..., ticks) as (..., parts, ticks of a part)."""
    count = _part_count(slot)
    return bars.reshape(*bars.shape[:-1], count, bars.shape[-1] // count)


def _parts_in_bar(slot: Slot) -> int:
    return 1 if len(_pulses(slot)) % 2 else 2


def _part_count(slot: Slot) -> int:
    return slot.view.shape.at_a_time(slot.metre) * _parts_in_bar(slot)


def _pulses(slot: Slot) -> tuple[Fraction, ...]:
    """Those of one of its written bars."""
    return pulses(ANY_METRE.seen_as(slot.metre))


def _degrees(ticks: Ticks, scale: int) -> Ticks:
    octaves, pitch_classes = np.divmod(ticks - scale, 12)
    return 7 * octaves + DEGREES[pitch_classes]


def _staff_places(slot: Slot, pitches: Ticks) -> Ticks:
    """The line or space of each of the slot's written pitches, which goes by its spelling."""
    notes = sounding(slot.view.tune.notes, slot.start, slot.end)
    names = {note.pitch: note.spelling or slot.key.spell(note.pitch) for note in notes}
    return np.array([7 * octave_of(p, names[p]) + "CDEFGAB".index(names[p][0]) for p in pitches])


def _links(slots: Sequence[Slot]) -> Iterator[tuple[Part, Part, int]]:
    """Pairs of parts that echo, with the steps along the scale from the first to the second."""
    first_equal: dict[Hashable, list[Part]] = {}
    alike: dict[Hashable, list[tuple[int, int, list[Part]]]] = defaultdict(list)
    for index, place, parts, ticks in _units(slots):
        struck = onsets(ticks)
        equal = first_equal.setdefault((place, ticks.clip(HOLD).tobytes()), parts)
        yield from ((one, other, 0) for one, other in zip(equal, parts, strict=True))
        degrees = _staff_places(parts[0][0], ticks[struck])
        earlier = alike[place, struck.tobytes(), np.diff(degrees).tobytes()]
        for other_index, degree, others in earlier[-_SEQUENCE_REACH:]:
            if index - other_index <= _SEQUENCE_REACH:
                steps = int(degrees[0] - degree)
                yield from ((one, other, steps) for one, other in zip(others, parts, strict=True))
        earlier.append((index, degrees[0], parts))


def _units(slots: Sequence[Slot]) -> Iterator[tuple[int, Hashable, list[Part], Ticks]]:
    """Each bar and half bar that has enough notes: its bar's index, its place, parts and ticks."""
    index_of = bar_indices(slots[0].view.tune) if slots else {}
    for slot in slots:
        count, ticks = _parts_in_bar(slot), as_parts(slot, slot.bar.array)
        for bar, written in enumerate(slot.written):
            for halves in [(0,), (1,), (0, 1)] if count == 2 else [(0,)]:
                indices = [bar * count + half for half in halves]
                if onsets(ticks[indices]).sum() >= FEWEST_NOTES:
                    parts = [(slot, index) for index in indices]
                    yield (
                        index_of[written.start],
                        (_pulses(slot), halves),
                        parts,
                        ticks[indices].ravel(),
                    )
