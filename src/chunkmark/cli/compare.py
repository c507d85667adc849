"""`chunkmark compare`."""

from typing import Any

import click

from chunkmark.cli import options, terminal
from chunkmark.compare import comparison as comparing
from chunkmark.compare import duration
from chunkmark.compare.counts import Counts
from chunkmark.compare.report import Comparison
from chunkmark.compare.sampler import LiveSampler
from chunkmark.errors import ChunkmarkError
from chunkmark.model.metrics import METRICS
from chunkmark.results.timings import ResultsFolder
from chunkmark.runner import dry_run, machine
from chunkmark.runner.context import run_context
from chunkmark.runner.runner import Side
from chunkmark.workspace import Workspace


@click.command()
@click.argument("before", metavar="STACK")
@click.argument("after", metavar="STACK")
@options.workload_options
@options.with_option
@options.verdict_options
@click.option("--check", is_flag=True, help="Exit with status 1 if a workload got worse.")
@click.pass_obj
def compare(workspace: Workspace, /, before: str, after: str, check: bool, **given: Any) -> None:
    """Say whether workloads really differ between two stacks.

    A STACK is a date (2025-06), a release (zarr==3.0.3), a working tree (dir:PATH), a commit
    (git:PATH_OR_URL@REV) or a file of yours; `chunkmark stack --help` has every form.
    """
    network, selection, rules = options.network(**given), options.selection(**given), options.rules(**given)
    with terminal.display() as display:
        stacks = options.stacks(workspace, display.say, selection, given["extras"])
        display.doing("resolving the stacks")
        locks = stacks.to_compare(before, after)
        with run_context(workspace, stacks, network, display.step) as context:
            display.doing("preparing the stacks")
            tasks = context.tasks(selection, locks)
            for lock in locks:
                context.python(lock)
            if len(tasks) >= duration.FEWEST_WORKLOADS:
                display.say(
                    duration.expected(tasks, ResultsFolder(workspace.suite / "results").read(), rules)
                )
            if network.url:
                timed = not METRICS[rules.metric].is_count
                display.say(dry_run.of_comparison(context, locks, tasks, timed=timed))
            display.doing("measuring")
            sampler = LiveSampler(context)
            results = comparing.compare(
                sampler, [Side(lock) for lock in locks], tasks, rules, Counts(sampler)
            )
    report = Comparison(
        locks[0], locks[1], results, rules.threshold, machine.in_words(network), stacks.tracked
    )
    click.echo(
        report.json() if given["as_json"] else report.markdown() if given["markdown"] else report.text()
    )
    for word in ("failed", "worse") if check else ("failed",):
        if count := sum(result.verdict == word for result in results):
            raise ChunkmarkError(f"{count} of {len(results)} workloads {word.replace('worse', 'got worse')}.")
