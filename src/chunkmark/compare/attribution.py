"""Attributing the steps between two stacks to their culprits.

A step in time is searched for by a count that moved with it, which takes one process for each stack tried.
The time is confirmed only at the end, between the two stacks that differ in the culprits. If it does not
change there, the count led astray, and the search is repeated with the next count, and last by timings.
"""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from chunkmark.compare import wording
from chunkmark.compare.candidates import Candidates
from chunkmark.compare.comparison import IsSettled, compare
from chunkmark.compare.counts import Counts
from chunkmark.compare.culprits import UNUSABLE, CulpritSearch, Narrowed, UnresolvedError
from chunkmark.compare.judges import CountJudge, Judge, PairedJudge
from chunkmark.compare.remedy import find_remedy
from chunkmark.compare.result import Result, Rules
from chunkmark.compare.sampler import Sampler
from chunkmark.errors import InputError
from chunkmark.model.finding import Remedy
from chunkmark.model.lock import Lock
from chunkmark.model.metrics import METRICS
from chunkmark.runner.runner import Side
from chunkmark.runner.tasks import Task
from chunkmark.stacks.environment import BuildError

Ends = tuple[Lock, Lock]

_QUESTIONS = 10  # a finding rests on several comparisons, so each gets this share of the allowed error
_MOST_DEPTH = 3  # how often to look for further culprits within one step
_MOST_GUIDES = 2  # counts to search by, before searching by timings


@dataclass(frozen=True)
class Step:
    result: Result  # of comparing the two ends
    ends: Ends  # the stacks between which it was noticed; a part of a step keeps those of the whole
    origin: Lock | None = None  # for an exact value, the first stack that had the value before the step
    depth: int = 0

    @property
    def task(self) -> Task:
        return self.result.task

    @property
    def direction(self) -> str:
        return "worse" if self.result.log_ratio > 0 else "better"


@dataclass(frozen=True)
class Attributed:
    step: Step
    narrowed: Narrowed
    check: Result  # of comparing the two narrowed stacks
    remedy: Remedy | None


@dataclass(frozen=True)
class Unresolved:
    task: Task
    ends: Ends
    reason: str
    step: Result | None = None  # if the whole step is confirmed, and only its culprit is unknown


