"""`chunkmark publish`."""

import click

from chunkmark.workspace import Workspace


@click.command()
@click.pass_obj
def publish(workspace: Workspace) -> None:
    """Build the dashboard, html/index.html, and asv's site in html/asv/."""
    from chunkmark.site.build import build  # slow to import, which `--help` need not wait for

    click.echo(build(workspace))
