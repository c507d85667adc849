"""Release dates, from the package index that the user's own tools use."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache

import requests
from packaging.version import InvalidVersion, Version
from pypi_simple import PYPI_SIMPLE_ENDPOINT, NoSuchProjectError, PyPISimple, UnsupportedContentTypeError

from chunkmark.errors import ChunkmarkError, InputError
from chunkmark.stacks import user_settings


class UnreachableIndexError(ChunkmarkError):
    def __init__(self, cause: str) -> None:
        message = f"cannot reach the package index {_name_and_url()[1]} ({cause})"
        super().__init__(re.sub(r"//[^/@\s]+@", "//", message) + ": check the network and index settings.")


@dataclass(frozen=True)
class Release:
    version: Version
    uploaded: datetime
    platforms: frozenset[str] = frozenset()  # the platform tags of its wheels, such as "win_amd64" or "any"

    def runs_on(self, system: str) -> bool:
        """False if all its wheels are for other systems than this `sys.platform`, as pywin32's are."""
        word = {"darwin": "macosx", "win32": "win"}.get(system, system)
        return not self.platforms or any(tag == "any" or word in tag for tag in self.platforms)


def stable_before(releases: Iterable[Release], moment: datetime) -> list[Version]:
    """The stable releases that a user could have got at that moment, even if yanked since; newest first."""
    versions = (release.version for release in releases if release.uploaded < moment)
    return sorted((version for version in versions if not version.is_prerelease), reverse=True)


def uploaded(package: str, version: str) -> datetime:
    for release in releases(package):
        if release.version == Version(version):
            return release.uploaded
    stable = (release.version for release in releases(package) if not release.version.is_prerelease)
    raise InputError(f"{package} has no release {version}; its newest is {max(stable, default='none')}.")


def between(package: str, start: str, end: str) -> list[str]:
    """The stable releases between two versions, in order from `start` to `end`.

    Backports uploaded after the higher version are left out: zarr 2.18.5 is not between 2.18.4 and 3.0.2.
    """
    low, high = sorted((Version(start), Version(end)))
    latest = next((r.uploaded for r in releases(package) if r.version == high), datetime.now(UTC))
    found = [str(version) for version in stable_before(releases(package), latest) if low < version < high]
    return found if Version(start) == high else found[::-1]


def _name_and_url() -> tuple[str, str]:
    chosen = user_settings.variables().get("UV_DEFAULT_INDEX", PYPI_SIMPLE_ENDPOINT)
    named = re.fullmatch(r"([\w.-]+)=(.+)", chosen)
    return (named[1], named[2]) if named else ("", chosen)


def client() -> PyPISimple:
    """A client for the index that uv is given, with the same credentials and proxy."""
    (name, url), env = _name_and_url(), user_settings.variables()
    prefix = f"UV_INDEX_{re.sub('[.-]', '_', name.upper())}"
    login = (env.get(f"{prefix}_USERNAME", ""), env.get(f"{prefix}_PASSWORD", ""))
    simple = PyPISimple(url, auth=login if any(login) else None)
    simple.s.mount(url, requests.adapters.HTTPAdapter(max_retries=3))  # an index may drop a connection
    if not requests.utils.should_bypass_proxies(url, env.get("NO_PROXY")):
        simple.s.proxies = {scheme: env.get(f"{scheme.upper()}_PROXY", "") for scheme in ("http", "https")}
    return simple


@cache
def releases(package: str) -> tuple[Release, ...]:
    """A package's releases, each with the upload time of its first file."""
    try:
        with client() as simple:
            files = simple.get_project_page(package, timeout=30).packages
    except NoSuchProjectError:
        raise InputError(f"the package index has no package named {package!r}.") from None
    except (requests.RequestException, UnsupportedContentTypeError) as error:
        raise UnreachableIndexError(type(error).__name__) from error
    uploaded: dict[Version, datetime] = {}
    platforms: defaultdict[Version, set[str]] = defaultdict(set)
    for file in files:
        try:
            version = Version(file.version or "")
        except InvalidVersion:
            continue
        if file.filename.endswith(".whl"):
            platforms[version].add(file.filename.removesuffix(".whl").rpartition("-")[2])
        if file.upload_time:
            uploaded[version] = min(file.upload_time, uploaded.get(version, file.upload_time))
    if not uploaded:
        raise ChunkmarkError(f"the package index gives no upload times for {package}: use one that does.")
    return tuple(
        Release(version, moment, frozenset(platforms[version])) for version, moment in uploaded.items()
    )
