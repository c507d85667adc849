"""Users' buckets, played by a MinIO in a region of its own, behind a relay that counts and refuses."""

import json
import os
import re
import subprocess
import time
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from itertools import product
from types import SimpleNamespace

import pytest
from bucket_relay import EXPIRED, SLOW_DOWN, TOO_MANY, relayed
from conftest import CHECKOUT

from chunkmark.model.network import Network
from chunkmark.runner.context import run_context
from chunkmark.runner.runner import Runner, Side
from chunkmark.runner.tasks import Selection
from chunkmark.stacks.names import Stacks
from chunkmark.stacks.snapshots import Snapshots
from chunkmark.storage import own_bucket, server
from chunkmark.workspace import Workspace
from chunkmark_guest import refusals

REGION = "eu-north-1"
URL = "s3://chunkmark/team"


@pytest.fixture(scope="module")
def minio(tmp_path_factory):
    """A versioned bucket that holds two versions of somebody's object, and a delete marker."""
    python = Snapshots(Workspace.at(CHECKOUT)).fixed_python()
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(server._SETTINGS, "MINIO_SITE_REGION", REGION)
        with server.serve(tmp_path_factory.mktemp("theirs")) as theirs:
            keys = {"AWS_ACCESS_KEY_ID": theirs.access_key, "AWS_SECRET_ACCESS_KEY": theirs.secret_key}
            variables = keys | {"AWS_ENDPOINT_URL": f"http://127.0.0.1:{theirs.port}"}
            variables |= {"AWS_DEFAULT_REGION": REGION, "AWS_EC2_METADATA_DISABLED": "true"}

            def ask(expression):
                code = (
                    "import json, botocore.session as b\n"
                    "s3, sts = map(b.Session().create_client, ('s3', 'sts'))\n"
                    f"B = dict(Bucket='chunkmark'); print(json.dumps({expression}, default=str))"
                )
                return json.loads(subprocess.check_output([python, "-c", code], env=variables))

            ask(
                "[s3.put_bucket_versioning(**B, VersioningConfiguration={'Status': 'Enabled'}), "
                "[s3.put_object(**B, Key='team/chunkmark-old/x', Body=body) for body in (b'1', b'2')], "
                "s3.delete_object(**B, Key='team/chunkmark-old/x')]"
            )
            yield SimpleNamespace(port=theirs.port, keys=keys, ask=ask, python=python)


def versions(minio):
    listed = minio.ask("s3.list_object_versions(**B)")
    return sorted((one["Key"], one["VersionId"]) for one in listed["Versions"] + listed["DeleteMarkers"])


def sessions(minio, count=1, denied=None):
    """Temporary credentials from MinIO's STS."""
    statements = [{"Effect": "Allow", "Action": "s3:*", "Resource": "arn:aws:s3:::*"}]
    statements += [{"Effect": "Deny", "Action": denied, "Resource": "arn:aws:s3:::*"}] if denied else []
    policy = json.dumps({"Version": "2012-10-17", "Statement": statements})
    return minio.ask(
        f"[sts.assume_role(RoleArn='arn:minio:iam:::role/unused', RoleSessionName='test', Policy={policy!r}, "
        f"DurationSeconds=3600)['Credentials'] for _ in range({count})]"
    )


@pytest.fixture
def bucket(minio, user, monkeypatch):
    """The user has the root's keys and a wrong region, both in commands and in this process."""
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
        del user.env[name]
    variables = minio.keys | {
        "AWS_REGION": "us-west-2",
        "HOME": str(user.home),
        "NO_PROXY": "*",
        "no_proxy": "*",
    }
    variables |= {"AWS_EC2_METADATA_DISABLED": "true", "CHUNKMARK_CACHE": user.env["CHUNKMARK_CACHE"]}
    user.env |= variables
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    with relayed(minio.port) as relay:
        relay.options = ("--s3-url", URL, "--s3-endpoint", relay.url)
        yield relay


