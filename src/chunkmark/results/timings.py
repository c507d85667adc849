"""The results folder: asv's files and their sidecars, read as cells and written whole."""

import itertools
import json
import math
import statistics
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass
from datetime import UTC, date, datetime
from pathlib import Path
from typing import Any

from asv import util
from asv.benchmarks import Benchmarks
from asv.environment import get_env_name
from asv.machine import Machine
from asv.results import Results, get_filename
from asv.runner import BenchmarkResult

from chunkmark.errors import ChunkmarkError
from chunkmark.model.lock import Lock
from chunkmark.model.network import Network
from chunkmark.model.outcome import Outcome, Status
from chunkmark.model.workload import Benchmark, Workload
from chunkmark.results import jsonl, sidecar
from chunkmark.results.sidecar import ResultDetails
from chunkmark.runner import machine
from chunkmark.system.files import naming, write_whole

ENVIRONMENT_TYPE = "snapshot"


@dataclass(frozen=True)
class StoredResult:
    """One workload's result in one stack, on one machine and link."""

    date: date
    identity: str
    machine: str
    network: Network
    workload: Workload
    status: Status
    value: float | None
    low: float | None  # the quartiles of the samples
    high: float | None
    details: ResultDetails | None  # None for what plain asv measured
    label: str = ""  # of a stack that is no snapshot

    @property
    def stack(self) -> str:
        return self.label or self.date.isoformat()

    @property
    def is_settled(self) -> bool:
        """False for what a later run should measure again: failures, and what lacks rounds."""
        if self.status == "ok" and self.details:
            return self.details.rounds >= self.details.rounds_planned
        return self.status != "failed"


def _reading(path: Path) -> AbstractContextManager[None]:
    return jsonl.reading(path, util.UserError)


def _asv_text(data: Mapping[str, Any], api_version: int) -> str:
    """The bytes that asv itself would write, so that neither of us rewrites the other's file for nothing."""
    return json.dumps({**data, "version": api_version}, indent=4, sort_keys=True)


def js_time(day: date) -> int:
    return int(datetime(day.year, day.month, day.day, tzinfo=UTC).timestamp() * 1000)


class ResultsFolder:
    def __init__(self, path: Path) -> None:
        self.path = path

    def benchmarks(self) -> dict[str, Benchmark]:
        path = self.path / "benchmarks.json"
        if not path.exists():
            if self._files():
                raise ChunkmarkError(f"{path} is missing: restore it, or let `chunkmark run` write it again.")
            return {}
        with _reading(path):
            listed = util.load_json(str(path), Benchmarks.api_version)
            if not listed:
                raise ValueError("it lists no benchmark")
            return {benchmark["name"]: benchmark for benchmark in listed.values()}

    def save_benchmarks(self, benchmarks: Iterable[Benchmark]) -> None:
        listed = {benchmark["name"]: benchmark for benchmark in benchmarks}
        write_whole(self.path / "benchmarks.json", _asv_text(listed, Benchmarks.api_version))

    def machine(self, name: str) -> dict[str, str] | None:
        path = self.path / name / "machine.json"
        if not path.exists():
            return None
        with _reading(path):
            described = util.load_json(str(path), Machine.api_version)
            return {"machine": described["machine"], **described}

    def describe(self, name: str, described: Mapping[str, str]) -> None:
        write_whole(self.path / name / "machine.json", _asv_text(described, Machine.api_version))

    def _files(self, machine_name: str = "*") -> list[Path]:
        return sorted(
            path for path in self.path.glob(f"{machine_name}/*.json") if path.name != "machine.json"
        )

    def read(self, machine_name: str = "*") -> list[StoredResult]:
        """Every result of the current version of a benchmark, without what never ran."""
        benchmarks = self.benchmarks()
        found = [cell for path in self._files(machine_name) for cell in _cells(path, benchmarks)]
        order = {name: place for place, name in enumerate(benchmarks)}
        return sorted(
            found, key=lambda c: (c.machine, str(c.network), order[c.workload.name], c.workload.index, c.date)
        )

    def save(
        self,
        lock: Lock,
        machine_name: str,
        network: Network,
        outcomes: Iterable[tuple[Workload, Outcome, Mapping[str, Any]]],
    ) -> None:
        """Merge outcomes into a stack's files. With each come the fields of its note that it cannot know."""
        # asv draws a graph for each description, so a name keeps its first; the notes hold the facts.
        described = self.machine(machine_name) or machine.description(machine_name)
        self.describe(machine_name, described)
        tagged = {("nobuild", name): value for name, value in network.variables.items()}
        python = lock.python
        environment = get_env_name(ENVIRONMENT_TYPE, python, {}, tagged)
        relative = get_filename(machine_name, lock.identity, environment)
        path = self.path / relative
        params = {**described, "python": python}
        if not lock.is_snapshot:
            params["stack"] = lock.name
            write_whole(self.path / "locks" / f"{lock.identity[:8]}.txt", lock.text())
        results = Results(
            params, {}, lock.identity, js_time(lock.date), python, environment, network.variables
        )
        with _reading(path):
            results.load_data(str(self.path))
        notes = sidecar.read(path)
        for workload, outcome, facts in outcomes:
            notes[workload.label] = ResultDetails(
                workload=workload.label,
                version=workload.benchmark["version"],
                status=outcome.status,
                message=outcome.message,
                value=_add(results, workload, outcome),
                **facts,
            )
        with naming(path), tempfile.TemporaryDirectory() as staging:
            results.save(staging)
            text = (Path(staging) / relative).read_text(encoding="utf-8")
        # Notes go first. One without its value is ignored, whereas a value without its note would pass
        # for a finished result of plain asv.
        sidecar.write(path, notes.values())
        write_whole(path, text)


