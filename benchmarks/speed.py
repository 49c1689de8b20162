"""A whole build against the plain pipeline and against the MP3 encoder alone, in one run.

python -m benchmarks.speed [--inputs 5] [--sample 200] [--seed 0] [--jobs N]
"""

import argparse
import tempfile
from pathlib import Path
from time import perf_counter

import numpy as np
from joblib import Parallel, cpu_count, delayed

from benchmarks.music import random_bars
from benchmarks.plain_pipeline import make_cell
from benchmarks.timing import time_command
from generator import Bar, load_checkpoint, read_tune, save_midi
from generator.models.model import Model
from generator.music.bar import LOWEST, Ticks, distinct
from generator.music.codes import codes
from generator.output.folder import open_folder
from generator.render.audio import mp3_bytes, to_pcm
from generator.render.bank import open_bank
from generator.render.instruments import INSTRUMENTS
from generator.render.media import Job, Renderer
from generator.render.mixer import Mixer
from generator.render.setting import Setting

CELLS = 10_000


def plain_side(model: Model, bar: Bar, sample: int, jobs: int, folder: Path) -> dict[str, float]:
    """Time a random sample of cells and scale it up. The workers' start is left out."""
    latent, levels = model.encode(bar), np.random.default_rng(0).integers(1, 11, (sample, 4))
    latents = [
        latent.with_levels(**dict(zip(model.space.controls, each, strict=True))) for each in levels
    ]
    calls = [delayed(make_cell)(each, folder / str(number)) for number, each in enumerate(latents)]
    Parallel(jobs, batch_size=1)(calls[: 2 * jobs])
    started = perf_counter()
    rendering = Parallel(jobs)(calls)
    scale = CELLS / sample
    return {
        "plain, s (scaled)": (perf_counter() - started) * scale,
        "plain, one bar, ms": 1000 * float(np.mean(rendering)),
        "plain, MB (scaled)": sum(file.stat().st_size for file in folder.iterdir()) * scale / 1e6,
    }


def seconds_per_bar(renderer: Renderer, bars: Ticks, folder: Path) -> tuple[float, float]:
    """In the MP3 encoder alone, and to make and write all three files."""
    mixer, encoding = Mixer(renderer.setting, renderer.bank), 0.0
    for ticks in bars:
        pcm = to_pcm(mixer(Bar.from_array(ticks).notes))
        started = perf_counter()
        mp3_bytes(pcm)
        encoding += perf_counter() - started
    jobs = [
        Job(tuple(ticks), renderer.paths(code))
        for ticks, code in zip(bars.tolist(), codes(bars, LOWEST), strict=True)
    ]
    with open_folder(folder) as site:
        site.claim([path for job in jobs for path in job.paths])
        started = perf_counter()
        renderer.render(jobs, site.writer)
        return encoding / len(bars), (perf_counter() - started) / len(bars)


def compare(model: Model, bar: Bar, sample: int, jobs: int, folder: Path) -> dict[str, float]:
    (folder / "plain").mkdir()
    row = plain_side(model, bar, sample, jobs, folder / "plain")

    save_midi(bar, folder / "input.mid")
    options = ["--input", folder / "input.mid", "--downbeat", 0, "--no-compare"]
    options += ["--device", "cpu", "--jobs", jobs]
    whole = time_command("build", *options, "--out", folder / "site")
    files = [file for file in (folder / "site").rglob("*") if file.is_file()]

    bars = np.random.default_rng(0).permutation(distinct(model.grid(bar).cells)[0])
    (slot,) = read_tune(folder / "input.mid", downbeat=0).slots
    setting = Setting.of(slot, slot.notes_of(bar), [], 120.0)
    renderer = Renderer(setting, bar.metre, LOWEST, open_bank(INSTRUMENTS["piano"]), mp3=True)
    # Like the baseline's, these are measured with every worker busy.
    calls = (
        delayed(seconds_per_bar)(renderer, each[: 2 * sample], folder / str(n))
        for n, each in enumerate(np.array_split(bars, jobs))
    )
    encoding, rendering = np.mean(Parallel(jobs)(calls), axis=0)
    encoder, one_bar = encoding * len(bars) / jobs, 1000 * rendering
    return {
        **row,
        "distinct bars": len(bars),
        "build, s": whole.seconds,
        "build, times faster": row["plain, s (scaled)"] / whole.seconds,
        "encoder alone, s (scaled)": encoder,
        "encoder alone, times faster": row["plain, s (scaled)"] / encoder,
        "build / encoder": whole.seconds / encoder,
        "one bar, ms": one_bar,
        "one bar, times faster": row["plain, one bar, ms"] / one_bar,
        "site, MB": sum(file.stat().st_size for file in files) / 1e6,
        "peak memory, MB": whole.peak_bytes / 1e6,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in {"inputs": 5, "sample": 200, "seed": 0, "jobs": cpu_count()}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    options = parser.parse_args()
    if options.jobs < 2:
        parser.error("The comparison is between pools of workers, so --jobs must be 2 or more.")
    model = load_checkpoint("lsr.pt", device="cpu")
    rows = []
    # Nothing is deleted until the end, so that no timing shares the disk with a clean-up.
    with tempfile.TemporaryDirectory() as scratch:
        for bar in random_bars(options.inputs, options.seed):
            folder = Path(tempfile.mkdtemp(dir=scratch))
            rows.append(compare(model, bar, options.sample, options.jobs, folder))
    print(f"{options.jobs} workers. The plain side is {options.sample} random cells, scaled up.")
    for name in rows[0]:
        print(f"{name:<30}" + "".join(f"{row[name]:>12,.2f}" for row in rows))


if __name__ == "__main__":
    main()
