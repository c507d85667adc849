"""Findings as text and Markdown."""

import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

from chunkmark.compare import wording
from chunkmark.model.finding import Finding
from chunkmark.model.metrics import METRICS
from chunkmark.render import packages
from chunkmark.render.markdown import code


def _change(finding: Finding) -> str:
    """As in "19 us -> 320 us, 16.8x slower (15.9 to 17.6), with 12.1x more calls"."""
    before, after = (wording.value(value, finding.unit, finding.exact) for value in finding.values)
    text = (
        f"{before} -> {after}"
        if finding.metric == "time"
        else f"{METRICS[finding.metric].words} {before} -> {after}"
    )
    ratio, low, high = finding.ratio, finding.low, finding.high
    if ratio and low and high and min(ratio, low) > 0:
        is_time = finding.unit == "seconds" and finding.metric == "time"
        words = ("slower", "faster") if is_time else ("more", "less")
        if ratio < 1:
            ratio, low, high = 1 / ratio, 1 / high, 1 / low
        bounds = "exact" if finding.exact else f"{wording.factor(low)} to {wording.factor(high)}"
        text += f", {wording.factor(ratio)}x {words[finding.verdict == 'better']} ({bounds})"
    counts = [wording.count_change(metric, *values) for metric, values in finding.counts.items()]
    return f"{text}, with {', '.join(counts)}" if counts else text


def cause(finding: Finding) -> str:
    return packages.in_words(finding.culprits, " with ")


def _why(finding: Finding) -> list[str]:
    """A line on the requests and one on the calls, for whichever of them changed."""
    found = []
    if finding.explanation and (requests := finding.explanation.requests) and requests.changes:
        found.append(f"requests: {requests.before} -> {requests.after}")
    if finding.explanation and (functions := finding.explanation.functions):
        found.append("calls: " + ", ".join(f"{f.name} {f.before:,} -> {f.after:,}" for f in functions[:3]))
    return found


def _open_question(entry: Mapping[str, Any]) -> str:
    place = " to ".join(dict.fromkeys((entry["before"], entry["after"])))
    return f"{entry['workload']}, {place}: {entry['reason']}"


def blame_text(found: Sequence[Finding], unresolved: Sequence[Mapping[str, Any]]) -> str:
    blocks = [
        f"{finding.workload}, {finding.before} to {finding.after}\n"
        f"  {_change(finding)}\n  cause: {cause(finding)}\n  check: {finding.command}"
        + (f"\n  remedy: {finding.remedy.text}" if finding.remedy else "")
        + "".join(f"\n  {line}" for line in _why(finding))
        for finding in found
    ]
    blocks += [f"unresolved: {_open_question(entry)}" for entry in unresolved]
    return "\n\n".join(blocks) or "No change was found."


def blame_markdown(found: Sequence[Finding], unresolved: Sequence[Mapping[str, Any]], conditions: str) -> str:
    blocks = [
        f"### {code(finding.workload)} got {finding.verdict} with {code(cause(finding))}\n\n"
        f"{_change(finding)}, over {finding.pairs} pairs of processes that differ in that alone. "
        f"It lies between {code(finding.before)} and {code(finding.after)}. "
        "To check it with Chunkmark:\n\n"
        + textwrap.indent(finding.command, "    ", lambda line: True)
        + (f"\n\nRemedy: {code(finding.remedy.text)}" if finding.remedy else "")
        + "".join(f"\n\n{code(line)}" for line in _why(finding))
        for finding in found
    ]
    if unresolved:
        blocks += ["### Unresolved", "\n".join(f"- {code(_open_question(entry))}" for entry in unresolved)]
    return "\n\n".join([*(blocks or ["No change was found."]), f"Measured on {code(conditions)}."])
