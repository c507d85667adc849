"""The URLs of users' stores, as people type them."""

import os
import re

from chunkmark.errors import InputError
from chunkmark_guest.clouds import CLIENTS

_SCHEMES = {"gcs": "gs", "abfs": "az", "abfss": "az"}
_AZURE_HOST = re.compile(r"[^@/]+@[^./]+\.(blob|dfs)\.core\.windows\.net(/.*)?")
_AZURE_ACCOUNT = ("AZURE_STORAGE_ACCOUNT_NAME", "AZURE_STORAGE_CONNECTION_STRING", "FSSPEC_AZ")


def scheme(url: str) -> str:
    """The scheme in one spelling: `gs` for GCS://, say, and `az` for abfs://. It is empty for a path."""
    typed, is_url, _ = url.strip().lower().partition("://")
    return _SCHEMES.get(typed, typed) if is_url else ""


def is_http(url: str) -> bool:
    return scheme(url) in ("http", "https")


def client(url: str) -> tuple[str, ...]:
    """The packages that a stack needs for this URL, and may lack."""
    if is_http(url):
        return ("aiohttp", "requests")
    return (CLIENTS[scheme(url)],) if scheme(url) in CLIENTS else ()


def checked(url: str, option: str) -> str:
    """The URL with its scheme in one spelling, and no slash at its end."""
    kind, rest = scheme(url), url.strip().partition("://")[2].rstrip("/")
    if client(url) and not rest.partition("/")[0]:
        raise InputError(f"{option} {url} names no {'host' if is_http(url) else 'bucket or container'}.")
    if client(url) and (mark := re.search(r"[?#]", rest)):
        shown = f"{kind}://{rest[: mark.end()]}..."  # what follows is often a signature
        raise InputError(
            f"{option} {shown} cannot be used, since Zarr adds each key to the end of an address: "
            f"leave out the {mark[0]} and what follows it."
        )
    if (
        kind == "az"
        and not _AZURE_HOST.fullmatch(rest)
        and not any(n.startswith(_AZURE_ACCOUNT) for n in os.environ)
    ):
        raise InputError(
            f"{option} {url} names no storage account: set AZURE_STORAGE_ACCOUNT_NAME, or write "
            "az://CONTAINER@ACCOUNT.dfs.core.windows.net/PATH."
        )
    return f"{kind}://{rest}"


def refuse_http(url: str, option: str) -> None:
    if is_http(url):
        raise InputError(
            f"{option} {url} cannot be written to, since HTTP is read-only: name a bucket to write in. "
            "To read from that address, use --dataset, or a sweep's --like."
        )
