"""The `evaluate` command: scoring models on held-out bars."""

from collections.abc import Callable, Sequence
from functools import partial
from math import ceil
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from generator.analysis import verdicts
from generator.analysis.grid import Tie
from generator.analysis.interpretability import (
    DISENTANGLEMENT,
    disentanglement,
    interpretability,
    varies_enough,
)
from generator.analysis.realism import measures
from generator.analysis.results import (
    Draws,
    Estimate,
    Results,
    as_csv,
    as_latex,
    mean,
    without_intervals,
)
from generator.analysis.verdicts import grid_measures, obedience
from generator.arguments import Count, Device, checked
from generator.corpus.augmentation import fill_in_metres
from generator.corpus.collection import DEFAULT_CORPUS, read_corpus
from generator.corpus.split import BarsByMetre, main_metre, pool_cut_time, sample, total_bars
from generator.errors import BadArgument, LatentPadsError
from generator.models.model import Model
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
from generator.models.takes import audition_takes
from generator.music.attributes import measure
from generator.music.bar import Bar, Ticks
from generator.music.context import Request, Requests
from generator.music.metre import Metre, metre_and_bars, span
from generator.music.tune import Tune
from generator.output.files import check_ours, save, writing_to
from generator.pipeline.models import Compared, choose_models, in_threads, introduce, open_models
from generator.progress import progress_bar, say
from generator.remarks import COMMAND, Kind
from generator.words import listed

INPUT_BARS = 20
_MOST_ENCODED = 3000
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
    """The whole tunes that get takes."""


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
    inputs: Count = INPUT_BARS,
    device: Device = "auto",
) -> dict[str, Any]:
    """Every measure, by name, of a checkpoint, a loaded model, or your own file or object.

    With one or more to `compare`, it is `{"models": {name: measures}}`, from the same bars and the
    same requests. `table` is a `.csv` or `.tex` file to write, with 95% intervals.

    Grid measures are means over `inputs` unseen bars of the main metre, and takes are of as many
    tunes. Under `"metres"` they are given for each of `metres` (by default all that the models
    share), the others from a quarter as many bars. `corpus` defaults to the collection that the
    first model was trained on. `validation` scores the tunes set aside for choosing settings.
    """
    sources = choose_models(checkpoint, model, compare)
    if table is not None:
        _check_table(Path(table), overwrite)
    elif overwrite:
        say(COMMAND.sentence(Kind.NO_FILE_TO_WRITE.remark(options=("--overwrite",))))
    models = open_models(sources, corpus=corpus, controls=controls, device=device)
    shared, wanted = _metres(models, metres)
    music = read_corpus(_introduce(models, corpus))
    new_bars, trainings = zip(
        *(held_out(each, music, validation=validation) for each in models), strict=True
    )
    if not (unseen := in_common(new_bars, shared)).bars:
        whom = "every one of these models" if len(models) > 1 else "this model"
        source = corpus or music.collection
        raise LatentPadsError(f"{source} has no bar that is sure to be new to {whom}.")
    other = None
    seen = {name for each in models if each.findings for name in each.findings.origin.lineage}
    if is_plenty(unseen.bars) and OTHER_COLLECTION not in seen:
        shapes = (each.shape for each in models)
        other = in_common(list(map(other_collection, shapes, trainings)), shared)
    trial = _trial(unseen, other, wanted, inputs, splice=bool(metres) or is_plenty(unseen.bars))

    results = {
        each.name: _results(each, trial, training)
        for each, training in zip(models, trainings, strict=True)
    }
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


def _introduce(models: Sequence[Model], corpus: str | Path | None) -> str | Path:
    """Name the models and warn of their caveats, and return the corpus to score them on."""
    main = models[0]
    introduce(models)
    for each in models:
        if each.findings and not each.findings.origin.trained:
            say(f"We cannot know what {each.name} learned from: it may have seen these bars.")
        if each.shape.bars != main.shape.bars:
            say(
                f"{each.name} and {main.name} take different numbers of bars at a time. They get "
                "the same music, but each is asked for what suits its own length."
            )
    assert main.findings
    if corpus is None and main.findings.origin.collection is None:
        say(f"A model keeps no path to its folder of tunes, so this is {DEFAULT_CORPUS}.")
    return corpus or main.findings.origin.collection or DEFAULT_CORPUS


