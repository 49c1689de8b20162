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
from generator.music.bar import Bar
from generator.music.metre import Metre
from generator.music.passage import Passage
from generator.music.shape import ANY_METRE, FOUR_BEATS
from generator.music.slots import TuneView
from generator.site.document import parts, rebuilt, tune_data
from generator.site.revising import as_drawn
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
    text, made = answer(job, json.dumps({"shape": shape_data(shape), "ticket": 1, **details}), file)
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
    return read_bytes(ask("score", document=document)["abc"].encode(), "staff.abc").tune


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


@pytest.mark.parametrize(
    ("file", "name", "advice"),
    [
        (b"<score-partwise>\n<part", "a.musicxml", "Look at line 2, or export it again."),
        (b"PK\x03\x04" + b"x" * 80, "a.mxl", "Export it again."),
    ],
)
def test_a_damaged_file_is_not_described_in_a_parsers_words(file, name, advice):
    assert ask("read", file, name=name, options={})["fault"].endswith(f"cut short. {advice}")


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
    assert "no full bar" in ask("score", document=phrase | {"bars": []})["refusal"]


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


def revised(document, shape=ANY_METRE, **change):
    """The changed document, as the page would send it back, and its tune as it is heard."""
    bars = ask("revise", shape=shape, document=document, change=change)["tune"]
    return (sent := sent_back(bars) | {"file": document["file"]}), drawn(sent)


def sent_back(tune):
    """What `forPython` makes of a tune whose bars may be drawn on or varied."""

    def bar_data(bar):
        edit, variation, times = bar.get("edit"), bar.get("variation"), bar["times"]
        notes = edit and Bar(tuple(edit["ticks"]), Metre.parse(edit["metre"])).notes
        return bar | {
            "played": True,
            "drawn": notes
            and [{"start": times[a], "end": times[b], "pitch": p} for a, b, p in notes],
            "varied": variation and variation["notes"],
            "cell": variation,
        }

    return tune | {"bars": list(map(bar_data, tune["bars"]))}


def worked_on(file=SONG, **options):
    """With bar 1 held, bar 3 drawn on and bar 4 varied."""
    document = opened(file, **options)
    first = document["bars"][0]["read"]["pickup"]
    document["bars"][first]["held"] = True
    document["bars"][first + 2]["drawn"] = quarter_notes(74, 72, 69)
    cell = {"at": [1, 2, 3, 4], "model": "lsr"}
    document["bars"][first + 3] |= {"varied": quarter_notes(71, 69, 67), "cell": cell}
    return document


def work_of(document):
    fields = ("held", "edit", "variation")
    return [[name for name in fields if bar.get(name)] for bar in document["bars"]]


def pitches(tune):
    return [note.pitch for note in tune.notes]


@pytest.mark.parametrize(
    ("text", "chords"),
    [
        ("Em", [(0, "G"), (3, "Em"), (6, "D7"), (9, "G")]),
        ("em A7/C#", [(0, "G"), (3, "Em"), (5, "A7/C#"), (6, "D7"), (9, "G")]),
        (". C", [(0, "G"), (4, "C"), (6, "D7"), (9, "G")]),
        ("", [(0, "G"), (6, "D7"), (9, "G")]),
    ],
)
def test_a_typed_chord_reaches_the_score_the_models_and_the_file(text, chords):
    document, tune = revised(worked_on(), chords=[2, text])
    assert [(each.start, each.text) for each in tune.chords] == chords
    assert pitches(tune) == pitches(drawn(worked_on()))
    assert work_of(document) == [[], ["held"], [], ["edit"], ["variation"]]
    contexts = [each["bars"][2]["context"] for each in (document, opened(SONG))]
    assert (contexts[0] == contexts[1]) == (not text)
    saved = ask("write", SONG, document=document, suffix=".abc")["bytes"]
    assert read_bytes(saved, "song.abc").tune.chords == tune.chords


