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
from generator.output.folder import SiteFolder, Writer, open_folder
from generator.progress import progress_bar, say
from generator.render.cell import Setting
from generator.render.instruments import Bank
from generator.render.renderer import Paths, Renderer
from generator.render.shared_frames import SharedFrames
from generator.site.templates import hashed_asset
from generator.words import csv_line
from generator.workers import in_background

PAGES_BYTES = 10**9  # GitHub Pages' limit for a site
GITHUB_FILE_BYTES = 100 * 2**20  # GitHub refuses a push that holds a larger file
_BYTES_PER_CELL = 110  # in `cells.csv` and the page's data together
_TABLE = "cells.csv"
# The only names that stay the same from build to build, in the order in which they are replaced.
_ENTRIES = (_TABLE, "NOTICE.txt", "report.html", "index.html")
_BLIND_ENTRIES = ("NOTICE.txt", "index.html")
# A worker holds a whole batch in memory, so both its bars and its seconds of sound are limited.
_BATCH_BARS, _BATCH_SECONDS = 200, 400

Texts = NDArray[np.bytes_]
"""A byte string for each row of a table, padded with zero bytes that are dropped at the end."""


class Batch(NamedTuple):
    """One worker's task: the `bars` at `rows` of a renderer's, and their missing files' `paths`."""

    renderer: Renderer
    rows: slice
    bars: Ticks
    paths: list[Paths]
    shared: SharedFrames | None

    @property
    def bars_to_render(self) -> int:
        return sum(map(any, self.paths))

    def call(self, writer: Writer) -> Any:
        """The `joblib.delayed` call that writes the MIDI and PNG files, and returns MP3 pieces."""
        new = self.shared.new[self.rows] if self.shared else np.zeros((len(self.bars), 0), bool)
        return delayed(self.renderer.render)(self.bars, self.paths, new, writer)

    def mp3_files(self, pieces: list[bytes]) -> dict[str, bytes]:
        """MP3s by path, joined from the pieces that `call` returned. Batches must come in order."""
        if not self.shared:
            return {}
        self.shared.add(pieces)
        numbered = enumerate(self.paths, self.rows.start)
        return {paths.mp3: self.shared.file(row) for row, paths in numbered if paths.mp3}


class CellFiles:
    """The MIDI, MP3 and PNG files of the distinct cells of the first varied bar, or of every bar.

    Its length is the number of those cells.
    """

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
        """The renderer of a grid of the slot at `index`, or None if that slot gets no files."""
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
            # If any MP3 is missing, all are encoded, in batches that are always the same. So no
            # byte depends on the number of workers, or on which files an earlier build left.
            any_mp3 = any(paths.mp3 for paths in wanted)
            shared = SharedFrames(renderer.setting, renderer.metre, bars) if any_mp3 else None
            size = min(_BATCH_BARS, ceil(_BATCH_SECONDS / renderer.setting.seconds))
            for start in range(0, len(bars), size):
                rows = slice(start, start + size)
                batch = Batch(renderer, rows, bars[rows], wanted[rows], shared)
                if shared or batch.bars_to_render:
                    yield batch


def _distinct_cells(grids: Iterable[Grid]) -> Ticks:
    cells = {id(grid): grid.cells.reshape(-1, grid.cells.shape[-1]) for grid in grids}
    return distinct(np.concatenate(list(cells.values())))[0]


@dataclass(frozen=True)
class Built:
    """What a build made."""

    index: Path
    cells: int
    distinct_bars: int
    """How many different decoded bars have a MIDI file, an MP3 and a PNG."""
    rendered_bars: int
    """How many of those this build rendered. The others were reused from an earlier build."""
    size: int
    """In bytes."""


def write_site(
    root: Path,
    cell_files: CellFiles,
    make_pages: Callable[[Sequence[str]], Mapping[str, bytes]],
    table: Iterable[bytes],
    *,
    cells: int,
    jobs: int | None,
    inputs: Sequence[Path],
    blind: bool = False,
) -> Built:
    """Write the site to `root`. Workers render the cells' files while this process makes pages.

    `make_pages` is given the paths at which visitors find the table. `inputs` are never removed.
    A `blind` site has no table and no report.
    """
    entries = _BLIND_ENTRIES if blind else _ENTRIES
    if (estimate := cell_files.estimated_bytes() + cells * _BYTES_PER_CELL) > PAGES_BYTES:
        say(
            f"This site will take about {estimate / 1e9:.1f} GB, past GitHub Pages' limit of 1 GB. "
            "To publish it there, use --no-mp3 or fewer --bars or --steps."
        )
    with open_folder(root, inputs) as folder:
        batches = deque(cell_files.batches(folder.claim([*entries, *cell_files.paths()])))
        rendered = sum(batch.bars_to_render for batch in batches)
        calls = [batch.call(folder.writer) for batch in batches]
        with (
            progress_bar("Rendering", rendered, "bar") as progress,
            in_background(calls, jobs) as finished,
        ):
            pages = make_pages([] if blind else _stage_table(folder, table))
            folder.writer.write({asset: pages[asset] for asset in folder.claim(pages)})
            for name in pages.keys() & entries:
                folder.stage(name, [pages[name]])
            for pieces in finished:
                batch = batches.popleft()  # so that its MP3 pieces can be freed
                folder.writer.write(batch.mp3_files(pieces))
                progress.update(batch.bars_to_render)
        folder.publish(entries)
        return Built(root / "index.html", cells, len(cell_files), rendered, folder.size())


