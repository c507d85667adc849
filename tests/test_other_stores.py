"""HTTP, GCS and Azure: users' addresses, the emulators, and the commands that reach them."""

import http.client
import json
import subprocess
import threading
from contextlib import closing, contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pandas as pd
import pytest
from conftest import CHECKOUT

from chunkmark.errors import InputError
from chunkmark.explain import requests
from chunkmark.model.workload import workloads_of
from chunkmark.runner import dataset
from chunkmark.runner.emulators import Emulators
from chunkmark.runner.needs import Needs, needs_of
from chunkmark.stacks.snapshots import Snapshots
from chunkmark.storage import addresses
from chunkmark.sweep.options import SweepOptions
from chunkmark.workspace import Workspace

SNAPSHOTS = Snapshots(Workspace(CHECKOUT))
AZURE = "data@mine.dfs.core.windows.net/a.zarr"


@pytest.fixture
def no_azure_account(monkeypatch):
    for name in ("AZURE_STORAGE_ACCOUNT_NAME", "AZURE_STORAGE_CONNECTION_STRING"):
        monkeypatch.delenv(name, raising=False)


@pytest.mark.parametrize(
    ("typed", "url", "client"),
    [
        (" GCS://bucket/A.zarr/ ", "gs://bucket/A.zarr", "gcsfs"),
        ("gs://bucket/a.zarr/zarr.json", "gs://bucket/a.zarr", "gcsfs"),
        (f"abfss://{AZURE}", f"az://{AZURE}", "adlfs"),
        ("HTTPS://host/a.zarr/.zmetadata", "https://host/a.zarr", "aiohttp"),
    ],
)
def test_an_address_is_read_as_people_type_it(no_azure_account, typed, url, client):
    assert dataset.located(typed, "--dataset") == url
    assert client in addresses.client(typed)


@pytest.mark.parametrize(
    ("store", "message"),
    [
        ("https://host/scratch", "HTTP is read-only"),
        ("s3://bucket/scratch", "--s3-url s3://bucket/scratch"),
        ("ftp://host/scratch", "is no gs:// or az:// address"),
        ("gs://", "names no bucket"),
        ("gs://bucket/a/../b", "plain text"),
        ("gs://bucket/*", "plain text"),
        ("az://data/scratch", "names no storage account"),
        (f"az://{AZURE}?sig=secret", r"\?\.\.\. cannot be used"),
        ("gcsfs", "is no store"),
    ],
)
def test_a_sweep_refuses_a_store_that_it_cannot_write_to(no_azure_account, store, message):
    with pytest.raises(InputError, match=message):
        SweepOptions(store=store)


def test_only_the_catalogues_stores_call_for_a_client_and_an_emulator():
    listed = {"name": "a.time_b", "params": [["'s3fs'", "'adlfs'"]], "param_names": ["store"]}
    on_s3, on_azure = workloads_of([listed | {"extra_packages": ["h5py"]}])
    assert needs_of(on_s3, is_catalogue=True) == Needs(("h5py",))
    assert needs_of(on_azure, is_catalogue=True) == Needs(("h5py",), ("adlfs",), "azure", is_on_cloud=True)
    assert needs_of(on_azure, is_catalogue=False) == Needs(("h5py",))


@pytest.mark.parametrize(
    ("line", "shown"),
    [
        ("GET /download/storage/v1/b/b/o/run%2Fs%2Fa%2F0?alt=media", "GET a/0"),
        ("GET /storage/v1/b/b/o?delimiter=%2F&prefix=run%2Fs%2Fa%2F", "LIST a/"),
        ("POST /upload/storage/v1/b/b/o?uploadType=multipart", "UPLOAD a/1"),
        ("GET /b/run?restype=container&comp=list&prefix=s%2Fa%2F", "LIST a/"),
    ],
)
def test_explain_names_the_keys_of_gcs_and_azure(line, shown):
    entry = dict(zip(("method", "target"), line.split(), strict=True))
    entry["body"] = '{"name": "run/s/a/1"}' if line.startswith("POST") else ""
    entry |= {"range": None, "status": 200, "start": 0, "end": 1}
    [request] = requests.from_log([entry], "s3://b/run", ["s"])
    assert f"{request.method} {request.key}" == shown


@pytest.fixture(scope="module")
def emulators(tmp_path_factory):
    with closing(Emulators(tmp_path_factory.mktemp("emulators"))) as started:
        yield partial(started.get, snapshots=SNAPSHOTS)


