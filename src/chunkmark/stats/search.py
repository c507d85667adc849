"""The two searches of a blame, over plain questions. Both take it that a change, once made, stays."""

from collections.abc import Callable, Sequence


def needed(candidates: Sequence[str], shows: Callable[[list[str]], bool]) -> list[str]:
    """Some candidates that show a change together, and no longer without any one; none if not even all do.

    The likeliest come first: one that is enough by itself costs about twice the logarithm of its place.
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


def bisect(count: int, shows: Callable[[int], bool | None]) -> tuple[int, int]:
    """The last place known to lack a change and the first known to have it, given that the ends differ.

    A place that answers None is stepped over, so the two need not be neighbours.
    """
    without, having, mute = 0, count - 1, set()
    while places := [place for place in range(without + 1, having) if place not in mute]:
        place = places[len(places) // 2]
        if (answer := shows(place)) is None:
            mute.add(place)
        elif answer:
            having = place
        else:
            without = place
    return without, having
