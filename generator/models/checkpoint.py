"""The checkpoint file: a network, with all that a build needs to know about it."""

import io
import json
import warnings
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import torch

from generator.analysis.findings import Findings
from generator.analysis.grid import Space
from generator.errors import LatentPadsError
from generator.models.device import choose_device, one_thread
from generator.models.locate import DEFAULT_CHECKPOINT, locate_checkpoint, unreadable
from generator.models.model import Model
from generator.models.steered.layout import Config
from generator.models.steered.network import MeasureVAE
from generator.output.files import write_durably

_FORMAT = "latent-pads checkpoint"
# Files of every released version must go on loading: change the layout only with a migration.
VERSION = 1
_ARRAYS = ("latent_limits", "attribute_limits", "pad_density", "attribute_density")


def save_tensors(content: dict[str, Any], path: Path) -> None:
    # Going through memory keeps the file's own name out of the archive.
    buffer = io.BytesIO()
    torch.save(content, buffer)
    write_durably(path, buffer.getvalue())


def load_tensors(path: Path) -> Any:
    with warnings.catch_warnings(action="ignore"):
        return torch.load(path, weights_only=True, map_location="cpu")


def save_checkpoint(model: Model, path: Path) -> None:
    space = model.space
    content = {
        "format": _FORMAT,
        "version": VERSION,
        "config": asdict(model.network.config),
        "recipe": space.recipe,
        "controls": list(space.controls),
        **{name: torch.tensor(getattr(space, name)) for name in _ARRAYS},
        "findings": json.dumps(asdict(model.findings)),
        "weights": {name: each.cpu() for name, each in model.network.state_dict().items()},
    }
    save_tensors(content, path)


def load_checkpoint(path: str | Path = DEFAULT_CHECKPOINT, *, device: str = "auto") -> Model:
    """Load a file made by `train`. `lsr.pt` and `plain.pt` also name the bundled models.

    >>> load_checkpoint("lsr.pt").space.controls
    ('complexity', 'range', 'density', 'jump')
    """
    path, where = locate_checkpoint(path), choose_device(device)
    try:
        content = load_tensors(path)
        if not isinstance(content, dict) or content["format"] != _FORMAT:
            raise ValueError("another program's file")
        if content["version"] > VERSION:
            raise LatentPadsError(f"{path} was made by a newer Latent Pads. Upgrade to load it.")
        with one_thread():
            network = MeasureVAE(Config(**content["config"]))
            network.load_state_dict(content["weights"])
        if not all(np.isfinite(weight.numpy()).all() for weight in content["weights"].values()):
            raise ValueError("weights that are not numbers")
        arrays = (content[name].numpy() for name in _ARRAYS)
        space = Space(content["recipe"], tuple(content["controls"]), *arrays)
        findings = Findings(**json.loads(content["findings"]))
    except LatentPadsError:
        raise
    except Exception as error:  # a foreign file can fail in any way at all
        raise unreadable(path) from error
    return Model(network.to(where), space, findings)
