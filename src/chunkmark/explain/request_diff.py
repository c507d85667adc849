"""The difference between two lists of requests, key by key, with repeats folded."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from chunkmark.explain.requests import Request

_MOST_CHANGES = 15
_MOST_KEYS = 24
_Pair = tuple[list[Request], list[Request]]  # one key's requests, before and after


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def listed(words: Iterable[str], most: int) -> str:
    distinct = list(dict.fromkeys(words))
    return ", ".join(distinct[:most]) + (
        f" and {len(distinct) - most:,} more" if len(distinct) > most else ""
    )


def tally(requests: Iterable[Request]) -> str:
    """As in "20 GETs, 1 HEAD"."""
    methods = Counter(request.method for request in requests)
    return ", ".join(counted(count, method) for method, count in sorted(methods.items())) or "none"


def patterns(keys: Iterable[str]) -> str:
    """A key alone is named. Several are given with N for each number, as in "c/N/N"."""
    alike = defaultdict(list)
    for key in dict.fromkeys(keys):
        alike[re.sub(r"\d+", "N", key)].append(key)
    return listed((pattern if len(found) > 1 else found[0] for pattern, found in alike.items()), 3)


def lines(before: Sequence[Request], after: Sequence[Request]) -> list[str]:
    """A line for each way in which keys changed, with the names of those keys below it."""
    changes, same = _folded(before, after)
    if not changes:
        return ["Both stacks send the same requests."]
    found = [line for change in changes[:_MOST_CHANGES] for line in change]
    if len(changes) > _MOST_CHANGES:
        found.append(f"{counted(len(changes) - _MOST_CHANGES, 'more change')}; --json has every request.")
    if same:
        found.append(f"No change for {counted(same, 'other key')}.")
    return found


def headlines(before: Sequence[Request], after: Sequence[Request]) -> list[str]:
    """Only the first line of each change."""
    return [change[0] for change in _folded(before, after)[0]]


def _folded(before: Sequence[Request], after: Sequence[Request]) -> tuple[list[list[str]], int]:
    """The lines of each change, those of the most keys first, and the number of keys that did not change.

    The order of requests does not count. Keys are folded if they differ in nothing but their exact ranges.
    """
    by_key: defaultdict[str, _Pair] = defaultdict(lambda: ([], []))
    for side, requests in enumerate((before, after)):
        for request in requests:
            by_key[request.key][side].append(request)
    changes = defaultdict(list)
    for key in sorted(by_key, key=_natural):
        old, new = by_key[key]
        if _exactly(old) != _exactly(new):
            changes[_change(by_key[key], details=False)].append(key)
    found = []
    for rough, keys in sorted(changes.items(), key=lambda change: -len(change[1])):
        exact = [_change(by_key[key], details=True) for key in keys]
        if len(keys) == 1:
            found.append([f"{keys[0]}: {exact[0]}"])
            continue
        is_alike = len(set(exact)) == 1
        headline = f"{len(keys):,} keys like {patterns(keys)}: {exact[0] if is_alike else rough}"
        example = [] if is_alike else [f"  for example {keys[0]}: {exact[0]}"]
        found.append([headline, f"  {listed(keys, _MOST_KEYS)}", *example])
    return found, len(by_key) - sum(map(len, changes.values()))


def _natural(key: str) -> list[str | int]:
    """Sorts c/2 before c/10."""
    return [int(part) if at % 2 else part for at, part in enumerate(re.split(r"(\d+)", key))]


def _exactly(requests: Iterable[Request]) -> Counter[object]:
    return Counter((r.method, r.range, r.status, r.deleted) for r in requests)


def _change(pair: _Pair, details: bool) -> str:
    old, new = (_describe(requests, details) for requests in pair)
    return f"{old} -> {new}" + (" (they differ further on)" if details and old == new else "")


def _describe(requests: Iterable[Request], details: bool) -> str:
    """As in "1 HEAD (404), 2 GETs of bytes 0-63, 64-127"."""
    kinds = defaultdict(list)
    for request in requests:
        problem = "" if 200 <= (request.status or 0) < 300 else f" ({request.status or 'no answer'})"
        kinds[request.method, bool(request.range), problem].append(request)
    parts = []
    for (method, is_ranged, problem), alike in sorted(kinds.items()):
        what = " of a range" if is_ranged else ""
        if details and is_ranged:
            ranges = sorted((str(request.range).removeprefix("bytes=") for request in alike), key=_natural)
            what = f" of bytes {listed(ranges, 3)}"
        if details and (deleted := [key for request in alike for key in request.deleted]):
            what = f" of {counted(len(deleted), 'key')} ({patterns(deleted)})"
        parts.append(counted(len(alike), method) + what + problem)
    return " + ".join(parts) or "none"
