"""Measuring a model while a corpus is at hand, to make the `Findings` of its report.

From top to bottom: choosing bars that the model has not seen, measuring its reproductions and
variations of them, probing its latent and layers, and recording those layers' activations.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from functools import partial
from itertools import islice
from math import ceil, lcm
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from generator.analysis.grid import CONTROLS, STEPS
from generator.analysis.interpretability import (
    Concepts,
    Examples,
    probe,
    single_units,
    varies_enough,
)
from generator.analysis.realism import (
    FEWEST_TO_TELL_APART,
    FEWEST_TUNES,
    MOST_AUDITIONED,
    measures,
    naturalness,
)
from generator.analysis.results import Estimate, Results, mean, one_tune, without_intervals
from generator.corpus.collection import Corpus, read_corpus
from generator.corpus.split import (
    BarsByMetre,
    CorpusTune,
    main_metre,
    pool_cut_time,
    sample,
    split_tunes,
    total_bars,
    tunes_by_split,
    unseen_bars,
    usable_bars,
    with_same_pulses,
)
from generator.errors import LatentPadsError
from generator.formats.reader import read_tune
from generator.models.findings import (
    PRIVATE,
    TAKE_RULES,
    Findings,
    LayerScores,
    Probing,
    Reproduction,
    Scores,
    Variations,
)
from generator.models.interface import Network
from generator.models.model import Model
from generator.models.takes import audition_takes
from generator.models.torch_network import TorchNetwork, one_thread
from generator.music.attributes import BUILT_IN_NAMES, measure
from generator.music.bar import HOLD, Floats, Ticks, latest_pitches, pulses
from generator.music.context import Requests
from generator.music.metre import Metre, metre_and_bars, span
from generator.music.shape import FOUR_BEATS, Shape, step_ticks
from generator.music.similarity import fingerprints, occurs_in_any_key
from generator.music.tune import Tune

OTHER_COLLECTION = "ryansMammoth"

LATENT = "Latent"
_BATCH = 251  # a prime, so that no other size in a network is mistaken for the batch's
MOST_LAYERS, _MOST_UNITS = 12, 1024

Calls = list[Tensor]
"""A layer's outputs during one batch, each as (rows, units)."""

# A layer may run over ticks too, at once or in a loop, and its rows then hold (bar, tick) in one
# of these orders. Each gives (bars, ticks, units).
_ORDERS: tuple[Callable[[Calls], Tensor], ...] = (
    lambda calls: torch.cat([rows.unflatten(0, (_BATCH, -1)) for rows in calls], 1),
    lambda calls: torch.cat(calls).unflatten(0, (-1, _BATCH)).transpose(0, 1),
    lambda calls: torch.cat(calls).unflatten(0, (_BATCH, -1)),
)

# A build waits for its survey, so it takes only as many tunes as the classifier needs.
_TUNES_AFTER_TRAINING, _TUNES_IN_A_BUILD = 20, FEWEST_TUNES
_ALL_METRES, _AUDITIONED_METRES = "all metres", (Metre(3, 4), Metre(6, 8))
_FITTED_BARS, _SCORED_BARS, _SPREAD_BARS, _RANDOM_CELLS = 3000, 1000, 500, 2000
_NEAREST_DIMENSIONS = 3 + CONTROLS  # so that three are off the pads


class HeldOut(NamedTuple):
    """Bars that are new to a model, in its own shape, and the tunes that they come from."""

    tunes: Sequence[CorpusTune]
    bars: BarsByMetre
    shape: Shape
    may_overlap: bool = False
    """Whether the model's ancestor learned from this corpus, so that only a tenth is new."""

    def tune_numbers(self) -> Callable[[Ticks], Ticks]:
        """A function from bars (n, ticks) to the index of each one's tune, for the bootstrap. A bar
        that is in no tune, such as a spliced one, gets a negative number of its own."""
        numbers = {
            key: number
            for number, tune in enumerate(self.tunes)
            for bars in usable_bars([tune], self.shape).values()
            for key in fingerprints(bars.ticks)
        }
        return lambda bars: np.array(
            [numbers.get(key, -1 - row) for row, key in enumerate(fingerprints(bars))]
        )


