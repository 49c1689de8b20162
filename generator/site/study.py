"""A blind study's site: taking out of the page's data all that tells one model from another."""

from collections.abc import Sequence
from dataclasses import replace
from hashlib import sha256
from string import ascii_uppercase as LETTERS
from typing import Any

from generator.analysis.grid import CONTROLS, PADS, ModelGrids
from generator.errors import LatentPadsError

_NOT_SHARED = "This bar is not part of the study."


def check_study(model_count: int, *, live: bool, render_all: bool) -> None:
    """Refuse options that `--blind` cannot go with."""
    if live:
        raise LatentPadsError("Give --blind or --live, not both. A study has one fixed tune.")
    if render_all:
        raise LatentPadsError("Give --blind or --render-all, not both. A study has no cell files.")
    if not 2 <= model_count <= len(LETTERS):
        raise LatentPadsError(
            f"--blind needs from 2 to {len(LETTERS)} models, and has {model_count}. "
            "Name the others with --compare."
        )


def on_shared_bars(models: Sequence[ModelGrids]) -> list[ModelGrids]:
    """The models with grids only for the bars that all of them take, since a gap would tell."""
    shared = [all(grids) for grids in zip(*(model.grids for model in models), strict=True)]
    if not any(shared):
        raise LatentPadsError(
            "--blind needs a bar that every model takes, and there is none. "
            "Choose other bars or models."
        )
    reasons = tuple(None if is_shared else _NOT_SHARED for is_shared in shared)

    def grids(model: ModelGrids) -> tuple[Any, ...]:
        pairs = zip(model.grids, shared, strict=True)
        return tuple(grid if is_shared else None for grid, is_shared in pairs)

    return [replace(model, grids=grids(model), reasons=reasons) for model in models]


def lettered_models(count: int, control_labels: Sequence[str]) -> list[dict[str, Any]]:
    """Models A, B and so on, as JSON for the page. They differ in nothing but the letter."""
    axes = [{"name": label, "unit": "level", "latent": False} for label in control_labels]
    return [
        {"name": letter, "label": letter, "lesson": "", "corpus": None, "axes": axes}
        for letter in LETTERS[:count]
    ]


def unjudged(grid: dict[str, Any], steps: int) -> dict[str, Any]:
    """A grid's JSON with the same cells, of which none is a miss or rare.

    The page then hatches no cell, and the pads' link never moves a dot.
    """
    levels = [list(range(1, steps + 1))] * CONTROLS
    chart = {
        "asked": levels,
        "latent": levels,
        "decimals": [1] * CONTROLS,
        "tolerance": [None] * CONTROLS,
        "faults": "",
        "corpus": None,
        "cases": "",
        "reasons": [],
        "sentences": [],
        "usual": "",
        "training": [[[0, 0], [0, 0]]] * len(PADS),
    }
    return grid | {"chart": chart, "similar": "9" * len(grid["similar"])}


def study_key(models: Sequence[ModelGrids], grid_paths: object) -> dict[str, Any]:
    """The models' real names, for the log, and an id that changes with any name or cell."""
    names = [model.name for model in models]
    return {"id": "s" + sha256(repr((names, grid_paths)).encode()).hexdigest()[:8], "names": names}
