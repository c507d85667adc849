"""Finding the workloads that a later stack breaks, and the releases or commits that break them.

A benchmark checks its own result, so wrong values are a failure like any exception, crash or timeout. So is
a new skip, since asv takes any NotImplementedError in a setup for one.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import Protocol

from chunkmark.compare.candidates import Candidates
from chunkmark.compare.culprits import CulpritSearch, Narrowed, UnresolvedError
from chunkmark.compare.judges import BrokenError, Judgement
from chunkmark.model.lock import Lock
from chunkmark.model.outcome import IS_NAN, Outcome
from chunkmark.runner.context import RunContext
from chunkmark.runner.runner import Runner, Side
from chunkmark.runner.tasks import Task
from chunkmark.stacks.environment import BuildError

# After a first failure, the two stacks take turns, and the earlier one must pass in all of them.
_STEADY_TURNS = 2  # if the later stack fails in these first turns, the failure is steady enough to bisect
_MOST_TURNS, _LEAST_FAILURES = 20, 3  # otherwise it must fail so often in so many turns, as a race would
_NEW_SKIP = "it is skipped, as if the stack lacked the feature"


class Caller(Protocol):
    def __call__(self, lock: Lock, tasks: Sequence[Task]) -> Iterator[tuple[Task, Outcome]]:
        """Call each workload once, starting with a new process."""


@dataclass(frozen=True)
class LiveCaller:
    context: RunContext

    def __call__(self, lock: Lock, tasks: Sequence[Task]) -> Iterator[tuple[Task, Outcome]]:
        with closing(Runner(self.context)) as runner:
            for task in tasks:
                try:
                    outcome = runner.burst(Side(lock), task)
                except BuildError as error:  # what does not install has not been seen to fail
                    outcome = Outcome("skipped", message=str(error))
                yield task, outcome


@dataclass(frozen=True)
class Broken:
    task: Task
    message: str
    narrowed: Narrowed | None
    unresolved: str = ""  # why the search named no culprit


def has_failed(outcome: Outcome) -> bool:
    """A skip that names a missing package does not count: that package is just not there for this stack."""
    return outcome.status == "failed" or (outcome.status == "skipped" and outcome.message in ("", IS_NAN))


def _kind(message: str) -> str:
    """The start of a failure's message, such as "TypeError" or "the process ended with signal 11"."""
    return message.partition(":")[0]


@dataclass(frozen=True)
class _FailureJudge:
    """A stack that fails in another way cannot be judged: its packages may simply not fit together."""

    call: Callable[[Lock], Outcome]
    message: str

    def judge(self, lock: Lock) -> Judgement:
        outcome = self.call(lock)
        if outcome.status != "ok" and _kind(outcome.message) != _kind(self.message):
            raise BrokenError(f"the workload {outcome.status} there: {outcome.message}".removesuffix(": "))
        return Judgement(has_failed(outcome), 0, has_failed(outcome), "failures")


class FailureSearch:
    def __init__(
        self, call: Caller, candidates: Candidates, ends: tuple[Lock, Lock], say: Callable[[str], None]
    ) -> None:
        self._call = call
        self._candidates = candidates
        self._ends = ends
        self._say = say
        self._narrowed: list[Narrowed] = []

    def run(self, tasks: Sequence[Task]) -> Iterator[Broken]:
        """Each workload is yielded as soon as it is blamed, since the next one may hang for a long time.

        A workload that fails in the earlier stack too is an old failure, or this machine's, and is left out.
        """
        self._say(f"calling {len(tasks)} workloads in {self._ends[1].name}")
        for task, outcome in self._call(self._ends[1], tasks):
            if has_failed(outcome) and (broken := self.examine(task)):
                yield broken

    def examine(self, task: Task) -> Broken | None:
        """Confirm and blame the failure of a workload that has failed once in the later stack."""
        messages = []
        for turn in range(1, _MOST_TURNS + 1):
            if self._once(task, self._ends[0]).status != "ok":
                return None
            if has_failed(outcome := self._once(task, self._ends[1])):
                messages.append(outcome.message)
            if len(messages) == turn == _STEADY_TURNS:
                return self._blamed(task, messages[0])
        if len(messages) < _LEAST_FAILURES:
            return None
        reason = f"it failed in only {len(messages)} of {_MOST_TURNS} calls, which cannot guide a search."
        return Broken(task, messages[0] or _NEW_SKIP, None, reason)

    def _blamed(self, task: Task, message: str) -> Broken:
        self._say(f"{task.workload.label} fails in {self._ends[1].name}: {message or _NEW_SKIP}")
        try:
            return Broken(task, message or _NEW_SKIP, self._blame(task, message))
        except UnresolvedError as error:
            return Broken(task, message or _NEW_SKIP, None, str(error))

    def _once(self, task: Task, lock: Lock) -> Outcome:
        ((_, outcome),) = self._call(lock, [task])
        return outcome

    def _breaks(self, task: Task, before: Lock, after: Lock) -> bool:
        return self._once(task, before).status == "ok" and has_failed(self._once(task, after))

    def _blame(self, task: Task, message: str) -> Narrowed:
        """One release often breaks many workloads, so the culprits that are known are tried first."""
        for narrowed in self._narrowed:
            if len(narrowed.moved) == 1 and self._breaks(task, narrowed.before, narrowed.after):
                return narrowed
        judge = _FailureJudge(lambda lock: self._once(task, lock), message)
        narrowed = CulpritSearch(self._candidates, self._ends, judge, self._say).narrow()
        if not self._breaks(task, narrowed.before, narrowed.after):
            raise UnresolvedError(f"the search led to {narrowed.after.name}, but its check did not agree.")
        self._narrowed.append(narrowed)
        return narrowed
