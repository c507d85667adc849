"""The issues of this repository, through GitHub's REST API."""

import os
from collections.abc import Iterator
from typing import Any

import requests

from chunkmark.errors import ChunkmarkError, InputError
from chunkmark.nightly.regressions import Issue

_SETTINGS = ("GITHUB_API_URL", "GITHUB_REPOSITORY", "GITHUB_TOKEN")
_INSIDERS = ("OWNER", "MEMBER", "COLLABORATOR")
_SECONDS = 60


class IssueTracker:
    def __init__(self) -> None:
        if missing := [name for name in _SETTINGS if not os.environ.get(name, "").strip()]:
            raise InputError(f"opening issues needs {', '.join(missing)}; --dry-run prints them instead.")
        api, repository, token = (os.environ[name].strip() for name in _SETTINGS)
        self._url = f"{api.rstrip('/')}/repos/{repository}/issues"
        self._headers = {"Authorization": f"Bearer {token}", "Accept": "application/vnd.github+json"}

    def bodies(self) -> Iterator[str]:
        """The texts of all issues by bots and collaborators.

        A stranger's issue must not hide a regression.
        """
        url: str | None = f"{self._url}?state=all&per_page=100"
        while url:
            answer = self._ask("GET", url)
            for issue in answer.json():
                if (issue["user"] or {}).get("type") == "Bot" or issue["author_association"] in _INSIDERS:
                    yield issue["body"] or ""
            url = answer.links.get("next", {}).get("url")

    def open(self, issue: Issue) -> str:
        """Open an issue, and return its URL."""
        return str(
            self._ask("POST", self._url, {"title": issue.title, "body": issue.body}).json()["html_url"]
        )

    def _ask(self, method: str, url: str, data: Any = None) -> requests.Response:
        try:
            answer = requests.request(method, url, json=data, headers=self._headers, timeout=_SECONDS)
            answer.raise_for_status()
        except requests.HTTPError as error:
            raise ChunkmarkError(
                f"GitHub refused ({error}): see that issues are turned on, and that the token may write them."
            ) from None
        except requests.RequestException as error:
            raise ChunkmarkError(f"cannot reach {url} ({type(error).__name__}).") from None
        return answer
