"""What the lowest and highest level of each control ask for."""

from collections.abc import Mapping, Sequence

import numpy as np

from generator.music.attributes import measure
from generator.music.bar import BarSet, Floats
from generator.music.metre import Metre


# The plainest bar that moves: two notes, a step apart. Below that, a whole row of a pad could be
# met only by one note, or one note repeated, whatever the other pad asked for.
_LOWEST = {"density": 2, "range": 2, "jump": 1}


def attribute_limits(bars: Mapping[Metre, BarSet], controls: Sequence[str]) -> dict[Metre, Floats]:
    """(4, 2) for each metre: the 0.2 and 99.8 percentiles of its bars, or `_LOWEST`."""
    limits = {}
    for metre, each in bars.items():
        limits[metre] = np.percentile(measure(each.ticks, controls, metre), (0.2, 99.8), axis=0).T
        for row, name in zip(limits[metre], controls, strict=True):
            if name in _LOWEST and _LOWEST[name] < row[1]:
                row[0] = _LOWEST[name]
    return limits
