"""Where the temporary stores go, and the environment in which guests find them."""

import os
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from chunkmark.errors import InputError
from chunkmark.model.network import Network
from chunkmark.runner.worker_environment import WorkerEnvironment, plain_variables, start_worker_environment
from chunkmark.stacks.snapshots import Snapshots


@dataclass(frozen=True)
class Place:
    store: str
    root: str  # a folder or a URL, with nothing in it but ours
    shown: str  # what holds it, for the results
    variables: Mapping[str, str]
    worker_env: WorkerEnvironment | None = None
    kept: list[Path] = field(default_factory=list)

    @property
    def current(self) -> str:
        """The store of the run in hand."""
        return f"{self.root}/current.ome.zarr"

    def keep(self, name: str) -> str:
        if not (path := Path(self.root, name)).exists():
            self.kept.append(Path(self.current).rename(path))
        return str(path)


def folder(tmp_dir: str | os.PathLike[str] | None) -> Path:
    """A missing folder is not made: it may be a mistyped mount, and another disk would be measured."""
    path = Path(tempfile.gettempdir() if tmp_dir is None else tmp_dir).expanduser().absolute()
    if not path.is_dir():
        raise InputError(f"--tmp-dir {tmp_dir} is no folder: create it on the disk that you want to measure.")
    return path


@contextmanager
def on_disk(parent: Path, shown: str, scratch: Path) -> Iterator[Place]:
    try:
        root = tempfile.mkdtemp(prefix="chunkmark-sweep-", dir=parent)
    except OSError as error:
        raise InputError(f"cannot write in {parent}: {error.strerror}.") from None
    place = Place("local", root, shown, plain_variables(os.environ) | {"HOME": str(scratch)})
    try:
        yield place
    finally:
        shutil.rmtree(place.current if place.kept else root, ignore_errors=True)


@contextmanager
def in_bucket(store: str, network: Network, snapshots: Snapshots) -> Iterator[Place]:
    with ExitStack() as held:
        worker_env = held.enter_context(start_worker_environment(network, snapshots.fixed_python()))
        root = worker_env.variables["CHUNKMARK_S3_URL"]
        yield Place(store, root, network.url or "MinIO", worker_env.for_guest(), worker_env)
