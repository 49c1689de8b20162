"""What `build --live` refuses, and what a build without it leaves out."""

import socket
import subprocess
from dataclasses import replace

import numpy as np
import pytest

from generator import LatentPadsError, attribute, build
from generator.music.attributes import ATTRIBUTES, measure
from generator.music.bar import Bar
from generator.site.document import tick_bar_data
from tests.browsers.tab import IDLE
from tests.running import contents, run

QUICK = {"steps": 2, "mp3": False, "jobs": 1, "compare": False}


class Copycat:
    """A model in plain NumPy."""

    def encode(self, bars):
        return bars.astype(float)

    def decode(self, latents):
        return np.where(latents > 54, latents.round().clip(55, 84), -2).astype(int)


def with_last_control(model, name):
    *layout, last = model.space.layout
    return replace(
        model, space=replace(model.space, layout=(*layout, last._replace(attribute=name)))
    )


@pytest.fixture(scope="module")
def plain_site(model, tmp_path_factory):
    """Built with no way to reach the network or to start npm."""
    site = tmp_path_factory.mktemp("plain") / "site"
    popen = subprocess.Popen.__init__

    def no_npm(self, command, *others, **options):
        assert "npm" not in str(command)
        popen(self, command, *others, **options)

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("LATENT_PADS_CACHE", str(site.parent / "cache"))
        patch.setattr(subprocess.Popen, "__init__", no_npm)
        patch.setattr(socket.socket, "connect", lambda *_: pytest.fail("It went to the network."))
        build(model, out=site, **QUICK)
    return site


def test_a_site_that_is_not_live_holds_no_weights_and_says_how_to_bring_a_tune(plain_site, new_tab):
    assert not [path for path in contents(plain_site) if "graph" in path or "runtime" in path]
    tab = new_tab((plain_site / "index.html").as_uri()).open("#v=1&input=55.f" + "1" * 23)
    assert "--live" in tab.text("[data-says=why]")
    assert "--input" in tab.text(".own-tune")
    assert tab.attributes("#edit", "id") == []


def test_with_no_npm_the_command_says_so_and_the_old_site_is_whole(
    plain_site, tmp_path, monkeypatch
):
    before = contents(plain_site)
    monkeypatch.setenv("LATENT_PADS_CACHE", str(tmp_path))
    monkeypatch.setenv("PATH", "")
    result = run("build", "--live", "--out", plain_site)
    assert result.returncode != 0
    (line,) = result.stderr.splitlines()
    assert "needs npm" in line
    assert contents(plain_site) == before


def test_what_cannot_be_exported_is_refused_by_name(model, small_corpus, tmp_path):
    out = tmp_path / "site"
    with pytest.raises(LatentPadsError, match=r"(?i)cannot export the model 'Copycat'"):
        build(model=Copycat(), corpus=small_corpus, live=True, out=out, **QUICK)

    @attribute
    def last_pitch(bar: Bar) -> float:
        return bar.notes[-1].pitch

    try:
        with pytest.raises(LatentPadsError, match="cannot export the attribute 'last_pitch'"):
            build(with_last_control(model, "last_pitch"), live=True, out=out, **QUICK)
    finally:
        del ATTRIBUTES["last_pitch"]
    assert not out.exists()


@pytest.fixture(scope="module")
def by_register(live_models):
    """The paper's model, which knows only 4/4, with a control for register."""
    return with_last_control(live_models[1], "register")


@pytest.fixture(scope="module")
def register_page(by_register, tmp_path_factory):
    site = tmp_path_factory.mktemp("register") / "site"
    build(by_register, live=True, out=site, **QUICK | {"steps": 6})
    return (site / "index.html").as_uri()


def test_a_main_model_that_knows_one_metre_takes_a_jig_in_pairs(register_page, new_tab):
    tab = new_tab(register_page).open("")
    jig = b"X:1\nM:6/8\nK:G\nGAB c2A|BGE D2D|GAB cde|dBG A3|GAB c2A|BGE D2D|gfe dcB|AGF G3|]"
    file = {"name": "jig.abc", "mimeType": "text/plain", "buffer": jig}
    tab.page.set_input_files("#open-file", file)
    tab.wait(f"{IDLE} && store.tune.bars.length === 4")
    tab.click("#take")
    tab.wait(f"{IDLE} && !!store.state.outcome")
    assert "varied in pairs" in tab.text("#outcome")
    assert tab.attributes("#bars .bar.varied", "data-measure")


def test_an_attribute_that_moves_with_the_pitch_is_asked_at_the_inputs_own(
    by_register, register_page, new_tab
):
    high = Bar.from_notes([(0, 12, 91), (12, 24, 96)])
    grid = by_register.grid(high, 6)
    tab = new_tab(register_page).open()
    found = tab.decode(tick_bar_data(high), 0, range(6**4))
    assert grid.shift == -12
    assert np.allclose(found["asked"], grid.asked)
    assert found["ticks"] == grid.cells.reshape(6**4, -1).tolist()
    assert np.allclose(
        found["values"], measure(grid.cells, by_register.space.controls).reshape(6**4, 4)
    )
