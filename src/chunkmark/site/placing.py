"""Where findings belong among the snapshots. Their own stacks may be any day's releases, or commits."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

from chunkmark.errors import ChunkmarkError
from chunkmark.results.findings import FILE_NAME, Finding
from chunkmark.site.releases import Move, Releases, as_version

_SHOWN = {"unit", "verdict", "values", "ratio", "low", "high", "exact", "pairs", "check", "found"}


@dataclass(frozen=True)
class Placed:
    finding: Finding
    culprits: Sequence[Move]
    day: date | None  # the first snapshot with the culprits; None for commits and for newer releases
    is_overtaken: bool = False  # a commit's package has had a release since, which its curve speaks for


def place(findings: Sequence[Finding], releases: Releases) -> list[Placed]:
    """The same culprits of the same change count once, by their newest finding."""
    for finding in findings:
        if missing := ", ".join(sorted(_SHOWN - finding.keys())):
            raise ChunkmarkError(
                f"{FILE_NAME} is corrupt ({finding['workload']} lacks {missing}): restore it or move it away."
            )
    kept = {}
    for finding in sorted(findings, key=lambda finding: (finding["found"], finding["after"])):
        if placed := _placed(finding, releases):
            culprits = frozenset((move.package, move.after) for move in placed.culprits)
            network = (finding["latency_ms"], finding["bandwidth_mbps"])
            kept[finding["workload"], finding["verdict"], culprits, network] = placed
    return list(kept.values())


def _placed(finding: Finding, releases: Releases) -> Placed | None:
    """None for a finding that is no part of the history, such as a step back to an older release."""
    culprits = [Move(one["package"], one["from"], one["to"]) for one in finding["culprits"]]
    snapshots = {lock.name: day for day, lock in releases.locks.items()}
    if commits := [move for move in culprits if move.is_commit]:
        return Placed(finding, culprits, None, _is_overtaken(finding, commits[0].package, releases))
    before, after = (snapshots.get(finding[end]) for end in ("before", "after"))
    if all(map(_goes_forward, culprits)):
        day = releases.first_with({move.package: move.version for move in culprits if move.version})
        if not (before and after) or (day and before < day <= after):
            return Placed(finding, culprits, day)
    # From one snapshot to the next, a package may also leave or be held back.
    return Placed(finding, culprits, after) if before and after and before < after else None


def _is_overtaken(finding: Finding, package: str, releases: Releases) -> bool:
    """Whether a snapshot has a release from after the commit. Unless the finding names the release that the
    commit follows, that of its own snapshot stands in."""
    base = next((lock for lock in releases.locks.values() if finding["after"].startswith(lock.name)), None)
    follows = as_version(finding.get("follows")) or as_version(base.pins.get(package) if base else None)
    newest = as_version(releases.pinned(max(releases.locks), package))
    return follows is None or newest is None or newest > follows


def _goes_forward(move: Move) -> bool:
    before = as_version(move.before)
    return move.version is not None and (
        move.before is None or (before is not None and before < move.version)
    )
