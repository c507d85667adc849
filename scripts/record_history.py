"""Record the project's history under the machine `reference`, one part at a time, with nothing else running.

A part is one module at one size. Its curves are measured in every snapshot in one run, and then counted. A
curve that was recorded by today's method is kept, and an interrupted part goes on. Commit after each.
"""

import argparse
import re
import subprocess
import sys
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import chain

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


def is_measured(result: StoredResult) -> bool:
    """A timing without the reference task is from an earlier method. A stack's failure is history too."""
    if result.status != "ok" or not result.workload.is_timed:
        return True
    return bool(result.is_settled and result.details and result.details.reference_seconds)


def is_complete(result: StoredResult) -> bool:
    needs_counts = result.status == "ok" and result.workload.is_timed and not is_floor(result.workload.name)
    is_counted = bool(result.counts and (result.counts.values or result.counts.missing))
    return is_measured(result) and (is_counted or not needs_counts)


def lacking(
    folder: ResultsFolder, is_enough: Callable[[StoredResult], bool], workloads: Iterable[Workload]
) -> Counter[str]:
    """By a workload's label, the number of months that have no result or one that `is_enough` rejects."""
    results = networks.under(folder.read(MACHINE), Network.named("region"))
    done = {(result.workload.label, result.date) for result in results if is_enough(result)}
    months = list(dates.months(dates.FIRST, dates.today()))
    return Counter(one.label for one in workloads for month in months if (one.label, month) not in done)


def run(workloads: Sequence[Workload], *options: str) -> None:
    command = [sys.executable, "-m", "chunkmark", "run", "--machine", MACHINE, "--size", workloads[0].size]
    benches = [f"--bench={workload.pattern}" for workload in workloads]
    subprocess.run([*command, *options, *benches], check=False)


def record(folder: ResultsFolder, part: Sequence[Workload]) -> None:
    """Measure anew each curve that lacks a month. The others keep their timings, and are only counted."""
    if unmeasured := lacking(folder, is_measured, part):
        curves = [workload for workload in part if workload.label in unmeasured]
        run(curves, "--force", "--spare-rounds", "2", "--no-counts")
    if lacking(folder, is_complete, part) and not lacking(folder, is_measured, part):
        run(part)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", metavar="PART", nargs="*", help="without any, the parts are only listed")
    names = parser.parse_args().names
    folder = ResultsFolder(Workspace.at().results)
    every = parts(folder)
    if unknown := [name for name in names if name not in every]:
        parser.error(f"there is no part {unknown[0]!r}: choose from {', '.join(every)}.")
    for name in names:
        record(folder, every[name])
        if lacking(folder, is_complete, every[name]):
            sys.exit(f"{name} is not finished: the same command goes on with it.")
    workloads = list(chain.from_iterable(every.values()))
    unmeasured, incomplete = (lacking(folder, test, workloads) for test in (is_measured, is_complete))
    for name, part in every.items():
        to_measure, to_do = (sum(count[one.label] for one in part) for count in (unmeasured, incomplete))
        left = f"{to_measure} results are to be measured, and {to_do - to_measure} others to be counted"
        print(f"{name}: {left if to_do else 'recorded'}")


if __name__ == "__main__":
    main()
