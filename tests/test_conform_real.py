"""The real implementations, against each other."""

import json
import re
import shutil

import pytest
from conftest import User

from chunkmark.conformance import canonical, cases, equivalence, judge, requests
from chunkmark.conformance.implementations import Implementations
from chunkmark.stacks.names import Stacks
from chunkmark.stacks.snapshots import Snapshots
from chunkmark.system import cache
from chunkmark.workspace import Workspace

ZARR, ZARR_2 = "2026-12-01", "2025-01-01"
TENSORSTORE, ZARRS, ZARRITA = "tensorstore@2026-12-01", "zarrs@2026-12-01", "zarrita@0.7.7"
READERS = [ZARR, ZARR_2, TENSORSTORE, ZARRS, ZARRITA]

pytestmark = pytest.mark.slow

SHARDED = "v3-int16-3d-ragged-big-extreme-fill_value-gzip-order_rotated-shard_start-input_f-write_partial"
SOUND = [
    SHARDED,
    "v3-float32-3d-extreme-zstd-order_f-keys_other-attrs-input_strided-read_strided",
    "v3-bool-5d-blosc-group-write_edge-read_partial",
    "v3-uint64-0d-crc32c-keys_v2slash-shard_end",
    "v3-string-1d-extreme-fill_value-write_partial",
    "v3-datetime64-2d-big-extreme",
    "v2-float64-2d-ragged-extreme-fill_nan-blosc-keys_other-write_partial",
    "v2-utf32-4d-big-gzip-order_f-group",
    "v2-raw-2d-fill_value-write_edge",
    "v3-int32-2d-shard_end-write_edge-s3",
    "v2-uint8-1d-gzip-s3",
]
ADDED = [
    *("v2-struct-2d-big", "v3-bytes-1d", "v2-float64-1d-scale_narrow", "v3-int32-1d-shuffle"),
    *("v3-int32-1d-shard_nested", "v2-int32-1d-consolidated-regrow", "v3-int32-2d-append", "v3-int32-2d-zip"),
    *(
        "v3-int32-2d-icechunk",
        "v2-float64-2d-by_xarray_append-cf_scaled-to_xarray",
        "v3-int32-2d-by_dask-to_dask",
    ),
]
UNLISTED, COMPLEX, INFINITE = (
    "v3-int32-2d-write_partial-s3_nolist",
    "v3-complex64-1d-big-read_partial",
    "v2-complex128-1d-fill_inf-write_none",
)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    user = User(tmp_path_factory.mktemp("real") / "work")
    user.env |= {"AWS_ACCESS_KEY_ID": "the user's own", "ZARR_DEFAULT_ZARR_FORMAT": "7"}
    names = ["--writers", ",".join([*READERS, "chaos", "chaos@1"]), "--readers", ",".join(READERS)]
    chosen = ["--case", ",".join([*SOUND, *ADDED, UNLISTED, COMPLEX, INFINITE])]
    done = user.chunkmark("conform", *names, *chosen, "--keep", "kept", "--json")
    return json.loads(done.stdout), user.folder / "kept"


def found(printed, **wanted):
    return [
        cell for cell in printed["cells"] if (cell | {"id": cell["case"]["id"]}).items() >= wanted.items()
    ]


def test_sound_cases_pass_wherever_they_are_supported(run):
    cells = [cell for case in SOUND + ADDED for cell in found(run[0], id=case)]
    assert [cell for cell in cells if cell["status"] in ("wrong", "error")] == []
    passed = [cell for cell in cells if cell["status"] == "pass"]
    assert {cell["case"]["id"] for cell in passed} == {*SOUND, *ADDED}
    assert {cell["reader"] for cell in passed if cell["store"] == "s3"} == set(READERS)
    assert {cell["writer"] for cell in passed} == {*READERS, "chaos", "chaos@1"}


def test_what_is_lacking_is_declared_and_says_whose_it_is(run):
    [writing] = found(run[0], id=SHARDED, writer=ZARR_2, reader=ZARR)
    [reading] = found(run[0], id=SHARDED, writer=ZARR, reader=ZARR_2)
    told = [(cell["status"], cell["stage"], cell["detail"]) for cell in (writing, reading)]
    assert told == [("unsupported", "write", "lacks format 3"), ("unsupported", "read", "lacks format 3")]
    assert run[0]["implementations"][ZARR_2]["versions"]["zarr"] == "2.18.4"


def test_listing_is_really_denied(run):
    statuses = {cell["reader"]: cell["detail"] for cell in found(run[0], id=UNLISTED, writer="chaos")}
    assert statuses[ZARR] == "PermissionError: Access Denied."
    assert statuses[TENSORSTORE] == statuses[ZARRS] == statuses[ZARRITA] == ""


