import subprocess
import sys
from dataclasses import replace
from fractions import Fraction
from pathlib import Path
from xml.etree import ElementTree

import music21
import pytest

from generator.formats.musicxml.writer import file_bytes
from generator.formats.reader import read_bytes, read_tune
from generator.formats.writer import hand_over
from generator.music.arranging import concatenate_takes
from generator.music.chords import chord_symbol
from generator.music.form import playing_order
from generator.music.passage import Passage
from generator.music.tune import Mark, Sign, Staff, Syllable
from generator.remarks import Kind
from tests.formats.engraving import engraved, faults, pitch_name
from tests.formats.tunes import unslurred
from tests.formats.writing import abc

SHEETS = Path(__file__).parent / "sheets"


def tune_of(music, *header, **options):
    return read_bytes(abc(music, *header, **options).encode(), "tune.abc").tune


def again(tune):
    return read_bytes(file_bytes(tune), "out.musicxml").tune


def tree(tune):
    return ElementTree.fromstring(file_bytes(tune))


def by_music21(tune):
    return music21.converter.parseData(file_bytes(tune), format="musicxml")


def with_chord(text):
    return replace(tune_of("C4|"), chords=(chord_symbol(Fraction(0), text),))


def test_reading_and_writing_need_nothing_that_a_browser_lacks():
    code = "import sys, generator.formats.musicxml.writer, generator.formats.musicxml.replacer\n"
    code += "print(*{'music21', 'torch', 'pretty_midi', 'joblib', 'click'} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == ""


@pytest.mark.parametrize("path", sorted(SHEETS.glob("*.m[ux]*")), ids=lambda path: path.stem)
def test_each_sheet_written_afresh_is_the_same_tune(path):
    tune = read_tune(path, bars="all").tune
    assert faults(file_bytes(tune)) == []
    assert replace(again(tune), signs=tune.signs) == tune


def test_all_that_a_tune_holds_reads_back_here_and_in_music21():
    plain = tune_of('G|:"C"c2 de|"G7"d3 G::|\nV:2\nz|:C,4|G,4::|', header="Q:1/4=90\nV:1\n")
    sung = [(-1, "A", 1, True), (-1, "The", 2), (0, "way", 1), (0, "end", 2), (4, "R&B <3", 1)]
    tune = replace(
        plain,
        composer="Dvořák & Co",
        program=71,
        more_words=("3. Another verse,", "", "and its refrain"),
        words=tuple(Syllable(*each) for each in sung),
        tempo_changes=((Fraction(1), 132.5),),
        marks=(Mark(0, "part", "A"), Mark(4, "part", "B"), Mark(7, "fine", "Fine")),
        order=("A", "B", "A"),
        swing=Fraction(3, 5),
    )
    back = again(tune)
    assert unslurred(replace(back, backing=())) == replace(tune, backing=())
    assert back.backing[0].notes == tune.backing[0].notes
    score = by_music21(tune)
    melody = score.parts[0]
    assert (score.metadata.composer, melody.getInstrument().midiProgram) == ("Dvořák & Co", 71)
    verses = [music21.text.assembleLyrics(melody, line) for line in (1, 2)]
    assert verses == ["Away R&B <3", "The end"]
    assert [(mark.offset, mark.number) for mark in melody.flatten()["MetronomeMark"]] == [
        (0, 90),
        (2, 132),
    ]
    slurs = [[note.name for note in slur] for slur in melody["Slur"]]
    assert slurs == [["C", "E"], ["D", "G"]]


@pytest.mark.parametrize(
    ("marks", "order"),
    [
        ([(8, "fine"), (16, "da capo", "D.C. al Fine")], "CDEFCD"),
        ([(4, "segno"), (12, "fine"), (16, "dal segno", "D.S. al Fine")], "CDEFDE"),
    ],
)
def test_music21_plays_the_jumps(marks, order):
    tune = replace(tune_of("C4|D4|E4|F4|"), marks=tuple(Mark(*each) for each in marks))
    heard = by_music21(tune).parts[0].expandRepeats().flatten().notes
    assert "".join(note.name for note in heard) == order


