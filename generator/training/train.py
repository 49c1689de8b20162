"""From a corpus to a checkpoint."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

import torch

from generator.analysis.findings import Findings
from generator.analysis.grid import CONTROLS
from generator.analysis.survey import map_space, percentile_limits, survey
from generator.corpus.collection import DEFAULT_CORPUS, Corpus, read_corpus
from generator.corpus.split import Split, split_tunes
from generator.errors import LatentPadsError
from generator.models.checkpoint import load_checkpoint, save_checkpoint
from generator.models.device import choose_device
from generator.models.locate import (
    BUNDLED,
    DEFAULT_CHECKPOINT,
    DEFAULT_COMPARISON,
    locate_checkpoint,
)
from generator.models.model import Model
from generator.models.steered.layout import Config
from generator.models.steered.losses import ANCHORS, Objective
from generator.models.steered.network import MeasureVAE
from generator.music.attributes import DEFAULT_CONTROLS, check_controls, measure
from generator.music.bar import Floats
from generator.output.files import writing_to
from generator.progress import remark
from generator.training.destination import Destination
from generator.training.loop import Run, repeatable
from generator.training.recipes import FULL_STEPS, WARM_START_STEPS, schedule

LEAST_TUNES, LEAST_BARS = 5, 50
# With fewer training bars than this, a run starts from a bundled model unless told otherwise.
SMALL_CORPUS = 2000


def train(
    out: str | Path,
    *,
    corpus: str | Path = DEFAULT_CORPUS,
    recipe: str = "steered",
    controls: Sequence[str] = DEFAULT_CONTROLS,
    seed: int = 0,
    steps: int | None = None,
    start_from: str | Path = "auto",
    resume: bool = False,
    overwrite: bool = False,
    device: str = "auto",
    jobs: int | None = None,
) -> Model:
    """Train a model, save it as `out`, and return it.

    `start_from` is a checkpoint, "scratch", or "auto": a bundled model if the corpus is small.

    >>> train("chorales.pt", corpus="bach", steps=2000)  # doctest: +SKIP
    """
    destination, where = Destination(Path(out), overwrite), choose_device(device)
    controls = check_controls(controls)
    schedule(recipe, FULL_STEPS if steps is None else steps)  # refuses bad values before any work
    if seed < 0:
        raise LatentPadsError("The seed cannot be negative.")
    destination.check(resume=resume)
    start = None if start_from in ("auto", "scratch") else locate_checkpoint(start_from)

    music = read_corpus(corpus, jobs=jobs)
    remark(music.summary())
    split = _split(music)
    values = measure(split.training, controls)
    objective = Objective(controls, _attribute_limits(values, controls))
    if start_from == "auto" and len(split.training) < SMALL_CORPUS:
        start = BUNDLED / (DEFAULT_CHECKPOINT if recipe == "steered" else DEFAULT_COMPARISON)
    steps = steps or (WARM_START_STEPS if start else FULL_STEPS)
    network = load_checkpoint(start).network if start else _untrained(Config(), seed)
    settings = {
        "corpus": hashlib.sha256(split.training.tobytes()).hexdigest(),
        "recipe": recipe,
        "set of controls": controls,
        "seed": seed,
        "number of steps": steps,
        "starting point": start and hashlib.sha256(start.read_bytes()).hexdigest(),
    }

    with destination.held(), repeatable():
        run = Run(network.to(where), settings, destination.state)
        if destination.state.exists():
            run.restore()
        remark(
            f"Training '{recipe}' on {len(split.training):,} distinct bars, on {where.type}, from "
            + (f"step {run.done:,}." if run.done else f"{start or 'scratch'}.")
        )
        run.fit(schedule(recipe, steps), objective, split.training)

        latents = network.encode(split.training)[:, :CONTROLS]
        latent_limits = ANCHORS if recipe == "steered" else percentile_limits(latents)
        space = map_space(recipe, controls, latents, values, latent_limits, objective.limits)
        untrained = _untrained(network.config, seed).to(where)
        findings = Findings(
            collection=music.collection,
            tunes=len(music.tunes),
            training_bars=len(split.training),
            test_bars=len(split.test),
            seed=seed,
            warm_start=start is not None,
            curves=run.curves,
            **survey(network, untrained, space, split.training, split.test),
        )
        model = Model(network, space, findings)
        destination.check(resume=True)  # the file may have appeared while this run trained
        with writing_to(destination.path):
            save_checkpoint(model, destination.path)
            destination.state.unlink(missing_ok=True)
    return model


def _split(music: Corpus) -> Split:
    split = split_tunes(music.tunes) if len(music.tunes) >= LEAST_TUNES else None
    if split is None or len(split.training) < LEAST_BARS or not len(split.test):
        raise LatentPadsError(
            f"Too little music: training needs at least {LEAST_TUNES} tunes, with {LEAST_BARS} "
            f"different bars left after a fifth of the tunes is held out. This corpus has "
            f"{len(music.tunes)} usable tune(s), with {sum(map(len, music.tunes))} bars in all."
        )
    return split


def _attribute_limits(values: Floats, controls: tuple[str, ...]) -> Floats:
    limits = percentile_limits(values)
    if "density" in controls:
        limits[controls.index("density"), 0] = 2  # one note has no range and no jump
    for name, (low, high) in zip(controls, limits, strict=True):
        if high <= low:
            raise LatentPadsError(
                f"'{name}' hardly varies in this corpus, so it cannot be a control. Choose another."
            )
    return limits


def _untrained(config: Config, seed: int) -> MeasureVAE:
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        return MeasureVAE(config)
