"""`chunkmark run`."""

from typing import Any

import click

from chunkmark.cli import options, terminal
from chunkmark.cli.table import table
from chunkmark.errors import ChunkmarkError, StoppedError
from chunkmark.history import notes
from chunkmark.history.run import Run, RunRequest
from chunkmark.model.metrics import METRICS, USUAL_COUNTS, Metric
from chunkmark.model.workload import workloads_of
from chunkmark.results.timings import ResultsFolder
from chunkmark.runner import catalogue, machine
from chunkmark.runner.instructions import instruction_counter
from chunkmark.stacks.names import Stacks
from chunkmark.stacks.snapshots import Snapshots
from chunkmark.system import cache
from chunkmark.workspace import Workspace


@click.command()
@click.argument("names", metavar="[DATES | STACK]...", nargs=-1)
@options.catalogue_options
@click.option("--machine", "machine_name", metavar="NAME", help="Record under this name, not the host's.")
@click.option("--force", is_flag=True, help="Measure again what is already recorded.")
@options.s3_options
@click.option("--rounds", type=click.IntRange(1, 100), help="Rounds of each timing, in place of its own.")
@click.option("--samples", type=click.IntRange(1, 1000), help="Samples a round, in place of its own.")
@click.option(
    "--metric",
    "metrics",
    type=click.Choice(list(METRICS), case_sensitive=False),
    multiple=True,
    help="Also record this metric. Only instructions are not recorded by default.",
)
@click.option("--no-counts", is_flag=True, help="Take no count but those that --metric names.")
@click.pass_obj
def run(
    workspace: Workspace,
    /,
    names: tuple[str, ...],
    size: str,
    bench: tuple[str, ...],
    machine_name: str | None,
    force: bool,
    rounds: int | None,
    samples: int | None,
    metrics: tuple[Metric, ...],
    no_counts: bool,
    **s3: Any,
) -> None:
    """Measure what is not yet recorded.

    DATES is 2025-06-01, 2025-06 or a range such as 2025-01..2025-06; the default is every month.
    For STACK, see `chunkmark compare --help`.
    """
    network = options.network(**s3)
    patterns = catalogue.compile_patterns(bench)
    machine_name = machine.default_name() if machine_name is None else machine.checked_name(machine_name)
    wanted = {*metrics, *(() if no_counts else USUAL_COUNTS)}
    counts = [metric for metric, described in METRICS.items() if described.is_count and metric in wanted]
    if "instructions" in counts:
        instruction_counter()  # if there is none, say so before any stack is resolved
    snapshots = Snapshots(workspace)
    with cache.in_use(), terminal.display() as display:
        display.doing("resolving the stacks")
        locks = Stacks(snapshots, display.say).select(names)
        display.doing("finding the benchmarks")
        benchmarks = catalogue.discover(workspace.benchmarks, snapshots.fixed_python())
        workloads = catalogue.select(workloads_of(benchmarks), patterns, size)
        with workspace.measuring(display.say):
            for lock in locks:
                if lock.is_snapshot and not snapshots.find(lock.date):
                    snapshots.keep(lock)
            for folder in set(map(workspace.results_of, locks)):
                ResultsFolder(folder).save_benchmarks(benchmarks)
            request = RunRequest(locks, workloads, machine_name, network, force, rounds, samples, counts)
            this_run = Run(workspace, request, display)
            try:
                results = this_run.run()
            except KeyboardInterrupt:
                raise StoppedError(
                    "interrupted; what was recorded is kept, and `run` goes on from there."
                ) from None
    if results:
        click.echo(f"{table(results)}\n\nmachine {machine_name}; {network}; medians")
    for note in notes.on_results(results, counts):
        terminal.say(f"note: {note}")
    problems = [str(error) for error in this_run.unbuilt.values()]
    if failed := sum(result.status == "failed" for result in results):
        problems.append(f"{failed} of {len(results)} results failed; `chunkmark export` has the messages.")
    if problems:
        raise ChunkmarkError(" ".join(problems))
