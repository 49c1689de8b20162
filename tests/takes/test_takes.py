"""The rules are checked on a tune's exact notes, and not on the ticks that they work with."""

import subprocess
import sys
from itertools import pairwise

import numpy as np
import pytest

from generator import LatentPadsError, read_tune, vary
from generator.analysis.realism import Taken, measures, told_apart_in_context
from generator.analysis.results import without_intervals
from generator.formats.reader import read_bytes
from generator.models.takes import Taker
from generator.takes.rules import Rules
from generator.takes.take import Take
from tests.formats.writing import abc
from tests.slots import slots
from tests.strategies import bar_of, bars_at

REEL = abc(
    '|:"D"AFDF AFDF|"G"B2dB G2AB|"D"AFDF z2 de-|"A7"e2cA GECE|"D"FGAF d3A:|'
    '"G"Bcde "D"f2ed|"A7"c/d/ecA G2FE|"D"DFA2 d4|]',
    "4/4",
    "1/8",
    "D",
)
SONG = abc(
    '"C"C2 DE G2 AG|"F"F2 AG F2 ED|"C"E2 DE C4|]\nw: one two_ three four_ a b_ c d e f g h i',
    unit="1/8",
)


def passage_of(text):
    return read_bytes(text.encode(), "a.abc")


def allowed(kind, slot, bars):
    """The cells that meet the rules, and of those the ones with the fewest faults."""
    met, faults = Rules(slot).met(kind, bars), Rules(slot).faults(bars)
    return met & (faults == faults[met].min(initial=faults.max(initial=0)))


def starts(tune, bar):
    return {note.start: note.pitch for note in tune.notes if bar.start <= note.start < bar.end}


def repeats(notes):
    return {at for (_, old), (at, new) in pairwise(notes.items()) if old == new}


@pytest.mark.parametrize("seed", [0, 1, 7])
@pytest.mark.parametrize("kind", ["free", "simple", "decorated"])
def test_a_take_keeps_its_rules(model, kind, seed):
    written = passage_of(REEL).tune
    variation = vary(written, takes=[kind], seed=seed, checkpoint=model)
    take, pitches = variation.tune, [note.pitch for note in written.notes]
    assert len(variation.varied) >= 6
    for bar in written.bars:
        old, new = starts(written, bar), starts(take, bar)
        assert (old != new) == (bar.number in variation.varied)
        if old != new and kind == "simple":
            assert set(new) < set(old)
            assert min(pitches) <= min(new.values()) and max(new.values()) <= max(pitches)
        if old != new and kind == "decorated":
            assert len(new) > len(old) and repeats(new) <= repeats(old)
            assert all(new.get(at) == pitch for at, pitch in old.items() if at % 1 == 0)
    assert not [note for note in take.notes if note.start < 11 and note.end > 10]  # the rest
    assert [note.pitch for note in take.notes if note.start < 12 < note.end] == [76]  # the tie
    for start, end in ((18, 20), (30, 32)):  # from each closing note on
        old, new = ([n for n in each.notes if start <= n.start < end] for each in (written, take))
        assert old == new


@pytest.mark.parametrize("kind", ["free", "simple", "decorated"])
def test_each_syllable_keeps_its_start(model, kind):
    variation = vary(passage_of(SONG), takes=[kind], checkpoint=model)
    sung = {syllable.start for syllable in variation.tune.words}
    assert len(sung) == 13 and sung <= {note.start for note in variation.tune.notes}
    assert 1 in variation.varied
    if kind == "simple":
        assert (
            "Bar 3 stays as written: it has no note to spare from the words." in variation.changes
        )


def test_a_varied_bar_is_the_cell_that_the_take_names(model):
    choices = Taker(model).run(Take("decorated"), slots(passage_of(REEL).tune)[:2])
    for slot, choice in choices.items():
        cell = bars_at(model, model.encode(slot.request), np.array([choice.cell]))
        assert cell[0].tolist() == list(choice.bar.ticks)


def test_a_cell_that_undoes_an_accidental_comes_second():
    slot = slots(passage_of(abc("G^FGA|G4|")).tune)[0]
    sharp, natural = (bar_of((0, 67), (6, 66), (12, 67), (18, last)).ticks for last in (66, 65))
    assert allowed("free", slot, np.array([sharp, natural])).tolist() == [True, False]


def test_a_clash_or_a_tritone_comes_second():
    slot = slots(passage_of(abc('"C"CEGE|C4|')).tune)[0]
    fine, clashing, tritone = ((60, 67, 64, 64), (60, 69, 64, 64), (60, 64, 67, 66))
    bars = [bar_of(*zip((0, 6, 12, 18), each, strict=True)) for each in (fine, clashing, tritone)]
    cells = np.array([bar.ticks for bar in (*bars, slot.bar)])
    assert allowed("free", slot, cells).tolist() == [True, False, False, False]
    assert allowed("free", slot, cells[1:]).tolist() == [True, False, False]
    assert not allowed("simple", slot, cells).any() and not allowed("written", slot, cells).any()


