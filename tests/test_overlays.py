"""The packages that a benchmark needs lie on top of a stack, and change nothing in it."""

from datetime import date

import pytest
from conftest import CHECKOUT

from chunkmark.results import findings
from chunkmark.site.selection import Shown
from chunkmark.stacks.names import Stacks
from chunkmark.stacks.overlays import NoFitError
from chunkmark.stacks.snapshots import Snapshots
from chunkmark.workspace import Workspace

pytestmark = pytest.mark.slow

SNAPSHOTS = Snapshots(Workspace(CHECKOUT))
SUITE = """
def track_release():
    import tomli_w

    return int(tomli_w.__version__.replace(".", ""))


def track_unreleased():
    raise AssertionError


track_release.extra_packages = ["Tomli_W"]
track_unreleased.extra_packages = ["obspec"]
"""


def test_a_client_that_pins_fsspec_follows_the_stacks_own():
    assert SNAPSHOTS.overlay(SNAPSHOTS.get(date(2025, 1, 1)), ["gcsfs", "zarr"])["gcsfs"] == "2024.12.0"
    later = Stacks(SNAPSHOTS, print).get("2025-01+fsspec==2025.3.0")
    pins = SNAPSHOTS.overlay(later, ["gcsfs"])
    assert pins["gcsfs"] == "2025.3.0"
    assert not pins.keys() & later.pins.keys()


def test_a_package_does_not_fit_before_its_first_release():
    with pytest.raises(NoFitError, match="icechunk had no release before 2024-01-01"):
        SNAPSHOTS.overlay(SNAPSHOTS.get(date(2024, 1, 1)), ["icechunk"])


@pytest.fixture
def user(user, tmp_path):
    (tmp_path / "suite").mkdir()
    (tmp_path / "suite/__init__.py").touch()
    (tmp_path / "suite/needs.py").write_text(SUITE)
    return user.with_suite(tmp_path / "suite", ["2025-01", "2025-02"])


def test_blame_names_a_release_on_top_and_its_finding_belongs_to_the_history(user):
    user.chunkmark("run", "2025-01", "2025-02")
    user.chunkmark("blame", "2025-01..2025-02", "--bench", "track_release")
    (found,) = findings.read_shared(user.folder / "results")
    assert [(one.package, one.before, one.after) for one in found.culprits] == [("tomli-w", "1.1.0", "1.2.0")]
    assert (found.before, found.after, found.values) == ("2025-01-01", "2025-02-01", (110, 120))
    assert list(found.stacks) == ["2025-01-01+tomli-w==1.1.0", "2025-01-01+tomli-w==1.2.0"]
    (shown,) = Shown(Workspace(user.folder), print, include_own=False).histories
    assert [dated.day for dated in shown.findings] == [date(2025, 2, 1)]


@pytest.mark.parametrize("program", ["chunkmark", "asv"])
def test_each_date_gets_its_own_release_under_the_snapshots_identity(user, program):
    if program == "asv":
        user.asv("machine", "--yes")
        user.asv("run", "2025-01-01^!")
        user.asv("run", "2025-02-01^!")
    else:
        user.chunkmark("run", "2025-01", "2025-02")
        identity = SNAPSHOTS.get(date(2025, 2, 1)).identity
        recorded = (path.read_text() for path in user.folder.glob(f"results/locks/{identity[:8]}-overlay*"))
        assert [text.splitlines()[1:] for text in recorded] == [["tomli-w==1.2.0"]]
    rows = user.rows()
    assert [row["value"] for row in rows if row["benchmark"].endswith("track_release")] == [110, 120]
    skips = (
        ["skipped"] * 2 if program == "chunkmark" else []
    )  # `export` lists asv's failures, but not its skips
    assert [row["status"] for row in rows if row["benchmark"].endswith("unreleased")] == skips
    assert {row["with"] for row in rows} == {None}


def test_a_comparison_is_told_what_differs_on_top_of_its_stacks():
    stacks = Stacks(SNAPSHOTS, print)
    stacks.note_overlays(stacks.get("2025-01"), stacks.get("2025-02"), [["tomli-w", "zarr"], ["obspec"]])
    [note] = stacks.notes
    assert "stacks: tomli-w 1.1.0 and 1.2.0." in note
