"""The instrument page's files and data. docs/site-data.md and `scripts/site.js` describe them."""

import json
from base64 import b64encode
from collections.abc import Mapping, Sequence
from hashlib import sha256
from typing import Any, NamedTuple

import numpy as np
from rcssmin import cssmin

from generator.analysis import verdicts
from generator.analysis.grid import CONTROLS, PADS, STEPS, Grid, ModelGrids, Space
from generator.formats.midi.writer import CONVENTIONS
from generator.models.tune_network import bundled_tune_network
from generator.music.attributes import measure
from generator.music.bar import REST, Floats, Ticks, codes, distinct, tick_count, transpose
from generator.music.key import Key
from generator.music.metre import COMMON_TIME, MetreOrSpan
from generator.music.passage import Passage
from generator.music.shape import Shape
from generator.music.slots import BarGroup, Slot, TuneView
from generator.remarks import PAGE
from generator.render.instruments import Sound
from generator.render.mixer import BACKING_GAIN
from generator.site.document import tune_data
from generator.site.studio import score
from generator.site.study import lettered_models, study_key, unjudged
from generator.site.takes import best_cells, pads_from
from generator.site.templates import (
    Assets,
    PageExtension,
    data_asset,
    hashed_asset,
    render_page,
    script_asset,
    template_asset,
    template_source,
)
from generator.site.wording import PAPER, control_labels, describe_controls, describe_models, faults
from generator.takes.plan import plan
from generator.takes.take import Pads, Take, completed

# A bar with fewer training bars like it than this is called unusual.
FEW_SIMILAR_BARS = 5
STYLES = ("fields", "rolls", "plots", "panels", "phrase", "layout")
# A backing with more notes than this is not loaded until it is first heard or saved.
_EARLY_NOTES = 4000

_TAKES = {f"free {amount}": Take("free", amount) for amount in range(1, 6)}
_TAKES |= {"simple": Take("simple"), "decorated": Take("decorated")}
_SEEDS = 8
_DIGITS = np.frombuffer(b"0123456789abcdefghijklmnopqrstuvwxyz", np.uint8)


def chart_data(
    space: Space,
    metre: MetreOrSpan,
    asked: Floats,
    latent_levels: Floats,
    responses: Sequence[verdicts.Response],
    heard: int | None = None,
) -> dict[str, Any]:
    """JSON for a model's pads in one metre: what each level asks, and why a cell might miss it."""
    cases = verdicts.cases(space.names, asked, metre, heard)
    reasons = verdicts.reasons(cases, space.names, control_labels(space), responses)
    sentences, sentence_index = np.unique(reasons, return_inverse=True)
    counts = space.at(metre).attribute_density
    tolerances = zip(verdicts.tolerance(asked).tolist(), verdicts.judged(space.names), strict=True)
    return {
        "asked": asked.tolist(),
        "latent": latent_levels.tolist(),
        "decimals": verdicts.decimals(asked),
        "tolerance": [value if is_judged else None for value, is_judged in tolerances],
        "faults": faults(space, responses),
        "corpus": space.found_from,
        "cases": _digits(cases.index),
        "reasons": sentence_index.reshape(len(reasons), -1).tolist(),
        "sentences": sentences.tolist(),
        "usual": _digits(
            verdicts.usual_cells(space.names, asked, metre, counts, heard).astype(int)
        ),
        "training": space.at(metre).pad_density.tolist(),
    }


def grid_data(grid: Grid, space: Space) -> dict[str, Any]:
    """One model's decoded cells for one bar, as JSON for the page.

    - `repeats`: for each row, how far back the same bar last came, or 0 for a new distinct bar.
    - `codes`: the distinct bars, spelled as in links from the pitch `lowest`.
    - `values`, `valueIndex`: each control's values, and each distinct bar's place among them.
    - `similar`: a digit for each distinct bar, which counts the training bars like it, up to 5.
    """
    parts = grid.cells, grid.surfaces, grid.reconstruction.array
    table = np.concatenate([part.reshape(-1, grid.cells.shape[-1]) for part in parts])
    rows = distinct(table)[1]
    repeats = _distances_back(rows)
    bars = table[repeats == 0].astype(np.int64)
    values = measure(bars, space.controls, grid.metre)

    by_row = values[np.argsort(rows[repeats == 0])][rows]
    cell_values = by_row[: grid.steps**CONTROLS].reshape(*grid.cells.shape[:-1], CONTROLS)
    responses = verdicts.responses(cell_values, grid.asked)
    columns = [np.unique(column, return_inverse=True) for column in values.T]
    return {
        "chart": chart_data(
            space, grid.metre, grid.asked, grid.latent_levels, responses, grid.heard
        ),
        "inputValues": measure(grid.source, space.controls).tolist(),
        "position": grid.position.tolist(),
        "lowest": grid.lowest,
        "repeats": repeats.tolist(),
        "codes": " ".join(codes(bars, grid.lowest)),
        "values": [found.tolist() for found, _ in columns],
        "valueIndex": [index.tolist() for _, index in columns],
        "similar": _similar_bar_counts(grid, space, bars, values),
    }


