"""The files of the instrument page."""

import json
from collections.abc import Sequence
from typing import Any

from generator.music.bar import codes
from generator.music.grid import PADS, ModelGrids
from generator.music.possible import OBSTACLES
from generator.music.tune import Tune
from generator.render.media import MediaFolders
from generator.render.sound import Sound
from generator.site.data import FEW_SIMILAR_BARS, bar_data, control_data, sound_data
from generator.site.templates import (
    Asset,
    hashed_asset,
    render_page,
    template_asset,
    template_source,
)
from generator.site.wording import describe_models

STYLES = ("layout", "fields", "rolls", "plots", "panels", "narrow")

# Joined in this order into one classic script, since modules do not load from file://.
SCRIPTS = (
    "logic/bars",
    "logic/grid",
    "logic/maps",
    "logic/words",
    "logic/state",
    "logic/link",
    "logic/saved",
    "logic/midi",
    "audio/sampler",
    "audio/player",
    "views/dom",
    "views/roll",
    "views/plot",
    "views/pad",
    "views/atlas",
    "views/controls",
    "views/reading",
    "views/downloads",
    "views/phrase",
    "views/settings",
    "views/transport",
    "views/notices",
    "library",
    "app",
    "main",
)


def instrument_files(
    *,
    title: str,
    tune: Tune,
    tempo: float,
    models: Sequence[ModelGrids],
    media: Sequence[MediaFolders],
    sounds: Sequence[Sound],
) -> dict[str, bytes]:
    """`index.html` and the hashed assets that it names, by path relative to the site's folder.

    `models` is the main model and, optionally, one to compare it with. `media` has an entry for
    each bar of the tune. `sounds` starts with the instrument that the page opens with.
    """
    main = models[0]
    bar_assets = [_data_asset("bar.js", bar_data(models, i)) for i in range(len(tune.bars))]
    sound_assets = [_data_asset("sound.js", sound_data(sound)) for sound in sounds]
    css = "\n".join(template_source(f"styles/{name}.css") for name in STYLES)
    code = "\n".join(template_source(f"scripts/{name}.js") for name in SCRIPTS)
    styles = [template_asset("base.css"), hashed_asset("instrument.css", css.encode())]
    script = hashed_asset("instrument.js", f'"use strict";\n\n{code}'.encode())

    site = {
        "title": title,
        "tempo": tempo,
        "steps": main.grids[0].steps,
        "controls": control_data(main.space),
        "pads": PADS,
        "obstacles": OBSTACLES,
        "fewSimilarBars": FEW_SIMILAR_BARS,
        "models": [
            {**words, "training": model.space.pad_density.tolist()}
            for model, words in zip(models, describe_models(models), strict=True)
        ],
        "bars": [
            {
                "number": number,
                "source": {"lowest": grid.lowest, "code": codes(grid.source.array, grid.lowest)[0]},
                "media": {"mp3": folders.mp3, "png": folders.png},
                "asset": asset.path,
            }
            for number, grid, folders, asset in zip(
                tune.numbers, main.grids, media, bar_assets, strict=True
            )
        ],
        "sounds": [
            {"name": each.name, "label": each.label, "program": each.program, "asset": asset.path}
            for each, asset in zip(sounds, sound_assets, strict=True)
        ],
    }
    page = render_page("index.html", site=site, tune=tune, styles=styles, script=script)
    return {**dict([*styles, script, *bar_assets, *sound_assets]), "index.html": page}


def _data_asset(name: str, data: Any) -> Asset:
    """Data as a script, the one kind of file that a page opened from disk may read."""
    text = json.dumps(data, separators=(",", ":"), allow_nan=False)
    return hashed_asset(name, f"document.currentScript.payload = {text};\n".encode())