@pytest.mark.parametrize("options", [{}, {"move": {"density": -2}}, {"takes": ["simple"]}])
def test_every_seed_gives_another_take_or_says_why_not(model, options):
    seen = []
    for seed in range(12):
        variation = vary(passage_of(REEL), only=[2], seed=seed, checkpoint=model, **options)
        said = any(
            change.startswith(f"--seed {seed} gives the take of") for change in variation.changes
        )
        assert said == (variation.tune.notes in seen)
        seen.append(variation.tune.notes)
    assert seen[0] != seen[1]


def test_a_move_of_nothing_changes_nothing():
    passage = passage_of(REEL)
    variation = vary(passage, move={"density": 0}, seed=3)
    assert variation.tune == passage.tune and "--seed changes nothing" in variation.changes[-1]


def test_a_bar_that_cannot_go_the_way_of_a_move_stays_and_is_named(model):
    variation = vary(passage_of(abc("C3|DEF|G3|", "3/4")), move={"density": -2}, checkpoint=model)
    assert variation.varied == (2,)
    assert "Bar 1 stays as written: no cell goes the way of --move." in variation.changes


def test_several_takes_make_a_set_under_their_headings(model, tmp_path):
    kinds = ["written", "simple", "free", "free"]
    vary(passage_of(REEL), tmp_path / "set.musicxml", takes=kinds, checkpoint=model)
    tune = read_tune(tmp_path / "set.musicxml", bars="all").tune
    text = (tmp_path / "set.musicxml").read_text()
    places = [text.index(f">{each}<") for each in ("As written", "Simple", "Free", "Free 2")]
    assert places == sorted(places) and len(tune.bars) == 32
    takes = [[(n.start % 32, n.pitch) for n in tune.notes if n.start // 32 == k] for k in range(4)]
    assert takes[0] == [(n.start, n.pitch) for n in passage_of(REEL).tune.notes]
    assert len(set(map(tuple, takes))) == 4


def test_a_set_names_its_varied_bars_by_their_numbers_in_the_set(model):
    alone = vary(passage_of(REEL), takes=["simple"], checkpoint=model).varied
    in_a_set = vary(passage_of(REEL), takes=["written", "simple"], checkpoint=model).varied
    assert alone and in_a_set == tuple(number + 8 for number in alone)


def test_an_amount_is_for_a_free_take():
    with pytest.raises(LatentPadsError, match="Add --take free"):
        vary(passage_of(REEL), takes=["simple"], amount=3)


def test_takes_need_numpy_alone():
    heavy = "{'torch', 'sklearn', 'music21', 'joblib'}"
    program = f"import sys, generator.takes.take; assert not {heavy} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", program], check=True)


def spoilt(music):
    """Its first bar is replaced by one that clashes, and leaves by a tritone."""
    tune = passage_of(abc(music)).tune
    places = slots(tune)
    free = {places[0]: bar_of((0, 60), (6, 69), (12, 64), (18, 66))}
    return Taken(tune, places, {"free": free, "simple": {}, "decorated": free}, [0.5])


def test_the_measures_of_a_take_by_hand():
    found = without_intervals(measures([spoilt('"C"CEGE|CE/D/GE|C4|')]))
    assert found == pytest.approx(
        {
            **{"clashing_bars": 1 / 3, "clashing_bars_as_written": 0, "clashing_cells": 0.5},
            **{"awkward_joins": 1 / 2, "awkward_joins_as_written": 0},
            **{"stepwise_joins": 0, "stepwise_joins_as_written": 0},
            **{"time_on_chord": (0.5 + 7 / 8 + 1) / 3, "time_on_chord_as_written": (2 + 7 / 8) / 3},
            **{"last_note_kept": 1, "notes_kept": 7 / 10},
            **{"bars_changed": 1 / 2, "bars_decorated": 1 / 2, "bars_thinned": 0},
            **{"told_apart_in_context": None, "tunes_taken": 1},
        }
    )
    assert measures([spoilt("CEGE|C4|")])["clashing_bars"] is None


def test_trees_tell_a_spoilt_take_from_its_tune_and_not_a_tune_from_itself():
    takens = [spoilt('"C"CEGE|C4|')] * 30
    assert told_apart_in_context(takens).value == 1
    unchanged = [each._replace(takes={"free": {}}) for each in takens]
    assert told_apart_in_context(unchanged).value == 0.5
