"""The real benchmarks, in real snapshots, against MinIO."""

import subprocess
import sys
import zipfile

import pytest
from conftest import CHECKOUT, User, contents

from chunkmark.system import cache

pytestmark = pytest.mark.slow

QUICK = ("--rounds", "1", "--samples", "1")


def test_a_wheel_measures_and_publishes_in_an_empty_folder(user, tmp_path):
    subprocess.run([sys.executable, "-m", "build", "--outdir", tmp_path, CHECKOUT], check=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "installed")
    user.env["PYTHONPATH"] = str(tmp_path / "installed")
    where = "from chunkmark.workspace import installed_suite; print(installed_suite())"
    assert user.call("python", "-c", where).stdout == f"{tmp_path}/installed/chunkmark/suite\n"

    user.chunkmark("run", "2025-01..2025-02", "--bench", "time_load", *QUICK)
    user.chunkmark("publish")
    assert {(row["stack"], row["params"]["store"], row["status"]) for row in user.rows()} == {
        (stack, store, "skipped" if store == "obstore" else "ok")
        for stack in ("2025-01-01", "2025-02-01")
        for store in ("local", "s3fs", "obstore")
    }
    html = user.folder / "chunkmark-results/html"
    assert "Load, 64 MB" in (html / "index.html").read_text()
    assert "zarr 3" in (html / "curve.svg").read_text()
    assert (html / "asv/index.json").exists()
    assert (html / "conformance.html").exists()
    assert contents(html / "assets") == contents(CHECKOUT / "src/chunkmark/site/assets")
    assert "Read every variable" in next(html.glob("machines/*/*time_load*")).read_text()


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
