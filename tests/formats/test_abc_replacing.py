import dataclasses
import random
import re
from fractions import Fraction
from itertools import pairwise
from pathlib import Path

import pytest

from generator.errors import Unreadable
from generator.formats.abc.replacer import replace
from generator.formats.reader import read_bytes
from generator.music.bar import Bar
from generator.music.slots import replace_bars
from tests.formats.tunes import heard, unslurred
from tests.formats.writing import abc
from tests.slots import slots

HERE = Path(__file__).parent
SONG = """%abc-2.1
% A licence, which stays.
X:3
T:Café
C:Trad.
M:3/4
L:1/8
K:D
!segno!"D"(A>B) ~A2 "A7"{g}FE | !mf!D2 [DF]2 .E.F | "G"^G2 (3ABc !>(!d2 | % and so on
w:Sing_ a song of love-ly | days to * * come
w:Ring * the bells a-gain | and a--* gain
"Em"e3 "^softly"d!>)! cB | [1 A4 z2 :| [2 "A"=c2 [Q:1/4=90]c2 \\
Hd2 | [K:G] (GA Bc) d2 | !D.S.!G6 |]
W:More words.
"""


def varied(source, music, **settings):
    """The source, with the notes that `music` has."""
    passage = read_bytes(abc(source, **settings).encode(), "tune.abc")
    notes = read_bytes(abc(music, **settings).encode(), "tune.abc").tune.notes
    result = replace(passage.origin, passage.tune, dataclasses.replace(passage.tune, notes=notes))
    return result.decode().partition("\nK:")[2].partition("\n")[2].removesuffix("\n")


@pytest.mark.parametrize(
    ("source", "music", "result"),
    [
        ("C  D E F|G A  B c|", "CDEF|G2 c2|", "C  D E F|G2 c2|"),
        ('"C"C2 "G"D2|', "C D2 E|", '"C"C D- "G"D E|'),
        ("!p!C D !f!E F!fine!|", "G2 A2|", "!p!G2 !f!A2!fine!|"),
        ("~C {g}D .E HF|", "C E2 F|", "~C E2 HF|"),
        ("(C D) (E F)|", "C D G F|", "(C D) G F|"),
        ("C2 (D2|E2) F2|", "C2 D2|G F F2|", "C2 (D2|G) F F2|"),
        ("C2 D2-|D2 E2|", "C2 D2|F2 E2|", "C2 D2|F2 E2|"),
        ("C2 D2-|D2 E2|", "C2 D2-|D E3|", "C2 D2-|D E3|"),
        ("C2 D2-|E2 F2|", "C2 D2|D2 F2|", "C2 D2|D2 F2|"),
        ("C2 ^F2-|F2 F f|", "C2 G2|^F2 =F f|", "C2 G2|^F2 =F f|"),
        ("C2 ^F2-|F2 F2|", "C2 ^F2-|F F F2|", "C2 ^F2-|^F =F F2|"),
        ("^F G A B F G A B|", "E G A B|^F G A B|", "E G A B ^F G A B|"),
        ("C D\nE F|", "C3 F|", "C2-\nC F|"),
        ("C D [L:1/8]E2 F2|G8|", "D E F G|G4|", "D E [L:1/8]F2 G2|G8|"),
        ("[CE]2 [DF]2!fine!|", "E G G2|", "E G G2!fine! & C2 D2|"),
        ("[^CE]-[CE] F2 |", "^c4|", "^c4 & ^C2 x2 |"),
        ("C D E F & C,4|", "G4|", "G4 & C,4|"),
        ("C/>D/ E/>F/ G2|", "D/>E/ F/<G/ A2|", "D/>E/ F/<G/ A2|"),
        ("C D !style=rhythm!B2|", "E2 z2|", "E2 !style=rhythm!B2|"),
        ("C4|Z|D4|", "C4|E4|D4|", "C4|E4|D4|"),
        ("C2 D2|\nw:Sun-ny", "C E D F|", "(C E) (D F)|\nw:Sun- * ny"),
        ("C2 D2|E4|\nw:a b c", "C E D2|E4|", "(C E) D2|E4|\nw:a _ b c"),
        ("(C D) E2|\nw:a_ b", "C2 E2|", "C2 E2|\nw:a b"),
        ("C D E2|\nw:a - b", "C2 E2|", "C2 E2|\nw:a- b"),
    ],
)
def test_a_varied_bar_keeps_what_is_not_its_notes(source, music, result):
    assert varied(source, music) == result


