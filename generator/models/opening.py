"""From whatever a user calls a model to a `Model` with four controls."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from generator.analysis.directions import attribute_limits, check_variety, set_axes
from generator.analysis.grid import CONTROLS, Axes, Control, Space, Tie
from generator.analysis.scores import correlations
from generator.analysis.survey import main_metre, sample, survey
from generator.arguments import Device, checked
from generator.corpus.collection import DEFAULT_CORPUS, Corpus, read_corpus
from generator.corpus.splicing import supply_metres
from generator.corpus.split import Split, split_tunes
from generator.errors import LatentPadsError
from generator.models.checkpoint import load_checkpoint
from generator.models.interface import Network
from generator.models.locate import choose_source, is_python_file
from generator.models.model import Model
from generator.models.own_model import OwnNetwork, run_model_file
from generator.music.attributes import ATTRIBUTES, DEFAULT_CONTROLS, find_attributes, measure
from generator.music.bar import BarSet, Floats
from generator.words import listed, printable

_FEWEST_BARS, _MOST_BARS = 50, 5000


@checked
def open_model(
    source: Any,
    *,
    corpus: str | Path | None = None,
    controls: Sequence[str | int] | None = None,
    device: Device = "auto",
) -> Model:
    """Open a checkpoint, a Python file that sets `model`, or an object with `encode` and `decode`.

    Each of `controls` is an attribute or a dimension's number. What the model does not know of
    them is found from `corpus`: by default its own collection, or else O'Neill's.

    >>> open_model("plain.pt", controls=["density", "range", 17, 42])  # doctest: +SKIP
    """
    wanted = None if controls is None else _parse(controls)
    model = _open(source, corpus, wanted, device)
    find_attributes(model.space.controls)
    return model


def open_comparison(
    source: Any, main: Model, *, corpus: str | Path | None = None, device: Device = "auto"
) -> Model:
    """A model that can share `main`'s pads."""
    source = choose_source(source)
    if _is_checkpoint(source):
        source = load_checkpoint(source, device=device)
    # Dimensions that mean nothing suit any labels.
    if isinstance(source, Model) and all(each.tie is Tie.NONE for each in source.space.layout):
        return source
    return _open(source, corpus, list(main.space.controls), device, beside=main)


def _is_checkpoint(source: Any) -> bool:
    return isinstance(source, Path) and not is_python_file(source)


def _open(
    source: Any,
    corpus: str | Path | None,
    wanted: list[str | int] | None,
    device: Device,
    beside: Model | None = None,
) -> Model:
    source, path = choose_source(source), None
    if _is_checkpoint(source):
        source = load_checkpoint(source, device=device)
    elif isinstance(source, Path):
        source, path = run_model_file(source), source
    if isinstance(source, Model):
        model = replace(source, name=path.stem) if path else source
        if wanted is None or _layout_of(wanted, model.space.layout) == list(model.space.layout):
            return model
        collection = model.findings and model.findings.collection
        music, split = _read(corpus or collection or DEFAULT_CORPUS, model.network)
        space = _set_space(model.network, wanted, model.space, music, split, beside)
        reordered = set(space.layout) == set(model.space.layout)
        return replace(model, space=space, lesson=model.lesson if reordered else _lesson(space))

    name = printable(path.stem if path else type(source).__name__)
    network = OwnNetwork(source, name)
    own = network.layout or ()
    wanted = wanted or [each.attribute for each in own] or list(DEFAULT_CONTROLS)
    music, split = _read(corpus or DEFAULT_CORPUS, network)
    space = _set_space(network, wanted, own, music, split, beside)
    model = Model(name, name, _lesson(space), network, space, None, path=path)
    about = {"collection": music.collection, "tunes": len(music.tunes)}
    return replace(model, findings=survey(model, split, trained=False, **about))


def _parse(controls: Sequence[str | int]) -> list[str | int]:
    texts = [str(each).strip() for each in controls]
    wanted = [int(text) if re.fullmatch(r"-?[0-9]{1,9}", text) else text for text in texts]
    if len(wanted) != CONTROLS or len(set(wanted)) != CONTROLS:
        raise LatentPadsError(
            "Give four different controls, each an attribute or a dimension's number, such as "
            "density,range,17,42."
        )
    find_attributes([each for each in wanted if isinstance(each, str)])
    return wanted


