"""A git repository made from zarr's sdists, with a broken commit and a slow one on top."""

import os
import shutil
import subprocess
import tarfile

import pytest

from chunkmark.stacks import index

SLOW = """
import time as _time
_zeros = zeros
def zeros(*arguments, **options):
    _time.sleep(0.05)
    return _zeros(*arguments, **options)
"""


@pytest.fixture(scope="session")
def repository(tmp_path_factory):
    """Its folder, and its commits by message."""
    folder = tmp_path_factory.mktemp("scratch") / "zarr python"
    folder.mkdir()
    person = {"NAME": "test", "EMAIL": "test@example.invalid", "DATE": "2025-02-01T12:00:00Z"}
    env = os.environ | {
        f"GIT_{role}_{key}": text for role in ("AUTHOR", "COMMITTER") for key, text in person.items()
    }
    commits = {}

    def git(*arguments):
        return subprocess.check_output(["git", *arguments], cwd=folder, env=env, text=True).strip()

    def commit(message, file=None, text=None):
        if file:
            (folder / file).write_text(text)
        git("add", "--all")
        git("commit", "--quiet", "--message", message)
        commits[message] = git("rev-parse", "HEAD")

    git("init", "--quiet")
    with index.client() as client:
        sdists = {file.filename: file for file in client.get_project_page("zarr").packages}
        for version in ("3.0.1", "3.0.2"):
            client.download_package(sdists[f"zarr-{version}.tar.gz"], folder.parent / "sdist.tar.gz")
            with tarfile.open(folder.parent / "sdist.tar.gz") as sdist:
                sdist.extractall(folder.parent, filter="data")
            shutil.copytree(folder.parent / f"zarr-{version}", folder, dirs_exist_ok=True)
            commit(version)
            git("tag", f"v{version}")
    project, module = ((folder / name).read_text() for name in ("pyproject.toml", "src/zarr/__init__.py"))
    commit("harmless", "NOTES", "one")
    commit("broken", "pyproject.toml", "[[[")
    commit("mended", "pyproject.toml", project)
    commit("slow", "src/zarr/__init__.py", module + SLOW)
    commit("last", "NOTES", "two")
    return folder, commits
