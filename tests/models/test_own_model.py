import re

import numpy as np
import pytest
import torch

from generator import Bar, LatentPadsError, build, measure
from generator.analysis.grid import Tie
from generator.models.controls import open_comparison, open_model
from generator.models.own_model import OwnNetwork, run_model_file
from generator.models.torch_network import one_thread
from generator.music.context import Request, Requests
from generator.music.metre import COMMON_TIME, Metre
from tests.models.made_up import Counter, counter_with
from tests.running import ROOT, cells
from tests.strategies import bar_of

BAR = bar_of((0, 62), (3, 66), (6, 69), (12, 71))
OWN = {"density": 1, "range": 2, "register": 0, "jump": 3}


def round_trip(model, bar=BAR):
    network, requests = OwnNetwork(model, "mine"), Requests.of([Request.of(bar)] * 2)
    return network.decode(network.encode(requests), requests)


def test_the_manuals_vae_gets_a_whole_site(tmp_path):
    page = (ROOT / "docs/own-model.md").read_text(encoding="utf-8")
    code = re.search(r"```python\n(.*?)```", page, re.S)[1]
    assert len(code.splitlines()) <= 40
    (tmp_path / "my_vae.py").write_text(code)
    site = tmp_path / "site"
    with one_thread():  # its products are too small to share while other tests run
        build(model=tmp_path / "my_vae.py", out=site, steps=3, mp3=False, compare=False, jobs=1)

    rows = cells(site)
    assert len(rows) == 81 and {row["model"] for row in rows} == {"my_vae"}
    report = (site / "report.html").read_text(encoding="utf-8")
    assert "decoder.0" in report
    for text in (report, (site / "index.html").read_text(encoding="utf-8")):
        assert "directions were found from oneills1850" in text


def test_found_directions_recover_a_planted_one(small_corpus):
    model = open_model(Counter(), corpus=small_corpus)
    assert [control.tie for control in model.space.layout] == [Tie.FOUND] * 4
    moves = model.space.at(COMMON_TIME).directions.moves
    assert moves[2, 1:] == pytest.approx([-1, 0, 0, 0], abs=0.01)  # one more note
    assert moves[1, 1:] == pytest.approx([0, 1, 0, 0], abs=0.01)  # one semitone wider
    grid = model.grid(BAR, 4)
    notes = measure(grid.cells, "density")[0, 0, :, 0, 0]
    assert notes.tolist() == np.minimum(grid.asked[2], 8).tolist()


def test_a_declared_dimension_is_used_and_turned_to_rise(small_corpus):
    model = open_model(counter_with(controls=OWN), corpus=small_corpus)
    assert model.space.controls == tuple(OWN) and "found" not in model.lesson
    latent = model.encode(BAR)
    fewest, most = (latent.with_levels(density=level) for level in (1, 10))
    assert len(model.decode(fewest).notes) < len(model.decode(most).notes)
    assert np.flatnonzero(most.vector != latent.vector).tolist() == [1]


def test_any_dimension_can_go_on_a_pad(small_corpus):
    model = open_model(Counter(), corpus=small_corpus, controls=["2", "jump", 1, 4])
    assert model.space.names == ("dimension_2", "jump", "dimension_1", "dimension_4")
    assert model.space.controls[:3] == ("range", "jump", "density")
    latent = model.encode(BAR)
    assert np.flatnonzero(latent.with_levels(dimension_2=10).vector != latent.vector) == [2]
    assert (latent.with_levels(jump=10).vector == latent.vector)[[1, 2, 4]].all()


def test_a_checkpoints_own_controls_keep_their_levels_in_another_order(model, small_corpus):
    turned = open_model(model, corpus=small_corpus, controls=["jump", 2, "range", "complexity"])
    assert turned.space.controls == model.space.controls[::-1]
    assert (turned.grid(BAR, 3).cells.transpose(3, 2, 1, 0, 4) == model.grid(BAR, 3).cells).all()


def test_a_comparison_takes_the_main_models_attributes(small_corpus):
    main = open_model(counter_with(controls=OWN), corpus=small_corpus)
    paper = open_comparison("paper.pt", main, corpus=small_corpus)
    assert paper.space.controls == main.space.controls
    assert [control.dimension for control in paper.space.layout] == [2, 1, None, 3]
    plain = open_comparison("plain.pt", main, corpus=small_corpus)
    assert (plain.space.controls, plain.space.dimensions) == (main.space.controls, [0, 1, 2, 3])


@pytest.mark.parametrize(
    ("controls", "fault"),
    [
        ([0, 1, 2, 5], "no dimension 5: this model has 0 to 4"),
        ([0, 1, 2, -1], "no dimension -1"),
        ([0, 1, 2], "four different controls"),
        ([0, 1, 2, "loudness"], "no attribute 'loudness'"),
        ([0, 1, 2, "density"], "Dimension 1 is this model's 'density'"),
    ],
)
def test_wrong_controls_are_named(controls, fault, small_corpus):
    with pytest.raises(LatentPadsError, match=fault):
        open_model(counter_with(controls=OWN), corpus=small_corpus, controls=controls)


