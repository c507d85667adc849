"""Real sweeps of what is the user's own: an array, a bucket and a Dask cluster."""

import json
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from conftest import contents

from chunkmark.errors import InputError
from chunkmark.stacks.snapshots import Snapshots
from chunkmark.storage import server
from chunkmark.sweep import BenchmarkSuite, like
from chunkmark.sweep.layouts import ChunkLayout
from chunkmark.system.processes import tethered
from chunkmark.workspace import Workspace

pytestmark = pytest.mark.slow

MAKE = """
import numcodecs, numpy as np, zarr
image = zarr.open_group("image", mode="w", zarr_format=2)
image.attrs["multiscales"] = [{"axes": [{"name": name} for name in "czyx"], "datasets": [{"path": "s0"}]}]
full = image.create_array(
    "s0", shape=(2, 40, 500, 500), chunks=(1, 1, 500, 500), dtype=">u2",
    compressors=numcodecs.Blosc("zstd", 1, 2),
)
full[:] = np.broadcast_to(np.arange(1, 41, dtype="u2")[:, None, None], full.shape)
climate = zarr.open_group("climate", mode="w")
climate.create_array("lat", shape=(12,), dtype="f8")
tas = climate.create_array(
    "tas", shape=(8, 12, 16), chunks=(2, 6, 16), shards=(4, 12, 16), dtype="f4", fill_value=np.nan,
    dimension_names=["time", "lat", "lon"], compressors=zarr.codecs.ZstdCodec(level=5),
)
tas[:4, 1:] = np.random.default_rng(0).normal(size=(4, 11, 16))
names = zarr.create_array("names", shape=(40,), chunks=(10,), dtype=str, fill_value="?")
names[:30] = [f"Zürich station number {n}" for n in range(30)]
times = zarr.open_group("times", mode="w").create_array("t", shape=(40,), chunks=(10,), dtype="M8[s]")
times[1:30] = np.datetime64("2020-01-01T00:00:00") + np.arange(29)
zarr.create_array("codes", shape=(40,), chunks=(10,), dtype="S3", fill_value=b"\\xff-")[:30] = b"abc"
zarr.create_array("words", shape=(40,), chunks=(10,), dtype="U5", fill_value="")[:30] = "größe"
"""
# Each task burns 0.1 s of a worker's CPU time. After a line on its input, it tells what was left behind.
CLUSTER = """
import sys, time
from distributed import Client, WorkerPlugin

class Burn(WorkerPlugin):
    def transition(self, key, start, finish, **_):
        end = time.thread_time() + 0.1 * (finish == "memory" and "store" in str(key))
        while time.thread_time() < end:
            pass

client = Client(
    n_workers=1, threads_per_worker=1, processes=False, protocol="tcp", host="127.0.0.1",
    dashboard_address=None, scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
)
client.register_plugin(Burn())
print(client.scheduler.address, flush=True)
input()
print([name for name in sys.modules if "chunkmark" in name], client.submit(sum, [1, 2]).result(), flush=True)
"""
UPLOAD = "import s3fs; s3fs.S3FileSystem().put('climate', 'chunkmark/climate', recursive=True)"


@pytest.fixture(scope="module")
def python():
    return Snapshots(Workspace.at()).fixed_python()


@pytest.fixture(scope="module")
def arrays(python, tmp_path_factory):
    folder = tmp_path_factory.mktemp("arrays")
    subprocess.run([python, "-c", MAKE], cwd=folder, check=True)
    return folder


def test_an_image_in_format_2_is_described_and_sampled_throughout(arrays, python, tmp_path):
    before = contents(arrays)
    model = like.inspect(like.located(arrays / "image" / ".zattrs"), None, python, tmp_path)
    assert (model.array.shape, model.array.dtype) == ((2, 40, 500, 500), "uint16")
    assert model.array.names == list("czyx")
    assert model.layout == ChunkLayout((1, 1, 500, 500), None, "blosc-zstd-bitshuffle:1")
    assert "a sample of" in model.notes[0] and "of 40 MB" in model.notes[0]
    sample = np.load(model.sample)
    assert len(sample) == 8 and 1 <= sample.min() < sample.max() <= 40
    assert contents(arrays) == before


