"""A user's workloads for `explain`. They differ between zarr 2 and zarr 3."""

import os
import socket
import subprocess
import uuid

import s3fs
import zarr

NEW = zarr.__version__ >= "3"


class _Stored:
    def setup(self):
        self.s3 = s3fs.S3FileSystem()
        self.url = f"{os.environ['CHUNKMARK_S3_URL']}/{uuid.uuid4()}/data-{os.getpid()}"
        self.s3.pipe({f"{self.url}/{key}": b"12345678" for key in (".zgroup", "a/0", "a/1", "a/2")})


class Remote(_Stored):
    def time_read(self):
        for number in range(3):
            self.s3.cat_file(f"{self.url}/a/{number}", **({"start": 2, "end": 6} if NEW else {}))
        if NEW:
            self.s3.find(f"{self.url}/a")


class Elsewhere(_Stored):
    def time_elsewhere(self):
        self.s3.cat_file(f"{self.url}/a/0")
        with socket.create_server(("127.0.0.1", 0)) as server:
            socket.create_connection(server.getsockname()).close()


def step():
    pass


def time_local():
    for _ in range(40 if NEW else 20):
        step()


def time_child():
    subprocess.run(["true"], check=True)


def time_skipped():
    if not NEW:
        from asv_runner.benchmarks.mark import SkipNotImplemented

        raise SkipNotImplemented


def time_broken():
    return 1 / (not NEW)
