"""What the levels ask of a bar that had to be moved into a model's range."""

from collections.abc import Sequence

import numpy as np

from generator.analysis.grid import Axes, whole_numbers
from generator.music.attributes import measure
from generator.music.bar import HOLD, Floats, Ticks, tick_count, transpose
from generator.music.metre import Metre

_PROBES = 600


def asked_at_written_pitch(
    axes: Axes, controls: Sequence[str], steps: int, metre: Metre, shift: int, pitches: range
) -> Floats:
    """(4, steps). The model works at its own pitch, and its bars are measured at the input's.

    Moving a bar adds to a register in semitones, multiplies one in hertz, and leaves most
    attributes alone. So varied bars are measured at both pitches, and each request is carried
    over to the value of the same rank.
    """
    asked = axes.asked(steps)
    if not shift:
        return asked
    probes = _probes(tick_count(metre), pitches)
    both = (measure(bars, controls, metre).T for bars in (probes, transpose(probes, -shift)))
    for k, (moved, written) in enumerate(zip(*both, strict=True)):
        if not np.allclose(moved, written):
            carried = _carried_over(asked[k], np.sort(moved), np.sort(written))
            asked[k] = whole_numbers(carried) if axes.whole[k] else carried
    return asked


def _carried_over(values: Floats, before: Floats, after: Floats) -> Floats:
    known, index = np.unique(before, return_inverse=True)
    images = np.bincount(index, after) / np.bincount(index)
    within = values.clip(known[0], known[-1])
    slope = np.ptp(images) / np.ptp(known) if len(known) > 1 else 1
    carried = np.interp(within, known, images) + slope * (values - within)
    # An attribute that cannot vary at the written pitch has no better request than the model's.
    return carried if carried[-1] > carried[0] else values


def _probes(width: int, pitches: range) -> Ticks:
    """Bars from sparse to busy, narrow to wide, and low to high."""
    random = np.random.default_rng(0)
    low, high = np.sort(random.integers(pitches[0], pitches[-1] + 1, (2, _PROBES, 1)), axis=0)
    struck = random.random((_PROBES, width)) < random.random((_PROBES, 1)) ** 2
    struck[:, 0] = True
    return np.where(struck, random.integers(low, high + 1, struck.shape), HOLD)
