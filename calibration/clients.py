"""s3fs and obstore at an `async.concurrency` of 10 and 100, beside the times published for real S3.

The published times are of April 2025, so this uses the snapshot 2025-05, the first whose zarr can use
obstore. There is no target: the requests in flight and the CPU of each process are there to explain a
difference. Run it from the checkout, with nothing else running. Its argument is the number of chunks.
"""

import subprocess
import sys
from pathlib import Path

from chunkmark.model.network import Network
from chunkmark.runner.context import run_context
from chunkmark.runner.worker_environment import import_variables
from chunkmark.stacks.names import Stacks
from chunkmark.stacks.snapshots import Snapshots
from chunkmark.workspace import Workspace

CHUNKS = "400"  # 1.7 GB


def main(chunks: str = CHUNKS) -> None:
    workspace = Workspace.at()
    stacks = Stacks(Snapshots(workspace), print)
    with run_context(workspace, stacks, Network.named("region"), print) as context:
        python, services = context.python(stacks.get("2025-05")), context.worker_env._services
        pids = [str(services[name].pid) for name in ("the proxy", "MinIO")]
        command = [str(python), "-B", "-P", str(Path(__file__).with_name("clients_guest.py")), chunks, *pids]
        subprocess.run(command, env=context.worker_env.for_guest() | import_variables(python), check=True)


if __name__ == "__main__":
    main(*sys.argv[1:2])
