"""What each measure is called and how it is rounded, in `evaluate`'s tables and in the report."""

from collections.abc import Mapping, Sequence
from typing import Any

from generator.words import percent

SHARE = "%"

SCORES = {
    "token_accuracy": (".2%", "ticks of unseen bars reproduced"),
    "bar_accuracy": (".2%", "unseen bars reproduced whole"),
    "control": (".3f", "rank correlation of a control with its attribute"),
    "nearest_possible_control": (".3f", "the same, for the nearest possible bar in every cell"),
    "backward_steps": (".2%", "steps up that lower their own attribute"),
    "hits": (SHARE, "well-formed requests met within a level"),
    "hit_cells": (",.0f", "such requests, per grid"),
    "linked_as_asked": (SHARE, "cells as asked on the worse pad, with the pads linked"),
    "silent_cells": (",.1f", "cells with no note, per grid"),
    "distinct_bars": (",.0f", "different bars, per grid"),
    "off_key": (".2%", "cells with a note outside the key and the input's accidentals"),
    "mixed_beats": (".2%", "beats that mix triplets with straight notes"),
    "pitch_distance": (".2f", "semitones from the input"),
    "neighbour_distance": (".2f", "semitones between neighbouring cells"),
    "nearest_cell_accuracy": (".2%", "ticks of the input kept in the cell nearest to it"),
    "added_rests": (".2%", "ticks silent where the input sounds"),
}

NATURALNESS = {
    "told_apart": (".2f", "Told apart from real bars (0.5 is ideal)"),
    "typical_unchanged": (SHARE, "Typical request: the input comes back"),
    "typical_copies": (SHARE, "Typical request: a copy of a training bar"),
    "awkward_leaps": (SHARE, "Within a level: a tritone, seventh or ninth"),
    "awkward_leaps_in_inputs": (SHARE, "The inputs: a tritone, seventh or ninth"),
    "unseen_rhythms": (SHARE, "Within a level: a rhythm of no training bar"),
    "unseen_rhythms_in_inputs": (SHARE, "The inputs: a rhythm of no training bar"),
    "beats_kept": (SHARE, "Within a level: notes on beats kept"),
    "nearby_unchanged": (SHARE, "Within a level: the input comes back"),
    "nearby_copies": (SHARE, "Within a level: a copy of a training bar"),
    "repeats_when_denser": (SHARE, "More notes bring a repeated note"),
    "auditioned_bars": (",.0f", "Unseen bars tried"),
}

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


def formatted(value: float | None, style: str) -> str:
    if value is None:
        return "n/a"
    return percent(value) if style == SHARE else format(value, style)


def as_text(scores: Mapping[str, Any]) -> str:
    """`evaluate`'s result as three tables."""
    main = [[key, formatted(scores[key], style), words] for key, (style, words) in SCORES.items()]
    for key, words in (("controls", "control"), ("interpretability", "interpretability")):
        main += [[words, formatted(value, ".3f"), name] for name, value in scores[key].items()]
    note = (
        f"{scores['unseen_bars']:,} unseen bars, with grids for {scores['input_bars']} "
        f"in {scores['metre']}."
    )
    by_metre = [["metre", *_BY_METRE.values(), "inputs"]] + [
        [
            metre,
            *(formatted(each[key], SCORES[key][0]) for key in _BY_METRE),
            f"{each['input_bars']}{' spliced' * each['spliced']}",
        ]
        for metre, each in scores["metres"].items()
    ]
    sets = scores["naturalness"]
    natural = [["", *sets, ""]] + [
        [key, *(formatted(each[key], style) for each in sets.values()), words]
        for key, (style, words) in NATURALNESS.items()
    ]
    tables = [f"{_table(main)}\n{note}", _table(by_metre), _table(natural)]
    return "\n\n".join(tables if sets else tables[:2])


def _table(rows: Sequence[Sequence[str]]) -> str:
    """Words in the first and last columns, and numbers between."""
    first, *widths, _ = (max(map(len, column)) for column in zip(*rows, strict=True))
    return "\n".join(
        "  ".join([name.ljust(first), *map(str.rjust, numbers, widths), words]).rstrip()
        for name, *numbers, words in rows
    )
