"""Inside the network: what is in the other dimensions, and where is each attribute learned?"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from generator.analysis.grid import Grid
from generator.models.findings import Findings, LayerScores, Probing
from generator.models.model import Model
from generator.models.survey import MOST_LAYERS, activations, layers_of
from generator.music.attributes import Attribute
from generator.music.bar import (
    TICKS_PER_PULSE,
    Bar,
    Floats,
    distinct,
    pulses,
    tick_times,
    transpose,
)
from generator.music.context import Request
from generator.music.metre import MetreOrSpan
from generator.report.charts import Answer, Axis, Chart, scored_on, why_unscored
from generator.words import coefficient, listed

# How far a dimension is moved to show what it does, in its standard deviations.
MOVE = 2
_MOVED_DIMENSIONS, _BEST_DIMENSIONS = 4, 3
# The usual test for an active unit: its mean has a variance above 0.01, where the prior's is 1.
_ACTIVE_SPREAD = 0.1
_CANDIDATES, _BARS_PER_END = 250, 2
_CLEAR, _NOTICEABLE = 0.95, 0.05  # an R², and a gain in it


class Move(NamedTuple):
    """The input bar decoded with one latent dimension lowered, and with it raised."""

    dimension: int
    tick: int | None
    """The tick that the dimension belongs to, if the network says so."""
    lowered: Bar
    raised: Bar


def move_dimensions(
    model: Model, request: Request, dimensions: list[int], spread: Floats
) -> list[Move]:
    """A `Move` for each of `dimensions`. `spread` has every dimension's standard deviation."""
    latent = model.encode(request)
    tick_of = getattr(model.network, "tick_of_dimension", lambda dimension: None)

    def moved(dimension: int, by: float) -> Bar:
        vector = latent.vector.copy()
        vector[dimension] += by * spread[dimension]
        return model.decode(replace(latent, vector=vector))

    return [Move(k, tick_of(k), moved(k, -MOVE), moved(k, MOVE)) for k in dimensions]


def concept_ends(model: Model, grid: Grid, layer: str, axes: Floats) -> list[list[Bar]] | None:
    """For each axis in a layer, two of the grid's bars from its low end, and two from its high.

    The grid may be another model's. None if too few of its bars can be placed on the axes.
    """
    metre, key = grid.source.metre, grid.source.key
    if not model.takes(grid.source):
        return None
    latent, known = model.encode(grid.source), model.shape.pitches
    bars = np.random.default_rng(0).permutation(distinct(grid.cells)[0])[:_CANDIDATES]
    given = transpose(bars, latent.shift)
    fits = np.flatnonzero(((bars < 0) | np.isin(given, known)).all(1))
    if len(fits) < 2 * _BARS_PER_END:
        return None
    candidates = latent.given.repeat(len(fits))._replace(ticks=given[fits])
    outputs = activations(model.network, candidates).get(layer)
    if outputs is None or outputs.shape[1] != axes.shape[1]:
        return None
    ends = [*range(_BARS_PER_END), *range(-_BARS_PER_END, 0)]
    return [
        [Bar.from_array(ticks, metre, key) for ticks in bars[fits][ranking[ends]]]
        for ranking in (axes @ outputs.T).argsort(stable=True)
    ]


class Trace(NamedTuple):
    """How well one attribute can be read from the latent space."""

    label: str
    leak: float | None
    """The R² of a probe on the dimensions that are not the model's own controls."""
    nearest: list[tuple[int, float]]
    """The best single dimensions that are off the pads, each with its R², best first."""
    excuse: str
    """Why there are no figures, if there are none."""


@dataclass(frozen=True)
class Dimensions(Answer):
    chart: Chart
    moves: list[tuple[str, Move]]
    traces: list[Trace]
    probed: str
    """The dimensions from which a leak is read."""
    scored_on: str
    notes: list[str]


