"""Inputs that nothing was tuned to: bars of Ryan's collection, which no bundled model has seen."""

from dataclasses import replace
from fractions import Fraction
from functools import cache
from pathlib import Path

import numpy as np

from generator import Bar, Key, read_tune, save_midi, write_tune
from generator.corpus.collection import read_corpus
from generator.corpus.split import usable_bars
from generator.music.chords import chord_symbol
from generator.music.context import Requests
from generator.music.metre import COMMON_TIME
from generator.music.shape import FOUR_BEATS
from generator.music.tune import ChordSymbol

_KEY_OF_SCALE = {key.scale: key for key in map(Key, range(-5, 7))}


@cache
def _ryans() -> Requests:
    return usable_bars(read_corpus("ryansMammoth").tunes, FOUR_BEATS)[COMMON_TIME]


def random_bars(count: int, seed: int = 0, key: Key | None = None) -> list[Bar]:
    """Different bars of four beats, from the tunes in `key` if one is given."""
    bars = _ryans() if key is None else _ryans().take(_ryans().context.scale == key.scale)
    chosen = bars.take(np.random.default_rng(seed).permutation(len(bars.ticks))[:count])
    return [
        Bar.from_array(ticks, COMMON_TIME, _KEY_OF_SCALE[scale])
        for ticks, scale in zip(chosen.ticks, chosen.context.scale.tolist(), strict=True)
    ]


def write_reel(file: Path, bars: int, seed: int = 0, *, chords: bool = True) -> None:
    """Different bars in D. Each half of a bar has the chord that holds most of its notes."""
    save_midi(random_bars(bars, seed, Key.parse("D")), file.with_suffix(".mid"))
    tune = read_tune(file.with_suffix(".mid"), bars="all", downbeat=0).tune

    def chord_at(start: Fraction) -> ChordSymbol:
        heard = [note.pitch % 12 for note in tune.notes if start <= note.start < start + 2]
        choices = [chord_symbol(start, name) for name in ("D", "G", "A7", "Bm", "Em")]
        return max(choices, key=lambda each: sum(heard.count(p % 12) for p in each.pitches[:3]))

    halves = map(Fraction, range(0, 4 * bars * chords, 2))
    write_tune(replace(tune, chords=tuple(map(chord_at, halves))), file)
