"""The group of all commands, and how their errors reach the user."""

import errno
import importlib
import os
import sys
from pathlib import Path
from typing import NoReturn

import click

from chunkmark.cli import raise_on_interrupt
from chunkmark.errors import ChunkmarkError, StoppedError
from chunkmark.workspace import Workspace

_COMMANDS = [
    "snapshot",
    "stack",
    "run",
    "export",
    "publish",
    "serve",
    "compare",
    "blame",
    "discover",
    "explain",
    "profile",
    "nightly",
    "sweep",
    "conform",
    "calibrate",
    "clean",
]


class _Commands(click.Group):
    """Imports only the command that is called, since pandas and scipy take a second each."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return _COMMANDS

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        command: click.Command = getattr(importlib.import_module(f"chunkmark.cli.{cmd_name}"), cmd_name)
        return command


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "show_default": True})
@click.version_option(package_name="chunkmark")
@click.option(
    "--workspace",
    type=click.Path(path_type=Path),
    metavar="DIR",
    help="Where results and pages go.  [default: the checkout if you are in one, else ./chunkmark-results]",
)
@click.pass_context
def chunkmark(context: click.Context, workspace: Path | None) -> None:
    """How the Zarr stack has performed, month by month."""
    raise_on_interrupt()  # click has imported the command by now
    context.obj = Workspace.at(workspace)


def execute(arguments: list[str] | None = None) -> NoReturn:
    try:
        sys.exit(chunkmark.main(arguments, prog_name="chunkmark", standalone_mode=False))
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        sys.exit(error.exit_code)
    except click.ClickException as error:
        _fail(error.format_message(), error.exit_code)
    except click.Abort:
        _fail("interrupted; what was recorded is kept.", StoppedError.exit_status)
    except ChunkmarkError as error:
        _fail(str(error), error.exit_status)
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            _fail(f"{place}the disk is full. Nothing recorded is lost: free some space and run again.", 1)
        _fail(f"{place}{error.strerror or error}", 1)


def _fail(message: str, status: int) -> NoReturn:
    click.echo(f"error: {' '.join(message.split())}", err=True)
    # If standard output is broken, flushing it at exit would fail again and print a traceback.
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    sys.exit(status)
