"""The reproducers do the same work as their benchmarks.

The suite runs a sample. After a change to a template or to one of its benchmarks, run them all:
`REPRODUCERS=. pytest tests/test_reproducers.py`, where the value is a pattern as for `--bench`.
"""

import json
import os
import re
import shlex
import tomllib
from collections import Counter
from contextlib import closing
from dataclasses import replace
from datetime import date
from pathlib import Path

import pytest
from conftest import CHECKOUT

from chunkmark.explain import explanation, reproducers
from chunkmark.model.lock import Commit, Lock
from chunkmark.model.network import Network
from chunkmark.model.workload import is_floor, workloads_of
from chunkmark.runner.context import run_context
from chunkmark.runner.runner import Runner, Side
from chunkmark.runner.tasks import Selection
from chunkmark.stacks.names import Stacks
from chunkmark.stacks.snapshots import Snapshots
from chunkmark.system import programs
from chunkmark.workspace import Workspace

MODULES = ("indexing", "sharding", "metadata", "xarray_workflow")
SAMPLE = r"Write.*orthogonal|sharding.Read.track.*partial|AppendRow.track|Consolidate.time|Select.time.*map"
OLD = Lock(date(2025, 1, 1), {"zarr": "2.18.4", "numpy": "2.2.1", "dask": "2024.12.1"})
NEW = Lock(date(2026, 4, 1), {"zarr": "3.1.6", "numpy": "2.4.4", "s3fs": "2026.3.0"})

# A benchmark file that runs each script of a folder as a workload.
SCRIPTS = """
import os, runpy
from pathlib import Path

os.environ["S3_URL"] = os.environ["CHUNKMARK_S3_URL"]

class Script:
    params = [sorted(path.stem for path in Path(__file__).parent.glob("[0-9]*.py"))]

    def setup(self, name):
        self.script = runpy.run_path(str(Path(__file__).with_name(f"{name}.py")))
        self.work = self.script["prepare"]()

    def time_work(self, name):
        self.work()
"""


@pytest.fixture(scope="module")
def catalogue():
    listed = json.loads((CHECKOUT / "results" / "benchmarks.json").read_text())
    workloads = workloads_of(entry for name, entry in listed.items() if name != "version")
    return {workload.label: workload for workload in workloads if not is_floor(workload.name)}


def header_of(script):
    block = re.match(r"# /// script\n(.*?)# ///\n", script, re.DOTALL)[1]
    return tomllib.loads(re.sub(r"(?m)^# ", "", block))


def test_every_workload_of_the_four_modules_has_a_short_script_that_needs_nothing_of_ours(catalogue):
    for workload in catalogue.values():
        script = reproducers.script(workload, OLD, NEW)
        assert (script is not None) == (workload.module in MODULES), workload.label
        if script:
            compile(script, workload.label, "exec")
            assert len(script.splitlines()) < 85, workload.label
            assert "chunkmark" not in script and "benchmarks" not in script


def test_the_header_pins_the_later_stack_and_a_command_the_earlier(catalogue):
    script = reproducers.script(catalogue["metadata.Shrink.track_resize_requests('s3fs')"], OLD, NEW)
    assert header_of(script) == {
        "requires-python": "==3.12.*",
        "dependencies": ["zarr==3.1.6", "numpy==2.4.4", "s3fs==2026.3.0"],
        "tool": {"uv": {"exclude-newer": "2026-04-01T00:00:00Z"}},
    }
    assert "2025-01-01T00:00:00Z --with zarr==2.18.4 --with numpy==2.2.1 python reproducer.py" in script
    assert "S3_URL=s3://BUCKET/PREFIX" in script and "ZARR_3" in script