def test_each_take_has_its_heading_on_a_new_line_and_its_own_form():
    marks = (Mark(0, "segno"), Mark(3, "fine", "Fine"), Mark(7, "dal segno", "D.S. al Fine"))
    take = replace(tune_of("G|c3 G|d3|]"), marks=marks, signs=(Sign(7, ":|"),))
    row = concatenate_takes([("Simple", take), ("Decorated", take)])
    assert (again(row).marks, playing_order(again(row))) == (row.marks, playing_order(row))
    second = tree(row).findall("part/measure")[3]
    assert (second.findtext(".//words"), second[0].attrib) == ("Decorated", {"new-system": "yes"})
    assert len({sound.get("segno") for sound in tree(row).iterfind(".//sound[@segno]")}) == 2


@pytest.mark.parametrize(
    ("staff", "first", "fifths", "steps"),
    [
        (Staff("bass", -12), "C5", 0, (0, 0, -1)),
        (Staff("treble", -2), "D4", 2, (-1, -2, 0)),
        (Staff("treble", -21), "A5", 3, (-5, -9, -1)),
        (Staff("treble", 3), "A3", 3, (2, 3, 0)),
        (Staff("treble-8"), "C4", 0, (0, 0, 0)),
        (Staff("tenor"), "C4", 0, (0, 0, 0)),
    ],
)
def test_an_instrument_gets_its_clef_and_the_notes_that_it_reads(staff, first, fifths, steps):
    tune = replace(tune_of('"C"C^FG_B|'), staff=staff)
    root = tree(tune)
    stated = [root.findtext(f".//{tag}", "0") for tag in ("diatonic", "chromatic", "octave-change")]
    assert (pitch_name(root.find(".//note")), root.findtext(".//fifths")) == (first, str(fifths))
    assert (tuple(map(int, stated)), root.findtext(".//root-step")) == (steps, first[0])
    assert replace(again(tune), signs=tune.signs) == tune
    heard = by_music21(tune).toSoundingPitch()["Note"]
    assert [note.nameWithOctave for note in heard] == ["C4", "F#4", "G4", "B-4"]


@pytest.mark.parametrize(
    "text",
    [
        *("(A7)", "(Bb7)", "(D/F#)", "B♭maj7", "F/a", "D/f+", "C6/9/E", "G(Em)", "A7 Bm 100%"),
        *("H7", "am", "Fis7", "E (capo 2: D)", "N.C.", "tacet", 'say "when" <now> & then'),
    ],
)
def test_a_chord_symbol_keeps_its_text(text):
    assert again(with_chord(text)).chords == with_chord(text).chords


@pytest.mark.parametrize(
    ("text", "notes"),
    [
        ("A7sus4", "A D E G"),
        ("G9sus2", "G A D F"),
        ("C69", "C E G A D"),
        ("E7#9", "E G# B D F##"),
        ("Cm(maj7)", "C E- G B"),
        ("(A7)", "A C# E G"),
        ("what", ""),
    ],
)
def test_music21_hears_the_chord_that_is_meant(text, notes):
    (symbol,) = by_music21(with_chord(text))["ChordSymbol"]
    assert {pitch.name for pitch in symbol.pitches} == set(notes.split())


def test_control_characters_cannot_corrupt_the_file():
    odd = "a\x00b\x1bc\ud800d\uffff"
    tune = replace(with_chord(odd), title=odd, composer=odd, words=(Syllable(0, odd),))
    back = again(replace(tune, marks=(Mark(0, "heading", odd),)))
    texts = {back.title, back.composer, back.words[0].text, back.chords[0].text, back.marks[0].text}
    assert texts == {"a b c d"}


def test_verovio_prints_a_natural_under_a_chord_symbol_and_a_bracketed_chord_whole():
    mei, _ = engraved(file_bytes(tune_of('G4|"F"=C F A c|"C"E G E =C|"(A7)"A4|]', key="D")))
    assert ["".join(each.itertext()) for each in mei.iterfind(".//{*}harm")] == ["F", "C", "(A7)"]
    notes = mei.findall(".//{*}note")
    naturals = [n.get("pname") for n in notes if n.find("{*}accid[@accid='n']") is not None]
    assert naturals == ["c"] * 3


