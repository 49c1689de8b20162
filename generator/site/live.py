"""What `--live` adds to a site: the note editor, the models' graphs, and the runtime for them."""

import re
from base64 import b64encode
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from generator.analysis import verdicts
from generator.analysis.grid import STEPS
from generator.formats.registry import FORMATS
from generator.models.export import check_exportable, export
from generator.models.model import Model
from generator.models.sources import BUNDLED
from generator.music.attributes import measure
from generator.music.bar import LOWEST, METRES, Bar, tick_count
from generator.music.key import Key
from generator.music.metre import Metre, MetreOrSpan
from generator.site.document import tick_bar_data
from generator.site.packages import PACKAGES, Pack, pack
from generator.site.page import chart_data
from generator.site.studio import shape_data
from generator.site.templates import Asset, PageExtension, data_asset, hashed_asset, template_source


def _bar(metre: str, key: str, starts: list[int], end: int, pitches: list[int]) -> Bar:
    """Each note lasts until the next one's tick, and the last until `end`."""
    notes = zip(starts, [*starts[1:], end], pitches, strict=True)
    return Bar.from_notes(notes, Metre.parse(metre), Key.parse(key))


STARTERS = {
    "Four plain notes": _bar("4/4", "C", [0, 6, 12, 18], 24, [60, 64, 67, 72]),
    "A reel": _bar("4/4", "D", [*range(0, 24, 3)], 24, [62, 66, 69, 66, 71, 69, 66, 64]),
    "A jig": _bar("6/8", "G", [*range(0, 12, 2)], 12, [67, 71, 74, 76, 74, 71]),
    "A waltz": _bar("3/4", "F", [0, 9, 12], 18, [69, 67, 65]),
    "A slow air": _bar("4/4", "Edor", [0, 12, 14, 16, 18], 24, [64, 71, 73, 74, 71]),
    "A pop hook": _bar("4/4", "Am", [3, 6, 9, 15], 21, [76, 74, 72, 69]),
}


Publish = Callable[[Asset], str]
"""Adds a file to the site, and gives its path."""

# The layers of this package that `site.studio` imports from, beside the modules at its top.
_LAYERS = ("music", "formats", "takes", "site")
_PART_BYTES = 300_000
# The numbers of those modules in the bundle of the pinned version.
_NOT_FOR_DRAWING = b"""
    522 562 1028 1225 2945 3284 3450 4586 5294 5594 5633 5681 6306 6313 7021 7207 8471 9143
    9716 9991
"""


def runtime_data(packages: Mapping[str, Pack], publish: Publish) -> dict[str, Any]:
    """Where the page finds each. `scripts/workers/remote.js` gives the types."""

    def runtime(program: str, *packs: Pack) -> dict[str, Any]:
        sources = [template_source(f"scripts/workers/{name}.js") for name in ("host", program)]
        return {
            "sources": publish(data_asset(f"{program}.js", sources)),
            "packs": [in_parts(f"{program}-runtime.js", each, publish) for each in packs],
        }

    wheels = [packages[each.name] for each in PACKAGES if each.client == "pip"]
    abcjs = _only_drawing(packages["abcjs"].files["dist/abcjs-basic-min.js"])
    return {
        "engine": runtime("models", packages["onnxruntime-web"]),
        "python": runtime("python", packages["pyodide"], *wheels, pack(own_python())),
        "abcjs": publish(hashed_asset("abcjs.js", abcjs)),
    }


def _only_drawing(abcjs: bytes) -> bytes:
    """It loads before the first gesture, and a fifth of it is for sound and for an editor."""

    def emptied(module: bytes) -> bytes:
        number = module.partition(b":")[0]
        return number + b":function(){}," if number in _NOT_FOR_DRAWING.split() else module

    return b"".join(map(emptied, re.split(rb"(?<=[{,])(?=\d+:function\([etr,]*\)\{)", abcjs)))


