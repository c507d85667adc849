"""Runs as text and as JSON."""

import json
from collections.abc import Iterator, Sequence

from chunkmark.conformance import todo
from chunkmark.model.conformance.cells import STATUSES, PairRun, Participant, cells, parties
from chunkmark.render.columns import columns


def _named(runs: Sequence[PairRun]) -> list[Participant]:
    return list({party.name: party for party in parties(runs, "writer") + parties(runs, "reader")}.values())


def as_json(runs: Sequence[PairRun]) -> str:
    """The runs as one JSON document, with each cell on a line of its own."""
    named = {party.name: {"pinned": party.pinned, "versions": party.versions} for party in _named(runs)}
    lines = ",\n".join(json.dumps(cell.described()) for cell in cells(runs))
    return f'{{"implementations": {json.dumps(named)},\n"cells": [\n{lines}\n]}}'


def totals(runs: Sequence[PairRun]) -> str:
    return ", ".join(f"{sum(run.count(status) for run in runs)} {status}" for status in STATUSES)


def table(runs: Sequence[PairRun]) -> str:
    """A row for each pair. `write` counts the errors and unsupported cases that arose in writing."""
    rows = [["writer", "reader", *STATUSES, "write"]]
    for run in runs:
        counts = [*map(run.count, STATUSES), run.count("error", "write") + run.count("unsupported", "write")]
        rows.append([run.writer.name, run.reader.name, *map(str, counts)])
    return columns(rows, to_the_right=range(2, len(rows[0])))


def text(runs: Sequence[PairRun]) -> str:
    lists = todo.lists(runs)
    blocks = ("\n".join(_list(party, lists[party.name])) for party in _named(runs) if party.name in lists)
    return "\n\n".join([table(runs), *blocks])


def _list(party: Participant, items: Sequence[todo.TodoItem]) -> Iterator[str]:
    versions = ", ".join(f"{name} {version}" for name, version in party.versions.items())
    yield f"to do for {party.name}" + (f" ({versions})" if versions else "")
    for item in items:
        cell = item.first
        line = f"  {cell.case.priority} {item.status} in {item.summary}"
        if cell.outcome.failed:
            yield from (line, f"     {cell.outcome.detail}", f"     {cell.command}")
        else:
            yield f"{line}: {cell.outcome.detail}"
