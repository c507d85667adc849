"""Preparing the xarray workflow on a user's own store."""

import json
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import chunkmark_guest
from chunkmark.errors import InputError
from chunkmark.render.units import human
from chunkmark.runner.worker_environment import WorkerEnvironment, import_variables
from chunkmark.storage import own_bucket
from chunkmark.system import processes

FILE = Path(chunkmark_guest.__file__).with_name("dataset.py")

_MOST_SAMPLE_BYTES = 1e9
_SHARE_OF_MEMORY = 1 / 16  # two workers each hold the sample, a copy to check, and buffers


@dataclass(frozen=True)
class Dataset:
    location: str
    sample_mb: float | None = None
    endpoint: str | None = None

    def __post_init__(self) -> None:
        if "://" not in self.location and not Path(self.location).expanduser().exists():
            raise InputError(f"the dataset {self.location} does not exist.")

    @property
    def arguments(self) -> list[str]:
        limit = ["--sample-mb", f"{self.sample_mb:g}"] if self.sample_mb else []
        return [
            "--dataset",
            self.location,
            *limit,
            *(["--s3-endpoint", self.endpoint] if self.endpoint else []),
        ]

    def plan(self, worker_env: WorkerEnvironment, fixed_python: Path) -> tuple[Mapping[str, str], str]:
        """Decide which part of the dataset is measured.

        Returns the environment variables for its workers, and a note for the report if that part is not the
        whole.
        """
        memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
        limit = self.sample_mb * 1e6 if self.sample_mb else min(_MOST_SAMPLE_BYTES, memory * _SHARE_OF_MEMORY)
        remote = "://" in self.location
        location = self.location if remote else str(Path(self.location).expanduser().resolve())
        file = worker_env.scratch / "dataset.json"
        file.write_text(json.dumps({"location": location, "limit": limit}))
        variables = own_bucket.users_variables(self.endpoint) if remote else worker_env.for_guest()
        variables["CHUNKMARK_DATASET_PLAN"] = str(file)
        done = processes.run(
            [fixed_python, "-P", "-W", "ignore", FILE], env=variables | import_variables(fixed_python)
        )
        if done.returncode:
            raise InputError(f"xarray cannot use the dataset {self.location}: {done.stderr.strip()[-600:]}")
        plan = json.loads(file.read_text())
        if plan["sampled_bytes"] == plan["bytes"]:
            return variables, ""
        cuts = [f"{dim} 0:{stop}" for dim, stop in plan["stops"].items() if stop < plan["sizes"][dim]]
        cuts.append(f"variables: {len(plan['variables'])}")
        part, whole = (human(plan[key], "bytes") for key in ("sampled_bytes", "bytes"))
        return (
            variables,
            f"The dataset is sampled: {part} of {whole} are loaded and written ({', '.join(cuts)}).",
        )