def _layout_of(wanted: Sequence[str | int], own: Sequence[Control]) -> list[Control]:
    """A numbered dimension's attribute is left empty, to be chosen from the corpus."""
    known = {key: each for each in own if each.tied for key in (each.attribute, each.dimension)}
    layout = [
        known.get(each)
        or (
            Control(each, Tie.FOUND, None)
            if isinstance(each, str)
            else Control("", Tie.NUMBERED, each)
        )
        for each in wanted
    ]
    if twice := [each for each in layout if layout.count(each) > 1]:
        raise LatentPadsError(
            f"Dimension {twice[0].dimension} is this model's '{twice[0].attribute}'. "
            "Give four different controls."
        )
    return layout


def _read(corpus: str | Path, network: Network) -> tuple[Corpus, Split]:
    music = read_corpus(corpus)
    split = split_tunes(music.tunes, network.metres)
    if (count := sum(len(bars.ticks) for bars in split.training.values())) < _FEWEST_BARS:
        raise LatentPadsError(
            f"Setting the controls needs {_FEWEST_BARS} different bars that the model can take, "
            f"after a fifth of the tunes is held out. {corpus} has {count}: give another --corpus."
        )
    return music, split


def _set_space(
    network: Network,
    wanted: Sequence[str | int],
    own: Space | Sequence[Control],
    music: Corpus,
    split: Split,
    beside: Model | None,
) -> Space:
    """A control that the model already has keeps its limits."""
    layout = _layout_of(wanted, own.layout if isinstance(own, Space) else own)
    if beside is None:
        check_variety(split.training, [each.attribute for each in layout if each.tie is Tie.FOUND])
    bars = supply_metres(split.training, network.metres)
    bars = {metre: sample(each, _MOST_BARS) for metre, each in bars.items()}
    latents = {metre: network.encode(*each) for metre, each in bars.items()}
    size = min(each.shape[1] for each in latents.values())
    for control in layout:
        if control.dimension is not None and not 0 <= control.dimension < size:
            where = " in every metre" * (len({each.shape[1] for each in latents.values()}) > 1)
            raise LatentPadsError(
                f"There is no dimension {control.dimension}: this model has 0 to {size - 1}{where}."
            )
    metre = main_metre(bars)
    layout = _with_attributes(layout, latents[metre], bars[metre])
    axes = {metre: _axes(layout, latents[metre], bars[metre], own) for metre in bars}
    return Space(tuple(layout), axes, music.collection or "your corpus")


def _with_attributes(layout: list[Control], latents: Floats, bars: BarSet) -> list[Control]:
    """Give each numbered dimension the attribute that it follows best, of those not yet taken."""
    layout = list(layout)
    while numbered := [k for k, each in enumerate(layout) if not each.attribute]:
        free = [name for name in ATTRIBUTES if name not in {each.attribute for each in layout}]
        dimensions = latents[:, [layout[k].dimension for k in numbered]]
        fits = np.abs(correlations(dimensions, measure(bars.ticks, free, bars.metre)))
        row, column = np.unravel_index(fits.argmax(), fits.shape)
        layout[numbered[row]] = layout[numbered[row]]._replace(attribute=free[column])
    return layout


def _axes(
    layout: list[Control], latents: Floats, bars: BarSet, own: Space | Sequence[Control]
) -> Axes:
    attributes = [each.attribute for each in layout]
    limits, anchors = attribute_limits(bars, attributes), np.full((CONTROLS, 2), np.nan)
    if isinstance(own, Space):
        before = own.at(bars.metre)
        for k, control in enumerate(layout):
            if control in own.layout and control.dimension is not None:
                place = own.layout.index(control)
                limits[k], anchors[k] = before.attribute_limits[place], before.latent_limits[place]
    return set_axes(layout, latents, measure(bars.ticks, attributes, bars.metre), limits, anchors)


def _lesson(space: Space) -> str:
    """For controls that no recipe made."""

    def having(*ties: Tie) -> list[Control]:
        return [each for each in space.layout if each.tie in ties]

    def words(controls: list[Control]) -> str:
        return listed(each.attribute.replace("_", " ") for each in controls)

    clauses = []
    if own := having(Tie.ANCHORED, Tie.ORDERED):
        clauses.append(f"the model has its own dimension{'s' * (len(own) > 1)} for {words(own)}")
    if found := having(Tie.FOUND):
        clauses.append(
            f"it has no control of its own for {words(found)}, so directions were found from "
            f"{space.found_from} after training, which it may follow only loosely"
        )
    if numbered := having(Tie.NUMBERED):
        numbers = listed(str(each.dimension) for each in numbered)
        clauses.append(f"nothing is asked of dimension{'s' * (len(numbered) > 1)} {numbers}")
    if len(own) == CONTROLS:
        clauses[0] += ", so expect each to rise along its side of a pad"
    sentence = "; ".join(clauses)
    return f"{sentence[0].upper()}{sentence[1:]}."
