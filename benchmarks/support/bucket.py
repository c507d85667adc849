"""Housekeeping on S3. It goes around the link, so it is neither delayed nor counted."""

import os
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path
from typing import Any

THREADS = 4


def root() -> tuple[str, str]:
    """The bucket, and the prefix that is ours to write under."""
    name, _, prefix = os.environ["CHUNKMARK_S3_URL"].removeprefix("s3://").partition("/")
    return name, prefix


@cache
def _client() -> Any:
    import botocore.session  # only S3 workloads pay for it

    return botocore.session.Session().create_client("s3", endpoint_url=os.environ["CHUNKMARK_S3_DIRECT"])


def upload(folder: Path, prefix: str) -> None:
    client, name = _client(), root()[0]

    def put(path: Path) -> None:
        client.put_object(Bucket=name, Key=f"{prefix}/{path.relative_to(folder)}", Body=path.read_bytes())

    with ThreadPoolExecutor(THREADS) as pool:
        list(pool.map(put, (path for path in folder.rglob("*") if path.is_file())))


def read(key: str) -> bytes | None:
    try:
        return bytes(_client().get_object(Bucket=root()[0], Key=key)["Body"].read())
    except _client().exceptions.NoSuchKey:
        return None


def keys(prefix: str) -> list[str]:
    pages = _client().get_paginator("list_objects_v2").paginate(Bucket=root()[0], Prefix=f"{prefix}/")
    return [entry["Key"] for page in pages for entry in page.get("Contents", ())]


def remove(prefix: str) -> None:
    # One by one: newer botocore signs a bulk delete with a checksum that MinIO does not accept.
    with ThreadPoolExecutor(THREADS) as pool:
        list(pool.map(lambda key: _client().delete_object(Bucket=root()[0], Key=key), keys(prefix)))