class _Decoded(NamedTuple):
    """Grids that have been decoded whole, as a take's `Decoder`."""

    grids: Mapping[Slot, Grid]
    names: Sequence[str]
    usual: Mapping[int, str]
    """Each grid's usual cells, by its `id`."""

    def pads(self, slot: Slot) -> Pads:
        grid = self.grids[slot]
        return pads_from(self.names, grid.position, grid.asked, self.usual[id(grid)])

    async def decode(self, cells: Mapping[Slot, Ticks]) -> list[Ticks]:
        return [self.grids[slot].cells[tuple(cells[slot].T)].astype(np.int64) for slot in cells]


def takes_data(view: TuneView, decoder: _Decoded) -> dict[str, list[dict[str, Any]]]:
    """For each take that the page offers, those of its first few seeds that differ.

    Each has its remarks, and the cell of every slot that it varies, by the slot's index.
    """
    slots, predict = list(decoder.grids), bundled_tune_network().predict
    index_of, data = {group: index for index, group in enumerate(view.groups)}, {}
    for name, take in _TAKES.items():
        ideas, different = completed(plan(take, view, slots, decoder, predict)), {}
        for seed in range(_SEEDS):
            cells = ideas.cells(rows := ideas.choose(seed))
            different[frozenset(cells.items())] = {
                "cells": {index_of[slot]: cell for slot, cell in cells.items()},
                "remarks": PAGE.sentences(ideas.on_bars_left(rows)),
            }
        data[name] = list(different.values())
    return data


def sound_data(sound: Sound) -> dict[str, Any]:
    return {
        "mp3": b64encode(sound.mp3).decode(),
        "click": sound.click,
        "release": sound.release,
        "samples": [
            {
                "pitch": sample.pitch,
                "start": sample.start,
                "loopStart": sample.loop_start,
                "loopEnd": sample.loop_end,
                "decay": sample.decay,
            }
            for sample in sound.samples
        ],
    }


def _distances_back(rows: Ticks) -> Ticks:
    """For each number, how far back it last occurred, or 0 if it is new. This gzips well."""
    order = np.argsort(rows, kind="stable")
    distances = np.zeros_like(rows)
    distances[order[1:]] = np.where(np.diff(rows[order]) == 0, np.diff(order), 0)
    return distances


def _similar_bar_counts(grid: Grid, space: Space, bars: Ticks, values: Floats) -> str:
    """A digit for each bar: how many training bars are like it, up to `FEW_SIMILAR_BARS`."""
    if grid.shift:
        # The training bars were counted at the model's pitch, not at the input's.
        values = measure(transpose(bars, grid.shift), space.controls, grid.metre)
    return _digits(np.minimum(space.at(grid.metre).similar_bars(values), FEW_SIMILAR_BARS))


def _digits(numbers: Ticks) -> str:
    """One base-36 digit for each number."""
    return _DIGITS[numbers.ravel()].tobytes().decode()


