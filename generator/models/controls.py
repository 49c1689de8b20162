"""Open any kind of model, and put four attributes or dimensions on its pads."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from generator.analysis.directions import attribute_limits, check_variety, set_axes
from generator.analysis.grid import CONTROLS, Axes, Control, Space, Tie
from generator.analysis.results import DECODER_SAMPLES, failures
from generator.analysis.verdicts import correlations
from generator.arguments import Device, checked
from generator.corpus.augmentation import fill_in_metres
from generator.corpus.collection import DEFAULT_CORPUS, Corpus, read_corpus
from generator.corpus.split import (
    BarsByMetre,
    Split,
    count_off_steps,
    main_metre,
    sample,
    split_tunes,
    total_bars,
)
from generator.errors import LatentPadsError
from generator.models.checkpoint import RECIPES, load_checkpoint
from generator.models.findings import PRIVATE, Findings, Origin
from generator.models.interface import Network
from generator.models.model import Model
from generator.models.own_model import OwnNetwork, run_model_file
from generator.models.sources import choose_source, is_python_file
from generator.music.attributes import ATTRIBUTES, DEFAULT_CONTROLS, find_attributes, measure
from generator.music.bar import Floats
from generator.music.context import Requests
from generator.progress import say
from generator.words import listed, printable

# The bars that set the controls: in one metre, and in all the others together.
_FEWEST_BARS, _MOST_BARS, OTHER_METRES_BARS = 50, 5000, 6000
_TRIED_BARS, _SWEPT_LEVELS = 100, (0, 3, 6, 9)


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

    >>> open_model("plain.pt")
    <Model 'plain': complexity, range, density, jump>
    """
    wanted = None if controls is None else parse_controls(controls)
    opened = _open(source, device)
    if wanted is None and isinstance(opened, Model):
        find_attributes(opened.space.controls)
        return opened
    own = _own_layout(opened)
    usual = dict.fromkeys([*(each.attribute for each in own), *DEFAULT_CONTROLS])
    layout = choose_layout(wanted or list(usual)[:CONTROLS], own)
    return _with_controls(opened, layout, corpus, main=True)


def open_comparison(
    source: Any,
    main: Model,
    *,
    corpus: str | Path | None = None,
    controls: Sequence[str | int] | None = None,
    device: Device = "auto",
) -> Model:
    """A model on `main`'s pads: it has the same attributes, and its levels ask for the same."""
    opened, wanted = _open(source, device), None if controls is None else parse_controls(controls)
    layout = layout_beside(main.space, wanted, _own_layout(opened), opened.name)
    model = _with_controls(opened, layout, corpus, main=False)
    return replace(model, space=model.space.asking_as(main.space))


class _UsersModel(NamedTuple):
    """A user's model, before a corpus has set its controls."""

    name: str
    network: OwnNetwork
    path: Path | None


def _open(source: Any, device: Device) -> Model | _UsersModel:
    """A checkpoint's `Model`, or a user's model from its file or object."""
    source, path = choose_source(source), None
    if isinstance(source, Path) and not is_python_file(source):
        return load_checkpoint(source, device=device)
    if isinstance(source, Path):
        source, path = run_model_file(source), source
    if isinstance(source, Model):
        return replace(source, name=printable(path.stem)) if path else source
    name = printable(path.stem if path else type(source).__name__)
    return _UsersModel(name, OwnNetwork(source, name), path)


def _own_layout(opened: Model | _UsersModel) -> Sequence[Control]:
    """The controls that the model came with."""
    return opened.space.layout if isinstance(opened, Model) else opened.network.layout


def parse_controls(controls: Sequence[str | int]) -> list[str | int]:
    """Four different controls, each checked: an attribute's name, or a dimension as an int."""
    texts = [str(each).strip() for each in controls]
    wanted = [int(text) if re.fullmatch(r"-?[0-9]{1,9}", text) else text for text in texts]
    if len(wanted) != CONTROLS or len(set(wanted)) != CONTROLS:
        raise LatentPadsError(
            "Give four different controls, each an attribute or a dimension's number, such as "
            "density,range,17,42."
        )
    find_attributes([each for each in wanted if isinstance(each, str)])
    return wanted


