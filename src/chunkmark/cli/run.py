"""`chunkmark run`."""

from contextlib import ExitStack
from typing import Any

import click

from chunkmark.cli import options, terminal
from chunkmark.cli.table import table
from chunkmark.errors import ChunkmarkError, InputError, StoppedError
from chunkmark.history import notes, prepare
from chunkmark.history.run import Run, RunRequest
from chunkmark.model.metrics import METRICS, USUAL_COUNTS, Metric
from chunkmark.model.workload import workloads_of
from chunkmark.runner import catalogue, machine
from chunkmark.runner.context import run_context
from chunkmark.runner.instructions import instruction_counter
from chunkmark.runner.tasks import notes as source_notes
from chunkmark.system import cache
from chunkmark.workspace import Workspace


@click.command()
@click.argument("names", metavar="[DATES | STACK]...", nargs=-1)
@options.workload_options
@options.with_option
@click.option("--machine", "machine_name", metavar="NAME", help="Record under this name, not the host's.")
@click.option("--force", is_flag=True, help="Measure again what is already recorded.")
@click.option("--rounds", type=click.IntRange(1, 100), help="Rounds of each timing, in place of its own.")
@click.option("--samples", type=click.IntRange(1, 1000), help="Samples a round, in place of its own.")
@click.option(
    "--spare-rounds",
    type=click.IntRange(0, 100),
    default=0,
    help="Up to so many more rounds for a timing during which the machine was slow.",
)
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
    machine_name: str | None,
    force: bool,
    rounds: int | None,
    samples: int | None,
    spare_rounds: int,
    metrics: tuple[Metric, ...],
    no_counts: bool,
    **given: Any,
) -> None:
    """Measure what is not yet recorded.

    DATES is 2025-06-01, 2025-06 or a range such as 2025-01..2025-06; the default is every month.
    For STACK, see `chunkmark compare --help`. In a checkout, the curves of your own workloads and those
    with extra packages go to results-own/.
    """
    network, selection = options.network(**given), options.selection(**given)
    if spare_rounds and network.url:
        raise InputError("--spare-rounds would make the cost in your bucket unknown: use --rounds instead.")
    machine_name = machine.default_name() if machine_name is None else machine.checked_name(machine_name)
    wanted = {*metrics, *(() if no_counts else USUAL_COUNTS)}
    counts = [metric for metric, described in METRICS.items() if described.is_count and metric in wanted]
    if "instructions" in counts:
        instruction_counter()  # if there is none, say so before any stack is resolved
    with cache.in_use(), terminal.display() as display, ExitStack() as held:
        display.doing("resolving the stacks")
        stacks = options.stacks(workspace, display.say, selection, given["extras"])
        locks, extras = stacks.select(names), tuple(sorted(map(str, stacks.extras)))
        display.doing("finding the benchmarks")
        target, context, tasks = workspace, None, []
        if selection.has_own or extras:
            target = workspace.own
            workspace.root.mkdir(exist_ok=True)  # so that it is locked
            context = held.enter_context(run_context(workspace, stacks, network, display.step))
            tasks = prepare.list_tasks(target, locks, prepare.own_tasks(context, selection, locks))
            workloads = [task.workload for task in tasks]
        else:
            benchmarks = catalogue.discover(workspace.benchmarks, stacks.snapshots.fixed_python())
            workloads = catalogue.select(workloads_of(benchmarks), selection.patterns, selection.size)
            held.enter_context(workspace.measuring(display.say))
            prepare.list_catalogue(workspace, locks, benchmarks, workloads)
        prepare.keep_snapshots(target, locks)
        sources = {task.workload.label: task.source for task in tasks}
        request = RunRequest(
            locks,
            workloads,
            machine_name,
            network,
            force,
            rounds,
            samples,
            counts,
            extras,
            sources,
            spare_rounds,
        )
        this_run = Run(target, request, display, context)
        try:
            results = this_run.run()
        except KeyboardInterrupt:
            raise StoppedError(
                "interrupted; what was recorded is kept, and `run` goes on from there."
            ) from None
    if results:
        click.echo(f"{table(results)}\n\nmachine {machine_name}; {network}; medians")
    if target != workspace:
        terminal.say(f"note: these results are your own, so they are in {target.root}, which git ignores.")
    for note in [*source_notes(tasks), *notes.on_results(results, counts)]:
        terminal.say(f"note: {note}")
    problems = [str(error) for error in this_run.unbuilt.values()]
    if failed := sum(result.status == "failed" for result in results):
        problems.append(f"{failed} of {len(results)} results failed; `chunkmark export` has the messages.")
    if problems:
        raise ChunkmarkError(" ".join(problems))
