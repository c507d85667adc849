"""Comparisons and findings as text, Markdown and JSON."""

import json
import textwrap
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from chunkmark.compare.comparison import Result
from chunkmark.model.finding import Finding
from chunkmark.model.lock import Lock
from chunkmark.render.columns import columns
from chunkmark.render.markdown import code
from chunkmark.render.units import human
from chunkmark.runner.tasks import notes
from chunkmark.stats.verdict import ERROR

_ORDER = ("failed", "worse", "better", "inconclusive", "unchanged", "skipped")
_COLUMNS = ("workload", "before", "after", "ratio", "interval", "verdict")


def _value(value: float, unit: str, exact: bool) -> str:
    return f"{value:.12g}" + (" B" if unit == "bytes" else "") if exact else human(value, unit)


def _factor(ratio: float | None) -> str:
    if ratio is None:
        return ""
    return f"{ratio:.0f}" if 100 <= ratio < 1e6 else f"{ratio:#.3g}"


def _version(version: str | None) -> str:
    return "absent" if version is None else version[:12] if len(version) == 40 else version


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
        return notes(result.task for result in self.results)

    def _packages(self) -> list[tuple[str, str | None, str | None]]:
        names = sorted(self.before.differences(self.after), key=lambda name: name not in self.tracked)
        return [(name, self.before.version(name), self.after.version(name)) for name in names]

    def _differences(self) -> str:
        moves = (f"{name} {_version(old)} -> {_version(new)}" for name, old, new in self._packages())
        return ", ".join(moves) or "none"

    def _rows(self) -> list[list[str]]:
        rows = []
        for result in sorted(self.results, key=lambda result: _ORDER.index(result.verdict)):
            workload, figures = result.task.workload, [""] * 4
            if found := result.estimate:
                bounds = "" if found.low is None else f"{_factor(found.low)} to {_factor(found.high)}"
                values = [_value(value, workload.unit, found.exact) for value in (found.before, found.after)]
                figures = [*values, _factor(found.ratio), "exact" if found.exact else bounds]
            rows.append([workload.label, *figures, result.verdict])
        return rows

    def _summary(self) -> str:
        counts = Counter[str](result.verdict for result in self.results)
        tally = ", ".join(f"{counts[word]} {word}" for word in _ORDER if word in counts)
        return (
            f"{tally}. Threshold {self.threshold * 100:g}%; all intervals hold together at {1 - ERROR:.0%}."
        )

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
            "packages": [{"package": name, "from": old, "to": new} for name, old, new in self._packages()],
            "conditions": self.conditions,
            "notes": self._notes,
        }
        return json.dumps(data, indent=1)


def _result(result: Result) -> dict[str, Any]:
    workload = result.task.workload
    return {
        "benchmark": workload.name,
        "params": workload.params,
        "unit": workload.unit,
        **{
            name: getattr(result.estimate, name, None) for name in ("before", "after", "ratio", "low", "high")
        },
        "verdict": result.verdict,
        **{name: getattr(result.estimate, name, None) for name in ("exact", "pairs")},
        "message": result.message,
    }


def _change(finding: Finding) -> str:
    """As in "19 us -> 320 us, 16.8x slower (15.9 to 17.6)"."""
    before, after = (_value(value, finding.unit, finding.exact) for value in finding.values)
    ratio, low, high = finding.ratio, finding.low, finding.high
    if not (ratio and low and high) or min(ratio, low) <= 0:
        return f"{before} -> {after}"
    words = ("slower", "faster") if finding.unit == "seconds" else ("more", "less")
    if ratio < 1:
        ratio, low, high = 1 / ratio, 1 / high, 1 / low
    bounds = "exact" if finding.exact else f"{_factor(low)} to {_factor(high)}"
    return f"{before} -> {after}, {_factor(ratio)}x {words[finding.verdict == 'better']} ({bounds})"


def cause(finding: Finding) -> str:
    moves = (f"{c.package} {_version(c.before)} -> {_version(c.after)}" for c in finding.culprits)
    return " with ".join(moves)


def _open_question(entry: Mapping[str, Any]) -> str:
    place = " to ".join(dict.fromkeys((entry["before"], entry["after"])))
    return f"{entry['workload']}, {place}: {entry['reason']}"


def blame_text(found: Sequence[Finding], unresolved: Sequence[Mapping[str, Any]]) -> str:
    blocks = [
        f"{finding.workload}, {finding.before} to {finding.after}\n"
        f"  {_change(finding)}\n  cause: {cause(finding)}\n  check: {finding.check}"
        for finding in found
    ]
    blocks += [f"unresolved: {_open_question(entry)}" for entry in unresolved]
    return "\n\n".join(blocks) or "No change was found."


def blame_markdown(found: Sequence[Finding], unresolved: Sequence[Mapping[str, Any]], conditions: str) -> str:
    blocks = [
        f"### {code(finding.workload)} got {finding.verdict} with {code(cause(finding))}\n\n"
        f"{_change(finding)}, over {finding.pairs} pairs of processes that differ in that alone. "
        f"It lies between {code(finding.before)} and {code(finding.after)}. "
        "To check it with Chunkmark:\n\n" + textwrap.indent(finding.check, "    ", lambda line: True)
        for finding in found
    ]
    if unresolved:
        blocks += ["### Unresolved", "\n".join(f"- {code(_open_question(entry))}" for entry in unresolved)]
    return "\n\n".join([*(blocks or ["No change was found."]), f"Measured on {code(conditions)}."])
