"""The page's logic, tested in Node by `logic/*.test.js`, on sites and answers made here."""

import json
from dataclasses import replace
from hashlib import sha256
from pathlib import Path

import numpy as np
import pytest

from generator.analysis import verdicts
from generator.formats.reader import read_bytes, read_tune
from generator.models.tune_network import bundled_tune_network
from generator.music.arranging import as_played, seconds
from generator.music.attributes import DEFAULT_CONTROLS, measure
from generator.music.bar import METRES, Bar, tick_count, tick_times
from generator.music.form import unfolded
from generator.music.key import MODES, Key
from generator.music.metre import COMMON_TIME
from generator.music.shape import ANY_METRE
from generator.music.slots import TuneView
from generator.site.document import parts, spell_bar, tune_data
from generator.site.wording import control_labels
from generator.takes.make import make_take
from generator.takes.take import Pads, Take, completed
from tests.site import made_up
from tests.site.in_node import node
from tests.site.made_up import OTHER_SOURCE, SILENCE, SOURCE, THIRD_SOURCE, variation

HERE = Path(__file__).parent
TUNE = [SOURCE, SILENCE, OTHER_SOURCE]
# Two endings, a repeat sign inside a bar, a tie over a bar line, and a jump.
FORM = b"X:1\nM:2/4\nL:1/4\nK:C\nG|:CD|1EF:|2GA-|A!fine!B|cd|e|:f|ga|b:|c|d2!D.C.!|]\n"
SONG = b"X:1\nM:2/4\nL:1/4\nK:C\n|:CD:|\nw: secret words\nW: A secret verse\n"
# Swing from a pick-up on, over a tie but not over triplets or sixteenths, and a rit. inside a bar.
SWUNG = b"""X:1\nM:2/4\nL:1/8\nQ:"Swing" 1/4=120\nK:C
G|:CD E/F/G|(3ABc [Q:1/4=60]de-|ef z:|g|[M:6/8]abc' c'ba|]"""


def small(steps):
    return lambda bars: made_up.models(bars, steps)


def spellings():
    chance = np.random.default_rng(0)
    for index, key in enumerate(Key(fifths, mode) for fifths in range(-7, 8) for mode in MODES):
        metre = METRES[index % len(METRES)]
        edges = np.sort(chance.choice(tick_count(metre) + 1, 6, replace=False)).reshape(3, 2)
        pitches = chance.integers(*[(55, 85), (0, 128)][index % 2], 3).tolist()
        bar = Bar.from_notes(zip(*edges.T.tolist(), pitches, strict=True), metre, key)
        times = ([parts(time) for time in each] for each in (tick_times(metre), metre.beats))
        yield [spell_bar(bar), bar.ticks, *times, str(key), [key.name(each) for each in pitches]]


def verdicts_of(model):
    grid, labels = model.grids[0], control_labels(model.space)
    values, cases = measure(grid.cells), verdicts.cases(DEFAULT_CONTROLS, grid.asked, COMMON_TIME)
    missed = verdicts.missed(values, grid.asked).ravel().tolist()
    responses = verdicts.responses(values, grid.asked)
    reasons = verdicts.reasons(cases, DEFAULT_CONTROLS, labels, responses)
    why = [reasons[case][bits] for case, bits in zip(cases.index.flat, missed, strict=True)]
    return {"labels": labels, "missed": missed, "reasons": why}


def takes_of(tune):
    """What `Take` chooses for each bar of the made-up model, given its grid."""
    grid, space = made_up.grid(), made_up.space()
    counts = space.at(COMMON_TIME).attribute_density
    usual = verdicts.usual_cells(space.names, grid.asked, COMMON_TIME, counts)

    view = TuneView(tune, ANY_METRE)

    class MadeUp:
        def pads(self, slot):
            return Pads(space.names, grid.position, grid.asked, usual)

        async def decode(self, cells):
            return [grid.cells[tuple(each.T)] for each in cells.values()]

    def bars(take):
        making = make_take(take, view, range(99), MadeUp(), bundled_tune_network().predict)
        chosen = completed(making).bars
        return [spell_bar(replace(chosen.get(slot, slot.bar), key=None)) for slot in view.slots]

    asked = [("simple", None, 0), ("free", 2, 0), ("free", 4, 1)]
    takes = [
        {"kind": kind, "amount": amount, "seed": seed, "bars": bars(Take(kind, amount, seed))}
        for kind, amount, seed in asked
    ]
    assert len({str(take["bars"]) for take in takes}) == len(asked)
    return takes


