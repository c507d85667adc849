"""What an issue says about each kind of regression, as Markdown.

People run the scripts and commands in an issue, so these are rendered here from checked values. Free text
from a job appears only as code, where it can mention nobody and link to nothing.
"""

import math
import re
import shlex
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import date
from pathlib import Path

from chunkmark.compare import blame_report
from chunkmark.discover.discovery import reproducer_of
from chunkmark.discover.hits import FAILURES
from chunkmark.discover.probe import LAYERS
from chunkmark.discover.report import facts
from chunkmark.explain import reproducers
from chunkmark.model.explanation import ExplanationSummary
from chunkmark.model.lock import Commit, Lock
from chunkmark.model.workload import Workload
from chunkmark.nightly.cells import BrokenCell
from chunkmark.nightly.outputs import ComparisonOutput, DiscoveryOutput, Failure
from chunkmark.nightly.regressions import Regression
from chunkmark.render import packages
from chunkmark.render.columns import columns
from chunkmark.render.markdown import code, fenced, folded
from chunkmark.render.units import human
from chunkmark.stacks import dates

_WRONG_VALUES = ("WrongResultError", "AssertionError")  # what the check of a benchmark raises
_MOST_CELLS = 3  # shown for one writer and reader

Pins = Mapping[str, Mapping[str, str]]  # by a stack's name


def of_comparison(
    output: ComparisonOutput, baseline: date, workloads: Iterable[Workload]
) -> Iterator[Regression]:
    by_label = {workload.label: workload for workload in workloads}
    for failure in output.failures:
        workload, is_wrong = by_label[failure.workload], failure.message.startswith(_WRONG_VALUES)
        title = "A script that does the same work, but checks no values" if is_wrong else "Reproducer"
        yield Regression(
            failure.workload,
            failure_text(failure, workload),
            failure.culprits,
            failure.follows,
            is_failure=True,
            size=math.inf if is_wrong else 1,  # wrong values come first
            details=_reproducer(workload, failure.stacks, output.pins, title),
        )
    for found in (found for found in output.findings if found.verdict == "worse"):
        script = _reproducer(by_label[found.workload], found.stacks, output.pins)
        yield Regression(
            found.workload,
            blame_report.blame_markdown([found], [], f"{found.cores} cores of {found.cpu}"),
            found.culprits,
            found.follows,
            size=found.ratio or math.inf,
            details=[*_explanation(found.explanation), *script],
        )
    for entry in output.unblamed:
        workload = by_label[entry.workload]
        before, after = (human(value, workload.unit) for value in entry.values)
        yield Regression(
            entry.workload,
            f"### {code(entry.workload)} got worse\n\n{before} -> {after}, in two comparisons. "
            f"No culprit was found: {code(entry.reason)}\n\n"
            f"    {_comparison(workload, str(baseline), entry.after)}",
            details=_reproducer(workload, [str(baseline), entry.after], output.pins),
        )


def failure_text(failure: Failure, workload: Workload) -> str:
    cause = packages.in_words(failure.culprits, " with ")
    heading = f"### {code(failure.workload)} fails" + (f" with {code(cause)}" if failure.culprits else "")
    unresolved = "" if failure.culprits else f" No culprit was found: {code(failure.unresolved)}"
    return (
        f"{heading}\n\n{code(failure.message)}\n\n"
        f"It ran in {code(failure.before)} and failed in {code(failure.after)}, in repeated turns."
        f"{unresolved} To check it with Chunkmark:\n\n    {_comparison(workload, *failure.stacks)}"
    )


def of_discoveries(output: DiscoveryOutput) -> Iterator[Regression]:
    """A change in CPU time for which the search found no culprit is left out, as it may well be noise."""
    for found in output.discoveries:
        locks = [_lock(name, output.pins) for name in (found.before, found.after)]
        command = ["chunkmark", "discover", found.before, found.after, "--probes", str(found.probes)]
        if tuple(found.layers) != LAYERS:
            command += [word for layer in found.layers for word in ("--layer", layer)]
        for change in found.changes:
            if change.verdict == "better" or (change.metric == "cpu-time" and not change.culprits):
                continue
            lines = "\n".join(f"- {name}: {code(fact)}" for name, fact in facts(change))
            releases = (output.follows.get(culprit.after or "") for culprit in change.culprits)
            yield Regression(
                change.title,
                f"### {change.title}\n\n{lines}\n\nA generated workload shows this. "
                f"To check it with Chunkmark:\n\n    {shlex.join(command)}",
                change.culprits,
                next(filter(None, releases), None),
                is_failure=change.metric in FAILURES,
                size=1 if change.metric == "error" else change.ratio or math.inf,
                details=[folded("Reproducer", fenced(reproducer_of(change, locks), "python"))],
            )


def of_cells(broken: Iterable[BrokenCell]) -> Iterator[Regression]:
    groups = defaultdict(list)
    for cell, culprits in broken:
        groups[f"{cell.reader.name} reading {cell.writer.name}", culprits].append(cell)
    for (subject, culprits), group in groups.items():
        group.sort(key=lambda cell: cell.outcome.status != "wrong")
        blocks = [
            f"### {code(subject)} fails with {code(packages.in_words(culprits, ' with '))}",
            f"Conformance cases that have newly gone wrong: {len(group)}. "
            "The releases named are all that changed since the run before; they were not bisected.",
        ]
        for cell in group[:_MOST_CELLS]:
            what = (
                "Wrong values" if cell.outcome.status == "wrong" else f"An error in the {cell.outcome.stage}"
            )
            blocks += [f"{what}: {code(cell.outcome.detail or 'no message')}", f"    {cell.command}"]
        yield Regression(subject, "\n\n".join(blocks), culprits, is_failure=True)


def _comparison(workload: Workload, before: str, after: str) -> str:
    size = [] if workload.size == "small" else ["--size", workload.size]
    return shlex.join(["chunkmark", "compare", before, after, *size, "--bench", workload.pattern])


def _lock(name: str, pins: Pins) -> Lock:
    """Enough of a stack for a script's header, from its checked name. Nothing is resolved or built."""
    day, _, changes = name.partition("+")
    source = re.search(r"\+git:(.+)@([0-9a-f]{12})", name)
    commit = Commit("zarr", source[1], source[2], wheel=Path()) if source else None
    return Lock(dates.parse(day), pins[name], label=name if changes else "", commit=commit)


def _reproducer(
    workload: Workload, stacks: Sequence[str], pins: Pins, title: str = "Reproducer"
) -> list[str]:
    if not pins.keys() >= set(stacks):
        return []
    script = reproducers.script(workload, _lock(stacks[0], pins), _lock(stacks[1], pins))
    return [folded(title, fenced(script, "python"))] if script else []


def _explanation(summary: ExplanationSummary | None) -> list[str]:
    blocks = []
    if summary and (requests := summary.requests) and requests.changes:
        blocks.append("\n".join([f"Requests: {requests.before} -> {requests.after}", *requests.changes]))
    if summary and summary.functions:
        rows = [(f"{f.before:,}", f"{f.after:,}", f.name, f.file) for f in summary.functions]
        blocks.append(columns([("calls before", "after", "function", "file"), *rows], to_the_right=(0, 1)))
    return [folded("What it does differently", fenced("\n\n".join(blocks), "text"))] if blocks else []