@pytest.mark.slow
@pytest.mark.parametrize("newline", [b"\n", b"\r\n"])
def test_the_gcs_emulator_keeps_every_byte_and_serves_the_end_of_an_object(emulators, newline):
    content = b"\r\n\r\n--=\n\n\xff\r"
    lines = [b"--==", b"Content-Type: application/json", b"", b'{"name": "a/b"}']
    lines += [b"--==", b"Content-Type: application/octet-stream", b"", content, b"--==--"]
    with closing(http.client.HTTPConnection("127.0.0.1", emulators("gcs").port)) as connection:

        def send(method, target, body=None, headers=None):
            connection.request(method, target, body, headers or {})
            answer = connection.getresponse()
            return answer.status, answer.read()

        upload = "/upload/storage/v1/b/chunkmark/o?uploadType=multipart"
        send("POST", upload, newline.join(lines), {"Content-Type": 'multipart/related; boundary="=="'})
        assert send("HEAD", "/chunkmark/a/b") == (200, b"")
        assert send("GET", "/chunkmark/a/b") == (200, content)
        assert send("GET", "/chunkmark/a/b", headers={"Range": "bytes=-3"}) == (206, content[-3:])


WRITE = """
import sys, numpy, zarr
zarr.create_array(sys.argv[1], data=numpy.arange(1, 97, dtype="int16").reshape(8, 12), chunks=(4, 4))
"""
LIST = "import sys, json, fsspec; print(json.dumps(fsspec.core.url_to_fs(sys.argv[1])[0].find(sys.argv[1])))"


@pytest.mark.parametrize(
    ("name", "root", "client"), [("gcs", "gcs://chunkmark", "gcsfs"), ("azure", "abfs://run", "adlfs")]
)
def test_a_sweep_reads_and_writes_a_users_bucket_and_leaves_it_as_it_was(user, emulators, name, root, client):
    emulator = emulators(name)
    variables = emulator.variables(emulator.port) | {"NO_PROXY": "*", "no_proxy": "*"}
    user.env |= {name: value for name, value in variables.items() if not name.startswith("CHUNKMARK_")}

    def run(script, url):
        command = [SNAPSHOTS.fixed_python([client]), "-c", script, url]
        return subprocess.run(command, env=user.env, check=True, capture_output=True, text=True).stdout

    run(WRITE, f"{root}/mine/array")
    user.chunkmark(
        *("sweep", "--like", f"{root}/mine/array/", "--store", f"{root.upper()[:3]}{root[3:]}/mine"),
        *("--chunks", "4,6", "--n-reps", 1, "--patterns", "line"),
    )
    rows = pd.read_csv(user.folder / "benchmark_results.csv")
    assert (list(rows.store), list(rows.n_objects)) == ([client], [6])  # 4 chunks, an array and a group
    left = json.loads(run(LIST, f"{root}/mine"))
    assert len(left) == 7
    assert all("/mine/array/" in key for key in left)


@contextmanager
def web_server(folder):
    handler = partial(SimpleHTTPRequestHandler, directory=folder)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_a_dataset_is_read_from_a_web_server(user, tmp_path):
    subprocess.run([SNAPSHOTS.fixed_python(), "-c", WRITE, tmp_path / "array"], check=True)
    with web_server(tmp_path) as url:
        options = ("--dataset", f"{url}/array/zarr.json", "--bench", "Load", "--rounds", 1, "--samples", 1)
        user.chunkmark("run", "2026-12", *options)
    assert [row["status"] for row in user.rows()] == ["ok"]


def test_conform_reads_back_from_every_store_and_names_the_faults_of_adlfs(user):
    sharded = "v3-float32-2d-ragged-zstd-shard_end-read_partial"
    cases = [f"{sharded}-{store}" for store in ("http", "gcs", "azure")] + ["v3-float32-2d-azure"]
    printed = user.chunkmark(
        *("conform", "--writers", "chaos", "--readers", "2026-12", "--readers", "tensorstore@2026-12"),
        *(word for case in cases for word in ("--case", case)),
        status=None,
    ).stdout
    counts = [line.split()[2:6] for line in printed.splitlines() if line.startswith("chaos ")]
    assert counts == [["3", "0", "1", "0"], ["2", "0", "0", "2"]]  # pass, wrong, error, unsupported
    assert "adlfs asks for the end of an object" in printed
