"""`evaluate` on each kind of model, with small corpora."""

import csv
import json
from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from scipy import stats

from generator import (
    Bar,
    LatentPadsError,
    evaluate,
    held_out_bars,
    measure,
    open_model,
    read_tune,
    training_bars,
    vary,
)
from generator.analysis.results import Estimate
from generator.analysis.tables import as_latex, as_text
from generator.music.metre import COMMON_TIME
from generator.music.similarity import occurs_in_any_key
from tests.models.made_up import Counter, counter_with
from tests.running import run


class Forgetful:
    """Gives back every bar but for its first tick, whatever the pads ask."""

    def encode(self, bars):
        noise = np.random.default_rng(0).normal(size=(len(bars), 4))
        return np.hstack([noise, bars[:, 1:]])

    def decode(self, latents):
        ticks = latents[:, 4:].round().clip(-2, 127).astype(int)
        return np.hstack([np.full((len(latents), 1), 84), ticks])


def test_an_object_is_scored_on_the_held_out_tunes_of_its_corpus(small_corpus):
    found = evaluate(Forgetful(), corpus=small_corpus, controls=[0, 1, 2, 3], inputs=2, full=True)
    assert found["unseen_bars"] == len(held_out_bars(small_corpus))
    assert (found["token_accuracy"], found["bar_accuracy"]) == (pytest.approx(23 / 24), 0)
    assert found["controls"] == {f"dimension_{k}": 0 for k in range(4)}
    assert (found["distinct_bars"], found["told_apart"]) == (1, None)
    assert list(found["metres"]) == ["4/4"]


class Copying:
    """Gives back every bar, whatever the pads ask."""

    def encode(self, bars):
        return np.hstack([np.random.default_rng(0).normal(size=(len(bars), 4)), bars])

    def decode(self, latents):
        return latents[:, 4:].round().astype(int)


def test_a_model_that_gives_its_input_back_is_said_to_be_flattered(small_corpus):
    options = {"corpus": small_corpus, "controls": [0, 1, 2, 3], "inputs": 1}
    found = evaluate(Copying(), compare=Forgetful(), **options)["models"]
    said = {name: "gives its input back" in " ".join(found[name]["caveats"]) for name in found}
    assert said == {"Copying": True, "Forgetful": False}


def test_a_metre_that_the_corpus_lacks_is_spliced_and_marked(model, small_corpus):
    found = evaluate(model, corpus=small_corpus, metres=["3/8"], inputs=1)
    assert found["metres"]["3/8"]["spliced"] and found["unseen_bars"] == 0
    assert 0.8 < found["nearest_possible_control"] < 0.95
    assert "1 spliced" in as_text(found)


def test_a_metre_that_the_model_lacks_is_refused():
    with pytest.raises(LatentPadsError, match="among the model's, 4/4, not 3/4"):
        evaluate("plain.pt", metres=["3/4"])


def test_the_command_prints_json_and_the_table_shows_the_same(tmp_path):
    (tmp_path / "one.abc").write_text("X:1\nK:C\nC2E^F G_B2c|\n")
    found = json.loads(run("evaluate", "--corpus", tmp_path, "--json").stdout)
    assert found["interpretability"] == dict.fromkeys(["complexity", "range", "density", "jump"])
    assert (found["unseen_bars"], found["bar_accuracy"]) == (1, 1)
    assert as_text(found).split()[:2] == ["token_accuracy", "100.00%"]


class Recorder:
    """Its latent is its input. It keeps the last bars that it was given, and what it is told."""

    conditions = ("density",)

    def __init__(self, **declared):
        vars(self).update(declared, told=set())

    def encode(self, bars):
        self.last_bars = bars
        return bars.astype(float)

    def decode(self, latents, conditions):
        self.told.update(conditions[:, 0].tolist())
        return latents.round().clip(-2, 100).astype(int)


@pytest.fixture(scope="module")
def compared(small_corpus, tmp_path_factory):
    """A model with its own density and range, and one with no controls, with awkward names."""
    own = open_model(counter_with(controls={"density": 1, "range": 2}), corpus=small_corpus)
    other = open_model(Forgetful(), corpus=small_corpus)
    models = replace(own, name="=1+1"), replace(other, name='b_2, "x"')
    table = tmp_path_factory.mktemp("tables") / "results.CSV"
    found = evaluate(models[0], compare=models[1:], corpus=small_corpus, inputs=3, table=table)
    with table.open(newline="", encoding="utf-8") as file:
        return models, found, list(csv.DictReader(file))


