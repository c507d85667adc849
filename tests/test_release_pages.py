"""The pages of releases and the feed, from made-up findings, discoveries and conformance runs."""

import html
import re
import shutil
import tomllib
from datetime import date
from xml.etree import ElementTree

import pytest
from conftest import CHECKOUT
from made_up import BENCHMARKS, RELEASES, TIMED, WORKLOADS, cells, discovery, finding, histories
from packaging.version import Version

from chunkmark.model.conformance.case import parse
from chunkmark.model.conformance.cells import CaseOutcome, PairRun, Participant
from chunkmark.model.finding import PackageChange
from chunkmark.model.network import Network
from chunkmark.model.outcome import Outcome
from chunkmark.results import discoveries, findings
from chunkmark.results.timings import ResultsFolder
from chunkmark.site import addresses, changes, dating
from chunkmark.site.build import build_pages
from chunkmark.site.point_causes import PointCauses
from chunkmark.site.release_pages import from_conformance, from_findings
from chunkmark.stacks import lock_file
from chunkmark.workspace import Workspace

ATOM = {"": "http://www.w3.org/2005/Atom"}
X = "\N{MULTIPLICATION SIGN}"
HOSTILE = "</pre><script>alert(1)</script> & \x1b[0m"
OTHER = "indexing.Iterate.time_iterate"


@pytest.fixture
def workspace(tmp_path):
    """One curve, which doubles with zarr 3 in 2025-02."""
    (tmp_path / "envs").mkdir()
    ResultsFolder(tmp_path / "results").save_benchmarks(BENCHMARKS.values())
    facts = {"sitting": "one", "rounds": 2, "rounds_planned": 2, "cpu": "c", "cores": 2}
    for month, value in enumerate([1, 2, 2, 2], 1):
        lock = lock_file.read(path := CHECKOUT / f"envs/2025-{month:02}-01.txt")
        shutil.copy(path, tmp_path / "envs")
        entry = (WORKLOADS[TIMED], Outcome.of([value], 1), facts | {"latency_ms": 30, "bandwidth_mbps": None})
        ResultsFolder(tmp_path / "results").save(lock, "box", Network(), [entry])
    return Workspace(tmp_path)


def zarr_3(**fields):
    check = f"chunkmark compare 2025-01-01 2025-01-01+zarr==3.0.0 --bench {TIMED} --threshold 1.1"
    return finding("2.18.4", "3.0.0", 2, 1, 2, **{"check": check} | fields)


def text(workspace, name):
    page = (workspace.html / "releases" / f"{name}.html").read_text().partition("<main>")[2]
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", page)).split())


def feed(workspace):
    root = ElementTree.parse(workspace.html / "feed.xml").getroot()
    return root, root.findall("entry", ATOM)


def test_a_finding_has_a_plain_title_its_fate_a_script_and_the_command_that_explains_it(workspace):
    findings.add(workspace.findings, [zarr_3()])
    build_pages(workspace)
    page = text(workspace, "zarr-3.0.0")
    assert f"What got worse 2.0{X} slower still stands Read four elements of a small array" in page
    assert f"From before this change to 2025-04, later changes included: 2.0{X} slower." in page
    assert f"chunkmark explain 2025-01-01 2025-01-01+zarr==3.0.0 --bench {TIMED} --network plain" in page
    assert "No explanation is stored" in page
    assert '"zarr==3.0.0"' in page
    assert "3.0.0 by 2025-02 1 worse Regressions: 1 still stands. Read four" in text(workspace, "index")
    assert "No change has been traced to this release" in text(workspace, "zarr-3.0.2")


def test_a_stored_explanation_is_shown_as_text(workspace):
    requests = {"before": "1 GET", "after": "2 GETs", "changes": ["<b>c/0</b>: 1 GET -> 2 GETs"]}
    functions = [
        {"name": "sleep", "file": "asyncio/tasks.py", "before": 1, "after": 9000},
        {"name": "relocated", "file": "zarr/old.py", "before": 5000, "after": 0},
        {"name": "relocated", "file": "zarr/new.py", "before": 0, "after": 5000},
        {"name": "<lambda>", "file": "zarr/a.py", "before": 20, "after": 4000},
    ]
    findings.add(workspace.findings, [zarr_3(explanation={"requests": requests, "functions": functions})])
    build_pages(workspace)
    page = text(workspace, "zarr-3.0.0")
    assert "Requests: 1 GET → 2 GETs. <b>c/0</b>: 1 GET -> 2 GETs" in page
    assert "<lambda> zarr/a.py 20 4,000" in page
    gist = "Why: 1 GET → 2 GETs; calls of <lambda> 20 → 4,000"  # not asyncio's, though it moved more
    assert gist in page
    assert gist in feed(workspace)[1][0].findtext("summary", namespaces=ATOM)
    assert "No explanation is stored" not in page


