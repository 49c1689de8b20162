"""A musician's whole job on a live site, in each of the three browsers."""

import pytest
import soundfile

from generator import read_tune, vary
from generator.formats.reader import read_bytes
from tests.browsers.drivers import Chromium, Firefox, WebKit
from tests.browsers.tab import IDLE

SONG = """X:1
T:Caf\xe9 <b>waltz</b>
M:3/4
L:1/8
Q:1/4=200
K:G
% Gently
D2 |: "G"G2 B2 d2 | "C"!p!e2 c2 E2 | "D7"F2 A2 c2 | "G"B4 G2 :|
w: The <i>sun</i> is high a-bove the old green hill, so high
""".encode("cp1252")
_DROP = """(bytes, name) => {
  const dataTransfer = new DataTransfer();
  dataTransfer.items.add(new File([Uint8Array.from(bytes)], name));
  document.body.dispatchEvent(new DragEvent("drop", {dataTransfer, bubbles: true}));
}"""
_CORRECT = """(name, value) => Object.assign(document.querySelector("#reading")[name], {value})
  .dispatchEvent(new Event("change", {bubbles: true}))"""


def bars(tab, kind):
    tab.wait(IDLE)
    return sorted(map(int, tab.attributes(f"#bars .bar{kind}", "data-measure")))


def melody(tune):
    return [note[:3] for note in tune.notes]


@pytest.mark.parametrize(
    ("driver", "where"),
    [(Chromium, "http"), (Firefox, "disk"), (WebKit, "disk")],
    indirect=["driver"],
)
def test_drop_a_tune_see_its_score_vary_it_and_take_it_home(
    where, tab_at, live_site, live_models, tmp_path
):
    tab = tab_at(live_site, where).open("")
    tab.call(_DROP, list(SONG), "song.abc")
    assert bars(tab, "") == [0, 1, 2, 3, 4]
    assert tab.text("#sheet h1 bdi") == "Café <b>waltz</b>"
    assert all(text in tab.text("#score-paper") for text in ("<i>sun</i>", "D7"))
    assert "may clear it" in tab.text("#book-status") or tab.driver.evaluate("store.book.lasting")

    tab.click("#bars [data-measure='2']")
    assert bars(tab, ".chosen") == [2]
    tab.click("#take")
    (tmp_path / "song.abc").write_bytes(SONG)
    take = vary(tmp_path / "song.abc", tmp_path / "take.abc", checkpoint=live_models[0])
    assert bars(tab, ".varied") == list(take.varied) != []

    def downloaded(kind, read=None):
        def whole(file):
            return read_bytes(file.getvalue(), f"take.{kind}") and file.getvalue()

        tab.wait(IDLE)
        tab.click("#files-menu > button")
        return tab.download("phrase", kind, read or whole)

    assert downloaded("abc") == (tmp_path / "take.abc").read_bytes()
    vary(tmp_path / "take.abc", tmp_path / "take.mid", amount=0)
    assert downloaded("mid") == (tmp_path / "take.mid").read_bytes()
    sound, rate = downloaded("wav", soundfile.read)
    assert len(sound) / rate >= len(read_tune(tmp_path / "take.mid", bars="all").bars) * 0.9

    # A correction keeps the take, and is in the file when that is opened again.
    tab.call(_CORRECT, "key", "Em")
    assert bars(tab, ".varied") == list(take.varied)
    score = downloaded("musicxml")
    again = read_bytes(score, "take.musicxml").tune
    assert (melody(again), again.words) == (melody(take.tune), take.tune.words)
    tab.call(_DROP, list(score), "again.musicxml")
    assert (bars(tab, ".varied"), tab.text("#key-menu .label")) == ([], "3/4, E minor")

    tab.click("#bars [data-measure='2']")
    tab.wait(IDLE)
    tab.click(".alternative")
    tab.wait(f"{IDLE} && !!document.querySelector('#score-paper .trying')")
    tab.click("[data-hear=loop]")
    tab.wait("!!document.querySelector('#score-paper .trying.lit')")
    tab.click("[data-hear=loop]")
    tab.click("#keep")
    assert bars(tab, ".varied") == [2]
