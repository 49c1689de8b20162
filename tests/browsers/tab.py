"""A site in any of the browsers of `drivers.py`, as a visitor works it."""

import io
import json
from contextlib import suppress

import numpy as np

from generator.music.bar import Bar, tick_times
from generator.music.context import Request
from generator.music.key import Key
from generator.music.metre import Metre
from generator.site.document import spell_bar
from tests.browsers.drivers import eventually
from tests.strategies import bars_at

IDLE = "!document.querySelector('.stage[inert], [aria-busy=true]')"
# How many controls and words outside the score, and how many whole bars, are on the screen.
FIRST_SCREEN = """() => {
  const isOnScreen = ({width, top, bottom}) => width > 0 && bottom > 0 && top < innerHeight;
  const shown = selector => [...document.querySelectorAll(selector)].filter(node =>
    node.checkVisibility({visibilityProperty: true}) && isOnScreen(node.getBoundingClientRect()));
  const texts = shown("body *:not(svg *, option)").flatMap(node =>
    [...node.childNodes].map(child => child.nodeValue && child instanceof Text ? child.data : ""));
  const fields = shown("input, select")
    .map(field => field.selectedOptions?.[0]?.text ?? field.placeholder);
  const side = document.querySelector("#side").getBoundingClientRect();
  const floor = side.left < 20 ? side.top : innerHeight;
  return {
    controls: shown("a, button, input, select, summary, textarea, [tabindex='0']").length,
    words: [...texts, ...fields].join(" ").match(/[\\p{L}\\d]\\S*/gu).length,
    bars: shown("#bars [role=option]")
      .filter(bar => bar.getBoundingClientRect().bottom <= floor).length,
  };
}"""
INPUT_BOX = "store.views.find(view => view.inputRoll).inputRoll.box()"
# Keeps each uncaught error, and counts the notes that are started.
_WATCH = """() => {
  window.seen = {errors: [], notes: 0};
  addEventListener("error", event => seen.errors.push(event.message));
  addEventListener("unhandledrejection", event => seen.errors.push(String(event.reason)));
  const start = AudioBufferSourceNode.prototype.start;
  AudioBufferSourceNode.prototype.start = function (...times) {
    seen.notes++;
    seen.audio = this.context;
    return start.apply(this, times);
  };
}"""
_BOX = """(selector, index) => {
  const node = document.querySelectorAll(selector)[index];
  node.scrollIntoView({block: "nearest"});
  const {x, y, width, height} = node.getBoundingClientRect();
  return [x, y, width, height];
}"""
_DECODE = """async (input, context, model, rows) => {
  const source = await store.library.decoder.open({input, context}, model);
  await source.fetch(rows);
  const cells = rows.map(source.cell);
  return JSON.stringify({
    ...source,
    chart: null,
    asked: source.chart.asked,
    ticks: cells.map(cell => cell.ticks),
    values: cells.map(cell => cell.values),
  });
}"""


def cell(model, bar, levels, steps=10):
    """Python's answer for one cell of a bar, alone or in its context."""
    bar, _ = request = Request.of(bar)
    ticks = bars_at(model, model.encode(request), np.array(levels), steps)
    return Bar.from_array(ticks, bar.metre, bar.key)


class Tab:
    def __init__(self, driver, url):
        self.driver, self.url = driver, url

    def call(self, function, *arguments):
        return self.driver.evaluate(f"({function})(...{json.dumps(arguments)})")

    def open(self, fragment="#view=model", ready=".stage:not([inert])"):
        """Load the page afresh, as a new tab would."""
        self.driver.goto("about:blank")
        self.driver.goto(self.url + fragment)
        self.call(_WATCH)
        self.wait(f"!!document.querySelector('{ready}')")
        return self

    def wait(self, expression):
        return eventually(lambda: self.driver.evaluate(expression))

    def settle(self):
        """Wait until all that was asked for has been decoded and drawn."""
        self.wait(
            "!store.loader.loading && !store.state.moving && !store.library.decoder?.orders.length"
        )

    @property
    def errors(self):
        return self.driver.evaluate("seen.errors")

    @property
    def fragment(self):
        return self.driver.evaluate("location.hash")

    def text(self, selector):
        return self.call("selector => document.querySelector(selector).textContent", selector)

    def attributes(self, selector, name):
        every = "(all, name) => [...document.querySelectorAll(all)].map(n => n.getAttribute(name))"
        return self.call(every, selector, name)

    def roll(self, name="output"):
        """The bar on a roll, spelled as in links."""
        self.settle()
        return self.attributes(f"[data-roll={name}]", "data-bar")[0]

    def shows(self, name, bar):
        assert self.roll(name) == spell_bar(bar)

    def input(self):
        self.settle()
        found = self.driver.evaluate("store.snapshot.measure.edit ?? store.snapshot.measure.input")
        key = found["key"] and Key(**found["key"])
        return Bar(tuple(found["ticks"]), Metre.parse(found["metre"]), key)

    def place(self, selector, across=0.5, down=0.5, index=0):
        x, y, width, height = self.call(_BOX, selector, index)
        return x + across * width, y + down * height

    def click(self, selector):
        self.driver.drag([self.place(selector)])

    def download(self, what, kind, read):
        """Click, and read the file that the browser saves."""
        self.click(f"[data-download={what}][data-type={kind}]")
        return self.saved(kind, read)

    def saved(self, kind, read):
        def saved():
            assert self.errors == []
            for path in self.driver.downloads.glob(f"*.{kind}"):
                with suppress(Exception):  # It is still being written.
                    content = read(io.BytesIO(path.read_bytes()))
                    path.unlink()
                    return [content]

        return eventually(saved)[0]

    def select(self, selector, label):
        """A native menu opens outside the page, where no driver reaches."""
        choose = """(selector, label) => {
          const menu = document.querySelector(selector);
          [...menu.options].find(option => option.text === label).selected = true;
          menu.dispatchEvent(new Event("change", {bubbles: true}));
        }"""
        self.call(choose, selector, label)

    def drag_pad(self, pad, x, y, steps=10):
        """To a cell, with levels from 0."""
        end = self.place(".surface", (x + 0.5) / steps, 1 - (y + 0.5) / steps, pad)
        self.driver.drag([self.place(".surface", index=pad), end])
        self.settle()

    def on_roll(self, tick, pitch):
        """Where the input's roll draws a pitch at a tick, which may be fractional."""
        x, y = self.place("[data-roll=input]", 0, 0)
        box, metre = self.driver.evaluate(f"[{INPUT_BOX}, store.snapshot.input.metre]")
        times = np.array(tick_times(Metre.parse(metre)), float)
        across = np.interp(tick, range(len(times)), times / times[-1])
        down = 1 - (pitch - box["lowest"] + 0.5) / box["rows"]
        return x + box["left"] + across * box["width"], y + box["top"] + down * box["height"]

    def draw(self, *places):
        """Press on the input's roll at one `(tick, pitch)`, and drag through any others."""
        self.driver.drag([self.on_roll(*place) for place in places])

    def decode(self, bar, model, rows):
        """What the page's decoder gives for some rows of a bar's grid."""
        context = [Key(**bar["key"]).scale if bar["key"] else -1, -1, -1, -1, len(bar["ticks"])]
        return json.loads(self.call(_DECODE, bar, context, model, list(rows)))
