"""Screens of every size, assistive technology, and users' own text."""

from dataclasses import replace

import pytest

from tests.browser import accessibility_violations, scrolls_sideways
from tests.site import made_up

BUSY_LINK = "#v=1&at=10.10.10.10&maps=training.y&tempo=x"


@pytest.mark.parametrize(("scheme", "width"), [("light", 1366), ("dark", 360)])
def test_axe_finds_no_violation(visit, made_up_tune, scheme, width):
    visitor = visit(BUSY_LINK, made_up_tune, width=width, color_scheme=scheme)
    assert visitor.notices() == ["damagedLink"]
    assert accessibility_violations(visitor.page) == []


def test_nothing_scrolls_sideways_at_any_width(visit, made_up_tune):
    visitor = visit(BUSY_LINK, made_up_tune)
    for width in (320, 360, 641, 768, 1100, 1366, 1920):
        visitor.page.set_viewport_size({"width": width, "height": 800})
        assert not scrolls_sideways(visitor.page), width


@pytest.mark.parametrize(("width", "height"), [(1366, 768), (360, 740)])
def test_a_first_visit_has_both_pads_and_both_rolls_in_view(visit, width, height):
    visitor = visit(width=width, height=height)
    parts = visitor.page.locator(".input .roll, .surface, .output .roll").all()
    boxes = [part.bounding_box() for part in parts]
    assert len(boxes) == 4
    assert all(box["y"] + box["height"] <= height and box["width"] > 120 for box in boxes)


@pytest.mark.parametrize("width", [320, 360, 375])
def test_the_rolls_headings_fit_on_one_line_of_a_phone(visit, width):
    for heading in visit(width=width).page.locator(".heading h2").all():
        assert heading.evaluate("node => node.scrollWidth <= node.clientWidth")
        assert heading.bounding_box()["height"] < 30


def test_removing_the_last_bar_keeps_the_keyboard_in_the_page(visit):
    visitor = visit()
    visitor.press("Keep")
    visitor.page.get_by_role("button", name="Remove bar 1").press("Enter")
    assert visitor.page.evaluate("document.activeElement.id") == "keep"


def test_users_text_shows_as_text(visit, tmp_path):
    text = """</script><b id="x">Tom & 'Jerry' {{ 1 }} <!--""" + "W" * 80
    main = made_up.models()[0]
    models = [replace(main, name=text), replace(main, name="other")]
    site = made_up.write_site(tmp_path, models, title=text, changes=(text,))
    visitor = visit("#v=1&model=2", site, width=360)
    visitor.page.click("summary")
    assert visitor.page.title() == f"{text} · Latent Pads"
    for selector in ("h1", ".choices span", "[data-says=comparedModel]", "details li"):
        assert visitor.text(selector) == text
    assert visitor.page.locator("#x").count() == 0
    assert not scrolls_sideways(visitor.page)
