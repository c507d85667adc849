from urllib.request import ProxyHandler, build_opener

import pytest
from conftest import contents

from chunkmark.errors import ChunkmarkError
from chunkmark.render.units import human
from chunkmark.system import cache


@pytest.mark.quick
@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("run 2025-02-30", "no such month or day"),
        ("run 2999-01", "in the future"),
        ("snapshot 2023-06", "the history starts at 2024-01-01"),
        ("run 2025-06..2025-01", "reversed"),
        ("run 2025-01-02..2025-01-09", "no first of a month"),
        ("run 01/02/2025", "the day or the month first"),
        pytest.param("run zarr==99.0", "zarr has no release 99.0", marks=pytest.mark.slow),
        ("run missing.txt", "there is no file or folder missing.txt"),
        ("compare 2025-01 2025-02 --threshold nan", "not a number above 0"),
        ("compare 2025-01 2025-02 --file missing.py", "does not exist"),
        ("compare 2025-01 2025-02 --dataset missing.zarr", "does not exist"),
        ("compare 2025-01 2025-02 --s3-url bucket/prefix", "not of the form s3://BUCKET/PREFIX"),
        ("compare 2025-01 2025-02 --s3-url s3://bucket/a/../b", "leave out '..'"),
        ("compare 2025-01 2025-02 --s3-endpoint http://127.0.0.1:1", "needs --s3-url"),
        ("blame 2025-01", "is no range"),
        ("blame 2025-02..2025-01", "reversed"),
        ("blame a..b --repo envs/missing", "cannot read the git repository"),
        ("profile 2025-01", "say what to profile"),
        ("run --bench (", "no regular expression"),
        pytest.param(
            "run --bench nothing_like_it",
            "matches no small workload: the modules are toy",
            marks=pytest.mark.slow,
        ),
        pytest.param("run --bench time_pair.*full", "add --size full", marks=pytest.mark.slow),
        ("run --latency-ms -1", "latency must be"),
        ("run --latency-ms nan", "latency must be"),
        ("run --network moon", "none of region, internet and plain, and no file"),
        ("run --network region --s3-url s3://b/a", "leave out --network"),
        ("run --bandwidth-mbps 0", "bandwidth must be"),
        ("run --machine ../up", "cannot name a machine"),
        ("run --size huge", "'huge' is not one of"),
        ("export --format xml", "'xml' is not one of"),
        ("serve", "run `chunkmark publish` first"),
        ("--workspace asv.conf.json export", "is a file"),
    ],
)
def test_bad_input_gets_one_line_and_changes_nothing(toy, arguments, cause):
    before = contents(toy.folder / "envs")
    done = toy.chunkmark(*arguments.split(), status=2)
    (line,) = done.stderr.splitlines()
    assert line.startswith("error: ")
    assert cause in line
    assert done.stdout == ""
    assert contents(toy.folder / "envs") == before
    assert not (toy.folder / "results").exists()


@pytest.mark.quick
def test_an_empty_workspace_publishes_and_serves_a_page(user):
    assert user.chunkmark("export", "--format", "JSON").stdout == "[]\n"
    user.chunkmark("publish")
    with user.start("chunkmark", "serve", "--port", "0") as server:
        try:
            address = server.stdout.readline().strip()
            assert address.startswith("http://127.0.0.1:")
            assert b"Nothing is recorded" in build_opener(ProxyHandler({})).open(address).read()
            port = address.rstrip("/").rpartition(":")[2]
            assert "cannot listen" in user.chunkmark("serve", "--port", port, status=1).stderr
        finally:
            server.terminate()


@pytest.mark.quick
def test_another_projects_asv_folder_is_not_taken_for_ours(user):
    (user.folder / "asv.conf.json").write_text('{"project": "other"}')
    assert user.chunkmark("publish").stdout == f"{user.folder}/chunkmark-results/html/index.html\n"


@pytest.fixture
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("CHUNKMARK_CACHE", str(tmp_path))
    return tmp_path


def test_clean_removes_only_what_is_ours(own_cache):
    (own_cache / "thesis.tex").touch()
    (cache.folder("fixtures") / "data").touch()
    assert cache.clean()
    assert [path.name for path in own_cache.iterdir()] == ["thesis.tex"]


def test_a_folder_of_the_users_is_never_adopted(own_cache):
    (own_cache / "programs").mkdir()
    with pytest.raises(ChunkmarkError, match="holds programs"):
        cache.folder("fixtures")
    assert not cache.clean()
    assert (own_cache / "programs").exists()


def test_scratch_in_use_is_kept_and_abandoned_scratch_is_not(own_cache):
    (abandoned := cache.folder("scratch") / "run-killed").mkdir()
    with cache.scratch() as first, cache.scratch():
        assert first.exists()
        assert not abandoned.exists()
        with pytest.raises(ChunkmarkError, match="in use"):
            cache.clean()
    assert not first.exists()


@pytest.mark.parametrize(
    ("value", "unit", "text"),
    [
        (0.000019, "seconds", "19 us"),
        (0.99996, "seconds", "1 s"),
        (1503, "bytes", "1.5 kB"),
        (1025, "requests", "1025"),
        (0, "requests", "0"),
        (2.704, "copies", "2.7"),
    ],
)
def test_values_for_people(value, unit, text):
    assert human(value, unit) == text
