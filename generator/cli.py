"""The command line. Commands import what they need when they run, so `--help` is instant."""

import gc
import json
import os
import signal
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from fractions import Fraction
from pathlib import Path
from typing import Any, NoReturn

import click

import generator
from generator.arguments import (
    BarCount,
    Count,
    Device,
    Jobs,
    Seed,
    Share,
    Steps,
    TrainingSteps,
    Weight,
    check,
)
from generator.errors import BadArgument, LatentPadsError
from generator.models.sources import DEFAULT_CHECKPOINT, run_file
from generator.music.tune import Tempo
from generator.words import counted, percent

Command = Callable[..., None]
Decorator = Callable[[Command], Command]


def _number_or_text(text: str) -> Any:
    """The number that `text` spells, such as `3`, `1.5` or `3/2`, or else the text itself."""
    for read in (int, float, Fraction):
        with suppress(ValueError, ZeroDivisionError):
            return read(text)
    return text


def option(name: str, hint: Any, metavar: str, help: str, default: Any = None) -> Decorator:
    """A click option whose value is checked against a type hint, as Python's arguments are."""

    def read(_context: click.Context, _option: click.Parameter, text: str | None) -> Any:
        return None if text is None else check(name.removeprefix("--"), _number_or_text(text), hint)

    return click.option(name, type=str, callback=read, metavar=metavar, help=help, default=default)


def stacked(*decorators: Decorator) -> Decorator:
    """One decorator that stands for these, stacked in this order."""

    def decorate(command: Command) -> Command:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


def split_list(_context: click.Context, _option: click.Parameter, text: str | None) -> Any:
    return None if text is None else [part.strip() for part in text.split(",")]


def read_bar_numbers(_context: click.Context, _option: click.Parameter, text: str | None) -> Any:
    """The list of bar numbers in a text such as `2,7` or `1-4,9`."""
    if text is None:
        return None
    numbers: list[int] = []
    for part in text.split(","):
        ends = [check("only", _number_or_text(end), Count) for end in part.split("-", 1)]
        if not 0 <= ends[-1] - ends[0] <= 10**5:
            raise LatentPadsError(f"--only cannot take the bars '{part}'. Write it like 1-4,9.")
        numbers += range(ends[0], ends[-1] + 1)
    return numbers


def read_moves(_context: click.Context, _option: click.Parameter, texts: tuple[str, ...]) -> Any:
    """Levels by control, from texts such as `density=+2` or `density=+2,range=-1`."""
    from generator.pipeline.vary import Move

    moves: dict[str, float] = {}
    for part in (part for text in texts for part in text.split(",")):
        name, equals, levels = (piece.strip() for piece in part.partition("="))
        if not (name and equals):
            raise LatentPadsError(
                f"--move takes a control and levels, like density=+2, not '{part}'."
            )
        if name in moves:
            raise LatentPadsError(f"--move names {name} twice.")
        moves[name] = check("move", _number_or_text(levels), Move)
    return moves or None


def _run_attributes_file(
    _context: click.Context, _option: click.Parameter, file: str | None
) -> None:
    if file is None:
        return
    path = Path(check("attributes", file, Path))
    try:
        run_file(path)
    except (Exception, SystemExit) as error:
        raise LatentPadsError(f"Running {file} failed: {type(error).__name__}: {error}") from error


