"""Reaching cells with mouse, touch, keys and sliders, and getting back."""

import pytest

from generator.analysis.grid import ModelGrids
from tests.site import made_up
from tests.site.made_up import OTHER_SOURCE, SOURCE, variation

CORNERS = [(0, 9, 9, 0), (9, 0, 0, 9), (3, 6, 2, 4)]


def test_the_roll_follows_a_drag_before_it_ends_and_nothing_is_requested(visit):
    visitor = visit("#v=1&at=1.1.5.3")
    requests = []
    visitor.page.on("request", lambda request: requests.append(request.url))
    visitor.page.mouse.move(*visitor.point(0, 0, 0))
    visitor.page.mouse.down()
    for level in range(10):
        visitor.page.mouse.move(*visitor.point(0, level, 9 - level))
        assert visitor.roll() == variation(level, 9 - level, 4, 2)
    visitor.page.mouse.move(1300, 5)
    assert visitor.roll() == variation(9, 9, 4, 2)
    visitor.page.mouse.up()
    assert visitor.roll("input") == SOURCE
    assert requests == []


def test_a_finger_reaches_the_corners_on_a_phone_without_scrolling_it(visit):
    visitor = visit(width=360, height=740, has_touch=True, is_mobile=True)
    visitor.press("Got it")
    devtools = visitor.page.context.new_cdp_session(visitor.page)

    def touch(kind, *points):
        points = [{"x": x, "y": y} for x, y in points]
        devtools.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})

    for cell in CORNERS:
        for pad in (0, 1):
            touch("touchStart", visitor.point(pad, 5, 5))
            touch("touchMove", visitor.point(pad, *cell[2 * pad : 2 * pad + 2]))
            touch("touchEnd")
        visitor.page.wait_for_url(f"**at={'.'.join(str(level + 1) for level in cell)}&*")
        assert visitor.roll() == variation(*cell)
    assert visitor.page.evaluate("scrollY") == 0


def test_arrow_keys_step_through_a_pad_and_stop_at_its_edge(visit):
    visitor = visit("#v=1&at=9.2.5.5")
    visitor.page.locator(".surface").first.focus()
    for key in ("Right", "Right", "Down", "Down", "Up"):
        visitor.page.keyboard.press(f"Arrow{key}")
    assert visitor.roll() == variation(9, 1, 4, 4)
    visitor.page.locator(".surface").last.press("ArrowLeft")
    assert visitor.roll() == variation(9, 1, 3, 4)


def test_sliders_move_the_same_controls_as_the_pads(visit):
    visitor = visit()
    visitor.page.get_by_role("slider", name="Number of notes").press("End")
    # The other controls start from the levels nearest to the input.
    assert visitor.roll() == variation(0, 4, 9, 3)
    visitor.drag(0, 2, 7)
    slider = visitor.page.get_by_role("slider", name="Low to high")
    assert slider.get_attribute("aria-valuetext") == "14 semitones"


def test_back_undoes_a_whole_drag_and_forward_repeats_it(visit):
    visitor = visit()
    visitor.drag_to((1, 8, 7, 2))
    visitor.back()
    assert visitor.roll() == variation(1, 8, 2, 3)
    visitor.back()
    assert visitor.roll() == SOURCE
    visitor.page.go_forward()
    assert visitor.roll() == variation(1, 8, 2, 3)


def test_back_to_the_input_shows_what_the_model_made_of_it(visit, tmp_path):
    model = ModelGrids("lsr", made_up.space(), (made_up.grid(reconstruction=OTHER_SOURCE),))
    visitor = visit("#v=1&at=3.7.2.10", made_up.write_site(tmp_path, [model], mp3=None))
    assert "does not reproduce this bar" in visitor.text(".copy")
    visitor.press("Back to the input")
    assert (visitor.roll("input"), visitor.roll()) == (SOURCE, OTHER_SOURCE)
    assert "Not an exact copy" in visitor.text(".account")
    # This site also has no second model and no MP3s.
    assert visitor.page.locator("[name=model], .compared").count() == 0
    assert visitor.page.locator(".downloads a").all_inner_texts() == ["PNG"]


@pytest.mark.parametrize("steps", [2, 4])
def test_a_grid_of_another_size_has_the_same_corners(visit, tmp_path, steps):
    visitor = visit(site=made_up.write_site(tmp_path, made_up.models(steps=steps)))
    visitor.drag_to((steps - 1, 0, 0, steps - 1), steps)
    assert visitor.roll() == variation(9, 0, 0, 9)
    visitor.open("#v=1&at=1.10.10.1&steps=10")
    assert visitor.roll() == variation(0, 9, 9, 0)
