"""The jobs that compare the catalogue in two stacks: first for failures, and then for changes."""

import json
import math
from collections.abc import Callable, Mapping, Sequence
from datetime import date
from typing import Any

from packaging.version import Version

from chunkmark.compare import blame_report
from chunkmark.compare.blame import Blame
from chunkmark.compare.candidates import IndexCandidates
from chunkmark.compare.comparison import compare
from chunkmark.compare.report import Comparison
from chunkmark.compare.result import Rules
from chunkmark.compare.sampler import LiveSampler
from chunkmark.errors import InputError
from chunkmark.explain.summary import summaries
from chunkmark.model.finding import Finding
from chunkmark.model.lock import Lock
from chunkmark.nightly import sections
from chunkmark.nightly.failures import Broken, FailureSearch, LiveCaller
from chunkmark.nightly.outputs import (
    CheckedCulprit,
    CheckedFinding,
    ComparisonOutput,
    Failure,
    Follows,
    UnblamedRegression,
    one_line,
)
from chunkmark.render.markdown import folded
from chunkmark.runner import machine
from chunkmark.runner.context import RunContext
from chunkmark.runner.runner import Side
from chunkmark.runner.tasks import Task
from chunkmark.stacks import index
from chunkmark.stacks.names import Stacks


def refuse_stale(head: Lock, day: date, baseline: Lock) -> None:
    """A branch whose last commit, of that day, is behind the baseline would report its gains as regressions.

    The version alone does not tell, since a release may be tagged on another branch.
    """
    release = baseline.pins["zarr"]
    if Version(head.pins["zarr"]) < Version(release) and day < index.uploaded("zarr", release).date():
        raise InputError(
            f"the branch ends on {day}, before the baseline's zarr {release} came out: "
            "bring its repository up to date, with its tags."
        )


def run(
    context: RunContext,
    ends: tuple[Lock, Lock],
    tasks: Sequence[Task],
    follows: Follows,
    put: Callable[[ComparisonOutput], None],
) -> str:
    """Returns a summary in Markdown. Workloads of the size `full` are only looked at for failures."""
    search = Blame(context, ends, Rules(), explainer=summaries)
    failures: list[Failure] = []
    unblamed: list[UnblamedRegression] = []
    try:
        calls = FailureSearch(LiveCaller(context), IndexCandidates(context.stacks), ends, context.progress)
        failures.extend(_failure(context, broken, ends, follows) for broken in calls.run(tasks))
        failed = {failure.workload for failure in failures}
        if left := [t for t in tasks if t.workload.size == "small" and t.workload.label not in failed]:
            search.run(left)
            late = filter(None, map(calls.examine, _failed_while_compared(search, left, ends[1])))
            failures.extend(_failure(context, broken, ends, follows) for broken in late)
            unblamed = _confirmed_again(context, search, ends)
    finally:  # a job that runs out of time still hands over what it has found
        found = [_checked(finding, follows) for finding in search.findings]
        names = {name for one in found for name in one.stacks}
        names |= {name for one in failures for name in one.stacks}
        pins = {lock.name: dict(lock.pins) for lock in (*ends, *map(context.stacks.get, sorted(names)))}
        put(ComparisonOutput(findings=found, unblamed=unblamed, failures=failures, pins=pins))
    workloads = {task.workload.label: task.workload for task in tasks}
    conditions = machine.in_words(context.network)
    comparison = Comparison(*ends, search.screened, Rules.threshold, conditions, context.stacks.tracked)
    failure_texts = [sections.failure_text(failure, workloads[failure.workload]) for failure in failures]
    return summary(len(tasks), failure_texts, search.findings, search.unresolved, comparison, len(unblamed))


def summary(
    called: int,
    failure_texts: Sequence[str],
    found: Sequence[Finding],
    unresolved: Sequence[Mapping[str, Any]],
    comparison: Comparison,
    unblamed: int = 0,
) -> str:
    """What needs attention comes first, and the table of all compared workloads is folded away.

    On a noisy runner, many timings do not settle. Unless a count moved too, only the table lists them.
    """
    noisy = {
        result.task.workload.label
        for result in comparison.results
        if result.verdict == "inconclusive" and not result.moved_counts
    }
    left = [entry for entry in unresolved if entry["workload"] not in noisy]
    opening = (
        f"New failures: {len(failure_texts)} of {called} workloads. "
        f"Findings: {len(found)} in the {len(comparison.results)} that were compared."
    )
    if unblamed:
        opening += f" Confirmed regressions without a culprit: {unblamed}."
    if noisy:
        opening += f" The table gives the intervals of the {len(noisy)} that did not settle."
    blocks = [opening, *failure_texts]
    if found or left:
        blocks.append(blame_report.blame_markdown(found, left, comparison.conditions))
    if comparison.results:
        blocks.append(folded("All compared workloads", comparison.markdown()))
    return "\n\n".join(blocks)


def _failed_while_compared(search: Blame, tasks: Sequence[Task], later: Lock) -> list[Task]:
    """A comparison makes many calls, so it can meet a rare failure that the first call missed."""
    start = f"failed in {later.name}:"
    labels = {one["workload"] for one in search.unresolved if one["reason"].startswith(start)}
    return [task for task in tasks if task.workload.label in labels]


def without_culprit(stacks: Stacks, task: Task, ends: tuple[Lock, Lock], unresolved: str) -> str:
    """Why no culprit was found. It names the overlays that differ, which no stack's name shows."""
    needed = [task.needs.packages] if unresolved and task.needs.packages else []
    changes = ", ".join(stacks.overlay_changes(*ends, needed))
    return one_line(f"these packages on top differ too: {changes}; {unresolved}" if changes else unresolved)


def _failure(context: RunContext, broken: Broken, ends: tuple[Lock, Lock], follows: Follows) -> Failure:
    narrowed = broken.narrowed
    before, after = (narrowed.before, narrowed.after) if narrowed else ends
    culprits = narrowed.culprits if narrowed else []
    return Failure(
        workload=broken.task.workload.label,
        message=one_line(broken.message),
        before=before.name,
        after=after.name,
        culprits=[CheckedCulprit(**culprit.model_dump()) for culprit in culprits],
        unresolved=without_culprit(context.stacks, broken.task, ends, broken.unresolved),
        follows=follows(culprits),
    )


def _checked(finding: Finding, follows: Follows) -> CheckedFinding:
    fields = finding.as_dict() | {"follows": follows(finding.culprits)}
    return CheckedFinding.model_validate_json(json.dumps(fields))


def _confirmed_again(context: RunContext, search: Blame, ends: tuple[Lock, Lock]) -> list[UnblamedRegression]:
    """The regressions without a culprit that a second comparison confirms.

    A finding has already passed two comparisons. With only one, chance would open an issue every few nights.
    """
    reasons = {step.task: reason for step, reason in search.unblamed if step.verdict == "worse"}
    results = compare(
        LiveSampler(context), list(map(Side, ends)), list(reasons), Rules(questions=10, budgets=math.inf)
    )
    return [
        UnblamedRegression(
            workload=result.task.workload.label,
            after=ends[1].name,
            values=(result.estimate.before, result.estimate.after),
            reason=without_culprit(context.stacks, result.task, ends, reasons[result.task]),
        )
        for result in results
        if result.verdict == "worse" and result.estimate
    ]
