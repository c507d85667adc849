"""A user's own bucket. We work under a new prefix in it, and delete only that."""

import json
import os
import re
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path

import chunkmark_guest
from chunkmark.errors import ChunkmarkError, InputError
from chunkmark.system import processes

_SCRIPT = Path(chunkmark_guest.__file__).with_name("own_bucket.py")
_ROUTE = re.compile(r".*_PROXY|AWS_CA_BUNDLE", re.IGNORECASE)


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
    if endpoint:  # this is not AWS, so there is no point in asking for an EC2 machine's role
        variables = {"AWS_EC2_METADATA_DISABLED": "true", **variables, "AWS_ENDPOINT_URL": endpoint}
    return variables


@contextmanager
def claimed(url: str, endpoint: str | None, fixed_python: Path) -> Iterator[dict[str, str]]:
    """Claim a new prefix in the bucket, and yield the variables for reaching it. It is emptied afterwards."""
    ours = f"{url}/chunkmark-{datetime.now(UTC):%Y%m%dT%H%M%SZ}-{secrets.token_hex(4)}"
    command = [str(fixed_python), "-P", str(_SCRIPT), ours]
    done = processes.run([*command, "claim"], env=users_variables(endpoint))
    if done.returncode:
        raise InputError(f"cannot write under {url}: {done.stderr}")
    try:
        route = {name: value for name, value in os.environ.items() if _ROUTE.fullmatch(name)}
        yield route | json.loads(done.stdout) | {"CHUNKMARK_S3_URL": ours}
    finally:
        done = processes.run([*command, "remove"], env=users_variables(endpoint))
        if done.returncode:
            raise ChunkmarkError(f"cannot delete {ours}/, so do that by hand: {done.stderr}")
