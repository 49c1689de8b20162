"""The rules are checked on a tune's exact notes, and not on the ticks that they work with."""

import subprocess
import sys
from dataclasses import replace
from fractions import Fraction
from itertools import pairwise

import numpy as np
import pytest

from generator import LatentPadsError, read_tune, vary
from generator.analysis.realism import Taken, measures, told_apart_in_context
from generator.analysis.results import without_intervals
from generator.formats.reader import read_bytes
from generator.models.takes import ModelDecoder
from generator.models.tune_network import bundled_tune_network
from generator.music.slots import notes_in_bar
from generator.music.tune import Marking
from generator.takes.make import make_take
from generator.takes.rules import Rules
from generator.takes.take import Take, completed
from tests.formats.writing import abc
from tests.slots import slots
from tests.strategies import bar_of, bars_at
from tests.takes.echo_finder import touched_echoes

REEL = abc(
    '|:"D"AFDF AFDF|"G"B2dB G2AB|"D"AFDF z2 de-|"A7"e2cA GECE|"D"FGAF d3A:|'
    '"G"Bcde "D"f2ed|"A7"c/d/ecA G2FE|"D"DFA2 d4|]',
    "4/4",
    "1/8",
    "D",
)
JIG = abc(
    "|:BGG DGG|BAB d2B|cBc e2c|AFD DFA|GBd gdB|BAB d2B|cBA DEF|AGF G3:|"
    "|:gfg edB|cde dBG|Bcd cAF|AFD DFA|gfg edB|cde dBG|cBA DEF|AGF G3:|",
    "6/8",
    "1/8",
    "G",
)
SONG = abc(
    '"C"C2 DE G2 AG|"F"F2 AG F2 ED|"C"E2 DE C4|]\nw: one two_ three four_ a b_ c d e f g h i',
    unit="1/8",
)


def passage_of(text):
    return read_bytes(text.encode(), "a.abc")


def pitches(tune):
    return [note.pitch for note in tune.notes]


def starts(tune, bar):
    return {note.start: note.pitch for note in tune.notes if bar.start <= note.start < bar.end}


def repeats(notes):
    return {at for (_, old), (at, new) in pairwise(notes.items()) if old == new}


@pytest.mark.parametrize("seed", [0, 7])
@pytest.mark.parametrize("kind", ["free", "simple", "decorated", "new"])
def test_a_take_keeps_its_rules(model, kind, seed):
    written = passage_of(REEL).tune
    variation = vary(written, takes=[kind], only=range(1, 9), seed=seed, checkpoint=model)
    take, compass = variation.tune, range(min(pitches(written)), max(pitches(written)) + 1)
    assert set(pitches(take)) <= set(compass)
    assert len(variation.varied) >= 6
    for bar in written.bars:
        old, new = starts(written, bar), starts(take, bar)
        assert (old != new) == (bar.number in variation.varied)
        if old != new and kind == "simple":
            assert set(new.items()) < set(old.items())
        if old != new and kind == "decorated":
            assert len(new) > len(old) and repeats(new) <= repeats(old)
            assert all(new.get(at) == pitch for at, pitch in old.items() if at % 1 == 0)
    assert not [note for note in take.notes if note.start < 11 and note.end > 10]  # the rest
    assert [note.pitch for note in take.notes if note.start < 12 < note.end] == [76]  # the tie
    for start, end in ((18, 20), (30, 32)):  # from each closing note on
        old, new = ([n for n in each.notes if start <= n.start < end] for each in (written, take))
        assert old == new


@pytest.mark.parametrize(("kind", "fewest", "most"), [("free", 4, 6), ("decorated", 7, 9)])
def test_a_take_varies_its_share_of_the_bars_and_keeps_every_echo(model, kind, fewest, most):
    written, echoes = passage_of(JIG).tune, []
    for seed in range(3):
        variation = vary(written, takes=[kind], seed=seed, checkpoint=model)
        assert fewest <= len(variation.varied) <= most and 1 not in variation.varied
        echoes += touched_echoes(written, variation.tune)
    assert echoes and all(is_kept for _, is_kept in echoes)
    assert len(vary(written, takes=[kind], share=0.1, checkpoint=model).varied) < fewest


