"""What every worker of a run shares: environment variables, scratch space, the S3 server and its proxy."""

import hashlib
import os
import re
import resource
import shutil
import site
import subprocess
import sys
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import chunkmark_guest
from chunkmark.errors import ChunkmarkError
from chunkmark.model.network import Network
from chunkmark.model.outcome import Outcome
from chunkmark.runner.emulators import Emulators
from chunkmark.storage import own_bucket, proxy, server
from chunkmark.system import cache
from chunkmark_guest import refusals

# The user's settings that workers do not inherit: they would change the work, or send it to another S3.
_WITHHELD = re.compile(
    r"(AWS|BLOSC|BOTO|DASK|FSSPEC|NUMCODECS|S3FS|TENSORSTORE|XDG|ZARR)_.*|PYTHON.*|.*_PROXY|VIRTUAL_ENV",
    re.IGNORECASE,
)
# The user's settings that would take a client away from our emulators. Other workloads keep them.
_OTHER_CLOUDS = re.compile(r"(AZURE|GCSFS|GOOGLE)_.*|SERVICE_ACCOUNT|STORAGE_EMULATOR_HOST")
_LEAST_FREE_BYTES = 200_000_000
_LONGEST_MESSAGE = 600
_OPEN_FILES = 8192  # macOS starts at 256, fewer than the connections that s3fs opens


def plain_variables(inherited: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in inherited.items() if not _WITHHELD.fullmatch(name)}


def without_other_clouds(inherited: Mapping[str, str] = os.environ) -> dict[str, str]:
    return {name: value for name, value in inherited.items() if not _OTHER_CLOUDS.fullmatch(name)}


def import_variables(python: Path) -> dict[str, str]:
    """The variables with which a stack's interpreter imports `chunkmark_guest`, and nothing else of ours.

    The stack `current` is our own interpreter, which must also find its packages wherever we find them.
    """
    if python != Path(sys.executable):
        return {"PYTHONPATH": str(_guest_folder())}
    own = [Path(folder).resolve() for folder in os.environ.get("PYTHONPATH", "").split(os.pathsep) if folder]
    path = os.pathsep.join(map(str, [*own, _guest_folder()]))
    return {"PYTHONUSERBASE": site.getuserbase(), "PYTHONPATH": path}


def safe_path(python: Path) -> list[str]:
    """The option that keeps the current folder off the import path. Python 3.10 does not have it."""
    return [] if (python.parents[1] / "lib" / "python3.10").is_dir() else ["-P"]


def _guest_folder() -> Path:
    """A folder that holds only a link to the guest package. The folder that it really lies in has others."""
    package = Path(chunkmark_guest.__file__).resolve().parent
    folder = cache.folder("programs") / f"guest-{hashlib.sha1(bytes(package)).hexdigest()[:8]}"
    folder.mkdir(exist_ok=True)
    with suppress(FileExistsError):
        (folder / package.name).symlink_to(package)
    return folder


