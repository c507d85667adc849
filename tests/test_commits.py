"""Which tags are releases, and which version a commit's wheel gets."""

import os
import subprocess
from datetime import date

import pytest
from packaging.version import Version

from chunkmark.model.lock import Lock
from chunkmark.stacks.commits import Repository, tagged_version

PYPROJECT = """
[build-system]
requires = ["hatchling", "hatch-vcs"]
build-backend = "hatchling.build"
[project]
name = "toy"
dynamic = ["version"]
[tool.hatch.version]
source = "vcs"
"""


@pytest.mark.parametrize("tag", ["v3.3.0", "3.3.0", "V3.3", "zarr-v3.3.0", "Zarr_3.3.0", "release/3.3.0"])
def test_a_tag_that_names_a_version(tag):
    assert tagged_version(tag, "zarr") == Version("3.3.0")


@pytest.mark.parametrize(
    "tag",
    ["zarr_metadata-v0.5.0", "zarr-indexing-0.2.1", "docs/v1.0", "before-3.0", "v3", "3.0-docs", "v3.0+mine"],
)
def test_a_tag_that_names_none(tag):
    assert tagged_version(tag, "zarr") is None


def history(folder, *tags):
    """A repository with a commit for each tag, and one more. Returns it with that last commit."""
    person = {"NAME": "test", "EMAIL": "test@example.invalid", "DATE": "2025-02-01T12:00:00Z"}
    env = os.environ | {
        f"GIT_{role}_{key}": person[key] for role in ("AUTHOR", "COMMITTER") for key in person
    }

    def git(*arguments):
        subprocess.run(["git", *arguments], cwd=folder, env=env, check=True, capture_output=True)

    (folder / "pyproject.toml").write_text(PYPROJECT)
    (folder / "toy.py").touch()
    git("init")
    git("add", "--all")
    for tag in tags:
        git("commit", "--allow-empty", "--message", tag)
        git("tag", tag)
    git("commit", "--allow-empty", "--message", "last")
    repository = Repository(str(folder))
    return repository, repository.hash("HEAD")


@pytest.mark.parametrize(
    ("tags", "expected"),
    [
        (["v3.2.0", "v3.3.0", "toy_metadata-v0.5.0", "v3.4.0-rc.1", "before-4.0"], "v3.3.0"),
        (["toy_metadata-v0.5.0"], None),
    ],
)
def test_the_last_release_is_a_stable_one_of_the_package_itself(tmp_path, tags, expected):
    repository, commit = history(tmp_path, *tags)
    assert repository.last_release(commit) == expected


@pytest.mark.slow
@pytest.mark.parametrize(
    ("tags", "expected"),
    [(["v3.3.0", "toy_metadata-v0.5.0"], "3.3.1.dev2"), (["toy_metadata-v0.5.0"], "3.1.0")],
)
def test_another_packages_tag_does_not_set_the_wheels_version(tmp_path, monkeypatch, tags, expected):
    monkeypatch.setenv("SETUPTOOLS_SCM_PRETEND_VERSION", "7")
    repository, commit = history(tmp_path, *tags)
    _, version = repository.build(commit, Lock(date(2025, 2, 1), {"toy": "3.1.0"}))
    assert Version(version).public == expected
