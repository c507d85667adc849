"""Inspecting the user's own array (--like), whose shape, type and values the sweep then imitates."""

import json
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from chunkmark.errors import InputError
from chunkmark.render.units import human
from chunkmark.runner import dataset
from chunkmark.runner.worker_environment import import_variables, safe_path
from chunkmark.storage import own_bucket
from chunkmark.sweep.arrays import Array, dtype_of
from chunkmark.sweep.codecs import DEFAULT_CODEC, codec_of
from chunkmark.sweep.layouts import ChunkLayout
from chunkmark.system import processes

_GUEST = "chunkmark_guest.sweep.like"


@dataclass(frozen=True)
class UserArray:
    array: Array
    layout: ChunkLayout  # how it is stored at present
    sample: Path
    notes: list[str]


def located(given: str | Path) -> str | Path:
    return dataset.located(given, "--like")


def inspect(
    location: str | Path, endpoint: str | None, python: Path, scratch: Path, anonymous: bool = False
) -> UserArray:
    sample = scratch / "sample.npy"
    variables = own_bucket.users_variables(endpoint, anonymous=anonymous) | import_variables(python)
    command: list[str | Path] = [python, *safe_path(python), "-W", "ignore", "-m", _GUEST, location, sample]
    done = processes.run(command, env=variables)
    if done.returncode:
        printed = done.stderr.strip() or f"the reader ended with status {done.returncode}"
        cause = dataset.cause_of_failure(printed, location, anonymous)
        raise InputError(f"--like {location} cannot be used: {cause}")
    found = json.loads(done.stdout)
    array = Array(
        tuple(found["shape"]),
        dtype_of(found["dtype"]),
        found["names"],
        found["fill_value"],
        found["text_bytes"],
    )
    public = re.sub(r"(?<=://)[^/]*@", "", str(location))  # reports are shared, so drop any password
    name = f"{public}/{found['path']}".rstrip("/")
    if found["sampled_bytes"] == array.nbytes:
        notes = [f"The values come from {name}."]
    else:
        part, whole = human(found["sampled_bytes"], "bytes"), human(array.nbytes, "bytes")
        notes = [f"The values are a sample of {name}, {part} of {whole}, so stored sizes are estimates."]
    if found["empty_share"] > 0.5:
        share = f"{found['empty_share']:.0%}"
        notes.append(f"{share} of the values are the fill value, and a chunk of only that is not stored.")
    codec = _nearest(found["codecs"])
    if len(found["codecs"]) > 1 or not codec:
        own = " and ".join(found["codecs"])
        notes.append(f"Its {own} cannot be swept, so {codec or DEFAULT_CODEC} stands in for that.")
    shards = tuple(found["shards"]) if found["shards"] else None
    return UserArray(
        array, ChunkLayout(tuple(found["chunks"]), shards, codec or DEFAULT_CODEC), sample, notes
    )


def _nearest(steps: list[str]) -> str | None:
    """The last of an array's filters and compressors that a sweep supports, if any."""
    for step in reversed(steps or ["none"]):
        with suppress(InputError):
            return codec_of(step)
    return None
