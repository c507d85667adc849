"""The live process of one Dask setup. It answers one JSON line with another."""

import json
import os
import sys
import traceback
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from . import meter

if __name__ == "__main__":  # before any thread exists; Dask's workers keep the settings that Dask gives them
    meter.steady_allocator()

from . import clusters, stores, values
from .run import Run, settle

Answer = dict[str, Any]

_MOST_GROWTH = 1.1  # processes that keep more of their runs than this are replaced


class Driver:
    """A method for each kind of request."""

    cluster: clusters.Threads | None = None

    def connect(self, dask: Mapping[str, Any]) -> Answer:
        if dask["address"]:
            self.cluster = clusters.Existing(dask["address"])
        elif dask["scheduler"] == "distributed":
            self.cluster = clusters.Local(dask["workers"], dask["threads_per_worker"])
        else:
            self.cluster = clusters.Threads(dask["threads"])
        return {}

    def equip(self, sample: str | None, marker: str | None) -> Answer:
        assert self.cluster
        if isinstance(self.cluster, clusters.Existing):
            self.cluster.install()
        if marker and not all(self.cluster.on_workers(os.path.exists, marker)):
            raise clusters.UnusableError(
                f"its workers do not see {marker}: give --tmp-dir a folder that they share, or use --s3-url."
            )
        if sample:
            content = Path(sample).read_bytes()
            values.receive(content)
            self.cluster.on_workers(values.receive, content)
        return {
            "processes": self.cluster.own_processes(),
            "threads": self.cluster.threads,
            "threads_per_worker": self.cluster.threads_per_worker,
        }

    def rehearse(self, store: str, location: str, jobs: Sequence[Mapping[str, Any]]) -> Answer:
        """Imports, thread pools and connections are made now, and not in the first run."""
        assert self.cluster
        with stores.undelayed():
            for number, job in enumerate(jobs):
                job["array"]["shape"][0] *= self.cluster.threads  # work for every thread
                self.cluster.freeze()
                Run(self.cluster, stores.place(store, f"{location}/{number}"), job).measure()
        self._at_first = self._resident = settle(self.cluster)
        return {}

    def run(self, store: str, location: str, job: Mapping[str, Any]) -> Answer:
        assert self.cluster
        answer = Run(self.cluster, stores.place(store, location), job).measure()
        left_over, self._resident = max(0, self._resident - self._at_first), settle(self.cluster)
        for step in (answer["write"], answer["read"]):
            # Dask's logs and the like, from earlier runs, are no part of this one.
            step.update(peak=step["peak"] - left_over, baseline=step["baseline"] - left_over)
        return answer | {"grown": self._resident > _MOST_GROWTH * self._at_first}

    def remove(self, store: str, location: str) -> Answer:
        if not isinstance(place := stores.place(store, location), stores.Disk):
            place.remove()
        return {}

    def stop(self, address: str | None) -> Answer:
        if cluster := self.cluster or (clusters.Existing(address) if address else None):
            cluster.close()
        return {}


def main() -> None:
    driver = Driver()
    with os.fdopen(os.dup(1), "w") as answers:
        os.dup2(2, 1)  # whatever the stack prints goes to the log
        for request in map(json.loads, sys.stdin):
            try:
                answer = getattr(driver, request.pop("do"))(**request)
            except clusters.UnusableError as error:
                answer = {"error": str(error)}
            except BaseException as error:  # a panic in a Rust extension is no Exception
                answer = {"error": traceback.format_exception_only(error)[0].strip()}
            print(json.dumps(answer), file=answers, flush=True)


if __name__ == "__main__":
    main()
