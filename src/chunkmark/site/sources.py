"""Why each benchmark exists, and its source, read from the suite without importing it."""

import ast
import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from chunkmark.model.workload import Workload
from chunkmark.results.benchmark_list import source_of


@dataclass(frozen=True)
class BenchmarkSource:
    file: str
    reasons: list[str]  # the docstring's paragraphs
    code: str

    @property
    def summary(self) -> str:
        """The first sentence of the docstring."""
        return "".join(self.reasons[:1]).partition(". ")[0].removesuffix(".").replace("`", "")


class BenchmarkSources:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._named = cache(self._read)

    def of(self, workload: Workload) -> BenchmarkSource:
        """A benchmark's source.

        If it is the user's own or has left the suite, only the timed code that asv stored is available.
        """
        own = source_of(workload.benchmark)
        found = None if own else self._named(workload.module, workload.name.split(".")[1])
        notes = [workload.benchmark["note"]] if "note" in workload.benchmark else []
        return found or BenchmarkSource(shlex.join(own), notes, workload.benchmark.get("code", ""))

    def _read(self, module: str, owner: str) -> BenchmarkSource | None:
        """The source of a class or function, followed by everything that it uses from its own module."""
        path = self._folder / f"{module}.py"
        text = path.read_text(encoding="utf-8-sig") if path.is_file() else ""
        defined = {name: node for node in ast.parse(text).body for name in _names(node)}
        if not isinstance(node := defined.get(owner), ast.ClassDef | ast.FunctionDef):
            return None
        used: list[ast.stmt] = [node]
        for statement in used:  # grows while it is read
            mentioned = {part.id for part in ast.walk(statement) if isinstance(part, ast.Name)}
            used += [defined[name] for name in mentioned & defined.keys() if defined[name] not in used]
        helpers = sorted(used[1:], key=lambda statement: statement.lineno)
        lines = text.split("\n")
        blocks = ("\n".join(lines[one.lineno - 1 : one.end_lineno]) for one in [node, *helpers])
        reasons = [" ".join(part.split()) for part in (ast.get_docstring(node) or "").split("\n\n") if part]
        return BenchmarkSource(f"{self._folder.name}/{path.name}", reasons, "\n\n".join(blocks))


def _names(node: ast.stmt) -> Iterator[str]:
    if isinstance(node, ast.ClassDef | ast.FunctionDef):
        yield node.name
    elif isinstance(node, ast.Assign):
        yield from (target.id for target in node.targets if isinstance(target, ast.Name))
