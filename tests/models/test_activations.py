"""Hooks on modules that lay out their batches in each of the usual ways."""

from types import SimpleNamespace

import numpy as np
import pytest
import torch
from torch import nn

from generator.models.survey import LATENT, activations, layers_of, untrained
from generator.music.context import Requests
from generator.music.metre import COMMON_TIME

TICKS = np.random.default_rng(0).integers(55, 85, (300, 24))
BARS = Requests.from_ticks(TICKS, COMMON_TIME, np.zeros(300, int))


def watched(layer, run, **members):
    """A user's model whose encoder runs one layer on the ticks, as (bars, 24, 1)."""

    def encode(requests):
        ticks = requests.ticks
        run(torch.tensor(ticks, dtype=torch.float32)[..., None] / 10 - 7)
        return ticks[:, :3].astype(float)

    owner = SimpleNamespace(**members or {"part": layer})
    return SimpleNamespace(wrapped=owner, conditions=(), encode=encode, decode=lambda *_: TICKS)


@pytest.mark.parametrize(
    "run",
    [
        lambda layer, x: layer(x),
        lambda layer, x: layer(x.transpose(0, 1)),
        lambda layer, x: layer(x.reshape(-1, 1)),
        lambda layer, x: [layer(tick) for tick in x.unbind(1)],
        lambda layer, x: [layer(bar) for bar in x],
        lambda layer, x: [layer(batch) for batch in x.split(64)],
        lambda layer, x: [layer(tick) for tick in x.reshape(-1, 6, 1).unbind(1)],
        lambda layer, x: layer(x).relu_(),
    ],
    ids="batch time flat by-tick by-bar by-batch beats-folded in-place".split(),  # noqa: SIM905
)
def test_each_bar_gets_its_own_mean_output(run):
    layer = nn.Linear(1, 5)
    found = activations(watched(layer, lambda x: run(layer, x)), BARS)
    expected = layer(torch.tensor(TICKS.mean(1, keepdims=True) / 10 - 7).float())
    assert list(found) == ["part", LATENT]
    assert found["part"] == pytest.approx(expected.detach().numpy(), abs=1e-5)
    assert not layer._forward_hooks


def test_recurrent_and_convolutional_layers_keep_their_units():
    gru, convolution = nn.GRU(1, 7), nn.Conv1d(1, 9, 3)

    def run(x):
        gru(x.transpose(0, 1)), convolution(x.transpose(1, 2))

    found = activations(watched(None, run, parts=[convolution, gru]), BARS)
    shapes = {name: each.shape for name, each in found.items()}
    assert shapes == {"parts.1": (300, 7), "parts.0": (300, 9), LATENT: (300, 3)}


def test_a_layer_that_is_not_about_the_bars_is_left_out():
    layer = nn.Linear(1, 5)
    assert list(activations(watched(layer, lambda x: layer(torch.randn_like(x))), BARS)) == [LATENT]


def test_named_layers_are_preferred_and_a_model_without_torch_has_none():
    inner = nn.Sequential(nn.Linear(1, 2), nn.ReLU(), nn.Linear(2, 2))
    assert list(layers_of(watched(None, None, net=inner))) == ["net.0", "net.2"]
    assert list(layers_of(watched(None, None, net=inner, layers={"all": inner}))) == ["all"]
    assert layers_of(watched(None, None, weights=np.ones(3))) == {}


def test_a_users_weights_come_back_after_the_untrained_run_even_if_it_fails():
    net = nn.Sequential(nn.Linear(1, 4), nn.BatchNorm1d(4))
    net(torch.rand(8, 1))
    before = {name: each.clone() for name, each in net.state_dict().items()}
    with pytest.raises(ZeroDivisionError), untrained(watched(net, None)):
        assert not torch.equal(net[0].weight, before["0.weight"])
        raise ZeroDivisionError
    assert all(torch.equal(each, before[name]) for name, each in net.state_dict().items())
