"""Which cell each bar of a tune takes.

A bar looks through the cells nearest to where its kind of take leads, and keeps the good ones that
meet the rules. The seed counts through those. Decoding is left to the caller, who may be a page
that has to wait for it: a generator yields the cells that it wants, and is sent their bars.
"""

from collections.abc import Callable, Generator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from math import lcm
from typing import NamedTuple

import numpy as np

from generator.errors import BadArgument
from generator.music.attributes import ATTRIBUTES, measure
from generator.music.bar import REST, Bar, Flags, Floats, Ticks, distinct
from generator.music.feasibility import level_size
from generator.music.slots import Slot
from generator.remarks import Kind as RemarkKind
from generator.remarks import Reason, Remark, merged
from generator.takes import taste
from generator.takes.rules import Kind, Rules
from generator.words import listed

DEFAULT_AMOUNT = 2
_FARTHEST = 30  # levels: well past the far corner of any grid

# Of the cells in order of preference: nearly always the first batch holds an answer. For a model
# that barely responds, the last is spread over the whole grid.
_BATCHES = (slice(0, 48), slice(48, 200), slice(200, 600), slice(600, None, 50))
_MOVED_WEIGHT = 4  # a level's miss on a control that was moved counts as much as two on another
_FEWEST_OPTIONS = 2
_GOOD_ENOUGH, _NEARLY_AS_GOOD = 1.2, 0.8  # as strains


class Pads(NamedTuple):
    """One bar's grid, as far as it is known before any cell is decoded."""

    names: Sequence[str]
    position: Floats
    """(4,): where the written bar lies, in levels from 0."""
    asked: Floats
    """(4, steps)"""
    usual: Flags
    """(steps, steps, steps, steps)"""


class Choice(NamedTuple):
    cell: tuple[int, ...] | None = None
    bar: Bar | None = None
    reason: Reason | None = None
    """Why there is no cell."""
    cells: tuple[tuple[int, ...], ...] = ()
    """All that the seed counts through."""


