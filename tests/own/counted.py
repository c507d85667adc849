"""Timed workloads whose counts are known. Each does twice the work from zarr 3 on."""

import math
import os
import socket
import subprocess
import sys
import threading
import time
import urllib.request
from importlib import metadata

TIMES = 2 if metadata.version("zarr") >= "3" else 1


def _nothing():
    pass


def _many_calls():
    for _ in range(10_000 * TIMES):
        _nothing()


def time_calls_in_a_thread():
    thread = threading.Thread(target=_many_calls)
    thread.start()
    thread.join()


def time_memory():
    bytearray(5_000_000 * TIMES)


def time_requests():
    for _ in range(TIMES):
        urllib.request.urlopen(os.environ["AWS_ENDPOINT_URL"] + "/minio/health/live").close()


def time_sleep():
    time.sleep(0.02)


def time_child():
    subprocess.run([sys.executable, "-S", "-c", "import time\nwhile time.process_time() < 0.05: pass"])


class LiveChild:
    def setup(self):
        self.child = subprocess.Popen(["cat"], stdin=subprocess.PIPE)

    def time_live_child(self):
        pass

    def teardown(self):
        self.child.communicate()


class Repeated:
    timer_divisor = 100

    def timer(self):
        return time.perf_counter() / 100

    def time_repeated(self):
        _many_calls()


def time_first_array():
    import zarr  # from zarr 3 on, its first array imports the zarrs plugin, which is then not used

    zarr.zeros(10)


def time_other_server():
    with socket.create_server(("127.0.0.1", 0)) as server:
        socket.create_connection(server.getsockname()).close()


def track_turns_nan():
    return math.nan if TIMES == 2 else 5


def track_always_nan():
    return math.nan
