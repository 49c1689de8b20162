"""The four commands and their options."""

import json
import runpy
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from generator.errors import LatentPadsError
from generator.models.locate import DEFAULT_CHECKPOINT, locate_checkpoint

_COUNT = click.IntRange(min=1)


def _define_attributes(_context: click.Context, _option: click.Parameter, file: str | None) -> None:
    try:
        if file:
            runpy.run_path(file)
    except Exception as error:
        raise LatentPadsError(f"Running {file} failed: {type(error).__name__}: {error}") from error


_checkpoint = click.option(
    "--checkpoint", default=DEFAULT_CHECKPOINT, metavar="FILE", help="A model made by `train`."
)
_device = click.option("--device", type=click.Choice(["auto", "cpu", "cuda"]), default="auto")
_jobs = click.option(
    "--jobs", type=_COUNT, metavar="N", help="Worker processes.  [default: all cores]"
)
_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
_attributes = click.option(
    "--attributes",
    type=click.Path(exists=True, dir_okay=False),
    callback=_define_attributes,
    expose_value=False,
    help="A Python file to run first, which defines attributes of your own.",
)


def _passage(command: Callable[..., None]) -> Callable[..., None]:
    """The options that choose bars from a file."""
    for name, default, words in (
        ("--bars", 1, "How many consecutive bars."),
        ("--bar", None, "The first bar.  [default: the first full bar with notes]"),
        ("--tune", None, "Which tune, in a file with several.  [default: the first]"),
        ("--track", None, "Which track, voice or part.  [default: the melody]"),
    ):
        command = click.option(name, type=int, default=default, metavar="N", help=words)(command)
    return command


@click.group(context_settings={"show_default": True, "help_option_names": ["-h", "--help"]})
def commands() -> None:
    """Latent Pads: see, hear and debug what a music model's latent space does."""


@commands.command()
@_checkpoint
@click.option("--compare", metavar="FILE", help="A second model.  [default: plain.pt, for lsr.pt]")
@click.option("--no-compare", is_flag=True, help="Build one model only.")
@click.option("--input", metavar="FILE", help="MIDI, ABC or MusicXML.  [default: a bundled tune]")
@_passage
@click.option("--steps", default=10, metavar="N", help="Levels for each control.")
@click.option("--tempo", type=float, metavar="BPM", help="[default: the tune's own, else 120]")
@click.option("--instrument", default="piano", metavar="NAME", help="piano, fiddle or flute.")
@click.option("--soundfont", metavar="FILE", help="Take the instrument from this, by FluidSynth.")
@click.option("--no-mp3", is_flag=True, help="Leave out the MP3 downloads. The page still plays.")
@click.option("--title", help="[default: the tune's own]")
@click.option("--out", default="build", metavar="FOLDER")
@_device
@_jobs
@_attributes
def build(compare: str | None, no_compare: bool, no_mp3: bool, **options: Any) -> None:
    """Write a site that plays variations of a tune."""
    if compare is not None and no_compare:
        raise click.UsageError("Give --compare or --no-compare, not both.")
    started = time.perf_counter()
    from generator.pipeline.build import build

    built = build(compare=not no_compare if compare is None else compare, mp3=not no_mp3, **options)
    click.echo(
        f"Built {built.cells:,} cells in {time.perf_counter() - started:.1f} s: "
        f"{built.distinct_bars:,} distinct bars ({built.rendered_bars:,} rendered, "
        f"{built.distinct_bars - built.rendered_bars:,} reused), {built.size / 1e6:,.1f} MB.\n"
        f"Open {click.format_filename(built.index.absolute())}"
    )


@commands.command()
@click.argument("file")
@_passage
@_json
@_attributes
def inspect(file: str, as_json: bool, **passage: Any) -> None:
    """Show what `build --input FILE` would read."""
    from generator.cli.printing import tune_as_data, tune_as_text
    from generator.formats import read_tune

    tune = read_tune(file, **passage)
    click.echo(json.dumps(tune_as_data(tune)) if as_json else tune_as_text(tune))


@commands.command()
@click.option("--corpus", default="oneills1850", metavar="PATH", help="A folder or a collection.")
@click.option("--recipe", type=click.Choice(["steered", "paper", "plain"]), default="steered")
@click.option("--controls", default="complexity,range,density,jump", metavar="A,B,C,D")
@click.option("--seed", type=click.IntRange(0, 2**32), default=0, metavar="N")
@click.option("--steps", type=click.IntRange(1, 10**6), metavar="N", help="How long to train.")
@click.option(
    "--start-from",
    default="auto",
    metavar="FILE",
    help="A checkpoint, `scratch`, or `auto`: the bundled model if the corpus is small.",
)
@click.option("--resume", is_flag=True, help="Carry on with an interrupted run.")
@click.option("--overwrite", is_flag=True, help="Replace the file at --out when training ends.")
@click.option("--out", required=True, metavar="FILE", help="The checkpoint to write.")
@_device
@_jobs
@_attributes
def train(out: str, controls: str, **options: Any) -> None:
    """Train a model on a collection of tunes."""
    from generator.music.attributes import check_controls
    from generator.training.destination import Destination

    # `train` checks these too, but only after the second that torch takes to import.
    names = check_controls([name.strip() for name in controls.split(",")])
    Destination(Path(out), options["overwrite"]).check(resume=options["resume"])
    from generator.training.train import train

    findings = train(out, controls=names, **options).findings
    click.echo(
        f"Saved {click.format_filename(out)}. It reproduces {findings.bar_accuracy:.1%} of "
        f"{findings.test_bars:,} held-out bars. Give it to `evaluate` or `build` as --checkpoint."
    )


@commands.command()
@_checkpoint
@click.option("--corpus", metavar="PATH", help="[default: the collection that it was trained on]")
@click.option("--validation", is_flag=True, help="Score the tunes set aside for choosing settings.")
@_device
@_json
@_attributes
def evaluate(checkpoint: str, as_json: bool, **options: Any) -> None:
    """Measure a model on bars that it never saw."""
    path = locate_checkpoint(checkpoint)
    from generator.analysis.evaluate import evaluate
    from generator.cli.printing import scores_as_text

    scores = evaluate(path, **options)
    click.echo(json.dumps(scores, indent=2) if as_json else scores_as_text(scores))
