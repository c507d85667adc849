"""The dashboard of the recorded history, in a real browser."""

import csv
import json
import re
import shutil
from collections import Counter
from urllib.parse import parse_qs, unquote, urldefrag, urljoin, urlsplit

import pytest
from browser import DESKTOP, PHONE, served
from conftest import CHECKOUT
from selenium.webdriver.common.keys import Keys
from selenium.webdriver.support.select import Select

from chunkmark.site import addresses
from chunkmark.site.build import build
from chunkmark.workspace import Workspace

pytest_plugins = ["browser"]

VIEWS = ("overview", "changes", "workloads", "compare", "settings")
PAGES = "machines/reference"
TREE = "xarray_workflow.TreeOpen.time_tree('local')"
X = "\N{MULTIPLICATION SIGN}"


@pytest.fixture(scope="module")
def html(tmp_path_factory):
    """Of the reference machine, with the findings up to its last month, whatever the nightly has added."""
    root = tmp_path_factory.mktemp("a history")
    shutil.copytree(CHECKOUT / "envs", root / "envs")
    shutil.copytree(CHECKOUT / "results/reference", root / "results/reference")
    shutil.copy(CHECKOUT / "results/benchmarks.json", root / "results")
    lines = (CHECKOUT / "results/findings.jsonl").read_text().splitlines(keepends=True)
    kept = (line for line in lines if json.loads(line).get("after", "") <= "2026-12-01")
    (root / "results/findings.jsonl").write_text("".join(kept))
    return build(Workspace(root)).parent


def go(browser, view):
    browser.one(f'.masthead nav a[href*="#{view}"]').click()
    browser.wait(lambda: browser.all(f"[data-view={view}]:not([hidden])"), view)
    browser.settle()


def test_the_headline_draws_and_agrees_with_the_readme(html, browser):
    browser.open(html / "index.html")
    assert browser.texts(".step h2") == ["Open, 1 GB", "Load, 1 GB", "Write, 1 GB"]
    readme = re.findall(
        r"(?m)^\| (?:open|load|write) \| (\w+) \|.*?\|.*?\| (.*?) \|", (CHECKOUT / "README.md").read_text()
    )
    factors = [(store, "no change" if factor == f"1.0{X}" else factor) for store, factor in readme]
    assert list(zip(browser.texts(".step th"), browser.texts(".step td b"), strict=True)) == factors
    assert len(factors) == 9
    assert (
        "own first months, 5 got slower and 1 faster, and 3 stayed within 20%." in browser.texts(".lede")[0]
    )
    assert browser.texts(".since") == ["since 2025-05"] * 3
    assert browser.texts(".clients")[1] == f"obstore against s3fs, both in 2026-10 to 2026-12: 2.1{X} faster."
    assert "2 cores of AMD EPYC. S3 is MinIO with network region." in browser.texts(".machine")[0]
    load = browser.all(".step .chart")[1]
    assert len(load.find_elements("css selector", ".mark-line path")) == 5  # three stores and two floors
    assert len(load.find_elements("css selector", ".mark-area path")) == 5
    assert "zarr 3" in load.text

    browser.one('a[href="#overview?size=small"]').click()
    browser.wait(lambda: "Load, 64 MB" in browser.texts(".step h2"))
    browser.settle()
    assert len(browser.texts(".chart.drawn svg")) == 3


def test_the_first_load_is_under_2_mb_and_the_pages_work_under_a_sub_path(html, browser):
    with served(html.parent) as site:
        browser.open(f"{site}html/index.html")
        loaded = dict(
            browser.run("return performance.getEntries().map((one) => [one.name, one.decodedBodySize])")
        )
        assert 1e6 < sum(filter(None, loaded.values())) < 2e6
        assert not any("table.js" in name for name in loaded)
        go(browser, "workloads")
        with browser.leaving():
            browser.one(".heat td a").click()
        browser.one(".chart.drawn")
        with browser.leaving():
            browser.one('.masthead nav a[href$="#settings"]').click()
        assert browser.texts("h1") == ["What should I set today?"]
        assert browser.driver.current_url == f"{site}html/{PAGES}/index.html#settings"


