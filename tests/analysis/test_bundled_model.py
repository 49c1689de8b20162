"""The shipped models' measures, on a few inputs."""

import numpy as np
import pytest

from generator import Bar, evaluate, load_checkpoint, read_tune
from generator.analysis.results import without_intervals
from generator.corpus.collection import read_corpus
from generator.corpus.split import split_tunes, usable_bars, with_same_pulses
from generator.models.survey import reproduction
from generator.music.similarity import occurs_in_any_key
from generator.pipeline.build import DEFAULT_TUNE
from generator.pipeline.evaluate import mean_of_grids, measure_grid
from tests.strategies import bar_of


def over_grids(model, bars):
    grids = [measure_grid(model, bar) for bar in bars]
    return without_intervals(mean_of_grids(grids, np.arange(len(grids))))


def assert_meets_the_grid_targets(found):
    assert found["control"] >= 0.95
    assert found["backward_steps"] <= 0.01
    assert found["hits"] >= 0.95
    assert found["linked_as_asked"] >= 0.95
    assert found["silent_cells"] == 0
    assert found["off_key"] <= 0.01
    assert found["mixed_beats"] <= 0.005
    assert found["pitch_distance"] <= 3
    assert found["nearest_cell_accuracy"] >= 0.95


def test_it_meets_the_targets_on_unseen_irish_bars(model):
    found = evaluate(model, inputs=4, metres=["4/4", "3/4", "6/8", "9/8"])
    assert_meets_the_grid_targets(found)
    for each in found["metres"].values():
        assert each["control"] >= 0.92 and each["off_key"] <= 0.01 and not each["spliced"]
    assert found["token_accuracy"] >= 0.9985
    assert min(found["interpretability"].values()) >= 0.99
    assert list(found["naturalness"]) == ["all metres", "4/4", "3/4", "6/8", "ryansMammoth"]
    ryans = found["naturalness"]["ryansMammoth"]
    for each in (found, ryans):
        assert each["beats_kept"] >= 0.7 and each["repeats_when_denser"] <= 0.25
        assert each["awkward_leaps"] <= each["awkward_leaps_in_inputs"]
    assert ryans["told_apart"] <= 0.7
    assert ryans["unseen_rhythms"] <= ryans["unseen_rhythms_in_inputs"]


def test_it_meets_the_targets_on_bars_unlike_irish_tunes(model):
    inputs = [
        bar_of((0, 72), (6, 65), (12, 68)),
        bar_of((0, 64), (3, 67), (9, 64), (13, 70), (17, 69), (21, 67)),
        Bar.from_notes([(6, 9, 59), (9, 12, 62), (12, 21, 66), (21, 24, 64)]),
        bar_of((0, 70), (3, 73), (6, 75), (12, 78), (15, 77), (18, 73)),
    ]
    assert_meets_the_grid_targets(over_grids(model, inputs))


def test_it_reproduces_a_collection_that_it_never_saw(model):
    bars = usable_bars(read_corpus("ryansMammoth").tunes, model.shape)
    assert sum(len(each.ticks) for each in bars.values()) > 5000
    assert reproduction(model, bars)["bar_accuracy"].value >= 0.95


def test_the_plain_models_controls_do_not_obey():
    inputs = read_tune(DEFAULT_TUNE).bars
    assert abs(over_grids(load_checkpoint("plain.pt"), inputs)["control"]) < 0.3


@pytest.mark.parametrize("name", ["lsr.pt", "paper.pt", "plain.pt"])
def test_each_was_trained_on_todays_split_which_shares_no_bar(name):
    model = load_checkpoint(name)
    split, findings = split_tunes(read_corpus().tunes, model.shape), model.findings
    counts = [sum(len(bars.ticks) for bars in part.values()) for part in split]
    # 0.2 found five fewer pairs of short bars in the same training tunes.
    assert counts[::2] == [
        findings.origin.training_bars + 5 * (name != "lsr.pt"),
        findings.reproduction.test_bars,
    ]
    default = read_tune(DEFAULT_TUNE).bars[0]
    unseen = [(bars.ticks, bars.metre) for part in split[1:] for bars in part.values()]
    for ticks, metre in [*unseen, (default.array[None], default.metre)]:
        assert not occurs_in_any_key(ticks, with_same_pulses(split.training.values(), metre)).any()
    shuffled = [list(layer.values()) for layer in findings.probing.probes.shuffled.values()]
    assert np.max(shuffled) < 0.15
