"""Inputs that nothing was tuned to: bars of Ryan's collection, which no bundled model has seen."""

from functools import cache

import numpy as np

from generator import Bar, Key
from generator.corpus.collection import read_corpus
from generator.corpus.split import bars_of
from generator.music.bar import BarSet
from generator.music.metre import COMMON_TIME

_KEY_OF_SCALE = {key.scale: key for key in map(Key, range(-5, 7))}


@cache
def _ryans() -> BarSet:
    return bars_of(read_corpus("ryansMammoth").tunes, [COMMON_TIME])[COMMON_TIME]


def random_bars(count: int, seed: int = 0, key: Key | None = None) -> list[Bar]:
    """Different bars of four beats, from the tunes in `key` if one is given."""
    bars = _ryans() if key is None else _ryans().take(_ryans().scales == key.scale)
    chosen = bars.take(np.random.default_rng(seed).permutation(len(bars.ticks))[:count])
    return [
        Bar.from_array(ticks, COMMON_TIME, _KEY_OF_SCALE[scale])
        for ticks, scale in zip(chosen.ticks, chosen.scales.tolist(), strict=True)
    ]
