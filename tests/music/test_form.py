import shutil
import subprocess
from fractions import Fraction

import mido
import music21
import pytest

from generator.errors import LatentPadsError
from generator.formats.musicxml.writer import file_bytes as musicxml
from generator.formats.reader import read_bytes
from generator.music.form import playing_order, read_mark, section_ends, unfolded
from tests.browser import require


def text(music, metre="1/4"):
    """A semicolon ends a line, and what comes before `@` is in the header."""
    header, _, body = music.rpartition("@")
    lines = ["X:1", f"M:{metre}", "L:1/4", header, "K:C", *body.split(";")]
    return "".join(f"{line}\n" for line in lines if line)


def tune_of(music, metre="1/4", **options):
    return read_bytes(text(music, metre).encode(), "tune.abc", **options).tune


def letters(pitches):
    return "".join("C.D.EF.G.A.B"[pitch % 12] for pitch in pitches)


def as_played(music):
    return letters(note.pitch for note in unfolded(tune_of(music)).notes)


@pytest.mark.parametrize(
    ("music", "order"),
    [
        ("C|D:|E|", "CDCDE"),
        ("C||D:|E|", "CDCDE"),
        ("C:|D|E:|F|", "CCDEDEF"),
        ("C:|D||E:|F|", "CCDEEF"),
        ("C|:D||E::F:|", "CDEDEFF"),
        ("|:C|1D:|E|F|", "CDCEF"),
        ("|:C|1,2D:|3E|F|", "CDCDCEF"),
        ("|:C|1,3D:|2,4E:|F|", "CDCECDCEF"),
        ("|:C|1D:|2E:|3F||G|", "CDCECFG"),
        ("P:B(AB)2@G|;P:A;C:|;P:B;D|E|;P:C;F|", "GDECCDECCDE"),
    ],
)
def test_repeats_and_parts_are_played_as_abc2midi_plays_them(tmp_path, music, order):
    program = require(shutil.which("abc2midi"), "Install abcmidi.")
    (tmp_path / "in.abc").write_text(text(music))
    subprocess.run([program, "in.abc", "-o", "out.mid"], cwd=tmp_path, capture_output=True)
    struck = [each.note for each in mido.MidiFile(tmp_path / "out.mid") if each.type == "note_on"]
    assert as_played(music) == order == letters(struck)


@pytest.mark.parametrize(
    ("music", "order"),
    [
        ("C|D|!D.C.!E|", "CDECDE"),
        ("C|!fine!D||E|F!D.C.alfine!|", "CDEFCD"),
        ("|:C:|!fine!D||E!D.C.alfine!|", "CCDECD"),
        ("|:C|1D:|2E||F|", "CDCEF"),
        ('C|SD|E"^To Coda"|F"_D.S. al Coda"||!coda!G|', "CDEFDEG"),
        ("C|!segno!D|!fine!E|!D.S.alfine!F|", "CDEFDE"),
        ("|::C::|D|", "CCCD"),
    ],
)
def test_jumps_are_played_as_music21_plays_them(music, order):
    score = music21.converter.parse(musicxml(tune_of(music)).decode(), format="musicxml")
    theirs = score.parts[0].expandRepeats().flatten().notes
    assert as_played(music) == order == letters(each.pitch.midi for each in theirs)


@pytest.mark.parametrize(
    ("music", "order"),
    [
        ('C|SD|E"^To Coda"|F"_D.S. al Coda"||!coda!G:|', "CDEFDEGG"),
        ("C|D!coda!|E!D.C.!||!coda!F|", "CDECDF"),
        ("C|D!dacoda!|E!D.C.!||F|", "CDECDF"),
        ('C|"Fine"D:|E|"D.C."F:|', "CDCDEFEFCD"),
        ("C|!fine!D||E!D.C.!||F|G!D.C.!|", "CDECDFGCD"),
        ("|:C|1D:|2!fine!E||F!D.C.alfine!|", "CDCEFCE"),  # music21 plays both endings in a row.
        ("C|D|!D.S.!E|", "CDE"),
        ("|:C|1D:|2E||:F|1G:|2A|]", "CDCEFGFA"),
        ("|:C|1D:|2E|F|G:|", "CDCEFGFG"),
        ("|:C|1D:|2E|F|1G:|2A|", "CDCEFGFA"),
        ("P:A;C||;P:B;D:|", "CDD"),
        ("P:Play it twice@P:A;C|;P:B;D|", "CD"),
        ("T:Set@C|D!D.C.!|;T:Second;E|F!D.C.!|", "CDCDEFEF"),
    ],
)
def test_forms_as_a_player_would_read_them(music, order):
    assert as_played(music) == order


def test_a_short_bar_and_its_pick_up_are_played_as_one_bar():
    tune = tune_of('G|"C"C3|1"F"F2:|2A3|]', "3/4")
    assert playing_order(tune) == [(-1, 5), (-1, 3), (5, 8)]
    whole = unfolded(tune)
    assert [bar[:3] for bar in whole.bars] == [
        (0, -1, 1),
        (1, 0, 3),
        (2, 3, 3),
        (3, 6, 3),
        (4, 9, 3),
    ]
    assert [chord[:2] for chord in whole.chords] == [(0, "C"), (3, "F"), (6, "C")]


def test_a_jump_takes_up_the_speed_and_the_silence_where_it_lands():
    whole = unfolded(tune_of('Q:1/4=60@C|[Q:1/4=90]"G"D:|'))
    assert whole.tempo_changes == ((1, 90), (2, 60), (3, 90))
    assert [(chord.start, bool(chord.pitches)) for chord in whole.chords] == [
        (1, 1),
        (2, 0),
        (3, 1),
    ]


def test_each_time_through_sings_the_next_verse():
    whole = unfolded(tune_of("C|D:|;w:one all;w:two;w:three"))
    assert [each[:3] for each in whole.words] == [
        *((0, "one", 1), (0, "three", 2), (1, "all", 1)),
        *((2, "two", 1), (3, "all", 1)),
    ]


def test_sections_end_at_repeats_and_double_bars_but_not_after_a_pick_up():
    music = "G|:C2|D:|G|:E2|F2||G2|A2|"
    assert section_ends(tune_of(music, "2/4")) == (3, 8, 12)
    assert tune_of(music, "2/4", bar=3, bars=3).excerpt == (67, 69, (4,))


@pytest.mark.parametrize("words", ["Define", "Dsus4", "D C", "finest", "Codas"])
def test_other_words_are_no_marks(words):
    assert read_mark(Fraction(0), words) is None


def test_a_form_without_end_is_refused():
    with pytest.raises(LatentPadsError, match="over the limit of 40,000 bars"):
        playing_order(tune_of("P:((A999)999)999@P:A;C|"))
