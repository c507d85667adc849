"""A single asv environment for all snapshots. To "install a commit" it switches to that virtualenv."""

import atexit
import json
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
from chunkmark.model.lock import DEFAULT_PYTHON, Lock
from chunkmark.model.network import NETWORK_VARIABLE, OPTIONS, Network
from chunkmark.model.workload import is_floor, workloads_of
from chunkmark.results.timings import ENVIRONMENT_TYPE
from chunkmark.runner.emulators import behind_proxy
from chunkmark.runner.needs import Needs, needs_of
from chunkmark.runner.worker_environment import (
    WorkerEnvironment,
    import_variables,
    plain_variables,
    start_worker_environment,
    without_other_clouds,
)
from chunkmark.stacks.overlays import NoFitError
from chunkmark.stacks.snapshots import Snapshots
from chunkmark.storage import network_file, own_bucket
from chunkmark.storage.emulators import Emulator
from chunkmark.workspace import Workspace
from chunkmark_guest import refusals

# asv pickles environments and never closes them, so the lock and the servers are held here until exit.
_held = ExitStack()
atexit.register(_held.close)


_needs: dict[str, Needs] = {}  # by asv's name for a workload, such as `stores.Open.time_open-2`


def _note_needs(listing: Path) -> None:
    """Every command of asv lists the benchmarks before it runs one, which it then names and no more."""
    for workload in workloads_of(json.loads(listing.read_text())):
        name = f"{workload.name}-{workload.index}" if workload.choice else workload.name
        _needs[name] = needs_of(workload, is_catalogue=True)


@cache
def _lock_workspace(workspace: Workspace) -> None:
    _held.enter_context(workspace.measuring(log.warning))


@cache
def _worker_environment(network: Network, fixed_python: Path) -> WorkerEnvironment:
    if network.url:
        log.warning(
            "asv does not tell a plugin what it will run, so the cost in your bucket is not known. "
            "`chunkmark run` says it before it starts."
        )
    return _held.enter_context(start_worker_environment(network, fixed_python))


@as_asv_error()
def _with_network(tagged: dict[tuple[str, str], str]) -> dict[tuple[str, str], str]:
    """asv's variables, with the network spelled as `chunkmark run` stores it, so that both share
    their files.
    """
    given = {name: value for (_, name), value in tagged.items() if name in OPTIONS}
    name = given.pop(NETWORK_VARIABLE, None)
    if name is None and given:
        network = Network.from_variables(given)
    else:
        network = Network.from_variables(given | network_file.chosen(name).variables)
    others = {key: value for key, value in tagged.items() if key[1] not in OPTIONS}
    return others | {("nobuild", variable): value for variable, value in network.variables.items()}


@cache
def _emulator_variables(emulator: Emulator, network: Network) -> dict[str, str]:
    return _held.enter_context(behind_proxy(emulator, network))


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
        super().__init__(conf, python, requirements, _with_network(tagged_env_vars))
        self._conf = conf
        self._workspace = self._workspace_of(conf)

    @staticmethod
    def _workspace_of(conf: Any) -> Workspace:
        return Workspace(Path(conf.repo).resolve().parent)

    def _installed(self) -> Lock:
        return SnapshotRepo(self._conf.repo, "").lock(self.installed_commit_hash)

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
        """Run asv's script.

        `args` are the script, its mode, the benchmarks' folder, any `name-index`, and last the file for its
        answer.
        """
        snapshots, mode = Snapshots(self._workspace), args[1]
        needs = _needs.get(args[3], Needs()) if mode == "run" else Needs()
        lock = (
            snapshots.fixed() if mode == "run" and is_floor(args[3].partition("-")[0]) else self._installed()
        )
        try:
            python = snapshots.python(lock, needs.packages)
        except NoFitError as error:
            Path(args[-1]).write_text("NaN")  # asv's value for a skip
            return f"asv: skipped: {error}", "", 0
        inherited = {**options.pop("env", os.environ), **self._global_env_vars}
        imports = import_variables(python)
        imports["ASV_PYTHONPATH"] = imports["PYTHONPATH"]  # without it, asv's script discards PYTHONPATH
        if mode in ("discover", "check"):
            answer = util.check_output(
                [str(python), *args], env=plain_variables(inherited) | imports, **options
            )
            if mode == "discover":
                _note_needs(Path(args[-1]))
            return answer
        network = Network.from_variables(self.env_vars)
        worker_env = _worker_environment(network, snapshots.fixed_python())
        added = dict(imports)
        if needs.is_on_cloud:
            inherited = without_other_clouds(inherited)
        if needs.emulator and worker_env.emulators:
            added |= _emulator_variables(worker_env.emulators.get(needs.emulator, snapshots), network)
        added["CHUNKMARK_FIXED_PYTHON"] = str(snapshots.fixed_python(needs.declared))

        def attempt() -> Any:
            worker_env.refresh_credentials()
            variables = worker_env.for_guest(inherited) | added
            answer = util.check_output([str(python), *args], env=variables, **options)
            if options.get("return_stderr") and (answer[2] != 0 or refusals.PREFIX in answer[0]):
                worker_env.check(answer[0])
            return answer

        return own_bucket.patiently(attempt, worker_env.bucket)
