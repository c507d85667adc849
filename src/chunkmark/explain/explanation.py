"""Watching one workload in two stacks."""

import math
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any

from chunkmark.explain import functions, reproducers, requests
from chunkmark.explain.functions import Calls, Moved
from chunkmark.explain.requests import Request
from chunkmark.model.lock import Lock
from chunkmark.model.outcome import Outcome, Status
from chunkmark.runner.context import RunContext
from chunkmark.runner.counting import SLOWDOWN
from chunkmark.runner.runner import NoValueError, Runner, Side
from chunkmark.runner.tasks import Task

GUEST = "explaining"
STEPS = ("warm_up", "requests", "functions", "functions")  # two counts show which functions are steady


@dataclass
class Trace:
    """What a workload did in one stack."""

    status: Status = "ok"
    message: str = ""
    requests: list[Request] = field(default_factory=list)
    is_partial: bool = False  # it also talks to a server that is not behind the proxy, such as Dask's
    calls: list[Calls] = field(default_factory=list)
    missing: dict[str, str] = field(default_factory=dict)  # why there are no "requests" or "functions"


@dataclass(frozen=True)
class Explanation:
    task: Task
    before: Trace
    after: Trace
    reproducer: str | None = None

    @property
    def problem(self) -> Trace | None:
        """A trace that was skipped or has failed, in which case there is nothing to compare."""
        traces = (self.before, self.after)
        return next((t for status in ("failed", "skipped") for t in traces if t.status == status), None)

    @property
    def missing(self) -> dict[str, str]:
        return self.before.missing | self.after.missing

    @cached_property
    def functions(self) -> list[Moved]:
        if self.problem or "functions" in self.missing:
            return []
        return functions.moved(self.before.calls, self.after.calls)


def explain(
    context: RunContext, before: Lock, after: Lock, tasks: Sequence[Task], most_seconds: float = math.inf
) -> Iterator[Explanation]:
    """One worker runs at a time, so the run's own proxy, with the user's network, sees only its requests.

    A workload fails if one of its calls takes longer than `most_seconds`.
    """
    sides = [Side(lock, {"PYTHONHASHSEED": "0"}, slot) for slot, lock in enumerate((before, after))]
    with closing(Runner(context, GUEST)) as runner:
        for number, task in enumerate(tasks, 1):
            context.progress(f"{number}/{len(tasks)}: {task.workload.label}")
            old, new = (
                runner.patiently(partial(trace, runner, side, task, STEPS, most_seconds)) for side in sides
            )
            script = None
            if task.source.is_catalogue and "skipped" not in (old.status, new.status):
                script = reproducers.script(task.workload, before, after)
            yield Explanation(task, old, new, script)


def trace(
    runner: Runner, side: Side, task: Task, steps: Sequence[str] = STEPS, most_seconds: float = math.inf
) -> Trace:
    """Each step is one call of the workload, between its setup and its teardown."""
    found = Trace()

    def ask(step: str) -> dict[str, Any]:
        answer = runner.ask(side, task, {"do": step}, min(task.workload.timeout * SLOWDOWN, most_seconds))
        if answer.get("skipped"):
            raise NoValueError(side.lock, Outcome("skipped"))
        return answer

    try:
        for step in (step for step in steps if step not in found.missing):
            answer = ask(step)
            if "missing" in answer and step != "warm_up":
                found.missing[step] = answer["missing"]
            elif step == "requests":
                found.requests = requests.from_log(answer["log"], answer["root"], answer["nodes"])
                found.is_partial = answer["is_partial"]
            elif step == "functions":
                found.calls.append({(name, file): count for name, file, count in answer["functions"]})
    except NoValueError as error:
        return Trace(error.outcome.status, str(error))
    return found