def _trial(
    new: HeldOut, other: HeldOut | None, metres: list[Metre], inputs: int, *, splice: bool
) -> _Trial:
    """Choose the bars and tunes to score. With `splice`, a missing metre gets spliced bars."""
    wanted = [span(metre, new.shape.bars) for metre in metres]
    bars = {metre: each for metre, each in new.bars.items() if metre in wanted}
    lacking = [metre for metre in wanted if metre not in bars and splice]
    pools = pool_cut_time(bars) | fill_in_metres(new.bars, lacking)
    main = main_metre(bars or pools)
    chosen = {
        metre: sample(pools[metre], inputs if metre == main else ceil(inputs / 4))
        for metre in wanted
        if metre in pools
    }
    unseen = new._replace(bars=bars)
    return _Trial(unseen, pools, chosen, other, whole_tunes(unseen, inputs))


def _results(model: Model, trial: _Trial, training: BarsByMetre) -> Results:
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
    found = _run_jobs(
        model,
        {
            "takes": [lambda: measures(audition_takes(model, trial.tunes))],
            "latent": [partial(_latent_measures, model, pools[main], tune_numbers)],
            "natural": [partial(audition, model, each, training) for each in sets.values()],
            **{
                metre: [partial(measure_grid, model, each) for each in bars.as_list()]
                for metre, bars in inputs.items()
            },
        },
    )
    by_metre = {
        metre: mean_of_grids(found[metre], tune_numbers(bars.ticks))
        for metre, bars in inputs.items()
    }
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


def measure_grid(model: Model, request: Bar | Request) -> dict[str, Any]:
    """The grid measures of one input. Found directions count apart from a model's own controls."""
    space, grid = model.space, model.grid(request)
    values, judged = measure(grid.cells, space.controls, grid.metre), verdicts.judged(space.names)
    correlations = obedience(values)
    is_found = np.array([control.tie is Tie.FOUND for control in space.layout])
    found = {
        "control": correlations[~is_found | is_found.all()].mean(),
        "found_control": correlations[is_found].mean() if is_found.any() else None,
        **grid_measures(grid, values, space.controls),
        "linked_as_asked": None,
        "controls": dict(zip(space.names, correlations, strict=True)),
    }
    if not judged.all():
        found |= dict.fromkeys(["nearest_possible_control", "hits", "hit_cells"])
    if judged.any():
        counts = space.at(grid.metre).attribute_density
        usual = verdicts.usual_cells(space.names, grid.asked, grid.metre, counts)
        as_asked = verdicts.missed(values, grid.asked, space.names) == 0
        shares = verdicts.linked_shares(usual, as_asked, grid.position.round())
        found["linked_as_asked"] = min(shares)
    return found


def mean_of_grids(grids: Sequence[dict[str, Any]], tunes: Ticks) -> Results:
    """Each grid measure's mean over the inputs, with its interval. `tunes` gives their tunes."""

    def over_grids(values: list[Any]) -> Any:
        if isinstance(values[0], dict):
            return {key: over_grids([each[key] for each in values]) for key in values[0]}
        known = [k for k, value in enumerate(values) if value is not None]
        return mean([values[k] for k in known], tunes[known]) if known else None

    return over_grids(list(grids)) | {"input_bars": len(grids)}


def _latent_measures(
    model: Model, bars: Requests, tune_numbers: Callable[[Ticks], Ticks]
) -> Results:
    """Disentanglement and interpretability, for the attributes that vary and are no conditions."""
    bars = sample(bars, _MOST_ENCODED) if len(bars.ticks) > _MOST_ENCODED else bars
    controls = model.space.controls
    values = measure(bars.ticks, controls, bars.metre)
    sought = varies_enough(values) & ~np.isin(controls, model.network.conditions)
    fits: dict[str, Estimate | None] = dict.fromkeys(controls)
    if not sought.any():
        return {**dict.fromkeys(DISENTANGLEMENT), "interpretability": fits}
    given = model.means(bars), values[:, sought], Draws(tune_numbers(bars.ticks))
    fits.update(zip(np.compress(sought, controls).tolist(), interpretability(*given), strict=True))
    return {**disentanglement(*given), "interpretability": fits}


def _failing(model: Model, correlations: dict[str, Estimate]) -> list[str]:
    """The found directions that run backwards, either when they were found or on these bars."""
    found = (control.name for control in model.space.layout if control.tie is Tie.FOUND)
    return [name for name in found if name in model.space.failing or correlations[name].value < 0]
