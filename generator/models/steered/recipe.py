"""How `train` and the pages know the steered model."""

from generator.analysis.grid import Tie
from generator.models.recipe import Recipe
from generator.models.steered.layout import Config
from generator.models.steered.limits import attribute_limits
from generator.models.steered.losses import Steering
from generator.models.steered.network import SteeredVAE

STEERED = Recipe(
    name="steered",
    label="Steered",
    lesson="Training tied four latent dimensions to {controls}, and rewarded the decoder for "
    "obeying them, so expect the music to do what the pads ask.",
    tie=Tie.ANCHORED,
    bundled="lsr.pt",
    network=SteeredVAE,
    config=Config,
    objective=Steering,
    limits=attribute_limits,
)
