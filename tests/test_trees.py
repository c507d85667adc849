"""A working tree as a stack, and the maintainer's guide."""

import os
import shutil
import subprocess

import guides
import pytest
from conftest import CHECKOUT, contents

from chunkmark.compare.candidates import IndexCandidates
from chunkmark.stacks import trees
from chunkmark.stacks.environment import BuildError
from chunkmark.stacks.names import Stacks
from chunkmark.stacks.snapshots import Snapshots
from chunkmark.workspace import Workspace

pytest_plugins = ["zarr_history"]

PYPROJECT = """
[build-system]
requires = ["flit-core"]
build-backend = "flit_core.buildapi"
[project]
name = "toy"
version = "1.0"
description = ""
"""


def git(folder, *arguments, day="2025-02-01"):
    person = {"NAME": "test", "EMAIL": "test@example.invalid", "DATE": f"{day}T12:00:00Z"}
    env = {f"GIT_{role}_{key}": person[key] for role in ("AUTHOR", "COMMITTER") for key in person}
    return subprocess.check_output(["git", *arguments], cwd=folder, env=os.environ | env, text=True).strip()


def new_stacks():
    return Stacks(Snapshots(Workspace(CHECKOUT)), print)


@pytest.fixture
def tree(tmp_path):
    """A package with a commit in February 2025, and another in June."""
    (folder := tmp_path / "toy tree").joinpath("toy").mkdir(parents=True)
    (folder / "pyproject.toml").write_text(PYPROJECT)
    (folder / ".gitignore").write_text("ignored.py\n")
    git(folder, "init", "--quiet")
    for day in ("2025-02-01", "2025-06-01"):
        (folder / "toy/__init__.py").write_text(f"VALUE = {day!r}\n")
        git(folder, "add", "--all")
        git(folder, "commit", "--message", day, day=day)
    return folder


def test_only_an_edit_of_copied_modules_needs_no_build():
    before = {"src/z/a.py": "1", "src/z/b.pyx": "2", "src/z/made.py": "3", "setup.py": "4", "old/z/c.py": "5"}
    before["src/z/c.py"] = "5"
    wheel = {"z/a.py": "1", "z/b.pyx": "2", "z/made.py": "rewritten by the build", "z/c.py": "5"}
    assert trees.edited_modules(before, before | {"src/z/a.py": "9"}, wheel) == {"z/a.py": "src/z/a.py"}
    for name in ("src/z/b.pyx", "src/z/made.py", "setup.py", "src/z/new.py", "old/z/c.py"):
        assert trees.edited_modules(before, before | {"src/z/a.py": "9", name: "9"}, wheel) is None


@pytest.mark.slow
def test_each_state_of_a_tree_is_installed_as_it_is_on_disk(tree):
    def installed(code):
        before, stacks = contents(tree), new_stacks()
        python = stacks.snapshots.python(stacks.get(f"2025-02+{tree}"))
        assert contents(tree) == before
        return subprocess.check_output([python, "-c", f"import toy, zarr; print({code})"], text=True).strip()

    (tree / "toy/untracked.py").write_text(f"VALUE = {str(tree)!r}")
    (tree / "toy/ignored.py").touch()
    listing = "sorted(m.name for m in __import__('pkgutil').iter_modules(toy.__path__))"
    assert installed(listing) == "['untracked']"
    (tree / "toy/__init__.py").write_text("VALUE = 'edited'\n")
    assert installed("toy.VALUE, zarr.__version__") == "edited 3.0.2"
    (tree / "toy/untracked.py").unlink()
    assert installed(listing) == "[]"
    (tree / "pyproject.toml").write_text("[[[")
    with pytest.raises(BuildError, match=r"the working tree .* does not build"):
        installed("")


@pytest.mark.slow
def test_two_commits_share_their_other_packages_unless_each_has_a_base(tree):
    stacks, old, new = new_stacks(), f"git:{tree}@HEAD^", f"dir:{tree}"
    for texts, day in (((old, new), "2025-02-01"), ((new, f"2025-03+{old}"), "2025-03-01")):
        first, second = stacks.to_compare(*texts)
        assert (first.differences(second), str(first.date), (first.name, second.name)) == (
            ["toy"],
            day,
            texts,
        )
    first, second = stacks.to_compare(f"2025-02+{old}", f"2025-03+{new}")
    assert "zarr" in first.differences(second)
    head = git(tree, "rev-parse", "HEAD")[:12]
    assert IndexCandidates(stacks).between("toy", first, second) == [f"git:{tree}@{head}"]


@pytest.mark.slow
def test_head_of_a_changed_tree_gets_a_warning(tree):
    def notes(*texts):
        (stacks := new_stacks()).to_compare(*texts)
        return " ".join(stacks.notes)

    assert not notes(f"git:{tree}@HEAD")
    (tree / "toy/__init__.py").write_text("VALUE = 'edited'\n")
    assert "leaves out the uncommitted changes in toy/__init__.py" in notes(f"git:{tree}@HEAD")
    assert not notes(f"git:{tree}@HEAD^")
    assert "uncommitted" not in notes(f"git:{tree}@HEAD", str(tree))


@pytest.mark.slow
def test_an_editable_line_is_a_tree_even_outside_git(tree):
    shutil.rmtree(tree / ".git")
    (tree.parent / "pins.txt").write_text("-e './toy tree'\nzarr==3.0.2\n")
    lock = new_stacks().get(str(tree.parent / "pins.txt"))
    assert (lock.pin("toy"), lock.pins["zarr"]) == (f"dir:{tree}", "3.0.2")


def test_the_maintainers_guide(user, repository):
    origin, commits = repository
    git(user.folder, "clone", "--quiet", "--branch", "v3.0.2", origin, ".")
    git(user.folder, "cherry-pick", commits["harmless"], commits["slow"], commits["last"])
    (user.folder / "bench.py").write_text(guides.blocks("guide-maintainer.md", "python")[0])
    git(user.folder, "checkout", "v3.0.2", "--", "src")  # the uncommitted edit takes the slowness out again
    compared, shown, blamed = (
        guides.run(user, block).stdout for block in guides.blocks("guide-maintainer.md")
    )
    assert "better" in compared
    assert "# dir:.\n" in shown
    assert git(user.folder, "rev-parse", "HEAD^")[:12] in blamed.partition("cause:")[2].splitlines()[0]