def with_credential_process(user):
    """Make the user's credentials come from a program, and return a function that sets what it prints."""
    file = user.home / "credentials.json"
    (user.home / "config").write_text(f"[default]\ncredential_process = cat '{file}'\n")
    user.env = {name: value for name, value in user.env.items() if "ACCESS_KEY" not in name}
    user.env["AWS_CONFIG_FILE"] = str(user.home / "config")
    return lambda session: file.write_text(json.dumps({"Version": 1, **session}))


def assert_estimate_holds(printed, relay):
    requests, size, unit = re.search(r"about ([\d,]+) requests and ([\d.]+) (.?B)", printed).groups()
    traffic = float(size) * {"kB": 1e3, "MB": 1e6}[unit]
    seen = [size for path, _, size in relay.seen if "versionId=" not in path]  # all but the cleaning up
    assert int(requests.replace(",", "")) == pytest.approx(len(seen), rel=0.25)
    assert traffic == pytest.approx(sum(seen), rel=0.25)


@pytest.mark.parametrize(
    "message",
    [
        "PermissionError: The provided token has expired.",
        "PermissionError: The Access Key Id you provided does not exist in our records.",
        "OSError: [Errno 16] Please reduce your request rate.",
        "OSError: [Errno 5] An error occurred (429) when calling the HeadObject operation: ",
        "GenericError: Server returned non-2xx status code: 503 Service Unavailable: ",
        "ValueError: UNAVAILABLE: Error reading 's3://a/b' [http_response_code='503']",
    ],
)
def test_a_refusal_is_recognised(message):
    assert refusals.is_refusal(message)


@pytest.mark.parametrize(
    "message",
    [
        "WrongResultError: the array at (429, 503): expected 429, found 503",
        "KeyError: 'c/503/429' (in get, zarr/core.py:503)",
        "OSError: [Errno 22] Missing required header for this request: Content-Md5.",
        "PermissionError: The request signature we calculated does not match the signature you provided.",
    ],
)
def test_a_stacks_own_failure_is_no_refusal(message):
    assert not refusals.is_refusal(message)


@pytest.mark.parametrize(("expiry", "due"), [(None, 1900), (1600, 1300), (9000, 1900), (900, 950)])
def test_credentials_are_looked_up_again_before_they_expire(expiry, due):
    assert own_bucket.next_lookup(1000, expiry) == due


def test_the_role_of_an_ec2_machine_counts_only_for_a_bucket_at_aws(monkeypatch):
    monkeypatch.delenv("AWS_EC2_METADATA_DISABLED", raising=False)
    assert "AWS_EC2_METADATA_DISABLED" not in own_bucket.users_variables(None)
    assert own_bucket.users_variables("http://127.0.0.1:1")["AWS_EC2_METADATA_DISABLED"] == "true"


CLIENTS = """
import os
import obstore, s3fs, tensorstore
from chunkmark_guest.stores import S3, Obstore

URL = os.environ["CHUNKMARK_S3_URL"]
VALUE = bytes(100_000)

def time_s3fs():
    for n in range(10):
        s3fs.S3FileSystem().pipe(f"{URL}/s3fs/{n}", VALUE)
        assert s3fs.S3FileSystem().cat_file(f"{URL}/s3fs/{n}") == VALUE

def time_obstore():
    client = Obstore(URL).client()
    obstore.put(client, "obstore", VALUE)
    assert obstore.get(client, "obstore").bytes() == VALUE

def time_tensorstore():
    store = tensorstore.KvStore.open(S3(URL).kvstore()).result()
    store["tensorstore"] = VALUE
    assert store["tensorstore"] == VALUE

for function in (time_s3fs, time_obstore, time_tensorstore):
    function.number, function.warmup_time = 1, 0
"""


