"""The cells that a free, decorated or simple take could use in one slot."""

from collections.abc import Sequence
from functools import reduce
from math import ceil
from statistics import median_low
from typing import NamedTuple

import numpy as np

from generator.music.attributes import ATTRIBUTES, measure
from generator.music.bar import (
    HOLD,
    REST,
    TICKS_PER_PULSE,
    Flags,
    Floats,
    Ticks,
    distinct,
    onsets,
    pulses,
)
from generator.music.context import note_ends
from generator.music.feasibility import level_size
from generator.music.rhythm import accents, busier_outline, is_quarter
from generator.music.shape import ANY_METRE, normalise_rests
from generator.music.slots import Slot
from generator.remarks import Reason
from generator.takes.echoes import FEWEST_NOTES, Echoes, as_parts
from generator.takes.rules import Rules
from generator.takes.take import Pads

# The nearest cells nearly always do. For a model that barely responds, the last batch is spread
# over the whole grid.
BATCHES = (slice(0, 64), slice(64, 192), slice(192, 576), slice(576, None, 50))
_AIMED_WEIGHT = 4  # a level's miss on a control that is aimed counts as much as two on another
_OF_RHYTHM = ("density", "complexity", "syncopation")
_EQUALLY_NEAR = 8  # cells

# How heavy a note is, by the tick that it starts on. Sixteenths weigh nothing.
_MIDDLE_EIGHTH, _EIGHTH, _MIDDLE_PULSE, _WEAK_PULSE, _STRONG_PULSE = 1, 2, 3, 4, 5


class Candidates(NamedTuple):
    """Different bars that keep the rules, with a row for each, the best first."""

    cells: Ticks
    bars: Ticks
    faults: Ticks
    """How many each adds. In a free take, one that adds none and mends one has -1."""
    misses: Ticks
    """By how many notes each one misses what was asked for."""
    edits: Ticks
    """As `Echoes.edits` gives them."""


