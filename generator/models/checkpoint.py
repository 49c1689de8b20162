"""The checkpoint file: a network, with all that a build needs to know about it.

A file of every released version must go on loading, and decode the same cells as it always did. So
the layout changes only with an upgrade, and no other module knows the older layouts.
"""

import io
import json
import re
import warnings
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from generator.analysis.directions import along_dimensions
from generator.analysis.grid import CONTROLS, STEPS, Axes, Control, Space
from generator.analysis.interpretability import FEWEST_THAT_DIFFER
from generator.arguments import Device, checked
from generator.errors import LatentPadsError
from generator.models.findings import Findings
from generator.models.measure_vae import PAPER, PLAIN
from generator.models.model import Model
from generator.models.recipe import Recipe
from generator.models.sources import DEFAULT_CHECKPOINT, locate_checkpoint, unreadable
from generator.models.steered.layout import Config
from generator.models.steered.losses import STEERED
from generator.models.steered.network import SteeredVAE
from generator.models.torch_network import TorchNetwork, choose_device, one_thread
from generator.models.tune_network import TUNE_FORMAT, TuneNetwork
from generator.music.attributes import ATTRIBUTES
from generator.music.bar import Ticks
from generator.music.metre import Metre, MetreOrSpan
from generator.output.files import write_durably
from generator.words import listed

Content = dict[str, Any]

VERSION = 3

_RENAMED_SINCE_1 = {
    r"decoder\.melody\.(.*)": r"pitch.\1",
    r"decoder\.(.*)": r"\1",
    r"encoder\.read_beats\.(.*)_l0": r"encoder.read_pulses.forwards.\1",
    r"encoder\.read_beats\.(.*)_l0_reverse": r"encoder.read_pulses.backwards.\1",
}
_ADDED_SINCE_1 = re.compile(
    r".*\.(role|read_(totals|metre|ahead|role)|trust_in_scale|last_(interval|degree)|idiom)\b.*"
)
_BEATS = 4

RECIPES = {recipe.name: recipe for recipe in (STEERED, PAPER, PLAIN)}
"""Every recipe that `train` and a checkpoint can name."""
DEFAULT_RECIPE = STEERED
TUNE_RECIPE = "tune"
"""It trains the tune model, which has no controls and a file of its own kind."""

_FORMAT = "latent-pads checkpoint"
_ARRAYS = ("latent_limits", "attribute_limits", "whole", "snapped", "pad_density")


@checked
def load_checkpoint(path: str | Path = DEFAULT_CHECKPOINT, *, device: Device = "auto") -> Model:
    """Load a file made by `train`. `lsr.pt`, `paper.pt` and `plain.pt` also name the bundled ones.

    >>> load_checkpoint("lsr.pt").space.controls
    ('complexity', 'range', 'density', 'jump')
    """
    path, where = locate_checkpoint(path), choose_device(device)
    try:
        content = load_tensors(path)
        if isinstance(content, dict) and content["format"] == TUNE_FORMAT:
            raise LatentPadsError(f"{path} is a tune model. Give it to `vary` as --tune-model.")
        if not isinstance(content, dict) or content["format"] != _FORMAT:
            raise ValueError("another program's file")
        if content["version"] > VERSION:
            raise LatentPadsError(f"{path} was made by a newer Latent Pads. Upgrade to load it.")
        if not all(np.isfinite(weight.numpy()).all() for weight in content["weights"].values()):
            raise ValueError("weights that are not numbers")
        recipe, controls = RECIPES[content["recipe"]], tuple(content["controls"])
        # Making a network draws random weights, which must not disturb the caller's own draws.
        with one_thread(), torch.random.fork_rng(devices=[]):
            content = upgraded(content)
            owner = next(
                each for each in RECIPES.values() if each.network.__name__ == content["network"]
            )
            network = owner.network(owner.config(**content["config"]))
        network.load_state_dict(content["weights"])
        axes: dict[MetreOrSpan, Axes] = {
            Metre.parse(metre): _read_axes(each) for metre, each in content["axes"].items()
        }
        findings = Findings.from_data(json.loads(content["findings"]))
        if set(axes) != set(network.shape.metres):
            raise ValueError("controls for other metres than the network's")
        space = Space(first_dimensions(recipe, controls), axes)
    except LatentPadsError:
        raise
    except Exception as error:  # a foreign file can fail in any way at all
        raise unreadable(path) from error
    return trained_model(path, recipe, network.to(where), space, findings)


