"""The model's rules, on a clock that the tests move."""

import re
import statistics
import uuid

import pytest
from conftest import CHECKOUT

from chunkmark.errors import InputError
from chunkmark.model.network import DEFAULT_NETWORK, MIB, MODELS, Network
from chunkmark.runner import calibration
from chunkmark.storage import network_file
from chunkmark.storage.delays import wait_seconds
from chunkmark.storage.pacing import Schedule
from chunkmark_guest.saturation import Serving, is_machine_bound

REGION = MODELS["region"]
SMALL = 128 << 10
FILE = re.search(r"```toml\n(.*?)```", (CHECKOUT / "docs/network.md").read_text(), re.DOTALL)[1]


def answered(method, target, up=0, down=0, schedule=None, now=0.0):
    """The seconds until the last byte of an answer is due."""
    if not schedule:
        answered("GET", "/", schedule=(schedule := Schedule(REGION)), now=-1)
    schedule.begin(now, method, target, "")
    schedule.upload(up)
    schedule.end(now)
    return schedule.answer(down) - now


@pytest.mark.parametrize(
    ("method", "target", "sizes", "published"),
    [
        ("GET", "/b/a/c/{}", (0, SMALL), (26, 40, 73)),
        ("PUT", "/b/a/c/{}", (SMALL, 0), (30, 54, 88)),
        ("GET", "/b?list-type=2&prefix=a%2F{}", (0, 0), (24, 29, 46)),
        ("GET", "/account/b?restype=container&comp=list&prefix=a/{}", (0, 0), (24, 29, 46)),
        ("GET", "/storage/v1/b/b/o?prefix=a/{}", (0, 0), (24, 29, 46)),
        ("POST", "/upload/storage/v1/b/b/o?name=a%2F{}", (SMALL, 0), (30, 54, 88)),
    ],
)
def test_region_has_the_published_percentiles(method, target, sizes, published):
    seconds = [answered(method, target.format(number), *sizes) for number in range(4000)]
    assert calibration.times_of(seconds) == pytest.approx(published, rel=0.08)


def test_a_connection_has_the_published_speeds():
    assert answered("GET", "/", down=82 * MIB + SMALL) == pytest.approx(1.026)
    assert answered("PUT", "/", up=95 * MIB + SMALL) == pytest.approx(1.030)


def test_a_new_connection_and_100_continue_each_cost_one_round_trip():
    schedule = Schedule(REGION)
    assert answered("PUT", "/", up=SMALL, schedule=schedule) == pytest.approx(0.031)
    schedule.begin(5, "PUT", "/", "")
    assert schedule.answer(25) == pytest.approx(5.001)
    schedule.upload(SMALL)
    schedule.end(5.001)
    assert schedule.answer(0) == pytest.approx(5.031)


@pytest.mark.parametrize(
    "spellings",
    [
        ["/b/run/{}/wind/4.0.1", "/b/{}/wind/c/4/0/1", "/b/tmpk_3x/wind/c.4.0.1?X-Amz-Signature={}"],
        [
            "/b/{}/wind/.zarray",
            "/b/chunkmark-20260101T000000Z-abcdefab/wind/zarr.json",
            "/o/{}%2Fwind%2F.zattrs",
        ],
        ["/b/{}/wind/7?partNumber=2&uploadId={}"] * 2,
    ],
)
def test_one_request_has_one_wait_however_it_is_spelled(spellings):
    targets = [
        text.replace("{}", name) for text in spellings for name in (uuid.uuid4().hex, str(uuid.uuid4()))
    ]
    assert len({wait_seconds(REGION, "GET", target) for target in targets}) == 1


