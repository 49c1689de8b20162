"""From a corpus to a checkpoint."""

import hashlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import replace
from math import ceil
from pathlib import Path
from typing import NamedTuple, cast

import numpy as np
import torch

from generator.analysis.directions import attribute_limits, check_variety, set_axes
from generator.analysis.grid import Space, to_levels
from generator.arguments import Device, Jobs, Seed, TrainingSteps, Weight, checked
from generator.corpus.augmentation import fill_in_metres
from generator.corpus.collection import DEFAULT_CORPUS, Corpus, read_corpus
from generator.corpus.split import (
    BarsByMetre,
    Split,
    sample,
    split_tunes,
    total_bars,
    tunes_by_split,
    usable_bars,
)
from generator.errors import BadArgument, LatentPadsError
from generator.models.checkpoint import (
    DEFAULT_RECIPE,
    RECIPES,
    TUNE_RECIPE,
    find_recipe,
    first_dimensions,
    load_checkpoint,
    save_checkpoint,
    save_tune_network,
    trained_model,
)
from generator.models.findings import Findings, Origin
from generator.models.model import Model
from generator.models.recipe import Objective, Recipe, Task
from generator.models.sources import BUNDLED
from generator.models.survey import HeldOut, drop_seen, reproduction, survey
from generator.models.torch_network import TorchNetwork, choose_device
from generator.models.tune_network import TuneConfig, TuneNetwork
from generator.music.attributes import DEFAULT_CONTROLS, check_controls, measure
from generator.music.context import Requests
from generator.music.metre import COMMON_TIME, Metre
from generator.music.shape import FOUR_BEATS
from generator.output.files import writing_to
from generator.progress import say
from generator.training.destination import Destination
from generator.training.loop import Run, repeatable
from generator.training.tune_recipe import MOST_STEPS, TuneObjective, bits_per_note
from generator.words import counted, listed, percent

_MOST_BARS, _REQUESTS = 1000, 2000
# How far a model may fall behind by chance: in its share of bars, and its mean miss in levels.
_BARS_LOST, _LEVELS_LOST = 0.01, 0.05
_SHARES_OF_THE_CHANGE = (1, 0.5, 0.25, 0.1)

LEAST_TUNES, LEAST_BARS = 5, 50
# With fewer training bars than this, a run starts from a bundled model unless told otherwise.
SMALL_CORPUS = 2000
_TWO_FOUR = Metre(2, 4)


