"""Setting a model's controls from a corpus: their directions, their limits, and where its bars lie.

`latents` is (n, d), and `values` holds the same bars' attributes, (n, 4).
"""

from collections.abc import Mapping, Sequence

import numpy as np

from generator.analysis.grid import (
    CONTROLS,
    PADS,
    STEPS,
    Axes,
    Control,
    Directions,
    Tie,
    to_levels,
    whole_numbers,
)
from generator.corpus.split import total_bars
from generator.errors import LatentPadsError
from generator.music.attributes import measure
from generator.music.bar import HOLD, Flags, Floats, Ticks, onsets, tick_count, transpose
from generator.music.context import Requests
from generator.music.metre import MetreOrSpan

# So many bars must differ from an attribute's commonest value, kept within these shares of all.
_ENOUGH_THAT_DIFFER, _SHARES_THAT_DIFFER = 100, (0.01, 0.05)
_POOREST_FIT = 0.05  # as an R²


def check_variety(bars: Mapping[MetreOrSpan, Requests], attributes: Sequence[str]) -> None:
    """A control needs examples on both sides, to be learned and to be scored."""
    total = total_bars(bars)
    needed = int(np.ceil(np.clip(_ENOUGH_THAT_DIFFER, *np.multiply(_SHARES_THAT_DIFFER, total))))
    measured = [measure(each.ticks, attributes, metre).round(9) for metre, each in bars.items()]
    for k, name in enumerate(attributes):
        alike = sum(np.unique(values[:, k], return_counts=True)[1].max() for values in measured)
        if total - alike < needed:
            raise LatentPadsError(
                f"'{name}' hardly varies in this corpus, so it cannot be a control: only "
                f"{total - alike:,} of the {total:,} training bars differ from its commonest "
                f"value, and {needed:,} must. Choose another with --controls."
            )


def attribute_limits(bars: Requests, attributes: Sequence[str]) -> Floats:
    """(4, 2): what the lowest and highest level of each control ask for."""
    values = measure(bars.ticks, attributes, bars.metre)
    # One note has no range and no jump, so density starts at two, and the others must suit that.
    notes = onsets(bars.ticks).sum(-1)
    counted = "density" in attributes and notes.max() > 2
    limits = _percentiles(values[notes > 1] if counted else values)
    if counted:
        limits[attributes.index("density"), 0] = 2
    return np.where(_is_whole(values)[:, None], whole_numbers(limits), limits)


def along_dimensions(dimensions: Sequence[int], size: int) -> Directions:
    moves = (np.array(dimensions)[:, None] % size == np.arange(size)).astype(float)
    return Directions(moves, moves.T, np.zeros(CONTROLS))


def find_directions(latents: Floats, values: Floats) -> Directions:
    """Controls in the attributes' own units, for a model that has none.

    Regressing the latents on all four attributes at once tells how a latent moves with each while
    the others are held. A ridge regression the other way reads off where a latent lies.
    """
    centre, typical = latents.mean(0), values.mean(0)
    centred, deviations = latents - centre, values - typical
    moves = np.linalg.lstsq(deviations, centred, rcond=None)[0]
    left, sizes, right = np.linalg.svd(centred, full_matrices=False)
    penalty = np.square(sizes).mean() * len(sizes) / len(latents) / 10 + 1e-12
    readout = right.T * (sizes / (np.square(sizes) + penalty)) @ (left.T @ deviations)
    # A poor fit shrinks a regression's slope by its correlation, until the decoder does not notice
    # the move. Dividing that out gives the reduced major axis.
    fits = np.sqrt((moves @ readout).diagonal().clip(_POOREST_FIT, 1))
    return Directions(moves / fits[:, None], readout, typical - centre @ readout)


def set_axes(
    layout: Sequence[Control],
    latents: Floats,
    values: Floats,
    asked_limits: Floats,
    anchors: Floats | None = None,
) -> Axes:
    """`anchors` (4, 2) holds the latent limits that are settled already, and NaN for the others."""
    directions = _directions(layout, latents, values)
    places = directions.read(latents)
    limits = _percentiles(places)
    for k, control in enumerate(layout):
        if control.tie in (Tie.FOUND, Tie.TOLD):
            limits[k] = asked_limits[k]
        elif control.tie is Tie.ORDERED and np.cov(places[:, k], values[:, k])[0, 1] < 0:
            limits[k] = limits[k, ::-1]  # the dimension falls as its attribute rises
    if anchors is not None:
        limits = np.where(np.isnan(anchors), limits, anchors)
    whole = _is_whole(values)
    return Axes(
        directions,
        limits,
        asked_limits,
        whole,
        snapped=whole & [control.tie in (Tie.ANCHORED, Tie.FOUND, Tie.TOLD) for control in layout],
        pad_density=np.stack([_histogram(to_levels(places, limits)[:, pad]) for pad in PADS]),
        attribute_density=_histogram(to_levels(values, asked_limits)),
    )


def _directions(layout: Sequence[Control], latents: Floats, values: Floats) -> Directions:
    own = along_dimensions([control.dimension or 0 for control in layout], latents.shape[1])
    is_found = np.array([control.dimension is None for control in layout])
    if not is_found.any():
        return own
    found = find_directions(latents, values)
    # A found direction leaves alone the dimensions that are controls themselves.
    free = ~own.moves[~is_found].any(0)
    return Directions(
        np.where(is_found[:, None], found.moves * free, own.moves),
        np.where(is_found, found.readout, own.readout),
        np.where(is_found, found.offset, own.offset),
    )


def _is_whole(values: Floats) -> Flags:
    return (values % 1 == 0).all(0)


def _percentiles(values: Floats) -> Floats:
    """The 0.2 and 99.8 percentiles of each column, (4, 2), at least some way apart."""
    limits = np.percentile(values, (0.2, 99.8), axis=0).T
    limits[:, 1] += limits[:, 0] == limits[:, 1]
    return limits


def _histogram(levels: Floats) -> Ticks:
    edges = [np.arange(STEPS + 1) - 0.5] * levels.shape[1]
    return np.histogramdd(levels.clip(0, STEPS - 1), edges)[0].astype(np.int64)


_PROBES = 600


def asked_at_written_pitch(
    axes: Axes, controls: Sequence[str], steps: int, metre: MetreOrSpan, shift: int, pitches: range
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
