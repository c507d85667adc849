"""Measuring a network with a bare client, which gives the figures of a model."""

import statistics
from collections.abc import Callable, Sequence
from contextlib import closing
from pathlib import Path

from chunkmark.errors import ChunkmarkError
from chunkmark.model.network import MIB, SMALL_OBJECT_BYTES, Model, Network, Speeds, Times
from chunkmark.runner.worker import GuestError, Worker
from chunkmark.runner.worker_environment import start_worker_environment

LARGE_OBJECT_BYTES = 32 * MIB
CONNECTIONS = 4  # and as many large objects

_ROUND_TRIPS = 15
_SHARED_BELOW = 0.7  # connections share a cap if together they reach less than this share of their own speeds
_TIMEOUT_SECONDS = 3600


def measure(network: Network, fixed_python: Path, requests: int, say: Callable[[str], None]) -> Model:
    with (
        start_worker_environment(network, fixed_python) as shared,
        closing(Worker.in_stack(fixed_python, "calibration", shared.for_guest(), shared.scratch)) as worker,
    ):

        def seconds(do: str, **arguments: object) -> list[float]:
            try:
                return list(worker.ask({"do": do, **arguments}, _TIMEOUT_SECONDS)["seconds"])
            except GuestError as error:
                shared.check(str(error))
                raise ChunkmarkError(f"the calibration failed: {error}") from None

        times, connection, total = {}, {}, {}
        for kind in ("put", "get", "list"):
            say(f"timing {kind.upper()}")
            small = seconds("one_by_one", kind=kind, name="small", count=requests, size=SMALL_OBJECT_BYTES)
            times[kind] = times_of(small)
            if kind != "list":
                large = {"kind": kind, "name": "large", "count": CONNECTIONS, "size": LARGE_OBJECT_BYTES}
                connection[kind] = speed(LARGE_OBJECT_BYTES, seconds("one_by_one", **large), small)
                together = speed(CONNECTIONS * LARGE_OBJECT_BYTES, seconds("together", **large), small)
                total[kind] = together if together < _SHARED_BELOW * CONNECTIONS * connection[kind] else 0
        round_trip = _rounded(1000 * min(seconds("round_trips", count=_ROUND_TRIPS), default=0))
    return Model(
        min(round_trip, *(one.median for one in times.values())),
        times["get"],
        times["put"],
        times["list"],
        Speeds(connection["get"], connection["put"]),
        Speeds(total["get"], total["put"]),
    )


def times_of(seconds: Sequence[float]) -> Times:
    percentiles = statistics.quantiles(seconds, n=100, method="inclusive")
    return Times(*(_rounded(1000 * percentiles[share - 1]) for share in (50, 90, 99)))


def speed(size: int, large: Sequence[float], small: Sequence[float]) -> float:
    """The MiB/s of the bytes that a large transfer has more than a small one, which leaves out the wait.

    If the wait varies so much that the large one was no slower, it is the speed of the whole transfer.
    """
    extra_seconds = statistics.median(large) - statistics.median(small)
    if extra_seconds <= 0:
        return _rounded(size / MIB / statistics.median(large))
    return _rounded((size - SMALL_OBJECT_BYTES) / MIB / extra_seconds)


def _rounded(figure: float) -> float:
    return float(f"{figure:.3g}")
