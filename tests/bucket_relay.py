"""A relay on loopback in front of a test's own MinIO. It counts what it sees, and refuses on request."""

import http.client
import threading
from contextlib import closing, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

# The status, code and message of each refusal, as in S3's list of error codes. 429 is other services' way.
EXPIRED = (400, "ExpiredToken", "The provided token has expired.")
SLOW_DOWN = (503, "SlowDown", "Please reduce your request rate.")
TOO_MANY = (429, "", "")


class Relay(ThreadingHTTPServer):
    request_queue_size = 256

    def __init__(self, server_port):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.target = server_port
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.refusal = lambda request: None  # a test replaces it
        self.seen = []  # the path, the session token and the bytes of both bodies, for each request

    def handle_error(self, request, client_address):
        """A worker that is killed resets its connections."""


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    @property
    def token(self):
        return self.headers["X-Amz-Security-Token"]

    def relay(self):
        sent = self.rfile.read(int(self.headers["Content-Length"] or 0))
        if refusal := self.server.refusal(self):
            status, code, message = refusal
            body = f"<Error><Code>{code}</Code><Message>{message}</Message></Error>".encode() if code else b""
            headers = [("Content-Length", str(len(body)))]
        else:
            status, headers, body = self._forward(sent)
        self.server.seen.append((self.path, self.token, len(sent) + len(body)))
        self.send_response_only(status)
        for header in headers:
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(b"" if self.command == "HEAD" else body)

    def _forward(self, sent):
        with closing(http.client.HTTPConnection("127.0.0.1", self.server.target)) as connection:
            connection.request(self.command, self.path, sent, dict(self.headers))
            answer = connection.getresponse()
            body = answer.read()
        headers = [one for one in answer.getheaders() if one[0] not in ("Transfer-Encoding", "Connection")]
        if not answer.getheader("Content-Length"):
            headers.append(("Content-Length", str(len(body))))
        return answer.status, headers, body

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = relay


@contextmanager
def relayed(server_port):
    with Relay(server_port) as relay:
        threading.Thread(target=relay.serve_forever, daemon=True).start()
        try:
            yield relay
        finally:
            relay.shutdown()
