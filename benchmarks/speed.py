"""A whole build against the plain pipeline and against the MP3 encoder alone, in one run.

python -m benchmarks.speed [--inputs 5] [--sample 200] [--seed 0] [--jobs N]
"""

import argparse
import tempfile
from pathlib import Path
from time import perf_counter

import numpy as np
from joblib import Parallel, cpu_count, delayed

from benchmarks.plain_pipeline import make_cell
from benchmarks.timing import time_command
from generator import Bar, load_checkpoint, save_midi
from generator.corpus.collection import read_corpus
from generator.corpus.split import bars_of
from generator.models.model import Model
from generator.music.bar import LOWEST, Ticks, codes, distinct
from generator.output.folder import open_folder
from generator.pipeline.sounds import main_instrument
from generator.render.audio import Mixer, mp3_bytes, to_pcm
from generator.render.media import Job, Renderer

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


def encoder_seconds(mixer: Mixer, bars: Ticks) -> float:
    seconds = 0.0
    for ticks in bars:
        pcm = to_pcm(mixer.mix(Bar.from_array(ticks).notes))
        started = perf_counter()
        mp3_bytes(pcm)
        seconds += perf_counter() - started
    return seconds


def seconds_per_bar(renderer: Renderer, bars: Ticks, folder: Path) -> float:
    jobs = [
        Job(tuple(ticks), *renderer.folders.paths(code))
        for ticks, code in zip(bars.tolist(), codes(bars, LOWEST), strict=True)
    ]
    with open_folder(folder) as site:
        site.claim([path for job in jobs for path in job[1:]])
        started = perf_counter()
        renderer.render(jobs, site.writer)
        return (perf_counter() - started) / len(jobs)


def compare(model: Model, bar: Bar, sample: int, jobs: int, folder: Path) -> dict[str, float]:
    (folder / "plain").mkdir()
    row = plain_side(model, bar, sample, jobs, folder / "plain")

    save_midi(bar, folder / "input.mid")
    options = ["--input", folder / "input.mid", "--no-compare", "--device", "cpu", "--jobs", jobs]
    whole = time_command("build", *options, "--out", folder / "site")
    files = [file for file in (folder / "site").rglob("*") if file.is_file()]

    bars = np.random.default_rng(0).permutation(distinct(model.grid(bar).cells)[0])
    renderer = main_instrument("piano", None, [LOWEST], 120.0, True)[1][LOWEST]
    shares = np.array_split(bars, jobs)
    encoder = float(
        np.mean(Parallel(jobs)(delayed(encoder_seconds)(renderer.mixer, each) for each in shares))
    )
    # Like the baseline's, this is measured with every worker busy.
    calls = (
        delayed(seconds_per_bar)(renderer, each[:sample], folder / str(n))
        for n, each in enumerate(shares)
    )
    one_bar = 1000 * float(np.mean(Parallel(jobs)(calls)))
    return {
        **row,
        "distinct bars": len(bars),
        "build, s": whole.seconds,
        "build, times faster": row["plain, s (scaled)"] / whole.seconds,
        "encoder alone, s": encoder,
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
    unseen = np.random.default_rng(options.seed).permutation(
        bars_of(read_corpus("ryansMammoth").tunes)
    )
    rows = []
    # Nothing is deleted until the end, so that no timing shares the disk with a clean-up.
    with tempfile.TemporaryDirectory() as scratch:
        for ticks in unseen[: options.inputs]:
            folder = Path(tempfile.mkdtemp(dir=scratch))
            rows.append(compare(model, Bar.from_array(ticks), options.sample, options.jobs, folder))
    print(f"{options.jobs} workers. The plain side is {options.sample} random cells, scaled up.")
    for name in rows[0]:
        print(f"{name:<30}" + "".join(f"{row[name]:>12,.2f}" for row in rows))


if __name__ == "__main__":
    main()
