"""The summary of a comparing job, from the real search on a table of costs."""

from cost_table import Index, Table, stack, task

from chunkmark.compare.attribution import Attribution
from chunkmark.compare.report import Comparison
from chunkmark.compare.result import Rules
from chunkmark.nightly.comparing import summary

ENDS = (stack(zarr=0), stack(zarr=1))


def summarized(names):
    def calls(name, zarr):
        return 1300 if zarr and name == "work.time_busier" else 1000

    table, reports = Table(lambda name, **_: 1, noise=0.3, seed=1, calls=calls), []
    attribution = Attribution(table, Index(), Rules(), table.progress, reports.append)
    assert attribution.screen(ENDS, list(map(task, names))) == []
    unresolved = [
        {"workload": one.task.workload.label, "before": "a", "after": "b", "reason": one.reason}
        for one in reports
    ]
    comparison = Comparison(*ENDS, attribution.screened, 0.05, "a table", ["zarr"])
    opened, _, folded = summary(len(names), [], [], unresolved, comparison).partition("<details>")
    return opened, folded


def test_noisy_timings_are_counted_and_stand_only_in_the_folded_table():
    opened, folded = summarized(["work.time_noisy", "work.time_other"])
    assert "New failures: 0 of 2 workloads. Findings: 0 in the 2 that were compared." in opened
    assert "the 2 that did not settle" in opened
    assert "work." not in opened
    assert folded.count("time unclear, calls unchanged") == 2


def test_a_timing_that_does_not_settle_stays_in_view_if_its_calls_moved():
    opened, _ = summarized(["work.time_noisy", "work.time_busier"])
    assert "work.time_noisy" not in opened
    (line,) = [line for line in opened.splitlines() if "work.time_busier" in line]
    assert line.endswith("with 30% more calls.`")


def test_a_job_in_which_nothing_was_compared_gives_its_failures():
    text = summary(1, ["It crashes."], [], [], Comparison(*ENDS, [], 0.05, "a table", ["zarr"]))
    assert text.startswith("New failures: 1 of 1 workloads.")
    assert text.endswith("It crashes.")


def test_the_opening_counts_the_regressions_that_have_no_culprit():
    comparison = Comparison(*ENDS, [], 0.05, "a table", ["zarr"])
    assert "Confirmed regressions without a culprit: 4." in summary(9, [], [], [], comparison, unblamed=4)
    assert "without a culprit" not in summary(9, [], [], [], comparison)
