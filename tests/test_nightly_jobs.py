"""The nightly's rules for failures, conformance cells, counts, discoveries and deployments."""

import json
import re
from collections import Counter
from datetime import date
from types import SimpleNamespace

import pytest
from conftest import CHECKOUT
from test_nightly_rules import BASELINE, BY_LABEL, FEBRUARY, READ, WRITE, store  # noqa: F401

from chunkmark.discover.probe import GENERATOR, LAYERS
from chunkmark.errors import InputError
from chunkmark.model.conformance.cells import CaseOutcome, PairRun, Participant
from chunkmark.model.lock import Lock
from chunkmark.model.metrics import USUAL_COUNTS
from chunkmark.model.network import DEFAULT_NETWORK
from chunkmark.model.outcome import IS_NAN, Outcome
from chunkmark.nightly import cells, checks, comparing, counting, regressions, sections
from chunkmark.nightly.failures import FailureSearch
from chunkmark.nightly.outputs import DiscoveryOutput
from chunkmark.results import discoveries, nightly_curves, records
from chunkmark.results.counts import StoredCounts
from chunkmark.results.timings import ResultsFolder
from chunkmark.runner.tasks import Source, Task
from chunkmark.site import addresses
from chunkmark.site.build import build_pages
from chunkmark.stacks.names import Stacks

pytest_plugins = ["github"]

TASKS = [Task(Source(CHECKOUT), BY_LABEL[label]) for label in (READ, WRITE)]
OK, WRONG = Outcome.of([1]), Outcome("failed", message="AssertionError: wrong values")


class Releases:
    """zarr and numpy, each with the releases 1 to 9."""

    tracked = ("zarr", "numpy")

    def changed(self, lock, pins):
        return stack(**lock.pins | {name: pin.partition("==")[2] for name, pin in pins.items()})

    def between(self, package, before, after):
        return [f"{package}=={n}" for n in range(int(before.pins[package]) + 1, int(after.pins[package]))]

    def subject(self, pin):
        return pin


def stack(**pins):
    return Lock(BASELINE.date, pins, label=str(pins))


def broken_by(outcome_of):
    def call(lock, tasks):
        return ((task, outcome_of(task, *map(int, lock.pins.values()))) for task in tasks)

    search = FailureSearch(call, Releases(), (stack(zarr="1", numpy="1"), stack(zarr="9", numpy="9")), print)
    return [
        [(c.package, c.after) for c in one.narrowed.culprits] if one.narrowed else one.unresolved
        for one in search.run(TASKS)
    ]


@pytest.mark.parametrize("failure", [WRONG, Outcome("skipped", message=IS_NAN), Outcome("skipped")])
def test_each_failure_is_blamed_on_its_own_release(failure):
    def outcome(task, zarr, numpy):
        return failure if (zarr >= 4 if task is TASKS[0] else numpy >= 7) else OK

    assert broken_by(outcome) == [[("zarr", "4")], [("numpy", "7")]]


def test_an_old_failure_a_new_workload_and_the_machines_trouble_are_not_reported():
    assert broken_by(lambda task, zarr, numpy: WRONG) == []
    assert broken_by(lambda task, zarr, numpy: WRONG if zarr > 1 else Outcome("skipped")) == []
    calls = iter(range(100))
    assert broken_by(lambda *_: WRONG if next(calls) in (0, 2) else OK) == []
    calls = iter(range(100))
    assert broken_by(lambda *_: WRONG if next(calls) > 0 else OK) == []


def test_a_package_that_does_not_fit_a_new_release_is_no_failure():
    absent = Outcome("skipped", message="it has no icechunk")
    assert broken_by(lambda task, zarr, numpy: absent if zarr > 1 else OK) == []


