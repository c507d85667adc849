"""Which issues a night's regressions call for: one for each cause, and only once.

Each issue ends in a hidden line of keys. A regression is already reported if an issue has one of its lookup
keys. That covers the same culprits, a commit and the release that ships it, and a regression that has a
culprit on one night and none on another. Failures have keys of their own, so that an issue about a release's
speed never silences one about its crash.
"""

import hashlib
import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from chunkmark.model.finding import PackageChange
from chunkmark.model.lock import Lock
from chunkmark.render import packages

MOST_BYTES = 65_536  # GitHub's limit on an issue's body is this many characters

_MARK = re.compile(r"<!-- chunkmark:([0-9a-f ]+)-->\s*\Z")
_MOST_SHOWN = 20
_MOST_KEYS = 1500  # 19,500 characters, which is three keys for every workload of the catalogue
_NOTE = "The nightly recognises this issue by a hidden last line, so close it rather than delete it."
_LEFT_OUT = "{} more regressions and {} explanations or reproducers are left out, to keep this issue short."


@dataclass(frozen=True)
class Regression:
    subject: str  # a workload's label, a probe's title, or a reader and writer
    text: str  # its section of an issue
    culprits: Sequence[PackageChange] = ()
    follows: str | None = None  # if a commit is blamed, the last release before it
    is_failure: bool = False
    size: float = math.inf  # the largest comes first
    details: Sequence[str] = ()  # its explanation and reproducer, which follow the text if there is room


@dataclass(frozen=True)
class Issue:
    title: str
    body: str
    is_failure: bool = False


def keys_in(body: str) -> set[str]:
    """The keys in an issue's last line. Text from a result can appear only in earlier lines."""
    return set(mark[1].split()) if (mark := _MARK.search(body)) else set()


def _key(entry: Regression, *parts: object) -> str:
    return hashlib.sha256(repr(("failure", *parts) if entry.is_failure else parts).encode()).hexdigest()[:12]


def _cause(entry: Regression) -> str:
    return _key(entry, *sorted((culprit.package, culprit.after or "") for culprit in entry.culprits))


def _keys(entry: Regression, zarr_release: str) -> tuple[set[str], list[str]]:
    """The keys that show this regression is already reported, and the keys to put into its own issue.

    `zarr_release` is zarr's version in the baseline. A regression without a culprit matches any report of its
    subject against that version.
    """
    reported, unblamed = (_key(entry, word, entry.subject, zarr_release) for word in ("reported", "unblamed"))
    if not entry.culprits:
        return {reported}, [reported, unblamed]
    own, other = ("commit", "release") if entry.follows else ("release", "commit")
    starts = [(entry.subject, culprit.package, entry.follows or culprit.before) for culprit in entry.culprits]
    return (
        {_cause(entry), unblamed, *(_key(entry, other, *start) for start in starts)},
        [_cause(entry), reported, *(_key(entry, own, *start) for start in starts)],
    )


def to_open(regressions: Iterable[Regression], baseline: Lock, known: set[str]) -> Iterator[Issue]:
    """Failures come first, and of each kind those with a culprit."""
    zarr_release, known = baseline.pins.get("zarr", ""), set(known)
    by_cause: defaultdict[str, dict[str, Regression]] = defaultdict(dict)
    for entry in sorted(regressions, key=lambda entry: (not entry.is_failure, not entry.culprits)):
        by_cause[_cause(entry)].setdefault(entry.subject, entry)
    for group in by_cause.values():
        if new := [entry for entry in group.values() if not _keys(entry, zarr_release)[0] & known]:
            new.sort(key=lambda entry: -entry.size)
            keys = list(dict.fromkeys(key for entry in new for key in _keys(entry, zarr_release)[1]))
            known.update(keys)
            yield Issue(_title(new, baseline)[:250], _body(new, keys[:_MOST_KEYS]), new[0].is_failure)


def _title(entries: Sequence[Regression], baseline: Lock) -> str:
    first = entries[0]
    cause = f"with {packages.in_words(first.culprits, ' with ')}"
    when = cause if first.culprits else f"since {baseline.name}, cause unknown"
    more = f" and {len(entries) - 1} more" if len(entries) > 1 else ""
    return f"{'Failure' if first.is_failure else 'Regression'} {when}: {first.subject}{more}"


def _body(entries: Sequence[Regression], keys: Sequence[str]) -> str:
    """Blocks are kept or left out whole, so that no fence stays open.

    The first regression's details get their room before the other regressions, and the other details last.
    """
    end = f"{_NOTE}\n\n<!-- chunkmark: {' '.join(sorted(keys))} -->"
    room = MOST_BYTES - len(end) - 2 * len(_LEFT_OUT)
    shown = [[entry.text, *entry.details] for entry in entries[:_MOST_SHOWN]]
    places = [(row, at) for row, blocks in enumerate(shown) for at in range(len(blocks))]
    kept: set[tuple[int, int]] = set()
    for row, at in sorted(places, key=lambda place: place[0] > 0 and place[1] > 0):
        size = len(shown[row][at].encode()) + 2
        if size <= room and (at == 0 or (row, 0) in kept):
            kept.add((row, at))
            room -= size
    texts = sum(at == 0 for _, at in kept)
    left_out = len(entries) - texts, sum(len(entry.details) for entry in entries) - (len(kept) - texts)
    note = [_LEFT_OUT.format(*left_out)] if any(left_out) else []
    return "\n\n".join([*(shown[row][at] for row, at in sorted(kept)), *note, end])
