import shutil
from fractions import Fraction

import pytest
from music21.common.pathTools import getCorpusFilePath

from benchmarks.abc_agreement import compare
from generator.errors import LatentPadsError
from tests.browser import require
from tests.formats.writing import abc, layout, melody, onsets, pitches, told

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
        "C D E F &\\\nc c\nc c|",
        "C D E F & c2 c2 & g4|",
        "+f+C +ff+D +pp+E +trill+F|",
        '[!1!C"^x"] D E F|',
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
    assert pitches(tune) == [[67, 79, 70, 70], [68], [68, 67]]
    assert (7, 2, 68) in melody(tune)


def test_fields_in_the_body_change_key_unit_and_metre(read):
    tune = read(abc("F2 [K:G] F2 |\nK:clef=bass\nL:1/8\n[M:12/8] F6 F3 F3 |"), bars=2)
    assert [onsets(tune), onsets(tune, 1)] == [[(0, 65), (12, 66)], [(0, 66), (12, 66), (18, 66)]]


def test_short_metre_has_sixteenths_as_its_default_unit(read):
    assert onsets(read("X:1\nM:2/4\nK:C\nC4 D4|E4 F4|")) == CDEF[:2]


def test_tune_with_only_a_key_is_read_in_common_time(read):
    tune = read("K:C\nC2 D2 E2 F2|")
    assert (tune.title, onsets(tune)) == ("", CDEF)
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
def test_tempo_counts_the_pulses(read, metre, field, beats):
    assert read(abc("C12", metre, header=f"Q:{field}\n")).tempo == beats


def test_note_with_no_midi_pitch_is_refused(read):
    with pytest.raises(LatentPadsError, match="too high or too low"):
        read(abc("C,,,,,,2 C2|"))


def test_sample_of_oneills_agrees_with_abc2midi():
    require(shutil.which("abc2midi"), "Install abcmidi.")
    files = [
        getCorpusFilePath() / "oneills1850" / name for name in ("0900-0950.abc", "1476-1555.abc")
    ]
    verdicts = [verdict for path in files for verdict in compare(path)]
    assert len(verdicts) > 100
    assert all(verdict.whole for verdict in verdicts)
    assert sum(not verdict.difference for verdict in verdicts) / len(verdicts) >= 0.99


@pytest.mark.parametrize(
    ("metre", "music", "lengths"),
    [
        ("6/8", "(5CDEFG A3|", ["3/10"] * 5 + ["3/2"]),
        ("3/4", "(5CDEFG A4|", ["1/5"] * 5 + ["2"]),
        ("4/4", "[M:9/8] (7CDEFGAB c6|", ["3/14"] * 7 + ["3"]),
        ("4/4", "(10:8CDEFGABcde|", ["2/5"] * 10),
        ("4/4", "(11:4:2CD E|", ["2/11", "2/11", "1/2"]),
        ("4/4", "(3:2:5C2 (3DEF G2 A4|", ["2/3", "2/9", "2/9", "2/9", "2/3", "2"]),
        ("4/4", "(3(3CDE F|", ["1/3"] * 3 + ["1/2"]),
        ("4/4", "C/ D// E3/ F3/4 G/4|", ["1/4", "1/8", "3/4", "3/8", "1/8"]),
        ("4/4", "+CE+2 +D2 F2+ +^F,A+/|", ["1", "1", "1/4"]),
    ],
)
def test_lengths_are_exact(read, metre, music, lengths):
    tune = read(abc(music, metre, "1/8"), bars="all").tune
    assert [note.length for note in tune.notes] == list(map(Fraction, lengths))


@pytest.mark.parametrize(
    ("directive", "played"),
    [
        ("%%propagate-accidentals not", [66, 65, 77]),
        ("I:propagate-accidentals octave", [66, 66, 77]),
        ("%%propagate-accidentals pitch", [66, 66, 78]),
        ("%%MIDI transpose -12", [54, 54, 66]),
    ],
)
def test_directive_that_bears_on_pitch_is_obeyed_wherever_it_stands(read, directive, played):
    for text in (abc("^F F f2|", header=f"{directive}\n"), abc(f"{directive}\n^F F f2|")):
        assert pitches(read(text)) == [played]


