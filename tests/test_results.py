import csv
import errno
import io
import json
import os
from datetime import date

import pytest
from conftest import contents

from chunkmark.errors import ChunkmarkError
from chunkmark.history.journal import Journal
from chunkmark.model.lock import Lock
from chunkmark.model.network import Network
from chunkmark.model.outcome import Outcome
from chunkmark.model.workload import workloads_of
from chunkmark.results import export
from chunkmark.results.timings import ResultsFolder
from chunkmark.site import curves

BENCHMARK = {
    "name": "m.C.time_it",
    "version": "1",
    "unit": "seconds",
    "params": [["'a'", "'b'", "3"]],
    "param_names": ["p"],
}
A, B, THREE = workloads_of([BENCHMARK])
TIMED = Outcome.of([1.0, 2.0, 3.0, 4.0, 5.0], 1)


@pytest.fixture
def folder(tmp_path):
    folder = ResultsFolder(tmp_path)
    folder.save_benchmarks([BENCHMARK])
    return folder


def save(folder, workload, outcome, month=1, sitting="one", rounds=2):
    conditions = {"cpu": "c", "cores": 2, "latency_ms": 30, "bandwidth_mbps": None}
    facts = {"sitting": sitting, "rounds": rounds, "rounds_planned": 2, **conditions}
    folder.save(Lock(date(2025, month, 1), {"zarr": "1"}), "box", Network(), [(workload, outcome, facts)])


def summary(folder):
    return [(c.workload.params["p"], c.status, c.value, c.low, c.high) for c in folder.read()]


def result_file(folder):
    return next(folder.path.glob("box/*-snapshot-py3.12.json"))


def test_saves_merge_and_what_never_ran_is_left_out(folder):
    save(folder, THREE, TIMED)
    assert summary(folder) == [(3, "ok", 3.0, 2.0, 4.0)]
    save(folder, A, Outcome("skipped"))
    save(folder, B, Outcome("failed", message="why"))
    nothing = (None, None, None)
    assert summary(folder) == [
        ("a", "skipped", *nothing),
        ("b", "failed", *nothing),
        (3, "ok", 3.0, 2.0, 4.0),
    ]


def test_a_count_of_zero_is_a_result(folder):
    save(folder, A, Outcome.of([0.0]))
    assert summary(folder) == [("a", "ok", 0, 0, 0)]


def test_only_finished_results_are_settled(folder):
    save(folder, A, TIMED, rounds=1)
    save(folder, B, Outcome("failed"))
    save(folder, THREE, TIMED)
    assert [cell.is_settled for cell in folder.read()] == [False, False, True]


def test_a_sidecar_line_does_not_vouch_for_a_value_that_plain_asv_replaced(folder):
    save(folder, A, TIMED)
    stored = json.loads(result_file(folder).read_text())
    stored["results"]["m.C.time_it"][0][0] = 3.5
    result_file(folder).write_text(json.dumps(stored))
    assert [(cell.value, cell.details) for cell in folder.read()] == [(3.5, None)]


def test_a_parameter_added_later_is_not_a_failure(folder):
    save(folder, A, TIMED)
    folder.save_benchmarks([BENCHMARK | {"params": [["'new'", "'a'"]]}])
    assert summary(folder) == [("a", "ok", 3.0, 2.0, 4.0)]


def test_saving_beside_a_parameter_added_later_invents_no_failure(folder):
    save(folder, A, TIMED)
    wider = BENCHMARK | {"params": [["'a'", "'new'", "'newer'"]]}
    folder.save_benchmarks([wider])
    save(folder, workloads_of([wider])[1], TIMED)
    assert [row[:2] for row in summary(folder)] == [("a", "ok"), ("new", "ok")]


@pytest.mark.parametrize("damage", [b"", b'{"commit_hash": "ab', b"[]", b'{"version": 2}', b"\xff\x00"])
@pytest.mark.parametrize("pattern", ["benchmarks.json", "box/*-py3.12.json", "box/*.jsonl"])
def test_a_corrupt_file_is_named(folder, pattern, damage):
    save(folder, A, TIMED)
    (path := next(folder.path.glob(pattern))).write_bytes(damage)
    with pytest.raises(ChunkmarkError, match=f"{path.name} is corrupt"):
        folder.read()


def test_a_full_disk_loses_nothing(folder, monkeypatch):
    save(folder, A, TIMED)
    before = contents(folder.path)

    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match=r"py3\.12\.jsonl"):
        save(folder, B, TIMED)
    assert contents(folder.path) == before


def test_a_journal_drops_a_torn_line_and_goes_on(tmp_path):
    first = Journal(tmp_path, "request")
    first.begin({("stack", "label"): ""})
    first.add(("stack", "label"), TIMED)
    with next(tmp_path.iterdir()).open("a") as file:
        file.write('["stack", "lab')
    second = Journal(tmp_path, "request")
    assert second.resume()
    second.begin({})
    second.add(("stack", "label"), TIMED)
    third = Journal(tmp_path, "request")
    assert third.resume()
    assert (third.name, third.rounds) == (first.name, {("stack", "label"): [TIMED, TIMED]})
    assert not Journal(tmp_path, "another request").resume()


def test_csv_has_the_contracts_columns_and_no_formula(folder):
    save(folder, A, Outcome("failed", message='=HYPERLINK("x"), and\nmore'))
    text = export.as_csv(folder.read())
    assert text.startswith("stack,date,machine,benchmark,params,value,unit,low,high,status,")
    (row,) = csv.DictReader(io.StringIO(text))
    assert (row["stack"], json.loads(row["params"]), row["value"]) == ("2025-01-01", {"p": "a"}, "")
    assert row["message"] == '\'=HYPERLINK("x"), and\nmore'


def test_lines_break_at_skips_failures_and_runs(folder):
    months = [TIMED, TIMED, Outcome("failed"), TIMED, Outcome("skipped"), TIMED, TIMED]
    for month, outcome in enumerate(months, 1):
        save(folder, A, outcome, month, sitting="two" if month == 7 else "one")
    assert [[cell.date.month for cell in line] for line in curves.lines(folder.read())] == [
        [1, 2],
        [4],
        [6],
        [7],
    ]
