import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest
from hypothesis import settings

from chunkmark import cache

CHECKOUT = Path(__file__).parents[1]
BIN = Path(sys.executable).parent

settings.register_profile("seeded", derandomize=True, max_examples=100, deadline=None, database=None)
settings.load_profile("seeded")


class User:
    """Runs the real commands in a folder, with a home of its own and the usual cache."""

    def __init__(self, folder, programs=BIN):
        self.folder = folder
        self.programs = programs
        self.home = folder.parent / "home"
        for path in (self.folder, self.home):
            path.mkdir(parents=True, exist_ok=True)
        self.env = os.environ | {"HOME": str(self.home), "CHUNKMARK_CACHE": str(cache.root())}

    def start(self, program, *arguments):
        command = [self.programs / program, *map(str, arguments)]
        pipe = subprocess.PIPE
        return subprocess.Popen(command, cwd=self.folder, env=self.env, text=True, stdout=pipe, stderr=pipe)

    def call(self, program, *arguments, status=0):
        with self.start(program, *arguments) as process:
            out, err = process.communicate()
        assert "Traceback" not in err, err
        assert status is None or process.returncode == status, out + err
        return subprocess.CompletedProcess(process.args, process.returncode, out, err)

    def chunkmark(self, *arguments, status=0):
        return self.call("chunkmark", *arguments, status=status)

    def asv(self, *arguments, status=0):
        return self.call("asv", *arguments, status=status)

    def rows(self):
        return json.loads(self.chunkmark("export", "--format", "json").stdout)

    def with_suite(self, benchmarks, months="*"):
        """Make the folder a checkout with these benchmarks, and these locks besides the fixed snapshot's."""
        shutil.copy(CHECKOUT / "asv.conf.json", self.folder)
        shutil.copytree(benchmarks, self.folder / "benchmarks")
        (self.folder / "envs").mkdir()
        for pattern in ("requirements.toml", "2026-12-01.txt", *(f"{month}-01.txt" for month in months)):
            for path in (CHECKOUT / "envs").glob(pattern):
                shutil.copy(path, self.folder / "envs")
        return self


@pytest.fixture
def user(tmp_path):
    return User(tmp_path / "a folder")


@pytest.fixture
def toy(user):
    """A checkout of real snapshots, with benchmarks that take no time and misbehave on request."""
    user.env["TOY_FOLDER"] = str(user.home)
    return user.with_suite(CHECKOUT / "tests" / "toy", ["2024-12", "2025-01", "2025-02"])


def wait_until(condition, what):
    for _ in range(3000):
        if condition():
            return
        time.sleep(0.1)
    pytest.fail(f"gave up waiting for {what}")


def is_gone(process):
    try:
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}
