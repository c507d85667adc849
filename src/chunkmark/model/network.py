"""The network between a stack and its server: a model of a cloud, a plain delay, or a user's real bucket."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

from chunkmark.errors import InputError

DEFAULT_LATENCY_MS = 30.0
MOST_LATENCY_MS = 10_000
MIB = 1 << 20
SMALL_OBJECT_BYTES = 128 << 10  # the size of the GET and PUT whose times a model gives
PLAIN = "plain"

NETWORK_VARIABLE = "CHUNKMARK_NETWORK"
_LATENCY = "CHUNKMARK_LATENCY_MS"
_BANDWIDTH = "CHUNKMARK_BANDWIDTH_MBPS"
_URL = "CHUNKMARK_OWN_BUCKET"
_ENDPOINT = "CHUNKMARK_OWN_ENDPOINT"
OPTIONS = {  # by the variable of asv's that stands for each
    NETWORK_VARIABLE: "--network",
    _LATENCY: "--latency-ms",
    _BANDWIDTH: "--bandwidth-mbps",
    _URL: "--s3-url",
    _ENDPOINT: "--s3-endpoint",
}
_FIGURES = re.compile(
    r"rtt=(N),get=(N/N/N),put=(N/N/N),list=(N/N/N),connection=(N/N)(?:,total=(N/N))?(?:,seed=(\d+))?".replace(
        "N", r"\d+(?:\.\d+)?(?:e[+-]\d+)?"
    )
)


class Times(NamedTuple):
    """How long one kind of request takes as its client sees it, in milliseconds."""

    median: float
    p90: float
    p99: float


class Speeds(NamedTuple):
    """In MiB/s."""

    down: float
    up: float


_NO_CAP = Speeds(0, 0)


@dataclass(frozen=True)
class Model:
    """The figures from which the proxy draws its delays."""

    round_trip_ms: float  # a part of every request's time, and the cost of a connection or `100 Continue`
    get: Times
    put: Times
    list: Times
    connection: Speeds  # the cap on each connection
    total: Speeds = _NO_CAP  # the cap on all connections together, or 0 for none
    seed: int = 0

    def __post_init__(self) -> None:
        if not 0 <= self.round_trip_ms <= MOST_LATENCY_MS:
            raise InputError(
                f"the round trip must be from 0 to {MOST_LATENCY_MS} ms, not {self.round_trip_ms:g}."
            )
        for kind, times in (("get", self.get), ("put", self.put), ("list", self.list)):
            if not 0 < times.median <= times.p90 <= times.p99 <= 2 * MOST_LATENCY_MS:
                raise InputError(
                    f"the median, 90th and 99th percentile of {kind} must lie in that order, above 0 and up "
                    f"to {2 * MOST_LATENCY_MS} ms, but they are {_joined(times, ', ')}."
                )
            if times.median < self.round_trip_ms:
                raise InputError(
                    f"the median of {kind}, {times.median:g} ms, includes the round trip, so it cannot be "
                    f"less than {self.round_trip_ms:g} ms."
                )
        for speed in (*self.connection, *filter(None, self.total)):
            if not 0 < speed < math.inf:
                raise InputError(f"a speed must be a number of MiB/s above 0, not {speed:g}.")
        if self.seed < 0:
            raise InputError(f"the seed must be 0 or more, not {self.seed}.")

    @property
    def figures(self) -> str:
        """The whole model as one word, which `from_name` reads."""
        parts = {"rtt": [self.round_trip_ms], "get": self.get, "put": self.put, "list": self.list}
        parts |= {"connection": self.connection, **({"total": self.total} if any(self.total) else {})}
        text = ",".join(f"{name}={_joined(tuple(numbers), '/')}" for name, numbers in parts.items())
        return f"{text},seed={self.seed}" if self.seed else text

    @property
    def name(self) -> str:
        """A built-in model's name. Any other is named by its figures, since its file may change or vanish."""
        return next((name for name, one in MODELS.items() if one.figures == self.figures), self.figures)

    @classmethod
    def from_name(cls, name: str) -> "Model | None":
        if not (found := _FIGURES.fullmatch(name)):
            return MODELS.get(name)
        (round_trip,), get, put, listing, connection, total = (
            [float(number) for number in text.split("/")] if text else [] for text in found.groups()[:6]
        )
        times = (Times(*get), Times(*put), Times(*listing))
        return cls(round_trip, *times, Speeds(*connection), Speeds(*total or _NO_CAP), int(found[7] or 0))

    def changed(self, round_trip_ms: float | None, bandwidth_mbps: float | None) -> "Model":
        """The same server at another distance, or behind a link that all connections share."""
        model = self
        if round_trip_ms is not None:
            more = round_trip_ms - self.round_trip_ms
            get, put, listing = (Times(*(ms + more for ms in one)) for one in (self.get, self.put, self.list))
            model = replace(model, round_trip_ms=abs(round_trip_ms), get=get, put=put, list=listing)
        if bandwidth_mbps is not None:
            speed = bandwidth_mbps * 1e6 / 8 / MIB
            model = replace(model, total=Speeds(speed, speed))
        return model