attributes_option = click.option(
    "--attributes",
    metavar="FILE.py",
    callback=_run_attributes_file,
    expose_value=False,
    help="A Python file to run first, which defines attributes of your own.",
)
device_option = option("--device", Device, "NAME", "auto, cpu or cuda.", "auto")
jobs_option = option("--jobs", Jobs, "N", "Worker processes.  [default: all cores]")
compare_option = click.option(
    "--compare", metavar="FILE", multiple=True, help="Another model; may be repeated."
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
tempo_option = option(
    "--tempo", Tempo, "BPM", "Beats a minute.  [default: the tune's own, else 120]"
)
input_option = click.option(
    "--input", metavar="FILE", help="MIDI, ABC or MusicXML.  [default: a bundled tune]"
)


def model_options(
    corpus_help: str = "The tunes from which to find controls.  [default: oneills1850]",
) -> Decorator:
    """The options that choose a model."""
    return stacked(
        click.option(
            "--checkpoint", default=DEFAULT_CHECKPOINT, metavar="FILE", help="A model from `train`."
        ),
        click.option("--model", metavar="FILE.py", help="Or a file that defines your own `model`."),
        click.option("--corpus", metavar="PATH", help=corpus_help),
        click.option(
            "--controls",
            metavar="A,B,C,D",
            callback=split_list,
            help="Attributes or dimension numbers.  [default: the model's own]",
        ),
        device_option,
        attributes_option,
    )


def music_options(bars: BarCount) -> Decorator:
    """The options that choose bars from a file. `bars` is the default of `--bars`."""
    return stacked(
        option("--track", int, "N", "Which track, voice or part.  [default: the melody]"),
        option("--tune", int, "N", "Which tune, in a file with several.  [default: the first]"),
        option("--bar", int, "N", "The first bar.  [default: the first full bar with notes]"),
        option("--bars", BarCount, "N|all", "How many written bars.", bars),
        click.option(
            "--metre", metavar="3/4", help="[default: the file's, or found from its notes]"
        ),
        click.option(
            "--key", metavar="Dmix", help="[default: the file's, or found from its notes]"
        ),
        option(
            "--downbeat", float, "BEATS", "Quarter notes in the file before the first full bar."
        ),
    )


@click.group(context_settings={"show_default": True, "help_option_names": ["-h", "--help"]})
def commands() -> None:
    """Latent Pads: see, hear and debug what a music model's latent space does."""


@commands.command()
@input_option
@music_options(bars=1)
@model_options()
@click.option(
    "--compare",
    metavar="FILE",
    multiple=True,
    help="Another model; may be repeated.  [default: paper.pt and plain.pt, for lsr.pt]",
)
@click.option("--no-compare", is_flag=True, help="Build one model only.")
@option("--steps", Steps, "N", "Levels for each control.", 10)
@tempo_option
@click.option("--instrument", default="piano", metavar="NAME", help="piano, fiddle or flute.")
@click.option("--soundfont", metavar="FILE", help="Take the instrument from this, by FluidSynth.")
@click.option("--no-mp3", is_flag=True, help="Leave out the cells' MP3s. The page still plays.")
@click.option("--render-all", is_flag=True, help="Write cells' files for every bar, not the first.")
@click.option("--live", is_flag=True, help="Let visitors enter a melody. Publishes the weights.")
@click.option("--blind", is_flag=True, help="Make a study: hide which model is which, and log use.")
@click.option("--title", help="[default: the tune's own]")
@click.option("--out", default="build", metavar="FOLDER")
@jobs_option
def build(compare: tuple[str, ...], no_compare: bool, no_mp3: bool, **given: Any) -> None:
    """Write a site that plays variations of a tune."""
    if compare and no_compare:
        raise click.UsageError("Give --compare or --no-compare, not both.")
    started = time.perf_counter()
    built = generator.build(compare=compare or not no_compare, mp3=not no_mp3, **given)
    files = (
        f"files for {built.distinct_bars:,} distinct bars ({built.rendered_bars:,} rendered, "
        f"{built.distinct_bars - built.rendered_bars:,} reused)"
    )
    click.echo(
        f"Built {built.cells:,} cells in {time.perf_counter() - started:.1f} s: "
        f"{'a blind study' if given['blind'] else files}, {built.size / 1e6:,.1f} MB.\n"
        f"Open {click.format_filename(built.index.absolute())}"
    )


@commands.command()
@click.argument("file")
@music_options(bars=1)
@json_option
@attributes_option
def inspect(file: str, as_json: bool, **given: Any) -> None:
    """Show what `build --input FILE` would read."""
    found = generator.inspect(file, **given)
    click.echo(json.dumps(found.as_data()) if as_json else found.as_text())


@commands.command()
@click.argument("file")
@click.option("--out", required=True, metavar="FILE", help="A .mid, .musicxml, .abc, .mp3 or .wav.")
@click.option(
    "--take",
    "takes",
    type=click.Choice(["free", "decorated", "simple", "new", "fit", "written"]),
    multiple=True,
    default=["free"],
    help="The kind of take. Several make a set.  [default: free]",
)
@option("--share", Share, "X", "Of the bars to vary.  [default: 0.33 if free, 0.5 if decorated]")
@option("--amount", Weight, "N", "How much each bar changes.  [default: 2; 1 if simple]")
@option("--seed", Seed, "N", "Another number gives another take.", 0)
@click.option(
    "--move",
    metavar="density=+2",
    multiple=True,
    callback=read_moves,
    help="Move a control by so many levels; may be repeated.",
)
@click.option("--only", metavar="2,7", callback=read_bar_numbers, help="Vary only these bars.")
@click.option("--range", metavar="G3-B5", help="Keep within these notes.  [default: the tune's]")
@click.option("--keep-rhythm", is_flag=True, help="Change only pitches.")
@click.option("--on-repeat", is_flag=True, help="Write repeats out: as written, then as the take.")
@click.option("--tune-model", metavar="FILE", help="One made by `train --recipe tune`.")
@music_options(bars="all")
@model_options()
@tempo_option
@click.option("--instrument", metavar="NAME", help="Or a General MIDI number.  [default: as read]")
@option("--transpose", int | str, "N|KEY", "By so many semitones, or to a key such as Bb.")
@click.option("--no-repeats", is_flag=True, help="In MIDI and sound, play each bar once.")
@click.option("--overwrite", is_flag=True, help="Replace the file at --out.")
def vary(file: str, out: str, no_repeats: bool, **given: Any) -> None:
    """Write a variation of a whole tune."""
    variation = generator.vary(file, out, repeats=not no_repeats, **given)
    for change in variation.changes:
        click.echo(change, err=True)
    varied = counted(len(variation.varied), "bar")
    click.echo(f"Wrote {click.format_filename(out)}, with {varied} varied.")


@commands.command()
@click.option("--out", required=True, metavar="FOLDER")
@click.option("--format", type=click.Choice(["pdf", "svg", "png"]), default="pdf")
@input_option
@music_options(bars=1)
@model_options()
@compare_option
@option("--steps", Steps, "N", "Levels for each control.", 10)
@click.option("--overwrite", is_flag=True, help="Replace files that are not earlier figures.")
def figures(**given: Any) -> None:
    """Draw a model's figures for a paper, each with a CSV of its numbers."""
    for path in generator.figures(**given):
        click.echo(click.format_filename(path))


@commands.command()
@model_options("The tunes to score.  [default: the collection that it was trained on]")
@compare_option
@click.option("--table", metavar="FILE", help="A .csv or .tex to write, with 95% intervals.")
@click.option("--overwrite", is_flag=True, help="Replace a file that is not an earlier table.")
@click.option("--metres", metavar="3/4,6/8", callback=split_list, help="Score only these metres.")
@click.option("--validation", is_flag=True, help="Score the tunes set aside for choosing settings.")
@click.option("--full", is_flag=True, help="Give your own model whole grids and takes, slowly.")
@json_option
def evaluate(as_json: bool, **given: Any) -> None:
    """Measure models on bars that they never saw."""
    from generator.analysis.tables import as_text
    from generator.pipeline.models import choose_models

    # `evaluate` checks the paths too, but only after the second that torch takes to import.
    choose_models(given["checkpoint"], given["model"], given["compare"])
    results = generator.evaluate(**given)
    click.echo(json.dumps(results, indent=2) if as_json else as_text(results))


@commands.command()
@click.option("--out", required=True, metavar="FILE", help="The checkpoint to write.")
@click.option(
    "--corpus",
    default=["oneills1850"],
    metavar="PATH",
    multiple=True,
    help="A folder or a collection. For the recipe tune, it may be repeated.",
)
@click.option("--recipe", metavar="NAME", help="steered, paper, plain or tune.  [default: steered]")
@click.option(
    "--controls",
    default="complexity,range,density,jump",
    metavar="A,B,C,D",
    callback=split_list,
)
@option("--seed", Seed, "N", "The same seed gives the same model.", 0)
@option("--steps", TrainingSteps, "N", "How long to train.")
@option("--beta", Weight, "X", "paper and plain: the KL term's weight.")
@option("--gamma", Weight, "X", "paper: the regulariser's weight.")
@option("--delta", Weight, "X", "paper: the regulariser's sharpness.")
@click.option(
    "--start-from",
    default="auto",
    metavar="FILE",
    help="A checkpoint, `scratch`, or `auto`: the bundled model if the corpus is small.",
)
@click.option("--resume", is_flag=True, help="Carry on with an interrupted run.")
@click.option("--overwrite", is_flag=True, help="Replace the file at --out when training ends.")
@device_option
@jobs_option
@attributes_option
def train(out: str, **given: Any) -> None:
    """Train a model on a collection of tunes."""
    from generator.music.attributes import check_controls
    from generator.training.destination import Destination

    # `train` checks these too, but only after the second that torch takes to import.
    check_controls(given["controls"])
    Destination(Path(check("out", out, Path)), given["overwrite"]).check(resume=given["resume"])
    model = generator.train(out, **given)
    from generator.models.model import Model

    said = [f"Saved {click.format_filename(out)}."]
    if not isinstance(model, Model):
        click.echo(f"{said[0]} Give it to `vary` as --tune-model.")
        return
    findings = model.findings
    if findings and findings.reproduction:
        share = percent(findings.reproduction.bar_accuracy)
        said.append(f"It reproduces {share} of {findings.reproduction.test_bars:,} held-out bars.")
    click.echo(" ".join([*said, "Give it to `evaluate` or `build` as --checkpoint."]))


def main(name: str = "latent-pads") -> NoReturn:
    """Run the command line. A user's mistake gets one line and a non-zero exit code."""
    # Importing torch makes many objects and no garbage; collecting less often saves 0.3 s.
    gc.set_threshold(100_000)
    # Idle BLAS threads then spin for 2**18 cycles, where the default holds a core for 0.1 s.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "18")
    sys.stdout.reconfigure(errors="replace")  # type: ignore[union-attr]
    _stop_cleanly_on("SIGTERM", "SIGHUP")
    try:
        commands.main(prog_name=name, standalone_mode=False)
    except click.exceptions.NoArgsIsHelpError as error:
        _exit(error.format_message(), 2)
    except click.ClickException as error:
        _exit(f"Error: {error.format_message()}", 2)
    except BadArgument as error:
        _exit(f"Error: --{error.name.replace('_', '-')} {error.fault}", 2)
    except LatentPadsError as error:
        _exit(f"Error: {' '.join(str(error).splitlines())}", 1)
    except click.Abort:
        _exit("Stopped. To carry on, run the command again (`train` with --resume).", 130)
    gc.freeze()  # spares a last collection on the way out
    sys.exit(0)


def _stop_cleanly_on(*names: str) -> None:
    """Treat these signals as Ctrl-C, unless the system lacks them or `nohup` ignores them."""
    for number in (getattr(signal, name) for name in names if hasattr(signal, name)):
        if signal.getsignal(number) is not signal.SIG_IGN:
            signal.signal(number, signal.default_int_handler)


def _exit(message: str, code: int) -> NoReturn:
    with suppress(OSError):  # the terminal may have gone
        click.echo(message, err=True)
    sys.exit(code)