def test_a_chord_that_cannot_be_played_is_kept_and_named():
    found = ask("revise", document=opened(SONG), change={"chords": [1, "Xyz"]})
    assert found["tune"]["bars"][1]["chords"][0]["text"] == "Xyz"
    assert "Xyz" in found["remarks"][0]


def test_bars_are_added_and_removed_and_the_rest_keep_their_words_form_and_work():
    document, tune = revised(worked_on(), add_at=3)
    assert [bar.number for bar in tune.bars] == [0, 1, 2, 3, 4, 5]
    assert [(each.start, each.text) for each in tune.chords] == [(0, "G"), (9, "D7"), (12, "G")]
    assert tune.signs == ((0, "|:"), (15, ":|"))
    assert work_of(document) == [[], ["held"], [], [], ["edit"], ["variation"]]
    assert document["bars"][5]["variation"]["at"] == [1, 2, 3, 4]
    assert revised(document, remove=[1])[0]["bars"][1]["numbers"] == [1]
    assert revised(document, remove=[3])[1] == drawn(worked_on())
    assert (
        "at least one bar"
        in ask("revise", document=document, change={"remove": [1, 2, 3, 4, 5]})["refusal"]
    )


def test_transposing_moves_the_key_the_chords_and_the_work():
    document, tune = revised(worked_on(), transpose="B♭ major")
    assert pitches(tune) == [pitch + 3 for pitch in pitches(drawn(worked_on()))]
    assert [each.text for each in tune.chords] == ["Bb", "F7", "Bb"]
    assert work_of(document) == [[], ["held"], [], ["edit"], ["variation"]]
    assert revised(document, transpose=-3)[1] == drawn(worked_on())


@pytest.mark.parametrize(
    "options", [{"metre": "2/2"}, {"metre": "2/4"}, {"key": "Em"}, {"downbeat": "1"}]
)
def test_a_correction_keeps_what_was_drawn_and_varied(options):
    file = b"X:1\nM:4/4\nL:1/4\nK:G\nGABc|dcBA|GABc|d2G2|]\n"
    old = worked_on(file)
    found = ask("read", file, name="song.abc", options=options, earlier=old)
    new = sent_back(found["tune"])
    assert found["isCarried"] and pitches(drawn(new)) == pitches(drawn(old))
    assert {name for names in work_of(new) for name in names} >= {"held", "variation"}


def test_work_is_not_carried_to_another_track_or_from_other_bars():
    file = b"X:1\nM:4/4\nL:1/4\nK:G\nV:1\nGABc|dcBA|GABc|d2G2|]\nV:2\nG,4|D,4|G,4|G,4|]\n"
    longer, _ = revised(opened(file), add_at=1)
    for options, earlier in (({"track": "2"}, worked_on(file)), ({"key": "Em"}, longer)):
        assert not ask("read", file, name="song.abc", options=options, earlier=earlier)["isCarried"]


def with_models(job, model, document, **details):
    """A job's answer, and the ticks of any cell. The tune model runs as it does on a page: as its
    exported graph, on bytes."""
    tune, played = rebuilt(document)
    view = TuneView(as_drawn(tune, played), ANY_METRE)

    def slot(index):
        return view.group(played[index].slot.written)

    def pads(index):
        _, position, asked, usual = ModelDecoder(model).pads(slot(index))
        digits = "".join(map(str, usual.ravel().astype(int)))
        return {"position": position.tolist(), "asked": asked.tolist(), "usual": digits}

    def decoded(index, cells):
        return bars_at(model, model.encode(slot(index).request), np.array(cells)).tolist()

    def predicted(shapes, numbers):
        read, kinds = BytesIO(numbers).read, {"tokens": "<i4"}
        inputs = {
            name: np.frombuffer(read(4 * prod(shape)), kinds.get(name, "<f4")).reshape(shape)
            for name, shape in shapes.items()
        }
        return b"".join(each.tobytes() for each in tune_graph().run(None, inputs))

    step = ask(job, document=document, names=model.space.names, **details)
    while question := step.get("question"):
        if "predict" in question:
            step = ask("resume", predicted(question["predict"], step["bytes"]))
        elif "pads" in question:
            step = ask("resume", reply=list(map(pads, question["pads"])))
        else:
            step = ask("resume", reply=[decoded(*each) for each in question["decode"]])
    return step, lambda index, cell: decoded(int(index), [cell])[0]


