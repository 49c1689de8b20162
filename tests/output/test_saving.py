"""No command replaces what it cannot prove that it wrote."""

import pytest

from generator import Bar, LatentPadsError, figures, read_tune, save_midi, vary, write_tune
from generator.output.files import save

BOOK = b"X:1\nK:C\nCDEF GABc|\n\nX:2\nK:G\nGABc defg|\n"


def test_our_own_file_is_replaced_until_someone_edits_it(tmp_path):
    table = tmp_path / "effects.csv"
    save({table: b"first"})
    save({table: b"second"})
    table.write_bytes(b"edited")
    with pytest.raises(LatentPadsError, match=r"effects\.csv already exists.*--overwrite"):
        save({tmp_path / "pads.csv": b"new", table: b"third"})
    assert (list(tmp_path.iterdir()), table.read_bytes()) == ([table], b"edited")
    save({table: b"third"}, overwrite=True)
    assert table.read_bytes() == b"third"


def test_a_copy_or_a_link_that_the_user_made_is_theirs(tmp_path):
    save({tmp_path / "take": b"ours"})
    (tmp_path / "copy").write_bytes(b"ours")
    (tmp_path / "link").symlink_to(tmp_path / "take")
    for name in ("copy", "link"):
        with pytest.raises(LatentPadsError, match="already exists"):
            save({tmp_path / name: b"other"})


def test_a_folder_is_refused_even_with_overwrite(tmp_path):
    with pytest.raises(LatentPadsError, match="is a folder"):
        save({tmp_path: b""}, overwrite=True)


def test_saving_needs_no_cache(tmp_path, monkeypatch):
    (tmp_path / "file").write_bytes(b"not a folder")
    monkeypatch.setenv("LATENT_PADS_CACHE", str(tmp_path / "file"))
    save({tmp_path / "take": b"ours"})
    with pytest.raises(LatentPadsError, match="already exists"):
        save({tmp_path / "take": b"other"})


@pytest.mark.parametrize("write", [write_tune, save_midi])
def test_a_script_can_run_twice_but_cannot_replace_a_tunebook(tmp_path, write):
    (tmp_path / "out.abc").touch()
    for pitch in (60, 62):
        write(Bar.from_notes([(0, 24, pitch)]), tmp_path / "out.abc")
    assert read_tune(tmp_path / "out.abc").tune.notes[0].pitch == 62
    (book := tmp_path / "book.abc").write_bytes(BOOK)
    with pytest.raises(LatentPadsError, match="already exists"):
        write(read_tune(book), book)
    assert book.read_bytes() == BOOK


def test_vary_refuses_even_an_earlier_take(tmp_path):
    (book := tmp_path / "book.abc").write_bytes(BOOK)
    vary(book, take := tmp_path / "take.abc", amount=0)
    for source, out in ((book, take), (take, book)):
        with pytest.raises(LatentPadsError, match="already exists"):
            vary(source, out, amount=0, tune=1)
    assert book.read_bytes() == BOOK
    vary(book, take, amount=0, tune=2, overwrite=True)
    assert b"K:G" in take.read_bytes()


@pytest.mark.parametrize("write", [write_tune, save_midi])
def test_only_overwrite_replaces_a_take(tmp_path, write):
    (book := tmp_path / "book.abc").write_bytes(BOOK)
    vary(book, take := tmp_path / "take.abc", amount=0)
    before = take.read_bytes()
    with pytest.raises(LatentPadsError, match="already exists"):
        write(Bar.from_notes([(0, 24, 60)]), take)
    assert take.read_bytes() == before


@pytest.mark.parametrize(("write", "name"), [(write_tune, "a.abc"), (save_midi, "a.mid")])
def test_a_part_of_a_tune_does_not_replace_the_file_that_it_was_read_from(tmp_path, write, name):
    path, bars = tmp_path / name, [Bar.from_notes([(0, 24, pitch)]) for pitch in (60, 62, 64)]
    write(bars, path)
    before, first = path.read_bytes(), read_tune(path)
    for part in (first, first.tune, first.bars):
        with pytest.raises(LatentPadsError, match="fewer bars"):
            write(part, path)
    assert path.read_bytes() == before
    write(bars[::-1], path)  # A script that writes and reads back can still run again.
    write(first, path, overwrite=True)
    assert len(read_tune(path, bars="all").bars) == 1


@pytest.mark.parametrize("mode", [0o600, 0o664, 0o444])
def test_a_replaced_file_keeps_its_permissions(tmp_path, mode):
    (book := tmp_path / "book.abc").write_bytes(BOOK)
    (take := tmp_path / "take.abc").write_text("old")
    take.chmod(mode)
    vary(book, take, amount=0, overwrite=True)
    assert take.stat().st_mode & 0o777 == mode and b"K:C" in take.read_bytes()


def test_figures_leave_a_users_own_table(tmp_path, model):
    (tmp_path / "effects.csv").write_text("my results")
    with pytest.raises(LatentPadsError, match=r"effects\.csv already exists"):
        figures(model, out=tmp_path, steps=2, format="svg")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["my results"]