def held_out(
    model: Model, music: Corpus, *, validation: bool = False
) -> tuple[HeldOut, BarsByMetre]:
    """The corpus's bars that are new to the model, and its training bars if those can be had.

    Of a corpus that it learned from, only the test part is new, or with `validation` that part.
    """
    assert model.findings
    origin, shape = model.findings.origin, model.shape
    if not music.tunes:
        raise LatentPadsError(f"The corpus has no usable bars. {music.summary().splitlines()[0]}")
    split = split_tunes(music.tunes, shape)
    own = music.collection == origin.collection
    if own and music.collection is None:  # A private corpus is known only by its size.
        offered = split_tunes(music.tunes, model.network.shape).training
        own = (len(music.tunes), total_bars(offered)) == (origin.tunes, origin.training_bars)
    overlaps = not own and music.collection in origin.lineage
    if overlaps:
        split = split_tunes(music.tunes, shape, hold_some_out=False)
    if own or overlaps or validation:
        _, validating, testing = tunes_by_split(music.tunes, hold_some_out=not overlaps)
        tunes, bars = (validating, split.validation) if validation else (testing, split.test)
    else:
        tunes, bars = music.tunes, usable_bars(music.tunes, shape)
    training = split.training if own else {}
    if not own and origin.collection:
        training = split_tunes(read_corpus(origin.collection).tunes, shape).training
    bars = drop_seen(bars, [name for name in origin.lineage if name != music.collection])
    return HeldOut(tunes, bars, shape, overlaps), training


def drop_seen(bars: BarsByMetre, collections: Iterable[str | None]) -> BarsByMetre:
    """The bars less the training bars of those collections. A private one's cannot be known."""
    for collection in filter(None, collections):
        tunes = read_corpus(collection).tunes
        splits = split_tunes(tunes), split_tunes(tunes, FOUR_BEATS)
        bars = unseen_bars(bars, [each for split in splits for each in split.training.values()])
    return bars


def other_collection(shape: Shape, training: BarsByMetre) -> HeldOut:
    """The bars of `OTHER_COLLECTION`'s tunes in simple time, less any that are in `training`."""
    simple = [
        tune
        for tune in read_corpus(OTHER_COLLECTION).tunes
        if all(beat.numerator % 3 for metre in tune.written for beat in metre.beats)
    ]
    return HeldOut(simple, unseen_bars(usable_bars(simple, shape), list(training.values())), shape)


def in_common(each: Sequence[HeldOut], metres: Sequence[Metre]) -> HeldOut:
    """The bars in `metres` that are new to every model, and that all of them see alike.

    They come in groups long enough for each model to take a whole number of its own.
    """
    shape = Shape(tuple(metres), bars=lcm(*(own.shape.bars for own in each)))

    def alike(written: Metre) -> bool:
        """Whether every model takes this metre with the same pulses. A jig is 6/8 to one model, and
        four beats of triplets to another."""
        if not all(own.shape.takes(written) for own in each):
            return False
        return len({pulses(metre_and_bars(own.shape.seen_as(written))[0]) for own in each}) == 1

    tunes = [
        tune._replace(written=written)
        for tune in min((own.tunes for own in each), key=len)
        if (written := {metre: bars for metre, bars in tune.written.items() if alike(metre)})
    ]
    shared = {}
    for metre, groups in usable_bars(tunes, shape).items():
        new = np.ones(len(groups.ticks), dtype=bool)
        for own in each:
            parts = cut_groups(groups, own.shape.bars)
            known = occurs_in_any_key(parts.ticks, with_same_pulses(own.bars.values(), parts.metre))
            new &= known.reshape(len(new), -1).all(1)
        if new.any():
            shared[metre] = groups.take(new)
    return HeldOut(tunes, shared, shape)


def as_taken(shared: HeldOut, shape: Shape) -> HeldOut:
    """The bars from `in_common`, cut into groups of as many as a model of this shape takes."""
    parts = [cut_groups(groups, shape.bars) for groups in shared.bars.values()]
    return HeldOut(shared.tunes, {each.metre: each for each in parts}, shape)