def test_a_table_has_every_measure_of_the_json_within_its_interval(compared):
    _, found, rows = compared
    assert list(found) == ["models"] and list(rows[0]) == [
        "model",
        "measure",
        "value",
        "low",
        "high",
    ]
    assert {row["model"] for row in rows} == {"'=1+1", 'b_2, "x"'}
    for row in rows:
        value = found["models"][row["model"].lstrip("'")]
        for key in row["measure"].split("."):
            value = value[key]
        assert float(row["value"]) == pytest.approx(value)
        assert not row["low"] or float(row["low"]) <= float(row["value"]) <= float(row["high"])
    wide = {row["measure"] for row in rows if row["low"] != row["high"]}
    assert {"token_accuracy", "mig", "sap", "modularity", "scc", "awkward_leaps"} <= wide
    assert as_text(found).split()[:2] == ["=1+1", "b_2,"]


def test_a_user_can_work_out_a_measure_from_the_held_out_bars(compared, small_corpus):
    (_, model), found, _ = compared
    bars = held_out_bars(small_corpus)
    assert not occurs_in_any_key(bars, training_bars(small_corpus)).any()
    fits = found["models"][model.name]["interpretability"]
    varied = [name for name, fit in fits.items() if fit is not None]
    latents, values = model.encode(bars), measure(bars, varied)
    ranks = [[stats.spearmanr(z, a)[0] for z in latents.T if np.ptp(z)] for a in values.T]
    assert found["models"][model.name]["latte"]["scc"] == pytest.approx(np.abs(ranks).max(1).mean())


def test_every_models_control_is_the_mean_of_the_same_four(compared):
    own, other = compared[1]["models"].values()
    assert list(own["controls"]) == list(other["controls"])
    for each in (own, other):
        assert each["control"] == pytest.approx(np.mean(list(each["controls"].values())))
        assert each["found_control"] is each["notes_kept"] is None
    assert own["declared_interpretability"]["density"] == pytest.approx(1)
    assert set(other["declared_interpretability"].values()) == {None}


class Dice:
    """Its latent is noise. It writes as many random pitches as it is told to."""

    conditions, steps, metres = ("density",), 4, ("4/4", "3/4", "6/8")

    def __init__(self):
        self.random, self.rows = np.random.default_rng(0), 0

    def encode(self, bars, metre):
        self.rows += len(bars)
        return self.random.normal(size=(len(bars), 4))

    def decode(self, latents, conditions, metre):
        self.rows += len(latents)
        width = 16 if metre == "4/4" else 12
        pitches = self.random.integers(60, 72, (len(latents), width))
        return np.where(np.arange(width) < conditions, pitches, -1)


def test_a_random_decoder_is_not_flattered_nor_asked_for_over_50_000_rows(tmp_path):
    dice = Dice()
    found = evaluate(dice, table=tmp_path / "dice.tex")
    assert dice.rows <= 50_000
    assert found["controls"]["density"] == pytest.approx(1) and found["control"] < 0.3
    assert found["scc"] < 0.05 and found["interpretability"]["density"] is None
    table = (tmp_path / "dice.tex").read_text(encoding="utf-8")
    assert f"{found['unseen_bars']:,} unseen bars from {found['unseen_tunes']} tunes" in table
    for words in ("4 steps", "(semitones)", "may have seen", "decoder samples", "cannot hold"):
        assert words in table


def test_token_accuracy_is_counted_on_a_models_own_steps(small_corpus):
    model = Forgetful()
    model.steps = 4
    found = evaluate(model, corpus=small_corpus, controls=[0, 1, 2, 3], inputs=1)
    assert found["token_accuracy"] == pytest.approx(15 / 16)
    assert not any("decoder samples" in each for each in found["caveats"])


def test_compared_models_get_the_same_bars_and_requests(small_corpus):
    every_tick, sixteenths = Recorder(), Recorder(steps=4)
    # Each is opened on its own bars, so by itself would ask for its own densities.
    models = (
        open_model(every_tick, corpus=small_corpus),
        open_model(sixteenths, corpus=small_corpus),
    )
    assert (
        models[0].space.at(COMMON_TIME).asked() != models[1].space.at(COMMON_TIME).asked()
    ).any()
    for each in (every_tick, sixteenths):
        each.told.clear()
    first, second = evaluate(models[0], compare=models[1], corpus=small_corpus, inputs=1)[
        "models"
    ].values()
    assert (
        first["unseen_bars"] == second["unseen_bars"] == len(held_out_bars(small_corpus, steps=4))
    )
    assert first["awkward_leaps_in_inputs"] == second["awkward_leaps_in_inputs"]
    assert first["hit_cells"] == second["hit_cells"]
    assert set(models[0].space.at(COMMON_TIME).asked()[0]) <= sixteenths.told
    assert first["interpretability"]["density"] is None


