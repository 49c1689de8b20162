"""What the lowest and highest level of each control ask for."""

from collections.abc import Mapping, Sequence

import numpy as np

from generator.music.attributes import measure
from generator.music.bar import BarSet, Floats
from generator.music.metre import Metre


def attribute_limits(bars: Mapping[Metre, BarSet], controls: Sequence[str]) -> dict[Metre, Floats]:
    """(4, 2) for each metre: the 0.2 and 99.8 percentiles of its bars."""
    limits = {}
    for metre, each in bars.items():
        limits[metre] = np.percentile(measure(each.ticks, controls, metre), (0.2, 99.8), axis=0).T
        if "density" in controls:
            limits[metre][controls.index("density"), 0] = 2  # one note has no range and no jump
    return limits
