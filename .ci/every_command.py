"""Run each command of the installed `latent-pads` in an empty folder, and check what it wrote.

This needs nothing but the package and npm, so it runs on any system and at any versions.
"""

import csv
import io
import json
import random
import subprocess
import tempfile
from contextlib import chdir, redirect_stdout
from pathlib import Path

from generator.cli import commands

JIG = 'X:1\nT:Příliš\nM:6/8\nL:1/8\nK:D\nA|"D"DFA dAF|"G"GBd g2f|"A"e/f/gc A3-|"D"A3 d2|]\n'


def run(command: str) -> str:
    """In this process, so that torch is imported once."""
    print(f"latent-pads {command}", flush=True)
    with redirect_stdout(io.StringIO()) as output:
        commands.main(command.split(), standalone_mode=False)
    return output.getvalue()


def write_tunes(file: Path) -> None:
    draw = random.Random(0)
    beats = ["{}2", "{}{}", "{}>{}", "(3{}{}{}", "{}/{}/{}"]

    def bar() -> str:
        return " ".join(draw.choice(beats).format(*draw.choices("DEFGABcd", k=3)) for _ in range(4))

    tunes = (
        f"X:{n}\nM:4/4\nL:1/8\nK:D\n{'|'.join(bar() for _ in range(8))}|]\n" for n in range(40)
    )
    file.write_text("\n".join(tunes))


def check(folder: Path) -> None:
    (folder / "jig.abc").write_text(JIG, encoding="utf-8")
    write_tunes(folder / "tunes.abc")

    def melody(name: str) -> object:
        return json.loads(run(f"inspect {name} --bars all --json"))["melody"]["notes"]

    subprocess.run(["latent-pads", "inspect", "jig.abc"], check=True, stdout=subprocess.DEVNULL)
    written = melody("jig.abc")
    for name in ("copy.mid", "copy.musicxml"):
        run(f"vary jig.abc --amount 0 --out {name}")
        assert melody(name) == written
    run("vary jig.abc --out varied.abc")
    assert melody("varied.abc") != written
    run("vary jig.abc --out varied.mp3")
    assert (folder / "varied.mp3").stat().st_size > 10_000

    run("build --steps 2 --live")
    with (folder / "build" / "cells.csv").open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    assert len(rows) == 3 * 2**4
    assert all(
        (folder / "build" / row[kind]).stat().st_size for row in rows for kind in ("mp3", "png")
    )

    run("figures --steps 3 --out figures --format png")
    assert list((folder / "figures").glob("*.png"))
    run("train --corpus tunes.abc --recipe paper --start-from scratch --steps 5 --out m.pt")
    scores = json.loads(run("evaluate --checkpoint m.pt --corpus tunes.abc --json"))
    assert 0 <= scores["token_accuracy"] <= 1


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch, chdir(scratch):
        check(Path(scratch))