def cut_groups(groups: Requests, bars: int) -> Requests:
    """The groups cut into shorter ones of `bars` bars, in order, with no context but their key."""
    metre, length = metre_and_bars(groups.metre)
    count = length // bars
    ticks = groups.ticks.reshape(len(groups.ticks) * count, -1).copy()
    # A note that is tied over a cut starts again.
    sounding = latest_pitches(groups.ticks).reshape(ticks.shape)[:, 0]
    ticks[:, 0] = np.where(ticks[:, 0] == HOLD, sounding, ticks[:, 0])
    return Requests.from_ticks(ticks, span(metre, bars), groups.context.scale.repeat(count))


def survey(model: Model, unseen: HeldOut, training: BarsByMetre) -> Findings:
    """All the findings of a model that has only an origin so far."""
    assert model.findings
    origin = model.findings.origin
    test = {metre: bars.without_context() for metre, bars in unseen.bars.items()}
    unseen = unseen._replace(bars=test)
    with one_thread():
        spread = {
            str(metre): _rounded(model.means(sample(bars, _SPREAD_BARS)).std(0))
            for metre, bars in training.items()
        }
        if not test:
            return Findings(origin, spread)
        reproduced = Reproduction(total_bars(test), **without_intervals(reproduction(model, test)))
        other = None
        if OTHER_COLLECTION not in origin.lineage and is_plenty(test):
            other = other_collection(model.shape, training)
        tunes = _TUNES_AFTER_TRAINING if origin.trained else _TUNES_IN_A_BUILD
        variations = _variations(model, unseen, training, audition_sets(unseen, other), tunes)
        probing = _probing(model, test, training)
    return Findings(origin, spread, reproduced, variations, probing)


def surveyed(model: Model, corpus: str | Path | None = None) -> Model:
    """The model, with findings that describe the controls that it has now, for a report.

    They are measured on the corpus that set those controls, or else on `corpus`. With neither, the
    model is returned as it is.
    """
    if not (music := model.corpus or (corpus and read_corpus(corpus))):
        return model
    assert model.findings
    unseen, training = held_out(model, music)
    if not model.findings.origin.trained:
        return replace(model, findings=survey(model, unseen, training))
    # The network is as it was when it was trained, so what is stored of its layers still holds.
    variations, probing = None, model.findings.probing
    if unseen.bars:
        first = dict(islice(audition_sets(unseen).items(), 1))
        variations = _variations(model, unseen, training, first, _TUNES_IN_A_BUILD)
        variations = replace(variations, tried_on=music.collection or PRIVATE)
        is_own = music.collection and music.collection == model.findings.origin.collection
        if probing and is_own and probing.left_out != model.space.dimensions:
            probing = _probing(model, unseen.bars, training, stored=probing)
    return replace(model, findings=replace(model.findings, variations=variations, probing=probing))


def reproduction(
    model: Model, unseen: BarsByMetre, tune_numbers: Callable[[Ticks], Ticks] = one_tune
) -> dict[str, Estimate]:
    """The shares of the model's ticks or steps, and of whole bars, that come back unchanged."""
    network, sets = model.network, unseen.values()
    same = []
    for bars in sets:
        decoded = network.decode(network.encode(bars), bars)
        same.append((bars.ticks == decoded)[:, step_ticks(bars.metre, model.shape.steps)])
    tunes = [tune_numbers(bars.ticks) for bars in sets]
    by_tick = [numbers.repeat(each.shape[1]) for numbers, each in zip(tunes, same, strict=True)]
    return {
        "token_accuracy": mean(np.concatenate(same, axis=None), np.concatenate(by_tick)),
        "bar_accuracy": mean(np.concatenate([each.all(1) for each in same]), np.concatenate(tunes)),
    }


def is_plenty(bars: BarsByMetre) -> bool:
    """Whether there are enough bars to be worth measuring by metre, and on a second collection."""
    return total_bars(bars) >= FEWEST_TO_TELL_APART


