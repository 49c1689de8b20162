"""The report of the really built site, in a browser."""

import re

import pytest

from tests.browser import accessibility_violations, scrolls_sideways
from tests.running import cells, midi_notes

COUNT_NOTES = """
  const start = AudioBufferSourceNode.prototype.start;
  AudioBufferSourceNode.prototype.start = function (...when) {
    window.started = (window.started ?? 0) + 1;
    start.apply(this, when);
  };
"""


def open_report(visit, built_site, **options):
    visitor = visit(site=built_site, **options)
    visitor.page.get_by_role("link", name="Model report").click()
    visitor.page.wait_for_url("**/report.html")
    return visitor


@pytest.mark.parametrize(("width", "scheme"), [(360, "dark"), (1366, "light")])
def test_the_report_fits_the_screen_and_is_accessible(visit, built_site, width, scheme):
    page = open_report(visit, built_site, width=width, color_scheme=scheme).page
    assert page.locator("h2").count() == 4
    assert not scrolls_sideways(page)
    assert accessibility_violations(page) == []


@pytest.mark.parametrize(("panel", "model"), [(0, "lsr"), (1, "plain")])
def test_a_worst_cell_opens_the_instrument_there(visit, built_site, panel, model):
    visitor = open_report(visit, built_site)
    link = visitor.page.locator(".worst").nth(panel).get_by_role("link").first
    wanted = [model, "1", *re.findall(r"\d+", link.inner_text())]
    link.click()
    visitor.page.wait_for_selector(".stage:not([inert])")
    (row,) = [row for row in cells(built_site) if list(row.values())[:6] == wanted]
    assert visitor.roll().notes == midi_notes(built_site / row["midi"])


def test_pressing_a_bar_plays_it(visit, built_site):
    page = open_report(visit, built_site, script=COUNT_NOTES).page
    bar = page.locator("#dimensions .bar").first
    bar.click()
    page.wait_for_function("window.started >= 3")
    assert bar.get_attribute("aria-pressed") == "true"
    bar.click()
    assert bar.get_attribute("aria-pressed") == "false"
