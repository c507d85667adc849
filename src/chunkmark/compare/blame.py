"""Over a range of stacks: suspect the steps, confirm them, and store each one's culprits."""

import math
import shlex
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from typing import Any

from chunkmark.compare.candidates import IndexCandidates
from chunkmark.compare.comparison import Result, Rules, compare
from chunkmark.compare.culprits import CulpritSearch, Narrowed, UnresolvedError
from chunkmark.compare.curves import recorded_curves, survey
from chunkmark.compare.judges import PairedJudge
from chunkmark.compare.sampler import LiveSampler
from chunkmark.errors import InputError
from chunkmark.model.finding import Finding, PackageChange
from chunkmark.model.lock import Lock
from chunkmark.model.network import Network
from chunkmark.results import findings
from chunkmark.results.timings import ResultsFolder
from chunkmark.runner import machine
from chunkmark.runner.context import RunContext
from chunkmark.runner.runner import Side
from chunkmark.runner.tasks import Task
from chunkmark.stacks import dates, names
from chunkmark.stacks.environment import BuildError
from chunkmark.stacks.names import Stacks
from chunkmark.stats import steps
from chunkmark.stats.verdict import Estimate

Ends = tuple[Lock, Lock]

_QUESTIONS = 10  # a finding rests on several comparisons, so each gets this share of the allowed error
_MOST_DEPTH = 3  # of looking for further culprits within one step


def stacks_of(stacks: Stacks, text: str, repository: str | None) -> list[Lock]:
    """A range's ends and, between two snapshots, every month. Two revisions share the first's snapshot."""
    sides = names.ends(text)
    if not sides or (repository and not all(sides)):
        example = "v3.1.3..main" if repository else "2025-01..2025-06"
        raise InputError(f"{text!r} is no range: write two ends, as in {example}.")
    if repository:
        start, end = map(stacks.repository(repository).hash, sides)
        stacks.repository(repository).between(start, end)  # refuses a reversed range
        day = stacks.repository(repository).date(start)
        first, last = (stacks.get(f"{day}+git:{repository}@{commit[:12]}") for commit in (start, end))
    else:
        first = stacks.get(sides[0] or str(dates.FIRST))
        last = stacks.get(sides[1] or str(dates.today().replace(day=1)))
    if first.contents == last.contents:
        raise InputError(f"both ends of {text} are the same stack.")
    if not (first.is_snapshot and last.is_snapshot):
        return [first, last]
    if first.date > last.date:
        raise InputError(f"the range {first.date}..{last.date} is reversed: write {last.date}..{first.date}.")
    inner = (day for day in dates.months(first.date, last.date) if first.date < day < last.date)
    return [first, *map(stacks.snapshot, inner), last]


@dataclass(frozen=True)
class _Suspect:
    task: Task
    places: tuple[int, int]
    size: float = 0.0
    origin: Lock | None = None  # of a count: the first stack with its value before the step, if earlier