def test_a_point_names_its_culprit_and_leads_to_it_by_click_or_tap(html, each_browser):
    browser = each_browser
    point = '.step:nth-child(2) .mark-symbol [aria-label*="{}, s3fs"]'.format
    browser.open(html / "index.html")
    browser.pointer().move_to_element(browser.one(point("2026-04"))).perform()
    (tooltip,) = browser.wait(lambda: browser.texts("#vg-tooltip-element.visible"), "the tooltip")
    assert "Cause: s3fs 2026.3.0" in tooltip
    assert "zarr" not in tooltip
    with browser.leaving():
        browser.pointer().click().perform()
    assert browser.texts("h1") == ["s3fs 2026.3.0"]
    assert browser.texts(":target h3")[0].startswith("Read every variable of an opened dataset")
    with browser.leaving():
        browser.one(':target a[href*="machines/"]').click()
    assert browser.texts(".cause")[0].startswith("Cause: s3fs 2026.3.0")

    browser.open(html / "index.html", size=PHONE)
    with browser.leaving():
        browser.tap(browser.one(point("2026-04")))
    assert browser.texts("h1") == ["s3fs 2026.3.0"]

    browser.open(html / "index.html", size=PHONE)
    with browser.leaving():  # a finger that misses a point with no finding
        browser.tap(browser.one(point("2026-09")), beside=(0, -12))
    assert re.search(r"Load.time_load-full-s3fs-\w+.html#2026-09$", browser.driver.current_url)
    browser.tap(browser.one('.mark-symbol [aria-label*="2026-04"]'))
    browser.wait(lambda: browser.texts(".cause"), "the month's cause")
    with browser.leaving():
        browser.one('[data-month="2026-04"] .cause a').click()
    browser.run("document.querySelectorAll('details').forEach((one) => one.open = true)")
    assert browser.texts("h1") == ["s3fs 2026.3.0"]
    assert not browser.scrolls_sideways()
    with browser.leaving():
        browser.one('.masthead a[href$="releases/index.html"]').click()
    assert browser.texts("[aria-current]") == ["Releases"]
    assert not browser.scrolls_sideways()


def test_regressions_that_were_undone_do_not_stand(html, browser):
    browser.open(html / "index.html", "#changes")
    standing = " ".join(browser.texts(".regressions .confirmed"))
    assert re.search(
        rf"\d{X} slower confirmed .*? indexing.Small.time_read .*? zarr 2.18.4 → 3.0.0, 2025-02", standing
    )
    assert "chunkmark compare 2025-01-01" in standing
    browser.one(".past summary").click()
    past = browser.texts(".past .confirmed")
    for name, fate in [
        ("AppendRow.time_append", "Undone by zarr 3.1.6"),
        ("Shrink.time_resize", "Undone by zarr 3.4.2"),
        ("Client.track_gets", "Undone .*2026-07"),
    ]:
        assert name not in standing
        assert any(name in entry and re.search(fate, entry) for entry in past), name
    styles = [
        browser.one(f".regressions {kind}").value_of_css_property("border-left-style")
        for kind in (".confirmed", ".suspected")
    ]
    assert styles == ["solid", "dashed"]


def test_lasting_steps_are_listed_under_the_months_that_may_have_brought_them(html, browser):
    browser.open(html / "index.html", "#changes")
    browser.run("document.querySelectorAll('details').forEach((one) => one.open = true)")
    groups = {text.partition(":")[0]: text for text in browser.texts(".regressions details")}
    assert "indexing.Read.time_read('strided')" in groups["2026-08"]
    confirmed = [text for text in browser.texts(".change.confirmed") if "3.0.0, 2025-02" in text]
    for label in ("Decode.time_decode('full', 'blosc-lz4')", "Open.time_open('small', 'local')"):
        assert any(label in text for text in confirmed), label
    after_a_failure = groups["2025-02 to 2025-03"]
    assert "Loader.time_sample('fork')" in after_a_failure and "zarr 2.18.4 → 3.0.4" in after_a_failure


