"""Draw every control's sweep for a dozen inputs, to be looked at.

python -m benchmarks.sweeps [checkpoint] [folder] [metre]
"""

import sys
from pathlib import Path

from matplotlib.figure import Figure

from benchmarks.unusual_bars import UNUSUAL_BARS
from generator.analysis.grid import STEPS
from generator.corpus.collection import read_corpus
from generator.corpus.split import sample, split_tunes
from generator.models.checkpoint import load_checkpoint
from generator.music.metre import Metre
from generator.plots import draw_strip, sweep

_INPUTS = 12


def main(checkpoint: str = "lsr.pt", folder: str = ".", metre: str = "4/4") -> None:
    model = load_checkpoint(checkpoint)
    unseen = split_tunes(read_corpus().tunes, model.shape).validation[Metre.parse(metre)]
    unusual = [bar for bar in UNUSUAL_BARS.values() if bar.metre == unseen.metre]
    grids = [model.grid(bar) for bar in [*unusual, *sample(unseen, _INPUTS).as_list()][:_INPUTS]]
    for control, name in enumerate(model.space.names):
        figure = Figure((16, 13), layout="constrained")
        figure.suptitle(f"{name}, levels 1 to {STEPS}, with the input in grey")
        for strip, grid in zip(figure.subplots(len(grids), STEPS), grids, strict=True):
            draw_strip(strip, sweep(grid, control), grid.source)
        figure.savefig(Path(folder, f"sweep-{name}.png"))


if __name__ == "__main__":
    main(*sys.argv[1:])