@pytest.mark.parametrize(
    ("music", "metre", "beams"),
    [
        ("C2D2E2F2 G2A2 Bcde", "4/4", "b c c e b e bb cc cc ee"),
        ("C3D EF3 G2AB c2z2", "4/4", "b eB bF e b cb ee -"),
        ("CD2E z2F2 G4", "3/4", "bF c eB - -"),
        ("C2D2E2 F4G2", "6/8", "b c e - -"),
        ("C2D2 E2F2 G2A2B2", "7/8", "b e b e b c e"),
        ("(3C2D2E2 (3F2z2G2 (3:2:2A4B2", "3/4", "b c e - - - -"),
        ("C2D2E2|F16", "4/4", "b c e -"),
        ("C2D2E2|F12", "3/4", "- b e -"),
    ],
)
def test_beams_follow_the_beat(music, metre, beams):
    def letters(note):
        kinds = (beam.text for beam in note.iter("beam"))
        return "".join(kind[0].upper() if "hook" in kind else kind[0] for kind in kinds) or "-"

    notes = tree(tune_of(music + "|", metre, "1/16")).iterfind(".//note[pitch]")
    assert " ".join(map(letters, notes)) == beams


def test_bars_with_any_tuplet_add_up_in_music21_and_verovio():
    run = "CDEFGABcdefga"
    bars = (f"({count}:8:{count}{run[:count]} (5:4:5CDEFG (7:4:7CDEFGAB|" for count in (9, 11, 13))
    tune = tune_of("".join(bars), unit="1/16")
    assert faults(file_bytes(tune)) == []
    assert [bar.quarterLength for bar in by_music21(tune)["Measure"]] == [4, 4, 4]
    expected = [pytest.approx(note[:3], abs=0.02) for note in tune.notes]
    assert engraved(file_bytes(tune))[1] == expected


def test_a_played_slowing_is_heard_and_does_not_shred_the_notes():
    steps = tuple((4 + step * Fraction(3, 8), 118 - 2 * step) for step in range(11))
    tune = replace(tune_of("CDEF|G2A2|c4|"), tempo=120, tempo_changes=steps)
    assert len(tree(tune).findall(".//note")) == 7
    assert again(tune).tempo_changes == ((4, 114), (6, 102), (8, 98))
    assert [each.text for each in tree(tune).iter("per-minute")] == ["120", "102"]


def test_verovio_prints_an_altered_or_added_degree_once():
    texts = ["C7b9", "Cadd9", "G7sus4", "Dm7(b9)", "C9#11/E"]
    tune = tune_of("".join(f'"{text}"C' for text in texts) + "|")
    assert again(tune).chords == tune.chords
    printed = [
        "".join(each.itertext()) for each in engraved(file_bytes(tune))[0].iterfind(".//{*}harm")
    ]
    assert printed == ["C7(♭9)", "C(add9)", "G7(no3sus4)", "Dm7(♭9)", "C9(♯11)/E"]


@pytest.mark.parametrize("suffix", [".musicxml", ".abc"])
def test_each_part_keeps_its_clef_and_transposition(suffix):
    voices = "V:1\nV:2 clef=bass\nV:3 clef=treble-8\nV:4 transpose=-2\nV:5\n"
    tune = tune_of("V:1\nc4|\nV:2\nE4|\nV:3\nc4|\nV:4\nG4|\nV:5\nB,4|", header=voices)
    back = read_bytes(hand_over(Passage(tune), [("", tune)], suffix)[0], suffix).tune
    assert [(track.staff, track.notes[0].pitch) for track in back.backing] == [
        (("bass", 0), 64),
        (("treble-8", 0), 60),
        (("treble", -2), 65),
        (("bass", 0), 59),
    ]


def test_music21_plays_each_take_of_a_set_with_its_own_da_capo():
    tune = tune_of("C4 !fine!|D4 !D.C.!|]")
    content, told = hand_over(Passage(tune), [("Written", tune), ("Simple", tune)], ".musicxml")
    heard = music21.converter.parseData(content, format="musicxml").parts[0].expandRepeats()
    assert "".join(note.name for note in heard.flatten().notes) == "CDC" * 2
    assert told == [Kind.FORM_WRITTEN_OUT.remark()]


def test_a_takes_last_chord_does_not_play_on_under_the_next_takes_pick_up():
    row = concatenate_takes([("", tune_of('G|"C"c4|"F"A4|]'))] * 2)
    assert [chord.text for chord in again(row).chords] == ["C", "F", "N.C.", "C", "F"]
