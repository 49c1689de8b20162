"""What `--live` adds to a site: the note editor, the models' graphs, and the runtime for them."""

import re
from base64 import b64encode
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from generator.analysis import verdicts
from generator.analysis.grid import STEPS
from generator.formats.registry import FORMATS
from generator.models.export import check_exportable, export, export_tune_model
from generator.models.model import Model
from generator.models.sources import BUNDLED
from generator.models.tune_network import bundled_tune_network
from generator.music.attributes import measure
from generator.music.bar import LOWEST, METRES, Bar, tick_count
from generator.music.key import Key
from generator.music.metre import Metre, MetreOrSpan
from generator.site.document import tick_bar_data
from generator.site.packages import PACKAGES, Pack, pack
from generator.site.page import chart_data
from generator.site.studio import shape_data
from generator.site.templates import (
    Assets,
    PageExtension,
    data_asset,
    hashed_asset,
    template_source,
)

# The packages that `site.studio` imports from, besides the modules at the top of `generator`.
_LAYERS = ("music", "formats", "takes", "site")
_PART_BYTES = 300_000
_TRIAL_STEPS = 6


def _legato_bar(metre: str, key: str, starts: list[int], end: int, pitches: list[int]) -> Bar:
    """A bar in which each note lasts until the next one starts, and the last until tick `end`."""
    notes = zip(starts, [*starts[1:], end], pitches, strict=True)
    return Bar.from_notes(notes, Metre.parse(metre), Key.parse(key))


STARTERS = {
    "Four plain notes": _legato_bar("4/4", "C", [0, 6, 12, 18], 24, [60, 64, 67, 72]),
    "A reel": _legato_bar("4/4", "D", [*range(0, 24, 3)], 24, [62, 66, 69, 66, 71, 69, 66, 64]),
    "A jig": _legato_bar("6/8", "G", [*range(0, 12, 2)], 12, [67, 71, 74, 76, 74, 71]),
    "A waltz": _legato_bar("3/4", "F", [0, 9, 12], 18, [69, 67, 65]),
    "A slow air": _legato_bar("4/4", "Edor", [0, 12, 14, 16, 18], 24, [64, 71, 73, 74, 71]),
    "A pop hook": _legato_bar("4/4", "Am", [3, 6, 9, 15], 21, [76, 74, 72, 69]),
}


def live_files(
    packages: Mapping[str, Pack], models: Sequence[Model], steps: int = STEPS
) -> PageExtension:
    """The files and data that make a site live. `models` starts with the main one."""
    check_exportable(models)
    main = models[0]
    assets = Assets()

    def described(model: Model) -> dict[str, Any]:
        graph = export(model, model.space.controls, steps)
        return {
            "pack": _add_in_parts("graph.js", pack({"graph.onnx": graph}), assets),
            "facts": assets.add(data_asset("model.js", _model_data(model, main, steps))),
        }

    tune_graph = {"graph.onnx": export_tune_model(bundled_tune_network())}
    data = {
        **_add_runtimes(packages, assets),
        "licences": {
            "runtime": assets.add(hashed_asset("licences.txt", licences(packages))),
            "weights": assets.add(hashed_asset("weights-licence.txt", _weights_licence())),
        },
        "shape": shape_data(main.shape),
        "names": main.space.names,
        "mostBytes": max(each.byte_limit for each in FORMATS),
        "models": list(map(described, models)),
        "tuneModel": {"pack": _add_in_parts("tune-model.js", pack(tune_graph), assets)},
        "metres": [str(metre) for metre in sorted(METRES) if main.takes(_one_note_bar(metre))],
        "keys": [str(Key(n, mode)) for mode in ("major", "minor") for n in range(-6, 7)],
        "starters": [
            {"name": name, "bar": tick_bar_data(bar)}
            for name, bar in STARTERS.items()
            if main.takes(bar)
        ],
    }
    return PageExtension(
        data, "live/main.js", ["live", "studio", "icons", "tune"], assets, "live/editor.html"
    )