def filled(value, width=24):
    return lambda rows: np.full((len(rows), width), value)


def fails(rows):
    raise KeyError("two\nlines")


@pytest.mark.parametrize(
    ("changes", "fault"),
    [
        ({"encode": None}, "no `encode`"),
        ({"encode": lambda bars: bars[0]}, r"encode must return shape \(2, d\).* not \(24,\)"),
        ({"encode": lambda bars: (bars, bars)}, "encode must return one array.* not tuple"),
        ({"encode": lambda bars: None}, "encode must return one array.* not NoneType"),
        ({"encode": filled(np.nan)}, "encode must return finite numbers, not NaN"),
        ({"encode": fails}, r"encode, .* raised KeyError at line \d+: .* \(n, d\) floats"),
        ({"decode": filled(60, 16)}, r"decode must return shape \(2, 24\).* not \(2, 16\)"),
        ({"decode": filled(128)}, "decode must return ticks.* not 128"),
        ({"decode": filled(-3)}, "decode must return ticks.* not -3"),
        ({"decode": filled(60.5)}, "decode must return ticks.* not 60.5"),
        ({"decode": filled(np.nan)}, "decode must return ticks.* not NaN"),
        ({"decode": filled("C4")}, "decode must return one array"),
        ({"decode": lambda latents: exit(3)}, "decode, .* raised SystemExit"),
        ({"controls": OWN | {"rests": 4}}, "may name four different attributes in all"),
        ({"controls": ["density"]}, "`controls` is wrong.* dict"),
        ({"controls": dict.fromkeys(OWN, 0)}, "a dimension of its own"),
        ({"metres": ["11/8"]}, "`metres` is wrong. Choose from 4/4"),
        ({"metres": ["3/4", "4/4"]}, "need a `metre` argument"),
        ({"pitches": range(60, 72)}, "includes 55 to 84"),
    ],
)
def test_each_breach_of_the_contract_gets_one_line(changes, fault):
    with pytest.raises(LatentPadsError, match=f"^mine: .*{fault}") as caught:
        round_trip(counter_with(**changes))
    assert "\n" not in str(caught.value)


def test_any_pitch_is_kept_and_a_hold_of_nothing_is_a_rest():
    written = [-1, -1, 21, -1, -2, -1, 108, *[-1] * 17]
    bars = round_trip(counter_with(decode=lambda latents: torch.tensor([written] * 2).float()))
    assert Bar.from_array(bars[0]).notes == [(2, 4, 21), (6, 24, 108)]


def test_torch_modules_run_without_dropout_and_are_left_as_they_were():
    dropout = torch.nn.Dropout(0.9)
    model = counter_with(
        dropout=dropout, encode=lambda bars: dropout(torch.tensor(bars).float()), decode=np.rint
    )
    assert (round_trip(model) == BAR.array).all() and dropout.training


def test_declared_metres_and_pitches_are_given_as_they_are(small_corpus):
    class Copier:
        metres, pitches = ("4/4", "6/8"), range(128)

        def encode(self, bars, metre):
            assert bars.shape[1] == {"4/4": 24, "6/8": 12}[metre]
            return bars

        def decode(self, latents, metre):
            return np.rint(latents).clip(-2, 127)

    model = open_model(Copier(), corpus=small_corpus)
    jig = Bar.from_notes([(0, 6, 30), (6, 12, 100)], Metre(6, 8))
    assert model.encode(jig).vector.tolist() == list(jig.ticks)
    assert model.grid(jig, 2).reconstruction == jig
    assert "only bars of 4/4 and 6/8" in model.refusal(Bar.from_notes([], Metre(3, 4)))


@pytest.mark.parametrize(
    ("code", "fault"),
    [
        ("x = 1", "mine.py must set `model`"),
        ("\nimport no_such_module", "Running mine.py raised ModuleNotFoundError at line 2"),
        ("def (", "Running mine.py raised SyntaxError"),
    ],
)
def test_a_file_that_gives_no_model_gets_one_line(code, fault, tmp_path):
    (tmp_path / "mine.py").write_text(code)
    with pytest.raises(LatentPadsError, match=fault):
        open_model(tmp_path / "mine.py")


def test_a_file_imports_its_neighbours_and_prints_to_standard_error(tmp_path, capsys):
    (tmp_path / "my_neighbour.py").write_text("answer = 42")
    (tmp_path / "mine.py").write_text("from my_neighbour import answer as model\nprint('loaded')")
    assert run_model_file(tmp_path / "mine.py") == 42
    assert capsys.readouterr() == ("", "loaded\n")
