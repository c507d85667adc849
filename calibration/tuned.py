"""The open, load and write with default and with tuned settings in a few snapshots, beside the floors.

It prints every candidate's time, and then a table of the fastest. Target: no floor is beaten. Run it from the
checkout, with nothing else running.
"""

import argparse
import re
import statistics
from collections import defaultdict
from contextlib import closing

from chunkmark.model.network import Network
from chunkmark.model.workload import SIZES, Workload, is_floor, workloads_of
from chunkmark.runner import catalogue
from chunkmark.runner.context import run_context
from chunkmark.runner.runner import Runner, Side
from chunkmark.runner.tasks import Source, Task
from chunkmark.stacks.names import Stacks
from chunkmark.stacks.snapshots import Snapshots
from chunkmark.workspace import Workspace

STEP = re.compile(r"\w+\.(?:Other)?(Open|Load|Write)(?:Floor)?\.time_(?:open|load|to_zarr|tuned|floor)")
QUICK_SAMPLES = 3  # for an open, and for a load from the local disk

Times = dict[tuple[str, str, str], dict[str, float]]  # by step, place and column; then by candidate


def is_wanted(workload: Workload, size: str) -> bool:
    modules = ("xarray_workflow", "tuned")
    return workload.module in modules and workload.size == size and bool(STEP.fullmatch(workload.name))


def measure(months: list[str], size: str, samples: int) -> Times:
    workspace = Workspace.at()
    stacks = Stacks(Snapshots(workspace), print)
    offered = workloads_of(catalogue.discover(workspace.benchmarks, stacks.snapshots.fixed_python()))
    source = Source(workspace.benchmarks, is_catalogue=True)
    times: Times = defaultdict(dict)
    network = Network.named("region")
    with run_context(workspace, stacks, network, print) as context, closing(Runner(context)) as runner:
        for month in months:
            for workload in (one for one in offered if is_wanted(one, size)):
                if is_floor(workload.name) and month != months[-1]:
                    continue
                step = re.sub(STEP, r"\1", workload.name).lower()
                name = list(workload.params.values())[-1]
                place = "local" if name.startswith("local") else "S3"
                is_quick = step == "open" or (step, place) == ("load", "local")
                count = max(samples, QUICK_SAMPLES) if is_quick else samples
                outcome = runner.measure(Side(stacks.get(month)), Task(source, workload), count)
                if outcome.status == "failed":
                    print(f"{month} {workload.label}: FAILED: {outcome.message}", flush=True)
                elif outcome.status == "ok":
                    seconds = statistics.median(outcome.values())
                    print(f"{month} {workload.label}: {seconds:.3g} s", flush=True)
                    settings = "tuned" if workload.module == "tuned" else "defaults"
                    column = "floor" if is_floor(workload.name) else f"{settings}, {month}"
                    times[step, place, column][name] = seconds
    return times


def report(times: Times, months: list[str]) -> None:
    """Each cell is the fastest of its stores, candidates or ways.

    A factor compares the first and last month.
    """
    columns = [f"{settings}, {month}" for settings in ("defaults", "tuned") for month in months]
    first, last = months[0], months[-1]
    factors = {
        "defaults to defaults": (f"defaults, {first}", f"defaults, {last}"),
        "tuned to tuned": (f"tuned, {first}", f"tuned, {last}"),
        "defaults to tuned": (f"defaults, {first}", f"tuned, {last}"),
    }
    heads = ["step", *columns, "floor", *factors]
    print(f"\n| {' | '.join(heads)} |\n|{' --- |' * len(heads)}")
    beaten = []
    for place in ("S3", "local"):
        for step in ("open", "load", "write"):
            found = {column: times[step, place, column] for column in (*columns, "floor")}
            best = {column: min((s, name) for name, s in one.items()) for column, one in found.items() if one}
            cells = ["{:.2g} s ({})".format(*best[column]) if column in best else "" for column in found]
            cells += [
                f"{best[a][0] / best[b][0]:.1f}\N{MULTIPLICATION SIGN}" if {a, b} <= set(best) else ""
                for a, b in factors.values()
            ]
            print(f"| {step}, {place} | {' | '.join(cells)} |")
            if "floor" in best and min(best.values()) < best["floor"]:
                beaten.append(f"{step}, {place}, by {best['floor'][0] / min(best.values())[0]:.2f} times")
    print(f"\nA factor above 1 is a gain. Floors beaten: {'; '.join(beaten) or 'none'}.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("months", nargs="*", default=["2024-01", "2026-12"])
    parser.add_argument("--size", choices=SIZES, default="full")
    parser.add_argument("--samples", type=int, default=1)
    options = parser.parse_args()
    report(measure(options.months, options.size, options.samples), options.months)