def test_the_present_layout_is_among_the_candidates_with_the_users_values(arrays, tmp_path, capsys):
    options = {"n_reps": 1, "output_dir": tmp_path, "tmp_dir": tmp_path, "patterns": ["line"]}
    suite = BenchmarkSuite(like=arrays / "climate", keep_stores=True, **options)
    rows = suite.run()
    assert set(rows.error) == {""} and len(rows) > 3 and set(rows.codec) == {"zstd:5"}
    (present,) = rows[(rows.chunk_shape == "(2, 6, 16)") & (rows.shard_shape == "(4, 12, 16)")].store_path
    assert contents(Path(present, "0", "c")) == contents(arrays / "climate" / "tas" / "c")
    suite.generate_report(rows)
    assert "A line along time: not ranked" in capsys.readouterr().out
    assert "fill_value=float(&#34;nan&#34;)" in (tmp_path / "benchmark_report.html").read_text()


@pytest.mark.parametrize(
    ("path", "dtype"), [("names", "str"), ("times/t", "datetime64[s]"), ("codes", "S3"), ("words", "U5")]
)
def test_strings_and_times_are_stored_as_in_the_users_array(path, dtype, arrays, tmp_path):
    options = {"n_reps": 1, "output_dir": tmp_path, "tmp_dir": tmp_path, "keep_stores": True}
    (row,) = BenchmarkSuite(like=arrays / path.split("/")[0], chunk_shapes="10", **options).run().itertuples()
    assert (row.error, row.dtype, row.n_objects) == ("", dtype, 2 + 3)  # the last chunk holds the fill value
    ours, theirs = Path(row.store_path, "0"), arrays / path
    assert contents(ours / "c") == contents(theirs / "c")
    metadata = [json.loads((folder / "zarr.json").read_text()) for folder in (ours, theirs)]
    assert all(metadata[0][key] == metadata[1][key] for key in ("data_type", "fill_value"))


def test_nothing_is_written_into_the_users_array(arrays):
    with pytest.raises(InputError, match="only to be read"):
        BenchmarkSuite(like=arrays / "climate", output_dir=arrays / "climate" / "out").run()


def test_requests_are_counted_on_our_server(tmp_path):
    options = {"dask_configs": "threads:1", "n_reps": 1, "patterns": ["line"], "output_dir": tmp_path}
    rows = BenchmarkSuite((8, 8), "f4", [(4, 4)], [None, (8, 8)], store="obstore", **options).run()
    plain, sharded = rows.sort_values("shard_shape").itertuples()
    assert (plain.n_objects, plain.read_requests, plain.line_requests) == (6, 5, 2)
    assert (sharded.n_objects, sharded.read_requests) == (3, 2)
    assert plain.write_requests - sharded.write_requests >= 3
    assert set(rows.read_cache) == {"remote"}


def test_a_users_cluster_writes_to_a_users_bucket_and_both_are_left_as_they_were(
    user, arrays, python, tmp_path
):
    pipe = subprocess.PIPE
    with (
        server.serve(tmp_path / "minio") as s3,
        tethered([python, "-c", CLUSTER], cwd=tmp_path, stdin=pipe, stdout=pipe) as cluster,
    ):
        endpoint = f"http://{server.LOOPBACK}:{s3.port}"
        user.env |= {"AWS_ACCESS_KEY_ID": s3.access_key, "AWS_SECRET_ACCESS_KEY": s3.secret_key}
        user.env |= {"AWS_EC2_METADATA_DISABLED": "true", "NO_PROXY": "*", "no_proxy": "*"}
        subprocess.run(
            [python, "-c", UPLOAD], cwd=arrays, env=user.env | {"AWS_ENDPOINT_URL": endpoint}, check=True
        )
        address = cluster.stdout.readline().strip()
        user.chunkmark(
            *("sweep", "--like", "s3://chunkmark/climate", "--chunks", "2,12,16", "--n-reps", 2),
            *("--store", "s3fs", "--s3-url", "s3://chunkmark/mine", "--s3-endpoint", endpoint),
            *("--scheduler-address", address, "--patterns", "patches"),
        )
        print(file=cluster.stdin, flush=True)
        assert cluster.stdout.readline() == "[] 3\n"
        assert [path.name for path in (tmp_path / "minio" / "data" / server.BUCKET).iterdir()] == ["climate"]
    _, row = pd.read_csv(user.folder / "benchmark_results.csv").itertuples()  # each round joins anew
    assert (row.dask_label, row.n_threads, row.tmp_dir_root) == (
        f"cluster({address})",
        1,
        "s3://chunkmark/mine",
    )
    assert row.n_objects == 4  # two of the four chunks hold only the fill value
    assert row.write_cpu_s >= 0.4
    assert pd.isna(row.write_requests)
