"""Compare, the steps in counts, and moving among the views, in a browser."""

import shutil

import pytest
from browser import DESKTOP, PHONE
from conftest import CHECKOUT
from made_up import BENCHMARKS, TIMED, WORKLOADS, day, finding, record, record_counts

from chunkmark.conformance import page as conformance_page
from chunkmark.results import findings
from chunkmark.results.timings import ResultsFolder
from chunkmark.site import addresses, changes
from chunkmark.site.build import build_pages
from chunkmark.site.point_causes import PointCauses
from chunkmark.site.selection import Shown
from chunkmark.workspace import Workspace

pytest_plugins = ["browser"]

X = "\N{MULTIPLICATION SIGN}"
BROKEN, MENDED, NOISY = (f"indexing.Read.time_read('{kind}')" for kind in ("mask", "slice", "scalar"))
FULL = "xarray_workflow.Load.time_load('full', 'local')"
STEADY = [label for label in WORKLOADS if label.startswith("sharding.")][:30]
COUNTS = {
    "calls": [1000, 1004, 1000, 1100, 1100, 1103, 1100, 1100],
    "instructions": [2e9] * 3 + [1e9] * 5,
    "memory": [1e6] * 3 + [3e6] * 5,
    "requests": [0] * 8,
    "traffic": [0] * 8,
}


def workspace_at(folder):
    shutil.copytree(CHECKOUT / "envs", folder / "envs")
    ResultsFolder(folder / "results").save_benchmarks(BENCHMARKS.values())
    return Workspace(folder)


@pytest.fixture(scope="module")
def html(tmp_path_factory):
    """The machine `box` has 2025-01 to 2025-08, and `other` has one workload from 2025-05 on."""
    workspace = workspace_at(tmp_path_factory.mktemp("views"))
    record(workspace, TIMED, [1.0] * 8)
    record(workspace, TIMED, [1.0] * 2, start=5, machine="other")
    record(workspace, BROKEN, [1.0] * 7 + ["ValueError: no more"])
    record(workspace, MENDED, ["KeyError: once"] + [1.0] * 7)
    record(workspace, NOISY, [1.0, 2.0, 1.0, 2.0, 1.0, 2.0, 1.0, 2.5])
    record(workspace, FULL, [1.0] * 4 + [3.0] * 4)
    for label in STEADY:
        record(workspace, label, [1.0])
    for metric, values in COUNTS.items():
        record_counts(workspace, TIMED, metric, values)
    build_pages(workspace)
    conformance_page.build(workspace)
    return workspace.html


def page(html, label):
    return html / "machines/box" / addresses.workload_page(label)


def menu(browser, view):
    browser.one(f'.masthead nav a[href*="#{view}"]').click()
    browser.one(f"[data-view={view}]:not([hidden])")
    browser.settle()


def test_compare_leads_with_failures_and_gives_every_figure_and_command(html, browser):
    browser.open(html / "index.html", "#compare?from=2025-01&to=2025-08")
    assert browser.texts(".sides tbody tr:not(.check)")[:5] == [
        f"{BROKEN} 1 s failed now fails",
        f"{FULL} 1 s 3 s 3.0{X} slower",
        f"{MENDED} failed 1 s works again",
        f"{NOISY} 1 s 2.5 s 2.5{X} slower within its noise of 22.6{X}",
        f"{TIMED} 1 s 1 s no change",
    ]
    assert browser.texts("[role=status]") == [
        "1 now failing, 1 worse, 0 better, 1 working again, 2 within noise, 30 not comparable."
    ]
    assert browser.texts(".check .message") == ["ValueError: no more"]
    for button in browser.all(".sides button")[:2]:
        button.click()
    assert browser.texts(".check") == [
        "chunkmark compare 2025-01 2025-08 --size full "
        "--bench '^xarray_workflow.Load.time_load..full....local..$' --network plain"
    ]


@pytest.mark.parametrize(
    ("written", "month", "notice"),
    [
        ("2025-02-01", "2025-02", None),
        ("2025/2", "2025-02", None),
        ("2024-06", "2025-01", "in 2024-06, so the nearest, 2025-01, is shown."),
        ("2025-02-20", "2025-03", "in 2025-02-20, so the nearest, 2025-03, is shown."),
    ],
)
def test_a_month_is_understood_or_its_replacement_is_announced(html, browser, written, month, notice):
    for file, fragment in (
        (html / "index.html", f"#compare?to={written}"),
        (page(html, TIMED), f"#{written}"),
    ):
        browser.open(file, fragment)
        assert browser.all("select.months")[-1].get_property("value") == month
        assert [text.endswith(notice) for text in browser.texts(".notice")] == ([True] if notice else [])


def test_nothing_else_in_an_address_is_replaced_silently(html, browser):
    for file, fragment, notice in [
        (html / "index.html", "#nowhere", 'There is no view "nowhere"'),
        (html / "index.html", "#overview?size=small", 'no size "small", so full is shown'),
        (html / "index.html", "#changes?part=elsewhere", 'nothing under "elsewhere"'),
        (html / "index.html", "#workloads?store=gcs", 'the store "gcs", so that filter is off'),
        (page(html, FULL), "#2025-13", '"2025-13" is not a month such as 2025-02, so 2025-08 is shown.'),
        (page(html, FULL), "#?metric=calls", 'no metric "calls"'),
    ]:
        assert notice in browser.open(file, fragment).texts(".notice")[0]


