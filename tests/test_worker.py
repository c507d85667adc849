"""Workers and their pool, with real processes and no stack."""

import json
import os
import subprocess
import sys
import tracemalloc
from collections import Counter
from contextlib import closing
from multiprocessing.shared_memory import SharedMemory

import psutil
import pytest
from conftest import is_gone, wait_until

from chunkmark.runner.pool import WorkerPool
from chunkmark.runner.worker import GuestError, Worker

GUEST = """
import os, subprocess, sys
from chunkmark_guest import loop

def start(how):
    '''The id of a sleeping process: a plain child, or a daemon that has left its group and its parent.'''
    if how == "child":
        return subprocess.Popen(["sleep", "300"]).pid
    env = {"PATH": os.environ["PATH"]} if how == "daemon with no variables" else None
    script = "sleep 300 >/dev/null 2>&1 & echo $!"
    return int(subprocess.check_output(["sh", "-c", script], env=env, start_new_session=True))

loop.serve(lambda request: {"value": eval(request["code"])})
"""
WAYS = ["child", "daemon", *(["daemon with no variables"] if sys.platform == "linux" else [])]


def worker(folder):
    return Worker([sys.executable, "-c", GUEST], os.environ, folder)


def value(one, code):
    return one.ask({"code": code}, 60)["value"]


@pytest.mark.parametrize("how", WAYS)
def test_a_workers_whole_tree_is_paused_resumed_and_ended_with_it(tmp_path, how):
    with closing(WorkerPool()) as pool:
        first, second = (pool.get(slot, lambda: worker(tmp_path)) for slot in range(2))
        tree = [psutil.Process(value(first, code)) for code in ("os.getpid()", f"start({how!r})")]
        assert first.has_children
        value(pool.give_turn(second), "1")
        assert not second.has_children
        wait_until(lambda: {one.status() for one in tree} == {psutil.STATUS_STOPPED}, "the pause")
        value(pool.give_turn(first), "1")
        wait_until(lambda: psutil.STATUS_STOPPED not in {one.status() for one in tree}, "the resumption")
    wait_until(lambda: all(map(is_gone, tree)), "the tree's end")


@pytest.mark.parametrize("how", ["child", "daemon"])
def test_a_workers_whole_tree_ends_when_the_host_is_killed(tmp_path, how):
    host = (
        "import json, os, sys; from chunkmark.runner.worker import Worker\n"
        "worker = Worker([sys.executable, '-c', sys.argv[1]], os.environ, None)\n"
        "print(json.dumps(worker.ask({'code': sys.argv[2]}, 60)['value']), flush=True)\n"
        "input()"
    )
    command = [sys.executable, "-c", host, GUEST, f"[os.getpid(), start({how!r})]"]
    with subprocess.Popen(command, cwd=tmp_path, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        tree = [psutil.Process(pid) for pid in json.loads(process.stdout.readline())]
        process.kill()
    wait_until(lambda: all(map(is_gone, tree)), "the tree's end")


@pytest.mark.parametrize("empty_reads", [0, 3])
def test_a_killed_worker_leaves_no_shared_memory(tmp_path, monkeypatch, empty_reads):
    """Python's resource tracker may have started so recently that its command line still reads as empty."""
    reads, cmdline = Counter(), psutil.Process.cmdline

    def late_cmdline(process):
        reads[process.pid] += 1
        return cmdline(process) if reads[process.pid] > empty_reads else []

    monkeypatch.setattr(psutil.Process, "cmdline", late_cmdline)
    create = (
        "__import__('multiprocessing.shared_memory').shared_memory.SharedMemory(create=True, size=1).name"
    )
    with closing(worker(tmp_path)) as one:
        name = value(one, create)
    with pytest.raises(FileNotFoundError):
        SharedMemory(name)


def test_only_the_ends_of_a_workers_output_are_kept(tmp_path):
    flood = "[os.write(1, b'x' * 1_000_000) for _ in range(200)], os.write(2, b'the end'), os._exit(3)"
    with closing(worker(tmp_path)) as one:
        tracemalloc.start()
        with pytest.raises(GuestError, match=r"exit status 3: x{1,300}the end$"):
            value(one, flood)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert peak < 5_000_000


def test_a_worker_that_failed_is_replaced(tmp_path):
    with closing(worker(tmp_path)) as one:
        first = value(one, "os.getpid()")
        with pytest.raises(GuestError, match="ZeroDivisionError"):
            value(one, "1 / 0")
        assert value(one, "os.getpid()") != first
