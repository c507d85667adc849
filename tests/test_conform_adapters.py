"""Adapters of a user's, through the real command."""

import json
import shlex
import signal
import sys
from pathlib import Path

import psutil
import pytest
from conftest import User, is_gone, wait_until

from chunkmark.conformance import cases
from chunkmark.conformance.adapter import Declaration
from chunkmark.runner.worker import GuestError

ADAPTERS = Path(__file__).with_name("adapters")
FAULTS = {
    "write:v3-int32-1d-write_partial": "forget",
    "write:v3-int32-2d": "raise",
    "write:v3-int32-3d": "crash",
    "read:v3-uint8-1d": "flip",
    "read:v3-uint8-2d": "hang",
    "read:v3-uint8-3d": "chatter",
    "read:v3-uint8-4d": "exit",
    "read:v3-uint8-5d": "twice",
    "read:v3-int32-4d": "short",
    "read:v3-int32-1d-attrs": "forget",
}
SOUND = ["v3-int32-1d", "v3-int32-5d-ragged-fill_value-write_edge-read_strided", "v3-uint8-2d-empty"]


def adapter(name, *faults):
    return ["--adapter", f"{name}={shlex.join([sys.executable, str(ADAPTERS / f'{name}.py'), *faults])}"]


def only(*names):
    return ["--writers", ", ".join(names), "--readers", ",".join(names).upper()]


@pytest.fixture(scope="module")
def cells(tmp_path_factory):
    user = User(tmp_path_factory.mktemp("faults") / "work")
    ids = [*(key.partition(":")[2] for key in FAULTS), *SOUND, "v2-int32-1d", "v3-bool-1d"]
    both = [
        *adapter("minimal"),
        *adapter("faulty", *map("=".join, FAULTS.items())),
        *only("minimal", "faulty"),
    ]
    done = user.chunkmark("conform", *both, "--case", ",".join(ids), "--timeout", 3, "--json")
    return {
        (one["writer"], one["reader"], one["case"]["id"]): one for one in json.loads(done.stdout)["cells"]
    }


@pytest.mark.parametrize(
    ("case", "status", "stage", "detail"),
    [
        ("v3-int32-1d-write_partial", "wrong", "read", "at (66,): expected 74, read 67"),
        ("v3-int32-2d", "error", "write", r"OSError: no room in <store>/c \x1b[31m"),
        ("v3-int32-3d", "error", "write", "the process was killed by signal 9: giving up"),
        ("v2-int32-1d", "unsupported", "write", "lacks format 2"),
        ("v3-bool-1d", "unsupported", "write", "lacks bool"),
    ],
)
def test_a_faulty_writer_is_caught(cells, case, status, stage, detail):
    cell = cells["faulty", "minimal", case]
    assert (cell["status"], cell["stage"], cell["detail"], cell["store"]) == (status, stage, detail, "local")


@pytest.mark.parametrize(
    ("case", "status", "detail"),
    [
        ("v3-uint8-1d", "wrong", "at (1451,): expected 96, read 127"),
        ("v3-int32-1d-attrs", "wrong", "attributes/title: expected"),
        ("v3-uint8-2d", "error", "timed out after 3 s"),
        ("v3-uint8-3d", "error", "it printed a line that is no JSON object: 'hello'"),
        ("v3-uint8-4d", "error", "the process ended with status 1: out of patience"),
        ("v3-uint8-5d", "error", "the answer does not bear the request's id"),
        ("v3-int32-4d", "error", "the answer's reads are malformed"),
    ],
)
def test_a_faulty_reader_is_caught(cells, case, status, detail):
    cell = cells["minimal", "faulty", case]
    assert (cell["status"], cell["stage"], cell["detail"][: len(detail)]) == (status, "read", detail)


@pytest.mark.slow  # the stored bytes are decoded in the fixed snapshot
def test_the_stored_bytes_tell_whose_fault_it_is(cells):
    assert cells["faulty", "minimal", "v3-int32-1d-write_partial"]["side"] == "writer"
    assert cells["minimal", "faulty", "v3-uint8-1d"]["side"] == "reader"


@pytest.mark.quick
def test_an_adapter_that_knows_no_added_choice_is_sent_none(user):
    """It would pass most of them, since it stores the metadata that it is given and ignores a filter."""
    added = [case.id for case in cases.listed() if case.added] + ["v3-int32-2d-delta", "v3-int32-2d-by_dask"]
    arguments = [*adapter("minimal"), *only("minimal"), "--case", ",".join(added), "--strict", "--json"]
    printed = json.loads(user.chunkmark("conform", *arguments).stdout)["cells"]
    assert {(cell["status"], cell["detail"][:25]) for cell in printed} == {
        ("unsupported", "its adapter does not know")
    }


