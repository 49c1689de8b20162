"""The files and data that Python hands to the page."""

import json
import re
from dataclasses import replace

import numpy as np
from rjsmin import jsmin

from generator.analysis.grid import Tie
from generator.formats.reader import read_bytes
from generator.music.attributes import measure
from generator.music.bar import Bar, codes, transpose
from generator.site.page import grid_data
from generator.site.templates import ENVIRONMENT, script_asset, template_source
from generator.site.wording import model_labels
from tests.site import made_up
from tests.site.in_node import node
from tests.site.made_up import OTHER_SOURCE, SILENCE, SOURCE

OTHER_CONTROLS = ("register", "range", "density", "contour")
_DIFFERING = """
import { readFileSync } from "node:fs";
import { parse } from "espree";
const tree = code => JSON.stringify(parse(code, {ecmaVersion: "latest", sourceType: "module"}),
  (key, value) => (key === "start" || key === "end") && typeof value === "number" ? 0 : value);
const pairs = Object.entries(JSON.parse(readFileSync(process.env.PAIRS)));
const differing = pairs.filter(([, [whole, short]]) => tree(whole) !== tree(short));
console.log(differing.map(([name]) => name));
"""


def site_data(files):
    return json.loads(re.search(rb'id="site">(.*)</script>', files["index.html"])[1])


def payload(files, path):
    return json.loads(files[path].partition(b"=")[2].rstrip(b";\n"))


def test_the_same_grids_give_the_same_bytes():
    assert made_up.files() == made_up.files()


def test_an_asset_that_changes_gets_a_new_name():
    before, after = made_up.files(), made_up.files([OTHER_SOURCE])
    assert len(after.keys() - before.keys()) == 3
    assert [path for path in before if before[path] != after.get(path, before[path])] == [
        "index.html"
    ]


def test_the_page_names_every_asset_and_no_other(jig):
    files = made_up.files(jig)
    page = files.pop("index.html").decode()
    assert set(re.findall(r"assets/[\w.]+", page)) == set(files)


def test_repeated_bars_share_a_grid():
    slots = site_data(made_up.files([SOURCE, SILENCE, OTHER_SOURCE, SOURCE]))["grids"]
    first, silent, other, again = (slot["paths"] for slot in slots)
    assert (first, silent) == (again, [None] * 3)
    assert len({*first, *other}) == 6


def test_every_module_is_imported_by_some_page():
    def modules(entry):
        return set(re.findall(r'"#([\w/-]+\.js)": ', script_asset(entry).content.decode()))

    found = {name.removeprefix("scripts/") for name in ENVIRONMENT.list_templates(["js"])}
    entries = "main.js", "live/main.js", "study/main.js", "report.js"
    published = set().union(*map(modules, entries))
    assert all(name.startswith(("workers/", "loader")) for name in found - published)
    assert not any(name.startswith(("live/", "workers/")) for name in modules("main.js"))


def test_minifying_changes_no_scripts_meaning(tmp_path):
    names = [name for name in ENVIRONMENT.list_templates(["js"]) if name.startswith("scripts/")]
    pairs = {name: [source := template_source(name), jsmin(source)] for name in names}
    (tmp_path / "pairs.json").write_text(json.dumps(pairs))
    assert (
        node("--input-type=module", "-e", _DIFFERING, PAIRS=str(tmp_path / "pairs.json")) == "[]\n"
    )


def test_a_site_has_the_composer_and_the_form_and_no_words():
    abc = b"X:1\nC:Anon.\nM:2/4\nL:1/4\nK:C\n|:CD:|EF|]\nw: secret words are here\n"
    tune = read_bytes(abc, "a.abc").tune
    files = made_up.files(tune, lambda bars: [made_up.model("lsr", [None] * len(bars))])
    published = site_data(files)["tune"]
    assert (published["composer"], published["form"]) == ("Anon.", [[0, 40320], [0, 80640]])
    assert tune.words
    assert not any(b"secret" in content for content in files.values())


def test_a_title_that_is_missing_or_undecodable_is_published():
    assert b"<bdi>caf?</bdi>" in made_up.files(title="caf\udce9")["index.html"]
    assert b"<title>Untitled tune" in made_up.files(title="")["index.html"]


def test_each_row_has_its_notes_and_exact_values():
    grid = made_up.grid()
    data = grid_data(grid, made_up.space())
    fresh, places = iter(range(10**6)), []
    for back in data["repeats"]:
        places.append(places[-back] if back else next(fresh))
    cells = grid.cells.reshape(-1, 24)
    assert np.array(data["codes"].split())[places[:10_000]].tolist() == codes(cells, 55)
    columns = zip(data["values"], data["valueIndex"], strict=True)
    values = np.array([np.array(found)[index] for found, index in columns]).T
    np.testing.assert_array_equal(values[places[:10_000]], measure(cells))


def test_a_model_whose_controls_were_set_from_a_corpus_names_it():
    main = made_up.models()[0]
    other = replace(main, name="other", space=replace(main.space, found_from="bach"))
    files = made_up.files(grids=[main, other])
    first, second = (payload(files, path) for path in site_data(files)["grids"][0]["paths"])
    assert (first["chart"]["corpus"], second["chart"]["corpus"]) == (None, "bach")
    assert b"Corpus bars" in files["index.html"] and b"raining bars" not in files["index.html"]


def test_a_bass_line_is_compared_with_the_training_data_at_the_models_pitch():
    limits = np.array([[55.0, 82.0], [0, 18], [2, 11], [-9, 9]])
    space, grid = made_up.space(Tie.ANCHORED, OTHER_CONTROLS, limits), made_up.grid()
    bass = Bar.from_array(transpose(grid.source.array, -24))
    low = made_up.grid(bass, cells=transpose(grid.cells, -24), lowest=31)
    treble, low = (grid_data(each, space)["similar"] for each in (grid, low))
    assert low == treble
    assert set(low) == {"0", "5"}


def test_two_models_of_one_recipe_go_by_their_names():
    main, _, plain = made_up.models()
    assert model_labels([main, replace(main, name="mine"), plain]) == ["lsr", "mine", "Plain"]
