"""The `chunkmark` command. Each module parses, calls and prints."""

import errno
import os
import signal
import sys
from pathlib import Path
from typing import NoReturn

import click

from chunkmark.cli.blame import blame
from chunkmark.cli.clean import clean
from chunkmark.cli.compare import compare
from chunkmark.cli.export import export
from chunkmark.cli.profile import profile
from chunkmark.cli.publish import publish
from chunkmark.cli.run import run
from chunkmark.cli.serve import serve
from chunkmark.cli.snapshot import snapshot
from chunkmark.errors import ChunkmarkError
from chunkmark.workspace import Workspace


@click.group(
    commands=[snapshot, run, export, publish, serve, compare, blame, profile, clean],
    context_settings={"help_option_names": ["-h", "--help"], "show_default": True},
)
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
    context.obj = Workspace.at(workspace)


def main(arguments: list[str] | None = None) -> NoReturn:
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # tidy up as for Ctrl-C
    try:
        sys.exit(chunkmark.main(arguments, prog_name="chunkmark", standalone_mode=False))
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        sys.exit(error.exit_code)
    except click.ClickException as error:
        _fail(error.format_message(), error.exit_code)
    except click.Abort:
        _fail("interrupted; what was recorded is kept, and `run` goes on from there.", 130)
    except ChunkmarkError as error:
        _fail(str(error), error.exit_status)
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            _fail(f"{place}the disk is full. Nothing recorded is lost: free some space and run again.", 1)
        _fail(f"{place}{error.strerror or error}", 1)


def _fail(message: str, status: int) -> NoReturn:
    click.echo(f"error: {' '.join(message.split())}", err=True)
    # What standard output could not take would fail once more at exit, with a traceback.
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    sys.exit(status)
