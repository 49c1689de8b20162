"""Faults are planted, and the report's sentences must name them."""

import csv
import json
import re
from dataclasses import replace
from html import unescape

import numpy as np
import pytest

from generator import Bar, build, load_checkpoint, open_model, read_tune
from generator.analysis import verdicts
from generator.analysis.results import NATURALNESS
from generator.corpus.collection import read_corpus
from generator.corpus.split import usable_bars
from generator.models.checkpoint import findings_of_version_1
from generator.models.findings import Findings, Origin
from generator.models.sources import BUNDLED
from generator.models.survey import HeldOut, survey, surveyed
from generator.music.attributes import find_attributes, measure
from generator.music.metre import COMMON_TIME
from generator.pipeline.models import open_models
from generator.report.charts import TOO_LITTLE_VARIATION, Axis
from generator.report.internals import examine_dimensions, examine_layers
from generator.report.obedience import examine_controls
from generator.report.training_data import examine_provenance, examine_realism
from generator.site.wording import faults
from generator.words import coefficient, percent
from tests.pipeline.test_evaluate import Forgetful
from tests.strategies import bar_of

BAR = bar_of((0, 67), (3, 71), (6, 69), (9, 67), (12, 64), (18, 64))


def answers(site):
    """For each question, each model's sentence."""
    page = (site / "report.html").read_text(encoding="utf-8")
    return {
        part: [unescape(text) for text in re.findall(r'class="answer">(.*?)</p>', section)]
        for part, section in re.findall(r'<section id="(\w+)"(.*?)</section>', page, re.S)
    }


@pytest.fixture(scope="module")
def grid(model):
    return model.grid(BAR, 6)


def surveyed_on(model, training, test):
    fresh = replace(model, findings=Findings(Origin(None, 30, 200)))
    return survey(fresh, HeldOut([], test, model.shape), training)


def examined(model, grid, cells):
    return examine_controls(replace(grid, cells=cells), model.space)


def test_the_bundled_models_are_told_apart(built_site):
    found = answers(built_site)
    ours, papers, plain = found.pop("obedience")
    assert ours.startswith("All four controls obey") and "Of 10,000 cells" in ours
    assert "All four" not in papers and "obey" not in plain
    assert len(found) == 4
    assert all(re.search(r"\d", sentence) for each in found.values() for sentence in each)


def on_the_instrument(model, grid, cells):
    return faults(model.space, verdicts.responses(measure(cells), grid.asked))


def test_a_reversed_control_is_exposed_on_both_pages(model, grid):
    cells = np.flip(grid.cells, 2)
    sentence = examined(model, grid, cells).sentence
    assert on_the_instrument(model, grid, cells) == "Here it has Number of notes reversed."
    assert "“Number of notes” is reversed" in sentence
    assert "It obeys “Off-beat rhythm”, “Low to high” and “Size of leaps”" in sentence


def test_two_swapped_controls_are_exposed_on_both_pages(model, grid):
    cells = grid.cells.swapaxes(1, 3)
    sentence = examined(model, grid, cells).sentence
    assert "Low to high and Size of leaps by moving another" in on_the_instrument(
        model, grid, cells
    )
    assert sentence.count("“Low to high” and “Size of leaps” are swapped") == 1
    assert "It obeys “Off-beat rhythm” and “Number of notes”" in sentence


def test_a_model_that_ignores_its_pads_is_said_to(model, grid):
    found = examined(model, grid, np.broadcast_to(BAR.array, grid.cells.shape))
    assert found.sentence.startswith("It barely responds to “Off-beat rhythm”, “Low to high”, ")
    near = np.abs(grid.asked - measure(BAR)[:, None]) <= np.ptp(grid.asked, axis=1)[:, None] / 5
    assert found.counts["All cells"] == (near.sum(1).prod(), 6**4)


def test_a_side_effect_is_named_and_is_no_disobedience(model, grid):
    notes = np.indices(grid.cells.shape[:-1])[2, ..., None]
    cells = np.where(np.arange(24) < grid.asked[2, notes], 60, -1)
    found = examined(model, grid, cells)
    assert found.headline.startswith("It obeys 1 of 4")
    assert "As a side effect, “Number of notes” moves “Off-beat rhythm” by +" in found.sentence