def test_the_metric_and_month_are_in_the_address_and_go_along_to_another_machine(html, browser):
    browser.open(page(html, TIMED), "#2025-04")
    assert browser.texts(".metrics a") == ["Time", "Calls", "Instructions", "Memory", "Requests", "Traffic"]
    for metric in COUNTS:
        browser.one(f"[data-choice={metric}]").click()
        browser.one(f"[data-metric={metric}]:not([hidden]) .drawn")
        assert browser.driver.current_url.endswith(f"#2025-04?metric={metric}")
    browser.one("[data-choice=memory]").click()
    browser.wait(lambda: browser.texts(".result") == [f"3 MB 3.0{X} more memory than in 2025-03"])
    with browser.leaving():
        browser.one(".machine .choices a:not([aria-current])").click()
    assert browser.texts(".metrics [aria-current]") == ["Memory"]
    assert "in 2025-04, so the nearest, 2025-05, is shown" in browser.texts(".notice")[0]


def test_changes_lists_steps_in_counts_and_back_keeps_the_open_group(html, each_browser):
    browser = each_browser.open(html / "index.html", "#changes")
    browser.one(".other-metrics summary").click()
    steps = [f"3.0{X} more memory {TIMED}", f"10% more calls {TIMED}"]
    assert browser.texts(".count-steps li") == steps
    assert browser.texts(".other-metrics summary")[1].startswith(
        f"2025-04: 1 step, 2.0{X} fewer instructions"
    )
    with browser.leaving():
        browser.all(".count-steps a")[1].click()
    (command,) = browser.texts(".command")
    assert command.startswith("chunkmark blame 2025-03..2025-04 ") and command.endswith(" --metric calls")
    browser.driver.back()
    browser.wait(lambda: browser.texts(".count-steps li") == steps, "the open group")
    browser.driver.refresh()
    browser.wait(lambda: browser.texts(".count-steps li") == steps, "the open group after a reload")


def test_a_step_in_a_count_is_explained_by_a_finding_that_measured_it_and_tiny_memory_has_none(tmp_path):
    workspace = workspace_at(tmp_path)
    record(workspace, TIMED, [1.0, 2.0, 2.0])
    for metric, values in {"calls": [10, 30, 30], "requests": [4, 8, 8], "memory": [2e3, 9e3, 9e3]}.items():
        record_counts(workspace, TIMED, metric, values)
    findings.add(workspace.results, [finding("2.18.4", "3.0.0", 2, 1, 2, counts={"calls": [10, 30]})])
    (shown,) = Shown(workspace, print, include_own=False).histories
    found = changes.of_history(shown.history, [shown.history], shown.findings, shown.releases)
    assert [(one.metric, bool(one.finding)) for one in found] == [("time", True), ("requests", False)]
    (cause,) = PointCauses(shown.history, found).at(TIMED, day(2), "calls")
    assert cause.text == f"zarr 3.0.0 (3.0{X} more calls)."


def test_the_menu_keeps_the_search_and_the_months(html, each_browser):
    browser = each_browser.open(html / "index.html", "#compare?from=2025-03&q=mask&store=memory")
    menu(browser, "changes")
    menu(browser, "workloads")
    assert browser.texts(".heat [data-label]") == ["Read.time_read('mask')"]
    assert browser.texts(".masthead [aria-current]") == ["Workloads"]
    menu(browser, "compare")
    assert browser.driver.current_url.endswith("#compare?from=2025-03&q=mask&store=memory")
    with browser.leaving():
        browser.one(".sides a").click()
    browser.one(".chart.drawn")
    with browser.leaving():
        browser.one('.masthead nav a[href*="#workloads"]').click()
    assert browser.texts(".heat [data-label]") == ["Read.time_read('mask')"]


def test_the_menu_keeps_the_search_by_way_of_pages_that_have_none(html, each_browser):
    asked = "#compare?from=2025-03&q=mask&store=memory"
    browser = each_browser.open(html / "index.html", asked)
    for target in ("releases/index.html", "conformance.html", "#changes"):
        with browser.leaving():
            browser.one(f'.masthead nav a[href$="{target}"]').click()
    menu(browser, "compare")
    assert browser.driver.current_url.endswith(asked)

    browser.open(html / "releases/index.html")  # an address that the reader types starts afresh
    assert browser.all('.masthead nav a[href$="#compare"]')


def test_back_returns_to_the_same_row(html, each_browser):
    browser = each_browser.open(html / "index.html", "#workloads", size=PHONE)
    browser.run("scrollTo(0, 900)")
    with browser.leaving():
        browser.run("document.querySelector('.heat td a').click()")
    browser.one(".chart.drawn")
    browser.driver.back()
    browser.wait(lambda: browser.all(".heat td") and browser.run("return scrollY") == 900, "the same place")


@pytest.mark.parametrize("size", [PHONE, DESKTOP], ids=["phone", "desktop"])
def test_headings_stay_in_sight(html, browser, size):
    top = "return document.querySelector(arguments[0]).getBoundingClientRect().top"
    for view, heading in (("workloads", ".heat thead"), ("compare", ".sides thead")):
        browser.open(html / "index.html", f"#{view}", size=(size[0], 400))
        browser.run("scrollTo(0, arguments[0])", browser.run(top, heading) + 300)
        assert browser.run(top, heading) == pytest.approx(0, abs=2), view
        assert not browser.scrolls_sideways()
