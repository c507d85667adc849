"""The stores that cases are written to, and the environment in which adapters reach them."""

import hashlib
import json
import os
import re
import secrets
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from chunkmark.conformance.implementations import GUEST
from chunkmark.errors import ChunkmarkError
from chunkmark.model.conformance.case import Case
from chunkmark.model.conformance.cells import LONGEST_DETAIL
from chunkmark.model.network import Network
from chunkmark.runner.worker_environment import WorkerEnvironment, start_worker_environment
from chunkmark.stacks.snapshots import Snapshots
from chunkmark.storage.server import LOOPBACK
from chunkmark.system import cache, processes

_ON_S3 = ("s3", "s3_nolist")
_NOT_FOR_ADAPTERS = re.compile(r"AWS_.*|.*_PROXY", re.IGNORECASE)
# Parts of a message that differ from run to run, or that describe the library's source and not the fault.
_NOISE = {
    rf"{re.escape(LOOPBACK)}:\d+": "<server>",
    r"\b0x[0-9a-f]{9,}\b(?!['\"])": "<address>",
    r"\b[EFIW]\d{4} [\d:.]+ \d+ ": "",  # the time and thread in a line of Abseil's log
    r" \[(source locations|tensorstore_spec)=.*": "",
    r" in [\d.]+[mµn]?s\b|<(Request|Host)Id>.*": "",
}


@dataclass(frozen=True)
class CaseStores:
    worker_env: WorkerEnvironment
    buckets: Mapping[str, str]  # by the value of the store axis

    def variables(self, *, own: bool) -> dict[str, str]:
        """An adapter's environment.

        A user's `own` adapter keeps the user's, except for AWS and proxy settings.
        """
        if not own:
            return self.worker_env.for_guest()
        kept = {name: value for name, value in os.environ.items() if not _NOT_FOR_ADAPTERS.fullmatch(name)}
        ours = {name: value for name, value in self.worker_env.variables.items() if name != "HOME"}
        return kept | ours | dict.fromkeys(("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE"), os.devnull)

    def new(self, case: Case) -> dict[str, str]:
        """The fields of a request that name a new store. The store does not exist yet."""
        name = secrets.token_hex(8)
        if case.store not in _ON_S3:
            return {"store": str(self.worker_env.scratch / f"{name}{'.zip' * (case.store == 'zip')}")}
        path = f"{self.buckets[case.store]}/{name}"
        return {"store": f"s3://{path}", "http": f"{self.worker_env.variables['AWS_ENDPOINT_URL']}/{path}"}

    def portable(self, message: str, address: Mapping[str, str]) -> str:
        """Remove this machine's paths, ports and credentials from a message, since messages are published."""
        names = {address.get("store", "").removeprefix("s3://"): "<store>"}
        names |= {Path(address.get("store", "")).name: "<store>", str(GUEST): "<guest>"}
        names |= dict.fromkeys(self.buckets.values(), "<bucket>")
        variables = self.worker_env.variables
        names |= {variables[name]: "<secret>" for name in variables if re.search("KEY|TOKEN", name)}
        for text, name in names.items():
            message = message.replace(text, name) if text else message
        message = self.worker_env.portable(message, GUEST)
        for pattern, name in _NOISE.items():
            message = re.sub(pattern, name, message)
        return printable(message.strip())


def printable(text: str) -> str:
    return "".join(one if one.isprintable() else ascii(one)[1:-1] for one in text)[:LONGEST_DETAIL]


def digest(address: Mapping[str, str]) -> str:
    """A key that two local stores share only if their bytes are identical. Each S3 store has its own."""
    if "http" in address:
        return address["store"]
    root, found = Path(address["store"]), hashlib.sha256()
    for path in [root] if root.is_file() else sorted(root.rglob("*")):
        content = hashlib.sha256(path.read_bytes()).hexdigest() if path.is_file() else ""
        found.update(ascii((path.relative_to(root).parts, content)).encode())
    return found.hexdigest()


@contextmanager
def opened(snapshots: Snapshots, cases: Iterable[Case]) -> Iterator[CaseStores]:
    """Provide stores for these cases. The S3 server is started only if one of them needs it."""
    if all(case.store not in _ON_S3 for case in cases):
        with cache.scratch() as scratch:
            (scratch / "home").mkdir()
            variables = {"HOME": str(scratch / "home"), "AWS_EC2_METADATA_DISABLED": "true"}
            yield CaseStores(WorkerEnvironment(scratch, variables, {}), {})
        return
    python = snapshots.fixed_python()
    with start_worker_environment(Network(0), python) as worker_env:
        variables = {**worker_env.variables, "AWS_ENDPOINT_URL": worker_env.variables["CHUNKMARK_S3_DIRECT"]}
        buckets = {store: f"b{secrets.token_hex(8)}" for store in _ON_S3}
        command = [str(python), "-P", str(GUEST / "buckets.py"), *buckets.values()]
        done = processes.run(command, env=worker_env.for_guest() | variables)
        if done.returncode:
            raise ChunkmarkError(f"MinIO did not set up the buckets: {done.stderr[-300:]}")
        variables = {name: value for name, value in variables.items() if not name.startswith("CHUNKMARK_")}
        yield CaseStores(replace(worker_env, variables=variables | json.loads(done.stdout)), buckets)
