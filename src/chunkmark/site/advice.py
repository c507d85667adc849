"""The answers to "What should I set today?", each from the newest snapshot that has all measured options."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date

from chunkmark.model.workload import SIZES
from chunkmark.results.timings import StoredResult
from chunkmark.site import headline, snippets
from chunkmark.site.curves import History, WorkloadCurve, run_of
from chunkmark.site.snippets import DEFAULT, Snippet
from chunkmark.stats import ties


@dataclass(frozen=True)
class Question:
    place: str
    title: str
    task: str  # what the workload does; {size} is the climate dataset's
    benchmark: str
    parameter: str
    options: Mapping[object, Snippet]  # the code that selects each option; the first is the default
    fixed: Mapping[str, object] = field(default_factory=dict)
    given: Snippet = DEFAULT  # the code for what all options share

    def snippet(self, choice: object) -> Snippet:
        return self.options[choice] and self.options[choice] + self.given


def _settings(name: str, choices: Sequence[int]) -> dict[object, Snippet]:
    return {choice: snippets.setting(name, choice) for choice in choices}


def _libraries(verb: str) -> dict[object, Snippet]:
    return {
        "zarr-python": DEFAULT,
        "zarrs": snippets.ZARRS,
        "tensorstore": snippets.TENSORSTORE[verb],
        "icechunk": snippets.ICECHUNK[verb],
    }


_PIPELINES: dict[object, Snippet] = {"default": DEFAULT, "fused": snippets.FUSED, "zarrs": snippets.ZARRS}
_STORES: dict[object, Snippet] = {"s3fs": DEFAULT, "obstore": snippets.OBSTORE}
_CONCURRENCY = _settings("async.concurrency", (10, 64, 256)) | {10: DEFAULT}
_POOLS: dict[object, Snippet] = {10: DEFAULT} | {
    pool: _CONCURRENCY[256] + snippets.s3fs_pool(pool) for pool in (64, 256)
}
_WORKERS = _settings("threading.max_workers", (1, 4))
LOCAL, S3 = "On a local disk", "On S3"

QUESTIONS = (
    *(
        Question(
            LOCAL,
            f"Codec pipeline to {verb}",
            f"{verb} a 67 MB sharded array",
            f"settings.Pipeline{verb.title()}.time_{verb}",
            "pipeline",
            _PIPELINES,
        )
        for verb in ("read", "write")
    ),
    Question(
        LOCAL,
        "Threads: threading.max_workers",
        "read 64 chunks of 1 MB",
        "settings.MaxWorkers.time_read",
        "workers",
        _WORKERS,
    ),
    Question(
        LOCAL,
        "async.concurrency",
        "read 256 chunks of 16 kB",
        "settings.LocalConcurrency.time_read",
        "concurrency",
        _CONCURRENCY,
    ),
    *(
        Question(
            LOCAL,
            f"Library or store to {verb}",
            f"{verb} 67 MB in 1 MB chunks",
            f"implementations.{verb.title()}.time_{verb}",
            "implementation",
            _libraries(verb),
        )
        for verb in ("read", "write")
    ),
    *(
        Question(
            S3,
            f"Store to {verb}",
            f"{verb} {{size}} with xarray",
            f"xarray_workflow.{name}",
            "store",
            _STORES,
        )
        for verb, name in (
            ("open", "Open.time_open"),
            ("load", "Load.time_load"),
            ("write", "Write.time_to_zarr"),
        )
    ),
    Question(
        S3,
        "Codec pipeline to read with obstore",
        "read a 67 MB sharded array",
        "settings.RemotePipeline.time_read",
        "pipeline",
        _PIPELINES,
        given=snippets.OBSTORE,
    ),
    *(
        Question(
            S3,
            f"async.concurrency with {store}",
            "read 256 chunks of 16 kB",
            "settings.Concurrency.time_read",
            "concurrency",
            _CONCURRENCY,
            {"store": store},
            _STORES[store],
        )
        for store in ("obstore", "s3fs")
    ),
    Question(
        S3,
        "s3fs's pool of connections",
        "read 256 chunks of 16 kB at an async.concurrency of 256",
        "settings.Pool.time_read",
        "pool",
        _POOLS,
        {"concurrency": 256},
    ),
)


@dataclass(frozen=True)
class SettingOption:
    name: str
    snippet: Snippet
    curve: WorkloadCurve
    result: StoredResult

    @property
    def value(self) -> float:
        return self.result.value or 0

    def ties_with(self, other: "SettingOption") -> bool:
        """Whether they differ by no more than either curve's noise, or their quartiles overlap."""
        first, second = ((one.result.low or 0, one.value, one.result.high or 0) for one in (self, other))
        return ties.tied_by_quartiles(first, second, max(self.curve.noise, other.curve.noise))


@dataclass(frozen=True)
class SettingAdvice:
    question: Question
    task: str
    day: date
    options: Sequence[SettingOption]  # the default comes first

    @property
    def measured(self) -> list[SettingOption]:
        """The options that have a value, fastest first."""
        return sorted((one for one in self.options if one.result.status == "ok"), key=lambda one: one.value)

    @property
    def unmeasured(self) -> list[str]:
        return [name for name in map(str, self.question.options) if all(name != o.name for o in self.options)]

    @property
    def is_one_run(self) -> bool:
        return len({run_of(one.result) for one in self.measured}) == 1

    @property
    def is_comparable(self) -> bool:
        """Whether one kind of hardware measured all options. The page warns if their runs differ."""
        return len({run_of(one.result).hardware for one in self.measured}) == 1

    @property
    def best(self) -> list[SettingOption]:
        """The fastest option, and those that tie with it."""
        if not self.is_comparable:
            return []
        return [one for one in self.options if one in self.measured and one.ties_with(self.measured[0])]

    @property
    def default(self) -> SettingOption:
        return self.options[0]

    @property
    def is_gain(self) -> bool:
        return bool(self.best) and self.default not in self.best

    @property
    def to_set(self) -> list[SettingOption]:
        """The winners that need code, fastest first. A tie with the first row has no winner."""
        winners = self.best if self.is_gain or len(self.best) == 1 else []
        return [one for one in self.measured if one in winners and one.snippet]


def answer(question: Question, history: History) -> SettingAdvice | None:
    """Answer at the largest size measured. None unless the default and another option have values."""
    for size in reversed(SIZES):
        curves = (c for c in history.of(question.benchmark, **question.fixed) if c.workload.size == size)
        offered = {curve.workload.params[question.parameter]: curve for curve in curves}
        known = [(choice, offered[choice]) for choice in question.options if choice in offered]
        if not known or known[0][0] != next(iter(question.options)):
            continue
        if day := max(set.intersection(*(set(curve.results) for _, curve in known)), default=None):
            options = [
                SettingOption(str(c), question.snippet(c), curve, curve.results[day]) for c, curve in known
            ]
            advice = SettingAdvice(question, question.task.format(size=headline.DATASET[size]), day, options)
            if advice.default in advice.measured and len(advice.measured) > 1:
                return advice
    return None


def answers(history: History) -> list[SettingAdvice]:
    return [advice for question in QUESTIONS if (advice := answer(question, history))]
