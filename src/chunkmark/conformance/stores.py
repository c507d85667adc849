"""The stores that cases are written to, and the environment in which adapters reach them."""

import hashlib
import http.client
import json
import os
import re
import secrets
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from urllib.parse import quote, urlsplit

from chunkmark.conformance.implementations import GUEST
from chunkmark.errors import ChunkmarkError
from chunkmark.model.conformance.case import Case
from chunkmark.model.conformance.cells import LONGEST_DETAIL
from chunkmark.model.network import Network
from chunkmark.runner.worker_environment import (
    WorkerEnvironment,
    start_worker_environment,
    without_other_clouds,
)
from chunkmark.stacks.snapshots import Snapshots
from chunkmark.storage.server import LOOPBACK
from chunkmark.system import cache, processes
from chunkmark_guest.stores import Adlfs, Gcsfs, HttpFsspec, files

_ON_S3 = ("s3", "s3_nolist")
_ON_MINIO = (*_ON_S3, "http")
_CLIENTS = {"http": HttpFsspec, "gcs": Gcsfs, "azure": Adlfs}  # with which zarr-python reaches each store
ON_DEMAND = tuple(_CLIENTS)  # these stores are provided only for adapters that know them
_NOT_FOR_ADAPTERS = re.compile(r"AWS_.*|.*_PROXY", re.IGNORECASE)
# Parts of a message that differ from run to run, or that describe the library's source and not the fault.
_NOISE = {
    rf"{re.escape(LOOPBACK)}:\d+": "<server>",
    r"\b0x[0-9a-f]{9,}\b(?!['\"])": "<address>",
    r"\b[EFIW]\d{4} [\d:.]+ \d+ ": "",  # the time and thread in a line of Abseil's log
    r" \[(source locations|tensorstore_spec)=.*": "",
    r" in [\d.]+[mµn]?s\b|<(Request|Host)Id>.*| RequestId:.*": "",
}


@dataclass(frozen=True)
class CaseStores:
    worker_env: WorkerEnvironment
    buckets: Mapping[str, str]  # by the value of the store axis
    packages: Sequence[str] = ()  # the clients that these stores take, besides those of the snapshots
    unserved: Collection[str] = ()  # the values of the store axis that were not provided for

    def variables(self, *, own: bool) -> dict[str, str]:
        """An adapter's environment.

        A user's `own` adapter keeps the user's, except for the settings of clouds and proxies.
        """
        inherited = without_other_clouds()
        if not own:
            return self.worker_env.for_guest(inherited)
        kept = {name: value for name, value in inherited.items() if not _NOT_FOR_ADAPTERS.fullmatch(name)}
        ours = {name: value for name, value in self.worker_env.variables.items() if name != "HOME"}
        return kept | ours | dict.fromkeys(("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE"), os.devnull)

    def has(self, case: Case) -> bool:
        """Whether the server of a case's store runs. It does not if no pair of adapters knows the case."""
        return case.store not in self.unserved

    def new(self, case: Case) -> dict[str, str]:
        """The fields of a request that name a new store. The store does not exist yet."""
        name = secrets.token_hex(8)
        variables = self.worker_env.variables
        if case.store in ("gcs", "azure"):
            root, endpoint = (
                variables[f"CHUNKMARK_{case.store.upper()}_{part}"] for part in ("URL", "ENDPOINT")
            )
            return {"store": f"{root}/{name}", "http": f"{endpoint}/{root.partition('://')[2]}/{name}"}
        if case.store not in _ON_S3:
            return {"store": str(self.worker_env.scratch / f"{name}{'.zip' * (case.store == 'zip')}")}
        path = f"{self.buckets[case.store]}/{name}"
        return {"store": f"s3://{path}", "http": f"{variables['AWS_ENDPOINT_URL']}/{path}"}

    def for_readers(self, case: Case, written: Mapping[str, str]) -> Mapping[str, str]:
        """Where readers find a store. Nothing writes over HTTP, so there we publish the writer's folder."""
        if case.store != "http":
            return written
        server, folder = self.worker_env.variables["AWS_ENDPOINT_URL"], Path(written["store"])
        path = f"/{self.buckets['http']}/{folder.name}"
        with closing(http.client.HTTPConnection(urlsplit(server).netloc, timeout=60)) as connection:
            for key, file in files(folder).items():
                connection.request("PUT", quote(f"{path}/{key}"), file.read_bytes())
                answer = connection.getresponse()
                if answer.read() or answer.status != http.client.OK:
                    raise ChunkmarkError(
                        f"MinIO did not take {key} of {case.id}: {answer.status} {answer.reason}"
                    )
        return dict.fromkeys(("store", "http"), server + path)

    def portable(self, message: str, address: Mapping[str, str]) -> str:
        """Remove this machine's paths, ports and credentials from a message, since messages are published."""
        names = {address.get("store", "").split("://")[-1]: "<store>"}
        names |= {Path(address.get("store", "")).name: "<store>", str(GUEST): "<guest>"}
        names |= dict.fromkeys(self.buckets.values(), "<bucket>")
        variables = self.worker_env.variables
        names |= {variables[name]: "<secret>" for name in variables if re.search("_KEY|SESSION_TOKEN", name)}
        for text, name in names.items():
            message = message.replace(text, name) if text else message
        message = self.worker_env.portable(message, GUEST)
        for pattern, name in _NOISE.items():
            message = re.sub(pattern, name, message)
        return printable(message.strip())


