"""`chunkmark conform`."""

import json
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from chunkmark.cli import options, terminal
from chunkmark.conformance import (
    baseline,
    cases,
    diagnosis,
    equivalence,
    implementations,
    matrix,
    recording,
    report,
    stores,
)
from chunkmark.conformance.implementations import Implementations
from chunkmark.errors import ChunkmarkError, InputError
from chunkmark.model.conformance.cells import PairRun
from chunkmark.results import records
from chunkmark.stacks.names import Stacks
from chunkmark.stacks.snapshots import Snapshots
from chunkmark.system.files import write_whole
from chunkmark.workspace import Workspace

_STORE = click.Path(exists=True, file_okay=False, path_type=Path)
# The options that do something other than run a matrix, each with the options that it allows.
_MODES = {
    "record": ("new", "part"),
    "equivalent": (),
    "list": ("case", "priority", "json"),
}


def _names(context: click.Context, option: click.Parameter, texts: Sequence[str]) -> list[str]:
    """Split lists at commas and newlines.

    A comma before a comparison is part of a pin: `latest+numpy>=2,<3`.
    """
    names = [name.strip() for text in texts for name in re.split(r"\n|,(?!\s*[<>=!~])", text) if name.strip()]
    if texts and not names:
        raise InputError(f"{option.opts[0]} names nothing.")
    return names


def _listing(flag: str, metavar: str, text: str) -> Callable[[options.Command], options.Command]:
    return click.option(flag, metavar=f"{metavar},...", multiple=True, callback=_names, help=text)


@click.command()
@_listing("--writers", "NAME", f"[default: {', '.join(implementations.WRITERS)}]")
@_listing("--readers", "NAME", f"[default: {', '.join(implementations.READERS)}]")
@click.option("--adapter", metavar="NAME=COMMAND", multiple=True, help="An implementation of your own.")
@_listing("--case", "ID", "Only these cases; * stands for anything.")
@_listing("--priority", "P0", "Only the cases of these priorities, from P0 to P4.")
@click.option("--timeout", type=options.Positive(), default=matrix.TIMEOUT, help="Seconds for one case.")
@click.option(
    "--keep", type=click.Path(path_type=Path), metavar="DIR", help="A new folder for the local stores."
)
@click.option("--check", is_flag=True, help="Exit with status 1 if a cell is wrong.")
@click.option("--strict", is_flag=True, help="Exit with status 1 if a cell is wrong or an error.")
@click.option(
    "--baseline",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    metavar="FILE",
    help="Check, but accept the failures that this file lists.",
)
@click.option(
    "--write-baseline",
    type=click.Path(dir_okay=False, path_type=Path),
    metavar="FILE",
    help="List this run's failures in a file, for --baseline.",
)
@click.option(
    "--safe", is_flag=True, help="Print which settings are safe for each writer with all the readers."
)
@click.option("--json", is_flag=True, help="Print JSON.")
@click.option("--list", is_flag=True, help="Print the cases, and run none.")
@click.option("--equivalent", type=_STORE, nargs=2, metavar="DIR DIR", help="Compare two stores.")
@click.option(
    "--record", is_flag=True, help="Run the matrix, all releases and all months, for the dashboard."
)
@click.option("--new", is_flag=True, help="Record only what is lacking.")
@_listing("--part", "PART", f"Record only some of {', '.join(records.PARTS)}.")
@click.pass_context
def conform(context: click.Context, /, **given: Any) -> None:
    """Check that each implementation reads what the others wrote.

    A NAME is zarr, tensorstore, zarrs, zarrita or chaos; any STACK (zarr==3.0.3, 2025-06) or range of months,
    for its zarr; or one of tensorstore@STACK, zarrs@STACK, zarrita@VERSION and chaos@SEED.
    """
    used = [name for name in given if context.get_parameter_source(name) != ParameterSource.DEFAULT]
    mode = next((name for name in _MODES if name in used), None)
    for name in used:
        if mode and name not in (mode, *_MODES[mode]):
            raise InputError(f"--{name.replace('_', '-')} does not go with --{mode}.")
        if not mode and name in _MODES["record"]:
            raise InputError(f"--{name} needs --record.")
    {"record": _record, "equivalent": _equivalent, "list": _list, None: _run}[mode](context.obj, given)


