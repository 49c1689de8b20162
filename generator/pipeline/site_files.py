"""The last stage of a build: the cells' files, `cells.csv`, and filling the site's folder."""

from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass
from functools import cache, lru_cache
from hashlib import sha256
from itertools import product
from math import ceil
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from joblib import delayed
from numpy.typing import NDArray

from generator.analysis.grid import CONTROLS, Grid, ModelGrids
from generator.music.attributes import measure
from generator.music.bar import HOLD, REST, Floats, Ticks, codes, distinct, note_name
from generator.music.chords import accompaniment
from generator.music.metre import MetreOrSpan
from generator.music.slots import BarGroup, Slot
from generator.music.tune import Tune
from generator.output.folder import Writer, open_folder
from generator.progress import progress_bar, say
from generator.render.cell import Setting
from generator.render.instruments import Bank
from generator.render.renderer import Paths, Renderer
from generator.render.shared_frames import SharedFrames
from generator.words import csv_line
from generator.workers import in_background

# A batch's most bars, and its most seconds of sound, all of which a worker may hold at once.
_BATCH_BARS, _BATCH_SECONDS = 200, 400


class Batch(NamedTuple):
    """Some `rows` of a renderer's bars, and the `paths` of the files that they lack."""

    renderer: Renderer
    rows: slice
    bars: Ticks
    paths: list[Paths]
    shared: SharedFrames | None

    @property
    def unfinished(self) -> int:
        return sum(map(any, self.paths))

    def call(self, writer: Writer) -> Any:
        """The worker's part."""
        new = self.shared.new[self.rows] if self.shared else np.zeros((len(self.bars), 0), bool)
        return delayed(self.renderer.render)(self.bars, self.paths, new, writer)

    def mp3_files(self, pieces: list[bytes]) -> dict[str, bytes]:
        """From what the worker returned. Batches must be given their pieces in order."""
        if not self.shared:
            return {}
        self.shared.add(pieces)
        numbered = enumerate(self.paths, self.rows.start)
        return {paths.mp3: self.shared.file(row) for row, paths in numbered if paths.mp3}


class Catalogue:
    """The distinct cells of the first bar that is varied, or of every bar, by renderer."""

    def __init__(
        self,
        tune: Tune,
        slots: Sequence[BarGroup],
        models: Sequence[ModelGrids],
        *,
        tempo: float,
        bank: Bank,
        mp3: bool,
        every_bar: bool,
    ) -> None:
        """`tempo` is in quarter notes a minute."""
        varied = [
            (index, slot)
            for index, slot in enumerate(slots)
            if isinstance(slot, Slot) and models[0].grids[index]
        ]
        backing = accompaniment(tune)
        alike: dict[tuple[Setting, MetreOrSpan, int], list[tuple[int, Grid]]] = defaultdict(list)
        for index, slot in varied if every_bar else varied[:1]:
            setting = Setting.of(slot, tune.notes, backing, tempo)
            for grid in filter(None, (model.grids[index] for model in models)):
                alike[setting, grid.metre, grid.lowest].append((index, grid))
        self._renderers: dict[tuple[int, int], Renderer] = {}
        self._bars: dict[Renderer, Ticks] = {}
        for kind, members in alike.items():
            bars = _distinct_cells(grid for _, grid in members)
            renderer = Renderer(*kind, bank, sha256(bars.data).hexdigest() if mp3 else None)
            self._renderers |= {(index, grid.lowest): renderer for index, grid in members}
            self._bars[renderer] = bars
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

    def batches(self, missing: Set[str]) -> Iterator[Batch]:
        """The work of writing the `missing` files, in parts small enough to share out evenly."""
        unassigned = set(missing)  # two settings may share a folder of pictures
        for renderer, bars in self._bars.items():
            wanted = [
                Paths(*[path if path in unassigned else "" for path in bar])
                for bar in self._paths[renderer]
            ]
            unassigned.difference_update(*wanted)
            # For one MP3, every piece is encoded, in batches that are always the same. So no byte
            # depends on the number of workers, or on which files an earlier build left.
            any_mp3 = any(paths.mp3 for paths in wanted)
            shared = SharedFrames(renderer.setting, renderer.metre, bars) if any_mp3 else None
            size = min(_BATCH_BARS, ceil(_BATCH_SECONDS / renderer.setting.seconds))
            for start in range(0, len(bars), size):
                rows = slice(start, start + size)
                batch = Batch(renderer, rows, bars[rows], wanted[rows], shared)
                if shared or batch.unfinished:
                    yield batch


def _distinct_cells(grids: Iterable[Grid]) -> Ticks:
    cells = {id(grid): grid.cells.reshape(-1, grid.cells.shape[-1]) for grid in grids}
    return distinct(np.concatenate(list(cells.values())))[0]


Texts = NDArray[np.bytes_]
"""One for each row. The zero bytes that pad them are dropped when they are joined."""