class Blame:
    def __init__(self, context: RunContext, locks: Sequence[Lock], rules: Rules) -> None:
        self._context = context
        self._sampler = LiveSampler(context)
        self._locks = locks
        self._rules = replace(rules, questions=_QUESTIONS)
        self.findings: list[Finding] = []
        self.unresolved: list[dict[str, Any]] = []
        self.unblamed: list[tuple[Result, str]] = []  # confirmed steps with no culprit, and the reasons

    def run(self, tasks: Sequence[Task], top: int | None = None) -> None:
        """With `top`, only so many of the largest steps are followed up."""
        findings.read(self._context.workspace.results)  # if it is corrupt, say so before any work
        suspects = self._suspects(tasks)
        if len(self._locks) > 2:
            suspects = sorted(suspects, key=lambda suspect: -suspect.size)[:top]
        confirmed = sorted(self._confirm(suspects), key=lambda pair: -_size(pair[1].estimate))
        for suspect, step in confirmed[:top]:
            ends = self._ends(suspect.places)
            self._context.progress(
                f"{step.task.workload.label}, {ends[0].name} to {ends[1].name}: {step.verdict}"
            )
            self._explain(ends, ends, step, 0, suspect.origin)

    def _ends(self, places: tuple[int, int]) -> Ends:
        return self._locks[places[0]], self._locks[places[1]]

    def _give_up(self, task: Task, ends: Ends, reason: str) -> None:
        workload = task.workload
        self.unresolved.append(
            {"benchmark": workload.name, "params": workload.params, "workload": workload.label}
            | {"before": ends[0].name, "after": ends[1].name, "reason": reason}
        )

    def _suspects(self, tasks: Sequence[Task]) -> list[_Suspect]:
        if len(self._locks) == 2:
            return [_Suspect(task, (0, 1)) for task in tasks]
        suspects = []
        for task, curve in self._curves(tasks).items():
            threshold = 0 if task.workload.is_count else self._rules.threshold
            found = steps.suspects(curve, threshold)
            known = [place for place, value in enumerate(curve) if value is not None]
            if known and not found:  # a slope may add up to a change
                ends_only = [value if at in (known[0], known[-1]) else None for at, value in enumerate(curve)]
                found = steps.suspects(ends_only, threshold)
            starts = [*known[:1], *(right for _, right, _ in found)]
            for (left, right, size), start in zip(found, starts, strict=False):
                origin = self._locks[start] if task.workload.is_count and start < left else None
                suspects.append(_Suspect(task, (left, right), size, origin))
        return suspects

    def _curves(self, tasks: Sequence[Task]) -> dict[Task, steps.Curve]:
        cells = ResultsFolder(self._context.workspace.results).read()
        recorded = recorded_curves(cells, self._locks, self._context.network)
        curves: dict[Task, steps.Curve] = {}
        for task in tasks:
            found = recorded.get(task.workload.label) if task.source.is_catalogue else None
            if found and found[0].workload.benchmark["version"] == task.workload.benchmark["version"]:
                curves[task] = [cell.value for cell in found]
        if not (unrecorded := [task for task in tasks if task not in curves]):
            return curves
        usable = [lock for lock in self._locks if self._is_usable(lock, unrecorded)]
        measured = survey(
            self._context,
            usable,
            unrecorded,
            lambda task, at, why: self._give_up(task, (usable[at],) * 2, why),
        )
        for task, curve in measured.items():
            values = {lock.identity: value for lock, value in zip(usable, curve, strict=True)}
            curves[task] = [values.get(lock.identity) for lock in self._locks]
        return curves

    def _is_usable(self, lock: Lock, tasks: Sequence[Task]) -> bool:
        self._context.progress(f"preparing {lock.name}")
        try:
            self._context.python(lock)
            for task in tasks:
                self._context.has_workload(lock, task)
        except (BuildError, InputError) as error:
            for task in tasks:
                self._give_up(task, (lock, lock), str(error))
            return False
        return True

    def _confirm(self, suspects: Sequence[_Suspect]) -> list[tuple[_Suspect, Result]]:
        """Those that are changes. Suspects between the same two stacks share their workers."""
        together = defaultdict(list)
        for suspect in sorted(suspects, key=lambda suspect: (suspect.places, suspect.task.workload.label)):
            together[suspect.places].append(suspect)
        confirmed = []
        for places, group in together.items():
            ends = self._ends(places)
            self._context.progress(f"comparing {ends[0].name} with {ends[1].name}")
            results = self._compare(ends, ends, [suspect.task for suspect in group])
            confirmed += [pair for pair in zip(group, results, strict=True) if pair[1].is_change]
        return confirmed

    def _compare(self, step_ends: Ends, ends: Ends, tasks: Sequence[Task]) -> list[Result]:
        """What fails or does not settle is noted as unresolved."""
        try:
            results = compare(self._sampler, [Side(lock) for lock in ends], tasks, self._rules)
        except (BuildError, InputError) as error:
            results = [Result(task, "failed", message=str(error)) for task in tasks]
        for result in results:
            if result.verdict == "failed":
                self._give_up(result.task, step_ends, result.message)
            elif result.verdict == "inconclusive" and (found := result.estimate):
                bounds = f" (from {found.low:.3g} to {found.high:.3g})" if found.low and found.high else ""
                reason = f"{ends[1].name} over {ends[0].name} did not settle in {found.pairs} pairs{bounds}."
                self._give_up(result.task, step_ends, reason)
            elif result.verdict == "skipped":
                self._context.progress(f"{result.task.workload.label} is {result.message}")
        return results

    def _explain(
        self, step_ends: Ends, ends: Ends, step: Result, depth: int, origin: Lock | None = None
    ) -> None:
        """Blame the change between `ends`, and then whatever of it the culprits leave over."""
        task = step.task
        assert step.estimate
        try:
            narrowed = self._search(task, ends, step.estimate).narrow()
        except UnresolvedError as error:
            if ends is step_ends:
                self.unblamed.append((step, str(error)))
            return self._give_up(task, step_ends, str(error))
        blamed = self._with_earlier_culprits(narrowed, step, origin) if origin else narrowed
        self._context.progress(f"  checking {blamed.before.name} against {blamed.after.name}")
        (result,) = self._compare(step_ends, (blamed.before, blamed.after), [task])
        if result.verdict != step.verdict or not result.estimate:
            if result.verdict not in ("failed", "inconclusive"):
                reason = f"the search led to {blamed.after.name}, but its check came out {result.verdict}."
                self._give_up(task, step_ends, reason)
            return None
        self.findings.append(_finding(step_ends, blamed, result, self._context.network, self._rules))
        findings.add(self._context.workspace.results, self.findings[-1:])
        if self._leaves_over(result.estimate, step.estimate):
            self._explain_rest(
                step_ends, [(ends[0], narrowed.before), (narrowed.after, ends[1])], task, depth
            )
        return None

    def _search(self, task: Task, ends: Ends, step: Estimate) -> CulpritSearch:
        judge = PairedJudge(self._sampler, task, self._rules, ends[0], step)
        return CulpritSearch(
            IndexCandidates(self._context.stacks), ends, judge.has_step, self._context.progress
        )

    def _with_earlier_culprits(self, narrowed: Narrowed, step: Result, origin: Lock) -> Narrowed:
        """A change may also need a release that came months before it, and did nothing by itself."""
        assert step.estimate
        with suppress(UnresolvedError):
            culprit_search = self._search(step.task, (origin, narrowed.after), step.estimate)
            if not culprit_search.is_enough(narrowed.packages):
                return culprit_search.narrow(likeliest=narrowed.packages)
        return narrowed

    def _leaves_over(self, part: Estimate, whole: Estimate) -> bool:
        if part.exact and whole.exact:
            return (part.before, part.after) != (whole.before, whole.after)
        if not (part.low and part.high and whole.low and whole.high):
            return False
        apart = part.high < whole.low or whole.high < part.low
        return apart and abs(_size(part) - _size(whole)) > math.log1p(self._rules.threshold)

    def _explain_rest(self, step_ends: Ends, stretches: Sequence[Ends], task: Task, depth: int) -> None:
        for ends in stretches:
            if ends[0].differences(ends[1]):
                (result,) = self._compare(step_ends, ends, [task])
                if result.is_change and depth < _MOST_DEPTH:
                    self._explain(step_ends, ends, result, depth + 1)
                elif result.is_change:
                    self._give_up(task, step_ends, f"more lies between {ends[0].name} and {ends[1].name}.")


