import os
import subprocess
import sys

import numpy as np
import pytest

from generator import LatentPadsError, load_checkpoint, measure, read_tune, save_midi, vary
from generator.analysis.verdicts import usual_cells
from tests.formats.tunes import heard
from tests.formats.writing import abc, midi, run
from tests.slots import slots
from tests.strategies import bars_at

JIG = abc(
    'D|"G"GAB d2B|"C"c2e g2e|"G"GAB d2B|"D"A2F D3-|D2F A2c|z6|B2G A2F|G3 G2|]', "6/8", "1/8", "G"
)


@pytest.fixture(scope="module")
def steered():
    return load_checkpoint("lsr.pt")


@pytest.fixture
def jig(tmp_path):
    (tmp_path / "jig.abc").write_text(JIG)
    return tmp_path / "jig.abc"


def by_number(tune):
    return {slot.number: slot.bar for slot in slots(tune)}


def struck(tune):
    return {
        bar.number: [
            (n.start - bar.start, n.pitch) for n in tune.notes if bar.start <= n.start < bar.end
        ]
        for bar in tune.bars
    }


def changed(path, variation):
    before, after = struck(read_tune(path, bars="all").tune), struck(variation.tune)
    return [number for number in before if before[number] != after[number]]


@pytest.mark.parametrize("suffix", [".mid", ".abc", ".musicxml"])
def test_an_amount_of_zero_converts(jig, suffix):
    out = jig.with_name(f"out{suffix}")
    assert vary(jig, out, amount=0).varied == ()
    assert heard(read_tune(out, bars="all").tune) == heard(read_tune(jig, bars="all").tune)


def test_a_passage_can_be_varied_and_the_variation_saved(jig, steered):
    variation = vary(read_tune(jig, bars=2), checkpoint=steered)
    save_midi(variation, jig.with_name("a.mid"))
    assert heard(read_tune(jig.with_name("a.mid"), bars="all").tune) == heard(variation.tune)
    assert variation.varied == (2,)


def test_a_conversion_does_not_wait_for_torch(jig):
    call = f"generator.vary({str(jig)!r}, {str(jig.with_name('a.abc'))!r}, amount=0)"
    program = f"import sys, generator; {call}; assert 'torch' not in sys.modules"
    subprocess.run([sys.executable, "-c", program], check=True)


@pytest.mark.parametrize("amount", [0.01, 2, 30])
def test_every_named_bar_changes_and_all_else_is_kept(jig, steered, amount):
    out = jig.with_name("out.abc")
    variation = vary(jig, out, amount=amount, only=range(1, 9), checkpoint=steered)
    assert changed(jig, variation) == list(variation.varied) == [1, 2, 3, 4, 5, 7]
    assert "Bar 8 stays as written: it starts with its closing note." in variation.changes
    assert "Bar 6 stays as written: the melody rests." in variation.changes
    before, after = (read_tune(path, bars="all").tune for path in (jig, out))
    assert (after.bars, after.chords, after.notes[0]) == (
        before.bars,
        before.chords,
        before.notes[0],
    )
    assert heard(after) == heard(variation.tune)


def test_each_variation_is_a_usual_cell_of_its_bars_grid(jig, steered):
    bar, _ = request = read_tune(jig).view.slots[0].request
    axes = steered.space.at(bar.metre)
    usual = usual_cells(steered.space.names, axes.asked(10), bar.metre, axes.attribute_density)
    cells = bars_at(steered, steered.encode(request), np.argwhere(usual)).tolist()
    for seed in range(4):
        variation = vary(jig, bars=1, only=[1], amount=6, seed=seed, checkpoint=steered)
        assert list(by_number(variation.tune)[1].ticks) in cells


def test_a_seed_gives_one_take_and_another_seed_another(jig, steered):
    first, again, other = (vary(jig, seed=seed, checkpoint=steered).tune for seed in (1, 1, 2))
    assert first == again != other


def test_a_greater_amount_goes_further(jig, steered):
    def distance(amount):
        before = by_number(read_tune(jig, bars="all").tune)
        takes = [
            by_number(vary(jig, amount=amount, seed=s, checkpoint=steered).tune) for s in (0, 1)
        ]
        return sum(
            np.abs(measure(take[number]) - measure(before[number])).sum()
            for take in takes
            for number in (1, 2, 7)
        )

    assert distance(0.5) < distance(5)


@pytest.mark.parametrize("levels", [2, -2])
def test_a_move_adds_or_takes_away_notes(jig, steered, levels):
    before = struck(read_tune(jig, bars="all").tune)
    after = struck(vary(jig, move={"density": levels}, only=[1, 2, 7], checkpoint=steered).tune)
    assert all((len(after[number]) - len(before[number])) * levels > 0 for number in (1, 2, 7))


def test_only_the_chosen_bars_change_and_other_ties_survive(jig, steered):
    variation = vary(jig, only=[3, 7], checkpoint=steered)
    assert changed(jig, variation) == [3, 7]
    assert (10.5, 2.5, 62) in heard(variation.tune)


def test_a_four_beat_model_varies_a_jig_in_pairs_and_says_so(jig):
    variation = vary(jig, only=[2], amount=4, checkpoint="paper.pt")
    assert variation.varied == (1, 2)
    assert any("in pairs" in change for change in variation.changes)


def test_midi_keeps_its_other_tracks_and_takes_a_tempo_and_an_instrument(tmp_path, steered):
    (tmp_path / "a.mid").write_bytes(midi(run([72, 74, 76, 77] * 2), run([36] * 8, channel=9)))
    options = {"tempo": 80, "instrument": "flute", "only": [2], "checkpoint": steered}
    vary(tmp_path / "a.mid", tmp_path / "b.mid", **options)
    tune = read_tune(tmp_path / "b.mid", bars="all").tune
    assert (tune.tempo, tune.program, len(tune.backing[0].notes)) == (80, 73, 8)
    assert "drums" in vary(tmp_path / "a.mid", tmp_path / "b.xml", amount=0).changes[-1]


@pytest.mark.parametrize("link", [None, os.link, os.symlink])
def test_the_input_is_never_overwritten(jig, link):
    out = jig.parent / "." / ("other.abc" if link else jig.name)
    if link:
        link(jig, out)
    with pytest.raises(LatentPadsError, match="out is the input"):
        vary(jig, out)
    assert jig.read_text() == JIG


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"only": [2, 9]}, "only names bar 9, but the tune has bars 1 to 8"),
        ({"only": [6]}, "No bar could be varied. Bar 6 stays as written: the melody rests"),
        ({"move": {"swing": 1}}, "move takes .*density.*, not 'swing'"),
        ({"move": {"densty": 0}}, "move takes .*density.*, not 'densty'"),
        ({"corpus": "nowhere"}, "no folder, file or collection named nowhere"),
        ({"amount": -1}, "amount must be"),
        ({"out": "a.ogg"}, r"\.mid, \.musicxml, \.abc, \.mp3 or \.wav"),
    ],
)
def test_a_mistake_gets_one_line_and_no_file(jig, steered, options, message):
    with pytest.raises(LatentPadsError, match=message):
        vary(jig, **{"out": jig.with_name("out.mid")} | options, checkpoint=steered)
    assert list(jig.parent.iterdir()) == [jig]
