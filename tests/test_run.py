import json
import signal
from collections import Counter

import psutil
import pytest
from conftest import contents, is_gone, wait_until

from chunkmark.system import cache

GATE = ("run", "2024-12..2025-02", "--bench", "time_gate", "--no-counts")


def calls(toy, name):
    return (toy.home / name).read_text().split()


def stop_at_the_gate(toy, *options, how=signal.SIGKILL):
    """Signal a run in its second round, and return the names of the processes that it had."""
    with toy.start("chunkmark", *GATE, *options) as run:
        wait_until(lambda: (toy.home / "waiting").exists() or run.poll() is not None, "the gate")
        children = psutil.Process(run.pid).children(recursive=True)
        names = {child.name() for child in children}
        run.send_signal(how)
        assert "Traceback" not in run.communicate()[1]
    wait_until(lambda: all(map(is_gone, children)), "the run's processes to end")
    (toy.home / "open").touch()
    return names


def test_a_run_ends_with_a_table_and_is_not_repeated(toy):
    arguments = ("run", "2025-01..2025-02", "--bench", "track_major", "--machine", "box")
    first = toy.chunkmark(*arguments)
    assert first.stdout == (
        "workload         2025-01-01  2025-02-01\n"
        "toy.track_major           2           3\n"
        "\n"
        "machine box; network region; medians\n"
    )
    assert "1/2, 0:00:0" in first.stderr
    before = contents(toy.folder / "results")
    assert toy.chunkmark(*arguments).stdout == first.stdout
    assert contents(toy.folder / "results") == before


def test_export_tells_skipped_from_never_run(toy):
    toy.chunkmark("run", "2025-01..2025-02", "--bench", "time_pair")
    assert [(row["stack"], row["params"], row["status"]) for row in toy.rows()] == [
        ("2025-01-01", {"size": "small", "needs": "old"}, "ok"),
        ("2025-02-01", {"size": "small", "needs": "old"}, "ok"),
        ("2025-01-01", {"size": "small", "needs": "new"}, "skipped"),
        ("2025-02-01", {"size": "small", "needs": "new"}, "ok"),
    ]


def test_a_floor_runs_in_the_fixed_snapshot(toy):
    toy.chunkmark("run", "2025-01", "--bench", "time_floor")
    assert calls(toy, "floor") == ["3.4.2", "3.4.2"]


def test_a_waiting_worker_is_stopped_and_still_dies_with_the_run(toy):
    with toy.start("chunkmark", "run", "2025-01", "--bench", "Fixed") as run:
        wait_until((toy.home / "waiting").exists, "the floor")
        children = psutil.Process(run.pid).children(recursive=True)
        status = psutil.Process(int((toy.home / "pid").read_text())).status()
        run.kill()
    assert status == psutil.STATUS_STOPPED
    wait_until(lambda: all(map(is_gone, children)), "the children's end")


def test_workloads_share_a_process_unless_they_ask_for_their_own(toy):
    toy.chunkmark("run", "2025-01", "--bench", "Process")
    first, second, alone, after = (row["value"] for row in toy.rows())
    assert first == second
    assert len({first, alone, after}) == 3


def test_a_failure_in_any_round_stands_with_its_message(toy):
    toy.chunkmark("run", "2025-01", "--bench", "Bad|track_major", status=1)
    rows = {row["benchmark"].rpartition(".")[2]: row for row in toy.rows()}
    assert rows.pop("track_major")["status"] == "ok"
    assert {(row["status"], row["value"]) for row in rows.values()} == {("failed", None)}
    assert rows["time_first_round"]["message"].startswith("ValueError: <b>only once</b> in <cache>/fixtures")
    assert rows["time_second_round"]["message"].startswith("ValueError: late")
    assert rows["time_crash"]["message"].startswith("the process ended with signal 9")
    assert rows["time_hang"]["message"] == "timed out after 2 s"
    toy.chunkmark("publish")
    assert "&lt;b&gt;only once&lt;/b&gt;" in (toy.folder / "html/index.html").read_text()


def test_a_full_disk_is_not_blamed_on_the_stack(toy):
    said = toy.chunkmark("run", "2025-01", "--bench", "track_full_disk", status=1).stderr
    assert f"error: the disk that holds {cache.root()} is full" in said
    assert toy.rows() == []


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGINT])
def test_a_killed_run_leaves_no_process_and_goes_on(toy, how):
    assert "minio" in stop_at_the_gate(toy, how=how)
    partial = toy.rows()
    assert [(row["status"], row["rounds"]) for row in partial] == [("ok", 1)] * 3
    assert "going on" in toy.chunkmark(*GATE).stderr
    assert [(row["sitting"], row["rounds"]) for row in toy.rows()] == [(partial[0]["sitting"], 2)] * 3
    assert sorted(Counter(calls(toy, "gate")).values()) == [2, 2, 3]  # only the killed call was repeated


