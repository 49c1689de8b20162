"""The `evaluate` command: scoring models on held-out bars."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from math import ceil
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from generator.analysis.grid import CONTROLS, PADS, STEPS, Tie
from generator.analysis.interpretability import (
    DISENTANGLEMENT,
    disentanglement,
    r_squared,
    varies_enough,
)
from generator.analysis.realism import MOST_AUDITIONED, audition_rows, measures
from generator.analysis.results import (
    BELONGING,
    CORRELATIONS,
    DECODER_SAMPLES,
    OFTEN_UNCHANGED,
    UNITS,
    Estimate,
    Results,
    failures,
    mean,
    without_intervals,
)
from generator.analysis.tables import as_csv, as_latex
from generator.analysis.verdicts import Plan, grid_measures
from generator.arguments import Count, Device, checked
from generator.corpus.augmentation import fill_in_metres
from generator.corpus.collection import DEFAULT_CORPUS, read_corpus
from generator.corpus.split import (
    BarsByMetre,
    count_off_steps,
    main_metre,
    pool_cut_time,
    sample,
    total_bars,
)
from generator.errors import BadArgument, LatentPadsError
from generator.models.controls import OTHER_METRES_BARS
from generator.models.findings import PRIVATE
from generator.models.model import Model
from generator.models.own_model import OwnNetwork
from generator.models.sources import DEFAULT_CHECKPOINT
from generator.models.survey import (
    OTHER_COLLECTION,
    HeldOut,
    as_taken,
    audition,
    audition_sets,
    cut_groups,
    held_out,
    in_common,
    is_plenty,
    other_collection,
    reproduction,
    whole_tunes,
)
from generator.models.takes import ModelDecoder, audition_takes, clashing_cells
from generator.music.attributes import measure
from generator.music.bar import Bar, Ticks
from generator.music.context import Request, Requests
from generator.music.metre import Metre, MetreOrSpan, metre_and_bars, span
from generator.music.slots import TuneView
from generator.music.tune import Tune
from generator.output.files import check_ours, save, writing_to
from generator.pipeline.models import Compared, choose_models, in_threads, introduce, open_models
from generator.progress import progress_bar, say
from generator.remarks import COMMAND, Kind
from generator.words import listed, percent

INPUT_BARS = 20
_MOST_ENCODED = 3000
# A user's model may be slow, so it gets 50,000 rows at most. Opening it takes 7,000.
_SAMPLED_ROWS, _SAMPLED_UNSEEN, _SAMPLED_AUDITION = 43_000, 2000, 1000
# For the same rows, more inputs with fewer cells each give narrower intervals.
_SAMPLED_INPUTS, _FEWEST_CELLS = 60, 32
_CLASH_SLOTS, _CLASH_CELLS = 24, 4
_TABLES = {".csv": as_csv, ".tex": as_latex}


class _Trial(NamedTuple):
    """The music that every model is given, in groups of bars that each model can cut to size."""

    unseen: HeldOut
    pools: BarsByMetre
    """For each metre that is scored, its unseen bars, or else spliced ones."""
    inputs: BarsByMetre
    """The bars of the pools that get a grid."""
    other: HeldOut | None
    """A second collection's bars."""
    tunes: list[Tune]
    takes: bool
    """Whether the tunes get takes. If not, only their cells' clashes are counted."""
    cells: int
    """How many cells to sample from each grid, or 0 for all."""


