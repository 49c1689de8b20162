import numpy as np
import pytest
import torch
from hypothesis import given, settings

from generator import Bar, LatentPadsError, load_checkpoint, measure
from generator.models.steered.choice import Guide
from generator.models.steered.layout import Config
from generator.models.steered.network import MeasureVAE
from generator.music.bar import transpose
from tests.strategies import bar_of, bars

BAR = bar_of((0, 62), (3, 66), (6, 69), (12, 71), (15, 69), (18, 64))


@pytest.fixture(scope="module")
def untrained():
    torch.manual_seed(0)
    return MeasureVAE(Config())


def test_any_latent_decodes_to_a_well_formed_bar(untrained):
    for ticks in untrained.decode(np.random.default_rng(0).normal(0, 5, (200, 256))):
        assert all(55 <= note.pitch <= 84 for note in Bar.from_array(ticks).notes)


@settings(max_examples=15)
@given(bars(), bars())
def test_a_guided_decoder_spells_out_its_guide(untrained, first, second):
    targets = torch.tensor([first.ticks, second.ticks])
    guide = Guide(targets, torch.tensor([True, True]), torch.Generator())
    decoded = untrained.decoder(torch.zeros(2, 256), guide)
    assert (decoded.bars == targets).all()
    assert (decoded.log_probability < 0).all()


def test_samples_come_as_often_as_their_stated_probability(model):
    latent = model.encode(BAR).with_levels(density=5.3, jump=4.4).vector
    latents = torch.tensor(latent, dtype=torch.float32).expand(4000, -1)
    free = Guide(torch.zeros(4000, 24).long(), torch.zeros(4000).bool(), torch.Generator())
    with torch.no_grad():
        decoded = model.network.decoder(latents, free)
    likeliest = decoded.log_probability.argmax()
    share = (decoded.bars == decoded.bars[likeliest]).all(-1).float().mean()
    assert 0.01 < share < 0.99
    assert share.item() == pytest.approx(decoded.log_probability[likeliest].exp().item(), abs=0.03)


def test_a_grid_holds_what_decoding_one_latent_at_a_time_gives(model):
    grid, latent = model.grid(BAR), model.encode(BAR)
    for cell in np.random.default_rng(0).integers(10, size=(20, 4)):
        levels = dict(zip(model.space.controls, cell + 1, strict=True))
        assert Bar.from_array(grid.cells[tuple(cell)]) == model.decode(latent.with_levels(**levels))
    assert Bar.from_array(grid.surfaces[1, 7, 2]) == model.decode(
        latent.with_levels(density=8, jump=3)
    )


def test_a_bass_line_stays_a_bass_line(model):
    treble, bass = (model.grid(Bar.from_array(transpose(BAR.array, by)), 3) for by in (0, -24))
    assert (bass.cells == transpose(treble.cells, -24)).all()
    assert bass.reconstruction == bass.source


def test_the_white_dot_sits_at_the_inputs_own_attributes(model):
    grid = model.grid(BAR, 2)
    at_dot = grid.asked[:, 0] + grid.position * (grid.asked[:, 1] - grid.asked[:, 0])
    assert at_dot == pytest.approx(measure(BAR.array), abs=0.25)


def test_silence_comes_back_as_silence(model):
    assert model.decode(model.encode(Bar.from_notes([]))).notes == []


def test_an_unknown_control_is_named(model):
    with pytest.raises(LatentPadsError, match="no control 'loudness'"):
        model.encode(BAR).with_levels(loudness=3)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="There is no CUDA GPU to compare with.")
def test_cuda_decodes_the_same_bars_as_the_cpu(model):
    on_gpu = load_checkpoint("lsr.pt", device="cuda")
    assert (on_gpu.grid(BAR).cells == model.grid(BAR).cells).all()
