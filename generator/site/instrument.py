"""The files of the instrument page."""

from collections.abc import Sequence
from typing import Any

from generator.analysis.grid import PADS, STEPS, ModelGrids
from generator.music.chords import accompaniment
from generator.music.passage import Passage
from generator.music.slots import Slot, remarks
from generator.render.sound import Sound
from generator.site.data import FEW_SIMILAR_BARS, grid_data, sound_data
from generator.site.extension import PageExtension
from generator.site.spelling import parts, tick_bar_data
from generator.site.templates import (
    Asset,
    data_asset,
    hashed_asset,
    render_page,
    script_asset,
    template_asset,
    template_source,
)
from generator.site.wording import describe_controls, describe_models
from generator.site.written import fingerprint, track_data, version_1_hash, written_data

STYLES = ("fields", "rolls", "plots", "panels", "phrase", "layout")

# What a page needs to read, draw and play a bar. Scripts are joined in the order given.
BAR_SCRIPTS = (
    "logic/metres",
    "logic/ticks",
    "logic/bars",
    "logic/spelling",
    "logic/piece",
    "browser/data",
    "audio/sampler",
    "audio/drums",
    "audio/player",
    "views/canvas",
    "views/roll",
)
SCRIPTS = (
    *BAR_SCRIPTS,
    "logic/site",
    "logic/table",
    "logic/grid",
    "logic/maps",
    "logic/words",
    "logic/take",
    "logic/phrase",
    "logic/rebuilt",
    "logic/state",
    "logic/slices",
    "logic/fields",
    "logic/version1",
    "logic/notation",
    "logic/link",
    "logic/phrasebook",
    "logic/midi",
    "browser/shelf",
    "browser/address",
    "browser/library",
    "audio/wav",
    "views/dom",
    "views/slider",
    "views/plot",
    "views/cells",
    "views/pad",
    "views/atlas",
    "views/controls",
    "views/reading",
    "views/comparison",
    "views/downloads",
    "views/tiles",
    "views/phrase",
    "views/settings",
    "views/transport",
    "views/notices",
    "app",
    "arrival",
)

# An accompaniment of more notes than this waits until it is first heard or saved.
_EARLY_NOTES = 4000


def instrument_files(
    *,
    title: str,
    passage: Passage,
    slots: Sequence[Slot],
    models: Sequence[ModelGrids],
    tempo: float,
    sounds: Sequence[Sound],
    live: PageExtension | None = None,
) -> dict[str, bytes]:
    """`index.html` and the hashed assets that it names, by path relative to the site's folder.

    `models` starts with the main one, and each has an entry for every slot. `sounds` starts with
    the instrument that the page opens with.
    """
    assets: dict[str, bytes] = {}

    def publish(asset: Asset) -> str:
        assets[asset.path] = asset.content
        return asset.path

    tune, main = passage.tune, models[0]
    written = written_data(tune, slots)
    grids = [[publish(asset) if asset else None for asset in _grids(m, main)] for m in models]
    tracks = [track_data(track) for track in accompaniment(tune)]
    site = {
        "title": title or "Untitled tune",
        "tempo": tempo,
        "steps": next((grid.steps for grid in main.grids if grid), STEPS),
        "controls": describe_controls(main.space),
        "pads": PADS,
        "fewSimilarBars": FEW_SIMILAR_BARS,
        "models": describe_models(models),
        "written": written,
        "version1Hash": version_1_hash(slots),
        "slots": [
            {
                **_slot_data(slot, [model.reasons[index] for model in models]),
                "fingerprint": fingerprint(stretch),
                "grids": [paths[index] for paths in grids],
            }
            for index, (slot, stretch) in enumerate(
                zip(slots, (each for each in written if each["slot"] is not None), strict=True)
            )
        ],
        "accompaniment": (tracks or None)
        and {
            "label": "Backing tracks" if tune.backing else "Chords",
            "asset": publish(data_asset("accompaniment.js", tracks)),
            "early": sum(len(track["notes"]) for track in tracks) <= _EARLY_NOTES,
        },
        "sounds": [
            {
                "name": sound.name,
                "label": sound.label,
                "program": sound.program,
                "asset": publish(data_asset("sound.js", sound_data(sound))),
            }
            for sound in sounds
        ],
        "live": live.data if live else None,
    }

    extra = live or PageExtension(None, (), (), {})
    css = "\n".join(template_source(f"styles/{name}.css") for name in (*STYLES, *extra.styles))
    page = render_page(
        "index.html",
        site=site,
        remarks=[*passage.changes, *remarks(slots)],
        editor=extra.markup,
        styles=[
            publish(template_asset("base.css")),
            publish(hashed_asset("instrument.css", css.encode())),
        ],
        script=publish(script_asset("instrument.js", (*SCRIPTS, *extra.scripts, "main"))),
    )
    return {**assets, **extra.files, "index.html": page}


def _grids(model: ModelGrids, main: ModelGrids) -> list[Asset | None]:
    """An asset for each slot that the model varies. Repeated bars share theirs."""
    made: dict[int, Asset] = {}
    for index, own in enumerate(model.grids):
        if id(own) not in made and (grid := model.judged_by(main, index)):
            made[id(own)] = data_asset("grid.js", grid_data(grid, model.space, main.space))
    return [made.get(id(grid)) for grid in model.grids]


def _slot_data(slot: Slot, refusals: Sequence[str | None]) -> dict[str, Any]:
    for_all = slot.reason and f"{slot.reason[0].upper()}{slot.reason[1:]}."
    return {
        "input": slot.bar and tick_bar_data(slot.bar),
        "times": [parts(time) for time in slot.tick_times],
        "reasons": [for_all or refusals[0] or refusal for refusal in refusals],
    }
