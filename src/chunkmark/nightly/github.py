"""This repository's issues and Pages site, through GitHub's REST API."""

import os
import time
from collections.abc import Iterator
from typing import Any

import requests

from chunkmark.errors import ChunkmarkError, InputError
from chunkmark.nightly.regressions import Issue

DEPLOYMENTS_BRANCH = "nightly-deployments"

_SETTINGS = ("GITHUB_API_URL", "GITHUB_REPOSITORY", "GITHUB_TOKEN")
_ID_SETTINGS = ("ACTIONS_ID_TOKEN_REQUEST_URL", "ACTIONS_ID_TOKEN_REQUEST_TOKEN")
_INSIDERS = ("OWNER", "MEMBER", "COLLABORATOR")
_SECONDS = 60
_POLLS, _POLL_SECONDS = 120, 5
_FAILED = ("deployment_failed", "deployment_content_failed", "deployment_cancelled", "deployment_lost")


def _settings(names: tuple[str, ...], purpose: str, step: str) -> list[str]:
    if missing := [name for name in names if not os.environ.get(name, "").strip()]:
        raise InputError(f"{purpose} needs {', '.join(missing)}; {step}.")
    return [os.environ[name].strip() for name in names]


def _ask(method: str, url: str, token: str, advice: str, data: Any = None) -> requests.Response:
    headers = {"Authorization": f"Bearer {token}", "Accept": "application/vnd.github+json"}
    try:
        answer = requests.request(method, url, json=data, headers=headers, timeout=_SECONDS)
        answer.raise_for_status()
    except requests.HTTPError as error:
        raise ChunkmarkError(f"GitHub refused ({error}): {advice}.") from None
    except requests.RequestException as error:
        raise ChunkmarkError(f"cannot reach {url} ({type(error).__name__}).") from None
    return answer


class IssueTracker:
    _ADVICE = "see that issues are turned on, and that the token may write them"

    def __init__(self) -> None:
        api, repository, self._token = _settings(_SETTINGS, "opening issues", "--dry-run prints them instead")
        self._url = f"{api.rstrip('/')}/repos/{repository}/issues"

    def bodies(self) -> Iterator[str]:
        """The texts of all issues by bots and collaborators.

        A stranger's issue must not hide a regression.
        """
        url: str | None = f"{self._url}?state=all&per_page=100"
        while url:
            answer = _ask("GET", url, self._token, self._ADVICE)
            for issue in answer.json():
                if (issue["user"] or {}).get("type") == "Bot" or issue["author_association"] in _INSIDERS:
                    yield issue["body"] or ""
            url = answer.links.get("next", {}).get("url")

    def open(self, issue: Issue) -> str:
        """Open an issue, and return its URL."""
        data = {"title": issue.title, "body": issue.body}
        return str(_ask("POST", self._url, self._token, self._ADVICE, data).json()["html_url"])


class Pages:
    """Pages knows a deployment by its commit, and silently ignores a second one of the same commit.

    actions/deploy-pages always names the commit that started the run, so a re-run changes nothing. Pages also
    refuses a name that is no pushed commit. Each deployment therefore gets a new commit of its own.
    """

    _ADVICE = (
        f"see that the source of Pages is GitHub Actions, and that no rule protects {DEPLOYMENTS_BRANCH}"
    )

    def __init__(self) -> None:
        step = "it runs only in a workflow's job that has `id-token: write`"
        api, repository, self._token, *self._identity = _settings(_SETTINGS + _ID_SETTINGS, "deploying", step)
        self._url = f"{api.rstrip('/')}/repos/{repository}"

    def deploy(self, artifact: int) -> str:
        """Deploy an artifact of this run, wait until it is served, and return the site's URL."""
        commit = self._new_commit(artifact)
        url, token = self._identity
        identity = _ask("GET", url, token, "give the job `id-token: write`").json()["value"]
        request = {"artifact_id": artifact, "pages_build_version": commit, "oidc_token": identity}
        deployment = self._call("POST", "pages/deployments", request)
        for _ in range(_POLLS):
            status = self._call("GET", f"pages/deployments/{deployment.get('id') or commit}")["status"]
            if status == "succeed":
                return str(deployment["page_url"])
            if status in _FAILED:
                break
            time.sleep(_POLL_SECONDS)
        raise ChunkmarkError(f"the site is not deployed (its status is {status!r}): run the job again.")

    def _new_commit(self, artifact: int) -> str:
        """The commit has no parent and replaces the branch's last one, so the repository does not grow."""
        text = "Each deployment of the nightly's site needs a new commit. This branch holds the last one.\n"
        file = {"path": "README", "mode": "100644", "type": "blob", "content": text}
        tree = self._call("POST", "git/trees", {"tree": [file]})["sha"]
        message = f"Deploy artifact {artifact} at {time.time():.3f}"
        commit = str(self._call("POST", "git/commits", {"message": message, "tree": tree})["sha"])
        branch = f"heads/{DEPLOYMENTS_BRANCH}"
        if f"refs/{branch}" in [found["ref"] for found in self._call("GET", f"git/matching-refs/{branch}")]:
            self._call("PATCH", f"git/refs/{branch}", {"sha": commit, "force": True})
        else:
            self._call("POST", "git/refs", {"ref": f"refs/{branch}", "sha": commit})
        return commit

    def _call(self, method: str, path: str, data: Any = None) -> Any:
        return _ask(method, f"{self._url}/{path}", self._token, self._ADVICE, data).json()
