"""Makes three buckets on our own server, and prints credentials for two, which may list only the first.

It runs in the fixed snapshot, which has botocore. Every bucket can be read without signing. The third is
the web server, to which the host uploads without signing as well.
"""

import json
import sys
from typing import Any

import botocore.exceptions
import botocore.session

_WEEK = 7 * 24 * 3600


def _policy(listed: str, unlisted: str, actions: list[str], **principal: Any) -> str:
    objects = [f"arn:aws:s3:::{bucket}/*" for bucket in (listed, unlisted) if bucket]
    grants = [(actions, objects), *([(["s3:ListBucket"], [f"arn:aws:s3:::{listed}"])] if listed else [])]
    statements = [{"Effect": "Allow", "Action": may, "Resource": on, **principal} for may, on in grants]
    return json.dumps({"Version": "2012-10-17", "Statement": statements})


def main(listed: str, unlisted: str, web: str) -> None:
    session = botocore.session.Session()
    s3 = session.create_client("s3")
    for bucket, pair in ((listed, (listed, "")), (unlisted, ("", unlisted))):
        s3.create_bucket(Bucket=bucket)
        s3.put_bucket_policy(Bucket=bucket, Policy=_policy(*pair, ["s3:GetObject"], Principal="*"))
    s3.create_bucket(Bucket=web)
    s3.put_bucket_policy(Bucket=web, Policy=_policy("", web, ["s3:GetObject", "s3:PutObject"], Principal="*"))
    granted = session.create_client("sts").assume_role(
        RoleArn="arn:minio:iam:::role/unused",
        RoleSessionName="conformance",
        DurationSeconds=_WEEK,
        Policy=_policy(listed, unlisted, ["s3:GetObject", "s3:PutObject", "s3:DeleteObject"]),
    )["Credentials"]
    variables = {
        "AWS_ACCESS_KEY_ID": granted["AccessKeyId"],
        "AWS_SECRET_ACCESS_KEY": granted["SecretAccessKey"],
        "AWS_SESSION_TOKEN": granted["SessionToken"],
    }
    s3 = session.create_client("s3", **{name.lower(): value for name, value in variables.items()})
    s3.list_objects_v2(Bucket=listed)
    try:
        s3.list_objects_v2(Bucket=unlisted)
    except botocore.exceptions.ClientError:
        print(json.dumps(variables))
    else:
        sys.exit("the server allows listing the bucket whose policy denies it")


if __name__ == "__main__":
    try:
        main(*sys.argv[1:])
    except (botocore.exceptions.BotoCoreError, botocore.exceptions.ClientError) as error:
        sys.exit(str(error))
