"""`run` takes counts after its timings, and `export`, `blame` and the pages get them."""

import csv
import io
import json
import signal
from datetime import date

import pytest
from browser import PHONE
from conftest import CHECKOUT, contents, wait_until
from made_up import BENCHMARKS, NETWORK, RELEASES, TIMED, WORKLOADS, cells, finding, histories

from chunkmark.compare.suspects import recorded_values
from chunkmark.model.network import Network
from chunkmark.model.outcome import IS_NAN, Outcome
from chunkmark.model.sample import Sample
from chunkmark.model.workload import workloads_of
from chunkmark.results import export, findings
from chunkmark.results.timings import ResultsFolder
from chunkmark.site import addresses, changes, dating
from chunkmark.site.build import build_pages
from chunkmark.stacks import lock_file
from chunkmark.workspace import Workspace

pytest_plugins = ["browser"]

LOCKS = [lock_file.read(CHECKOUT / f"envs/2025-0{month}-01.txt") for month in (1, 2, 3)]
WORKLOAD = WORKLOADS[TIMED]
SUITE = """
import os, subprocess, sys, time
from pathlib import Path

LOG = Path(os.environ["TOY_FOLDER"], "log")


def is_counting():
    return sys.modules["__main__"].__file__.endswith("counting.py")


class Work:
    version = "1"
    number = repeat = min_run_count = rounds = 1
    warmup_time = 0

    def setup(self):
        with LOG.open("a") as log:
            print("count" if is_counting() else "time", file=log)

    def time_a_thousand_calls(self):
        for _ in range(1000):
            abs(1)
        bytearray(5_000_000)

    def time_breaks_when_counted(self):
        if is_counting() and not LOG.with_name("mended").exists():
            raise ValueError("not while counting")

    def time_waits_when_counted(self):
        if is_counting() and not LOG.with_name("open").exists():
            LOG.with_name("waiting").touch()
            time.sleep(300)


def track_nan():
    return float("nan")
"""


@pytest.fixture
def counter(user, tmp_path):
    (suite := tmp_path / "suite").mkdir()
    (suite / "__init__.py").touch()
    (suite / "work.py").write_text(SUITE)
    user.env["TOY_FOLDER"] = str(user.home)
    return user.with_suite(suite, ["2025-01"])


def taken(user):
    """What the benchmarks were called for since the last look, without repeats."""
    log = user.home / "log"
    lines = log.read_text().split() if log.exists() else []
    log.unlink(missing_ok=True)
    return [line for at, line in enumerate(lines) if lines[at - 1 : at] != [line]]


def test_counts_follow_the_timings_and_a_failed_one_is_told_and_tried_again(counter):
    command = ("run", "2025-01", "--bench", "thousand|breaks|nan")
    done = counter.chunkmark(*command)
    assert taken(counter) == ["time", "count"]
    assert "counting failed: ValueError: not while counting" in done.stderr
    assert "work.track_nan returned NaN in 2025-01-01" in done.stderr
    work, broken, nan = counter.rows()
    assert (work["calls"], work["requests"], work["traffic_bytes"]) == (pytest.approx(1000, abs=10), 0, 0)
    assert work["peak_bytes"] == pytest.approx(5e6, rel=0.01)
    assert (work["network"], work["python"], work["instructions"], work["missing"]) == (
        "region",
        "3.12",
        None,
        {},
    )
    assert work["cpu_seconds"] > 0
    assert (broken["status"], broken["calls"]) == ("ok", None)
    assert "not while counting" in broken["missing"]["calls"]
    assert (nan["status"], nan["message"]) == ("skipped", IS_NAN)

    (counter.home / "mended").touch()
    counter.chunkmark(*command)
    assert taken(counter) == ["count"]
    again = counter.rows()
    assert (again[0], again[1]["value"], again[1]["missing"]) == (work, broken["value"], {})

    counter.chunkmark(*command, "--machine", "another")
    assert taken(counter) == ["time"]
    assert next(row["calls"] for row in counter.rows() if row["machine"] == "another") == work["calls"]
    assert "warning" not in counter.chunkmark("export").stderr
    assert "Skipping" not in counter.asv("publish").stdout


def test_a_forced_run_that_is_killed_while_counting_goes_on_without_timing_again(counter):
    command = ("run", "2025-01", "--bench", "thousand|waits", "--force")
    with counter.start("chunkmark", *command) as run:
        wait_until(lambda: (counter.home / "waiting").exists() or run.poll() is not None, "the count")
        wait_until(lambda: any(counter.folder.glob("results/counts/*.jsonl")), "the first count")
        run.send_signal(signal.SIGINT)
        assert "goes on from there" in run.communicate()[1]
    first = counter.rows()
    assert [(row["status"], bool(row["calls"])) for row in first] == [("ok", True), ("ok", False)]
    taken(counter)
    (counter.home / "open").touch()
    counter.chunkmark(*command)
    assert taken(counter) == ["count"]
    assert counter.rows()[0] == first[0]
    assert counter.rows()[1]["calls"] > 0
    assert contents(counter.folder / ".chunkmark") == {}


def test_instructions_of_two_counters_never_share_a_curve(counter):
    command = ("run", "2025-01", "--bench", "thousand", "--no-counts", "--metric", "instructions")
    counter.chunkmark(*command)
    (file,) = counter.folder.glob("results/counts/*")
    ours = json.loads(file.read_text().splitlines()[1])["counter"]
    file.write_text(file.read_text().replace(ours, "hardware on another processor"))
    taken(counter)
    refused = counter.chunkmark("run", "2026-12", *command[2:], "--force", status=2)
    assert f"counted by hardware on another processor, but this is {ours}:" in refused.stderr
    assert taken(counter) == []
    counter.chunkmark(*command, "--force")
    assert ours in file.read_text()
    assert counter.rows()[0]["instructions"] > 10_000


