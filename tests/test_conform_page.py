from datetime import date
from itertools import product

import pytest
from browser import PHONE

from chunkmark.conformance import cases, page
from chunkmark.model.conformance.cells import CaseOutcome, PairRun, Participant
from chunkmark.results import records
from chunkmark.stacks import dates
from chunkmark.workspace import Workspace

pytest_plugins = ["browser"]

DAY = date(2026, 12, 1)
MARKUP = '</script><img src="x"> & {{ 1 }}'
PASS, WRONG = (
    CaseOutcome("pass", "read"),
    CaseOutcome("wrong", "read", "at (0, 1): expected 2, read 15", "reader"),
)
PLAIN, COLUMNS, BIG = map(cases.parse, ["v3-int32-1d", "v2-int32-2d-order_f", "v3-int32-1d-big"])


def zarr(name, version):
    return Participant(name, name, {"zarr": version})


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    workspace = Workspace(tmp_path_factory.mktemp("page"))
    folder = records.folder(workspace)
    ours, other = (
        zarr("zarr", "3.4.2"),
        Participant("tensorstore", "tensorstore@2026-12-01", {"tensorstore": "0.1.87"}),
    )
    runs = [PairRun(date(2026, 11, 1), zarr("zarr", "3.4.0"), other, {PLAIN: WRONG})]
    for writer, reader in product([ours, other], repeat=2):
        outcomes = {BIG: CaseOutcome("error", "write", MARKUP) if writer == ours else PASS, PLAIN: PASS}
        outcomes[COLUMNS] = WRONG if reader == other else PASS
        runs.append(PairRun(DAY, writer, reader, outcomes))
    records.add(folder, "matrix", runs)
    releases = {"3.0.10": PASS, "3.0.0": WRONG, "3.0.9": PASS}
    records.add(
        folder,
        "releases",
        [PairRun(DAY, zarr(f"zarr=={v}", v), other, {COLUMNS: releases[v]}) for v in releases],
    )
    months = [zarr(str(day), "3.0.8") for day in dates.months(dates.FIRST, DAY)]
    pairs = product(months, repeat=2)
    records.add(
        folder, "months", [PairRun(DAY, w, r, {PLAIN: WRONG if w == months[1] else PASS}) for w, r in pairs]
    )
    page.build(workspace)
    return workspace.html / "conformance.html"


def test_the_newest_matrix_and_its_to_do_lists_are_shown(browser, built):
    browser.open(built)
    assert browser.texts("#matrix tbody tr") == [
        "zarr 3.4.2 2 pass 1 write error 1 pass 1 wrong 1 write error",
        "tensorstore 0.1.87 3 pass 2 pass 1 wrong",
    ]
    assert browser.texts("#todo summary") == ["zarr 3.4.2 1 error", "tensorstore 0.1.87 1 wrong"]
    browser.one("#todo-zarr summary").click()
    assert browser.texts("#todo-zarr code") == [MARKUP]
    assert browser.texts("#releases tbody th") == ["zarr 3.0.10", "zarr 3.0.9", "zarr 3.0.0"]
    assert built.stat().st_size < 600_000


def test_a_cell_has_an_address_and_gives_each_cause_once_with_its_command(browser, built):
    browser.open(built, size=PHONE, dark=True)
    assert not browser.scrolls_sideways()
    browser.all("#matrix td a")[1].click()
    browser.one("dialog[open]")
    assert browser.run("return location.hash") == "#matrix/zarr/tensorstore"
    command = "chunkmark conform --writers zarr --readers tensorstore@2026-12-01 --case"
    assert browser.texts("dialog pre") == [f"{command} v2-int32-2d-order_f", f"{command} v3-int32-1d-big"]
    browser.all("dialog summary")[1].click()
    assert browser.texts("dialog details[open] li") == [f"v3-int32-1d-big {MARKUP}"]
    browser.one("dialog form button").click()
    browser.wait(lambda: not browser.run("return location.hash"))
    assert len(browser.all("#months a.wrong")) == 36
    browser.open(built, "#months/2024-02-01/2024-01-01")
    assert browser.texts("dialog h2") == [
        "Written by 2024-02-01 (zarr 3.0.8), read by 2024-01-01 (zarr 3.0.8)"
    ]


def test_the_safe_settings_are_those_of_all_the_chosen_readers(browser, built):
    browser.open(built)
    assert browser.texts("#safe-answer li code") == ["int32, with 1d, with big"]
    assert "order_f" in browser.texts("#safe-answer dd")
    browser.one("#safe-readers [value=tensorstore]").click()
    assert browser.texts("#safe-answer li code") == ["int32, with 1d, with big", "int32, with order_f"]
    assert "order_f" not in browser.texts("#safe-answer dd")


def test_a_month_that_cannot_read_a_format_does_not_look_like_a_pass():
    lacks = [CaseOutcome("unsupported", stage, "lacks format 3") for stage in ("read", "write")]
    assert [page.state([PASS, one]) for one in lacks] == ["unreadable", "pass"]
    assert [page.state(some) for some in ([lacks[1]], [*lacks, WRONG])] == ["untried", "wrong"]


def test_with_nothing_recorded_the_page_says_what_to_run(browser, tmp_path):
    page.build(Workspace(tmp_path))
    browser.open(tmp_path / "html/conformance.html")
    assert browser.texts("#nothing code") == ["chunkmark conform --record"]
    assert browser.all("table") == []
