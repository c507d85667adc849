"""The guest's client for the proxy's request counter.

The proxy answers each line that it is sent with its totals so far, as JSON. The line `undelayed` also makes
it add no delay for as long as that connection stays open, and `log` makes it log each request for that long.
A user's own bucket has no proxy in front of it.
"""

import json
import os
import socket
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

ADDRESS = "CHUNKMARK_LINK_COUNTS"


def is_present() -> bool:
    return ADDRESS in os.environ


@contextmanager
def _connected(address: str | None = None) -> Iterator[Callable[[str], dict[str, Any]]]:
    """A function that sends one line, and returns the proxy's answer."""
    host, port = (address or os.environ[ADDRESS]).split(":")
    with socket.create_connection((host, int(port))) as connection, connection.makefile() as answers:

        def ask(line: str) -> dict[str, Any]:
            connection.sendall(f"{line}\n".encode())
            return dict(json.loads(answers.readline()))

        yield ask
        connection.shutdown(socket.SHUT_WR)
        answers.read()  # returns once the proxy has closed its side, and so delays requests again


def totals(address: str | None = None) -> dict[str, int]:
    """The `requests` that the proxy has relayed, and its `traffic` in bytes both ways. Zeros without one."""
    if not (address or is_present()):
        return {"requests": 0, "traffic": 0}
    with _connected(address) as ask:
        answer = ask("")
    return {
        "requests": sum(answer["requests"].values()),
        "traffic": answer["bytes_up"] + answer["bytes_down"],
    }


def requests_so_far() -> int | None:
    """The number of requests that the proxy has relayed, or None without a proxy."""
    return totals()["requests"] if is_present() else None


def reset_peak() -> None:
    """Start `peak_in_flight` anew."""
    if is_present():
        with _connected() as ask:
            ask("reset")


def peak_in_flight() -> int | None:
    """The most requests that have waited for their answers at once since `reset_peak`. None without a proxy.

    Requests overlap as far as their client allows only while they are delayed, so not under `undelayed`.
    """
    if not is_present():
        return None
    with _connected() as ask:
        return int(ask("")["peak_in_flight"])


@contextmanager
def held() -> Iterator[None]:
    """Let no request be answered, so that a client sends as many at once as its settings allow."""
    with _connected() as ask:
        ask("hold")
        yield


@contextmanager
def undelayed() -> Iterator[Counter[str]]:
    """Switch the proxy's delay off, for work that is not timed.

    Once the block has ended, the counter holds its requests by HTTP method. It stays empty without a proxy.
    """
    requests: Counter[str] = Counter()
    if not is_present():
        yield requests
        return
    with _connected() as ask:
        before = Counter(ask("undelayed")["requests"])
        yield requests
        requests += Counter(ask("")["requests"]) - before


@contextmanager
def logged() -> Iterator[list[dict[str, Any]]]:
    """Once the block has ended, the list holds the proxy's entry for each of its requests, oldest first."""
    entries: list[dict[str, Any]] = []
    if not is_present():
        yield entries
        return
    with _connected() as ask:
        ask("log")
        yield entries
        entries += ask("").get("log", [])
