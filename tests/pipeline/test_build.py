import re
import shutil
from itertools import product
from pathlib import Path

import mido
import numpy as np
import pretty_midi
import pytest
import torch

from generator import Bar, LatentPadsError, build, load_checkpoint, measure, read_tune
from generator.models.model import Model
from generator.models.sources import BUNDLED
from generator.pipeline.build import DEFAULT_TUNE
from generator.pipeline.models import open_models
from generator.site.wording import PAPER
from tests.browser import require
from tests.hearing import between, decode_mp3, pitch_of
from tests.running import BEAT_OF_TICK, ROOT, cells, contents, midi_notes

CONTROLS = ["complexity", "range", "density", "jump"]
MEASURED = [f"measured_{name}" for name in CONTROLS]
LEDGER = [".latent-pads/files.txt", ".latent-pads/checksums.txt"]
QUICK = {"steps": 2, "jobs": 1, "compare": False}


@pytest.fixture(scope="module")
def small_site(tmp_path_factory):
    return build(out=tmp_path_factory.mktemp("small"), **QUICK).index.parent


def spelled_notes(row):
    """(start tick, end tick, pitch), read from the `notes` column as docs/output.md says."""
    notes, now = [], 0
    for word in row["notes"].split(" "):
        name, ticks = word.split(":")
        if name != "r":
            notes.append((now, now + int(ticks), pretty_midi.note_name_to_number(name)))
        now += int(ticks)
    return notes


def abc(folder, music, header="M:4/4\nK:C", name="tune.abc"):
    (folder / name).write_text(f"X:1\nL:1/8\n{header}\n{music}\n")
    return folder / name


def levels(row):
    return tuple(int(row[name]) for name in CONTROLS)


def test_the_index_has_a_row_for_every_cell_and_every_file_exists(built_site):
    rows = cells(built_site)
    assert list(rows[0]) == ["model", "bar", *CONTROLS, "midi", "mp3", "png", "notes", *MEASURED]
    expected = product(["lsr", "paper", "plain"], ["1"], product(range(1, 11), repeat=4))
    assert [(row["model"], row["bar"], levels(row)) for row in rows] == list(expected)
    paths = {row[medium] for row in rows for medium in ("midi", "mp3", "png")}
    assert all((built_site / path).stat().st_size > 50 for path in paths)


@pytest.mark.parametrize("name", ["lsr", "paper", "plain"])
def test_a_cells_midi_is_what_the_decoder_gave(built_site, name):
    model = open_models(["lsr.pt", f"{name}.pt"], corpus=None, controls=None, device="cpu")[1]
    decoded = model.grid(read_tune(DEFAULT_TUNE).view.slots[0].request).cells
    rows = [row for row in cells(built_site) if row["model"] == name]
    for row in rows[::37]:
        bar = Bar.from_array(decoded[tuple(level - 1 for level in levels(row))])
        assert midi_notes(built_site / row["midi"]) == bar.notes
    assert len({row["midi"] for row in rows}) == len(np.unique(decoded.reshape(-1, 24), axis=0))


def test_a_rows_notes_and_measures_are_those_of_its_midi_file(built_site):
    for row in cells(built_site)[::101]:
        notes = midi_notes(built_site / row["midi"])
        assert spelled_notes(row) == notes
        pitches = [pitch for *_, pitch in notes]
        assert float(row["measured_density"]) == len(pitches)
        if len(pitches) > 1:
            assert float(row["measured_range"]) == np.ptp(pitches)
            jump = np.abs(np.diff(pitches)).mean()
            assert float(row["measured_jump"]) == pytest.approx(jump, abs=1e-4)


def test_the_default_site_is_within_its_size_and_carries_the_recordings_licence(built_site):
    assert sum(file.stat().st_size for file in built_site.rglob("*") if file.is_file()) < 175e6
    notice = (built_site / "NOTICE.txt").read_text(encoding="utf-8")
    assert (ROOT / "LICENSE").read_text(encoding="utf-8") in notice
    assert "Frank Wen" in notice and "Permission is hereby granted" in notice
    assert 'href="NOTICE.txt"' in (built_site / "index.html").read_text(encoding="utf-8")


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
        text = text.replace(PAPER["url"], "")  # a link for the visitor to follow
        assert not re.search(r"https?://|(href|src)=\"/", text)
        assert str(BUNDLED.parent) not in text and str(built_site) not in text


