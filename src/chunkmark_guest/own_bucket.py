"""Claims or removes our prefix in a user's bucket. It runs in the fixed snapshot, which has botocore."""

import json
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import botocore.config
import botocore.exceptions
import botocore.session


def claim(client: Any, credentials: Any, bucket: str, prefix: str) -> None:
    """Prove that we may list and write under the prefix, and print the variables that give workers access."""
    client.list_objects_v2(Bucket=bucket, Prefix=prefix, MaxKeys=1)
    client.put_object(Bucket=bucket, Key=f"{prefix}.claimed", Body=b"")
    frozen, endpoint = credentials.get_frozen_credentials(), client.meta.endpoint_url
    variables = {
        "AWS_ACCESS_KEY_ID": frozen.access_key,
        "AWS_SECRET_ACCESS_KEY": frozen.secret_key,
        "AWS_SESSION_TOKEN": frozen.token,
        "AWS_REGION": client.meta.region_name,
        "AWS_DEFAULT_REGION": client.meta.region_name,
        "AWS_ENDPOINT_URL": endpoint,
        "AWS_ALLOW_HTTP": "true" if endpoint.startswith("http:") else None,
        "CHUNKMARK_S3_DIRECT": endpoint,
    }
    print(json.dumps({name: value for name, value in variables.items() if value}))


def remove(client: Any, bucket: str, prefix: str) -> None:
    with ThreadPoolExecutor(10) as pool:
        for page in client.get_paginator("list_objects_v2").paginate(Bucket=bucket, Prefix=prefix):
            keys = [entry["Key"] for entry in page.get("Contents", ())]
            list(pool.map(lambda key: client.delete_object(Bucket=bucket, Key=key), keys))


def main(url: str, action: str) -> None:
    bucket, _, prefix = f"{url}/".removeprefix("s3://").partition("/")
    session = botocore.session.Session()
    if not (credentials := session.get_credentials()):
        sys.exit(
            "no credentials were found: set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE."
        )
    region = os.environ.get("AWS_REGION") or session.get_config_variable("region") or "us-east-1"
    config = botocore.config.Config(connect_timeout=10, retries={"max_attempts": 2})
    client = session.create_client("s3", region_name=region, config=config)
    if action == "claim":
        claim(client, credentials, bucket, prefix)
    else:
        remove(client, bucket, prefix)


if __name__ == "__main__":
    try:
        main(*sys.argv[1:])
    except (botocore.exceptions.BotoCoreError, botocore.exceptions.ClientError, ValueError) as error:
        sys.exit(str(error))
