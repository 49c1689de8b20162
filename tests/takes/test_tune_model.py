"""The tune model's tokens, its network, and `train --recipe tune`."""

import numpy as np
import pytest

from generator import LatentPadsError, load_checkpoint, train, vary
from generator.models.tune_network import bundled_tune_network
from generator.music.tune_ticks import TuneTicks
from generator.takes.gap import Gap
from generator.takes.take import completed
from generator.takes.tokens import Tokenizer, Tokens
from tests.takes.test_takes import JIG, passage_of


def predictions(ticks, order):
    fields, relations = Tokenizer(ticks, order, 69).written()
    outputs = completed(bundled_tune_network().predict(fields, relations, np.zeros((0, 0), "f")))
    return Tokens(*fields), *outputs[:2]


@pytest.mark.parametrize("seed", range(4))
def test_no_prediction_depends_on_its_own_pitch_or_on_a_later_note(seed):
    random, ticks = np.random.default_rng(seed), TuneTicks.of(passage_of(JIG).tune)
    order = np.array([0, *random.permutation(range(1, 16))])  # A gap reads its first bar first.
    tokens, *before = predictions(ticks, order)
    changed = random.integers(5, len(tokens.bar) - 5)
    for later in range(changed, len(tokens.bar)):
        ticks.ticks[tokens.bar[later], tokens.tick[later]] += random.integers(1, 5)
    _, *after = predictions(ticks, order)
    for old, new in zip(before, after, strict=True):
        np.testing.assert_allclose(old[: changed + 1], new[: changed + 1], atol=1e-3)
        assert not np.allclose(old[changed + 1 :], new[changed + 1 :], atol=1e-3)


def test_a_bar_has_one_score_alone_among_rivals_and_from_memory():
    ticks = TuneTicks.of(passage_of(JIG).tune)

    def gap():
        return Gap(bundled_tune_network().predict, ticks, 5, (), 8)

    together, remembering = completed(gap().surprise(ticks.ticks[3:6])), gap()
    alone = [completed(remembering.surprise(bar[None]))[0] for bar in ticks.ticks[3:6]]
    assert together == pytest.approx(alone, abs=0.01) and len(set(together)) == 3


def test_a_trained_tune_model_is_for_vary_and_no_checkpoint(small_corpus, tmp_path):
    train(path := tmp_path / "tune.pt", recipe="tune", corpus=[small_corpus], steps=2, jobs=1)
    options = {"takes": ["new"], "only": [3]}
    assert vary(passage_of(JIG), tune_model=path, **options) != vary(passage_of(JIG), **options)
    with pytest.raises(LatentPadsError, match="is a tune model"):
        load_checkpoint(path)
    with pytest.raises(LatentPadsError, match="beta is not for the recipe tune"):
        train(tmp_path / "other.pt", recipe="tune", beta=1)
