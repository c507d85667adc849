"""What all tests share, and the rule that tells quick tests from slow ones.

A test is slow if it needs a package index, a stack, an S3 server or a browser. `scripts/test --quick` leaves
those out, and runs the rest with an empty cache and no network.

- A test that uses one of `SLOW_FIXTURES`, even through another fixture, is slow without any marker.
- Mark any other slow test with `@pytest.mark.slow`. If you forget, it fails under `--quick`.
- `user` is among those fixtures, since most commands build a stack. If a test's commands need none, mark it
  with `@pytest.mark.quick`.

Every test has a time limit: `SLOW_SECONDS` if it is slow, and otherwise the one in pyproject.toml.
"""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest
from hypothesis import settings

from chunkmark.system import cache

CHECKOUT = Path(__file__).parents[1]
BIN = Path(sys.executable).parent

settings.register_profile("seeded", derandomize=True, max_examples=100, deadline=None, database=None)
settings.load_profile("seeded")

SLOW_FIXTURES = {"user", "browser", "each_browser", "repository"}
SLOW_SECONDS = 1200  # with an empty cache, a test first has to download and build its stacks


def pytest_addoption(parser):
    parser.addoption("--quick", action="store_true", help="leave out the slow tests, and use no network")


def pytest_configure():
    # A shell starts a background job with SIGINT ignored. Every process that a test starts would inherit
    # that, and run on after Ctrl-C. A handler is not inherited, so with one they start with the default.
    if signal.getsignal(signal.SIGINT) is signal.SIG_IGN:
        signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.hookimpl(tryfirst=True)  # so that `-m slow` sees the markers
def pytest_collection_modifyitems(config, items):
    for item in items:
        if SLOW_FIXTURES & set(item.fixturenames) and not item.get_closest_marker("quick"):
            item.add_marker(pytest.mark.slow)
    slow = [item for item in items if item.get_closest_marker("slow")]
    for item in slow:
        if not item.get_closest_marker("timeout"):
            item.add_marker(pytest.mark.timeout(SLOW_SECONDS))
    if config.getoption("--quick"):
        config.hook.pytest_deselected(items=slow)
        items[:] = [item for item in items if item not in slow]


@pytest.fixture(scope="session", autouse=True)
def offline_if_quick(pytestconfig, tmp_path_factory):
    """Under `--quick`, the cache is empty, and the index and all proxies are a port that refuses calls."""
    with pytest.MonkeyPatch.context() as patch, socket.socket() as refusing:
        if pytestconfig.getoption("--quick"):
            refusing.bind(("127.0.0.1", 0))
            address = f"http://127.0.0.1:{refusing.getsockname()[1]}"
            proxies = dict.fromkeys(("http_proxy", "https_proxy", "all_proxy"), address)
            for name, value in (proxies | {"no_proxy": "127.0.0.1,localhost"}).items():
                patch.setenv(name, value)
                patch.setenv(name.upper(), value)
            patch.setenv("UV_DEFAULT_INDEX", f"{address}/simple")
            patch.setenv("UV_HTTP_RETRIES", "0")
            patch.setenv("CHUNKMARK_CACHE", str(tmp_path_factory.mktemp("empty cache")))
        yield


class Command(subprocess.Popen):
    """If a test fails or runs out of time inside `with`, this kills the command instead of waiting for it."""

    def __exit__(self, error_type, *details):
        if error_type and self.poll() is None:
            parent = psutil.Process(self.pid)
            for process in (parent, *parent.children(recursive=True)):
                with suppress(psutil.NoSuchProcess):
                    process.kill()
        super().__exit__(error_type, *details)


class User:
    """Runs the real commands in a folder, with a home of its own and the usual cache."""

    def __init__(self, folder, programs=BIN):
        self.folder = folder
        self.programs = programs
        self.home = folder.parent / "home"
        for path in (self.folder, self.home):
            path.mkdir(parents=True, exist_ok=True)
        self.env = os.environ | {"HOME": str(self.home), "CHUNKMARK_CACHE": str(cache.root())}
        self.env["AWS_EC2_METADATA_DISABLED"] = "true"  # so that no test looks for a cloud machine's role

    def start(self, program, *arguments):
        command = [self.programs / program, *map(str, arguments)]
        pipe = subprocess.PIPE
        return Command(command, cwd=self.folder, env=self.env, text=True, stdout=pipe, stderr=pipe)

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
