"""The formulas of `music/` that an exported graph needs, in torch. Tests hold them to NumPy's.

Bars are (B, T), padded with rests, and `metre` (1,) indexes `METRES`.
"""

from collections.abc import Callable
from fractions import Fraction
from typing import Any

import numpy as np
import torch
from torch import Tensor

from generator.music.bar import METRES, REST, tick_count, tick_times
from generator.music.likeness import SCALES
from generator.music.metre import Metre
from generator.music.rhythm import accents, onset_weights

_MIDI_PITCHES = 128
_TWELFTHS = 12  # of a quarter note: every tick lasts a whole number of them


def shift_into_range(bar: Tensor, known: range) -> tuple[Tensor, Tensor]:
    """The shift for one bar (1, T), and whether any shift will do, (1,) each."""
    # Best first, and within the bounds that keep every variation a MIDI pitch.
    allowed = range(known[-1] - _MIDI_PITCHES + 1, known[0] + 1)
    shifts = torch.tensor(sorted(allowed, key=lambda shift: (shift % 12 != 0, abs(shift))))
    moved = bar + shifts[:, None]
    strays = ((bar >= 0) & ((moved < known[0]) | (moved > known[-1]))).float().sum(1)
    best = strays.argmin(0, keepdim=True)
    return shifts[best], strays[best] == 0


def best_scale(bar: Tensor) -> Tensor:
    """(1,), for one bar (1, T)."""
    by_fifths = 7 * torch.arange(12) % 12
    scales = torch.tensor(SCALES[by_fifths.tolist()], dtype=torch.float32)
    used = ((bar[..., None] % 12 == torch.arange(12)) & (bar[..., None] >= 0)).float().amax(1)
    fit = used @ scales.T
    best = (fit == fit.amax(1, keepdim=True)).float()
    return by_fifths[(best @ (scales @ scales.T).square() * best).argmax(1)]


class Measures:
    """Each built-in attribute as a numerator and a denominator, (B,) each.

    Both are whole numbers, which float32 holds exactly, so the page's division gives the very
    number that Python has.
    """

    def __init__(self, bars: Tensor, metre: Tensor) -> None:
        self.bars, self.metre, self.width = bars, metre, int(bars.shape[1])
        self.struck = (bars >= 0).float()
        self.count = self.struck.sum(1)
        self.one = torch.ones_like(self.count)
        # Which note each tick belongs to, counted from 1; ticks before the first have 0.
        self.note = self.struck.cumsum(1).long()
        room = torch.cat([self.one[:, None], self.struck], 1)
        notes = room.scatter(1, self.note * (bars >= 0).long(), bars.float())[:, 1:]
        # The notes' pitches in turn, with the last one repeated to fill the row.
        last = (self.count[:, None] - 1).clamp(min=0)
        self.pitches = notes.gather(1, torch.arange(self.width).float().minimum(last).long())

    def _per_tick(self, of_metre: Callable[[Metre], Any]) -> Tensor:
        """(1, T): the row for this metre, from a table of them all."""
        table = np.zeros((len(METRES), max(map(tick_count, METRES))), np.float32)
        for row, metre in zip(table, METRES, strict=True):
            row[: tick_count(metre)] = of_metre(metre)
        return torch.tensor(table[:, : self.width])[self.metre]

    def complexity(self) -> tuple[Tensor, Tensor]:
        hundredths = self._per_tick(lambda metre: np.rint(100 * onset_weights(metre)))
        return (self.struck * hundredths).sum(1), 100 * self.one

    def range(self) -> tuple[Tensor, Tensor]:
        return self.pitches.amax(1) - self.pitches.amin(1), self.one

    def density(self) -> tuple[Tensor, Tensor]:
        return self.count, self.one

    def jump(self) -> tuple[Tensor, Tensor]:
        travel = (self.pitches[:, 1:] - self.pitches[:, :-1]).abs().sum(1)
        return travel, (self.count - 1).clamp(min=1)

    def syncopation(self) -> tuple[Tensor, Tensor]:
        straight = self._per_tick(
            lambda metre: [t.denominator != 3 for t in tick_times(metre)[:-1]]
        )
        weights = self._per_tick(accents)
        passed = weights * straight * (1 - self.struck)
        same_note = (self.note[:, :, None] == self.note[:, None]).float()
        heaviest = (same_note * passed[:, None]).amax(2)
        return (self.struck * (heaviest - weights).clamp(min=0)).sum(1), self.one

    def register(self) -> tuple[Tensor, Tensor]:
        return (self.struck * self.bars.float()).sum(1), self.count.clamp(min=1)

    def contour(self) -> tuple[Tensor, Tensor]:
        return self.pitches[:, -1] - self.pitches[:, 0], self.one

    def rests(self) -> tuple[Tensor, Tensor]:
        lengths = self._per_tick(
            lambda metre: np.diff(np.array(tick_times(metre), Fraction)) * _TWELFTHS
        )
        return 100 * ((self.bars == REST).float() * lengths).sum(1), lengths.sum(1) * self.one


FORMULAS: dict[str, Callable[[Measures], tuple[Tensor, Tensor]]] = {
    name: method for name, method in vars(Measures).items() if not name.startswith("_")
}
