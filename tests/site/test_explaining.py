"""What the page says and draws about a bar."""

from io import BytesIO

import numpy as np
import pytest
from PIL import Image

from generator.analysis.grid import Tie
from generator.music.bar import Bar
from tests.site import made_up
from tests.site.made_up import SOURCE, variation

INK, TEAL, RED = "#1f2334", "#1d7479", "#c4322a"


def screenshot(visitor, selector):
    return Image.open(BytesIO(visitor.page.locator(selector).first.screenshot()))


def cell_pixels(visitor, selector):
    """The brightness of the pixels in each tenth of a plot on the screen, by [x, y]."""
    pixels = np.array(screenshot(visitor, selector).convert("L").resize((200, 200)))
    return pixels.reshape(10, 20, 10, 20)[::-1].transpose(2, 0, 1, 3)


def map_brightness(visitor, selector):
    return np.median(cell_pixels(visitor, selector), axis=(2, 3))


def test_a_change_is_put_in_words_numbers_and_marks_and_a_miss_has_its_reason(visit):
    visitor = visit("#v=1&at=1.7.4.5")
    assert [note.pitch for note in visitor.roll().notes] == [60, 72, 64, 64, 64]
    assert visitor.text(".changes") == (
        "Rhythm 0.5 points more off-beat, 5 semitones wider, 1 more note, "
        "leaps 1.7 semitones bigger."
    )
    assert visitor.text(".control:nth-child(4) dl") == "Asked 4 Gave 5 Input 3.3"
    assert visitor.text(".control:nth-child(4) .accepted") == "Counts as asked: 3 to 5."
    assert "Each note scores points" in visitor.text(".meanings")
    notes = visitor.page.locator("[data-roll=output]").evaluate("roll => roll.drawn.roundRect")
    assert [note[-1] for note in notes] == [INK, RED, INK, TEAL, INK]
    # Changed notes carry a sign as well as a colour.
    shot = screenshot(visitor, "[data-roll=output]").convert("L")
    above = [
        shot.crop((x + width / 2 - 2, y - 7, x + width / 2 + 2, y - 2)) for x, y, width, *_ in notes
    ]
    assert [np.min(part) < 130 for part in above] == [False, True, False, True, False]

    visitor.follow("#v=1&at=1.7.1.2")  # Two notes, an octave apart, by steps of a semitone.
    assert visitor.text(".verdict").startswith(
        "Misses on Size of leaps. This model has Size of leaps reversed."
    )
    assert visitor.page.locator(".control:has(.missed) label").all_inner_texts() == [
        "Size of leaps"
    ]
    assert "training data has no bar" in visitor.text(".verdict")
    visitor.follow("#v=1&at=1.7.1.2&model=plain")
    assert "This model barely responds to" in visitor.text(".verdict")
    assert "No such bar" not in visitor.text(".verdict")


def test_the_cells_that_miss_are_the_shaded_ones(visit):
    visitor = visit("#v=1&at=1.1.3.4&model=2&linked=0")
    hatched = visitor.page.locator(".surface canvas").first.evaluate(
        """canvas => Array.from({length: 100}, (_, cell) => {
          const [x, y, size] = [Math.floor(cell / 10), 9 - cell % 10, canvas.width / 10];
          const [left, top] = [(x + 0.92) * size, (y + 0.5) * size];
          return canvas.getContext('2d').getImageData(left, top, 1, 1).data[3] > 0;
        })"""
    )
    # The plain model always gives the input: complexity at level 0.4, and range at 3.5.
    clear = np.argwhere(~np.reshape(hatched, (10, 10))).tolist()
    assert clear == [[0, 3], [0, 4], [1, 3], [1, 4]]


def test_three_models_are_on_the_switch_each_with_its_lesson(visit):
    visitor = visit("#v=1&at=3.7.2.10")
    assert visitor.text(".models .choices") == "Model Plain Paper Steered"
    assert (visitor.compared("paper"), visitor.compared("plain")) == (variation(0, 9, 1, 9), SOURCE)
    assert visitor.text(".pad .across") == "5 10 15 Off-beat rhythm points"
    visitor.choose("Paper")
    assert visitor.text(".lesson").startswith(
        "The lesson of paper. Here it barely responds to Off-beat rhythm or Low to high; it has "
        "Size of leaps reversed."
    )
    assert visitor.text(".pad .across") == "−2 −1 0 1 2 Off-beat rhythm latent value"
    visitor.choose("Plain")
    assert (visitor.roll(), visitor.compared("lsr")) == (SOURCE, variation(2, 6, 1, 9))
    assert "The lesson of plain. Here it barely responds to any control." in visitor.text(".lesson")
    assert "arxiv.org" in visitor.page.get_by_role("link", name="Exploring XAI").get_attribute(
        "href"
    )
    assert visitor.text(".pad .across .axis-title") == "Dimension 0 latent value"


