"""Every recipe and network that `train` and a checkpoint can name."""

from generator.errors import LatentPadsError
from generator.models.measure_vae.paper_losses import PAPER, PLAIN
from generator.models.recipe import Recipe
from generator.models.steered.migration import from_version_1
from generator.models.steered.steered_recipe import STEERED
from generator.words import listed

RECIPES = {recipe.name: recipe for recipe in (STEERED, PAPER, PLAIN)}
DEFAULT_RECIPE = STEERED
NETWORKS = {recipe.network.__name__: recipe for recipe in RECIPES.values()}
"""By its name, a recipe that makes each network."""

# Version 1 had one network, whatever the recipe.
network_from_version_1 = from_version_1


def find_recipe(name: str) -> Recipe:
    if name not in RECIPES:
        raise LatentPadsError(f"There is no recipe '{name}'. Choose {listed(RECIPES, 'or')}.")
    return RECIPES[name]