def test_a_finding_under_a_network_that_has_no_history_is_shown_once(workspace):
    elsewhere = {"network": "region", "uses_server": True}
    load = "xarray_workflow.Load.time_load('small', 's3fs')"
    findings.add(workspace.findings, [zarr_3(), zarr_3(**elsewhere), zarr_3(label=load, **elsewhere)])
    build_pages(workspace)
    page = text(workspace, "zarr-3.0.0")
    assert "zarr 3.0.0 2 worse" in page
    assert re.search("Read every variable .*? Not checked in any later release. .*? network region", page)


def test_what_still_stands_is_listed_first_if_a_mended_failure_would_bury_it(workspace):
    findings.add(workspace.findings, [zarr_3()])
    build_pages(workspace)
    assert "What still stands" not in text(workspace, "zarr-3.0.0")
    gone = {"zarr": "3.2.0", "date": "2026-01-02", "stands": False}
    discoveries.add(
        workspace.results,
        discovery("2025-01+zarr==2.18.7", "2025-01+zarr==3.0.0", metric="error", latest=gone),
    )
    build_pages(workspace)
    listed = f"What still stands 2.0{X} slower Read four elements of a small array What broke"
    assert listed in text(workspace, "zarr-3.0.0")


def test_a_title_that_fits_several_benchmarks_says_which_is_meant(workspace):
    label = "xarray_workflow.Open.time_open_unconsolidated('small', 'local')"
    findings.add(workspace.findings, [zarr_3(), zarr_3(label=label)])
    build_pages(workspace)
    assert re.findall("case: [a-z ]*?ed", text(workspace, "zarr-3.0.0")) == ["case: open unconsolidated"]
    assert text(workspace, "zarr-3.0.0").count("case:") == 1


def test_a_release_between_snapshots_is_filed_under_the_next_one_with_what_began_to_fail_there(workspace):
    facts = {"sitting": "one", "rounds": 2, "rounds_planned": 2, "cpu": "c", "cores": 2}
    facts |= {"latency_ms": 30, "bandwidth_mbps": None}
    failed = Outcome("failed", message="it crashes")
    for month, outcome in enumerate([Outcome.of([1], 1), failed, failed], 1):
        lock = lock_file.read(CHECKOUT / f"envs/2025-{month:02}-01.txt")
        ResultsFolder(workspace.results).save(lock, "box", Network(), [(WORKLOADS[OTHER], outcome, facts)])
    findings.add(workspace.findings, [zarr_3()])
    discoveries.add(workspace.results, discovery("2025-01+zarr==2.18.6", "2025-01+zarr==2.18.7"))
    build_pages(workspace)
    page = text(workspace, "zarr-3.0.0")
    assert "in the snapshot of 2025-02, which has zarr 3.0.2. Compare 2025-02 with 2025-01" in page
    assert f"began to fail, through any of its releases: {OTHER}" in page
    assert "began to fail" not in text(workspace, "zarr-3.0.4")
    assert "No snapshot has this release" in text(workspace, "zarr-2.18.7")  # zarr 3.0.2 lacks this backport
    months = text(workspace, "months")
    assert "2025-02 Release Changes For example zarr 3.0.0 1 worse" in months
    assert "2.18.7" not in months
    assert 'id="2025-02-01"' in (workspace.html / "releases/months.html").read_text()  # asv's site links here


def changes_of(values, *found):
    (history,) = histories(cells(TIMED, values), cells(OTHER, [1, 1, 1, 3, 3, 3]))
    dated = dating.date_findings(found, RELEASES, BENCHMARKS)
    return history, changes.of_history(history, [history], dated, RELEASES)


