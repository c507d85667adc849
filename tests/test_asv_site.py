"""asv's own site, with its libraries from npm and without them."""

import os
import shutil
import socket

import pytest
from browser import served
from conftest import CHECKOUT

from chunkmark.asv_plugin import libraries
from chunkmark.errors import ChunkmarkError
from chunkmark.site import asv_site
from chunkmark.stacks.snapshots import Snapshots
from chunkmark.system import npm
from chunkmark.workspace import Workspace

pytest_plugins = ["browser"]


def built(root):
    """asv's site of the recorded history's first half of 2025, and the warnings."""
    shutil.copytree(CHECKOUT / "envs", root / "envs")
    (root / "results/reference").mkdir(parents=True)
    workspace, warnings = Workspace(root), []
    months = [lock for lock in Snapshots(workspace).all() if "2025-01" <= lock.name < "2025-07"]
    for name in ("machine.json", *(f"{lock.identity[:8]}-*" for lock in months)):
        for path in (CHECKOUT / "results/reference").glob(name):
            shutil.copy(path, root / "results/reference")
    shutil.copy(CHECKOUT / "results/benchmarks.json", root / "results")
    asv_site.build(workspace, warnings.append, include_own=False)
    return root / "html/asv", warnings


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder, warnings = built(tmp_path_factory.mktemp("asv"))
    assert warnings == []
    return folder


def test_each_view_works_with_no_outside_request(site, each_browser):
    browser = each_browser
    assert (site / "libraries/flot-0.8.3/LICENSE.txt").is_file()
    with served(site) as address:
        browser.open(f"{address}index.html", "#indexing.Small.time_read")
        browser.wait(lambda: "Feb 01" in browser.texts("#main-graph .tickLabel"), "dates")
        browser.one("#nav-li-regressions a").click()
        browser.wait(lambda: any("indexing.Small" in row for row in browser.texts("#regressions-body tr")))
        browser.one("#nav-li-summarylist a").click()

        def names():
            return browser.texts("#summarylist-body tbody td:first-child")

        browser.wait(lambda: browser.all("#summarylist-body th.asc"), "the list to be sorted")
        first = names()[0]
        browser.one("#summarylist-body th").click()
        browser.wait(lambda: names()[-1:] == [first], "the list in reverse")
        browser.one("#nav-li- a").click()
        browser.one("#summarygrid-display canvas")
        browser.wait(lambda: browser.run("return $.active") == 0, "the last graph")


@pytest.mark.slow
def test_a_points_snapshot_links_to_what_its_releases_changed(site):
    assert 'href="../releases/months.html#2025-02-01"' in (site / "locks.html").read_text()


def test_without_a_network_the_site_says_what_it_lacks(tmp_path, monkeypatch):
    with socket.socket() as refusing:
        refusing.bind(("127.0.0.1", 0))
        for name in ("npm_config_registry", "NPM_CONFIG_REGISTRY", "https_proxy", "HTTPS_PROXY"):
            monkeypatch.setenv(name, f"http://127.0.0.1:{refusing.getsockname()[1]}")
        monkeypatch.setenv("CHUNKMARK_CACHE", str(tmp_path / "cache"))
        folder, (warning,) = built(tmp_path / "workspace")
    assert warning.startswith("asv's site has no copies of jQuery")
    assert "has no copies of jQuery" in (folder / "error.html").read_text()
    assert 'src="https://' in (folder / "index.html").read_text()


@pytest.mark.slow
def test_an_archive_must_have_its_hash_and_a_damaged_copy_is_fetched_again(tmp_path, monkeypatch):
    if not shutil.which("npm"):  # the empty cache below would otherwise need a Node.js of its own
        monkeypatch.setenv("PATH", str(npm.node().parent), prepend=os.pathsep)
    monkeypatch.setenv("CHUNKMARK_CACHE", str(tmp_path))
    pinned = "blueimp-md5@2.19.0"
    with pytest.raises(ChunkmarkError, match=f"{pinned} does not have the pinned hash"):
        npm.archives({pinned: libraries.LIBRARIES["flot@0.8.3"].hash})
    right = {pinned: libraries.LIBRARIES[pinned].hash}
    path = npm.archives(right)[pinned]
    whole = path.read_bytes()
    path.write_bytes(whole[:100])
    assert npm.archives(right)[pinned].read_bytes() == whole


def test_a_library_that_a_later_asv_adds_is_named(tmp_path):
    page = '<script src="https://example.org/new.js" integrity="sha256-x" crossorigin="anonymous">'
    with pytest.raises(ChunkmarkError, match=r"needs https://example\.org/new\.js"):
        libraries.copy_into(tmp_path, page)
