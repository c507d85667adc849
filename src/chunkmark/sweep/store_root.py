"""The folder or bucket prefix that holds a sweep's temporary stores, and the variables for reaching it."""

import os
import re
import secrets
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

from chunkmark.errors import ChunkmarkError, InputError
from chunkmark.model.network import Network
from chunkmark.runner.worker_environment import (
    WorkerEnvironment,
    import_variables,
    plain_variables,
    safe_path,
    start_worker_environment,
)
from chunkmark.stacks.snapshots import Snapshots
from chunkmark.system import processes
from chunkmark_guest.stores import KINDS, Local

_GUEST = "chunkmark_guest.sweep.prefix"
_ACCESS = re.compile(r"(FSSPEC|XDG)_.*|.*_PROXY", re.IGNORECASE)


@dataclass(frozen=True)
class StoreRoot:
    kind: str  # a key of KINDS
    address: str  # a folder or a URL that holds nothing but our stores
    label: str  # the disk or bucket, as the results name it
    variables: Mapping[str, str]  # without the credentials of a user's bucket, which may change
    worker_env: WorkerEnvironment | None = None
    kept: list[Path] = field(default_factory=list)

    @property
    def current(self) -> str:
        """The address of the store that the current run writes."""
        return f"{self.address}/current.ome.zarr"

    @property
    def is_local(self) -> bool:
        return KINDS[self.kind] is Local

    def clear(self) -> None:
        Local(self.current).remove()

    def keep(self, name: str) -> str:
        """Keep the current store under this name, unless an earlier run's is already kept there."""
        if not (path := Path(self.address, name)).exists():
            self.kept.append(Path(self.current).rename(path))
        return str(path)


def folder(tmp_dir: str | os.PathLike[str] | None) -> Path:
    """Check --tmp-dir.

    A missing folder is not created: it may be a mistyped mount, and we would then measure another disk.
    """
    path = Path(tempfile.gettempdir() if tmp_dir is None else tmp_dir).expanduser().absolute()
    if not path.is_dir():
        raise InputError(f"--tmp-dir {tmp_dir} is no folder: create it on the disk that you want to measure.")
    return path


@contextmanager
def on_disk(parent: Path, label: str, scratch: Path) -> Iterator[StoreRoot]:
    try:
        root = tempfile.mkdtemp(prefix="chunkmark-sweep-", dir=parent)
    except OSError as error:
        raise InputError(f"cannot write in {parent}: {error.strerror}.") from None
    made = StoreRoot("local", root, label, plain_variables(os.environ) | {"HOME": str(scratch)})
    try:
        yield made
    finally:
        shutil.rmtree(made.current if made.kept else root, ignore_errors=True)


@contextmanager
def in_bucket(store: str, network: Network, snapshots: Snapshots) -> Iterator[StoreRoot]:
    with start_worker_environment(network, snapshots.fixed_python()) as worker_env:
        root = worker_env.variables[KINDS[store].root_variable]
        variables = plain_variables(os.environ) | dict(worker_env.variables)
        yield StoreRoot(store, root, network.url or "MinIO", variables, worker_env)


@contextmanager
def in_cloud(kind: str, url: str, python: Path) -> Iterator[StoreRoot]:
    """A new prefix in the user's own bucket on GCS or Azure. Only that prefix is deleted afterwards."""
    ours = f"{url}/chunkmark-{datetime.now(UTC):%Y%m%dT%H%M%SZ}-{secrets.token_hex(4)}"
    # The user's home and settings for fsspec and a web proxy stay, since they hold the way to the bucket.
    access = {name: value for name, value in os.environ.items() if _ACCESS.fullmatch(name)}
    variables = plain_variables(os.environ) | access
    command = [str(python), *safe_path(python), "-W", "ignore", "-m", _GUEST, kind, ours]
    env = variables | import_variables(python)
    if (done := processes.run([*command, "claim"], env=env)).returncode:
        raise InputError(f"cannot write under {url}: {done.stderr.strip()[-600:]}")
    try:
        yield StoreRoot(kind, ours, url, variables)
    finally:
        if (done := processes.run([*command, "remove"], env=env)).returncode:
            raise ChunkmarkError(f"cannot delete {ours}/, so do that by hand: {done.stderr.strip()[-600:]}")
