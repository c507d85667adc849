"""Network files, and what a user may give as `--network`."""

import os
import tomllib
from pathlib import Path

from pydantic import BaseModel, ConfigDict, PositiveFloat, ValidationError

from chunkmark.errors import InputError
from chunkmark.model.network import DEFAULT_NETWORK, MODELS, PLAIN, Model, Network, Speeds, Times

_MOST_BYTES = 100_000


class _Table(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class _Request(_Table):
    median_ms: float
    p90_ms: float
    p99_ms: float

    @property
    def times(self) -> Times:
        return Times(self.median_ms, self.p90_ms, self.p99_ms)


class _Transfer(_Request):
    connection_mib_s: PositiveFloat
    total_mib_s: PositiveFloat | None = None


class _File(_Table):
    round_trip_ms: float
    seed: int = 0
    get: _Transfer
    put: _Transfer
    list: _Request


def chosen(
    given: str | os.PathLike[str] | None, latency_ms: float | None = None, bandwidth_mbps: float | None = None
) -> Network:
    """The network for a name or a file. Without either it is the default, or `plain` if a figure is given."""
    if given is None:
        has_figure = latency_ms is not None or bandwidth_mbps is not None
        return Network.named(PLAIN, latency_ms, bandwidth_mbps) if has_figure else DEFAULT_NETWORK
    text = os.fspath(given).strip()
    name = text.lower()
    if name != PLAIN and not Model.from_name(name):
        if not (path := Path(os.path.expanduser(text))).is_file():  # noqa: PTH111
            raise InputError(f"the network {text!r} is none of {', '.join(MODELS)} and {PLAIN}, and no file.")
        name = read(path).name
    return Network.named(name, latency_ms, bandwidth_mbps)


def read(path: Path) -> Model:
    if path.stat().st_size > _MOST_BYTES:
        raise InputError(f"{path} is larger than {_MOST_BYTES // 1000} kB, so it is no network file.")
    try:
        file = _File.model_validate(tomllib.loads(path.read_text(encoding="utf-8-sig").lower()))
        connection = Speeds(file.get.connection_mib_s, file.put.connection_mib_s)
        total = Speeds(file.get.total_mib_s or 0, file.put.total_mib_s or 0)
        return Model(
            file.round_trip_ms, file.get.times, file.put.times, file.list.times, connection, total, file.seed
        )
    except ValidationError as error:
        cause = "; ".join(f"{'.'.join(map(str, one['loc']))}: {one['msg']}" for one in error.errors()[:3])
    except (tomllib.TOMLDecodeError, UnicodeError, InputError) as error:
        cause = str(error).removesuffix(".")
    raise InputError(f"{path} is no network file ({cause}). `chunkmark calibrate --output FILE` writes one.")


def text(model: Model) -> str:
    lines = ["# For `chunkmark --network FILE`. The times of get and put are for objects of 128 KiB."]
    lines += [f"round_trip_ms = {model.round_trip_ms:g}", *([f"seed = {model.seed}"] if model.seed else [])]
    speeds = {
        "get": {"connection_mib_s": model.connection.down, "total_mib_s": model.total.down},
        "put": {"connection_mib_s": model.connection.up, "total_mib_s": model.total.up},
        "list": {},
    }
    for kind, more in speeds.items():
        figures = {f"{name}_ms": ms for name, ms in getattr(model, kind)._asdict().items()} | more
        lines += ["", f"[{kind}]", *(f"{name} = {value:g}" for name, value in figures.items() if value)]
    return "\n".join(lines) + "\n"