def test_an_idea_is_carried_along_a_sequence(model):
    written = passage_of(abc("G2G2 G4|CDEC G2E2|DEFD A2F2|c8|", unit="1/8")).tune
    variation = vary(written, share=0.5, checkpoint=model)
    assert variation.varied == (2, 3)
    assert set(touched_echoes(written, variation.tune)) == {("sequence", True)}


def test_a_named_bar_changes_even_if_that_breaks_an_echo(model):
    assert vary(passage_of(JIG), only=[1, 2], checkpoint=model).varied == (1, 2)


@pytest.mark.parametrize(("amount", "bar"), [(None, "B2G D2G"), (2, "B3 D3")])
def test_a_simple_jig_is_still_a_jig(model, amount, bar):
    take = vary(passage_of(JIG), takes=["simple"], amount=amount, checkpoint=model).tune
    expected = passage_of(abc(f"{bar}|", "6/8", "1/8", "G")).tune
    assert notes_in_bar(take, take.bars[0]) == list(expected.notes)


def test_the_amount_is_how_many_notes_a_decorated_bar_gains(model):
    waltz = passage_of(abc("CEG|cGE|DFA|C3|", "3/4")).tune
    for amount in (1, 2):
        take = vary(waltz, takes=["decorated"], amount=amount, only=[2], checkpoint=model).tune
        assert len(take.notes) == len(waltz.notes) + amount


@pytest.mark.parametrize("kind", ["free", "simple", "decorated", "new", "fit"])
def test_a_long_note_a_fermata_and_a_quick_run_stay(model, kind):
    music = '"A"d6|"A"B2 cB AG|"A"G//A//B//c//d e2 dB|"A"GA Bc d2-|d4 BA|"G"G6|'
    written = passage_of(abc(music, "3/4", "1/8", "G")).tune
    written = replace(written, markings=(Marking(Fraction(3), "fermata"),))
    variation = vary(written, takes=[kind], only=range(1, 7), checkpoint=model)
    staying = [note for note in written.notes if note.length >= 3 or note.start == 3]
    assert len(staying) == 4 and set(staying) <= set(variation.tune.notes)
    assert variation.varied and (3 in variation.varied) == (kind == "new")


def test_an_ornamented_note_keeps_its_length_or_loses_its_pitch():
    tune = replace(passage_of(abc("C2EG|C4|")).tune, markings=(Marking(Fraction(0), "ornament"),))
    notes = [((0, 60), (12, 65), (18, 67)), ((0, 60), (6, 64), (18, 67)), ((0, 62), (6, 64))]
    bars = np.array([bar_of(*each).ticks for each in notes])
    assert Rules(slots(tune)[0], Take()).met(bars).tolist() == [True, False, True]


@pytest.mark.parametrize("kind", ["free", "new"])
def test_only_pitches_change_and_within_the_range(model, kind):
    written = passage_of(JIG).tune
    options = {"takes": [kind], "only": [2, 3, 10], "range": "G4-d5", "keep_rhythm": True}
    variation = vary(written, **options, checkpoint=model)
    assert [note[:2] for note in variation.tune.notes] == [note[:2] for note in written.notes]
    bars = (written.bars[number - 1] for number in variation.varied)
    used = {pitch for bar in bars for pitch in starts(variation.tune, bar).values()}
    assert used and used <= set(range(67, 75))
    assert variation.changes[-1].endswith("have written notes outside --range.")


def test_on_the_repeat_a_section_comes_as_written_and_then_as_the_take(model):
    text = abc("|:CDEC|DEFG|1AGFE:|2GFED||EFGE|C4|]")
    options = {"only": range(1, 6), "checkpoint": model}
    written, take = passage_of(text).tune, vary(passage_of(text), **options).tune
    both = vary(passage_of(text), on_repeat=True, **options)
    assert pitches(both.tune)[:12] == pitches(written)[:12] and not both.tune.signs
    later = [note.pitch for note in take.notes if not 8 <= note.start < 12]
    assert pitches(both.tune)[12:] == later and both.varied == (4, 5, 6, 7)