def test_a_forced_run_replaces_the_old_curve_only_when_it_is_whole(toy):
    (toy.home / "open").touch()
    toy.chunkmark(*GATE)
    old = toy.rows()
    for name in ("open", "gate"):
        (toy.home / name).unlink()
    stop_at_the_gate(toy, "--force")
    assert toy.rows() == old
    toy.chunkmark(*GATE, "--force")
    (sitting,) = {row["sitting"] for row in toy.rows()}
    assert sitting != old[0]["sitting"]
    assert len(calls(toy, "gate")) == 7


@pytest.mark.parametrize("newer", [(*GATE, "--force"), ("run", "2025-01", "--bench", "time_gate", "--force")])
def test_an_interrupted_run_does_not_replace_what_was_recorded_since(toy, newer):
    stop_at_the_gate(toy)
    (interrupted,) = {row["sitting"] for row in toy.rows()}
    toy.chunkmark(*newer)
    since = [row for row in toy.rows() if row["sitting"] != interrupted]
    toy.chunkmark(*GATE)
    assert since
    assert [row for row in toy.rows() if row["sitting"] != interrupted] == since
    assert [row["rounds"] for row in toy.rows()] == [2, 2, 2]


def test_no_workload_runs_beside_the_processes_that_another_left(toy):
    answer = json.loads(toy.chunkmark("compare", "2025-01", "2025-02", "--bench", "Cluster", "--json").stdout)
    assert [(result["before"], result["after"]) for result in answer["results"]] == [(0, 0), (0, 0)]
    started = [int(pid) for pid in (toy.home / "started").read_text().split()]
    assert len(started) == 8
    wait_until(
        lambda: all(not psutil.pid_exists(p) or is_gone(psutil.Process(p)) for p in started), "their end"
    )


def test_two_runs_in_one_workspace_keep_both_results(toy):
    runs = [
        toy.start("chunkmark", "run", "2025-02", "--bench", name) for name in ("track_major", "time_pair")
    ]
    for run in runs:
        assert run.communicate()[0]
        assert run.returncode == 0
    assert Counter(row["benchmark"] for row in toy.rows()) == {"toy.track_major": 1, "toy.Pair.time_pair": 2}


def test_another_link_is_another_environment(toy):
    for options in ((), ("--latency-ms", "5", "--bandwidth-mbps", "100")):
        toy.chunkmark("run", "2025-02", "--bench", "track_major", *options)
    assert {(row["network"], row["latency_ms"], row["bandwidth_mbps"]) for row in toy.rows()} == {
        ("region", 1, None),
        ("plain", 5, 100),
    }
    toy.chunkmark("publish")
    assert len(json.loads((toy.folder / "html/asv/index.json").read_text())["graph_param_list"]) == 2


def test_a_curve_is_not_continued_on_other_hardware(toy):
    toy.chunkmark("run", "2025-01", "--bench", "track_major")
    sidecar = next(toy.folder.glob("results/*/*.jsonl"))
    sidecar.write_text(sidecar.read_text().replace('"cpu":"', '"cpu":"another '))
    said = toy.chunkmark("run", "2025-02", "--bench", "track_major", status=2).stderr
    assert "choose another --machine" in said
    toy.chunkmark("run", "2025-01..2025-02", "--bench", "track_major", "--force")
    assert len({row["cpu"] for row in toy.rows()}) == 1


def test_a_guest_gets_our_s3_and_none_of_the_users_settings(toy):
    own = {"AWS_PROFILE": "mine", "AWS_SESSION_TOKEN": "t", "ZARR_ASYNC__CONCURRENCY": "1", "ftp_proxy": "p"}
    toy.env |= own
    toy.chunkmark("run", "2025-02", "--bench", "track_surroundings")
    seen = json.loads((toy.home / "variables").read_text())
    assert not own.keys() & seen.keys()
    assert seen["AWS_ENDPOINT_URL"].startswith("http://127.0.0.1:")
    assert seen["CHUNKMARK_S3_URL"].startswith("s3://")
    assert seen["AWS_EC2_METADATA_DISABLED"] == "true"


def test_a_snapshot_that_does_not_install_costs_only_itself(toy):
    (toy.folder / "envs/2025-01-01.txt").write_text("zarr==2.99.0\n")
    said = toy.chunkmark("run", "2025-01..2025-02", "--bench", "track_major", status=1).stderr
    assert "error: 2025-01-01 does not install" in said
    assert [row["stack"] for row in toy.rows()] == ["2025-02-01"]


def test_a_corrupt_result_stops_each_command_and_is_left_alone(toy):
    toy.chunkmark("run", "2025-02", "--bench", "track_major")
    (path := next(toy.folder.glob("results/*/*-py3.12*.json"))).write_text('{"commit')
    before = contents(toy.folder / "results")
    for command in (["export"], ["publish"], ["run", "2025-02", "--bench", "track_major", "--force"]):
        assert f"{path.name} is corrupt" in toy.chunkmark(*command, status=1).stderr
    assert contents(toy.folder / "results") == before