def _add_runtimes(packages: Mapping[str, Pack], assets: Assets) -> dict[str, Any]:
    """Add onnxruntime, Python and abcjs to `assets`, and return their paths for `remote.js`."""

    def runtime(program: str, *packs: Pack) -> dict[str, Any]:
        sources = [template_source(f"scripts/workers/{name}.js") for name in ("host", program)]
        return {
            "sources": assets.add(data_asset(f"{program}.js", sources)),
            "packs": [_add_in_parts(f"{program}-runtime.js", each, assets) for each in packs],
        }

    wheels = [packages[each.name] for each in PACKAGES if each.client == "pip"]
    abcjs = packages["abcjs"].files["dist/abcjs-basic-min.js"]
    return {
        "engine": runtime("models", packages["onnxruntime-web"]),
        "python": runtime("python", packages["pyodide"], *wheels, pack(own_python())),
        "abcjs": assets.add(hashed_asset("abcjs.js", abcjs)),
    }


def _add_in_parts(name: str, packed: Pack, assets: Assets) -> list[str]:
    """Add a pack to `assets` as several small scripts, and return their paths in order."""
    whole = packed.gzipped
    parts = (whole[at : at + _PART_BYTES] for at in range(0, len(whole), _PART_BYTES))
    return [assets.add(data_asset(name, b64encode(part).decode())) for part in parts]


def own_python() -> dict[str, bytes]:
    """The source files of this package that run in the browser, by path."""
    package = Path(__file__).parents[1]
    in_layers = (path for layer in _LAYERS for path in (package / layer).rglob("*.py"))
    return {
        path.relative_to(package.parent).as_posix(): path.read_bytes()
        for path in (*package.glob("*.py"), *in_layers)
    }


def licences(packages: Mapping[str, Pack]) -> bytes:
    """One text with every package's licence: from the package itself, or else from our copy."""
    sections = ["This site carries these packages, with the files that it never uses left out."]
    for package in PACKAGES:
        files = packages[package.name].files
        texts = [
            files[path].decode() for path in sorted(files) if re.search("LICENSE|COPYING", path)
        ]
        texts = texts or [template_source(f"live/licences/{package.name}.txt")]
        sections += [f"{package}\n{'=' * len(str(package))}", *texts]
    return "\n\n".join(sections).encode("utf-8-sig")


def _one_note_bar(metre: MetreOrSpan, pitch: int = LOWEST) -> Bar:
    return Bar.from_notes([(0, 1, pitch)], metre)


def _model_data(model: Model, main: Model, steps: int) -> dict[str, Any]:
    """What the page needs, besides the ONNX graph, to show a model's pads for any bar."""
    bars = {str(metre): _one_note_bar(metre) for metre in METRES}
    refusals = {name: model.refusal(bar) or main.refusal(bar) for name, bar in bars.items()}
    taken = {name: bar for name, bar in bars.items() if not refusals[name]}
    responses = _responses(model, list(taken.values()))
    own_metre = next(iter(model.space.axes))
    low, high = measure(
        [_one_note_bar(own_metre, pitch) for pitch in (60, 61)], model.space.controls
    )
    return {
        "width": max(map(tick_count, model.space.axes)),
        "refusals": refusals,
        "tooWide": model.refusal(Bar.from_notes([(0, 1, 0), (1, 2, 127)], own_metre)),
        "perSemitone": (high - low).tolist(),
        "charts": {
            name: chart_data(
                model.space,
                bar.metre,
                model.asked(bar, steps),
                model.space.at(bar.metre).latent_levels(steps),
                responses,
            )
            for name, bar in taken.items()
        },
    }


def _responses(model: Model, taken: Sequence[Bar]) -> Sequence[verdicts.Response]:
    """How well the model obeys each control, judged on a small grid of one typical bar. The page
    cannot judge that itself, since it never decodes a whole grid."""
    usable = (bar for bar in (*STARTERS.values(), *taken) if model.takes(bar))
    if not (bar := next(usable, None)):
        return ()
    values = measure(np.array(model.grid(bar, _TRIAL_STEPS).cells), model.space.controls, bar.metre)
    return verdicts.responses(values, model.asked(bar, _TRIAL_STEPS))


def _weights_licence() -> bytes:
    scope = b"These terms cover the models of Latent Pads, and any that were trained from them.\n\n"
    return scope + (BUNDLED / "LICENSE").read_bytes()
