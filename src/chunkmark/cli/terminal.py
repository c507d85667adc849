"""Progress, on standard error."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

import click
from rich.console import Console
from rich.progress import BarColumn, Progress, SpinnerColumn, TextColumn
from rich.table import Column

from chunkmark.model.lock import Lock
from chunkmark.model.outcome import Outcome
from chunkmark.model.workload import Workload

_LOG_SECONDS = 15  # between two lines of progress, where there is no terminal to redraw


def say(text: str) -> None:
    click.echo(text, err=True)


def warn(text: str) -> None:
    say(f"warning: {text}")


@contextmanager
def display() -> Iterator["Display"]:
    console = Console(stderr=True)
    description = TextColumn("{task.description}", markup=False, table_column=Column(no_wrap=True, ratio=1))
    columns = (SpinnerColumn(), BarColumn(20), description)
    # Seldom redrawn, since it shares the cores with what is being timed.
    options = {"transient": True, "expand": True, "disable": not console.is_terminal}
    with Progress(*columns, console=console, refresh_per_second=1, **options) as progress:  # type: ignore[arg-type]
        yield Display(progress)


class Display:
    """A bar on a terminal; in a log, a line now and then."""

    def __init__(self, progress: Progress) -> None:
        self._progress = progress
        self._task = progress.add_task("", total=None)
        self._steps = self._done = self._done_before = 0
        self._started = self._logged = time.monotonic()

    def say(self, text: str) -> None:
        self._progress.console.print(text, markup=False, highlight=False, emoji=False, soft_wrap=True)

    def doing(self, text: str, *, log: bool = False) -> None:
        self._progress.update(self._task, description=text, completed=self._done, total=self._steps or None)
        if log and self._progress.disable:
            self._logged = time.monotonic()
            self.say(text)

    def step(self, text: str) -> None:
        self.doing(text, log=True)

    def building(self, lock: Lock) -> None:
        self.doing(f"preparing {lock.name}", log=True)

    def planned(self, steps: int, done: int) -> None:
        self._steps, self._done, self._done_before = steps, done, done
        self._started = time.monotonic()

    def measuring(self, lock: Lock, workload: Workload) -> None:
        now, measured = time.monotonic(), self._done - self._done_before
        left = "time left unknown"
        if measured:
            seconds = (now - self._started) / measured * (self._steps - self._done)
            left = f"{timedelta(seconds=round(seconds))} left"
        text = f"{self._done}/{self._steps}, {left}: {lock.name} {workload.label}"
        self.doing(text, log=measured <= 1 or now - self._logged > _LOG_SECONDS)

    def counted(self, lock: Lock, workload: Workload) -> None:
        self._done += 1
        self.measuring(lock, workload)

    def measured(self, lock: Lock, workload: Workload, outcome: Outcome, steps: int) -> None:
        self._done += steps
        if outcome.status == "failed":
            self.say(f"failed: {lock.name} {workload.label}: {outcome.message}")