def in_parts(name: str, packed: Pack, publish: Publish) -> list[str]:
    whole = packed.gzipped
    parts = (whole[at : at + _PART_BYTES] for at in range(0, len(whole), _PART_BYTES))
    return [publish(data_asset(name, b64encode(part).decode())) for part in parts]


def own_python() -> dict[str, bytes]:
    package = Path(__file__).parents[1]
    in_layers = (path for layer in _LAYERS for path in (package / layer).rglob("*.py"))
    return {
        path.relative_to(package.parent).as_posix(): path.read_bytes()
        for path in (*package.glob("*.py"), *in_layers)
    }


def licences(packages: Mapping[str, Pack]) -> bytes:
    """Those that come in each package, or else our copy."""
    sections = ["This site carries these packages, with the parts that it never uses left out."]
    for package in PACKAGES:
        files = packages[package.name].files
        texts = [
            files[path].decode() for path in sorted(files) if re.search("LICENSE|COPYING", path)
        ]
        texts = texts or [template_source(f"live/licences/{package.name}.txt")]
        sections += [f"{package}\n{'=' * len(str(package))}", *texts]
    return "\n\n".join(sections).encode("utf-8-sig")


_TRIAL_STEPS = 6


def live_files(
    packages: Mapping[str, Pack], models: Sequence[Model], steps: int = STEPS
) -> PageExtension:
    """`models` starts with the main one. One that cannot be exported is refused by name."""
    check_exportable(models)
    main = models[0]
    files: dict[str, bytes] = {}

    def publish(asset: Asset) -> str:
        files[asset.path] = asset.content
        return asset.path

    def described(model: Model) -> dict[str, Any]:
        graph = export(model, model.space.controls, steps)
        return {
            "pack": in_parts("graph.js", pack({"graph.onnx": graph}), publish),
            "facts": publish(data_asset("model.js", _facts(model, main, steps))),
        }

    data = {
        **runtime_data(packages, publish),
        "licences": {
            "runtime": publish(hashed_asset("licences.txt", licences(packages))),
            "weights": publish(hashed_asset("weights-licence.txt", _weights_licence())),
        },
        "shape": shape_data(main.shape),
        "names": main.space.names,
        "mostBytes": max(each.byte_limit for each in FORMATS),
        "models": list(map(described, models)),
        "metres": [str(metre) for metre in sorted(METRES) if main.takes(_one_note(metre))],
        "starters": [
            {"name": name, "bar": tick_bar_data(bar)}
            for name, bar in STARTERS.items()
            if main.takes(bar)
        ],
    }
    return PageExtension(data, "live/main.js", ["live", "studio"], files, "live/editor.html")


def _one_note(metre: MetreOrSpan, pitch: int = LOWEST) -> Bar:
    return Bar.from_notes([(0, 1, pitch)], metre)


def _facts(model: Model, main: Model, steps: int) -> dict[str, Any]:
    """All that the page needs, beside the graph, to show a model's pads for any bar."""
    bars = {str(metre): _one_note(metre) for metre in METRES}
    refusals = {name: model.refusal(bar) or main.refusal(bar) for name, bar in bars.items()}
    taken = {name: bar for name, bar in bars.items() if not refusals[name]}
    responses = _responses(model, list(taken.values()))
    own_metre = next(iter(model.space.axes))
    low, high = measure([_one_note(own_metre, pitch) for pitch in (60, 61)], model.space.controls)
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
    """How the model answers each control. That takes a whole grid, which the page never decodes,
    so it is found here for a bar like a visitor's."""
    usable = (bar for bar in (*STARTERS.values(), *taken) if model.takes(bar))
    if not (bar := next(usable, None)):
        return ()
    values = measure(np.array(model.grid(bar, _TRIAL_STEPS).cells), model.space.controls, bar.metre)
    return verdicts.responses(values, model.asked(bar, _TRIAL_STEPS))


def _weights_licence() -> bytes:
    scope = b"These terms cover the models of Latent Pads, and any that were trained from them.\n\n"
    return scope + (BUNDLED / "LICENSE").read_bytes()
