"""From the proxy's log to S3 requests, with keys that are the same from one run to the next."""

import html
import posixpath
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import PurePosixPath
from typing import Any
from urllib.parse import parse_qs, unquote

# A UUID or a long hexadecimal token, one of icechunk's ids, or a name from `tempfile`.
_RANDOM = re.compile(
    r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|(?=\d*[a-f])[0-9a-f]{16,}|\b(?=\d*[A-Z])[0-9A-Z]{20}\b"
    r"|\btmp[a-z0-9_]{8}\b"
)
_GCS_OBJECT = re.compile(r"(/download|(?P<upload>/upload))?/storage/v1/b/(?P<bucket>[^/]+)/o/?(?P<name>.*)")


@dataclass(frozen=True)
class Request:
    method: str  # HTTP's, or LIST (a GET), or BULK-DELETE or GCS's UPLOAD (a POST)
    key: str  # for LIST the prefix, and for BULK-DELETE the folder that holds all its keys
    range: str | None = None
    status: int | None = 200  # None if no answer came
    start: float = 0  # in seconds after the first request's start
    end: float = 0
    deleted: tuple[str, ...] = ()  # the keys of a BULK-DELETE


def from_log(log: Sequence[Mapping[str, Any]], root: str, nodes: Collection[str]) -> list[Request]:
    """The requests in the order of their starts.

    `root` is the s3:// URL under which a run works, and `nodes` are the folders below it that hold an array
    or a group. If the requests touch one store, keys are relative to it, and "." is the store itself.
    Otherwise they are relative to `root`. Whatever still looks random in a key becomes "<id>".
    """
    if not log:
        return []
    first = min(entry["start"] for entry in log)
    last = max(entry["end"] or entry["start"] for entry in log)
    requests = sorted((_parse(entry, first, last) for entry in log), key=lambda request: request.start)
    root = root.removeprefix("s3:/")
    folders = {posixpath.join(root, node).rstrip("/") for node in nodes}
    stores = {_store_of(request.key, folders) for request in requests} - {None}
    base = (stores.pop() if len(stores) == 1 else None) or root

    def relative(path: str) -> str:
        return _RANDOM.sub("<id>", posixpath.relpath(path, base)) + "/" * path.endswith("/")

    return [replace(r, key=relative(r.key), deleted=tuple(map(relative, r.deleted))) for r in requests]


def _store_of(path: str, nodes: Collection[str]) -> str | None:
    """The outermost array or group that holds this path."""
    folders = [*reversed(PurePosixPath(path).parents), PurePosixPath(path)]
    return next((str(folder) for folder in folders if str(folder) in nodes), None)


def _parse(entry: Mapping[str, Any], first: float, last: float) -> Request:
    """A request whose key is still "/BUCKET/KEY". One that was never answered whole lasts until `last`."""
    path, _, query = entry["target"].partition("?")
    method, key, fields = entry["method"], unquote(path), parse_qs(query, keep_blank_values=True)
    deleted: list[str] = []
    if gcs := _GCS_OBJECT.fullmatch(key):  # an upload names its object in the query or in its body
        uploaded = re.search(r'"name": ?"(.*?)"', entry["body"])
        name = gcs["name"] or fields.get("name", [uploaded[1] if uploaded else ""])[0]
        method, key = "UPLOAD" if gcs["upload"] else method, f"/{gcs['bucket']}/{name}"
    if fields.get("comp") == ["list"] or (
        method == "GET"
        and "/" not in key.strip("/")
        and (not fields or {"list-type", "prefix"} & set(fields))
    ):  # Azure's path is /ACCOUNT/CONTAINER
        method, key = "LIST", f"{key.rstrip('/')}/{fields.get('prefix', [''])[0]}"
    elif method == "POST" and "delete" in fields:
        names = re.findall(r"<Key>(.*?)</Key>", entry["body"].encode("latin-1").decode(), re.DOTALL)
        deleted = sorted(f"{key.rstrip('/')}/{html.unescape(name)}" for name in names)
        method, key = "BULK-DELETE", posixpath.commonpath([*map(posixpath.dirname, deleted)] or [key]) + "/"
    start, end = entry["start"] - first, (entry["end"] or last) - first
    return Request(method, key, entry["range"], entry["status"], start, end, tuple(deleted))
