"""Uploading, checking and removing objects on S3. This goes around the proxy, and is not delayed
or counted.
"""

import base64
import hashlib
import json
import os
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path
from typing import Any

THREADS = 4


def split(url: str) -> tuple[str, str]:
    """The bucket and the key of an s3:// URL."""
    name, _, key = url.removeprefix("s3://").partition("/")
    return name, key


def direct_endpoint() -> str:
    return os.environ["CHUNKMARK_S3_DIRECT"]


@cache
def _client() -> Any:
    import botocore.session  # imported late, so that only workloads on S3 pay for it

    client = botocore.session.Session().create_client("s3", endpoint_url=direct_endpoint())
    client.meta.events.register("before-sign.s3.DeleteObjects", _add_md5)
    return client


def _add_md5(request: Any, **_: object) -> None:
    """Newer botocore sends another checksum with a bulk delete, which MinIO does not accept."""
    del request.headers["Content-MD5"]
    request.headers["Content-MD5"] = base64.b64encode(hashlib.md5(request.body).digest()).decode()


def upload(files: Mapping[str, Path], url: str) -> None:
    client, (name, prefix) = _client(), split(url)

    def put(key: str) -> None:
        client.put_object(Bucket=name, Key=f"{prefix}/{key}", Body=files[key].read_bytes())

    with ThreadPoolExecutor(THREADS) as pool:
        list(pool.map(put, files))


@cache
def allow_unsigned() -> None:
    """Let the clients of HTTP and GCS, which cannot sign for S3, use their two prefixes of our own server."""
    name, root = split(os.environ["CHUNKMARK_S3_URL"])
    arn = f"arn:aws:s3:::{name}"
    grants: list[dict[str, Any]] = [
        {"Action": "s3:GetObject", "Resource": f"{arn}/{root}/http/*"},
        {"Action": ["s3:GetObject", "s3:PutObject", "s3:DeleteObject"], "Resource": f"{arn}/{root}/gcs/*"},
        {
            "Action": "s3:ListBucket",
            "Resource": arn,
            "Condition": {"StringLike": {"s3:prefix": f"{root}/gcs/*"}},
        },
    ]
    statements = [{"Effect": "Allow", "Principal": "*", **grant} for grant in grants]
    _client().put_bucket_policy(
        Bucket=name, Policy=json.dumps({"Version": "2012-10-17", "Statement": statements})
    )


def read(url: str) -> bytes | None:
    name, key = split(url)
    try:
        return bytes(_client().get_object(Bucket=name, Key=key)["Body"].read())
    except _client().exceptions.NoSuchKey:
        return None


def sizes(url: str) -> dict[str, int]:
    name, prefix = split(f"{url}/")
    pages = _client().get_paginator("list_objects_v2").paginate(Bucket=name, Prefix=prefix)
    return {
        one["Key"].removeprefix(prefix): one["Size"] for page in pages for one in page.get("Contents", ())
    }


def remove(url: str) -> None:
    name, prefix = split(f"{url}/")
    for page in _client().get_paginator("list_objects_v2").paginate(Bucket=name, Prefix=prefix):
        if keys := [{"Key": entry["Key"]} for entry in page.get("Contents", ())]:
            _client().delete_objects(Bucket=name, Delete={"Objects": keys, "Quiet": True})
