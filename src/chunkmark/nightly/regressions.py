"""Which issues a night's regressions call for: one for each cause, and only once.

Each issue ends in a hidden line of keys. A regression is already reported if an issue has one of its lookup
keys. That covers the same culprits, a commit and the release that ships it, and a regression that has a
culprit on one night and none on another.
"""

import hashlib
import re
import shlex
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from chunkmark.compare import blame_report
from chunkmark.model.finding import Finding
from chunkmark.model.lock import Lock
from chunkmark.model.workload import Workload
from chunkmark.nightly.outputs import ComparisonOutput, UnblamedRegression
from chunkmark.render.markdown import code
from chunkmark.render.units import human

_MARK = re.compile(r"<!-- chunkmark:([0-9a-f ]+)-->\s*\Z")
_MOST_SHOWN = 20  # workloads in one issue, whose body may have 65,536 characters


@dataclass(frozen=True)
class Issue:
    title: str
    body: str


def keys_in(body: str) -> set[str]:
    """The keys in an issue's last line. Text from a result can appear only in earlier lines."""
    return set(mark[1].split()) if (mark := _MARK.search(body)) else set()


def _key(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:12]


def _cause(found: Finding) -> str:
    return _key(*sorted((culprit.package, culprit.after or "") for culprit in found.culprits))


def _keys(entry: Finding | UnblamedRegression, zarr_release: str) -> tuple[set[str], set[str]]:
    """The keys that show this regression is already reported, and the keys to put into its own issue.

    `zarr_release` is zarr's version in the baseline. A regression without a culprit matches any report of its
    workload against that version.
    """
    reported, unblamed = (
        _key("reported", entry.workload, zarr_release),
        _key("unblamed", entry.workload, zarr_release),
    )
    if isinstance(entry, UnblamedRegression):
        return {reported}, {reported, unblamed}
    own, other = ("commit", "release") if entry.follows else ("release", "commit")
    starts = [
        (entry.workload, culprit.package, entry.follows or culprit.before) for culprit in entry.culprits
    ]
    return (
        {_cause(entry), unblamed, *(_key(other, *start) for start in starts)},
        {_cause(entry), reported, *(_key(own, *start) for start in starts)},
    )


def to_open(
    outputs: Sequence[ComparisonOutput], baseline: Lock, workloads: Sequence[Workload], known: set[str]
) -> Iterator[Issue]:
    zarr_release, known = baseline.pins.get("zarr", ""), set(known)

    def is_new(entry: Finding | UnblamedRegression) -> bool:
        return not _keys(entry, zarr_release)[0] & known

    def marked(title: str, text: str, entries: Sequence[Finding | UnblamedRegression]) -> Issue:
        keys = {key for entry in entries for key in _keys(entry, zarr_release)[1]}
        known.update(keys)
        more = f"{len(entries) - _MOST_SHOWN} more workloads are left out here.\n\n" * (
            len(entries) > _MOST_SHOWN
        )
        note = "The nightly recognises this issue by a hidden last line, so close it rather than delete it."
        return Issue(title[:250], f"{text}\n\n{more}{note}\n\n<!-- chunkmark: {' '.join(sorted(keys))} -->")

    by_cause: defaultdict[str, dict[str, Finding]] = defaultdict(dict)
    for found in (found for output in outputs for found in output.findings if found.verdict == "worse"):
        by_cause[_cause(found)].setdefault(found.workload, found)
    for group in by_cause.values():
        if new := sorted(filter(is_new, group.values()), key=lambda found: -(found.ratio or float("inf"))):
            yield marked(*_blamed(new), new)
    unblamed = {entry.workload: entry for output in outputs for entry in output.unblamed if is_new(entry)}
    if entries := list(unblamed.values()):
        yield marked(*_unblamed(entries, baseline, workloads), entries)


def _what(entries: Sequence[Finding | UnblamedRegression]) -> str:
    return entries[0].workload + (f" and {len(entries) - 1} more" if len(entries) > 1 else "")


def _blamed(found: Sequence[Finding]) -> tuple[str, str]:
    rows = found[:_MOST_SHOWN]
    runners = " and ".join(sorted({f"{finding.cores} cores of {finding.cpu}" for finding in found}))
    return f"Regression with {blame_report.cause(rows[0])}: {_what(found)}", blame_report.blame_markdown(
        rows, [], runners
    )


def _unblamed(
    entries: Sequence[UnblamedRegression], baseline: Lock, workloads: Sequence[Workload]
) -> tuple[str, str]:
    by_label, blocks = {workload.label: workload for workload in workloads}, []
    for entry in entries[:_MOST_SHOWN]:
        workload = by_label[entry.workload]
        before, after = (human(value, workload.unit) for value in entry.values)
        check = ["chunkmark", "compare", baseline.name, entry.after, "--bench", workload.pattern]
        blocks.append(
            f"### {code(entry.workload)} got worse\n\n{before} -> {after}, in two comparisons. "
            f"No culprit was found: {code(entry.reason)}\n\n    {shlex.join(check)}"
        )
    return f"Regression since {baseline.name}, cause unknown: {_what(entries)}", "\n\n".join(blocks)
