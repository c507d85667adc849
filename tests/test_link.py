import json
import random
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from chunkmark.s3 import link
from chunkmark.s3.link import LinkSettings
from chunkmark.s3.proxy import Wire


class Echo(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def answer(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.send_response(200)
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


@pytest.mark.parametrize("settings", [LinkSettings(0), LinkSettings(), LinkSettings(5, 800)], ids=str)
def test_bytes_pass_whole_and_requests_are_counted(echo_port, settings):
    # Larger than the link's window, and full of what looks like requests.
    bodies = [random.Random(n).randbytes(n * 6_000_000) + b"\r\n\r\nGET / HTTP/1.1\r\n\r\n" for n in range(4)]
    with link.connect(echo_port, settings) as connected, ThreadPoolExecutor() as pool:
        answers = list(pool.map(lambda body: converse(connected.port, body), bodies))
        counted = totals(connected)
    assert answers == [[b"", body, b"", b""] for body in bodies]
    assert counted["requests"] == {"HEAD": 4, "PUT": 4, "GET": 8}
    for direction in ("bytes_up", "bytes_down"):
        assert 0 < counted[direction] - sum(map(len, bodies)) < 16 * 200  # the headers


def test_bytes_in_flight_overlap_so_the_delay_is_paid_once():
    wire = Wire(delay=0.03, bytes_a_second=0)
    assert [wire.arrival(1000, now) for now in (1.0, 1.001)] == pytest.approx([1.03, 1.031])


def test_a_cap_queues_bytes_and_saves_nothing_up():
    wire = Wire(delay=0.03, bytes_a_second=1000)
    assert [wire.arrival(500, now) for now in (1.0, 1.0, 9.0)] == pytest.approx([1.53, 2.03, 9.53])


def test_a_waiver_lifts_only_the_delay():
    assert Wire(delay=0.03, bytes_a_second=1000, waivers=1).arrival(500, 1.0) == 1.5


@pytest.mark.parametrize("settings", [LinkSettings(), LinkSettings(0), LinkSettings(2.5, 100)], ids=str)
def test_settings_come_back_from_asvs_variables(settings):
    assert LinkSettings.from_variables(settings.variables) == settings
    assert bool(settings.variables) == (settings != LinkSettings(30, None))
