"""The files in version_1/ were trained by release 0.1.0, with narrow layers, and `cells.npz` is
what it decoded. Their limits were widened, so that even such weak networks vary the bar."""

from pathlib import Path

import numpy as np
import pytest

from generator import Bar, LatentPadsError, load_checkpoint, train
from generator.models.checkpoint import save_checkpoint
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
        assert each.recipe == recipe and each.findings.tunes == 1645
        # Version 1 knew no keys, so none may change a cell.
        bar = Bar.from_array(before["bar"], key=Key.parse("Eb"))
        assert (each.grid(bar, 5).cells == before[recipe]).all()


def test_it_sits_out_other_metres():
    assert "only bars of 4/4" in load_checkpoint(STORED / "steered.pt").refusal(
        Bar.from_notes([], Metre(3, 4))
    )


def test_it_still_serves_as_a_starting_point(small_corpus, tmp_path):
    start = STORED / "plain.pt"
    model = train(tmp_path / "m.pt", corpus=small_corpus, start_from=start, steps=2)
    assert model.recipe == "steered" and model.findings.inherited == ["oneills1850"]
    assert load_checkpoint(tmp_path / "m.pt").network.config.beat == 12


def test_it_cannot_become_a_measure_vae(small_corpus, tmp_path):
    with pytest.raises(LatentPadsError, match="Use --recipe steered, or --start-from paper"):
        train(
            tmp_path / "m.pt", corpus=small_corpus, recipe="paper", start_from=STORED / "paper.pt"
        )
