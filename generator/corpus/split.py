"""Dividing a corpus by tune into training, validation and test bars."""

import hashlib
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np

from generator.corpus.bar_sets import BarsByMetre, on_same_grid
from generator.music.bar import METRES, BarSet, distinct
from generator.music.likeness import found_in, shapes
from generator.music.metre import COMMON_TIME, Metre

_HELD_OUT_SHARE = 0.1


class CorpusTune(NamedTuple):
    """A tune's full bars that have notes, each moved into the models' range."""

    written: BarsByMetre
    as_four_beats: BarsByMetre
    """By written metre, its 2/2, 2/4, 6/8 and 12/8 as a four-beat model takes them: bars of 4/4."""
    lot: float
    """Decides its side of the split. Version 1 checkpoints were trained by the same lots."""


class Split(NamedTuple):
    """Distinct bars, in each metre that has any.

    No held-out bar equals a training bar in any transposition.
    """

    training: BarsByMetre
    validation: BarsByMetre
    """For choosing settings."""
    test: BarsByMetre
    """For reporting."""


def draw_lot(opening: Sequence[Sequence[int]]) -> float:
    """A number in [0, 1) drawn from the ticks of a tune's opening bars.

    So two transcriptions of one tune stay together, whatever else is in the corpus.
    """
    shape = b"".join(shapes(np.array([bar]))[0] for bar in opening)
    return int.from_bytes(hashlib.sha256(shape).digest()[:4]) / 2**32


def bars_of(tunes: Sequence[CorpusTune], metres: Collection[Metre] = METRES) -> BarsByMetre:
    """The distinct bars of these tunes, as a model that takes `metres` sees them."""
    found: dict[Metre, list[BarSet]] = defaultdict(list)
    for tune in tunes:
        taken = [bars for metre, bars in tune.written.items() if metre in metres]
        taken += [bars for metre, bars in tune.as_four_beats.items() if metre not in metres]
        for bars in taken:
            found[bars.metre].append(bars)
    return {metre: _joined(found[metre]) for metre in METRES if metre in metres and found[metre]}


def _joined(sets: list[BarSet]) -> BarSet:
    """A bar that comes more than once keeps the key in which it came first."""
    ticks, index = distinct(np.concatenate([bars.ticks for bars in sets]))
    scales = np.concatenate([bars.scales for bars in sets])
    return BarSet(ticks, sets[0].metre, scales[np.unique(index, return_index=True)[1]])


def split_tunes(
    tunes: Sequence[CorpusTune], metres: Collection[Metre] = METRES, *, hold_some_out: bool = True
) -> Split:
    """The bars for a model that takes `metres`. A tune's side is the same for every model.

    With `hold_some_out`, the two ends of the draw are held out however few the tunes are. Without
    it, a tune is held out only if it would be in every corpus.
    """
    lots = np.array([tune.lot for tune in tunes])
    lowest, highest = lots == lots.min(initial=1), lots == lots.max(initial=0)
    test = (lots <= _HELD_OUT_SHARE) | (hold_some_out & lowest)
    validation = ~test & ((lots >= 1 - _HELD_OUT_SHARE) | (hold_some_out & highest))
    trained_on = list(compress(tunes, ~test & ~validation))
    seen = [*bars_of(trained_on).values(), *bars_of(trained_on, [COMMON_TIME]).values()]
    held_out = (bars_of(list(compress(tunes, part)), metres) for part in (validation, test))
    return Split(bars_of(trained_on, metres), *(unseen_bars(bars, seen) for bars in held_out))


def unseen_bars(held_out: Mapping[Metre, BarSet], seen: list[BarSet]) -> BarsByMetre:
    """A bar of 2/2 has been seen if it was in 4/4, and so on for any metres with the same ticks."""
    unseen = {}
    for metre, bars in held_out.items():
        if (is_new := ~found_in(bars.ticks, on_same_grid(seen, metre))).any():
            unseen[metre] = bars.take(is_new)
    return unseen
