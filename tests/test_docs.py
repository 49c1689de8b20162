import doctest
import inspect
import re
from importlib import import_module

import pytest

import generator
from generator.cli import commands
from generator.music.attributes import ATTRIBUTES
from tests.running import ROOT, cells

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
MODULES_WITH_EXAMPLES = [
    ".".join(path.relative_to(ROOT).with_suffix("").parts)
    for path in sorted((ROOT / "generator").rglob("*.py"))
    if ">>> " in path.read_text(encoding="utf-8")
]
REEL = "X:1\nT:Reel\nM:4/4\nL:1/8\nK:D\n" + "D2FA dAFA|B2dB AFDF|G2BG F2AF|EDEF E2D2|\n" * 4


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    before = dict(ATTRIBUTES)
    yield
    for name in ATTRIBUTES.keys() - before.keys():
        del ATTRIBUTES[name]


def test_the_python_guides_examples_run(tmp_path):
    guide = (ROOT / "docs/python.md").read_text(encoding="utf-8").replace("```", "")
    test = doctest.DocTestParser().get_doctest(guide, {}, "python.md", None, 0)
    failed, attempted = doctest.DocTestRunner().run(test)
    assert failed == 0 and attempted > 15
    assert cells(tmp_path / "my-site")


@pytest.mark.parametrize("name", MODULES_WITH_EXAMPLES)
def test_docstring_examples_run(name, tmp_path):
    (tmp_path / "reel.abc").write_text(REEL)
    public = {each: getattr(generator, each) for each in generator.__all__}
    module = import_module(name)
    examples = doctest.DocTestFinder().find(module, globs=public | vars(module))
    results = [doctest.DocTestRunner().run(each) for each in examples]
    assert any(each.examples for each in examples)
    assert sum(result.failed for result in results) == 0
    assert not any(doctest.SKIP in line.options for each in examples for line in each.examples)


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text(encoding="utf-8"))
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_between_pages_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)", page.read_text(encoding="utf-8"))
    for name, anchor in links:
        target = page.parent / name if name else page
        assert target.exists(), name
        assert not anchor or anchor in anchors(target), (name, anchor)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_shell_lines_have_no_comments_which_zsh_would_take_as_arguments(page):
    blocks = re.findall(r"(?s)```(?:sh|bash)\n(.*?)```", page.read_text(encoding="utf-8"))
    assert re.findall(r"(?m)^(?:.* )?#.*", "".join(blocks)) == []


def test_every_option_is_in_the_manual_and_is_a_keyword_in_python():
    manual = (ROOT / "docs/commands.md").read_text(encoding="utf-8")
    spelled_otherwise = {"no_compare", "no_mp3", "no_repeats", "as_json", "attributes", "file"}
    for name, command in commands.commands.items():
        keywords = inspect.signature(getattr(generator, name)).parameters
        for option in command.params:
            assert option.name == "file" or re.search(rf"`{option.opts[0]}[ `]", manual), option
            assert option.name in keywords.keys() | spelled_otherwise, (name, option)
