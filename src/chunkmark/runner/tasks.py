"""What to measure: workloads, and the files that they come from."""

import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby
from pathlib import Path

from packaging.specifiers import SpecifierSet

from chunkmark.model.workload import Workload
from chunkmark.runner import own_code, pytest_tools
from chunkmark.runner.dataset import Dataset
from chunkmark.runner.needs import Needs, needs_of
from chunkmark.runner.own_code import Script
from chunkmark.stacks.swap import name_of


@dataclass(frozen=True)
class Selection:
    """The options that choose workloads on the command line."""

    patterns: Sequence[re.Pattern[str]] = ()
    size: str = "small"
    files: Sequence[Path] = ()
    dataset: Dataset | None = None
    scripts: Sequence[Script] = ()

    @property
    def has_own(self) -> bool:
        """Whether it names any code or data of the user's own."""
        return bool(self.files or self.scripts or self.dataset)

    def dependencies(self, tracked: Collection[str], say: Callable[[str], None]) -> list[str]:
        """The requirements in the scripts' headers.

        The version of a tracked package is the stack's to choose. Otherwise a header with `zarr==3.3.0` would
        put the same zarr on both sides of every comparison.
        """
        found = []
        for script in self.scripts:
            for wanted in script.dependencies:
                if name_of(wanted) in tracked and (wanted.specifier or wanted.url):
                    say(f"note: {script.file.name} asks for {wanted}, but each stack keeps its own version.")
                    wanted.specifier, wanted.url = SpecifierSet(), None
                found.append(str(wanted))
        return found


@dataclass(frozen=True, eq=False)
class Source:
    """Where workloads come from: the catalogue, or a user's code or dataset."""

    root: Path
    arguments: Sequence[str] = ()  # the command-line options that select this source
    is_catalogue: bool = False
    variables: Mapping[str, str] | None = None  # its workers' whole environment, in place of the usual one
    note: str = ""  # a sentence for the report
    settings: Mapping[str, object] | None = None  # for a user's code, what `chunkmark_guest.sources` reads
    packages: Sequence[str] = ()  # the client of a dataset's store, which a stack may lack
    workloads: dict[str, list[Workload]] = field(default_factory=dict)  # by the `contents` of a lock

    @classmethod
    def of_script(cls, script: Script) -> "Source":
        settings = {"kind": "script", "directory": str(Path.cwd()), "arguments": script.arguments}
        return cls(script.file.resolve(), ["--script", script.text], settings=settings)

    @classmethod
    def of_file(cls, path: Path) -> "Source":
        """A file or folder of asv benchmarks, or of pytest-benchmark tests."""
        root = own_code.suite_root(path)
        settings: dict[str, object] = {"kind": "asv", "directory": str(Path.cwd())}
        if tests := own_code.pytest_files(root):
            settings |= {
                "kind": "pytest",
                "files": list(map(str, tests)),
                "tools": str(pytest_tools.folder()),
            }
        return cls(root, ["--file", str(path)], settings=settings)

    @property
    def kind(self) -> object:
        """For a user's code, one of "script", "asv" and "pytest"."""
        return self.settings and self.settings["kind"]


@dataclass(frozen=True, eq=False)
class Task:
    """A workload together with its source, which is all that a worker needs to run it."""

    source: Source
    workload: Workload

    @property
    def needs(self) -> Needs:
        needs = needs_of(self.workload, is_catalogue=self.source.is_catalogue)
        return replace(needs, client=(*needs.client, *self.source.packages))

    @property
    def arguments(self) -> list[str]:
        """The command-line options that select this workload alone."""
        return [*self.source.arguments, "--bench", self.workload.pattern]


def by_module(tasks: Iterable[Task]) -> list[list[Task]]:
    """Split tasks into runs from one module of one source, since a worker imports only one."""
    return [list(group) for _, group in groupby(tasks, lambda task: (task.source, task.workload.module))]


def notes(tasks: Iterable[Task]) -> list[str]:
    """The sentences that a report on these tasks must include about their sources."""
    return list(dict.fromkeys(task.source.note for task in tasks if task.source.note))
