"""The largest regressions in `results/discoveries.jsonl` that the latest stack still has, as a table.

Each one's reproducer is written into FOLDER, and run there by the latest stack's interpreter alone. Those
that need a bucket are given the local server's.
"""

import argparse
import subprocess
from contextlib import closing, suppress
from pathlib import Path

from chunkmark.compare.judges import BrokenError
from chunkmark.discover.culprits import ProbeJudge
from chunkmark.discover.discovery import reproducer_of
from chunkmark.discover.hits import Hit
from chunkmark.discover.probe import probe_of
from chunkmark.discover.report import step
from chunkmark.discover.sampler import LiveSampler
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
worse = [
    (change, found)
    for found in discoveries.read(workspace.results)
    for change in found.changes
    if change.verdict == "worse"
]
with (
    run_context(Workspace.at(given.folder), stacks, Network(latency_ms=0), lambda text: None) as context,
    closing(LiveSampler(context, 1)) as sampler,
):
    variables = context.worker_env.for_guest()
    variables |= {"S3_URL": variables["CHUNKMARK_S3_URL"], "TMPDIR": variables["CHUNKMARK_SCRATCH"]}
    shown = 0
    for change, found in sorted(worse, key=lambda pair: pair[0].rank):
        before = stacks.get(found.before)
        hit = Hit(probe_of(change.probe), change.metric, change.before or 0, change.after or 0)
        with suppress(BrokenError):
            if shown < given.most and (now := ProbeJudge(sampler, before, hit).judge(latest)).has_step:
                shown += 1
                script = given.folder / f"regression_{shown}.py"
                script.write_text(reproducer_of(change, [before, latest]))
                command = [str(context.python(latest)), "-I", "-W", "ignore", str(script)]
                ran = subprocess.run(command, env=variables, capture_output=True, text=True)
                said = (ran.stdout or ran.stderr).strip().splitlines()[-1]
                today = change.message or step(change.metric, now.before, now.value)
                cost = "; ".join(step(metric, *pair) for metric, pair in change.cost.items())
                print(f"| {change.title} | {found.after} | {cost} | {today} | {said} |", flush=True)
