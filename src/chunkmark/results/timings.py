"""A results folder: asv's files of timings and their sidecars."""

import itertools
import json
import math
import shlex
import shutil
import statistics
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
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
from chunkmark.model.lock import DEFAULT_PYTHON, Lock
from chunkmark.model.metrics import Metric
from chunkmark.model.network import Network
from chunkmark.model.outcome import IS_NAN, Outcome, Status
from chunkmark.model.workload import Benchmark, Workload
from chunkmark.results import benchmark_list, extra_locks, jsonl, sidecar, strays
from chunkmark.results.counts import CountsFile, StoredCounts
from chunkmark.results.sidecar import ResultDetails
from chunkmark.runner import machine
from chunkmark.system.files import naming, write_whole

ENVIRONMENT_TYPE = "snapshot"


@dataclass(frozen=True)
class StoredResult:
    """One workload's result in one stack, on one machine and network."""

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
    label: str = ""  # the stack's name, unless it is a snapshot
    python: str = DEFAULT_PYTHON
    counts: StoredCounts | None = None  # only a timing that is ok has them
    extras: tuple[str, ...] = ()  # the requirements that were added to the stack

    @property
    def stack(self) -> str:
        return self.label or self.date.isoformat()

    @property
    def source(self) -> Sequence[str]:
        return benchmark_list.source_of(self.workload.benchmark)

    def value_of(self, metric: Metric) -> float | None:
        if metric == "time":
            return self.value
        if metric == "cpu-time":
            return self.details.cpu_seconds if self.details else None
        return self.counts.values.get(metric) if self.counts else None

    @property
    def missing(self) -> dict[Metric, str]:
        """The metrics that could not be measured, each with the reason."""
        reasons = self.counts.missing | self.counts.failed if self.counts else {}
        if self.details and self.details.cpu_missing:
            reasons["cpu-time"] = self.details.cpu_missing
        return reasons

    @property
    def uses_server(self) -> bool | None:
        """Whether the workload sent our server any request.

        Plain asv and Chunkmark 0.1.0 do not record it.
        """
        if self.details and self.details.uses_server is not None:
            return self.details.uses_server
        requests = self.value_of("requests")
        return None if requests is None or self.network.url else requests > 0

    @property
    def is_machine_bound(self) -> bool:
        return bool(self.details and self.details.machine_bound_samples)

    @property
    def is_nan(self) -> bool:
        return self.details is not None and self.details.message == IS_NAN

    @property
    def is_settled(self) -> bool:
        """False for a failure or a result that lacks rounds, which a later run should measure again."""
        if self.status == "ok" and self.details:
            return self.details.rounds >= self.details.rounds_planned
        return self.status != "failed"


def _reading(path: Path) -> AbstractContextManager[None]:
    return jsonl.reading(path, util.UserError)


def _asv_text(data: Mapping[str, Any], api_version: int) -> str:
    """The text that asv itself would write, so that neither program rewrites the other's file needlessly."""
    return json.dumps({**data, "version": api_version}, indent=4, sort_keys=True)


def js_time(day: date) -> int:
    return int(datetime(day.year, day.month, day.day, tzinfo=UTC).timestamp() * 1000)


class ResultsFolder:
    def __init__(self, path: Path, warn: Callable[[str], None] = lambda text: None) -> None:
        """`warn` is told of each file that reading leaves out or misses."""
        self.path = path
        self._warn = warn
        self.outdated: set[str] = set()  # the benchmarks of which `read` left out another version's results

    def benchmarks(self) -> dict[str, Benchmark]:
        path = self.path / "benchmarks.json"
        if not path.exists():
            if any(strays.result_files(self.path, None, self._warn)):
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

    def read(self, machine_name: str | None = None) -> list[StoredResult]:
        """Every result that has its benchmark's current version. What never ran is left out."""
        benchmarks, found = self.benchmarks(), list[StoredResult]()
        for path, stored in strays.result_files(self.path, machine_name, self._warn):
            details, counts = sidecar.read(path), CountsFile(path)
            with _reading(path):
                found += _results_in(stored, details, counts, benchmarks)
                self.outdated |= set(stored.get_all_result_keys()) - set(stored.get_result_keys(benchmarks))
                if _lacks_details(stored, details):
                    self._warn(
                        f"{path}l is missing or incomplete, so its skips have no rows and its other results "
                        "no run or conditions: restore it, or measure again with `run --force`."
                    )
        for warning in strays.unread_files(self.path):
            self._warn(warning)
        order = {name: place for place, name in enumerate(benchmarks)}
        return sorted(
            found, key=lambda c: (c.machine, str(c.network), order[c.workload.name], c.workload.index, c.date)
        )

    def copy_for_asv(self, target: Path, *, include_own: bool) -> None:
        """Fill a folder with only what asv should publish, since asv reads every `.json` file
        that it finds.
        """
        names = {Path("benchmarks.json")}
        for path, stored in strays.result_files(self.path, None, lambda text: None):
            if include_own or not Network.from_variables(stored.env_vars).url:
                names |= {Path(path.parent.name, name) for name in (path.name, "machine.json")}
        for name in names:
            if (self.path / name).exists():
                (target / name).parent.mkdir(exist_ok=True)
                shutil.copyfile(self.path / name, target / name)

    def counts(self, lock: Lock, network: Network, extras: Sequence[str] = ()) -> CountsFile:
        return CountsFile(
            self.path / get_filename("any", lock.identity, _environment(lock.python, network, extras))
        )

    def note_server_use(self, result: StoredResult, uses_server: bool) -> None:
        """Add to a result's sidecar what was not known when it was measured."""
        environment = _environment(result.python, result.network, result.extras)
        path = self.path / get_filename(result.machine, result.identity, environment)
        details, label = sidecar.read(path), result.workload.label
        details[label] = details[label].model_copy(update={"uses_server": uses_server})
        sidecar.write(path, details.values())

    def save(
        self,
        lock: Lock,
        machine_name: str,
        network: Network,
        outcomes: Iterable[tuple[Workload, Outcome, Mapping[str, Any]]],
        extras: Sequence[str] = (),
    ) -> None:
        """Merge outcomes into a stack's files. Each comes with its run, rounds and conditions for the
        sidecar.
        """
        # asv draws a graph for each description of a machine, so the first description is kept.
        # The sidecar has the hardware of each result.
        described = self.machine(machine_name) or machine.description(machine_name)
        self.describe(machine_name, described)
        python, environment = lock.python, _environment(lock.python, network, extras)
        relative = get_filename(machine_name, lock.identity, environment)
        path = self.path / relative
        params = {**described, "python": python}
        if extras:
            params["with"] = shlex.join(extras)
            extra_locks.write(self.path, lock, extras)
        if not lock.is_snapshot:
            params["stack"] = lock.name
            write_whole(self.path / "locks" / f"{lock.identity[:8]}.txt", lock.text())
        results = Results(
            params, {}, lock.identity, js_time(lock.date), python, environment, network.variables
        )
        with _reading(path):
            results.load_data(str(self.path))
        details = sidecar.read(path)
        for workload, outcome, facts in outcomes:
            details[workload.label] = ResultDetails(
                workload=workload.label,
                version=workload.benchmark["version"],
                status=outcome.status,
                message=outcome.message,
                value=_add(results, workload, outcome),
                **sidecar.cpu_fields(outcome),
                **sidecar.reference_fields(outcome),
                **(sidecar.server_fields(outcome) | dict(facts)),
            )
        with naming(path), tempfile.TemporaryDirectory() as staging:
            results.save(staging)
            text = (Path(staging) / relative).read_text(encoding="utf-8")
        # The sidecar is written first. A line without its value is ignored, whereas a value without its
        # line would pass for a finished result of plain asv.
        sidecar.write(path, details.values())
        write_whole(path, text)


