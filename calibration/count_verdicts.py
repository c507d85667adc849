"""How often `compare --metric calls --threshold 2` is right while two busy loops overload the machine.

Targets: 30 of 30 `unchanged` on equal work, and at least 29 of 30 caught at 3% more.
Run it from the checkout: `python calibration/count_verdicts.py [PERCENT...]`. It needs no quiet machine.
"""

import sys
from collections import Counter
from pathlib import Path

from chunkmark.compare.comparison import compare
from chunkmark.compare.result import Rules
from chunkmark.compare.sampler import LiveSampler
from chunkmark.model.network import Network
from chunkmark.runner.context import run_context
from chunkmark.runner.runner import Side
from chunkmark.runner.tasks import Selection
from chunkmark.stacks.names import Stacks
from chunkmark.stacks.snapshots import Snapshots
from chunkmark.system.processes import tethered
from chunkmark.workspace import Workspace

WORKLOADS = Selection(files=[Path(__file__).with_name("known_counts.py")])
BUSY_LOOP = [sys.executable, "-c", "while True: pass"]


def main(percents: list[str]) -> None:
    workspace = Workspace.at()
    stacks = Stacks(Snapshots(workspace), print)
    lock = stacks.snapshots.fixed()
    with run_context(workspace, stacks, Network(), lambda text: None) as context:
        tasks = context.tasks(WORKLOADS, [lock])
        for percent in percents:
            sides = [Side(lock), Side(lock, {"EXTRA_PERCENT": percent})]
            with tethered(BUSY_LOOP), tethered(BUSY_LOOP):
                results = compare(LiveSampler(context), sides, tasks, Rules(threshold=0.02, metric="calls"))
            found = [result.estimate for result in results if result.estimate]
            ratios = [one.after / one.before for one in found]
            print(
                f"{percent}% more work: {dict(Counter(result.verdict for result in results))}; "
                f"ratios from {min(ratios):.4f} to {max(ratios):.4f}; "
                f"at most {max(one.pairs for one in found)} processes on each side",
                flush=True,
            )


if __name__ == "__main__":
    main(sys.argv[1:] or ["0", "3"])
