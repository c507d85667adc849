"""A comparison as text, Markdown and JSON."""

import json
import re
import textwrap
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from chunkmark.compare import wording
from chunkmark.compare.result import Result
from chunkmark.model.lock import Lock
from chunkmark.model.metrics import METRICS
from chunkmark.model.outcome import IS_NAN
from chunkmark.model.sample import MACHINE_BOUND
from chunkmark.render import packages
from chunkmark.render.columns import columns
from chunkmark.render.markdown import code
from chunkmark.runner.tasks import notes
from chunkmark.stats.verdict import ERROR

_ORDER = ("failed", "worse", "better", "inconclusive", "unchanged", "skipped")
_COLUMNS = ("workload", "before", "after", "ratio", "interval", "verdict")


@dataclass(frozen=True)
class Comparison:
    before: Lock
    after: Lock
    results: Sequence[Result]
    threshold: float
    conditions: str
    tracked: Sequence[str]

    @property
    def _notes(self) -> list[str]:
        bound = [result.task.workload.label for result in self.results if result.is_machine_bound]
        cautions = [f"Samples of {', '.join(bound)} are {MACHINE_BOUND}."] if bound else []
        return [*notes(result.task for result in self.results), *self._why_missing(), *cautions]

    def _why_missing(self) -> list[str]:
        """One sentence for each reason why some workloads have no value of some metrics."""
        affected = defaultdict(list)
        for result in self.results:
            is_explained = result.verdict == "skipped" and (
                result.metric != "time" or IS_NAN in result.message
            )
            missing = {result.metric: result.message} if is_explained else result.missing
            for reason in dict.fromkeys(re.sub(r"^skipped in .*?: ", "", text) for text in missing.values()):
                names = [
                    METRICS[m].words for m in METRICS if missing.get(m, "").endswith(reason) and m in missing
                ]
                affected[", ".join(names), reason].append(result.task.workload.label)
        sentences = []
        for (metrics, reason), (first, *others) in affected.items():
            workloads = f"{first} and {len(others)} more" if others else first
            sentences.append(f"Not measured for {workloads}: {metrics} ({reason}).")
        return sentences

    def _differences(self) -> str:
        return packages.summary(self.before, self.after, self.tracked)

    def _rows(self) -> list[list[str]]:
        rows = []
        for result in sorted(self.results, key=lambda result: _ORDER.index(result.verdict)):
            workload, figures = result.task.workload, [""] * 4
            if found := result.estimate:
                bounds = (
                    ""
                    if found.low is None
                    else f"{wording.factor(found.low)} to {wording.factor(found.high)}"
                )
                values = [
                    wording.value(value, result.unit, found.exact) for value in (found.before, found.after)
                ]
                figures = [*values, wording.factor(found.ratio), "exact" if found.exact else bounds]
            rows.append(
                [workload.label, *figures, _verdict(result) + " (machine-bound)" * result.is_machine_bound]
            )
        return rows

    def _summary(self) -> str:
        counts = Counter[str](result.verdict for result in self.results)
        tally = ", ".join(f"{counts[word]} {word}" for word in _ORDER if word in counts)
        sentences = [f"{tally}."]
        if unclear := [r for r in self.results if r.verdict == "inconclusive" and r.has_any_verdict]:
            sentences.append(f"Counts give a verdict on {len(unclear)} of the inconclusive.")
        if (metric := self.results[0].metric) != "time":
            sentences.append(f"The values are {METRICS[metric].words}.")
        sentences.append(
            f"Threshold {self.threshold * 100:g}%; all intervals hold together at {1 - ERROR:.0%}."
        )
        return " ".join(sentences)

    def _failures(self) -> list[str]:
        return [f"{r.task.workload.label} {r.message}" for r in self.results if r.verdict == "failed"]

    def text(self) -> str:
        differences = textwrap.fill(f"packages: {self._differences()}", 110, break_on_hyphens=False)
        ending = [*self._failures(), *self._notes, self._summary(), self.conditions]
        table = columns([_COLUMNS, *self._rows()], to_the_right=(1, 2, 3))
        return f"{self.before.name} -> {self.after.name}\n{differences}\n\n{table}\n\n" + "\n".join(ending)

    def markdown(self) -> str:
        rows = [
            _COLUMNS,
            ("---", *["--:"] * 4, "---"),
            *([code(first), *rest] for first, *rest in self._rows()),
        ]
        return "\n\n".join(
            [
                f"### {code(self.before.name)} → {code(self.after.name)}",
                self._summary(),
                "\n".join(f"| {' | '.join(row)} |" for row in rows),
                *(f"- {code(line)}" for line in (*self._failures(), *self._notes)),
                f"Packages that differ: {code(self._differences())}",
                f"Measured on {code(self.conditions)}.",
            ]
        )

    def json(self) -> str:
        data = {
            "before": self.before.name,
            "after": self.after.name,
            "results": list(map(_result, self.results)),
            "threshold": self.threshold,
            "packages": packages.as_json(self.before, self.after, self.tracked),
            "conditions": self.conditions,
            "notes": self._notes,
        }
        return json.dumps(data, indent=1)


def _verdict(result: Result) -> str:
    """The verdict with the counts that moved, as in "time unclear, 18% more calls"."""
    moved = [one for one in result.moved_counts if one.metric != result.metric]
    cpu_time = result.counts.get("cpu-time")
    if cpu_time and cpu_time.is_change and cpu_time.verdict != result.verdict:
        moved.append(cpu_time)
    changes = wording.count_changes(moved)
    if result.verdict == "inconclusive" and result.has_any_verdict:
        return ", ".join([f"{METRICS[result.metric].words} unclear", *(changes or ["calls unchanged"])])
    return ", ".join([result.verdict, *changes])


def _figures(result: Result) -> dict[str, Any]:
    return {
        "unit": result.unit,
        **{
            name: getattr(result.estimate, name, None) for name in ("before", "after", "ratio", "low", "high")
        },
        "verdict": result.verdict,
        **{name: getattr(result.estimate, name, None) for name in ("exact", "pairs")},
    }


def _result(result: Result) -> dict[str, Any]:
    workload = result.task.workload
    return {
        "benchmark": workload.name,
        "params": workload.params,
        **_figures(result),
        "message": result.message,
        "metric": result.metric,
        "counts": {metric: _figures(count) for metric, count in result.counts.items()},
        "missing": dict(result.missing),
        "machine_bound": result.is_machine_bound,
    }