@checked
def train(
    out: str | Path,
    *,
    corpus: str | Path | Sequence[str | Path] = DEFAULT_CORPUS,
    recipe: str | None = None,
    controls: Sequence[str] = DEFAULT_CONTROLS,
    beta: Weight | None = None,
    gamma: Weight | None = None,
    delta: Weight | None = None,
    seed: Seed = 0,
    steps: TrainingSteps | None = None,
    start_from: str | Path = "auto",
    resume: bool = False,
    overwrite: bool = False,
    device: Device = "auto",
    jobs: Jobs | None = None,
) -> Model | TuneNetwork:
    """Train a model, save it as `out`, and return it.

    `start_from` is a checkpoint, "scratch", or "auto": a bundled model if the corpus is small.
    `recipe` is by default "steered", or the starting model's if that is a MeasureVAE. `beta` weighs
    the KL and `gamma` the paper's regulariser, whose sharpness is `delta`.

    The recipe "tune" trains the tune model, from scratch, and takes several corpora.
    """
    destination, where = Destination(Path(out), overwrite), choose_device(device)
    controls = check_controls(controls)
    destination.check(resume=resume)
    corpora = [corpus] if isinstance(corpus, str | Path) else corpus
    if recipe == TUNE_RECIPE:
        unused = {"beta": beta, "gamma": gamma, "delta": delta}
        given = [name for name, value in unused.items() if value is not None]
        if controls != DEFAULT_CONTROLS:
            given.append("controls")
        if start_from not in ("auto", "scratch"):
            given.append("start_from")
        if given:
            raise BadArgument(given[0], "is not for the recipe tune.")
        return _train_tune_model(corpora, destination, seed, steps, where, jobs)
    if len(corpora) != 1:
        raise BadArgument("corpus", "takes one corpus, unless the recipe is tune.")
    start = None if start_from in ("auto", "scratch") else load_checkpoint(start_from, device="cpu")
    chosen = _choose_recipe(recipe, start)
    options = _options(chosen, {"beta": beta, "gamma": gamma, "delta": delta})

    music = read_corpus(corpora[0], jobs=jobs)
    say(music.summary())
    with _seeded(seed):
        network = chosen.network(chosen.config())
    split = split_tunes(music.tunes, (start.network if start else network).shape)
    if start_from == "auto" and total_bars(split.training) < SMALL_CORPUS:
        start = load_checkpoint(BUNDLED / chosen.bundled, device="cpu")
        split = split_tunes(music.tunes, start.network.shape)
    _check_size(music, split)
    check_variety(split.training, controls)
    if start:
        assert isinstance(start.network, TorchNetwork)
        network = deepcopy(start.network.to(where))

    bars = fill_in_metres(_with_paired_two_four(split.training, music), network.shape.metres)
    limits = {metre: attribute_limits(each, controls) for metre, each in bars.items()}
    usual_steps = chosen.objective.warm_start_steps if start else chosen.objective.full_steps
    task = Task(bars, controls, limits, steps or usual_steps, warm_start=start is not None)
    with _seeded(seed):
        objective = chosen.objective(network, task, **options).to(where)
    settings = {
        "corpus": _digest(b"".join(each.ticks.tobytes() for each in bars.values())),
        "recipe": chosen.name,
        "set of controls": controls,
        "seed": seed,
        "number of steps": task.steps,
        "starting point": start and start.path and _digest(start.path.read_bytes()),
        **options,
    }

    with destination.held(), repeatable():
        run = Run(objective, settings, destination.state)
        if destination.state.exists():
            run.restore()
        beginning = start.path if start else "scratch"
        say(
            f"Training '{chosen.name}' on {total_bars(split.training):,} distinct bars, on "
            f"{where.type}, from {f'step {run.done:,}' if run.done else beginning}."
        )
        run.fit()
        model = _validate_and_survey(run, chosen, start, music, split, destination)
        destination.check_vacant()  # the file may have appeared while this run trained
        with writing_to(destination.path):
            save_checkpoint(model, destination.path)
            destination.state.unlink(missing_ok=True)
    return model


def _train_tune_model(
    corpora: Sequence[str | Path],
    destination: Destination,
    seed: int,
    steps: int | None,
    where: torch.device,
    jobs: int | None,
) -> TuneNetwork:
    tunes = []
    for corpus in corpora:
        music = read_corpus(corpus, jobs=jobs, whole=True)
        say(f"Read {counted(len(music.tunes), 'tune')} from {corpus}.")
        tunes += music.tunes
    training, validation, _ = (
        [each.whole for each in side if each.whole] for side in tunes_by_split(tunes)
    )
    if len(training) < LEAST_TUNES or not validation:
        raise LatentPadsError(
            f"Too little music: training needs {LEAST_TUNES} different tunes after a fifth is "
            f"held out, and this leaves {len(training)}."
        )
    with _seeded(seed):
        network = TuneNetwork(TuneConfig()).to(where)
    steps = steps or min(len(training), MOST_STEPS)
    settings = {
        "corpus": _digest(b"".join(np.column_stack(each).tobytes() for each in training)),
        "recipe": TUNE_RECIPE,
        "seed": seed,
        "number of steps": steps,
    }
    with destination.held(), repeatable():
        run = Run(TuneObjective(network, training, steps), settings, destination.state)
        if destination.state.exists():
            run.restore()
        say(f"Training 'tune' on {len(training):,} tunes, on {where.type}, from step {run.done:,}.")
        run.fit()
        network.half().float()  # Half precision is ample, and halves a live site's download.
        bits = bits_per_note(network, validation)
        say(f"In {counted(len(validation), 'validation tune')}, a note costs it {bits:.2f} bits.")
        destination.check_vacant()
        with writing_to(destination.path):
            save_tune_network(network, destination.path)
            destination.state.unlink(missing_ok=True)
    return network


