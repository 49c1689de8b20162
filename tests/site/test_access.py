"""Screens of every size, assistive technology, and users' own text."""

from dataclasses import replace

import pytest

from generator.remarks import Kind
from tests.browser import accessibility_violations, scrolls_sideways
from tests.site import made_up

BUSY_LINK = "#v=1&at=10.10.10.10&maps=training.y&tempo=x&hear=compared"
A_LONG_VERDICT = "#v=2&at=10.1.1.10&end"

# Whether each element lies wholly on the screen, with nothing over its corners.
IN_VIEW = """nodes => nodes.map(node => {
  const {left, top, right, bottom} = node.getBoundingClientRect();
  const points = [[left + 8, top + 8], [right - 8, bottom - 8]];
  const isOnTop = point => node.contains(document.elementFromPoint(...point));
  return bottom <= innerHeight && points.every(isOnTop);
})"""


def in_view(visitor, selector):
    return visitor.page.locator(selector).evaluate_all(IN_VIEW)


@pytest.mark.parametrize(("scheme", "width"), [("light", 1366), ("dark", 360)])
def test_axe_finds_no_violation(visit, jig_site, scheme, width):
    visitor = visit(BUSY_LINK, jig_site, width=width, color_scheme=scheme)
    visitor.press("Remove bar 2")
    assert visitor.notices() == ["link"]
    assert accessibility_violations(visitor.page) == []


def test_nothing_scrolls_sideways_at_any_size(visit, jig_site):
    visitor = visit(BUSY_LINK, jig_site)
    tall = [(width, 800) for width in (320, 360, 641, 768, 900, 1100, 1366, 1920)]
    for width, height in [*tall, (568, 320), (740, 360)]:
        visitor.page.set_viewport_size({"width": width, "height": height})
        assert not scrolls_sideways(visitor.page), width


def test_a_first_visit_has_each_control_in_view_with_its_result(visit, made_up_tune):
    visitor = visit(A_LONG_VERDICT, made_up_tune)
    visitor.press("Play the input")
    assert len(visitor.text(".verdict")) > 200
    assert in_view(visitor, ".control, #vary, .tiles li") == [True] * 8
    for width, height in [
        (1366, 768),
        (1366, 640),
        (1093, 614),
        (1024, 768),
        (740, 360),
        (360, 640),
    ]:
        visitor.page.set_viewport_size({"width": width, "height": height})
        assert in_view(visitor, ".frame, .surface, .verdict, #stop") == [True] * 6, width
        assert all(
            pad.bounding_box()["width"] > 120 for pad in visitor.page.locator(".surface").all()
        )
    assert in_view(visitor, ".map-choice") == [True] * 6


def test_a_tune_stays_in_view_on_a_phone(visit, jig_site):
    visitor = visit(site=jig_site, width=360, height=640)
    for scrolled in (0, 400, 800):
        visitor.page.evaluate("top => scrollTo(0, top)", scrolled)
        assert in_view(visitor, ".phrase, .output") == [True, True]
    visitor.choose_bar(8)
    assert in_view(visitor, ".tiles li:has([data-part=choose][aria-pressed=true])") == [True]


def test_the_rolls_headings_fit_on_one_line_of_a_phone(visit):
    page = visit(width=320).page
    for width in (320, 360, 375):
        page.set_viewport_size({"width": width, "height": 768})
        for heading in page.locator(".stage > * > .heading").all():
            assert heading.evaluate("node => node.scrollWidth <= node.clientWidth")
            assert heading.bounding_box()["height"] < 45


def test_users_text_shows_as_text(visit, tmp_path):
    text = """</script><b id="x">Tom & 'Jerry', ~ {{ 1 }} <!--""" + "W" * 80
    main = made_up.models()[0]
    models = [replace(main, name="other"), replace(main, name=text, lesson=text)]
    site = made_up.write_site(
        tmp_path, grids=models, title=text, remarks=(Kind.NOT_IN_PLACE.remark(cause=text),)
    )
    visitor = visit("#v=1&model=2", site, width=360)
    visitor.reload()
    visitor.page.click(".remarks summary")
    assert visitor.page.title() == f"{text} · Latent Pads"
    for selector in ("h1", ".choices :checked + span", "[data-says=lesson]", ".remarks li"):
        assert text in visitor.text(selector)
    assert visitor.page.locator("#x").count() == 0
    assert not scrolls_sideways(visitor.page)


def test_a_right_to_left_title_ends_on_the_left(visit, tmp_path):
    visitor = visit(site=made_up.write_site(tmp_path, title="הבה נגילה!"))
    first, last = visitor.page.locator("h1 bdi").first.evaluate(
        """({firstChild: text}) => [0, text.length - 1].map(at => {
          const range = new Range();
          range.setStart(text, at);
          range.setEnd(text, at + 1);
          return range.getBoundingClientRect().x;
        })"""
    )
    assert last < first
