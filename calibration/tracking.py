"""How well calls and instructions track time, over ten changes that users reported. Prints a Markdown table.

Run both stages from the checkout. Each adds what the JSON file still lacks, so an interrupted one can go on.

    python calibration/tracking.py count FILE.json    one process a stack and module; the machine may be busy
    python calibration/tracking.py time FILE.json     four pairs a change, with nothing else running
"""

import argparse
import json
import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from chunkmark.model.metrics import Metric
from chunkmark.model.network import Network
from chunkmark.runner import counting, pairs
from chunkmark.runner.context import RunContext, run_context
from chunkmark.runner.instructions import instruction_counter
from chunkmark.runner.runner import NoValueError, Side
from chunkmark.runner.tasks import Selection, Task
from chunkmark.stacks.names import Stacks
from chunkmark.stacks.snapshots import Snapshots
from chunkmark.stats import verdict
from chunkmark.workspace import Workspace

COUNTS: tuple[Metric, ...] = ("calls", "instructions")
PAIRS = 4
THRESHOLD = 0.05  # a smaller change counts as none
ERROR = 0.05  # the chance that a time's interval misses
OWN = Path(__file__).with_name("known_changes.py")

Record = dict[str, Any]  # "counter"; "counts" by change and month; "times" by change, as pairs of seconds


@dataclass(frozen=True)
class Change:
    name: str
    months: tuple[str, str]
    workload: str  # its label


CHANGES = (
    Change("large chunk", ("2025-01", "2025-02"), "chunk_decode.Read.time_read('full', 'blosc-lz4')"),
    Change("small read", ("2025-01", "2025-02"), "indexing.Small.time_read"),
    Change("stored size", ("2025-05", "2025-06"), "known_changes.StoredSize.time_write"),
    Change("shard write", ("2025-11", "2025-12"), "sharding.Write.time_write('few', 'whole')"),
    Change("one-element write", ("2026-03", "2026-04"), "sharding.FirstWrite.time_first('thousands')"),
    Change("doubled requests", ("2026-03", "2026-04"), "known_changes.TwentyChunks.time_read"),
    Change("needless reads", ("2026-04", "2026-05"), "known_changes.WholeShards.time_write"),
    Change("coalesced reads", ("2026-07", "2026-08"), "known_changes.EveryOtherChunk.time_read"),
    Change("to a table", ("2025-09", "2025-10"), "known_changes.Table.time_table"),
    Change("zip keys", ("2024-09", "2024-10"), "known_changes.ZipKeys.time_list"),
)


def tasks_by_label(context: RunContext) -> dict[str, Task]:
    selections = (Selection(files=[OWN]), Selection(), Selection([re.compile("chunk_decode")], size="full"))
    fixed = [context.stacks.snapshots.fixed()]
    return {task.workload.label: task for one in selections for task in context.tasks(one, fixed)}


def take_counts(context: RunContext, record: Record) -> Iterator[str]:
    """Fill in the record, and yield a line of progress after each addition."""
    if record.setdefault("counter", instruction_counter().name) != instruction_counter().name:
        sys.exit(
            f"error: the file's instructions are from another counter, {record['counter']}: use a new file."
        )
    tasks, counts = tasks_by_label(context), record["counts"]
    requests = {
        counting.CountRequest(Side(context.stacks.get(month)), tasks[change.workload], COUNTS): (
            change,
            month,
        )
        for change in CHANGES
        for month in change.months
        if month not in counts.setdefault(change.name, {})
    }
    for request, outcome in counting.count(context, requests):
        change, month = requests[request]
        if outcome.status == "ok" and not outcome.missing():
            counts[change.name][month] = outcome.samples[0].values
        yield f"{change.name} in {month}: {counts[change.name].get(month, outcome)}"


def take_times(context: RunContext, record: Record) -> Iterator[str]:
    tasks = tasks_by_label(context)
    for change in CHANGES:
        sides = [Side(context.stacks.get(month)) for month in change.months]
        times = record["times"].setdefault(change.name, [])
        while len(times) < PAIRS:
            [(_, samples, _)] = pairs.measure(context, sides, [tasks[change.workload]])
            if isinstance(samples, NoValueError):
                yield f"{change.name}: {samples}"
                break
            times.append([sample.values["time"] for sample in samples])
            yield f"{change.name}: {times[-1]}"


def direction(ratio: float) -> int:
    return (ratio > 1 + THRESHOLD) - (ratio < 1 / (1 + THRESHOLD))


def agreement(count: float, time: verdict.Estimate) -> str:
    """What a count's ratio says about the time. A time is unclear if its interval allows for no change."""
    assert time.ratio
    judged = verdict.judge(time, THRESHOLD, last=True)
    if judged == "inconclusive":
        return "time unclear"
    if judged == "unchanged":
        return "moves alone" if direction(count) else "agrees"
    if not direction(count):
        return "misses it"
    if direction(count) != direction(time.ratio):
        return "opposite"
    return "agrees" if 0.5 <= count / time.ratio <= 2 else "direction only"


def row(
    change: Change, counts: Mapping[str, Mapping[str, int]], times: Sequence[tuple[float, float]]
) -> list[str]:
    time = verdict.estimate(times, ERROR) if len(times) > 1 else None
    cells = [change.name, " to ".join(change.months)]
    cells.append(f"{time.ratio:.3g} ({time.low:.3g} to {time.high:.3g})" if time else "not timed")
    if not all(month in counts for month in change.months):
        return [*cells, *["not counted"] * len(COUNTS)]
    before, after = (counts[month] for month in change.months)
    ratios = [after[metric] / before[metric] for metric in COUNTS]
    return cells + [f"{ratio:.3g}" + (f", {agreement(ratio, time)}" if time else "") for ratio in ratios]


def table(record: Record) -> str:
    rows = [
        row(one, record["counts"].get(one.name, {}), record["times"].get(one.name, [])) for one in CHANGES
    ]
    head = ["change", "snapshots", "time", *COUNTS]
    lines = ["| " + " | ".join(cells) + " |" for cells in (head, ["---"] * len(head), *rows)]
    legend = (
        "Each figure is the later snapshot's value over the earlier one's. "
        f"A time has its {1 - ERROR:.0%} interval. A count agrees if it moves the same way as the time and "
        f"its ratio is within a factor of 2 of the time's, or if neither moves by {THRESHOLD:.0%}. "
        f"The counter of instructions was `{record.get('counter')}`."
    )
    return "\n".join([*lines, "", legend])


def main() -> None:
    stages = {"count": take_counts, "time": take_times}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("stage", choices=stages)
    parser.add_argument("file", type=Path)
    given, say = parser.parse_args(), partial(print, file=sys.stderr, flush=True)
    record = json.loads(given.file.read_text()) if given.file.exists() else {"counts": {}, "times": {}}
    workspace = Workspace.at()
    with run_context(workspace, Stacks(Snapshots(workspace), say), Network(), say) as context:
        for line in stages[given.stage](context, record):
            given.file.write_text(json.dumps(record, indent=1))
            say(line)
    print(table(record))


if __name__ == "__main__":
    main()
