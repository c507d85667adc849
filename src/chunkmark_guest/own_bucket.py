"""What the host does in a user's bucket. It runs in the fixed snapshot, which has botocore.

Its arguments are the URL of our prefix and the name of an action. It prints the action's answer as JSON.
"""

import json
import os
import re
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import botocore.config
import botocore.session
from botocore.exceptions import BotoCoreError, ClientError

Answer = dict[str, Any]

_THREADS = 10
_NOT_ALLOWED = (400, 403, 405, 501)  # a policy or an object lock forbids it, or the server cannot do it
_NO_CREDENTIALS = (
    "no credentials were found: set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE."
)


class Prefix:
    """Each public method is an action."""

    def __init__(self, url: str, attempts: int) -> None:
        self._bucket, _, self._prefix = f"{url}/".removeprefix("s3://").partition("/")
        self._marker = {"Bucket": self._bucket, "Key": f"{self._prefix}.claimed"}
        self._session = botocore.session.Session()
        if not self._session.get_credentials():
            sys.exit(_NO_CREDENTIALS)
        retries = {"total_max_attempts": attempts, "mode": "standard"}
        self._config = botocore.config.Config(connect_timeout=10, retries=retries)
        self._connect(os.environ.get("AWS_REGION") or self._session.get_config_variable("region"))

    def _connect(self, region: str | None) -> None:
        self._client = self._session.create_client("s3", region or "us-east-1", config=self._config)

    def credentials(self) -> Answer:
        """The credentials as environment variables, and when they expire, if their source says so."""
        found = self._session.get_credentials()
        frozen, expiry = found.get_frozen_credentials(), getattr(found, "_expiry_time", None)
        variables = {
            "AWS_ACCESS_KEY_ID": frozen.access_key,
            "AWS_SECRET_ACCESS_KEY": frozen.secret_key,
            "AWS_SESSION_TOKEN": frozen.token,
        }
        return {"credentials": _without_empty(variables), "expiry": expiry and expiry.timestamp()}

    def claim(self) -> Answer:
        """Prove that we may list and write under the prefix, and say how workers reach it."""
        self._connect(self._region())
        self.probe()
        start = time.perf_counter()
        self.probe()  # the connection is open by now
        round_trip = time.perf_counter() - start
        version = self._client.put_object(**self._marker, Body=b"").get("VersionId")
        region, endpoint = self._client.meta.region_name, self._client.meta.endpoint_url
        variables = {
            "AWS_REGION": region,
            "AWS_DEFAULT_REGION": region,
            "AWS_ENDPOINT_URL": endpoint,
            "AWS_ALLOW_HTTP": "true" if endpoint.startswith("http:") else None,
            "CHUNKMARK_S3_DIRECT": endpoint,
        }
        found = {"variables": _without_empty(variables), "round_trip": round_trip}
        return found | self.credentials() | self._how_to_remove(version)

    def _region(self) -> str:
        """The region that the bucket accepts in a signature.

        A bucket answers a wrong region with its own, and botocore then signs the request again. obstore and
        tensorstore do not, so they have to be told.
        """
        signatures = []
        self._client.meta.events.register(
            "before-send.s3", lambda request, **_: signatures.append(request.headers["Authorization"])
        )
        self.probe()
        scope = re.search(r"/\d{8}/([^/]+)/\w+/aws4_request", str(signatures[-1]))
        return str(scope[1] if scope else self._client.meta.region_name)

    def _how_to_remove(self, version: str | None) -> Answer:
        """The action that cleans up best, and any permission that it lacks. Both are tried on the marker.

        A bucket whose versioning is suspended gives the marker no version, but still makes a delete marker.
        """
        if not self._is_allowed("delete_object", **self._marker):
            return {"removal": "remove", "lacks": "s3:DeleteObject"}
        place = {"Bucket": self._bucket, "Prefix": self._prefix}
        if not self._is_allowed("list_object_versions", **place):
            return {"removal": "remove", "lacks": version and "s3:ListBucketVersions"}
        if not (markers := self._client.list_object_versions(**place).get("DeleteMarkers")):
            return {"removal": "remove", "lacks": None}
        if not self._is_allowed(
            "delete_object", **self._marker, VersionId=version or markers[0]["VersionId"]
        ):
            return {"removal": "remove", "lacks": "s3:DeleteObjectVersion"}
        return {"removal": "remove_versions", "lacks": None}

    def _is_allowed(self, operation: str, **arguments: Any) -> bool:
        try:
            getattr(self._client, operation)(**arguments)
        except ClientError as error:
            if error.response["ResponseMetadata"]["HTTPStatusCode"] not in _NOT_ALLOWED:
                raise
            return False
        return True

    def probe(self) -> Answer:
        """Send one request, which fails if the bucket does not serve these credentials at the moment."""
        self._client.list_objects_v2(Bucket=self._bucket, Prefix=self._prefix, MaxKeys=1)
        return {}

    def remove(self) -> Answer:
        """Delete our objects. In a versioned bucket that only hides them, behind delete markers."""
        self._delete_listed("list_objects_v2", ["Contents"])
        return {}

    def remove_versions(self) -> Answer:
        """Delete every version of our objects, and every delete marker."""
        self._delete_listed("list_object_versions", ["Versions", "DeleteMarkers"])
        return {}

    def _delete_listed(self, listing: str, fields: list[str]) -> None:
        """Each listing starts anew, since a server may not find its place again after a deleted version."""

        def delete(entry: dict[str, Any]) -> None:
            name = {field: entry[field] for field in ("Key", "VersionId") if field in entry}
            self._client.delete_object(Bucket=self._bucket, **name)

        earlier = None
        with ThreadPoolExecutor(_THREADS) as pool:
            while True:
                page = getattr(self._client, listing)(Bucket=self._bucket, Prefix=self._prefix)
                if (entries := [entry for field in fields for entry in page.get(field, ())]) == earlier:
                    sys.exit("the bucket still lists objects that it has said it deleted.")
                list(pool.map(delete, earlier := entries))
                if not page["IsTruncated"]:
                    return


def _without_empty(variables: dict[str, str | None]) -> dict[str, str]:
    return {name: value for name, value in variables.items() if value}


if __name__ == "__main__":
    url, action = sys.argv[1:]
    try:
        # Cleaning up waits out throttling, since what it leaves behind costs the user money.
        print(json.dumps(getattr(Prefix(url, attempts=8 if "remove" in action else 3), action)()))
    except (BotoCoreError, ClientError, ValueError, RuntimeError) as error:
        sys.exit(str(error))
