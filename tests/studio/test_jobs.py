"""The Python that a live page runs, called here as the page calls it."""

import json
from dataclasses import replace
from fractions import Fraction
from functools import cache
from io import BytesIO
from math import prod
from pathlib import Path

import numpy as np
import pytest
from onnxruntime import InferenceSession

from generator import LatentPadsError, read_tune, vary
from generator.formats.reader import read_bytes
from generator.models.export import export_tune_model
from generator.models.takes import ModelDecoder
from generator.models.tune_network import bundled_tune_network
from generator.music.shape import ANY_METRE, FOUR_BEATS
from generator.site.document import parts, rebuilt
from generator.site.studio import answer, shape_data
from tests.formats import test_midi_bar_lines as bar_lines
from tests.formats.writing import metre
from tests.slots import slots
from tests.strategies import bars_at

FORMATS = Path(__file__).parents[1] / "formats"
SHEETS = sorted([*FORMATS.glob("sheets/*"), *FORMATS.glob("whole_tunes/*.[am]*")])
SONG = b"""X:1
T:Song
C:Trad.
M:3/4
L:1/4
Q:1/4=90
K:G
% Not too fast
D |: "G"!p!G A B- | B A G | "D7"F {G}A c | "G"B2 G :|
w: The sun is high a-bove the old green hill
"""
QUARTER = parts(Fraction(1))


def ask(job, file=b"", shape=ANY_METRE, **details):
    text, made = answer(job, json.dumps({"shape": shape_data(shape), **details}), file)
    return json.loads(text) | {"bytes": made}


def opened(file, name="song.abc", shape=ANY_METRE, **options):
    """The document, as `forPython` in the page sends it back."""
    tune = ask("read", file, shape, name=name, options=options)["tune"]
    bars = [bar | {"played": True} for bar in tune["bars"]]
    return tune | {"bars": bars, "file": {"name": name, "options": options}}


def quarter_notes(*pitches):
    return [
        {"start": at * QUARTER, "end": (at + 1) * QUARTER, "pitch": pitch}
        for at, pitch in enumerate(pitches)
    ]


def drawn(document):
    return read_bytes(ask("staff", document=document)["abc"].encode(), "staff.abc").tune


def test_a_file_is_read_with_the_commands_remarks_and_what_there_is_to_choose():
    book = b"X:1\nT:One\nK:D\nV:1\nDFAd dAFD|\nV:2\nD,8|\n\nX:2\nT:Two\nM:3/4\nK:G\nB2|G6|]\n"
    first = ask("read", book, name="book.abc", options={})
    said = read_bytes(book, "book.abc").changes
    assert [each[:20] for each in first["tune"]["remarks"]] == [each[:20] for each in said]
    assert "The first of 2 tunes was read; “Tune” picks another." in first["tune"]["remarks"]
    assert first["choices"]["tune"] == {"list": ["1. One", "2. Two"], "found": 1}
    assert len(first["choices"]["track"]["list"]) == 2

    second = ask("read", book, name="book.abc", options={"tune": "2"})["choices"]
    assert [second[each]["found"] for each in ("metre", "key", "downbeat")] == [
        "3/4",
        "G major",
        "1",
    ]
    corrected = opened(book, tune="2", metre="2/4", key="Em", downbeat="0,5")["bars"]
    assert [bar["read"]["length"] / QUARTER for bar in corrected[:2]] == [0.5, 2]
    assert corrected[1]["read"]["key"] == {"fifths": 1, "mode": "minor"}


@pytest.mark.parametrize(
    ("file", "options"),
    [(b"", {}), (b"<html>", {}), (b"K:C\n" + b"C" * 5_000_000, {}), (SONG, {"key": "Q"})],
    ids=["empty", "page", "large", "key"],
)
def test_a_fault_is_told_in_the_commands_words(file, options):
    with pytest.raises(LatentPadsError) as refusal:
        read_bytes(file, "song.abc", **options)
    assert ask("read", file, name="song.abc", options=options)["fault"] == str(refusal.value)


def test_a_downbeat_that_is_no_number_is_named():
    fault = ask("read", SONG, name="song.abc", options={"downbeat": "-1"})["fault"]
    assert fault.startswith("“Downbeat” takes a number")


def test_a_book_whose_first_tune_is_broken_still_lists_the_others():
    found = ask("read", b"X:1\nT:Bad\nK:C\n\n" + SONG, name="book.abc", options={})
    assert "no notes" in found["fault"]
    assert found["choices"]["tune"]["list"] == ["1. Bad", "2. Song"]


