import pytest

from tests.browser import chromium, watch_for_errors
from tests.site import made_up
from tests.site.visitor import Visitor


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="session")
def made_up_site(tmp_path_factory):
    return made_up.write_site(tmp_path_factory.mktemp("one bar"))


@pytest.fixture(scope="session")
def made_up_tune(tmp_path_factory):
    sources = made_up.SOURCE, made_up.SILENCE, made_up.OTHER_SOURCE
    return made_up.write_site(tmp_path_factory.mktemp("three bars"), made_up.models(sources))


@pytest.fixture
def visit(browser, made_up_site):
    """Opens a site, a folder or a URL, as a new visitor. Any error in the page fails the test."""
    visitors = []

    def visit(fragment="", site=made_up_site, script=None, width=1366, height=768, **options):
        page = browser.new_page(viewport={"width": width, "height": height}, **options)
        page.set_default_timeout(15_000)
        if script:
            page.add_init_script(script)
        url = site if isinstance(site, str) else (site / "index.html").as_uri()
        visitors.append(Visitor(page, watch_for_errors(page), url))
        return visitors[-1].open(fragment)

    yield visit
    errors = [error for visitor in visitors for error in visitor.errors]
    for visitor in visitors:
        visitor.page.close()
    assert errors == []
