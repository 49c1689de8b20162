"""A second classifier's view of a model, on Ryan's bars taken as four beats.

    python -m benchmarks.second_opinion [checkpoint]

A random forest, on other features than `told_apart` has, tells real bars from typical variations.
"""

import sys

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import PredefinedSplit, cross_val_score

from generator import load_checkpoint, measure
from generator.analysis.realism import naturalness
from generator.corpus.collection import read_corpus
from generator.corpus.split import sample, split_tunes, usable_bars
from generator.models.model import Model
from generator.music.bar import Ticks, latest_pitches, onsets
from generator.music.context import Requests, note_ends
from generator.music.metre import COMMON_TIME
from generator.music.shape import FOUR_BEATS


def features(bars: Ticks, scales: Ticks) -> Ticks:
    """Tick by tick: each note's length and the interval to it. Then each degree's count."""
    struck, degrees = onsets(bars), (bars - scales[:, None]) % 12
    lengths = (note_ends(bars) - np.arange(bars.shape[1])) * struck
    counts = ((degrees[..., None] == np.arange(12)) & struck[..., None]).sum(1)
    return np.hstack([lengths, np.diff(latest_pitches(bars)), counts])


def forest_auc(model: Model, real: Requests) -> float:
    typical = model.vary(real, np.roll(measure(real.ticks, model.space.controls), 1, axis=0))
    rows = np.vstack([features(bars, real.context.scale) for bars in (real.ticks, typical)])
    labels, folds = np.repeat([0, 1], len(typical)), np.tile(np.arange(len(typical)) % 5, 2)
    forest, split = RandomForestClassifier(random_state=0), PredefinedSplit(folds)
    return cross_val_score(forest, rows, labels, scoring="roc_auc", cv=split).mean()


if __name__ == "__main__":
    model = load_checkpoint(*sys.argv[1:])
    known = split_tunes(read_corpus().tunes, FOUR_BEATS).training
    tunes = read_corpus("ryansMammoth").tunes
    simple = [tune for tune in tunes if all(metre.lower < 8 for metre in tune.written)]
    limits = {COMMON_TIME: model.space.at(COMMON_TIME).attribute_limits}
    for name, chosen in (("Simple time", simple), ("With jigs as triplets", tunes)):
        real = sample(usable_bars(chosen, FOUR_BEATS)[COMMON_TIME], 1500).without_context()
        found = naturalness(model.vary, limits, [real], known)
        print(
            f"{name}: forest {forest_auc(model, real):.3f}, "
            f"told_apart {found['told_apart'].value:.3f}, "
            f"unseen rhythms {found['unseen_rhythms'].value:.1%} "
            f"(the inputs {found['unseen_rhythms_in_inputs'].value:.1%})"
        )
