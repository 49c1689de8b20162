"""The quality and length of a build's MP3s, against each sound encoded alone.

python -m benchmarks.mp3 [--sample 300] [--steps 10] [--seed 0]
"""

import argparse
import csv
import io
import subprocess
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import redirect_stderr
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pretty_midi

import generator
from benchmarks.music import write_reel
from generator.render.audio import RATE, mp3_bytes
from generator.render.instruments import INSTRUMENTS, open_bank
from generator.render.mixer import Mixer
from tests.browser import chromium
from tests.browsers.drivers import Firefox, WebKit
from tests.hearing import decode_mp3, signal_to_noise

ALONE_KILOBITS = 48
# An instrument, a tempo, and whether there are chords.
CASES = [
    ("piano", 120, False),
    ("piano", 120, True),
    ("piano", 60, False),
    ("piano", 240, False),
    ("fiddle", 120, True),
    ("flute", 120, False),
]
LENGTHS = """async (numbers) => {
  const bytes = new Uint8Array(numbers);
  const audio = new Audio(URL.createObjectURL(new Blob([bytes], { type: "audio/mpeg" })));
  await new Promise((oncanplay, onerror) => Object.assign(audio, { oncanplay, onerror }));
  const sound = await new OfflineAudioContext(1, 1, 44100).decodeAudioData(bytes.buffer);
  return [audio.duration, sound.duration];
}"""

Pair = tuple[bytes, bytes]


def compare(site: Path, instrument: str, tempo: int, sample: int) -> tuple[str, Pair]:
    """A row of signal-to-noise ratios, and one cell's MP3 both shared and encoded alone."""
    with (site / "cells.csv").open(encoding="utf-8") as table:
        files = sorted({(row["midi"], row["mp3"]) for row in csv.DictReader(table)})
    bank, ratios = open_bank(INSTRUMENTS[instrument]), []
    for midi, mp3 in np.random.default_rng(0).permutation(files)[:sample]:
        tracks = pretty_midi.PrettyMIDI(str(site / midi)).instruments
        melody, *backing = ([(n.start, n.end, n.pitch) for n in each.notes] for each in tracks)
        sound = Mixer(bank, [note for track in backing for note in track], 240 / tempo)(melody)
        pair = (site / mp3).read_bytes(), mp3_bytes(sound, ALONE_KILOBITS)
        ratios.append([signal_to_noise(sound, decode_mp3(each)) for each in pair])
    columns = *np.mean(ratios, 0).T, np.min(ratios, 0)[:, 1]
    return "".join(f"{shared:10.1f} /{alone:5.1f}" for shared, alone in columns), pair


def players(folder: Path) -> Iterator[tuple[str, Callable[[bytes], Sequence[float]]]]:
    """Each player's name, and a function for the seconds that it announces and decodes for an
    MP3."""

    def ffmpeg(mp3: bytes) -> Sequence[float]:
        (file := folder / "cell.mp3").write_bytes(mp3)
        probe = ["ffprobe", "-show_entries", "format=duration", "-of", "csv=p=0", file]
        decode = ["ffmpeg", "-xerror", "-i", file, "-f", "u8", "-"]
        said, heard = (
            subprocess.check_output(each, stderr=subprocess.DEVNULL) for each in (probe, decode)
        )
        return float(said), len(heard) / RATE

    def in_page(page: Any, mp3: bytes) -> Sequence[float]:
        page.goto((folder / "empty.html").as_uri())
        return page.evaluate(f"({LENGTHS})({list(mp3)})")

    (folder / "empty.html").write_text("<!doctype html>")
    yield "ffmpeg", ffmpeg
    with chromium() as browser:
        yield "Chromium", partial(in_page, browser.new_page())
    for kind in (Firefox, WebKit):
        with kind.launch(Path(tempfile.mkdtemp(dir=folder))) as page:
            yield kind.__name__, partial(in_page, page)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in {"sample": 300, "steps": 10, "seed": 0}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    options, pairs = parser.parse_args(), []
    print(f"{'dB, shared / alone':<22}{'Mean':>17}{'Usual worst':>17}{'Worst 13 ms':>17}")
    with tempfile.TemporaryDirectory() as scratch, redirect_stderr(io.StringIO()):
        for seed, (instrument, tempo, chords) in enumerate(CASES, options.seed):
            tune, site = Path(scratch, f"{seed}.abc"), Path(scratch, str(seed))
            write_reel(tune, 1, seed, chords=chords)
            chosen = {"instrument": instrument, "tempo": tempo, "steps": options.steps}
            generator.build(input=tune, out=site, compare=False, device="cpu", **chosen)
            figures, pair = compare(site, instrument, tempo, options.sample)
            print(f"{instrument:<8}{tempo:>4}{'chords' if chords else '':>10}{figures}", flush=True)
            pairs.append(pair)
        print("The most that a length differs from the file's encoded alone: announced, decoded")
        for name, lengths in players(Path(scratch)):
            gaps = np.abs([np.subtract(*map(lengths, pair)) for pair in pairs]).max(0)
            print(f"{name:<10}" + "".join(f"{1000 * gap:6.1f} ms" for gap in gaps), flush=True)


if __name__ == "__main__":
    main()