def test_the_bytes_are_the_same_whatever_the_number_of_jobs(tmp_path):
    for jobs in (1, 3):
        build(out=tmp_path / str(jobs), steps=5, compare=False, jobs=jobs)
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
        {"key": "Em"},
        {"checkpoint": "plain.pt"},
        {"mp3": False},
    ],
    ids=str,
)
def test_a_changed_build_reuses_no_name_for_other_content(small_site, tmp_path, change):
    before = contents(shutil.copytree(small_site, tmp_path / "again"))
    for folder in ("again", "fresh"):
        build(out=tmp_path / folder, **QUICK, **change)
    after = contents(tmp_path / "again")
    assert after == contents(tmp_path / "fresh") != before
    renewed = {name for name in before.keys() & after.keys() if before[name] != after[name]}
    assert renewed <= {"index.html", "report.html", "cells.csv", *LEDGER}


def test_an_emptied_or_altered_file_is_not_reused(small_site, tmp_path):
    shutil.copytree(small_site, tmp_path, dirs_exist_ok=True)
    whole, row = contents(tmp_path), cells(tmp_path)[0]
    for path in [tmp_path / row["midi"], *tmp_path.glob("assets/*")]:
        path.write_bytes(b"")
    (tmp_path / row["mp3"]).write_bytes(whole[row["mp3"]][::-1])
    assert build(out=tmp_path, **QUICK).rendered_bars == 1
    assert contents(tmp_path) == whole | {f"edited-1/{row['mp3']}": whole[row["mp3"]][::-1]}


def test_a_rebuild_from_one_of_its_cells_keeps_that_and_an_edited_table(small_site, tmp_path):
    shutil.copytree(small_site, tmp_path, dirs_exist_ok=True)
    cell = tmp_path / cells(tmp_path)[5]["midi"]
    notes = cell.read_bytes()
    (tmp_path / "cells.csv").write_text("my ratings")
    build(input=cell, out=tmp_path, tempo=90, **QUICK)
    assert cell.read_bytes() == notes and cells(tmp_path)
    assert contents(tmp_path / "edited-1") == {"cells.csv": b"my ratings"}


def test_a_bass_line_in_six_eight_is_varied_bar_by_bar_and_four_beat_models_sit_out(
    tmp_path, capsys
):
    tune = abc(tmp_path, "C,,3 E,,3|G,,6|z6|C,3 D,3|E,6|", "M:6/8\nQ:3/8=90\nK:C")
    build(input=tune, bar=2, bars=3, mp3=False, out=tmp_path / "site", steps=2, jobs=1)
    rows = cells(tmp_path / "site")
    assert [(row["model"], row["bar"]) for row in rows] == [("lsr", "2")] * 16 + [("lsr", "4")] * 16
    assert "paper sits out bars 2, 4" in capsys.readouterr().err
    assert {row["mp3"] for row in rows} == {""} and not list(tmp_path.rglob("*.mp3"))
    for row in rows[:16]:
        midi = pretty_midi.PrettyMIDI(str(tmp_path / "site" / row["midi"]))
        assert midi.time_signature_changes[0].denominator == 8
        # At 90 dotted quarters a minute, a tick is a ninth of a second.
        heard = [(9 * note.start, 9 * note.end, note.pitch) for note in midi.instruments[0].notes]
        assert np.allclose(heard, spelled_notes(row), atol=1e-3)
        assert max(pitch for *_, pitch in heard) <= 72


def test_a_four_beat_main_model_is_given_a_whole_pair_of_short_bars(tmp_path, capsys):
    tune = abc(tmp_path, "CDE FGA|GFE D3|C6|", "M:6/8\nK:C")
    build("paper.pt", input=tune, mp3=False, out=tmp_path / "site", **QUICK)
    assert "Bar 2 was read too" in capsys.readouterr().err
    row = cells(tmp_path / "site")[0]
    assert mido.MidiFile(tmp_path / "site" / row["midi"]).length == pytest.approx(2, abs=1e-3)


def test_only_the_first_bar_gets_files_unless_all_are_asked_for(tmp_path, monkeypatch):
    decoded, decode = [], Model.grid
    monkeypatch.setattr(
        Model, "grid", lambda self, bar, steps: decoded.append(bar) or decode(self, bar, steps)
    )
    tune = abc(tmp_path, 'G|C2E2 G4|"F"FEDC D4|C2E2 G4|[M:11/8]C11|[M:4/4][K:F]C2E2 G4|')
    options = {"input": tune, "bars": "all", **QUICK}
    assert build(out=tmp_path / "first", **options).cells == 4 * 16
    assert len(decoded) == 4  # bars 3 and 5 are bar 1 again, each in another context
    build("plain.pt", out=tmp_path / "deaf", mp3=False, **options)
    assert len(decoded) == 4 + 2  # to a model that hears no context, they are the same bar
    build(out=tmp_path / "all", render_all=True, **options)
    first, everything = cells(tmp_path / "first"), cells(tmp_path / "all")
    assert [row["bar"] for row in first[::16]] == ["1", "2", "3", "5"]
    assert {row["bar"] for row in first if row["midi"] or row["mp3"] or row["png"]} == {"1"}
    assert [row["notes"] for row in first] == [row["notes"] for row in everything]
    for row in everything:
        melody = pretty_midi.PrettyMIDI(str(tmp_path / "all" / row["midi"])).instruments[0]
        assert [note.pitch for note in melody.notes] == [note[2] for note in spelled_notes(row)]
        assert all((tmp_path / "all" / row[medium]).exists() for medium in ("mp3", "png"))


