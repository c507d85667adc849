"""What the table at the end of a run does not show, and its user should know."""

import statistics
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence

from chunkmark.model.metrics import METRICS, Metric
from chunkmark.model.outcome import NOTABLY_SLOW
from chunkmark.results.timings import StoredResult

_MOST_REASONS = 5


def on_results(results: Sequence[StoredResult], counts: Collection[Metric]) -> list[str]:
    return [
        *_split_curves(results),
        *_slow_results(results),
        *_nans(results),
        *_missing_counts(results, counts),
    ]


def _split_curves(results: Sequence[StoredResult]) -> Iterator[str]:
    runs = defaultdict(set)
    for result in results:
        if result.status == "ok" and not result.label:
            runs[result.workload.label].add(result.details and result.details.sitting)
    if split := sum(len(found) > 1 for found in runs.values()):
        yield (
            f"{split} of these workloads span several runs, which the front page draws apart; "
            "--force measures them in one."
        )


def _slow_results(results: Sequence[StoredResult]) -> Iterator[str]:
    """The timings beside which the reference task took longer than in the rest of their curve."""
    curves = defaultdict(list)
    for result in results:
        if result.details and (seconds := result.details.reference_seconds):
            curves[result.workload.label, result.python].append((seconds, result))
    slow = [
        (factor, result)
        for curve in curves.values()
        for seconds, result in curve
        if (factor := seconds / statistics.median_low(one for one, _ in curve)) >= NOTABLY_SLOW
    ]
    if slow:
        factor, worst = max(slow, key=lambda pair: pair[0])
        yield (
            f"the machine was slow during {len(slow)} of these timings, by up to {factor:.1f}x for "
            f"{worst.workload.label} in {worst.stack}; --force --spare-rounds 2 measures them again."
        )


def _nans(results: Sequence[StoredResult]) -> Iterator[str]:
    stacks = defaultdict(list)
    for result in results:
        if result.is_nan:
            stacks[result.workload.label].append(result.stack)
    for label, names in stacks.items():
        yield f"{label} returned NaN in {', '.join(names)}, which is stored as a skip."


def _missing_counts(results: Sequence[StoredResult], counts: Collection[Metric]) -> Iterator[str]:
    """One sentence for each reason, with the first result that it applies to."""
    by_reason: defaultdict[str, list[StoredResult]] = defaultdict(list)
    for result in results:
        for reason in dict.fromkeys(why for metric, why in result.missing.items() if metric in counts):
            by_reason[reason].append(result)
    for reason, (first, *others) in list(by_reason.items())[:_MOST_REASONS]:
        names = ", ".join(METRICS[m].words for m in counts if first.missing.get(m) == reason)
        more = f" and {len(others)} more" if others else ""
        yield f"no count of {names} for {first.workload.label} in {first.stack}{more}: {reason.rstrip('.')}."
    if len(by_reason) > _MOST_REASONS:
        yield "`chunkmark export` gives the reason for every missing count."
