"""`chunkmark export`."""

import click

from chunkmark.cli import terminal
from chunkmark.results.export import as_csv, as_json
from chunkmark.results.timings import ResultsFolder
from chunkmark.workspace import Workspace

_FORMATS = {"csv": as_csv, "json": as_json}


@click.command()
@click.option("--format", "form", type=click.Choice(list(_FORMATS), case_sensitive=False), default="csv")
@click.pass_obj
def export(workspace: Workspace, form: str) -> None:
    """Print a row for each stack and workload."""
    folders = [folder for one in workspace.with_own for folder in (one.results, one.stack_results)]
    results = [result for folder in folders for result in ResultsFolder(folder, terminal.warn).read()]
    click.echo(_FORMATS[form](results), nl=False)