def _joined(numbers: tuple[float, ...], separator: str) -> str:
    return separator.join(f"{abs(number) if number == 0 else number:g}" for number in numbers)


# Published for S3 from a machine in the bucket's region, except the round trip; docs/network.md has the
# source.
_REGION = Model(1, Times(26, 40, 73), Times(30, 54, 88), Times(24, 29, 46), Speeds(82, 95))
MODELS = {"region": _REGION, "internet": replace(_REGION.changed(50, None), total=Speeds(24, 24))}


@dataclass(frozen=True)
class Network:
    """Without a model this is the network `plain`: the same delay for every request, and one shared cap."""

    latency_ms: float = DEFAULT_LATENCY_MS
    bandwidth_mbps: float | None = None
    url: str | None = None  # the user's own bucket, which is reached directly, without the proxy
    endpoint: str | None = None
    model: Model | None = None  # set by `named`

    def __post_init__(self) -> None:
        if not 0 <= self.latency_ms <= MOST_LATENCY_MS:
            raise InputError(f"the latency must be from 0 to {MOST_LATENCY_MS} ms, not {self.latency_ms:g}.")
        if self.bandwidth_mbps is not None and not 0 < self.bandwidth_mbps < math.inf:
            raise InputError(
                f"the bandwidth must be a number of Mbit/s above 0, not {self.bandwidth_mbps:g}."
            )

    @classmethod
    def named(
        cls, name: str, latency_ms: float | None = None, bandwidth_mbps: float | None = None
    ) -> "Network":
        """The network with this `name`. A latency or bandwidth replaces its round trip or its shared cap."""
        plain = cls(DEFAULT_LATENCY_MS if latency_ms is None else latency_ms, bandwidth_mbps)
        if name == PLAIN:
            return plain
        if not (model := Model.from_name(name)):
            raise InputError(f"{name!r} names no network: the choices are {', '.join(MODELS)} and {PLAIN}.")
        # The figures are rounded as a stored name rounds them, so that the network equals its stored self.
        model = Model.from_name(model.changed(latency_ms, bandwidth_mbps).name) or model
        return cls(model.round_trip_ms, model=model)

    @property
    def name(self) -> str | None:
        """`region`, `internet`, `plain` or a model's figures. A user's own bucket has none."""
        if self.url:
            return None
        return self.model.name if self.model else PLAIN

    def __str__(self) -> str:
        if self.url:
            return f"{self.url} at {self.endpoint or 'AWS'}"
        if self.model:
            return f"network {self.name}"
        cap = f"{self.bandwidth_mbps:g} Mbit/s" if self.bandwidth_mbps else "no bandwidth cap"
        return f"network {PLAIN} ({self.latency_ms:g} ms added round trip, {cap})"

    def shares_local_results_with(self, other: "Network") -> bool:
        """Whether a workload that never touches the server has one curve under both networks.

        `plain` with a latency or bandwidth of the user's, and a user's bucket, keep whole histories of their
        own.
        """
        return all(network.model or network == Network() for network in (self, other))

    @property
    def variables(self) -> dict[str, str]:
        """How this network differs from `Network()`, as asv's environment variables.

        asv puts these into an environment's name and draws a graph for each value, so results under
        different networks never mix. A stored result without any of them is `plain`.
        """
        if self.model:
            return {NETWORK_VARIABLE: self.model.name}
        changed = {}
        if self.latency_ms != DEFAULT_LATENCY_MS:
            changed[_LATENCY] = f"{abs(self.latency_ms):g}"  # abs: -0 and 0 are one setting
        if self.bandwidth_mbps:
            changed[_BANDWIDTH] = f"{self.bandwidth_mbps:g}"
        return changed | {name: text for name, text in ((_URL, self.url), (_ENDPOINT, self.endpoint)) if text}

    @property
    def arguments(self) -> list[str]:
        """The command-line options that select this network."""
        if self == DEFAULT_NETWORK:
            return []
        variables = self.variables or {NETWORK_VARIABLE: PLAIN}
        return [word for name, value in variables.items() for word in (OPTIONS[name], value)]

    @classmethod
    def from_variables(cls, variables: Mapping[str, str]) -> "Network":
        try:
            latency, bandwidth = (
                float(variables[name]) if name in variables else None for name in (_LATENCY, _BANDWIDTH)
            )
        except ValueError as error:
            raise InputError(f"{_LATENCY} and {_BANDWIDTH} must be numbers: {error}") from None
        network = cls.named(variables.get(NETWORK_VARIABLE, PLAIN), latency, bandwidth)
        return replace(network, url=variables.get(_URL), endpoint=variables.get(_ENDPOINT))


DEFAULT_NETWORK = Network.named("region")
