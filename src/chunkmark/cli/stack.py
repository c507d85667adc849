"""`chunkmark stack`."""

import json

import click

from chunkmark.cli import options, terminal
from chunkmark.stacks.names import Stacks
from chunkmark.stacks.snapshots import Snapshots
from chunkmark.workspace import Workspace


@click.command()
@click.argument("text", metavar="STACK")
@options.with_option
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
@click.pass_obj
def stack(workspace: Workspace, text: str, extras: tuple[str, ...], as_json: bool) -> None:
    """Show the Python and the packages that a STACK stands for, without installing them.

    \b
    2025-06, latest         the snapshot of a date
    zarr==3.0.3             a release, with the other packages of its day
    git:PATH_OR_URL@REV     a commit
    dir:PATH                a working tree, as it is on disk
    FILE                    requirements, a lock file, environment.yml, or the
                            output of pip list, conda list or show_versions()
    current                 the environment that Chunkmark runs in
    STACK+numpy==2.2.6      any of these with a change, such as +python==3.13
    """
    stacks = Stacks(Snapshots(workspace), terminal.say, extras)
    lock = stacks.get(text)
    pins = dict(sorted(lock.pins.items()))
    if as_json:
        data = {"name": lock.name, "python": lock.python, "pins": pins, "notes": stacks.notes}
        click.echo(json.dumps(data, indent=1))
        return
    click.echo(f"# {' '.join(lock.name.split())}, on Python {lock.python}")
    for name, version in pins.items():
        is_built = lock.commit and lock.commit.package == name
        click.echo(f"{name}=={version}" + (f"  # {lock.pin(name)}" if is_built else ""))
