"""What the commands print."""

from typing import Any

from generator.music.attributes import ATTRIBUTES, measure
from generator.music.bar import Bar
from generator.music.drawing import text_roll
from generator.music.tune import Tune

_SCORES = {
    "token_accuracy": (".2%", "ticks of unseen bars reproduced"),
    "bar_accuracy": (".2%", "unseen bars reproduced whole"),
    "control": (".3f", "rank correlation of a control with its attribute"),
    "backward_steps": (".2%", "steps up that lower their own attribute"),
    "hits": (".1%", "possible requests met within a level"),
    "silent_cells": (",.1f", "cells with no note, per grid"),
    "distinct_bars": (",.0f", "different bars, per grid"),
    "off_key": (".2%", "notes outside the input's key"),
    "mixed_beats": (".2%", "beats that mix triplets with straight notes"),
    "pitch_distance": (".2f", "semitones from the input"),
    "neighbour_distance": (".2f", "semitones between neighbouring cells"),
    "nearest_cell_accuracy": (".2%", "ticks of the input kept in the cell nearest to it"),
    "added_rests": (".2%", "ticks silent where the input sounds"),
}


def _attributes(bar: Bar) -> dict[str, float]:
    values = measure(bar, list(ATTRIBUTES)).tolist()
    return {
        name: int(value) if value.is_integer() else round(value, 6)
        for name, value in zip(ATTRIBUTES, values, strict=True)
    }


def tune_as_data(tune: Tune) -> dict[str, Any]:
    bars = [
        {
            "number": number,
            "onsets": [[note.start, note.pitch] for note in bar.notes],
            "attributes": _attributes(bar),
        }
        for number, bar in zip(tune.numbers, tune.bars, strict=True)
    ]
    return {"bars": bars, "changes": list(tune.changes)}


def tune_as_text(tune: Tune) -> str:
    blocks = [tune.title + (f", at {tune.tempo:.4g} bpm" if tune.tempo else "")]
    for number, bar in zip(tune.numbers, tune.bars, strict=True):
        values = ", ".join(
            f"{name} {round(value, 2):g}" for name, value in _attributes(bar).items()
        )
        blocks.append(f"Bar {number}\n{text_roll(bar)}\n{values}")
    return "\n\n".join(filter(None, [*blocks, "\n".join(tune.changes)]))


def scores_as_text(scores: dict[str, Any]) -> str:
    rows = [
        (name, "n/a" if scores[name] is None else format(scores[name], style), meaning)
        for name, (style, meaning) in _SCORES.items()
    ]
    rows[2:2] = [
        ("interpretability", f"{score:.3f}", f"R-squared of {name} from its best dimension")
        for name, score in scores["interpretability"].items()
    ]
    lines = [f"{name:<22}{value:>8}  {meaning}" for name, value, meaning in rows]
    basis = (
        f"From {scores['unseen_bars']:,} unseen bars, and grids for {scores['input_bars']} of them."
    )
    return "\n".join([*lines, "", basis])