@pytest.mark.quick
def test_a_baseline_accepts_the_known_failures_only(user):
    known, both = "write:v3-int32-2d=raise", ["--case", "v3-int32-1d,v3-int32-2d", *only("faulty")]
    user.chunkmark("conform", *adapter("faulty", known), *both, "--write-baseline", "known.txt")
    checking = [*both, "--strict", "--baseline", "known.txt"]
    user.chunkmark("conform", *adapter("faulty", known), *checking)
    done = user.chunkmark("conform", *adapter("faulty", "write:v3-int32-1d=raise"), *checking, status=1)
    assert "failures in the baseline that now pass: 1" in done.stderr
    assert done.stderr.endswith(
        "--case v3-int32-1d\nerror: failed cells that the baseline does not list: 1.\n"
    )


def test_a_fault_costs_its_own_case_alone(cells):
    for (writer, reader, case), cell in cells.items():
        sides = (("write", writer), ("read", reader))
        faulty = any(name == "faulty" and f"{op}:{case}" in FAULTS for op, name in sides)
        assert (cell["status"] in ("wrong", "error")) == faulty, cell
    assert {cells["faulty", "faulty", case]["status"] for case in SOUND} == {"pass"}


def test_the_command_of_a_cell_repeats_it(cells, user):
    cell = cells["minimal", "faulty", "v3-uint8-1d"]
    done = user.chunkmark(*shlex.split(cell["command"])[1:], "--json", "--check", status=1)
    assert json.loads(done.stdout)["cells"] == [cell]
    assert done.stderr.endswith("error: 0 pass, 1 wrong, 0 error, 0 unsupported.\n")


@pytest.mark.quick
def test_the_report_has_the_table_and_the_to_do_list_and_only_strict_fails_on_an_error(user):
    faulty = adapter("faulty", "write:v3-int32-2d=raise")
    arguments = ["conform", *faulty, *only("faulty"), "--case", "v3-int32-2d,v3-int32-1d,v3-int32-1d-big"]
    assert user.chunkmark(*arguments, "--check").stdout.splitlines() == [
        "writer  reader  pass  wrong  error  unsupported  write",
        "faulty  faulty     1      0      1            1      2",
        "",
        "to do for faulty (minimal 1.0)",
        "  P0 error in 1 case: An unknown cause, in writing. The simplest case that fails is v3-int32-2d.",
        r"     OSError: no room in <store>/c \x1b[31m",
        f"     chunkmark conform {shlex.join(faulty)} --writers faulty --readers faulty --case v3-int32-2d",
        "  P2 unsupported in 1 case: lacks big, in writing",
    ]
    user.chunkmark(*arguments, "--strict", status=1)


@pytest.mark.quick
def test_an_adapter_that_does_not_start_leaves_the_others_their_results(user):
    broken = ["--adapter", "broken=sh -c 'echo no library >&2; exit 3'"]
    arguments = [*adapter("minimal"), *broken, *only("broken", "minimal"), "--case", "v3-int32-1d", "--json"]
    done = user.chunkmark("conform", *arguments, status=1)
    assert [cell["status"] for cell in json.loads(done.stdout)["cells"]] == ["pass"]
    assert "the adapter of broken does not start: the process ended with status 3: no library" in done.stderr


@pytest.mark.quick
def test_an_interrupt_ends_a_hanging_adapter(user):
    hanging = [*adapter("faulty", "write:v3-int32-1d=hang"), *only("faulty"), "--case", "v3-int32-1d"]
    with user.start("chunkmark", "conform", *hanging, "--timeout", 600) as process:
        wait_until(lambda: len(psutil.Process(process.pid).children()) == 2, "the adapter")
        children = psutil.Process(process.pid).children()
        process.send_signal(signal.SIGTERM)
        assert process.communicate()[1].endswith("error: interrupted; what was recorded is kept.\n")
    assert process.returncode == 130
    wait_until(lambda: all(map(is_gone, children)), "the adapter to end")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ({"protocol": 2}, '"protocol": 1'),
        ({"versions": {"a": 1}}, "an object of strings"),
        ({"lacks": {"reading": []}}, '"write", "read" or both'),
        ({"knows": {"filter": ["detla"]}}, "filter as a list"),
        ({"lacks": {"read": {}}}, "a list of objects"),
        ({"lacks": {"read": [{"codecs": ["gzip"]}]}}, "names 'codecs'"),
        ({"lacks": {"read": [{"format": ["2"]}]}}, r"format as a list out of \[3, 2\]"),
        ({"lacks": {"read": [{"codec": "gzip"}]}}, "codec as a list"),
    ],
)
def test_a_bad_declaration_is_refused(line, message):
    with pytest.raises(GuestError, match=message):
        Declaration({"protocol": 1, "versions": {}, "lacks": {"read": []}} | line)