def swung():
    """A document, and when Python plays each of its notes."""
    passage = read_bytes(SWUNG, "swung.abc")
    played = as_played(unfolded(passage.tune))
    times = [[seconds(played)(note.start), seconds(played)(note.end)] for note in played.notes]
    return {"tune": tune_data(passage, ANY_METRE), "seconds": times}


@pytest.fixture(scope="module")
def sites(tmp_path_factory, made_up_site, made_up_tune, jig_site, long_site):
    folder = tmp_path_factory.mktemp("sites")
    shared = {"bar": made_up_site, "tune": made_up_tune, "jig": jig_site, "long": long_site}
    for name, site in shared.items():
        (folder / name).symlink_to(site)

    def write(name, *arguments, **options):
        made_up.write_site(folder / name, *arguments, **options)

    def first_model(bars):
        return made_up.models(bars)[:1]

    form = read_bytes(FORM, "form.abc").tune
    retrained = [made_up.constant_grid(bar, THIRD_SOURCE) if bar.notes else None for bar in TUNE]
    write("retitled-bar", grids=small(2), title="Another", tempo=77, first_sound=2)
    write("other-bar", [OTHER_SOURCE], made_up.models([OTHER_SOURCE])[2:])
    write("other-tune", [SOURCE, THIRD_SOURCE, OTHER_SOURCE], first_model)
    write("retrained-tune", TUNE, [made_up.model("lsr", retrained)])
    write("backed-tune", replace(made_up.tune_of(TUNE), backing=made_up.BACKING), first_model)
    write("four-bars", [SOURCE, OTHER_SOURCE] * 2)
    write("five-bars", [THIRD_SOURCE, OTHER_SOURCE, SOURCE, SILENCE, OTHER_SOURCE], first_model)
    cells = (0, 6, 2, 2), (0, 3, 3, 2), (2, 6, 1, 3), (0, 4, 2, 4), (0, 5, 4, 4), (0, 2, 2, 2)
    for_takes = made_up.tune_of([*(variation(*cell) for cell in cells), OTHER_SOURCE])
    write("takes", for_takes)
    write("form", form, lambda bars: [made_up.model("lsr", [None] * len(bars))])
    for name, file, bars in (("bar", "reel", 1), ("reel", "reel", 4), ("jig", "jig", 4)):
        tune = read_tune(HERE / f"released/{file}.abc", bars=bars).tune
        write(f"released-{name}", tune, small(3))

    bars = {"SOURCE": SOURCE, "OTHER": OTHER_SOURCE, "THIRD": THIRD_SOURCE, "SILENCE": SILENCE}
    bars |= {"FIRST": variation(2, 6, 1, 9), "SECOND": variation(2, 6, 9, 0)}
    played, song = unfolded(form), read_bytes(SONG, "song.abc")
    answers = {
        "bars": {name: spell_bar(bar) for name, bar in bars.items()}
        | {"TUNE_HASH": sha256(repr([bar.ticks for bar in TUNE]).encode()).hexdigest()[:6]},
        "spellings": list(spellings()),
        "verdicts": [verdicts_of(model) for model in made_up.models()],
        "song": tune_data(song, ANY_METRE, private=True),
        "swung": swung(),
        "takes": takes_of(for_takes),
        "form": [[float(note.start - played.bars[0].start), note.pitch] for note in played.notes],
    }
    for name, answer in answers.items():
        (folder / f"{name}.json").write_text(json.dumps(answer))
    return folder


@pytest.mark.parametrize("path", sorted(HERE.glob("logic/*.test.js")), ids=lambda path: path.name)
def test_in_node(sites, path):
    assert "\n# fail 0\n" in node("--test-reporter=tap", path, SITES=str(sites))
