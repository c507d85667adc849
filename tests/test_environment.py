"""Building a lock's environment, for another Python and on other platforms."""

import platform
import subprocess
from datetime import date

import pytest

from chunkmark.model.lock import Lock
from chunkmark.stacks import environment, resolve, uv
from chunkmark.stacks.dates import FIRST
from chunkmark.stacks.requirements import Requirements

DAY = date(2025, 6, 1)
# referencing needs typing-extensions only before Python 3.13.
REQUIREMENTS = Requirements({"referencing": FIRST}, tools=(), sdists=(), bad_uploads={})


@pytest.mark.slow
def test_a_lock_with_another_python_resolves_and_builds():
    assert "typing-extensions" in resolve.snapshot(DAY, REQUIREMENTS).pins
    lock = resolve.snapshot(DAY, REQUIREMENTS, python="3.13")
    assert "typing-extensions" not in lock.pins
    script = "import referencing, sys; print(*sys.version_info[:2])"
    python = environment.build(lock, REQUIREMENTS)
    assert subprocess.check_output([python, "-c", script], text=True) == "3 13\n"


@pytest.mark.parametrize(
    ("system", "machine", "may_compile"),
    [("Linux", "aarch64", True), ("Linux", "x86_64", False), ("Darwin", "arm64", False)],
)
def test_numcodecs_is_compiled_only_on_arm_linux(monkeypatch, system, machine, may_compile):
    monkeypatch.setattr(platform, "system", lambda: system)
    monkeypatch.setattr(platform, "machine", lambda: machine)
    options = uv.require_wheels(["numcodecs", "tensorstore"])
    assert "--only-binary=tensorstore" in options
    assert ("--only-binary=numcodecs" not in options) == may_compile


@pytest.mark.slow
@pytest.mark.parametrize(("name", "version"), [("zarr", "2.3.2"), ("numpy", "1.24.4")])
def test_a_snapshot_without_a_wheel_is_refused_by_name(name, version):
    with pytest.raises(
        environment.BuildError, match=f"install: {name}=={version} has no wheel for this Python"
    ):
        environment.build(Lock(DAY, {name: version}), REQUIREMENTS)
