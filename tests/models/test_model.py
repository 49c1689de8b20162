from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from generator import Bar, LatentPadsError, attribute, load_checkpoint, measure
from generator.analysis.directions import set_axes
from generator.analysis.grid import Control, Tie
from generator.models.controls import open_model
from generator.music.attributes import ATTRIBUTES
from generator.music.bar import transpose
from generator.music.key import Key
from generator.music.metre import Metre
from tests.strategies import bar_of, bars_at

BAR = bar_of((0, 62), (3, 66), (6, 69), (12, 71), (15, 69), (18, 64))
OTHER = bar_of((0, 74), (12, 67))


def test_a_grid_holds_what_decoding_one_latent_at_a_time_gives(model):
    grid, latent = model.grid(BAR), model.encode(BAR)
    chosen = np.random.default_rng(0).integers(10, size=(20, 4))
    for cell in chosen:
        levels = dict(zip(model.space.controls, cell + 1, strict=True))
        assert Bar.from_array(grid.cells[tuple(cell)]) == model.decode(latent.with_levels(**levels))
    assert (bars_at(model, latent, chosen) == grid.cells[tuple(chosen.T)]).all()
    assert Bar.from_array(grid.surfaces[1, 7, 2]) == model.decode(
        latent.with_levels(density=8, jump=3)
    )


def test_a_bass_line_stays_a_bass_line(model):
    treble, bass = (model.grid(Bar.from_array(transpose(BAR.array, by)), 3) for by in (0, -24))
    assert (bass.cells == transpose(treble.cells, -24)).all()
    assert bass.reconstruction == bass.source and (bass.asked == treble.asked).all()


def test_the_white_dot_sits_at_the_inputs_own_attributes(model):
    grid = model.grid(BAR, 2)
    at_dot = grid.asked[:, 0] + grid.position * (grid.asked[:, 1] - grid.asked[:, 0])
    assert at_dot == pytest.approx(measure(BAR.array), abs=0.25)


@pytest.mark.parametrize("name", ["lsr.pt", "paper.pt", "plain.pt"])
def test_silence_comes_back_as_silence(name):
    model = load_checkpoint(name)
    assert model.decode(model.encode(Bar.from_notes([]))).notes == []


def test_a_four_beat_model_takes_cut_time_and_says_why_not_a_waltz():
    model, cut = load_checkpoint("paper.pt"), replace(BAR, metre=Metre(2, 2))
    assert model.grid(cut, 2).reconstruction == cut
    waltz, wide = Bar.from_notes([], Metre(3, 4)), bar_of((0, 40), (6, 80))
    reasons = model.gather([cut, waltz, wide, None], [None] * 4).reasons
    assert reasons[0] is reasons[3] is None and "3/4" in reasons[1] and "spans" in reasons[2]


@given(st.integers(1, 30), st.integers(2, 24))
def test_levels_ask_for_whole_numbers_where_only_those_occur(most, steps):
    values = np.linspace(0, most, 1000)[:, None].repeat(4, 1)
    values[:, 0] = values[:, 0].round()
    layout = [Control(str(k), Tie.ANCHORED, k) for k in range(4)]
    limits = np.array([[0.0, most]] * 4)
    axes = set_axes(layout, values, values, limits, anchors=2 * limits)
    asked = axes.asked(steps)
    assert asked[1] == pytest.approx(np.linspace(0, most, steps))
    assert (asked[0] % 1 == 0).all() and np.abs(asked[0] - asked[1]).max() <= 0.5 + 1e-9
    assert axes.latent_levels(steps) == pytest.approx(2 * asked)


@pytest.fixture
def hertz():
    @attribute
    def hertz(bar):
        return np.mean([440 * 2 ** ((note.pitch - 69) / 12) for note in bar.notes])

    yield
    del ATTRIBUTES["hertz"]


def test_requests_follow_a_bar_out_of_range_in_any_unit(hertz, small_corpus):
    controls = ["hertz", "register", "density", "range"]
    model = open_model("paper.pt", corpus=small_corpus, controls=controls)
    treble, bass = (model.asked(Bar.from_array(transpose(BAR.array, by))) for by in (0, -24))
    assert bass == pytest.approx(np.array([treble[0] / 4, treble[1] - 24, *treble[2:]]))


def test_interpolation_runs_from_one_bar_to_the_other():
    model = load_checkpoint("paper.pt")
    bars = model.interpolate(BAR, OTHER, 5)
    assert len(bars) == 5 and (bars[0], bars[-1]) == (BAR, OTHER)
    first, last = model.encode(BAR), model.encode(OTHER)
    assert bars[2] == model.decode(replace(first, vector=(first.vector + last.vector) / 2))
    low = Bar.from_array(transpose(OTHER.array, -36))
    assert model.interpolate(BAR, low, 2) == [BAR, low]


def test_samples_are_seeded_draws_from_the_prior():
    model = load_checkpoint("plain.pt")
    vectors = np.random.default_rng(3).standard_normal((8, 256))
    expected = [model.decode(replace(model.encode(BAR), vector=each)) for each in vectors]
    assert model.sample(8, seed=3) == expected != model.sample(8, seed=4)


def test_a_steered_model_samples_in_a_metre_and_key(model):
    bars = model.sample(50, metre="6/8", key="D")
    assert {(bar.metre, bar.key) for bar in bars} == {(Metre(6, 8), Key(2))}
    assert len(set(bars)) > 45 and 4 < measure(bars, "density").mean() < 8


@pytest.mark.parametrize(
    ("mistake", "fault"),
    [
        (lambda model: model.encode(BAR).with_levels(loudness=3), "no control 'loudness'"),
        (lambda model: model.encode(BAR).with_levels(density=99), "from 1 to 10"),
        (lambda model: model.encode(BAR).with_levels(density=np.nan), "from 1 to 10"),
        (lambda model: model.grid(BAR, 100), "from 2 to 24"),
        (lambda model: model.grid([BAR]), "a Bar"),
        (lambda model: model.decode(np.zeros(256)), "such as it encodes"),
        (
            lambda model: model.decode(replace(model.encode(BAR), vector=[1, 2])),
            "such as it encodes",
        ),
        (lambda model: model.interpolate(BAR, replace(BAR, metre=Metre(2, 2))), "one metre"),
        (lambda model: model.sample(0), "from 1"),
        (lambda model: model.sample(metre="11/8"), "not 11/8"),
    ],
)
def test_a_mistake_is_named(model, mistake, fault):
    with pytest.raises(LatentPadsError, match=fault):
        mistake(model)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="There is no CUDA GPU to compare with.")
@pytest.mark.parametrize("name", ["lsr.pt", "paper.pt"])
def test_cuda_decodes_the_same_bars_as_the_cpu(name):
    on_gpu, on_cpu = (load_checkpoint(name, device=device) for device in ("cuda", "cpu"))
    # Where two choices tie to within rounding, the devices may choose differently.
    assert (on_gpu.grid(BAR).cells == on_cpu.grid(BAR).cells).all(-1).mean() >= 0.999
