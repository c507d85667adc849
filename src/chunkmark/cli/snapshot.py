"""The command `chunkmark snapshot`, which writes locks."""

import click

from chunkmark.cli import terminal
from chunkmark.stacks import dates
from chunkmark.stacks.snapshots import Snapshots
from chunkmark.workspace import Workspace


@click.command()
@click.argument("names", metavar="[DATES]...", nargs=-1)
@click.option("--build", is_flag=True, help="Build the environments too.")
@click.option(
    "--force", is_flag=True, help="Resolve existing locks again. A lock whose pins change loses its results."
)
@click.pass_obj
def snapshot(workspace: Workspace, names: tuple[str, ...], build: bool, force: bool) -> None:
    """Write the missing locks into envs/.

    DATES is 2025-06-01, 2025-06 or a range such as 2025-01..2025-06; the default is every month.
    """
    snapshots = Snapshots(workspace)
    for day in dates.select(names):
        if force or not (lock := snapshots.find(day)):
            terminal.say(f"resolving {day}")
            lock, state = snapshots.write(day), "written"
        else:
            state = "kept"
            snapshots.adopt(day)
        if build:
            terminal.say(f"building {day}")
            state += f"  {snapshots.python(lock)}"
        click.echo(f"{lock.name}  {lock.identity[:8]}  zarr {lock.pins.get('zarr', 'absent'):<7} {state}")