def _size(found: Estimate | None) -> float:
    return steps.size(found.before, found.after) if found else 0


def _finding(
    ends: tuple[Lock, Lock], narrowed: Narrowed, result: Result, network: Network, rules: Rules
) -> Finding:
    """`result` compares the narrowed stacks, which differ in the culprits alone."""
    workload, found = result.task.workload, result.estimate
    assert found
    threshold = [] if rules.threshold == Rules.threshold else ["--threshold", f"{rules.threshold * 100:g}"]
    stacks = (narrowed.before.name, narrowed.after.name)
    return Finding(
        benchmark=workload.name,
        params=workload.params,
        unit=workload.unit,
        before=ends[0].name,
        after=ends[1].name,
        ratio=found.ratio,
        verdict="worse" if result.verdict == "worse" else "better",
        culprits=[
            PackageChange(
                package=name, before=narrowed.before.version(name), after=narrowed.after.version(name)
            )
            for name in narrowed.packages
        ],
        low=found.low,
        high=found.high,
        values=(found.before, found.after),
        exact=found.exact,
        pairs=found.pairs,
        workload=workload.label,
        check=shlex.join(
            ["chunkmark", "compare", *stacks, *result.task.arguments, *network.arguments, *threshold]
        ),
        found=dates.today(),
        **asdict(machine.conditions(network)),
        version=workload.benchmark["version"],
        s3_url=network.url,
        s3_endpoint=network.endpoint,
    )
