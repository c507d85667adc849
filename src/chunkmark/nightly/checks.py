"""Whether a job's well-formed output fits this repository. Each check raises InputError with the reason."""

import re
import shlex
from collections.abc import Sequence
from datetime import date

from chunkmark.errors import InputError
from chunkmark.model.finding import Finding
from chunkmark.model.lock import Lock
from chunkmark.model.network import DEFAULT_NETWORK
from chunkmark.model.workload import Workload
from chunkmark.nightly import groups
from chunkmark.nightly.outputs import ComparisonOutput, NewSnapshot, UnblamedRegression
from chunkmark.results.nightly_curves import NightlyCurves
from chunkmark.stacks import dates, index
from chunkmark.stacks.lock_file import parse_pins
from chunkmark.stacks.requirements import Requirements


def month(given: NewSnapshot, newest_stored: date, requirements: Requirements) -> Lock:
    """Check a new snapshot against the package index, and return its lock."""
    lock = Lock(given.day, given.pins, given.held_back)
    if lock.date.day != 1 or not newest_stored < lock.date <= dates.today():
        raise InputError("that month is not due.")
    if parse_pins(lock.text(), "its lock") != lock.pins:
        raise InputError("its pins do not read back from a lock.")
    for package in requirements.tracked(lock.date):
        if package not in lock.pins:
            raise InputError(f"it has no {package}.")
        if index.uploaded(package, lock.pins[package]) >= dates.midnight(lock.date):
            raise InputError(f"{package} {lock.pins[package]} came out later.")
    return lock


def curves(
    given: NightlyCurves, group: Sequence[Workload], locks: Sequence[Lock], stored: NightlyCurves | None
) -> None:
    """New curves replace the stored ones, so they must be complete, and neither older nor shorter."""
    if given.keys != groups.keys(group, [lock.identity for lock in locks]):
        raise InputError(
            "it does not hold one result for each snapshot and each workload of results/benchmarks.json."
        )
    if not any(point.status == "ok" for point in given.points):
        raise InputError("none of its workloads ran, so the older curves stay.")
    if stored and (given.sitting < stored.sitting or given.last < stored.last):
        raise InputError(f"the stored curves, to {stored.last}, are newer.")
    if given.last != locks[-1].date:
        raise InputError(f"it claims to end at {given.last}.")


def changes(
    given: ComparisonOutput, compared: Sequence[Workload], baseline: date, day: date, repository: str
) -> None:
    """A comparison may report only the workloads and stacks that its job was given."""
    workloads = {workload.label: workload for workload in compared}
    change = rf"\+(?:[a-z0-9-]+==[\w.!]+|git:{re.escape(repository)}@[0-9a-f]{{12}})"
    stack = re.compile(rf"{day}|{baseline}(?:{change})*")
    entries: list[Finding | UnblamedRegression] = [*given.findings, *given.unblamed]
    for entry in entries:
        if entry.workload not in workloads or not stack.fullmatch(entry.after):
            raise InputError(f"it was not asked about {entry.workload!r} in {entry.after!r}.")
    for found in given.findings:
        workload = workloads[found.workload]
        expected = (workload.name, workload.params, workload.unit, str(baseline))
        if (found.benchmark, found.params, found.unit, found.before) != expected:
            raise InputError(f"it describes {found.workload!r} wrongly.")
        network = (
            found.network_name,
            found.latency_ms,
            found.bandwidth_mbps,
            found.s3_url,
            found.s3_endpoint,
        )
        if network != (DEFAULT_NETWORK.name, DEFAULT_NETWORK.latency_ms, None, None, None):
            raise InputError(f"it describes the network of {found.workload!r} wrongly.")
        if found.version != workload.benchmark["version"]:
            raise InputError(f"it measured another version of {found.workload!r}.")
        if (found.values[1] > found.values[0]) != (found.verdict == "worse"):
            raise InputError(f"its verdict on {found.workload!r} goes against its values.")
        _command(found, workload, stack)


def _command(found: Finding, workload: Workload, stack: re.Pattern[str]) -> None:
    """People paste a finding's command into their shells, so it must be exactly the comparison."""
    try:
        stacks = shlex.split(found.check)[2:4]
    except ValueError:
        stacks = []
    expected = shlex.join(["chunkmark", "compare", *stacks, "--bench", workload.pattern])
    if found.check != expected or not all(map(stack.fullmatch, stacks)):
        raise InputError(f"its command to check {found.workload!r} is not the expected comparison.")
