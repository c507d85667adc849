"""Add an explanation to each recorded finding of a `small` workload that lacks one.

`blame` explains its findings only when its search ends, so those of an interrupted search have none.
"""

import shlex
from collections import defaultdict

from chunkmark.explain.summary import summaries
from chunkmark.model.finding import Finding
from chunkmark.model.network import DEFAULT_NETWORK
from chunkmark.model.workload import workloads_of
from chunkmark.results import findings
from chunkmark.results.timings import ResultsFolder
from chunkmark.runner.context import run_context
from chunkmark.runner.tasks import Source, Task
from chunkmark.stacks.names import Stacks
from chunkmark.stacks.snapshots import Snapshots
from chunkmark.workspace import Workspace

workspace = Workspace.at()
stacks = Stacks(Snapshots(workspace), print)
source = Source(workspace.benchmarks, is_catalogue=True)
listed = workloads_of(ResultsFolder(workspace.results).benchmarks().values())
tasks = {one.label: Task(source, one) for one in listed if one.size == "small"}
by_stacks: defaultdict[tuple[str, str], dict[Task, Finding]] = defaultdict(dict)
for finding in findings.read_shared(workspace.results):
    if finding.workload in tasks and not finding.explanation:
        before, after = shlex.split(finding.check)[2:4]
        by_stacks[before, after][tasks[finding.workload]] = finding
with run_context(workspace, stacks, DEFAULT_NETWORK, lambda text: None) as context:
    for (before, after), found in sorted(by_stacks.items(), key=lambda item: -len(item[1])):
        print(f"explaining {len(found)} findings between {before} and {after}", flush=True)
        for task, summary in summaries(context, stacks.get(before), stacks.get(after), list(found)):
            findings.add(workspace.results, [found[task].model_copy(update={"explanation": summary})])
