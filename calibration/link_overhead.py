"""What the link itself costs: a load through it with no delay, over the same load straight from MinIO.

Target: under 1.10. Run it from the checkout, with nothing else running.
"""

import random
import statistics
from contextlib import closing
from dataclasses import replace

from chunkmark.model.network import Network
from chunkmark.model.workload import workloads_of
from chunkmark.runner import catalogue
from chunkmark.runner.crew import Crew
from chunkmark.runner.worker_environment import start_worker_environment
from chunkmark.stacks.snapshots import Snapshots
from chunkmark.workspace import Workspace

PROCESS_PAIRS = 6
SAMPLE_PAIRS = 5


def main() -> None:
    workspace = Workspace.at()
    python = Snapshots(workspace).fixed_python()
    offered = workloads_of(catalogue.discover(workspace.benchmarks, python))
    loads = catalogue.select(
        offered, catalogue.compile_patterns([r"\.Load\.time_load.*(s3fs|obstore)"]), "small"
    )
    with start_worker_environment(Network(latency_ms=0), python) as linked:
        straight = {"AWS_ENDPOINT_URL": linked.variables["CHUNKMARK_S3_DIRECT"]}
        direct = replace(linked, variables={**linked.variables, **straight})
        for load in loads:
            ratios = []
            for _ in range(PROCESS_PAIRS):
                with (
                    closing(Crew(workspace.benchmarks, linked, python)) as through,
                    closing(Crew(workspace.benchmarks, direct, python)) as beside,
                ):
                    for _ in range(SAMPLE_PAIRS):
                        turns = random.sample([through, beside], 2)
                        seconds = {crew: crew.measure(python, load, samples=1).samples[0] for crew in turns}
                        ratios.append(seconds[through] / seconds[beside])
            low, median, high = statistics.quantiles(ratios)
            print(f"{load.label}: {median:.3f} (quartiles {low:.3f} to {high:.3f}, {len(ratios)} pairs)")


if __name__ == "__main__":
    main()
