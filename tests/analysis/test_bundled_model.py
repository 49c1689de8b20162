"""The shipped model's scores, on a few inputs."""

import json

import numpy as np
import pytest

from generator import Bar, evaluate
from generator.analysis.evaluate import score_model
from generator.corpus.collection import read_corpus
from generator.corpus.split import split_tunes
from generator.formats import read_tune
from generator.music.likeness import found_in
from generator.pipeline.build import DEFAULT_TUNE
from tests.running import run
from tests.strategies import bar_of


def assert_meets_the_grid_targets(scores):
    assert scores["control"] >= 0.95
    assert scores["backward_steps"] <= 0.01
    assert scores["hits"] >= 0.95
    assert scores["silent_cells"] == 0
    assert scores["off_key"] <= 0.01
    assert scores["mixed_beats"] <= 0.005
    assert scores["pitch_distance"] <= 3
    assert scores["nearest_cell_accuracy"] >= 0.95


def test_it_meets_the_targets_on_unseen_irish_bars():
    scores = evaluate(inputs=4)
    assert_meets_the_grid_targets(scores)
    assert scores["token_accuracy"] >= 0.9985
    assert min(scores["interpretability"].values()) >= 0.99


def test_it_meets_the_targets_on_bars_unlike_irish_tunes(model):
    inputs = [
        bar_of((0, 72), (6, 65), (12, 68)),
        bar_of((0, 64), (3, 67), (9, 64), (13, 70), (17, 69), (21, 67)),
        Bar.from_notes([(6, 9, 59), (9, 12, 62), (12, 21, 66), (21, 24, 64)]),
        bar_of((0, 70), (3, 73), (6, 75), (12, 78), (15, 77), (18, 73)),
    ]
    assert_meets_the_grid_targets(
        score_model(model, np.array([bar.ticks for bar in inputs]), inputs)
    )


def test_it_reproduces_a_collection_that_it_never_saw():
    scores = evaluate(corpus="ryansMammoth", inputs=1)
    assert scores["unseen_bars"] > 5000
    assert scores["bar_accuracy"] >= 0.95


def test_the_plain_models_controls_do_not_obey():
    assert abs(evaluate("plain.pt", inputs=1)["control"]) < 0.3


def test_it_was_trained_on_todays_split_which_shares_no_bar(model):
    split = split_tunes(read_corpus().tunes)
    assert (len(split.training), len(split.test)) == (
        model.findings.training_bars,
        model.findings.test_bars,
    )
    unseen = np.concatenate([split.test, split.validation, [read_tune(DEFAULT_TUNE).bars[0].ticks]])
    assert not found_in(unseen, split.training).any()


@pytest.mark.parametrize("as_json", [True, False])
def test_the_command_prints_a_table_or_json(as_json, tmp_path):
    (tmp_path / "one.abc").write_text("X:1\nK:C\nC2E^F G_B2c|\n")
    result = run("evaluate", "--corpus", tmp_path, *["--json"] * as_json)
    if as_json:
        scores = json.loads(result.stdout)
        assert list(scores["interpretability"]) == ["complexity", "range", "density", "jump"]
        assert (scores["unseen_bars"], scores["bar_accuracy"]) == (1, 1)
    else:
        assert result.stdout.split()[:2] == ["token_accuracy", "100.00%"]
