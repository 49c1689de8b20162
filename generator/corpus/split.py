"""Dividing a corpus by tune into training, validation and test bars."""

import hashlib
from collections.abc import Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np

from generator.music.bar import TICKS, Ticks, distinct
from generator.music.likeness import found_in, shapes

_HELD_OUT_SHARE = 0.1


class Split(NamedTuple):
    """Distinct bars. No held-out bar equals a training bar in any transposition."""

    training: Ticks
    validation: Ticks
    """For choosing settings."""
    test: Ticks
    """For reporting."""


def _lot(tune: Ticks) -> float:
    """A number in [0, 1) drawn from the tune's opening.

    So two transcriptions of one tune stay together, whatever else is in the corpus.
    """
    return int.from_bytes(hashlib.sha256(b"".join(shapes(tune[:2]))).digest()[:4]) / 2**32


def bars_of(tunes: Sequence[Ticks]) -> Ticks:
    return distinct(np.concatenate([np.empty((0, TICKS), dtype=np.int64), *tunes]))[0]


def split_tunes(tunes: Sequence[Ticks], *, hold_some_out: bool = True) -> Split:
    """With `hold_some_out`, the two ends of the draw are held out however few the tunes are.

    Without it, a tune is held out only if it would be in every corpus.
    """
    lots = np.array([_lot(tune) for tune in tunes])
    test = (lots <= _HELD_OUT_SHARE) | (hold_some_out & (lots == lots.min()))
    validation = ~test & ((lots >= 1 - _HELD_OUT_SHARE) | (hold_some_out & (lots == lots.max())))
    training, *held_out = (
        bars_of(list(compress(tunes, part))) for part in (~test & ~validation, validation, test)
    )
    return Split(training, *(bars[~found_in(bars, training)] for bars in held_out))
