"""Set a model's controls from a corpus: their directions, their limits, and the bars' histograms.

`latents` is (n, d), and `values` holds the same bars' four attributes, (n, 4).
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

# How many bars must differ from an attribute's commonest value: 100, but 1% to 5% of the corpus.
_ENOUGH_THAT_DIFFER, _SHARES_THAT_DIFFER = 100, (0.01, 0.05)
_POOREST_FIT = 0.05  # as an R²
_RANDOM_BARS = 600


def check_variety(bars: Mapping[MetreOrSpan, Requests], attributes: Sequence[str]) -> None:
    """Refuse an attribute that has nearly one value in all the bars: no control could learn it."""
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
    """(4, 2): the attribute values that each control's lowest and highest level ask for."""
    values = measure(bars.ticks, attributes, bars.metre)
    # One note has no range and no jump, so density starts at two, and the others must suit that.
    notes = onsets(bars.ticks).sum(-1)
    skips_single_notes = "density" in attributes and notes.max() > 2
    limits = _percentiles(values[notes > 1] if skips_single_notes else values)
    if skips_single_notes:
        limits[attributes.index("density"), 0] = 2
    return np.where(_whole_columns(values)[:, None], whole_numbers(limits), limits)


def along_dimensions(dimensions: Sequence[int], size: int) -> Directions:
    """Controls that are single dimensions of a latent of `size`; -1 is the last dimension."""
    moves = (np.array(dimensions)[:, None] % size == np.arange(size)).astype(float)
    return Directions(moves, moves.T, np.zeros(CONTROLS))


def find_directions(latents: Floats, values: Floats) -> Directions:
    """Latent directions for the attributes, found by regression, in the attributes' own units.

    Regressing the latents on all four attributes at once tells how a latent moves with each while
    the others are held. A ridge regression the other way reads off where a latent lies.
    """
    centre, typical = latents.mean(0), values.mean(0)
    centred, deviations = latents - centre, values - typical
    moves = np.linalg.lstsq(deviations, centred, rcond=None)[0]
    u, singular, vt = np.linalg.svd(centred, full_matrices=False)
    penalty = np.square(singular).sum() / len(latents) / 10 + 1e-12
    readout = vt.T * (singular / (np.square(singular) + penalty)) @ (u.T @ deviations)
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
    """The controls' directions, limits and histograms in one metre, from its training bars.

    `anchors` (4, 2) holds the latent limits that are settled already, and NaN for the others.
    """
    directions = _directions(layout, latents, values)
    readings = directions.read(latents)
    limits = _percentiles(readings)
    for k, control in enumerate(layout):
        if control.tie in (Tie.FOUND, Tie.TOLD):
            limits[k] = asked_limits[k]
        elif control.tie is Tie.ORDERED and np.cov(readings[:, k], values[:, k])[0, 1] < 0:
            limits[k] = limits[k, ::-1]  # the dimension falls as its attribute rises
    if anchors is not None:
        limits = np.where(np.isnan(anchors), limits, anchors)
    whole = _whole_columns(values)
    return Axes(
        directions,
        limits,
        asked_limits,
        whole,
        snapped=whole & [control.tie in (Tie.ANCHORED, Tie.FOUND, Tie.TOLD) for control in layout],
        pad_density=np.stack([_histogram(to_levels(readings, limits)[:, pad]) for pad in PADS]),
        attribute_density=_histogram(to_levels(values, asked_limits)),
    )


def _directions(layout: Sequence[Control], latents: Floats, values: Floats) -> Directions:
    """Each control's own dimension, or a found direction where it has none."""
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


def _whole_columns(values: Floats) -> Flags:
    return (values % 1 == 0).all(0)


def _percentiles(values: Floats) -> Floats:
    """The 0.2 and 99.8 percentiles of each column, (4, 2), set 1 apart if they are equal."""
    limits = np.percentile(values, (0.2, 99.8), axis=0).T
    limits[:, 1] += limits[:, 0] == limits[:, 1]
    return limits


def _histogram(levels: Floats) -> Ticks:
    """Counts of rows (n, k) by their nearest levels, with an axis for each column."""
    edges = [np.arange(STEPS + 1) - 0.5] * levels.shape[1]
    return np.histogramdd(levels.clip(0, STEPS - 1), edges)[0].astype(np.int64)


def asked_at_written_pitch(
    axes: Axes, controls: Sequence[str], steps: int, metre: MetreOrSpan, shift: int, pitches: range
) -> Floats:
    """(4, steps): what each level asks for, for a bar that the model takes `shift` semitones up.

    Transposing adds to a register in semitones, multiplies one in hertz, and leaves most attributes
    alone. So random bars are measured at both pitches, and each request is mapped by its quantile.
    """
    asked = axes.asked(steps)
    if not shift:
        return asked
    sample = _random_bars(tick_count(metre), pitches)
    both = (measure(bars, controls, metre).T for bars in (sample, transpose(sample, -shift)))
    for k, (moved, written) in enumerate(zip(*both, strict=True)):
        if not np.allclose(moved, written):
            mapped = _map_quantiles(asked[k], np.sort(moved), np.sort(written))
            asked[k] = whole_numbers(mapped) if axes.whole[k] else mapped
    return asked


def _map_quantiles(values: Floats, before: Floats, after: Floats) -> Floats:
    """Rising `values` on the scale of sorted sample `before`, moved to the scale of `after`."""
    known, index = np.unique(before, return_inverse=True)
    images = np.bincount(index, after) / np.bincount(index)
    within = values.clip(known[0], known[-1])
    slope = np.ptp(images) / np.ptp(known) if len(known) > 1 else 1
    mapped = np.interp(within, known, images) + slope * (values - within)
    # An attribute that cannot vary at the written pitch has no better request than the model's.
    return mapped if mapped[-1] > mapped[0] else values


def _random_bars(width: int, pitches: range) -> Ticks:
    """Bars of `width` ticks, from sparse to busy, narrow to wide, and low to high."""
    random = np.random.default_rng(0)
    low, high = np.sort(random.integers(pitches[0], pitches[-1] + 1, (2, _RANDOM_BARS, 1)), axis=0)
    struck = random.random((_RANDOM_BARS, width)) < random.random((_RANDOM_BARS, 1)) ** 2
    struck[:, 0] = True
    return np.where(struck, random.integers(low, high + 1, struck.shape), HOLD)
