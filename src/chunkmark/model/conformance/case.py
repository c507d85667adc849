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
    filter: str
    resize: str
    write_api: str
    blocks: str
    cf: str
    read_api: str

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
    def added(self) -> dict[str, Value]:
        """The choices that an adapter has to say that it knows."""
        return {axis: value for axis, value in self.choices.items() if AXES[axis][value].added}

    @cached_property
    def priority(self) -> str:
        return PRIORITIES[max(AXES[axis][value].rank for axis, value in self.choices.items())]

    @property
    def urgency(self) -> tuple[str, int, int, str]:
        """Sorts by priority, then format 3 first, then the simplest first."""
        return self.priority, -self.format, self.id.count("-"), self.id

    def described(self) -> dict[str, Value]:
        """An added axis is left out at its default, so an older adapter sees no field that is new to it."""
        known = {a: v for a, v in self.choices.items() if a not in axes.ADDED_AXES or a in self.added}
        return {"id": self.id, "priority": self.priority, **known}

    def __hash__(self) -> int:
        return hash(self.id)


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
