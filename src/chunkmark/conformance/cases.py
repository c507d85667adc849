"""A case is one choice on each axis. Its id spells the choices out, so an id is all there is to keep."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from fnmatch import fnmatchcase
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from chunkmark.conformance import axes
from chunkmark.conformance.axes import AXES, PRIORITIES, Value
from chunkmark.errors import InputError

LIST = Path(__file__).with_name("cases.txt")

_WORDS = {choice.word: (axis, value) for axis, values in AXES.items() for value, choice in values.items()}


@dataclass(frozen=True)
class Case:
    format: int
    dtype: str
    dims: int
    shape: str
    endian: str
    values: str
    fill: str
    codec: str
    order: str
    keys: str
    sharding: str
    node: str
    input: str
    write: str
    read: str
    store: str

    @classmethod
    def of(cls, chosen: Mapping[str, Any]) -> "Case":
        return cls(**{axis: chosen.get(axis, axes.default(axis)) for axis in AXES})

    @cached_property
    def choices(self) -> dict[str, Value]:
        return asdict(self)

    @cached_property
    def id(self) -> str:
        return "-".join(
            AXES[axis][value].word
            for axis, value in self.choices.items()
            if axis in axes.ALWAYS_NAMED or value != axes.default(axis)
        )

    @cached_property
    def priority(self) -> str:
        return PRIORITIES[max(AXES[axis][value].rank for axis, value in self.choices.items())]

    @property
    def urgency(self) -> tuple[str, int, int, str]:
        """Sorts by priority, then format 3 first, then the simplest first."""
        return self.priority, -self.format, self.id.count("-"), self.id

    def described(self) -> dict[str, Value]:
        return {"id": self.id, "priority": self.priority, **self.choices}


def parse(text: str) -> Case:
    """Any valid id names a case, listed or not. Its words may come in any order."""
    chosen: dict[str, Value] = {}
    for word in text.strip().lower().split("-"):
        if word not in _WORDS:
            raise InputError(f"{text!r} is no case: {word!r} is no word of an id; see `conform --list`.")
        axis, value = _WORDS[word]
        if chosen.setdefault(axis, value) != value:
            raise InputError(f"{text!r} is no case: it chooses the {axis} twice.")
    if missing := [axis for axis in axes.ALWAYS_NAMED if axis not in chosen]:
        raise InputError(f"{text!r} names no {missing[0]}: start it like v3-float32-2d, or use *{text}*.")
    case = Case.of(chosen)
    if conflict := axes.conflict(case.choices):
        raise InputError(f"{text!r} is no case: {conflict}.")
    return case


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
