"""A wheel that is built from the source archive and installed, and used outside any checkout."""

import csv
import shutil
import subprocess
import sys
import tarfile

import pytest
from conftest import CHECKOUT, User, contents
from uv import find_uv_bin

pytestmark = pytest.mark.slow

PRIVATE = (
    "results/my-laptop/machine.json",
    "results/reference/028daa5b-snapshot-py3.12-CHUNKMARK_OWN_BUCKETsecret.json",
    "results/counts/028daa5b-env-0123.jsonl",
    "results-own/findings.jsonl",
    "results-stacks/benchmarks.json",
)


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """The folder with the archives and the installed copy, of a checkout whose owner has measured in it."""
    folder = tmp_path_factory.mktemp("wheel")
    source = folder / "source"
    for name in ("src", "benchmarks", "envs", "results"):
        shutil.copytree(CHECKOUT / name, source / name)
    for name in ("pyproject.toml", "asv.conf.json", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(CHECKOUT / name, source)
    for name in PRIVATE:
        (source / name).parent.mkdir(exist_ok=True)
        (source / name).write_text("{}")
    subprocess.run([sys.executable, "-m", "build", "--outdir", folder, source], check=True)
    options = ["--no-config", "--no-cache", "--no-deps", "--python", sys.executable]
    target = ["--target", folder / "installed", *folder.glob("*.whl")]
    subprocess.run([find_uv_bin(), "pip", "install", *options, *target], check=True)
    return folder


def test_the_archives_carry_the_recorded_history_and_nothing_of_the_builders(built):
    suite = built / "installed/chunkmark/suite"
    listed = ["git", "ls-files", "results"]
    recorded = subprocess.run(listed, cwd=CHECKOUT, capture_output=True, text=True).stdout.splitlines()
    for name in {"results/findings.jsonl", "results/reference/machine.json", *recorded}:
        assert (suite / name).read_bytes() == (CHECKOUT / name).read_bytes()
    with tarfile.open(next(built.glob("*.tar.gz"))) as archive:
        in_archive = {name.partition("/")[2] for name in archive.getnames()}
    assert [name for name in PRIVATE if name in in_archive or (suite / name).exists()] == []


def machines(html):
    with (html / "results.csv").open() as rows:
        return {row["machine"] for row in csv.DictReader(rows)}


def without_bytecode(folder):
    return {path: data for path, data in contents(folder).items() if path.suffix != ".pyc"}


def test_an_installed_copy_shows_the_history_alone_and_then_beside_the_users_results(built, tmp_path):
    user = User(tmp_path / "a folder", programs=built / "installed/bin")
    user.env["PYTHONPATH"] = str(built / "installed")
    installed, html = without_bytecode(built / "installed"), user.folder / "chunkmark-results/html"

    done = user.chunkmark("publish")
    assert (done.stdout, "warning" in done.stderr) == (f"{html}/index.html\n", False)
    assert machines(html) == {"reference"}
    assert "Cause: zarr 2.18" in (html / "releases/zarr-3.0.0.html").read_text()
    assert "tensorstore" in (html / "conformance.html").read_text()
    assert (html / "asv/graphs").is_dir()
    assert contents(html / "assets") == contents(CHECKOUT / "src/chunkmark/site/assets")
    assert user.rows() == []

    briefly = ("--rounds", "1", "--samples", "1", "--no-counts")
    load = r"^xarray_workflow\.Load\.time_load"
    user.chunkmark("run", "2025-01..2025-02", "--bench", load, "--machine", "mine", *briefly)
    assert {(row["stack"], row["params"]["store"], row["status"]) for row in user.rows()} == {
        (stack, store, "skipped" if store == "obstore" else "ok")
        for stack in ("2025-01-01", "2025-02-01")
        for store in ("local", "s3fs", "obstore")
    }
    assert user.chunkmark("publish").stdout == f"{html}/index.html\n"
    assert (machines(html), machines(html / "recorded")) == ({"mine"}, {"reference"})
    front = (html / "index.html").read_text()
    assert "Load, 64 MB" in front
    assert 'href="recorded/index.html"' in front
    assert "zarr 3" in (html / "curve.svg").read_text()
    assert (html / "asv/index.json").exists()
    assert not (html / "feed.xml").exists()
    assert "Read every variable" in next(html.glob("machines/mine/*time_load*")).read_text()

    user.chunkmark("publish", "--no-recorded")
    assert not (html / "recorded").exists()
    assert "recorded/" not in (html / "index.html").read_text()
    assert without_bytecode(built / "installed") == installed
