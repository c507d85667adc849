"""The listed cases, and selecting among them by id, pattern and priority."""

import re
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path

from chunkmark.errors import InputError
from chunkmark.model.conformance.axes import PRIORITIES
from chunkmark.model.conformance.case import Case, parse

LIST = Path(__file__).with_name("cases.txt")


@cache
def listed() -> tuple[Case, ...]:
    return tuple(ordered(map(parse, LIST.read_text(encoding="utf-8").split())))


def ordered(cases: Iterable[Case]) -> list[Case]:
    return sorted(set(cases), key=lambda case: case.urgency)


def select(ids: Sequence[str] = (), priorities: Sequence[str] = ()) -> list[Case]:
    """The cases with any of these ids or patterns, and any of these priorities."""
    wanted = {f"P{text.upper().removeprefix('P')}": text for text in priorities}
    if unknown := sorted(wanted.keys() - set(PRIORITIES)):
        raise InputError(f"{wanted[unknown[0]]!r} is no priority: choose from {', '.join(PRIORITIES)}.")
    named = [case for text in ids for case in _matching(text)] if ids else listed()
    if not (found := ordered(case for case in named if not wanted or case.priority in wanted)):
        raise InputError(f"none of those cases has the priority {' or '.join(wanted)}.")
    return found


def _matching(text: str) -> list[Case]:
    if not re.search(r"[*?[]", text):
        return [parse(text)]
    if not (found := [case for case in listed() if fnmatchcase(case.id, text.lower())]):
        raise InputError(f"no case matches {text!r}: see `conform --list`.")
    return found
