"""The worker of one Dask setup."""

import os
import traceback
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from chunkmark_guest import loop, proxy
from chunkmark_guest.stores import KINDS

from . import clusters, values
from .round_trip import RoundTrip, settle

_MOST_GROWTH = 1.1  # a worker whose resident memory has grown by over 10% is replaced


class SweepHandler:
    """A method for each kind of request."""

    cluster: clusters.Threads | None = None

    def connect(self, dask: Mapping[str, Any]) -> loop.Message:
        if dask["address"]:
            self.cluster = clusters.Existing(dask["address"])
        elif dask["scheduler"] == "distributed":
            self.cluster = clusters.OwnCluster(dask["workers"], dask["threads_per_worker"])
        else:
            self.cluster = clusters.Threads(dask["threads"])
        return {}

    def equip(self, sample: str | None, folder: str | None) -> loop.Message:
        """Check that the cluster can do the work, and give its workers our code and the user's values."""
        assert self.cluster
        if isinstance(self.cluster, clusters.Existing):
            self.cluster.install()
        if folder and not all(self.cluster.on_workers(os.path.exists, folder)):
            raise clusters.UnusableError(
                f"its workers do not see {folder}: give --tmp-dir a folder that they share, or use --s3-url."
            )
        if sample:
            content = Path(sample).read_bytes()
            values.receive(content)
            self.cluster.on_workers(values.receive, content)
        return {
            "threads": self.cluster.threads,
            "threads_per_worker": self.cluster.threads_per_worker,
        }

    def warm_up(self, kind: str, address: str, jobs: Sequence[Mapping[str, Any]]) -> loop.Message:
        """Do tiny runs, so that imports, thread pools and connections are not paid for in the
        first real one.
        """
        assert self.cluster
        with proxy.undelayed():
            for number, job in enumerate(jobs):
                job["array"]["shape"][0] *= self.cluster.threads  # work for every thread
                self.cluster.freeze()
                RoundTrip(self.cluster, KINDS[kind](f"{address}/{number}"), job).measure()
        self._at_first = self._resident = settle(self.cluster)
        return {}

    def run(self, kind: str, address: str, job: Mapping[str, Any]) -> loop.Message:
        assert self.cluster
        answer = RoundTrip(self.cluster, KINDS[kind](address), job).measure()
        left_over, self._resident = max(0, self._resident - self._at_first), settle(self.cluster)
        for step in (answer["write"], answer["read"]):
            # Memory that earlier runs left behind, such as Dask's logs, does not count for this one.
            step.update(peak=step["peak"] - left_over, baseline=step["baseline"] - left_over)
        return answer | {"grown": self._resident > _MOST_GROWTH * self._at_first}

    def remove(self, kind: str, address: str) -> loop.Message:
        KINDS[kind](address).remove()
        return {}

    def leave(self, address: str) -> loop.Message:
        """Remove our code from an existing cluster, even if it was another process that put it there."""
        cluster = self.cluster if isinstance(self.cluster, clusters.Existing) else clusters.Existing(address)
        cluster.close()
        return {}


def _describe(error: BaseException) -> str:
    is_explained = isinstance(error, clusters.UnusableError)
    return str(error) if is_explained else traceback.format_exception_only(error)[0].strip()


if __name__ == "__main__":
    loop.serve(loop.methods_of(SweepHandler()), describe_error=_describe)
