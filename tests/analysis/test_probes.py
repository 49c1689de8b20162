import numpy as np
import pytest
from scipy.linalg import orthogonal_procrustes
from sklearn.metrics import r2_score

from generator.analysis.interpretability import (
    Concepts,
    Examples,
    probe,
    single_units,
    varies_enough,
)

RANDOM = np.random.default_rng(0)
CAUSES = RANDOM.normal(size=(4000, 12))
LAYER = CAUSES @ RANDOM.normal(size=(12, 12)) + 5
ATTRIBUTES = CAUSES[:, :4] + [0, 0, 0, 1] * RANDOM.normal(size=(4000, 4))
FIT, TEST = Examples(LAYER[:2000], ATTRIBUTES[:2000]), Examples(LAYER[2000:], ATTRIBUTES[2000:])


def test_a_probe_finds_as_much_as_was_planted():
    assert probe(FIT, TEST) == pytest.approx([1, 1, 1, 0.5], abs=0.04)


@pytest.mark.parametrize("count", [8, 50])
def test_a_probe_is_a_ridge_regression_for_wide_and_narrow_layers(count):
    layer, attributes = LAYER[:count], ATTRIBUTES[:count]
    inputs, unseen = ((each - layer.mean(0)) / layer.std(0) for each in (layer, TEST.activations))
    weights = np.linalg.solve(inputs.T @ inputs + 12**2 / count * np.eye(12), inputs.T @ attributes)
    predicted = unseen @ weights + attributes.mean(0)
    expected = r2_score(TEST.attributes, predicted, multioutput="raw_values")
    assert probe(Examples(layer, attributes), TEST) == pytest.approx(expected, abs=1e-5)


def test_a_probe_on_shuffled_labels_scores_near_zero():
    shuffled = Examples(FIT.activations, RANDOM.permutation(FIT.attributes))
    assert np.abs(probe(shuffled, TEST)).max() < 0.1


def test_a_single_unit_is_scored_on_bars_that_its_line_was_not_fitted_to():
    slope, intercept = np.polyfit(FIT.activations[:, 7], FIT.attributes[:, 2], 1)
    error = slope * TEST.activations[:, 7] + intercept - TEST.attributes[:, 2]
    expected = 1 - np.square(error).mean() / TEST.attributes[:, 2].var()
    assert single_units(FIT, TEST)[1][7, 2] == pytest.approx(expected)
    # A unit that follows the attribute only among the test bars has predicted nothing.
    lucky = Examples(TEST.attributes, TEST.attributes)
    assert single_units(Examples(CAUSES[:2000, 8:], FIT.attributes), lucky)[1].max() < 0.1


def test_one_bar_in_fifty_is_too_little_variation():
    values = np.stack([np.arange(51) == 0, np.arange(51) % 2, np.zeros(51)], 1)
    assert varies_enough(values).tolist() == [False, True, False]


def test_concept_axes_are_white_and_follow_their_attributes():
    axes, correlations = Concepts.fit("layer", "abcd", FIT, TEST).axes("abcd")
    places = FIT.activations @ axes.T
    assert np.cov(places.T, bias=True) == pytest.approx(np.eye(4), abs=1e-6)
    assert np.corrcoef(places.T, CAUSES[:2000, :4].T).diagonal(4).min() > 0.98
    unseen = np.corrcoef(axes @ TEST.activations.T, TEST.attributes.T).diagonal(4)
    assert correlations == pytest.approx(unseen)


def test_any_choice_of_concepts_is_the_procrustes_rotation_of_the_whitened_layer():
    related = ATTRIBUTES @ np.triu(np.ones((4, 4)))
    both = Examples(LAYER, related)
    axes, _ = Concepts.fit("layer", "abcd", both, both).axes("db")
    centred = LAYER - LAYER.mean(0)
    white = np.linalg.svd(centred, full_matrices=False)[0] * np.sqrt(len(LAYER))
    targets = ((related - related.mean(0)) / related.std(0))[:, [3, 1]]
    rotation, _ = orthogonal_procrustes(white, np.pad(targets, ((0, 0), (0, 10))))
    assert centred @ axes.T == pytest.approx((white @ rotation)[:, :2], abs=1e-6)