def test_other_arrays_ranges_parts_and_seeds_have_other_waits():
    waits = [wait_seconds(REGION, "GET", f"/b/{name}/1") for name in ("wind", "t2m", "var-012", "a/wind")]
    waits += [wait_seconds(REGION, "GET", "/b/wind/1", f"bytes={start}-9999") for start in (100, 200)]
    waits += [wait_seconds(REGION, "PUT", f"/b/wind/1?partNumber={part}") for part in (1, 2)]
    waits += [wait_seconds(Network.named(f"{REGION.figures},seed=1").model, "GET", "/b/wind/1")]
    assert len(set(waits)) == len(waits)


@pytest.mark.parametrize("key", ["zarr.json", ".zmetadata", "c/0/0", "chunks/9QF3M7T2ZK8W4XV1B5NR"])
def test_a_lone_request_takes_the_median(key):
    assert answered("GET", f"/b/{uuid.uuid4().hex}/{key}", down=SMALL) == pytest.approx(0.026)


@pytest.mark.parametrize(
    ("given", "network"),
    [
        ((None,), DEFAULT_NETWORK),
        ((" Region ",), DEFAULT_NETWORK),
        (("plain",), Network()),
        ((None, 30), Network()),
        ((None, None, 100), Network(30, 100)),
        (("PLAIN", 5), Network(5)),
        (("region", 1), DEFAULT_NETWORK),
    ],
)
def test_the_options_choose_a_network(given, network):
    assert network_file.chosen(*given) == network


@pytest.mark.parametrize(
    "given", [("region",), ("internet",), ("plain",), ("region", 20.5, 100), ("plain", 5)]
)
def test_a_network_comes_back_from_its_variables_and_its_arguments(given):
    network = Network.named(*given)
    assert Network.from_variables(network.variables) == network
    options = dict(zip(network.arguments[::2], network.arguments[1::2], strict=True))
    latency = float(options["--latency-ms"]) if "--latency-ms" in options else None
    assert network_file.chosen(options.get("--network"), latency) == network


def test_the_documented_file_is_region_and_a_written_one_reads_back(tmp_path):
    (path := tmp_path / "a network.toml").write_bytes(FILE.replace("\n", "\r\n").encode("utf-8-sig"))
    assert network_file.chosen(path) == DEFAULT_NETWORK
    path.write_text(network_file.text(MODELS["internet"]))
    assert network_file.chosen(path).name == "internet"


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("p90_ms = 40", "p90_ms = 20", "percentile of get must lie in that order"),
        ("p90_ms = 40", "p95_ms = 40", "get.p90_ms: Field required"),
        ("= 82", "= 0", "get.connection_mib_s: Input should be greater than 0"),
        ("= 82", "= nan", "get.connection_mib_s"),
        ("= 82", "= 82,5", "line 7"),
        ("round_trip_ms = 1", "round_trip_ms = 25", "median of list"),
    ],
)
def test_a_wrong_file_is_refused_with_the_cause(tmp_path, old, new, cause):
    (path := tmp_path / "mine.toml").write_text(FILE.replace(old, new))
    with pytest.raises(InputError, match=rf"mine\.toml is no network file .*{cause}"):
        network_file.chosen(path)


def test_a_speed_leaves_out_the_wait():
    small = [answered("GET", f"/a/{number}", down=SMALL) for number in range(500)]
    assert calibration.speed(32 * MIB, [statistics.median(small) + (32 - 0.125) / 82], small) == 82


@pytest.mark.parametrize(
    ("wall", "workload", "serving", "cores", "is_bound"),
    [
        (1, 1.3, Serving(0.2, 0.4), 2, True),
        (1, 1.3, Serving(0.2, 0.4), 8, False),
        (1, 1.9, Serving(0.02, 0.05), 2, False),  # the workload alone keeps the cores busy
        (1, 0.5, Serving(0.2, 0.4), 2, False),
        (1, 2.0, Serving(0.95, 1.0), 16, True),
        (0.004, 0.004, Serving(0, 0.004), 2, False),
    ],
)
def test_a_sample_is_bound_if_serving_saturates_the_cores(wall, workload, serving, cores, is_bound):
    assert is_machine_bound(wall, workload, serving, cores) == is_bound
