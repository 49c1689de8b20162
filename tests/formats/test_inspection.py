import json

from generator.pipeline.inspection import Inspection
from tests.formats.writing import abc

JIG = abc('F|"D"d2A _B3-|B3 A4|', "6/8", "1/8", "D", header="Q:3/8=100\n")


def test_data_holds_the_models_bars_and_the_melody_as_written(read):
    data = json.loads(json.dumps(Inspection(read(JIG, bars="all")).as_data()))
    assert data["melody"] == {
        "metre": "6/8",
        "key": "D major",
        "notes": [[-0.5, 0.5, 66], [0, 1, 74], [1, 0.5, 69], [1.5, 3, 70], [4.5, 2, 69]],
    }
    first, second = data["bars"]
    assert (first["number"], first["onsets"]) == (1, [[0, 74], [4, 69], [6, 70]])
    assert first["attributes"]["density"] == 3
    assert (second["onsets"], second["stays_as_written"]) == ([], "it is longer than a bar of 6/8")
    assert data["chords"] == [[0, "D"]]


def test_text_draws_each_bar_with_its_own_beats_and_spelling(read):
    lines = Inspection(read(JIG, bars="all")).as_text().splitlines()
    assert [line for line in lines if not line.startswith("complexity")] == [
        "Study, 6/8, D major, at 100 bpm",
        "",
        "Pick-up",
        "beat",
        " F#4 |#=====|",
        "",
        "Bar 1",
        "beat  1                 2",
        "  D5 |#===========      .                 |",
        " Bb4 |.                 #=================|",
        "  A4 |.           #=====.                 |",
        "",
        "Bar 2",
        "beat  1                 2                 3",
        " Bb4 |==================.                 .     |",
        "  A4 |.                 #=======================|",
        "",
        "Bar 2 stays as written: it is longer than a bar of 6/8.",
    ]
