"""A release may put a function into another file. That alone explains no change in performance."""

from collections import Counter
from collections.abc import Sequence
from typing import Protocol, TypeVar


class _Counted(Protocol):
    @property
    def name(self) -> str: ...
    @property
    def file(self) -> str: ...
    @property
    def before(self) -> int: ...
    @property
    def after(self) -> int: ...


_Function = TypeVar("_Function", bound=_Counted)


def without_relocated(functions: Sequence[_Function]) -> list[_Function]:
    """Leave out each function that has as many calls as before, but in another file of its package."""

    def key(one: _Counted) -> tuple[str, str, int]:
        """The package, the name and the calls. A function that went or came has calls on one side only."""
        return one.file.partition("/")[0], one.name, one.before + one.after

    went = Counter(key(one) for one in functions if not one.after)
    came = Counter(key(one) for one in functions if not one.before)
    return [one for one in functions if (one.before and one.after) or went[key(one)] != came[key(one)]]
