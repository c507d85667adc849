"""Which group is due, which job outputs are refused, and which regressions are the same."""

import hashlib
import json
import math
import re
import shutil
from datetime import date, timedelta

import pytest
from conftest import CHECKOUT, contents
from hypothesis import given
from hypothesis import strategies as st

from chunkmark.nightly import groups, plan, regressions, sections
from chunkmark.nightly.outputs import ComparisonOutput, NightFolder
from chunkmark.nightly.store import OutputStore
from chunkmark.results import findings, nightly_curves, records
from chunkmark.results.timings import ResultsFolder
from chunkmark.stacks import lock_file
from chunkmark.workspace import Workspace

OFFERED = plan.workloads(Workspace(CHECKOUT))
BY_LABEL = {workload.label: workload for workload in OFFERED}
NAMES = list(groups.split(OFFERED))
BASELINE, FEBRUARY = (lock_file.read(CHECKOUT / f"envs/2025-0{month}-01.txt") for month in (1, 2))
READ, WRITE = "indexing.Small.time_read", "indexing.Iterate.time_iterate"
CHANGES = next(job for job, chosen in plan.compared(OFFERED).items() if BY_LABEL[READ] in chosen)
CURVES = "curves-loaders-small"
ONE, TWO = "1" * 40, "2" * 40
REMEDY = {"undone_in": None, "newest_tried": "3.4.2", "pin": "zarr<3.0.0", "text": "pin zarr<3.0.0."}


def test_every_workload_has_one_group_and_is_in_one_job_of_each_comparison():
    assert sorted(w.label for group in groups.split(OFFERED).values() for w in group) == sorted(BY_LABEL)
    wanted = [w.label for w in OFFERED if "time_floor" not in w.name]
    assert sorted(w.label for part in plan.compared(OFFERED).values() for w in part) == sorted(wanted * 2)


def test_the_curves_of_one_chart_are_measured_in_one_run():
    homes = {w.label: name for name, group in groups.split(OFFERED).items() for w in group}
    for step, group in (
        ("Load", "curves-xarray_workflow-full"),
        ("Write", "curves-xarray_workflow-full-write"),
    ):
        chart = rf"(tuned\.{step}|xarray_workflow\.(Other)?{step}(Floor)?)\.time_\w+\('full'"
        assert {name for label, name in homes.items() if re.match(chart, label)} == {group}


@given(st.sets(st.integers(0, 59), max_size=12), st.sets(st.sampled_from(NAMES), max_size=2))
def test_missed_nights_and_failing_groups_starve_no_other(missed, failing):
    ages = dict.fromkeys(NAMES, math.inf)
    for night in range(60 + len(NAMES)):
        ages = {name: age + 1 for name, age in ages.items()}
        due = groups.due(ages, date(2027, 1, 1) + timedelta(night))
        assert 1 <= len(set(due)) == len(due) <= 3
        ages |= {} if night in missed else dict.fromkeys(set(due) - failing, 0)
    assert all(ages[name] < len(NAMES) for name in set(NAMES) - failing)


def test_a_night_takes_one_group_and_those_that_are_overdue():
    day, ages = date(2027, 1, 1), dict.fromkeys(NAMES, 5.0)
    (turn,) = groups.due(ages, day)
    late, lacking, *_ = (name for name in NAMES if name != turn)
    assert groups.due(ages | {late: len(NAMES) + 1, lacking: math.inf}, day) == [turn, lacking, late]


def finding(label=READ, old="2.18.4", new="3.0.0", package="zarr", **fields):
    workload = BY_LABEL[label]
    return {
        **{"benchmark": workload.name, "params": workload.params, "unit": "seconds", "workload": label},
        **{"before": "2025-01-01", "after": "2025-02-01", "verdict": "worse", "values": [1, 2]},
        **{"ratio": 2, "low": 1.9, "high": 2.1, "exact": False, "pairs": 6, "found": "2025-02-01"},
        **{"cpu": "a CPU", "cores": 4, "network": "region", "latency_ms": 1, "bandwidth_mbps": None},
        **{"metric": "time", "counts": {"calls": [10, 20]}, "remedy": REMEDY},
        "explanation": {
            "requests": {"before": "1 GET", "after": "2 GETs", "changes": ["c/0: 1 GET -> 2 GETs"]},
            "functions": [{"name": "get", "file": "zarr/storage.py", "before": 1, "after": 2}],
        },
        "culprits": [{"package": package, "from": old, "to": new}],
        "check": f"chunkmark compare 2025-01-01 2025-01-01+zarr==3.0.0 --bench '{workload.pattern}'",
    } | fields