def test_every_client_gets_the_buckets_region_and_no_version_of_ours_stays(user, minio, bucket):
    (user.folder / "clients.py").write_text(CLIENTS)
    before = versions(minio)
    done = user.chunkmark("run", "2026-12", "--file", "clients.py", "--samples", 3, *bucket.options)
    assert [row["status"] for row in user.rows()] == ["ok"] * 3
    assert versions(minio) == before and len(before) >= 3
    assert "warning" not in done.stderr
    assert_estimate_holds(done.stderr, bucket)


def test_a_sweep_outlasts_its_credentials_and_costs_what_it_said(user, minio, bucket):
    first, second = sessions(minio, 2)
    hand_out = with_credential_process(user)
    hand_out(first)

    def expire_at_the_first_array(request):
        if "current.ome.zarr/0/" in request.path and request.token == first["SessionToken"]:
            hand_out(second)
            return EXPIRED
        return None

    bucket.refusal = expire_at_the_first_array
    done = user.chunkmark(
        *("sweep", "--shape", "1024,1024", "--chunks", "128,128", "--shards", "none", "256,256"),
        *(
            "--codecs",
            "none",
            "--dask-configs",
            "threads:2",
            "--n-reps",
            1,
            "--store",
            "obstore",
            *bucket.options,
        ),
    )
    assert "trying again in 1 s" in done.stderr and "ExpiredToken" in done.stderr
    rows = (user.folder / "benchmark_results.csv").read_text()
    assert len(rows.splitlines()) == 3 and "ExpiredToken" not in rows
    assert_estimate_holds(done.stderr, bucket)


UNCHECKED = """
import os, zarr

URL = os.environ["CHUNKMARK_S3_URL"]

def total(name):
    zarr.open_array(f"{URL}/{name}", mode="w", shape=4, chunks=2, dtype="i1")[:] = 1
    return int(zarr.open_array(f"{URL}/{name}", mode="r")[:].sum())

def track_a(): return total("a")
def track_b(): return total("b")
def track_c(): raise ValueError("its own fault")
"""


def test_a_refusal_that_zarr_2_takes_for_a_missing_chunk_is_not_recorded(user, minio, bucket):
    (user.folder / "unchecked.py").write_text(UNCHECKED)
    first, second = sessions(minio, 2)
    hand_out = with_credential_process(user)
    hand_out(first)

    def expire_while_b_is_read(request):
        if (request.command, request.path[-4:], request.token) == ("GET", "/b/0", first["SessionToken"]):
            hand_out(second)
            return EXPIRED
        return None

    bucket.refusal = expire_while_b_is_read
    done = user.chunkmark("run", "2024-01", "--file", "unchecked.py", *bucket.options, status=1)
    rows = user.rows()
    assert [row["value"] for row in rows] == [4, 4, None]
    assert "its own fault" in rows[2]["message"]
    assert done.stderr.count("trying again") == 1


IMPATIENT = """
import os
import obstore, s3fs, tensorstore
from chunkmark_guest.stores import S3, Obstore

URL = os.environ["CHUNKMARK_S3_URL"]

def track_s3fs():
    client = s3fs.S3FileSystem(config_kwargs={"retries": {"total_max_attempts": 1}})
    client.retries = 1
    return client.size(f"{URL}/refused")

def track_obstore():
    return len(obstore.get(Obstore(URL).client(retry_config={"max_retries": 0}), "refused").bytes())

def track_tensorstore():
    retries = {"s3_request_retries": {"max_retries": 1, "initial_delay": "1ms"}}
    return len(tensorstore.KvStore.open(S3(URL).kvstore() | {"context": retries}).result()["refused"])

def track_working():
    s3fs.S3FileSystem().pipe(f"{URL}/working", b"")
    return 1
"""


