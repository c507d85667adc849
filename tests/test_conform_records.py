import json
from dataclasses import replace
from datetime import date
from itertools import product

import pytest
from conftest import contents

from chunkmark.conformance import cases, implementations, recording
from chunkmark.conformance.implementations import Implementation
from chunkmark.errors import InputError
from chunkmark.model.conformance.cells import CaseOutcome, PairRun, Participant
from chunkmark.results import records
from chunkmark.stacks import dates
from chunkmark.stacks.environment import BuildError
from chunkmark.stacks.snapshots import Snapshots
from chunkmark.workspace import Workspace

DAY = date(2026, 12, 1)
PLAIN, GZIP, BIG = map(cases.parse, ["v3-int32-1d", "v2-int32-1d-gzip", "v3-int32-1d-big"])
PASS, WRONG = CaseOutcome("pass", "read"), CaseOutcome("wrong", "read", "at (1,): expected 2, read 3")


def party(name):
    return Participant(name, name, {name.partition("==")[0]: "1.0"})


def run(writer, reader, outcomes, day=DAY):
    return PairRun(day, party(writer), party(reader), outcomes)


def test_a_record_of_format_1_stays_readable(tmp_path):
    lines = [
        '{"format":1}',
        '{"cases":["v3-int32-1d","v2-int32-1d-gzip"]}',
        '{"party":{"name":"a","pinned":"a","versions":{"a":"1.0"}}}',
        '{"outcome":["pass","read",""]}',
        '{"outcome":["wrong","read","at (1,): expected 2, read 3"]}',
        '{"run":{"day":"2026-12-01","writer":0,"reader":0,"outcomes":[0,1]}}',
    ]
    runs = [run("a", "a", {PLAIN: PASS, GZIP: WRONG})]
    assert records.text(runs).splitlines() == lines
    (tmp_path / "matrix.jsonl").write_text("\ufeff" + "\r\n\r\n".join(lines), encoding="utf-8")
    assert records.read(tmp_path, "matrix") == runs


def test_taking_adds_and_drops_nothing(tmp_path):
    source, target = tmp_path / "source", tmp_path / "target"
    records.add(target, "matrix", [run("a", "b", {PLAIN: WRONG}), run("b", "a", {PLAIN: PASS})])
    later = run("a", "b", {BIG: PASS}, date(2026, 12, 2))
    records.add(source, "matrix", [run("a", "b", {PLAIN: PASS, GZIP: PASS}), later])
    records.add(source, "releases", [run("zarr==3.0.0", "b", {GZIP: WRONG})])
    records.take(source, target)
    merged = [run("a", "b", {PLAIN: WRONG, GZIP: PASS}), run("b", "a", {PLAIN: PASS}), later]
    assert records.read(target, "matrix") == merged
    assert records.read(target, "releases") == records.read(source, "releases")
    before = contents(target)
    records.take(source, target)
    records.take(tmp_path / "absent", target)
    assert contents(target) == before


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ('{"format":1}', '{"format":2}'),
        ('{"format":1}', "[" * 100_000),
        ('{"format":1}', " " * 20_000_000 + '{"format":1}'),
        ("v2-int32", "v2-int33"),
        ('"wrong"', '"fine"'),
        ("expected", r"\u001b[2J"),
        ("expected", "x" * 300),
        ('"pinned":"b"', '"pinned":"b; rm -r ~"'),
        ('"pinned":"b"', '"pinned":"b --keep x"'),
        ('"pinned":"b"', '"pinned":"b","command":"sh"'),
        ('"name":"zarr==3.0.0"', '"name":"zarr==new"'),
        ('{"b":"1.0"}', "{}"),
        ("2026-12-01", "2999-01-01"),
        ('"reader":1', '"reader":2'),
        ('"outcomes":[0]', '"outcomes":[-1]'),
        ('"outcomes":[0]', '"outcomes":[0,0]'),
        ("[0]}}", "[0"),
    ],
    ids=lambda text: text[:30],
)
def test_a_record_that_is_not_ours_is_refused_and_nothing_is_taken(tmp_path, old, new):
    source, target = tmp_path / "source", tmp_path / "target"
    records.add(source, "matrix", [run("a", "b", {PLAIN: PASS})])
    text = records.text([run("zarr==3.0.0", "b", {GZIP: WRONG})])
    assert old in text
    (source / "releases.jsonl").write_text(text.replace(old, new))
    with pytest.raises(InputError, match=r"releases\.jsonl"):
        records.take(source, target)
    assert not target.exists()


def test_links_and_other_files_are_refused(tmp_path):
    records.add(tmp_path / "real", "matrix", [run("a", "b", {PLAIN: PASS})])
    (tmp_path / "linked").symlink_to("real")
    (tmp_path / "inner").mkdir()
    (tmp_path / "inner/matrix.jsonl").symlink_to("../real/matrix.jsonl")
    (tmp_path / "other").mkdir()
    (tmp_path / "other/machine.json").write_text("{}")
    for name in ("linked", "inner", "other"):
        with pytest.raises(InputError, match=name):
            records.take(tmp_path / name, tmp_path / "target")