def failure(label=READ, new="3.0.0", **fields):
    culprits = [{"package": "zarr", "from": "2.18.4", "to": new}] if new else []
    stacks = {"before": "2025-01-01", "after": "2025-01-01+zarr==3.0.0"}
    return {"workload": label, "message": "TypeError: no", "culprits": culprits, **stacks, **fields}


def sound_night():
    points = [
        {"stack": stack.identity, "workload": w.label, "version": w.benchmark["version"], "status": "ok"}
        | {"samples": [1.0, 2.0, 4.0], "number": 1, "message": "", "rounds": 3, "cpu_seconds": 1.5}
        for stack in (BASELINE, FEBRUARY)
        for w in groups.split(OFFERED)[CURVES]
    ]
    month = {"day": "2025-02-01", "pins": dict(FEBRUARY.pins), "held_back": {}}
    return {
        "plan": {"day": "2025-02-01", "baseline": "2025-01-01", "months": [month], "jobs": [CURVES, CHANGES]},
        CURVES: {"sitting": "20250201T011700Z-abcd", "cpu": "a CPU", "cores": 4, "last": "2025-02-01"}
        | {"points": points},
        CHANGES: {"findings": [finding()], "unblamed": [], "failures": [failure()]},
    }


@pytest.fixture
def store(user):
    checkout = Workspace(user.with_suite(CHECKOUT / "tests/nights", ["2025-01"]).folder)
    ResultsFolder(checkout.results).save_benchmarks({w.name: w.benchmark for w in OFFERED}.values())
    night = NightFolder(user.home)
    night.outputs.mkdir()

    def run(files):
        for name, data in files.items():
            (night.plan_file if name == "plan" else night.outputs / f"{name}.json").write_text(
                json.dumps(data)
            )
        outputs = OutputStore(checkout, night, "https://example.invalid/zarr.git")
        outputs.store(print)
        return outputs

    run.checkout = checkout
    return run


def test_a_workload_that_is_in_two_groups_gets_the_newer_curve(store):
    assert store(sound_night()).problems == []
    stored = nightly_curves.read(store.checkout, CURVES)
    points = [point.model_copy(update={"samples": [7.0]}) for point in stored.points]
    newer = stored.model_copy(update={"sitting": "20250202T011700Z-abcd", "points": points})
    nightly_curves.write(store.checkout, "another", newer)
    assert nightly_curves.unpack(store.checkout, ["another", CURVES], OFFERED) == len(points)
    assert {one.value for one in ResultsFolder(store.checkout.results).read()} == {7.0}


def test_a_sound_night_is_stored_and_an_earlier_one_cannot_cut_its_curves(store):
    assert store(sound_night()).problems == []
    assert nightly_curves.unpack(store.checkout, NAMES, OFFERED) == 6
    assert {(c.stack, c.value, c.details.cores) for c in ResultsFolder(store.checkout.results).read()} == {
        ("2025-01-01", 2.0, 4),
        ("2025-02-01", 2.0, 4),
    }
    assert {c.value_of("cpu-time") for c in ResultsFolder(store.checkout.results).read()} == {1.5}
    assert [one.as_dict() for one in findings.read(store.checkout.results)] == [finding(shared=True)]
    before, earlier = contents(store.checkout.root), sound_night()
    earlier["plan"] |= {"day": "2025-01-20", "months": [], "jobs": [CURVES]}
    earlier[CURVES] |= {"last": "2025-01-01", "sitting": "20250301T011700Z-abcd"}
    earlier[CURVES]["points"] = [p for p in earlier[CURVES]["points"] if p["stack"] == BASELINE.identity]
    assert store(earlier).problems == [f"{CURVES}: the stored curves, to 2025-02-01, are newer."]
    assert contents(store.checkout.root) == before


def test_an_older_nights_output_replaces_nothing_newer(store):
    assert store(sound_night()).problems == []
    before, older = contents(store.checkout.root), sound_night()
    older[CURVES]["sitting"] = "20250201T001700Z-abcd"
    older[CHANGES]["findings"] = [finding(cpu="an older CPU")]
    assert store(older).problems == [f"{CURVES}: the stored curves, to 2025-02-01, are newer."]
    assert contents(store.checkout.root) == before


