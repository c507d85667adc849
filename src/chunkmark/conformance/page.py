"""The dashboard's page: the newest matrix, safe settings, the causes, and compatibility over the years."""

import json
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

from packaging.version import Version

from chunkmark.conformance import causes, glossary, safety, todo
from chunkmark.model.conformance.axes import AXES, Value
from chunkmark.model.conformance.case import Case
from chunkmark.model.conformance.cells import CaseOutcome, PairRun, Participant, cells, parties
from chunkmark.render import pages
from chunkmark.results import records
from chunkmark.system.files import write_whole
from chunkmark.workspace import Workspace

# The grid of months shows one group of cases at a time, since one fault would otherwise colour a whole row.
_VIEWS = {
    "the required cases (P0)": (),
    "xarray and Dask": ("write_api", "read_api"),
    "filters": ("filter",),
    "structured types and bytes": ("dtype",),
    "zip files, Icechunk and other stores": ("store",),
    "resizing, consolidating and nested shards": ("resize", "node", "sharding"),
}


def build(workspace: Workspace) -> None:
    kept = {part: records.read(records.folder(workspace), part) for part in records.PARTS}
    matrix = [run for run in records.newest(kept["matrix"]) if run.day == kept["matrix"][-1].day]
    releases = records.newest(kept["releases"])
    releases.sort(key=lambda run: Version(run.writer.name.removeprefix("zarr==")), reverse=True)
    months = sorted(records.newest(kept["months"]), key=lambda run: (run.writer.name, run.reader.name))
    grids = {"matrix": matrix, "releases": releases, "months": months}
    data = _PageData()
    html = pages.render(
        __package__,
        "conformance.html",
        **{name: _grid(runs) for name, runs in grids.items()},  # type: ignore[arg-type]
        states={(run.writer.name, run.reader.name): _states(run) for run in months},
        case_groups=list(_VIEWS),
        todo=todo.lists(matrix),
        undecided=todo.UNDECIDED,
        causes=sorted(causes.known(), key=lambda cause: "wrong" not in cause.statuses),
        axes=AXES,
        meanings=glossary.MEANINGS,
        data={"grids": {name: data.grid(runs) for name, runs in grids.items()}, "shared": data.shared},
    )
    write_whole(workspace.html / "conformance.html", html)


def _grid(runs: Sequence[PairRun]) -> dict[str, Any] | None:
    if not runs:
        return None
    return {
        "day": max(run.day for run in runs),
        "cases": len({case for run in runs for case in run.outcomes}),
        "writers": parties(runs, "writer"),
        "readers": parties(runs, "reader"),
        "runs": {(run.writer.name, run.reader.name): run for run in runs},
    }


def _states(run: PairRun) -> list[str]:
    """The state of a pair in each view."""
    viewed: dict[str, list[CaseOutcome]] = defaultdict(list)
    for case, outcome in run.outcomes.items():
        viewed[_view(case)].append(outcome)
    return [state(viewed[view]) for view in _VIEWS]


def _view(case: Case) -> str:
    return next((view for view, some in _VIEWS.items() if case.added.keys() & set(some)), next(iter(_VIEWS)))


def state(outcomes: Iterable[CaseOutcome]) -> str:
    """The worst that happened. What the writer cannot write does no harm, but what cannot be read does."""
    seen = {(outcome.status, outcome.stage) for outcome in outcomes}
    if worst := [status for status in ("wrong", "error") if status in dict(seen)]:
        return worst[0]
    if ("unsupported", "read") in seen:
        return "unreadable"
    return "pass" if "pass" in dict(seen) else "untried"


class _PageData:
    """The runs as data for the page's script.

    Most months behave alike, so each value is stored once in `shared`, and referred to by its position.
    """

    def __init__(self) -> None:
        self.shared: list[Any] = []
        self._numbers: dict[str, int] = {}

    def _number(self, value: Any) -> int:
        number = self._numbers.setdefault(json.dumps(value), len(self.shared))
        if number == len(self.shared):
            self.shared.append(value)
        return number

    def grid(self, runs: Sequence[PairRun]) -> dict[str, dict[str, list[int]]]:
        found: dict[str, dict[str, list[int]]] = defaultdict(dict)
        for run in runs:
            items = [self._item(item) for item in todo.grouped(cells([run]))]
            advice = [self._advice(run, zarr_format) for zarr_format in AXES["format"]]
            named = [self._party(run.writer), self._party(run.reader)]
            found[run.writer.name][run.reader.name] = [
                *named,
                run.count("pass"),
                *map(self._number, (items, advice)),
            ]
        return found

    def _party(self, party: Participant) -> int:
        return self._number({"title": party.title, "pinned": party.pinned, "versions": party.releases})

    def _item(self, item: todo.TodoItem) -> int:
        failed = [cell for cell in item.cells if cell.outcome.failed]
        return self._number(
            {
                "status": item.status,
                "priority": item.priority,
                "text": self._number(item.text),
                "count": item.count,
                "example": item.first.outcome.smallest or item.first.case.id if failed else "",
                "cells": [[self._number(cell.case.id), self._number(cell.outcome.detail)] for cell in failed],
            }
        )

    def _advice(self, run: PairRun, zarr_format: Value) -> dict[str, Any]:
        hazards, safe = safety.advice([run], zarr_format)
        return {
            "format": zarr_format,
            "hazards": [self._number([one.status, one.words, self._number(one.why)]) for one in hazards],
            "safe": self._number(
                [[axis, [AXES[axis][v].word for v in values]] for axis, values in safe.items()]
            ),
        }
