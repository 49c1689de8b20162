from dataclasses import replace
from fractions import Fraction

import music21
import pytest

from generator.errors import LatentPadsError
from generator.formats.reader import read_bytes
from generator.music.arranging import Transposition, concatenate_takes, transposed
from generator.music.form import playing_order, unfolded
from generator.music.key import Key
from generator.music.tune import Backing, Mark, Syllable
from tests.formats.writing import abc


def tune_of(music, **options):
    return read_bytes(abc(music, **options).encode(), "tune.abc").tune


TUNE = tune_of('"Em"E ^D "B7/d#"F =f|"C"c4|', key="Em")


@pytest.mark.parametrize(
    ("by", "interval", "key", "chords"),
    [
        (3, "m3", "G minor", ["Gm", "D7/F#", "Eb"]),
        (-14, "-M9", "D minor", ["Dm", "A7/C#", "Bb"]),
        (12, "P8", "E minor", ["Em", "B7/d#", "C"]),
        (Key.parse("Bbm"), "-A4", "Bb minor", ["Bbm", "F7/A", "Gb"]),
        (Key.parse("F#"), "M2", "F# minor", ["F#m", "C#7/E#", "D"]),
        (Key.parse("Db"), "-m3", "C# minor", ["C#m", "G#7/B#", "A"]),
    ],
)
def test_notes_key_backing_and_chords_move_together(by, interval, key, chords):
    tracks = tuple(Backing("", 0, drums, TUNE.notes) for drums in (False, True))
    moved = transposed(replace(TUNE, backing=tracks), by)
    pitches = [
        music21.pitch.Pitch(name).transpose(interval) for name in ("E4", "D#4", "F#4", "F5", "C5")
    ]
    assert [note[2:] for note in moved.notes] == [
        (p.midi, p.name.replace("-", "b")) for p in pitches
    ]
    assert (str(moved.first_bar.key), [chord.text for chord in moved.chords]) == (key, chords)
    assert moved.chords[0].pitches[0] % 12 == pitches[0].pitchClass
    assert [track.notes for track in moved.backing] == [moved.notes, TUNE.notes]


def test_a_later_key_with_too_many_sharps_takes_its_other_name_and_so_do_its_notes():
    moved = transposed(tune_of('C4|\nK:E\n"E"E4|'), Key.parse("E"))
    assert [str(bar.key) for bar in moved.bars] == ["E major", "Ab major"]
    assert (moved.notes[1].spelling, moved.chords[0].text) == ("Ab", "Ab")


@pytest.mark.parametrize(
    ("text", "up_a_tone"),
    [
        ("(G7)", "(A7)"),
        ("G(Em)", "A(F#m)"),
        ("B♭°7", "C°7"),
        ("D/f+", "E/G#"),
        ("C7(b9,#11)", "D7(b9,#11)"),
        ("B#7", "D7"),
        ("C7odd/G", "D7odd/A"),
        ("N.C.", "N.C."),
        ("Chorus, a tempo", "Chorus, a tempo"),
    ],
)
def test_every_chord_in_a_symbol_moves_and_no_other_word_does(text, up_a_tone):
    assert Transposition(2, 2).chord(text) == up_a_tone


@pytest.mark.parametrize(("by", "message"), [(Key.parse("Ddor"), "keeps its mode"), (60, "so far")])
def test_what_cannot_be_transposed_is_refused(by, message):
    with pytest.raises(LatentPadsError, match=message):
        transposed(TUNE, by)


def test_a_pick_up_follows_a_short_last_bar_and_has_no_chord_or_speed_left_over():
    take = replace(
        tune_of('G|"C"c4|"F"A3|]', header="Q:1/4=80\n"),
        tempo_changes=((Fraction(4), 60),),
        words=(Syllable(Fraction(-1), "Oh"),),
        backing=(Backing("Bass", 32, False, TUNE.notes[:1]),),
    )
    row = concatenate_takes([("Simple", take), ("Free", take)])
    bars = [(0, -1, 1), (1, 0, 4), (2, 4, 3), (0, 7, 1), (3, 8, 4), (4, 12, 3)]
    assert [bar[:3] for bar in row.bars] == bars
    assert row.marks == ((-1, "heading", "Simple"), (7, "heading", "Free"))
    assert [chord.start for chord in row.chords if not chord.pitches] == [7]
    assert row.tempo_changes == ((4, 60), (7, 80), (12, 60))
    assert [each.start for each in (*row.words, *row.backing[0].notes)] == [-1, 7, 0, 8]


@pytest.mark.parametrize(
    ("music", "marks", "order"),
    [
        ("G|C4|D3:|", [], ""),
        ("C4|1 D4:|2 E4|]", [], ""),
        ("G|:C4:|D4|", [], ""),
        ("C4|D4|E4|", [(4, "fine"), (12, "da capo")], ""),
        ("C4|D4|E4|F4|", [(4, "segno"), (8, "to coda"), (12, "dal segno"), (12, "coda")], ""),
        ("C4|D4|", [(0, "part", "A"), (4, "part", "B")], "ABA"),
    ],
)
def test_each_take_is_played_with_its_own_form(music, marks, order):
    take = replace(tune_of(music), marks=tuple(Mark(*each) for each in marks), order=tuple(order))
    alone = [note.pitch for note in unfolded(take).notes]
    assert len(alone) > len(take.notes)
    assert [note.pitch for note in unfolded(concatenate_takes([("", take)] * 3)).notes] == alone * 3


def test_a_later_take_says_where_its_repeat_starts_for_programs_that_know_no_headings():
    row = concatenate_takes([("", tune_of("C4:|D4|"))] * 2)
    assert playing_order(replace(row, marks=())) == playing_order(row) == [(0, 4), (0, 12), (8, 16)]
