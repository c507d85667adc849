"""A user's own bucket. We work under a new prefix in it, and delete only that."""

import json
import math
import os
import re
import secrets
import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, TypeVar

import chunkmark_guest
from chunkmark.errors import ChunkmarkError, InputError
from chunkmark.system import processes
from chunkmark_guest import refusals

Result = TypeVar("Result")

_SCRIPT = Path(chunkmark_guest.__file__).with_name("own_bucket.py")
_ROUTE = re.compile(r".*_PROXY|AWS_CA_BUNDLE", re.IGNORECASE)
_LOOKUP_SECONDS = 900
_PAUSES = (1, 10, 60)  # seconds before the second, third and fourth attempt
_LONGEST_CAUSE = 500  # characters


def checked_url(url: str) -> str:
    if not (parts := re.fullmatch(r"(?i:s3)://([\w.-]+)((?:/[^/]+)*)/*", url.strip())):
        raise InputError(f"--s3-url {url!r} is not of the form s3://BUCKET/PREFIX.")
    if {".", ".."} & set(parts[2].split("/")) or re.search(r"[*?#\[\]]", parts[2]):
        raise InputError(f"--s3-url {url!r} would not be read as plain text: leave out '..' and *?#[].")
    return f"s3://{parts[1]}{parts[2]}"


def checked_endpoint(endpoint: str) -> str:
    if not re.fullmatch(r"https?://[^/@\s]+/*", endpoint.strip(), re.IGNORECASE):
        raise InputError("--s3-endpoint must be http://HOST:PORT or https://HOST, with no path or password.")
    return endpoint.strip().rstrip("/").lower()


def users_variables(endpoint: str | None, *, anonymous: bool = False) -> dict[str, str]:
    """The environment in which the user's own credentials are found, unless it is `anonymous`."""
    variables = {name: value for name, value in os.environ.items() if not name.startswith("PYTHON")}
    if anonymous:  # botocore refuses a profile that does not exist, even if it needs none
        variables = {name: value for name, value in variables.items() if not name.endswith("_PROFILE")}
        variables["CHUNKMARK_ANONYMOUS"] = "1"
    if endpoint:  # another provider's, so there is no point in asking for an EC2 machine's role
        variables = {"AWS_EC2_METADATA_DISABLED": "true", **variables, "AWS_ENDPOINT_URL": endpoint}
    return variables | {refusals.VARIABLE: "1"}


class RefusedError(ChunkmarkError):
    """A user's bucket refused a workload's requests, which is no fault of the stack's."""

    def __init__(self, cause: str) -> None:
        self.cause = " ".join(cause.split())[:_LONGEST_CAUSE].rstrip(".")
        super().__init__(
            f"your bucket is refusing requests: {self.cause}. That is recorded against no stack. Renew your "
            "credentials or, if it is throttling, wait; then run the command again."
        )


def next_lookup(now: float, expiry: float | None) -> float:
    """When to look credentials up again: after half of the time that they have left, or 15 minutes."""
    return now + min(_LOOKUP_SECONDS, math.inf if expiry is None else (expiry - now) / 2)


class OwnBucket:
    """Our prefix in a user's bucket. Creating this proves that we may write there."""

    def __init__(self, url: str, endpoint: str | None, fixed_python: Path) -> None:
        self.url = f"{url}/chunkmark-{datetime.now(UTC):%Y%m%dT%H%M%SZ}-{secrets.token_hex(4)}"
        self._command = [str(fixed_python), "-P", str(_SCRIPT), self.url]
        self._users = users_variables(endpoint)
        self._lock = threading.Lock()  # workers that count run side by side
        try:
            found = self._do("claim", self._users)
        except RefusedError as error:
            raise InputError(f"cannot write under {url}: {error.cause}.") from None
        self._take_credentials(found)
        self._removal: str = found["removal"]
        self.lacks: str | None = found["lacks"]  # a permission that cleaning up needs
        self.round_trip: float = found["round_trip"]  # in seconds
        route = {name: value for name, value in os.environ.items() if _ROUTE.fullmatch(name)}
        ours = {"CHUNKMARK_S3_URL": self.url, refusals.VARIABLE: "1"}
        self.variables: dict[str, str] = route | found["variables"] | ours  # all but the credentials

    def _do(self, action: str, variables: Mapping[str, str]) -> dict[str, Any]:
        done = processes.run([*self._command, action], env=variables)
        if done.returncode:
            raise RefusedError(done.stderr)
        return dict(json.loads(done.stdout))

    def _take_credentials(self, found: Mapping[str, Any]) -> None:
        self.credentials: dict[str, str] = found["credentials"]
        self._next_lookup = next_lookup(time.time(), found["expiry"])

    def refresh(self, *, force: bool = False) -> None:
        """Look the credentials up again, if that is due. If it fails, the old ones serve while they can."""
        with self._lock, suppress(RefusedError):
            if force or time.time() > self._next_lookup:
                self._take_credentials(self._do("credentials", self._users))

    def check(self, failure: str) -> None:
        """Raise if a workload's failure was the bucket's doing.

        A client may hide the cause, as when an expired token makes a HEAD a bare "400 Bad Request". So we
        also send a request of our own, with the credentials that the workers have.
        """
        if lines := [line for line in failure.splitlines() if refusals.is_refusal(line)]:
            raise RefusedError(lines[0])
        others = {name: value for name, value in self._users.items() if not name.startswith("AWS_")}
        self._do("probe", others | self.variables | self.credentials)

    def remove(self) -> None:
        """Delete all that lies under our prefix, with credentials that are looked up anew.

        A failure is only a warning, since an error would cost the user the command's report.
        """
        try:
            self._do(self._removal, self._users)
        except RefusedError as error:
            _say(f"warning: cannot delete {self.url}/, so do that by hand: {error.cause}.")


@contextmanager
def claimed(url: str, endpoint: str | None, fixed_python: Path) -> Iterator[OwnBucket]:
    """Claim a new prefix in the bucket. It is emptied afterwards."""
    bucket = OwnBucket(url, endpoint, fixed_python)
    if bucket.lacks:
        _say(
            f"warning: what this command writes under {bucket.url}/ will stay, and be billed, since your "
            f"credentials lack {bucket.lacks} or the objects are locked. Delete it yourself, with any "
            "versions, or press Ctrl-C now."
        )
    try:
        yield bucket
    finally:
        bucket.remove()


def patiently(attempt: Callable[[], Result], bucket: OwnBucket | None) -> Result:
    """Repeat an attempt that a bucket refuses, after a pause and with credentials that are looked up anew.

    There is no `bucket` if only a user's dataset lies in one. Its workers look up their own credentials.
    """
    for pause in _PAUSES:
        try:
            return attempt()
        except RefusedError as error:
            _say(f"note: trying again in {pause:g} s, since your bucket refused a request: {error.cause}.")
        time.sleep(pause)
        if bucket:
            bucket.refresh(force=True)
    return attempt()


def _say(text: str) -> None:
    print(text, file=sys.stderr)
