"""The instrument page as a visitor works it, and sees it."""

from io import BytesIO

import pretty_midi

from generator.music.bar import TICK_BEATS, Bar

# Notes are read from where they lie on the screen, not from the page's own data.
NOTES_ON_SCREEN = """roll => {
  const staff = roll.querySelector(".staff").getBoundingClientRect();
  return [...roll.querySelectorAll(".notes .note")].map(note => {
    const box = note.getBoundingClientRect();
    const beat = x => (x - staff.left) / staff.width * 4;
    const [gap, row] = [1, (staff.bottom - box.bottom) / staff.height * 30];
    return [beat(box.left), beat(box.right + gap), row];
  });
}"""


def nearest_tick(beat):
    return min(range(len(TICK_BEATS)), key=lambda tick: abs(TICK_BEATS[tick] - beat))


def midi_bars(content):
    """A MIDI file's bars, its tempo and its program."""
    midi = pretty_midi.PrettyMIDI(BytesIO(content))
    (tempo,), (track,) = midi.get_tempo_changes()[1], midi.instruments
    bars = {}
    for note in track.notes:
        start, end = note.start * tempo / 60, note.end * tempo / 60
        index = int((start + 0.01) // 4)
        ticks = nearest_tick(start - 4 * index), nearest_tick(end - 4 * index)
        assert abs(TICK_BEATS[ticks[0]] + 4 * index - start) < 1e-4
        bars.setdefault(index, []).append((*ticks, note.pitch))
    found = [Bar.from_notes(bars.get(index, [])) for index in range(max(bars) + 1)]
    return found, round(tempo, 2), track.program


class Visitor:
    def __init__(self, page, errors, url):
        self.page, self.errors, self.url = page, errors, url
        self.lowest = 55

    def open(self, fragment="", url=None):
        """Load the page afresh, as a new tab would."""
        self.page.goto("about:blank")
        self.page.goto((url or self.url) + fragment)
        self.page.wait_for_selector(".stage:not([inert])")
        return self

    def reload(self):
        self.page.reload()
        self.page.wait_for_selector(".stage:not([inert])")

    def back(self):
        self.page.go_back()

    def choose(self, label):
        """Pick a model or an instrument, and wait for it to load."""
        before = self.page.url
        self.page.get_by_role("radio", name=label).click()
        self.page.wait_for_function("before => location.href !== before", arg=before)

    def choose_bar(self, index):
        self.page.select_option("#bar", index=index)
        self.page.wait_for_function(
            "bar => (new URLSearchParams(location.hash).get('bar') ?? 1) == bar", arg=index + 1
        )

    def press(self, name):
        self.page.get_by_role("button", name=name).click()

    def point(self, pad, x, y, steps=10):
        """The middle of a cell, with levels from 0."""
        box = self.page.locator(".surface").nth(pad).bounding_box()
        across, down = (x + 0.5) / steps, 1 - (y + 0.5) / steps
        return box["x"] + across * box["width"], box["y"] + down * box["height"]

    def drag(self, pad, x, y, steps=10):
        self.page.mouse.move(*self.point(pad, steps // 2, steps // 2, steps))
        self.page.mouse.down()
        self.page.mouse.move(*self.point(pad, x, y, steps), steps=2)
        self.page.mouse.up()

    def drag_to(self, cell, steps=10):
        self.drag(0, *cell[:2], steps)
        self.drag(1, *cell[2:], steps)

    def _bar(self, roll):
        notes = roll.evaluate(NOTES_ON_SCREEN)
        return Bar.from_notes(
            (nearest_tick(start), nearest_tick(end), self.lowest + round(row))
            for start, end, row in notes
        )

    def roll(self, name="output"):
        return self._bar(self.page.locator(f"[data-roll={name}]"))

    def phrase(self):
        return [self._bar(roll) for roll in self.page.locator(".tiles .roll").all()]

    def text(self, selector):
        return " ".join(self.page.inner_text(selector).split())

    def notices(self):
        shown = self.page.locator("[data-notice]:visible").all()
        return [notice.get_attribute("data-notice") for notice in shown]

    def download(self, selector):
        with self.page.expect_download() as caught:
            self.page.click(selector)
        return caught.value.path().read_bytes()