def test_a_failure_that_comes_and_goes_is_reported_unless_the_earlier_stack_has_it_too():
    def racing(first_release):
        calls = Counter()

        def outcome(task, zarr, numpy):
            calls[task, zarr] += 1
            return WRONG if zarr >= first_release and calls[task, zarr] % 5 == 1 + (zarr == 1) else OK

        return broken_by(outcome)

    assert racing(4) == ["it failed in only 4 of 20 calls, which cannot guide a search."] * 2
    assert racing(1) == []


@pytest.mark.slow
def test_a_branch_that_is_behind_the_baseline_is_not_compared():
    baseline, untagged = stack(zarr="3.0.1"), stack(zarr="3.0.1.dev9")  # 3.0.1 came out on 2025-01-17
    comparing.refuse_stale(untagged, date(2025, 1, 20), baseline)
    comparing.refuse_stale(baseline, date(2025, 1, 12), baseline)
    with pytest.raises(InputError, match="ends on 2025-01-12, before the baseline's zarr"):
        comparing.refuse_stale(untagged, date(2025, 1, 12), baseline)


def test_an_issue_without_a_culprit_names_the_overlays_that_differ():
    stacks = Stacks(SimpleNamespace(overlay=lambda lock, _: {"gcsfs": f"{lock.date:%Y.%m}"}), print)
    label = "other_stores.CloudOpen.track_open_requests('gcsfs')"
    reasons = [
        comparing.without_culprit(stacks, task, (BASELINE, FEBRUARY), "no package shows it.")
        for task in (Task(Source(CHECKOUT, is_catalogue=True), BY_LABEL[one]) for one in (label, READ))
    ]
    assert reasons == [
        "these packages on top differ too: gcsfs 2025.01 and 2025.02; no package shows it.",
        "no package shows it.",
    ]


def test_a_release_that_fails_in_another_way_is_not_taken_for_the_culprit():
    other = Outcome("failed", message="ImportError: no")
    found = broken_by(lambda task, zarr, numpy: WRONG if zarr >= 8 else other if zarr == 5 else OK)
    assert found == [[("zarr", "8")]] * 2


@pytest.mark.parametrize(
    ("old", "new", "detail", "release", "day", "issues"),
    [
        ("pass", "wrong", "", "3.1", 20, 1),
        ("pass", "error", "KeyError", "3.1", 20, 1),
        ("error", "wrong", "", "3.1", 20, 1),
        ("wrong", "wrong", "", "3.1", 20, 0),
        ("unsupported", "error", "KeyError", "3.1", 20, 0),
        ("pass", "error", "timed out after 60 s", "3.1", 20, 0),
        ("pass", "wrong", "", "3.0", 20, 0),
        ("pass", "wrong", "", "3.1", 2, 0),
    ],
)
def test_a_cell_that_a_new_release_breaks_opens_an_issue(old, new, detail, release, day, issues):
    case = next(
        iter(records.read(CHECKOUT / "tests/released/workspace/results/conformance", "matrix")[0].outcomes)
    )

    def run(day, zarr, status):
        writer = Participant("tensorstore", "tensorstore==1", {"tensorstore": "1"})
        reader = Participant("zarr", f"zarr=={zarr}", {"zarr": zarr})
        return PairRun(date(2025, 1, day), writer, reader, {case: CaseOutcome(status, "read", detail)})

    broken = cells.newly_broken([run(1, "3.0", old), run(day, release, new)], since=date(2025, 1, 15))
    opened = list(regressions.to_open(sections.of_cells(broken), BASELINE, set()))
    assert [one.title for one in opened] == [
        "Failure with zarr 3.0 -> 3.1: zarr reading tensorstore"
    ] * issues
    assert all("--readers zarr==3.1 --case" in one.body for one in opened)


def test_counts_are_taken_once_newest_first_and_failed_ones_last():
    def outcome_counts(task, status):
        return StoredCounts(**counting.counts_of(task.workload, Outcome(status, message="no")).model_dump())

    known = {(2, READ): outcome_counts(TASKS[0], "failed"), (1, WRITE): outcome_counts(TASKS[1], "skipped")}
    due = counting.due(
        [BASELINE, FEBRUARY],
        TASKS,
        lambda lock, w: known.get((lock.date.month, w.label), StoredCounts.empty(w)),
    )
    assert [(lock.date.month, task.workload.label) for lock, task in due] == [
        (2, WRITE),
        (1, READ),
        (2, READ),
    ]