@checked
def evaluate(
    checkpoint: str | Path | object = DEFAULT_CHECKPOINT,
    *,
    model: str | Path | object | None = None,
    compare: Compared = None,
    table: str | Path | None = None,
    overwrite: bool = False,
    controls: Sequence[str | int] | None = None,
    corpus: str | Path | None = None,
    metres: Sequence[Metre | str] | None = None,
    validation: bool = False,
    inputs: Count | None = None,
    full: bool = False,
    device: Device = "auto",
) -> dict[str, Any]:
    """Every measure, by name, of a checkpoint, a loaded model, or your own file or object.

    With one or more to `compare`, it is `{"models": {name: measures}}`, from the same bars and the
    same requests. `table` is a `.csv` or `.tex` file to write, with 95% intervals.

    Grid measures are means over `inputs` unseen bars of the main metre, by default 20, and takes
    are of as many tunes. Under `"metres"` they are given for each of `metres` (by default all that
    the models share), the others from a quarter as many bars. Your own model is tried on a sample
    of the cells of 60 grids, and on no takes, unless `full`. `corpus` defaults to the collection
    that the first model was trained on. `validation` scores the tunes set aside for settings.
    """
    sources = choose_models(checkpoint, model, compare)
    if table is not None:
        _check_table(Path(table), overwrite)
    elif overwrite:
        say(COMMAND.sentence(Kind.NO_FILE_TO_WRITE.remark(options=("--overwrite",))))
    models = open_models(sources, corpus=corpus, controls=controls, device=device)
    shared, wanted = _metres(models, metres)
    introduce(models)
    origins = [each.findings.origin for each in models if each.findings]
    music = read_corpus(corpus or origins[0].collection or DEFAULT_CORPUS)
    new_bars, trainings = zip(
        *(held_out(each, music, validation=validation) for each in models), strict=True
    )
    if not (unseen := in_common(new_bars, shared)).bars:
        whom = "every one of these models" if len(models) > 1 else "this model"
        source = corpus or music.collection
        raise LatentPadsError(f"{source} has no bar that is sure to be new to {whom}.")
    other = None
    seen = {name for origin in origins for name in origin.lineage}
    if is_plenty(unseen.bars) and OTHER_COLLECTION not in seen:
        shapes = (each.shape for each in models)
        other = in_common(list(map(other_collection, shapes, trainings)), shared)
    sampled = not full and any(isinstance(each.network, OwnNetwork) for each in models)
    splice = bool(metres) or is_plenty(unseen.bars)
    trial = _trial(models, unseen, other, wanted, inputs, splice=splice, sampled=sampled)
    averaged = [name for name in models[0].space.controls if _all_hold(models, trial, name)]

    results = {}
    for each, own, training in zip(models, new_bars, trainings, strict=True):
        found = results[each.name] = _results(each, trial, training, averaged)
        found["corpus"] = music.collection or PRIVATE
        found["caveats"] = [
            *_model_caveats(each, own, found, guessed_corpus=not corpus),
            *_trial_caveats(models, trial, averaged),
        ]
        if len(models) > 1:  # Each model's would average other controls.
            for part in (found, *found["metres"].values()):
                part["found_control"] = None
    if table is not None:
        save({Path(table): _TABLES[Path(table).suffix.lower()](results)}, overwrite=overwrite)
    return without_intervals({"models": results} if len(models) > 1 else results[models[0].name])


def _check_table(path: Path, overwrite: bool) -> None:
    """Refuse a table that could not be written, before any work is done."""
    if path.suffix.lower() not in _TABLES:
        raise BadArgument("table", f"must end in .csv or .tex, and {path} does not.")
    check_ours(path, overwrite=overwrite)
    with writing_to(path):
        if not path.parent.is_dir():
            raise LatentPadsError(f"There is no folder {path.parent} to write the table in.")


def _metres(
    models: Sequence[Model], names: Sequence[Metre | str] | None
) -> tuple[list[Metre], list[Metre]]:
    """The metres that every model takes, and those of them to score: `names`, or else all."""
    shared = [m for m in models[0].shape.metres if all(m in each.shape.metres for each in models)]
    if not shared:
        whom = listed(each.name for each in models)
        raise LatentPadsError(f"{whom} share no metre, so they cannot be scored on the same bars.")
    chosen = [Metre.parse(str(name)) for name in names or shared]
    if unknown := [metre for metre in chosen if metre not in shared]:
        whose = "those that the models share" if len(models) > 1 else "the model's"
        raise BadArgument(
            "metres", f"must be among {whose}, {listed(map(str, shared))}, not {unknown[0]}."
        )
    return shared, chosen


