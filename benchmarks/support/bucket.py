"""Housekeeping on S3. It goes around the link, so it is neither delayed nor counted."""

import base64
import hashlib
import os
from collections.abc import Mapping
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
    import botocore.session  # only S3 workloads_of pay for it

    client = botocore.session.Session().create_client("s3", endpoint_url=os.environ["CHUNKMARK_S3_DIRECT"])
    client.meta.events.register("before-sign.s3.DeleteObjects", _add_md5)
    return client


def _add_md5(request: Any, **_: object) -> None:
    """Newer botocore sends another checksum with a bulk delete, which MinIO does not accept."""
    del request.headers["Content-MD5"]
    request.headers["Content-MD5"] = base64.b64encode(hashlib.md5(request.body).digest()).decode()


def upload(files: Mapping[str, Path], prefix: str) -> None:
    client, name = _client(), root()[0]

    def put(key: str) -> None:
        client.put_object(Bucket=name, Key=f"{prefix}/{key}", Body=files[key].read_bytes())

    with ThreadPoolExecutor(THREADS) as pool:
        list(pool.map(put, files))


def read(key: str) -> bytes | None:
    try:
        return bytes(_client().get_object(Bucket=root()[0], Key=key)["Body"].read())
    except _client().exceptions.NoSuchKey:
        return None


def remove(prefix: str) -> None:
    client, name = _client(), root()[0]
    for page in client.get_paginator("list_objects_v2").paginate(Bucket=name, Prefix=f"{prefix}/"):
        if keys := [{"Key": entry["Key"]} for entry in page.get("Contents", ())]:
            client.delete_objects(Bucket=name, Delete={"Objects": keys, "Quiet": True})
