"""Turning every way that a command can end into a line and an exit code."""

import gc
import signal
import sys
from contextlib import suppress
from typing import NoReturn

import click

from generator.cli.commands import commands
from generator.errors import BadArgument, LatentPadsError


def main(name: str = "latent-pads") -> NoReturn:
    # Importing torch makes many objects and no garbage; collecting less often saves 0.3 s.
    gc.set_threshold(100_000)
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
    """Treat these as Ctrl-C, unless the system lacks them or `nohup` has asked to ignore them."""
    for number in (getattr(signal, name) for name in names if hasattr(signal, name)):
        if signal.getsignal(number) is not signal.SIG_IGN:
            signal.signal(number, signal.default_int_handler)


def _exit(message: str, code: int) -> NoReturn:
    with suppress(OSError):  # the terminal may have gone
        click.echo(message, err=True)
    sys.exit(code)
