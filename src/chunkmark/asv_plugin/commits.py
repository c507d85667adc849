"""The asv environment for a package's git repository. Each commit runs in the snapshot of its date."""

import pickle
from pathlib import Path
from typing import Any

from asv import util
from asv.console import log

from chunkmark.asv_plugin.environment import SnapshotEnvironment
from chunkmark.asv_plugin.errors import as_asv_error
from chunkmark.errors import InputError
from chunkmark.model.lock import Lock
from chunkmark.stacks.environment import BuildError
from chunkmark.stacks.names import Stacks
from chunkmark.stacks.snapshots import Snapshots
from chunkmark.workspace import Workspace


class CommitEnvironment(SnapshotEnvironment):
    tool_name = "commit"

    @staticmethod
    def _workspace_of(conf: Any) -> Workspace:
        return Workspace(Path(conf.benchmark_dir).resolve().parent)

    @property
    def _lock_file(self) -> Path:
        """With --parallel, another process installs the commit, so its lock is handed over in a file."""
        return Path(self._path, "lock.pickle")

    def _installed(self) -> Lock:
        lock: Lock = pickle.loads(self._lock_file.read_bytes())
        return lock

    @as_asv_error()
    def install_project(self, conf: Any, repo: Any, commit_hash: str) -> None:
        snapshots = Snapshots(self._workspace)
        try:
            # `_path` is the user's clone, or the mirror that asv keeps of a URL.
            lock = Stacks(snapshots, log.warning).get(f"git:{repo._path}@{commit_hash}")
            snapshots.python(lock)
        except (BuildError, InputError) as error:
            log.warning(str(error))
            # With this error asv marks the commit as failed, and goes on to the next.
            raise util.ProcessError(["build", commit_hash], 1, "", str(error)) from None
        Path(self._path).mkdir(parents=True, exist_ok=True)
        self._lock_file.write_bytes(pickle.dumps(lock))
        self._set_installed_commit_hash(commit_hash)
