"""The entries of the conformance records: what each release of zarr broke or fixed as a writer.

Each release wrote with the other packages of its own day, so a new failure need not be zarr's. It counts as
zarr's only if its known cause starts or ends at that very release.
"""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from chunkmark.conformance import causes
from chunkmark.conformance.causes import Cause
from chunkmark.model.conformance.case import Case
from chunkmark.model.conformance.cells import MatrixCell, PairRun, cells
from chunkmark.model.finding import as_release
from chunkmark.site.release_pages.entry import ERROR, WRONG_VALUES, Entry, Kind, Release, Standing

_Cells = Mapping[tuple[str, Case], MatrixCell]  # by reader and case


class _Failure(NamedTuple):
    cell: MatrixCell
    cause: Cause | None

    @property
    def fault(self) -> str:
        """What all failures of one fault share."""
        return self.cause.id if self.cause else " ".join(self.cell.outcome.symptom)


def by_release(runs: Iterable[PairRun]) -> dict[Version, list[PairRun]]:
    """The runs of the record `releases`, oldest release first."""
    grouped = defaultdict(list)
    for run in runs:
        grouped[Version(run.writer.name.removeprefix("zarr=="))].append(run)
    return dict(sorted(grouped.items()))


def writing(runs: Iterable[PairRun]) -> Iterator[Entry]:
    """An entry for each fault that some cases start or stop showing, from one release to the next."""
    releases = by_release(runs)
    tried: dict[Version, _Cells] = {
        version: {(cell.reader.name, cell.case): cell for cell in cells(some)}
        for version, some in releases.items()
    }
    failures = {
        version: {key: _Failure(cell, causes.of(cell)) for key, cell in some.items() if cell.outcome.failed}
        for version, some in tried.items()
    }
    last_seen = {one.fault: version for version, some in failures.items() for one in some.values()}
    for old, new in pairwise(tried):
        for is_new, failing, other in ((True, new, old), (False, old, new)):
            flipped = defaultdict(list)
            for key, failure in failures[failing].items():
                if key in tried[other] and key not in failures[other]:
                    flipped[failure.fault].append((failure, tried[other][key].outcome.status == "pass"))
            for fault, members in flipped.items():
                entry = _entry([failure for failure, _ in members], new, "broke" if is_new else "fixed")
                facts = [_count(members, old, is_new=is_new)]
                cause = members[0][0].cause
                if not _is_zarrs(cause, failing, other):
                    entry = replace(entry, kind="beside", size=entry.size if is_new else "no longer fails")
                    facts.append(_moved(releases[old][0], releases[new][0]))
                elif is_new and not any(has_passed for _, has_passed in members):
                    entry = replace(entry, kind="faulty")
                yield replace(
                    entry,
                    facts=facts,
                    standing=_standing(last_seen[fault], new, list(tried), is_new=is_new),
                    day=max(run.day for run in releases[new]),
                )


def reading(runs: Iterable[PairRun]) -> Iterator[Entry]:
    """An entry for each known fault that a snapshot's zarr showed as a reader, in the record `months`.

    Snapshots skip releases, so this record cannot tell which release brought a fault.
    """
    tried: set[Version] = set()
    seen: dict[str, dict[Version, list[_Failure]]] = defaultdict(lambda: defaultdict(list))
    for run in runs:
        if version := as_release(run.reader.versions.get("zarr")):
            tried.add(version)
            for case, outcome in run.outcomes.items():
                cause = outcome.failed and causes.of(
                    cell := MatrixCell(case, run.writer, run.reader, outcome)
                )
                if cause and cause.side == "reader" and "zarr" in cause.releases:
                    seen[cause.id][version].append(_Failure(cell, cause))
    for versions in seen.values():
        for version, failures in versions.items():
            standing = _standing(max(versions), version, sorted(tried), is_new=True)
            yield replace(_entry(failures, version, "reading"), standing=standing)


def _entry(failures: Sequence[_Failure], version: Version, kind: Kind) -> Entry:
    first = min(failures, key=lambda one: (one.cell.outcome.status != "wrong", one.cell.case.urgency))
    cell, cause = first
    release = Release("zarr", version)
    return Entry(
        key=json.dumps(["conform", str(release), kind, first.fault]),
        kind=kind,
        found_by="conform",
        title=cause.text.removesuffix(".") if cause else "A failure whose cause is not known",
        conditions=cause.where if cause else "",
        size=WRONG_VALUES if cell.outcome.status == "wrong" else ERROR,
        facts=[],
        message=f"{cell.case.id}: {cell.outcome.detail}",
        standing=Standing("unknown", ""),
        releases=[release],
        origin=str(release),
        command=cell.command,
        day=None,
        script=(cause and cause.reproducer) or None,
        link=(f"conformance.html#cause-{cause.id}", "see its known cause") if cause else None,
    )


def _is_zarrs(cause: Cause | None, failing: Version, other: Version) -> bool:
    if not cause or cause.side != "writer":
        return False
    affected = SpecifierSet(cause.releases.get("zarr", ""))
    return failing in affected and other not in affected


def _count(members: Sequence[tuple[_Failure, bool]], old: Version, *, is_new: bool) -> str:
    """Each member is a failure, and whether the other release passed, rather than lacked, that case."""
    cases = {failure.cell.case for failure, _ in members}
    passed = len({failure.cell.case for failure, has_passed in members if has_passed})
    total = f"{len(cases)} case{'s' * (len(cases) > 1)}"
    failing, other = ("this release", f"zarr {old}") if is_new else (f"zarr {old}", "this release")
    counts = {"passed": passed, "unsupported": len(cases) - passed}
    split = " and ".join(f"{count} {text}" for text, count in counts.items() if count)
    return f"{total} failed with {failing}. With {other}: {split}."


def _moved(old: PairRun, new: PairRun) -> str:
    before, after = old.writer.versions, new.writer.versions
    moved = [f"{name} {after[name]}" for name in after if name != "zarr" and before.get(name) != after[name]]
    return (
        f"Also new in that run: {', '.join(moved)}." if moved else "No other package that it records moved."
    )


def _standing(last_seen: Version, release: Version, tried: Sequence[Version], *, is_new: bool) -> Standing:
    """Whether a fault, or its fix, stands. The fault may show in other cases than those of this entry."""
    newest = tried[-1]
    if last_seen == newest:
        text = f"The fault shows with zarr {newest}, the newest that was tried."
        return Standing("stands" if is_new else "unknown", text)
    if last_seen < release:
        return Standing("stands", f"The fault does not show again up to zarr {newest}, the newest tried.")
    gone = tried[tried.index(last_seen) + 1]
    text = f"The fault last shows with zarr {last_seen}, and no longer with {gone}."
    return Standing("undone" if is_new else "unknown", text)