@dataclass(frozen=True)
class WorkerEnvironment:
    scratch: Path
    variables: Mapping[str, str]
    _services: Mapping[str, subprocess.Popen[str]]
    bucket: own_bucket.OwnBucket | None = None
    emulators: Emulators | None = None  # a run on the user's own bucket has none

    @property
    def credentials(self) -> Mapping[str, str]:
        """Those of a user's bucket. When they change, workers are replaced, since clients keep theirs."""
        return self.bucket.credentials if self.bucket else {}

    def refresh_credentials(self) -> None:
        if self.bucket:
            self.bucket.refresh()

    def for_guest(self, inherited: Mapping[str, str] = os.environ) -> dict[str, str]:
        return plain_variables(inherited) | dict(self.variables) | dict(self.credentials)

    @contextmanager
    def private_proxy(self) -> Iterator[dict[str, str]]:
        """The variables that give one worker a proxy of its own, with no delay.

        Workers that count at the same time must not see each other's requests. A user's bucket has no proxy.
        """
        if not self._services:
            yield {}
            return
        server_port = int(self.variables["CHUNKMARK_S3_DIRECT"].rpartition(":")[2])
        with proxy.connect(server_port, Network(latency_ms=0)) as private:
            yield _proxy_variables(private)

    def portable(self, message: str, benchmarks: Path) -> str:
        """A message without this machine's paths, since messages are published."""
        places = {self.scratch: "<scratch>", cache.root(): "<cache>", benchmarks: benchmarks.name}
        for path, name in places.items():
            message = message.replace(str(path), name)
        return re.sub(r"\s+", " ", message)[:_LONGEST_MESSAGE]

    def failure(self, error: Exception, benchmarks: Path) -> Outcome:
        """Turn a guest's error into a workload's outcome. Raises if the error was this machine's fault."""
        self.check(str(error))
        return Outcome("failed", message=self.portable(str(error), benchmarks))

    def check(self, failure: str) -> None:
        """Raise if a workload's failure was the machine's or a bucket's fault, so that no stack is blamed."""
        said_full = re.search(r"No space left on device|Disk quota exceeded|XMinioStorageFull", failure)
        if said_full or shutil.disk_usage(self.scratch).free < _LEAST_FREE_BYTES:
            raise ChunkmarkError(
                f"the disk that holds {cache.root()} is full: free some space and run again."
            )
        emulators = self.emulators.running.values() if self.emulators else ()
        for name, process in {**self._services, **{one.title: one.process for one in emulators}}.items():
            if process.poll() is not None:
                raise ChunkmarkError(f"{name} stopped with status {process.returncode}: run again to go on.")
        if failure.startswith(refusals.PREFIX):
            raise own_bucket.RefusedError(failure.removeprefix(refusals.PREFIX))
        if self.bucket:
            self.bucket.check(failure)


@contextmanager
def start_worker_environment(network: Network, fixed_python: Path) -> Iterator[WorkerEnvironment]:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 <= soft < _OPEN_FILES:
        resource.setrlimit(
            resource.RLIMIT_NOFILE, (min(hard, _OPEN_FILES) if hard > 0 else _OPEN_FILES, hard)
        )
    with cache.scratch() as scratch:
        home = scratch / "home"  # empty, so that no configuration file of the user's is found
        home.mkdir()
        variables = {
            "HOME": str(home),
            "AWS_EC2_METADATA_DISABLED": "true",
            "CHUNKMARK_SCRATCH": str(scratch),
            "CHUNKMARK_FIXTURES": str(cache.folder("fixtures")),
            "CHUNKMARK_FIXED_PYTHON": str(fixed_python),
        }
        if network.url:
            with own_bucket.claimed(network.url, network.endpoint, fixed_python) as bucket:
                yield WorkerEnvironment(scratch, variables | bucket.variables, {}, bucket)
        else:
            with (
                _private_s3(scratch, network) as (access, services),
                closing(Emulators(scratch)) as emulators,
            ):
                yield WorkerEnvironment(scratch, variables | access, services, emulators=emulators)


@contextmanager
def _private_s3(
    scratch: Path, network: Network
) -> Iterator[tuple[dict[str, str], dict[str, subprocess.Popen[str]]]]:
    with server.serve(scratch / "minio") as s3, proxy.connect(s3.port, network) as delayed:
        access = {
            "AWS_ACCESS_KEY_ID": s3.access_key,
            "AWS_SECRET_ACCESS_KEY": s3.secret_key,
            "AWS_REGION": "us-east-1",
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_ALLOW_HTTP": "true",
            "NO_PROXY": "*",
            "CHUNKMARK_S3_URL": f"s3://{server.BUCKET}/run",
            "CHUNKMARK_GCS_XML_URL": f"gs://{server.BUCKET}/run/gcs",
            "CHUNKMARK_S3_DIRECT": f"http://{server.LOOPBACK}:{s3.port}",
            "CHUNKMARK_SERVING_PIDS": f"{delayed.process.pid} {s3.process.pid}",
            **_proxy_variables(delayed),
        }
        yield access, {"MinIO": s3.process, "the proxy": delayed.process}


def _proxy_variables(running: proxy.Proxy) -> dict[str, str]:
    return {
        "AWS_ENDPOINT_URL": f"http://{server.LOOPBACK}:{running.port}",
        "CHUNKMARK_HTTP_URL": f"http://{server.LOOPBACK}:{running.port}/{server.BUCKET}/run/http",
        "CHUNKMARK_LINK_COUNTS": f"{server.LOOPBACK}:{running.counts_port}",
    }