def _trial(
    models: Sequence[Model],
    new: HeldOut,
    other: HeldOut | None,
    metres: list[Metre],
    inputs: int | None,
    *,
    splice: bool,
    sampled: bool,
) -> _Trial:
    """Choose the bars and tunes to score. With `splice`, a missing metre gets spliced bars."""
    wanted = [span(metre, new.shape.bars) for metre in metres]
    bars = {metre: each for metre, each in new.bars.items() if metre in wanted}
    lacking = [metre for metre in wanted if metre not in bars and splice]
    pools = pool_cut_time(bars) | fill_in_metres(new.bars, lacking)
    rows_a_group = new.shape.bars // min(each.shape.bars for each in models)
    most = _SAMPLED_UNSEEN // rows_a_group
    if sampled and (total := total_bars(bars)) > most:
        bars = {m: sample(each, ceil(most * len(each.ticks) / total)) for m, each in bars.items()}
    main, inputs = main_metre(bars or pools), inputs or (_SAMPLED_INPUTS if sampled else INPUT_BARS)
    chosen = {
        metre: sample(pools[metre], inputs if metre == main else ceil(inputs / 4))
        for metre in wanted
        if metre in pools
    }
    unseen, cells = new._replace(bars=bars), 0
    # Takes mostly score the choosing of cells, which is the same for every model.
    takes = not sampled and len(models) == 1
    has_chords = any(each.context.harmony.any() for each in bars.values())
    if sampled:
        # The grids get the rows that are left by reproduction, the latent, auditions and linking.
        sets = [total_bars(each) * rows_a_group for each in (bars, other.bars if other else {})]
        rows = _SAMPLED_ROWS - 2 * sets[0] - min(len(pools[main].ticks), most) * rows_a_group
        rows -= sum(audition_rows(count, _SAMPLED_AUDITION) for count in sets if count)
        rows -= len(PADS) * STEPS**2 * min(inputs, INPUT_BARS)
        rows -= (2 + CONTROLS) * total_bars(chosen)  # each input, its nearest cell, and a last walk
        if has_chords:
            rows -= INPUT_BARS * _CLASH_SLOTS * (1 + _CLASH_CELLS)
        if any(len(each.shape.metres) > 1 for each in models):
            rows -= OTHER_METRES_BARS
        cells = int(np.clip(rows // total_bars(chosen), _FEWEST_CELLS, STEPS**CONTROLS // 2))
    tunes = whole_tunes(unseen, inputs if takes else INPUT_BARS) if takes or has_chords else []
    return _Trial(unseen, pools, chosen, other, tunes, takes, cells)


def _encoded(model: Model, trial: _Trial) -> Requests:
    """The bars of the main metre on which the model's latent is scored."""
    bars = cut_groups(trial.pools[main_metre(trial.unseen.bars or trial.pools)], model.shape.bars)
    most = _SAMPLED_UNSEEN if trial.cells else _MOST_ENCODED
    return sample(bars, most) if len(bars.ticks) > most else bars


def _all_hold(models: Sequence[Model], trial: _Trial, attribute: str) -> bool:
    """Whether every latent can be scored on an attribute: it varies, and is no condition."""
    for model in models:
        bars = _encoded(model, trial)
        varies = varies_enough(measure(bars.ticks, attribute, bars.metre))[0]
        if attribute in model.network.conditions or not varies:
            return False
    return True


def _results(model: Model, trial: _Trial, training: BarsByMetre, averaged: list[str]) -> Results:
    """All of one model's measures on the trial's music."""
    length, unseen = model.shape.bars, as_taken(trial.unseen, model.shape)
    main, tune_numbers = main_metre(trial.unseen.bars or trial.pools), unseen.tune_numbers()
    pools = {metre: cut_groups(groups, length) for metre, groups in trial.pools.items()}
    # A model that takes fewer bars than a group holds gets the group's first bars.
    inputs = {
        metre: cut_groups(groups, length).take(
            slice(None, None, metre_and_bars(metre)[1] // length)
        )
        for metre, groups in trial.inputs.items()
    }
    other = trial.other and as_taken(trial.other, model.shape)
    sets = audition_sets(unseen, other) if unseen.bars else {}
    auditioned = _SAMPLED_AUDITION if trial.cells else MOST_AUDITIONED
    if trial.cells:  # no sets by metre
        first = next(iter(sets), None)
        sets = {name: each for name, each in sets.items() if name in (first, OTHER_COLLECTION)}

    def plan(metre: MetreOrSpan, index: int) -> Plan:
        if not trial.cells:
            return Plan()
        for_hits, linked = 2 * trial.cells // 5, metre == main and index < INPUT_BARS
        return Plan(trial.cells - for_hits, for_hits, linked, seed=index)

    jobs: dict[Any, list[Callable[[], Any]]] = {
        "takes": [partial(_in_whole_tunes, model, trial)],
        "latent": [
            partial(_latent_measures, model, _encoded(model, trial), tune_numbers, averaged)
        ],
        "natural": [partial(audition, model, each, training, auditioned) for each in sets.values()],
    }
    for metre, bars in inputs.items():
        requests = enumerate(bars.as_list())
        jobs[metre] = [partial(measure_grid, model, each, plan(metre, k)) for k, each in requests]
    found = _run_jobs(model, jobs)
    by_metre = {
        metre: mean_of_grids(found[metre], tune_numbers(bars.ticks))
        for metre, bars in inputs.items()
    }
    numbers = {number for bars in unseen.bars.values() for number in tune_numbers(bars.ticks)}
    assert model.findings
    return {
        **reproduction(model, unseen.bars or {b.metre: b for b in pools.values()}, tune_numbers),
        **found["latent"][0],
        **by_metre[main],
        **next(iter(found["natural"]), {}),
        **found["takes"][0],
        "failing_directions": _failing(model, by_metre[main]["controls"]),
        "copies_of": model.findings.origin.known_bar,
        "unseen_bars": total_bars(unseen.bars),
        "unseen_tunes": sum(int(number >= 0) for number in numbers),
        "bars": length,
        "steps": model.shape.steps,
        "metre": str(pools[main].metre),
        "metres": {
            str(pools[metre].metre): each | {"spliced": metre not in trial.unseen.bars}
            for metre, each in by_metre.items()
        },
        "naturalness": dict(zip(sets, found["natural"], strict=True)),
    }


def _run_jobs(model: Model, jobs: dict[Any, list[Callable[[], Any]]]) -> dict[Any, list[Any]]:
    """The jobs' results, under the same keys. All share one queue, so that no core is idle."""
    queue = [(kind, job) for kind, each in jobs.items() for job in each]
    found: dict[Any, list[Any]] = {kind: [] for kind in jobs}
    with progress_bar("Scoring", len(queue), "step") as progress, threadpool_limits(1, "blas"):
        results = in_threads(model, [job for _, job in queue])
        for (kind, _), result in zip(queue, results, strict=True):
            found[kind].append(result)
            progress.update()
    return found


def measure_grid(model: Model, bar: Bar | Request, plan: Plan = Plan()) -> dict[str, Any]:  # noqa: B008
    """The grid measures of one input."""
    request, latent = Request.of(bar), model.encode(bar)
    whole = None if plan.cells else model.grid(request).cells

    def decode(cells: Ticks) -> Ticks:
        return model.decode_cells([(latent, cells)])[0] if whole is None else whole[tuple(cells.T)]

    asked = model.asked(request.bar)
    return grid_measures(decode, request, asked, latent.position, model.space, plan)


def mean_of_grids(grids: Sequence[dict[str, Any]], tunes: Ticks) -> Results:
    """Each grid measure's mean over the inputs, with its interval. `tunes` gives their tunes."""

    def over_grids(name: str, values: list[Any]) -> Any:
        if isinstance(values[0], dict):
            return {key: over_grids(name, [each[key] for each in values]) for key in values[0]}
        known = [k for k, value in enumerate(values) if value is not None]
        bounds = -1 if name in CORRELATIONS else 0, np.inf if name in UNITS else 1
        return mean([values[k] for k in known], tunes[known], bounds) if known else None

    means = {name: over_grids(name, [each[name] for each in grids]) for name in grids[0]}
    return means | {"input_bars": len(grids)}


def _latent_measures(
    model: Model, bars: Requests, tune_numbers: Callable[[Ticks], Ticks], averaged: list[str]
) -> Results:
    """Disentanglement and interpretability, for the attributes that vary and are no conditions."""
    controls, tunes, latents = model.space.controls, tune_numbers(bars.ticks), model.means(bars)
    values = measure(bars.ticks, controls, bars.metre)
    sought = {
        name: column
        for name, column, varies in zip(controls, values.T, varies_enough(values), strict=True)
        if varies and name not in model.network.conditions
    }
    found = disentanglement(latents, sought, averaged, tunes) if sought else {}
    declared = {
        attribute: r_squared(latents[:, dimension], sought[attribute], tunes)
        for attribute, _, dimension in model.space.layout
        if attribute in sought and dimension is not None
    }
    return {
        **dict.fromkeys([*DISENTANGLEMENT, "shuffled", "latte"]),
        **found,
        "interpretability": dict.fromkeys(controls) | found.get("interpretability", {}),
        "declared_interpretability": dict.fromkeys(controls) | declared,
        "encoded_bars": len(tunes),
    }


def _in_whole_tunes(model: Model, trial: _Trial) -> Results:
    """The measures of takes, or only the one that scores the decoder alone."""
    if trial.takes:
        return measures(audition_takes(model, trial.tunes))
    decoder, found = ModelDecoder(model), dict[str, Any].fromkeys(BELONGING)
    offered = (TuneView(tune, model.shape).slots[:_CLASH_SLOTS] for tune in trial.tunes)
    shares = [clashing_cells(decoder, slots, _CLASH_CELLS) for slots in offered]
    if any(shares):
        tunes = np.arange(len(shares)).repeat(list(map(len, shares)))
        found["clashing_cells"] = mean(np.concatenate(shares), tunes)
    return found


def _model_caveats(
    model: Model, new: HeldOut, results: Results, *, guessed_corpus: bool
) -> Iterator[str]:
    """What a reader of one model's measures must know. `new` has the bars that are new to it."""
    assert model.findings
    name, origin, conditions = model.name, model.findings.origin, model.network.conditions
    if not origin.trained:
        yield f"We cannot know what {name} learned from: it may have seen these bars."
    elif guessed_corpus and origin.collection is None:
        yield f"{name} keeps no path to its folder of tunes, so it is scored on others."
    if new.may_overlap:
        yield f"This is not {name}'s own corpus, but it may overlap, so only a tenth is scored."
    if model.shape.steps:
        left_out, offered = count_off_steps(new.tunes, model.shape)
        yield f"{name}'s steps cannot hold {left_out:,} of {offered:,} inputs, which are left out."
    if conditions:
        yield f"{name} is told its {listed(conditions)}, and need not hold that in its latent."
    if found := [each.name for each in model.space.layout if each.tie is Tie.FOUND]:
        yield f"{name} is steered along directions found after training for {listed(found)}."
    if bare := [each.attribute for each in model.space.layout if not each.tied]:
        yield f"Nothing ties {name}'s dimensions on the pads to {listed(bare)}."
    if failing := results["failing_directions"]:
        yield f"{name}: {failures(failing)}"
    if (unchanged := results.get("typical_unchanged")) and unchanged.value >= OFTEN_UNCHANGED:
        yield (
            f"{name} gives its input back for {percent(unchanged.value)} of typical requests, "
            "which flatters it in told_apart and in each count of faults."
        )
    if model.decoder_samples:
        yield f"{name}: {DECODER_SAMPLES}"


def _trial_caveats(models: Sequence[Model], trial: _Trial, averaged: list[str]) -> Iterator[str]:
    """What a reader must know of how all the models were tried."""
    if len({each.shape.bars for each in models}) > 1:
        yield (
            "The models take different numbers of bars at a time. They get the same music, but "
            "each is asked for what suits its own length."
        )
    if numbered := [each for each in models[0].space.layout if each.tie is Tie.NUMBERED]:
        pairs = listed(f"{each.name} against {each.attribute}" for each in numbered)
        yield (
            f"Numbered controls are scored up or down, as they run in the corpus: {pairs}. "
            f"Those attributes were chosen to suit {models[0].name}."
        )
    if 0 < len(averaged) < CONTROLS:
        yield f"{listed(DISENTANGLEMENT)} cover only {listed(averaged)}."
    if trial.cells:
        yield f"About {trial.cells:,} cells of each grid are sampled, which may miss a rare fault."


def _failing(model: Model, correlations: dict[str, Estimate]) -> list[str]:
    """The found directions that run backwards, either when they were found or on these bars."""
    found = (control.name for control in model.space.layout if control.tie is Tie.FOUND)
    return [name for name in found if name in model.space.failing or correlations[name].value < 0]
