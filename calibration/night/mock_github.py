"""GitHub's API, as far as the nightly uses it, on loopback.

Like the real Pages, it refuses a deployment whose commit is on no branch, and serves only the first
deployment of each commit. A page of the list of issues holds one issue, so that paging is always needed.
"""

import hashlib
import json
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from typing import Any
from urllib.parse import parse_qs, urlsplit

_REPOSITORY = "owner/chunkmark"
_ROOT = f"/repos/{_REPOSITORY}/"
_TOKEN = "made-up"
_LONGEST_BODY = 65_536


class MockGitHub(HTTPServer):
    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Api)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.issues: list[dict[str, Any]] = []
        self.refs: dict[str, str] = {}
        self.deployed: dict[str, int] = {}  # by commit, the artifact that is served
        self.deployment_status = "succeed"
        self.variables = {
            "ACTIONS_ID_TOKEN_REQUEST_URL": f"{self.url}{_ROOT}identity",
            "ACTIONS_ID_TOKEN_REQUEST_TOKEN": _TOKEN,
            "GITHUB_API_URL": self.url,
            "GITHUB_REPOSITORY": _REPOSITORY,
            "GITHUB_TOKEN": _TOKEN,
        }


class _Api(BaseHTTPRequestHandler):
    server: MockGitHub

    def log_message(self, *arguments: Any) -> None:
        pass

    def parse_request(self) -> bool:
        if not super().parse_request():
            return False
        self.data = json.loads(self.rfile.read(int(self.headers["Content-Length"] or 0)) or "null")
        self.place = self.path.removeprefix(_ROOT)
        is_allowed = self.headers["Authorization"] == f"Bearer {_TOKEN}" and self.path.startswith(_ROOT)
        if not is_allowed:
            self.answer(403, {})
        return is_allowed

    def answer(self, status: int, data: object, following: str | None = None) -> None:
        self.send_response(status)
        if following:
            self.send_header("Link", f'<{following}>; rel="next"')
        self.end_headers()
        self.wfile.write(json.dumps(data).encode())

    def do_GET(self) -> None:
        server = self.server
        if self.place == "identity":
            self.answer(200, {"value": "an identity"})
        elif self.place.startswith("git/matching-refs/"):
            self.answer(200, [{"ref": ref} for ref in server.refs])
        elif self.place.startswith("pages/deployments/"):
            self.answer(200, {"status": server.deployment_status})
        else:
            query = parse_qs(urlsplit(self.path).query)
            page, state = int(query.get("page", ["1"])[0]), query.get("state", ["open"])[0]
            issues = [issue for issue in server.issues if state in ("all", issue["state"])]
            following = f"{server.url}{_ROOT}issues?state={state}&page={page + 1}"
            self.answer(200, issues[page - 1 : page], following if page < len(issues) else None)

    def do_POST(self) -> None:
        server, data, place = self.server, self.data, self.place
        if place in ("git/trees", "git/commits"):
            self.answer(201, {"sha": hashlib.sha1(json.dumps(data).encode()).hexdigest()})
        elif place == "git/refs" and data["ref"] not in server.refs:
            server.refs[data["ref"]] = data["sha"]
            self.answer(201, {})
        elif place == "pages/deployments" and data["pages_build_version"] in server.refs.values():
            server.deployed.setdefault(data["pages_build_version"], data["artifact_id"])
            self.answer(200, {"id": data["pages_build_version"], "page_url": "the site"})
        elif place == "issues" and len(data["body"]) <= _LONGEST_BODY:
            author = {"user": {"type": "Bot"}, "author_association": "NONE"}
            server.issues.append(data | author | {"state": "open"})
            self.answer(201, {"html_url": f"issues/{len(server.issues)}"})
        else:
            self.answer(422, {})

    def do_PATCH(self) -> None:
        ref = self.place.removeprefix("git/")
        if ref in self.server.refs and self.data["force"]:
            self.server.refs[ref] = self.data["sha"]
            self.answer(200, {})
        else:
            self.answer(422, {})


@contextmanager
def serving() -> Iterator[MockGitHub]:
    with MockGitHub() as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