def _stage_table(folder: SiteFolder, table: Iterable[bytes]) -> list[str]:
    """Stage `cells.csv`, and return the paths that the page should link to.

    A table too large for GitHub is also written in parts, each with the header row.
    """
    whole = folder.stage(_TABLE, table)
    if whole.stat().st_size <= GITHUB_FILE_BYTES:
        return [_TABLE]
    paths: list[str] = []
    with whole.open("rb") as file:
        header = file.readline()
        while rows := file.read(GITHUB_FILE_BYTES * 2 // 5):
            part = hashed_asset(f"cells-{len(paths) + 1}.csv", header + rows + file.readline())
            folder.writer.write(dict.fromkeys(folder.claim([part.path]), part.content))
            paths.append(part.path)
    return paths


def cells_csv(
    models: Sequence[ModelGrids], slots: Sequence[BarGroup], cell_files: CellFiles
) -> Iterator[bytes]:
    """Yield `cells.csv`, a grid at a time. Every model is measured by the main one's controls."""
    space = models[0].space
    grids = {id(grid): grid for model in models for grid in model.grids if grid}

    @lru_cache(maxsize=16)
    def rows(grid_id: int, renderer: Renderer | None) -> bytes:
        return _csv_rows(grids[grid_id], space.controls, renderer)

    # Someone's own attribute may be called `notes`.
    notes = "cell_notes" if "notes" in space.names else "notes"
    measured = [f"measured_{name}" for name in space.controls]
    yield csv_line(["model", "bar", *space.names, "midi", "mp3", "png", notes, *measured]).encode()
    for model in models:
        for index, (slot, grid) in enumerate(zip(slots, model.grids, strict=True)):
            if grid:
                start = f"\n{csv_line([model.name, slot.number])},".encode()
                yield rows(id(grid), cell_files.renderer(index, grid)).replace(b"\n", start)
    yield b"\n"


def _csv_rows(grid: Grid, controls: Sequence[str], renderer: Renderer | None) -> bytes:
    """A grid's CSV rows without the model and bar columns. A line break comes before each row."""
    bars, bar_of_cell = distinct(grid.cells)
    files = [",,"] * len(bars)
    if renderer:
        files = [",".join(renderer.paths(code)) for code in codes(bars, grid.lowest)]
    values = measure(bars, controls, grid.metre)
    ends = _join_columns(np.array(files, "S"), _notes_column(bars), *map(_number_column, values.T))
    rows = _join_columns(_level_columns(grid.steps), ends[bar_of_cell.ravel()])
    return rows.tobytes().translate(None, delete=b"\0")


@cache
def _level_columns(steps: int) -> Texts:
    """Each cell's four levels after a line break, such as `1,1,2,10,`."""
    cells = product([f"{level + 1}," for level in range(steps)], repeat=CONTROLS)
    return np.array(["\n" + "".join(cell) for cell in cells], "S")


def _notes_column(bars: Ticks) -> Texts:
    """Each bar's notes and rests with their lengths in ticks, such as `,D4:6 F#4:3 r:3`."""
    width = bars.shape[-1]
    begins = bars != HOLD
    begins[:, 1:] &= (bars[:, 1:] != REST) | (bars[:, :-1] != REST)
    # Every bar begins with a note or a rest, so each of those ends where the next one begins.
    onsets = np.flatnonzero(begins)
    lengths = np.zeros_like(bars)
    lengths.flat[onsets] = np.diff(onsets, append=bars.size)
    letters = _note_texts(width)[bars - REST, lengths].view(np.uint8)
    letters[:, 0] = ord(",")
    return letters.view(f"S{letters.shape[1]}")[:, 0]


@cache
def _note_texts(width: int) -> Texts:
    """Texts such as ` D4:6`, indexed by [tick value - REST, length]. Length 0 is empty."""
    names = ["r", "", *map(note_name, range(128))]
    lengths = range(1, width + 1)
    return np.array([["", *(f" {name}:{ticks}" for ticks in lengths)] for name in names], "S")


def _number_column(values: Floats) -> Texts:
    different, indexes = np.unique(values + 0.0, return_inverse=True)  # Adding 0 mends "-0".
    return np.array([f",{value:.6g}" for value in different.tolist()], "S")[indexes]


def _join_columns(*columns: Texts) -> Texts:
    letters = np.hstack([column[:, None].view(np.uint8) for column in columns])
    return letters.view(f"S{letters.shape[1]}")[:, 0]
