"""`chunkmark publish`."""

import click

from chunkmark.workspace import Workspace


@click.command()
@click.pass_obj
def publish(workspace: Workspace) -> None:
    """Build html/index.html, and asv's site in html/asv/."""
    from chunkmark.site.build import build  # the chart library takes a second to import

    click.echo(build(workspace))