def test_slight_findings_keep_their_size_and_leave_room_for_large_ones(html, browser):
    browser.open(html / "index.html")
    losses = browser.texts(".summary .confirmed[data-tone=worse]")
    assert losses[0].startswith("zarr 3.0.0 2025-02")
    assert any(text.startswith("zarr 3.3.0 2026-08") for text in losses)  # the newest
    go(browser, "changes")
    sizes = browser.texts(".change.confirmed > div:first-child > b")
    assert {"2.2% fewer requests", "5.9% more requests"} <= set(sizes)
    assert "no change" not in sizes
    browser.open(html / "index.html", "#compare?from=2026-06&to=2026-07&q=track_open_requests+s3fs")
    assert browser.texts(".sides tbody tr")[0].endswith("17 requests 18 requests 5.9% more requests")


def test_search_and_keys_lead_from_the_heat_map_to_a_failure(html, browser):
    browser.open(html / "index.html", "#workloads")
    assert len(browser.texts(".heat [data-label]")) > 200
    browser.one("[data-view=workloads] input").send_keys(" TREEOPEN.time  local")
    browser.wait(lambda: browser.texts(".heat [data-label]") == ["TreeOpen.time_tree('local')"])
    shared = urlsplit(browser.driver.current_url).fragment
    browser.open(html / "index.html", f"#{shared}")
    kinds = [link.get_attribute("class") for link in browser.all(".heat tr:not([hidden]) td a")]
    assert (len(kinds), kinds[0], kinds[13]) == (36, "skipped", "failed")

    browser.one("[data-view=workloads] input").send_keys(Keys.TAB * 4)  # past the three filters
    browser.driver.switch_to.active_element.send_keys(Keys.RIGHT * 14)
    assert "2025-02: failed, AttributeError" in browser.texts(".readout")[0]
    with browser.leaving():
        browser.driver.switch_to.active_element.send_keys(Keys.ENTER)
    browser.one(".chart.drawn .mark-line path")
    assert browser.texts("h1") == [TREE]
    assert browser.texts(".message")[0].startswith("AttributeError: 'NoneType' object")
    assert "zarr 2.18.4 → 3.0.2" in browser.texts(".packages li")
    assert browser.texts(".reason")[0].startswith("Open a DataTree")
    assert "xr.open_datatree(" in browser.texts(".source")[0]
    assert len(browser.all(".mark-line path")) == 2  # no line over the failures

    with browser.leaving():
        browser.driver.back()
    browser.wait(lambda: len(browser.texts(".heat [data-label]")) == 1, "the same search")


def test_a_workloads_month_follows_its_address_its_chooser_and_its_chart(html, browser):
    page = html / PAGES / addresses.workload_page("settings.Client.track_gets('s3fs')")
    browser.open(page, "#2026-04")
    assert browser.texts(".result") == [f"40 requests 2.0{X} more requests than in 2026-03"]
    browser.wait(lambda: "2026-04" in browser.one('.mark-rule [opacity="0.25"]').get_attribute("aria-label"))
    Select(browser.one("select")).select_by_visible_text("2025-01")
    assert browser.driver.current_url.endswith("#2025-01")
    mark = browser.one('.mark-symbol [aria-label*="2026-07"]')
    browser.pointer().move_to_element(mark).click().perform()
    browser.wait(lambda: browser.texts(".result") == [f"20 requests 2.0{X} fewer requests than in 2026-06"])


def test_two_months_side_by_side(html, browser):
    browser.open(html / "index.html", "#compare?from=2026-03&to=2026-04&q=Client+s3fs+gets")
    row = (
        "settings.Client.track_gets('s3fs') 20 requests 40 requests 2.0\N{MULTIPLICATION SIGN} more requests"
    )
    assert browser.texts(".sides tbody tr")[0] == row
    assert "s3fs 2026.2.0 → 2026.3.0" in browser.texts(".packages .badge")
    Select(browser.one("select[name=to]")).select_by_visible_text("2026-07")
    browser.wait(
        lambda: any(text.endswith("20 requests 20 requests no change") for text in browser.texts(".sides tr"))
    )
    assert "from=2026-03&to=2026-07" in browser.driver.current_url


