"""Counting instructions, by whichever counter this machine has, and the system call behind the other one."""

import mmap
import platform
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from conftest import CHECKOUT

from chunkmark.cli import commands
from chunkmark.model.network import Network
from chunkmark.runner import counting, instructions
from chunkmark.runner.context import run_context
from chunkmark.runner.runner import Side
from chunkmark.runner.tasks import Selection
from chunkmark.stacks.names import Stacks
from chunkmark.stacks.snapshots import Snapshots
from chunkmark.workspace import Workspace
from chunkmark_guest import children, perf_events

PAGE_FAULTS = (1, 2)  # a software event, which needs no hardware counter


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("instructions"))
        workspace = Workspace.at()
        stacks = Stacks(Snapshots(workspace), print)
        side = Side(stacks.snapshots.fixed())
        with run_context(workspace, stacks, Network(), print) as context:
            tasks = context.tasks(Selection(files=[CHECKOUT / "tests/own/native.py"]), [side.lock])
            requests = [
                counting.CountRequest(
                    side, task, ["instructions", *["calls"] * ("here" in task.workload.name)]
                )
                for task in tasks
            ]
            outcomes = list(counting.count(context, requests))
    assert [outcome.message for _, outcome in outcomes] == [""] * 5
    return {
        request.task.workload.name.rpartition(".")[2]: outcome.samples[0] for request, outcome in outcomes
    }


@pytest.mark.slow
def test_native_work_is_counted_in_every_thread(samples):
    here = samples["time_here"].values["instructions"]
    assert here > 10 * 1_024_000 / 32  # no instruction adds up more than 32 bytes
    assert samples["time_in_an_old_thread"].values["instructions"] / here == pytest.approx(2, rel=0.02)
    assert samples["time_in_a_new_thread"].values["instructions"] / here == pytest.approx(3, rel=0.02)


@pytest.mark.slow
def test_other_counts_come_in_the_same_sample(samples):
    assert set(samples["time_here"].values) == {"instructions", "calls"}
    assert samples["time_here"].values["calls"] == pytest.approx(12, abs=3)


@pytest.mark.slow
def test_a_count_that_would_be_wrong_is_left_out_with_the_reason(samples):
    assert samples["time_child"].missing == {"instructions": children.MAY_WORK}
    assert samples["time_beside"].missing == {"instructions": "a thread keeps running between the calls"}
    assert not samples["time_child"].values and not samples["time_beside"].values


def touch_pages(pages):
    with mmap.mmap(-1, pages * mmap.PAGESIZE) as memory:
        memory.madvise(mmap.MADV_NOHUGEPAGE)
        for page in range(pages):
            memory[page * mmap.PAGESIZE] = 1


def test_a_perf_counter_sees_threads_that_live_on_and_threads_that_end():
    try:
        counter = perf_events.PerfCounter(PAGE_FAULTS)
    except OSError as error:
        pytest.skip(f"perf_event_open is not allowed here: {error}")
    with closing(counter), ThreadPoolExecutor(1) as pool:
        pool.submit(touch_pages, 3000).result()  # before the counted call, so it must not count
        brief = threading.Thread(target=touch_pages, args=[2000])
        assert counter.count(lambda: pool.submit(touch_pages, 1000).result()) == pytest.approx(1000, abs=100)
        assert counter.count(lambda: (brief.start(), brief.join())) == pytest.approx(2000, abs=100)
    assert perf_events.counts_on_every_core((1, 1))  # the software event `task-clock`
    assert not perf_events.counts_on_every_core((1, 9))  # `dummy`, which stays at zero
    assert not perf_events.counts_on_every_core((1, 999))


def test_with_no_counter_a_command_says_so_before_it_resolves_a_stack(monkeypatch, tmp_path, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(platform, "machine", lambda: "riscv64")
    instructions.instruction_counter.cache_clear()
    with pytest.raises(SystemExit) as stopped:
        commands.execute(["compare", "no such stack", "2025-02", "--metric", "instructions"])
    assert stopped.value.code == 1
    assert capsys.readouterr().err == (
        "error: cannot count instructions: this machine offers no hardware counters, and Chunkmark runs "
        "Valgrind only on Linux on x86-64. Use --metric calls instead.\n"
    )
