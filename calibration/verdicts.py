"""How often `compare` is right, on workloads whose work is raised by a known share.

Targets: no false alarm on equal work, and at least 28 of 30 caught at 10% more.
Run it from the checkout, with nothing else running: `python calibration/verdicts.py [PERCENT...]`.
"""

import statistics
import sys
import time
from collections import Counter
from pathlib import Path

from chunkmark.compare.comparison import compare
from chunkmark.compare.counts import Counts
from chunkmark.compare.result import Rules
from chunkmark.compare.sampler import LiveSampler
from chunkmark.model.network import Network
from chunkmark.runner.context import run_context
from chunkmark.runner.runner import Side
from chunkmark.runner.tasks import Selection
from chunkmark.stacks.names import Stacks
from chunkmark.stacks.snapshots import Snapshots
from chunkmark.workspace import Workspace

WORKLOADS = Selection(files=[Path(__file__).with_name("known_work.py")])


def main(percents: list[str]) -> None:
    workspace = Workspace.at()
    stacks = Stacks(Snapshots(workspace), print)
    lock = stacks.snapshots.fixed()
    stacks.snapshots.python(lock)
    for percent in percents:
        start = time.perf_counter()
        with run_context(workspace, stacks, Network(), lambda text: None) as context:
            sampler = LiveSampler(context)
            sides = [Side(lock), Side(lock, {"EXTRA_PERCENT": percent})]
            results = compare(sampler, sides, context.tasks(WORKLOADS, [lock]), Rules(), Counts(sampler))
        wall = time.perf_counter() - start
        found = [result.estimate for result in results if result.estimate]
        sample = statistics.fmean((one.before + one.after) / 2 for one in found)
        held = sum((one.low or 0) <= 1 + int(percent) / 100 <= (one.high or 0) for one in found)
        print(
            f"{percent}% more work: {dict(Counter(result.verdict for result in results))}; "
            f"{held} intervals hold the true ratio; "
            f"{statistics.fmean(one.pairs for one in found):.1f} pairs; {wall:.0f} s, the time of "
            f"{wall / len(found) / sample:.0f} samples of {sample * 1000:.0f} ms a workload",
            flush=True,
        )


if __name__ == "__main__":
    main(sys.argv[1:] or ["0", "0", "0", "10", "3"])