def test_a_model_of_two_bars_and_one_of_one_get_the_same_music(small_corpus):
    one, two = Recorder(), Recorder(bars=2)
    models = [open_model(each, corpus=small_corpus) for each in (one, two)]
    single, double = evaluate(models[0], compare=models[1], corpus=small_corpus, inputs=1)[
        "models"
    ].values()
    assert (single["metre"], double["metre"]) == ("4/4", "2 × 4/4")
    assert single["unseen_bars"] == 2 * double["unseen_bars"] > 0
    # The last that each encoded were the bars to be reproduced.
    assert (one.last_bars.reshape(-1, 48) == two.last_bars).all()


def test_a_take_of_two_bars_at_a_time_reads_a_tie_between_them(tmp_path):
    bars = ["DF AF-|FG ED", "GB dB-|BA GA", "FA dc-|cB AB", "AG FE-|EF ED"]
    (tmp_path / "tied.abc").write_text(f"X:1\nM:2/4\nL:1/8\nK:D\n{'|'.join(bars)}|]\n")
    assert vary(tmp_path / "tied.abc", checkpoint="paper.pt", amount=4).varied


def test_a_found_direction_that_runs_backwards_is_named_as_failing(small_corpus, capsys):
    def upside_down(latents):
        return Counter().decode(latents * [1, 1, -1, 1, 1] + [0, 0, 24, 0, 0])

    model = open_model(counter_with(decode=upside_down), corpus=small_corpus)
    named = "The direction found for range is failing: it runs backwards on held-out bars."
    assert named in model.lesson and named in capsys.readouterr().err
    found = evaluate(model, corpus=small_corpus, inputs=1)
    assert "range" in found["failing_directions"] and "density" not in found["failing_directions"]
    assert named in as_text(found)


@pytest.mark.parametrize(
    ("name", "fault"),
    [("mine.csv", "already exists"), ("new.xlsx", ".csv or .tex"), ("no/new.tex", "no folder")],
)
def test_a_table_that_cannot_be_written_is_refused_before_any_work(name, fault, tmp_path):
    (tmp_path / "mine.csv").write_text("my results")
    with pytest.raises(LatentPadsError, match=fault):
        evaluate(object(), table=tmp_path / name)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["my results"]


def test_latex_keeps_a_name_as_text_and_gives_each_interval(compared):
    results = compared[1]["models"]["=1+1"] | {"mig": Estimate(-0.25, -0.5, -1e-5)}
    results |= {"bar_accuracy": Estimate(0.5), "shuffled": {"mig": Estimate(0.02)}}
    lines = as_latex({r"β_1 & 5% \input{x}--~": results}).decode().splitlines()
    assert lines[5:9] == [
        r"Measure & $\beta$\_1 \& 5\% \textbackslash{}input\{x\}{-}-\textasciitilde{} \\",
        r"\hline",
        r"bar\_accuracy & 50.00\% \\",
        r"mig & $-$0.250\aside{[$-$0.500, 0.000]}\aside{(0.02)} \\",
    ]


def test_decode_takes_what_encode_gives_in_any_metre_and_at_any_pitch(model, small_corpus):
    jigs = model.sample(3, metre="6/8")
    low = [Bar.from_array(np.where(b.array < 0, b.array, b.array - 24), b.metre) for b in jigs]
    latents = model.encode(low)
    assert model.decode(latents) == [model.decode(model.encode(bar)) for bar in low]
    assert model.decode(latents[::-1] + 0.0) == model.decode(latents.copy())[::-1]
    assert type(latents.mean()) is np.float64 and type(latents.var(0)) is np.ndarray
    assert model.decode(np.array(model.encode(jigs)), "6/8") == model.decode(model.encode(jigs))
    with pytest.raises(LatentPadsError, match="such as it encodes in 4/4"):
        model.decode(np.array(latents))
    recorder = Recorder(steps=4)
    told = open_model(recorder, corpus=small_corpus)
    rows = training_bars(small_corpus, steps=4)[:5]
    recorder.told.clear()
    assert measure(told.decode(told.encode(rows))) == pytest.approx(measure(rows))
    pairs = training_bars(small_corpus, bars=2, steps=4)
    assert measure(pairs, "density")[:, 0].tolist() == (pairs >= 0).sum(1).tolist()
    assert recorder.told == set((rows >= 0).sum(1).tolist())
    with pytest.raises(LatentPadsError, match="only an array that `encode` gave"):
        told.decode(np.zeros((1, 16)))


