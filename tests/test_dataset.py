"""Users' stores in the forms that they have them, for `--dataset` and `sweep --like`."""

import subprocess
from contextlib import closing

import pytest
from conftest import contents

from chunkmark.errors import InputError
from chunkmark.runner import dataset
from chunkmark.runner.dataset import Dataset, located
from chunkmark.runner.worker import Worker
from chunkmark.runner.worker_environment import WorkerEnvironment
from chunkmark.stacks import dates
from chunkmark.stacks.snapshots import Snapshots
from chunkmark.storage import server
from chunkmark.sweep import like
from chunkmark.workspace import Workspace

MAKE = """
import json, shutil, sys, numpy as np, s3fs, xarray as xr, zarr
values = np.arange(4000, dtype="f8").reshape(40, 100)
rain = xr.Dataset({"rain": (("day", "x"), values)})
rain.to_zarr("tree", group="model/daily", zarr_format=2)
shutil.make_archive("in a folder", "zip", ".", "tree")
zarr.create_array("bare", data=values, chunks=(10, 100), zarr_format=2)
shutil.make_archive("bare", "zip", "bare")
plate = zarr.open_group("plate", attributes={"ome": {"plate": {"wells": [{"path": "A/1"}]}}})
well = plate.create_group("A/1", attributes={"ome": {"well": {"images": [{"path": "0"}]}}})
image = well.create_group("0", attributes={"ome": {"multiscales": [{"datasets": [{"path": "s0"}]}]}})
for name, step in (("s0", 1), ("s1", 2)):
    image.create_array(name, data=values[::step, ::step], chunks=(10, 50), dimension_names=("y", "x"))
endpoint, key, secret, bucket = sys.argv[1:]
s3 = s3fs.S3FileSystem(key=key, secret=secret, endpoint_url=endpoint)
s3.put("bare", f"{bucket}/bare", recursive=True)
allowed = {"Effect": "Allow", "Principal": "*", "Action": ["s3:GetObject", "s3:ListBucket"]}
allowed["Resource"] = [f"arn:aws:s3:::{bucket}", f"arn:aws:s3:::{bucket}/*"]
policy = json.dumps({"Version": "2012-10-17", "Statement": [allowed]})
s3.call_s3("put_bucket_policy", Bucket=bucket, Policy=policy)
"""
ALONE = "xarray cannot open the dataset, so zarr alone reads and writes"


@pytest.fixture(scope="module")
def snapshots():
    return Snapshots(Workspace.at())


@pytest.fixture(scope="module")
def made(snapshots, tmp_path_factory):
    """A folder of stores, and the address of a server on which `bare` is public."""
    folder = tmp_path_factory.mktemp("stores")
    with server.serve(tmp_path_factory.mktemp("minio") / "data") as s3:
        endpoint = f"http://{server.LOOPBACK}:{s3.port}"
        access = [endpoint, s3.access_key, s3.secret_key, server.BUCKET]
        subprocess.run([snapshots.fixed_python(), "-c", MAKE, *access], cwd=folder, check=True)
        yield folder, endpoint


def measure(given, snapshots, month, scratch):
    """Run the three workloads, each of which checks its values. Returns the note."""
    variables, note = given.plan(WorkerEnvironment(scratch, {}, {}), snapshots.fixed_python())
    python = snapshots.python(snapshots.get(dates.parse(month)))
    with closing(Worker.in_stack(python, "workloads", variables, scratch)) as worker:
        for name in ("Open.time_open", "Load.time_load", "Write.time_to_zarr"):
            workload = {"root": str(dataset.FILE), "name": f"dataset.{name}", "choice": [], "caches": ""}
            once = {"repeat": (1, 1, 0), "warmup_time": 0}
            assert worker.ask({"do": "measure", "workload": workload, "attributes": once, "core": None}, 300)[
                "samples"
            ]
    return note


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "month", "sample_mb", "note"),
    [
        ("in a folder.zip", "2025-01", None, "Only the dataset's group model/daily is measured."),
        ("bare.zip", "2025-02", None, f"{ALONE} the array."),
        (
            "plate",
            "2025-02",
            0.02,
            f"{ALONE} its array A/1/0/s0. "
            "The dataset is sampled: 16 kB of 32 kB are loaded and written (axis 0 0:20).",
        ),
    ],
)
def test_each_form_of_store_is_measured_and_only_read(
    made, snapshots, tmp_path, name, month, sample_mb, note
):
    before = contents(made[0])
    assert measure(Dataset((made[0] / name).as_uri(), sample_mb), snapshots, month, tmp_path) == note
    assert contents(made[0]) == before


@pytest.mark.slow
def test_a_sweep_imitates_a_zipped_store(made, snapshots, tmp_path):
    found = like.inspect(
        like.located((made[0] / "in a folder.zip").as_uri()), None, snapshots.fixed_python(), tmp_path
    )
    assert found.array.shape == (40, 100)


@pytest.mark.slow
def test_a_public_bucket_is_read_despite_stale_credentials(made, snapshots, tmp_path, monkeypatch):
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "stale")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "stale")
    url, endpoint = f"s3://{server.BUCKET}/bare", made[1]
    with pytest.raises(InputError, match="add --anonymous"):
        like.inspect(url, endpoint, snapshots.fixed_python(), tmp_path)
    monkeypatch.setenv("AWS_PROFILE", "gone")
    assert (
        measure(Dataset(url, None, endpoint, True), snapshots, "2025-01", tmp_path) == f"{ALONE} the array."
    )


@pytest.mark.slow
def test_a_folder_that_is_no_store_says_so(snapshots, tmp_path):
    with pytest.raises(InputError, match="holds no Zarr array or group"):
        Dataset(str(tmp_path)).plan(WorkerEnvironment(tmp_path, {}, {}), snapshots.fixed_python())


def test_an_address_is_read_as_people_write_it(tmp_path):
    (store := tmp_path / "été 100%25").mkdir()
    (store / "zarr.json").write_text("{}")
    encoded = store.as_uri().removeprefix("file://")
    for text in (
        store,
        store / "zarr.json",
        f"file://{store}",
        f"file://{encoded}/",
        f"FILE://localhost{encoded}",
    ):
        assert located(text, "--like") == store
    assert located("S3://bucket/a%20b/", "--like") == "s3://bucket/a%20b"
    for text, said in [
        (__file__, "no folder or zip file"),
        ("", "not exist"),
        ("s3://b/a.zip", "download it"),
    ]:
        with pytest.raises(InputError, match=said):
            located(text, "--like")