def audition_sets(unseen: HeldOut, other: HeldOut | None = None) -> dict[str, HeldOut]:
    """The sets of bars to measure, by name: all metres, the main one, 3/4, 6/8 and `other`."""
    bars, spans = unseen.bars, (span(each, unseen.shape.bars) for each in _AUDITIONED_METRES)
    sets = {_ALL_METRES: unseen} if len(bars) > 1 else {}
    if is_plenty(bars) or not sets:
        for metre in dict.fromkeys([main_metre(bars), *spans]):
            if metre in bars:
                sets[str(metre)] = unseen._replace(bars={metre: pool_cut_time(bars)[metre]})
    return sets | ({OTHER_COLLECTION: other} if other and other.bars else {})


def audition(
    model: Model, unseen: HeldOut, training: BarsByMetre, most_bars: int = MOST_AUDITIONED
) -> Results:
    """The measures of how natural the model's variations of these bars are."""
    limits = {metre: model.space.at(metre).attribute_limits for metre in unseen.bars}
    real = [bars.without_context() for bars in unseen.bars.values()]
    controls, tunes = model.space.controls, unseen.tune_numbers()
    return naturalness(model.vary, limits, real, training, controls, tunes, most_bars)


def whole_tunes(unseen: HeldOut, count: int) -> list[Tune]:
    """Up to `count` random tunes in these bars' metres, read again with their chords and form."""

    def readable() -> Iterator[Tune]:
        for k in np.random.default_rng(0).permutation(len(unseen.tunes)):
            tune = unseen.tunes[k]
            taken = filter(unseen.shape.takes, tune.written)
            if any(unseen.shape.seen_as(metre) in unseen.bars for metre in taken):
                with suppress(LatentPadsError):  # such as a file that has gone since
                    yield read_tune(tune.path, tune=tune.entry + 1, bars="all").tune

    return list(islice(readable(), count))


def _variations(
    model: Model, unseen: HeldOut, training: BarsByMetre, sets: dict[str, HeldOut], tunes: int
) -> Variations:
    """The measures of single variations in each of `sets`, and of takes of so many `tunes`."""
    takes = audition_takes(model, whole_tunes(unseen, tunes))
    return Variations(
        list(model.space.names),
        _copy_share(model, unseen.bars, training) if training else None,
        {name: without_intervals(audition(model, each, training)) for name, each in sets.items()},
        without_intervals(measures(takes)) | TAKE_RULES,
    )


def _copy_share(model: Model, test: BarsByMetre, training: BarsByMetre) -> float:
    """The share of random cells of test bars that equal a training bar in some transposition."""
    random, total = np.random.default_rng(0), total_bars(test)
    copied = []
    for metre, bars in test.items():
        count = ceil(_RANDOM_CELLS * len(bars.ticks) / total)
        sources = bars.take(random.integers(len(bars.ticks), size=count)).without_context()
        cells = random.integers(STEPS, size=(count, CONTROLS))
        varied = model.vary(sources, model.space.at(metre).asked()[np.arange(CONTROLS), cells])
        copied.append(occurs_in_any_key(varied, with_same_pulses(training.values(), metre)))
    return float(np.concatenate(copied).mean())


def _probing(
    model: Model, test: BarsByMetre, training: BarsByMetre, stored: Probing | None = None
) -> Probing | None:
    """How well the latent and the layers predict each attribute, for bars of the main metre.

    Every built-in attribute is probed, so that any model can be compared with any other. Layers
    are not probed again if their scores are `stored`.
    """
    if (metre := main_metre(test)) not in training:
        return stored
    bar_sets = (
        sample(pool_cut_time(training)[metre], _FITTED_BARS),
        sample(pool_cut_time(test)[metre], _SCORED_BARS),
    )
    names = np.array(list(dict.fromkeys([*model.space.controls, *sorted(BUILT_IN_NAMES)])))
    values = [measure(bars.ticks, names.tolist(), bars.metre) for bars in bar_sets]
    varied = varies_enough(values[0]) & varies_enough(values[1])
    found = Probing(str(bar_sets[1].metre), len(bar_sets[1].ticks), flat=names[~varied].tolist())
    if not varied.any():
        return found
    kept, values = names[varied].tolist(), [each[:, varied] for each in values]
    latents = [model.means(bars) for bars in bar_sets]
    fitted, scored = single_units(*map(Examples, latents, values))
    best = np.argsort(-fitted, axis=0, stable=True)[:_NEAREST_DIMENSIONS].T.tolist()
    left_out = model.space.dimensions
    others = [np.delete(each, left_out, axis=1) for each in latents]
    probes, concepts = (
        (stored.probes, stored.concepts) if stored else _probe_layers(model, bar_sets, kept, values)
    )
    return replace(
        found,
        nearest={
            name: [(unit, round(float(scored[unit, k]), 4)) for unit in best[k]]
            for k, name in enumerate(kept)
        },
        leaks=_probe_scores(kept, others, values) if others[0].size else {},
        left_out=left_out,
        probes=probes,
        concepts=concepts,
    )