def test_a_model_that_declares_more_pitches_is_given_a_wide_bar_unmoved(small_corpus, tmp_path):
    class Copier:
        pitches = range(24, 109)

        def encode(self, bars):
            return np.hstack([1000 * bars, measure(bars)])

        def decode(self, latents):
            return np.rint(latents[:, :24] / 1000).astype(int).clip(-2, 108)

    Copier.controls = dict(zip(CONTROLS, range(24, 28), strict=True))
    tune = abc(tmp_path, "C,,4 c''4|")
    build(Copier(), corpus=small_corpus, input=tune, out=tmp_path / "site", **QUICK)
    row = cells(tmp_path / "site")[0]
    assert row["notes"] == "C2:12 C7:12"
    assert midi_notes(tmp_path / "site" / row["midi"]) == [(0, 12, 36), (12, 24, 96)]
    assert (
        pitch_of(between(decode_mp3((tmp_path / "site" / row["mp3"]).read_bytes()), 1.1, 1.3)) == 96
    )


def test_a_tune_with_no_bar_to_vary_is_refused_with_the_reason(tmp_path):
    with pytest.raises(LatentPadsError, match="11/8"):
        build(input=abc(tmp_path, "C11|D11|", "M:11/8\nK:C"), out=tmp_path / "site", **QUICK)
    assert not (tmp_path / "site").exists()


def test_an_untitled_tunes_file_name_is_published_nowhere(tmp_path):
    build(input=abc(tmp_path, "C8|", name="for-my-ex.abc"), out=tmp_path / "site", **QUICK)
    assert not [name for name, each in contents(tmp_path / "site").items() if b"my-ex" in each]


def test_a_tilde_is_the_home_folder_and_a_number_is_an_instrument(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path)
    build(out="~/site", instrument=41, **QUICK)
    assert [path.name for path in tmp_path.iterdir()] == ["home"]
    midi = tmp_path / "home/site" / cells(tmp_path / "home/site")[0]["midi"]
    assert pretty_midi.PrettyMIDI(str(midi)).instruments[0].program == 40


def test_a_soundfont_supplies_any_of_its_instruments(tmp_path):
    require(shutil.which("fluidsynth"), "Install FluidSynth.")
    font = Path(pretty_midi.__file__).with_name("TimGM6mb.sf2")
    build(out=tmp_path, soundfont=font, instrument="72", **QUICK)
    row = next(row for row in cells(tmp_path) if row["measured_density"] in "234")
    start, end, pitch = max(spelled_notes(row), key=lambda note: note[1] - note[0])
    assert pretty_midi.PrettyMIDI(str(tmp_path / row["midi"])).instruments[0].program == 71
    sound = decode_mp3((tmp_path / row["mp3"]).read_bytes())
    assert pitch_of(between(sound, BEAT_OF_TICK[start] / 2 + 0.1, BEAT_OF_TICK[end] / 2)) == pitch


def test_models_with_one_name_are_told_apart_and_stay_text(tmp_path):
    path = shutil.copy(BUNDLED / "lsr.pt", tmp_path / "=1+1,.pt")
    build(path, compare=[path, load_checkpoint(path)], out=tmp_path / "site", steps=2, jobs=1)
    assert {row["model"] for row in cells(tmp_path / "site")} == {"'=1+1,", "'=1+1,-2", "'=1+1,-3"}


def test_a_bar_that_the_model_gets_wrong_is_shown_both_ways(tmp_path, capsys):
    broken = load_checkpoint("lsr.pt")
    for weights in broken.network.encoder.parameters():
        torch.nn.init.zeros_(weights)
    build(broken, out=tmp_path / "site", **QUICK)
    assert re.search(r"(?s)not reproduce bar 1.*B4 \|.*model's copy", capsys.readouterr().err)


def test_a_site_too_big_for_pages_is_pointed_out_before_rendering(tmp_path, capsys, monkeypatch):
    def stop(root, inputs):
        raise InterruptedError

    monkeypatch.setattr("generator.pipeline.site_files.open_folder", stop)
    monkeypatch.setattr("generator.pipeline.site_files.PAGES_BYTES", 500_000)
    for mp3 in (True, False):  # At this tempo, each of the 16 MP3s is 85 kB.
        with pytest.raises(InterruptedError):
            build(out=tmp_path, tempo=20, mp3=mp3, **QUICK)
        assert ("GitHub Pages" in capsys.readouterr().err) == mp3