@pytest.mark.parametrize("shape", [ANY_METRE, FOUR_BEATS], ids=["bars", "pairs"])
def test_a_document_holds_its_whole_tune(shape):
    assert len(SHEETS) > 30
    for path in SHEETS:
        read = read_tune(path, bars="all").tune
        tune, _ = rebuilt(opened(path.read_bytes(), path.name, shape))
        assert replace(tune, title=read.title, backing=read.backing) == read, path.name
        heard = [[note[:3] for note in track.notes] for track in read.backing]
        for track, notes in zip(tune.backing, heard, strict=True):
            assert np.allclose(
                np.array([n[:3] for n in track.notes], float), np.array(notes, float)
            )


def test_only_the_changed_bars_of_a_file_are_rewritten():
    document = opened(SONG) | {"title": "Renamed"}
    document["bars"].append(document["bars"][1] | {"numbers": [], "played": False})  # Set aside.
    write = {"document": document, "suffix": ".abc", "tempo": 60, "program": 40}
    assert ask("write", SONG, **write)["bytes"] == SONG
    document["bars"][4]["drawn"] = quarter_notes(71, 69, 67)
    taken = ask("write", SONG, **write)
    before = SONG.split(b"B2 G")[0]
    assert taken["bytes"].startswith(before) and b"w: The sun is high" in taken["bytes"]
    notes = read_bytes(taken["bytes"], "song.abc").tune.notes
    assert [note.pitch for note in notes[-3:]] == [71, 69, 67]
    assert taken["remarks"] == []


def test_another_format_has_the_visitors_settings_and_names_what_it_lost():
    write = {"document": opened(SONG) | {"title": "Renamed"}, "tempo": 60, "program": 40}
    score = ask("write", SONG, suffix=".musicxml", **write)
    tune = read_bytes(score["bytes"], "song.musicxml").tune
    assert (tune.title, tune.composer, tune.tempo, tune.program) == ("Renamed", "Trad.", 60, 40)
    assert len(tune.words) == 10
    assert b"<grace" in score["bytes"] and "comments" in score["remarks"][0]
    alone = ask("write", SONG, suffix=".mid", accompanied=False, **write)["bytes"]
    assert read_bytes(alone, "song.mid").tune.backing == ()


def test_a_bar_that_is_left_out_takes_its_words_and_leaves_its_chord_and_repeat_sign():
    document = opened(SONG)
    document["bars"][1]["played"] = False
    written = ask("write", SONG, document=document, suffix=".abc")
    assert b"{G}A" in written["bytes"] and "comments" in written["remarks"][0]
    for tune in (drawn(document), read_bytes(written["bytes"], "song.abc").tune):
        assert [note.pitch for note in tune.notes] == [62, 71, 69, 67, 66, 69, 72, 71, 67]
        assert [(each.start, each.text) for each in tune.chords] == [(0, "G"), (3, "D7"), (6, "G")]
        assert [each.text for each in tune.words][:3] == ["The", "a", "bove"]
        assert tune.signs == ((0, "|:"), (9, ":|"))


def test_a_phrase_is_its_bars_end_to_end_in_any_metres():
    def loose(metre, *pitches):
        length = len(pitches) * QUARTER
        read = {"metre": metre, "key": None, "length": length, "notes": quarter_notes(*pitches)}
        place = {"numbers": [], "lengths": [length], "start": None, "tiedIn": False}
        return place | {"read": read, "chords": [], "played": True}

    kept = opened(SONG)["bars"][3] | {"numbers": [], "varied": quarter_notes(62, 64, 66)}
    held_over = opened(SONG)["bars"][2] | {"numbers": []}
    phrase = {"title": "", "composer": "", "tempo": 100, "backing": [], "notation": None}
    tune = drawn(phrase | {"bars": [kept, loose("2/4", 60, 62), kept]})
    assert [str(bar.metre) for bar in tune.bars] == ["3/4", "2/4", "3/4"]
    assert [note.pitch for note in tune.notes] == [62, 64, 66, 60, 62, 62, 64, 66]
    assert [chord.text for chord in tune.chords] == ["D7", "N.C.", "D7"]
    assert [chord.text for chord in drawn(phrase | {"bars": [kept, held_over]}).chords] == [
        "D7",
        "G",
    ]
    assert "no full bar" in ask("staff", document=phrase | {"bars": []})["refusal"]