def cells_csv(
    models: Sequence[ModelGrids], slots: Sequence[BarGroup], catalogue: Catalogue
) -> Iterator[bytes]:
    """The file in pieces, one for each grid. Every model is measured by the main one's controls."""
    space = models[0].space
    grids = {id(grid): grid for model in models for grid in model.grids if grid}

    @lru_cache(maxsize=16)
    def rows(grid_id: int, renderer: Renderer | None) -> bytes:
        return _rows(grids[grid_id], space.controls, renderer)

    # Someone's own attribute may be called `notes`.
    notes = "cell_notes" if "notes" in space.names else "notes"
    measured = [f"measured_{name}" for name in space.controls]
    yield csv_line(["model", "bar", *space.names, "midi", "mp3", "png", notes, *measured]).encode()
    for model in models:
        for index, (slot, grid) in enumerate(zip(slots, model.grids, strict=True)):
            if grid:
                start = f"\n{csv_line([model.name, slot.number])},".encode()
                yield rows(id(grid), catalogue.renderer(index, grid)).replace(b"\n", start)
    yield b"\n"


def _rows(grid: Grid, controls: Sequence[str], renderer: Renderer | None) -> bytes:
    """From the levels on. Each row starts with its line end."""
    bars, places = distinct(grid.cells)
    files = [",,"] * len(bars)
    if renderer:
        files = [",".join(renderer.paths(code)) for code in codes(bars, grid.lowest)]
    values = measure(bars, controls, grid.metre)
    ends = _side_by_side(np.array(files, "S"), _notes(bars), *map(_numbers, values.T))
    rows = _side_by_side(_levels(grid.steps), ends[places.ravel()])
    return rows.tobytes().translate(None, delete=b"\0")


@cache
def _levels(steps: int) -> Texts:
    cells = product([f"{level + 1}," for level in range(steps)], repeat=CONTROLS)
    return np.array(["\n" + "".join(cell) for cell in cells], "S")


def _notes(bars: Ticks) -> Texts:
    """`,D4:6 F#4:3 r:3`: each note or rest, and how many ticks it lasts."""
    width = bars.shape[-1]
    begins = bars != HOLD
    begins[:, 1:] &= (bars[:, 1:] != REST) | (bars[:, :-1] != REST)
    # Every bar begins with a note or a rest, so each of those ends where the next one begins.
    places = np.flatnonzero(begins)
    lengths = np.zeros_like(bars)
    lengths.flat[places] = np.diff(places, append=bars.size)
    letters = _spellings(width)[bars - REST, lengths].view(np.uint8)
    letters[:, 0] = ord(",")
    return letters.view(f"S{letters.shape[1]}")[:, 0]


@cache
def _spellings(width: int) -> Texts:
    """By [tick value - REST, length]. A length of 0 is spelled as nothing."""
    names = ["r", "", *map(note_name, range(128))]
    lengths = range(1, width + 1)
    return np.array([["", *(f" {name}:{ticks}" for ticks in lengths)] for name in names], "S")


def _numbers(values: Floats) -> Texts:
    different, places = np.unique(values + 0.0, return_inverse=True)
    return np.array([f",{value:.6g}" for value in different.tolist()], "S")[places]


def _side_by_side(*columns: Texts) -> Texts:
    letters = np.hstack([column[:, None].view(np.uint8) for column in columns])
    return letters.view(f"S{letters.shape[1]}")[:, 0]


PAGES_BYTES = 10**9
# The only names that stay the same from build to build, in the order in which they are replaced.
_TABLE = "cells.csv"
_ENTRIES = (_TABLE, "NOTICE.txt", "report.html", "index.html")
# A cell's share of `cells.csv` and of the page's data.
_BYTES_PER_CELL = 110


@dataclass(frozen=True)
class Built:
    """What a build made."""

    index: Path
    cells: int
    distinct_bars: int
    """How many have a MIDI file, an MP3 and a PNG."""
    rendered_bars: int
    """The others were reused from an earlier build."""
    size: int
    """In bytes."""


def write_site(
    root: Path,
    catalogue: Catalogue,
    make_pages: Callable[[], Mapping[str, bytes]],
    table: Iterable[bytes],
    *,
    cells: int,
    jobs: int | None,
) -> Built:
    """Workers render the catalogue's missing files while this process makes all the others."""
    if (estimate := catalogue.estimated_bytes() + cells * _BYTES_PER_CELL) > PAGES_BYTES:
        say(
            f"This site will take about {estimate / 1e9:.1f} GB, past GitHub Pages' limit of 1 GB. "
            "To publish it there, use --no-mp3 or fewer --bars or --steps."
        )
    with open_folder(root) as folder:
        batches = deque(catalogue.batches(folder.claim([*_ENTRIES, *catalogue.paths()])))
        rendered = sum(batch.unfinished for batch in batches)
        calls = [batch.call(folder.writer) for batch in batches]
        with (
            progress_bar("Rendering", rendered, "bar") as progress,
            in_background(calls, jobs) as finished,
        ):
            pages = make_pages()
            folder.writer.write({asset: pages[asset] for asset in folder.claim(pages)})
            for name in _ENTRIES:
                folder.stage(name, table if name == _TABLE else [pages[name]])
            for pieces in finished:
                batch = batches.popleft()  # and its bar's pieces are freed with the last
                folder.writer.write(batch.mp3_files(pieces))
                progress.update(batch.unfinished)
        folder.publish(_ENTRIES)
        return Built(root / "index.html", cells, len(catalogue), rendered, folder.size())
