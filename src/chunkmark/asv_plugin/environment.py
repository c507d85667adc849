"""A single asv environment for all snapshots. To "install a commit" it switches to that virtualenv."""

import atexit
import os
from contextlib import ExitStack
from functools import cache
from pathlib import Path
from typing import Any

from asv import util
from asv.console import log
from asv.environment import Environment

from chunkmark.asv_plugin.errors import as_asv_error
from chunkmark.asv_plugin.repo import SnapshotRepo
from chunkmark.model.lock import DEFAULT_PYTHON
from chunkmark.model.network import Network
from chunkmark.model.workload import is_floor
from chunkmark.results.timings import ENVIRONMENT_TYPE
from chunkmark.runner.worker_environment import (
    WorkerEnvironment,
    import_variables,
    plain_variables,
    start_worker_environment,
)
from chunkmark.stacks.snapshots import Snapshots
from chunkmark.workspace import Workspace

# asv pickles environments and never closes them, so the lock and the servers are held here until exit.
_held = ExitStack()
atexit.register(_held.close)


@cache
def _lock_workspace(workspace: Workspace) -> None:
    _held.enter_context(workspace.measuring(log.warning))


@cache
def _worker_environment(network: Network, fixed_python: Path) -> WorkerEnvironment:
    return _held.enter_context(start_worker_environment(network, fixed_python))


class SnapshotEnvironment(Environment):
    tool_name = ENVIRONMENT_TYPE
    matches_python_fallback = False

    def __init__(self, conf: Any, python: str, requirements: Any, tagged_env_vars: Any) -> None:
        if python != DEFAULT_PYTHON or requirements:
            raise util.UserError(
                f"a snapshot has Python {DEFAULT_PYTHON} and its lock's packages, so the asv configuration "
                "can name no other Python and no requirements."
            )
        self._requirements = requirements  # the base class reads it before it sets it
        super().__init__(conf, python, requirements, tagged_env_vars)
        self._conf = conf
        self._workspace = self._workspace_of(conf)

    @staticmethod
    def _workspace_of(conf: Any) -> Workspace:
        return Workspace(Path(conf.repo).resolve().parent)

    def _installed_python(self) -> Path:
        lock = SnapshotRepo(self._conf.repo, "").lock(self.installed_commit_hash)
        return Snapshots(self._workspace).python(lock)

    @classmethod
    def matches(cls, python: str) -> bool:
        return python == DEFAULT_PYTHON

    def create(self) -> None:
        _lock_workspace(self._workspace)

    @as_asv_error()
    def install_project(self, conf: Any, repo: SnapshotRepo, commit_hash: str) -> None:
        Snapshots(self._workspace).python(repo.lock(commit_hash))
        # This is stored on disk, since with --parallel it runs on a copy of this object in another process.
        self._set_installed_commit_hash(commit_hash)

    @as_asv_error()
    def run(self, args: list[str], **options: Any) -> Any:
        """Run asv's script. `args` are the script, its mode, the benchmarks' folder and any `name-index`."""
        snapshots, mode = Snapshots(self._workspace), args[1]
        if mode == "run" and is_floor(args[3].partition("-")[0]):
            python = snapshots.fixed_python()
        else:
            python = self._installed_python()
        inherited = {**options.pop("env", os.environ), **self._global_env_vars}
        imports = import_variables(python)
        imports["ASV_PYTHONPATH"] = imports["PYTHONPATH"]  # without it, asv's script discards PYTHONPATH
        if mode in ("discover", "check"):
            return util.check_output(
                [str(python), *args], env=plain_variables(inherited) | imports, **options
            )
        worker_env = _worker_environment(Network.from_variables(self.env_vars), snapshots.fixed_python())
        answer = util.check_output(
            [str(python), *args], env=worker_env.for_guest(inherited) | imports, **options
        )
        if options.get("return_stderr") and answer[2] != 0:
            worker_env.check(answer[0])
        return answer
