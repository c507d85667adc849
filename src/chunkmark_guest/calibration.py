"""Timing single requests to a bucket with a bare client. It runs in the fixed snapshot.

botocore only signs the URLs beforehand, so that no library's work is a part of any time.
"""

import http.client
import os
import select
import ssl
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from urllib.parse import urlsplit

import botocore.config
import botocore.session

from chunkmark_guest import bucket, loop
from chunkmark_guest.loop import ExplainedError, Message

_TIMEOUT_SECONDS = 120
_OPERATIONS = {"get": ("GET", "get_object"), "put": ("PUT", "put_object"), "list": ("GET", "list_objects_v2")}


class Requests:
    """Each public method answers one kind of request from the host, with times in seconds."""

    def __init__(self) -> None:
        config = botocore.config.Config(signature_version="s3v4", s3={"addressing_style": "path"})
        self._signer = botocore.session.Session().create_client("s3", config=config)
        self._bucket, self._prefix = bucket.split(f"{os.environ['CHUNKMARK_S3_URL']}/calibration")

    def _signed(self, kind: str, name: str) -> str:
        fields = {"Bucket": self._bucket, "Prefix" if kind == "list" else "Key": f"{self._prefix}/{name}"}
        url = urlsplit(self._signer.generate_presigned_url(_OPERATIONS[kind][1], fields, 24 * 3600))
        return f"{url.path}?{url.query}"

    def _connected(self) -> http.client.HTTPConnection:
        """A connection that has had its first request, which costs more than the others."""
        endpoint = urlsplit(os.environ["AWS_ENDPOINT_URL"])
        connection = http.client.HTTPConnection(endpoint.netloc, timeout=_TIMEOUT_SECONDS)
        if endpoint.scheme == "https":
            context = ssl.create_default_context(cafile=os.environ.get("AWS_CA_BUNDLE"))
            connection = http.client.HTTPSConnection(
                endpoint.netloc, timeout=_TIMEOUT_SECONDS, context=context
            )
        _timed(connection, "list", self._signed("list", "nothing"), 0)
        return connection

    def one_by_one(self, kind: str, name: str, count: int, size: int) -> Message:
        """Requests for the objects `name/0`, `name/1` and so on, on one connection."""
        targets = [self._signed(kind, f"{name}/{number}") for number in range(count)]
        body = os.urandom(size) if kind == "put" else None
        with closing(self._connected()) as connection:
            return {"seconds": [_timed(connection, kind, target, size, body) for target in targets]}

    def together(self, kind: str, name: str, count: int, size: int) -> Message:
        """The same requests at once, each on its own connection."""
        targets = [self._signed(kind, f"{name}/{number}") for number in range(count)]
        connections = [self._connected() for _ in targets]
        body = os.urandom(size) if kind == "put" else None
        start = time.perf_counter()
        with ThreadPoolExecutor(count) as pool:
            list(pool.map(lambda one, target: _timed(one, kind, target, size, body), connections, targets))
        return {"seconds": [time.perf_counter() - start]}

    def round_trips(self, count: int) -> Message:
        """The waits for `100 Continue`. A server that sends none within 2 seconds gives no time."""
        seconds = []
        with closing(self._connected()) as connection:
            for _ in range(count):
                connection.putrequest("PUT", self._signed("put", "continued"))
                connection.putheader("Content-Length", "1")
                connection.putheader("Expect", "100-continue")
                start = time.perf_counter()
                connection.endheaders()
                if select.select([connection.sock], [], [], 2)[0]:
                    seconds.append(time.perf_counter() - start)
                connection.send(b"x")
                _drain(connection, "put")
        return {"seconds": seconds}


def _timed(
    connection: http.client.HTTPConnection, kind: str, target: str, size: int, body: bytes | None = None
) -> float:
    start = time.perf_counter()
    connection.request(_OPERATIONS[kind][0], target, body)
    received = _drain(connection, kind)
    seconds = time.perf_counter() - start
    if kind == "get" and received != size:
        raise ExplainedError(f"an object of {size} bytes came back with {received}")
    return seconds


def _drain(connection: http.client.HTTPConnection, kind: str) -> int:
    answer, received = connection.getresponse(), 0
    if answer.status != http.client.OK:
        raise ExplainedError(f"the server answered a {kind.upper()} with {answer.status} {answer.reason}")
    while piece := answer.read(1 << 20):
        received += len(piece)
    return received


if __name__ == "__main__":
    loop.serve(loop.methods_of(Requests()))
