"""The counts beside a timing, from real workers in real snapshots."""

import json
import signal

import pytest
from conftest import CHECKOUT, User

COUNTED = ("--file", CHECKOUT / "tests/own/counted.py")
ACROSS = ("compare", "2025-01", "2025-02", *COUNTED)
CHILDREN = "child processes may do part of the work"

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    user = User(tmp_path_factory.mktemp("counts") / "folder")
    answer = json.loads(user.chunkmark(*ACROSS, "--pairs", "3", "--json", status=1).stdout)
    return {result["benchmark"].rpartition(".")[2]: result for result in answer["results"]}


def figures(result, metric):
    return tuple(result["counts"][metric][name] for name in ("before", "after", "verdict"))


def test_every_timed_workload_yields_the_counts(results):
    assert figures(results["time_calls_in_a_thread"], "calls") == (
        pytest.approx(10_000, abs=20),
        pytest.approx(20_000, abs=20),
        "worse",
    )
    assert figures(results["time_memory"], "memory") == (
        pytest.approx(5e6, 0.01),
        pytest.approx(1e7, 0.01),
        "worse",
    )
    assert figures(results["time_requests"], "requests") == (1, 2, "worse")
    assert results["time_requests"]["counts"]["traffic"]["ratio"] == pytest.approx(2, 0.01)
    assert {figures(results["time_sleep"], one)[2] for one in ("calls", "memory", "requests", "traffic")} == {
        "unchanged"
    }
    assert figures(results["time_sleep"], "cpu-time")[0] < results["time_sleep"]["before"] / 2


def test_counts_are_for_one_repetition_if_the_time_is(results):
    assert figures(results["time_repeated"], "calls")[:2] == pytest.approx((100, 200), abs=1)
    assert figures(results["time_repeated"], "cpu-time")[0] < 2 * results["time_repeated"]["before"]


def test_a_count_that_would_be_too_low_is_left_out_with_the_reason(results):
    assert figures(results["time_child"], "cpu-time")[0] >= 0.05
    for name, metrics, reason in [
        ("time_child", {"calls", "memory"}, CHILDREN),
        ("time_live_child", {"cpu-time", "calls", "memory"}, CHILDREN),
        ("time_other_server", {"requests", "traffic"}, "not behind Chunkmark's proxy"),
    ]:
        assert set(results[name]["missing"]) == metrics
        assert all(reason in text for text in results[name]["missing"].values())
        assert not metrics & set(results[name]["counts"])


def test_a_native_library_that_is_only_imported_does_not_void_the_memory(results):
    assert results["time_first_array"]["missing"] == {}


def test_a_value_that_turns_nan_is_reported(results):
    assert results["track_always_nan"]["verdict"] == "skipped"
    assert (
        results["track_turns_nan"]["message"]
        == "failed in 2025-02-01: the value is NaN, but it is 5 in 2025-01-01"
    )


def test_a_metric_decides_the_values_and_the_verdict(user):
    printed = user.chunkmark(
        *ACROSS, "--bench", "requests|other_server|always", "--metric", "Requests"
    ).stdout
    rows = [" ".join(line.split()) for line in printed.splitlines()]
    assert "counted.time_requests 1 2 2.00 exact worse" in rows
    assert "counted.track_always_nan: requests (only a timed workload has requests)." in printed
    assert "counted.time_other_server: requests (it talks to a server that is not behind" in printed


def test_an_interrupted_blame_by_a_count_goes_on(user):
    arguments = ("blame", "2025-01..2025-02", *COUNTED, "--bench", "thread", "--metric", "calls", "--json")
    with user.start("chunkmark", *arguments) as first:
        next(line for line in first.stderr if "steps left" in line or "step left" in line)
        first.send_signal(signal.SIGINT)
        said = first.communicate()[1]
    assert first.returncode == 130
    assert "counted.time_calls_in_a_thread changed within " in said
    second = user.chunkmark(*arguments)
    assert "going on with the interrupted search" in second.stderr
    (finding,) = json.loads(second.stdout)["findings"]
    assert finding["culprits"] == [{"package": "zarr", "from": "2.18.4", "to": "3.0.0"}]
    assert (finding["metric"], finding["unit"], finding["remedy"]["pin"]) == ("calls", "calls", "zarr<3.0.0")
    assert finding["check"].endswith("--metric calls")
