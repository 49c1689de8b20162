import numpy as np
import pytest

from generator.analysis.probes import Examples, concept_axes, probe

RANDOM = np.random.default_rng(0)
CAUSES = RANDOM.normal(size=(4000, 12))
LAYER = CAUSES @ RANDOM.normal(size=(12, 12)) + 5
ATTRIBUTES = CAUSES[:, :4] + [0, 0, 0, 1] * RANDOM.normal(size=(4000, 4))
FIT, TEST = Examples(LAYER[:2000], ATTRIBUTES[:2000]), Examples(LAYER[2000:], ATTRIBUTES[2000:])


def test_a_probe_finds_as_much_as_was_planted():
    assert probe(FIT, TEST) == pytest.approx([1, 1, 1, 0.5], abs=0.04)


def test_a_probe_on_shuffled_labels_scores_near_zero(model):
    shuffled = Examples(FIT.activations, RANDOM.permutation(FIT.attributes))
    assert np.abs(probe(shuffled, TEST)).max() < 0.1
    assert np.abs(list(model.findings.probes["shuffled"].values())).max() < 0.15


def test_concept_axes_are_white_and_follow_their_attributes():
    centre, axes = concept_axes(FIT)
    places = (FIT.activations - centre) @ axes.T
    assert np.cov(places.T, bias=True) == pytest.approx(np.eye(4), abs=1e-6)
    assert np.corrcoef(places.T, CAUSES[:2000, :4].T).diagonal(4).min() > 0.98
