import re
import shutil
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
import pretty_midi
import pytest
import torch

from generator import Bar, LatentPadsError, build, load_checkpoint, read_tune
from generator.models.checkpoint import save_checkpoint
from generator.models.locate import BUNDLED
from generator.pipeline.build import DEFAULT_TUNE
from tests.browser import require
from tests.hearing import between, decode_mp3, pitch_of
from tests.running import BEAT_OF_TICK, cells, contents, midi_notes

CONTROLS = ["complexity", "range", "density", "jump"]
QUICK = {"steps": 2, "jobs": 1}


def levels(row):
    return tuple(int(row[name]) for name in CONTROLS)


def test_the_index_has_a_row_for_every_cell_and_every_file_exists(built_site):
    rows = cells(built_site)
    assert list(rows[0]) == ["model", "bar", *CONTROLS, "midi", "mp3", "png"]
    expected = product(["lsr", "plain"], ["1"], product(range(1, 11), repeat=4))
    assert [(row["model"], row["bar"], levels(row)) for row in rows] == list(expected)
    paths = {row[medium] for row in rows for medium in ("midi", "mp3", "png")}
    assert all((built_site / path).stat().st_size > 50 for path in paths)


@pytest.mark.parametrize("name", ["lsr", "plain"])
def test_a_cells_midi_is_what_the_decoder_gave(built_site, name):
    decoded = load_checkpoint(f"{name}.pt").grid(read_tune(DEFAULT_TUNE).bars[0]).cells
    rows = [row for row in cells(built_site) if row["model"] == name]
    for row in rows[::37]:
        bar = Bar.from_array(decoded[tuple(level - 1 for level in levels(row))])
        assert midi_notes(built_site / row["midi"]) == bar.notes
    assert len({row["midi"] for row in rows}) == len(np.unique(decoded.reshape(-1, 24), axis=0))


def test_a_cells_mp3_has_the_right_pitches_at_the_right_times(built_site):
    heard = 0
    for row in cells(built_site)[:10_000:331]:
        sound = decode_mp3((built_site / row["mp3"]).read_bytes())
        assert np.abs(sound).max() < 1
        for start, end, pitch in midi_notes(built_site / row["midi"]):
            begins, ends = BEAT_OF_TICK[start] / 2, BEAT_OF_TICK[end] / 2
            if ends - begins > 0.12:
                assert pitch_of(between(sound, begins + 0.06, ends)) == pitch
                heard += 1
    assert heard > 200


def test_the_site_holds_no_path_from_this_machine_and_names_no_other_host(built_site):
    for path in [*built_site.glob("*.html"), *built_site.glob("assets/*")]:
        text = path.read_text(encoding="utf-8").replace("http://www.w3.org/2000/svg", "")
        assert not re.search(r"https?://|(href|src)=\"/", text)
        assert str(BUNDLED.parent) not in text and str(built_site) not in text


def test_the_bytes_are_the_same_whatever_the_number_of_jobs(tmp_path):
    for jobs in (1, 3):
        build(out=tmp_path / str(jobs), steps=4, jobs=jobs)
    assert contents(tmp_path / "1") == contents(tmp_path / "3")


def test_a_new_title_renders_no_bar_again(tmp_path):
    first = build(out=tmp_path, **QUICK)
    stamps = {path: path.stat().st_mtime_ns for path in tmp_path.glob("*/*/*")}
    second = build(out=tmp_path, title="Another title", **QUICK)
    assert (first.rendered_bars, second.rendered_bars) == (first.distinct_bars, 0)
    assert stamps == {path: path.stat().st_mtime_ns for path in tmp_path.glob("*/*/*")}
    assert "Another title" in second.index.read_text(encoding="utf-8")


