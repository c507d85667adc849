"""Run one night of .github/workflows/nightly.yml on this machine, and print each job's time.

The jobs run one after another, on a copy of this checkout's last commit. They push to a bare repository in
FOLDER, and open issues and deploy on a mock of GitHub's API. The same command goes on after an interruption.
"""

import argparse
import json
import os
import re
import signal
import subprocess
import sys
from collections.abc import Iterator
from datetime import date, timedelta
from pathlib import Path

import yaml
from mock_github import MockGitHub, serving
from workflow_jobs import JobResult, LocalRunner

from chunkmark.errors import ChunkmarkError, InputError
from chunkmark.model.network import DEFAULT_NETWORK
from chunkmark.results.timings import ResultsFolder
from chunkmark.runner import catalogue, machine
from chunkmark.stacks import dates
from chunkmark.stacks.commits import Repository
from chunkmark.stacks.snapshots import Snapshots
from chunkmark.system import cache
from chunkmark.system.git import git
from chunkmark.workspace import Workspace

CHECKOUT = Path(__file__).resolve().parents[2]
AUTHOR = ("-c", "user.name=simulation", "-c", "user.email=simulation@chunkmark.invalid")


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clone", type=Path, help="a clone of zarr-python, with its tags and a branch main")
    parser.add_argument("folder", type=Path, help="for the copy, the logs, the issues and the site")
    parser.add_argument("--date", help="the night's day; by default the day after main's last commit")
    parser.add_argument("--cold", action="store_true", help="give each job an empty cache, as GitHub does")
    less = parser.add_argument_group("to cut the night down")
    less.add_argument("--bench", type=re.compile, metavar="REGEX", help="keep only these benchmarks")
    less.add_argument("--months", type=int, help="keep only so many snapshots up to the day")
    less.add_argument("--probes", type=int, help="for each job of `discover`")
    less.add_argument("--skip", type=re.compile, metavar="REGEX", help="leave these jobs out of the plan")
    return parser.parse_args()


def prepare(folder: Path, day: date, given: argparse.Namespace) -> None:
    """Make the copy and its bare repository, and install Chunkmark from the copy as the workflow does."""
    copy = Workspace(folder / "project")
    git("clone", "--depth=1", CHECKOUT.as_uri(), copy.root)
    snapshots = Snapshots(copy)
    benchmarks = catalogue.discover(copy.benchmarks, snapshots.fixed_python())
    if not (kept := [one for one in benchmarks if not given.bench or given.bench.search(one["name"])]):
        raise InputError(f"--bench {given.bench.pattern!r} matches no benchmark.")
    ResultsFolder(copy.results).save_benchmarks(kept)
    if given.months:
        for lock in [lock for lock in snapshots.all() if lock.date <= day][: -given.months]:
            if lock != snapshots.fixed():
                (copy.root / "envs" / f"{lock.name}.txt").unlink()
                for path in copy.results.glob(f"*/{lock.identity[:8]}-*"):
                    path.unlink()
    git("-C", copy.root, "checkout", "--orphan", "simulated")
    git("-C", copy.root, *AUTHOR, "commit", "--all", "-m", "Begin")
    install = [copy.root / "scripts/install-aged", folder / "venv"]
    if subprocess.run(install, env=os.environ | {"PYTHON": sys.executable}).returncode:
        raise ChunkmarkError("Chunkmark does not install from the copy.")
    # The bare repository needs no credentials, and the real gh would change the user's settings of git.
    (folder / "venv/bin/gh").write_text('#!/bin/sh\ntest "$*" = "auth setup-git"\n')
    (folder / "venv/bin/gh").chmod(0o755)
    git("init", "--bare", "--initial-branch=main", folder / "origin.git")
    git("-C", copy.root, "push", folder / "origin.git", "simulated:main")


def runner(folder: Path, github: MockGitHub, day: date, given: argparse.Namespace) -> LocalRunner:
    own = {name: text for name, text in os.environ.items() if not re.match("GITHUB_|GH_|ACTIONS_", name)}
    settings = {"REPO": given.clone.resolve(), "DATE": day, "PROBES": given.probes}
    variables = own | {f"CHUNKMARK_NIGHTLY_{name}": str(value) for name, value in settings.items() if value}
    variables |= {name: github.variables[name] for name in ("GITHUB_API_URL", "GITHUB_REPOSITORY")}
    variables["no_proxy"] = ",".join(filter(None, [own.get("no_proxy") or own.get("NO_PROXY"), "127.0.0.1"]))
    identity = {name: text for name, text in github.variables.items() if name.startswith("ACTIONS_")}
    token, programs = github.variables["GITHUB_TOKEN"], folder / "venv/bin"
    return LocalRunner(folder, folder / "origin.git", variables, token, identity, programs, given.cold)


def without_skipped(folder: Path, planned: JobResult, skip: re.Pattern[str]) -> None:
    """Take jobs out of the plan's file and out of its output, before the next job reads either."""
    file = folder / "artifacts/plan/plan.json"
    plan = json.loads(file.read_text())
    plan["jobs"] = [job for job in plan["jobs"] if not skip.search(job)]
    file.write_text(json.dumps(plan))
    planned.outputs["jobs"] = json.dumps(plan["jobs"])


def night(folder: Path, day: date, given: argparse.Namespace) -> Iterator[JobResult]:
    workflow = yaml.safe_load((folder / "project/.github/workflows/nightly.yml").read_text())
    with serving() as github:
        for job in runner(folder, github, day, given).jobs(workflow):
            if given.skip and (job.name, job.result) == ("plan", "success"):
                without_skipped(folder, job, given.skip)
            for number, issue in enumerate(github.issues, 1):
                (folder / f"issue-{number:02}.md").write_text(f"# {issue['title']}\n\n{issue['body']}\n")
            yield job


def main() -> int:
    given = arguments()
    folder, repository = given.folder.resolve(), Repository(str(given.clone.resolve()))
    commit = repository.hash("main")
    after_main = min(repository.date(commit) + timedelta(1), dates.today())
    day = dates.parse(given.date) if given.date else after_main
    if not (folder / "origin.git").exists():
        if folder.exists() and any(folder.iterdir()):
            raise InputError(f"{folder} holds no night to go on with: name a new or empty folder.")
        with cache.in_use():
            prepare(folder, day, given)
    here = machine.conditions(DEFAULT_NETWORK)
    print(f"The night of {day}, with main at {commit[:12]}, on {here.cores} cores of {here.cpu}.\n")
    print("| job | result | minutes |\n| --- | --- | --: |", flush=True)
    jobs = []
    for job in night(folder, day, given):
        print(f"| `{job.name}` | {job.result} | {job.seconds / 60:.1f} |", flush=True)
        jobs.append(job)
    print(f"| all | | {sum(job.seconds for job in jobs) / 60:.1f} |\n")
    for path in sorted(folder.glob("issue-*.md")):
        print(f"{path.name}: {path.read_text().splitlines()[0].removeprefix('# ')}")
    print(f"Each job's log and summary are in {folder / 'jobs'}, and the site in {folder / 'artifacts'}.")
    return any(job.result != "success" for job in jobs)


if __name__ == "__main__":
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.default_int_handler)
    try:
        sys.exit(int(main()))
    except KeyboardInterrupt:
        sys.exit("interrupted; the same command goes on.")
    except ChunkmarkError as error:
        sys.exit(f"error: {error}")