def test_a_decoder_that_samples_is_said_to_and_no_change_is_put_down_to_its_latent(small_corpus):
    class Reseeded(Forgetful):
        def decode(self, latents):
            return np.random.default_rng(0).integers(60, 72, (len(latents), 24))

    own = open_model(Reseeded(), corpus=small_corpus, controls=[0, 1, 2, 3])
    findings = replace(own.findings, spread={"4/4": [1.0] * 27})
    found = examine_dimensions(own, findings, own.grid(BAR, 2), [])
    assert "decoder samples" in own.lesson and "decoder samples" in found.sentence
    assert "can change" not in found.sentence and not found.moves


def test_a_worst_cell_is_never_one_that_is_as_asked(model, grid):
    cells = grid.cells.copy()
    cells[:, :, -1] = BAR.array  # too few notes, whatever the model gave
    as_asked = verdicts.missed(measure(cells), grid.asked) == 0
    possible = ~verdicts.cases(model.space.names, grid.asked, COMMON_TIME).impossible
    worst = examined(model, grid, cells).worst
    for cell in (tuple(np.subtract(each.levels, 1)) for each in worst):
        assert possible[cell] and not as_asked[cell]
    # On two levels, every bar within the limits is within a level of every request.
    coarse = replace(grid, asked=grid.asked[:, [0, -1]])
    easy = examined(model, coarse, np.tile(BAR.array, (2, 2, 2, 2, 1)))
    assert len(worst) == 4 and easy.worst == [] and "an easy test" in easy.sentence


def test_an_attribute_that_hardly_varies_gets_no_score(model, grid, small_corpus):
    bars = usable_bars(read_corpus(small_corpus).tunes)[COMMON_TIME]
    notes = measure(bars.ticks, "density")[:, 0]
    test = bars.take(np.append(np.flatnonzero(notes == 7), notes.argmax()))
    findings = surveyed_on(model, {COMMON_TIME: bars.take(notes != 7)}, {COMMON_TIME: test})
    findings = Findings.from_data(json.loads(json.dumps(findings.as_data())))
    # As a compared model, it answers about attributes that are not its own controls.
    attributes = find_attributes(["contour", "range", "density", "register"])
    traces = examine_dimensions(model, findings, grid, attributes).traces
    assert [trace.excuse for trace in traces] == ["", "", TOO_LITTLE_VARIATION, ""]
    assert findings.probing.nearest["range"][0] == [1, pytest.approx(1, abs=0.05)]
    dimensions, fits = zip(*traces[1].nearest, strict=True)
    assert len(dimensions) == 3 and min(dimensions) > 3 and list(fits) == sorted(fits)[::-1]
    layers = examine_layers(model, findings, grid, attributes)
    assert [each.title for each in layers.charts] == ["Falling or rising", "Low to high", "Height"]
    assert layers.sentence.endswith(f"“Number of notes”: {TOO_LITTLE_VARIATION}.")
    assert "too few unseen bars" in examine_realism(findings).sentence


def test_with_no_unseen_bars_every_answer_says_so(model, grid, small_corpus):
    training = usable_bars(read_corpus(small_corpus).tunes)
    findings = surveyed_on(model, training, {})
    attributes = find_attributes(model.space.controls)
    assert "no unseen bars" in examine_layers(model, findings, grid, attributes).sentence
    assert (
        "no unseen bars" in examine_dimensions(model, findings, grid, attributes).traces[0].excuse
    )
    assert "no unseen bars" in examine_realism(findings).sentence
    assert "No bar of that corpus was left unseen" in examine_provenance(findings).sentence


def test_the_opening_table_does_not_praise_a_model_for_changing_little(model):
    def headline(unchanged):
        alone = dict.fromkeys(NATURALNESS, 0) | {"told_apart": 0.5, "typical_unchanged": unchanged}
        variations = replace(model.findings.variations, naturalness={"4/4": alone})
        return examine_realism(replace(model.findings, variations=variations)).headline

    assert headline(0) == "Told apart at 0.50, where 0.5 is ideal"
    assert headline(0.9) == "Told apart at 0.50, but 90% are the input unchanged"


def test_measures_of_takes_by_earlier_rules_are_not_shown(model):
    earlier = replace(model.findings.variations, belonging={"tunes_taken": 20, "bars_changed": 0.9})
    stale = examine_realism(replace(model.findings, variations=earlier))
    assert "takes" not in stale.sentence
    assert len(stale.tables) == 1 and "earlier version" in stale.notes[-1]
    for name in ("lsr.pt", "paper.pt", "plain.pt"):
        fresh = examine_realism(load_checkpoint(name).findings)
        assert len(fresh.tables) == 2 and "In takes of whole tunes" in fresh.sentence