def night(job, output, day="2025-02-01"):
    return {"plan": {"day": day, "baseline": "2025-01-01", "months": [], "jobs": [job]}, job: output}


def counted(value, lock=BASELINE, release=None, **fields):
    line = {"workload": READ, "version": BY_LABEL[READ].benchmark["version"], "missing": {}, "failed": {}}
    line |= {"values": dict.fromkeys(USUAL_COUNTS, value), **fields}
    return night("counts", {"release": release, "counts": {lock.identity: [line]}})


@pytest.mark.slow
def test_counts_are_added_and_never_replaced(store):  # noqa: F811
    for bad in (counted(5, FEBRUARY), counted(5, version="0"), counted(-1), counted(5, values={"time": 1})):
        assert store(bad).problems and not (store.checkout.results / "counts").exists()
    assert [store(counted(value)).stored for value in (5, 6)] == [["Add counts of 2025-01-01."], []]
    assert nightly_curves.counts_files(store.checkout)(BASELINE).of(BY_LABEL[READ]).values["calls"] == 5
    release = {"day": "2025-02-01", "pins": dict(FEBRUARY.pins), "held_back": {}}
    assert store(counted(7, FEBRUARY, release)).stored == ["Add counts of 2025-02-01."]
    assert nightly_curves.releases(store.checkout) == [FEBRUARY]


RECORDED = [one for one in discoveries.read(CHECKOUT / "results") if one.generator == GENERATOR]
CHANGES = [c.model_dump(by_alias=True, exclude={"latest"}) for one in RECORDED for c in one.changes]
SLOWER = next(c for c in CHANGES if (c["verdict"], c["metric"]) == ("worse", "calls") and c["culprits"])
WRONG_VALUES = SLOWER | dict.fromkeys(["before", "after", "ratio", "realistic"])
WRONG_VALUES |= {"metric": "values", "message": "3 of 64 differ", "cost": {}}


def discovered(changes, before="2025-01-01", after="2025-02-01", layers=LAYERS):
    found = {"before": before, "after": after, "probes": 9, "seed": 0, "generator": GENERATOR}
    found |= {"layers": list(layers), "compared": 9, "unexamined": 0, "changes": changes}
    return {"discoveries": [found], "pins": {before: dict(BASELINE.pins), after: dict(FEBRUARY.pins)}}


def issues_of(change):
    output = DiscoveryOutput.model_validate_json(json.dumps(discovered([change])))
    checks.reported_discoveries(output, BASELINE.date, FEBRUARY.date, "a repository")
    return list(regressions.to_open(sections.of_discoveries(output), BASELINE, set()))


def test_every_recorded_change_passes_the_checks_and_a_regression_gets_its_reproducer():
    for change in CHANGES:
        issues = issues_of(change)
        assert len(issues) == (change["verdict"] == "worse") or change["metric"] == "cpu-time"
        for issue in issues:
            assert issue.is_failure == (change["metric"] in ("error", "values"))
            compile(re.findall(r"```python\n(.*?)```", issue.body, re.DOTALL)[0], "reproducer.py", "exec")


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ({"title": '"""; import os'}, "not the title"),
        ({"needs": {"dtype": "@everyone"}}, "not the title"),
        ({"probe": SLOWER["probe"] | {"dtype": "float32'); import os"}}, "none that `discover` generates"),
        ({"probe": SLOWER["probe"] | {"operation": [1]}}, "none that `discover` generates"),
        ({"realistic": SLOWER["probe"] | {"shape": [7]}}, "none that `discover` generates"),
        ({"verdict": "better"}, "against its values"),
        ({"before": None}, "against its values"),
        ({"cost": {"money": [1, 2]}}, "against its values"),
    ],
)
def test_a_made_up_discovery_is_refused(fields, reason):
    with pytest.raises(InputError, match=reason):
        issues_of(SLOWER | fields)


