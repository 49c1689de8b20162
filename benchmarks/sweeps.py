"""Draw every control's sweep for a dozen inputs, to be looked at.

python -m benchmarks.sweeps [checkpoint] [folder]
"""

import sys
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes

from benchmarks.unusual_bars import UNUSUAL_BARS
from generator.analysis.grid import STEPS
from generator.corpus.collection import read_corpus
from generator.corpus.split import split_tunes
from generator.models.checkpoint import load_checkpoint
from generator.music.bar import PITCHES, TICK_BEATS, Bar


def draw(axes: Axes, bar: Bar, colour: str) -> None:
    for start, end, pitch in bar.notes:
        begins, ends = float(TICK_BEATS[start]), float(TICK_BEATS[end])
        axes.barh(pitch, ends - begins - 0.05, 1.4, begins, color=colour)


def main(checkpoint: str = "lsr.pt", folder: str = ".") -> None:
    model = load_checkpoint(checkpoint)
    unseen = np.random.default_rng(0).permutation(split_tunes(read_corpus().tunes).validation)
    inputs = [*UNUSUAL_BARS.values(), *map(Bar.from_array, unseen)][:12]
    grids = [model.grid(bar) for bar in inputs]
    for control, name in enumerate(model.space.controls):
        figure, table = plt.subplots(len(grids), STEPS, figsize=(16, 13), layout="constrained")
        figure.suptitle(f"{name}, levels 1 to {STEPS}. Grey: the input. Blue: the cell nearest it.")
        for row, grid in zip(table, grids, strict=True):
            home = np.rint(grid.position).astype(int).clip(0, STEPS - 1).tolist()
            for level, axes in enumerate(row):
                cell = grid.cells[(*home[:control], level, *home[control + 1 :])]
                draw(axes, grid.source, "0.85")
                draw(axes, Bar.from_array(cell), "C0" if level == home[control] else "C3")
                pitches = (grid.lowest - 1, grid.lowest + PITCHES)
                axes.set(xlim=(0, 4), ylim=pitches, xticks=[], yticks=[])
        figure.savefig(Path(folder, f"sweep-{name}.png"))


if __name__ == "__main__":
    main(*sys.argv[1:])