def printable(text: str) -> str:
    return "".join(one if one.isprintable() else ascii(one)[1:-1] for one in text)[:LONGEST_DETAIL]


def digest(address: Mapping[str, str]) -> str:
    """A key that two local stores share only if their bytes are identical.

    Each store on a server has its own.
    """
    if "http" in address:
        return address["store"]
    root, found = Path(address["store"]), hashlib.sha256()
    for path in [root] if root.is_file() else sorted(root.rglob("*")):
        content = hashlib.sha256(path.read_bytes()).hexdigest() if path.is_file() else ""
        found.update(ascii((path.relative_to(root).parts, content)).encode())
    return found.hexdigest()


@contextmanager
def opened(snapshots: Snapshots, cases: Iterable[Case]) -> Iterator[CaseStores]:
    """Provide stores for these cases. A server is started only if one of them needs it."""
    wanted = {case.store for case in cases}
    if not wanted & {*_ON_MINIO, *_CLIENTS}:
        with cache.scratch() as scratch:
            (scratch / "home").mkdir()
            variables = {"HOME": str(scratch / "home"), "AWS_EC2_METADATA_DISABLED": "true"}
            yield CaseStores(WorkerEnvironment(scratch, variables, {}), {}, unserved=ON_DEMAND)
        return
    python = snapshots.fixed_python()
    with start_worker_environment(Network(0), python) as worker_env:
        variables = {**worker_env.variables, "AWS_ENDPOINT_URL": worker_env.variables["CHUNKMARK_S3_DIRECT"]}
        buckets = {store: f"b{secrets.token_hex(8)}" for store in _ON_MINIO}
        command = [str(python), "-P", str(GUEST / "buckets.py"), *buckets.values()]
        done = processes.run(command, env=worker_env.for_guest() | variables)
        if done.returncode:
            raise ChunkmarkError(f"MinIO did not set up the buckets: {done.stderr[-300:]}")
        variables = {name: value for name, value in variables.items() if not name.startswith("CHUNKMARK_")}
        kinds = [kind for store, kind in _CLIENTS.items() if store in wanted]
        for kind in kinds:
            if kind.emulator and worker_env.emulators:
                emulator = worker_env.emulators.get(kind.emulator, snapshots)
                variables |= emulator.variables(emulator.port)
        packages = [package for kind in kinds for package in kind.overlay]
        yield CaseStores(
            replace(worker_env, variables=variables | json.loads(done.stdout)),
            buckets,
            packages,
            set(ON_DEMAND) - wanted,
        )
