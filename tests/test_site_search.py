"""The workloads' tags, and what a search or a filter finds by them."""

import ast

import pytest
from conftest import CHECKOUT
from made_up import BENCHMARKS, TIMED, WORKLOADS, record
from selenium.webdriver.support.select import Select

from chunkmark.model.workload import workloads_of
from chunkmark.results.timings import ResultsFolder
from chunkmark.site import addresses, tags
from chunkmark.site.build import build_pages
from chunkmark.workspace import Workspace

pytest_plugins = ["browser"]

OWN = BENCHMARKS[TIMED] | {"name": "mine.time_write_sharded", "source": ["--file", "mine.py"]}
SHARD_WRITES = {
    "indexing.ShardedWrite.time_write('ragged')",
    "settings.PipelineWrite.time_write('zarrs')",
    "sharding.FirstWrite.time_first('thousands')",
    "mine.time_write_sharded",
}
S3_READS = {
    "xarray_workflow.Open.time_open('small', 's3fs')",
    "xarray_workflow.Load.time_load('small', 'obstore')",
    "settings.RemotePipeline.time_read('zarrs')",
    "sharding.Read.track_read_requests('s3-read', 'whole')",
}
HTTP, LOCAL = (
    "other_stores.HttpLoad.time_load('small', 'http-obstore')",
    "memory.Read.track_read_copies('local', 'zstd')",
)
# Its summary has "S3" and "threads".
S3_WRITE = "dask_workflow.S3Write.time_write('small', 's3fs')"


def test_every_workload_of_the_catalogue_has_an_operation_a_store_and_a_layout():
    lacking = {
        (workload.label, facet)
        for workload in WORKLOADS.values()
        for facet, known in tags.FACETS.items()
        if not known.keys() & tags.of(workload)
    }
    assert not lacking, "add their tags to src/chunkmark/site/tags.py"


def test_the_table_has_each_class_of_the_catalogue_even_before_it_is_recorded_and_only_known_tags():
    defined = {
        f"{path.stem}.{node.name}"
        for path in (CHECKOUT / "benchmarks").glob("*.py")
        for node in ast.parse(path.read_text()).body
        if isinstance(node, ast.ClassDef) and "\n    version = " in ast.unparse(node)
    }
    assert set(tags.OF_CLASSES) == defined
    assert {tag for text in tags.OF_CLASSES.values() for tag in text.split()} <= tags.spellings().keys()


def test_no_workload_has_tags_that_exclude_each_other():
    for label, workload in WORKLOADS.items():
        found = set(tags.of(workload))
        assert len(found & {"local", "memory", "s3", "gcs", "azure", "http", "no-store"}) == 1, label
        assert len(found & {"sharded", "unsharded", "hdf5", "tiff"}) == 1, label
        assert not {"format-2", "format-3"} <= found, label
        assert workload.unit != "requests" or "remote" in found, label


def test_tags_follow_the_parameters_and_a_users_benchmark_of_the_same_name_has_none():
    tuned = WORKLOADS["tuned.Load.time_tuned('full', 'obstore+zarrs')"]
    assert tags.of(tuned) == ["read", "remote", "s3", "obstore", "unsharded", "group", "format-2"]
    (own,) = workloads_of([OWN | {"name": TIMED}])
    assert tags.of(own) == []


@pytest.fixture(scope="module")
def html(tmp_path_factory):
    workspace = Workspace(tmp_path_factory.mktemp("tagged"))
    ResultsFolder(workspace.results).save_benchmarks([*BENCHMARKS.values(), OWN])
    for label in sorted({*SHARD_WRITES, *S3_READS, HTTP, LOCAL, S3_WRITE, TIMED}):
        record(workspace, WORKLOADS.get(label) or workloads_of([OWN])[0], [1.0, 2.0])
    build_pages(workspace)
    return workspace.html


def shown(browser):
    browser.settle()
    return {row.get_attribute("data-label") for row in browser.all(".heat [data-label]:not([hidden])")}


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("write shards", SHARD_WRITES),
        ("Writing to a sharded", SHARD_WRITES),
        ("s3 read", S3_READS),
        ("reads from AWS", S3_READS),
        ("http obstore", {HTTP}),
        ("loading web", {HTTP}),
        ("memory read", {LOCAL, TIMED}),
        ("mine", {"mine.time_write_sharded"}),
        ("S3WRITE.time", {S3_WRITE}),
        ("constructor (", set()),
    ],
)
def test_a_search_finds_what_its_words_mean(html, browser, words, expected):
    browser.open(html / "index.html", "#workloads")
    browser.one("[data-view=workloads] input").send_keys(words)
    assert shown(browser) == expected


def test_filters_narrow_a_search_and_a_workloads_tags_lead_to_them(html, browser):
    browser.open(html / "index.html", "#workloads?q=write")
    Select(browser.one("[data-view=workloads] [name=layout]")).select_by_visible_text("sharded")
    assert shown(browser) == SHARD_WRITES - {"mine.time_write_sharded"}
    assert browser.texts("[role=status]") == ["3 of 12 workloads; the filters leave out 1 without tags"]
    assert browser.driver.current_url.endswith("#workloads?q=write&layout=sharded")

    browser.open(html / "machines/box" / addresses.workload_page(HTTP))
    with browser.leaving():
        browser.one(".tags a[href$='store=http']").click()
    assert shown(browser) == {HTTP}
