"""A user's own benchmark file, with one of each kind that asv has."""

import os
import time
import urllib.request
from importlib import metadata
from pathlib import Path

NEW = metadata.version("zarr") >= "3"
BUCKET = os.environ["CHUNKMARK_S3_URL"]


def time_slower():
    time.sleep(0.06 if NEW else 0.01)


def peakmem_more():
    return b"x" * (80_000_000 if NEW else 40_000_000)


def track_server():
    return urllib.request.urlopen(os.environ["AWS_ENDPOINT_URL"] + "/minio/health/live").status


class Rows:
    params = ("<b>|`", "both") if NEW else ("both",)
    param_names = ("name",)
    unit = "requests"

    def setup_cache(self):
        Path("made.txt").write_text("once")
        return 1000

    def setup(self, cached, name):
        self.ready = Path("made.txt").read_text()

    def track_gets(self, cached, name):
        self.called = True
        return cached + NEW

    def teardown(self, cached, name):
        assert self.called
        del self.called


class Absent:
    def setup(self):
        if not NEW:
            raise NotImplementedError

    def time_absent(self):
        pass


def track_broken():
    return 1 / (not NEW)
