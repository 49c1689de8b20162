"""Turning every way that a command can end into a line and an exit code."""

import gc
import signal
import sys
from typing import NoReturn

import click

from generator.cli.commands import commands
from generator.errors import LatentPadsError


def main() -> NoReturn:
    # Importing torch makes many objects and no garbage; collecting less often saves 0.3 s.
    gc.set_threshold(100_000)
    sys.stdout.reconfigure(errors="replace")  # type: ignore[union-attr]
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        commands.main(prog_name="python -m generator", standalone_mode=False)
    except click.exceptions.NoArgsIsHelpError as error:
        _exit(error.format_message(), 2)
    except click.ClickException as error:
        _exit(f"Error: {error.format_message()}", 2)
    except LatentPadsError as error:
        _exit(f"Error: {' '.join(str(error).splitlines())}", 1)
    except click.Abort:
        _exit("Stopped. To carry on, run the command again (`train` with --resume).", 130)
    gc.freeze()  # spares a last collection on the way out
    sys.exit(0)


def _exit(message: str, code: int) -> NoReturn:
    click.echo(message, err=True)
    sys.exit(code)
