"""Whether a job's well-formed output fits this repository. Each check raises InputError with the reason."""

import re
import shlex
from collections.abc import Collection, Sequence
from datetime import date

from chunkmark.discover import wording
from chunkmark.discover.discovery import declaration
from chunkmark.discover.hits import FAILURES, LIMITS
from chunkmark.discover.probe import AXES, GENERATOR, LAYERS, probe_of
from chunkmark.errors import InputError
from chunkmark.model.finding import Finding
from chunkmark.model.lock import Lock
from chunkmark.model.metrics import USUAL_COUNTS
from chunkmark.model.network import DEFAULT_NETWORK
from chunkmark.model.workload import Workload
from chunkmark.nightly import groups
from chunkmark.nightly.discovering import StackPair
from chunkmark.nightly.outputs import (
    CheckedChange,
    CheckedDiscovery,
    ComparisonOutput,
    CountsOutput,
    DiscoveryOutput,
    Failure,
    NewSnapshot,
    UnblamedRegression,
)
from chunkmark.results.nightly_curves import NightlyCurves
from chunkmark.stacks import dates, index
from chunkmark.stacks.lock_file import parse_pins
from chunkmark.stacks.requirements import Requirements


def month(given: NewSnapshot, newest_stored: date, requirements: Requirements) -> Lock:
    if given.day.day != 1 or not newest_stored < given.day <= dates.today():
        raise InputError("that month is not due.")
    return _snapshot(given, requirements)


def release(given: NewSnapshot, day: date, requirements: Requirements) -> Lock:
    if not given.day == day <= dates.today():
        raise InputError(f"it was not asked about the releases of {given.day}.")
    return _snapshot(given, requirements)


def _snapshot(given: NewSnapshot, requirements: Requirements) -> Lock:
    """Check a new snapshot against the package index, and return its lock."""
    lock = given.lock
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


def _stack_names(baseline: date, day: date, repository: str) -> re.Pattern[str]:
    """Today's snapshot, and the baseline with any releases or commits of the followed repository."""
    change = rf"\+(?:[a-z0-9-]+==[\w.!]+|git:{re.escape(repository)}@[0-9a-f]{{12}})"
    return re.compile(rf"{day}|{baseline}(?:{change})*")


def changes(
    given: ComparisonOutput, compared: Sequence[Workload], baseline: date, day: date, repository: str
) -> None:
    """A comparison may report only the workloads and stacks that its job was given."""
    workloads = {workload.label: workload for workload in compared}
    stack = _stack_names(baseline, day, repository)
    entries: list[Finding | UnblamedRegression | Failure] = [
        *given.findings,
        *given.unblamed,
        *given.failures,
    ]
    for entry in entries:
        if entry.workload not in workloads or not stack.fullmatch(entry.after):
            raise InputError(f"it was not asked about {entry.workload!r} in {entry.after!r}.")
    for failure in given.failures:
        if not stack.fullmatch(failure.before):
            raise InputError(f"it was not asked about {failure.workload!r} in {failure.before!r}.")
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


def counts(given: CountsOutput, workloads: Sequence[Workload], stacks: Collection[str]) -> None:
    """`stacks` are the identities of the locks that it may have counted."""
    versions = {workload.label: workload.benchmark["version"] for workload in workloads}
    for stack, lines in given.counts.items():
        if stack not in stacks:
            raise InputError(f"it was not asked about the stack {stack}.")
        for line in lines:
            if versions.get(line.workload) != line.version:
                raise InputError(f"it was not asked about version {line.version!r} of {line.workload!r}.")
            if sorted([*line.values, *line.missing, *line.failed]) != sorted(USUAL_COUNTS):
                raise InputError(f"it does not give each usual count of {line.workload!r} once.")


def recorded_discoveries(given: DiscoveryOutput, due: Sequence[StackPair]) -> None:
    for found in given.discoveries:
        if (found.before, found.after, tuple(found.layers)) not in due:
            raise InputError(f"it was not asked about {found.before!r} and {found.after!r}.")
        _discovery(found, given.pins)


def reported_discoveries(given: DiscoveryOutput, baseline: date, day: date, repository: str) -> None:
    stack = _stack_names(baseline, day, repository)
    for found in given.discoveries:
        if (found.before, tuple(found.layers)) != (str(baseline), LAYERS) or not stack.fullmatch(found.after):
            raise InputError(f"it was not asked about {found.before!r} and {found.after!r}.")
        _discovery(found, given.pins)


def _discovery(found: CheckedDiscovery, pinned: Collection[str]) -> None:
    if found.before not in pinned or found.after not in pinned:
        raise InputError("it lacks the pins of its stacks.")
    if found.generator != GENERATOR or not 0 < found.compared <= found.probes:
        raise InputError(f"it compared none of today's probes in {found.after!r}.")
    if found.found and found.found > dates.today():
        raise InputError(f"it cannot have run on {found.found}.")
    for change in found.changes:
        _probes(change)
        values = [value for value in (change.before, change.after) if value is not None]
        if change.metric in FAILURES:
            is_sound = not values and change.verdict == "worse"
        else:
            is_sound = len(values) == 2 and (values[1] > values[0]) == (change.verdict == "worse")
        if not is_sound or not change.cost.keys() <= LIMITS.keys():
            raise InputError(f"its verdict on {change.title!r} goes against its values.")


def _probes(change: CheckedChange) -> None:
    """A script is rendered from the probe, so that must be one of the generator's, under its own title."""
    for given, is_realistic in ((change.probe, False), (change.realistic, True)):
        if given is not None and not (
            all(given[axis] in list(values) for axis, values in AXES.items() if axis in given)
            and declaration(probe_of(given), is_realistic) == given
        ):
            raise InputError(f"the probe of {change.title!r} is none that `discover` generates.")
    probe = probe_of(change.probe)
    if not change.needs.items() <= vars(probe).items() or change.title != wording.title(probe, change.needs):
        raise InputError(f"{change.title!r} is not the title of its probe.")
