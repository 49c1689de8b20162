"""Users' models of several bars, other steps, conditions and context."""

import re
import sys

import numpy as np
import pytest
from music21.common.pathTools import getCorpusFilePath

from generator import LatentPadsError, build, evaluate, figures, measure, read_tune, vary
from generator.analysis.grid import Tie
from generator.models.controls import open_model
from generator.models.own_model import OwnNetwork, run_model_file
from generator.music.context import Requests, time_off_chord
from tests.formats.writing import abc
from tests.models.made_up import Counter, counter_with
from tests.running import ROOT, cells
from tests.slots import slots

REELS = getCorpusFilePath() / "oneills1850" / "1176-1275.abc"
REEL = abc('"D"AFDF AFDF|"G"B2dB (3GAB d2|"A7"e2cA GECE|"D"DFA2 d4|]', "4/4", "1/8", "D")


@pytest.fixture(scope="module")
def manual():
    page = (ROOT / "docs/own-model.md").read_text(encoding="utf-8")
    code, names = re.findall(r"```python\n(.*?)```", page, re.S)[1], {"REELS": REELS}
    exec(code.replace("training_bars(", "training_bars(REELS, "), names)
    return names


@pytest.fixture
def reel(tmp_path):
    (tmp_path / "reel.abc").write_text(REEL)
    return tmp_path / "reel.abc"


def test_a_model_of_two_bars_gets_a_site_a_take_and_figures(manual, reel, capsys):
    model, site = open_model(manual["TwoBars"](), corpus=REELS), reel.with_name("site")
    assert re.search(r"Left out [\d,]+ of [\d,]+ groups of 2 bars", capsys.readouterr().err)
    build(model, input=reel, steps=3, mp3=False, out=site, jobs=1)
    assert "Bar 2 was read too" in capsys.readouterr().err
    longest = max(cells(site), key=lambda row: float(row["measured_density"]))
    assert len(read_tune(site / longest["midi"], bars="all").tune.bars) == 2
    with pytest.raises(LatentPadsError, match="ticks cannot hold"):  # It would lose the triplet.
        vary(reel, checkpoint=model, only=[1])
    reel.write_text(REEL.replace("(3GAB", "GB"))
    variation = vary(reel, checkpoint=model, only=[1])
    assert variation.varied and set(variation.varied) <= {1, 2}
    assert all(note.start * 4 % 1 == 0 for note in variation.tune.notes)
    assert figures(model, input=reel, steps=3, out=reel.with_name("figures"), format="svg")


def test_a_model_of_two_bars_takes_back_the_metre_of_its_own_bars(manual):
    model = open_model(manual["TwoBars"](), corpus=REELS)
    (bar,) = model.sample()
    assert model.sample(metre=bar.metre) == [bar]
    assert model.encode(bar.array[None], bar.metre)[0] == pytest.approx(model.encode(bar).vector)


@pytest.mark.parametrize("value", [60.5, np.nan, "a"])
def test_rows_on_a_models_steps_must_hold_pitches(manual, value):
    with pytest.raises(LatentPadsError, match="each tick be a MIDI pitch"):
        open_model(manual["TwoBars"](), corpus=REELS).encode(np.full((2, 32), value))


def test_a_pair_of_bars_with_only_closing_notes_stays_as_written(manual, reel):
    reel.write_text(abc("z4 A4:|z2 d6||FGAB cdef|gfed cded|FGAB cdef|d8|]", "4/4", "1/8", "D"))
    changes = vary(reel, checkpoint=manual["TwoBars"](), corpus=REELS, only=[1, 3, 5]).changes
    assert "Bars 1, 2 stay as written: each starts with its closing note." in changes


def test_a_condition_is_a_control_and_no_dimension(manual, reel):
    model = open_model(manual["Conditional"](), corpus=REELS)
    assert model.space.controls == ("density", "complexity", "range", "jump")
    assert [control.tie for control in model.space.layout] == [Tie.TOLD] + [Tie.FOUND] * 3
    grid = model.grid(slots(read_tune(reel, bars=2).tune, model.shape)[0].request, 4)
    notes = measure(grid.cells, "density", grid.metre)[..., 0]
    assert (notes == grid.asked[0][:, None, None, None]).all()
    scores = evaluate(model, corpus=REELS, inputs=1)
    assert scores["controls"]["density"] == pytest.approx(1) and scores["control"] < 0.5
    assert scores["interpretability"]["density"] != pytest.approx(1)


def test_a_model_that_asks_for_the_context_hears_the_chords(manual, reel):
    def off_chord(name):
        model = open_model(manual[name](), corpus=REELS)
        request = slots(read_tune(reel, bars=2).tune, model.shape)[0].request
        bars = model.grid(request, 3).cells.reshape(-1, 48)
        return time_off_chord(bars, Requests.of([request]).context, request.bar.metre).mean()

    assert off_chord("Listening") < 0.8 * off_chord("TwoBars")


def test_the_context_comes_on_the_models_own_steps_and_at_its_pitch(tmp_path):
    class Eighths:
        steps = 2

        def encode(self, bars, context):
            given.update(bars=bars, context=context)
            return bars[:, :2] + np.arange(2.0) * (bars >= 0).sum(1, keepdims=True)

        def decode(self, latents):
            return np.full((len(latents), 8), 60)

    given = {}
    (tmp_path / "low.abc").write_text(abc('G,,|"C"C,4|"F"F,"G"G,2|]'))
    model = open_model(Eighths(), corpus=REELS)
    model.encode(slots(read_tune(tmp_path / "low.abc", bars="all").tune, model.shape)[1].request)
    scale, harmony, *facts = (part[0].tolist() for part in given["context"])
    assert given["bars"].tolist() == [[65, -1, 67, -1, -1, -1, -2, -2]]
    assert (scale, facts) == (0, [60, -1, 2, 67, 6])
    chords = [np.flatnonzero(step).tolist() for step in harmony]
    assert chords == [[0, 5, 9]] * 2 + [[2, 7, 11]] * 4 + [[]] * 2


def test_found_directions_fill_the_places_that_controls_leave(small_corpus):
    model = open_model(counter_with(controls={"range": 2}), corpus=small_corpus)
    assert model.space.controls == ("range", "complexity", "density", "jump")


@pytest.mark.parametrize(
    ("changes", "fault"),
    [
        ({"bars": 5}, "`bars` is wrong.* 1 to 4"),
        ({"steps": "4"}, "`steps` is wrong"),
        ({"steps": 3, "metres": ["6/8"]}, "3 steps to a quarter note do not fit 6/8"),
        ({"conditions": ["density"]}, "decode needs a `conditions` argument"),
        ({"conditions": ["mood"], "decode": lambda z, conditions: z}, "no attribute 'mood'"),
    ],
)
def test_a_wrong_declaration_gets_one_line(changes, fault):
    with pytest.raises(LatentPadsError, match=fault):
        OwnNetwork(counter_with(**changes), "mine")


def test_a_file_that_parses_its_arguments_gets_none_of_ours(tmp_path, monkeypatch):
    (tmp_path / "mine.py").write_text(
        "import argparse\nfrom tests.models.made_up import Counter\n"
        "argparse.ArgumentParser().parse_args()\nmodel = Counter()\n"
    )
    monkeypatch.setattr(sys, "argv", ours := ["latent-pads", "build", "--model", "mine.py"])
    assert isinstance(run_model_file(tmp_path / "mine.py"), Counter) and sys.argv == ours
