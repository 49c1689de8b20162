"""Which cell each bar of a tune takes. The page's "Vary the whole tune" has the same rule.

A bar has a target, some levels away from where it lies. It takes the usual cell nearest to that
whose notes are not its own. Cells are only chosen among: what is decoded is never altered.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction

import numpy as np

from generator.analysis.grid import CONTROLS, STEPS
from generator.analysis.verdicts import judged, usual_cells
from generator.errors import BadArgument
from generator.models.model import Model
from generator.music.attributes import measure
from generator.music.bar import REST, Bar, Flags, Floats, Ticks
from generator.music.metre import Metre
from generator.music.slots import Slot, named_bars
from generator.words import listed

_CELLS: Ticks = np.indices((STEPS,) * CONTROLS).reshape(CONTROLS, -1).T
# Of the cells in order of preference: nearly always the first few hold an answer. For a model that
# barely responds, the last batch is spread over the whole grid.
_BATCHES = (slice(0, 16), slice(16, 200), slice(200, None, 25))
# A level's miss on a control that was moved counts as much as two on another.
_MOVED_WEIGHT = 4


class Take:
    def __init__(self, model: Model, amount: float, seed: int, move: Mapping[str, float]) -> None:
        names = model.space.names
        if unknown := [name for name in move if name not in names]:
            raise BadArgument("move", f"takes {listed(names, 'or')}, not '{unknown[0]}'.")
        self._model, self._amount, self._seed = model, amount, seed
        self._move = np.array([move.get(name, 0.0) for name in names])
        self._usual: dict[Metre, Flags] = {}

    def of(self, slots: Sequence[Slot]) -> tuple[dict[Slot, Bar], list[str]]:
        """A variation for each slot that can have one, and sentences on any that fall short."""
        found: dict[tuple[Bar, int | None, Fraction], tuple[Bar | None, str]] = {}
        variations, faults = {}, defaultdict(list)
        for slot in slots:
            if slot.bar is None:
                continue
            alike = slot.bar, slot.bar.key and slot.bar.key.scale, slot.end - slot.start
            if alike not in found:
                found[alike] = self._choose(slot, slot.bar)
            variation, fault = found[alike]
            if variation:
                variations[slot] = variation
            if fault:
                faults[fault].append(slot.number)
        return variations, [f"In {named_bars(bars)}, {fault}." for fault, bars in faults.items()]

    def _choose(self, slot: Slot, bar: Bar) -> tuple[Bar | None, str]:
        if not self._model.takes(bar):
            return None, "nothing was varied, since the notes lie too far apart for the model"
        own, before = _melodies(slot, bar), self._measure(slot, bar)
        wanted = np.sign(self._move) * judged(self._model.space.names)
        best, least = None, (np.inf, 0)
        for variation in self._nearest(bar):
            melodies = _melodies(slot, variation)
            if melodies == own or not any(melodies):
                continue
            went = np.sign(self._measure(slot, variation) - before) if wanted.any() else wanted
            unchanged = sum(new == old != [] for new, old in zip(melodies, own, strict=True))
            if (faults := (np.abs(wanted).sum() - went @ wanted, unchanged)) == (0, 0):
                return variation, ""
            if faults < least:
                best, least = variation, faults
        if best is None:
            return None, "nothing was varied, since the model gave no other notes"
        if least[0]:
            return best, "no variation went the way of --move, so the nearest other was taken"
        return best, "only one bar of the pair changed"

    def _measure(self, slot: Slot, bar: Bar) -> Floats:
        """Of as much as is heard, where the written bar is short."""
        heard = np.array(slot.tick_times[:-1]) < slot.end - slot.start
        return measure(np.where(heard, bar.array, REST), self._model.space.controls, bar.metre)

    def _nearest(self, bar: Bar) -> Iterator[Bar]:
        """The bar's variations, the most wanted first."""
        latent = self._model.encode(bar)
        moved = self._move != 0
        target = np.clip(latent.position + self._move + self._stray(bar), 0, STEPS - 1)
        distance = np.square(_CELLS - target) @ np.where(moved, _MOVED_WEIGHT, 1)
        backward = ((_CELLS - latent.position) * self._move <= 0)[:, moved].any(1)
        order = np.lexsort((distance, ~self._usual_cells(bar), backward))
        for batch in _BATCHES:
            rows = self._model.decode_cells(latent, _CELLS[order[batch]])
            for ticks in dict.fromkeys(map(tuple, rows.tolist())):
                yield Bar(ticks, bar.metre, bar.key)

    def _stray(self, bar: Bar) -> Floats:
        """`amount` levels, along the controls that are not moved. Equal bars go the same way."""
        random = np.random.default_rng([self._seed, *(tick - REST for tick in bar.ticks)])
        direction = random.standard_normal(CONTROLS) * (self._move == 0)
        return self._amount * direction / (np.linalg.norm(direction) or 1)

    def _usual_cells(self, bar: Bar) -> Flags:
        if bar.metre not in self._usual:
            space = self._model.space
            axes = space.at(bar.metre)
            usual = usual_cells(space.names, axes.asked(STEPS), bar.metre, axes.attribute_density)
            self._usual[bar.metre] = usual.ravel()
        return self._usual[bar.metre]


def _melodies(slot: Slot, bar: Bar) -> list[list[tuple[Fraction, int]]]:
    """What is struck in each written bar. A note that only ends sooner makes no variation."""
    struck = [(note.start, note.pitch) for note in slot.notes_of(bar)]
    return [[note for note in struck if each.start <= note[0] < each.end] for each in slot.written]
