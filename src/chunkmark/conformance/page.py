"""The dashboard's page: the newest matrix, the to-do lists, and compatibility over releases and months."""

from collections.abc import Sequence
from typing import Any

from packaging.version import Version

from chunkmark.conformance import todo
from chunkmark.model.conformance.cells import CaseOutcome, MatrixCell, PairRun, parties
from chunkmark.render import pages
from chunkmark.results import records
from chunkmark.system.files import write_whole
from chunkmark.workspace import Workspace


def build(workspace: Workspace) -> None:
    kept = {part: records.read(records.folder(workspace), part) for part in records.PARTS}
    matrix = records.newest(run for run in kept["matrix"] if run.day == kept["matrix"][-1].day)
    releases = records.newest(kept["releases"])
    releases.sort(key=lambda run: Version(run.writer.name.removeprefix("zarr==")), reverse=True)
    months = sorted(records.newest(kept["months"]), key=lambda run: (run.writer.name, run.reader.name))
    details = _Details()
    grids = {"matrix": matrix, "releases": releases, "months": months}
    context: dict[str, Any] = {name: details.grid(runs) for name, runs in grids.items()}
    html = pages.render(
        __package__, "conformance.html", **context, todo=todo.lists(matrix), data=details.data
    )
    write_whole(workspace.html / "conformance.html", html)


class _Details:
    """The failing cells as data for the page's script.

    Each case and message is stored once, to save space.
    """

    def __init__(self) -> None:
        self._runs: list[list[Any]] = []
        self._cases: dict[tuple[str, str], int] = {}
        self._outcomes: dict[CaseOutcome, int] = {}

    @property
    def data(self) -> dict[str, Any]:
        return {"runs": self._runs, "cases": list(self._cases), "outcomes": list(self._outcomes)}

    def grid(self, runs: Sequence[PairRun]) -> dict[str, Any] | None:
        if not runs:
            return None
        return {
            "day": max(run.day for run in runs),
            "cases": len({case for run in runs for case in run.outcomes}),
            "writers": parties(runs, "writer"),
            "readers": parties(runs, "reader"),
            "runs": {(run.writer.name, run.reader.name): (run, self._number(run)) for run in runs},
        }

    def _number(self, run: PairRun) -> int:
        failing = [
            MatrixCell(case, run.writer, run.reader, one) for case, one in run.outcomes.items() if one.failed
        ]
        failing.sort(key=lambda cell: (cell.outcome.status != "wrong", cell.case.urgency))
        numbered = [
            [
                self._cases.setdefault((cell.case.id, cell.case.priority), len(self._cases)),
                self._outcomes.setdefault(cell.outcome, len(self._outcomes)),
            ]
            for cell in failing
        ]
        command = failing[0].command.removesuffix(failing[0].case.id) if failing else ""
        counts = [run.count("pass"), run.count("unsupported")]
        self._runs.append([run.writer.title, run.reader.title, *counts, command, numbered])
        return len(self._runs) - 1
