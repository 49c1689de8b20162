"""Linear views into a layer: probes, and Concept Whitening fitted after training."""

from typing import NamedTuple

import numpy as np

from generator.music.bar import Floats


class Examples(NamedTuple):
    activations: Floats  # (n, width)
    attributes: Floats  # (n, 4)


def probe(fit: Examples, test: Examples) -> Floats:
    """For each attribute, the R² on `test` of a ridge regression learned on `fit`."""
    centre, scale = fit.activations.mean(0), fit.activations.std(0) + 1e-6
    inputs, typical = (fit.activations - centre) / scale, fit.attributes.mean(0)
    width = inputs.shape[1]
    # The penalty matters only when there are few bars for the layer's width.
    penalty = width**2 / len(inputs) * np.eye(width)
    weights = np.linalg.solve(inputs.T @ inputs + penalty, inputs.T @ (fit.attributes - typical))
    error = (test.activations - centre) / scale @ weights + typical - test.attributes
    variance = test.attributes.var(0)
    return (1 - np.square(error).mean(0) / np.maximum(variance, 1e-12)) * (variance > 0)


def concept_axes(fit: Examples) -> tuple[Floats, Floats]:
    """The layer's mean (width,), and four uncorrelated unit-variance axes (4, width) in it.

    The layer is whitened, then rotated so that axis k agrees with attribute k as well as orthogonal
    axes can. That rotation is an orthogonal Procrustes problem, which one SVD solves.
    """
    centre = fit.activations.mean(0)
    centred = fit.activations - centre
    variances, directions = np.linalg.eigh(centred.T @ centred / len(centred))
    kept = variances > variances.max() * 1e-6
    whiten = directions[:, kept] / np.sqrt(variances[kept])
    concepts = (fit.attributes - fit.attributes.mean(0)) / (fit.attributes.std(0) + 1e-12)
    left, _, right = np.linalg.svd((centred @ whiten).T @ concepts, full_matrices=False)
    return centre, (whiten @ left @ right).T
