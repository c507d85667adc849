"""Benchmarks for testing the host. They talk to a test through files in TOY_FOLDER."""

import json
import os
import signal
import subprocess
import time
from importlib import metadata
from pathlib import Path

FOLDER = Path(os.environ["TOY_FOLDER"])
ZARR = metadata.version("zarr")


def _call_number(name):
    with (FOLDER / name).open("a") as log:
        log.write(f"{ZARR}\n")
    return len((FOLDER / name).read_text().split())


def track_major():
    return int(ZARR[0])


def track_surroundings():
    (FOLDER / "variables").write_text(json.dumps(dict(os.environ)))
    print("printing must not disturb the worker")
    return 1


class Pair:
    version = "1"
    params = (("small", "full"), ("old", "new"))
    param_names = ("size", "needs")
    skip_params = (("small", "new"),) if ZARR < "3" else ()
    repeat = 3

    def time_pair(self, size, needs):
        pass


class _Once:
    number = repeat = min_run_count = 1
    warmup_time = 0


class Gate(_Once):
    def time_gate(self):
        if _call_number("gate") == 4 and not (FOLDER / "open").exists():
            (FOLDER / "waiting").touch()
            time.sleep(300)


class Fixed(_Once):
    def time_before(self):
        (FOLDER / "pid").write_text(str(os.getpid()))

    def time_floor(self):
        _call_number("floor")
        if (FOLDER / "pid").exists():
            (FOLDER / "waiting").touch()
            time.sleep(300)


class Bad(_Once):
    timeout = 2

    def time_first_round(self):
        if _call_number("first") == 1:
            raise ValueError(f"<b>only once</b> in {os.environ['CHUNKMARK_FIXTURES']}")

    def time_second_round(self):
        if _call_number("second") == 2:
            raise ValueError("late")

    def time_crash(self):
        os.kill(os.getpid(), signal.SIGKILL)

    def time_hang(self):
        time.sleep(300)


def track_full_disk():
    raise OSError(28, "No space left on device")


class Process:
    def track_a_shared(self):
        return os.getpid()

    def track_b_shared(self):
        return os.getpid()

    def track_c_alone(self):
        return os.getpid()

    track_c_alone.fresh_process = True

    def track_d_after(self):
        return os.getpid()


class Cluster:
    """Each workload counts the processes that earlier ones left running, and leaves one of its own."""

    params = ("first", "second")

    def track_left_running(self, name):
        started = FOLDER / "started"
        earlier = started.read_text().split() if started.exists() else []
        states = subprocess.run(["ps", "-o", "state=", "-p", ",".join(earlier)], capture_output=True).stdout
        with started.open("a") as file:
            print(subprocess.Popen(["sleep", "300"], start_new_session=True).pid, file=file)
        return sum(not state.startswith((b"T", b"Z")) for state in states.split())
