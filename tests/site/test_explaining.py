"""What the page says and draws about a bar."""

from io import BytesIO

import numpy as np
import pytest
from PIL import Image

from generator.analysis.grid import ModelGrids
from generator.music.possible import OBSTACLES
from tests.site import made_up
from tests.site.made_up import SOURCE, variation


def map_brightness(visitor, selector):
    """The median brightness of each tenth of a plot on the screen, by [x, y]."""
    shot = Image.open(BytesIO(visitor.page.locator(selector).first.screenshot()))
    cells = np.array(shot.convert("L").resize((200, 200))).reshape(10, 20, 10, 20)
    return np.median(cells, axis=(1, 3))[::-1].T


def test_the_change_from_the_input_is_put_in_words_numbers_and_marks(visit):
    visitor = visit("#v=1&at=1.7.4.5")
    assert [note.pitch for note in visitor.roll().notes] == [60, 72, 64, 64, 64]
    assert visitor.text(".changes") == (
        "Rhythm 0.5 points more off-beat, 5 semitones wider, 1 more note, "
        "leaps 1.7 semitones bigger."
    )
    assert visitor.text(".control:nth-child(4) dl") == "Asked 4 Gave 5 Input 3.3"
    marks = visitor.page.locator("[data-roll=output] .notes .note").evaluate_all(
        "notes => notes.map(note => [note.dataset.mark, getComputedStyle(note, '::after').content])"
    )
    assert [mark for mark, _ in marks] == ["kept", "new", "kept", "lowered", "kept"]
    # Changed notes carry a sign as well as a colour.
    assert [sign != "none" for _, sign in marks] == [False, True, False, True, False]


def test_a_miss_is_named_with_its_reason(visit):
    visitor = visit("#v=1&at=1.7.1.2")  # Two notes, an octave apart, by steps of a semitone.
    assert f"Misses on Size of leaps. {OBSTACLES[4]} No such bar can exist." in visitor.text(
        ".account"
    )
    assert visitor.page.locator(".control:has(.missed) label").all_inner_texts() == [
        "Size of leaps"
    ]
    visitor.open("#v=1&at=5.4.7.4")
    assert "Such a bar can exist, but the model did not find it." in visitor.text(".account")
    visitor.choose("Plain")
    assert "never taught" in visitor.text(".account")


def test_the_cells_that_miss_are_the_shaded_ones(visit):
    visitor = visit("#v=1&at=1.1.3.4&model=2")
    hatched = visitor.page.locator(".cells").first.evaluate(
        """canvas => Array.from({length: 100}, (_, cell) => {
          const [x, y, size] = [Math.floor(cell / 10), 9 - cell % 10, canvas.width / 10];
          return canvas.getContext('2d').getImageData(x * size + 2, y * size + 2, 1, 1).data[3] > 0;
        })"""
    )
    # The plain model always gives the input: complexity at level 0.4, and range at 3.5.
    clear = np.argwhere(~np.reshape(hatched, (10, 10))).tolist()
    assert clear == [[0, 3], [0, 4], [1, 3], [1, 4]]


def test_a_bar_unlike_the_training_data_is_called_so(visit):
    visitor = visit("#v=1&at=1.5.3.4")
    assert "training data" not in visitor.text(".account")
    visitor.drag(1, 8, 3)
    assert "The training data has no bar like this one." in visitor.text(".account")


def test_the_other_model_is_shown_at_the_same_position_and_can_take_its_place(visit):
    visitor = visit("#v=1&at=3.7.2.10")
    assert (visitor.roll(), visitor.roll("compared")) == (variation(2, 6, 1, 9), SOURCE)
    assert visitor.text(".pad .across .axis-title") == "Off-beat rhythm points"
    assert visitor.text(".pad .across .ticks") == "5 10 15"
    visitor.choose("Plain")
    assert (visitor.roll(), visitor.roll("compared")) == (SOURCE, variation(2, 6, 1, 9))
    assert visitor.text(".pad .across .axis-title") == "Dimension 0 latent value"
    assert visitor.text(".pad .across .ticks") == "−2 −1 0 1 2"


def test_a_map_lies_under_the_dot_in_line_with_it(visit):
    visitor = visit("#v=1&at=3.8.3.4")
    visitor.press("Got it")
    dot = visitor.page.locator(".surface .current").first.bounding_box()
    centre = dot["x"] + dot["width"] / 2, dot["y"] + dot["height"] / 2
    assert centre == pytest.approx(visitor.point(0, 2, 7), abs=1)

    visitor.drag(0, 9, 0)
    visitor.page.get_by_role("button", name="Training bars").first.click()
    brightness = map_brightness(visitor, ".surface")
    brightness[9, 0] = 0  # The dot
    assert np.argwhere(brightness > 90).tolist() == [[2, 7]]
    assert visitor.text(".pad .scale") == "0 900 bars, log scale"


def test_the_training_map_keeps_its_place_on_a_grid_of_another_size(visit, tmp_path):
    visitor = visit(
        "#v=1&maps=training.none", made_up.write_site(tmp_path, made_up.models(steps=4))
    )
    box = visitor.page.locator(".surface .map").first.bounding_box()
    # Its first and last cells are at the limits, as are the pad's.
    ends = [box["x"] + box["width"] * share for share in (0.05, 0.95)]
    assert ends == pytest.approx([visitor.point(0, x, 0, steps=4)[0] for x in (0, 3)], abs=1)


def test_surface_maps_follow_the_other_pad_until_they_are_fixed(visit):
    visitor = visit("#v=1&at=1.2.3.4", height=1500)
    visitor.page.add_style_tag(content=".dot { display: none }")
    leaps = "figure[data-pad='1'][data-kind=y] .map"
    notes = map_brightness(visitor, "figure[data-pad='1'][data-kind=x] .map")
    assert (np.diff(notes, axis=0) > 0).all()
    assert (np.diff(notes, axis=1) == 0).all()

    narrow = map_brightness(visitor, leaps)
    visitor.drag(0, 9, 9)
    wide = map_brightness(visitor, leaps)
    assert (wide > narrow).all()

    visitor.drag(0, 0, 1)
    visitor.page.get_by_label("Fix maps").check()
    assert (map_brightness(visitor, leaps) == wide).all()


def test_words_and_axes_follow_a_models_own_controls(visit, tmp_path):
    space = made_up.space("paper", ("rests", "range", "density", "contour"))
    site = made_up.write_site(tmp_path, [ModelGrids("mine", space, (made_up.grid(),))])
    visitor = visit("#v=1&at=10.7.1.2", site)
    assert visitor.text(".pad .across .axis-title") == "Silence latent value"
    assert visitor.text(".control .control-name") == "Silence share of rests"
    assert "rises 8 semitones more" in visitor.text(".changes")
    assert "Either no such bar can exist, or" in visitor.text(".account")


def test_only_a_first_visit_is_introduced_unless_it_asks(visit):
    visitor = visit()
    introduction = visitor.page.locator("#introduction")
    assert "latent space" in introduction.inner_text()
    assert introduction.is_visible()
    visitor.reload()
    assert introduction.is_hidden()
    visitor.press("What is this?")
    assert introduction.is_visible()
