"""Latent Pads: see, hear and debug what a music model's latent space does.

docs/python.md is the guide. Names load on first use, so importing the package is instant.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from generator.analysis.evaluate import evaluate as evaluate
    from generator.errors import LatentPadsError as LatentPadsError
    from generator.formats import read_tune as read_tune
    from generator.models.checkpoint import load_checkpoint as load_checkpoint
    from generator.music.attributes import attribute as attribute
    from generator.music.attributes import measure as measure
    from generator.music.bar import Bar as Bar
    from generator.pipeline.build import build as build
    from generator.render.midi import save_midi as save_midi
    from generator.training.train import train as train

_HOMES = {
    "Bar": "music.bar",
    "LatentPadsError": "errors",
    "attribute": "music.attributes",
    "build": "pipeline.build",
    "evaluate": "analysis.evaluate",
    "load_checkpoint": "models.checkpoint",
    "measure": "music.attributes",
    "read_tune": "formats",
    "save_midi": "render.midi",
    "train": "training.train",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'generator' has no attribute '{name}'")
    return getattr(import_module(f"generator.{_HOMES[name]}"), name)
