"""Everything about a newly trained network that needs its corpus."""

from typing import Any

import numpy as np

from generator.analysis.grid import CONTROLS, PADS, STEPS, Space, level_values, to_levels
from generator.analysis.probes import Examples, concept_axes, probe
from generator.analysis.scores import accuracy, correlations
from generator.models.steered.network import MeasureVAE
from generator.music.attributes import measure
from generator.music.bar import Floats, Ticks
from generator.music.likeness import found_in

_CONCEPT_LAYER = "Encoder bar"
_VARIATIONS = 10_000


def percentile_limits(values: Floats) -> Floats:
    """The 0.2 and 99.8 percentiles of each column, (4, 2)."""
    return np.percentile(values, (0.2, 99.8), axis=0).T


def map_space(
    recipe: str,
    controls: tuple[str, ...],
    latents: Floats,
    values: Floats,
    latent_limits: Floats,
    attribute_limits: Floats,
) -> Space:
    """Count the training bars, given as their control latents and attributes, at each level."""

    def histogram(levels: Floats) -> Ticks:
        edges = [np.arange(STEPS + 1) - 0.5] * levels.shape[1]
        return np.histogramdd(levels.clip(0, STEPS - 1), edges)[0].astype(np.int64)

    pads = np.stack([histogram(to_levels(latents, latent_limits)[:, pad]) for pad in PADS])
    by_attribute = histogram(to_levels(values, attribute_limits))
    return Space(recipe, controls, latent_limits, attribute_limits, pads, by_attribute)


def survey(
    network: MeasureVAE, untrained: MeasureVAE, space: Space, training: Ticks, test: Ticks
) -> dict[str, Any]:
    """The measured fields of `Findings`. Probes are fitted on `training` and scored on `test`."""
    random = np.random.default_rng(0)
    training_values, test_values = (measure(bars, space.controls) for bars in (training, test))
    training_latents, test_latents = network.encode(training), network.encode(test)
    trained_layers = network.activations(training), network.activations(test)
    untrained_layers = untrained.activations(training), untrained.activations(test)

    def scores(fit: Floats, unseen: Floats, labels: Floats = training_values) -> list[float]:
        return _rounded(probe(Examples(fit, labels), Examples(unseen, test_values)))

    probes = {
        name: {layer: scores(fit[layer], unseen[layer], labels) for layer in fit}
        for name, (fit, unseen), labels in (
            ("trained", trained_layers, training_values),
            ("untrained", untrained_layers, training_values),
            ("shuffled", trained_layers, random.permutation(training_values)),
        )
    }
    centre, axes = concept_axes(Examples(trained_layers[0][_CONCEPT_LAYER], training_values))
    concepts = (trained_layers[1][_CONCEPT_LAYER] - centre) @ axes.T

    varied = test_latents[random.integers(len(test), size=_VARIATIONS)]
    cells = random.integers(STEPS, size=(_VARIATIONS, CONTROLS))
    varied[:, :CONTROLS] = level_values(space.latent_limits)[np.arange(CONTROLS), cells]
    return {
        **accuracy(test, network.decode(test_latents)),
        "copies": float(found_in(network.decode(varied), training).mean()),
        "spread": _rounded(training_latents.std(0)),
        "explained": _rounded(correlations(test_values, test_latents) ** 2),
        "leaks": scores(training_latents[:, CONTROLS:], test_latents[:, CONTROLS:]),
        "probes": probes,
        "concept_layer": _CONCEPT_LAYER,
        "concept_centre": centre.tolist(),
        "concept_axes": axes.tolist(),
        "concept_correlations": _rounded(correlations(concepts, test_values)),
    }


def _rounded(values: Floats) -> Any:
    return values.round(4).tolist()
