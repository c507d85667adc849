"""`chunkmark explain`."""

from typing import Any

import click

from chunkmark.cli import options, terminal
from chunkmark.errors import ChunkmarkError, InputError
from chunkmark.explain import explanation
from chunkmark.explain.report import Report
from chunkmark.runner import dry_run
from chunkmark.runner.context import run_context
from chunkmark.workspace import Workspace


@click.command()
@click.argument("before", metavar="STACK")
@click.argument("after", metavar="STACK")
@options.workload_options
@options.with_option
@click.option("--json", "as_json", is_flag=True, help="Print JSON, with every request.")
@click.option("--markdown", is_flag=True, help="Print a report for an issue, with a reproducer.")
@click.pass_obj
def explain(
    workspace: Workspace, /, before: str, after: str, as_json: bool, markdown: bool, **given: Any
) -> None:
    """Show what two stacks do differently: their requests, and the functions they call.

    For STACK, see `chunkmark compare --help`.
    """
    network, selection = options.network(**given), options.selection(**given)
    if as_json and markdown:
        raise InputError("--json and --markdown exclude each other.")
    if not (selection.patterns or selection.has_own):
        raise InputError("say what to explain, with --bench, --file, --script or --dataset.")
    with terminal.display() as display:
        stacks = options.stacks(workspace, display.say, selection, given["extras"])
        old, new = stacks.to_compare(before, after)
        with run_context(workspace, stacks, network, display.step) as context:
            tasks = context.tasks(selection, [old, new])
            if network.url:
                display.say(dry_run.of_calls(context, [old, new], tasks, len(explanation.STEPS)))
            found = list(explanation.explain(context, old, new, tasks))
    report = Report(old, new, found, network, list(stacks.snapshots.requirements.since))
    click.echo(report.json() if as_json else report.markdown() if markdown else report.text())
    if failed := sum(one.problem is not None and one.problem.status == "failed" for one in found):
        raise ChunkmarkError(f"{failed} of {len(found)} workloads failed.")
