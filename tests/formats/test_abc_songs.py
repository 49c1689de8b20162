"""What a lead sheet holds besides its notes, read from ABC and written afresh."""

import shutil
import subprocess
from dataclasses import replace
from fractions import Fraction
from pathlib import Path

import mido
import pytest

from generator.formats.abc.writer import file_bytes
from generator.formats.reader import read_bytes
from generator.formats.writer import hand_over
from generator.music.arranging import concatenate_takes
from generator.music.chords import chord_symbol
from generator.music.form import playing_order, unfolded
from generator.music.passage import Passage, published
from generator.music.tune import Syllable
from generator.remarks import COMMAND
from tests.browser import require
from tests.formats.tunes import unslurred
from tests.formats.writing import abc

SHEETS = Path(__file__).with_name("sheets")
EVERY_FORMAT = pytest.mark.parametrize("suffix", [None, ".abc", ".musicxml", ".mid"])


def passage_of(text, **options):
    return read_bytes(text.encode(), "tune.abc", **options)


def sheet(name, suffix=None, **options):
    """As it is read, or as it reads back when it has been written afresh."""
    passage = read_bytes((SHEETS / f"{name}.abc").read_bytes(), name, **options)
    if not suffix:
        return passage.tune
    content, _ = hand_over(replace(passage, origin=None), [("", passage.tune)], suffix)
    return read_bytes(content, f"out{suffix}").tune


def again(tune):
    return read_bytes(file_bytes(tune), "out.abc").tune


def by_abc2midi(tune, folder):
    (folder / "in.abc").write_bytes(file_bytes(tune))
    program = require(shutil.which("abc2midi"), "Install abcmidi.")
    subprocess.run([program, "in.abc", "-NGUI", "-o", "out.mid"], cwd=folder, capture_output=True)
    tracks = mido.MidiFile(folder / "out.mid").tracks
    struck = ([each.note for each in track if each.type == "note_on"] for track in tracks)
    return [pitches for pitches in struck if pitches]


def sung(tune, verse=1):
    return [(w.start, w.text + "-" * w.hyphen) for w in tune.words if w.verse == verse]


@EVERY_FORMAT
@pytest.mark.parametrize(
    ("name", "bars"),
    [
        ("two_endings", [0, 1, 2, 3, 1, 2, 4]),
        ("three_endings", [1, 2, 1, 2, 1, 3, 4]),
        ("dal_segno", [1, 2, 3, 4, 5, 2, 3]),
        ("da_capo", [1, 2, 3, 4, 1, 2]),
        ("part_order", [1, 2, 1, 3]),
    ],
)
def test_the_form_is_played(name, bars, suffix):
    tune = sheet(name)
    by_number = {bar.number: bar for bar in tune.bars}
    pitches = [
        note.pitch
        for number in bars
        for note in tune.notes
        if by_number[number].start <= note.start < by_number[number].end
    ]
    assert [note.pitch for note in unfolded(sheet(name, suffix)).notes] == pitches


@EVERY_FORMAT
@pytest.mark.parametrize(
    ("name", "texts", "first"),
    [
        ("chord_spellings", "F7M|D-7|GΔ7|Bø|E7alt|A°7|C6/9|F/a|B♭maj7|(G7)|C", {5, 9, 0, 4}),
        ("suspended", "A7sus4|D9sus4|D", {9, 2, 4, 7}),
        ("other_chord_names", "E|H7|am|Fis7|E (capo 2: D)", {4, 8, 11}),
        ("natural_under_chord", "F|C|(A7)", {5, 9, 0}),
    ],
)
def test_chord_symbols_keep_their_text_and_sound(name, texts, first, suffix):
    chords = sheet(name, suffix).chords
    assert [chord.text for chord in chords] == texts.split("|")
    assert all(chord.pitches for chord in chords)
    assert {pitch % 12 for pitch in chords[0].pitches} == first


