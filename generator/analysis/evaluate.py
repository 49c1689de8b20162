"""Scoring a checkpoint on bars that it never saw."""

from pathlib import Path
from typing import Any

import numpy as np

from generator.analysis.scores import accuracy, grid_scores, interpretability
from generator.corpus.collection import DEFAULT_CORPUS, Corpus, read_corpus
from generator.corpus.split import bars_of, split_tunes
from generator.errors import LatentPadsError
from generator.models.checkpoint import load_checkpoint
from generator.models.locate import DEFAULT_CHECKPOINT, locate_checkpoint
from generator.models.model import Model
from generator.music.attributes import find_attributes, measure
from generator.music.bar import Bar, Ticks
from generator.music.likeness import found_in
from generator.progress import progress_bar, remark

INPUT_BARS = 20


def evaluate(
    checkpoint: str | Path = DEFAULT_CHECKPOINT,
    *,
    corpus: str | Path | None = None,
    validation: bool = False,
    inputs: int = INPUT_BARS,
    device: str = "auto",
) -> dict[str, Any]:
    """Every measure, by name. Grid measures are means over `inputs` unseen bars.

    `corpus` defaults to the collection that the model was trained on. `validation` scores the
    tunes set aside for choosing settings, in place of those set aside for reporting.

    >>> evaluate("lsr.pt", corpus="ryansMammoth")["bar_accuracy"]  # doctest: +SKIP
    """
    model = load_checkpoint(checkpoint, device=device)
    find_attributes(model.space.controls)
    remark(f"Model: {locate_checkpoint(checkpoint)}")
    if corpus is None and model.findings.collection is None:
        remark(f"A checkpoint keeps no path to its folder of tunes, so this is {DEFAULT_CORPUS}.")
    music = read_corpus(corpus or model.findings.collection or DEFAULT_CORPUS)
    bars = _unseen_bars(model, music, validation)
    if not len(bars):
        raise LatentPadsError(f"{corpus} has no bar that is sure to be new to this model.")
    chosen = np.random.default_rng(0).permutation(len(bars))[:inputs]
    return score_model(model, bars, [Bar.from_array(bar) for bar in bars[chosen]])


def score_model(model: Model, bars: Ticks, inputs: list[Bar]) -> dict[str, Any]:
    controls = model.space.controls
    latents = model.network.encode(bars)
    explained = interpretability(latents, measure(bars, controls))
    grids = []
    with progress_bar("Decoding", len(inputs), "grid") as progress:
        for bar in inputs:
            grids.append(grid_scores(model.grid(bar), controls))
            progress.update()
    means = {key: [grid[key] for grid in grids if grid[key] is not None] for key in grids[0]}
    return {
        **accuracy(bars, model.network.decode(latents)),
        "interpretability": dict(zip(controls, explained.tolist(), strict=True)),
        **{key: float(np.mean(np.array(each))) if each else None for key, each in means.items()},
        "unseen_bars": len(bars),
        "input_bars": len(inputs),
    }


def _unseen_bars(model: Model, music: Corpus, validation: bool) -> Ticks:
    """All of a corpus that is new to the model, and only the held-out part of any other."""
    if not music.tunes:
        raise LatentPadsError(f"The corpus has no usable bars. {music.summary().splitlines()[0]}")
    findings = model.findings
    trained_on = findings.collection
    perhaps_seen = {trained_on, DEFAULT_CORPUS if findings.warm_start else trained_on}
    if music.collection in perhaps_seen or validation:
        split = split_tunes(music.tunes)
        sizes = len(music.tunes), len(split.training), len(split.test)
        if sizes != (findings.tunes, findings.training_bars, findings.test_bars):
            remark("This is not the model's own corpus, but it may overlap: scoring a tenth of it.")
            split = split_tunes(music.tunes, hold_some_out=False)
        bars = split.validation if validation else split.test
    else:
        bars = bars_of(music.tunes)
    for collection in perhaps_seen - {music.collection}:
        if collection:
            bars = bars[~found_in(bars, split_tunes(read_corpus(collection).tunes).training)]
    return bars
