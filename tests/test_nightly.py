"""Whole nights, with the real commands. Each stage has a clone of its own of a bare repository."""

import json
import re
import shlex
from itertools import count

import pytest
from conftest import CHECKOUT, User

from chunkmark.results import findings
from chunkmark.results.timings import ResultsFolder
from chunkmark.runner import catalogue
from chunkmark.stacks import lock_file
from chunkmark.stacks.snapshots import Snapshots
from chunkmark.system.git import git
from chunkmark.workspace import Workspace

pytest_plugins = ["github", "zarr_history"]

PERSON = ("-c", "user.name=test", "-c", "user.email=test@example.invalid")
CURVES = ["curves-steady-full", "curves-steady-small", "curves-zeros-small"]
DISCOVER = ["discover-main", "discover-record", "discover-releases"]


class Fork:
    def __init__(self, folder, months, variables):
        self.folder, self.variables, self.numbers = folder, variables, count()
        self.night, self.origin = folder / "night", folder / "origin.git"
        first = User(folder / "first").with_suite(CHECKOUT / "tests/nights", months).folder
        (first / "envs/2024-12-01.txt").write_text("zarr==0.0.0.1\n")  # does not install
        python = Snapshots(Workspace(first)).fixed_python()
        ResultsFolder(first / "results").save_benchmarks(catalogue.discover(first / "benchmarks", python))
        git("init", "--initial-branch=main", first)
        git("-C", first, "add", "asv.conf.json", "benchmarks/*.py", "envs", "results")
        git("-C", first, *PERSON, "commit", "-m", "Begin")
        git("clone", "--bare", first, self.origin)

    def clone(self):
        user = User(self.folder / f"clone {next(self.numbers)}")
        user.env |= self.variables
        git("clone", "--depth=1", self.origin.as_uri(), user.folder)
        return user

    def stage(self, name, *arguments, status=0, user=None):
        return (user or self.clone()).chunkmark(
            "nightly", name, "--night", self.night, *arguments, status=status
        )

    def plan(self, day, kept=()):
        """Returns all the jobs, and plans only the `kept` ones of `discover`, since they take long."""
        jobs = json.loads(self.stage("plan", "--date", day).stdout)
        planned = json.loads((self.night / "plan.json").read_text())
        planned["jobs"] = [job for job in jobs if job not in DISCOVER or job in kept]
        (self.night / "plan.json").write_text(json.dumps(planned))
        return jobs

    def commits(self):
        return git("-C", self.origin, "log", "--format=%s").splitlines()

    def curves(self, user=None):
        """By workload, the value and the sitting at each month."""
        found, user = {}, user or self.clone()
        user.chunkmark("nightly", "unpack")
        for cell in ResultsFolder(user.folder / "results").read("github"):
            found.setdefault(cell.workload.label, {})[cell.stack[:7]] = cell.value, cell.details.sitting
        return found


@pytest.fixture
def fork(tmp_path, github, repository):
    return lambda *months: Fork(
        tmp_path, months, github.variables | {"CHUNKMARK_NIGHTLY_REPO": str(repository[0])}
    )


def sittings(curve):
    return {sitting for _, sitting in curve.values()}