@pytest.mark.slow
def test_only_what_is_lacking_is_recorded_and_a_stack_that_does_not_install_loses_nothing(
    tmp_path, monkeypatch
):
    workspace, required = Workspace(tmp_path), recording.cases_of("months")
    lacking = [("2025-01-01", "2024-12-01"), ("2024-01-01", "2024-12-01")]
    months = list(map(str, dates.months(dates.FIRST, dates.today())))
    passing = dict.fromkeys(required, PASS)
    had = [run(*pair, passing) for pair in product(months, months) if pair not in lacking]
    records.add(records.folder(workspace), "months", had)
    python = Snapshots.python

    def building(snapshots, lock, *packages):
        if lock.name == "2024-01-01":
            raise BuildError("2024-01-01 does not install: no wheel")
        return python(snapshots, lock, *packages)

    monkeypatch.setattr(Snapshots, "python", building)
    done = recording.record(workspace, print, ["months"], new=True)
    assert done.problems == ["2024-01-01 does not install: no wheel"]
    *kept, added = records.read(records.folder(workspace), "months")
    assert (kept, [added]) == (had, done.runs["months"])
    assert (added.writer.title, added.reader.title) == (
        "2025-01-01 (zarr 2.18.4)",
        "2024-12-01 (zarr 2.18.3)",
    )
    basic = [case for case in required if not case.added]
    assert [added.outcomes[case].status == "pass" for case in basic] == [case.format == 2 for case in basic]

    records.add(records.folder(workspace), "months", [run(*lacking[1], passing)])
    said = []
    assert recording.record(workspace, said.append, ["months"], new=True) == ({"months": []}, [])
    assert said == []


@pytest.mark.slow
@pytest.mark.parametrize(("numpy", "is_run_again"), [({}, False), ({"numpy": "1.0"}, True)])
def test_an_added_case_never_costs_a_pair_its_other_outcomes(tmp_path, monkeypatch, numpy, is_run_again):
    monkeypatch.setattr(recording, "cases_of", lambda part: [PLAIN, GZIP])
    workspace, month = Workspace(tmp_path), "2025-01-01"
    months = list(map(str, dates.months(dates.FIRST, dates.today())))
    others = [pair for pair in product(months, months) if pair != (month, month)]
    had = [run(*pair, {PLAIN: PASS, GZIP: PASS}) for pair in others]
    earlier = Participant(month, month, {"zarr": "2.18.4", **numpy})
    records.add(records.folder(workspace), "months", [*had, PairRun(DAY, earlier, earlier, {GZIP: WRONG})])
    recording.record(workspace, print, ["months"], new=True)
    shown = records.newest(records.read(records.folder(workspace), "months"))[-1]
    assert shown.outcomes.keys() == {PLAIN, GZIP}
    assert shown.outcomes[GZIP].status == ("pass" if is_run_again else "wrong")


class Named:
    """Names, without resolving them."""

    def __init__(self, **releases):
        self.releases = releases

    def get(self, name):
        if name == "zarr==3.0.1":
            raise InputError("cannot be installed")
        return Implementation(name, name, self.releases.get(name, party(name).release), None)


def test_the_matrix_is_run_again_when_an_implementation_has_a_new_release():
    had = [run(*pair, {}) for pair in product(implementations.WRITERS, implementations.READERS)]
    assert recording.MissingPairs(Named()).matrix(had) == []
    assert list(map(len, recording.MissingPairs(Named(zarrs="zarrs 1.1")).matrix(had))) == [len(had)]


@pytest.mark.slow
def test_each_stable_release_is_a_writer_once():
    plan = recording.MissingPairs(Named())
    pairs = [(w.name, r.name) for batch in plan.releases([]) for w, r in batch]
    assert pairs[0] == ("zarr==2.16.1", "tensorstore")
    assert {"zarr==2.18.7", "zarr==3.0.0", "zarr==3.0.3", "zarr==3.4.2"} <= {writer for writer, _ in pairs}
    assert plan.problems == ["zarr==3.0.1: cannot be installed"]
    had = [run(*pair, {PLAIN: PASS}) for pair in pairs[:-1]]
    assert [(w.name, r.name) for batch in plan.releases(had) for w, r in batch] == pairs[-1:]
    assert recording.complete(had, [PLAIN, GZIP]) == []


def test_runs_are_joined_only_if_they_are_of_the_same_releases():
    first, later = run("a", "b", {PLAIN: WRONG}), run("a", "b", {GZIP: PASS}, date(2026, 12, 2))
    for versions, joined in [({"a": "1.0", "dask": "2"}, {PLAIN: WRONG}), ({"a": "1.1"}, {})]:
        changed = replace(later, writer=Participant("a", "a", versions))
        assert [one.outcomes for one in records.newest([first, changed])] == [joined | {GZIP: PASS}]


def test_a_side_and_a_smallest_case_are_kept(tmp_path):
    runs = [run("a", "b", {BIG: WRONG._replace(side="reader", smallest=PLAIN.id), PLAIN: WRONG})]
    records.add(tmp_path, "matrix", runs)
    assert records.read(tmp_path, "matrix") == runs


def test_records_hold_no_json_file_for_asv_to_warn_of(tmp_path):
    records.add(tmp_path, "matrix", [run("a", "b", {PLAIN: PASS})])
    [path] = tmp_path.iterdir()
    assert (path.suffix, json.loads(path.read_text().splitlines()[0])) == (".jsonl", {"format": 1})
