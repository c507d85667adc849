"""What to measure: workloads, and the files that they come from."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path

from chunkmark.model.workload import Workload
from chunkmark.runner.dataset import Dataset


@dataclass(frozen=True)
class Selection:
    """The options that choose workloads on the command line."""

    patterns: Sequence[re.Pattern[str]] = ()
    size: str = "small"
    files: Sequence[Path] = ()
    dataset: Dataset | None = None


@dataclass(frozen=True, eq=False)
class Source:
    """Where workloads come from: the catalogue, a user's file or a user's dataset."""

    root: Path
    arguments: Sequence[str] = ()  # the command-line options that select this source
    is_catalogue: bool = False
    variables: Mapping[str, str] | None = None  # its workers' whole environment, in place of the usual one
    note: str = ""  # a sentence for the report
    workloads: dict[str, list[Workload]] = field(default_factory=dict)  # by the `contents` of a lock


@dataclass(frozen=True, eq=False)
class Task:
    """A workload together with its source, which is all that a worker needs to run it."""

    source: Source
    workload: Workload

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