def test_what_a_link_brings_stays_text():
    document, line = opened(SONG), "\n%%abc-include x\n"
    document["bars"][1]["chords"][0]["text"] = f'G"{line}'
    document["notation"] |= {
        "signs": [[0, f"[1{line}"]],
        "marks": [[0, "part", line], [0, "fine", line]],
        "order": [line],
        "markings": [[0, kind, line, 1, 60] for kind in ("grace", "ornament", "dynamic", "slur")],
        "texts": [[0, kind, line, 0, 0] for kind in ("words", "text")],
        "staff": [f"bass{line}", 0],
    }
    written = ask("write", document=document | {"file": None, "title": line}, suffix=".abc")
    assert b"\n%%abc" not in written["bytes"]


@pytest.mark.parametrize("kind", ["free", "simple", "decorated", "new"])
def test_a_take_is_the_one_that_vary_makes_and_skips_a_held_bar(kind, model):
    """The tune model runs here as it does on a page: as its exported graph, on bytes."""
    file = SONG.replace(b"B A G", b"B/c/ A/B/ G/A/").replace(b"w:", b"%")
    passage = read_bytes(file, "song.abc")
    expected = vary(passage, takes=[kind], seed=1, only=[1, 2, 4], checkpoint=model)
    places = [None, *slots(passage.tune)]
    places[3] = None
    pads = [
        slot
        and {
            "position": (each := ModelDecoder(model).pads(slot)).position.tolist(),
            "asked": each.asked.tolist(),
            "usual": "".join(map(str, each.usual.ravel().astype(int))),
        }
        for slot in places
    ]

    def decoded(bar, cells):
        return bars_at(model, model.encode(places[bar].request), np.array(cells)).tolist()

    def predicted(shapes, numbers):
        read, kinds = BytesIO(numbers).read, {"tokens": "<i4"}
        inputs = {
            name: np.frombuffer(read(4 * prod(shape)), kinds.get(name, "<f4")).reshape(shape)
            for name, shape in shapes.items()
        }
        return b"".join(each.tobytes() for each in tune_graph().run(None, inputs))

    take = {"kind": kind, "seed": 1, "only": True}
    asked = {"document": opened(file), "take": take, "names": model.space.names, "pads": pads}

    def answered(**more):
        step = ask("begin_take", file, **asked, **more)
        while "predict" in step or "decode" in step:
            if "predict" in step:
                step = ask("continue_take", predicted(step["predict"], step["bytes"]))
            else:
                step = ask("continue_take", bars=[decoded(*each) for each in step["decode"]])
        return step

    if kind == "free":
        cells = [each["2"] for each in answered(alternatives_to=2)["alternatives"]]
        assert len(set(map(tuple, decoded(2, cells)))) == len(cells) >= 4
    step = answered()
    taken = {
        index: decoded(index, [bar["cell"]])[0] if "cell" in bar else bar["input"]["ticks"]
        for index, bar in enumerate(step["bars"])
        if bar
    }
    varied = [slot for slot in slots(expected.tune) if slot.number in expected.varied]
    assert taken and taken == {slot.number: list(slot.bar.ticks) for slot in varied}


def test_a_bars_echoes_are_its_repeats_and_sequences():
    file = b"X:1\nM:3/4\nL:1/4\nK:C\nG|CEG|DFA|GFD|c3|CEG|]\n"
    found = ask("echoes", file, document=opened(file))["echoes"]
    assert found == {"1": [2, 5], "2": [1, 5], "3": [], "4": [], "5": [1, 2]}


@cache
def tune_graph():
    return InferenceSession(export_tune_model(bundled_tune_network()))


@pytest.mark.parametrize(("stated", "late"), [(1, 19.4), (1, 123.37), (4, 8)])
def test_the_downbeat_that_is_shown_gives_the_same_reading_again(stated, late):
    melody, chords = bar_lines.song()
    entry = [note for note in melody if note[0] >= 6.5]
    file = bar_lines.file(metre(stated, 4), entry, chords, clock=lambda time: time + late)
    first = ask("read", file, name="a.mid", options={})
    shown = first["choices"]["downbeat"]["found"]
    again = ask("read", file, name="a.mid", options={"downbeat": shown})
    assert (again["tune"]["bars"], again["choices"]) == (first["tune"]["bars"], first["choices"])
    assert float(shown) == late if stated == 1 else float(shown) % 4 == 0