def _list(workspace: Workspace, given: dict[str, Any]) -> None:
    chosen = cases.select(given["case"], given["priority"])
    if given["json"]:
        click.echo(json.dumps({"cases": [case.described() for case in chosen]}))
    else:
        click.echo("\n".join(f"{case.priority} {case.id}" for case in chosen))


def _equivalent(workspace: Workspace, given: dict[str, Any]) -> None:
    first, second = given["equivalent"]
    found = equivalence.difference(first, second, Implementations(Stacks(Snapshots(workspace), terminal.say)))
    click.echo(found or "equivalent")
    if found:
        raise ChunkmarkError("the two stores differ.")


def _record(workspace: Workspace, given: dict[str, Any]) -> None:
    named = {text.lower() for text in given["part"] or records.PARTS}
    if unknown := sorted(named - set(records.PARTS)):
        raise InputError(f"{unknown[0]!r} is no part: choose from {', '.join(records.PARTS)}.")
    parts = [part for part in records.PARTS if part in named]
    with terminal.display() as display:
        done = recording.record(workspace, display.step, parts, new=given["new"])
    for part, runs in done.runs.items():
        click.echo(f"{part}: {report.totals(runs) if runs else 'nothing new'}")
    if done.problems:
        raise ChunkmarkError(f"all else is recorded, but {'; '.join(done.problems)}")


def _run(workspace: Workspace, given: dict[str, Any]) -> None:
    chosen, keep = cases.select(given["case"], given["priority"]), given["keep"]
    if keep and keep.exists() and (keep.is_file() or any(keep.iterdir())):
        raise InputError(f"{keep} is in use: give --keep a new or empty folder.")
    accepted = baseline.read(given["baseline"]) if given["baseline"] else set()
    with terminal.display() as display:
        snapshots = Snapshots(workspace)
        named = Implementations(Stacks(snapshots, display.say), given["adapter"])
        display.doing("resolving the implementations")
        pairs = named.pairs(given["writers"], given["readers"])
        attempted = matrix.attempted(snapshots, pairs, chosen, given["timeout"])
        with stores.opened(snapshots, attempted) as places:
            running = matrix.Matrix(places, display.step, given["timeout"], keep)
            runs = diagnosis.with_sides(running.all(pairs, chosen), running, named.referee())
            runs = diagnosis.with_smallest(runs, running, pairs)
    if runs and given["safe"]:
        click.echo(report.safe_settings_as_json(runs) if given["json"] else report.safe_settings(runs))
    elif runs:
        click.echo(report.as_json(runs) if given["json"] else report.text(runs))
    if running.broken:
        raise ChunkmarkError("; ".join(map(str, running.broken.values())))
    if given["write_baseline"]:
        write_whole(given["write_baseline"], baseline.text(runs))
    if given["baseline"]:
        _check_against(runs, accepted, strict=given["strict"])
    else:
        _check(runs, given)


def _check_against(runs: Sequence[PairRun], accepted: set[baseline.Entry], *, strict: bool) -> None:
    if mended := baseline.mended(runs, accepted):
        terminal.say(f"failures in the baseline that now pass: {len(mended)}; --write-baseline drops them.")
    if new := [cell for cell in baseline.new(runs, accepted) if strict or cell.outcome.status == "wrong"]:
        click.echo(report.new_failures(new), err=True)
        raise ChunkmarkError(f"failed cells that the baseline does not list: {len(new)}.")


def _check(runs: Sequence[PairRun], given: dict[str, Any]) -> None:
    wrong, errors = sum(run.count("wrong") for run in runs), sum(run.count("error") for run in runs)
    if (wrong and given["check"]) or (wrong + errors and given["strict"]):
        raise ChunkmarkError(f"{report.totals(runs)}.")