@pytest.mark.parametrize(
    ("values", "remedy", "state", "words"),
    [
        ([1, 1, 1, 2, 2, 2], None, "stands", f"2025-06, later changes included: 2.0{X} slower"),
        ([1, 1, 1, 2, 2, 2, 1, 1, 1], None, "undone", "by 2025-07"),
        ([1, 1, 1, 2], None, "unknown", "Not checked"),
        ([1, 1, 1], None, "unknown", "Not checked"),
        ([1, 1, 1], {"undone_in": "3.6.0", "newest_tried": "3.7.0"}, "undone", "3.6.0"),
        ([1, 1, 1], {"undone_in": None, "newest_tried": "3.7.0"}, "stands", "3.7.0 still had it"),
    ],
)
def test_a_finding_stands_only_if_something_later_showed_it(values, remedy, state, words):
    found = finding("3.3.0", "3.4.0", 2, 3, 4, remedy=remedy and remedy | {"pin": None, "text": ""})
    (change,) = [one for one in changes_of(values, found)[1] if one.finding]
    standing = from_findings.standing(change, found)
    assert (standing.state, words in standing.text) == (state, True), standing


def test_a_point_names_its_culprit_and_gives_another_workloads_only_as_a_hint():
    found = finding("3.3.0", "3.4.0", 2, 3, 4)
    causes = PointCauses(*changes_of([1, 1, 1, "failed", 2, 2, 2], found))
    (cause,) = causes.at(TIMED, date(2025, 5, 1))  # the first point after the failed month
    assert (cause.text, cause.address) == (f"zarr 3.4.0 (2.0{X} slower).", addresses.finding(found))
    assert not causes.at(TIMED, date(2025, 6, 1))
    (hint,) = causes.at(OTHER, date(2025, 4, 1))
    assert hint.address is None
    assert re.fullmatch("Not confirmed: .* for other workloads, metrics or machines: zarr 3.4.0.", hint.text)


@pytest.mark.parametrize(
    ("latest", "words"),
    [
        (None, "more calls Reading all values Not checked in any later release."),
        (
            {"stands": True},
            "still stands Reading all values It still showed in the newest releases of 2026-01-02",
        ),
        ({"stands": False}, "undone Reading all values It no longer showed"),
    ],
)
def test_a_discovery_says_whether_it_was_checked_again(workspace, latest, words):
    discoveries.add(
        workspace.results, discovery(latest=latest and latest | {"zarr": "3.2.0", "date": "2026-01-02"})
    )
    build_pages(workspace)
    page = text(workspace, "zarr-3.1.1")
    assert words in page
    assert "No culprit was confirmed" in page
    assert "40 of 50 could be compared" in page


def test_regressions_that_nobody_checked_are_counted_apart_from_those_that_stand(workspace):
    one = discovery()
    checks = {"Gone": {"stands": False}, "Unchecked": None, "Still there": {"stands": True}}
    changes = [
        discovery(title=title, latest=check and check | {"zarr": "3.2.0", "date": "2026-01-02"}).changes[0]
        for title, check in checks.items()
    ]
    discoveries.add(workspace.results, one.model_copy(update={"changes": changes}))
    discoveries.add(workspace.results, discovery("2025-08+zarr==3.1.1", "2025-08+zarr==99.0"))
    build_pages(workspace)
    fates = "Regressions: 1 still stands, 1 undone, 1 not known to stand or be undone."
    page = text(workspace, "zarr-3.1.1")
    assert fates in page
    assert fates in text(workspace, "index")
    assert re.findall("Still there|Unchecked|Gone", page)[0] == "Still there"
    assert "Unchecked Not checked in any later release." in page
    assert "No later release is on record." in text(workspace, "zarr-99.0")
    assert "chunkmark explain 2025-08+zarr==3.1.0 2025-08+zarr==3.1.1 --script probe.py" in page


def test_a_script_pins_the_named_release_and_lets_its_dependencies_rise(workspace):
    discoveries.add(workspace.results, discovery())
    build_pages(workspace)
    page = (workspace.html / "releases/zarr-3.1.1.html").read_text()
    script = html.unescape(re.search(r'(?s)<pre class="script"[^>]*>(.*?)</pre>', page)[1])
    compile(script, "reproducer", "exec")
    header = tomllib.loads(re.sub("(?m)^# ", "", script.split("# ///")[1].removeprefix(" script")))
    assert header["dependencies"][:2] == ["zarr==3.1.1", "numcodecs>=0.16.1"]
    assert header["tool"]["uv"] == {"resolution": "lowest-direct"}


