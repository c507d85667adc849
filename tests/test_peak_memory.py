"""A peak of memory belongs to the workload, and not to the tables that Python keeps for itself."""

import itertools
import sys
import tracemalloc
from contextlib import contextmanager, nullcontext

import pytest

from benchmarks.support.counts import peak_of
from chunkmark_guest import children, meters

NAMES = (f"a name never seen before, number {number}" for number in itertools.count())
OWN_BYTES = 100_000


def rebuild_the_table_of_interned_strings():
    for name in NAMES:
        before = tracemalloc.get_traced_memory()[0]
        sys.intern(name)
        if tracemalloc.get_traced_memory()[0] > before + OWN_BYTES:
            return


@pytest.fixture(autouse=True)
def without_children(monkeypatch):
    """The servers of other tests are children of this process, and would void every count."""
    monkeypatch.setattr(children, "exist", lambda: False)
    monkeypatch.setattr(children.Watch, "saw_children", lambda self: False)


class Unlucky:
    """Python rebuilds its table during the first call that is traced."""

    def __init__(self):
        self.is_due = True

    def setup(self):
        pass

    teardown = setup

    def work(self):
        if self.is_due and tracemalloc.is_tracing():
            self.is_due = False
            rebuild_the_table_of_interned_strings()
        bytearray(OWN_BYTES)


def test_a_single_call_is_charged_for_the_table():
    assert meters.memory(Unlucky().work) > 3 * OWN_BYTES


def test_the_count_of_memory_leaves_the_table_out():
    workload = Unlucky()
    counts = meters.count(lambda: nullcontext(workload.work), ["memory"])
    assert counts == {"values": {"memory": pytest.approx(OWN_BYTES, 0.2)}, "missing": {}}


def test_a_tracked_peak_leaves_the_table_out():
    assert peak_of(Unlucky.work)(Unlucky()) == pytest.approx(OWN_BYTES, 0.2)


@pytest.mark.parametrize(("size", "calls"), [(10_000, 1), (2_000_000, 2)])
def test_memory_that_every_call_keeps_is_counted(size, calls):
    kept = []
    peak = meters.repeatable_memory(lambda: nullcontext(lambda: kept.append(bytearray(size))))
    assert size <= peak < size + OWN_BYTES
    assert len(kept) == calls


def test_a_workload_that_stops_the_tracing_has_no_count_and_is_torn_down():
    steps = []

    @contextmanager
    def prepared():
        steps.append("setup")
        yield tracemalloc.stop
        steps.append("teardown")

    counts = meters.count(prepared, ["memory"])
    assert counts == {"values": {}, "missing": {"memory": "the workload uses tracemalloc itself"}}
    assert steps == ["setup", "teardown"] * 2
