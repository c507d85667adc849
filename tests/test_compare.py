"""`compare`, `profile` and `run` on any stack, with real snapshots and S3 servers."""

import json
import subprocess
from xml.etree import ElementTree

import pytest
from conftest import CHECKOUT, contents

from chunkmark.profiling import spy
from chunkmark.render.markdown import code
from chunkmark.stacks.snapshots import Snapshots
from chunkmark.storage import server
from chunkmark.workspace import Workspace

MINE = ("--file", CHECKOUT / "tests/own/mine.py")
ACROSS = ("compare", "2025-01", "2025-02")


def in_the_fixed_snapshot(code, *arguments, env=None):
    python = Snapshots(Workspace(CHECKOUT)).fixed_python()
    subprocess.run([python, "-W", "ignore", "-c", code, *arguments], check=True, env=env)


def test_an_ordinary_asv_file(user):
    answer = json.loads(user.chunkmark(*ACROSS, *MINE, "--json", status=1).stdout)
    assert (answer["before"], answer["after"]) == ("2025-01-01", "2025-02-01")
    assert {"package": "zarr", "from": "2.18.4", "to": "3.0.2"} in answer["packages"]
    results = {(r["benchmark"], *r["params"].values()): r for r in answer["results"]}
    assert {key: result["verdict"] for key, result in results.items()} == {
        ("mine.time_slower",): "worse",
        ("mine.peakmem_more",): "worse",
        ("mine.track_server",): "unchanged",
        ("mine.Rows.track_gets", "both"): "worse",
        ("mine.Rows.track_gets", "<b>|`"): "skipped",
        ("mine.Absent.time_absent",): "skipped",
        ("mine.track_broken",): "failed",
    }
    peak = results["mine.peakmem_more",]
    assert peak["after"] - peak["before"] == pytest.approx(40e6, rel=0.1)
    assert results["mine.track_broken",]["message"].startswith("failed in 2025-02-01: ZeroDivisionError")
    assert list(user.folder.iterdir()) == []


def test_the_table_and_the_check(user):
    lines = user.chunkmark(*ACROSS, *MINE, "--bench", "gets.*both", "--check", status=1).stdout.splitlines()
    assert "zarr 2.18.4 -> 3.0.2" in " ".join(lines)
    assert lines[-5:-1] == [
        "workload                      before  after  ratio  interval  verdict",
        "mine.Rows.track_gets('both')    1000   1001   1.00  exact     worse",
        "",
        "1 worse. Threshold 5%; all intervals hold together at 95%.",
    ]
    better = user.chunkmark(
        "compare", "2025-02", "2025-01", *MINE, "--bench", "gets", "--check", "--markdown"
    )
    assert "| `mine.Rows.track_gets('both')` | 1001 | 1000 | 0.999 | exact | better |" in better.stdout
    assert "| `mine.Rows.track_gets('<b>¦'')` |" in better.stdout


def test_a_users_text_stays_text_in_markdown():
    assert code("a`b|c\n@d") == "`a'b¦c @d`"


def test_a_file_that_does_not_import_names_the_stack(user):
    (user.folder / "my-bench.py").write_text("from zarr import create_array\n")
    said = user.chunkmark(*ACROSS, "--file", "my-bench.py", status=2).stderr
    assert "my-bench.py does not import in 2025-01-01: ImportError: cannot import name 'create_array'" in said


def test_run_takes_any_stack_and_keeps_it_out_of_the_history(toy):
    (toy.folder / "pins.txt").write_text("zarr==3.0.2\n")
    toy.chunkmark("run", "2025-01", "2025-02+zarr==3.0.1", "pins.txt", "--bench", "track_major")
    assert {row["stack"]: row["value"] for row in toy.rows()} == {
        "2025-01-01": 2,
        "2025-02+zarr==3.0.1": 3,
        "pins.txt": 3,
    }
    assert len(list(toy.folder.glob("results/*/*.jsonl"))) == 1


def test_current_is_the_environment_that_we_run_in(user):
    (user.folder / "which.py").write_text(
        "from importlib.util import find_spec\ndef track_ours(): return int(bool(find_spec('chunkmark')))\n"
    )
    answer = user.chunkmark("compare", "2025-02", "current", "--file", "which.py", "--json").stdout
    assert [(r["before"], r["after"], r["ratio"]) for r in json.loads(answer)["results"]] == [(0, 1, None)]


