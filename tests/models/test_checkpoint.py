import json
import os
import shutil

import pytest
import torch

from generator import LatentPadsError, load_checkpoint
from generator.models.checkpoint import save_checkpoint
from generator.models.sources import BUNDLED, locate_checkpoint

GOOD = BUNDLED / "lsr.pt"


@pytest.mark.parametrize("name", ["lsr.pt", "paper.pt", "plain.pt"])
def test_a_bundled_model_is_small_and_saves_back_to_the_same_content(name, tmp_path):
    assert (BUNDLED / name).stat().st_size < 5e6
    save_checkpoint(load_checkpoint(name), tmp_path / "copy.pt")
    original, copy = (torch.load(path) for path in (BUNDLED / name, tmp_path / "copy.pt"))
    original |= {"version": 3, "config": copy["config"] | original["config"]}
    assert original.keys() == copy.keys()
    for key, value in original.items():
        if key in ("weights", "axes"):
            torch.testing.assert_close(copy[key], value, rtol=0, atol=0)
        elif key == "findings":  # `gaps` held sentences, which the report now words itself.
            assert json.loads(copy[key]) | {"gaps": {}} == json.loads(value)
        else:
            assert copy[key] == value


def test_a_file_in_the_current_folder_wins_over_the_bundled_one(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert locate_checkpoint("lsr.pt") == GOOD
    for missing in ("./lsr.pt", "models/lsr.pt", "other.pt"):
        with pytest.raises(LatentPadsError, match="does not exist"):
            locate_checkpoint(missing)
    shutil.copy(BUNDLED / "plain.pt", "lsr.pt")
    assert load_checkpoint("lsr.pt").recipe == "plain"


def flip_a_weight(path):
    data = bytearray(GOOD.read_bytes())
    data[len(data) // 2] ^= 1
    path.write_bytes(data)


def flatten_the_limits(path):
    content = torch.load(GOOD)
    content["axes"]["4/4"]["latent_limits"].zero_()
    torch.save(content, path)


def edited(**changes):
    return lambda path: torch.save({**torch.load(GOOD), **changes}, path)


@pytest.mark.parametrize(
    "write",
    [
        lambda path: path.write_bytes(b""),
        lambda path: path.write_bytes(GOOD.read_bytes()[:100_000]),
        lambda path: torch.save(torch.nn.Linear(2, 2).state_dict(), path),
        lambda path: torch.save(torch.zeros(3), path),
        flip_a_weight,
        edited(weights={}),
        edited(recipe="other"),
        edited(controls=["range"]),
        edited(network="MeasureVAE"),
        edited(axes={}),
        flatten_the_limits,
    ],
)
def test_a_damaged_or_foreign_file_is_refused(write, tmp_path):
    write(tmp_path / "model.pt")
    with pytest.raises(LatentPadsError, match="only files made by `train` load"):
        load_checkpoint(tmp_path / "model.pt")


def test_loading_runs_no_code_from_the_file(tmp_path):
    class MakesAFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "made"),)

    torch.save(MakesAFolder(), tmp_path / "model.pt")
    with pytest.raises(LatentPadsError):
        load_checkpoint(tmp_path / "model.pt")
    assert not (tmp_path / "made").exists()


def test_a_newer_format_asks_for_an_upgrade(tmp_path):
    edited(version=99)(tmp_path / "model.pt")
    with pytest.raises(LatentPadsError, match="newer"):
        load_checkpoint(tmp_path / "model.pt")