def test_faults_of_today_are_found(run):
    """zarr-python reads the first correctly, so this also shows that zarrs does its own reading."""
    for case, reader, detail in [
        (COMPLEX, ZARRS, "at (66,): expected (67-67.5j), read (-67.5+67j)"),
        (INFINITE, ZARR_2, "at (0,): expected (inf+infj), read (nan+infj)"),
    ]:
        wrong = found(run[0], id=case, writer=TENSORSTORE, status="wrong")
        assert [(cell["reader"], cell["detail"]) for cell in wrong] == [(reader, detail)]


def test_no_message_tells_of_this_machine(run):
    assert not re.search(rf"{re.escape(str(cache.root()))}|127\.0\.0\.1", json.dumps(run[0]))


def test_each_writer_writes_the_metadata_that_it_was_asked_for(run):
    stores = [store for store in run[1].glob("*/*") if store.name in SOUND]
    assert len(stores) > 40
    for store in stores:
        asked = requests.write(cases.parse(store.name))
        key = f"{asked['path']}/{'zarr.json' if asked['case']['format'] == 3 else '.zarray'}".lstrip("/")
        wanted = canonical.node(asked["metadata"] | {"attributes": asked["attributes"]})
        assert judge.in_json(wanted, equivalence.nodes(store)[key], ("asked", "written")) is None, store


def test_chaos_takes_its_liberties(run):
    documents = [json.loads(path.read_bytes()) for path in run[1].glob("chaos*/v3-*/zarr.json")]
    assert len({next(iter(document)) for document in documents}) > 3
    for optional in ("attributes", "dimension_names", "storage_transformers"):
        assert {optional in document for document in documents if "shape" in document} == {True, False}
    shard = (run[1] / "chaos" / SHARDED / "c/0/0/0").read_bytes()
    offsets, sizes = (list(memoryview(shard[:64]).cast("Q"))[start::2] for start in (0, 1))
    assert offsets != sorted(offsets)
    assert 68 + sum(sizes) < len(shard)


def test_stores_are_equivalent_whatever_their_layout_but_not_with_another_value(run, user, tmp_path):
    first, second = (run[1] / writer / SHARDED for writer in ("chaos", ZARR))
    assert (first / "c/0/0/0").read_bytes() != (second / "c/0/0/0").read_bytes()
    named = Implementations(Stacks(Snapshots(Workspace(tmp_path)), print))
    assert equivalence.difference(first, second, named) is None
    changed = shutil.copytree(second, tmp_path / "changed")
    (changed / "c/1/0/0").unlink()
    done = user.chunkmark("conform", "--equivalent", first, changed, status=1)
    assert done.stdout == "at (4, 1, 2): the first has 410, the second 32767\n"


def test_the_two_known_faults_fall_out_of_the_general_cases(user):
    writers = {version: f"2025-02+zarr=={version}" for version in ("3.0.0", "3.0.1", "3.0.3", "3.0.4")}
    names = ["--writers", ",".join(writers.values()), "--readers", TENSORSTORE]
    printed = json.loads(
        user.chunkmark("conform", *names, "--priority", "P0", "--json", "--check", status=1).stdout
    )
    for broken, fixed, kind in [
        ("3.0.0", "3.0.1", {"format": 2, "order": "F"}),
        ("3.0.3", "3.0.4", {"shape": "ragged", "write": "edge"}),
    ]:
        wrong = found(printed, writer=writers[broken], status="wrong")
        assert wrong
        for cell in wrong:
            assert cell["case"].items() >= kind.items()
            assert re.fullmatch(r"at \(.*\): expected \S+, read \S+", cell["detail"])
            assert found(printed, writer=writers[fixed], id=cell["case"]["id"])[0]["status"] == "pass"


def test_the_narrowing_filter_and_the_misaligned_dask_write_fall_out_of_the_general_cases(user):
    narrowing, misaligned = "v3-int32-2d-delta_narrow", "v3-float32-2d-by_dask-blocks_misaligned"
    assert {cases.parse(narrowing), cases.parse(misaligned)} <= set(cases.listed())
    names = ["--writers", ZARR, "--readers", "2025-08-01,2025-09-01"]  # numcodecs 0.16.1 and 0.16.2
    printed = json.loads(
        user.chunkmark("conform", *names, "--case", f"{narrowing},{misaligned}", "--json").stdout
    )
    broken, fixed = found(printed, id=narrowing)
    assert (broken["status"], broken["cause"]["id"], fixed["status"]) == ("error", "narrowing-filter", "pass")
    raced = {(cell["status"], cell["side"], cell["cause"]["id"]) for cell in found(printed, id=misaligned)}
    assert raced == {("wrong", "writer", "dask-creates-other-chunks")}
