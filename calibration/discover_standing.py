"""The largest regressions in `results/discoveries.jsonl` that still stand, as a table.

Each one's reproducer is written into FOLDER, and run there by a stack's interpreter alone: first the stack
before the change, then the latest. Those that need a bucket are given the local server's. Run
`scripts/record_discoveries.py latest` first.
"""

import argparse
import subprocess
from pathlib import Path

from chunkmark.discover.discovery import reproducer_of
from chunkmark.discover.report import step
from chunkmark.model.network import Network
from chunkmark.results import discoveries
from chunkmark.runner.context import run_context
from chunkmark.stacks.names import Stacks
from chunkmark.stacks.snapshots import Snapshots
from chunkmark.workspace import Workspace

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("folder", metavar="FOLDER", type=Path)
parser.add_argument("--most", type=int, default=10)
given = parser.parse_args()
workspace = Workspace.at()
stacks = Stacks(Snapshots(workspace), print)
latest = stacks.get("latest")
standing = [
    (change, found)
    for found in discoveries.read(workspace.results)
    for change in found.changes
    if change.latest and change.latest.stands
]
with run_context(Workspace.at(given.folder), stacks, Network(latency_ms=0), lambda text: None) as context:
    variables = context.worker_env.for_guest()
    variables |= {"S3_URL": variables["CHUNKMARK_S3_URL"], "TMPDIR": variables["CHUNKMARK_SCRATCH"]}
    for number, (change, found) in enumerate(
        sorted(standing, key=lambda pair: pair[0].rank)[: given.most], 1
    ):
        before = stacks.get(found.before)
        script = given.folder / f"regression_{number}.py"
        script.write_text(reproducer_of(change, [before, latest]))
        said = []
        for lock in (before, latest):
            command = [str(context.python(lock)), "-I", "-W", "ignore", str(script)]
            ran = subprocess.run(command, env=variables, capture_output=True, text=True)
            said.append((ran.stdout or ran.stderr).strip().splitlines()[-1])
        cost = "; ".join(step(metric, *pair) for metric, pair in change.cost.items())
        print(f"| {number} | {change.title} | {found.after} | {cost} | {' | '.join(said)} |", flush=True)