@pytest.mark.parametrize("kind", ["free", "simple", "decorated", "new"])
def test_each_syllable_keeps_its_start(model, kind):
    variation = vary(passage_of(SONG), takes=[kind], only=[1, 3], checkpoint=model)
    sung = {syllable.start for syllable in variation.tune.words}
    assert len(sung) == 13 and sung <= {note.start for note in variation.tune.notes}
    assert 1 in variation.varied
    if kind == "simple":
        assert variation.changes[-1].endswith("it has no note to spare from the words.")
    if kind == "new":
        assert set(starts(variation.tune, variation.tune.bars[0])) <= sung


def test_a_varied_bar_is_the_cell_that_the_take_names(model):
    models = ModelDecoder(model), bundled_tune_network().predict
    take = completed(make_take(Take("decorated"), passage_of(JIG).view, range(17), *models))
    assert take.bars and take.bars.keys() == take.cells.keys()
    for slot, bar in take.bars.items():
        cell = bars_at(model, model.encode(slot.request), np.array([take.cells[slot]]))
        assert cell[0].tolist() == list(bar.ticks)


def test_a_model_that_takes_bars_in_pairs_keeps_the_echoes_too():
    written = passage_of(JIG).tune
    take = vary(written, checkpoint="paper.pt").tune
    assert take != written and all(is_kept for _, is_kept in touched_echoes(written, take))


def faults(music, *bars):
    rules = Rules(slots(passage_of(abc(music)).tune)[0], Take())
    cells = [bar_of(*zip((0, 6, 12, 18), each, strict=True)).ticks for each in bars]
    return (rules.faults(np.array(cells)) > 0).tolist()


def test_undoing_an_accidental_a_clash_and_a_tritone_are_faults():
    assert faults("G^FGA|G4|", (67, 66, 67, 66), (67, 66, 67, 65)) == [False, True]
    bars = (60, 67, 64, 67), (60, 69, 64, 67), (60, 64, 67, 66)
    assert faults('"C"CEGE|C4|', *bars) == [False, True, True]


@pytest.mark.parametrize("options", [{}, {"move": {"density": -2}}, {"takes": ["simple"]}])
def test_every_seed_gives_another_take_or_says_why_not(model, options):
    seen = []
    for seed in range(6):
        variation = vary(passage_of(REEL), only=[2], seed=seed, checkpoint=model, **options)
        said = any(each.startswith(f"--seed {seed} gives the take") for each in variation.changes)
        assert said == (variation.tune.notes in seen)
        seen.append(variation.tune.notes)
    assert seen[0] != seen[1] or "takes" in options


@pytest.mark.parametrize(
    ("options", "remark"),
    [
        ({"move": {"density": 0}, "seed": 3}, "--seed and --move change nothing here"),
        ({"share": 0, "range": "C4-C5"}, "--range changes nothing here"),
        ({"takes": ["written"], "amount": 3}, "--amount changes nothing here"),
        ({"takes": ["simple"], "share": 0.5}, "--share changes nothing in a simple take."),
        ({"takes": ["fit"], "amount": 1, "keep_rhythm": True}, "--keep-rhythm and --amount change"),
        ({"only": [2], "share": 0.5}, "--share changes nothing here, since --only"),
        ({"amount": 0, "on_repeat": True}, "--on-repeat changes nothing here"),
    ],
)
def test_an_option_that_can_have_no_effect_gets_a_remark(options, remark):
    assert any(each.startswith(remark) for each in vary(passage_of(SONG), **options).changes)


@pytest.mark.parametrize(
    ("options", "fault"),
    [
        ({"range": "B5-G3"}, "range takes a low note and a higher one"),
        ({"takes": ["simple"], "keep_rhythm": True}, "cannot go with a simple take"),
        ({"takes": ["new"]}, "No bar is silent"),
        ({"tune_model": "lsr.pt"}, "is no tune model"),
    ],
)
def test_a_take_that_cannot_be_made_is_refused(options, fault):
    with pytest.raises(LatentPadsError, match=fault):
        vary(passage_of(SONG), **options)


def test_a_bar_that_cannot_go_the_way_of_a_move_stays_and_is_named(model):
    variation = vary(passage_of(abc("C2z|DEF|G3|", "3/4")), move={"density": -2}, checkpoint=model)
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


def test_takes_need_numpy_alone():
    heavy = "{'torch', 'sklearn', 'music21', 'joblib'}"
    program = f"import sys, generator.takes.make; assert not {heavy} & set(sys.modules)"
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
