"""`chunkmark publish`."""

import click

from chunkmark.cli import terminal
from chunkmark.site.build import build_all
from chunkmark.workspace import Workspace


@click.command()
@click.option(
    "--include-own",
    is_flag=True,
    help="Also show what names your own buckets, repositories, environments or unrecorded files.",
)
@click.pass_obj
def publish(workspace: Workspace, include_own: bool) -> None:
    """Build the dashboard, html/index.html, and asv's site in html/asv/.

    In a checkout, curves of your own get a second dashboard, in results-own/html/.
    """
    for front_page in build_all(workspace, terminal.warn, include_own=include_own):
        click.echo(front_page)
