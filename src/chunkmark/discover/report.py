"""A discovery as text, Markdown and JSON."""

import json
from collections.abc import Sequence
from dataclasses import dataclass

from chunkmark.discover.discovery import reproducer_of
from chunkmark.model.finding import is_commit
from chunkmark.model.lock import Lock
from chunkmark.model.metrics import METRICS
from chunkmark.render.markdown import code, folded
from chunkmark.render.units import human
from chunkmark.results.discoveries import Change, Discovery

_DESCRIPTIONS = {str(metric): description for metric, description in METRICS.items()}
_GROWTH = "Costs that grow with chunks or members that the operation does not touch"


def step(metric: str, before: float, after: float) -> str:
    """As in "calls 1,200 -> 3,600 (3x)"."""
    unit, words = _DESCRIPTIONS[metric].unit, _DESCRIPTIONS[metric].words
    factor = f" ({float(f'{after / before:.2g}'):g}x)" if before else ""
    return f"{words} {human(before, unit)} -> {human(after, unit)}{factor}"


def facts(change: Change) -> list[tuple[str, str]]:
    if change.before is None or change.after is None:
        what = "fails" if change.metric == "error" else "gives wrong values"
        found = [(what, change.message)]
    else:
        found = [("seen", step(change.metric, change.before, change.after))]
    if change.cost:
        found.append(("at a realistic size", "; ".join(step(m, *pair) for m, pair in change.cost.items())))
    found.append(("probe", f"{json.dumps(change.probe)}, the simplest of {change.probes}"))
    found += [("also", title) for title in change.also]
    causes = [f"{one.package} {_short(one.before)} -> {_short(one.after)}" for one in change.culprits]
    if causes or change.unresolved:
        found.append(("cause", " with ".join(causes) or f"unknown: {change.unresolved}"))
    return found


def _short(version: str | None) -> str:
    return "absent" if version is None else version[:7] if is_commit(version) else version


@dataclass(frozen=True)
class Report:
    found: Discovery
    locks: Sequence[Lock]

    def _sections(self) -> list[tuple[str, Sequence[Change], Sequence[Lock]]]:
        changes = self.found.changes
        sections = [
            ("Worse", [change for change in changes if change.verdict == "worse"], self.locks),
            ("Better", [change for change in changes if change.verdict == "better"], self.locks),
            (f"{_GROWTH}, in the later stack", self.found.growth, self.locks[1:]),
        ]
        return [section for section in sections if section[1]]

    def _summary(self) -> str:
        found, count = self.found, len(self.found.changes)
        text = f"{count or 'No'} change{'s' * (count > 1)} in the {found.compared} of {found.probes} probes"
        text += f" that could be compared (seed {found.seed})."
        if found.unexamined:
            text += f" {found.unexamined} smaller hits were not examined: raise --most-changes to see them."
        return text

    def text(self) -> str:
        lines = [f"{self.found.before} -> {self.found.after}", self._summary()]
        for heading, changes, _ in self._sections():
            lines += ["", f"{heading}:"]
            for change in changes:
                lines += [f"  {change.title}", *(f"    {name}: {fact}" for name, fact in facts(change))]
        if self._sections():
            lines += ["", "Add --markdown or --json for a script that reproduces each."]
        return "\n".join(lines)

    def markdown(self) -> str:
        lines = [
            f"## Discovered from {code(self.found.before)} to {code(self.found.after)}",
            "",
            self._summary(),
        ]
        for heading, changes, locks in self._sections():
            lines += ["", f"### {heading}"]
            for change in changes:
                lines += ["", f"**{change.title}**", ""]
                lines += [f"- {name}: {code(fact)}" for name, fact in facts(change)]
                script = f"```python\n{reproducer_of(change, locks)}```"
                lines += ["", folded("Reproducer", script)]
        return "\n".join(lines)

    def json(self) -> str:
        document = self.found.model_dump(mode="json", by_alias=True)
        for key, locks in (("changes", self.locks), ("growth", self.locks[1:])):
            for entry, change in zip(document[key], getattr(self.found, key), strict=True):
                entry["reproducer"] = reproducer_of(change, locks)
        return json.dumps(document, indent=2)
