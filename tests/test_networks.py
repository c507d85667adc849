"""Results under several networks, and calibrating a network."""

import json
import tomllib
from dataclasses import replace

import pytest
from made_up import RELEASES, TIMED, cells, finding, histories

from chunkmark.cli.table import table
from chunkmark.model.network import DEFAULT_NETWORK as REGION
from chunkmark.model.network import Network
from chunkmark.results import export, networks
from chunkmark.site import addresses, changes
from chunkmark.storage import proxy, server

LOAD = "xarray_workflow.Load.time_load('small', 's3fs')"
PLAIN = Network()
BENCHMARKS = """
import http.client, os

def track_local():
    return 1

def track_remote():
    connection = http.client.HTTPConnection(os.environ["AWS_ENDPOINT_URL"].removeprefix("http://"))
    connection.request("GET", "/")
    return connection.getresponse().status

class Cached:
    def setup_cache(self):
        return track_remote()

    def track_reported(self, status):
        return status
"""


@pytest.fixture
def user(user, tmp_path):
    (tmp_path / "suite").mkdir()
    (tmp_path / "suite/__init__.py").touch()
    (tmp_path / "suite/mine.py").write_text(BENCHMARKS)
    return user.with_suite(tmp_path / "suite", ["2025-01", "2025-02"])


def noted(results, **details):
    return [
        replace(one, identity=str(one.date), details=one.details.model_copy(update=details))
        for one in results
    ]


LOCAL = noted(cells(TIMED, [1, 1, 1]), uses_server=False)
REMOTE = noted(cells(LOAD, [2, 2, 2]), uses_server=True)


def test_only_what_is_known_to_be_local_holds_under_another_network():
    assert networks.under([*LOCAL, *REMOTE], REGION) == LOCAL
    assert networks.under(noted(LOCAL, uses_server=None), REGION) == []
    assert networks.under([*LOCAL[:2], *noted(LOCAL[2:], uses_server=True)], REGION) == []
    assert networks.under(LOCAL, Network(5)) == []
    skipped = noted(cells(TIMED, ["skipped"], start=4))
    assert networks.under([*LOCAL, *skipped], REGION) == [*LOCAL, *skipped]


def test_region_becomes_the_front_page_with_the_local_curves_and_plain_keeps_its_address():
    anew = noted(cells(LOAD, [3, 3, 3], network=REGION), uses_server=True)
    assert histories(LOCAL, REMOTE, anew[:1])[0].network == PLAIN
    region, plain = histories(LOCAL, REMOTE, anew)
    values = {label: list(curve.points.values()) for label, curve in region.curves.items()}
    assert (region.network, values) == (REGION, {LOAD: [3, 3, 3], TIMED: [1, 1, 1]})
    assert list(plain.curves[LOAD].points.values()) == [2, 2, 2]
    assert addresses.name(plain) == "box" == addresses.name(histories(anew)[0]) != addresses.name(region)
    assert region.admits(finding("3.1.0", "3.2.0", 2, 1, 2))
    assert not region.admits(finding("3.1.0", "3.2.0", 2, 1, 2, label=LOAD))


def test_plain_with_only_local_curves_leaves_its_address_to_region_unless_a_curve_would_be_lost():
    remote = noted(cells(LOAD, [3, 3, 3], network=REGION), uses_server=True)
    (region,) = histories(LOCAL, remote)
    assert (region.network, list(region.curves), addresses.name(region)) == (REGION, [TIMED, LOAD], "box")
    again = noted(cells(TIMED, [5, 5, 5], network=REGION), uses_server=False)
    assert [history.network for history in histories(LOCAL, remote, again)] == [REGION, PLAIN]
    assert [history.network for history in histories(LOCAL)] == [PLAIN]


def test_the_commands_for_plain_results_name_plain():
    old = finding("3.1.0", "3.2.0", 2, 1, 2)
    assert old.command == f"{old.check} --network plain"
    new = finding("3.1.0", "3.2.0", 2, 1, 2, network="region", latency_ms=1)
    assert (new.network, new.command, new.as_dict()["network"]) == (REGION, new.check, "region")
    (step,) = changes.suspected(histories(cells(LOAD, [1, 2]))[0].curves[LOAD], PLAIN, RELEASES)
    assert step.check.endswith(" --network plain")


def test_a_result_that_is_bound_by_the_machine_is_marked():
    results = [REMOTE[0], *noted(REMOTE[1:2], machine_bound_samples=2)]
    assert [export.row(one)["machine_bound_samples"] for one in results] == [0, 2]
    _, row, _, note = table(results).splitlines()
    assert row.count("*") == 1 and note.startswith("* Some of its samples are bound by this machine")
    assert "*" not in table(REMOTE)


@pytest.mark.slow
def test_a_local_curve_of_the_first_release_is_extended_and_a_remote_one_begun_anew(user):
    user.chunkmark("run", "2025-01", "--network", "plain")
    (sidecar,) = user.folder.glob("results/*/*-py3.12.jsonl")
    lines = [json.loads(line) for line in sidecar.read_text().splitlines()]
    assert [line.pop("uses_server") for line in lines[1:]] == [
        True,
        False,
        True,
    ]  # as the first release wrote them
    sidecar.write_text("".join(json.dumps(line) + "\n" for line in lines))

    user.chunkmark("run", "2025-01..2025-02")
    rows = [row for row in user.rows() if "Cached" not in row["benchmark"]]
    assert sorted((row["benchmark"], row["network"], row["date"][:7]) for row in rows) == [
        ("mine.track_local", "plain", "2025-01"),
        ("mine.track_local", "plain", "2025-02"),
        ("mine.track_remote", "plain", "2025-01"),
        ("mine.track_remote", "region", "2025-01"),
        ("mine.track_remote", "region", "2025-02"),
    ]
    assert [row["sitting"] for row in rows].count(lines[1]["sitting"]) == 2


@pytest.mark.slow
def test_calibrating_a_bucket_writes_a_network_file(user, tmp_path):
    with server.serve(tmp_path / "minio") as s3, proxy.connect(s3.port, REGION) as delayed:
        user.env |= {"AWS_ACCESS_KEY_ID": s3.access_key, "AWS_SECRET_ACCESS_KEY": s3.secret_key}
        user.env |= {"NO_PROXY": "*", "no_proxy": "*"}
        bucket = ("--s3-url", "s3://chunkmark/mine", "--s3-endpoint", f"http://127.0.0.1:{delayed.port}")
        printed = user.chunkmark("calibrate", *bucket, "--requests", 10, "--output", "mine.toml").stdout
    assert printed.split()[:4] == ["figure", "measured", "published", "ratio"]
    assert not list((tmp_path / "minio/data/chunkmark").iterdir())
    median = tomllib.loads((user.folder / "mine.toml").read_text())["get"]["median_ms"]
    user.chunkmark("run", "2026-12", "--bench", "remote", "--network", "mine.toml")
    (row,) = user.rows()
    assert row["value"] == 403 and f",get={median:g}/" in row["network"]
