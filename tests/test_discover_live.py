"""`discover` in real workers and releases."""

import itertools
import json
import os
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from chunkmark.discover.probe import generate
from chunkmark.runner.worker import CrashError, Worker
from chunkmark.stacks.names import Stacks
from chunkmark.stacks.snapshots import Snapshots
from chunkmark.workspace import Workspace

CHECKOUT = Path(__file__).parents[1]


@pytest.fixture
def sample(tmp_path):
    def ask(run, check="pass", cpu_limit=30):
        script = {"imports": "", "setup": f"def run():\n    {run}", "check": check, "is_repeatable": False}
        return worker.ask(
            {"do": "sample", "script": script, "metrics": ["memory"], "cpu_limit": cpu_limit}, 100
        )

    with closing(Worker.in_stack(Path(sys.executable), "probes", os.environ, tmp_path)) as worker:
        yield ask


def test_a_worker_tells_wrong_values_from_errors_and_from_missing_features(sample):
    assert sample("return bytes(10**6)")["values"]["memory"] == pytest.approx(1e6, rel=0.01)
    assert sample("return 1", "assert result == 2")["status"] == "wrong"
    assert sample("return 1 / 0")["message"].startswith("ZeroDivisionError")
    assert sample("raise NotImplementedError")["status"] == "absent"


def test_a_probe_that_hangs_or_takes_too_much_memory_costs_only_itself(sample):
    with pytest.raises(CrashError, match="Profiling timer"):
        sample("while True: pass", cpu_limit=0.1)
    if sys.platform == "linux":
        assert sample("return bytes(5 * 2**30)")["message"].startswith("MemoryError")
    assert sample("return 1")["status"] == "ok"


def test_it_finds_an_error_that_a_release_brought_and_its_reproducer_needs_only_the_stack(user):
    before, after = "2025-02+zarr==2.18.7", "2025-02+zarr==3.0.0"
    # zarr 3.0.0 cannot assign one array to another. Any seed serves whose first probes try that in format 2.
    wanted = {"operation": "assign", "format": 2, "dtype": "float32", "store": "memory"}.items()
    seed = next(
        seed
        for seed in itertools.count()
        if any(wanted <= vars(probe).items() for probe in generate(seed, 10, ["zarr"]))
    )
    options = ("--probes", 10, "--seed", seed, "--layer", "zarr", "--most-changes", 1, "--check", "--json")
    change = json.loads(user.chunkmark("discover", before, after, *options, status=1).stdout)["changes"][0]
    assert change["metric"] == "error"
    assert change["culprits"] == [{"package": "zarr", "from": "2.18.7", "to": "3.0.0"}]
    stacks = Stacks(Snapshots(Workspace(CHECKOUT)), print)
    for name, status in ((before, 0), (after, 1)):
        command = [stacks.snapshots.python(stacks.get(name)), "-I", "-c", change["reproducer"]]
        assert subprocess.run(command, capture_output=True).returncode == status


@pytest.mark.parametrize(
    ("discover", "bench", "commands", "status"),
    [
        ("false", "", ["compare"], 0),
        ("True", " \n", ["discover"], 1),
        ("300", "indexing", ["discover", "compare"], 1),
        ("some", "", [], 2),
    ],
)
def test_the_action_runs_discover_when_asked_and_keeps_its_status(
    tmp_path, discover, bench, commands, status
):
    program = tmp_path / "chunkmark"
    program.write_text('#!/bin/sh\necho "$@"\n[ "$1" = compare ]\n')
    program.chmod(0o755)
    identity = ("-c", "user.name=A", "-c", "user.email=a@example.org")
    for arguments in (["init", "-q"], [*identity, "commit", "-q", "--allow-empty", "-m", "First"]):
        subprocess.run(["git", *arguments], cwd=tmp_path, check=True)
    inputs = {
        "DISCOVER": discover,
        "BENCH": bench,
        "FILE": "",
        "SIZE": "small",
        "THRESHOLD": "5",
        "CHECK": "true",
    }
    inputs |= {"STACK": "latest", "BASE": "HEAD", "HEAD": "HEAD", "CHUNKMARK": str(program)}
    script = CHECKOUT / "scripts" / "compare-commits"
    done = subprocess.run([script], cwd=tmp_path, env=os.environ | inputs, capture_output=True, text=True)
    lines = [line.split() for line in done.stdout.splitlines() if line]
    assert ([line[0] for line in lines], done.returncode) == (commands, status)
    assert all("--check" in line for line in lines)
    assert ("--probes=300" in done.stdout) == (discover == "300")
