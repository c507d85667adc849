"""Runs gcp-storage-emulator with one empty bucket: `python gcs_emulator.py HOST PORT BUCKET`.

The emulator differs from GCS in ways that would be taken for a client's faults, and this mends those. It
runs in the fixed snapshot, so the emulator's release, whose private names are used here, never changes.
"""

import io
import json
import re
import sys
import threading
from contextlib import suppress
from functools import partial
from http.server import ThreadingHTTPServer
from typing import Any

from gcp_storage_emulator import server
from gcp_storage_emulator.exceptions import NotFound
from gcp_storage_emulator.handlers import buckets, objects
from gcp_storage_emulator.storage import Storage

_read_data, _read_raw_data, _plain_download = server._read_data, server._read_raw_data, objects.download


def _read_upload(handler: Any, query: Any) -> Any:
    """Split an upload into metadata and content.

    gcsfs ends the lines around the content with LF alone. The emulator's parser, which is made for mail,
    would then drop a last byte 0x0D of the content as part of a CRLF.
    """
    if not handler.headers.get("Content-Type", "").startswith("multipart/related"):
        return _read_data(handler, query)
    body, boundary = handler.body, f"--{handler.headers.get_boundary()}".encode()
    start = body.index(boundary) + len(boundary)
    newline = b"\r\n" if body.startswith(b"\r", start) else b"\n"
    parts = body[start : body.rindex(newline + boundary)].split(newline + boundary, 1)
    metadata, content = (part.partition(2 * newline)[2] for part in parts)
    return {"meta": json.loads(metadata), "content": content, "content-type": "application/octet-stream"}


def _download(request: Any, response: Any, storage: Any) -> None:
    """Also name the object's generation, and serve a range such as `bytes=-16`, as for a shard's index."""
    with suppress(NotFound):
        found = storage.get_file_obj(request.params["bucket_name"], request.params["object_id"])
        response["x-goog-generation"] = found["generation"]
        if last := re.fullmatch(r"bytes=-(\d+)", request.get_header("Range", "")):
            start = max(0, int(found["size"]) - int(last[1]))
            request._request_handler.headers.replace_header("Range", f"bytes={start}-")
    _plain_download(request, response, storage)


class _Handler(server.RequestHandler):
    """Keeps connections open, as GCS does. The emulator's storage is not made for threads."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    wfile: Any
    _turn = threading.Lock()

    def _answer(self) -> None:
        self.body = _read_raw_data(self)  # a body that no handler reads would be taken for the next request
        with self._turn:
            server.Router(self).handle(self.command)

    def do_HEAD(self) -> None:
        """The headers of a GET. zarrita asks for a shard's size in this way."""
        self.command = "GET"
        connection, self.wfile = self.wfile, io.BytesIO()
        self._answer()
        connection.write(self.wfile.getvalue().partition(b"\r\n\r\n")[0] + b"\r\n\r\n")
        self.wfile = connection

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = _answer


class _Server(ThreadingHTTPServer):
    request_queue_size = 1024


def main(host: str, port: str, bucket: str) -> None:
    server._read_raw_data = lambda handler: handler.body
    server._read_data, objects.download = _read_upload, _download
    for _, methods in server.HANDLERS:
        if methods.get("GET") is _plain_download:
            methods["GET"] = _download
    storage = Storage(use_memory_fs=True)
    # Without this, a deleted object would stay in memory for a week.
    buckets.create_bucket(bucket, storage)["softDeletePolicy"] = {"retentionDurationSeconds": "0"}
    _Server((host, int(port)), partial(_Handler, storage)).serve_forever()


if __name__ == "__main__":
    main(*sys.argv[1:])
