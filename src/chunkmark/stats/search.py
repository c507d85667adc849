"""The two searches behind `blame`. Both assume that a change stays once it has been made."""

from collections.abc import Callable, Sequence


def needed(candidates: Sequence[str], shows: Callable[[list[str]], bool]) -> list[str]:
    """A set of candidates that shows a change, and no longer does if any one of them is left out.

    The list is empty if even all the candidates together do not show it. Put the likeliest first: one that is
    enough by itself is found in about 2 * log2(its position) questions.
    """
    found: list[str] = []
    pool = list(candidates)
    while pool:
        too_few, enough, stride = 0, len(pool), 1
        while enough - too_few > 1:
            count = min(too_few + stride, (too_few + enough) // 2)
            if shows([*found, *pool[:count]]):
                enough = count
            else:
                too_few, stride = count, max(1, count)
        if not found and enough == len(pool) and not shows(pool):
            return []
        found.insert(0, pool[enough - 1])
        pool = pool[: enough - 1]
        if shows(found):
            break
    return found


def bisect(count: int, shows: Callable[[int, int, int], bool | None]) -> tuple[int, int]:
    """The last position known to lack a change and the first known to have it.

    Position 0 must lack it and the last must have it. `shows` gets a position, and the two that enclose what
    is left of the search. A position that answers None is stepped over, so the two that are returned need not
    be neighbours.
    """
    last_without, first_with, unusable = 0, count - 1, set()
    while positions := [
        position for position in range(last_without + 1, first_with) if position not in unusable
    ]:
        position = positions[len(positions) // 2]
        if (answer := shows(position, last_without, first_with)) is None:
            unusable.add(position)
        elif answer:
            first_with = position
        else:
            last_without = position
    return last_without, first_with
