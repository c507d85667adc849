"""Explanations as text, Markdown and JSON."""

import json
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from chunkmark.explain import request_diff, waterfall
from chunkmark.explain.explanation import Explanation, Trace
from chunkmark.explain.functions import Moved
from chunkmark.model.lock import Lock
from chunkmark.model.network import Network
from chunkmark.render import packages
from chunkmark.render.columns import columns
from chunkmark.render.markdown import code, fenced
from chunkmark.runner.tasks import notes

_MOST_FUNCTIONS = 10

# A sentence of ours, and the lines below it. Only those lines may hold a user's text.
Section = tuple[str, Sequence[str]]


@dataclass(frozen=True)
class Report:
    before: Lock
    after: Lock
    explanations: Sequence[Explanation]
    network: Network
    tracked: Sequence[str]  # the packages of the Zarr stack, as opposed to their dependencies

    def text(self) -> str:
        differences = textwrap.fill(f"packages: {self._differences()}", 110, break_on_hyphens=False)
        blocks = [f"{self.before.name} -> {self.after.name}\n{differences}"]
        for one in self.explanations:
            sections = ["\n  ".join([title, *map(printable, lines)]) for title, lines in self._sections(one)]
            sections += ["--markdown adds a script that reproduces this."] * bool(one.reproducer)
            blocks.append(one.task.workload.label + "\n" + textwrap.indent("\n\n".join(sections), "  "))
        return "\n\n".join([*blocks, *self._notes])

    def markdown(self) -> str:
        blocks = [
            f"### {code(self.before.name)} → {code(self.after.name)}",
            f"Packages that differ: {code(self._differences())}",
        ]
        for one in self.explanations:
            blocks.append(f"#### {code(one.task.workload.label)}")
            for title, lines in self._sections(one):
                blocks += [title, fenced("\n".join(map(printable, lines)), "text")] if lines else [title]
            if one.reproducer:
                blocks += ["This script does the same work:", fenced(one.reproducer, "python")]
        return "\n\n".join([*blocks, *map(code, self._notes)])

    def json(self) -> str:
        data = {
            "before": self.before.name,
            "after": self.after.name,
            "explanations": list(map(_as_json, self.explanations)),
            "packages": packages.as_json(self.before, self.after, self.tracked),
            "notes": self._notes,
        }
        return json.dumps(data, indent=1)

    @property
    def _notes(self) -> list[str]:
        found = notes(one.task for one in self.explanations)
        if any(_shows_requests(one) for one in self.explanations):
            found.append(f"S3: {self.network}. A waterfall is one call, and no verdict on time.")
        return found

    def _differences(self) -> str:
        return packages.summary(self.before, self.after, self.tracked)

    def _sections(self, one: Explanation) -> Iterator[Section]:
        if one.problem:
            messages = dict.fromkeys(trace.message for trace in (one.before, one.after) if trace.message)
            yield (
                "There is nothing to compare, since the workload did not run in both stacks.",
                list(messages),
            )
            return
        yield from self._requests(one)
        yield from self._functions(one)

    def _requests(self, one: Explanation) -> Iterator[Section]:
        old, new = one.before.requests, one.after.requests
        if "requests" in one.missing:
            yield f"Requests are not shown: {one.missing['requests']}.", []
        elif not (old or new):
            yield "It sends no requests to S3 in either stack.", []
        else:
            yield (
                f"Requests: {request_diff.tally(old)} -> {request_diff.tally(new)}",
                request_diff.lines(old, new),
            )
            if one.before.is_partial or one.after.is_partial:
                yield "It also talks to another server. Any requests to that one are not shown.", []
            seconds, lines = waterfall.duration([*old, *new]), []
            for lock, requests in ((self.before, old), (self.after, new)):
                lines += waterfall.lines(lock.name, requests, seconds) if requests else [f"{lock.name}: none"]
            yield "Waterfall (the requests of a wave were in flight together):", lines

    def _functions(self, one: Explanation) -> Iterator[Section]:
        if "functions" in one.missing:
            yield f"Functions are not shown: {one.missing['functions']}.", []
        elif not one.functions:
            yield (
                "No Python function's calls moved. Native code is not seen here: try `chunkmark profile`.",
                [],
            )
        else:
            old, new = (min(sum(calls.values()) for calls in t.calls) for t in (one.before, one.after))
            title = f"Calls of Python functions: {old:,} -> {new:,}. These moved most:"
            yield title, _table(one.functions)
            if further := [f for f in one.functions[_MOST_FUNCTIONS:] if f.package in self.tracked]:
                yield "Next, among the Zarr stack's own packages:", _table(further)


def _shows_requests(one: Explanation) -> bool:
    return (
        not one.problem and "requests" not in one.missing and bool(one.before.requests or one.after.requests)
    )


def _table(functions: Sequence[Moved]) -> list[str]:
    rows = [(f"{f.before:,}", f"{f.after:,}", f.name, f.file) for f in functions[:_MOST_FUNCTIONS]]
    return columns([("before", "after", "function", "file"), *rows], to_the_right=(0, 1)).splitlines()


def printable(line: str) -> str:
    """A key may hold any character, such as a newline or a terminal's escape."""
    return "".join(character if character.isprintable() else repr(character)[1:-1] for character in line)


def _as_json(one: Explanation) -> dict[str, Any]:
    def requests(trace: Trace) -> list[dict[str, Any]]:
        if not _shows_requests(one):
            return []
        return [asdict(r) | {"start": round(r.start, 6), "end": round(r.end, 6)} for r in trace.requests]

    return {
        "benchmark": one.task.workload.name,
        "params": one.task.workload.params,
        "status": one.problem.status if one.problem else "ok",
        "message": one.problem.message if one.problem else "",
        "requests": {"before": requests(one.before), "after": requests(one.after)},
        "requests_are_partial": one.before.is_partial or one.after.is_partial,
        "functions": list(map(asdict, one.functions)),
        "missing": one.missing,
        "reproducer": one.reproducer,
    }
