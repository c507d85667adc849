"""What version 0.1.0 stored still opens whole. tests/released/README.md says how it was made."""

import html
import json
import shutil

import pytest
from conftest import User, contents
from released.pinned import RELEASED, as_released, csv_rows, expected, expected_text

pytest_plugins = ["browser"]


def in_workspace(folder):
    shutil.copytree(RELEASED / "workspace", folder)
    return User(folder)


@pytest.fixture
def owner(tmp_path):
    """A user who has a copy of the released workspace."""
    return in_workspace(tmp_path / "a folder")


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    user = in_workspace(tmp_path_factory.mktemp("released") / "a folder")
    user.chunkmark("publish")
    return user.folder / "html"


def text_of(page):
    return html.unescape(page.read_text())


def test_the_json_export_has_the_same_rows_and_changes_no_file(owner):
    before = contents(owner.folder)
    assert as_released(owner.rows(), expected("export.json")) == expected("export.json")
    assert before.items() <= contents(owner.folder).items()


def test_the_csv_export_has_the_same_rows(owner):
    rows = csv_rows(expected_text("export.csv"))
    assert as_released(csv_rows(owner.chunkmark("export").stdout), rows) == rows


def test_the_nightlys_curves_unpack_into_the_same_rows(owner):
    owner.chunkmark("nightly", "unpack")
    unpacked = [row for row in owner.rows() if row["machine"] == "github"]
    assert as_released(unpacked, expected("unpacked.json")) == expected("unpacked.json")


def test_a_workspaces_locks_are_kept_with_their_identities(owner):
    printed = owner.chunkmark("snapshot", "2025-01..2025-02").stdout.splitlines()
    assert len(printed) == 2
    assert set(printed) <= set(expected_text("snapshot.txt").splitlines())


@pytest.mark.quick
def test_the_snapshots_keep_their_identities(user):
    assert user.chunkmark("snapshot", "2024-01..2026-12").stdout == expected_text("snapshot.txt")


def test_every_page_keeps_its_address(site):
    assert [name for name in expected_text("addresses.txt").split() if not (site / name).is_file()] == []


def test_the_published_table_has_the_same_rows(site):
    rows = csv_rows(expected_text("results.csv"))
    assert as_released(csv_rows((site / "results.csv").read_text()), rows) == rows


def test_a_stored_finding_is_published_with_its_command(site):
    (finding,) = expected("blame.json")["findings"]
    (page,) = site.glob("machines/box/toy.track_major-*.html")
    assert finding["check"] in text_of(page)


def test_the_conformance_records_are_published_with_their_failures(site):
    page = text_of(site / "conformance.html")
    assert [fact for fact in expected_text("conformance.txt").splitlines() if fact not in page] == []


@pytest.mark.slow
def test_every_view_keeps_its_address(site, browser):
    """An unknown address shows the overview, so a view that lost its address would repeat that heading."""
    headings = set()
    for view in ("overview", "changes", "workloads", "compare", "settings"):
        browser.open(site / "index.html", f"#{view}")
        headings.add(browser.texts("h1")[0])
    assert len(headings) == 5


@pytest.mark.slow
def test_an_interrupted_run_can_be_finished_and_nothing_else_is_lost(owner):
    owner.chunkmark("run", "2025-01..2025-02", "--machine", "box", "--bench", "^gate")
    rows = owner.rows()
    gate = [(row["status"], row["rounds"]) for row in rows if row["benchmark"] == "gate.Gate.time_gate"]
    assert gate == [("ok", 2), ("ok", 2)]
    others = [row for row in expected("export.json") if row["benchmark"].startswith("toy.")]
    assert as_released([row for row in rows if row["benchmark"].startswith("toy.")], others) == others


@pytest.mark.slow
def test_blame_prints_the_same_json_and_keeps_the_stored_findings(owner):
    """The link differs from that of the stored findings, so the new finding replaces neither."""
    arguments = ("2025-01..2025-02", "--bench", "toy.track_major", "--latency-ms", "7", "--json")
    answer = json.loads(owner.chunkmark("blame", *arguments).stdout)
    released = expected("blame.json")
    (finding,), (new,) = released["findings"], answer["findings"]
    finding |= {name: new[name] for name in ("found", "cpu", "cores")}
    finding |= {"latency_ms": 7, "check": f"{finding['check']} --latency-ms 7"}
    assert as_released(answer, released) == released

    # A finding of the user's own file may move to another file of the workspace.
    kept = [line for path in owner.folder.rglob("*findings*.jsonl") for line in json_lines(path)]
    _, *stored = json_lines(RELEASED / "workspace/results/findings.jsonl")
    assert [old for old in stored if not any(old.items() <= line.items() for line in kept)] == []


def json_lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


@pytest.mark.slow
def test_compare_prints_the_same_json(owner):
    done = owner.chunkmark("compare", "2025-01", "2025-02", "--bench", "toy.track", "--json", status=1)
    answer = json.loads(done.stdout)
    released = expected("compare.json") | {"conditions": answer["conditions"]}  # they name this machine's CPU
    assert as_released(answer, released) == released


@pytest.mark.slow
def test_plain_asv_runs_with_the_released_configuration(owner):
    owner.asv("run", "2025-02", "--bench", "toy.track_major")
    new = [row for row in owner.rows() if row["machine"] not in ("box", "plain")]
    assert [(row["stack"], row["benchmark"], row["value"]) for row in new] == [
        ("2025-02-01", "toy.track_major", 3)
    ]
