import errno

import pytest

from generator import LatentPadsError
from generator.output.folder import open_folder
from tests.running import contents


def write_site(root, *assets, fault=None, inputs=()):
    """Gives the assets that it had to write."""
    with open_folder(root, inputs) as folder:
        missing = folder.claim(["index.html", *assets]) - {"index.html"}
        folder.writer.write(dict.fromkeys(missing, b"asset"))
        folder.stage("index.html", [" ".join(assets).encode()])
        if fault:
            raise fault
        folder.publish(["index.html"])
    return missing


def visible(root):
    return {path for path in contents(root) if not path.startswith(".latent-pads/")}


@pytest.fixture
def root(tmp_path):
    (tmp_path / "site").mkdir()
    return tmp_path / "site"


@pytest.fixture
def outside(tmp_path):
    (tmp_path / "outside").mkdir()
    (tmp_path / "outside" / "old.js").write_text("precious")
    yield tmp_path / "outside"
    assert contents(tmp_path / "outside") == {"old.js": b"precious"}


@pytest.mark.parametrize("name", ["index.html", "thesis.docx", ".env"])
def test_someone_elses_folder_is_refused_untouched(root, name):
    (root / name).write_text("mine")
    with pytest.raises(LatentPadsError, match=name):
        write_site(root)
    assert [path.name for path in root.iterdir()] == [name]


def test_a_rebuild_removes_its_own_stale_files_and_nothing_else(root):
    (root / ".git").mkdir()
    mine = {".gitkeep", "CNAME", ".git/HEAD"}
    for name in mine:
        (root / name).write_text("mine")
    write_site(root, "a/old.js", "b/c/old.js")
    for name in ("notes.txt", "a/added.js"):
        (root / name).write_text("mine")
    write_site(root, "a/new.js")
    assert visible(root) == mine | {"notes.txt", "a/added.js", "a/new.js", "index.html"}
    assert not (root / "b").exists()


def test_a_later_addition_is_not_overwritten_when_a_build_wants_its_name(root):
    write_site(root, "a/old.js")
    (root / "a/new.js").write_text("mine")
    before = contents(root)
    with pytest.raises(LatentPadsError, match="not written by a build"):
        write_site(root, "a/new.js")
    assert contents(root) == before


def test_a_deleted_file_is_written_again(root):
    write_site(root, "a/old.js")
    (root / "a/old.js").unlink()
    write_site(root, "a/old.js")
    assert (root / "a/old.js").read_bytes() == b"asset"


@pytest.mark.parametrize("content", [b"", b"ass", b"Asset", b"asset and more"])
def test_a_damaged_file_is_written_again_and_a_sound_one_is_not(root, content):
    write_site(root, "a/damaged.js", "a/sound.js")
    (root / "a/damaged.js").write_bytes(content)
    assert write_site(root, "a/damaged.js", "a/sound.js") == {"a/damaged.js"}
    assert (root / "a/damaged.js").read_bytes() == b"asset"


@pytest.mark.parametrize("path", ["index.html", "a/kept.js", "b/stale.js"])
def test_each_edit_is_kept_under_another_name_and_named(root, path, capsys):
    for edit in ("first", "second"):
        write_site(root, "a/kept.js", "b/stale.js")
        assert capsys.readouterr().err == ""
        (root / path).write_text(edit)
        write_site(root, "a/kept.js")
        assert path in capsys.readouterr().err
    assert {name: text for name, text in contents(root).items() if name[0] != "."} == {
        "index.html": b"a/kept.js",
        "a/kept.js": b"asset",
        f"edited-1/{path}": b"first",
        f"edited-2/{path}": b"second",
    }


def test_a_file_that_a_stopped_build_left_half_written_is_no_edit(root):
    with pytest.raises(KeyboardInterrupt):
        write_site(root, "a/new.js", fault=KeyboardInterrupt)
    (root / "a/new.js").write_bytes(b"ass")
    write_site(root, "a/new.js")
    assert visible(root) == {"index.html", "a/new.js"}


