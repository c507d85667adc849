"""Recognising that a user's bucket refused a request, for its credentials or to slow the client down.

Such a failure says nothing about the stack. The host imports this module too.
"""

import os
import re
import sys
from contextlib import suppress
from functools import cache
from typing import Any

VARIABLE = "CHUNKMARK_REAL_BUCKET"  # set in a worker that talks to a user's bucket
PREFIX = "the bucket refused a request: "

# S3's error codes, which obstore and tensorstore quote, then its messages, which are all that s3fs keeps,
# and then the HTTP statuses, which are all that the answer to a HEAD has. A plain 400 or 403 is not here,
# since a stack's own mistake gets those too.
_WORDS = re.compile(
    r"\b(ExpiredToken|TokenRefreshRequired|InvalidToken(Id)?|InvalidAccessKeyId|SlowDown(Read|Write)?"
    r"|ServiceUnavailable|TooManyRequests(Exception)?|RequestLimitExceeded|Throttling(Exception)?"
    r"|token (has|is) expired|token included in the request is (expired|invalid)"
    r"|Access Key Id you provided does not exist|reduce your request rate"
    r"|Service Unavailable|Too Many Requests"
    r"|(status|http_response_code|error occurred)\W{1,3}(429|503))\b",
    re.IGNORECASE,
)

_seen: list[str] = []


def is_refusal(message: str) -> bool:
    return bool(_WORDS.search(message))


@cache
def watch() -> None:
    """In a worker on a user's bucket, note each refusal that botocore raises, even if it is then caught.

    zarr 2 takes any OSError from s3fs for a missing chunk. A refused read would thus return fill values, and
    quickly. This code runs only when a request has failed, so it adds nothing to a timing.
    """
    if VARIABLE not in os.environ:
        return
    with suppress(ImportError):
        from botocore.exceptions import ClientError

        create = ClientError.__init__

        def create_and_note(error: Exception, *arguments: Any, **options: Any) -> None:
            create(error, *arguments, **options)
            if is_refusal(str(error)) and not _seen:
                _seen.append(str(error))
                print(f"{PREFIX}{error}", file=sys.stderr)  # under stock asv, the host sees only the output

        ClientError.__init__ = create_and_note


def in_request(error: str | None) -> str | None:
    """The refusal that the worker met in the request that has just ended, with this error or without one."""
    if VARIABLE in os.environ and error and is_refusal(error):
        _seen.append(error)
    found = f"{PREFIX}{_seen[0]}" if _seen else None
    _seen.clear()
    return found