def examine_dimensions(
    model: Model, findings: Findings, grid: Grid | None, attributes: Sequence[Attribute]
) -> Answer:
    """Which dimensions are active, and what they hold. `grid` is None for an untaken input."""
    if not findings.spread:
        return Answer("Its corpus has no bars in a metre that it takes.")
    probing = findings.probing or Probing(metre="", scored_bars=0, flat=[])
    own = grid and str(model.space.metre_for(grid.metre))
    metre = next(each for each in (own, probing.metre, *findings.spread) if each in findings.spread)
    spread = np.array(findings.spread[metre])
    on_pads = model.space.dimensions
    others = np.setdiff1d(np.arange(len(spread)), on_pads)
    # A user's model may have no prior, and so any scale.
    least = _ACTIVE_SPREAD * (1 if findings.origin.trained else spread.max())
    which = "the other" if on_pads else "its"
    headline = f"{(spread[others] > least).sum()} of {which} {len(others)} dimensions are active"
    if not len(others):
        headline = "It has no dimensions but those on the pads"
    sentences = [f"{headline}."]

    moves, notes = [], []
    if findings.from_version_1:
        notes.append(
            "This checkpoint is from version 0.1, which fitted single dimensions on the bars that "
            "it scored them on, so those figures are left out."
        )
    if model.decoder_samples:
        sentences.append(
            "Its decoder samples, so a changed bar would not show what one of them does."
        )
    elif grid and metre == own and len(others):
        liveliest = others[np.argsort(-spread[others], stable=True)[:_MOVED_DIMENSIONS]].tolist()
        moved = move_dimensions(model, grid.request, liveliest, spread)
        heard = sum({move.lowered, move.raised} != {grid.reconstruction} for move in moved)
        sentences.append(f"Of the {len(moved)} most active, {heard} can change this bar alone.")
        moves = [(_beat_of(move, grid.metre), move) for move in moved]
    elif len(others):
        why = f"its corpus has no bars of {grid.metre}" if grid else "it does not take this bar"
        notes.append(f"No dimension is moved here, since {why}.")

    traces = []
    for each in attributes:
        leak, nearest = probing.leaks.get(each.name), probing.nearest.get(each.name, [])
        excuse = why_unscored(each.name, findings) if leak is None and not nearest else ""
        off_pads = [tie for tie in nearest if tie[0] not in on_pads][:_BEST_DIMENSIONS]
        traces.append(Trace(each.label, leak, sorted(off_pads, key=lambda tie: -tie[1]), excuse))
    named = [dimension for trace in traces for dimension, _ in trace.nearest]
    if grid and max(named, default=0) >= (size := model.latent_size(grid.metre)):
        notes.append(f"In {grid.metre}, its latent stops at dimension {size - 1}.")
    probed = _probed_dimensions(probing.left_out, on_pads)
    if leaks := [(trace.leak, trace.label) for trace in traces if trace.leak is not None]:
        leak, label = max(leaks)
        sentences.append(f"From {probed}, a line reads “{label}” best (R² {coefficient(leak)}).")
    ties = [(trace.nearest[0][::-1], trace.label) for trace in traces if trace.nearest]
    if len(ties) < sum(each.name in probing.nearest for each in attributes):
        notes.append("n/a: the dimensions that the checkpoint lists are all on the pads.")
    elif ties:
        (tie, dimension), label = max(ties)
        closest = f"dimension {dimension} to “{label}” (R² {coefficient(tie)})"
        sentences.append(f"Off the pads, the closest single tie is of {closest}.")

    across = Axis.counting("dimension", 0, len(spread) - 1)
    up = Axis.spanning("standard deviation", [0, spread.max()])
    chart = Chart(f"Activity in {metre}", across, up)
    chart.stems("second", "the others" if on_pads else "dimensions", others, spread[others])
    if on_pads:
        chart.stems("main", "on the pads", on_pads, spread[on_pads])
    chart.line("reference", "active above this", [across.low, across.high], [least] * 2)
    sentence, scored = " ".join(sentences), scored_on(findings)
    return Dimensions(sentence, chart, moves, traces, probed, scored, notes, headline=headline)


def _probed_dimensions(left_out: list[int], on_pads: list[int]) -> str:
    """Words for the dimensions that a leak was read from: all but `left_out`."""
    if not left_out:
        return "all its dimensions together"
    if set(left_out) == set(on_pads):
        return "the other dimensions together"
    return f"all its dimensions but {listed(map(str, sorted(left_out)))}"


def _beat_of(move: Move, metre: MetreOrSpan) -> str:
    """The beat that the moved dimension belongs to, such as `beat 2 + 1/2`, or else nothing."""
    if move.tick is None:
        return ""
    times, pulse = tick_times(metre), move.tick // TICKS_PER_PULSE
    part = (times[move.tick] - times[pulse * TICKS_PER_PULSE]) / pulses(metre)[pulse]
    name = f"{'beat' if pulses(metre) == metre.beats else 'quarter'} {pulse + 1}"
    return f"{name} + {part}" if part else name


class Concept(NamedTuple):
    label: str
    correlation: float
    ends: list[Bar]
    """From the axis's low end, then from its high end."""


@dataclass(frozen=True)
class Layers(Answer):
    names: list[str]
    charts: list[Chart]
    scored_on: str
    concept_layer: str
    concepts: list[Concept]
    notes: list[str]
    left_out: str