def test_training_bars_come_with_their_contexts_and_tunes(tmp_path):
    for k, (chord, note) in enumerate(zip("CDEFGA", "cdefga", strict=True)):
        text = f'X:1\nM:6/8\nL:1/8\nK:C\n"{chord}"C{note}{note} {note}3|{note}2C {note}2B|\n'
        (tmp_path / f"{k}.abc").write_text(text)
    rows = training_bars(tmp_path, "6/8", steps=2)
    assert sorted(rows.tunes) == [0, 0, 1, 1, 2, 2, 3, 3]
    shuffled = rows.copy()
    np.random.default_rng(1).shuffle(shuffled)
    assert (shuffled != rows).any()
    drawn = [5, 5, 0, 1, 2, 2, 2, 7]
    assert rows.take(drawn, 0).tunes.tolist() == rows.tunes[drawn].tolist()
    assert measure(rows[3]).tolist() == measure(rows)[3].tolist()
    choices = rows[::-1, :], np.take(rows, range(7, -1, -1), axis=0), shuffled[np.arange(8), ...]
    for bars, tune in product([rows, shuffled, np.roll(rows, 1, 0), *choices], range(4)):
        own = bars[bars.tunes == tune]
        root = own.max() % 12
        assert own.context.harmony[..., [root, (root + 4) % 12]].all()
        assert measure(own, "density").tolist() == [[4], [4]]


def test_encoding_and_decoding_keep_each_bars_context(model, tmp_path):
    for k, chord in enumerate("CDEFGA"):
        text = f'X:1\nM:4/4\nL:1/8\nK:Bm\n"{chord}m"B2{chord}F d2{chord}F|{chord}2FE B4|\n'
        (tmp_path / f"{k}.abc").write_text(text)
    rows = training_bars(tmp_path)
    latents = model.encode(rows)
    assert rows.context.harmony.any() and (latents.tunes == rows.tunes).all()
    moved = latents[1] - latents[0] + latents
    for found, given in zip(moved.context, rows.context, strict=True):
        assert (found == given).all()
    bars = read_tune(tmp_path / "3.abc", bars="all").bars
    for decoded in (model.decode(model.encode(bars)), map(model.decode, map(model.encode, bars))):
        assert [(b.key, b.context) for b in decoded] == [(b.key, b.context) for b in bars]
    with pytest.raises(LatentPadsError, match="rows of 4/4, not of 2 × 4/4"):
        model.encode(training_bars(tmp_path, bars=2, steps=2))


class Mirrored:
    """Its first dimension is the number of notes, times `sign`."""

    def __init__(self, sign):
        self.sign = sign

    def encode(self, bars):
        noise = np.random.default_rng(0).normal(size=(len(bars), 3))
        return np.column_stack([self.sign * (bars >= 0).sum(1), noise])

    def decode(self, latents):
        return np.where(np.arange(24) < self.sign * latents[:, :1], 60, -1)


def test_a_numbered_dimension_scores_the_same_either_way_up(small_corpus):
    options = {"corpus": small_corpus, "controls": [0, 1, 2, 3], "inputs": 1, "full": True}
    up, down = evaluate(Mirrored(1), compare=Mirrored(-1), **options)["models"].values()
    assert up["controls"]["dimension_0"] > 0.9
    assert down["controls"]["dimension_0"] == pytest.approx(up["controls"]["dimension_0"])
    assert any("dimension_0 against density" in each for each in down["caveats"])


def test_a_tunes_bars_keep_their_context_at_any_models_size(model, small_corpus, tmp_path):
    (tmp_path / "a.abc").write_text('X:1\nL:1/8\nK:D\n"D"D2FA B2AF|"Bb"F2DF d2F2|"A"E2FE A4|D8|\n')
    passage = read_tune(tmp_path / "a.abc", bars="all")
    grid = model.grid(passage.bars[1], 3)
    assert (grid.cells == model.grid(passage.view.slots[1].request, 3).cells).all()
    assert (grid.cells != model.grid(replace(passage.bars[1]), 3).cells).any()
    first, second = open_model(Recorder(bars=2), corpus=small_corpus).bars_in(passage)
    assert (len(first.ticks), first.context.after, second.context.before) == (48, 64, 66)
    row = grid.rows()[2 * 3 + 1]
    assert [row[name] for name in model.space.names] == [1, 1, 3, 2]
    assert row["ticks"] == grid.cells[0, 0, 2, 1].tolist()
    assert (row["asked_density"], row["measured_density"]) == (
        16,
        sum(t >= 0 for t in row["ticks"]),
    )


def test_a_model_encodes_an_array_as_it_does_each_bar(model):
    bars = model.sample(3, metre="6/8")
    low = np.array([np.where(bar.array < 0, bar.array, bar.array - 24) for bar in bars])
    singly = [model.encode(Bar.from_array(row, "6/8")).vector for row in low]
    assert model.encode(low, "6/8") == pytest.approx(np.array(singly), abs=1e-4)
    assert model.encode(bars)[1] == pytest.approx(model.encode(bars[1]).vector, abs=1e-4)
    low[2, :2] = 20, 100
    for wrong, fault in (
        (low, "Row 2: The bar spans"),
        (low[:, 1:], "12 ticks"),
        (low[0], "a row"),
    ):
        with pytest.raises(LatentPadsError, match=fault):
            model.encode(wrong, "6/8")