@pytest.mark.parametrize(
    ("place", "expected"),
    [
        ("https://example.org/zarr", f"zarr @ git+https://example.org/zarr@{'a' * 40}"),
        ("/home/secret/zarr", "For zarr at aaaaaaaaaaaa, add `--with PATH`"),
        ("https://me:secret@example.org/zarr", "For zarr at aaaaaaaaaaaa, add `--with PATH`"),
    ],
)
def test_a_commit_is_pinned_without_a_path_or_a_password(catalogue, place, expected):
    built = replace(NEW, label=f"git:{place}", commit=Commit("zarr", place, "a" * 40, Path("z.whl")))
    script = reproducers.script(catalogue["indexing.Small.time_read"], NEW, built)
    assert expected in script and "secret" not in script and "ZARR_3" not in script
    assert "zarr==3.1.6" not in header_of(script)["dependencies"]


def test_a_benchmark_whose_work_has_changed_has_no_script(catalogue):
    workload = catalogue["indexing.Small.time_read"]
    assert (
        reproducers.script(replace(workload, benchmark={**workload.benchmark, "version": "2"}), OLD, NEW)
        is None
    )


def work_of(runner, side, task, on_s3):
    """A call's requests on S3, and otherwise its calls into zarr and xarray. None if it is skipped."""
    trace = explanation.trace(runner, side, task, ["requests" if on_s3 else "functions"])
    assert trace.status != "failed" and not trace.missing, trace.message
    if trace.status == "skipped":
        return None
    if on_s3:
        return Counter((request.method, request.key, request.range) for request in trace.requests)
    return Counter({key: n for key, n in trace.calls[0].items() if key[1].startswith(("zarr/", "xarray/"))})


@pytest.mark.slow
@pytest.mark.parametrize("month", ["2025-01", "2026-12"])
def test_a_script_does_the_work_of_its_benchmark(tmp_path, month):
    workspace = Workspace.at(tmp_path / "workspace")
    stacks = Stacks(Snapshots(workspace), print)
    locks, side = (
        [stacks.get("2025-01"), stacks.get("2026-12")],
        Side(stacks.get(month), {"PYTHONHASHSEED": "0"}),
    )
    pattern, compared, drifted = re.compile(os.environ.get("REPRODUCERS", SAMPLE)), 0, []
    with (
        run_context(workspace, stacks, Network(0), print) as context,
        closing(Runner(context, explanation.GUEST)) as runner,
    ):
        tasks = [t for t in context.tasks(Selection([pattern]), locks) if t.workload.module in MODULES]
        for number, task in enumerate(tasks):
            (tmp_path / f"{number:03}.py").write_text(reproducers.script(task.workload, *locks))
        (tmp_path / "scripts.py").write_text(SCRIPTS)
        scripts = context.tasks(Selection(files=[tmp_path / "scripts.py"]), [side.lock])
        for task, script in zip(tasks, scripts, strict=True):
            on_s3 = reproducers.store_of(task.workload) in ("s3fs", "obstore")
            if (expected := work_of(runner, side, task, on_s3)) is None:
                continue
            found = work_of(runner, replace(side, slot=1), script, on_s3)
            compared += 1
            differing = (expected - found) + (found - expected)
            print(task.workload.label, expected.total(), found.total(), differing.most_common(4), flush=True)
            # No call warms up here, so a few calls fill caches in one process and not in the other.
            if not expected or differing.total() > (0 if on_s3 else 0.02 * expected.total()):
                drifted.append(task.workload.label)
    assert compared and not drifted


def test_uv_runs_a_script_in_both_stacks(user, catalogue):
    stacks = Stacks(Snapshots(Workspace.at(user.folder)), print)
    script = reproducers.script(
        catalogue["indexing.Iterate.time_iterate"], stacks.get("2025-01"), stacks.get("2025-02")
    )
    (user.folder / "reproducer.py").write_text(script)
    user.env["HOME"] = os.environ["HOME"]  # for uv's settings and cache
    user.env["PATH"] = os.pathsep.join([str(programs.python("3.12").parent), user.env["PATH"]])
    for which, version in (("later", "3.0.2"), ("earlier", "2.18.4")):
        command = shlex.split(re.search(rf"In the {which} stack: (.*)", script)[1])
        assert re.fullmatch(rf"zarr {version}: [\d.]+ ms at best\n", user.call(*command).stdout)
