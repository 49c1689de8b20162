"""How well a model's takes belong in real tunes, and how it obeys in context.

    python -m benchmarks.belonging FOLDER [--tunes 59] [--checkpoint lsr.pt]
    python -m benchmarks.belonging --control

The first takes tunes evenly spaced through a folder. The second decodes whole grids of O'Neill's
test bars in each metre, alone and then with their neighbours and made-up chords.
"""

import argparse

import numpy as np

from generator import open_model, read_tune
from generator.analysis.realism import measures
from generator.analysis.results import without_intervals
from generator.analysis.verdicts import best_obedience, obedience
from generator.corpus.augmentation import fill_in_metres, with_random_context
from generator.corpus.collection import read_corpus
from generator.corpus.split import pool_cut_time, sample, split_tunes
from generator.models.model import Model
from generator.models.takes import audition_takes
from generator.music.attributes import measure
from generator.music.context import Request
from generator.music.metre import COMMON_TIME


def takes(model: Model, folder: str, count: int) -> None:
    found = read_corpus(folder).tunes
    chosen = [found[k] for k in np.unique(np.linspace(0, len(found) - 1, count).astype(int))]
    tunes = (read_tune(each.path, tune=each.entry + 1, bars="all").tune for each in chosen)
    takens = audition_takes(model, list(tunes))
    print(f"{len(takens)} tunes, {sum(len(each.slots) for each in takens):,} bars")
    for name, value in without_intervals(measures(takens)).items():
        if value is not None:
            print(f"{name:28}{value:7.3f}")


def control(model: Model, count: int) -> None:
    def of(requests: list[Request]) -> float:
        values = (measure(model.grid(each).cells, names, each.bar.metre) for each in requests)
        return float(np.mean([obedience(each) for each in values]))

    test, names = split_tunes(read_corpus().tunes, model.shape).test, model.space.controls
    lacking = [metre for metre in model.shape.spans if metre not in test]
    print("metre  alone  in context  nearest possible")
    for metre, bars in (pool_cut_time(test) | fill_in_metres(test, lacking)).items():
        placed = with_random_context(sample(bars, len(bars.ticks)), np.random.default_rng(0))
        whole = placed.context.harmony.all(1)  # so it has chords, and is not cut short
        chosen = placed.take(whole).take(slice(count if metre == COMMON_TIME else count // 4))
        alone, in_context = of(chosen.without_context().as_list()), of(chosen.as_list())
        best = best_obedience(names, model.space.at(metre).asked(), metre)
        print(f"{metre!s:6} {alone:.3f}  {in_context:10.3f}  {np.mean(best):16.3f}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?")
    parser.add_argument("--checkpoint", default="lsr.pt")
    parser.add_argument("--tunes", type=int, default=59)
    parser.add_argument("--control", type=int, nargs="?", const=20, metavar="BARS")
    options = parser.parse_args()
    opened = open_model(options.checkpoint)
    if options.folder:
        takes(opened, options.folder, options.tunes)
    if options.control:
        control(opened, options.control)