def test_version_1_findings_keep_only_what_can_be_trusted(model, grid):
    controls, counts = ["syncopation", "contour", "density", "range"], np.ones((10,) * 4, int)
    counts[0] = 1000
    scores = [-0.06, 0.5, 0.5, 0.5]
    old = {
        **dict.fromkeys(["tunes", "seed", "warm_start", "copies"], 0),
        **{"collection": "bach", "training_bars": 400, "test_bars": 51, "curves": {}},
        **{"token_accuracy": 1, "bar_accuracy": 1, "leaks": scores},
        "spread": [1.0] * len(model.encode(BAR).vector),
        "explained": np.ones((4, 256)).tolist(),
        "probes": {kind: {"Gone": scores} for kind in ("trained", "untrained", "shuffled")},
        **{"concept_layer": "Gone", "concept_axes": np.eye(4, 9).tolist()},
        "concept_correlations": np.diag([1, 0.7, 0.8, 0.9]).tolist(),
    }
    findings = Findings.from_data(findings_of_version_1(old, controls, counts))
    attributes = find_attributes(["syncopation", "jump", "density", "range"])
    dimensions = examine_dimensions(model, findings, grid, attributes)
    assert [(trace.leak, trace.nearest, trace.excuse) for trace in dimensions.traces[:3]] == [
        (None, [], TOO_LITTLE_VARIATION),
        (None, [], "not measured when it was trained"),
        (0.5, [], ""),
    ]
    assert "version 0.1" in dimensions.notes[0] and "single tie" not in dimensions.sentence
    layers = examine_layers(model, findings, grid, attributes)
    assert [each.correlation for each in layers.concepts] == pytest.approx([0.8, 0.9])
    assert "version 0.1" in examine_realism(findings).sentence


def test_a_users_model_that_sits_the_bar_out_says_what_is_missing(model, small_corpus, tmp_path):
    (tmp_path / "waltz.abc").write_text("X:1\nM:3/4\nL:1/4\nK:D\nDFA|d2A|\n")
    own = open_model(Forgetful(), corpus=small_corpus)
    options = {"input": tmp_path / "waltz.abc", "steps": 2, "mp3": False, "jobs": 1}
    build(model, compare=own, out=tmp_path / "site", **options)
    found = {part: sentences[1] for part, sentences in answers(tmp_path / "site").items()}
    assert found["obedience"].startswith("It sits this bar out. This model knows only bars of 4/4")
    assert "of its 27 dimensions" in found["dimensions"]
    assert "points to no torch.nn.Module" in found["layers"]
    assert found["provenance"].startswith("We cannot know")
    page = (tmp_path / "site" / "report.html").read_text(encoding="utf-8")
    assert "directions found after training" in page and "secret" not in page.lower()
    theirs = re.findall(r'data-model="Forgetful">(.*?)(?:data-model|</details>)', page, re.S)
    assert "a copy of a bar of a private collection" in "".join(theirs)
    assert not re.search("training (bar|data)", "".join(theirs))


@pytest.fixture(scope="module")
def numbered(small_corpus, tmp_path_factory):
    """The paper's model and the plain one, with two of their dimensions on the pads."""
    folder = tmp_path_factory.mktemp("numbered")
    (folder / "tune.abc").write_text("X:1\nM:4/4\nL:1/8\nK:D\nz8|D2FA B2AF|\n")
    options = {"corpus": small_corpus, "controls": ["density", "register", 198, 17]}
    models = open_models([BUNDLED / "paper.pt", BUNDLED / "plain.pt"], device="cpu", **options)
    # A few tunes are enough to tell these figures from the stored ones.
    models = [
        replace(each, corpus=replace(each.corpus, tunes=each.corpus.tunes[:5])) for each in models
    ]
    site = {"input": folder / "tune.abc", "steps": 3, "mp3": False, "jobs": 1}
    build(models[0], compare=models[1], out=folder / "site", **site)
    return folder / "site", models


