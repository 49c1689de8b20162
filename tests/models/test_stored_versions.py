"""Checkpoints that earlier releases stored. In version_2/ are the steered model of release 0.2.0
and the cells that it and the two bundled MeasureVAEs then decoded.

The files in version_1/ were trained by release 0.1.0, with narrow layers, and `cells.npz` is
what it decoded. Their limits were widened, so that even such weak networks vary the bar."""

import json
from pathlib import Path

import numpy as np
import pytest

from generator import Bar, LatentPadsError, load_checkpoint, train
from generator.models.checkpoint import load_tensors, save_checkpoint
from generator.models.sources import BUNDLED
from generator.music.context import Request
from generator.music.key import Key
from generator.music.metre import Metre

STORED = Path(__file__).with_name("version_1")


@pytest.mark.parametrize("recipe", ["steered", "paper", "plain"])
def test_it_decodes_the_same_cells_as_before_and_once_saved_again(recipe, tmp_path):
    before = np.load(STORED / "cells.npz")
    assert len(np.unique(before[recipe].reshape(-1, 24), axis=0)) > 50
    model = load_checkpoint(STORED / f"{recipe}.pt")
    save_checkpoint(model, tmp_path / "again.pt")
    for each in (model, load_checkpoint(tmp_path / "again.pt")):
        assert each.recipe == recipe and each.findings.origin.tunes == 1645
        # Version 1 knew no keys, so none may change a cell.
        bar = Bar.from_array(before["bar"], key=Key.parse("Eb"))
        assert (each.grid(bar, 5).cells == before[recipe]).all()


@pytest.mark.parametrize(
    ("recipe", "metre", "key"),
    [
        ("steered", "4/4", "D"),
        ("steered", "6/8", "Gm"),
        ("paper", "4/4", "D"),
        ("plain", "4/4", "D"),
    ],
)
def test_version_2_decodes_the_same_cells_in_any_context(recipe, metre, key, tmp_path):
    folder, name = STORED.with_name("version_2"), metre.replace("/", "-")
    before = np.load(folder / "cells.npz")
    path = folder / "steered.pt" if recipe == "steered" else BUNDLED / f"{recipe}.pt"
    assert load_tensors(path)["version"] == 2
    save_checkpoint(load_checkpoint(path), tmp_path / "again.pt")
    bar, alone = Request.of(Bar.from_array(before[f"bar {name}"], metre, key))
    placed = alone._replace(before=60, after=61, closing=6, harmony=(0b10010001,) * alone.heard)
    for each, context in ((path, alone), (tmp_path / "again.pt", placed)):
        cells = load_checkpoint(each).grid(Request(bar, context), 5).cells
        assert (cells == before[f"{recipe} {name}"]).all()


@pytest.mark.parametrize(
    "path",
    [
        *(BUNDLED / f"{name}.pt" for name in ("lsr", "paper", "plain")),
        STORED.with_name("version_2") / "steered.pt",
    ],
)
def test_every_stored_finding_is_read_into_its_part(path):
    stored = json.loads(load_tensors(path)["findings"])
    assert stored.pop("gaps") == {}
    read = load_checkpoint(path).findings.as_data()
    assert {name: read[name] for name in stored} == stored


def test_it_sits_out_other_metres():
    assert "only bars of 4/4" in load_checkpoint(STORED / "steered.pt").refusal(
        Bar.from_notes([], Metre(3, 4))
    )


def test_it_still_serves_as_a_starting_point(small_corpus, tmp_path):
    start = STORED / "plain.pt"
    model = train(tmp_path / "m.pt", corpus=small_corpus, start_from=start, steps=2)
    assert model.recipe == "steered" and model.findings.origin.inherited == ["oneills1850"]
    assert load_checkpoint(tmp_path / "m.pt").network.config.beat == 12


def test_it_cannot_become_a_measure_vae(small_corpus, tmp_path):
    with pytest.raises(LatentPadsError, match="Use --recipe steered, or --start-from paper"):
        train(
            tmp_path / "m.pt", corpus=small_corpus, recipe="paper", start_from=STORED / "paper.pt"
        )