def _add(results: Any, workload: Workload, outcome: Outcome) -> float | None:
    """Put one outcome into asv's table, and return the value that asv made of it."""
    benchmark, index = workload.benchmark, workload.index
    count = math.prod(map(len, benchmark["params"]))
    values: list[float | None] = [math.nan] * count
    samples: list[list[float] | None] = [None] * count
    numbers: list[int | None] = [None] * count
    if outcome.status == "failed":
        values[index] = None
    elif outcome.status == "ok":
        values[index] = statistics.median_high(outcome.values())
        if outcome.number:  # asv then works out the median and spread itself
            samples[index], numbers[index] = util.truncate_float_list(outcome.values()), outcome.number
    result = BenchmarkResult(values, samples, numbers, errcode=0, stderr="", profile=None)
    # asv would mark the choices that are new to this file as failed; they have only not run.
    known = workload.name in results.get_all_result_keys()
    stored = set(itertools.product(*results.get_result_params(workload.name))) if known else set()
    new = [at for at, choice in enumerate(itertools.product(*benchmark["params"])) if choice not in stored]
    results.add_result(benchmark, result, record_samples=True, selected_idx=[index, *new])
    value = results.get_result_value(workload.name, benchmark["params"])[index]
    return float(value) if outcome.status == "ok" else None


def _cells(path: Path, benchmarks: Mapping[str, Benchmark]) -> Iterator[StoredResult]:
    notes = sidecar.read(path)
    with _reading(path):
        results = Results.load(str(path), machine_name=path.parent.name)
        stack = (datetime.fromtimestamp(results.date / 1000, UTC).date(), results.commit_hash)
        place = (path.parent.name, Network.from_variables(results.env_vars))
        label = results.params.get("stack", "")
        for name in results.get_result_keys(benchmarks):
            benchmark = benchmarks[name]
            stored = set(itertools.product(*results.get_result_params(name)))
            values = results.get_result_value(name, benchmark["params"])
            spreads = results.get_result_stats(name, benchmark["params"])
            for index, choice in enumerate(itertools.product(*benchmark["params"])):
                workload = Workload(benchmark, index, choice)
                status, value, low, high = _figures(values[index], spreads[index] or {})
                note = notes.get(workload.label)
                if note and (note.version, note.status, note.value) != (benchmark["version"], status, value):
                    note = None
                # asv stores what was not selected as skipped, so only a note can vouch for a skip.
                if choice in stored and (note or status != "skipped"):
                    yield StoredResult(*stack, *place, workload, status, value, low, high, note, label)


def _figures(
    value: float | None, spread: Mapping[str, float]
) -> tuple[Status, float | None, float | None, float | None]:
    if value is None:
        return "failed", None, None, None
    if math.isnan(value):
        return "skipped", None, None, None
    # asv rounds the quartiles and not the median, which can leave it a hair outside them.
    return "ok", value, min(value, spread.get("q_25", value)), max(value, spread.get("q_75", value))