@EVERY_FORMAT
def test_words_composer_speeds_and_instrument_are_carried(suffix):
    song = sheet("words_and_graces", suffix)
    assert "".join(w.text + " " * (not w.hyphen) for w in song.words) == (
        "Morning comes over the low green hill "
    )
    assert ([w.start for w in song.words], song.composer) == ([0, 1, 2, 3, 5, 6, 7, 8, 9], "Trad.")
    speeds = sheet("tempo_change", suffix)
    assert (speeds.tempo, speeds.tempo_changes) == (60, ((8, 180),))
    second = sheet("tunebook", suffix, tune=2)
    assert (second.title, str(second.first_bar.metre), second.program) == ("Two", "6/8", 40)


def test_what_a_tune_does_not_hold_is_named():
    passage = passage_of(abc('!mf!C "^sweetly"D !arpeggio!E F| % hm\nV:2\n.C4|'))
    assert passage.extras == {"some decorations", "comments", "the other parts' marks"}


@pytest.mark.parametrize(
    ("music", "words"),
    [
        ("C D z E|F4|\nw:a_ b c", [(0, "a"), (3, "b"), (4, "c")]),
        ("C D E F|G4|\nw:a--b * c", [(0, "a-"), (2, "b"), (4, "c")]),
        ("C D E F|G4|\nw:a - b|c", [(0, "a-"), (2, "b"), (4, "c")]),
        ("|:C D E F|G4:|\nw:|a|b", [(0, "a"), (4, "b")]),
        ("C-C {g}E [FA]|\nw:1.~a * b\\-c d\\'e", [(0, "1. a"), (2, "b-c"), (3, "dé")]),
        ("C D E F|\nG2 A2|\nw:a b", [(4, "a"), (6, "b")]),
        ("C2 D2|\nG2 A2|\nw:a b c d", [(0, "a"), (2, "b"), (4, "c"), (6, "d")]),
        ("C2 D2|\\\nG2 A2|\nw:a\n+:b % c", [(0, "a"), (2, "b")]),
        ("V:1\nc2 d2|\nV:2\nE2 F2|\nw:a b", [(0, "a"), (2, "b")]),
    ],
)
def test_syllables_find_their_notes(music, words):
    tune = passage_of(abc(music)).tune
    assert sung(tune) == words
    assert again(tune).words == tune.words


def test_a_hymn_keeps_its_verses_and_its_voices(tmp_path):
    music = (
        "%%MIDI program 2 42\n[V:S] c d|e2:|\nw:Sing a-loud\nw:Ring * out\n[V:B] C,2 & E,2|G,2:|\n"
        "W:3. And so on\nW:to the end"
    )
    tune = passage_of(abc(music, "2/4", header="C:Words: A\nC:Music: B\nV:S\nV:B clef=bass\n")).tune
    back = again(tune)
    for each in (tune, back):
        assert (sung(each, 2), each.composer) == ([(0, "Ring"), (2, "out")], "Words: A; Music: B")
        assert each.more_words == ("3. And so on", "to the end")
        assert [track.program for track in each.backing] == [42]
        assert sorted(n[:3] for n in each.backing[0].notes) == [(0, 2, 48), (0, 2, 52), (2, 2, 55)]
    public = published(Passage(tune)).tune
    assert (public.words, public.more_words) == ((), ())
    assert [sorted(each) for each in by_abc2midi(tune, tmp_path)] == [
        [72, 72, 74, 74, 76, 76],
        [48, 48, 52, 52, 55, 55],
    ]


@pytest.mark.parametrize(
    ("key", "staff", "pitch"),
    [
        ("C clef=bass transpose=-12", ("bass", -12), 48),
        ("D transpose=-2", ("treble", -2), 59),
        ("C clef=treble-8", ("treble-8", 0), 48),
        ("C alto", ("alto", 0), 60),
    ],
)
def test_clef_and_transposition_are_carried(tmp_path, key, staff, pitch):
    tune = passage_of(abc('"D"C4|', key=key)).tune
    assert (tune.staff, again(tune)) == (staff, replace(tune, signs=again(tune).signs))
    assert '"D"C8' in file_bytes(tune).decode()
    assert by_abc2midi(tune, tmp_path) == [[pitch]]


