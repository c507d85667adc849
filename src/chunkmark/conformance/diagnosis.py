"""Finding out more about failed cells: whose fault each is, and which of its case's choices it needs."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import cache, partial

from chunkmark.conformance import causes, judge, requests
from chunkmark.conformance.implementations import Implementation
from chunkmark.conformance.matrix import Matrix, Running, StartError, WriterReader
from chunkmark.model.conformance import axes
from chunkmark.model.conformance.axes import AXES
from chunkmark.model.conformance.case import Case
from chunkmark.model.conformance.cells import CaseOutcome, MatrixCell, PairRun, Side, cells
from chunkmark.runner.worker import GuestError


def shrink(case: Case, still_fails: Callable[[Case], bool]) -> Case:
    """Set one axis after another to its default, and keep each change under which the case still fails."""
    while True:
        before = case
        for axis in reversed(AXES):
            simpler = Case.of(case.choices | {axis: axes.default(axis)})
            if simpler != case and not axes.conflict(simpler.choices) and still_fails(simpler):
                case = simpler
        if case == before:
            return case


def with_sides(runs: Sequence[PairRun], matrix: Matrix, referee: Implementation) -> list[PairRun]:
    """Have the referee decode each store on which a read failed. If it cannot start, nothing is decided."""
    if not any(cell.outcome.failed and cell.outcome.stage == "read" for cell in cells(runs)):
        return list(runs)
    sides: dict[tuple[Case, str], Side] = {}

    def decided(running: Running, cell: MatrixCell) -> CaseOutcome:
        if cell.outcome.stage == "write":
            return cell.outcome
        store = matrix.failed_on[cell.writer.name, cell.reader.name, cell.case]
        if (key := (cell.case, store.digest)) not in sides:
            sides[key] = _side(running, cell.case, requests.read(cell.case) | dict(store.address))
        return cell.outcome._replace(side=sides[key])

    with suppress(StartError), matrix.started(referee) as running:
        return _changed(runs, partial(decided, running))
    return list(runs)


def _side(referee: Running, case: Case, request: dict[str, object]) -> Side:
    if referee.declared.lack("read", case):
        return "undecided"
    try:
        answer = referee.adapter.ask(request)
        return "writer" if "invalid" in answer or judge.of_case(case, answer) else "reader"
    except (GuestError, judge.MalformedError):
        return "undecided"


def with_smallest(runs: Sequence[PairRun], matrix: Matrix, pairs: Iterable[WriterReader]) -> list[PairRun]:
    """Shrink each failed cell that has no known cause. A timeout is left alone, since each try would wait."""
    named = {one.name: one for pair in pairs for one in pair}
    smallest: dict[tuple[object, ...], str] = {}
    with ExitStack() as stack:

        @cache
        def started(name: str) -> Running:
            matrix.step(f"shrinking failed cases with {name}")
            return stack.enter_context(matrix.started(named[name]))

        @cache
        def tried(writer: str, reader: str, case: Case) -> CaseOutcome:
            return matrix.one(started(writer), started(reader), case)

        def shrunk(cell: MatrixCell) -> CaseOutcome:
            if causes.of(cell) or cell.outcome.detail.startswith("timed out"):
                return cell.outcome
            # One writer's fault is the same with every reader, and one reader's with every writer.
            wanted = cell.outcome.symptom
            if (key := (cell.case, wanted, cell.side, *(one.name for one in cell.suspects))) not in smallest:
                outcome = partial(tried, cell.writer.name, cell.reader.name)
                smallest[key] = shrink(cell.case, lambda case: outcome(case).symptom == wanted).id
            return cell.outcome._replace(smallest=smallest[key])

        with suppress(StartError):
            return _changed(runs, shrunk)
    return list(runs)


def _changed(runs: Iterable[PairRun], change: Callable[[MatrixCell], CaseOutcome]) -> list[PairRun]:
    """The runs, with the outcome of each failed cell replaced."""
    return [
        replace(run, outcomes={c.case: change(c) if c.outcome.failed else c.outcome for c in cells([run])})
        for run in runs
    ]