@pytest.mark.slow
def test_a_releases_discoveries_are_recorded_once(store):  # noqa: F811
    def record(old, new):
        output = discovered([SLOWER], f"2025-01+zarr=={old}", f"2025-01+zarr=={new}", ["zarr"])
        return store(night("discover-record", output))

    assert "was not asked about" in record("2.18.4", "3.0.1").problems[0]
    assert [len(record("3.0.0", "3.0.1").stored) for _ in range(2)] == [1, 0]
    assert [c.title for one in discoveries.read(store.checkout.results) for c in one.changes] == [
        SLOWER["title"]
    ]


@pytest.mark.slow
def test_wrong_values_in_a_recorded_release_open_an_issue(store):  # noqa: F811
    output = discovered([WRONG_VALUES], "2025-01+zarr==3.0.0", "2025-01+zarr==3.0.1", ["zarr"])
    (issue,) = regressions.to_open(store(night("discover-record", output)).regressions(), BASELINE, set())
    assert issue.is_failure and "--probes 9 --layer zarr" in issue.body


@pytest.mark.parametrize("metric", ["values", "error"])
def test_a_probe_that_a_commit_breaks_opens_an_issue_whose_script_installs_that_commit(metric):
    repository, commit = "https://example.invalid/zarr.git", "1" * 40
    culprits = [{"package": "zarr", "from": "2" * 40, "to": commit}]
    after = f"2025-01-01+git:{repository}@{commit[:12]}"
    change = WRONG_VALUES | {"metric": metric, "culprits": culprits}
    output = DiscoveryOutput.model_validate_json(json.dumps(discovered([change], after=after)))
    checks.reported_discoveries(output, BASELINE.date, FEBRUARY.date, repository)
    (issue,) = regressions.to_open(sections.of_discoveries(output), BASELINE, set())
    assert issue.title == f"Failure with zarr 222222222222 -> 111111111111: {SLOWER['title']}"
    assert "`3 of 64 differ`" in issue.body and f'"zarr @ git+{repository}@{commit[:12]}"' in issue.body


@pytest.mark.slow
def test_a_new_releases_counts_continue_the_curve_on_the_workloads_page(store):  # noqa: F811
    facts = {"sitting": "one", "rounds": 2, "rounds_planned": 2, "cpu": "c", "cores": 2}
    facts |= {"latency_ms": DEFAULT_NETWORK.latency_ms, "bandwidth_mbps": None}
    timing = (BY_LABEL[READ], Outcome.of([1.0], 1), facts)
    ResultsFolder(store.checkout.results).save(BASELINE, "box", DEFAULT_NETWORK, [timing])
    release = {"day": "2025-02-01", "pins": dict(FEBRUARY.pins), "held_back": {}}
    assert [store(one).problems for one in (counted(500), counted(1500, FEBRUARY, release))] == [[], []]
    (history,) = build_pages(store.checkout)
    page = (store.checkout.html / addresses.folder(history) / addresses.workload_page(READ)).read_text()
    tables = re.findall(r'<table class="newer.*?</table>', page, re.DOTALL)
    assert len(tables) == len(USUAL_COUNTS)
    assert all(
        text in tables[0] for text in ("2025-02-01", FEBRUARY.pins["zarr"], "3.0\N{MULTIPLICATION SIGN} more")
    )


@pytest.mark.quick
def test_deploying_again_replaces_the_site(user, github):
    user.env |= github.variables
    assert [user.chunkmark("nightly", "deploy", number).stdout for number in "78"] == ["the site\n"] * 2
    assert (list(github.deployed.values()), len(github.refs)) == ([7, 8], 1)
    github.deployment_status = "deployment_failed"
    assert "the site is not deployed" in user.chunkmark("nightly", "deploy", "9", status=1).stderr