@pytest.fixture
def folder(tmp_path):
    """Three months of timings. Calls triple in the second, and the third has no memory."""
    folder = ResultsFolder(tmp_path / "results")
    folder.save_benchmarks(BENCHMARKS.values())
    facts = {
        "rounds": 1,
        "rounds_planned": 1,
        "cpu": "c",
        "cores": 2,
        "latency_ms": 30,
        "bandwidth_mbps": None,
    }
    for lock, calls in zip(LOCKS, (1000, 3000, 3000), strict=True):
        timing = Outcome("ok", [Sample({"time": 0.5, "cpu-time": 0.25})], 1)
        folder.save(lock, "box", NETWORK, [(WORKLOAD, timing, facts | {"sitting": "one"})])
        memory = ({}, {"memory": "<b>native</b> code"}) if lock is LOCKS[2] else ({"memory": 2e6}, {})
        counted = Outcome("ok", [Sample({"calls": calls} | memory[0], memory[1])])
        file = folder.counts(lock, NETWORK)
        file.put(file.of(WORKLOAD).with_outcome(["calls", "memory"], counted))
    return folder


def test_counts_belong_to_one_version_and_network(folder):
    (newer,) = workloads_of([WORKLOAD.benchmark | {"version": "2"}])
    assert folder.counts(LOCKS[0], NETWORK).of(WORKLOAD).lacking(["calls", "requests"]) == ["requests"]
    assert folder.counts(LOCKS[0], NETWORK).of(newer).values == {}
    assert folder.counts(LOCKS[0], Network(5)).of(WORKLOAD).values == {}


def test_only_instructions_are_tried_again_after_a_reason(folder):
    refused = Outcome("ok", [Sample({}, {"calls": "children", "instructions": "no Valgrind"})])
    counts = folder.counts(LOCKS[0], NETWORK).of(WORKLOAD).with_outcome(["calls", "instructions"], refused)
    assert (counts.values, counts.lacking(["calls", "instructions"])) == ({"memory": 2e6}, ["instructions"])


def test_the_csv_has_the_counts_and_the_reasons(folder):
    first, _, last = csv.DictReader(io.StringIO(export.as_csv(folder.read())))
    columns = ("cpu_seconds", "calls", "peak_bytes", "requests", "missing")
    assert [first[name] for name in columns] == ["0.25", "1000", "2000000", "", ""]
    assert (last["peak_bytes"], last["missing"]) == ("", '{"peak_bytes": "<b>native</b> code"}')


@pytest.mark.parametrize(
    ("metric", "curves"),
    [("time", [[0.5] * 3]), ("cpu-time", [[0.25] * 3]), ("calls", [[1000, 3000, 3000]]), ("memory", [])],
)
def test_blame_gets_the_recorded_curves_that_are_whole(folder, metric, curves):
    assert list(recorded_values(folder.read(), LOCKS, NETWORK, metric).values()) == curves


@pytest.mark.parametrize("metric", ["calls", "cpu-time"])
def test_a_finding_about_another_metric_neither_explains_nor_undoes_a_step_in_time(metric):
    (history,) = histories(cells(TIMED, [1, 1, 1, 2, 2, 2, 2]))
    found = [
        finding("3.3.0", "3.4.0", 2, 3, 4, metric=metric),
        finding("3.5.0", "3.6.0", 0.5, 5, 6, metric=metric),
    ]
    listed = changes.of_history(history, [], dating.date_findings(found, RELEASES, BENCHMARKS), RELEASES)
    of_time = [(one.day, one.finding, one.stands) for one in listed if one.metric == "time"]
    assert of_time == [(date(2025, 4, 1), None, True)]


def test_a_workloads_page_switches_among_its_metrics(folder, tmp_path, browser):
    remedy = {"undone_in": None, "newest_tried": "3.4.2", "pin": "zarr<3.0.0", "text": "pin zarr<3.0.0."}
    more = {"metric": "calls", "unit": "calls", "values": [1000, 3000], "counts": {"memory": [1, 2]}}
    findings.add(folder.path, [finding("2.18.4", "3.0.0", 3, 1, 2, remedy=remedy, **more)])
    build_pages(Workspace(tmp_path))
    browser.open(tmp_path / "html/machines/box" / addresses.workload_page(TIMED), "#2025-02")
    assert browser.texts(".metrics a") == ["Time", "CPU time", "Calls", "Memory"]
    assert (browser.texts(".result b"), browser.texts(".change")) == (["500 ms"], [])

    browser.one("[data-choice=calls]").click()
    browser.one("[data-metric=calls]:not([hidden]) .drawn")
    assert browser.texts(".result") == ["3,000 calls 3.0\N{MULTIPLICATION SIGN} more calls than in 2025-01"]
    assert len(browser.all("[data-metric=calls] .mark-symbol path")) == 3
    assert browser.texts(".remedy") == ["Remedy, as of 2025-02-01: pin zarr<3.0.0."]
    assert browser.texts(".counts") == ["It came with 2.0\N{MULTIPLICATION SIGN} more memory."]

    browser.open(
        tmp_path / "html/machines/box" / addresses.workload_page(TIMED), "#?metric=memory", size=PHONE
    )
    assert browser.texts(".result") == ["Not measured The reason: <b>native</b> code"]
    assert not browser.scrolls_sideways()

    browser.open(tmp_path / "html/index.html", "#changes")
    assert browser.texts(".regressions") == ["None."]
    assert browser.one(".other-metrics a").get_attribute("href").endswith("#2025-02?metric=calls")
