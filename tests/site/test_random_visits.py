"""Seeded random visits, checked after every action against a list of what the visitor did."""

import random
from dataclasses import dataclass, field

import pytest

from generator.site.spelling import spell_bar
from tests.site.made_up import OTHER_SOURCE, SILENCE, SOURCE, variation
from tests.site.visitor import read_bar

ACTIONS = 60
TUNE = (SOURCE, SILENCE, OTHER_SOURCE)

ON_SCREEN = """() => ({
  output: document.querySelector("[data-roll=output]").dataset.bar,
  tiles: [...document.querySelectorAll(".tiles li")].map(tile =>
    [tile.querySelector("canvas").dataset.bar, tile.dataset.kind !== "silent"]),
  tempo: Number(document.querySelector("#tempo").value),
  phrase: document.querySelector("#phrases").value,
  bar: document.querySelector("#bar")?.selectedIndex,
})"""


@dataclass
class History:
    """Each state of one phrase: its tiles as (bar, heard), whether it is the tune, its tempo."""

    is_tune: bool
    steps: list
    step: int = 0
    saved: bool = False
    now = property(lambda self: self.steps[self.step])

    def edit(self, tiles=None, tempo=None):
        state = (self.now[0] if tiles is None else tiles), tempo or self.now[1]
        if state != self.now:
            self.steps[self.step + 1 :] = [state]
            self.step, self.saved = self.step + 1, True


@dataclass
class Visit:
    visitor: object
    chance: random.Random
    is_tune: bool
    histories: dict = field(default_factory=dict)
    links: int = 0
    journeys: int = 0

    def look(self, expected=None):
        """The open phrase must be just as the visitor left it."""
        self.screen = self.visitor.settle().page.evaluate(ON_SCREEN)
        blank = [(bar, True) for bar in TUNE] if self.is_tune else []
        fresh = expected or History(self.is_tune, [(blank, 120)])
        self.history = self.histories.setdefault(self.screen["phrase"], fresh)
        assert expected in (None, self.history)
        tiles = [(read_bar(text), heard) for text, heard in self.screen["tiles"]]
        assert (tiles, self.screen["tempo"]) == self.history.now

    def click(self, selector):
        """Returns whether it could be clicked."""
        return self.visitor.page.evaluate(
            """selector => {
              const button = document.querySelector(selector);
              return Boolean(button) && !button.disabled && !button.hidden && !button.click();
            }""",
            selector,
        )

    def move(self):
        self.visitor.drag(self.chance.randrange(2), *self.chance.choices(range(10), k=2))

    def keep(self):
        tiles, tile = list(self.history.now[0]), (read_bar(self.screen["output"]), True)
        if self.history.is_tune:
            # The same notes from another cell are an edit too, which this list could not tell.
            if tiles[self.screen["bar"]] == tile:
                return
            tiles[self.screen["bar"]] = tile
        else:
            tiles.append(tile)
        if self.click("#keep"):
            self.history.edit(tiles)

    def remove(self):
        tiles = list(self.history.now[0])
        place = self.chance.randrange(len(tiles) or 1)
        buttons = ":is([data-part=remove], [data-part=putBack]):not([hidden])"
        if self.click(f".tiles li:nth-child({place + 1}) {buttons}"):
            bar, heard = tiles[place]
            tiles[place : place + 1] = [(bar, not heard)] if self.history.is_tune else []
            self.history.edit(tiles)

    def clear(self):
        if self.click("#reset"):
            self.history.edit([(bar, True) for bar in TUNE] if self.history.is_tune else [])

    def tempo(self):
        tempo = self.chance.choice(
            [each for each in range(50, 110) if each != self.screen["tempo"]]
        )
        self.visitor.page.fill("#tempo", str(tempo))
        self.history.edit(tempo=tempo)

    def undo(self):
        assert self.click("#undo") == (self.history.step > 0)
        self.history.step = max(self.history.step - 1, 0)

    def redo(self):
        assert self.click("#redo") == (self.history.step < len(self.history.steps) - 1)
        self.history.step = min(self.history.step + 1, len(self.history.steps) - 1)

    def model(self):
        self.click(f"[name=model][value='{self.chance.randrange(3)}']")

    def bar(self):
        self.click(f".tiles li:nth-child({self.chance.randint(1, 3)}) [data-part=choose]")

    def back(self):
        self.travel("back")

    def forward(self):
        self.travel("forward")

    def travel(self, way):
        page = self.visitor.page
        if page.evaluate(f"navigation.canGo{way.capitalize()}"):
            page.evaluate(f"navigation.{way}().finished.catch(() => {{}})")
            self.journeys += 1
            self.look(self.history)

    def reload(self):
        self.visitor.reload()

    def reopen(self):
        self.visitor.open()

    def follow_a_link(self):
        self.links += 1
        bars = [variation(self.links % 10, 1, 0, 0), variation(0, self.links // 10, 3, 1)]
        fragment = f"#v=1&tempo=200&phrase={','.join(map(spell_bar, bars))}"
        self.visitor.page.goto(self.visitor.url + fragment)
        self.look(History(False, [([(bar, True) for bar in bars], 200)]))

    def switch_phrase(self):
        if (count := len(self.visitor.phrases())) > 1:
            self.visitor.page.select_option("#phrases", index=self.chance.randrange(count))


WEIGHTS = {"move": 5, "keep": 6, "remove": 2, "undo": 2, "back": 3, "forward": 2} | dict.fromkeys(
    [
        "clear",
        "tempo",
        "redo",
        "model",
        "bar",
        "reload",
        "reopen",
        "follow_a_link",
        "switch_phrase",
    ],
    1,
)


@pytest.mark.parametrize("seed", range(4))
def test_no_kept_bar_is_ever_lost(visit, made_up_site, made_up_tune, seed):
    is_tune, chance = bool(seed % 2), random.Random(seed)
    visitor = visit(site=made_up_tune if is_tune else made_up_site)
    session = Visit(visitor, chance, is_tune)
    session.look()
    for action in chance.choices(list(WEIGHTS), list(WEIGHTS.values()), k=ACTIONS):
        getattr(session, action)()
        session.look()

    saved = {name: history for name, history in session.histories.items() if history.saved}
    assert sum(len(history.steps) for history in saved.values()) > 8
    assert session.journeys > 1
    visitor.open()
    for name, history in saved.items():
        visitor.page.locator("#phrases").select_option(name, force=True)
        session.look(history)
        while history.step:
            session.undo()
            session.look(history)