def test_the_advice_has_the_recorded_gains_and_ties(html, browser):
    browser.open(html / "index.html", "#settings")
    verdicts = dict(zip(browser.texts(".advice h3"), browser.texts(".verdict"), strict=True))
    with (html / "results.csv").open(newline="") as file:
        newest = [row for row in csv.DictReader(file) if row["stack"] == "2026-12-01"]
    times = {
        json.loads(r["params"])["pipeline"]: float(r["value"])
        for r in newest
        if "PipelineRead" in r["benchmark"]
    }
    gain = f"{times['default'] / times['zarrs']:.1f}{X}"
    assert verdicts["Codec pipeline to read"] == f"zarrs: {gain} faster than default"
    assert verdicts["Store to load"].startswith("obstore: 2.2")
    assert verdicts["async.concurrency with s3fs"] == "A tie between 10, 64 and 256"
    assert verdicts["s3fs's pool of connections"] == f"64 or 256 (a tie): up to 2.1{X} faster than 10"
    assert len(verdicts) == 13


def test_no_view_scrolls_sideways_on_a_phone_in_the_dark(html, browser):
    browser.open(html / "index.html", "#no-such-view?from=nonsense", size=PHONE, dark=True)
    assert browser.one("body").value_of_css_property("background-color") == "rgb(18, 22, 27)"
    is_cut = (
        "return [...document.querySelectorAll('.scroll, .card')].some((n) => n.scrollWidth > n.clientWidth)"
    )
    for view in VIEWS:
        go(browser, view)
        browser.run("document.querySelectorAll('details').forEach((one) => one.open = true)")
        assert not browser.scrolls_sideways() and not browser.run(is_cut), view
        if view == "workloads":
            assert browser.one(".heat td a").size["width"] > 5
    browser.resize(DESKTOP)
    go(browser, "overview")
    browser.wait(lambda: browser.one(".chart svg").size["width"] > 320, "charts to fit again")
    for page in (f"{PAGES}/{addresses.workload_page(TREE)}", "conformance.html"):
        assert not browser.open(html / page, size=PHONE).scrolls_sideways(), page


def test_each_panel_of_the_picture_has_its_own_points_and_legend(html):
    picture = (html / "curve.svg").read_text()
    points = Counter(re.findall(r'series: ([^;]*);[^>]* aria-roledescription="point"', picture))
    assert (points["s3fs"], points["floor, s3"], points["blosc-lz4"]) == (3 * 36, 2 * 36, 36)
    assert (picture.count(">obstore</text>"), picture.count(">blosc-lz4</text>")) == (3, 1)


def test_every_link_leads_to_a_file_and_those_into_asv_to_a_graph_that_it_has(html):
    asv = json.loads((html / "asv/index.json").read_text())
    graphs, linking = set(), set()
    for page in [html / "index.html", *html.glob("machines/*/*.html"), *html.glob("releases/*")]:
        for address in set(
            re.findall(r'<(?:a|link|script)\b[^>]*? (?:href|src)="([^"]*)"', page.read_text())
        ) - {"data:,"}:
            target, fragment = urldefrag(urljoin(page.as_uri(), address.replace("&amp;", "&")))
            assert target.startswith(html.as_uri()), address
            assert (html / unquote(target.removeprefix(f"{html.as_uri()}/"))).is_file(), (page, address)
            if fragment.startswith("change-"):
                assert f'id="{fragment}"' in (html / target.removeprefix(f"{html.as_uri()}/")).read_text()
            if target.endswith("asv/index.html") and fragment:
                name, _, query = fragment.partition("?")
                benchmark, chosen = asv["benchmarks"][name], parse_qs(query)
                assert chosen["machine"] == asv["params"]["machine"]
                for parameter, offered in zip(benchmark["param_names"], benchmark["params"], strict=True):
                    assert chosen[f"p-{parameter}"][0] in offered
                graphs.add(fragment)
                linking.add(page)
    # A local workload has a page under each network, and both lead to its one graph.
    assert linking >= {page for page in html.glob("machines/*/*.html") if page.name != "index.html"}
    assert len(graphs) >= len({page.name for page in linking}) > 200
