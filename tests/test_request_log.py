"""The proxy's log, with both ends of a connection played by the test."""

import socket
from contextlib import contextmanager

import pytest

from chunkmark.model.network import Network
from chunkmark.storage import proxy
from chunkmark.storage.request_log import ConnectionLog
from chunkmark_guest import proxy as guest

GET = b"GET /b/k HTTP/1.1\r\nrange: bytes=0-3\r\n\r\n"
EMPTY = b"HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n"
TALK = [
    (b"HEAD /b/k HTTP/1.1\r\n\r\n", b"HTTP/1.1 200 OK\r\nContent-Length: 999\r\n\r\n"),
    (
        b"PUT /b/k HTTP/1.1\r\nExpect: 100-continue\r\nContent-Length: 3\r\n\r\n",
        b"HTTP/1.1 100 Continue\r\n\r\n",
    ),
    (b"GET", b"HTTP/1.1 403 Forbidden\r\nContent-Length: 2\r\n\r\nno"),
    (GET, b"HTTP/1.1 206 Partial\r\nTransfer-Encoding: chunked\r\n\r\n4\r\nHTTP\r\n0\r\n\r\n"),
    (b"DELETE /b/k HTTP/1.1\r\n\r\n", b"HTTP/1.1 204 No Content\r\n\r\n"),
    (b"POST /b?delete HTTP/1.1\r\nContent-Length: 12\r\n\r\n<Key>k</Key>", EMPTY),
]
EXPECTED = [
    ("HEAD", "/b/k", None, 200, ""),
    ("PUT", "/b/k", None, 403, ""),
    ("GET", "/b/k", "bytes=0-3", 206, ""),
    ("DELETE", "/b/k", None, 204, ""),
    ("POST", "/b?delete", None, 200, "<Key>k</Key>"),
]


def fields(entries):
    assert all(entry["start"] <= entry["end"] for entry in entries)
    return [
        tuple(entry[name] for name in ("method", "target", "range", "status", "body")) for entry in entries
    ]


def test_an_entry_ends_with_its_last_byte_however_the_bytes_are_cut():
    log = ConnectionLog([])
    for request, answer in TALK:
        for byte in request:
            log.sent(bytes([byte]))
        for byte in answer:
            assert log.entries[-1]["end"] is None
            log.answered(bytes([byte]))
    assert fields(log.entries) == EXPECTED


@contextmanager
def conversation(monkeypatch, network):
    with (
        socket.create_server(("127.0.0.1", 0)) as listener,
        proxy.connect(listener.getsockname()[1], network) as connected,
        socket.create_connection(("127.0.0.1", connected.port)) as client,
        listener.accept()[0] as server,
    ):
        monkeypatch.setenv("CHUNKMARK_LINK_COUNTS", f"127.0.0.1:{connected.counts_port}")

        def say(request, answer):
            for sender, receiver, data in ((client, server, request), (server, client, answer)):
                sender.sendall(data)
                assert receiver.recv(len(data), socket.MSG_WAITALL) == data

        yield say


@pytest.mark.parametrize("network", [Network(0), Network(5)], ids=str)
def test_the_proxy_logs_only_while_it_is_asked_to(monkeypatch, network):
    with conversation(monkeypatch, network) as say:
        say(GET, EMPTY)
        with guest.logged() as first:
            for request, answer in TALK:
                say(request, answer)
        say(GET, b"an answer that nobody parses")
        with guest.logged() as second:
            say(GET, EMPTY)
            say(GET, b"HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\ncut")
    assert fields(first) == EXPECTED
    assert [entry["end"] is None for entry in second] == [False, True]
