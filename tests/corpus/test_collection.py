import shutil
import subprocess
import sys
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest

from generator.corpus import collection
from generator.corpus.collection import read_corpus
from generator.corpus.split import usable_bars
from generator.errors import LatentPadsError
from generator.music.metre import Metre
from generator.music.shape import ANY_METRE, FOUR_BEATS
from tests.formats.writing import abc, midi, musicxml, note, run, xml_notes


@pytest.fixture(autouse=True)
def private_cache(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("LATENT_PADS_CACHE", str(tmp_path_factory.mktemp("cache")))


def struck(found, shape=ANY_METRE):
    return [
        [
            bar[bar >= 0].tolist()
            for bars in usable_bars([tune], shape).values()
            for bar in bars.ticks
        ]
        for tune in found.tunes
    ]


@pytest.fixture
def folder(tmp_path):
    files = {
        "book.abc": (abc("G|C4|z4|D4|E3|") + "\n" + abc("C11|", "11/4")).encode(),
        "deep [é]/bass.MID": midi(run([36, 43], step=2)),
        "deep [é]/same.mid": midi(run([36, 43], step=2)),
        "score.xml": musicxml([xml_notes("A4", 8)]).encode(),
        "broken.mid": midi(run([60]))[:25],
        "cover.png": b"\x89PNG",
        ".hidden/secret.abc": abc("B4|").encode(),
    }
    for name, contents in files.items():
        (tmp_path / "tunes" / name).parent.mkdir(exist_ok=True, parents=True)
        (tmp_path / "tunes" / name).write_bytes(contents)
    return tmp_path / "tunes"


def test_folder_gives_full_bars_in_range_and_accounts_for_the_rest(folder):
    before = sorted(folder.rglob("*"))
    found = read_corpus(folder, jobs=2)
    assert sorted(struck(found)) == [[[60], [62]], [[60, 67]], [[69]]]
    assert (found.files_used, found.collection) == (3, None)
    assert found.summary().splitlines() == [
        "Used 4 bars from 3 tunes in 3 files.",
        "Left out 1 file: a copy of another file (deep [é]/same.mid)",
        "Left out 1 file: the MIDI is damaged or cut short (broken.mid)",
        "Left out 1 file: this is not MIDI, MusicXML or ABC (cover.png)",
        "Left out 1 tune: its bars are in 11/4 (book.abc)",
        "Left out 1 bar: incomplete (book.abc)",
        "Left out 1 bar: silent (book.abc)",
    ]
    assert sorted(folder.rglob("*")) == before


def test_order_depends_on_neither_jobs_nor_names_and_a_bad_cache_is_harmless(folder, monkeypatch):
    first = read_corpus(folder, jobs=2)
    moved = shutil.move(folder, folder.with_name("moved"))
    (moved / "book.abc").rename(moved / "z.abc")
    (moved / "loop").symlink_to(moved)
    monkeypatch.setenv("LATENT_PADS_CACHE", str(moved / "cover.png"))
    assert struck(read_corpus(moved, jobs=1)) == struck(first)


def test_only_changed_files_are_read_again(tmp_path, monkeypatch):
    for pitch in (60, 62):
        (tmp_path / f"{pitch}.mid").write_bytes(midi(note(0, 4, pitch)))
    read_corpus(tmp_path, jobs=1)
    (tmp_path / "62.mid").write_bytes(midi(note(0, 4, 64)))
    monkeypatch.setattr(collection, "map_isolated", lambda *_, **__: [(0, None)])
    found = read_corpus(tmp_path)
    assert struck(found) == [[[60]]]
    assert "crashed or hung (62.mid)" in found.summary()


def test_bars_pair_afresh_in_each_section_and_rhythms_off_the_ticks_are_left_out(tmp_path):
    music = "C2|1 D2:|2 E2||F2|G2|A3/8B/8 A3/2|c2|"
    (tmp_path / "polka.abc").write_text(abc(music, "2/4"))
    found = read_corpus(tmp_path / "polka.abc")
    assert struck(found) == [[[60], [62], [64], [65], [67], [72]]]
    assert struck(found, FOUR_BEATS) == [[[60, 62], [65, 67]]]
    assert "1 bar: off the ticks" in found.summary()


def test_playing_off_the_ticks_is_kept(tmp_path):
    (tmp_path / "played.mid").write_bytes(midi(note(0.1, 4, 60)))
    assert struck(read_corpus(tmp_path)) == [[[60]]]


def test_collection_is_found_by_name():
    found = read_corpus("Nottingham-Dataset", jobs=1)
    assert found.collection == "nottingham-dataset"
    assert found.tunes


def test_unknown_source_lists_the_collections():
    with pytest.raises(LatentPadsError, match=r"named oneill\. .*bach.*oneills1850"):
        read_corpus("oneill")


def test_empty_folder_gives_no_tunes(tmp_path):
    assert read_corpus(tmp_path).summary() == "Used 0 bars from 0 tunes in 0 files."


def test_each_bar_comes_in_its_own_metre_with_the_key_that_it_was_moved_to(tmp_path):
    (tmp_path / "a.abc").write_text(abc("D3|[M:6/8][K:F] F,3/2 a3/2|", "3/4", key="D"))
    ((waltz, jig),) = (usable_bars([tune]).values() for tune in read_corpus(tmp_path).tunes)
    assert (waltz.metre, waltz.ticks.shape, waltz.context.scale.tolist()) == (
        Metre(3, 4),
        (1, 18),
        [2],
    )
    assert (jig.metre, jig.ticks[0, ::6].tolist()) == (Metre(6, 8), [55, 83])
    assert jig.context.scale.tolist() == [7]  # F major, moved up a tone


def test_the_cache_is_keyed_on_every_module_and_library_that_reading_imports(tmp_path):
    (tmp_path / "a.abc").write_bytes("X:1\nT:Café\nK:C\nCDEF GABc|".encode())
    script = """if True:
        import sys
        before = set(sys.modules)
        import generator.formats.midi.reader, generator.formats.musicxml.reader
        generator.read_tune(sys.argv[1]).bars
        print(*sys.modules.keys() - before)
    """
    command = [sys.executable, "-c", script, tmp_path / "a.abc"]
    package = Path(collection.__file__).parents[1]
    names = subprocess.check_output(command, cwd=package.parent, text=True).split()
    installed = packages_distributions()
    libraries = {name for name in names if name in installed and "__mypyc" not in name}
    assert libraries - {"generator"} == set(collection.READING_LIBRARIES)
    ours = {package.parent / f"{name.replace('.', '/')}.py" for name in names}
    hashed = {path for pattern in collection.READING_CODE for path in package.glob(pattern)}
    assert {path.name for path in ours - hashed if path.exists()} == {"display.py"}
