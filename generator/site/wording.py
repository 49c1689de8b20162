"""What the page calls each model, and what it says about how the model was trained."""

from collections.abc import Sequence
from typing import Any

from generator.analysis.grid import ModelGrids
from generator.words import listed

_RECIPES = {
    "steered": (
        "Regularised",
        "Training tied four of its latent dimensions to {controls}, and taught it to obey them.",
    ),
    "paper": (
        "Paper’s recipe",
        "Training lined four of its latent dimensions up with {controls}, "
        "but did not teach it to obey them.",
    ),
    "plain": (
        "Plain",
        "Training tied its latent dimensions to nothing, so the pads have no set meaning for it.",
    ),
}


def describe_models(models: Sequence[ModelGrids]) -> list[dict[str, Any]]:
    """Each model's words. All are judged by the first model's controls."""
    alike = len({model.space.recipe for model in models}) < len(models)
    described = []
    for model in models:
        space = model.space
        label, sentence = _RECIPES[space.recipe]
        controls = listed(space.controls)
        tied = space.recipe != "plain" and space.controls == models[0].space.controls
        described.append(
            {
                "name": model.name,
                "label": model.name if alike else label,
                "sentence": sentence.format(controls=controls),
                "tied": tied,
                "musicalUnits": tied and space.has_musical_units,
            }
        )
    return described
