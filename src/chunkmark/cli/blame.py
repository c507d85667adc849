"""`chunkmark blame`."""

import json
from typing import Any

import click

from chunkmark.cli import options, terminal
from chunkmark.compare import blame_report
from chunkmark.compare.blame import Blame
from chunkmark.compare.ranges import stacks_of
from chunkmark.errors import StoppedError
from chunkmark.explain.summary import summaries
from chunkmark.model.metrics import METRICS
from chunkmark.render.markdown import code
from chunkmark.runner import dry_run, machine
from chunkmark.runner.context import run_context
from chunkmark.runner.tasks import notes
from chunkmark.workspace import Workspace


@click.command()
@click.argument("text", metavar="RANGE")
@options.workload_options
@options.with_option
@options.verdict_options
@click.option("--repo", metavar="PATH_OR_URL", help="Take RANGE as two revisions of this repository.")
@click.option("--top", type=click.IntRange(1), metavar="N", help="Follow up only the N largest steps.")
@click.pass_obj
def blame(workspace: Workspace, /, text: str, repo: str | None, top: int | None, **given: Any) -> None:
    """Find the releases or commits that changed workloads.

    RANGE is STACK..STACK; for STACK, see `chunkmark compare --help`.
    """
    network, selection, rules = options.network(**given), options.selection(**given), options.rules(**given)
    with terminal.display() as display:
        stacks = options.stacks(workspace, display.say, selection, given["extras"])
        display.doing("resolving the stacks")
        locks = stacks_of(stacks, text, repo)
        workspace.root.mkdir(exist_ok=True)  # so that it is locked
        with run_context(workspace, stacks, network, display.step) as context:
            search = Blame(context, locks, rules, display.say, summaries)
            ends, timed = [locks[0], locks[-1]], not METRICS[rules.metric].is_count
            tasks = context.tasks(selection, ends)
            if network.url:
                cost = dry_run.of_comparison(context, ends, tasks, timed=timed)
                display.say(f"{cost} The search makes several such comparisons for each step that it finds.")
            try:
                search.run(tasks, top)
            except KeyboardInterrupt:
                left = f"{search.range_left}. " if search.range_left else ""
                raise StoppedError(f"interrupted: {left}The same command goes on from there.") from None
    remarks = notes(tasks)
    if given["as_json"]:
        found = [finding.as_dict() for finding in search.findings]
        data = {"findings": found, "unresolved": search.unresolved, "notes": remarks}
        click.echo(json.dumps(data, indent=1))
    elif given["markdown"]:
        text = blame_report.blame_markdown(search.findings, search.unresolved, machine.in_words(network))
        click.echo("\n\n".join([text, *map(code, remarks)]))
    else:
        click.echo("\n\n".join([blame_report.blame_text(search.findings, search.unresolved), *remarks]))