@pytest.mark.parametrize("key", ["D transpose=-2", "G clef=treble-8", "F octave=-1", "D exp _e"])
def test_new_notes_are_typed_as_the_voice_is(key):
    assert varied("C4|D4|", "C4|E F ^G _B|", key=key).replace("_B", "B") == "C4|E F ^G B|"


@pytest.mark.parametrize(
    ("source", "music"),
    [("C4|Z2|D4|", "C4|E4|z4|D4|"), ("C2 D2|\nw:a b", "C2 z2|"), ("C2 D2|\ns:!p! !f!", "C4|")],
)
def test_what_cannot_be_changed_in_place_is_refused(source, music):
    with pytest.raises(Unreadable):
        varied(source, music)


def with_random_bars(tune, chance):
    variations = {}
    for slot in slots(tune):
        if chance.random() < 0.5:
            written = {note.start: note.pitch for note in slot.bar.notes}
            ticks = range(len(slot.bar.ticks))
            sung = {
                t for t in ticks if slot.start + slot.tick_times[t] in [w[0] for w in tune.words]
            }
            starts = {0, *sung, *chance.sample(ticks[:: chance.choice([1, 2, 3])], 3)}
            notes = [
                (start, end, written.get(start, 67) + chance.choice([0, 0, 0, 1, -2]))
                for start, end in pairwise([*sorted(starts), len(ticks)])
            ]
            variations[slot] = Bar.from_notes(notes, slot.bar.metre, slot.bar.key)
    return replace_bars(tune, variations), {slot.number for slot in variations}


@pytest.mark.parametrize(
    ("encoding", "line_end"),
    [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("cp1252", "\r"), ("utf-16", "\r\n")],
)
def test_replacing_any_bars_leaves_the_others_as_they_were(encoding, line_end):
    def pieces(data):
        """What comes before bar 1, each bar, and what comes after."""
        text = re.sub("w:[^\r\n]*", "", data.decode(encoding))
        head, key, body = text.partition(f"K:D{line_end}")
        return [head + key, *body.split("|")]

    source = SONG.replace("\n", line_end).encode(encoding)
    passage, chance = read_bytes(source, "song.abc"), random.Random(encoding)
    assert replace(passage.origin, passage.tune, passage.tune) == source
    for _ in range(12):
        tune, numbers = with_random_bars(passage.tune, chance)
        result = replace(passage.origin, passage.tune, tune)
        assert result.decode(encoding).encode(encoding) == result
        pairs = enumerate(zip(pieces(source), pieces(result), strict=True))
        assert {number for number, (was, now) in pairs if was != now} <= numbers
        back = read_bytes(result, "song.abc").tune
        assert heard(back) == heard(tune)
        assert unslurred(dataclasses.replace(back, notes=tune.notes)) == unslurred(tune)


def test_every_sample_takes_random_bars():
    chance = random.Random(1)
    for path in sorted(set(HERE.glob("*/*.abc")) - set(HERE.glob("*/err_*"))):
        passage = read_bytes(path.read_bytes(), path.name)
        tune, _ = with_random_bars(passage.tune, chance)
        back = read_bytes(replace(passage.origin, passage.tune, tune), path.name).tune
        assert (heard(back), back.chords, back.marks) == (heard(tune), tune.chords, tune.marks), (
            path
        )


def test_a_tune_from_a_book_comes_out_alone_under_the_books_header():
    book = (HERE / "sheets" / "tunebook.abc").read_bytes()
    passage = read_bytes(book, "book.abc", tune=2)
    notes = (passage.tune.notes[0]._replace(length=Fraction(3)), *passage.tune.notes[6:])
    result = replace(passage.origin, passage.tune, dataclasses.replace(passage.tune, notes=notes))
    assert result == b"%abc-2.1\nM:6/8\nL:1/8\n\nX:2\nT:Two\nK:D\n%%MIDI program 40\nD6|EGB d3|]\n"


def test_bytes_that_are_no_text_are_kept():
    source = b"X:1\nT:Caf\xe9 \x81\nL:1/4\nK:C\nC4|D4|\n"
    passage = read_bytes(source, "tune.abc")
    notes = (passage.tune.notes[0], passage.tune.notes[1]._replace(pitch=64, spelling=""))
    result = replace(passage.origin, passage.tune, dataclasses.replace(passage.tune, notes=notes))
    assert result == source.replace(b"D4", b"E4")


def test_a_terminals_colour_codes_are_neither_music_nor_kept():
    assert varied("\x1b[1;32mC\x1b[0m\x1b[K2 D2|\x1b[33mE4|", "C2 D2|G4|") == "C2 D2|G4|"
