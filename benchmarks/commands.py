"""The time and memory of each feature, on small and large inputs, by command and from Python.

python -m benchmarks.commands [builds] [others] [python] [--device cuda]

With no group named, all three run. With CUDA, it also counts the cells that differ from the CPU's.
"""

import argparse
import tempfile
from collections.abc import Callable, Sequence
from contextlib import chdir
from pathlib import Path
from time import perf_counter, process_time

import numpy as np

import generator
from benchmarks.music import random_bars, write_reel
from benchmarks.timing import time_command
from generator import Bar, Key
from generator.corpus.collection import read_corpus
from generator.models.model import Model

JIG = 'X:1\nM:6/8\nL:1/8\nK:D\nA|"D"DFA dAF|"G"GBd g2f|"A"e/f/gc A3-|"D"A3 d2|]\n'
# The quickest model there is, so that the time is that of finding directions and surveying it.
OWN_MODEL = """
import numpy as np

class Rounding:
    def encode(self, bars):
        return np.where(bars < 0, 50 + bars, bars) / 10

    def decode(self, latents):
        ticks = np.rint(10 * latents).astype(int).clip(48, 84)
        ticks[:, 0] = ticks[:, 0].clip(55)
        return np.where(ticks < 55, -1, ticks)

model = Rounding()
"""


def write_inputs() -> None:
    """A tune of N bars has N different ones, which is the worst case: a real tune repeats some."""
    bars = random_bars(128, key=Key.parse("D"))
    for name, tune in {"1": bars[:1], "32": bars[:32], "128": bars, "4x32": 4 * bars[:32]}.items():
        generator.save_midi(tune, f"{name}.mid")
    generator.save_midi(8 * bars, "1024.mid")
    write_reel(Path("reel.abc"), 32)
    Path("jig.abc").write_text(JIG)
    Path("own.py").write_text(OWN_MODEL)


def show(command: str, *, check: bool = True) -> None:
    timed = time_command(*command.split(), check=check)
    made = timed.output.splitlines()[0].partition(": ")[2] if "Built" in timed.output else ""
    times = f"{timed.seconds:>7.2f} s{timed.processor_seconds:>7.2f} s"
    print(f"{times}{timed.peak_bytes / 1e6:>6.0f} MB  {command}", flush=True)
    if made:
        print(f"{'':>31}{made}", flush=True)


def builds(device: str) -> None:
    build = f"build --device {device}"
    show(f"{build} --out default")
    show(f"{build} --out default --title Again")
    # At fewer steps, to show how the time grows without taking minutes over it.
    for name in ("32", "4x32", "128"):
        show(f"{build} --input {name}.mid --bars all --steps 5 --no-mp3 --out few-{name}")
    show(f"{build} --input jig.abc --bars all --render-all --steps 5 --out jig")
    show(f"{build} --live --no-mp3 --out live")
    show("build --model own.py --no-mp3 --out own")


def others(device: str) -> None:
    vary = f"vary --device {device}"
    show("--help")
    show("build --steps 99", check=False)
    show("inspect jig.abc --bars all")
    for name in ("1", "1024"):
        show(f"inspect {name}.mid --bars all --json")
    for name in ("32.mid", "32.abc", "32.musicxml", "32.mp3"):
        show(f"{vary} reel.abc --out varied-{name}")
    show(f"{vary} reel.abc --take simple --take decorated --out set.abc")
    show(f"{vary} 1024.mid --out varied-1024.mid")
    show("vary 1024.mid --amount 0 --out 1024.musicxml")
    show(f"figures --device {device} --out figures")
    show(f"evaluate --device {device}")


def python(device: str) -> None:
    model = generator.load_checkpoint("lsr.pt", device=device)
    first, second = random_bars(2)
    passage = generator.read_tune("32.mid", bars="all")
    calls: dict[str, Callable[[], object]] = {
        "load_checkpoint": lambda: generator.load_checkpoint("lsr.pt", device=device),
        "read_tune, 32 bars": lambda: generator.read_tune("32.mid", bars="all"),
        "measure, 32 bars": lambda: generator.measure(passage.bars),
        "save_midi, 32 bars": lambda: generator.save_midi(passage, "saved.mid"),
        "encode and decode a bar": lambda: model.decode(model.encode(first)),
        "interpolate, 8 steps": lambda: model.interpolate(first, second, 8),
        "sample, 10,000 bars": lambda: model.sample(10_000),
        "grid": lambda: model.grid(first),
        "vary, 32 bars": lambda: generator.vary("reel.abc", checkpoint=model),
    }
    for label, call in calls.items():
        started, used = perf_counter(), process_time()
        call()
        times = f"{perf_counter() - started:>7.3f} s{process_time() - used:>7.3f} s"
        print(f"{times}{'':>11}Python: {label}", flush=True)


def differing_cells(one: Model, other: Model, bars: Sequence[Bar]) -> tuple[int, int]:
    """How many cells of these bars' grids differ between two models, and how many there are."""
    differs = np.array([(one.grid(bar).cells != other.grid(bar).cells).any(-1) for bar in bars])
    return int(differs.sum()), differs.size


def compare_with_cpu(device: str) -> None:
    for name in ("lsr.pt", "paper.pt", "plain.pt"):
        on_cpu, on_device = (generator.load_checkpoint(name, device=on) for on in ("cpu", device))
        differing, cells = differing_cells(on_cpu, on_device, random_bars(8))
        print(f"{name}: {differing:,} of {cells:,} cells on {device} differ from the CPU's")


def main() -> None:
    groups = {group.__name__: group for group in (builds, others, python)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("groups", nargs="*")
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    given = parser.parse_args()
    if unknown := set(given.groups) - groups.keys():
        parser.error(f"There is no group {min(unknown)}. Choose from {', '.join(groups)}.")
    if given.device == "cuda":
        try:
            compare_with_cpu("cuda")
        except generator.LatentPadsError as error:
            parser.error(str(error))
    # The corpora are cached first, as they are for a user after one run.
    for collection in ("oneills1850", "ryansMammoth"):
        read_corpus(collection)
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        write_inputs()
        print(f"{'Time':>9}{'Processor':>10}{'Memory':>8}")
        for name in given.groups or groups:
            groups[name](given.device)


if __name__ == "__main__":
    main()
