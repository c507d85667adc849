"""How the pages word months, changes and conditions."""

import shlex
from collections.abc import Iterable, Sequence
from datetime import date

from chunkmark.model.finding import Finding, PackageChange, is_commit
from chunkmark.model.metrics import METRICS, Metric
from chunkmark.model.network import Network
from chunkmark.model.sample import MACHINE_BOUND as MACHINE_BOUND  # for the templates
from chunkmark.render.units import human
from chunkmark.results.timings import StoredResult

TIMES = "\N{MULTIPLICATION SIGN}"
_SAME = "no change"
_SLIGHT = 1.15  # below this factor, one decimal is too coarse
_SINGULARS = {"requests": "request", "copies": "copy", "calls": "call", "instructions": "instruction"}


def month(day: date) -> str:
    """As in "2025-06". A snapshot of another day than the first keeps its day."""
    return day.isoformat().removesuffix("-01") if day.day == 1 else day.isoformat()


def period(days: Sequence[date]) -> str:
    return " to ".join(dict.fromkeys((month(days[0]), month(days[-1]))))


def value(amount: float, unit: str) -> str:
    text = human(amount, unit).replace(" us", " \N{MICRO SIGN}s")
    if unit not in _SINGULARS:
        return text
    return f"{text} {_SINGULARS[unit] if text == '1' else unit}"


def _magnitude(ratio: float) -> float:
    """A ratio or its inverse, whichever is above 1."""
    return max(ratio, 1 / ratio)


def factor(ratio: float) -> str:
    size = _magnitude(ratio)
    return f"{size:.1f}{TIMES}" if size < 9.95 else f"{size:,.0f}{TIMES}"


def directions(unit: str, metric: Metric = "time") -> tuple[str, str]:
    """The words for worse and for better. Only time is ever slower or faster."""
    if metric != "time" and unit not in _SINGULARS:
        return f"more {METRICS[metric].words}", f"less {METRICS[metric].words}"
    if unit in _SINGULARS:
        return f"more {unit}", f"fewer {unit}"
    return {"seconds": ("slower", "faster"), "bytes": ("larger", "smaller")}.get(unit, ("higher", "lower"))


def percent_below(unit: str, *, is_sure: bool = False) -> float:
    """The factor below which a change is given in percent. Only counts and confirmed changes are."""
    return _SLIGHT if is_sure or unit in _SINGULARS else 1


def _percent(ratio: float) -> str:
    return f"{float(f'{abs(ratio - 1) * 100:.2g}'):g}%"


def change(before: float, after: float, unit: str, metric: Metric = "time", *, is_sure: bool = False) -> str:
    """As in "2.0x slower". If either value is zero, there is no factor: "up from 0"."""
    if before == after:
        return _SAME
    if min(before, after) <= 0:
        return f"up from {before:g}" if after > before else f"down to {after:g}"
    ratio = after / before
    is_slight = _magnitude(ratio) < percent_below(unit, is_sure=is_sure)
    size = _percent(ratio) if is_slight else factor(ratio)
    return _SAME if size == factor(1) else f"{size} {directions(unit, metric)[after < before]}"


def since(before: float, after: float, unit: str, day: date, metric: Metric = "time") -> str:
    """As in "2.0x slower than in 2025-01"."""
    text = change(before, after, unit, metric)
    return f"{text} {'than in' if text[0].isdigit() else 'since'} {month(day)}"


def metric_name(metric: Metric, unit: str) -> str:
    """As in "CPU time". The value of a `track_` benchmark is named by its unit."""
    name = unit if metric == "time" and unit != "seconds" else METRICS[metric].words
    return name[:1].upper() + name[1:]


def counts(finding: Finding) -> list[str]:
    """The counts that moved with a finding, as in "2.0x more requests"."""
    return [
        change(*values, METRICS[metric].unit, metric, is_sure=True)
        if min(values) > 0
        else f"{METRICS[metric].words} {change(*values, METRICS[metric].unit)}"
        for metric, values in finding.counts.items()
    ]


def recorded_counts(result: StoredResult) -> list[str]:
    """As in "1,200 calls" and "memory 2 MB"."""
    found = {
        METRICS[metric]: count for metric, count in (result.counts.values if result.counts else {}).items()
    }
    return [
        value(count, one.unit) if one.unit in _SINGULARS else f"{one.words} {value(count, one.unit)}"
        for one, count in found.items()
    ]


def evidence(finding: Finding) -> str:
    """A sentence with a finding's interval and how it was measured."""
    where = cores(finding.cores, finding.cpu)
    if finding.exact:
        return "An exact count."
    if not (finding.ratio and finding.low and finding.high) or finding.low <= 0:
        return f"Over {finding.pairs} pairs on {where}."
    least, most = sorted((finding.low, finding.high), reverse=finding.ratio < 1)
    size = _percent if _magnitude(finding.ratio) < _SLIGHT else factor
    if size(least) == size(most):
        return f"The interval rounds to {size(least)}, over {finding.pairs} pairs on {where}."
    return f"Between {size(least)} and {size(most)}, over {finding.pairs} pairs on {where}."


def tone(before: float, after: float, unit: str = "seconds") -> str:
    """The CSS class that colours a change. Lower values are better."""
    if change(before, after, unit) == _SAME:
        return "quiet"
    return "worse" if after > before else "better"


def _version(text: str | None) -> str:
    return "absent" if text is None else text[:8] if is_commit(text) else text


def new_version(change: PackageChange) -> str:
    """As in "zarr 3.0.0"."""
    return f"{change.package} {_version(change.after)}"


def both_versions(change: PackageChange) -> str:
    """As in "zarr 2.18.4 -> 3.0.0"."""
    return f"{change.package} {_version(change.before)} \N{RIGHTWARDS ARROW} {_version(change.after)}"


def arguments(words: Iterable[str]) -> str:
    """Words of a command, quoted for a shell."""
    return shlex.join(words)


def cores(count: int, cpu: str) -> str:
    return f"{count} {'core' if count == 1 else 'cores'} of {cpu}"


def hardware(results: Iterable[StoredResult]) -> str:
    kinds = sorted({cores(result.details.cores, result.details.cpu) for result in results if result.details})
    if len(kinds) > 2:
        return f"{len(kinds)} kinds of hardware"
    return " and ".join(kinds) or "unrecorded hardware"


def network(settings: Network) -> str:
    return f"S3 is {settings}" if settings.url else f"S3 is MinIO with {settings}"
