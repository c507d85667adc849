"""Runs as text and as JSON."""

import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from textwrap import indent
from typing import Any

from chunkmark.conformance import causes, safety, todo
from chunkmark.model.conformance.axes import AXES, Value
from chunkmark.model.conformance.cells import STATUSES, MatrixCell, PairRun, Participant, cells, parties
from chunkmark.render.columns import columns
from chunkmark.system.files import write_whole


def _named(runs: Sequence[PairRun]) -> list[Participant]:
    return list({party.name: party for party in parties(runs, "writer") + parties(runs, "reader")}.values())


def as_json(runs: Sequence[PairRun]) -> str:
    """The runs as one JSON document, with each cell on a line of its own."""
    named = {party.name: {"pinned": party.pinned, "versions": party.versions} for party in _named(runs)}
    lines = ",\n".join(json.dumps(_described(cell)) for cell in cells(runs))
    return f'{{"implementations": {json.dumps(named)},\n"cells": [\n{lines}\n]}}'


def _described(cell: MatrixCell) -> dict[str, Any]:
    if not cell.outcome.failed:
        return cell.described()
    cause = causes.of(cell)
    return cell.described() | {
        "side": todo.side_of(cell, cause),
        "cause": cause and {"id": cause.id, "where": cause.where, "text": cause.text},
        "smallest": cell.outcome.smallest or None,
    }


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
    headings = {party.name: f"to do for {_with_releases(party)}" for party in _named(runs)}
    headings[todo.UNDECIDED] = "undecided: the stored bytes do not show whose fault these are"
    blocks = (
        "\n".join([heading, *_items(lists[name])]) for name, heading in headings.items() if name in lists
    )
    return "\n\n".join([table(runs), *blocks])


def _with_releases(party: Participant) -> str:
    return f"{party.name} ({party.releases})" if party.versions else party.name


def _items(items: Sequence[todo.TodoItem]) -> Iterator[str]:
    for item in items:
        yield f"  {item.priority} {item.status} in {item.count}: {item.text}"
        if item.first.outcome.failed:
            yield from (f"     {item.first.outcome.detail}", f"     {item.command}")


def new_failures(failed: Sequence[MatrixCell]) -> str:
    return "\n".join(["not in the baseline", *_items(todo.grouped(failed))])


def _advice(runs: Sequence[PairRun]) -> Iterator[tuple[Participant, list[PairRun], Value, safety.Advice]]:
    for writer in parties(runs, "writer"):
        own = [run for run in runs if run.writer == writer]
        for zarr_format in dict.fromkeys(case.format for case in own[0].outcomes):
            yield writer, own, zarr_format, safety.advice(own, zarr_format)


def safe_settings(runs: Sequence[PairRun]) -> str:
    """For each writer and format, what to avoid with all of its readers, and what is left."""
    blocks = []
    for writer, own, zarr_format, (hazards, safe) in _advice(runs):
        readers = ", ".join(run.reader.title for run in own)
        lines = [f"format {zarr_format}, written by {writer.title}, read by {readers}"]
        for hazard in hazards:
            lines += [f"  avoid {hazard.words}", f"     {hazard.status}: {hazard.why}"]
        if safe:
            rows = [
                [axis, " ".join(AXES[axis][value].word for value in values)] for axis, values in safe.items()
            ]
            lines += ["  otherwise safe", indent(columns(rows, to_the_right=()), "     ")]
        blocks.append("\n".join(lines))
    return "\n\n".join(blocks)


def safe_settings_as_json(runs: Sequence[PairRun]) -> str:
    found = [
        {
            "writer": writer.name,
            "readers": [run.reader.name for run in own],
            "format": zarr_format,
            "avoid": [hazard._asdict() for hazard in hazards],
            "safe": safe,
        }
        for writer, own, zarr_format, (hazards, safe) in _advice(runs)
    ]
    return json.dumps({"settings": found})


def with_causes(docs: str) -> str:
    """The text of docs/conformance.md, with its tables of causes rewritten from causes.toml."""
    for status in ("wrong", "error"):
        rows = [
            f"| {cause.where} | {cause.text} | `{cause.example}` |\n"
            for cause in causes.known()
            if ("wrong" in cause.statuses) == (status == "wrong")
        ]
        title = "wrong values" if status == "wrong" else "error"
        head = f"| in | {title} | try the case |\n| --- | --- | --- |\n"
        before, found, rest = docs.partition(head)
        docs = before + found + "".join(rows) + re.sub(r"\A(\|.*\n)*", "", rest)
    return docs


if __name__ == "__main__":
    _docs = Path("docs/conformance.md")
    write_whole(_docs, with_causes(_docs.read_text(encoding="utf-8")))