def test_a_builds_input_stays_for_as_long_as_it_is_the_input(root):
    write_site(root, "a/cell.mid", "a/other.mid")
    for _ in range(2):
        write_site(root, "b/new.mid", inputs=[root / "a/../a/cell.mid"])
        assert visible(root) == {"index.html", "a/cell.mid", "b/new.mid"}
    assert write_site(root, "a/cell.mid") == set()


def test_an_entry_keeps_its_permissions(root):
    write_site(root, "a/old.js")
    (root / "index.html").chmod(0o600)
    write_site(root, "a/new.js")
    assert (root / "index.html").stat().st_mode & 0o777 == 0o600


def test_a_released_folder_has_no_checksums_and_is_rebuilt(root):
    write_site(root, "a/kept.js", "a/old.js")
    (root / ".latent-pads/checksums.txt").unlink()
    assert write_site(root, "a/kept.js") == {"a/kept.js"}
    assert visible(root) == {"index.html", "a/kept.js", "edited-1/index.html"}


def test_a_build_that_fills_the_disk_takes_its_files_away_again(root):
    write_site(root, "a/old.js")
    before = contents(root)
    with pytest.raises(LatentPadsError, match="No space"):
        write_site(root, "a/old.js", "b/new.js", fault=OSError(errno.ENOSPC, "No space left"))
    assert contents(root) == before


def test_a_stopped_builds_files_are_reused_or_else_removed_before_anything_is_written(root):
    write_site(root, "a/old.js")
    with pytest.raises(KeyboardInterrupt):
        write_site(root, "b/wanted.js", "b/unwanted.js", fault=KeyboardInterrupt)
    with open_folder(root) as folder:
        assert folder.claim(["index.html", "b/wanted.js"]) == set()
        assert visible(root) == {"index.html", "a/old.js", "b/wanted.js"}


def test_a_folder_turned_into_a_link_is_neither_written_nor_cleaned(root, outside):
    write_site(root, "a/old.js")
    (root / "a/old.js").unlink()
    (root / "a").rmdir()
    (root / "a").symlink_to(outside)
    for path in ("a/new.js", "a/deeper/new.js", "a/old.js"):
        with pytest.raises(LatentPadsError, match="is a link"):
            write_site(root, path)
    write_site(root, "b/new.js")
    assert (root / "a").is_symlink()


@pytest.mark.parametrize(
    "name",
    ["index.html", *(f".latent-pads/{name}" for name in ("files.txt", "checksums.txt", "lock"))],
)
def test_a_file_turned_into_a_link_is_not_followed(root, outside, name):
    write_site(root)
    (root / name).unlink(missing_ok=True)
    (root / name).symlink_to(outside / "old.js")
    with pytest.raises(LatentPadsError):
        write_site(root)


def test_a_link_left_in_the_scratch_folder_is_not_followed(root, outside):
    write_site(root)
    (root / ".latent-pads/scratch").mkdir()
    (root / ".latent-pads/scratch/index.html").symlink_to(outside / "old.js")
    write_site(root, "a/new.js")
    assert (root / "index.html").read_text() == "a/new.js"


def test_a_ledger_cannot_name_files_outside_the_site(root, outside):
    write_site(root)
    (root / ".git").mkdir()
    (root / ".git/HEAD").write_text("mine")
    with (root / ".latent-pads/files.txt").open("a") as ledger:
        ledger.write(f"../outside/old.js\n{outside}/old.js\na/../../outside/old.js\n.git/HEAD\n")
    write_site(root)
    assert visible(root) == {"index.html", ".git/HEAD"}


def test_the_folder_itself_may_be_a_link(root, tmp_path):
    (tmp_path / "link").symlink_to(root)
    write_site(tmp_path / "link", "a/old.js")
    write_site(tmp_path / "link", "a/new.js")
    assert visible(root) == {"index.html", "a/new.js"}
