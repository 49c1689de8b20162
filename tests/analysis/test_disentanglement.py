"""The field's measures against Latte's stored answers, and their intervals against the truth."""

import json
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from benchmarks.coverage import coverage, made_up
from generator.analysis.interpretability import disentanglement, r_squared
from generator.analysis.results import mean, without_intervals

LATTE = Path(__file__).with_name("latte")
ANSWERS = json.loads((LATTE / "answers.json").read_text())


def scored(latents, values, tunes):
    named = dict(zip("abcd", values.T, strict=False))
    return disentanglement(latents, named, list(named), tunes)


@pytest.mark.parametrize("case", ANSWERS)
def test_the_fields_measures_agree_with_latte(case):
    values, latents = np.split(np.load(LATTE / "cases.npz")[case].astype(float), [4], axis=1)
    found = scored(latents, values, np.arange(len(values)) // 8)["latte"]
    assert {name: found[name].value for name in ANSWERS[case]} == pytest.approx(
        ANSWERS[case], abs=0.002
    )


def test_a_gap_needs_two_dimensions_and_modularity_two_attributes():
    values = np.random.default_rng(0).normal(size=(50, 1))
    found = scored(-(values**3), values, np.arange(50))
    assert (found["mig"], found["sap"], found["modularity"]) == (None, None, None)
    assert found["scc"] == (1, 1, 1)


def test_interpretability_is_the_r_squared_of_the_best_dimension_or_of_a_declared_one():
    latents, tunes = np.random.default_rng(0).normal(size=(500, 6)), np.arange(500)
    values = np.stack([1 - 2 * latents[:, 4], 2 * latents[:, 0] + latents[:, 1]], -1)
    best, second = (stats.linregress(latents[:, k], values[:, 1]).rvalue ** 2 for k in (0, 1))
    found = without_intervals(scored(latents, values, tunes))
    assert found["latte"]["interpretability"] == pytest.approx({"a": 1, "b": best})
    assert found["interpretability"] == pytest.approx({"a": 1, "b": best}, abs=0.01)
    assert r_squared(-latents[:, 1], values[:, 1], tunes).value == pytest.approx(second)


def test_noise_scores_nothing_where_the_fields_measures_score_what_shuffling_does():
    random, tunes = np.random.default_rng(0), np.arange(40).repeat(6)
    noise = random.normal(size=(40, 132))[tunes] + random.normal(size=(240, 132))
    found = scored(noise[:, 4:], noise[:, :4], tunes)
    assert found["scc"].value < 0.06 and found["scc"].low == 0 and found["modularity"] is None
    field = found["latte"]
    assert field["scc"].value == pytest.approx(field["shuffled"]["scc"].value, abs=0.05)
    assert field["scc"].value > 0.2


def test_the_intervals_hold_the_truth_nine_times_in_ten():
    random = np.random.default_rng(0)
    held = coverage(made_up(random, fit, 30, 8) for fit in (0, 0.3, 0.6, 0.95) * 15)
    assert len(held) == 9 and min(held.values()) >= 0.9, held


def test_an_interval_is_as_wide_as_the_tunes_warrant_however_many_bars_each_has():
    random = np.random.default_rng(0)
    of_tunes, tunes = random.normal(size=100), random.permutation(np.arange(100).repeat(30))
    value, low, high = mean(of_tunes[tunes], tunes, (-np.inf, np.inf))
    assert value == pytest.approx(of_tunes.mean())
    assert (low, high) == pytest.approx(stats.norm.interval(0.95, value, stats.sem(of_tunes)), 0.2)


def test_a_long_tune_counts_for_its_bars_and_one_tune_has_no_interval():
    assert mean([1, 0, 1, 1], np.array([7, 2, 7, 7])) == (0.75, 0, 1)
    assert mean([1, 0], np.array([7, 7])) == (0.5, None, None)