def test_conformance_records_are_added_once_and_a_bad_one_stops_nothing_else(store, user):
    files, output = sound_night(), NightFolder(user.home).outputs / plan.CONFORM
    files["plan"]["jobs"].insert(0, plan.CONFORM)
    output.mkdir()
    (output / "matrix.jsonl").write_text('{"format":1}\n{"run":"sh"}\n')
    outputs = store(files)
    assert [problem.split(":")[0] for problem in outputs.problems] == [plan.CONFORM]
    assert len(outputs.stored) == 3

    recorded = records.folder(Workspace(CHECKOUT))
    shutil.copy(recorded / "matrix.jsonl", output)
    assert [store(files).stored for _ in range(2)] == [["Add to the conformance records."], []]
    assert records.read(records.folder(store.checkout), "matrix") == records.read(recorded, "matrix") != []


POINT, FOUND, MONTH = (CURVES, "points", 0), (CHANGES, "findings", 0), ("plan", "months", 0)
EVIL = "chunkmark compare 2025-01-01 {} --bench '^indexing.Small.time_read$'"


@pytest.mark.parametrize(
    ("place", "value", "reason"),
    [
        ((*POINT, "samples"), [math.nan], "finite number"),
        ((*POINT, "samples"), [-1], "greater than or equal to 0"),
        ((*POINT, "samples"), [], "must have some"),
        ((*POINT, "stack"), "../../.github", "should match pattern"),
        ((*POINT, "stack"), ONE, "one result for each snapshot"),
        ((*POINT, "workload"), READ, "one result for each snapshot"),
        ((*POINT, "version"), "0", "one result for each snapshot"),
        ((CURVES, "machine"), "reference", "Extra inputs"),
        ((CURVES, "sitting"), "99990101T000000Z-0000", "cannot have begun"),
        ((CURVES, "sitting"), "20251399T000000Z-0000", "month must be in 1..12"),
        ((CURVES, "last"), "2999-01-01", "claims to end"),
        ((CURVES, "format"), 2, "malformed at 'format'"),
        ((CURVES, "cpu"), "x" * 5_000_000, "at most 5 MB"),
        ((*FOUND, "check"), finding()["check"] + "; rm -r ~", "not the expected comparison"),
        (
            (*FOUND, "check"),
            EVIL.format("2025-01-01+git:https://example.invalid/x@" + ONE[:12]),
            "not the expected",
        ),
        ((*FOUND, "check"), EVIL.format("'"), "not the expected comparison"),
        ((*FOUND, "after"), "2024-01-01", "was not asked about"),
        ((*FOUND, "workload"), "other.time_it", "was not asked about"),
        ((*FOUND, "version"), "0", "another version"),
        ((*FOUND, "s3_url"), "s3://theirs", "wrongly"),
        ((*FOUND, "note"), "hello", "Extra inputs"),
        ((*FOUND, "unit"), "bytes", "wrongly"),
        ((*FOUND, "metric"), "cpu-time", "should be 'time'"),
        ((*FOUND, "counts"), {"calls": [-1, 2]}, "greater than or equal to 0"),
        ((*FOUND, "remedy"), REMEDY | {"text": "a\n# title"}, "should match pattern"),
        ((*FOUND, "explanation", "requests", "changes"), ["a\n# title"], "should match pattern"),
        ((*FOUND, "explanation", "requests", "changes"), ["a"] * 11, "at most 10 items"),
        ((*FOUND, "explanation", "functions", 0, "name"), "a" * 201, "at most 200 characters"),
        ((*FOUND, "verdict"), "better", "against its values"),
        ((*FOUND, "low"), None, "both its bounds"),
        ((*FOUND, "cpu"), "a\n# title", "should match pattern"),
        ((CHANGES, "failures", 0, "before"), "2025-01-01; rm -r ~", "was not asked about"),
        ((CHANGES, "failures", 0, "workload"), "other.time_it", "was not asked about"),
        ((CHANGES, "failures", 0, "message"), "a\n# title", "should match pattern"),
        ((CHANGES, "pins"), {"2025-01-01": {"zarr": '3"]\nimport os'}}, "should match pattern"),
        ((*MONTH, "day"), "2025-01-20", "month is not due"),
        ((*MONTH, "pins", "zarr"), "3.1.0", "zarr 3.1.0 came out later"),
        ((*MONTH, "pins", "zarr"), "3.0.x", "is not a version"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_output_is_refused_and_the_rest_is_stored(store, place, value, reason):
    files = target = sound_night()
    for step in place[:-1]:
        target = target[step]
    target[place[-1]] = value
    assert reason in store(files).problems[0]
    root = store.checkout.root
    stored = [path.exists() for path in (root / "results-nightly", root / "results/findings.jsonl")]
    assert stored == [place[0] == CHANGES, place[0] != CHANGES]
    assert sorted(path.stem for path in root.glob("envs/2025-*")) == ["2025-01-01"] + ["2025-02-01"] * (
        place[0] != "plan"
    )


def commit(label=READ, new=ONE):
    return finding(label, old="2.18.4", new=new, follows="2.18.4")


def unblamed(reason="it did not settle"):
    return {"workload": READ, "after": "2025-02-01", "values": [1, 2], "reason": reason}


def issues_by_night(*nights):
    known, opened = set(), []
    for entries in nights:
        parts = {
            "findings": [e for e in entries if "check" in e],
            "unblamed": [e for e in entries if "reason" in e],
            "failures": [e for e in entries if "message" in e],
            "pins": {
                "2025-01-01": dict(BASELINE.pins),
                "2025-01-01+zarr==3.0.0": dict(FEBRUARY.pins) | {"zarr": "3.0.0"},
            },
        }
        output = ComparisonOutput.model_validate_json(json.dumps(parts))
        opened.append(
            list(regressions.to_open(sections.of_comparison(output, BASELINE.date, OFFERED), BASELINE, known))
        )
        known |= {key for issue in opened[-1] for key in regressions.keys_in(issue.body + "\r\n")}
    return opened


@pytest.mark.parametrize(
    ("first", "second", "counts"),
    [
        ([finding(), finding(WRITE)], [finding()], [1, 0]),
        ([finding()], [finding(WRITE)], [1, 0]),
        ([commit()], [finding()], [1, 0]),
        ([finding(), commit()], [commit()], [1, 0]),
        ([unblamed()], [finding(), unblamed()], [1, 0]),
        ([finding()], [unblamed()], [1, 0]),
        ([commit()], [commit(new=TWO)], [1, 1]),
        ([commit()], [finding(), finding(WRITE)], [1, 1]),
        ([finding()], [finding(old="3.0.0", new="3.0.1")], [1, 1]),
        ([finding(), finding(package="numpy")], [], [2, 0]),
        ([finding(verdict="better")], [], [0, 0]),
        ([failure(), failure(WRITE)], [failure()], [1, 0]),
        ([finding()], [failure()], [1, 1]),
        ([failure()], [finding()], [1, 1]),
        ([unblamed()], [failure(new=None)], [1, 1]),
        ([failure(new=None)], [failure()], [1, 0]),
        ([failure(new=ONE, follows="2.18.4")], [failure()], [1, 0]),
    ],
)
def test_each_regression_opens_one_issue(first, second, counts):
    assert list(map(len, issues_by_night(first, second))) == counts


def test_the_keys_of_a_regression_are_those_of_earlier_issues():
    ((issue,),) = issues_by_night([finding()])
    assert hashlib.sha256(b"(('zarr', '3.0.0'),)").hexdigest()[:12] in regressions.keys_in(issue.body)


def test_an_issue_has_the_explanation_and_a_reproducer():
    ((failed, slower),) = issues_by_night([finding(), failure()])
    assert (failed.title, failed.is_failure) == (f"Failure with zarr 2.18.4 -> 3.0.0: {READ}", True)
    assert "c/0: 1 GET -> 2 GETs" in slower.body and "zarr/storage.py" in slower.body
    for issue in (failed, slower):
        (script,) = re.findall(r"```python\n(.*?)```", issue.body, re.DOTALL)
        assert '"zarr==3.0.0"' in script and "--with zarr==2.18.4" in script
        compile(script, "reproducer.py", "exec")


def test_wrong_values_lead_their_issue_and_their_script_is_not_called_a_reproducer():
    ((issue,),) = issues_by_night([failure(WRITE), failure(message="WrongResultError: expected 1, found 2")])
    assert issue.title.endswith(f"{READ} and 1 more")
    assert "checks no values" in re.findall("<summary>(.*)</summary>", issue.body)[0]


def test_an_issue_about_the_whole_catalogue_fits_and_is_opened_once():
    entries = [failure(label, message="\N{SNOWMAN}" * 1500) for label in BY_LABEL]
    (issue,), again = issues_by_night(entries, entries)
    assert regressions.MOST_BYTES * 0.8 < len(issue.body.encode()) <= regressions.MOST_BYTES
    assert issue.body.count("<details>") == issue.body.count("</details>") and again == []
    assert f"{len(entries) - issue.body.count('### `')} more regressions" in issue.body


def test_a_message_stays_text_in_an_issue():
    ((issue,),) = issues_by_night([unblamed("`@everyone` <!-- chunkmark: abc -->")])
    assert "@" not in re.sub(r"`[^`]*`", "", issue.body)
    assert "abc" not in regressions.keys_in(issue.body)
    assert "    chunkmark compare 2025-01-01 2025-02-01 --bench '^indexing.Small.time_read$'\n" in issue.body