@pytest.fixture
def in_process(user, bucket, monkeypatch):
    """A function that opens a runner on the bucket, and gives it with a side and the tasks of IMPATIENT."""
    monkeypatch.setattr(own_bucket, "_PAUSES", ())
    (user.folder / "impatient.py").write_text(IMPATIENT)
    workspace = Workspace.at(user.folder / "results")
    stacks = Stacks(Snapshots(workspace), print)

    @contextmanager
    def opened():
        with (
            run_context(workspace, stacks, Network(0, None, URL, bucket.url), print) as context,
            closing(Runner(context)) as runner,
        ):
            lock = stacks.get("2026-12")
            tasks = context.tasks(Selection(files=[user.folder / "impatient.py"]), [lock])
            yield runner, Side(lock), {task.workload.name.partition("_")[2]: task for task in tasks}

    return opened


def test_no_clients_words_for_a_refusal_become_an_outcome(bucket, in_process):
    with in_process() as (runner, side, tasks):
        throttled = product((SLOW_DOWN, TOO_MANY), ("s3fs", "obstore", "tensorstore"))
        for refusal, client in [*throttled, (EXPIRED, "obstore"), (EXPIRED, "tensorstore")]:
            bucket.refusal = lambda request, refusal=refusal: request.path.endswith("/refused") and refusal
            with pytest.raises(own_bucket.RefusedError, match="recorded against no stack"):
                pytest.fail(f"{refusal}: {runner.measure(side, tasks[client])}")
        bucket.refusal = lambda request: EXPIRED  # the answer to a HEAD has no body to say so
        with pytest.raises(own_bucket.RefusedError, match=r"ExpiredToken.*ListObjectsV2"):
            runner.measure(side, tasks["s3fs"])
        bucket.refusal = lambda request: None
        assert runner.measure(side, tasks["s3fs"]).status == "failed"  # the object does not exist


def test_a_live_worker_gets_new_credentials_before_the_old_ones_expire(
    user, minio, bucket, in_process, monkeypatch
):
    first, second = sessions(minio, 2)
    hand_out = with_credential_process(user)
    monkeypatch.setattr(os, "environ", user.env)
    now = time.time()
    hand_out(first | {"Expiration": datetime.fromtimestamp(now + 1200, UTC).isoformat()})
    with in_process() as (runner, side, tasks):
        hand_out(second)
        for later in (0, 800):
            clock = SimpleNamespace(time=lambda later=later: now + later)
            monkeypatch.setattr(own_bucket, "time", clock)
            assert runner.measure(side, tasks["working"]).status == "ok"
    tokens = [token for path, token, _ in bucket.seen if path.endswith("/working")]
    assert tokens == [first["SessionToken"], *[second["SessionToken"]] * 2]  # the new worker warms up


@pytest.mark.parametrize("denied", ["s3:DeleteObjectVersion", "s3:DeleteObject"])
def test_a_missing_permission_to_clean_up_is_named_first(user, minio, bucket, denied, monkeypatch, capsys):
    with_credential_process(user)(sessions(minio, denied=denied)[0])
    monkeypatch.setattr(os, "environ", user.env)
    with own_bucket.claimed(f"s3://chunkmark/{denied}", bucket.url, minio.python) as ours:
        warning = capsys.readouterr().err
    assert f"under {ours.url}/ will stay" in warning and f"lack {denied} or" in warning


def test_a_bucket_that_keeps_refusing_is_tried_four_times_and_what_stays_is_named(
    minio, bucket, monkeypatch, capsys
):
    monkeypatch.setattr(own_bucket, "_PAUSES", (0, 0, 0))
    attempts = []

    def attempt():
        attempts.append(None)
        ours.check("OSError: [Errno 22] Bad Request")

    with (
        pytest.raises(own_bucket.RefusedError, match="has expired"),
        own_bucket.claimed("s3://chunkmark/left", bucket.url, minio.python) as ours,
    ):
        bucket.refusal = lambda request: EXPIRED
        own_bucket.patiently(attempt, ours)
    assert len(attempts) == 4
    assert f"warning: cannot delete {ours.url}/" in capsys.readouterr().err
