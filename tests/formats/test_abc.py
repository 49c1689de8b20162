import shutil

import pytest
from music21.common.pathTools import getCorpusFilePath

from benchmarks.abc_agreement import compare
from generator.errors import LatentPadsError
from tests.browser import require
from tests.formats.writing import abc, onsets, pitches, told

CDEF = [(0, 60), (6, 62), (12, 64), (18, 65)]


@pytest.mark.parametrize(
    "music",
    [
        '!trill!C +fermata+D "^a bad face"E “Am”F|',
        "!D.C. al fine!C ~D .E HF|",
        "uC vD TE MF|]",
        "{/g}C {ag}D (E F)|",
        "C-D-E-F|",
        "C D \\\n% a comment\nE F|",
        "C D !\nE F|",
        "C D y E `F $|",
        "C D\nw: a b|c d\nw:| e f\nE F|",
        "Play this bar slowly\nC D E F|",
        "%%begintext\nA bad face\n%%endtext\nC D E F|",
        "[|C D [r:a remark] E F::G4:|",
        "C D E F & c c c c|",
        "[C,C] [DB,] [E2C2]/ [F]|",
        "C D E F",
        "\nC D E F|\n\nAdded by Ed.",
    ],
)
def test_markings_and_prose_leave_the_notes_as_written(read, music):
    assert onsets(read(abc(music))) == CDEF


@pytest.mark.parametrize(
    ("key", "scale"),
    [
        ("Bb", [60, 62, 63, 65, 67, 69, 70]),
        ("F#m", [61, 62, 64, 66, 68, 69, 71]),
        ("EM", [60, 62, 64, 66, 67, 69, 71]),
        ("G Major", [60, 62, 64, 66, 67, 69, 71]),
        ("Bloc", [60, 62, 64, 65, 67, 69, 71]),
        ("C#", [61, 63, 65, 66, 68, 70, 72]),
        ("D =c _b", [60, 62, 64, 66, 67, 69, 70]),
        ("D exp _e", [60, 62, 63, 65, 67, 69, 71]),
        ("G middle=d clef=bass", [60, 62, 64, 66, 67, 69, 71]),
        ("Hp", [61, 62, 64, 66, 67, 69, 71]),
        ("bass", [60, 62, 64, 65, 67, 69, 71]),
        ("", [60, 62, 64, 65, 67, 69, 71]),
        ("C clef=treble-8", [48, 50, 52, 53, 55, 57, 59]),
        ("C octave=1 transpose=-2", [70, 72, 74, 75, 77, 79, 81]),
    ],
)
def test_key_field_gives_its_scale(read, key, scale):
    assert pitches(read(abc("CDEFGABz|", unit="1/8", key=key))) == [scale]


@pytest.mark.parametrize(
    ("music", "ticks"),
    [
        ("C>.D C-<D|", [0, 9, 12, 15]),
        ("[CE]>[DF] x C|", [0, 9, 18]),
        ("(3CDE C2|", [0, 4, 8, 12]),
        ("(3:2:2CD/ (3::2C/D C2|", [0, 4, 6, 8, 12]),
        ("C//D//E/ F3/2 G3/2|", [0, 1, 3, 6, 15]),
        ("[C-E-][CE] [CE]-[CE]|", [0, 12]),
    ],
)
def test_rhythm_lands_on_its_ticks(read, music, ticks):
    assert [tick for tick, _ in onsets(read(abc(music)))] == ticks


def test_accidental_lasts_one_bar_in_every_octave_and_through_a_tie(read):
    tune = read(abc("^^F f [_B,_B] B | z2 z ^G- | G G2 z |", "4/4"), bars=3)
    assert pitches(tune) == [[67, 79, 70, 70], [68], [67]]


def test_fields_in_the_body_change_key_unit_and_metre(read):
    tune = read(abc("F2 [K:G] F2 |\nK:clef=bass\nL:1/8\n[M:12/8] F6 F3 F3 |"), bars=2)
    assert [onsets(tune), onsets(tune, 1)] == [[(0, 65), (12, 66)], [(0, 66), (12, 66), (18, 66)]]


def test_short_metre_has_sixteenths_as_its_default_unit(read):
    assert onsets(read("X:1\nM:2/4\nK:C\nC4 D4|E4 F4|")) == CDEF


def test_tune_with_only_a_key_is_read_in_common_time(read):
    tune = read("K:C\nC2 D2 E2 F2|")
    assert (tune.title, onsets(tune)) == ("tune", CDEF)
    assert "no metre" in told(tune)


@pytest.mark.parametrize(
    "text",
    [
        abc("V:1\nC,4|\nV:2\nCDEF|\nV:1\nD,4|\nV:2\nG4|"),
        abc("[V:B] C,4|D,4|\n[V:T] CDEF|G4|", header='V:B name="Cello"\nV:T\n'),
        abc("[V:a] [K:octave=-1] C4|D4|\n[V:b] CDEF|G4|"),
    ],
)
def test_voices_are_tracks_with_their_own_time(read, text):
    assert pitches(read(text, bars=2)) == [[60, 62, 64, 65], [67]]
    assert pitches(read(text, bars=2, track=1)) == [[48], [50]]


def test_tune_is_chosen_by_place_or_else_by_its_own_number(read):
    book = "L:1/1\n\nX:51\nT:One\nK:C\nC|\n\nX:52\nT:Bad\n\nX:53\nT:Caf\\'e &amp; co\nK:C\nE|\n"
    assert read(book, tune=3) == read(book, tune=53)
    assert (read(book, tune=3).title, pitches(read(book, tune=3))) == ("Café & co", [[64]])
    with pytest.raises(LatentPadsError, match=r"no tune 4\. The file has tunes 1 to 3"):
        read(book, tune=4)


@pytest.mark.parametrize(
    ("metre", "field", "beats"),
    [
        ("4/4", '"Allegro" 1/4=132', 132),
        ("C|", "1/2=100", 200),
        ("6/8", "3/8=110", 110),
        ("2/4", "80", 80),
        ("4/4", '"Slowly"', None),
        ("4/4", "1/4=0", None),
    ],
)
def test_tempo_counts_the_beats_of_the_fitted_bar(read, metre, field, beats):
    assert read(abc("C12", metre, header=f"Q:{field}\n")).tempo == beats


def test_note_with_no_midi_pitch_is_refused(read):
    with pytest.raises(LatentPadsError, match="too high or too low"):
        read(abc("C,,,,,,2 C2|"))


def test_sample_of_oneills_agrees_with_abc2midi():
    require(shutil.which("abc2midi"), "Install abcmidi.")
    files = [
        getCorpusFilePath() / "oneills1850" / name for name in ("0900-0950.abc", "1476-1555.abc")
    ]
    verdicts = [verdict for path in files for _, _, verdict in compare(path)]
    assert len(verdicts) > 1000
    assert verdicts.count("agrees") / len(verdicts) >= 0.99