def examine_layers(
    model: Model, findings: Findings, grid: Grid, attributes: Sequence[Attribute]
) -> Answer:
    """How well each layer holds each attribute. The example bars come from `grid`."""
    probing, offered = findings.probing, layers_of(model.network)
    if probing and probing.nearest and not probing.probes.trained:
        reason = "The model points to no torch.nn.Module, so it has no layers."
        if offered:
            reason = "None of the model’s torch modules ran and gave an output for each bar."
        return Answer(reason, headline="It has no layers to read")
    scores = probing.probes if probing else LayerScores()
    trained = scores.trained
    probed = [each for each in attributes if any(each.name in at for at in trained.values())]
    excuses = [
        f"“{each.label}”: {why_unscored(each.name, findings)}."
        for each in attributes
        if each not in probed
    ]
    if not (probed and probing and probing.concepts):
        return Answer(" ".join(["No layer could be probed.", *excuses]))

    names = list(trained)
    charts = [_probe_chart(scores, names, each) for each in probed]
    sentence = " ".join(
        [_clear_layers_sentence(scores, probed), _training_gain(scores, probed), *excuses]
    )
    layer = probing.concepts.layer
    axes, correlations = probing.concepts.axes([each.name for each in probed])
    ends = concept_ends(model, grid, layer, axes)
    concepts = [
        Concept(each.label, correlations[k], ends[k] if ends else [])
        for k, each in enumerate(probed)
    ]
    notes, left_out = [], ""
    if not ends:
        notes.append("No bars are shown: too few of this site’s can be placed in this layer.")
    if (missing := offered.keys() - trained.keys()) and not findings.from_version_1:
        left_out = (
            f"Left out: {len(missing)} of its {len(offered)} layers. Each did not run, gave no "
            f"output of its own for each bar, or was passed over to keep to {MOST_LAYERS}."
        )
    headline, scored = _headline(names, _clear_layers(scores, probed)), scored_on(findings)
    return Layers(
        sentence, names, charts, scored, layer, concepts, notes, left_out, headline=headline
    )


def _probe_chart(scores: LayerScores, names: list[str], attribute: Attribute) -> Chart:
    across = Axis.counting("layer", 1, len(names))
    chart = Chart(attribute.label, across, Axis.spanning("probe R²", [0, 1]))
    for style, label, layers in (
        ("reference", "shuffled labels", scores.shuffled),
        ("second", "untrained", scores.untrained),
        ("main", "trained", scores.trained),
    ):
        if layers:
            numbers = [names.index(layer) + 1 for layer in layers]
            chart.line(style, label, numbers, [each[attribute.name] for each in layers.values()])
    return chart


def _clear_layers(scores: LayerScores, attributes: Sequence[Attribute]) -> dict[str, str | None]:
    """For each attribute's label, the first layer whose probe reaches `_CLEAR`, if any."""
    layers = scores.trained.items()
    return {
        each.label: next((layer for layer, at in layers if at[each.name] >= _CLEAR), None)
        for each in attributes
    }


def _headline(names: list[str], clear: dict[str, str | None]) -> str:
    if not (layers := [layer for layer in clear.values() if layer]):
        return "No layer holds one clearly"
    return f"{len(layers)} of {len(clear)} are clear by “{max(layers, key=names.index)}”"


def _clear_layers_sentence(scores: LayerScores, attributes: Sequence[Attribute]) -> str:
    by_layer: dict[str, list[str]] = {}
    for label, layer in _clear_layers(scores, attributes).items():
        by_layer.setdefault(f"“{layer}”" if layer else "no layer", []).append(f"“{label}”")
    readings = "; ".join(f"{listed(labels)} from {layer}" for layer, labels in by_layer.items())
    return f"A line can first read (R² {_CLEAR} or more) {readings}."


def _training_gain(scores: LayerScores, attributes: Sequence[Attribute]) -> str:
    """A sentence on the layer and attribute whose probe gains most from training."""
    # Below zero, an R² says only that the probe failed, and not by how much.
    pairs = [
        (max(scores.trained[layer][each.name], 0), max(untrained[each.name], 0), layer, each)
        for layer, untrained in scores.untrained.items()
        for each in attributes
    ]
    if not pairs:
        return "It could not be run with fresh weights, so there is no untrained line."
    after, before, layer, attribute = max(pairs, key=lambda pair: pair[0] - pair[1])
    if after - before < _NOTICEABLE:
        return "No layer reads them much better than it would untrained."
    return (
        f"Training does most for “{attribute.label}” in “{layer}”: {coefficient(after)}, "
        f"against {coefficient(before)} untrained."
    )