def _choose_recipe(name: str | None, start: Model | None) -> Recipe:
    """The named recipe, or a default, which must train the kind of network that `start` has."""
    recipe = DEFAULT_RECIPE if name is None else find_recipe(name)
    if start is None or isinstance(start.network, recipe.network):
        return recipe
    fitting = [each.name for each in RECIPES.values() if isinstance(start.network, each.network)]
    if name is None and start.recipe in fitting:
        return RECIPES[start.recipe]
    raise LatentPadsError(
        f"--recipe {recipe.name} trains a {recipe.network.__name__}, and {start.path} holds a "
        f"{type(start.network).__name__}. Use --recipe {listed(fitting, 'or')}, or "
        f"--start-from {recipe.bundled}."
    )


def _options(recipe: Recipe, given: Mapping[str, float | None]) -> dict[str, float]:
    """The recipe's options, with those `given` in place of their defaults."""
    options = dict(recipe.options)
    for name, value in given.items():
        if value is not None:
            if name not in options:
                takers = [each.name for each in RECIPES.values() if name in each.options]
                raise BadArgument(
                    name, f"is for the recipe {listed(takers, 'or')}, not {recipe.name}."
                )
            options[name] = value
    return options


def _check_size(music: Corpus, split: Split) -> None:
    if len(music.tunes) < LEAST_TUNES or total_bars(split.training) < LEAST_BARS or not split.test:
        raise LatentPadsError(
            f"Too little music: training needs at least {LEAST_TUNES} tunes, with {LEAST_BARS} "
            f"different bars left after a fifth of the tunes is held out. This corpus has "
            f"{len(music.tunes)} usable tune(s), leaving {total_bars(split.training)} such bars in "
            "metres that the model takes."
        )


def _with_paired_two_four(training: BarsByMetre, music: Corpus) -> BarsByMetre:
    """The training bars, with pairs of 2/4 bars added to 4/4 for their runs of sixteenths."""
    if not {COMMON_TIME, _TWO_FOUR} <= set(training):
        return training
    tunes = [tune for tune in tunes_by_split(music.tunes)[0] if set(tune.written) == {_TWO_FOUR}]
    pairs = usable_bars(tunes, FOUR_BEATS).values()
    return training | {COMMON_TIME: Requests.concatenate([training[COMMON_TIME], *pairs])}


def _validate_and_survey(
    run: Run,
    recipe: Recipe,
    start: Model | None,
    music: Corpus,
    split: Split,
    destination: Destination,
) -> Model:
    """The trained model with its findings, once it is known to be no worse than `start`."""
    objective = cast(Objective, run.objective)
    inherited = start.findings.origin.lineage if start and start.findings else []
    others = [each for each in inherited if each != music.collection]
    validation, test = drop_seen(split.validation, others), drop_seen(split.test, others)

    def finish() -> Model:
        return _as_model(objective, recipe, destination.path)

    if start is None:
        model = finish()
    else:
        bars = validation or split.validation or split.training
        try:
            model = no_worse(start, objective.network, finish, bars, dict(objective.task.bars))
        except LatentPadsError:
            destination.state.unlink(missing_ok=True)  # it would stand in the way of a longer run
            raise
    origin = Origin.of(
        music,
        split.training,
        seed=run.settings["seed"],
        warm_start=start is not None,
        inherited=inherited,
        curves=run.curves,
    )
    model = replace(model, findings=Findings(origin))
    unseen = HeldOut(tunes_by_split(music.tunes)[2], test, model.shape)
    return replace(model, findings=survey(model, unseen, split.training))


