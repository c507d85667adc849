import asyncio
import json
import random
import select
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest
from conftest import wait_until

from chunkmark.model.network import Network
from chunkmark.storage import proxy, relay
from chunkmark.storage.pacing import Wire
from chunkmark_guest import proxy as guest_proxy


class Echo(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def answer(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.send_response(412 if "If-None-Match" in self.headers else 200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_HEAD = do_PUT = answer

    def log_message(self, *arguments):
        pass


@pytest.fixture(scope="module")
def echo_port():
    with ThreadingHTTPServer(("127.0.0.1", 0), Echo) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server.server_port
        server.shutdown()


def totals(connected):
    with (
        socket.create_connection(("127.0.0.1", connected.counts_port)) as asking,
        asking.makefile() as answers,
    ):
        asking.sendall(b"\n")
        return json.loads(answers.readline())


def converse(port, body):
    with closing(HTTPConnection("127.0.0.1", port, timeout=60)) as connection:
        answers = []
        for method, content in (("HEAD", None), ("PUT", body), ("GET", None), ("GET", None)):
            connection.request(method, "/key", content)
            answers.append(connection.getresponse().read())
        return answers


@pytest.mark.parametrize(
    "settings",
    [Network(0), Network(), Network(5, 800), Network.named("region"), Network.named("region", 2, 800)],
    ids=str,
)
def test_bytes_pass_whole_and_requests_are_counted(echo_port, settings):
    # Larger than the proxy's window, and full of what looks like requests.
    bodies = [random.Random(n).randbytes(n * 6_000_000) + b"\r\n\r\nGET / HTTP/1.1\r\n\r\n" for n in range(4)]
    with proxy.connect(echo_port, settings) as connected, ThreadPoolExecutor() as pool:
        answers = list(pool.map(lambda body: converse(connected.port, body), bodies))
        counted = totals(connected)
    assert answers == [[b"", body, b"", b""] for body in bodies]
    assert counted["requests"] == {"HEAD": 4, "PUT": 4, "GET": 8}
    for direction in ("bytes_up", "bytes_down"):
        assert 0 < counted[direction] - sum(map(len, bodies)) < 16 * 200  # the headers


@pytest.mark.parametrize("settings", [Network(0), Network.named("region")], ids=str)
@pytest.mark.parametrize(
    ("method", "headers", "expected"),
    [
        ("PUT", {"If-None-Match": "*"}, (412, True)),
        ("PUT", {}, (200, False)),
        ("GET", {"If-None-Match": "*"}, (412, False)),
    ],
)
def test_only_a_refused_conditional_upload_says_that_its_connection_ends(
    echo_port, settings, method, headers, expected
):
    with (
        proxy.connect(echo_port, settings) as connected,
        closing(HTTPConnection("127.0.0.1", connected.port, timeout=60)) as connection,
    ):
        connection.request(method, "/key", b"one\r\ntwo", headers)
        answer = connection.getresponse()
        assert (answer.status, answer.will_close) == expected
        assert answer.read() == b"one\r\ntwo"


REQUEST = b"PUT /key HTTP/1.1\r\nContent-Length: 958\r\n\r\n".ljust(1000, b"x")
BYTE_A_SECOND = 8e-6  # in Mbit/s


def has_bytes(receiver):
    """On loopback, bytes that were sent are there at once. The short wait is only a margin."""
    return bool(select.select([receiver], [], [], 0.1)[0])


@pytest.mark.parametrize(
    ("settings", "direction", "is_held"),
    [
        (Network(0), "up", False),
        (Network(0), "down", False),
        (Network(10_000), "up", True),
        (Network(0, BYTE_A_SECOND), "up", True),
        (Network(0, BYTE_A_SECOND), "down", True),
    ],
    ids=str,
)
def test_the_proxys_process_holds_bytes_back(settings, direction, is_held):
    """The proxy has one thread, so by the time it reports bytes, it has passed on all that are due."""
    with (
        socket.create_server(("127.0.0.1", 0)) as listener,
        proxy.connect(listener.getsockname()[1], settings) as connected,
        socket.create_connection(("127.0.0.1", connected.port)) as client,
        listener.accept()[0] as server,
    ):
        sender, receiver = (client, server) if direction == "up" else (server, client)
        sender.sendall(REQUEST)
        wait_until(lambda: totals(connected)[f"bytes_{direction}"] == len(REQUEST), "the proxy to read")
        assert has_bytes(receiver) != is_held


@pytest.mark.parametrize(
    ("latency_ms", "bandwidth_mbps", "up", "down"),
    [(30, 0, 0.03, 0), (0, 0.8, 0.01, 0.01), (30, 0.8, 0.04, 0.01)],  # 1,000 bytes take 10 ms at 0.8 Mbit/s
)
def test_bytes_cross_a_socket_just_when_they_are_due(monkeypatch, latency_ms, bandwidth_mbps, up, down):
    """The proxy runs on a clock that only this test moves."""
    clock = SimpleNamespace(now=0.0)
    monkeypatch.setattr(relay, "time", SimpleNamespace(monotonic=lambda: clock.now))

    def talk(front, counts, listener):
        connected = SimpleNamespace(counts_port=counts.getsockname()[1])
        with socket.create_connection(front.getsockname()) as client, listener.accept()[0] as server:
            for sender, receiver, count, seconds in (
                (client, server, "bytes_up", up),
                (server, client, "bytes_down", down),
            ):
                sender.sendall(REQUEST)
                wait_until(lambda count=count: totals(connected)[count] == len(REQUEST), "the proxy to read")
                if seconds:
                    clock.now += seconds * 0.99
                    assert not has_bytes(receiver)
                    clock.now += seconds * 0.02
                receiver.settimeout(30)
                assert receiver.recv(2000) == REQUEST

    async def run(front, counts, listener):
        server = relay.Relay(listener.getsockname()[1], Network(latency_ms, bandwidth_mbps or None))
        serving = asyncio.create_task(server.serve(front, counts))
        await asyncio.to_thread(talk, front, counts, listener)
        serving.cancel()

    with (
        socket.create_server(("127.0.0.1", 0)) as front,
        socket.create_server(("127.0.0.1", 0)) as counts,
        socket.create_server(("127.0.0.1", 0)) as listener,
    ):
        listener.settimeout(30)
        asyncio.run(run(front, counts, listener))


@pytest.mark.parametrize("total", ["", ",total=0.001/0.001"])
def test_a_model_holds_the_answer_and_not_the_request(total):
    """Either the wait or the shared cap is longer than this test."""
    get = "1/1/1" if total else "20000/20000/20000"
    network = Network.named(f"rtt=0,get={get},put=1/1/1,list=1/1/1,connection=100/100{total}")
    answer = b"HTTP/1.1 200 OK\r\nContent-Length: 30000\r\n\r\n" + b"x" * 30_000
    with (
        socket.create_server(("127.0.0.1", 0)) as listener,
        proxy.connect(listener.getsockname()[1], network) as connected,
        socket.create_connection(("127.0.0.1", connected.port)) as client,
        listener.accept()[0] as server,
    ):
        client.sendall(b"GET /a/1 HTTP/1.1\r\n\r\n")
        assert server.recv(100).startswith(b"GET /a/1")
        server.sendall(answer)
        wait_until(lambda: totals(connected)["bytes_down"] == len(answer), "the proxy to read")
        assert not has_bytes(client)
        assert totals(connected)["in_flight"] == 1


def test_the_peak_counts_requests_that_wait_at_once_and_not_connections(monkeypatch):
    with (
        socket.create_server(("127.0.0.1", 0)) as listener,
        proxy.connect(listener.getsockname()[1], Network.named("region")) as connected,
        ExitStack() as held,
    ):
        monkeypatch.setenv("CHUNKMARK_LINK_COUNTS", f"127.0.0.1:{connected.counts_port}")
        address = ("127.0.0.1", connected.port)
        pairs = [
            (held.enter_context(socket.create_connection(address)), held.enter_context(listener.accept()[0]))
            for _ in range(4)
        ]
        for at_once in (3, 1):
            guest_proxy.reset_peak()
            for client, server in pairs[:at_once]:
                client.sendall(b"HEAD /a HTTP/1.1\r\n\r\n")
                server.recv(100)
            for client, server in pairs[:at_once]:
                server.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\n")
                client.recv(100)
            assert guest_proxy.peak_in_flight() == at_once


def test_bytes_in_flight_overlap_so_the_delay_is_paid_once():
    wire = Wire(delay=0.03, bytes_a_second=0)
    assert [wire.arrival(1000, now) for now in (1.0, 1.001)] == pytest.approx([1.03, 1.031])


def test_a_cap_queues_bytes_and_saves_nothing_up():
    wire = Wire(delay=0.03, bytes_a_second=1000)
    assert [wire.arrival(500, now) for now in (1.0, 1.0, 9.0)] == pytest.approx([1.53, 2.03, 9.53])


def test_a_waiver_lifts_only_the_delay():
    assert Wire(delay=0.03, bytes_a_second=1000, waivers=1).arrival(500, 1.0) == 1.5


@pytest.mark.parametrize("settings", [Network(), Network(0), Network(2.5, 100)], ids=str)
def test_settings_come_back_from_asvs_variables(settings):
    assert Network.from_variables(settings.variables) == settings
    assert bool(settings.variables) == (settings != Network(30, None))
