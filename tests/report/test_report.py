import html
import re

import pytest
import torch

from generator import build, load_checkpoint
from generator.models.checkpoint import save_checkpoint
from generator.report.charts import Axis
from generator.words import percent


def answers(site):
    page = (site / "report.html").read_text(encoding="utf-8")
    return [html.unescape(text) for text in re.findall(r'class="answer">(.*?)</p>', page)]


def report_on_rewired(wiring, folder):
    """Plant a fault in the weights: the decoder reads its four controls through `wiring`."""
    model = load_checkpoint("lsr.pt", device="cpu")
    sketcher = model.network.decoder.sketcher
    with torch.no_grad():
        for layer in (sketcher.read_controls[0], sketcher.plan):
            layer.weight[:, :4] = layer.weight[:, :4] @ wiring
    save_checkpoint(model, folder / "faulty.pt")
    build(folder / "faulty.pt", out=folder / "site", steps=5, mp3=False, jobs=1)
    return answers(folder / "site")[0]


def test_the_bundled_models_are_told_apart(built_site):
    obeys, ignores, *others = answers(built_site)
    assert obeys.startswith("All four controls obey")
    assert "does almost nothing" in ignores
    assert len(others) == 6 and all(re.search(r"\d", sentence) for sentence in others)


def test_a_reversed_control_is_exposed(tmp_path):
    answer = report_on_rewired(torch.diag(torch.tensor([1.0, 1, -1, 1])), tmp_path)
    assert "The density control is reversed" in answer
    assert "It obeys complexity, range and jump" in answer


def test_two_swapped_controls_are_exposed(tmp_path):
    answer = report_on_rewired(torch.eye(4)[[0, 3, 2, 1]], tmp_path)
    assert "The range and jump controls are swapped" in answer
    assert "It obeys complexity and density" in answer


@pytest.mark.parametrize(
    ("values", "labels"),
    [([0.6, 17.8], "0 5 10 15 20"), ([-7, 3], "-10 -5 0 5"), ([0, 0], "0 0.5")],
)
def test_an_axis_has_round_ticks_that_hold_its_values(values, labels):
    assert " ".join(Axis.spanning("", values).ticks.values()) == labels


def test_a_share_is_not_rounded_to_all_or_nothing():
    shares = [0, 0.0001, 0.256, 0.9999, 1]
    assert list(map(percent, shares)) == ["0%", "under 0.1%", "25.6%", "over 99.9%", "100%"]
