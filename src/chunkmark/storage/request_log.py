"""The proxy's log of requests. It sees a connection's bytes only while a guest asks for a log.

A client may reuse a connection, but must wait for each answer before it sends the next request. S3's clients
all do.
"""

import time
from typing import Any

import httptools

Entry = dict[str, Any]


class ConnectionLog:
    """Adds an entry for each request on one connection, and completes it from the answer.

    An entry starts when the proxy gets the request's first byte, and ends when it hands over the answer's
    last. Its `status` is None if no answer came, and its `end` is None if the answer was not whole.
    """

    def __init__(self, entries: list[Entry]) -> None:
        self.entries = entries
        self._parser = httptools.HttpRequestParser(self)
        self._entry: Entry = {}
        self._asked: Entry = {}  # the entry that `_answer` belongs to
        self._answer: Answer | None = None

    def sent(self, data: bytes) -> None:
        try:
            self._parser.feed_data(data)
        except httptools.HttpParserError:  # the rest of a request that began before the log did
            self._parser = httptools.HttpRequestParser(self)

    def answered(self, data: bytes) -> None:
        if self._answer:
            self._answer.feed(data)
            self._asked["status"] = self._answer.status
            if self._answer.is_over:
                self._asked["end"], self._answer = time.monotonic(), None

    def on_message_begin(self) -> None:
        self._entry = dict.fromkeys(("range", "status", "end"))
        self._entry |= {"target": "", "body": "", "start": time.monotonic()}

    def on_url(self, part: bytes) -> None:
        self._entry["target"] += part.decode("latin-1")

    def on_header(self, name: bytes, value: bytes) -> None:
        if name.lower() == b"range":
            self._entry["range"] = value.decode("latin-1")

    def on_headers_complete(self) -> None:
        self._entry["method"] = self._parser.get_method().decode()
        self.entries.append(self._entry)
        self._asked, self._answer = self._entry, Answer(self._entry["method"])

    def on_body(self, part: bytes) -> None:
        if self._entry["method"] == "POST":  # a bulk delete names its keys here
            self._entry["body"] += part.decode("latin-1")


class Answer:
    """Finds the end of one answer.

    Each has its own parser, since one to HEAD announces a body that never comes.
    """

    def __init__(self, method: str) -> None:
        self.status: int | None = None
        self.is_over = False
        self._method = method
        self._parser = httptools.HttpResponseParser(self)

    def feed(self, data: bytes) -> None:
        try:
            self._parser.feed_data(data)
        except (httptools.HttpParserError, httptools.HttpParserUpgrade):
            self.is_over = True  # it is for the client to complain

    def on_headers_complete(self) -> None:
        if (status := self._parser.get_status_code()) >= 200:  # `100 Continue` comes before the real answer
            self.status = status
            self.is_over = self._method == "HEAD"

    def on_message_complete(self) -> None:
        self.is_over = self.status is not None
