"""How long a request takes under a network's model.

The time is drawn from the model's seed and from what the request asks for, and from nothing else. So each
stack and each sample meets the same delay for the same chunk, in whatever order it asks.
"""

import hashlib
import math
import re
from statistics import NormalDist
from typing import Literal
from urllib.parse import parse_qsl, unquote

from chunkmark.model.network import MIB, SMALL_OBJECT_BYTES, Model, Times

Kind = Literal["get", "put", "list"]

_NORMAL = NormalDist()
_Z90, _Z99, _Z999 = map(_NORMAL.inv_cdf, (0.9, 0.99, 0.999))

_METADATA = {"zarr.json", ".zarray", ".zattrs", ".zgroup", ".zmetadata"}
_COORDINATES = re.compile(r"(c\.)?\d{1,7}(\.\d{1,7})*")
# A name that a person chose, such as `wind_speed`, `t2m` or `var-012`, as against a uuid or a temporary name.
_CHOSEN_NAME = re.compile(r"(?!tmp|chunkmark-|[0-9a-f]{6,}(\.|$))[a-z_.-]*\d{0,5}[a-z_.]*", re.IGNORECASE)
_FIRST_BYTE = re.compile(r"bytes=(-?\d+)")


def kind_of(method: str, path: str, query: dict[str, str]) -> Kind:
    if method not in ("GET", "HEAD"):
        return "put"
    is_listing = (
        not query.keys().isdisjoint(("list-type", "prefix", "delimiter"))
        or query.get("comp") == "list"  # Azure
        or path.endswith("/o")  # GCS
    )
    return "list" if is_listing else "get"


def subject(key: str) -> list[str]:
    """The parts of a key that are the same in every sample and in both Zarr formats.

    All up to the last random name is dropped, and so are the names of metadata and trailing zeros.
    `bucket/3f2a9c1e/wind/c/4/0` and `bucket/77b0d5aa/wind/4.0` both give `wind` and `4`.
    """
    parts: list[str] = []
    for name in key.split("/"):
        if _COORDINATES.fullmatch(name):
            parts += name.removeprefix("c.").split(".")
        elif not _CHOSEN_NAME.fullmatch(name):
            parts = []
        elif name and name != "c" and name not in _METADATA:
            parts.append(name)
    while parts and parts[-1] == "0":
        parts.pop()
    return parts


def quantile(times: Times, share: float) -> float:
    """The milliseconds within which this share of the requests end.

    The distribution is log-normal through the median and the 90th percentile. Above that a second
    log-normal passes through the 99th percentile, and ends at the 99.9th.
    """
    z = min(_NORMAL.inv_cdf(share), _Z999)
    if z <= _Z90:
        return times.median * math.pow(times.p90 / times.median, z / _Z90)
    return times.p90 * math.pow(times.p99 / times.p90, (z - _Z90) / (_Z99 - _Z90))


def wait_seconds(model: Model, method: str, target: str, byte_range: str = "") -> float:
    """The time from a request's last byte to its answer's first.

    A request with nothing to tell it apart takes the median: a store's root metadata, the first chunk of
    an array at the root, or a key that is all random. A workload of one such request is then typical.
    """
    path, _, query_text = target.partition("?")
    query = dict(parse_qsl(query_text, keep_blank_values=True)) if query_text else {}
    kind = kind_of(method, path, query)
    key = query.get("prefix", "") if kind == "list" else query.get("name") or unquote(path)  # `name`: GCS
    first_byte = _FIRST_BYTE.match(byte_range)
    parts = subject(key)
    parts += [f"byte {first_byte[1]}"] if first_byte and int(first_byte[1]) else []
    parts += [f"part {query['partNumber']}"] if "partNumber" in query else []
    share = 0.5
    if parts:
        text = "/".join((str(model.seed), "HEAD" if method == "HEAD" else kind, *parts))
        share = (int.from_bytes(hashlib.blake2b(text.encode(), digest_size=6).digest()) + 0.5) / (1 << 48)
    # The model's times include moving a small object, which the proxy charges by the byte.
    speed = {"get": model.connection.down, "put": model.connection.up, "list": math.inf}[kind]
    moving = SMALL_OBJECT_BYTES / (speed * MIB)
    return max(quantile(getattr(model, kind), share) / 1000 - moving, model.round_trip_ms / 1000)
