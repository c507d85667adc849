"""`blame` over a range of stacks: suspect the steps, attribute each to its culprits, and store
the findings.
"""

import hashlib
import shlex
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from typing import Any

from chunkmark.compare.attribution import Attributed, Attribution, Ends, Step, Unresolved
from chunkmark.compare.candidates import IndexCandidates
from chunkmark.compare.result import Result, Rules
from chunkmark.compare.resume import ResumingSampler
from chunkmark.compare.sampler import LiveSampler, Sampler
from chunkmark.compare.suspects import Suspect, recorded_values, survey, suspects_in
from chunkmark.errors import ChunkmarkError, InputError
from chunkmark.model.explanation import ExplanationSummary
from chunkmark.model.finding import Finding
from chunkmark.model.lock import Lock
from chunkmark.model.metrics import METRICS
from chunkmark.model.network import DEFAULT_NETWORK, Network
from chunkmark.results import benchmark_list, findings
from chunkmark.results.timings import ResultsFolder
from chunkmark.runner import machine
from chunkmark.runner.context import RunContext
from chunkmark.runner.instructions import instruction_counter
from chunkmark.runner.tasks import Task
from chunkmark.stacks import dates
from chunkmark.stacks.environment import BuildError
from chunkmark.stats.steps import Curve

Explainer = Callable[[RunContext, Lock, Lock, Sequence[Task]], Iterable[tuple[Task, ExplanationSummary]]]


