"""Whether the order of workloads in a worker changes their values.

Each module's timings run forwards and backwards by turns, in a new worker each time, so that the first is
once the last. Target: no more differences than chance gives. Run it with nothing else running.
"""

import argparse
import re
import statistics
from collections import defaultdict
from contextlib import closing

from chunkmark.model.network import Network
from chunkmark.model.workload import workloads_of
from chunkmark.runner import catalogue
from chunkmark.runner.context import run_context
from chunkmark.runner.runner import Runner, Side
from chunkmark.runner.tasks import Source, Task, by_module
from chunkmark.stacks.names import Stacks
from chunkmark.stacks.snapshots import Snapshots
from chunkmark.workspace import Workspace

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("patterns", metavar="REGEX", nargs="*", type=re.compile, help="as for --bench")
parser.add_argument("--stack", default="2026-12")
parser.add_argument("--rounds", type=int, default=5, help="in each direction")
given = parser.parse_args()
workspace = Workspace.at()
stacks = Stacks(Snapshots(workspace), print)
offered = workloads_of(catalogue.discover(workspace.benchmarks, stacks.snapshots.fixed_python()))
source, side = Source(workspace.benchmarks, is_catalogue=True), Side(stacks.get(given.stack))
tasks = [Task(source, one) for one in catalogue.select(offered, given.patterns, "small") if one.is_timed]
medians: defaultdict[str, dict[int, list[float]]] = defaultdict(lambda: {1: [], -1: []})
with run_context(workspace, stacks, Network.named("region"), print) as context:
    for module in by_module(tasks):
        for direction in (1, -1) * given.rounds:
            with closing(Runner(context)) as runner:
                for task in module[::direction]:
                    if values := runner.measure(side, task).values():
                        medians[task.workload.label][direction].append(statistics.median(values))

ratios, apart = [], 0
for label, rounds in medians.items():
    forwards, backwards = (statistics.median(rounds[direction]) for direction in (1, -1))
    is_apart = min(rounds[1]) > max(rounds[-1]) or min(rounds[-1]) > max(rounds[1])
    ratios.append(max(forwards / backwards, backwards / forwards))
    apart += is_apart
    print(f"{label}: {forwards * 1e3:.3g} ms, backwards {backwards * 1e3:.3g} ms{', apart' * is_apart}")
median, most = statistics.median(ratios), max(ratios)
print(f"{len(ratios)} timings differ by a median of {median:.2f}x, and at most by {most:.2f}x.")
print(f"In {apart}, all rounds of one order were slower than all of the other.")
