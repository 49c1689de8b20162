"""From grids to files: which bars to render, and `cells.csv`, which says where each cell's are."""

import csv
import io
from collections.abc import Iterator, Mapping, Sequence, Set
from itertools import product

import numpy as np

from generator.analysis.grid import CONTROLS, ModelGrids
from generator.music.bar import TICKS, Ticks, codes, distinct
from generator.render.media import Job, Renderer
from generator.words import printable

_BARS_PER_BATCH = 40


class Catalogue:
    """Every distinct bar of a site, grouped by the renderer that makes its files."""

    def __init__(self, models: Sequence[ModelGrids], renderers: Mapping[int, Renderer]) -> None:
        self._models, self._renderers = models, renderers
        self._bars: dict[int, Ticks] = {}
        self._paths: dict[int, list[tuple[str, str | None, str]]] = {}
        for lowest, renderer in renderers.items():
            parts = [
                part.reshape(-1, TICKS).astype(np.int8)
                for model in models
                for grid in model.grids
                if grid.lowest == lowest
                for part in (grid.cells, grid.reconstruction.array, grid.source.array)
            ]
            self._bars[lowest] = bars = distinct(np.concatenate(parts))[0]
            self._paths[lowest] = [renderer.folders.paths(code) for code in codes(bars, lowest)]

    def __len__(self) -> int:
        return sum(map(len, self._bars.values()))

    def paths(self) -> list[str]:
        return [path for group in self._paths.values() for bar in group for path in bar if path]

    def estimated_bytes(self) -> float:
        return sum(
            len(bars) * self._renderers[key].bytes_per_bar for key, bars in self._bars.items()
        )

    def batches(self, missing: Set[str]) -> Iterator[tuple[Renderer, list[Job]]]:
        """The work of writing the `missing` files, in pieces small enough to share out evenly."""
        for lowest, renderer in self._renderers.items():
            jobs = [
                Job(tuple(ticks), *(path if path in missing else None for path in paths))
                for ticks, paths in zip(
                    self._bars[lowest].tolist(), self._paths[lowest], strict=True
                )
                if not missing.isdisjoint(paths)
            ]
            for start in range(0, len(jobs), _BARS_PER_BATCH):
                yield renderer, jobs[start : start + _BARS_PER_BATCH]

    def csv(self) -> bytes:
        file = io.BytesIO()
        text = io.TextIOWrapper(file, "utf-8", errors="replace", newline="", write_through=True)
        table = csv.writer(text, lineterminator="\n")
        table.writerow(["model", "bar", *self._models[0].space.controls, "midi", "mp3", "png"])
        for model in self._models:
            name = _as_text(printable(model.name))
            for number, grid in enumerate(model.grids, 1):
                paths = self._renderers[grid.lowest].folders.paths
                cells = product(range(1, grid.steps + 1), repeat=CONTROLS)
                table.writerows(
                    (name, number, *levels, *paths(code))
                    for levels, code in zip(cells, codes(grid.cells, grid.lowest), strict=True)
                )
        return file.getvalue()


def _as_text(name: str) -> str:
    """A spreadsheet would run a name that starts like a formula."""
    return f"'{name}" if name.startswith(("=", "+", "-", "@")) else name
