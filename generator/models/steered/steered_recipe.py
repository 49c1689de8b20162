"""The steered recipe, and what the page says of it."""

from generator.analysis.grid import Tie
from generator.models.optimisers import muon_and_adamw
from generator.models.recipe import Recipe
from generator.models.steered.layout import Config
from generator.models.steered.losses import Steering
from generator.models.steered.network import SteeredVAE

STEERED = Recipe(
    name="steered",
    label="Steered",
    lesson="Our training tied four latent dimensions to the controls and then taught the decoder "
    "to obey them, so expect each pad to give what it asks for.",
    tie=Tie.ANCHORED,
    bundled="lsr.pt",
    network=SteeredVAE,
    config=Config,
    objective=Steering,
    optimisers=muon_and_adamw,
)
