import hashlib
import re
from dataclasses import replace
from datetime import date

import pytest
from conftest import CHECKOUT
from packaging.version import Version

from chunkmark.errors import InputError
from chunkmark.model.lock import Lock
from chunkmark.stacks import dates, lock_file

MONTHS = dates.months(dates.FIRST, date(2026, 12, 1))
# The month in which each release first stands.
ZARR = {
    **{"2024-01": "2.16.1", "2024-03": "2.17.0", "2024-04": "2.17.1", "2024-05": "2.17.2"},
    **{"2024-06": "2.18.2", "2024-10": "2.18.3", "2025-01": "2.18.4", "2025-02": "3.0.2"},
    **{"2025-03": "3.0.4", "2025-04": "3.0.6", "2025-05": "3.0.7", "2025-06": "3.0.8"},
    **{"2025-08": "3.1.1", "2025-09": "3.1.2", "2025-10": "3.1.3", "2025-12": "3.1.5"},
    **{"2026-04": "3.1.6", "2026-05": "3.2.0", "2026-06": "3.2.1", "2026-08": "3.3.0"},
    **{"2026-10": "3.4.0", "2026-11": "3.4.2"},
}


@pytest.mark.parametrize("day", MONTHS, ids=str)
def test_committed_lock(day):
    path, month = CHECKOUT / "envs" / f"{day}.txt", f"{day:%Y-%m}"
    pins = lock_file.read(path).pins
    assert pins["zarr"] == ZARR[max(since for since in ZARR if since <= month)]
    year, release_month = Version(pins["s3fs"]).release[:2]
    assert 0 <= (day.year - year) * 12 + day.month - release_month <= 4
    assert {"numcodecs", "xarray", "dask", "distributed", "fsspec", "numpy", "tensorstore"} <= set(pins)
    for package, since in {"obstore": "2024-11", "zarrs": "2025-02", "icechunk": "2025-03"}.items():
        assert (package in pins) == (month >= since)
    assert "://" not in path.read_text()
    assert all(re.fullmatch(r"#.*|[a-z0-9-]+==[\w.]+", line) for line in path.read_text().splitlines())


def test_identity_never_changes():
    assert lock_file.read(CHECKOUT / "envs" / "2025-01-01.txt").identity.startswith("11d5b1ee")


def test_identity_is_the_date_and_the_pins():
    one = Lock(date(2025, 1, 1), {"a": "1", "b": "2"})
    assert one.identity == Lock(one.date, {"b": "2", "a": "1"}, {"a": "a reason"}).identity
    assert one.identity != Lock(date(2025, 2, 1), one.pins).identity
    assert one.identity != Lock(one.date, {"a": "1", "b": "3"}).identity


def test_another_python_is_another_stack():
    default = Lock(date(2025, 1, 1), {"a": "1"})
    other = replace(default, python="3.13")
    assert default.identity == hashlib.sha1(b"2025-01-01\na==1").hexdigest() == default.contents
    assert default.identity not in (other.identity, other.contents)
    assert "for Python 3.13." in other.text()


def test_current_has_the_same_identity_under_any_python():
    current = Lock(date(2025, 1, 1), {"a": "1"}, label="current", is_current=True, python="3.11")
    assert current.identity == hashlib.sha1(b"current\na==1").hexdigest()


def test_a_lock_survives_an_editor(tmp_path):
    path = tmp_path / "2025-01-01.txt"
    path.write_bytes(b"\xef\xbb\xbf# note\r\n\r\n Zarr == 2.18.4  # why\r\ntyping_extensions==4.12.2")
    assert lock_file.read(path).pins == {"zarr": "2.18.4", "typing-extensions": "4.12.2"}


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("zarr>=3", "line 1: 'zarr>=3' is not of the form"),
        ("\nzarr==three", "line 2: 'three' is not a version"),
        ("zarr==2\nzarr==3", "line 2: zarr is pinned to 2"),
        ("# nothing", "pins nothing"),
    ],
)
def test_a_damaged_lock_is_named(tmp_path, text, complaint):
    (path := tmp_path / "2025-01-01.txt").write_text(text)
    with pytest.raises(InputError, match=f"2025-01-01.txt.*{complaint}"):
        lock_file.read(path)