def save_checkpoint(model: Model, path: Path) -> None:
    """Write a model that `train` made."""
    network = model.network
    assert isinstance(network, TorchNetwork) and model.findings
    content = {
        "format": _FORMAT,
        "version": VERSION,
        "network": type(network).__name__,
        "config": asdict(network.config),
        "recipe": model.recipe,
        "controls": list(model.space.controls),
        "axes": {str(metre): _stored_axes(axes) for metre, axes in model.space.axes.items()},
        "findings": json.dumps(model.findings.as_data()),
        "weights": {
            name: _half_if_exact(each.cpu()) for name, each in network.state_dict().items()
        },
    }
    save_tensors(content, path)


def save_tune_network(network: TuneNetwork, path: Path) -> None:
    weights = {name: _half_if_exact(each.cpu()) for name, each in network.state_dict().items()}
    content = {"format": TUNE_FORMAT, "version": 1, "config": asdict(network.config)}
    save_tensors(content | {"weights": weights}, path)


def find_recipe(name: str) -> Recipe:
    if name not in RECIPES:
        choices = listed([*RECIPES, TUNE_RECIPE], "or")
        raise LatentPadsError(f"There is no recipe '{name}'. Choose {choices}.")
    return RECIPES[name]


def trained_model(
    path: Path, recipe: Recipe, network: TorchNetwork, space: Space, findings: Findings | None
) -> Model:
    """The `Model` of a network that this recipe trained, named after its file."""
    label, lesson = recipe.label, recipe.lesson
    return Model(path.stem, label, lesson, network, space, findings, recipe=recipe.name, path=path)


def first_dimensions(recipe: Recipe, controls: tuple[str, ...]) -> tuple[Control, ...]:
    """The controls of a trained model, which are always its first four latent dimensions."""
    return tuple(Control(name, recipe.tie, k) for k, name in enumerate(controls))


def load_tensors(path: Path) -> Any:
    with warnings.catch_warnings(action="ignore"):
        return torch.load(path, weights_only=True, map_location="cpu")


def save_tensors(content: dict[str, Any], path: Path) -> None:
    # Going through memory keeps the file's own name out of the archive.
    buffer = io.BytesIO()
    torch.save(content, buffer)
    write_durably(path, buffer.getvalue())


def _stored_axes(axes: Axes) -> dict[str, Any]:
    """One metre's axes as tensors, with the counts of only the cells that are not empty."""
    counts = axes.attribute_density.ravel()
    return {
        "latent_size": len(axes.directions.readout),
        **{name: torch.tensor(getattr(axes, name)) for name in _ARRAYS},
        "cells": torch.tensor(counts.nonzero()[0], dtype=torch.int32),
        "counts": torch.tensor(counts[counts > 0], dtype=torch.int32),
    }


def _read_axes(stored: dict[str, Any]) -> Axes:
    counts = np.zeros((STEPS,) * CONTROLS, dtype=np.int64)
    counts.flat[stored["cells"].numpy()] = stored["counts"].numpy()
    return Axes(
        along_dimensions(range(CONTROLS), stored["latent_size"]),
        **{name: stored[name].numpy() for name in _ARRAYS},
        attribute_density=counts,
    )


def _half_if_exact(weight: Tensor) -> Tensor:
    """The weight in half precision if that loses nothing, or else as it is."""
    exact = weight.is_floating_point() and torch.equal(weight.half().to(weight.dtype), weight)
    return weight.half() if exact else weight


def upgraded(content: Content) -> Content:
    """A checkpoint's content in today's layout, whichever version stored it."""
    for upgrade in (_from_version_1, _from_version_2)[content["version"] - 1 :]:
        content = content | upgrade(content)
    return content


