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


def bars(tab, kind):
    tab.wait(IDLE)
    return sorted(map(int, tab.attributes(f"#score-paper .bar{kind}", "data-measure")))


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
    tab = tab_at(live_site, where).open()
    tab.call(_DROP, list(SONG), "song.abc")
    assert bars(tab, "") == [0, 1, 2, 3, 4]
    assert tab.text("#sheet h2") == "Café <b>waltz</b>"
    assert all(text in tab.text("#score-paper") for text in ("<i>sun</i>", "D7"))

    tab.click("#score-paper [data-measure='2']")
    assert bars(tab, ".chosen") == [2]
    tab.click("#vary")
    (tmp_path / "song.abc").write_bytes(SONG)
    take = vary(tmp_path / "song.abc", tmp_path / "take.abc", checkpoint=live_models[0])
    assert bars(tab, ".varied") == list(take.varied) != []

    def downloaded(kind):
        def read(file):
            return read_bytes(file.getvalue(), f"take.{kind}") and file.getvalue()

        return tab.download("phrase", kind, read)

    assert downloaded("abc") == (tmp_path / "take.abc").read_bytes()
    score = read_bytes(downloaded("musicxml"), "take.musicxml").tune
    assert (melody(score), score.words) == (melody(take.tune), take.tune.words)
    assert "dynamics" in tab.text("[data-notice=download]")
    vary(tmp_path / "take.abc", tmp_path / "take.mid", amount=0)
    assert downloaded("mid") == (tmp_path / "take.mid").read_bytes()
    sound, rate = tab.download("phrase", "wav", soundfile.read)
    assert len(sound) / rate >= len(read_tune(tmp_path / "take.mid", bars="all").bars) * 0.9

    tab.click("[data-hear=phrase]")
    tab.wait("!!document.querySelector('#score-paper .lit')")
    tab.click("[data-hear=phrase]")
    tab.wait("!document.querySelector('#score-paper .lit')")
