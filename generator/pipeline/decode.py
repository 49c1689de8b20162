"""The stage of a build that needs torch."""

from collections.abc import Sequence
from pathlib import Path

from generator.analysis.grid import ModelGrids
from generator.errors import LatentPadsError
from generator.models.checkpoint import load_checkpoint
from generator.models.model import Model
from generator.music.attributes import find_attributes
from generator.music.tune import Tune
from generator.progress import progress_bar


def load_models(paths: Sequence[Path], device: str) -> list[Model]:
    models = [load_checkpoint(path, device=device) for path in paths]
    controls = models[0].space.controls
    for path, model in zip(paths, models, strict=True):
        find_attributes(model.space.controls)
        # A plain model's dimensions mean nothing, so any labels suit them.
        if model.space.recipe != "plain" and model.space.controls != controls:
            raise LatentPadsError(
                f"{path} has the controls {','.join(model.space.controls)}, so it cannot share "
                f"pads labelled {','.join(controls)}. Build it a site of its own."
            )
    return models


def decode_grids(
    models: Sequence[Model], paths: Sequence[Path], tune: Tune, steps: int
) -> list[ModelGrids]:
    decoded: list[ModelGrids] = []
    different = dict.fromkeys(tune.bars)
    with progress_bar("Decoding", len(models) * len(different), "grid") as progress:
        for model, path in zip(models, paths, strict=True):
            grids = {}
            for bar in different:
                grids[bar] = model.grid(bar, steps)
                progress.update()
            name = f"{path.stem}-2" if decoded and decoded[0].name == path.stem else path.stem
            decoded.append(ModelGrids(name, model.space, tuple(grids[bar] for bar in tune.bars)))
    return decoded
