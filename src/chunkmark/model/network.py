"""The network between a stack and its S3 bucket: a delay and a bandwidth, or a user's real bucket."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

from chunkmark.errors import InputError

DEFAULT_LATENCY_MS = 30.0
MOST_LATENCY_MS = 10_000

_LATENCY = "CHUNKMARK_LATENCY_MS"
_BANDWIDTH = "CHUNKMARK_BANDWIDTH_MBPS"
_URL = "CHUNKMARK_OWN_BUCKET"
_ENDPOINT = "CHUNKMARK_OWN_ENDPOINT"


@dataclass(frozen=True)
class Network:
    latency_ms: float = DEFAULT_LATENCY_MS
    bandwidth_mbps: float | None = None
    url: str | None = None  # the user's own bucket, which is reached directly, without the proxy
    endpoint: str | None = None

    def __post_init__(self) -> None:
        if not 0 <= self.latency_ms <= MOST_LATENCY_MS:
            raise InputError(f"the latency must be from 0 to {MOST_LATENCY_MS} ms, not {self.latency_ms:g}.")
        if self.bandwidth_mbps is not None and not 0 < self.bandwidth_mbps < math.inf:
            raise InputError(
                f"the bandwidth must be a number of Mbit/s above 0, not {self.bandwidth_mbps:g}."
            )

    def __str__(self) -> str:
        if self.url:
            return f"{self.url} at {self.endpoint or 'AWS'}"
        cap = f"{self.bandwidth_mbps:g} Mbit/s" if self.bandwidth_mbps else "no bandwidth cap"
        return f"{self.latency_ms:g} ms added round trip, {cap}"

    @property
    def variables(self) -> dict[str, str]:
        """The settings that differ from the defaults, as asv's environment variables.

        asv puts these into an environment's name and draws a graph for each value, so results under
        different networks never mix.
        """
        changed = {}
        if self.latency_ms != DEFAULT_LATENCY_MS:
            changed[_LATENCY] = f"{abs(self.latency_ms):g}"  # abs: -0 and 0 are one setting
        if self.bandwidth_mbps:
            changed[_BANDWIDTH] = f"{self.bandwidth_mbps:g}"
        return changed | {name: text for name, text in ((_URL, self.url), (_ENDPOINT, self.endpoint)) if text}

    @property
    def arguments(self) -> list[str]:
        """The command-line options that select this network."""
        names = {
            _LATENCY: "--latency-ms",
            _BANDWIDTH: "--bandwidth-mbps",
            _URL: "--s3-url",
            _ENDPOINT: "--s3-endpoint",
        }
        return [word for name, value in self.variables.items() for word in (names[name], value)]

    @classmethod
    def from_variables(cls, variables: Mapping[str, str]) -> "Network":
        try:
            bandwidth = float(variables[_BANDWIDTH]) if _BANDWIDTH in variables else None
            latency = float(variables.get(_LATENCY, DEFAULT_LATENCY_MS))
            return cls(latency, bandwidth, variables.get(_URL), variables.get(_ENDPOINT))
        except ValueError as error:
            raise InputError(f"{_LATENCY} and {_BANDWIDTH} must be numbers: {error}") from None
