"""Every form of STACK, against the real package index."""

import pytest
from conftest import CHECKOUT

from chunkmark.errors import InputError
from chunkmark.stacks import dates, index, names, syntax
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
@pytest.mark.parametrize(
    ("month", "named", "yanked", "version"),
    [("2024-11", "distributed", "dask", "2024.11.0"), ("2025-03", "s3fs", "fsspec", "2025.3.1")],
)
def test_a_pin_brings_the_yanked_release_that_it_requires(stacks, month, named, yanked, version):
    changed = stacks.get(f"{month}+{named}=={version}")
    assert moved(stacks.get(month), changed) == {named: version, yanked: version}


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
        ("2025-06+python>=3.13", "names no single Python"),
        ("2025-06+python==3.8", "Python 3.8 is too old"),
        ("2025-06+python==3.13+python==3.11", "a stack has one Python"),
        pytest.param("2025-06+python==3.99", "conda-forge has no Python 3.99", marks=pytest.mark.slow),
        pytest.param("2026-12+python==3.11", "zarr==3.4.2 depends on Python>=3.12", marks=pytest.mark.slow),
        ("gone/environment.yml", "there is no file or folder gone/environment.yml"),
        ("dir:gone", "the working tree gone does not exist"),
        (f"dir:{CHECKOUT}/README.md", "is a file, not a folder"),
        (f"{CHECKOUT}/docs", "has no pyproject.toml or setup.py"),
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


@pytest.mark.slow
def test_another_python_moves_only_what_has_no_wheel_for_it(stacks):
    lock = stacks.get("2025-06 + Python==3.13")
    assert (lock.python, moved(stacks.get("2025-06"), lock)) == ("3.13", {})
    assert lock.contents != stacks.get("2025-06").contents
    assert stacks.changed(lock, {"zarr": "zarr==3.0.7"}).python == "3.13"
    assert stacks.get("2024-08+python==3.13").pins["numpy"] != stacks.get("2024-08").pins["numpy"]
    assert "numpy 2.0.1 -> " in stacks.notes[-1]


def test_the_parts_of_a_stack(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("zarr", "c+d", "2025-06", "latest"):
        (tmp_path / name).mkdir()
    assert syntax.parts("zarr+numpy==2.2.6") == ["dir:zarr", "numpy==2.2.6"]
    assert syntax.parts("2025-06 + zarr + DIR:../z") == ["2025-06", "zarr", "dir:../z"]
    assert syntax.parts("latest+./zarr") == ["latest", "dir:./zarr"]
    assert syntax.parts("dir:c+d+python==3.13") == ["dir:c+d", "python==3.13"]
