"""The takes that the tune model writes: `new` and `fit`."""

import pytest

from generator import read_tune, vary
from generator.music.bar import METRES
from generator.music.chords import chord_mask, chord_symbol
from generator.music.key import Key
from generator.music.slots import notes_in_bar
from generator.takes.rules import altered_notes
from tests.formats.writing import abc
from tests.takes.test_takes import passage_of, pitches

A_PART = '"C"CDEG|"F"AFAc|"G"BGDF|"C"E2C2||'
B_CHORDS = ["C", "A7", "Dm", "G7", "C", "A7", "G7", "C"]


def bars_of(tune):
    return [[(n.start - b.start, n.pitch) for n in notes_in_bar(tune, b)] for b in tune.bars]


def test_a_gap_in_a_repeated_phrase_is_filled_with_that_phrase(tmp_path):
    (tmp_path / "in.abc").write_text(abc(A_PART + '"C"CDEG|"F"z4|"G"z4|"C"E2C2|]'))
    variation = vary(tmp_path / "in.abc", tmp_path / "out.abc", takes=["new"])
    bars = bars_of(read_tune(tmp_path / "out.abc", bars="all").tune)
    assert bars[4:] == bars[:4] and variation.changes == ("The tune model wrote bars 6, 7.",)


def test_a_long_passage_follows_its_chords_and_closes_and_each_seed_gives_another():
    passage, seen = passage_of(abc(A_PART + "".join(f'"{each}"z4|' for each in B_CHORDS))), []
    for seed in range(4):
        bars = bars_of(vary(passage, takes=["new"], seed=seed).tune)[4:]
        assert all(bars) and bars not in seen and bars[-1][-1][1] % 12 in (0, 4, 7)
        assert 0 not in [pitch % 12 for _, pitch in bars[1] + bars[5]]  # No C under A7.
        seen.append(bars)
    assert any(bars[0] == bars[4] for bars in seen)


@pytest.mark.parametrize("metre", METRES, ids=str)
def test_it_writes_in_every_metre_with_an_unknown_chord_or_none(metre, tmp_path):
    notes, rest = ("CDEFGABcBAGF"[: metre.upper], f"z{metre.upper}")
    text = abc(f'{notes}|{rest}|"Qx"{rest}|', str(metre), f"1/{metre.lower}")
    (tmp_path / "in.abc").write_text(text)
    take = vary(tmp_path / "in.abc", tmp_path / "out.abc", takes=["new"], range="C4-C5")
    saved = read_tune(tmp_path / "out.abc", bars="all").tune
    assert [note[:3] for note in saved.notes] == [note[:3] for note in take.tune.notes]
    assert all(note.start % 0.25 == 0 for note in saved.notes)  # The tune has no triplet.
    assert take.varied == (2, 3) and pitches(take.tune)[-1] % 12 == 0


def test_silent_bars_before_the_tune_are_an_introduction_unless_they_are_named():
    passage = passage_of(abc('"C"z4|"G"z4|"C"CDEG|"G"z4|"C"C4|'))
    assert vary(passage, takes=["new"]).varied == (4,)
    assert vary(passage, takes=["new"], only=[1, 2]).varied == (1, 2)


def test_fit_follows_an_altered_note_and_leaves_the_rest():
    written = passage_of(abc('"C"CEGE|"E7"BGAB|"Am"cAEA|"E7"BGAB|"Am"A4|')).tune
    pairs = zip(written.notes, vary(written, takes=["fit"]).tune.notes, strict=True)
    assert [new[:4] for old, new in pairs if old != new] == [(5, 1, 68, "G#"), (13, 1, 68, "G#")]


def test_fit_mends_a_clash_with_one_note_and_says_when_there_is_none():
    written = passage_of(abc('"C"CEAE|"C"GEC2|')).tune
    take = vary(written, takes=["fit"]).tune
    assert sum(old != new for old, new in zip(written.notes, take.notes, strict=True)) == 1
    assert vary(take, takes=["fit"]).changes == ("No bar clashes with a chord.",)


@pytest.mark.parametrize(
    ("key", "chord", "names"),
    [("C", "B7", "D# F#"), ("C", "Fm", "Ab"), ("C", "C7", "Bb"), ("F", "G", "B"), ("D", "D", "")],
)
def test_an_altered_note_is_spelled_as_its_chord_has_it(key, chord, names):
    found = altered_notes(chord_mask(chord_symbol(0, chord).pitches), Key.parse(key))
    assert sorted(found.values()) == names.split()
