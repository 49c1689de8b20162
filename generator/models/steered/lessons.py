"""What one training step asks of the network: pairs to imitate, and requests to meet."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from generator.analysis.grid import STEPS
from generator.corpus.edits import Editor
from generator.music.bar import HIGHEST, LOWEST, BarSet, Floats, Ticks, last_struck, onsets

_NEIGHBOURS = 24


class Pairs(NamedTuple):
    """A source's latent, given its target's attributes, should decode to the target."""

    sources: BarSet
    targets: Ticks


class Requests(NamedTuple):
    sources: BarSet
    levels: Floats
    typical: int
    """The first so many ask a real bar for the attributes of another."""


@dataclass(frozen=True)
class Lessons:
    editor: Editor
    levels: Callable[[Ticks], Floats]
    """Where bars' attributes lie on this metre's grid."""
    cells: Floats
    """(4, 10): the levels that the pads' cells ask for, which are uneven for whole numbers."""

    def real(self, size: int) -> BarSet:
        bars, editor = self.editor.draw(size), self.editor
        dotted = editor.random.random((size, 1)) < 0.06
        return editor.transposed(
            bars._replace(ticks=np.where(dotted, editor.dotted(bars), bars[0]))
        )

    def pairs(self, odd: int, real: int) -> Pairs:
        """`odd` edits cover the whole grid. `real` targets teach what music is like: half of them
        are reached from a disguise, and half from another real bar that lies close."""
        plain, disguised, near = self.editor.diversify(odd), *map(self.real, (real // 2,) * 2)
        sources = [plain.ticks, self.editor.disguise(disguised), self._neighbours(near)]
        targets = np.concatenate([self.editor.edit(plain), disguised.ticks, near.ticks])
        scales = np.concatenate([plain.scales, disguised.scales, near.scales])
        bars = BarSet(np.concatenate(sources), plain.metre, scales)
        # Within half a level, the right answer is the source itself.
        apart = np.abs(self.levels(targets) - self.levels(bars.ticks)).max(-1) > 0.6
        return Pairs(bars.take(apart), targets[apart])

    def requests(self, typical: int, nearby: int, anywhere: int) -> Requests:
        random = self.editor.random
        usual = typical + nearby * 3 // 4 + anywhere // 2
        real, odd = self.real(usual), self.editor.diversify(typical + nearby + anywhere - usual)
        order = np.r_[:typical, typical + random.permutation(nearby + anywhere)]
        ticks, scales = (np.concatenate([real[k], odd[k]])[order] for k in (0, 2))
        own = self.levels(ticks)

        near = own[typical : typical + nearby]
        one_control = np.eye(4)[random.choice(4, nearby)] * random.uniform(-2.2, 2.4, (nearby, 1))
        all_controls = random.uniform(-1.5, 1.5, near.shape)
        near = near + np.where(random.random((nearby, 1)) < 0.5, one_control, all_controls)

        far = random.uniform(-0.5, STEPS - 0.5, (anywhere, 4))
        kept = (random.random((anywhere, 1)) < 0.2) & (random.random(far.shape) < 0.5)
        far = np.where(kept, own[typical + nearby :], far)
        # Linked pads lead to the fringes of what is usual, too.
        fringe = self.levels(self.editor.diversify(anywhere).ticks) + random.normal(0, 1, far.shape)
        moves = np.concatenate([near, np.where(random.random((anywhere, 1)) < 0.3, fringe, far)])
        nearest = np.abs(moves[..., None] - self.cells).argmin(-1)
        on_grid = random.random((len(moves), 1)) < 0.7
        moves = np.where(on_grid, self.cells[np.arange(4), nearest], moves)
        levels = np.concatenate([self.levels(self.real(typical).ticks), moves])
        return Requests(BarSet(ticks, real.metre, scales), levels, typical)

    def _neighbours(self, bars: BarSet) -> Ticks:
        """For each bar, the closest of a few others, moved into its key and octave."""
        size, width = bars.ticks.shape
        others = self.editor.draw(size * _NEIGHBOURS)
        ticks = others.ticks.reshape(size, _NEIGHBOURS, width)
        to_key = bars.scales[:, None] - others.scales.reshape(size, _NEIGHBOURS)
        pitches, wanted = last_struck(ticks) + to_key[..., None], last_struck(bars.ticks)[:, None]
        pitches += 12 * np.rint((wanted - pitches).mean(-1, keepdims=True) / 12).astype(int)
        outside = ((pitches < LOWEST) | (pitches > HIGHEST)).any(-1)
        best = np.arange(size), (np.abs(pitches - wanted).mean(-1) + 99 * outside).argmin(-1)
        return np.where(onsets(ticks[best]), pitches[best].clip(LOWEST, HIGHEST), ticks[best])
