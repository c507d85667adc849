"""The asv environment for a package's git repository. Each commit runs in the snapshot of its date."""

from pathlib import Path
from typing import Any

from asv import util
from asv.console import log

from chunkmark.asv_plugin.environment import SnapshotEnvironment
from chunkmark.asv_plugin.errors import as_asv_error
from chunkmark.errors import InputError
from chunkmark.stacks.environment import BuildError
from chunkmark.stacks.names import Stacks
from chunkmark.stacks.snapshots import Snapshots
from chunkmark.system.files import write_whole
from chunkmark.workspace import Workspace


class CommitEnvironment(SnapshotEnvironment):
    tool_name = "commit"

    @staticmethod
    def _workspace_of(conf: Any) -> Workspace:
        return Workspace(Path(conf.benchmark_dir).resolve().parent)

    def _installed_python(self) -> Path:
        return Path(Path(self._path, "python.txt").read_text())

    @as_asv_error()
    def install_project(self, conf: Any, repo: Any, commit_hash: str) -> None:
        snapshots = Snapshots(self._workspace)
        try:
            # `_path` is the user's clone, or the mirror that asv keeps of a URL.
            python = snapshots.python(Stacks(snapshots, log.warning).get(f"git:{repo._path}@{commit_hash}"))
        except (BuildError, InputError) as error:
            log.warning(str(error))
            # With this error asv marks the commit as failed, and goes on to the next.
            raise util.ProcessError(["build", commit_hash], 1, "", str(error)) from None
        write_whole(Path(self._path, "python.txt"), str(python))
        self._set_installed_commit_hash(commit_hash)
