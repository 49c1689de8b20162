"""The instrument page as a visitor works it, and sees it."""

from fractions import Fraction
from io import BytesIO

import pretty_midi

from generator.music.bar import Bar, tick_times
from generator.music.metre import COMMON_TIME

# Notes are read from where they are drawn, not from the page's own data.
WATCH_CANVASES = """
for (const method of ["clearRect", "roundRect", "fillRect", "fillText"]) {
  const original = CanvasRenderingContext2D.prototype[method];
  CanvasRenderingContext2D.prototype[method] = function (...values) {
    if (method === "clearRect") this.canvas.drawn = { roundRect: [], fillRect: [], fillText: [] };
    else this.canvas.drawn?.[method].push([...values, this.fillStyle]);
    original.apply(this, values);
  };
}
"""
# Sound that plays on, and its playhead, would keep a core busy for the whole of a test.
STOPPED_CLOCK = """
window.AudioContext = class extends OfflineAudioContext {
  constructor() { super(1, 1, 44100); }
  resume() {}
};
"""
# Each note's start and end as shares of the bar, and its row among 30.
NOTES_ON_SCREEN = """async (rolls, [left, top, right, bottom]) => {
  while (rolls.some(roll => !roll.drawn)) await new Promise(requestAnimationFrame);
  return rolls.map(roll => {
    const box = roll.getBoundingClientRect();
    const [width, height] = [box.width - left - right, box.height - top - bottom];
    return roll.drawn.roundRect.map(([x, y, length, thickness]) => [
      (x - left) / width,
      (x + length + 1 - left) / width,
      (top + height - y - thickness / 2) / height * 30 - 0.5,
    ]);
  });
}"""
LARGE_MARGINS, SMALL_MARGINS = (26, 12, 10, 8), (5, 7, 5, 4)


def nearest_tick(quarters, metre=COMMON_TIME):
    times = tick_times(metre)
    return min(range(len(times)), key=lambda tick: abs(times[tick] - quarters))


def midi_tracks(content):
    """Each track's notes as exact (start, end, pitch) in quarter notes, by its name."""
    midi = pretty_midi.PrettyMIDI(BytesIO(content))

    def quarters(seconds):
        return Fraction(int(midi.time_to_tick(seconds)), midi.resolution)

    return {
        track.name: sorted(
            (quarters(note.start), quarters(note.end), note.pitch) for note in track.notes
        )
        for track in midi.instruments
    }


def midi_bars(content):
    """A MIDI file's melody as bars of 4/4, its tempo and its program."""
    midi, times, bars = pretty_midi.PrettyMIDI(BytesIO(content)), tick_times(COMMON_TIME), {}
    for start, end, pitch in next(iter(midi_tracks(content).values())):
        index = start // 4
        ticks = times.index(start - 4 * index), times.index(end - 4 * index)
        bars.setdefault(index, []).append((*ticks, pitch))
    found = [Bar.from_notes(bars.get(index, [])) for index in range(max(bars) + 1)]
    (tempo,) = midi.get_tempo_changes()[1]
    return found, round(tempo, 2), midi.instruments[0].program


class Visitor:
    def __init__(self, page, errors, url):
        self.page, self.errors, self.url = page, errors, url
        self.lowest = 55

    def open(self, fragment="", url=None):
        """Load the page afresh, as a new tab would."""
        if self.page.url != "about:blank":
            self.page.goto("about:blank")
        self.page.goto((url or self.url) + fragment)
        return self.settle()

    def follow(self, fragment):
        """Go to a link in the page that is open."""
        self.page.goto(self.url + fragment)
        self.page.wait_for_url("**#v=3*")
        return self.settle()

    def settle(self):
        """Wait until the page is ready, and has loaded what it was asked for."""
        self.page.wait_for_function(
            "window.store && !document.querySelector('[inert], [aria-busy=true]')"
        )
        return self

    def reload(self):
        self.page.reload()
        self.settle()

    def back(self):
        self.page.go_back()
        self.page.evaluate("new Promise(requestAnimationFrame)")
        self.settle()

    def choose(self, label):
        """Pick a model or an instrument, and wait for it to load."""
        self.page.get_by_role("radio", name=label).click()
        self.settle().await_sound()

    def await_sound(self):
        self.page.wait_for_function("!document.querySelector('#sound-status').textContent")

    def choose_bar(self, index):
        self.page.select_option("#bar", index=index)
        self.settle()

    def press(self, name):
        self.page.get_by_role("button", name=name).click()
        self.settle()

    def keep(self):
        self.page.click("#keep")
        return self

    def point(self, pad, x, y, steps=10):
        """The middle of a cell, with levels from 0."""
        box = self.page.locator(".surface").nth(pad).bounding_box()
        across, down = (x + 0.5) / steps, 1 - (y + 0.5) / steps
        return box["x"] + across * box["width"], box["y"] + down * box["height"]

    def drag(self, pad, x, y, steps=10):
        self.page.locator(".surface").nth(pad).evaluate("pad => pad.scrollIntoViewIfNeeded()")
        self.page.mouse.move(*self.point(pad, steps // 2, steps // 2, steps))
        self.page.mouse.down()
        self.page.mouse.move(*self.point(pad, x, y, steps))
        self.page.mouse.up()

    def drag_to(self, cell, steps=10):
        """Reach any cell, with the pads unlinked."""
        self.page.uncheck("#linked")
        self.drag(0, *cell[:2], steps)
        self.drag(1, *cell[2:], steps)

    def cell(self):
        """The levels, from 0, that the sliders show."""
        sliders = self.page.locator(".control input")
        return tuple(sliders.evaluate_all("sliders => sliders.map(each => each.value - 1)"))

    def notes(self, selector):
        """For each roll, its notes as (start, end, pitch), with times as shares of its width."""
        large = selector in ("[data-roll=input]", "[data-roll=output]")
        rolls = self.page.locator(selector).evaluate_all(
            NOTES_ON_SCREEN, LARGE_MARGINS if large else SMALL_MARGINS
        )
        return [
            [(start, end, self.lowest + round(row)) for start, end, row in roll] for roll in rolls
        ]

    def _bars(self, selector, metre):
        def tick(share):
            return nearest_tick(share * metre.length, metre)

        return [
            Bar.from_notes([(tick(start), tick(end), pitch) for start, end, pitch in roll], metre)
            for roll in self.notes(selector)
        ]

    def roll(self, name="output", metre=COMMON_TIME):
        return self._bars(f"[data-roll={name}]", metre)[0]

    def compared(self, name):
        """Another model's bar at the same position."""
        self.page.locator(".comparison").evaluate("details => details.open = true")
        self.page.wait_for_selector(f"[data-roll=model-{name}][data-bar]")
        return self.roll(f"model-{name}")

    def phrase(self):
        return self._bars(".tiles li:not([data-kind=silent]) .roll", COMMON_TIME)

    def tunes(self):
        return self.page.locator("#tunes option").all_text_contents()

    def text(self, selector):
        return " ".join(self.page.inner_text(selector).split())

    def notices(self):
        shown = self.page.locator("[data-notice]")
        return shown.evaluate_all("notices => notices.map(notice => notice.dataset.notice)")

    def heard(self):
        """What is playing, by its button."""
        pressed = self.page.locator("[data-hear][aria-pressed=true]")
        return pressed.evaluate_all("buttons => buttons.map(button => button.dataset.hear)")

    def download(self, what, kind="mid"):
        with self.page.expect_download() as caught:
            self.page.click(f"[data-download={what}][data-type={kind}]")
        assert caught.value.suggested_filename.endswith(f".{kind}")
        return caught.value.path().read_bytes()
