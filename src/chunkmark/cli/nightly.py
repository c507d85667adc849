"""`chunkmark nightly`."""

import json
from pathlib import Path

import click

from chunkmark.cli import terminal
from chunkmark.cli.discover import MOST_PROBES
from chunkmark.discover.discovery import Settings
from chunkmark.errors import ChunkmarkError, InputError
from chunkmark.nightly import groups, regressions
from chunkmark.nightly import plan as planning
from chunkmark.nightly.github import IssueTracker, Pages
from chunkmark.nightly.jobs import JobRunner
from chunkmark.nightly.outputs import NightFolder
from chunkmark.nightly.store import OutputStore, push
from chunkmark.render.markdown import code
from chunkmark.results import nightly_curves
from chunkmark.stacks import dates
from chunkmark.workspace import Workspace

_night = click.option(
    "--night",
    type=click.Path(file_okay=False, path_type=Path),
    default="night",
    callback=lambda context, option, path: NightFolder(path.expanduser()),
    metavar="DIR",
    help="Where the stages leave their files for each other.",
)
_repository = click.option(
    "--repo",
    default="https://github.com/zarr-developers/zarr-python.git",
    envvar="CHUNKMARK_NIGHTLY_REPO",
    show_envvar=True,
    metavar="PATH_OR_URL",
    help="The repository whose unreleased work is compared; the same at each stage.",
)


@click.group()
def nightly() -> None:
    """Keep the history up to date, in stages: plan, work, store, report, unpack, `publish`, deploy."""


@nightly.command()
@_night
@click.option(
    "--date",
    "day",
    metavar="DATE",
    envvar="CHUNKMARK_NIGHTLY_DATE",
    show_envvar=True,
    help="Plan as on that day.  [default: today]",
)
@click.pass_obj
def plan(workspace: Workspace, night: NightFolder, day: str | None) -> None:
    """Resolve the locks that are due, and print the night's jobs as JSON."""
    made = planning.make(workspace, night, dates.parse(day) if day else dates.today(), terminal.say)
    click.echo(json.dumps(made.jobs))


@nightly.command()
@click.argument("names", metavar="[JOB]...", nargs=-1)
@_night
@_repository
@click.option("--branch", default="main", help="The branch of that repository.")
@click.option(
    "--probes",
    type=click.IntRange(1, MOST_PROBES),
    default=Settings.probes,
    envvar="CHUNKMARK_NIGHTLY_PROBES",
    show_envvar=True,
    help="For `discover`.",
)
@click.pass_obj
def work(
    workspace: Workspace, names: tuple[str, ...], night: NightFolder, repo: str, branch: str, probes: int
) -> None:
    """Do these jobs of the plan, or all, and print a summary in Markdown."""
    planned, problems = night.plan(), []
    chosen = list(dict.fromkeys(name.strip().lower() for name in names)) or planned.jobs
    if unknown := [job for job in chosen if job not in planned.jobs]:
        raise InputError(f"the plan has no job {unknown[0]!r}, only {', '.join(planned.jobs)}.")
    for job in chosen:
        try:
            with terminal.display() as display:
                summary = JobRunner(workspace, night, planned, repo, branch, display, probes).run(job)
        except ChunkmarkError as error:
            problems.append(f"{job}: {error}")
            summary = f"Failed: {code(str(error))}"
        click.echo(f"## {job}\n\n{summary}\n")
    if problems:
        raise ChunkmarkError(" ".join(problems))


@nightly.command()
@_night
@_repository
@click.option("--push", "pushing", is_flag=True, help="Commit what is stored, and push.")
@click.pass_obj
def store(workspace: Workspace, night: NightFolder, repo: str, pushing: bool) -> None:
    """Check the jobs' outputs, and store those that pass in the checkout."""
    outputs = OutputStore(workspace, night, repo)
    outputs.store(terminal.say)
    click.echo("\n".join(outputs.stored) or "Nothing is new.")
    if pushing:
        push(workspace.root, f"Record the night of {outputs.plan.day}", outputs.stored)
    if outputs.problems:
        raise ChunkmarkError(f"everything is stored except {' '.join(outputs.problems)}")


@nightly.command()
@_night
@_repository
@click.option("--dry-run", is_flag=True, help="Print every issue, and do not ask GitHub.")
@click.option("--check", is_flag=True, help="Exit with status 1 if a new issue is about a failure.")
@click.pass_obj
def report(workspace: Workspace, night: NightFolder, repo: str, dry_run: bool, check: bool) -> None:
    """Open an issue for each failure or other regression of the night that has none yet."""
    tracker, outputs = None if dry_run else IssueTracker(), OutputStore(workspace, night, repo)
    known = {key for body in tracker.bodies() for key in regressions.keys_in(body)} if tracker else set()
    issues = list(regressions.to_open(outputs.regressions(), outputs.baseline, known))
    for issue in issues:
        click.echo(tracker.open(issue) if tracker else f"# {issue.title}\n\n{issue.body}\n")
    for problem in outputs.problems:
        terminal.say(f"left out {problem}")
    terminal.say(f"new regressions: {len(issues)}")
    if check and (failures := [issue.title for issue in issues if issue.is_failure]):
        raise ChunkmarkError(f"what used to work now fails or gives wrong values. {'. '.join(failures)}.")


@nightly.command()
@click.pass_obj
def unpack(workspace: Workspace) -> None:
    """Turn the stored curves into results of the machine `github`, for publish, export and asv."""
    catalogued = planning.workloads(workspace)
    with workspace.measuring(terminal.say):
        click.echo(
            f"results unpacked: {nightly_curves.unpack(workspace, groups.split(catalogued), catalogued)}"
        )


@nightly.command()
@click.argument("artifact", type=click.IntRange(1))
def deploy(artifact: int) -> None:
    """In a workflow, deploy the artifact with this id to GitHub Pages, and print the site's URL."""
    click.echo(Pages().deploy(artifact))