def instrument_files(
    *,
    title: str,
    passage: Passage,
    shape: Shape,
    models: Sequence[ModelGrids],
    tempo: float,
    sounds: Sequence[Sound],
    live: PageExtension | None = None,
    blind: bool = False,
    tables: Sequence[str] = ("cells.csv",),
) -> dict[str, bytes]:
    """`index.html` and the hashed assets that it names, by path relative to the site's folder.

    `models` starts with the main one, and each has an entry for every slot. `sounds` starts with
    the instrument that the page opens with. `tables` is `cells.csv`, or else its parts.
    With `blind`, the page is a study's, and every model must have grids for the same slots.
    """
    assets = Assets()
    main, view = models[0], TuneView(passage.tune, shape)
    slots = view.groups
    tune = tune_data(passage, shape, title=title, tempo=tempo)
    backing = tune["backing"]
    tune["backing"] = backing and assets.add(data_asset("backing.js", backing))
    # A phrase has no takes, a live page makes its own, and in a study the visitor chooses.
    has_takes = len(slots) > 1 and not live and not blind
    paths, decoded = zip(*(_add_grids(model, view, assets, blind) for model in models), strict=True)
    takes = [
        assets.add(data_asset("takes.js", takes_data(view, each)))
        if has_takes and each.grids
        else None
        for each in decoded
    ]
    stored = (
        {
            "paths": [each[index] for each in paths],
            "reasons": [main.reasons[index] or model.reasons[index] for model in models],
        }
        for index in range(len(slots))
    )
    unvaried: dict[str, Any] = {"paths": [], "reasons": []}
    grids = [unvaried if bar["read"]["pickup"] else next(stored) for bar in tune["bars"]]
    opening: dict[str, Any] = tune | {"origin": _music_hash(tune)}
    if len(slots) == 1:  # One bar is the next of an empty phrase.
        index = next(i for i, bar in enumerate(tune["bars"]) if not bar["read"]["pickup"])
        opening |= {"bars": [tune["bars"][index] | {"next": True}], "form": None}
        grids = [grids[index]]
    played = opening | {"bars": [bar | {"played": True} for bar in opening["bars"]], "backing": []}
    site = {
        "tune": opening,
        "grids": grids,
        "takes": takes,
        "fingerprints": _fingerprints(tune, slots),
        "steps": next((grid.steps for grid in main.grids if grid), STEPS),
        "controls": describe_controls(main.space),
        "pads": PADS,
        "fewSimilarBars": FEW_SIMILAR_BARS,
        "models": describe_models(models),
        "backingGain": BACKING_GAIN,
        "isBackingShort": sum(len(track["notes"]) for track in backing) <= _EARLY_NOTES,
        "midi": CONVENTIONS,
        "pitchNames": {n: [Key(n).spell(pitch) for pitch in range(12)] for n in range(-7, 8)},
        "sounds": [
            {
                "name": sound.name,
                "label": sound.label,
                "program": sound.program,
                "asset": assets.add(data_asset("sound.js", sound_data(sound))),
            }
            for sound in sounds
        ],
        "score": score(shape, b"", played) if live else None,
        "alternatives": _first_alternatives(decoded[0]) if live else None,
        "live": live.data if live else None,
        "study": None,
    }

    extra = live or PageExtension(None, "main.js", (), {})
    if blind:
        site["models"] = lettered_models(len(models), control_labels(main.space))
        site["study"] = assets.add(data_asset("key.js", study_key(models, paths)))
        extra = PageExtension(None, "study/main.js", ("study",), {})
    css = "\n".join(template_source(f"styles/{name}.css") for name in (*STYLES, *extra.styles))
    page = render_page(
        "index.html",
        site=site,
        paper=PAPER,
        tables=tables,
        editor=extra.markup,
        styles=[
            assets.add(template_asset("base.css")),
            assets.add(hashed_asset("instrument.css", cssmin(css).encode())),
        ],
        script=assets.add(script_asset(extra.script)),
    )
    return {**assets, **extra.files, "index.html": page}


def _add_grids(
    model: ModelGrids, view: TuneView, assets: Assets, blind: bool
) -> tuple[list[str | None], _Decoded]:
    """Add a model's grids to `assets`. Return each slot's grid's path, and a decoder for takes."""
    paths: dict[int, str] = {}
    usual: dict[int, str] = {}
    pairs = zip(view.groups, model.grids, strict=True)
    grids = {slot: grid for slot, grid in pairs if grid and isinstance(slot, Slot)}
    for grid in grids.values():
        if id(grid) not in paths:  # Repeated bars share their grid.
            data = grid_data(grid, model.space)
            if blind:
                data = unjudged(data, grid.steps)
            paths[id(grid)] = assets.add(data_asset("grid.js", data))
            usual[id(grid)] = data["chart"]["usual"]
    return [paths.get(id(grid)) for grid in model.grids], _Decoded(grids, model.space.names, usual)


def _first_alternatives(decoder: _Decoded) -> dict[str, Any]:
    """Those of the bar that the page opens on, so that its first screen needs no model."""
    found = completed(best_cells(list(decoder.grids)[:1], decoder, bundled_tune_network().predict))
    return found | {"remarks": PAGE.sentences(found["remarks"])}


def _music_hash(tune: dict[str, Any]) -> str:
    """A hash of the music alone, which a rebuild with another title or model leaves the same."""
    # Without the markings, it is the hash that 0.3 gave, which saved tunes know their site by.
    notation = {k: v for k, v in tune["notation"].items() if k not in ("markings", "texts")}
    music = [tune["bars"], tune["form"], tune["backing"], notation, tune["composer"]]
    return sha256(json.dumps(music).encode()).hexdigest()[:12]


def _fingerprints(tune: dict[str, Any], slots: Sequence[BarGroup]) -> dict[str, Any]:
    """The hashes by which links and phrases of versions 1 and 2 name a tune. Never change them."""

    def digest(content: object, digits: int) -> str:
        return sha256(repr(content).encode()).hexdigest()[:digits]

    def notes(bar: dict[str, Any]) -> list[tuple[int, ...]]:
        return [(note["start"], note["end"], note["pitch"]) for note in bar["notes"]]

    silence = (REST,) * tick_count(COMMON_TIME)
    bars = [each["read"] for each in tune["bars"] if not each["read"]["pickup"]]
    return {
        "version1": digest(
            [slot.bar.ticks if isinstance(slot, Slot) else silence for slot in slots], 6
        ),
        "version2": [digest((bar["metre"], bar["length"], notes(bar)), 4) for bar in bars],
    }
