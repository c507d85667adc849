"""A case is one choice on each axis. Its id spells out the choices, so the id is all that needs storing."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

from chunkmark.errors import InputError
from chunkmark.model.conformance import axes
from chunkmark.model.conformance.axes import AXES, PRIORITIES, Value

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
    """The case that an id names, whether it is listed or not. The id's words may come in any order."""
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
