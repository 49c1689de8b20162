"""`evaluate`'s results as a table: in text, CSV or LaTeX."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from generator.analysis.interpretability import DISENTANGLEMENT
from generator.analysis.results import (
    BELONGING,
    BY_CONTROL,
    MEASURES,
    NATURALNESS,
    SHARE,
    UNITS,
    Estimate,
    Results,
    formatted,
)
from generator.words import counted, csv_line, listed, printable

_LATENT_NOTE = (
    "A best dimension is picked on some tunes and scored on others. The latte rows pick and score "
    "on the same bars, as Latte does. In parentheses: the score with the attributes shuffled."
)
_BY_METRE = {
    "control": "control",
    "nearest_possible_control": "nearest possible",
    "backward_steps": "backward",
    "hits": "hits",
    "linked_as_asked": "linked",
    "silent_cells": "silent",
    "off_key": "off_key",
    "pitch_distance": "pitch_distance",
}
# The models share the width that the names leave. An aside or a long name breaks if it must.
_LATEX_START = r"""{\scriptsize\tabcolsep=3pt
\def\maybreak{\hfil\penalty0\hfilneg}\def\_{\textunderscore\maybreak}
\def\aside#1{\maybreak\ \mbox{\tiny#1}}
\begin{tabular}{@{}p{16em}*{MODELS}{p{\dimexpr(\linewidth-16em)/MODELS-2\tabcolsep}}@{}}"""
_LATEX = str.maketrans(
    {
        **{sign: f"\\{sign}" for sign in "{}$&#_%"},
        "\\": r"\textbackslash{}",
        "^": r"\textasciicircum{}",
        "~": r"\textasciitilde{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "×": r"$\times$",
        # After ! or ?, it would be set with it as one other sign.
        "`": "{`}",
        # Runs are named after their weights, and pdfLaTeX has no Greek in text.
        **{
            letter: f"$\\{name}$"
            for letter, name in zip("βγδλ", ("beta", "gamma", "delta", "lambda"), strict=True)
        },
    }
)


class _Row(NamedTuple):
    name: str
    style: str
    meaning: str
    values: list[Any]
    """One for each model, as are the `baselines`."""
    baselines: list[Any]


def flattened(results: Results, path: str = "") -> dict[str, Estimate]:
    """Each measure that was taken, by its path: `metres.3/4.control`."""
    found = {}
    for key, item in results.items():
        if isinstance(item, Estimate):
            found[path + key] = item
        elif isinstance(item, dict):
            found |= flattened(item, f"{path}{key}.")
    return found


def as_csv(models: Mapping[str, Results]) -> bytes:
    rows: list[Sequence[object]] = [["model", "measure", "value", "low", "high"]]
    for name, results in models.items():
        rows += [[name, measure, *estimate] for measure, estimate in flattened(results).items()]
    return "".join(f"{csv_line(row)}\n" for row in rows).encode()


def as_latex(models: Mapping[str, Results]) -> bytes:
    """A `tabular` with a column for each model and notes at its foot, which needs no package."""

    def cell(estimate: Estimate | None, baseline: Estimate | None, style: str) -> str:
        if estimate is None:
            return "--"
        value, *ends = (_latex_number(each, style) for each in estimate if each is not None)
        if style.endswith("%"):
            value += r"\%"
        small = [f"[{', '.join(ends)}]"] if estimate.low != estimate.high else []
        if baseline:
            small.append(f"({_latex_number(baseline.value, '.2f')})")
        return value + "".join(rf"\aside{{{each}}}" for each in small)

    lines = [["Measure", *map(_latex_text, models)]]
    for name, style, _, values, baselines in _main_rows(models, with_naturalness=True):
        if any(isinstance(each, Estimate) for each in values):
            label = f"{name} ({UNITS[name]})" if name in UNITS else name
            lines.append([_latex_text(label), *map(cell, values, baselines, [style] * len(values))])
    header, *body = (" & ".join(line) + r" \\" for line in lines)
    notes = ["In brackets: 95% intervals, from resampling tunes.", *_notes(models)]
    foot = rf"\multicolumn{{{len(models) + 1}}}{{@{{}}p{{\linewidth}}@{{}}}}"
    table = [
        _LATEX_START.replace("MODELS", str(len(models))),
        *(r"\hline", header, r"\hline", *body, r"\hline"),
        rf"{foot}{{{_latex_text(' '.join(notes))}}} \\",
        r"\end{tabular}}",
    ]
    return "".join(f"{line}\n" for line in table).encode()


def _latex_number(value: float, style: str) -> str:
    text = formatted(value, ".1%" if style == SHARE else style)
    return text.removesuffix("%").replace("-", "$-$")


def _latex_text(text: str) -> str:
    return re.sub("-(?=-)", "{-}", printable(text).translate(_LATEX))


def as_text(results: Results) -> str:
    """`evaluate`'s results as the aligned tables that the command prints."""

    def cell(value: float | None, baseline: float | None, style: str) -> str:
        text = formatted(value, style)
        return text if baseline is None else f"{text} ({baseline:z.2f})"

    models: dict[str, Results] = results.get("models", {"": results})
    several = len(models) > 1
    lines = [["", *models, ""]] if several else []
    for name, style, meaning, values, baselines in _main_rows(models, with_naturalness=several):
        lines.append([name, *map(cell, values, baselines, [style] * len(values)), meaning])
    blocks = [_aligned(lines)]
    for name, each in models.items():
        blocks.append(f"{name}:\n{_metres_table(each)}" if several else _metres_table(each))
        if sets := each["naturalness"]:
            blocks.append(_naturalness_table(sets, each["copies_of"]))
    return "\n\n".join([*blocks, "\n".join(_notes(models))])


def _main_rows(models: Mapping[str, Results], *, with_naturalness: bool) -> list[_Row]:
    """The main measures that any of the models has."""
    first, rows = next(iter(models.values())), []

    def find(*path: str) -> list[Any]:
        found: list[Any] = list(models.values())
        for key in path:
            found = [each and each.get(key) for each in found]
        return found

    for key, (style, words) in MEASURES.items():
        rows.append(_Row(key, style, words, find(key), find("shuffled", key)))
        if key in DISENTANGLEMENT:
            latte = find("latte", key), find("latte", "shuffled", key)
            rows.append(_Row(f"latte.{key}", style, "the same, as Latte has it", *latte))
    for key, (style, words) in BY_CONTROL.items():
        for name in first[key]:
            both = find(key, name), find("shuffled", key, name)
            rows.append(_Row(f"{key}.{name}", style, words, *both))
    known = listed(dict.fromkeys(find("copies_of")), "or")
    for key, (style, words) in ((NATURALNESS if with_naturalness else {}) | BELONGING).items():
        rows.append(_Row(key, style, words.format(known=known), find(key), find("shuffled", key)))
    return [row for row in rows if any(each is not None for each in row.values)]


def _notes(models: Mapping[str, Results]) -> list[str]:
    """Sentences on the bars that each model's measures rest on, and then every caveat."""
    by_basis: dict[str, list[str]] = {}
    for name, each in models.items():
        unit = "bars" if each["bars"] == 1 else f"groups of {each['bars']} bars"
        tokens = f"{each['steps']} steps to a quarter note" if each["steps"] else "6 ticks a pulse"
        basis = (
            f"{each['unseen_bars']:,} unseen {unit} from {counted(each['unseen_tunes'], 'tune')} "
            f"of {each['corpus']}, on {tokens}. In {each['metre']}, the latent is scored on "
            f"{each['encoded_bars']:,} and grids on {each['input_bars']}."
        )
        by_basis.setdefault(basis, []).append(name)
    bases = [f"{listed(names) or 'Scored on'}: {basis}" for basis, names in by_basis.items()]
    caveats = dict.fromkeys(caveat for each in models.values() for caveat in each["caveats"])
    return [_LATENT_NOTE, *bases, *caveats]


def _metres_table(results: Results) -> str:
    rows = [
        [
            metre,
            *(formatted(each[key], MEASURES[key][0]) for key in _BY_METRE),
            f"{each['input_bars']} spliced" if each["spliced"] else str(each["input_bars"]),
        ]
        for metre, each in results["metres"].items()
    ]
    return _aligned([["metre", *_BY_METRE.values(), "inputs"], *rows])


def _naturalness_table(sets: Mapping[str, Results], known: str) -> str:
    rows = [
        [key, *(formatted(each[key], style) for each in sets.values()), words.format(known=known)]
        for key, (style, words) in NATURALNESS.items()
    ]
    return _aligned([["", *sets, ""], *rows])


def _aligned(rows: Sequence[Sequence[str]]) -> str:
    """Rows as lines of text: the first and last columns flush left, and the others flush right."""
    first, *widths, _ = (max(map(len, column)) for column in zip(*rows, strict=True))
    return "\n".join(
        "  ".join([name.ljust(first), *map(str.rjust, numbers, widths), words]).rstrip()
        for name, *numbers, words in rows
    )