def choose_layout(wanted: Sequence[str | int], own: Sequence[Control]) -> list[Control]:
    """A `Control` for each of `wanted`: the model's `own` if it has one, or else a new one.

    A numbered dimension's attribute is left empty, to be chosen from the corpus.
    """
    known: dict[str | int | None, Control] = {each.attribute: each for each in own if each.tied}
    known |= {each.dimension: each for each in known.values() if each.tie is not Tie.TOLD}

    def new(each: str | int) -> Control:
        if isinstance(each, str):
            return Control(each, Tie.FOUND, None)
        return Control("", Tie.NUMBERED, each)

    return _checked_distinct([known.get(each) or new(each) for each in wanted], "this model")


def layout_beside(
    main: Space, wanted: Sequence[str | int] | None, own: Sequence[Control], name: str
) -> list[Control]:
    """A compared model's controls for the main one's attributes.

    A number means that dimension of every model. Where directions are found or controls chosen,
    all the models are treated alike. Otherwise dimensions that mean nothing suit any attribute.
    """
    chosen = wanted or any(each.tie in (Tie.FOUND, Tie.NUMBERED) for each in main.layout)
    is_bare = {each.tie for each in own} == {Tie.NONE}
    tied = {each.attribute: each for each in own if each.tied}

    def beside(k: int, theirs: Control) -> Control:
        mine = tied.get(theirs.attribute, Control(theirs.attribute, Tie.FOUND, None))
        if theirs.tie is Tie.NUMBERED:
            return theirs
        if wanted and isinstance(wanted[k], int) and mine.dimension != theirs.dimension:
            return theirs._replace(tie=Tie.NONE)
        return own[k]._replace(attribute=theirs.attribute) if is_bare and not chosen else mine

    return _checked_distinct([beside(k, each) for k, each in enumerate(main.layout)], name)


def _checked_distinct(layout: list[Control], whose: str) -> list[Control]:
    """The layout, unless it gives one of the model's own dimensions to two controls."""
    dimensions = [each.dimension for each in layout if each.tie not in (Tie.FOUND, Tie.TOLD)]
    if twice := [each for each in layout if each.tied and dimensions.count(each.dimension) > 1]:
        raise LatentPadsError(
            f"Dimension {twice[0].dimension} is {whose}'s '{twice[0].attribute}'. "
            "Give four different controls."
        )
    return layout


def _with_controls(
    opened: Model | _UsersModel, layout: list[Control], corpus: str | Path | None, *, main: bool
) -> Model:
    """The model with this layout on its pads, set from `corpus` unless it has that layout
    already."""
    settled = opened.space if isinstance(opened, Model) else None
    if isinstance(opened, Model):
        if layout == list(opened.space.layout):
            find_attributes(opened.space.controls)
            return opened
        corpus = corpus or (opened.findings.origin.collection if opened.findings else None)
    music, split = _read_and_split(corpus or DEFAULT_CORPUS, opened.network)
    # A comparison has no say in the attributes, and makes what it can of them.
    if main:
        check_variety(split.training, [each.attribute for each in layout if each.tie is Tie.FOUND])
    whose, named = "this model" if main else opened.name, music.collection or PRIVATE
    space = set_space(
        opened.network, layout, split.training, corpus=named, whose=whose, settled=settled
    )
    if isinstance(opened, _UsersModel):
        opened = Model(opened.name, opened.name, "", opened.network, space, None, path=opened.path)
    if not (opened.findings and opened.findings.origin.trained):
        origin = Origin.of(music, split.training, trained=False)
        opened = replace(opened, findings=Findings(origin))
    model = replace(opened, space=space, corpus=music)
    if failing := running_backwards(model, split.test):
        say(f"{model.name}: {failures(failing)}")
    model = replace(model, space=replace(space, failing=failing))
    if isinstance(model.network, OwnNetwork) and _decoder_samples(model, split.training):
        say(f"{model.name}: {DECODER_SAMPLES}")
        model = replace(model, decoder_samples=True)
    reordered = settled and set(layout) == set(settled.layout)
    return model if reordered else replace(model, lesson=describe(model))


