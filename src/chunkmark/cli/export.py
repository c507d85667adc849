"""`chunkmark export`."""

import click

from chunkmark.measure.results import ResultsFolder
from chunkmark.site.export import as_csv, as_json
from chunkmark.workspace import Workspace

_FORMATS = {"csv": as_csv, "json": as_json}


@click.command()
@click.option("--format", "form", type=click.Choice(list(_FORMATS), case_sensitive=False), default="csv")
@click.pass_obj
def export(workspace: Workspace, form: str) -> None:
    """Print a row for each stack and workload."""
    click.echo(_FORMATS[form](ResultsFolder(workspace.results).cells()), nl=False)
