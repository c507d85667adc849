"""The dashboard of other workspaces: empty, or with one snapshot, a second machine or hostile text."""

import csv
import shlex
import shutil

import pytest
from browser import PHONE
from conftest import CHECKOUT, contents
from made_up import BENCHMARKS, TIMED, finding, record

from chunkmark.errors import ChunkmarkError
from chunkmark.model.network import Network
from chunkmark.model.workload import workloads_of
from chunkmark.results import findings
from chunkmark.results.timings import ResultsFolder
from chunkmark.site import addresses
from chunkmark.site.build import build, build_pages
from chunkmark.site.selection import Shown
from chunkmark.workspace import Workspace

pytest_plugins = ["browser"]

S3FS, OBSTORE = (f"xarray_workflow.Load.time_load('small', '{store}')" for store in ("s3fs", "obstore"))
HOSTILE = "=1+1 </script><img src=x onerror=console.error(1)> {{ 7 * 7 }}"
ODD = BENCHMARKS[TIMED] | {"name": "odd.Odd.time_it", "params": [[repr(HOSTILE)]], "param_names": ["p"]}


@pytest.fixture
def workspace(tmp_path):
    ResultsFolder(tmp_path / "results").save_benchmarks([*BENCHMARKS.values(), ODD])
    return Workspace(tmp_path)


def view(browser, name):
    browser.run("location.hash = arguments[0]", name)
    browser.one(f"[data-view={name.partition('?')[0]}]:not([hidden])")
    browser.settle()
    assert not browser.scrolls_sideways(), name
    return browser.texts("main")[0]


def test_an_empty_workspace_says_how_to_begin(tmp_path, browser):
    browser.open(build(Workspace(tmp_path)), size=PHONE)
    assert "Nothing is recorded" in browser.texts("main")[0]
    assert not browser.scrolls_sideways()
    browser.one('a[href="conformance.html"]').click()
    browser.wait(lambda: browser.texts("[aria-current]") == ["Conformance"])


def test_the_headline_gives_defaults_and_tuned_with_each_months_settings(workspace, browser):
    tuned = "tuned.Load.time_tuned('small', '{}')".format
    record(workspace, S3FS, [8, 8, 8, 8])
    record(workspace, tuned("s3fs"), [4, 4, 4, 4])
    record(workspace, tuned("obstore"), [1, 1], start=3)
    build_pages(workspace)
    browser.open(workspace.html / "index.html", size=PHONE)
    times = "\N{MULTIPLICATION SIGN}"
    assert browser.texts(".step th") == ["s3fs", "tuned, s3"]
    assert f"then and now, on S3: load, 4.0{times} faster." in view(browser, "overview")
    assert browser.texts(".winners summary") == [
        "tuned, s3: obstore in 2025-04. Against s3fs with defaults, in 2025-03 to 2025-04: "
        f"8.0{times} faster."
    ]
    browser.one(".winners summary").click()
    assert browser.texts(".winners li") == ["2025-01 to 2025-02: s3fs", "2025-03 to 2025-04: obstore"]
    assert len(browser.all(".step .mark-line path")) == 2


@pytest.mark.parametrize(
    ("sitting", "reference", "is_warned"),
    [("two", 0.001, True), ("two", 0.0019, False), ("two", None, False), ("one", 0.001, False)],
)
def test_a_chart_warns_if_the_machine_was_faster_in_the_run_of_one_line(
    workspace, sitting, reference, is_warned
):
    record(workspace, S3FS, [8, 8], reference=0.002)
    record(workspace, "tuned.Load.time_tuned('small', 's3fs')", [4, 4], sitting=sitting, reference=reference)
    build_pages(workspace)
    page = (workspace.html / "index.html").read_text()
    assert ("The machine was" in page) == is_warned
    assert ("The machine was 2.0\N{MULTIPLICATION SIGN} slower for some of these lines" in page) == is_warned


def test_a_single_snapshot_shows_its_times_and_claims_no_trend(workspace, browser):
    record(workspace, S3FS, [0.5])
    build_pages(workspace)
    browser.open(workspace.html / "index.html")
    assert browser.texts(".step tr") == ["s3fs 500 ms"]
    assert len(browser.all(".mark-symbol path")) == 1
    assert "no trend yet" in browser.texts(".lede")[0]
    assert "None. Gains None." in view(browser, "changes")
    assert "1 of 1 workloads" in view(browser, "workloads")
    assert "Only one snapshot" in view(browser, "compare")
    assert "chunkmark run" in view(browser, "settings")


