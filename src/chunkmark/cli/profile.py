"""`chunkmark profile`."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from chunkmark.cli import options, terminal
from chunkmark.errors import ChunkmarkError, InputError
from chunkmark.model.lock import Lock
from chunkmark.profiling import flame, spy
from chunkmark.profiling import profile as profiles
from chunkmark.runner import dry_run
from chunkmark.runner.context import RunContext, run_context
from chunkmark.runner.runner import NoValueError
from chunkmark.runner.tasks import Task, notes
from chunkmark.system.files import write_whole
from chunkmark.workspace import Workspace


@click.command()
@click.argument("first", metavar="STACK")
@click.argument("second", metavar="[STACK]", required=False)
@options.workload_options
@options.with_option
@click.option("--seconds", type=options.Positive(), default=5.0, help="How long to record each workload.")
@click.pass_obj
def profile(workspace: Workspace, /, first: str, second: str | None, seconds: float, **given: Any) -> None:
    """Show where workloads spend their time or, with two stacks, where it moved.

    Flame graphs go to html/profiles/. For STACK, see `chunkmark compare --help`.
    """
    network, selection = options.network(**given), options.selection(**given)
    if not (selection.patterns or selection.has_own):
        raise InputError("say what to profile, with --bench, --file, --script or --dataset.")
    blocks, failures = [], []
    with terminal.display() as display:
        stacks = options.stacks(workspace, display.say, selection, given["extras"])
        locks = stacks.to_compare(*(name for name in (first, second) if name is not None))
        with run_context(workspace, stacks, network, display.step) as context:
            tasks = context.tasks(selection, locks)
            if network.url:  # a call warms up, and a second recording of half the length finds native frames
                display.say(dry_run.of_calls(context, locks, tasks, 1, 1.5 * seconds))
            for task in tasks:
                try:
                    blocks.append(_report(context, locks, task, seconds))
                except NoValueError as missing:
                    blocks.append(f"{task.workload.label} {missing}")
                    failures += [task] * (missing.outcome.status == "failed")
    click.echo("\n\n".join([*blocks, *notes(tasks), "Times are for a call, and summed over threads."]))
    if failures:
        raise ChunkmarkError(f"{len(failures)} of {len(tasks)} workloads failed.")


def _report(context: RunContext, locks: Sequence[Lock], task: Task, seconds: float) -> str:
    label, found, lines = task.workload.label, [], []
    for lock in locks:
        context.progress(f"recording {label} in {lock.name}")
        found.append(spy.record(context, lock, task, seconds))
        if not found[-1].stacks:
            return f"{label} is too brief beside its setup to be caught in {lock.name}: raise --seconds."
        path = context.workspace.html / "profiles" / _file_name(label, lock)
        write_whole(path, flame.svg(found[-1], f"{label} in {lock.name}"))
        lines.append(f"flame graph: {path}")
    return "\n".join([label, profiles.table([lock.name for lock in locks], found), *lines])


def _file_name(label: str, lock: Lock) -> Path:
    words = "-".join(re.findall(r"[\w.]+", label))[:150]
    return Path(f"{words}-{lock.name if lock.is_snapshot else lock.identity[:8]}.svg")
