"""A site publishes the music, and nothing else that its input holds."""

import pytest

from generator import build, read_tune
from generator.formats.reader import read_bytes
from generator.music.passage import published
from generator.pipeline.build import DEFAULT_TUNE
from tests.formats.writing import abc, midi, musicxml, name, run, xml_notes
from tests.running import contents


def text(kind, words):
    return [(0, bytes([0xFF, kind, len(words)]) + words)]


INPUTS = {
    "secret.mid": midi(
        name("Study") + text(1, b"secret comment") + text(2, b"secret owner"),
        name("Secret Singer") + text(5, b"secret") + run([72, 74, 76, 77] * 2),
        name("bass secret take3") + run([36, 43] * 4, channel=1),
    ),
    "secret.abc": abc(
        'V:1 name="Secret"\nP:secret\n'
        '"Am (secret)"c"Secret7"d"^secret"ef|\n%%text secret\nT:secret\n'
        '"^D.C. secret"g4| % secret\nw:secret words\nV:2 name="Secret too"\nC4|G4|',
        header="N:secret note\nW:secret verse\n",
    ).encode(),
    "secret.musicxml": musicxml(
        [xml_notes("C5 D5 E5 F5", extra="<lyric><text>secret</text></lyric>")],
        [xml_notes("C3 G3", 4)],
        names=("Secret Singer", "Secret Player"),
    ).encode(),
}


@pytest.mark.parametrize("file", INPUTS)
def test_no_name_word_or_comment_is_in_any_file_of_a_site(tmp_path, model, capsys, file):
    (tmp_path / file).write_bytes(INPUTS[file])
    quick = {"steps": 2, "jobs": 1, "compare": False, "mp3": False}
    build(model, input=tmp_path / file, bars="all", out=tmp_path / "site", **quick)
    files = contents(tmp_path / "site")
    assert [path for path, content in files.items() if b"secret" in content.lower()] == []
    assert any(b"Backing 1" in content for path, content in files.items() if path.endswith(".mid"))
    assert "Secret" in capsys.readouterr().err  # The builder is still told which track was taken.


def test_a_midi_title_is_published_only_if_it_is_not_the_name_of_a_track():
    notes, tag = run([72, 74, 76, 77]), [(0, b"\xff\x05\x0c{#Title=Air}")]
    files = [midi(name("take3"), notes), midi(name("take3") + notes, kind=0)]
    passages = [read_bytes(data, "in.mid", bars=1) for data in (*files, midi(tag, notes))]
    assert [(each.title, published(each).title) for each in passages] == [
        ("take3", ""),
        ("take3", ""),
        ("Air", "Air"),
    ]


def test_the_default_site_is_headed_by_its_tunes_title():
    assert published(read_tune(DEFAULT_TUNE)).title == "The Arkansas Traveller"