def _probe_layers(
    model: Model, bar_sets: Sequence[Requests], names: list[str], values: list[Floats]
) -> tuple[LayerScores, Concepts | None]:
    """Each layer's probe scores, and concept axes for the encoder's clearest layer.

    `bar_sets` holds the bars to fit on and those to score on, and `values` the attributes of each.
    """
    if not layers_of(model.network):
        return LayerScores(), None
    joined = Requests.concatenate(bar_sets)

    def split_rows(layers: dict[str, Floats]) -> dict[str, list[Floats]]:
        return {name: np.split(each, [len(values[0])]) for name, each in layers.items()}

    learned = split_rows(activations(model.network, joined))
    if set(learned) <= {LATENT}:
        return LayerScores(), None
    shuffled = [np.random.default_rng(0).permutation(values[0]), values[1]]
    runs = {"trained": (learned, values), "shuffled": (learned, shuffled)}
    # Random weights may make a user's own code fail.
    with suppress(LatentPadsError), untrained(model.network) as blank:
        runs["untrained"] = split_rows(activations(blank, joined)), values
    probes = {
        kind: {
            name: _probe_scores(names, layers[name], labels) for name in learned if name in layers
        }
        for kind, (layers, labels) in runs.items()
    }
    encoder = list(learned)[: list(learned).index(LATENT)] if LATENT in learned else []
    own = [name for name in names if name in model.space.controls] or names
    clearest = max(encoder or learned, key=lambda at: sum(probes["trained"][at][k] for k in own))
    concepts = Concepts.fit(clearest, names, *map(Examples, learned[clearest], values))
    return LayerScores(**probes), concepts


def _probe_scores(names: list[str], layer: list[Floats], values: list[Floats]) -> Scores:
    """A linear probe's R² by attribute. `layer` and `values` each hold (to fit on, to score on)."""
    return dict(zip(names, _rounded(probe(*map(Examples, layer, values))), strict=True))


def _rounded(values: Floats) -> Any:
    return values.round(4).tolist()


def activations(network: Network, bars: Requests) -> dict[str, Floats]:
    """Each layer's output (n, units), averaged over its ticks, as bars are encoded and decoded.

    In the order in which they run, with the latent among them. A layer is left out if its output
    cannot be matched to the bars, or is the same for them all.
    """
    layers, count = layers_of(network), len(bars.ticks)
    batches = np.resize(np.arange(count), (ceil(count / _BATCH), _BATCH))
    first = _record_outputs(network, layers, bars.take(batches[0]))
    backwards = _record_outputs(network, layers, bars.take(batches[0, ::-1]))
    orders = {
        name: order
        for name, calls in first.items()
        if (order := _row_order(calls, backwards.get(name, [])))
    }
    names = list(orders)
    spaced = np.linspace(0, len(names) - 1, min(len(names), MOST_LAYERS)).round().astype(int)
    kept = {LATENT, *(names[k] for k in spaced)}
    parts: dict[str, list[Tensor]] = {name: [] for name in names if name in kept}
    for number, rows in enumerate(batches):
        outputs = _record_outputs(network, layers, bars.take(rows)) if number else first
        for name in list(parts):
            try:
                parts[name].append(orders[name](outputs[name]).mean(1))
            except (KeyError, RuntimeError):  # what runs may depend on the bars
                del parts[name]
    joined = {name: torch.cat(each)[:count].double().numpy() for name, each in parts.items()}
    return {name: each for name, each in joined.items() if np.isfinite(each).all()}


