"""The field's measures against Latte's stored answers, and their intervals against the truth."""

import json
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from generator.analysis.interpretability import disentanglement, interpretability
from generator.analysis.results import Draws, mean

LATTE = Path(__file__).with_name("latte")
ANSWERS = json.loads((LATTE / "answers.json").read_text())


@pytest.mark.parametrize("case", ANSWERS)
def test_the_measures_agree_with_latte(case):
    values, latents = np.split(np.load(LATTE / "cases.npz")[case].astype(float), [4], axis=1)
    found = disentanglement(latents, values, Draws(np.arange(len(values)) // 8))
    assert {name: each.value for name, each in found.items()} == pytest.approx(
        ANSWERS[case], abs=0.002
    )
    assert all(each.low <= each.value <= each.high < each.low + 0.3 for each in found.values())


def test_a_gap_needs_two_dimensions_and_modularity_two_attributes():
    values = np.random.default_rng(0).normal(size=(50, 1))
    found = disentanglement(-(values**3), values, Draws(np.arange(50)))
    assert (found["mig"], found["sap"], found["modularity"]) == (None, None, None)
    assert found["scc"] == (1, 1, 1)


def test_interpretability_is_the_best_single_dimensions_r_squared():
    latents = np.random.default_rng(0).normal(size=(500, 6))
    values = np.stack([1 - 2 * latents[:, 4], 2 * latents[:, 0] + latents[:, 1]], -1)
    expected = [1, stats.linregress(latents[:, 0], values[:, 1]).rvalue ** 2]
    found = interpretability(latents, values, Draws(np.arange(500)))
    assert [each.value for each in found] == pytest.approx(expected)


def test_an_interval_is_as_wide_as_the_tunes_warrant_however_many_bars_each_has():
    random = np.random.default_rng(0)
    of_tunes, tunes = random.normal(size=100), random.permutation(np.arange(100).repeat(30))
    value, low, high = mean(of_tunes[tunes], tunes)
    assert value == pytest.approx(of_tunes.mean())
    assert (low, high) == pytest.approx(stats.norm.interval(0.95, value, stats.sem(of_tunes)), 0.2)


def test_a_long_tune_counts_for_its_bars_and_one_tune_has_no_interval():
    assert mean([1, 0, 1, 1], np.array([7, 2, 7, 7])) == (0.75, 0, 1)
    assert mean([1, 0], np.array([7, 7])) == (0.5, None, None)
