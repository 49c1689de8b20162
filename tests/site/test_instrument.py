"""The files and data that Python hands to the page."""

import json
import re
from dataclasses import replace

import numpy as np

from generator.analysis.grid import ModelGrids
from generator.music.attributes import measure
from generator.music.bar import Bar, codes, transpose
from generator.music.possible import obstacles
from generator.site.data import bar_data, control_data
from generator.site.instrument import SCRIPTS
from generator.site.templates import ENVIRONMENT
from generator.site.wording import describe_models
from tests.site import made_up

OTHER_CONTROLS = ("register", "range", "density", "contour")


def test_the_same_grids_give_the_same_bytes():
    assert made_up.files() == made_up.files()


def test_an_asset_that_changes_gets_a_new_name():
    before = made_up.files()
    after = made_up.files(made_up.models([made_up.OTHER_SOURCE]))
    assert len(after.keys() - before.keys()) == 1
    assert [path for path in before if before[path] != after.get(path, before[path])] == [
        "index.html"
    ]


def test_the_page_names_every_asset_and_no_other():
    files = made_up.files(made_up.models([made_up.SOURCE, made_up.SILENCE]))
    page = files.pop("index.html").decode()
    assert set(re.findall(r"assets/[\w.]+", page)) == set(files)


def test_every_script_in_the_template_folder_is_published():
    found = ENVIRONMENT.list_templates(filter_func=lambda name: name.startswith("scripts/"))
    assert {f"scripts/{name}.js" for name in SCRIPTS} == set(found) - {"scripts/report.js"}


def test_a_title_from_an_undecodable_file_name_is_published():
    assert b"<h1>caf?</h1>" in made_up.files(title="caf\udce9")["index.html"]


def test_each_cell_has_its_notes_values_misses_and_reason():
    main, _ = models = made_up.models()
    grid, (data, _) = main.grids[0], json.loads(json.dumps(bar_data(models, 0)))
    cells = grid.cells.reshape(-1, 24)
    values = measure(cells)
    assert data["codes"].startswith("".join(codes(cells, 55)))
    np.testing.assert_allclose(np.array(data["values"]).T[:10_000] / 10, values, atol=0.051)
    assert data["obstacles"] == "".join(map(str, obstacles(main.space.controls, grid.asked).flat))
    # Two notes, 10 semitones apart: one level from a request for a jump of 9, and two from 8.
    misses = np.array([int(digit, 16) for digit in data["misses"]]).reshape(10, 10, 10, 10)
    assert misses[0, 5, 0, 9] == 0
    assert misses[0, 5, 0, 8] == 0b1000


def test_a_compared_model_with_other_controls_is_measured_with_the_main_ones():
    main = made_up.models()[0]
    other_grid = replace(main.grids[0], asked=main.grids[0].asked + 50)
    other = ModelGrids("other", made_up.space(controls=OTHER_CONTROLS), (other_grid,))
    first, second = bar_data([main, other], 0)
    assert second == {**first, "similar": None}
    assert [words["tied"] for words in describe_models([main, other])] == [True, False]


def test_a_bass_line_is_compared_with_the_training_data_at_the_models_pitch():
    space = made_up.space(controls=OTHER_CONTROLS)
    limits = np.array([[55.0, 82.0], [0, 18], [2, 11], [-9, 9]])
    space = replace(space, attribute_limits=limits)
    grid = made_up.grid()
    bass = Bar.from_array(transpose(grid.source.array, -24))
    low = made_up.grid(bass, cells=transpose(grid.cells, -24), lowest=31)
    treble, low = (bar_data([ModelGrids("m", space, (each,))], 0)[0] for each in (grid, low))
    assert low["similar"] == treble["similar"]
    assert set(low["similar"]) == {"0", "5"}


def test_a_control_with_a_small_span_gets_more_decimals():
    limits = np.array([[0, 20], [0, 1], [0, 0.5], [0, 0.02]])
    controls = control_data(replace(made_up.space(), attribute_limits=limits))
    assert [control["decimals"] for control in controls] == [1, 1, 2, 3]


def test_two_models_of_one_recipe_go_by_their_names():
    main = made_up.models()[0]
    described = describe_models([main, replace(main, name="mine")])
    assert [words["label"] for words in described] == ["lsr", "mine"]
