"""Resuming an interrupted `blame`.

Every sample is appended to a journal. The search makes the same decisions from the same samples, so the same
command replays the journal in moments, and starts to measure where it was interrupted.
"""

import hashlib
import json
from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from chunkmark.compare.sampler import Sampler, TimedPair
from chunkmark.model.lock import Lock
from chunkmark.model.outcome import Outcome
from chunkmark.runner.counting import CountRequest
from chunkmark.runner.runner import NoValueError, Side
from chunkmark.runner.tasks import Task
from chunkmark.system.files import naming

Entry = tuple[Outcome, float, int]  # with the seconds that it took and, if it has no value, the side at fault

_LINE = TypeAdapter(tuple[str, Entry])


class ResumingSampler:
    """Gives out each journalled sample once, before it asks the live sampler for any."""

    def __init__(self, live: Sampler, folder: Path, command: object) -> None:
        """`command` holds all that must be the same for old samples to be valid."""
        digest = hashlib.sha256(json.dumps(command, sort_keys=True, default=str).encode()).hexdigest()
        self._live = live
        self._path = folder / f"blame-{digest[:16]}.jsonl"
        self._unused: defaultdict[str, deque[Entry]] = defaultdict(deque)
        for line in self._path.read_bytes().split(b"\n") if self._path.exists() else ():
            with suppress(ValidationError):  # a line that a kill cut short is measured again
                key, entry = _LINE.validate_json(line)
                self._unused[key].append(entry)
        self.is_resumed = bool(self._unused)

    def end(self) -> None:
        self._path.unlink(missing_ok=True)
        with suppress(OSError):
            self._path.parent.rmdir()

    def _note(self, key: str, entry: Entry) -> None:
        self._path.parent.mkdir(parents=True, exist_ok=True)
        with naming(self._path), self._path.open("ab") as file:
            file.write(b"\n" + _LINE.dump_json((key, entry)))

    def progress(self, text: str) -> None:
        self._live.progress(text)

    def pairs(self, sides: Sequence[Side], tasks: Sequence[Task]) -> Iterator[TimedPair]:
        keys = {task: f"pair {sides[0].key} {sides[1].key} {task.workload.label}" for task in tasks}
        new = [task for task in tasks if not self._unused[keys[task]]]
        for task in (task for task in tasks if task not in new):
            outcome, seconds, at_fault = self._unused[keys[task]].popleft()
            if outcome.status == "ok":
                yield task, (outcome.samples[0], outcome.samples[1]), seconds
            else:
                yield task, NoValueError(sides[at_fault].lock, outcome), seconds
        for task, samples, seconds in self._live.pairs(sides, new):
            if isinstance(samples, NoValueError):
                self._note(keys[task], (samples.outcome, seconds, int(samples.lock is not sides[0].lock)))
            else:
                self._note(keys[task], (Outcome("ok", samples), seconds, 0))
            yield task, samples, seconds

    def counts(self, requests: Sequence[CountRequest]) -> Iterator[tuple[CountRequest, Outcome]]:
        keys = {one: f"{'+'.join(one.metrics)} {one.side.key} {one.task.workload.label}" for one in requests}
        new = [request for request in requests if not self._unused[keys[request]]]
        for request in (request for request in requests if request not in new):
            yield request, self._unused[keys[request]].popleft()[0]
        for request, outcome in self._live.counts(new):
            self._note(keys[request], (outcome, 0, 0))
            yield request, outcome

    def round(self, locks: Sequence[Lock], tasks: Sequence[Task]) -> Iterator[tuple[Lock, Task, Outcome]]:
        def key(lock: Lock, task: Task) -> str:
            return f"round {lock.contents} {task.workload.label}"

        new = [lock for lock in locks if not all(self._unused[key(lock, task)] for task in tasks)]
        for lock in (lock for lock in locks if lock not in new):
            yield from ((lock, task, self._unused[key(lock, task)].popleft()[0]) for task in tasks)
        for lock, task, outcome in self._live.round(new, tasks):
            self._note(key(lock, task), (outcome, 0, 0))
            yield lock, task, outcome
