"""Made-up results and findings, for the dashboard's rules."""

from datetime import date

from conftest import CHECKOUT

from chunkmark.discover.probe import GENERATOR
from chunkmark.model.finding import Finding
from chunkmark.model.lock import Lock
from chunkmark.model.network import Network
from chunkmark.model.outcome import Outcome
from chunkmark.model.sample import Sample
from chunkmark.model.workload import workloads_of
from chunkmark.results.discoveries import Discovery
from chunkmark.results.sidecar import ResultDetails
from chunkmark.results.timings import ResultsFolder, StoredResult
from chunkmark.site import curves
from chunkmark.site.releases import Releases
from chunkmark.stacks import lock_file

BENCHMARKS = ResultsFolder(CHECKOUT / "results").benchmarks()
WORKLOADS = {workload.label: workload for workload in workloads_of(BENCHMARKS.values())}
TIMED, COUNTED = "indexing.Small.time_read", "settings.Client.track_gets('s3fs')"
NETWORK = Network()


def day(month):
    return date(2025, month, 1)


# Month N of 2025 has zarr 3.N.0.
RELEASES = Releases([Lock(day(month), {"zarr": f"3.{month}.0"}) for month in range(1, 13)], ["zarr"])


def cells(label, values, *, start=1, machine="box", sitting="one", cpu="c", network=NETWORK, spread=0.0):
    """A value, or a status, for each month from `start` on."""
    found = []
    for month, given in enumerate(values, start):
        status, value = (given, None) if isinstance(given, str) else ("ok", given)
        note = ResultDetails(
            workload=label,
            version="1",
            status=status,
            message="why",
            sitting=sitting,
            rounds=2,
            rounds_planned=2,
            cpu=cpu,
            cores=2,
            latency_ms=network.latency_ms,
            bandwidth_mbps=None,
            value=value,
        )
        bounds = (None, None) if value is None else (value * (1 - spread), value * (1 + spread))
        found.append(
            StoredResult(day(month), "", machine, network, WORKLOADS[label], status, value, *bounds, note)
        )
    return found


def record(
    workspace,
    workload,
    values,
    *,
    start=1,
    machine="box",
    sitting="one",
    cpu="c",
    network=NETWORK,
    reference=None,
):
    """A time, or a failure's message, for each month of 2025 from `start` on."""
    facts = {"sitting": sitting, "rounds": 2, "rounds_planned": 2, "cpu": cpu, "cores": 2}
    for month, value in enumerate(values, start):
        if isinstance(value, str):
            outcome = Outcome("failed", message=value)
        else:
            outcome = Outcome("ok", [Sample({"time": value}, reference_seconds=reference)], 1)
        entry = (WORKLOADS.get(workload) if isinstance(workload, str) else workload, outcome)
        ResultsFolder(workspace.results).save(
            lock_file.read(CHECKOUT / f"envs/2025-{month:02}-01.txt"),
            machine,
            network,
            [(*entry, facts | {"latency_ms": 30, "bandwidth_mbps": None})],
        )


def record_counts(workspace, label, metric, values):
    """A count for each month of 2025."""
    for month, value in enumerate(values, 1):
        file = ResultsFolder(workspace.results).counts(
            lock_file.read(CHECKOUT / f"envs/2025-{month:02}-01.txt"), NETWORK
        )
        file.put(file.of(WORKLOADS[label]).with_outcome([metric], Outcome("ok", [Sample({metric: value})])))


def histories(*groups):
    return curves.histories([result for group in groups for result in group], ())


def finding(old, new, ratio, before, after, *, label=TIMED, **fields):
    """zarr is the culprit. A stack given as a number is that month's snapshot."""
    before, after = (str(day(end)) if isinstance(end, int) else end for end in (before, after))
    usual = {
        "benchmark": WORKLOADS[label].name,
        "params": WORKLOADS[label].params,
        "workload": label,
        "unit": WORKLOADS[label].unit,
        "before": before,
        "after": after,
        "culprits": [{"package": "zarr", "from": old, "to": new}],
        "verdict": "worse" if ratio > 1 else "better",
        "values": [1.0, ratio],
        "ratio": ratio,
        "low": ratio * 0.98,
        "high": ratio * 1.02,
        "exact": False,
        "pairs": 4,
        "check": f"chunkmark compare {before} {after}",
        "found": after[:10] if after[0].isdigit() else "2025-12-31",
        "cpu": "c",
        "cores": 2,
        "latency_ms": 30.0,
        "bandwidth_mbps": None,
    }
    return Finding.model_validate(usual | fields)


def discovery(before="2025-08+zarr==3.1.0", after="2025-08+zarr==3.1.1", found=None, **fields):
    change = {
        "title": "Reading all values",
        "metric": "calls",
        "before": 100,
        "after": 300,
        "verdict": "worse",
    }
    change |= {"probes": 1, "probe": {"operation": "read"}, "needs": {}}
    counts = {"probes": 50, "seed": 0, "generator": GENERATOR, "compared": 40, "unexamined": 0}
    return Discovery(
        before=before, after=after, found=found, layers=["zarr"], changes=[change | fields], **counts
    )