@pytest.mark.parametrize("kind", ["free", "simple", "decorated", "new"])
def test_a_take_is_the_one_that_vary_makes_and_skips_a_held_bar(kind, model):
    file = SONG.replace(b"B A G", b"B/c/ A/B/ G/A/").replace(b"w:", b"%")
    passage = read_bytes(file, "song.abc")
    expected = vary(passage, takes=[kind], seed=1, only=[1, 2, 4], checkpoint=model)
    options = {"kind": kind, "seed": 1, "only": [1, 2, 3, 4]}
    found, ticks = with_models("take", model, opened(file), options=options, bars=[1, 2, 4])
    taken = {
        int(index): ticks(index, bar["cell"]) if "cell" in bar else bar["edit"]["ticks"]
        for index, bar in found["bars"].items()
    }
    varied = [slot for slot in slots(expected.tune) if slot.number in expected.varied]
    assert taken and taken == {slot.number: list(slot.bar.ticks) for slot in varied}


def test_a_take_counts_the_bars_that_it_leaves_and_names_a_bad_range(model):
    file = b"X:1\nM:2/4\nL:1/8\nK:C\n" + b"CDEF|GECD|" * 4 + b"C4|\nw: " + b"la " * 33
    asked = {"document": opened(file), "bars": list(range(9))}
    found, _ = with_models("take", model, options={"kind": "simple", "seed": 0}, **asked)
    assert found["remarks"][0].startswith("8 bars stay as written: each has no note to spare")
    found, _ = with_models(
        "take", model, options={"kind": "free", "seed": 0, "range": "x"}, **asked
    )
    assert found["refusal"].startswith("“Range” takes a low note")


def test_a_bar_has_four_alternatives_and_one_can_be_carried_to_its_echoes(model):
    document = opened(b"X:1\nM:4/4\nL:1/8\nK:G\nD2GA B2dB|c2AG F2D2|E2E2 C4|c2AG F2D2|G8|]\n")
    assert ask("score", document=document)["echoes"] == {"1": [3], "3": [1]}
    found, ticks = with_models("alternatives", model, document, bar=1)
    bars = [ticks(1, each["at"]) for each in found["alternatives"]]
    assert len({tuple(bar) for bar in (*bars, document["bars"][1]["input"]["ticks"])}) == 5
    for each, bar in zip(found["alternatives"], bars, strict=True):
        assert list(read_bytes(each["abc"].encode(), "bar.abc").bars[0].ticks) == bar
    carried = [
        with_models("carry", model, document, bar=1, cell=each["at"])[0]["cells"]["3"]
        for each in found["alternatives"]
    ]
    pairs = [(ticks(3, cell), bar) for cell, bar in zip(carried, bars, strict=True) if cell]
    assert len(pairs) >= 2 and all(echo == bar for echo, bar in pairs)


def test_a_lesson_set_is_the_one_that_vary_writes(model, tmp_path):
    file = SONG.replace(b"B A G", b"B/c/ A/B/ G/A/").replace(b"w:", b"%")
    passage, kinds = read_bytes(file, "song.abc"), ["simple", "written", "decorated"]
    vary(passage, tmp_path / "set.abc", takes=kinds, checkpoint=model)
    takes = []
    for heading, kind in zip(["Simple", "As written", "Decorated"], kinds, strict=True):
        take = vary(passage, takes=[kind], checkpoint=model)
        bars = tune_data(Passage(take.tune), ANY_METRE)["bars"]
        takes.append(
            [
                heading,
                [b["read"]["notes"] if b["numbers"][0] in take.varied else None for b in bars],
            ]
        )
    saved = ask("write", file, document=opened(file), suffix=".abc", takes=takes)["bytes"]
    assert saved == (tmp_path / "set.abc").read_bytes()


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