def test_directive_at_the_head_of_a_tunebook_holds_for_its_tunes(read):
    assert pitches(read("%%propagate-accidentals not\n\n" + abc("^F F3|"))) == [[66, 65]]


def test_overlay_of_several_bars_takes_no_time(read):
    assert pitches(read(abc("(& c4|d4 & C4|D4 &)|e4|"), bars="all")) == [[72], [74], [76]]


@pytest.mark.parametrize("metre", ["2+2+3/8", "(2+2+3)/8", "2/4+3/8", "7/8"])
def test_composite_metre_is_the_sum_of_its_parts(read, metre):
    assert str(read(abc("C7|", metre, "1/8")).tune.first_bar.metre) == "7/8"


@pytest.mark.parametrize(
    ("field", "key"),
    [
        ("Dmix", "D mixolydian"),
        ("F# Minor", "F# minor"),
        ("Bb clef=bass", "Bb major"),
        ("D =c", "D mixolydian"),
        ("E exp ^f", "E minor"),
        ("G#", "Ab major"),
        ("B flat", "Bb major"),
        ("F sharp minor", "F# minor"),
        ("Es", "Eb major"),
        ("Fism", "F# minor"),
        ("Hm", "B minor"),
        ("HP", "A mixolydian"),
        ("C transpose=-2", "Bb major"),
    ],
)
def test_key_is_the_signatures_whatever_the_notes(read, field, key):
    assert str(read(abc("C4|", key=field)).tune.first_bar.key) == key


def test_spelling_is_kept_and_moves_with_a_transposition(read):
    def spellings(key):
        return [note.spelling for note in read(abc("F _G ^^C ^B|", key=key)).tune.notes]

    assert spellings("D") == ["F#", "Gb", "C##", "B#"]
    assert spellings("D transpose=-2") == ["E", "Fb", "B#", "A#"]


def test_chord_symbols_are_kept_and_other_words_are_not(read):
    music = '"G"G|"Am7"A>"D/F#"B "^Bad"c "Fine"d|"4"e2 "N.C."z2|'
    chords = read(abc(music), bars="all").tune.chords
    assert [each[:2] for each in chords] == [(-1, "G"), (0, "Am7"), (1.5, "D/F#"), (6, "N.C.")]
    assert [each[:2] for each in read(abc(music), bar=2).tune.chords] == [(0, "D/F#"), (2, "N.C.")]
    assert read(abc('"D/F#"D4|', key="D transpose=-2")).tune.chords[0].text == "C/E"


def test_whole_tune_keeps_both_endings_and_its_signs(read):
    passage = read(abc("|:G|C4|1 D3:|2 E4|]"), bars="all")
    assert layout(passage) == [(0, -1, 1), (1, 0, 4), (2, 4, 3), (3, 7, 4)]
    assert passage.tune.signs == ((-1, "|:"), (4, "[1"), (7, ":|"), (7, "[2"), (11, "||"))


@pytest.mark.parametrize(
    ("written", "title"),
    [
        (r"Stra\ss e, Sm\aaland, Bj\/orn", "Straß e, Småland, Bjørn"),
        (r"Caf\u00e9 \U0001F3BB", "Café 🎻"),
        (r"\AAse, \AEr\/o, c\oeur, {\aa}", "Åse, Ærø, cœur, å"),
        (r"Fran\ccois Dvo\vr\'ak, Erd\Hos, \"{u}", "François Dvořák, Erdős, ü"),
        (r"100\% R\&B &ouml; \351", "100% R&B ö é"),
    ],
)
def test_escapes_in_a_title_become_letters(read, written, title):
    assert read(f"X:1\nT:{written}\nK:C\nC8|").title == title


def test_utf8_whose_first_accent_comes_late_is_utf8(read):
    book = "% plain words\n" * 20_000 + "X:1\nT:Café\nK:C\nC8|"
    assert read(book, "book.abc").title == "Café"
