"""What `--live` adds to a site: the note editor, the models' graphs, and the runtime for them."""

import gzip
from base64 import b64encode
from collections.abc import Sequence
from typing import Any

import numpy as np

from generator.analysis import verdicts
from generator.analysis.grid import STEPS
from generator.models.export.conversion import check_exportable, export
from generator.models.locate import BUNDLED
from generator.models.model import Model
from generator.music.attributes import measure
from generator.music.bar import LOWEST, METRES, Bar, tick_count
from generator.music.metre import Metre
from generator.site.data import chart_data
from generator.site.extension import PageExtension
from generator.site.live_runtime import VERSION, Runtime
from generator.site.live_starters import STARTERS
from generator.site.spelling import tick_bar_data
from generator.site.templates import Asset, data_asset, hashed_asset, render_page, template_source

SCRIPTS = ("editing", "engine", "decoder", "pointer", "keyboard", "editor", "live")
_PART_BYTES = 300_000
_TRIAL_STEPS = 6


def live_files(runtime: Runtime, models: Sequence[Model], steps: int = STEPS) -> PageExtension:
    """`models` starts with the main one. One that cannot be exported is refused by name."""
    check_exportable(models)
    main = models[0]
    files: dict[str, bytes] = {}

    def publish(asset: Asset) -> str:
        files[asset.path] = asset.content
        return asset.path

    def in_parts(name: str, gzipped: bytes) -> list[str]:
        parts = (gzipped[at : at + _PART_BYTES] for at in range(0, len(gzipped), _PART_BYTES))
        return [publish(data_asset(name, b64encode(part).decode())) for part in parts]

    def described(model: Model) -> dict[str, Any]:
        graph = gzip.compress(export(model, main.space.controls, steps), 6, mtime=0)
        return {
            "graph": in_parts("graph.js", graph),
            "facts": publish(data_asset("model.js", _facts(model, main, steps))),
        }

    worker = data_asset("worker.js", template_source("scripts/live/worker.js"))
    licence = render_page("live/onnxruntime-licence.txt", version=VERSION)
    data = {
        "runtime": {
            "worker": [publish(worker)],
            "script": in_parts("runtime.js", runtime.script),
            "wasm": in_parts("runtime.js", runtime.wasm),
        },
        "licences": {
            "runtime": publish(hashed_asset("onnxruntime-licence.txt", licence)),
            "weights": publish(hashed_asset("weights-licence.txt", _weights_licence())),
        },
        "models": list(map(described, models)),
        "metres": [str(metre) for metre in sorted(METRES) if main.takes(_one_note(metre))],
        "starters": [
            {"name": name, "bar": tick_bar_data(bar)}
            for name, bar in STARTERS.items()
            if main.takes(bar)
        ],
    }
    scripts = [f"live/{name}" for name in SCRIPTS]
    return PageExtension(data, scripts, ["live"], files, "live/editor.html")


def _one_note(metre: Metre, pitch: int = LOWEST) -> Bar:
    return Bar.from_notes([(0, 1, pitch)], metre)


def _facts(model: Model, main: Model, steps: int) -> dict[str, Any]:
    """All that the page needs, beside the graph, to show a model's pads for any bar."""
    judge = model if model.space.controls == main.space.controls else main
    bars = {str(metre): _one_note(metre) for metre in METRES}
    refusals = {name: model.refusal(bar) or main.refusal(bar) for name, bar in bars.items()}
    taken = {name: bar for name, bar in bars.items() if not refusals[name]}
    responses = _responses(model, judge, list(taken.values()))
    own_metre = next(iter(model.space.axes))
    low, high = measure([_one_note(own_metre, pitch) for pitch in (60, 61)], main.space.controls)
    return {
        "width": max(map(tick_count, model.space.axes)),
        "refusals": refusals,
        "tooWide": model.refusal(Bar.from_notes([(0, 1, 0), (1, 2, 127)], own_metre)),
        "perSemitone": (high - low).tolist(),
        "charts": {
            name: chart_data(
                model.space,
                main.space,
                bar.metre,
                judge.asked(bar, steps),
                model.space.at(bar.metre).latent_levels(steps),
                responses,
            )
            for name, bar in taken.items()
        },
    }


def _responses(model: Model, judge: Model, taken: Sequence[Bar]) -> Sequence[verdicts.Response]:
    """How the model answers each control. That takes a whole grid, which the page never decodes,
    so it is found here for a bar like a visitor's."""
    usable = (bar for bar in (*STARTERS.values(), *taken) if model.takes(bar) and judge.takes(bar))
    if not (bar := next(usable, None)):
        return ()
    values = measure(np.array(model.grid(bar, _TRIAL_STEPS).cells), judge.space.controls, bar.metre)
    return verdicts.responses(values, judge.asked(bar, _TRIAL_STEPS))


def _weights_licence() -> bytes:
    scope = b"These terms cover the models of Latent Pads, and any that were trained from them.\n\n"
    return scope + (BUNDLED / "LICENSE").read_bytes()
