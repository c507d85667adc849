"""Workloads whose work is native code that makes no Python call. They import nothing heavy."""

import subprocess
import threading
import zlib
from concurrent.futures import ThreadPoolExecutor

DATA = bytes(range(256)) * 4000
POOL = ThreadPoolExecutor(1)  # like zarr's, its thread is older than the counted call


def checksum(times):
    for _ in range(times):
        zlib.adler32(DATA)


def time_here():
    checksum(10)


def time_in_an_old_thread():
    POOL.submit(checksum, 20).result()


def time_in_a_new_thread():
    thread = threading.Thread(target=checksum, args=[30])
    thread.start()
    thread.join()


def time_child():
    subprocess.run(["/bin/sh", "-c", ":"], check=True)


class Spinning:
    def setup(self):
        self.stop = threading.Event()
        self.thread = threading.Thread(target=self.spin)
        self.thread.start()

    def spin(self):
        while not self.stop.is_set():
            checksum(1)

    def time_beside(self):
        checksum(1)

    def teardown(self):
        self.stop.set()
        self.thread.join()