def test_what_no_release_did_is_listed_apart_and_a_private_stack_is_left_out(workspace):
    commit = finding("3.0.6", "a" * 40, 3, 4, "2025-04-01+git:https://example.org/zarr@main", follows="3.0.6")
    findings.add(workspace.findings, [commit])
    discoveries.add(workspace.results, discovery("2025-01", "2025-02", title="In a month"))
    discoveries.add(workspace.results, discovery("2025-01", "dir:/home/secret", title="In a tree"))
    discoveries.add(
        workspace.results, discovery("2025-02", "2025-03", probe={"operation": "from the future"})
    )
    build_pages(workspace)
    page = text(workspace, "other")
    assert ("→ aaaaaaaa" in page, "In a month" in page, "secret" in page) == (True, True, False)
    assert "3 that name no release" in text(workspace, "index")
    back = PackageChange(package="zarr", before="3.0.0", after="2.18.7")
    assert addresses.blamed_releases([back]) == []
    assert addresses.release_page("../a b", Version("1+x")).count("/") == 1


def test_the_feed_is_atom_with_stored_dates_and_ids_that_outlive_a_new_measurement(workspace):
    build_pages(workspace)
    assert not (workspace.html / "feed.xml").exists()
    assert "feed.xml" not in (workspace.html / "releases/index.html").read_text()

    findings.add(workspace.findings, [zarr_3(found="2025-05-06")])
    discoveries.add(workspace.results, discovery(found="2025-09-09", metric="error", message=HOSTILE))
    discoveries.add(workspace.results, discovery("2025-01", "2025-02", title="Of no known day"))
    build_pages(workspace)
    root, entries = feed(workspace)
    for node in (root, *entries):
        assert [len(node.findall(tag, ATOM)) for tag in ("id", "title", "updated")] == [1, 1, 1]
    assert root.findtext("author/name", namespaces=ATOM)
    days = [node.findtext("updated", namespaces=ATOM) for node in (root, *entries)]
    assert days == ["2025-09-09T00:00:00Z", "2025-09-09T00:00:00Z", "2025-05-06T00:00:00Z"]
    assert "<script>alert(1)</script> &" in entries[0].findtext("summary", namespaces=ATOM)
    assert "<script>alert" not in (workspace.html / "releases/zarr-3.1.1.html").read_text()
    for entry in entries:
        page, _, anchor = entry.find("link", ATOM).get("href").partition("#")
        assert f'id="{anchor}"' in (workspace.html / page).read_text()
    ids = [node.findtext("id", namespaces=ATOM) for node in entries]
    assert (
        ids[1] == "urn:uuid:910aefaf-1545-5d7c-bcab-d03eda4dd5a4"
    )  # subscribers would get every entry again if this changed

    findings.add(workspace.findings, [zarr_3(found="2025-07-07", values=[1, 3], cpu="other")])
    culprits = [{"package": "zarr", "from": "3.1.0", "to": "3.1.1"}]
    discoveries.add(workspace.results, discovery(found="2025-10-10", metric="error", culprits=culprits))
    build_pages(workspace)
    assert [node.findtext("id", namespaces=ATOM) for node in feed(workspace)[1]] == ids


def written(zarr, numcodecs, case, outcome):
    writer = Participant(f"zarr=={zarr}", f"zarr=={zarr}", {"zarr": zarr, "numcodecs": numcodecs})
    reader = Participant("tensorstore", "tensorstore@2026-01-01", {"tensorstore": "0.1.80"})
    return PairRun(date(2026, 1, 1), writer, reader, {parse(case): outcome})


def test_a_conformance_fault_is_the_releases_only_if_its_known_cause_starts_there():
    def entries(*outcomes, versions):
        runs = [
            written(*pair, "v2-float32-2d-order_f", one) for pair, one in zip(versions, outcomes, strict=True)
        ]
        return [(str(one.releases[0]), one.kind, *one.standing) for one in from_conformance.writing(runs)]

    passed, wrong = (
        CaseOutcome("pass", "read"),
        CaseOutcome("wrong", "read", "at (0, 1): expected 1, read 2", "writer"),
    )
    around_3 = [("2.18.7", "0.14.1"), ("3.0.0", "0.14.1"), ("3.0.1", "0.15.0")]
    assert entries(passed, wrong, passed, versions=around_3) == [
        ("zarr 3.0.0", "broke", "undone", "The fault last shows with zarr 3.0.0, and no longer with 3.0.1."),
        (
            "zarr 3.0.1",
            "fixed",
            "stands",
            "The fault does not show again up to zarr 3.0.1, the newest tried.",
        ),
    ]
    unsupported = CaseOutcome("unsupported", "write")
    assert entries(unsupported, wrong, versions=around_3[:2])[0][:2] == ("zarr 3.0.0", "faulty")
    ((release, kind, state, _),) = entries(passed, wrong, versions=[("3.4.0", "0.16.5"), ("3.4.1", "0.17.0")])
    assert (release, kind, state) == ("zarr 3.4.1", "beside", "stands")
