"""Each sample holds one thing that real files do. The stored answers are model-written."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from generator.errors import LatentPadsError
from generator.formats.reader import read_tune
from generator.formats.text import Edit, decode, edited
from generator.pipeline.inspection import inspect
from tests.formats.writing import onsets

SAMPLES = Path(__file__).parent / "samples"
EXPECTED = json.loads((SAMPLES / "expected.json").read_text())
WHOLE_TUNES = Path(__file__).parent / "whole_tunes"
MELODIES = json.loads((WHOLE_TUNES / "expected.json").read_text())
GOOD = [name for name, answer in EXPECTED.items() if "onsets" in answer]


def answer(name):
    return [tuple(onset) for onset in EXPECTED[name]["onsets"]]


@pytest.mark.parametrize("name", GOOD)
def test_sample_gives_its_stored_onsets(name):
    assert onsets(read_tune(SAMPLES / name)) == answer(name)


@pytest.mark.parametrize("name", MELODIES)
@pytest.mark.parametrize("bars", ["all", 8])
def test_whole_tune_gives_its_stored_melody(name, bars):
    found = inspect(WHOLE_TUNES / name, bars=bars).as_data()["melody"]
    assert (found["metre"], found["notes"]) == (MELODIES[name]["metre"], MELODIES[name]["notes"])


@pytest.mark.parametrize("name", sorted(EXPECTED.keys() - GOOD))
def test_bad_sample_gets_one_line_that_names_the_fault(name):
    with pytest.raises(LatentPadsError) as caught:
        read_tune(SAMPLES / name)
    message = str(caught.value).replace(str(SAMPLES / name), "")
    assert re.search(EXPECTED[name]["error"], message, re.I)
    assert "\n" not in message


@pytest.mark.parametrize(
    "name", ["riff_wrapper.mid", "clean.abc", "utf16.musicxml", "compressed.mxl"]
)
@pytest.mark.parametrize("saved_as", ["tune.txt", "tune.mid", "tune.abc", "tune.xml"])
def test_contents_count_for_more_than_the_extension(read, name, saved_as):
    assert onsets(read((SAMPLES / name).read_bytes(), saved_as)) == answer(name)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r", "\r\r\n", " \n", "\n\n"])
@pytest.mark.parametrize("name", ["latin1_title.abc", "pickup.musicxml"])
def test_encodings_and_line_ends_change_nothing(read, name, line_end, encoding):
    text = (SAMPLES / name).read_text("latin-1" if name.endswith("abc") else "utf-8")
    tune = read(text.replace("\n", line_end).encode(encoding))
    assert onsets(tune) == answer(name)
    assert tune.title in ("Café d'été", "Étude")


@pytest.mark.parametrize(
    ("encoding", "title"),
    [
        ("latin-1", "Café"),
        ("latin-1", "Café waltz"),
        ("latin-1", "Sí Bheag Sí Mór"),
        ("latin-1", "Bourrée à deux temps"),
        ("cp1251", "Калинка"),
        ("utf-8", "Waltz in Aμ"),
    ],
)
def test_one_accent_among_many_notes_is_enough(read, encoding, title):
    assert read(f"X:1\nT:{title}\nK:C\nCDEF GABc|".encode(encoding)).title == title


@pytest.mark.parametrize(
    ("encoding", "title"),
    [("ISO-8859-2", "Łąka żółta"), ("Shift_JIS", "朝の歌"), ("UTF-16BE", "Étude")],
)
def test_a_declared_encoding_is_heeded_and_survives_an_edit(read, encoding, title):
    text = (SAMPLES / "pickup.musicxml").read_text("utf-8").replace("Étude", title)
    text = ("\ufeff" if "16" in encoding else "") + text.replace("UTF-8", encoding, 1)
    data = text.encode(encoding)
    assert read(data).title == title
    start = decode(data).index(title)
    changed = edited(data, [Edit(start, start, "New ")])
    assert changed == text.replace(title, f"New {title}", 1).encode(encoding)


def test_odd_folder_names_change_nothing_and_nothing_is_written_there(tmp_path):
    path = tmp_path / "-Mes airs [é] #1 100% $HOME.mid" / "~my tune.mid"
    path.parent.mkdir()
    path.write_bytes((SAMPLES / "clean_type0.mid").read_bytes())
    tune = read_tune(path)
    assert (tune.title, onsets(tune)) == ("", answer("clean_type0.mid"))
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize("name", ["melody_over_chords.mid", "compressed.mxl", "triplets.abc"])
def test_damage_anywhere_gives_a_bar_or_one_line(read, name):
    data = (SAMPLES / name).read_bytes()
    for place in range(0, len(data), 1 + len(data) // 150):
        for damaged in (data[:place], data[:place] + b"\xf7" + data[place + 1 :]):
            try:
                assert read(damaged, name).tune.notes
            except LatentPadsError as error:
                assert "\n" not in str(error)


def test_missing_file_folder_and_other_formats_are_told_apart(read, tmp_path):
    with pytest.raises(LatentPadsError, match="no such file"):
        read_tune(tmp_path / "absent.mid")
    with pytest.raises(LatentPadsError, match="not a file"):
        read_tune(tmp_path)
    with pytest.raises(LatentPadsError, match="not MIDI, MusicXML or ABC"):
        read(b"ID3\x04", "song.mp3")


def test_every_format_is_read_without_importing_music21_or_torch():
    script = (
        "import sys; from generator import inspect; [inspect(p).as_text() for p in sys.argv[1:]];"
        "assert not {'music21', 'torch'} & set(sys.modules)"
    )
    files = [SAMPLES / "clean_type0.mid", SAMPLES / "compressed.mxl", SAMPLES / "clean.abc"]
    subprocess.run([sys.executable, "-c", script, *files], check=True, cwd=SAMPLES.parents[2])
