"""What the proxy itself costs: a load through it with no delay, over the same load straight from MinIO.

Target: under 1.10. Run it from the checkout, with nothing else running.
"""

import random
import statistics
from contextlib import closing

from chunkmark.model.network import Network
from chunkmark.runner import catalogue
from chunkmark.runner.context import run_context
from chunkmark.runner.runner import Runner, Side
from chunkmark.runner.tasks import Selection
from chunkmark.stacks.names import Stacks
from chunkmark.stacks.snapshots import Snapshots
from chunkmark.workspace import Workspace

PROCESS_PAIRS = 6
SAMPLE_PAIRS = 5
LOADS = Selection(catalogue.compile_patterns([r"\.Load\.time_load.*(s3fs|obstore)"]))


def main() -> None:
    workspace = Workspace.at()
    stacks = Stacks(Snapshots(workspace), print)
    lock = stacks.snapshots.fixed()
    with run_context(workspace, stacks, Network(latency_ms=0), print) as context:
        direct = {"AWS_ENDPOINT_URL": context.worker_env.variables["CHUNKMARK_S3_DIRECT"]}
        sides = [Side(lock, direct, slot=0), Side(lock, slot=1)]
        for load in context.tasks(LOADS, [lock]):
            ratios = []
            for _ in range(PROCESS_PAIRS):
                with closing(Runner(context)) as runner:
                    for _ in range(SAMPLE_PAIRS):
                        turn = random.sample(sides, 2)
                        seconds = {side.slot: runner.measure(side, load, 1).values()[0] for side in turn}
                        ratios.append(seconds[1] / seconds[0])
            low, median, high = statistics.quantiles(ratios)
            spread = f"quartiles {low:.3f} to {high:.3f}, {len(ratios)} pairs"
            print(f"{load.workload.label}: {median:.3f} ({spread})")


if __name__ == "__main__":
    main()
