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


@pytest.mark.parametrize("module", ["music.bar", "music.attributes", "models.checkpoint"])
def test_docstring_examples_run(module):
    failed, attempted = doctest.testmod(import_module(f"generator.{module}"))
    assert failed == 0 and attempted


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_between_pages_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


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
