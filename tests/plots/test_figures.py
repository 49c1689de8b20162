"""The figures' numbers, against the model's own bars."""

import csv
import re
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from matplotlib.text import Text
from scipy import stats

from generator import LatentPadsError, figures, measure, read_tune
from generator.music.bar import Bar, tick_times

CONTROLS = ["complexity", "range", "density", "jump"]
NAMES = ["pads", "asked-delivered", "effects", *(f"rolls-{name}" for name in CONTROLS)]


@pytest.fixture(scope="module")
def drawn(model, tmp_path_factory):
    folder = tmp_path_factory.mktemp("figures")
    tune = folder / "jig.abc"
    tune.write_text("X:1\nM:6/8\nL:1/8\nK:D\nDFA dAF|GBd gdB|\n")
    paths = figures(model, out=folder / "new", format="svg", input=tune, bar=2, steps=4)
    return paths, model.grid(read_tune(tune, bar=2).view.slots[0].request, 4)


def table(drawn, name):
    with (drawn[0][0].parent / f"{name}.csv").open() as file:
        return list(csv.DictReader(file))


def test_each_figure_has_its_numbers_and_readable_labels(drawn):
    paths, _ = drawn
    assert [path.name for path in paths] == [f"{n}.{end}" for n in NAMES for end in ("svg", "csv")]
    labels = re.findall(r"<!-- (.*?) -->", paths[0].read_text(encoding="utf-8"))
    assert {"a) Training bars", "f) Average interval jump", "Note range (semitones)", "100"} <= {
        *labels
    }


def test_the_maps_count_the_training_bars_and_measure_the_surfaces(drawn, model):
    rows, grid = table(drawn, "pads"), drawn[1]
    counted = [int(row["value"]) for row in rows if row["panel"] == "d"]
    assert counted == model.space.at(grid.metre).pad_density[1].ravel().tolist()
    notes = [row for row in rows if row["panel"] == "e"]
    assert len(notes) == 16
    for row in notes:
        bar = grid.surfaces[1, int(row["x_level"]) - 1, int(row["y_level"]) - 1]
        assert (row["measure"], float(row["value"])) == ("density", (bar >= 0).sum())


def test_asked_against_delivered_and_the_effects_come_from_the_cells(drawn):
    grid = drawn[1]
    notes = (grid.cells >= 0).sum(-1)
    rows = [row for row in table(drawn, "asked-delivered") if row["control"] == "density"]
    assert [float(row["mean"]) for row in rows] == pytest.approx(notes.mean((0, 1, 3)))
    rank = stats.spearmanr(np.indices(notes.shape)[2].ravel(), notes.ravel())[0]
    assert float(rows[0]["rank_correlation"]) == pytest.approx(rank)
    effect = (notes[-1] - notes[0]).mean() / np.ptp(grid.asked[2])
    assert float(table(drawn, "effects")[0]["density"]) == pytest.approx(effect)


def test_a_strips_notes_give_the_values_printed_under_them(drawn):
    rows, metre = table(drawn, "rolls-range"), drawn[1].metre
    tick = tick_times(metre).index
    for level in "1234":
        own = [row for row in rows if row["level"] == level]
        spans = [(float(row["start"]), float(row["length"]), int(row["pitch"])) for row in own]
        bar = Bar.from_notes([(tick(at), tick(at + span), p) for at, span, p in spans], metre)
        assert measure(bar, "range")[0] == float(own[0]["gave"])


def test_an_unknown_format_is_refused_and_nothing_is_written(tmp_path):
    with pytest.raises(LatentPadsError, match="format must be 'pdf', 'svg' or 'png'"):
        figures(out=tmp_path / "new", format="jpg")
    assert not (tmp_path / "new").exists()


def test_a_build_imports_neither_matplotlib_nor_scikit_learn():
    code = (
        "import sys, generator.report.page, generator.models.controls, generator.pipeline.build;"
        "sys.exit(bool({'matplotlib', 'sklearn'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_compared_models_are_side_by_side_with_their_names_and_no_sentence(model, tmp_path):
    named = replace(model, name="=$1 or $_")
    drawn = figures(named, compare="plain.pt", steps=2)
    assert list(drawn) == NAMES
    for figure in drawn.values():
        assert [panel.get_suptitle() for panel in figure.subfigs] == ["=$1 or $_", "plain"]
        texts = [text.get_text() for text in figure.findobj(Text)]
        assert max(len(text.split()) for text in texts) <= 6
        assert not any("Off-beat" in text or text.endswith(".") for text in texts)
    ours, plain = (panel.axes[0] for panel in drawn["effects"].subfigs)
    assert ours.get_yticklabels()[0].get_text() == "Rhythmic complexity"
    assert plain.get_yticklabels()[0].get_text() == "Dimension 0"
    targets = [panel.axes[2].lines[1].get_xdata() for panel in drawn["asked-delivered"].subfigs]
    assert targets[0].tolist() == targets[1].tolist()
    drawn["effects"].savefig(tmp_path / "effects.pdf")
    assert b"/Type3" not in (tmp_path / "effects.pdf").read_bytes()