def test_a_dataset_is_sampled_and_only_read(user):
    in_the_fixed_snapshot(
        "import sys, numpy, xarray; values = numpy.random.default_rng(0).random((80, 100, 100)); "
        "xarray.Dataset({'t': (('time', 'y', 'x'), values)}, {'time': range(80)})"
        ".to_zarr(sys.argv[1], zarr_format=2, encoding={'t': {'chunks': (10, 100, 100)}})",
        user.folder / "data.zarr",
    )
    before = contents(user.folder)
    arguments = ("--dataset", "data.zarr", "--sample-mb", "2", "--pairs", "3", "--json")
    answer = json.loads(user.chunkmark(*ACROSS, *arguments).stdout)
    assert {result["benchmark"]: result["pairs"] for result in answer["results"]} == {
        f"dataset.{name}": 3 for name in ("Open.time_open", "Load.time_load", "Write.time_to_zarr")
    }
    assert answer["notes"] == [
        "The dataset is sampled: 1.6 MB of 6.4 MB are loaded and written (time 0:20, variables: 1)."
    ]
    assert contents(user.folder) == before


def test_in_a_users_bucket_only_our_own_prefix_is_touched(user, tmp_path):
    (user.folder / "put.py").write_text(
        "import os, s3fs\n"
        "def track_put():\n"
        "    url = os.environ['CHUNKMARK_S3_URL']\n"
        "    s3fs.S3FileSystem().pipe(f'{url}/a/b', b'12345')\n"
        "    return len(s3fs.S3FileSystem().cat(f'{url}/a/b')) * url.startswith('s3://chunkmark/team/chunkmark-')\n"
    )
    with server.serve(tmp_path / "theirs") as theirs:
        endpoint = f"http://127.0.0.1:{theirs.port}"
        user.env = {name: value for name, value in user.env.items() if not name.startswith("AWS_")}
        user.env |= {"AWS_ACCESS_KEY_ID": theirs.access_key, "AWS_SECRET_ACCESS_KEY": theirs.secret_key}
        in_the_fixed_snapshot(
            "import s3fs; s3fs.S3FileSystem().pipe("
            "{f'chunkmark/{key}': b'theirs' "
            "for key in ('top', 'team/data', 'team/chunkmark-old/x', 'team2/y')})",
            env=user.env | {"AWS_ENDPOINT_URL": endpoint, "AWS_DEFAULT_REGION": "us-east-1"},
        )
        before = contents(tmp_path / "theirs/data/chunkmark")
        assert len(before) == 4
        place = ("--s3-url", "s3://chunkmark/team/", "--s3-endpoint", endpoint)
        answer = json.loads(user.chunkmark(*ACROSS, "--file", "put.py", *place, "--json").stdout)
        assert [(result["before"], result["after"]) for result in answer["results"]] == [(5, 5)]
        assert contents(tmp_path / "theirs/data/chunkmark") == before
        user.env["AWS_SECRET_ACCESS_KEY"] = "wrong"
        assert "cannot write under s3://chunkmark/team" in user.chunkmark(*ACROSS, *place, status=2).stderr


def test_a_profile_has_every_thread_and_no_setup(user):
    (user.folder / "busy.py").write_text(
        "from concurrent.futures import ThreadPoolExecutor\n"
        "POOL = ThreadPoolExecutor(1)\n"
        "def in_a_thread():\n    for _ in range(4_000_000): pass\n"
        "def in_setup():\n    for _ in range(4_000_000): pass\n"
        "def setup(): POOL.submit(in_setup).result()\n"
        "def time_busy(): POOL.submit(in_a_thread).result()\n"
    )
    lines = user.chunkmark("profile", "2025-02", "--file", "busy.py", "--seconds", "2").stdout.splitlines()
    assert lines[3].endswith("in_a_thread (busy.py)")
    (graph,) = user.folder.glob("chunkmark-results/html/profiles/*.svg")
    assert "in_a_thread (busy.py)" in "".join(ElementTree.parse(graph).getroot().itertext())


def test_a_refusal_to_attach_says_how_to_allow_it():
    assert "ptrace_scope" in spy.refusal("Permission Denied: Try running again with elevated permissions")
    assert spy.refusal("Error: no such process") == "py-spy failed: Error: no such process"
