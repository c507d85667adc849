"""`chunkmark serve`."""

from contextlib import suppress
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import click

from chunkmark.errors import ChunkmarkError, InputError
from chunkmark.storage.server import LOOPBACK
from chunkmark.workspace import Workspace


@click.command()
@click.option("--port", type=click.IntRange(0, 65535), default=8000, help="0 takes any free port.")
@click.pass_obj
def serve(workspace: Workspace, port: int) -> None:
    """Serve the published pages to this machine, until Ctrl-C."""
    if not (workspace.html / "index.html").exists():
        raise InputError(f"{workspace.html} has no index.html: run `chunkmark publish` first.")
    try:
        server = ThreadingHTTPServer(
            (LOOPBACK, port), partial(SimpleHTTPRequestHandler, directory=workspace.html)
        )
    except OSError as error:
        raise ChunkmarkError(f"cannot listen on port {port} ({error.strerror}): try --port 0.") from error
    with server, suppress(KeyboardInterrupt):
        click.echo(f"http://{LOOPBACK}:{server.server_port}/")
        server.serve_forever()