def _from_version_2(content: Content) -> Content:
    """The entries that version 3 changed. Before it, no network read more context than the key."""
    if content["network"] != SteeredVAE.__name__:
        return {}
    return {"config": content["config"] | {"hears_context": False}}


def _from_version_1(content: Content) -> Content:
    """The entries that version 2 changed. Before it, every recipe had the steered network, for 4/4
    alone, with evenly spaced levels."""
    controls, density = content["controls"], content["attribute_density"]
    findings = findings_of_version_1(json.loads(content["findings"]), controls, density.numpy())
    config = Config(**content["config"], any_metre=False, hears_context=False)
    cells = density.flatten().nonzero()[:, 0]
    axes = {
        "latent_size": len(findings["spread"]["4/4"]),
        **{name: content[name] for name in ("latent_limits", "attribute_limits", "pad_density")},
        "whole": torch.tensor([name in ATTRIBUTES and ATTRIBUTES[name].whole for name in controls]),
        "snapped": torch.zeros(len(controls), dtype=torch.bool),
        "cells": cells,
        "counts": density.flatten()[cells],
    }
    return {
        "network": SteeredVAE.__name__,
        "config": asdict(config),
        "axes": {"4/4": axes},
        "findings": json.dumps(findings),
        "weights": _weights_of_version_1(content["weights"], SteeredVAE(config)),
    }


def _weights_of_version_1(weights: dict[str, Tensor], network: SteeredVAE) -> dict[str, Tensor]:
    """Version 1's weights in today's names and shapes, with zeros for the inputs added since."""
    old = {}
    for name, weight in weights.items():
        for before, after in _RENAMED_SINCE_1.items():
            name = re.sub(f"^{before}$", after, name)
        old[name] = weight
    # The beats came before the pooled features, where now any number of pulses follows them.
    first_layer = "encoder.read_bar.0.0.weight"
    old[first_layer] = old[first_layer].roll(-_BEATS * network.config.beat, 1)

    new = {name: torch.zeros_like(weight) for name, weight in network.state_dict().items()}
    for name, weight in new.items():
        if not _ADDED_SINCE_1.fullmatch(name):
            weight[tuple(map(slice, old[name].shape))] = old[name]
    return new


def findings_of_version_1(
    data: dict[str, Any], controls: Sequence[str], attribute_density: Ticks
) -> dict[str, Any]:
    """Version 1's findings as today's checkpoints store them, less what cannot be trusted.

    That is each single dimension's R², which was fitted on the test bars, and every score of an
    attribute that hardly varies.
    """
    # How many test bars lie off each control's commonest level, if they are like the rest.
    commonest = [
        np.moveaxis(attribute_density, k, 0).sum((1, 2, 3)).max() for k in range(len(controls))
    ]
    differing = data["test_bars"] * (1 - np.array(commonest) / attribute_density.sum())
    kept = np.flatnonzero(differing >= FEWEST_THAT_DIFFER).tolist()

    def by_name(fits: list[float]) -> dict[str, float]:
        return {controls[k]: fits[k] for k in kept}

    # Its concept axes are whitened already, so their covariance is the identity.
    identity, correlations = np.eye(len(kept)).tolist(), np.array(data["concept_correlations"])
    return data | {
        "from_version_1": True,
        "inherited": ["oneills1850"] if data["warm_start"] else [],
        "controls": list(controls),
        "spread": {"4/4": data["spread"]},
        "metre": "4/4",
        "scored_bars": data["test_bars"],
        "flat": [name for k, name in enumerate(controls) if k not in kept],
        "leaks": by_name(data["leaks"]),
        "left_out": list(range(len(controls))),
        "probes": {
            kind: {layer: by_name(fits) for layer, fits in layers.items()}
            for kind, layers in data["probes"].items()
        },
        "concepts": {
            "layer": data["concept_layer"],
            "attributes": [controls[k] for k in kept],
            "readers": [data["concept_axes"][k] for k in kept],
            "fitted_covariance": identity,
            "test_covariance": identity,
            "test_agreement": correlations[np.ix_(kept, kept)].tolist(),
        },
    }