class Attribution:
    def __init__(
        self,
        sampler: Sampler,
        candidates: Candidates,
        rules: Rules,
        say: Callable[[str], None],
        report: Callable[[Attributed | Unresolved], None],
    ) -> None:
        self._sampler = sampler
        self._candidates = candidates
        self._rules = replace(rules, questions=_QUESTIONS, budgets=math.inf)
        self._say = say
        self._report = report
        self.counts = Counts(sampler)
        self.screened: list[Result] = []  # each workload's first comparison, whatever its verdict
        self._current: tuple[Task, CulpritSearch] | None = None

    @property
    def range_left(self) -> str | None:
        """Where the search stands, for a message after an interruption."""
        return (
            self._current
            and f"{self._current[0].workload.label} changed within {self._current[1].range_left}"
        )

    def screen(self, ends: Ends, tasks: Sequence[Task], noticed: Ends | None = None) -> list[Result]:
        """The results worth a search: confirmed changes, and likely ones that have a count to search by.

        For a part of a step, `noticed` gives the ends of the whole.
        """
        results = self._compare(ends, tasks, lambda result: self._is_likely(result) or None)
        if not noticed:
            self.screened += results
        for result in results:
            if result.verdict == "skipped":
                self._say(f"{result.task.workload.label} is {result.message}")
            elif noticed and result.estimate and abs(result.log_ratio) < math.log1p(self._rules.threshold):
                continue  # what a culprit leaves over is not worth a word if it looks that small
            elif not self._is_likely(result):
                self._report_if_open(result, ends, noticed or ends)
        return [result for result in results if result.is_change or self._is_likely(result)]

    def _is_likely(self, result: Result) -> bool:
        """Whether a count moved, and the ratio is beyond the threshold by a quarter of its margin."""
        margin = _margin(result) / 4
        return bool(result.moved_counts) and abs(result.log_ratio) - margin > math.log1p(
            self._rules.threshold
        )

    def attribute(self, ends: Ends, steps: Sequence[Step]) -> None:
        """Search for each step's culprits, but first try on it those that another step has led to."""
        pending = list(steps)
        while pending:
            step = pending.pop(0)
            self._say(f"{step.task.workload.label}, {ends[0].name} to {ends[1].name}: looks {step.direction}")
            narrowed = self._search(ends, step)
            # If other packages moved with the culprit, another step could be theirs, and needs its own
            # search.
            if narrowed and pending and len(narrowed.moved) == 1:
                pending = self._share(ends, narrowed, pending)
        self._current = None

    def _search(self, ends: Ends, step: Step) -> Narrowed | None:
        tried: list[Narrowed] = []
        for guide in _guides(step.result):
            with suppress(UnresolvedError):
                narrowed = self._narrow(ends, step.task, CountJudge(self.counts, guide))
                if narrowed not in tried:
                    tried.append(narrowed)
                    if self._accept(ends, step, narrowed, self._check(narrowed, [step.task])[0]):
                        return narrowed
        if not step.result.is_change:
            (result,) = self._compare(ends, [step.task])
            if not result.is_change:
                self._report_if_open(result, ends, step.ends)
                return None
            step = replace(step, result=result)
        try:
            narrowed = self._narrow(ends, step.task, self._judge(ends[0], step.result))
        except UnresolvedError as error:
            self._report(Unresolved(step.task, step.ends, str(error), None if step.depth else step.result))
            return None
        blamed = self._with_earlier_culprits(narrowed, step)
        (check,) = self._check(blamed, [step.task])
        if check.verdict == step.direction:
            self._conclude(ends, step, blamed, check, narrowed)
            return blamed
        if not self._report_if_open(check, (blamed.before, blamed.after), step.ends):
            reason = f"the search led to {blamed.after.name}, but its check came out {check.verdict}."
            self._report(Unresolved(step.task, step.ends, reason))
        return None

    def _judge(self, baseline: Lock, result: Result) -> Judge:
        if METRICS[result.metric].is_count:
            return CountJudge(self.counts, result)
        return PairedJudge(self._sampler, self._rules, baseline, result)

    def _narrow(self, ends: Ends, task: Task, judge: Judge) -> Narrowed:
        search = CulpritSearch(self._candidates, ends, judge, self._say)
        self._current = task, search
        return search.narrow()

    def _with_earlier_culprits(self, narrowed: Narrowed, step: Step) -> Narrowed:
        """A change may also need a release that came months before it, and did nothing by itself."""
        if step.origin:
            judge = self._judge(step.origin, step.result)
            search = CulpritSearch(self._candidates, (step.origin, narrowed.after), judge, self._say)
            with suppress(UnresolvedError):
                if not search.is_enough(narrowed.packages):
                    return search.narrow(likeliest=narrowed.packages)
        return narrowed

    def _share(self, ends: Ends, narrowed: Narrowed, steps: Sequence[Step]) -> list[Step]:
        """Check one step's culprit against other steps, all in the same workers.

        Returns those that remain.
        """
        sides = [Side(narrowed.before), Side(narrowed.after)]
        self.counts.take(sides, {s.task: [guide.metric for guide in _guides(s.result)[:1]] for s in steps}, 1)
        tasks = [step.task for step in steps if not step.origin and self._may_lie_in(narrowed, step)]
        checks = {check.task: check for check in self._check(narrowed, tasks)}
        return [
            s for s in steps if s.task not in checks or not self._accept(ends, s, narrowed, checks[s.task])
        ]

    def _may_lie_in(self, narrowed: Narrowed, step: Step) -> bool:
        """False if the step's count shows that it lies elsewhere."""
        for guide in _guides(step.result)[:1]:
            judge = CountJudge(self.counts, guide)
            try:
                return judge.judge(narrowed.after).has_step and not judge.judge(narrowed.before).has_step
            except UNUSABLE:
                return False
        return True

    def _check(self, narrowed: Narrowed, tasks: Sequence[Task]) -> list[Result]:
        if tasks:
            self._say(f"  checking {narrowed.before.name} against {narrowed.after.name}")
        return self._compare((narrowed.before, narrowed.after), tasks)

    def _accept(self, ends: Ends, step: Step, narrowed: Narrowed, check: Result) -> bool:
        """Conclude if the check confirms a change that is at least a third of the step."""
        if check.verdict != step.direction or check.log_ratio / step.result.log_ratio < 1 / 3:
            return False
        self._conclude(ends, step, narrowed, check, narrowed)
        return True

    def _conclude(self, ends: Ends, step: Step, blamed: Narrowed, check: Result, narrowed: Narrowed) -> None:
        """Report a finding, and then look for whatever part of the step its culprits do not account for."""
        remedy = None
        if check.verdict == "worse":
            judges = [CountJudge(self.counts, guide) for guide in _guides(check)[:1]]
            self._say(f"  looking for a later release of {blamed.packages[0]} without the change")
            remedy = find_remedy(
                self._candidates, blamed, [*judges, self._judge(blamed.before, check)], self._say
            )
        self._report(Attributed(step, blamed, check, remedy))
        if not self._leaves_over(check, step.result):
            return
        for rest in ((ends[0], narrowed.before), (narrowed.after, ends[1])):
            for result in self.screen(rest, [step.task], step.ends) if rest[0].differences(rest[1]) else ():
                if step.depth < _MOST_DEPTH:
                    self.attribute(rest, [Step(result, step.ends, depth=step.depth + 1)])
                else:
                    reason = f"more lies between {rest[0].name} and {rest[1].name}."
                    self._report(Unresolved(step.task, step.ends, reason))

    def _leaves_over(self, part: Result, whole: Result) -> bool:
        """Whether the part and the whole differ by more than noise or, failing that, by a third
        of the whole.
        """
        assert part.estimate and whole.estimate
        if part.estimate.exact and whole.estimate.exact:
            return (part.estimate.before, part.estimate.after) != (
                whole.estimate.before,
                whole.estimate.after,
            )
        gap = abs(part.log_ratio - whole.log_ratio)
        noise = min(_margin(part) + _margin(whole), abs(whole.log_ratio) / 3)
        return gap > max(noise, math.log1p(self._rules.threshold))

    def _compare(
        self, ends: Ends, tasks: Sequence[Task], is_settled: IsSettled | None = None
    ) -> list[Result]:
        try:
            return compare(
                self._sampler, [Side(lock) for lock in ends], tasks, self._rules, self.counts, is_settled
            )
        except (BuildError, InputError) as error:
            return [Result(task, "failed", message=str(error), metric=self._rules.metric) for task in tasks]

    def _report_if_open(self, result: Result, compared: Ends, noticed: Ends) -> bool:
        """Report a comparison that failed or did not settle as unresolved, and return whether it was one."""
        if result.verdict == "failed":
            self._report(Unresolved(result.task, noticed, result.message))
        elif result.verdict == "inconclusive" and (found := result.estimate):
            bounds = f" (from {found.low:.3g} to {found.high:.3g})" if found.low and found.high else ""
            reason = f"{compared[1].name} over {compared[0].name} did not settle in {found.pairs} pairs"
            moved = "".join(f", with {change}" for change in wording.count_changes(result.moved_counts))
            self._report(Unresolved(result.task, noticed, f"{reason}{bounds}{moved}."))
        return result.verdict in ("failed", "inconclusive")


def _margin(result: Result) -> float:
    """Half the width of the interval, as a logarithm."""
    found = result.estimate
    return math.log(found.high / found.low) / 2 if found and found.high and found.low and found.low > 0 else 0


def _guides(result: Result) -> list[Result]:
    """The counts to search by for a step in time. The one whose ratio is most like the time's comes first."""
    counts = [] if METRICS[result.metric].is_count else result.moved_counts
    return sorted(counts, key=lambda count: abs(count.log_ratio - result.log_ratio))[:_MOST_GUIDES]