def _as_model(objective: Objective, recipe: Recipe, path: Path) -> Model:
    """The network as a `Model`, with its weights rounded and its controls' limits set."""
    network, task = objective.network, objective.task
    # Half precision is ample for a weight, and halves the checkpoint and a live site's download.
    with torch.no_grad():
        for weight in network.parameters():
            weight.copy_(weight.half())
    layout = first_dimensions(recipe, task.controls)
    axes = {
        metre: set_axes(
            layout,
            network.encode(bars),
            measure(bars.ticks, task.controls, metre),
            task.limits[metre],
            objective.anchors(metre),
        )
        for metre, bars in task.bars.items()
    }
    return trained_model(path, recipe, network, Space(layout, axes), None)


class _Validation(NamedTuple):
    """A model's results on the validation bars."""

    reproduced: float
    """The share of bars that come back exactly."""
    miss: float
    """How far variations lie from their requests, in levels; 0 where that is not compared."""

    def __str__(self) -> str:
        misses = f" and misses a request by {self.miss:.2f} levels" if self.miss else ""
        return f"reproduces {percent(self.reproduced)}{misses}"


def no_worse(
    start: Model,
    network: TorchNetwork,
    finish: Callable[[], Model],
    validation: BarsByMetre,
    training: BarsByMetre,
) -> Model:
    """The trained model, with its weights moved back towards `start`'s until it is no worse.

    `finish` makes a `Model` of `network` as it then stands. Moving back would half unlearn new
    controls, so with those a worse model is an error, as is one that stays worse.
    """
    assert isinstance(start.network, TorchNetwork)
    first = start.network.state_dict()
    last = {name: weight.clone() for name, weight in network.state_dict().items()}
    bars = {metre: sample(each, _MOST_BARS) for metre, each in validation.items()}
    model = finish()
    same = model.space.layout == start.space.layout
    levels_of = model if same and all(each.tied for each in start.space.layout) else None
    before = _validate(start, bars, training, levels_of)
    for share in _SHARES_OF_THE_CHANGE if same else (1,):
        if share < 1:
            network.load_state_dict({k: torch.lerp(first[k], last[k], share) for k in last})
            model = finish()
        after = _validate(model, bars, training, levels_of)
        count = total_bars(bars)
        lost = before.reproduced - after.reproduced
        if lost <= _BARS_LOST and after.miss <= before.miss + _LEVELS_LOST:
            if share < 1:
                say(f"The trained model was worse, so {share:.0%} of its change is kept.")
            say(f"On {count:,} validation bars it {after}; {start.name} {before}.")
            return model
    raise LatentPadsError(
        f"Nothing was saved, because training made the model worse: on {count:,} validation bars "
        f"it {after}, where {start.name} {before}. Give it more --steps, or more tunes."
    )


def _validate(
    model: Model, bars: BarsByMetre, training: BarsByMetre, levels_of: Model | None
) -> _Validation:
    """How well the model reproduces `bars`, and meets requests for training bars' attributes.

    Misses are counted in the levels of the model `levels_of`. With None, they are not measured.
    """
    reproduced = reproduction(model, bars)["bar_accuracy"].value
    if levels_of is None:
        return _Validation(reproduced, 0)
    random, controls, misses = np.random.default_rng(0), model.space.controls, []
    total = total_bars(bars)
    for metre, each in bars.items():
        count = ceil(_REQUESTS * len(each.ticks) / total)
        sources, others = (
            part.take(random.integers(len(part.ticks), size=count))
            for part in (each, training[metre])
        )
        asked = measure(others.ticks, controls, metre)
        gave = measure(model.vary(sources, asked), controls, metre)
        limits = levels_of.space.at(metre).attribute_limits
        misses.append(np.abs(to_levels(gave, limits) - to_levels(asked, limits)))
    return _Validation(reproduced, float(np.concatenate(misses).mean()))


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


@contextmanager
def _seeded(seed: int) -> Iterator[None]:
    """Seed torch's random numbers on the CPU, and restore their state afterwards."""
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        yield