@pytest.mark.parametrize(
    "text",
    ["C7 100%", 'say "G"', "G\\", "^x", "Fine", "Chorus", "“A”", "R&amp;B", "a-b_c*d|e~f", "%"],
)
def test_any_text_stays_text(text):
    tune = replace(
        passage_of(abc("C D E F|G4|")).tune,
        title=text,
        composer=text,
        chords=(chord_symbol(Fraction(1), text),),
        words=(Syllable(Fraction(0), text), Syllable(Fraction(4), text)),
    )
    assert unslurred(replace(again(tune), signs=())) == tune


def test_a_chord_that_cannot_be_voiced_is_silent_and_named():
    passage = passage_of(abc('"G"C "Gxyz"D "rit."E "G""Em"F|'))
    assert [(c.text, bool(c.pitches)) for c in passage.tune.chords] == [
        *(("G", True), ("Gxyz", False), ("G(Em)", True))
    ]
    assert "chord symbol 'Gxyz'" in " ".join(passage.changes)
    assert passage_of(abc('"H"C "f"D "Lively"E F|')).tune.chords == ()


@pytest.mark.parametrize(
    "bar", ["[K:style=rhythm]BBBB[K:style=normal]", "!style=rhythm!B2 !style=rhythm!B2"]
)
def test_rhythm_slashes_are_not_melody(bar):
    tune = passage_of(abc(f'C4|"F"{bar}|D4|')).tune
    assert ([note.pitch for note in tune.notes], tune.chords[0][:2]) == ([60, 62], (4, "F"))


def test_a_speed_that_comes_late_does_not_reach_back():
    tune = passage_of(abc("C4|D4|[Q:1/4=50]E4|")).tune
    assert (tune.tempo, tune.tempo_changes) == (None, ((8, 50),))
    assert again(tune).tempo_changes == ((8, 50),)


def test_swing_is_carried():
    assert again(passage_of(abc("C4|", header="R:Swing\n")).tune).swing == Fraction(2, 3)


@pytest.mark.parametrize("name", ["part_order", "two_endings", "dal_segno"])
def test_each_take_of_a_set_has_its_heading_and_its_own_form(tmp_path, name):
    tune = sheet(name)
    row = concatenate_takes([("Simple", tune), ("Decorated", tune)])
    back = again(row)
    assert [mark.text for mark in back.marks if mark.kind == "heading"] == ["Simple", "Decorated"]
    assert playing_order(back) == playing_order(row)
    if name != "dal_segno":  # abc2midi takes no jumps.
        assert by_abc2midi(row, tmp_path) == [[note.pitch for note in unfolded(tune).notes] * 2]


def test_a_verse_is_not_held_under_another_verses_syllables():
    tune = passage_of(abc("CDEF|\nw:one_ two three\nw:un")).tune
    assert file_bytes(tune).decode().splitlines()[-2:] == ["w:one _ two three", "w:un _ * *"]


def test_a_repeat_from_the_start_plays_the_rests_that_pad_the_pick_up():
    tune = unfolded(passage_of(abc("z3G|c4|d4:|")).tune)
    assert [note.start for note in tune.notes] == [-1, 0, 4, 11, 12, 16]


def test_some_bars_of_a_tune_say_that_they_lack_its_form():
    def remarks(bar):
        passage = passage_of(abc("C4|D4|1E4:|2F4|G4|A4|]"), bar=bar)
        return COMMAND.sentences(hand_over(passage, [("", passage.tune)], ".abc")[1])

    assert (remarks(2), remarks(5)) == (["Written afresh, without the repeats and jumps."], [])
