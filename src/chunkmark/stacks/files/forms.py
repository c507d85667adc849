"""Telling which form a file has. That goes by its text, since pasted output has no telling name."""

import json
import re
import tomllib
from pathlib import Path

import charset_normalizer
import click
import yaml

from chunkmark.errors import InputError
from chunkmark.stacks.files import conda, pip, projects, reports
from chunkmark.stacks.files.declared import Declared

_MOST_BYTES = 10_000_000


def load(path: Path) -> str:
    if not path.is_file():
        raise InputError(
            f"{path} is a folder, not a file." if path.is_dir() else f"the file {path} does not exist."
        )
    if path.stat().st_size > _MOST_BYTES:
        raise InputError(f"{path} is over {_MOST_BYTES // 10**6} MB, too large for a list of packages.")
    if (text := charset_normalizer.from_path(path).best()) is None:
        raise InputError(f"{path} is not text, so it cannot be a list of packages.")
    # Copied text comes with a terminal's colours, a web page's spaces, or the fence of a Markdown block.
    plain = click.unstyle(str(text)).replace("\N{NO-BREAK SPACE}", " ")
    lines = "\n".join(plain.splitlines()) + "\n"
    return fenced[1] if (fenced := re.fullmatch(r"\s*```\w*(\n[^`]*)```\s*", lines)) else lines


def read(path: Path, python: str | None = None) -> Declared:
    """What a file declares. `python` matters only to a lock that holds the packages of several Pythons."""
    text = load(path)
    try:
        return _parse(text, path, python)
    except InputError as error:
        raise (error if str(path) in str(error) else InputError(f"{path}: {error}")) from None
    except (ValueError, yaml.YAMLError, RecursionError) as error:
        raise InputError(f"{path} cannot be read: {error}") from None
    except (KeyError, TypeError, AttributeError) as error:
        fault = f"an entry has no {error}" if isinstance(error, KeyError) else "an entry has the wrong type"
        raise InputError(f"{path} is no list of packages in a form that Chunkmark reads: {fault}.") from None


def _parse(text: str, path: Path, python: str | None) -> Declared:
    suffix = path.suffix.lower()
    if suffix == ".py" or projects.SCRIPT_HEADER.search(text):
        return projects.script(text)
    if suffix == ".json" or re.match(r"\s*(\{|\[\s*[{\]])", text):
        # pip's notice about its own upgrade may follow.
        data, _ = json.JSONDecoder().raw_decode(text.lstrip())
        if isinstance(data, dict) and "dependencies" in data:
            return conda.environment(data, path, load)
        entries = data["packages"] if isinstance(data, dict) else data
        return (
            conda.json_list(entries)
            if any("build_string" in one for one in entries)
            else pip.listing(entries)
        )
    if suffix == ".toml" or re.search(r"(?m)^[ \t]*\[\[?(package|project|tool|metadata)[\w.-]*\]", text):
        return projects.read(tomllib.loads(text), python)
    if re.search(r"(?m)^environments:", text):
        return conda.pixi_lock(text)
    if suffix in (".yml", ".yaml") or re.search(r"(?m)^[ \t]*dependencies[ \t]*:", text):
        return conda.environment(yaml.safe_load(text), path, load)
    if reports.MARK.search(text):
        return reports.read(text)
    if pip.TABLE_HEADER.search(text):
        return pip.table(text)
    if conda.LIST_MARK.search(text):
        return conda.text_list(text)
    return pip.requirements(text, path, load)