def test_a_map_lies_under_the_dot_in_line_with_it_and_its_number_shows(visit):
    visitor = visit("#v=1&at=3.8.3.4")

    def red_middle():
        pixels = np.array(screenshot(visitor, ".surface").convert("RGB")).astype(int)
        down, across = np.nonzero(np.abs(pixels - (240, 72, 62)).sum(-1) < 20)
        return across.mean() / len(pixels), 1 - down.mean() / len(pixels)

    assert red_middle() == pytest.approx((0.25, 0.75), abs=0.006)
    visitor.page.get_by_role("button", name="Training bars").first.click()
    assert red_middle() == pytest.approx((0.25, 0.75), abs=0.006)
    assert np.argwhere(map_brightness(visitor, ".surface") > 90).tolist() == [[2, 7]]
    assert cell_pixels(visitor, ".surface")[2, 7, 7:13, 4:16].min() < 110  # Dark digits
    assert visitor.text(".pad .scale") == "0 1437 bars, log scale"
    assert visitor.text(".readout") == "Under the dot: 1437 bars."


def test_the_training_map_keeps_its_place_on_a_grid_of_another_size(visit, tmp_path):
    site = made_up.write_site(tmp_path, grids=made_up.models(steps=4))
    pixels = np.array(screenshot(visit("#v=1&maps=training.none", site), ".surface").convert("RGB"))
    down, across = np.nonzero((pixels == (244, 232, 164)).all(-1))
    # Its first and last cells are at the limits, as are the pad's.
    expected = [(0.5 + level / 3) / 4 for level in (2, 7)]
    assert (across.mean() / len(pixels), 1 - down.mean() / len(pixels)) == pytest.approx(
        expected, abs=0.01
    )


def test_surface_maps_follow_the_other_pad_until_they_are_fixed(visit):
    visitor = visit("#v=1&at=1.2.3.4&linked=0&maps=none.y", height=1600)
    leaps = "figure[data-pad='1'][data-kind=y] canvas"
    away_from_dots = np.s_[:, 6:]
    notes = map_brightness(visitor, "figure[data-pad='1'][data-kind=x] canvas")[away_from_dots]
    assert (np.diff(notes, axis=0) > 0).all()
    assert (np.diff(notes, axis=1) == 0).all()

    narrow = map_brightness(visitor, leaps)[away_from_dots]
    visitor.drag(0, 9, 9)
    wide = map_brightness(visitor, leaps)[away_from_dots]
    assert (wide > narrow).all()

    visitor.drag(0, 0, 1)
    visitor.page.get_by_label("Fix maps").check()
    assert (map_brightness(visitor, leaps)[away_from_dots] == wide).all()
    assert visitor.text("[data-pad='1'] .readout") == (
        "Under the dot: 11 semitones, with the other pad fixed at the input. "
        "The output has 0.7 semitones."
    )


def test_words_and_axes_follow_a_models_own_controls(visit, tmp_path):
    ties = Tie.ORDERED, Tie.FOUND, Tie.NUMBERED, Tie.ORDERED
    space = made_up.space(ties, ("rests", "range", "density", "contour"))
    site = made_up.write_site(tmp_path, grids=[made_up.model("mine", [made_up.grid()], space)])
    visitor = visit("#v=1&at=10.7.1.2", site)
    assert visitor.page.locator(".pad .axis-title").all_inner_texts() == [
        "Silence latent value",
        "Low to high found direction",
        "Dimension 2 latent value",
        "Falling or rising latent value",
    ]
    assert visitor.text(".meanings dt") == "Silence share of rests"
    assert visitor.text(".control:nth-child(3) dl") == "Asked – Gave 2 Input 4"
    assert visitor.text(".control:nth-child(3) .accepted") == "Measured: Number of notes."
    assert "rises 8 semitones more" in visitor.text(".changes")


def test_any_pitch_is_shown_as_it_is(visit, tmp_path):
    wide = Bar.from_notes([(0, 12, 21), (12, 24, 108)])
    model = made_up.model("mine", [made_up.constant_grid(SOURCE, wide, steps=2)])
    visitor = visit("#v=1&at=1.1.1.1", made_up.write_site(tmp_path, grids=[model]))
    drawn = visitor.page.locator("[data-roll=output]").evaluate("roll => roll.drawn")
    heights = {name: y for name, _, y, _ in drawn["fillText"]}
    semitone = (heights["C1"] - heights["C8"]) / 84
    assert [
        108 - (y + thickness / 2 - heights["C8"]) / semitone
        for _, y, _, thickness, *_ in drawn["roundRect"]
    ] == pytest.approx([21, 108])
    visitor.keep()
    assert visitor.open().page.get_attribute(".tiles .roll", "aria-label") == "Piano roll: A0, C8"


def test_the_introduction_stays_until_it_is_dismissed(visit):
    visitor = visit()
    introduction = visitor.page.locator("#introduction")
    visitor.reload()
    assert introduction.inner_text().count(".") == 1
    visitor.press("Got it")
    visitor.reload()
    assert introduction.is_hidden()
    visitor.press("What is this?")
    assert "latent space" in introduction.inner_text()
    assert "--input FILE" in visitor.text(".own-tune")
