"""The files of the instrument page."""

from collections.abc import Sequence
from hashlib import sha256

from generator.analysis.grid import PADS, ModelGrids
from generator.music.bar import codes
from generator.music.possible import OBSTACLES
from generator.music.tune import Tune
from generator.render.media import MediaFolders
from generator.render.sound import Sound
from generator.site.data import FEW_SIMILAR_BARS, bar_data, control_data, sound_data
from generator.site.templates import (
    data_asset,
    hashed_asset,
    render_page,
    script_asset,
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
    bar_assets = [data_asset("bar.js", bar_data(models, i)) for i in range(len(tune.bars))]
    sound_assets = [data_asset("sound.js", sound_data(sound)) for sound in sounds]
    css = "\n".join(template_source(f"styles/{name}.css") for name in STYLES)
    styles = [template_asset("base.css"), hashed_asset("instrument.css", css.encode())]
    script = script_asset("instrument.js", SCRIPTS)

    site = {
        "title": title,
        "tune": sha256(repr([bar.ticks for bar in tune.bars]).encode()).hexdigest()[:6],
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