def test_machines_runs_and_hardware_are_kept_apart(workspace, browser):
    record(workspace, S3FS, [1.0, 1.0, 1.0, 2.0], machine="reference")
    record(workspace, S3FS, [4.0, 4.0], machine="github", cpu="slow")
    record(workspace, S3FS, [40.0], start=3, machine="github", cpu="slow", sitting="two")
    record(workspace, OBSTORE, [1.0, 1.0], machine="github", cpu="fast", sitting="three")
    findings.add(workspace.results, [finding("3.4.2", "99.0", 3, "2026-12-01", "2026-12-26")])
    build_pages(workspace)
    browser.open(workspace.html / "index.html", "#compare?from=2025-01&to=2025-03")
    assert browser.texts(".sides tbody td") == ["1 s", "1 s", "no change"]

    with browser.leaving():
        browser.one(".choices a:not([aria-current])").click()
    assert browser.texts(".choices [aria-current]") == ["github"]
    assert browser.texts(".sides tbody td") == [
        "4 s",
        "40 s",
        "different runs",
        "1 s",
        "not measured",
        "",
    ]
    view(browser, "workloads")
    kinds = [link.get_attribute("class") for link in browser.all(".heat td a")]
    assert kinds == ["shade0", "shade0", "apart", "shade0", "shade0", "absent"]
    assert "No advice: different hardware" in view(browser, "settings")
    assert "Regressions that still stand None." in view(browser, "changes")
    browser.one(".elsewhere summary").click()
    (elsewhere,) = browser.texts(".elsewhere .change")
    assert "confirmed elsewhere" in elsewhere
    assert "zarr 3.4.2 → 99.0, in no snapshot yet, found 2026-12-26" in elsewhere
    assert "different hardware" in view(browser, "overview")
    assert browser.texts(".step td b") == ["no change", "no change"]
    assert len(browser.all(".mark-line path")) == 3


@pytest.mark.parametrize("network", ["plain", "region", "internet"])
def test_a_local_change_that_was_blamed_under_two_networks_is_shown_once(workspace, network):
    record(workspace, TIMED, [1.0, 2.0], network=Network.named(network))
    again = {"network": "region", "latency_ms": 1, "uses_server": False, "found": "2025-03-01"}
    first = finding("3.0.0", "3.0.2", 2, 1, 2, uses_server=False)
    findings.add(workspace.results, [first, finding("3.0.0", "3.0.2", 2.1, 1, 2, **again)])
    shutil.copytree(CHECKOUT / "envs", workspace.root / "envs")
    (shown,) = Shown(workspace, print, include_own=False).histories
    assert [dated.finding.ratio for dated in shown.findings] == [2.1]


def test_names_and_messages_stay_text(workspace, browser):
    (odd,) = workloads_of([ODD])
    record(workspace, odd, [1.0, 3.0, HOSTILE], machine="<b>my box", cpu=HOSTILE)
    hostile = finding(
        HOSTILE,
        "3.0.0",
        3,
        1,
        2,
        workload=odd.label,
        check=shlex.quote(HOSTILE),
        shared=True,
        benchmark=odd.name,
        cpu=HOSTILE,
    )
    findings.add(workspace.results, [hostile])
    build_pages(workspace)
    browser.open(workspace.html / "index.html", size=PHONE)
    assert browser.texts(".machine b") == ["<b>my box"]
    for name in ("overview", "changes", "compare", "workloads"):
        assert HOSTILE in view(browser, name).replace("Machine <b>my box: 2 cores of " + HOSTILE, "")
    assert not browser.all("img")
    with browser.leaving():
        browser.one(".heat .failed").click()
    browser.one(".chart.drawn")
    assert (browser.texts("h1"), browser.texts(".message")) == ([odd.label], [HOSTILE])
    assert not browser.all("img") and not browser.scrolls_sideways()
    assert browser.one("a[download]").get_attribute("href") == (workspace.html / "results.csv").as_uri()
    with (workspace.html / "results.csv").open(newline="") as file:
        *_, last = csv.DictReader(file)
    assert last["message"] == last["cpu"] == f"'{HOSTILE}"


def test_publishing_again_drops_old_pages_and_a_corrupt_file_leaves_the_last_ones(workspace):
    record(workspace, TIMED, [1.0])
    record(workspace, TIMED, [1.0], machine="gone")
    build_pages(workspace)
    shutil.rmtree(workspace.results / "gone")
    build_pages(workspace)
    pages = {path.relative_to(workspace.html / "machines") for path in workspace.html.glob("machines/*/*")}
    assert set(map(str, pages)) == {"box/index.html", "box/table.js", f"box/{addresses.workload_page(TIMED)}"}
    before = contents(workspace.html)
    (workspace.results / "findings.jsonl").write_text("{")
    with pytest.raises(ChunkmarkError, match=r"findings\.jsonl is corrupt"):
        build(workspace)
    assert contents(workspace.html) == before