def layers_of(network: Network) -> dict[str, nn.Module]:
    """The modules to probe, by name: the network's `layers`, or else each leaf with weights."""
    named = getattr(_users_object(network), "layers", None)
    if isinstance(named, Mapping | nn.ModuleDict):
        return {str(name): each for name, each in named.items() if isinstance(each, nn.Module)}
    found = {
        layer: name
        for prefix, root in _root_modules(network).items()
        for name, layer in root.named_modules(prefix=prefix)
        if not any(layer.children()) and any(True for _ in layer.parameters())
    }
    return {name or type(layer).__name__: layer for layer, name in found.items()}


@contextmanager
def untrained(network: Network) -> Iterator[Network]:
    """Yields the network with fresh random weights. A user's model gets its own back afterwards."""
    with torch.random.fork_rng(devices=[]), ExitStack() as restore:
        torch.manual_seed(0)
        if isinstance(network, TorchNetwork):
            yield type(network)(network.config).eval()
            return
        # The user's methods may reach their modules by any route, so a copy would not be used.
        whole = nn.ModuleList([*_root_modules(network).values(), *layers_of(network).values()])
        for tensor in (*whole.parameters(), *whole.buffers()):
            restore.callback(setattr, tensor, "data", tensor.data)
            tensor.data = tensor.data.clone()
        for module in whole.modules():
            getattr(module, "reset_parameters", lambda: None)()
        yield network


def _users_object(network: Network) -> Any:
    """The object that a user gave as their model, or the network itself if it is one of ours."""
    return getattr(network, "wrapped", network)


def _root_modules(network: Network) -> dict[str, nn.Module]:
    """The model as a torch module, or else the modules among its attributes, by name."""
    owner = _users_object(network)
    if isinstance(owner, nn.Module):
        return {"": owner}
    members = {}
    for name in dir(owner):
        with suppress(Exception):  # a property runs the user's code
            member = members[name] = getattr(owner, name)
            if isinstance(member, list | tuple):
                members |= {f"{name}.{k}": each for k, each in enumerate(member)}
    return {name: each for name, each in members.items() if isinstance(each, nn.Module)}


def _record_outputs(
    network: Network, layers: dict[str, nn.Module], bars: Requests
) -> dict[str, Calls]:
    """Each layer's outputs, and the latents, as the network encodes and decodes one batch."""
    outputs: dict[str, Calls] = {}

    def record(name: str, layer: nn.Module, inputs: Any, output: Any) -> None:
        while isinstance(output, tuple | list) and output:
            output = output[0]
        if isinstance(output, Tensor) and output.ndim and output.numel():
            if isinstance(layer, nn.modules.conv._ConvNd):
                output = output.movedim(1, -1)
            rows = output.detach().reshape(-1, output.shape[-1])[:, :_MOST_UNITS]
            # A copy, since the next layer may work in place.
            outputs.setdefault(name, []).append(rows.to("cpu", torch.float32, copy=True))

    with ExitStack() as hooks:
        for name, layer in layers.items():
            with suppress(RuntimeError):  # a scripted module takes no hooks
                hooks.callback(layer.register_forward_hook(partial(record, name)).remove)
        latents = network.encode(bars)
        units = min(latents.shape[1] - len(network.conditions), _MOST_UNITS)
        outputs[LATENT] = [torch.tensor(latents[:, :units], dtype=torch.float32)]
        network.decode(latents, bars)
    return outputs


def _row_order(forwards: Calls, backwards: Calls) -> Callable[[Calls], Tensor] | None:
    """The one of `_ORDERS` that matches a layer's rows to the bars, or None.

    That is the one under which a reversed batch gives the same outputs in reverse.
    """
    for order in _ORDERS:
        with suppress(RuntimeError, ValueError):
            ahead, behind = order(forwards).mean(1), order(backwards).mean(1).flip(0)
            spread = ahead.var(0).mean()
            if spread > 1e-12 and (ahead - behind).square().mean() < 0.01 * spread:
                return order
    return None
