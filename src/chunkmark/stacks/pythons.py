"""Which Python a stack gets."""

import re

from poetry.core.constraints.version import parse_constraint

from chunkmark.errors import ChunkmarkError, InputError
from chunkmark.model.lock import DEFAULT_PYTHON
from chunkmark.system import programs

OLDEST = "3.10"  # the oldest that the guest code runs on
# Of the Pythons that a file allows, it gets the first in this order.
PREFERRED = (DEFAULT_PYTHON, "3.13", "3.11", "3.14", "3.10", "3.15")


def named(change: str) -> str | None:
    """The version in a change such as `python==3.13`, or None if the change is not about Python."""
    if not re.match(r"python\s*([=<>~!]|$)", change, re.IGNORECASE):
        return None
    if not (found := re.fullmatch(r"python\s*==?\s*(\d+\.\d+(?:\.\d+)?)(\.\*)?", change, re.IGNORECASE)):
        raise InputError(f"{change!r} names no single Python: write it as python==3.13.")
    if is_too_old(found[1]):
        raise InputError(f"Python {found[1]} is too old: Chunkmark measures in Python {OLDEST} and later.")
    return found[1]


def is_too_old(version: str) -> bool:
    return [int(part) for part in version.split(".")] < [int(part) for part in OLDEST.split(".")]


def minor(version: str) -> str:
    return ".".join(version.split(".")[:2])


def allows(constraint: str, python: str) -> bool:
    """Whether a constraint of pip's, conda's or Poetry's allows any release of this Python's
    minor version.
    """
    try:
        return parse_constraint(constraint).allows_any(parse_constraint(f"{minor(python)}.*"))
    except ValueError:
        raise InputError(f"{constraint!r} is no version of Python.") from None


def markers(python: str) -> dict[str, str]:
    """What environment markers are evaluated against. "3.12" stands for its newest patch release."""
    full = f"{python}.99" if python == minor(python) else python
    return {"python_version": minor(python), "python_full_version": full, "implementation_version": full}


def fetch(python: str) -> None:
    """Fetch a Python now, so that a version which does not exist is named as the cause."""
    try:
        programs.python(python)
    except ChunkmarkError as error:
        if "No candidates were found" in str(error):
            raise InputError(f"conda-forge has no Python {python} for this machine.") from None
        raise
