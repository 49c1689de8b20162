"""Which bars get a MIDI file, an MP3 and a PNG, and the work of making them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence, Set

import numpy as np

from generator.analysis.grid import Grid, ModelGrids
from generator.music.bar import Ticks, distinct
from generator.music.chords import accompaniment
from generator.music.codes import codes
from generator.music.slots import Slot
from generator.music.tune import Tune
from generator.render.bank import Bank
from generator.render.media import Job, Paths, Renderer
from generator.render.setting import Setting

_BARS_PER_BATCH = 50


class Catalogue:
    """The distinct cells of the first bar that is varied, or of every bar, by renderer."""

    def __init__(
        self,
        tune: Tune,
        slots: Sequence[Slot],
        models: Sequence[ModelGrids],
        *,
        tempo: float,
        bank: Bank,
        mp3: bool,
        every_bar: bool,
    ) -> None:
        """`tempo` is in quarter notes a minute."""
        varied = [index for index, grid in enumerate(models[0].grids) if grid]
        backing = accompaniment(tune)
        self._renderers: dict[tuple[int, int], Renderer] = {}
        grids: dict[Renderer, dict[int, Grid]] = defaultdict(dict)
        for index in varied if every_bar else varied[:1]:
            setting = Setting.of(slots[index], tune.notes, backing, tempo)
            for grid in filter(None, (model.grids[index] for model in models)):
                renderer = Renderer(setting, grid.metre, grid.lowest, bank, mp3)
                self._renderers[index, grid.lowest] = renderer
                grids[renderer][id(grid)] = grid
        self._bars = {renderer: _distinct_cells(each) for renderer, each in grids.items()}
        self._paths = {
            renderer: list(map(renderer.paths, codes(bars, renderer.lowest)))
            for renderer, bars in self._bars.items()
        }

    def __len__(self) -> int:
        return sum(map(len, self._bars.values()))

    def renderer(self, index: int, grid: Grid) -> Renderer | None:
        """What renders a grid of the slot at `index`, if anything does."""
        return self._renderers.get((index, grid.lowest))

    def paths(self) -> list[str]:
        return [path for group in self._paths.values() for bar in group for path in bar if path]

    def estimated_bytes(self) -> float:
        return sum(len(bars) * renderer.bytes_per_bar for renderer, bars in self._bars.items())

    def batches(self, missing: Set[str]) -> Iterator[tuple[Renderer, list[Job]]]:
        """The work of writing the `missing` files, in pieces small enough to share out evenly."""
        unassigned = set(missing)  # two settings may share a folder of pictures
        for renderer, bars in self._bars.items():
            jobs = []
            for ticks, paths in zip(bars, self._paths[renderer], strict=True):
                if not unassigned.isdisjoint(paths):
                    wanted = Paths(*(path if path in unassigned else "" for path in paths))
                    jobs.append(Job(tuple(ticks.tolist()), wanted))
                    unassigned.difference_update(paths)
            for start in range(0, len(jobs), _BARS_PER_BATCH):
                yield renderer, jobs[start : start + _BARS_PER_BATCH]


def _distinct_cells(grids: dict[int, Grid]) -> Ticks:
    cells = [grid.cells.reshape(-1, grid.cells.shape[-1]) for grid in grids.values()]
    return distinct(np.concatenate(cells))[0]
