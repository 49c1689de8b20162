"""Latent Pads: see, hear and debug what a music model's latent space does.

docs/python.md is the guide. Names load on first use, so importing the package is instant.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from generator.display import Displayed

if TYPE_CHECKING:
    from generator.corpus.collection import held_out_bars as held_out_bars
    from generator.corpus.collection import training_bars as training_bars
    from generator.errors import LatentPadsError as LatentPadsError
    from generator.formats.reader import read_tune as read_tune
    from generator.models.checkpoint import load_checkpoint as load_checkpoint
    from generator.models.controls import open_model as open_model
    from generator.music.attributes import attribute as attribute
    from generator.music.attributes import measure as measure
    from generator.music.bar import Bar as Bar
    from generator.music.key import Key as Key
    from generator.music.metre import Metre as Metre
    from generator.pipeline.build import build as build
    from generator.pipeline.evaluate import evaluate as evaluate
    from generator.pipeline.figures import figures as figures
    from generator.pipeline.inspection import inspect as inspect
    from generator.pipeline.saving import save_midi as save_midi
    from generator.pipeline.saving import to_pretty_midi as to_pretty_midi
    from generator.pipeline.saving import write_tune as write_tune
    from generator.pipeline.vary import vary as vary
    from generator.training.train import train as train

_HOMES = {
    "Bar": "music.bar",
    "Key": "music.key",
    "LatentPadsError": "errors",
    "Metre": "music.metre",
    "attribute": "music.attributes",
    "build": "pipeline.build",
    "evaluate": "pipeline.evaluate",
    "figures": "pipeline.figures",
    "held_out_bars": "corpus.collection",
    "inspect": "pipeline.inspection",
    "load_checkpoint": "models.checkpoint",
    "measure": "music.attributes",
    "open_model": "models.controls",
    "read_tune": "formats.reader",
    "save_midi": "pipeline.saving",
    "to_pretty_midi": "pipeline.saving",
    "train": "training.train",
    "training_bars": "corpus.collection",
    "vary": "pipeline.vary",
    "write_tune": "pipeline.saving",
}
__all__ = list(_HOMES)


def _notebook_html(shown: Displayed) -> str | None:
    from generator.notebook import to_html

    return to_html(shown)


Displayed.to_html = _notebook_html

if not TYPE_CHECKING:  # so that a type checker still reports a misspelled name

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module 'generator' has no attribute '{name}'")
        return getattr(import_module(f"generator.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return __all__
