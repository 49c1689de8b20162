import pytest

from generator.formats.reader import read_tune
from tests.browser import chromium, watch_for_errors
from tests.site import made_up
from tests.site.visitor import STOPPED_CLOCK, WATCH_CANVASES, Visitor

# A pick-up, quick notes, a tie, a silent bar, a repeated one, an overlong one, a pick-up in
# mid-tune, a change of metre and a short last bar.
JIG = """X:1
T:A jig
M:6/8
L:1/8
K:Dmix
A|"D"DFA d2e/4f/4e/|"C"cGE G2c-|"Am"c2A AGE|z6|"D"DFA d2e/4f/4e/|"G"GBd gdB A|"D"A3 D3||
B|"G"GBd gdB|[M:3/4]"D"A2F2D2|[M:6/8]A3 D2|]
"""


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
    return made_up.write_site(tmp_path_factory.mktemp("three bars"), sources)


@pytest.fixture(scope="session")
def jig(tmp_path_factory):
    path = tmp_path_factory.mktemp("abc") / "jig.abc"
    path.write_text(JIG)
    return read_tune(path, bars="all").tune


@pytest.fixture(scope="session")
def jig_site(tmp_path_factory, jig):
    return made_up.write_site(tmp_path_factory.mktemp("jig"), jig)


@pytest.fixture(scope="session")
def long_site(tmp_path_factory):
    def grids(bars):
        """Only the last bar has one."""
        return [made_up.model("lsr", [None] * 4000 + [made_up.grid(steps=2)])]

    folder = tmp_path_factory.mktemp("long")
    return made_up.write_site(folder, [made_up.SOURCE] * 4001, grids)


@pytest.fixture
def visit(browser, made_up_site):
    """Opens a site, a folder or a URL, as a new visitor. Any error in the page fails the test."""
    visitors = []

    def visit(fragment="", site=made_up_site, script="", width=1366, height=768, **options):
        context = browser.new_context(viewport={"width": width, "height": height}, **options)
        context.set_default_timeout(30_000)
        context.add_init_script(WATCH_CANVASES + STOPPED_CLOCK + script)
        page = context.new_page()
        url = site if isinstance(site, str) else (site / "index.html").as_uri()
        visitors.append(Visitor(page, watch_for_errors(page), url))
        return visitors[-1].open(fragment)

    yield visit
    errors = [error for visitor in visitors for error in visitor.errors]
    for visitor in visitors:
        visitor.page.context.close()
    assert errors == []
