"""The functions whose calls differ between two stacks."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from chunkmark.model.relocation import without_relocated

Calls = Mapping[tuple[str, str], int]  # by qualified name and package-relative file


@dataclass(frozen=True)
class Moved:
    name: str
    file: str
    before: int
    after: int

    @property
    def package(self) -> str:
        return self.file.partition("/")[0]


def moved(before: Sequence[Calls], after: Sequence[Calls]) -> list[Moved]:
    """The functions that moved, largest change first, from repeated counts in each stack.

    Some counts vary from call to call, such as how many reads an answer arrives in. So a function has moved
    only if the gap between the stacks is wider than the spread within each: 100 and 104 against 107 and 108
    has not. The lowest count of each stack is reported. Of equal changes, 0 to 20 comes before 20 to 40,
    since a function that is new is more often the cause.
    """
    found = []
    for function in {function for calls in (*before, *after) for function in calls}:
        old, new = ([calls.get(function, 0) for calls in side] for side in (before, after))
        gap = max(min(new) - max(old), min(old) - max(new))
        if gap > max(max(old) - min(old), max(new) - min(new)):
            found.append(Moved(*function, min(old), min(new)))
    return sorted(
        without_relocated(found),
        key=lambda one: (-abs(one.after - one.before), min(one.before, one.after), one.file, one.name),
    )