def _read_and_split(corpus: str | Path, network: Network) -> tuple[Corpus, Split]:
    """The corpus and its split for this network. Too few training bars are an error."""
    music = read_corpus(corpus)
    split = split_tunes(music.tunes, network.shape)
    if network.shape.steps:
        left_out, offered = count_off_steps(music.tunes, network.shape)
        unit = f"groups of {network.shape.bars} bars" if network.shape.bars > 1 else "bars"
        say(f"Left out {left_out:,} of {offered:,} {unit}, which the model's steps cannot hold.")
    if (count := total_bars(split.training)) < _FEWEST_BARS:
        raise LatentPadsError(
            f"Setting the controls needs {_FEWEST_BARS} different bars that the model can take, "
            f"after a fifth of the tunes is held out. {corpus} has {count}: give another --corpus."
        )
    return music, split


def set_space(
    network: Network,
    layout: list[Control],
    training: BarsByMetre,
    *,
    corpus: str,
    whose: str,
    settled: Space | None = None,
) -> Space:
    """The controls' directions and limits, measured on the training bars.

    Metres whose latent lacks a numbered dimension are left out. A control that is also in `settled`
    keeps the limits that it has there.
    """
    bars = fill_in_metres(training, network.shape.spans)
    main, others = main_metre(bars), _MOST_BARS
    if isinstance(network, OwnNetwork):  # which may be slow
        others = min(_MOST_BARS, OTHER_METRES_BARS // max(len(bars) - 1, 1))
    bars = {m: sample(each, _MOST_BARS if m == main else others) for m, each in bars.items()}
    latents = {metre: network.encode(each) for metre, each in bars.items()}
    sizes = {metre: each.shape[1] - len(network.conditions) for metre, each in latents.items()}
    for control in layout:
        if control.dimension is not None and control.tie is not Tie.TOLD:
            bars = {m: each for m, each in bars.items() if 0 <= control.dimension < sizes[m]}
        if not bars:
            at_most = "" if len(set(sizes.values())) == 1 else "at most "
            raise LatentPadsError(
                f"There is no dimension {control.dimension}: {whose} has {at_most}0 to "
                f"{max(sizes.values()) - 1}."
            )
    metre = main_metre(bars)
    layout = _name_numbered(layout, latents[metre], bars[metre])
    axes = {metre: _axes(layout, latents[metre], bars[metre], settled) for metre in bars}
    falling = _falling(layout, latents[metre], bars[metre])
    return Space(tuple(layout), axes, corpus, falling=falling)


def _falling(layout: list[Control], latents: Floats, bars: Requests) -> tuple[str, ...]:
    """`Space.falling`, from some bars and their latents."""

    def falls(control: Control) -> bool:
        values = measure(bars.ticks, control.attribute, bars.metre)
        return bool(correlations(latents[:, control.dimension, None], values) < 0)

    return tuple(each.name for each in layout if each.tie is Tie.NUMBERED and falls(each))


def _name_numbered(layout: list[Control], latents: Floats, bars: Requests) -> list[Control]:
    """The layout, with each numbered dimension given the free attribute that it follows best."""
    layout = list(layout)
    while numbered := [k for k, each in enumerate(layout) if not each.attribute]:
        free = [name for name in ATTRIBUTES if name not in {each.attribute for each in layout}]
        dimensions = latents[:, np.array([layout[k].dimension for k in numbered])]
        fits = np.abs(correlations(dimensions, measure(bars.ticks, free, bars.metre)))
        row, column = np.unravel_index(fits.argmax(), fits.shape)
        layout[numbered[row]] = layout[numbered[row]]._replace(attribute=free[column])
    return layout


def _axes(layout: list[Control], latents: Floats, bars: Requests, settled: Space | None) -> Axes:
    """One metre's axes for the layout, from those bars and their latents."""
    attributes = [each.attribute for each in layout]
    limits, anchors = attribute_limits(bars, attributes), np.full((CONTROLS, 2), np.nan)
    if settled:
        before = settled.at(bars.metre)
        for k, control in enumerate(layout):
            if control in settled.layout and control.dimension is not None:
                index = settled.layout.index(control)
                limits[k], anchors[k] = before.attribute_limits[index], before.latent_limits[index]
    return set_axes(layout, latents, measure(bars.ticks, attributes, bars.metre), limits, anchors)


def running_backwards(model: Model, held_out: BarsByMetre) -> tuple[str, ...]:
    """The attributes that fall, in decoded held-out bars, as their found direction rises."""
    found = [k for k, each in enumerate(model.space.layout) if each.tie is Tie.FOUND]
    taken = {metre: bars for metre, bars in held_out.items() if metre in model.space.axes}
    if not (found and taken):
        return ()
    bars = sample(taken[main_metre(taken)], _TRIED_BARS).without_context()
    controls, metre = model.space.controls, bars.metre
    asked = np.tile(measure(bars.ticks, controls, metre), (len(found), len(_SWEPT_LEVELS), 1, 1))
    for sweep, k in zip(asked, found, strict=True):
        sweep[..., k] = model.space.at(metre).asked()[k, _SWEPT_LEVELS, None]
    gave = measure(model.vary(bars, asked), controls, metre)
    return tuple(
        controls[k]
        for k, *both in zip(found, asked, gave, strict=True)
        if correlations(*(each[..., k].reshape(-1, 1) for each in both))[0, 0] < 0
    )


def _decoder_samples(model: Model, training: BarsByMetre) -> bool:
    """Whether some latents, decoded twice, give different bars."""
    taken = {metre: bars for metre, bars in training.items() if metre in model.space.axes}
    if not taken:
        return False
    bars = sample(taken[main_metre(taken)], _TRIED_BARS)
    # Away from real bars, where a decoder is least sure.
    directions, latents = model.space.at(bars.metre).directions, model.network.encode(bars)
    latents = directions.move(latents, directions.read(latents)[::-1])
    # The second time in reverse, since a decoder may seed its noise afresh at each call.
    again = model.network.decode(latents[::-1].copy(), bars.take(slice(None, None, -1)))[::-1]
    # One difference may be a tie that rounding has broken the other way.
    return bool((model.network.decode(latents, bars) != again).any(1).sum() > 1)


def describe(model: Model) -> str:
    """How a model was trained and how each control is tied to it, if no recipe made them."""
    space, recipe = model.space, RECIPES.get(model.recipe or "")

    def having(*ties: Tie) -> list[Control]:
        return [each for each in space.layout if each.tie in ties]

    def words(controls: list[Control]) -> str:
        return listed(each.attribute.replace("_", " ") for each in controls)

    clauses = []
    if own := having(Tie.ANCHORED, Tie.ORDERED):
        noun = "dimension" if len(own) == 1 else "dimensions"
        clauses.append(f"the model has its own {noun} for {words(own)}")
    if told := having(Tie.TOLD):
        clauses.append(f"{'it' if own else 'the model'} is told the {words(told)} to write")
    if found := having(Tie.FOUND):
        clauses.append(
            f"it has no control of its own for {words(found)}, so directions were found from "
            f"{space.found_from} after training, which it may follow only loosely"
        )
    if bare := having(Tie.NONE):
        moves, verb = listed(each.moves for each in bare), "stands" if len(bare) == 1 else "stand"
        clauses.append(f"it has no control for {words(bare)}, so {moves} {verb} in, for comparison")
    if numbered := having(Tie.NUMBERED):
        numbers = listed(str(each.dimension) for each in numbered)
        noun = "dimension" if len(numbered) == 1 else "dimensions"
        clauses.append(f"nothing is asked of {noun} {numbers}")
    if len(own) == CONTROLS:
        clauses[0] += ", so expect each to rise along its side of a pad"
    sentence = "; ".join(clauses)
    sentences = [
        recipe.summary if recipe else f"{model.name} was trained elsewhere.",
        f"{sentence[0].upper()}{sentence[1:]}.",
        failures(space.failing),
        DECODER_SAMPLES if model.decoder_samples else "",
    ]
    return " ".join(filter(None, sentences))
