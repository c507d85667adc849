"""GitHub's issues, as far as the nightly uses them, on loopback. A page holds one issue."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qs, urlsplit

import pytest

PATH = "/repos/owner/chunkmark/issues"
TOKEN = "made-up"


class _Issues(BaseHTTPRequestHandler):
    def log_message(self, *arguments):
        pass

    def answer(self, status, data, link=None):
        allowed = self.headers["Authorization"] == f"Bearer {TOKEN}" and urlsplit(self.path).path == PATH
        self.send_response(status if allowed else 403)
        if link:
            self.send_header("Link", f'<{link}>; rel="next"')
        self.end_headers()
        self.wfile.write(json.dumps(data).encode())

    def do_GET(self):
        query = parse_qs(urlsplit(self.path).query)
        page, state = int(query.get("page", [1])[0]), query.get("state", ["open"])[0]
        issues = [issue for issue in self.server.issues if state in ("all", issue["state"])]
        following = f"{self.server.url}{PATH}?state={state}&page={page + 1}" if page < len(issues) else None
        self.answer(200, issues[page - 1 : page], following)

    def do_POST(self):
        issue = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.issues.append(
            issue | {"state": "open", "user": {"type": "Bot"}, "author_association": "NONE"}
        )
        self.answer(201, {"html_url": f"issues/{len(self.server.issues)}"})


@pytest.fixture
def github():
    with HTTPServer(("127.0.0.1", 0), _Issues) as server:
        server.url, server.issues = f"http://127.0.0.1:{server.server_port}", []
        server.variables = {
            "GITHUB_API_URL": server.url,
            "GITHUB_REPOSITORY": "owner/chunkmark",
            "GITHUB_TOKEN": TOKEN,
            "no_proxy": "127.0.0.1",
        }
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()
