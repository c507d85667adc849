"""The catalogue itself: every workload runs on both sides of zarr 3, and its checks can fail."""

import re
import signal
from contextlib import closing

import pytest
from conftest import CHECKOUT

from chunkmark.model.network import Network
from chunkmark.model.workload import workloads_of
from chunkmark.results.timings import ResultsFolder
from chunkmark.runner import catalogue
from chunkmark.runner.context import RunContext
from chunkmark.runner.runner import Runner, Side
from chunkmark.runner.tasks import Source, Task
from chunkmark.runner.worker_environment import import_variables, start_worker_environment
from chunkmark.site import reference
from chunkmark.stacks import dates
from chunkmark.stacks.names import Stacks
from chunkmark.stacks.snapshots import Snapshots
from chunkmark.system import processes
from chunkmark.workspace import Workspace

pytestmark = pytest.mark.slow

WORKSPACE = Workspace(CHECKOUT)
SNAPSHOTS = Snapshots(WORKSPACE)


@pytest.fixture(scope="module")
def benchmarks():
    return catalogue.discover(WORKSPACE.benchmarks, SNAPSHOTS.fixed_python())


@pytest.fixture(scope="module")
def worker_env():
    with start_worker_environment(Network(latency_ms=0), SNAPSHOTS.fixed_python()) as worker_env:
        yield worker_env


def python(month):
    return SNAPSHOTS.python(SNAPSHOTS.get(dates.parse(month)))


@pytest.mark.parametrize("month", ["2025-01", "2026-12"])
def test_every_small_workload_runs_and_counts_what_was_recorded(benchmarks, worker_env, month):
    workloads = catalogue.select(workloads_of(benchmarks), [], "small")
    recorded = {
        cell.workload.label: [cell.value]
        for cell in ResultsFolder(WORKSPACE.results).read("reference")
        if cell.stack.startswith(month)
        and cell.workload.size == "small"
        and cell.workload.benchmark["unit"] == "requests"
        and cell.workload.is_exact
        and cell.status == "ok"
    }
    outcomes = {}
    context = RunContext(WORKSPACE, Stacks(SNAPSHOTS, print), Network(latency_ms=0), worker_env, print)
    source, side = Source(WORKSPACE.benchmarks, is_catalogue=True), Side(SNAPSHOTS.get(dates.parse(month)))
    with closing(Runner(context)) as runner:
        for workload in workloads:
            task = Task(source, workload)
            outcome = runner.measure(side, task, samples=1)
            if outcome.values() > recorded.get(workload.label, outcome.values()):
                outcome = runner.measure(side, task)  # a busy machine can add a request
            outcomes[workload.label] = outcome
    assert {label: outcome.message for label, outcome in outcomes.items() if outcome.status == "failed"} == {}
    assert recorded
    assert {label: outcomes[label].values() for label in recorded} == recorded


def test_every_benchmark_pins_its_version_and_has_a_known_unit(benchmarks):
    assert all(re.fullmatch(r"\d+", benchmark["version"]) for benchmark in benchmarks)
    assert {benchmark["unit"] for benchmark in benchmarks} == {"seconds", "bytes", "requests", "copies"}


def test_the_recorded_listing_is_current_and_the_same_in_every_snapshot(benchmarks):
    """Otherwise a user's first run would change a recorded file."""
    listed = {benchmark["name"]: benchmark for benchmark in benchmarks}
    assert ResultsFolder(WORKSPACE.results).benchmarks() == listed
    assert catalogue.discover(WORKSPACE.benchmarks, python("2025-01")) == benchmarks


def test_the_reference_page_is_current_and_gives_each_class_a_reason(benchmarks):
    page = reference.markdown(WORKSPACE.benchmarks, benchmarks)
    assert (CHECKOUT / "docs/catalogue.md").read_text() == page
    assert "\n\n\n" not in page


PRELUDE = """
import numpy as np, zarr
from dataclasses import replace
from benchmarks.support import arrays, compat, pipelines, raw, stores
from benchmarks.support.layout import Layout
layout = Layout((5, 6), (2, 2), zarr_format=3, shards=(4, 4))
ramp = np.arange(30, dtype="float32").reshape(5, 6)
place = stores.empty("local")
array = compat.create(place.store(), layout)
array[...] = ramp
raw.check(place, layout, ramp)
print("sound")
"""


@pytest.mark.parametrize(
    ("mischief", "complaint"),
    [
        ("array[4, 5] = -1; raw.check(place, layout, ramp)", "at (4, 5): expected 29.0, found -1.0"),
        ("raw.check(place, replace(layout, codec='gzip'), ramp)", "the array is stored as"),
        ("raw.check(place, replace(layout, shards=None), ramp)", "the array is stored as"),
        (
            "from benchmarks.support import in_flight; "
            "remote = compat.create(stores.empty('obstore').store(False), replace(layout, shards=None)); "
            "in_flight.require(4, lambda: remote[...])",
            "9 requests were in flight at the proxy, not 4",
        ),
        (
            "from benchmarks.support import floor; floor.Mover(stores.empty('memory'), layout)",
            "there is no floor for the store memory",
        ),
        ("pipelines.insist(array, 'zarrs')", "the zarrs pipeline was set, but BatchedCodecPipeline is used"),
        (
            "pipelines.choose('zarrs'); array = compat.create(stores.empty('memory').store(), layout); "
            "pipelines.insist(array, 'zarrs'); array[...] = ramp",
            "the zarrs pipeline was set, but BatchedCodecPipeline is used",
        ),
    ],
)
def test_a_check_fails_when_it_should(worker_env, mischief, complaint):
    command = [SNAPSHOTS.fixed_python(), "-B", "-c", PRELUDE + mischief]
    done = processes.run(command, env=worker_env.for_guest() | import_variables(command[0]), cwd=CHECKOUT)
    assert done.stdout == "sound\n"
    # obstore's threads can abort Python while it shuts down.
    assert done.returncode == 1 or ("obstore" in mischief and done.returncode == -signal.SIGABRT)
    assert complaint in done.stderr.splitlines()[-1]


def test_the_docs_example_runs(user):
    user.with_suite(WORKSPACE.benchmarks)
    example = re.search(
        r"```python\n(.*?)```", (CHECKOUT / "docs/adding-a-benchmark.md").read_text(), re.DOTALL
    )
    (user.folder / "benchmarks/columns.py").write_text(example[1])
    user.chunkmark("run", "2025-01", "--bench", "^columns")
    assert [row["value"] for row in user.rows() if row["unit"] == "requests"] == [4, None]
