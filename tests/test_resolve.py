import socket
from datetime import UTC, datetime

import pytest
from conftest import CHECKOUT, contents
from packaging.version import Version

from chunkmark.stacks import index, lock_file, resolve, uv


def test_only_stable_releases_from_before_the_moment_count():
    uploads = {"2.9": 1, "2.10": 2, "3.0rc1": 3, "2.8.1": 4, "3.0": 5}
    releases = [index.Release(Version(v), datetime(2025, 1, day, tzinfo=UTC)) for v, day in uploads.items()]
    found = index.stable_before(releases, datetime(2025, 1, 5, tzinfo=UTC))
    assert list(map(str, found)) == ["2.10", "2.9", "2.8.1"]


def solve(pins):
    if (pins.get("zarr"), pins.get("numcodecs")) == ("2", "14"):
        raise uv.ConflictError(
            "Because zarr==2 depends on numcodecs<14 and you require both, we can conclude"
        )
    return pins | {"extra": "1"}


def test_the_later_package_steps_back_and_says_why():
    pins, held_back = resolve.choose({"zarr": ["2", "1"], "numcodecs": ["14", "13"]}, {}, solve)
    assert pins == {"zarr": "2", "numcodecs": "13", "extra": "1"}
    assert held_back == {"numcodecs": "14: zarr==2 depends on numcodecs<14"}


def test_a_bad_upload_is_passed_over():
    pins, held_back = resolve.choose({"zarr": ["3", "2"]}, {"zarr==3": "it is empty"}, solve)
    assert (pins["zarr"], held_back) == ("2", {"zarr": "3: it is empty"})


def test_no_fallback_to_an_ancient_release():
    with pytest.raises(uv.ConflictError, match="no recent numcodecs fits"):
        resolve.choose({"zarr": ["2"], "numcodecs": ["14"] * 20 + ["1"]}, {}, solve)


def test_a_day_is_resolved_to_a_release_that_was_yanked_later(user):
    user.chunkmark("snapshot", "2025-02-15")
    assert lock_file.read(user.folder / "chunkmark-results/envs/2025-02-15.txt").pins["zarr"] == "3.0.3"


def test_an_existing_lock_changes_only_when_forced(toy):
    path = toy.folder / "envs" / "2025-02-01.txt"
    path.write_text("zarr==1.0\n")
    assert "kept" in toy.chunkmark("snapshot", "2025-02").stdout
    assert path.read_text() == "zarr==1.0\n"
    toy.chunkmark("snapshot", "2025-02", "--force")
    assert lock_file.read(path).pins["zarr"] == "3.0.2"


@pytest.mark.quick
def test_a_new_workspace_gets_the_suites_own_lock(user):
    user.chunkmark("--workspace", "new/place", "snapshot", "2025-01")
    written = (user.folder / "new/place/envs/2025-01-01.txt").read_text()
    assert written == (CHECKOUT / "envs/2025-01-01.txt").read_text()
    assert "# numcodecs is held back from 0.14.1: zarr==2.18.4 depends on" in written


@pytest.mark.quick
def test_an_unreachable_index_is_named_without_its_password(toy):
    before = contents(toy.folder)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{deaf.getsockname()[1]}/simple"
        toy.env["UV_DEFAULT_INDEX"] = f"http://me:secret@{address}"
        said = toy.chunkmark("snapshot", "2025-02", "--force", status=1).stderr
    assert f"error: cannot reach the package index http://{address}" in said
    assert "secret" not in said
    assert contents(toy.folder) == before
