"""Which settings are safe for one writer and its readers.

Each case that did not pass is put down to a hazard: the choices that it needs in order to fail. So every
case that was run and meets no hazard passed with all the readers.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from chunkmark.conformance import todo
from chunkmark.conformance.causes import Condition
from chunkmark.model.conformance import axes
from chunkmark.model.conformance.axes import AXES, Value
from chunkmark.model.conformance.case import Case, parse
from chunkmark.model.conformance.cells import STATUSES, CaseStatus, PairRun, cells

_SETTINGS = [axis for axis in AXES if axis != "format"]


class Hazard(NamedTuple):
    status: CaseStatus
    needs: Condition  # empty if the whole format is affected
    why: str

    @property
    def words(self) -> str:
        """The choices as in an id, such as "complex64 or complex128, with big"."""
        parts = (" or ".join(AXES[axis][v].word for v in values) for axis, values in self.needs.items())
        return ", with ".join(parts) or "everything"


class Advice(NamedTuple):
    hazards: list[Hazard]
    safe: dict[str, list[Value]]  # by axis; safe except in the combinations that the hazards name


def advice(runs: Sequence[PairRun], zarr_format: Value) -> Advice:
    """The advice for one format, from the runs of one writer with each of its readers."""
    found = {(one.status, one.words, one.why): one for run in runs for one in _hazards(run, zarr_format)}
    hazards = sorted(found.values(), key=lambda hazard: (STATUSES.index(hazard.status), len(hazard.needs)))
    if any(not hazard.needs for hazard in hazards):
        return Advice([hazard for hazard in hazards if not hazard.needs], {})
    passed = set.intersection(*(_choices(_cases(run, zarr_format, ["pass"])) for run in runs))
    alone = (hazard.needs for hazard in hazards if len(hazard.needs) == 1)
    passed -= {(axis, value) for needs in alone for axis, values in needs.items() for value in values}
    safe = {axis: [value for value in AXES[axis] if (axis, value) in passed] for axis in _SETTINGS}
    return Advice(hazards, {axis: values for axis, values in safe.items() if values})


def _cases(run: PairRun, zarr_format: Value, statuses: Sequence[CaseStatus]) -> list[Case]:
    return [
        case for case, one in run.outcomes.items() if case.format == zarr_format and one.status in statuses
    ]


def _choices(some: Iterable[Case]) -> set[tuple[str, Value]]:
    return {choice for case in some for choice in case.choices.items()}


def _hazards(run: PairRun, zarr_format: Value) -> Iterator[Hazard]:
    tried = _choices(_cases(run, zarr_format, ["pass", "wrong", "error"]))
    for item in todo.grouped(cell for cell in cells([run]) if cell.case.format == zarr_format):
        party = run.writer if item.side == "writer" else run.reader
        if item.cause:
            needs = {axis: values for axis, values in item.cause.when.items() if axis != "format"}
            yield Hazard(item.status, needs, item.text)
        elif item.status == "unsupported":
            needs_of_all = _lacked([cell.case for cell in item.cells], tried) if tried else {}
            yield Hazard(item.status, needs_of_all, f"{party.release}: {item.text}.")
        else:
            who = f"{run.writer.release} to {party.release}" if item.side == "undecided" else party.release
            for case in (parse(cell.outcome.smallest or cell.case.id) for cell in item.cells):
                yield Hazard(item.status, _shared([case]), f"{who}: {item.first.outcome.detail}")


def _shared(some: Sequence[Case]) -> Condition:
    """The values of these cases, on each axis where none of them has the default."""
    used = _choices(some)
    special = (axis for axis in _SETTINGS if (axis, axes.default(axis)) not in used)
    return {axis: tuple(value for value in AXES[axis] if (axis, value) in used) for axis in special}


def _lacked(unsupported: Sequence[Case], tried: set[tuple[str, Value]]) -> Condition:
    """What these cases, which one rule of an adapter left out, have in common.

    That is one axis if its values occur in no case that was tried, as is so of a data type that is lacking.
    """
    shared = _shared(unsupported)
    untried = (
        {axis: values} for axis, values in shared.items() if tried.isdisjoint((axis, v) for v in values)
    )
    return next(untried, shared)