def _environment(python: str, network: Network, extras: Sequence[str]) -> str:
    """asv's name for the environment, which is a part of each result file's name.

    Extras leave a snapshot's identity as it is, so only this keeps their results apart from the snapshot's.
    """
    tagged = {("nobuild", name): value for name, value in network.variables.items()}
    return str(
        get_env_name(ENVIRONMENT_TYPE, python, {"with": extra_locks.tag(extras)} if extras else {}, tagged)
    )


def _add(results: Any, workload: Workload, outcome: Outcome) -> float | None:
    """Put one outcome into asv's results, and return the value that asv derives from its samples."""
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
    # asv would mark parameter values that are new to this file as failed, though they have just not run.
    known = workload.name in results.get_all_result_keys()
    stored = set(itertools.product(*results.get_result_params(workload.name))) if known else set()
    new = [at for at, choice in enumerate(itertools.product(*benchmark["params"])) if choice not in stored]
    results.add_result(benchmark, result, record_samples=True, selected_idx=[index, *new])
    value = results.get_result_value(workload.name, benchmark["params"])[index]
    return float(value) if outcome.status == "ok" else None


def _lacks_details(stored: Any, details: Mapping[str, ResultDetails]) -> bool:
    """Whether we measured a benchmark that the sidecar does not know. Only plain asv stores a duration."""
    described = {label.partition("(")[0] for label in details}
    return any(
        value is not None
        for name in stored.get_all_result_keys() - described
        if stored.duration.get(name) is None
        for value in stored.get_result_value(name, stored.get_result_params(name))
    )


def _results_in(
    stored: Any, lines: Mapping[str, ResultDetails], counts: CountsFile, benchmarks: Mapping[str, Benchmark]
) -> Iterator[StoredResult]:
    """Join one of asv's result files with the lines of its sidecar, and with its counts."""
    stack = (datetime.fromtimestamp(stored.date / 1000, UTC).date(), stored.commit_hash)
    where = (stored.params["machine"], Network.from_variables(stored.env_vars))
    about = (stored.params.get("stack", ""), stored.params["python"])
    extras = tuple(shlex.split(stored.params.get("with", "")))
    for name in stored.get_result_keys(benchmarks):
        benchmark = benchmarks[name]
        choices = set(itertools.product(*stored.get_result_params(name)))
        values = stored.get_result_value(name, benchmark["params"])
        spreads = stored.get_result_stats(name, benchmark["params"])
        for index, choice in enumerate(itertools.product(*benchmark["params"])):
            workload = Workload(benchmark, index, choice)
            status, value, low, high = _figures(values[index], spreads[index] or {})
            line = lines.get(workload.label)
            if line and (line.version, line.status, line.value) != (benchmark["version"], status, value):
                line = None
            # asv also stores an unselected workload as skipped, so a skip counts only if the sidecar has it.
            if choice in choices and (line or status != "skipped"):
                counted = counts.of(workload) if status == "ok" else None
                yield StoredResult(
                    *stack, *where, workload, status, value, low, high, line, *about, counted, extras
                )


def _figures(
    value: float | None, spread: Mapping[str, float]
) -> tuple[Status, float | None, float | None, float | None]:
    if value is None:
        return "failed", None, None, None
    if math.isnan(value):
        return "skipped", None, None, None
    # asv rounds the quartiles and not the median, which can leave it slightly outside them.
    return "ok", value, min(value, spread.get("q_25", value)), max(value, spread.get("q_75", value))