@pytest.mark.parametrize(
    "change",
    [
        {"tempo": 121},
        {"instrument": "flute"},
        {"bar": 2},
        {"checkpoint": "plain.pt"},
        {"mp3": False},
    ],
    ids=str,
)
def test_a_changed_build_reuses_no_name_for_other_content(tmp_path, change):
    build(out=tmp_path / "again", **QUICK)
    before = contents(tmp_path / "again")
    for folder in ("again", "fresh"):
        build(out=tmp_path / folder, **QUICK, **change)
    after = contents(tmp_path / "again")
    assert after == contents(tmp_path / "fresh") != before
    renewed = {name for name in before.keys() & after.keys() if before[name] != after[name]}
    assert renewed <= {"index.html", "report.html", "cells.csv", ".latent-pads/files.txt"}


def test_several_bars_of_a_bass_line_in_six_eight_with_no_mp3(tmp_path):
    tune = tmp_path / "bass.abc"
    tune.write_text("X:1\nM:6/8\nL:1/8\nQ:3/8=90\nK:C\nC,,3 E,,3|G,,6|z6|z6|C,3 D,3|E,6|\n")
    build(input=tune, bars=3, mp3=False, compare=False, out=tmp_path / "site", **QUICK)
    rows = cells(tmp_path / "site")
    assert [row["bar"] for row in rows] == list("1" * 16 + "2" * 16 + "3" * 16)
    assert {row["mp3"] for row in rows} == {""} and not list(tmp_path.rglob("*.mp3"))
    notes = [note for row in rows[:16] for note in midi_notes(tmp_path / "site" / row["midi"], 90)]
    assert max(pitch for *_, pitch in notes) <= 60


def test_a_soundfont_supplies_any_of_its_instruments(tmp_path):
    require(shutil.which("fluidsynth"), "Install FluidSynth.")
    font = Path(pretty_midi.__file__).with_name("TimGM6mb.sf2")
    build(out=tmp_path, soundfont=font, instrument="72", **QUICK)
    row = cells(tmp_path)[-1]  # the plain model's, which is the input
    assert pretty_midi.PrettyMIDI(str(tmp_path / row["midi"])).instruments[0].program == 71
    assert pitch_of(between(decode_mp3((tmp_path / row["mp3"]).read_bytes()), 1.1, 1.4)) == 64


def test_two_models_with_one_name_are_told_apart_and_stay_text(tmp_path):
    for folder in "ab":
        (tmp_path / folder).mkdir()
        shutil.copy(BUNDLED / "lsr.pt", tmp_path / folder / "=1+1.pt")
    build(tmp_path / "a/=1+1.pt", compare=tmp_path / "b/=1+1.pt", out=tmp_path / "site", **QUICK)
    assert {row["model"] for row in cells(tmp_path / "site")} == {"'=1+1", "'=1+1-2"}


def test_a_model_with_other_controls_cannot_share_the_pads(model, tmp_path):
    space = replace(model.space, controls=("contour", "range", "density", "jump"))
    save_checkpoint(replace(model, space=space), tmp_path / "other.pt")
    with pytest.raises(LatentPadsError, match="cannot share"):
        build(compare=tmp_path / "other.pt", out=tmp_path / "site", **QUICK)


def test_a_bar_that_the_model_gets_wrong_is_shown_both_ways(tmp_path, capsys):
    broken = load_checkpoint("lsr.pt")
    torch.nn.init.zeros_(broken.network.encoder.tick_latent.weight)
    save_checkpoint(broken, tmp_path / "broken.pt")
    build(tmp_path / "broken.pt", out=tmp_path / "site", **QUICK)
    assert re.search(r"(?s)not reproduce bar 1.*B4 \|.*model's copy", capsys.readouterr().err)


def test_a_site_too_big_for_pages_is_pointed_out_before_rendering(tmp_path, capsys, monkeypatch):
    def stop(root):
        raise InterruptedError

    monkeypatch.setattr("generator.pipeline.build.open_folder", stop)
    with pytest.raises(InterruptedError):
        build(out=tmp_path, tempo=20, bars=3, compare=False, jobs=1)
    assert "GitHub Pages" in capsys.readouterr().err
