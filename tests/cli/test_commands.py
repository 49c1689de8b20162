import json
import subprocess
import sys
from unittest.mock import Mock

import pytest
import torch

from generator.cli import main
from generator.pipeline.build import DEFAULT_TUNE
from tests.running import ROOT, contents, run

NO_GPU = pytest.mark.skipif(torch.cuda.is_available(), reason="This machine has a GPU.")


@pytest.fixture
def run_here(tmp_path, monkeypatch, capfd, recwarn):
    """The command's exit code and output, with no new process to import torch again."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("generator.cli._stop_cleanly_on", lambda *_: None)
    monkeypatch.setattr("generator.cli.gc", Mock())

    def run_here(*arguments):
        monkeypatch.setattr(sys, "argv", ["latent-pads", *arguments])
        with pytest.raises(SystemExit) as stop:
            main()
        assert not [each for each in recwarn if each.category is UserWarning]
        return stop.value.code, capfd.readouterr()

    return run_here


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("build --checkpoint missing.pt", "missing.pt does not exist"),
        ("build --checkpoint junk", "only files made by `train` load"),
        ("build --checkpoint foreign.pt", "only files made by `train` load"),
        ("build --input junk", "not MIDI"),
        pytest.param("build --device cuda", "no GPU", marks=NO_GPU),
        ("build --steps 100", "--steps must be a whole number from 2 to 24, not 100"),
        ("build --steps 24 --bars 2 --render-all", "the limit is 1,500,000"),
        ("build --steps 24 --bars all" + " --compare lsr.pt" * 3, "the limit is 10,000,000"),
        ("build --bars some", "--bars must be a whole number from 1 up or 'all'"),
        ("build --metre waltz", "like 3/4"),
        ("build --key H", "not a key"),
        ("build --model missing.py", "missing.py does not exist"),
        ("build --model junk --checkpoint paper.pt", "not both"),
        ("build --tempo nan", "tempo must be"),
        ("build --input=", "--input must be a path"),
        pytest.param(f"build --checkpoint {'x' * 300}", "does not exist", id="long name"),
        ("build --instrument kazoo", "piano, fiddle, flute"),
        ("build --soundfont missing.sf2", "missing.sf2 does not exist"),
        ("build --out .", "no build wrote"),
        ("build --out junk", "not a folder"),
        ("build --compare plain.pt --no-compare", "not both"),
        ("build --attributes junk", "Running junk failed"),
        ("build --colour red", "No such option"),
        ("train", "--out"),
        ("train --out junk", "already exists"),
        ("train --out new.pt --controls range,jump", "four different controls"),
        ("evaluate --checkpoint junk", "only files made by `train` load"),
        ("vary junk --out new.mid --move density", "like density=+2"),
        (
            "vary junk --out new.mid --move density=10",
            "--move must be a number from -9 to 9, not 10",
        ),
        ("vary junk --out new.mid --instrument kazoo", "flute, or any General MIDI program"),
        ("vary junk --out nowhere/new.mid", "no folder nowhere"),
        ("figures --out junk/new", "junk is not a writable folder"),
        ("build --out junk/new", "junk is not a writable folder"),
        ("vary junk --out new.mid --only 2,x", "--only must be a whole number"),
        ("figures --out new --format gif", "pdf"),
        ("inspect missing.mid", "no such file"),
    ],
)
def test_bad_input_gets_one_line_and_writes_nothing(command, cause, tmp_path, run_here):
    (tmp_path / "junk").write_text("neither music nor a model")
    torch.save({"weight": torch.zeros(2)}, tmp_path / "foreign.pt")
    before = contents(tmp_path)
    code, printed = run_here(*command.split())
    assert code != 0 and printed.out == ""
    (line,) = printed.err.splitlines()
    assert cause in line
    assert contents(tmp_path) == before and len(list(tmp_path.iterdir())) == 2


@pytest.mark.parametrize(
    ("command", "remark"),
    [
        ("vary a.abc --out b.abc --move density=0", "--move changes nothing"),
        ("vary a.abc --out b.abc --amount 0 --only 1 --seed 2", "--seed and --only change nothing"),
        ("vary a.abc --out b.abc --take written --checkpoint paper.pt", "--checkpoint changes"),
        ("vary a.abc --out b.abc --amount 0 --no-repeats", "--no-repeats changes nothing"),
        ("vary a.abc --out b.mid --amount 0 --no-repeats", None),
        ("vary a.abc --out b.abc --corpus bach", "--corpus changes nothing"),
        ("vary a.abc --out b.abc --only 1 --seed 1 --device cpu", None),
        ("figures --out new --format svg --steps 2 --corpus bach", "--corpus changes nothing"),
        ("build --steps 2 --no-compare --no-mp3 --jobs 1 --render-all", "--render-all changes"),
    ],
)
def test_an_option_that_can_have_no_effect_gets_a_remark(command, remark, tmp_path, run_here):
    (tmp_path / "a.abc").write_text("X:1\nM:4/4\nL:1/8\nK:G\nGABc dBGB|cBAG FGAF|G8|]\n")
    code, printed = run_here(*command.split())
    assert code == 0
    assert remark in printed.err if remark else "nothing here" not in printed.err


def test_a_title_that_the_terminal_cannot_show_is_no_error(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "cp1252")
    (tmp_path / "tune.abc").write_text("X:1\nT:Řeka\nK:C\nC8|\n", encoding="utf-8")
    assert run("inspect", tmp_path / "tune.abc").stdout.startswith("?eka")


def test_an_attributes_file_can_import_its_neighbours_and_print_beside_json(tmp_path):
    (tmp_path / "counting.py").write_text("def notes_twice(bar):\n    return 2 * len(bar.notes)\n")
    code = "import counting, generator\ngenerator.attribute(counting.notes_twice)\nprint('Ready')\n"
    (tmp_path / "mine.py").write_text(code)
    printed = run("inspect", DEFAULT_TUNE, "--json", "--attributes", tmp_path / "mine.py").stdout
    assert json.loads(printed)["bars"][0]["attributes"]["notes_twice"] == 12


def test_inspect_prints_onsets_and_attributes_as_json():
    printed = json.loads(run("inspect", DEFAULT_TUNE, "--bar", 2, "--json").stdout)
    (bar,) = printed["bars"]
    assert (bar["number"], bar["onsets"]) == (2, [[0, 62], [6, 62], [12, 67]])
    expected = {"complexity": 1.12, "range": 5, "density": 3, "jump": 2.5}
    assert expected.items() <= bar["attributes"].items()
    assert printed["changes"] == []


@pytest.mark.parametrize(
    "arguments", [["--help"], ["inspect", DEFAULT_TUNE], ["build", "--steps", "1"]]
)
def test_quick_commands_import_neither_torch_nor_music21(arguments):
    command = [sys.executable, "-X", "importtime", "-m", "generator", *arguments]
    log = subprocess.run(command, capture_output=True, text=True, cwd=ROOT).stderr
    imported = {line.rpartition("|")[2].strip() for line in log.splitlines()}
    assert "click" in imported and not imported & {"torch", "music21"}


def test_render_workers_need_no_torch():
    code = "import sys, generator.render.renderer; assert 'torch' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True, cwd=ROOT)
