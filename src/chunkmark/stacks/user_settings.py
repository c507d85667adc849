"""The few settings of uv and pip that Chunkmark takes from the user.

A date must resolve to the same lock for everyone, so uv runs without its configuration files and without most
`UV_*` variables. Only the default index gets through, with the credentials, certificates and proxy needed to
reach it. Extra indexes and `find-links` do not, because they could offer other releases.
"""

import os
import re
import sys
import tomllib
from collections.abc import Iterator
from functools import cache as memoized
from pathlib import Path
from typing import Any

from chunkmark.errors import InputError
from chunkmark.system import cache, processes

_ALLOWED = re.compile(
    r"UV_(INDEX_\w+_(USERNAME|PASSWORD)|KEYRING_PROVIDER|CREDENTIALS_DIR|NATIVE_TLS|SYSTEM_CERTS"
    r"|INSECURE_HOST|HTTP_\w+|REQUEST_TIMEOUT)"
)
_WITHHELD = re.compile(r"UV_.*|SETUPTOOLS_SCM_.*|MACOSX_DEPLOYMENT_TARGET")
# The allowed keys of uv.toml, and the variable that carries each to uv.
_VARIABLES = {
    "keyring-provider": "UV_KEYRING_PROVIDER",
    "native-tls": "UV_NATIVE_TLS",
    "system-certs": "UV_SYSTEM_CERTS",
    "allow-insecure-host": "UV_INSECURE_HOST",
    "http-proxy": "HTTP_PROXY",
    "https-proxy": "HTTPS_PROXY",
    "no-proxy": "NO_PROXY",
}


def variables() -> dict[str, str]:
    """The environment in which to run `uv --no-config`. `UV_DEFAULT_INDEX` holds the user's index, if any."""
    env = {
        name: value
        for name, value in os.environ.items()
        if _ALLOWED.fullmatch(name) or not _WITHHELD.fullmatch(name)
    }
    indexes = [os.environ.get(name) for name in ("UV_DEFAULT_INDEX", "UV_INDEX_URL", "PIP_INDEX_URL")]
    indexes.append(None if any(indexes) else _pip_index())
    for path in _config_files():
        try:
            table = _uv_table(path)
            for settings in (table.get("pip", {}), table):
                indexes += _default_indexes(settings)
                for key in settings.keys() & _VARIABLES.keys():
                    if _VARIABLES[key].lower() not in env:  # as in https_proxy
                        env.setdefault(_VARIABLES[key], _as_text(key, settings[key]))
        except (ValueError, TypeError, KeyError, AttributeError) as error:
            raise InputError(f"uv's settings in {path} cannot be read: {error}") from None
    if index := next(filter(None, indexes), None):
        env["UV_DEFAULT_INDEX"] = index
    return env


@memoized
def _pip_index() -> str | None:
    printed = processes.run([sys.executable, "-m", "pip", "config", "list"]).stdout
    setting = re.search(r"^(?:global|install)\.index-url='(.+)'$", printed, re.MULTILINE)
    return setting[1] if setting else None


def _config_files() -> list[Path]:
    """The files that uv would read when run in the cache: a project's, the user's, then the system's."""
    if chosen := os.environ.get("UV_CONFIG_FILE"):
        return [Path(chosen)]
    if os.environ.get("UV_NO_CONFIG", "").lower() in ("1", "true", "yes", "on"):
        return []
    folders = (cache.root(), *cache.root().parents)
    project = [folder / name for folder in folders for name in ("uv.toml", "pyproject.toml")]
    user = [Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "uv/uv.toml")]
    system_folders = (os.environ.get("XDG_CONFIG_DIRS") or "/etc/xdg").split(":")
    system = [Path(folder, "uv/uv.toml") for folder in (*system_folders, "/etc")]
    found = (next(filter(_has_settings, paths), None) for paths in (project, user, system))
    return [path for path in found if path]


def _has_settings(path: Path) -> bool:
    return os.access(path, os.R_OK) and (path.name == "uv.toml" or b"[tool.uv" in path.read_bytes())


def _uv_table(path: Path) -> Any:
    table = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    return table.get("tool", {}).get("uv", {}) if path.name == "pyproject.toml" else table


def _default_indexes(settings: Any) -> Iterator[str | None]:
    """Each as `URL` or `NAME=URL`. uv finds an index's credentials by its name."""
    for index in settings.get("index", []):
        if index.get("default"):
            yield f"{index['name']}={index['url']}" if "name" in index else index["url"]
    yield settings.get("index-url")


def _as_text(key: str, value: object) -> str:
    if isinstance(value, list):
        return ("," if key == "no-proxy" else " ").join(value)
    return str(int(value) if isinstance(value, bool) else value)
