"""The time and memory of each command, small and large: `python -m benchmarks.commands`."""

import os
import tempfile
from pathlib import Path
from time import perf_counter

from benchmarks.timing import time_command
from generator import load_checkpoint, read_tune
from generator.analysis.diagnosis import diagnose
from generator.analysis.grid import ModelGrids
from generator.music.bar import LOWEST
from generator.pipeline.build import DEFAULT_TUNE
from generator.pipeline.sounds import other_instrument
from generator.report.page import report_files


def show(label: str, *arguments: object, check: bool = True) -> None:
    timed = time_command(*arguments, check=check)
    made = timed.output.splitlines()[0].partition(": ")[2] if "Built" in timed.output else ""
    print(
        f"{label:<34}{timed.seconds:>7.2f} s{timed.peak_bytes / 1e6:>7.0f} MB  {made}", flush=True
    )


def time_python() -> None:
    bar, models = (
        read_tune(DEFAULT_TUNE).bars[0],
        [load_checkpoint(n) for n in ("lsr.pt", "plain.pt")],
    )
    grids = [ModelGrids("model", model.space, (model.grid(bar),)) for model in models]
    sound = other_instrument("piano", [LOWEST])

    def report() -> None:
        diagnoses = [diagnose(model, grids[0].grids[0]) for model in models]
        report_files(title="", tempo=120, models=grids, diagnoses=diagnoses, sound=sound)

    for label, work in {
        "the report, for two models": report,
        "Python: encode and decode a bar": lambda: models[0].decode(models[0].encode(bar)),
        "Python: decode a grid": lambda: models[0].grid(bar),
    }.items():
        started = perf_counter()
        work()
        print(f"{label:<34}{perf_counter() - started:>7.3f} s")


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        os.environ["LATENT_PADS_CACHE"] = str(folder / "cache")
        (folder / "tune.abc").write_text("X:1\nK:G\nGBAG E2E2|\n")
        show("--help", "--help")
        show("a bad option", "build", "--steps", 99, check=False)
        show("inspect, MIDI", "inspect", DEFAULT_TUNE)
        show("inspect, ABC", "inspect", folder / "tune.abc")
        show("build", "build", "--out", folder / "default")
        show("build again, new title", "build", "--out", folder / "default", "--title", "Again")
        for steps in (10, 18):
            options = ["--no-compare", "--steps", steps]
            show(
                " ".join(map(str, ["build", *options])),
                "build",
                *options,
                "--out",
                folder / str(steps),
            )
        show("build --bars 8 --no-mp3", "build", "--bars", 8, "--no-mp3", "--out", folder / "long")
        show("evaluate, reading the corpus", "evaluate")
        show("evaluate, corpus cached", "evaluate")
    time_python()


if __name__ == "__main__":
    main()
