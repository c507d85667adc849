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
@click.option("--no-recorded", is_flag=True, help="Leave out the recorded history that the wheel carries.")
@click.pass_obj
def publish(workspace: Workspace, include_own: bool, no_recorded: bool) -> None:
    """Build the dashboard, html/index.html, and asv's site in html/asv/.

    In a checkout, curves of your own get a second dashboard, in results-own/html/. Elsewhere, the recorded
    history is shown in html/recorded/, or in html/ itself until you have results.
    """
    for front_page in build_all(
        workspace, terminal.warn, include_own=include_own, with_recorded=not no_recorded
    ):
        click.echo(front_page)