class Search:
    """Looks through a slot's cells, from those nearest to where the take leads."""

    def __init__(self, rules: Rules, pads: Pads, echoes: Echoes, lightest: int) -> None:
        """`lightest` is the tune's `usual_lightest`."""
        self.rules, self.take, self._pads, self._echoes = rules, rules.take, pads, echoes
        self._aim = rules.written
        """A rough idea of the bar that is wanted, which says where to look. It is never heard."""
        if self.take.kind == "simple":
            self._aim = self._simplified(lightest)
        if self.take.kind == "decorated":
            self._aim = self._decorated()

    def obstacle(self) -> Reason | None:
        rules = self.rules
        if self.take.kind == "simple" and np.array_equal(self._aim, rules.written):
            is_sung = rules.syllables and rules.needed[onsets(rules.written)].all()
            return Reason.NO_SPARE_SYLLABLE if is_sung else Reason.SIMPLE_ALREADY
        return None

    def batches(self) -> list[Ticks]:
        """The cells to try (n, 4), from the most wanted."""
        take, (names, position, asked, usual) = self.take, self._pads
        steps, is_free = asked.shape[1], take.kind == "free"
        level = (steps - 1) / 9  # A user's levels are those of a grid of ten.
        if is_free:
            aimed = np.isin(names, [*take.move, *(_OF_RHYTHM if take.keep_rhythm else ())])
            move = level * np.array([take.move.get(name, 0) for name in names])
        else:
            aimed = np.isin(names, list(ATTRIBUTES))
            written, aim = self._measured(np.stack([self.rules.written, self._aim]))
            move = (aim - written) / level_size(asked)

        def over_the_grid(by_level: Floats) -> Floats:
            """For each cell, the sum of its four levels' values (4, steps)."""
            return reduce(np.add.outer, by_level).ravel()

        levels = np.arange(steps)[:, None]
        away = np.square(levels - np.clip(position + move, 0, steps - 1))
        strayed = np.sqrt(over_the_grid((away * ~aimed).T)) - is_free * take.strength * level
        distance = _AIMED_WEIGHT * (over_the_grid((away * aimed).T) + ~usual.ravel()) + strayed**2
        # Many cells are about equally far. Equal bars put those in the same order.
        distance += 0.2 * np.random.default_rng(self.rules.written - REST).random(usual.size)
        if take.move:
            backward = np.minimum((levels - position.clip(0, steps - 1)) * move, 0)
            distance += distance.max() * (over_the_grid(backward.T) < 0)
        order = distance.argsort()
        return [np.column_stack(np.unravel_index(order[each], usual.shape)) for each in BATCHES]

    def candidates(self, cells: Ticks, bars: Ticks, faulty: bool = False) -> Candidates:
        """Those of some cells, nearest first, and their decoded bars that the take may use.

        Those that add a fault are left out, unless the bar was named or `faulty` is True.
        """
        take, rules = self.take, self.rules
        rows = np.sort(np.unique(distinct(bars)[1], return_index=True)[1])
        rows = rows[rules.met(bars[rows])]
        if not len(rows):  # which is usual for a model that barely responds
            return Candidates(cells[:0], bars[:0], rows, rows, np.zeros((0, 1), np.int64))
        rows = rows[self._suit_the_take(bars[rows])]
        faults, misses = rules.faults(bars[rows]), self._misses(bars[rows])
        if take.kind == "free" and not take.is_forced:
            faults -= (faults == 0) & (misses <= 1) & rules.mends(bars[rows])
        best = np.lexsort((misses, faults))
        if take.kind == "simple":  # Its notes are the tune's own, so its faults matter less.
            best, faults = np.lexsort((faults, misses)), 0 * faults
        elif not (take.is_forced or faulty):
            best = best[faults[best] <= 0]
        rows = rows[best]
        edits = self._echoes.edits(rules.slot, bars[rows])
        return Candidates(cells[rows], bars[rows], faults[best], misses[best], edits)

    def _suit_the_take(self, bars: Ticks) -> Flags:
        take, slot, written = self.take, self.rules.slot, self.rules.written
        if take.kind == "simple":
            return (onsets(self._aim) & ~onsets(bars)).sum(1) == 0
        if take.move:
            names = self._pads.names
            wanted = np.sign([take.move.get(name, 0) * (name in ATTRIBUTES) for name in names])
            values = self._measured(np.vstack([written, bars]))
            return (np.sign(values[1:] - values[0]) == wanted)[:, wanted != 0].all(1)
        # An echo needs enough notes to be heard as one.
        is_echoed = [len(self._echoes.motifs[each]) > 1 for each in self._echoes.motifs_of(slot)]
        fewest = onsets(as_parts(slot, written)).sum(-1).clip(max=FEWEST_NOTES) * is_echoed
        return (onsets(as_parts(slot, bars)).sum(-1) >= fewest).all(1)

    def _misses(self, bars: Ticks) -> Ticks:
        take, changes, written = self.take, self.rules.changes(bars), self.rules.written
        notes, amount = onsets(written).sum(), ceil(take.strength)
        gained = onsets(bars).sum(1) - notes
        if take.kind == "simple":
            return (bars != self._aim).any(1) + onsets(bars).sum(1) - onsets(self._aim).sum()
        if take.kind == "decorated":
            return np.abs(gained - amount * len(self.rules.slot.written)) + changes - gained
        if take.move:  # The user has said where to go, so the nearest are best.
            return np.arange(len(bars)) // _EQUALLY_NEAR
        # Each level alters a note or two, and fewer in a bar of under six.
        fewest = min(amount, ceil(notes * amount / 6))
        # Fewer notes are less surprising, so without this a free take would be a simple one.
        too_uneven = (np.abs(gained) - ceil(amount / 2)).clip(0)
        return np.abs(changes - changes.clip(fewest, 2 * fewest)) + too_uneven

    def _simplified(self, usual: int) -> Ticks:
        rules, amount = self.rules, self.take.strength
        written, weights = rules.written, _weights(rules.slot)
        struck = onsets(written)
        # A bar that is already plainer than most of the tune has nothing light enough to lose.
        heaviest = min(usual, max(weights[struck].min(), _EIGHTH))
        if amount > 1:
            heaviest = max(heaviest, _EIGHTH if amount <= 2 else _WEAK_PULSE)
        ends, tick = note_ends(written), np.arange(len(written))
        spare = struck & ~rules.needed & np.append(False, written[:-1] != REST)
        spare &= ~np.isin(tick, ends[rules.ornamented])
        # A long note off the pulse is a syncopation, and no ornament.
        spare &= (ends - tick < TICKS_PER_PULSE) | (weights > _EIGHTH)
        return normalise_rests(np.where(spare & (weights <= heaviest), HOLD, written))

    def _decorated(self) -> Ticks:
        """The emptiest pulses gain a note each, and on a tie the weak ones."""
        rules, metre = self.rules, self.rules.request.metre
        pulse, aim = np.arange(len(pulses(metre)))[None], rules.written[None]
        for _ in range(ceil(self.take.strength) * len(rules.slot.written)):
            notes = (onsets(aim) + 9 * rules.kept).reshape(1, pulse.size, -1).sum(-1)
            emptiest = pulse == (notes - 0.1 * (pulse % 2)).argmin()
            added, pitches = busier_outline(aim, metre, emptiest)
            aim = np.where(added & ~rules.kept, pitches.astype(int).clip(0, 127), aim)
        return aim[0]

    def _measured(self, bars: Ticks) -> Floats:
        """(n, 4), with 0 for a control that is no attribute."""
        known = [name for name in self._pads.names if name in ATTRIBUTES]
        values = np.zeros((len(bars), len(self._pads.names)))
        values[:, np.isin(self._pads.names, known)] = measure(bars, known, self.rules.request.metre)
        return values


def usual_lightest(slots: Sequence[Slot]) -> int:
    """The weight of the lightest note in a typical bar: what a simple take may drop."""
    lightest = (_weights(slot)[onsets(slot.bar.array)].min() for slot in slots)
    return min(median_low(lightest), _WEAK_PULSE)


def _weights(slot: Slot) -> Ticks:
    """(ticks,): in a group of three, as in a jig or a waltz, the middle note is the lightest."""
    metre = ANY_METRE.seen_as(slot.metre)
    in_quarter = (0, 0, _MIDDLE_EIGHTH, _EIGHTH, _MIDDLE_EIGHTH, 0)
    in_dotted_quarter = (0, 0, _MIDDLE_EIGHTH, 0, _EIGHTH, 0)
    weights = np.where(is_quarter(metre)[:, None], in_quarter, in_dotted_quarter)
    weights[:, 0] = np.where(accents(metre)[:: weights.shape[1]] > 2, _STRONG_PULSE, _WEAK_PULSE)
    if len(weights) % 3 == 0 and weights[1::3, 0].max() == _WEAK_PULSE:
        weights[1::3, 0] = _MIDDLE_PULSE
    return np.resize(weights, len(slot.bar.ticks))
