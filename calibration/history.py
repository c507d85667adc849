"""How good the recorded history is: its scatter, its rounds, its size, and the steps that lack a finding.

A curve's scatter is the median change between neighbouring months. Targets: 5% for the median curve of time
and 1% for that of calls, three rounds for every point, a finding for 95% of the lasting steps of 1.5x or
more, and 30 MB.
"""

import argparse
import math
import re
import statistics
from collections.abc import Iterable
from itertools import pairwise

from chunkmark.model.metrics import Metric
from chunkmark.results.timings import StoredResult
from chunkmark.runner.machine import REFERENCE
from chunkmark.site import changes, metric_curves
from chunkmark.site.curves import WorkloadCurve
from chunkmark.site.selection import Shown
from chunkmark.stats import steps
from chunkmark.workspace import Workspace

LEAST_STEP = math.log(1.5)


def scatter(curves: Iterable[WorkloadCurve], metric: Metric) -> str:
    series = [list(metric_curves.curve_of(curve, metric).points.values()) for curve in curves]
    sizes = [statistics.median(steps.size(*pair) for pair in pairwise(one)) for one in series if one[1:]]
    return f"{math.expm1(statistics.median(sizes)):.1%} in {len(sizes)} curves" if sizes else "not recorded"


def references(results: Iterable[StoredResult]) -> dict[str, list[float]]:
    found: dict[str, list[float]] = {}
    for details in (result.details for result in results):
        if details and details.reference_seconds:
            found.setdefault(details.sitting, []).append(details.reference_seconds)
    return found


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("pattern", metavar="REGEX", nargs="?", default="", help="only matching workloads")
parser.add_argument("--steps", action="store_true", help="print the command that would blame each step")
given = parser.parse_args()
workspace = Workspace.at()
shown = Shown(workspace, print, include_own=False)
histories = [one.history for one in shown.histories]
for one in (one for one in shown.histories if one.history.machine == REFERENCE):
    history = one.history
    curves = {label: curve for label, curve in history.curves.items() if re.search(given.pattern, label)}
    timed = [curve for curve in curves.values() if curve.workload.is_timed]
    points = [result for curve in timed for result in curve.results.values() if result.status == "ok"]
    lasting = [
        step
        for curve in curves.values()
        for metric in metric_curves.recorded(curve)
        if metric != "cpu-time"
        for step in changes.suspected(
            metric_curves.curve_of(curve, metric), history.network, one.releases, metric
        )
        if abs(step.shift) >= LEAST_STEP
    ]
    unexplained = [
        change
        for change in changes.of_history(history, histories, one.findings, one.releases)
        if change.label in curves and not change.finding and abs(change.shift) >= LEAST_STEP
    ]
    few = sum(result.details is None or result.details.rounds < 3 for result in points)
    print(f"{history.network}:")
    print(f"  scatter of time {scatter(timed, 'time')}; of calls {scatter(timed, 'calls')}")
    print(f"  {few} of {len(points)} points have under three rounds")
    print(f"  {len(lasting) - len(unexplained)} of {len(lasting)} lasting steps have a finding")
    for run, times in references(points).items():
        print(f"  the reference task took {statistics.median(times) * 1e3:.2f} ms in the run {run}")
    for change in unexplained if given.steps else ():
        print(f"    {change.check}")
print(f"results/ has {sum(path.stat().st_size for path in workspace.results.rglob('*')) / 1e6:.1f} MB")
