"""Explanations in the short form that `blame` stores with its findings."""

from collections.abc import Collection, Iterator, Sequence

from chunkmark.explain import request_diff
from chunkmark.explain.explanation import Explanation, explain
from chunkmark.explain.functions import Moved
from chunkmark.explain.report import printable
from chunkmark.model.explanation import (
    MOST_CHARACTERS,
    MOST_FUNCTIONS,
    MOST_LINES,
    ChangedRequests,
    ExplanationSummary,
    MovedFunction,
)
from chunkmark.model.lock import Lock
from chunkmark.runner.context import RunContext
from chunkmark.runner.tasks import Task

_MOST_SECONDS = 60  # for one watched call with its setup, so that a long workload does not hold up a search
_FROM_ANY_PACKAGE = 4


def summaries(
    context: RunContext, before: Lock, after: Lock, tasks: Sequence[Task]
) -> Iterator[tuple[Task, ExplanationSummary]]:
    """Leaves out the tasks of which nothing can be said."""
    tracked = list(context.stacks.snapshots.requirements.since)
    for one in explain(context, before, after, tasks, _MOST_SECONDS):
        if summary := summarize(one, tracked):
            yield one.task, summary


def summarize(one: Explanation, tracked: Collection[str]) -> ExplanationSummary | None:
    """`tracked` are the packages of the Zarr stack, as opposed to their dependencies."""
    if one.problem:
        return None
    old, new = one.before.requests, one.after.requests
    requests = functions = None
    if "requests" not in one.missing and (old or new):
        requests = ChangedRequests(
            before=_short(request_diff.tally(old)),
            after=_short(request_diff.tally(new)),
            changes=list(map(_short, request_diff.headlines(old, new)[:MOST_LINES])),
        )
    if "functions" not in one.missing:
        functions = [
            MovedFunction(name=_short(f.name), file=_short(f.file), before=f.before, after=f.after)
            for f in _most_telling(one.functions, tracked)
        ]
    if requests is None and functions is None:
        return None
    return ExplanationSummary(requests=requests, functions=functions)


def _most_telling(moved: Sequence[Moved], tracked: Collection[str]) -> list[Moved]:
    """The four that moved most, and then the Zarr stack's own before any others, all in their given order.

    The ten that moved most are often all asyncio's, which does not tell a maintainer where to look.
    """
    ranks = sorted(
        range(len(moved)), key=lambda rank: rank >= _FROM_ANY_PACKAGE and moved[rank].package not in tracked
    )
    return [moved[rank] for rank in sorted(ranks[:MOST_FUNCTIONS])]


def _short(text: str) -> str:
    text = printable(text)
    return text if len(text) <= MOST_CHARACTERS else f"{text[: MOST_CHARACTERS - 3]}..."
