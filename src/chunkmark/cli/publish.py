"""`chunkmark publish`."""

import click

from chunkmark.cli import terminal
from chunkmark.site.build import build
from chunkmark.workspace import Workspace


@click.command()
@click.option(
    "--include-own",
    is_flag=True,
    help="Also show findings and results that name your own files, datasets, buckets or repositories.",
)
@click.pass_obj
def publish(workspace: Workspace, include_own: bool) -> None:
    """Build the dashboard, html/index.html, and asv's site in html/asv/."""
    click.echo(build(workspace, terminal.warn, include_own=include_own))
