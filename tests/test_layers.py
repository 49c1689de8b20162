"""The rules of docs/architecture.md that a new import or file could break."""

import ast
from graphlib import TopologicalSorter
from pathlib import Path

PACKAGE = Path(__file__).parents[1] / "generator"
LOWEST_FIRST = [
    *("errors", "words", "remarks", "arguments", "display", "progress", "workers", "output"),
    *("music", "takes", "formats", "corpus", "analysis", "models", "training"),
    *("render", "site", "report", "plots", "pipeline", "notebook", "cli"),
]
MODULES = {
    ".".join(path.relative_to(PACKAGE).with_suffix("").parts): path
    for path in PACKAGE.rglob("*.py")
    if not path.name.startswith("__")
}


def imported(source):
    """Our modules that it imports anywhere: at the top, inside a function, or only for types."""
    names = set()
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            names |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            names |= {node.module, *(f"{node.module}.{alias.name}" for alias in node.names)}
    ours = {name.removeprefix("generator.") for name in names if name.startswith("generator.")}
    return ours & MODULES.keys()


IMPORTS = {name: imported(path.read_text("utf-8")) for name, path in MODULES.items()}


def layer(module):
    return LOWEST_FIRST.index(module.partition(".")[0])


def test_imports_inside_functions_are_seen():
    source = "def show():\n    from generator import notebook\n    import generator.music.bar"
    assert imported(source) == {"notebook", "music.bar"}


def test_a_layer_imports_only_those_below_it():
    upward = [(a, b) for a, modules in IMPORTS.items() for b in modules if layer(b) > layer(a)]
    assert upward == []


def test_no_imports_go_in_a_circle():
    assert len(list(TopologicalSorter(IMPORTS).static_order())) == len(MODULES)


def test_only_checkpoints_reach_into_our_networks():
    networks = ("models.steered", "models.measure_vae")
    outsiders = {
        name
        for name, modules in IMPORTS.items()
        if not name.startswith(networks) and any(each.startswith(networks) for each in modules)
    }
    assert outsiders == {"models.checkpoint"}