def test_a_new_month_is_stored_though_jobs_fail(fork, github, repository):
    fork, (_, commits) = fork("2025-01"), repository
    assert sorted(fork.plan("2025-01-01")) == [
        "conform",
        "counts",
        *CURVES,
        *DISCOVER,
        "main-1",
        "releases-1",
    ]
    fork.stage("work", *CURVES, "releases-1", "counts")
    assert fork.stage("store", "--push", status=1).stderr.endswith("except main-1: it left no output.\n")
    first = fork.curves()
    assert first["steady.track_major"]["2025-01"][0] == 2

    # February is due. One job is lost, main does not build, and somebody pushes while the night is stored.
    assert set(CURVES) < set(fork.plan("2025-02-01"))
    done = fork.stage(
        "work", "main-1", "releases-1", *CURVES[:2], "counts", "--branch", commits["broken"], status=1
    )
    assert "### `steady.track_values` fails with `zarr 3.0.0 -> 3.0.1`" in done.stdout
    assert "- 2025-02-01: 1 workloads, of which 0 failed" in done.stdout and "- 2025-01-01" not in done.stdout
    assert f"main-1: the commit {commits['broken'][:12]} does not build" in done.stderr
    writer, somebody = fork.clone(), fork.clone().folder
    git("-C", somebody, *PERSON, "commit", "--allow-empty", "-m", "Meanwhile")
    git("-C", somebody, "push")
    assert (
        "curves-zeros-small: it left no output" in fork.stage("store", "--push", status=1, user=writer).stderr
    )
    assert fork.commits()[:2] == ["Record the night of 2025-02-01", "Meanwhile"]

    second = fork.curves(site := fork.clone())
    assert lock_file.read(site.folder / "envs/2025-02-01.txt") == lock_file.read(
        CHECKOUT / "envs/2025-02-01.txt"
    )
    assert [value for value, _ in second["steady.track_major"].values()] == [None, 2, 3]
    for label in ("steady.track_major", "steady.Timed.time_sum('full')"):
        assert len(sittings(second[label])) == 1
        assert sittings(second[label]) != sittings(first[label])
    assert second["zeros.track_layers"] == first["zeros.track_layers"]
    assert "2024-12-01 does not install" in site.rows()[0]["message"]
    counted = {row["stack"] for row in site.rows() if row["benchmark"].endswith("time_sum") and row["calls"]}
    assert counted == {"2025-01-01", "2025-02-01"}
    site.chunkmark("publish")
    assert "steady.track_major" in (site.folder / "html/asv/index.json").read_text()

    # What came out in January is still compared with January's snapshot.
    assert "Failure with zarr 3.0.0 -> 3.0.1" in fork.stage("report", "--check", status=1).stderr
    assert fork.stage("report", "--check").stdout == ""
    assert [issue["title"] for issue in github.issues] == [
        "Failure with zarr 3.0.0 -> 3.0.1: steady.track_values",
        "Regression with zarr 2.18.4 -> 3.0.0: steady.track_major",
        "Regression since 2025-01-01, cause unknown: steady.track_unknowable",
    ]
    assert "it crashes" in github.issues[2]["body"]
    assert "the values are wrong" in github.issues[0]["body"]

    # Storing again changes nothing, and the next night takes up what was lost.
    fork.stage("store", "--push", status=1)
    assert len(fork.commits()) == 4
    assert "curves-zeros-small" in fork.plan("2025-02-02")
    assert not (fork.night / "parcels").exists()


def test_a_quiet_night_and_a_planted_regression_that_is_reported_once(fork, github, repository):
    fork, (_, commits) = fork("2025-02"), repository
    stranger = {"state": "open", "user": {"type": "User"}, "author_association": "NONE", "body": None}
    github.issues.append(stranger)

    def night(day, head):
        fork.plan(day)
        fork.stage("work", "main-1", "--branch", commits[head])
        fork.stage("store", "--push", status=1)  # the other jobs did not run
        return fork.stage("report").stdout

    fork.plan("2025-02-01", kept=["discover-releases", "discover-main"])
    jobs = [*CURVES, "releases-1", "main-1", "counts", "discover-releases", "discover-main"]
    quiet = fork.stage("work", *jobs, "--probes", "3", "--branch", commits["harmless"]).stdout
    assert "No change in the" in quiet.partition("## discover-main")[2]
    assert "## releases-1\n\nNothing has been released" in quiet
    compared = quiet.partition("## main-1")[2].partition("## counts")[0]
    compared, _, table = compared.partition("<details>")
    assert "New failures: 0 of" in compared
    assert re.search(r"^\| `zeros.track_sleeps` .* unchanged \|$", table, re.MULTILINE)
    assert re.findall(r"^### .*|^- `[\w.]+", compared, re.MULTILINE) == [
        "### Unresolved",
        "- `steady.track_values",  # it fails in the baseline too, and so opens no issue
    ]
    assert fork.stage("store", "--push").stdout.count("Renew") == len(CURVES)
    assert fork.stage("report").stdout == ""

    assert night("2025-02-03", "slow") == "issues/2\n"
    issue = github.issues[1]
    cause = f"zarr {commits['mended'][:12]} -> {commits['slow'][:12]}"
    assert issue["title"] == f"Regression with {cause}: zeros.track_sleeps and 1 more"
    assert "1 -> 2, 2.00x more (exact)" in issue["body"]

    issue["state"] = "closed"
    assert night("2025-02-04", "last") == ""
    assert fork.commits() == ["Record the night of 2025-02-03", "Record the night of 2025-02-01", "Begin"]
    reader = fork.clone()
    stored = [finding.as_dict() for finding in findings.read(reader.folder / "results")]
    assert [(f["workload"], f["follows"]) for f in stored] == [
        ("zeros.track_layers", "3.0.2"),
        ("zeros.track_sleeps", "3.0.2"),
    ]
    assert stored[0]["check"] in issue["body"]
    reader.call(*shlex.split(stored[0]["check"]), "--check", status=1)

    # A copy of the hidden line in a stranger's issue silences nothing.
    github.issues[:] = [stranger | {"body": issue["body"]}]
    assert fork.stage("report").stdout == "issues/2\n"
    reader.env["GITHUB_TOKEN"] = "another"
    assert "GitHub refused (403" in fork.stage("report", status=1, user=reader).stderr
