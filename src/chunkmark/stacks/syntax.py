"""Splitting the text of a STACK into its base and its changes."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress

from packaging.requirements import InvalidRequirement, Requirement

from chunkmark.errors import InputError
from chunkmark.stacks import pythons

_PLUS = re.compile(
    r"\s*\+\s*(?=git:|dir:|\.\.?(?:/|\+|$)|~?/|[A-Za-z][\w.\[\],-]*\s*(?:[=<>~!+]|$))", re.IGNORECASE
)


def python_of(changes: Iterable[str]) -> str | None:
    """The Python that a stack's changes choose. As with a package, two different ones conflict."""
    chosen = list(dict.fromkeys(filter(None, map(pythons.named, changes))))
    if len(chosen) > 1:
        raise InputError(f"a stack has one Python, but this names {' and '.join(chosen)}.")
    return chosen[0] if chosen else None


def is_source(part: str) -> bool:
    return part.startswith(("git:", "dir:"))


def is_pin(change: str) -> bool:
    return not (is_source(change) or pythons.named(change))


def is_file(text: str) -> bool:
    return os.path.isfile(os.path.expanduser(text))  # noqa: PTH111, PTH113  (these take any text)


def parts(text: str) -> list[str]:
    """A STACK's base and then its changes. A folder is given its `dir:`, and a path may hold a `+` itself."""
    text = text.strip()
    for end in (len(text), *(plus.start() for plus in reversed(list(_PLUS.finditer(text))))):
        if os.path.exists(os.path.expanduser(re.sub("(?i)^dir:", "", text[:end]))):  # noqa: PTH110, PTH111
            first, changes = text[:end], _PLUS.split(text[end:])[1:]
            break
    else:
        first, *changes = _PLUS.split(text)
    # `+zarr` is the package even beside a folder of that name, and `2025-06` is the date.
    is_name = first.lower() in ("latest", "current") or re.fullmatch(r"[\d/-]+", first)
    is_folder = not is_name and os.path.isdir(os.path.expanduser(first))  # noqa: PTH111, PTH112
    found = [
        f"dir:{first}" if is_folder else first,
        *(f"dir:{one}" if one[0] in "./~" else one for one in changes),
    ]
    return [re.sub("(?i)^(git|dir):", lambda prefix: prefix[0].lower(), part) for part in found]


def requirement(text: str) -> Requirement:
    with suppress(InvalidRequirement):
        if not (wanted := Requirement(text)).url:
            return wanted
    raise InputError(f"{text!r} is not a pin: write it as name==version.")