def test_a_numbered_control_is_that_dimension_of_every_model(numbered):
    site, (paper, plain) = numbered
    assert paper.space.names == plain.space.names and plain.space.dimensions == [198, 17]
    assert "regulariser" in paper.lesson and "Training tied no" in plain.lesson
    with (site / "cells.csv").open(encoding="utf-8") as file:
        rows = [row for row in csv.DictReader(file) if row["model"] == "plain"]
    bar = read_tune(site.parent / "tune.abc").bars[0]
    latent = plain.encode(bar)
    for row in rows[::7]:
        levels = {name: 4.5 * int(row[name]) - 3.5 for name in plain.space.names}
        if levels["density"] != 5.5:  # which lies between two whole numbers of notes
            notes = plain.decode(latent.with_levels(**levels)).notes
            assert float(row["measured_density"]) == len(notes)
    assert answers(site)["obedience"][1].count("Dimension 198 moves") == 1


def test_a_leak_is_read_from_the_dimensions_that_are_now_off_the_pads():
    model = open_model("plain.pt", controls=["density", "register", 198, 17], device="cpu")
    model = replace(model, corpus=replace(model.corpus, tunes=model.corpus.tunes[:60]))
    stored, found = model.findings.probing, surveyed(model).findings.probing
    assert (stored.left_out, found.left_out) == ([0, 1, 2, 3], [198, 17])
    assert found.leaks != stored.leaks and found.probes == stored.probes


def test_with_other_controls_the_report_measures_those(numbered):
    site, (paper, _) = numbered
    found, page = answers(site), (site / "report.html").read_text(encoding="utf-8")
    stored = next(iter(paper.findings.variations.naturalness.values()))["told_apart"]
    assert f"{stored:.2f}" not in found["realism"][0]
    assert "made from unseen bars of a private collection" in found["provenance"][0]
    assert "we cannot always tell" in page and "leaving out cells" not in page


def test_the_report_names_its_bar_and_gives_one_set_of_requests(numbered):
    site, (paper, _) = numbered
    page = (site / "report.html").read_text(encoding="utf-8")
    assert "tried on bar 2." in page and page.count("Asked of") == 1
    assert "Number of notes<br><code>density</code>" in page
    notes = [float(each) for each in re.findall(r"Level \d</th><td>(.*?)<", page)]
    assert notes == paper.space.at(COMMON_TIME).asked(3)[0].tolist()


def test_a_dimension_that_a_short_metre_lacks_can_go_on_a_pad_in_a_long_one(model, small_corpus):
    chosen = open_model(model, corpus=small_corpus, controls=["density", "range", 231, 17])
    latent = chosen.encode(BAR)
    low, high = (latent.with_levels(dimension_231=level).vector for level in (1, 10))
    assert np.flatnonzero(low != high).tolist() == [231]
    assert "only in 4/4, 5/4" in chosen.refusal(Bar.from_notes([(0, 6, 60)], "3/4"))


def test_levels_that_ask_for_less_recount_the_bars_and_keep_what_a_request_means(model):
    axes = model.space.at(COMMON_TIME)
    narrow = replace(axes, attribute_limits=axes.asked()[:, [0, 6]])
    moved = axes.asking_as(narrow, np.array([True, True, True, False]))
    assert (moved.asked() == narrow.asked()).all()
    assert moved.latent_levels()[:3, -1] == pytest.approx(axes.latent_levels()[:3, 6])
    assert (moved.latent_limits[3] == axes.latent_limits[3]).all()
    before, after = (each.attribute_density.sum((1, 2, 3)) for each in (axes, moved))
    assert after.sum() == before.sum() and after[:5].sum() == pytest.approx(
        before[:3].sum() + before[3] / 2, rel=0.05
    )
    assert (axes.asking_as(axes, np.ones(4, bool)).pad_density == axes.pad_density).all()


@pytest.mark.parametrize(
    ("values", "labels"),
    [([0.6, 17.8], "0 5 10 15 20"), ([-7, 3], "-10 -5 0 5"), ([0, 0], "0 0.5")],
)
def test_an_axis_has_round_ticks_that_hold_its_values(values, labels):
    assert " ".join(Axis.spanning("", values).ticks.values()) == labels


def test_neither_a_share_nor_a_score_is_rounded_to_perfection():
    shares = [0, 0.0001, 0.256, 0.9999, 1]
    assert list(map(percent, shares)) == ["0%", "under 0.1%", "25.6%", "over 99.9%", "100%"]
    assert list(map(coefficient, [0.9999, 1, -0.001, -0.06])) == ["0.99", "1.00", "0.00", "−0.06"]
