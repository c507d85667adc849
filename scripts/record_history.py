"""Record the project's history under the machine `reference`, one part at a time, with nothing else running.

A part is one module at one size. Its timings are measured in every snapshot in one run, and then counted. A
part that was recorded by today's method is skipped, and an interrupted one goes on. Commit after each.
"""

import argparse
import re
import subprocess
import sys
from collections import defaultdict
from collections.abc import Mapping, Sequence

from chunkmark.model.network import Network
from chunkmark.model.workload import Workload, is_floor, workloads_of
from chunkmark.results import networks
from chunkmark.results.timings import ResultsFolder, StoredResult
from chunkmark.stacks import dates
from chunkmark.workspace import Workspace

MACHINE = "reference"
AT_FULL_SIZE = re.compile(r"(xarray_workflow|tuned)\.\w+\.time_|chunk_decode\.(Decode|Read)\..*lz4")


def parts(folder: ResultsFolder) -> dict[str, list[Workload]]:
    found = defaultdict(list)
    for workload in workloads_of(folder.benchmarks().values()):
        if workload.size == "small" or AT_FULL_SIZE.match(workload.label):
            found[f"{workload.module}-{workload.size}"].append(workload)
    return found


def is_current(result: StoredResult) -> bool:
    """A timing without the reference task is from an earlier method. A stack's failure is history too."""
    if result.status != "ok" or not result.workload.is_timed:
        return True
    counts = result.counts
    is_counted = is_floor(result.workload.name) or (counts and (counts.values or result.missing))
    return bool(result.is_settled and is_counted and result.details and result.details.reference_seconds)


def lacking(folder: ResultsFolder, every: Mapping[str, Sequence[Workload]]) -> dict[str, int]:
    """How many results of each part are still to be recorded."""
    results = networks.under(folder.read(MACHINE), Network.named("region"))
    current = {(result.workload.label, result.date) for result in results if is_current(result)}
    months = list(dates.months(dates.FIRST, dates.today()))
    return {
        name: sum((one.label, month) not in current for one in part for month in months)
        for name, part in every.items()
    }


def record(part: Sequence[Workload]) -> None:
    options = ["--machine", MACHINE, "--size", part[0].size, "--force", "--spare-rounds", "2"]
    options += [f"--bench={workload.pattern}" for workload in part]
    subprocess.run([sys.executable, "-m", "chunkmark", "run", *options], check=False)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", metavar="PART", nargs="*", help="without any, the parts are only listed")
    names = parser.parse_args().names
    folder = ResultsFolder(Workspace.at().results)
    every = parts(folder)
    if unknown := [name for name in names if name not in every]:
        parser.error(f"there is no part {unknown[0]!r}: choose from {', '.join(every)}.")
    for name in names:
        if lacking(folder, every)[name]:
            record(every[name])
            if lacking(folder, every)[name]:
                sys.exit(f"{name} is not finished: the same command goes on with it.")
    for name, count in lacking(folder, every).items():
        print(f"{name}: {f'{count} results are to be recorded' if count else 'recorded'}")


if __name__ == "__main__":
    main()
