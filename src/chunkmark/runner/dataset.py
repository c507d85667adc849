"""Finding a user's own store, and preparing the workloads on it."""

import json
import os
import re
import zipfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import chunkmark_guest
from chunkmark.errors import InputError
from chunkmark.render.units import human
from chunkmark.runner.worker_environment import WorkerEnvironment, import_variables
from chunkmark.storage import addresses, own_bucket
from chunkmark.system import processes

FILE = Path(chunkmark_guest.__file__).with_name("dataset.py")

_MOST_SAMPLE_BYTES = 1e9
_SHARE_OF_MEMORY = 1 / 16  # two workers each hold the sample, a copy to check, and buffers
_METADATA = ("zarr.json", ".zarray", ".zgroup", ".zattrs", ".zmetadata")
_REFUSED = re.compile(
    r"PermissionError|Forbidden|Access Key|AccessDenied|ExpiredToken|signature|profile|[Cc]redential|Auth"
)


def located(given: str | Path, option: str) -> str | Path:
    """A store as a URL, a folder or a zip file. A metadata file stands for its folder."""
    text = str(given).strip()
    if address := re.match(r"(?i)file://(?:localhost(?=/))?(.*)", text):
        text = address[1] if Path(address[1]).exists() else unquote(address[1])
    _, is_url, rest = text.partition("://")
    if is_url and rest.lower().endswith(".zip") and "::" not in text:
        raise InputError(f"{option} {given} is a zip file elsewhere: download it first.")
    if is_url:
        folder, _, name = (url := addresses.checked(text, option)).rpartition("/")
        return folder if name in _METADATA else url
    path = Path(text).expanduser().resolve()
    if not text or not path.exists():
        raise InputError(f"{option} {given} does not exist.")
    if path.name in _METADATA:
        return path.parent
    if not (path.is_dir() or zipfile.is_zipfile(path)):
        raise InputError(f"{option} {given} is no folder or zip file: name a Zarr array or group.")
    return path


def cause_of_failure(printed: str, location: str | Path, anonymous: bool) -> str:
    """The end of what a reader of the store printed, with the next step if the bucket refused it."""
    cause = printed.strip()[-600:]
    if addresses.is_http(str(location)) and "group holds no array" in cause:
        return (
            f"{cause}. A web server lists nothing: consolidate the metadata, or name an array in the group."
        )
    is_bucket = addresses.scheme(str(location)) in ("s3", "gs", "az")
    may_be_public = is_bucket and not anonymous and _REFUSED.search(cause)
    return f"{cause.rstrip('.')}. If the bucket is public, add --anonymous." if may_be_public else cause


@dataclass(frozen=True)
class Dataset:
    location: str
    sample_mb: float | None = None
    endpoint: str | None = None
    anonymous: bool = False

    def __post_init__(self) -> None:
        located(self.location, "--dataset")

    @property
    def packages(self) -> tuple[str, ...]:
        """The client of its store, which is laid on top of every stack."""
        return addresses.client(self.location)

    @property
    def arguments(self) -> list[str]:
        return [
            *("--dataset", self.location),
            *(["--sample-mb", f"{self.sample_mb:g}"] if self.sample_mb else []),
            *(["--s3-endpoint", self.endpoint] if self.endpoint else []),
            *(["--anonymous"] if self.anonymous else []),
        ]

    def plan(self, worker_env: WorkerEnvironment, fixed_python: Path) -> tuple[Mapping[str, str], str]:
        """Decide which part of the dataset is measured.

        Returns the environment variables for its workers, and a note for the report if that part is not the
        whole.
        """
        memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
        limit = self.sample_mb * 1e6 if self.sample_mb else min(_MOST_SAMPLE_BYTES, memory * _SHARE_OF_MEMORY)
        location = located(self.location, "--dataset")
        file = worker_env.scratch / "dataset.json"
        file.write_text(json.dumps({"location": str(location), "limit": limit}))
        if isinstance(location, Path):
            variables = worker_env.for_guest()
        else:
            variables = own_bucket.users_variables(self.endpoint, anonymous=self.anonymous)
        done = processes.run(
            [fixed_python, "-P", "-W", "ignore", "-m", "chunkmark_guest.dataset_plan", file],
            env=variables | import_variables(fixed_python),
        )
        if done.returncode:
            cause = cause_of_failure(done.stderr, location, self.anonymous)
            raise InputError(f"--dataset {self.location} cannot be used: {cause}")
        return variables | {"CHUNKMARK_DATASET_PLAN": str(file)}, _note(json.loads(file.read_text()))


def _note(plan: Mapping[str, Any]) -> str:
    sentences = []
    if plan["reader"] == "zarr":
        array = f"its array {plan['inner']}" if plan["inner"] else "the array"
        sentences.append(f"xarray cannot open the dataset, so zarr alone reads and writes {array}.")
    elif plan["inner"]:
        sentences.append(f"Only the dataset's group {plan['inner']} is measured.")
    elif plan.get("subgroups"):
        sentences.append(f"The dataset's subgroups, such as {plan['subgroups'][0]}, are not measured.")
    if plan["sampled_bytes"] != plan["bytes"]:
        cuts = [f"{dim} 0:{stop}" for dim, stop in plan["stops"].items() if stop < plan["sizes"][dim]]
        cuts += [f"variables: {len(plan['variables'])}"] if "variables" in plan else []
        part, whole = (human(plan[key], "bytes") for key in ("sampled_bytes", "bytes"))
        sentences.append(
            f"The dataset is sampled: {part} of {whole} are loaded and written ({', '.join(cuts)})."
        )
    return " ".join(sentences)
