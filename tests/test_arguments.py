"""Ordinary mistakes in Python get one `LatentPadsError`, and what plainly means the same works."""

import inspect
import math
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest

import generator
from generator import Bar, Key, LatentPadsError, Metre
from generator.arguments import BarCount, Steps, check, checked
from generator.music.tune import Tempo
from generator.pipeline.build import DEFAULT_TUNE

BAR = Bar.from_notes([(0, 12, 60), (12, 24, 67)])
# No argument of any function can be one of these, unless its hint allows None or any object.
NONSENSE = [None, math.nan, {1j}, b"\0", object(), [[None]], -1.5j]


def calls(model):
    """Each public function, with the arguments that it cannot do without."""
    passage, latent = generator.read_tune(DEFAULT_TUNE), model.encode(BAR)
    return [
        (generator.build, []),
        (generator.evaluate, []),
        (generator.figures, [], {"out": "figures"}),
        (generator.train, ["new.pt"]),
        (generator.vary, [DEFAULT_TUNE]),
        (generator.inspect, [DEFAULT_TUNE]),
        (generator.read_tune, [DEFAULT_TUNE]),
        (generator.load_checkpoint, ["lsr.pt"]),
        (generator.open_model, ["lsr.pt"]),
        (generator.training_bars, []),
        (generator.held_out_bars, []),
        (generator.measure, [BAR]),
        (generator.attribute, [len]),
        (generator.save_midi, [BAR, "bar.mid"]),
        (generator.write_tune, [passage.tune, "tune.abc"]),
        (generator.to_pretty_midi, [passage.tune]),
        (Bar, [BAR.ticks]),
        (Bar.from_array, [BAR.array]),
        (Bar.from_notes, [BAR.notes]),
        (Key.parse, ["D"]),
        (Metre.parse, ["3/4"]),
        (model.encode, [BAR]),
        (model.decode, [latent]),
        (model.grid, [BAR]),
        (model.takes, [BAR]),
        (model.interpolate, [BAR, BAR]),
        (model.sample, []),
    ]


def raw_error(function, keywords):
    try:
        function(**keywords)
    except LatentPadsError as error:
        return "several lines" if "\n" in str(error) else None
    except Exception as error:
        return repr(error)
    return "accepted"


def test_nonsense_in_any_argument_of_any_public_function(model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table, faults = calls(model), {}
    public = {getattr(generator, name) for name in generator.__all__}
    assert public - {call[0] for call in table} == {Key, Metre, LatentPadsError}
    for function, arguments, *keywords in table:
        signature = inspect.signature(function)
        sound = signature.bind(*arguments, **dict(*keywords)).arguments
        for name, parameter in signature.parameters.items():
            takes_none = parameter.default is None or "None" in str(parameter.annotation)
            for value in NONSENSE[takes_none:]:
                if fault := raw_error(function, {**sound, name: value}):
                    faults[function.__name__, name] = value, fault
    assert not faults, "\n".join(map(str, faults.items()))
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda model: model.grid(BAR, 100), "steps must be a whole number from 2 to 24, not 100"),
        (lambda model: model.encode(BAR).with_levels(density=99), "density must be .* 1 to 10"),
        (lambda model: model.encode(BAR).with_levels(density=math.nan), "not nan"),
        (lambda model: model.decode(BAR), "latent must be a Latent or an array, not a Bar"),
        (lambda _: generator.build(step=3), "no option 'step'. Did you mean 'steps'"),
        (lambda _: generator.build(mp3="no"), "mp3 must be True or False"),
        (lambda _: generator.build(out=""), "out must be a path"),
        (lambda _: generator.build(steps=2.5), "whole number"),
        (lambda _: generator.build(out="a\0b"), "out must be a path"),
        (lambda _: generator.build(key=Key("D")), "key must be a Key from Key.parse or text"),
        (lambda _: generator.save_midi(BAR, "."), "is a folder"),
        (lambda _: Bar.from_notes([(0, 1.5, 60)]), "whole number"),
        (lambda _: Bar.from_array(np.zeros((2, 24), int)), "whole number"),
        (lambda _: generator.train(), "missing a required argument: 'out'"),
    ],
)
def test_a_mistake_is_named(model, mistake, message):
    with pytest.raises(LatentPadsError, match=message):
        mistake(model)


def test_what_plainly_means_the_same_is_taken():
    assert [check("x", each, Steps) for each in (np.int8(3), 3.0, np.array(3))] == [3, 3, 3]
    assert check("x", Fraction(181, 2), Tempo) == 90.5
    assert check("x", "all", BarCount) == "all"
    assert check("x", np.arange(2), list[int]) == check("x", iter([0, 1]), list[int]) == [0, 1]
    assert check("x", np.True_, bool) is True
    waltz = Bar([60] + [-1] * 17, "3/4", "D")
    assert {waltz} == {Bar.from_notes([(0, 18, 60)], "3/4")} and waltz.key == Key(2)


def test_a_tilde_is_expanded_in_paths_and_nowhere_else(monkeypatch):
    @checked
    def save(path: str | Path, title: str):
        return path, title

    monkeypatch.setenv("HOME", "/home/someone")
    assert save(Path("~/a"), "~/b") == (Path("/home/someone/a"), "~/b")
    assert save("~/a", title="~")[0] == "/home/someone/a"


def test_a_passage_can_be_measured_and_saved_as_it_is(tmp_path):
    passage = generator.read_tune(DEFAULT_TUNE, bars=2)
    assert generator.measure(passage.bars, ["density"]).tolist() == [[6], [3]]
    generator.save_midi(passage, tmp_path / "tune.mid")
    assert generator.read_tune(tmp_path / "tune.mid", bars=2).bars == passage.bars