@dataclass(frozen=True)
class Take:
    kind: Kind = "free"
    amount: float | None = None
    """How many levels a free take strays. By default 2, or none if there is a `move`."""
    seed: int = 0
    move: Mapping[str, float] = field(default_factory=dict)

    @property
    def strays(self) -> float:
        return (
            DEFAULT_AMOUNT * (not self.move) if self.amount is None else min(self.amount, _FARTHEST)
        )

    @property
    def varies(self) -> bool:
        if self.kind == "free":
            return bool(self.strays or any(self.move.values()))
        return self.kind != "written"

    def of(
        self, slots: Sequence[Slot], pads_of: Callable[[Slot], Pads]
    ) -> Generator[tuple[Slot, Ticks], Ticks, dict[Slot, Choice]]:
        """A choice for each slot. Each joins on to the one before, as varied."""
        choices: dict[Slot, Choice] = {}
        endings: dict[Fraction, int] = {}
        for slot in slots:
            choosing = self.choose(
                slot,
                pads_of(slot),
                endings.get(slot.view.detours.came_from.get(slot.start, slot.start)),
            )
            try:
                cells = next(choosing)
                while True:
                    cells = choosing.send((yield slot, cells))
            except StopIteration as chosen:
                choices[slot] = chosen.value
            if bar := choices[slot].bar:
                endings[slot.end] = bar.notes[-1].pitch
        return choices

    def choose(
        self, slot: Slot, pads: Pads, before: int | None = None
    ) -> Generator[Ticks, Ticks, Choice]:
        """Yields cells (n, 4), and is sent their bars. `before` is as in `Rules.faults`."""
        if unknown := [name for name in self.move if name not in pads.names]:
            raise BadArgument("move", f"takes {listed(pads.names, 'or')}, not '{unknown[0]}'.")
        rules = Rules(slot)
        if not self.varies:
            return Choice()
        if reason := rules.obstacle(self.kind):
            return Choice(reason=reason)
        aim = taste.aim(self.kind, rules)
        order = self._nearest_first(rules, aim, pads)
        cells, bars = order[:0], np.zeros((0, len(aim)), dtype=np.int64)
        reason = Reason.NO_CELL
        for batch in (order[each] for each in _BATCHES if each.start < len(order)):
            decoded = yield batch
            met = rules.met(self.kind, decoded)
            if met.any() and self.kind == "free" and any(self.move.values()):
                met &= self._goes_the_way(rules, decoded, pads.names)
                reason = Reason.NO_CELL_FOR_MOVE
            cells, bars = np.vstack([cells, batch[met]]), np.vstack([bars, decoded[met]])
            faults, strain = rules.faults(bars, before), self._strain(rules, aim, bars)
            enough = (faults == 0) & ((strain <= _GOOD_ENOUGH) | (self.kind == "free"))
            # After the first, small batch, any cell that meets the rules will do.
            if enough.sum() >= _FEWEST_OPTIONS or (len(bars) and len(batch) > 100):
                break
        if not len(bars):
            return Choice(reason=reason)
        options = _options(bars, faults, strain)
        chosen = self.seed % len(options)
        bar = Bar.from_array(bars[options[chosen]], rules.request.metre, slot.written[0].key)
        places = tuple(map(tuple, cells[options].tolist()))
        return Choice(places[chosen], bar, None, places)

    def _strain(self, rules: Rules, aim: Ticks, bars: Ticks) -> Floats:
        if self.kind != "free":
            return taste.unlike_the_aim(rules, aim, bars)
        if any(self.move.values()):  # The user has said where to go, so the nearest are best.
            return _NEARLY_AS_GOOD * np.arange(len(bars)) / 8
        return taste.unlike_the_tune(rules, bars, self.strays)

    def remarks(self, choices: Mapping[Slot, Choice]) -> list[Remark]:
        """On the bars that stay as written, and on a seed that brings nothing new."""
        found = merged(
            each.reason.remark(slot.numbers) for slot, each in choices.items() if each.reason
        )
        count = lcm(*(len(choice.cells) or 1 for choice in choices.values()))
        if self.seed >= count and any(choice.bar for choice in choices.values()):
            found.append(
                RemarkKind.SEED_REPEATS.remark(
                    seed=self.seed, same_as=self.seed % count, count=count
                )
            )
        return found

    def _nearest_first(self, rules: Rules, aim: Ticks, pads: Pads) -> Ticks:
        """Every cell (n, 4), the most wanted first."""
        steps, free = pads.asked.shape[1], self.kind == "free"
        cells = np.indices(pads.usual.shape).reshape(len(pads.names), -1).T
        moved = np.array([name in self.move if free else name in ATTRIBUTES for name in pads.names])
        # A user's levels are those of a grid of ten.
        move = np.array([self.move.get(name, 0) for name in pads.names]) * (steps - 1) / 9
        if not free:
            ends = _measured(rules, np.stack([rules.written, aim]), pads.names)
            move = (ends[1] - ends[0]) / level_size(pads.asked)
        away = cells - np.clip(pads.position + move, 0, steps - 1)
        strayed = np.linalg.norm(away * ~moved, axis=1) - free * self.strays * (steps - 1) / 9
        distance = _MOVED_WEIGHT * np.square(away) @ moved + np.square(strayed)
        # Many cells are about equally far. Equal bars put those in the same order.
        distance += 0.2 * np.random.default_rng(rules.written - REST).random(len(cells))
        backward = ((cells - pads.position.clip(0, steps - 1)) * move < 0).any(1) & free
        # A very plain or very busy bar is seldom usual, so only a free take insists on that.
        unusual = ~pads.usual.ravel()
        return cells[np.lexsort((distance + _MOVED_WEIGHT * unusual, unusual & free, backward))]

    def _goes_the_way(self, rules: Rules, bars: Ticks, names: Sequence[str]) -> Flags:
        wanted = np.sign([self.move.get(name, 0) * (name in ATTRIBUTES) for name in names])
        values = _measured(rules, np.vstack([rules.written, bars]), names)
        return (np.sign(values[1:] - values[0]) == wanted)[:, wanted != 0].all(1)


def in_a_set(takes: Sequence[Take]) -> dict[str, Take]:
    """Takes by their headings. A kind that comes again has the next seed, so that it differs."""
    named = {}
    for place, take in enumerate(takes):
        earlier = sum(each.kind == take.kind for each in takes[:place])
        heading = "As written" if take.kind == "written" else take.kind.capitalize()
        named[f"{heading} {earlier + 1}" if earlier else heading] = replace(
            take, seed=take.seed + earlier
        )
    return named if len(takes) > 1 else {"": takes[0]}


def _options(bars: Ticks, faults: Ticks, strain: Floats) -> Ticks:
    """The rows of the different bars that are nearly as good as the best, best first."""
    ranked = np.lexsort((strain, faults))[: (faults == faults.min()).sum()]
    _, firsts = np.unique(distinct(bars[ranked].clip(-1))[1], return_index=True)
    ranked = ranked[np.sort(firsts)]
    good = (strain[ranked] <= strain[ranked[0]] + _NEARLY_AS_GOOD).sum()
    return ranked[: max(good, _FEWEST_OPTIONS)]


def _measured(rules: Rules, bars: Ticks, names: Sequence[str]) -> Floats:
    """(n, 4), with 0 for a control that is no attribute."""
    known = np.array([name in ATTRIBUTES for name in names])
    values = np.zeros((len(bars), len(names)))
    values[:, known] = measure(
        bars, [name for name in names if name in ATTRIBUTES], rules.request.metre
    )
    return values
