"""A blind study's site."""

import csv
import re
from datetime import datetime

import pytest

import generator
from generator.errors import LatentPadsError
from generator.site.study import on_shared_bars
from tests.browser import accessibility_violations, scrolls_sideways
from tests.site import made_up

NAMES = ["lsr", "paper", "plain"]
# On the first load only, draws that fall, so that the order is the build's reversed.
REVERSED = """
if (location.protocol === "file:" && !sessionStorage.drawn) {
  crypto.getRandomValues = (array) => array.map((_, at) => 9 - at);
  sessionStorage.drawn = true;
}
"""


def download(visitor, button="Download the log"):
    with visitor.page.expect_download() as caught:
        visitor.press(button)
    assert not any(name in caught.value.suggested_filename for name in NAMES)
    with caught.value.path().open(newline="", encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def test_two_participants_on_one_computer(visit, tmp_path):
    site, other = (made_up.write_site(tmp_path / name, blind=True) for name in ("one", "two"))
    visitor = visit(site=site, script=REVERSED, width=360)
    page = visitor.page
    page.on("dialog", lambda dialog: dialog.accept())

    texts, bars = set(), []
    for letter in "ABC":
        page.get_by_role("radio", name=letter, exact=True).check()
        visitor.settle().drag(0, 8, 1)
        visitor.drag(1, 2, 7)
        assert visitor.cell() == (8, 1, 2, 7)
        texts.add(page.inner_text("body"))
        bars.append(visitor.roll())
    assert len(texts) == 1
    markup = page.inner_html("body") + page.url
    assert not re.search(r"\b(lsr|steered|plain|lesson of)\b", markup, re.IGNORECASE)
    cells = [model.grids[0].cells[8, 1, 2, 7] for model in reversed(made_up.models())]
    assert [bar.ticks for bar in bars] == [tuple(cell) for cell in cells]

    visitor.keep().press("Play the input")
    page.get_by_role("group", name="How musical was C?").get_by_label("6").check()
    page.fill("#comment", '=1+1, "é"')
    visitor.reload()
    assert page.is_checked("[name=musical-C][value='6']")
    assert accessibility_violations(page) == []
    assert not scrolls_sideways(page)

    visitor.open(url=(other / "index.html").as_uri())
    assert [row["event"] for row in download(visitor)] == ["open", "download"]
    visitor.open()
    with page.expect_event("load"):
        page.click("#next-participant")
    visitor.settle()
    assert visitor.phrase() == []
    assert page.input_value("#comment") == ""
    second, first = download(visitor), download(visitor, "Save earlier")
    assert [row["event"] for row in second] == ["open", "download"]
    assert second[0]["participant"] != first[0]["participant"]

    assert {row["order"] for row in first} == {"A=plain B=paper C=lsr"}
    times = [datetime.fromisoformat(row["time"]) for row in first]
    assert times == sorted(times)
    last = {row["event"]: (row["letter"], row["model"], row["cell"], row["value"]) for row in first}
    assert last["switch"] == last["move"] == ("C", "lsr", "9.2.3.8", "")
    assert last["keep"][:3] == ("C", "lsr", "9.2.3.8")
    assert last["play"][3] == "input"
    assert last["musical"] == ("C", "lsr", "", "6")
    assert last["comment"][3] == '\'=1+1, "é"'


def test_only_bars_that_every_model_takes_are_varied():
    grid = made_up.grid(steps=2)
    models = [made_up.model("one", [grid, grid]), made_up.model("two", [None, grid])]
    assert [model.grids[0] for model in on_shared_bars(models)] == [None, None]
    assert all(model.grids[1] is grid for model in on_shared_bars(models))
    with pytest.raises(LatentPadsError, match="a bar that every model takes"):
        on_shared_bars([made_up.model("one", [grid]), made_up.model("two", [None])])


@pytest.mark.parametrize("option", [{"live": True}, {"render_all": True}, {"compare": False}])
def test_options_that_do_not_suit_a_study_are_refused(tmp_path, option):
    with pytest.raises(LatentPadsError, match="--blind"):
        generator.build(blind=True, out=tmp_path / "site", **option)
    assert not (tmp_path / "site").exists()
