"""Dating findings by the snapshots. A finding's own stacks may hold any day's releases, or commits."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import date

from chunkmark.model.finding import Finding, PackageChange, as_release
from chunkmark.model.workload import Benchmark
from chunkmark.results.benchmark_list import is_same_source, source_of
from chunkmark.site.releases import Releases


@dataclass(frozen=True)
class DatedFinding:
    finding: Finding
    day: date | None  # the first snapshot with the culprits; None for commits and for newer releases
    is_superseded: bool = False  # it blames a commit, and a snapshot has a later release of that package


def date_findings(
    findings: Iterable[Finding], releases: Releases, benchmarks: Mapping[str, Benchmark]
) -> list[DatedFinding]:
    """The findings that belong to this history, with their dates. The newest of each identity is kept."""
    kept = {}
    for finding in sorted(findings, key=lambda finding: (finding.found, finding.after)):
        if _is_current(finding, benchmarks) and (dated := _dated(finding, releases)):
            kept[finding.identity] = dated
    return list(kept.values())


def _is_current(finding: Finding, benchmarks: Mapping[str, Benchmark]) -> bool:
    """False if the listed benchmark of this name is not the code that the finding measured."""
    listed = benchmarks.get(finding.benchmark)
    return listed is None or (
        listed["version"] == finding.version and is_same_source(source_of(listed), finding.code_source)
    )


def _dated(finding: Finding, releases: Releases) -> DatedFinding | None:
    """None for a finding that is no part of the history, such as a step back to an older release."""
    if commits := [culprit for culprit in finding.culprits if culprit.is_commit]:
        return DatedFinding(finding, None, _is_superseded(finding, commits[0].package, releases))
    snapshots = {lock.name: day for day, lock in releases.locks.items()}
    before, after = snapshots.get(finding.before), snapshots.get(finding.after)
    if all(map(_is_upgrade, finding.culprits)):
        day = releases.first_with({one.package: one.release for one in finding.culprits if one.release})
        if not (before and after) or (day and before < day <= after):
            return DatedFinding(finding, day)
    # From one snapshot to the next, a package may also be removed or held back.
    return DatedFinding(finding, after) if before and after and before < after else None


def _is_superseded(finding: Finding, package: str, releases: Releases) -> bool:
    """Whether the newest snapshot has a release that came after the blamed commit.

    If the finding does not name the release before the commit, the release in its own snapshot is used.
    """
    base = next((lock for lock in releases.locks.values() if finding.after.startswith(lock.name)), None)
    follows = as_release(finding.follows) or as_release(base.pins.get(package) if base else None)
    newest = as_release(releases.pinned(max(releases.locks), package))
    return follows is None or newest is None or newest > follows


def _is_upgrade(change: PackageChange) -> bool:
    """Whether the package was added, or moved from one release to a later one."""
    before = as_release(change.before)
    return change.release is not None and (
        change.before is None or (before is not None and before < change.release)
    )
