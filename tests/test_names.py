"""Every form of STACK, against the real package index."""

import pytest
from conftest import CHECKOUT

from chunkmark.errors import InputError
from chunkmark.stacks import dates, index, names, pins_file
from chunkmark.stacks.snapshots import Snapshots
from chunkmark.workspace import Workspace


@pytest.fixture(scope="module")
def stacks():
    return names.Stacks(Snapshots(Workspace(CHECKOUT)), print)


def moved(before, after):
    return {name: after.version(name) for name in before.differences(after)}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("2025-01 .. 2025-06", ("2025-01", "2025-06")),
        ("2025-01...latest", ("2025-01", "latest")),
        ("..2025-06", ("", "2025-06")),
        ("..", ("", "")),
        ("../a.txt..../b.txt", ("../a.txt", "../b.txt")),
        ("/x/a.txt../x/../b.txt", ("/x/a.txt", "/x/../b.txt")),
        ("git:../zarr@v1..git:..@v2", ("git:../zarr@v1", "git:..@v2")),
        ("../pins.txt", None),
    ],
)
def test_ranges(text, expected):
    assert names.ends(text) == expected


@pytest.mark.slow
def test_a_release_has_all_else_as_of_its_upload(stacks):
    lock = stacks.get("Zarr == 3.0.3")
    assert (lock.name, str(lock.date)) == ("zarr==3.0.3", "2025-02-14")
    assert [lock.pins[name] for name in ("zarr", "numcodecs", "s3fs")] == ["3.0.3", "0.15.1", "2025.2.0"]


@pytest.mark.slow
def test_coupled_packages_move_together_and_nothing_else_does(stacks):
    both = {"fsspec": "2026.3.0", "s3fs": "2026.3.0"}
    for pin in ("s3fs==2026.3.0", "fsspec==2026.3.0"):
        assert moved(stacks.get("2026-03"), stacks.get(f"2026-03+{pin}")) == both


@pytest.mark.slow
def test_a_new_dependency_is_added(stacks):
    assert moved(stacks.get("2025-11"), stacks.get("2025-11 + zarr==3.1.4")) == {
        "zarr": "3.1.4",
        "google-crc32c": "1.7.1",
    }


@pytest.mark.slow
def test_a_yanked_zarr_stays_when_another_pin_changes(stacks):
    assert moved(stacks.get("2025-03"), stacks.get("2025-03+numpy==2.1.3")) == {"numpy": "2.1.3"}


@pytest.mark.slow
def test_what_needs_zarr_3_is_left_out_under_zarr_2(stacks):
    pins = stacks.get("2025-03+zarr==2.18.4").pins
    assert "obstore" in pins
    assert "icechunk" not in pins


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        pytest.param(
            "2025-06+s3fs==2025.3.0+fsspec==2025.5.1",
            "conflict: Because .*s3fs==2025.3.0 depends on fsspec",
            marks=pytest.mark.slow,
        ),
        pytest.param(
            "2026-12+numcodecs==0.12.1",
            "conflict: Because zarr==3.4.2 depends on .*numcodecs",
            marks=pytest.mark.slow,
        ),
        pytest.param("2025-06+zarr==99", "zarr has no release 99", marks=pytest.mark.slow),
        ("2025-06+zarr=3.0.8", "'zarr=3.0.8' is not a pin"),
        ("zarr>=3", "names no single release"),
        ("pandas==2.2.3", "not a tracked package"),
        ("git:somewhere", "names no commit"),
        ("git:https://me:secret@example.invalid/zarr@main", "holds a user name or password"),
        ("yesterday", "names no stack or file"),
    ],
)
def test_a_bad_stack_gets_its_cause(stacks, text, cause):
    with pytest.raises(InputError, match=cause):
        stacks.get(text)


@pytest.mark.slow
def test_backports_are_no_part_of_the_way_between_two_releases():
    assert index.between("zarr", "2.18.4", "3.0.2") == ["3.0.0", "3.0.1"]
    assert index.between("zarr", "3.0.2", "2.18.4") == ["3.0.1", "3.0.0"]


@pytest.mark.slow
def test_a_file_gets_its_packages_and_no_others(stacks, tmp_path):
    (tmp_path / "pins.txt").write_text("zarr==2.18.2\n")
    lock = stacks.get(str(tmp_path / "pins.txt"))
    assert lock.pins["numcodecs"] == "0.12.1"  # today's would not import
    assert "xarray" not in lock.pins


@pytest.mark.slow
def test_a_frozen_snapshot_is_that_snapshot(stacks):
    assert stacks.get(str(CHECKOUT / "envs/2025-02-01.txt")).pins == stacks.get("2025-02").pins


@pytest.mark.slow
def test_latest_is_today_and_adds_no_lock_to_the_history(stacks):
    before = stacks.snapshots.all()
    assert stacks.get("LATEST").date == dates.today()
    assert stacks.snapshots.all() == before


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_as_people_write_it(tmp_path, encoding):
    (tmp_path / "more.txt").write_text("xarray>=2025\n")
    lines = [
        *(
            "# déjà vu",
            "",
            "  Zarr == 3.0.8  # why",
            "numpy==2.2.6 \\",
            "    --hash=sha256:00",
            "-r more.txt",
        ),
        *("-e ../mine", "ours @ file:///build/ours", 'colorama==0.4.6; sys_platform == "win32"'),
    ]
    (tmp_path / "pins.txt").write_bytes("\r\n".join(lines).encode(encoding))
    said = []
    wanted = pins_file.read(tmp_path / "pins.txt", ["zarr"], said.append)
    assert list(map(str, wanted)) == ["Zarr==3.0.8", "numpy==2.2.6", "xarray>=2025"]
    assert len(said) == 2


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "names no package"),
        ("numpy\nzarr 3.0.8", "line 2: 'zarr 3.0.8' is not a requirement"),
        ("zarr @ file:///build/zarr", "zarr is not pinned to a release"),
        ("-e git+https://example.invalid/z#egg=zarr", "zarr is not pinned to a release"),
        ("# Editable Git install with no remote (zarr==3.1.0)\n-e /src/z", "zarr is not pinned to a release"),
        ("-r pins.txt", "includes itself"),
        ("-r other.txt", "does not exist"),
    ],
)
def test_a_bad_file_gets_its_cause(tmp_path, text, cause):
    (tmp_path / "pins.txt").write_text(text)
    with pytest.raises(InputError, match=cause):
        pins_file.read(tmp_path / "pins.txt", ["zarr"], print)
