"""Counting requests at the link."""

import functools
import json
import os
import socket
from collections.abc import Callable, Sequence
from typing import Any


def totals() -> dict[str, Any]:
    """`requests` by method, `bytes_up` and `bytes_down`, since the link was started."""
    host, port = os.environ["CHUNKMARK_LINK_COUNTS"].split(":")
    with socket.create_connection((host, int(port))) as connection, connection.makefile() as answer:
        return dict(json.load(answer))


def requests_of(*params: Sequence[object]) -> Callable[[Callable[..., None]], Callable[..., int]]:
    """Make a `track_` method yield the number of requests that its body sends, for these parameters."""

    def decorate(method: Callable[..., None]) -> Callable[..., int]:
        @functools.wraps(method)
        def counted(*arguments: object) -> int:
            before = sum(totals()["requests"].values())
            method(*arguments)
            return int(sum(totals()["requests"].values()) - before)

        vars(counted).update(params=params, unit="requests")
        return counted

    return decorate
