import math

import numpy as np
import pytest
import torch

from generator import Bar, load_checkpoint, measure
from generator.analysis.verdicts import correlations, obedience
from generator.corpus.collection import read_corpus
from generator.corpus.split import sample, split_tunes, usable_bars
from generator.models.controls import open_model
from generator.models.measure_vae import MeasureVAE, PaperLosses, Sizes, order_loss, to_tokens
from generator.models.recipe import Task
from generator.models.survey import reproduction
from generator.music.attributes import DEFAULT_CONTROLS
from generator.music.context import Requests
from generator.music.metre import COMMON_TIME
from generator.music.shape import FOUR_BEATS
from generator.training.loop import orthogonal
from tests.strategies import bar_of


@pytest.fixture
def untrained():
    torch.manual_seed(0)
    return MeasureVAE(Sizes())


def decode(network, latents):
    return network.decode(
        latents, Requests.from_ticks(np.full((len(latents), 24), -2), COMMON_TIME)
    )


def test_any_latent_decodes_to_a_well_formed_bar(untrained):
    with torch.no_grad():
        untrained.to_logits.bias[:2] = 0.5  # so that holds follow rests
    bars = decode(untrained, np.random.default_rng(0).normal(0, 5, (200, 256)))
    assert {-2, -1, 55, 84} <= set(bars.flat) <= {-2, -1, *range(55, 85)}
    assert all(Bar.from_array(ticks) for ticks in bars)


def test_the_written_out_cell_agrees_with_torchs_gru(untrained):
    with torch.no_grad():
        untrained.to_logits.bias[:2] = -9  # only pitches, whose tokens can be read back
    latents = np.random.default_rng(0).normal(0, 3, (50, 256))
    tokens = to_tokens(torch.tensor(decode(untrained, latents)))
    assert (untrained.logits(torch.tensor(latents).float(), tokens).argmax(-1) == tokens).all()


@pytest.mark.parametrize("order", [1, -1])
def test_the_regulariser_on_two_bars(order):
    loss = order_loss(torch.tensor([[0.0], [0.1]]), torch.tensor([[0.0], [5.0 * order]]), delta=10)
    assert loss.item() == pytest.approx((math.tanh(1) - order) ** 2 / 2)


def test_the_loss_is_the_papers_three_terms_and_no_other(untrained):
    bars = Requests.from_ticks(
        bar_of((0, 60), (6, 64), (15, 67)).array[None], COMMON_TIME, np.zeros(1, int)
    )
    task = Task({COMMON_TIME: bars}, DEFAULT_CONTROLS, {}, 1, False)

    def losses(**options):
        objective = PaperLosses(untrained, task, **options)
        each = objective.losses(0, np.random.default_rng(0), torch.Generator().manual_seed(0))
        return {name: loss.item() for name, loss in each.items()}

    plain = losses(beta=0.5)
    assert plain["loss"] == pytest.approx(plain["reconstruction"] + 0.5 * plain["kl"])
    # With delta at 0, the regulariser is the share of pairs that differ in each attribute.
    values = measure(PaperLosses(untrained, task, beta=0)._batch(np.random.default_rng(0)))
    differing = (values[:, None] != values).mean((0, 1)).sum()
    paper = losses(beta=0.5, gamma=2, delta=0)
    assert paper["loss"] - plain["loss"] == pytest.approx(2 * differing, abs=1e-3)


def test_muons_update_keeps_the_singular_vectors_and_evens_their_values():
    torch.manual_seed(0)
    matrix = torch.randn(60, 20) * torch.linspace(1, 10, 20)
    left, _, right = torch.linalg.svd(matrix, full_matrices=False)
    values = left.T @ orthogonal(matrix) @ right.T
    assert (values - values.diag().diag()).abs().max() < 1e-3
    assert values.diag().min() > 0.6 and values.diag().max() < 1.3


@pytest.fixture(scope="module")
def held_out():
    return split_tunes(read_corpus("oneills1850").tunes, FOUR_BEATS).test[COMMON_TIME]


def control(model, bars):
    """As `evaluate` measures it, on a coarser grid."""
    grids = (model.grid(Bar.from_array(ticks), 5) for ticks in sample(bars, 20).ticks)
    return np.mean([obedience(measure(grid.cells)) for grid in grids], axis=0)


@pytest.mark.parametrize("name", ["paper.pt", "plain.pt"])
def test_the_bundled_baselines_reproduce_bars_as_well_as_the_papers(name, held_out):
    model = load_checkpoint(name)
    assert isinstance(model.network, MeasureVAE)
    assert reproduction(model, {COMMON_TIME: held_out})["token_accuracy"].value >= 0.9968
    ryans = usable_bars(read_corpus("ryansMammoth").tunes, FOUR_BEATS)
    assert reproduction(model, ryans)["token_accuracy"].value >= 0.99


def test_the_regulariser_gives_some_control_and_the_plain_model_little(held_out):
    paper = load_checkpoint("paper.pt")
    latents = paper.network.encode(held_out)
    assert (correlations(latents[:, :4], measure(held_out.ticks)) ** 2).max(0).mean() >= 0.92
    assert control(paper, held_out).mean() >= 0.4
    assert abs(control(load_checkpoint("plain.pt"), held_out).mean()) < 0.2


def test_found_directions_steer_the_plain_network(held_out):
    scores = control(open_model("plain.pt", controls=DEFAULT_CONTROLS), held_out)
    assert scores.mean() >= 0.35 and scores[2] >= 0.9
