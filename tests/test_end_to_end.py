"""The real benchmarks, in real snapshots, against MinIO."""

import pytest
from conftest import CHECKOUT, User

from chunkmark.system import cache

pytestmark = pytest.mark.slow

QUICK = ("--rounds", "1", "--samples", "1")


def test_stock_asv_reaches_s3(user):
    user.with_suite(CHECKOUT / "benchmarks").asv(
        "run", "2025-02", "--bench", "track_load_requests.*small.*s3fs"
    )
    assert [row["value"] for row in user.rows()] == [64]


@pytest.fixture(scope="module")
def vandal(tmp_path_factory):
    """A user who shares the cache's environments, but has fixtures of their own to damage."""
    folder = tmp_path_factory.mktemp("vandal")
    user = User(folder / "work")
    own = folder / "cache"
    own.mkdir()
    for part in ("conda-packages", "environments", "programs", "uv-packages"):
        (own / part).symlink_to(cache.folder(part))
    (own / "CACHEDIR.TAG").write_bytes((cache.root() / "CACHEDIR.TAG").read_bytes())
    user.env["CHUNKMARK_CACHE"] = str(own)
    user.chunkmark("run", "2025-01", "--bench", "time_load.*local", *QUICK)
    return user, next(own.glob("fixtures/climate-store-small-2-*/temperature"))


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda chunks: b"\x00" * 1000, "blosc decompression"),
        (
            lambda chunks: (chunks / "1.0.0").read_bytes(),
            "WrongResultError: temperature at (0, 0, 0): expected",
        ),
    ],
    ids=["garbage", "another chunk's bytes"],
)
def test_a_corrupt_chunk_fails_its_workload_with_the_message(vandal, damage, message):
    user, chunks = vandal
    (chunks / "0.0.0").write_bytes(damage(chunks))
    user.chunkmark(
        "run", "2025-01..2025-02", "--bench", "time_load.*(local|s3fs)", "--force", *QUICK, status=1
    )
    rows = user.rows()
    assert [(row["status"], row["value"]) for row in rows] == [("failed", None)] * 4
    assert all(message in row["message"] for row in rows), rows