class Blame:
    def __init__(
        self,
        context: RunContext,
        locks: Sequence[Lock],
        rules: Rules,
        say: Callable[[str], None] | None = None,
        explainer: Explainer | None = None,
    ) -> None:
        """`say` prints the steps of the search, which unlike progress should stay on the screen.

        With an `explainer`, the findings get their explanations once the search is over.
        """
        self._explainer = explainer
        self._attributed: list[Attributed] = []  # in the order of `findings`
        self._context = context
        self._locks = locks
        self._rules = rules
        self._say = say or context.progress
        self._attribution: Attribution | None = None
        self.findings: list[Finding] = []
        self.unresolved: list[dict[str, Any]] = []
        self.unblamed: list[tuple[Result, str]] = []  # confirmed steps that have no culprit, with the reasons

    @property
    def range_left(self) -> str | None:
        return self._attribution.range_left if self._attribution else None

    @property
    def screened(self) -> Sequence[Result]:
        """The comparison of each suspected step, before any search for its culprits."""
        return self._attribution.screened if self._attribution else []

    def run(self, tasks: Sequence[Task], top: int | None = None) -> None:
        """With `top`, only that many of the largest steps are followed up."""
        context = self._context
        findings.read(context.workspace.results)  # if the file is corrupt, say so before any work
        sampler = ResumingSampler(LiveSampler(context), context.workspace.state, self._command(tasks))
        if sampler.is_resumed:
            self._say("going on with the interrupted search")
        attribution = Attribution(
            sampler, IndexCandidates(context.stacks), self._rules, self._say, self._record
        )
        self._attribution = attribution
        if not (tasks := [task for task in tasks if self._rules.metric == "time" or task.workload.is_timed]):
            raise InputError(f"only a timed workload has {METRICS[self._rules.metric].words}: choose one.")
        if len(self._locks) == 2:
            suspects = [Suspect(task, (0, 1)) for task in tasks]
        else:
            suspects = sorted(self._suspects(sampler, attribution, tasks), key=lambda one: -one.size)[:top]
        steps = sorted(
            self._screen(attribution, suspects), key=lambda step: abs(step.result.log_ratio), reverse=True
        )[:top]
        for ends, together in self._searches(steps):
            attribution.attribute(ends, together)
        # Calls in a user's bucket cost money, and the proxy that logs requests is not in front of it.
        if self._explainer and not context.network.url:
            self._explain(self._explainer)
        sampler.end()

    def _searches(self, steps: Sequence[Step]) -> Iterable[tuple[Ends, list[Step]]]:
        """Group the steps by the two stacks to search between, with any differing overlay pinned in both."""
        searches: dict[tuple[str, str], tuple[Ends, list[Step]]] = {}
        for step in steps:
            ends = step.ends
            with suppress(InputError):  # the stacks' own packages can still be searched
                ends = self._context.stacks.with_overlays_pinned(*ends, step.task.needs.packages)
            _, together = searches.setdefault((ends[0].identity, ends[1].identity), (ends, []))
            # The origin has no such pins, so a search from there would suspect each one as newly added.
            together.append(step if ends == step.ends else replace(step, origin=None))
        return searches.values()

    def _explain(self, explainer: Explainer) -> None:
        """Findings between the same two stacks share their workers. One that cannot be explained stays."""
        together: defaultdict[tuple[str, str], dict[Task, list[int]]] = defaultdict(dict)
        for position, one in enumerate(self._attributed):
            stacks = (one.narrowed.before.contents, one.narrowed.after.contents)
            together[stacks].setdefault(one.check.task, []).append(position)
        for positions in together.values():
            narrowed = self._attributed[min(positions.values())[0]].narrowed
            self._say(f"explaining {narrowed.before.name} against {narrowed.after.name}")
            try:
                for task, summary in explainer(
                    self._context, narrowed.before, narrowed.after, list(positions)
                ):
                    for position in positions[task]:
                        explained = self.findings[position].model_copy(update={"explanation": summary})
                        self.findings[position] = explained
                        findings.add(self._context.workspace.results, [explained])
            except ChunkmarkError as error:
                self._say(f"  no explanation: {error}")

    def _command(self, tasks: Sequence[Task]) -> object:
        """All that must stay the same for the samples of an interrupted search to be used."""
        sources = {task.source.root: task.source for task in tasks}
        files = [
            path for root in sources for path in ([root] if root.is_file() else sorted(root.rglob("*.py")))
        ]
        # The environment `current` can be edited without any pin changing, so its samples are never reused.
        stacks = [id(self) if lock.is_current else lock.contents for lock in self._locks]
        code = hashlib.sha256(b"".join(path.read_bytes() for path in files)).hexdigest()
        network = self._context.network
        return [
            stacks,
            code,
            [[*task.arguments, task.workload.benchmark["version"]] for task in tasks],
            network.variables,
            asdict(machine.conditions(network)),
            self._rules.metric == "instructions" and instruction_counter().name,
        ]

    def _suspects(self, sampler: Sampler, attribution: Attribution, tasks: Sequence[Task]) -> list[Suspect]:
        metric, curves = self._rules.metric, self._recorded(tasks)
        if unrecorded := [task for task in tasks if task not in curves]:
            usable = [lock for lock in self._locks if self._is_usable(lock, unrecorded)]
            measured = survey(sampler, attribution.counts, usable, unrecorded, metric, self._fails_in)
            for task, curve in measured.items():
                values = {lock.identity: value for lock, value in zip(usable, curve, strict=True)}
                curves[task] = [values.get(lock.identity) for lock in self._locks]
        return [
            suspect
            for task, curve in curves.items()
            for suspect in suspects_in(
                task, curve, self._rules.threshold, task.workload.is_exact or metric == "requests"
            )
        ]

    def _recorded(self, tasks: Sequence[Task]) -> dict[Task, Curve]:
        context = self._context
        extras = tuple(sorted(map(str, context.stacks.extras)))
        sources = {
            task.workload.label: benchmark_list.source_of(benchmark_list.entry(task)) for task in tasks
        }
        results = [
            result
            for workspace in context.workspace.with_own
            for result in ResultsFolder(workspace.results).read()
            if result.extras == extras
            and result.workload.label in sources
            and benchmark_list.is_same_source(sources[result.workload.label], result.source)
        ]

        def curves_under(network: Network) -> dict[Task, Curve]:
            recorded = recorded_values(results, self._locks, network, self._rules.metric)
            return {
                task: curve
                for task in tasks
                if (curve := recorded.get((task.workload.label, task.workload.benchmark["version"])))
            }

        curves = curves_under(context.network)
        # A recorded curve only says where to look, so one under `plain` will do until the default has its
        # own.
        plain = curves_under(Network()) if context.network == DEFAULT_NETWORK else {}
        if plain.keys() - curves.keys():
            context.progress(
                f"looking for steps in curves that were recorded under the network plain, and measuring them "
                f"under {context.network.name}; --network plain measures as they were recorded"
            )
        return plain | curves

    def _is_usable(self, lock: Lock, tasks: Sequence[Task]) -> bool:
        self._context.progress(f"preparing {lock.name}")
        try:
            self._context.python(lock)
            for task in tasks:
                self._context.has_workload(lock, task)
        except (BuildError, InputError) as error:
            for task in tasks:
                self._fails_in(task, lock, str(error))
            return False
        return True

    def _fails_in(self, task: Task, lock: Lock, reason: str) -> None:
        self._record(Unresolved(task, (lock, lock), reason))

    def _screen(self, attribution: Attribution, suspects: Sequence[Suspect]) -> list[Step]:
        """Compare the two sides of each suspect. Suspects between the same stacks share their workers."""
        together: defaultdict[tuple[int, int], dict[Task, Suspect]] = defaultdict(dict)
        for suspect in sorted(suspects, key=lambda one: (one.positions, one.task.workload.label)):
            together[suspect.positions][suspect.task] = suspect
        steps = []
        for (left, right), group in together.items():
            ends: Ends = (self._locks[left], self._locks[right])
            self._context.progress(f"comparing {ends[0].name} with {ends[1].name}")
            for result in attribution.screen(ends, list(group)):
                origin = group[result.task].origin
                steps.append(Step(result, ends, None if origin is None else self._locks[origin]))
        return steps

    def _record(self, outcome: Attributed | Unresolved) -> None:
        if isinstance(outcome, Attributed):
            self._attributed.append(outcome)
            self.findings.append(self._finding(outcome))
            findings.add(self._context.workspace.results, self.findings[-1:])
            return
        workload, (before, after) = outcome.task.workload, outcome.ends
        self.unresolved.append(
            {"benchmark": workload.name, "params": workload.params, "workload": workload.label}
            | {"before": before.name, "after": after.name, "reason": outcome.reason}
        )
        if outcome.step:
            self.unblamed.append((outcome.step, outcome.reason))

    def _finding(self, attributed: Attributed) -> Finding:
        check, narrowed, network, rules = (
            attributed.check,
            attributed.narrowed,
            self._context.network,
            self._rules,
        )
        workload, found = check.task.workload, check.estimate
        assert found
        options = [*check.task.arguments, *self._context.stacks.arguments, *network.arguments]
        options += [] if rules.threshold == Rules.threshold else ["--threshold", f"{rules.threshold * 100:g}"]
        options += [] if rules.metric == Rules.metric else ["--metric", rules.metric]
        return Finding(
            benchmark=workload.name,
            params=workload.params,
            unit=check.unit,
            before=attributed.step.ends[0].name,
            after=attributed.step.ends[1].name,
            ratio=found.ratio,
            verdict="worse" if check.verdict == "worse" else "better",
            culprits=narrowed.culprits,
            low=found.low,
            high=found.high,
            values=(found.before, found.after),
            exact=found.exact,
            pairs=found.pairs,
            workload=workload.label,
            check=shlex.join(["chunkmark", "compare", narrowed.before.name, narrowed.after.name, *options]),
            found=dates.today(),
            **asdict(machine.conditions(network)),
            version=workload.benchmark["version"],
            metric=check.metric,
            counts={
                one.metric: (one.estimate.before, one.estimate.after)
                for one in check.moved_counts
                if one.estimate and one.metric != check.metric
            },
            remedy=attributed.remedy,
            network=network.name,
            uses_server=check.uses_server,
            s3_url=network.url,
            s3_endpoint=network.endpoint,
        )
