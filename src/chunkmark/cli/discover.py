"""`chunkmark discover`."""

from contextlib import closing

import click

from chunkmark.cli import terminal
from chunkmark.compare.candidates import IndexCandidates
from chunkmark.discover import discovery
from chunkmark.discover.discovery import Settings
from chunkmark.discover.probe import LAYERS
from chunkmark.discover.report import Report
from chunkmark.discover.sampler import LiveSampler
from chunkmark.errors import ChunkmarkError, InputError
from chunkmark.model.network import Network
from chunkmark.runner.context import run_context
from chunkmark.stacks.names import Stacks
from chunkmark.stacks.snapshots import Snapshots
from chunkmark.workspace import Workspace

MOST_PROBES = 20_000


@click.command()
@click.argument("before", metavar="STACK")
@click.argument("after", metavar="STACK")
@click.option("--probes", type=click.IntRange(1, MOST_PROBES), default=Settings.probes, help="How many.")
@click.option("--seed", type=int, default=Settings.seed, help="Another seed gives other probes.")
@click.option(
    "--layer",
    type=click.Choice(LAYERS, case_sensitive=False),
    multiple=True,
    help="Only probes of this library; may be repeated.",
)
@click.option(
    "--most-changes",
    type=click.IntRange(1),
    default=Settings.most_changes,
    help="How many hits to shrink, in each direction.",
)
@click.option("--blame/--no-blame", default=True, help="Whether to search for each change's culprit.")
@click.option("--check", is_flag=True, help="Exit with status 1 if something got worse.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
@click.option("--markdown", is_flag=True, help="Print Markdown.")
@click.pass_obj
def discover(
    workspace: Workspace,
    /,
    before: str,
    after: str,
    probes: int,
    seed: int,
    layer: tuple[str, ...],
    most_changes: int,
    blame: bool,
    check: bool,
    as_json: bool,
    markdown: bool,
) -> None:
    """Find what changed between two stacks, with generated workloads.

    It runs thousands of small scripts in both, and reports those that now fail, or whose calls, memory,
    requests or CPU time moved. A STACK is written as for `compare`.
    """
    if as_json and markdown:
        raise InputError("--json and --markdown exclude each other.")
    settings = Settings(probes, seed, [one for one in LAYERS if one in layer or not layer], most_changes)
    with terminal.display() as display:
        stacks = Stacks(Snapshots(workspace), display.say)
        display.doing("resolving the stacks")
        locks = stacks.get(before), stacks.get(after)
        for lock in locks:
            if "zarr" not in lock.pins:
                raise InputError(f"{lock.name} has no zarr, which every probe needs.")
        with (
            run_context(workspace, stacks, Network(latency_ms=0), display.step) as context,
            closing(LiveSampler(context)) as sampler,
        ):
            found = discovery.discover(sampler, IndexCandidates(stacks) if blame else None, *locks, settings)
    report = Report(found, locks)
    click.echo(report.json() if as_json else report.markdown() if markdown else report.text())
    if not found.compared:
        raise ChunkmarkError("no probe ran in both stacks: try more --probes, or another --layer.")
    if check and (worse := sum(change.verdict == "worse" for change in found.changes)):
        raise ChunkmarkError(f"{worse} of {len(found.changes)} changes made something worse.")
