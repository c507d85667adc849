"""Parsing the DATES argument: a day, a month, or a range that includes both ends."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, date, datetime

from chunkmark.errors import InputError
from chunkmark.model.lock import DEFAULT_PYTHON

FIRST = date(2024, 1, 1)

# These are tried after separators have been replaced by single spaces, so 2025/06 is read as "2025 06".
_SPELLINGS = (
    *("%Y %m %d", "%Y %m", "%m %Y"),
    *("%b %Y", "%Y %b", "%d %b %Y", "%b %d %Y", "%Y %b %d"),
    *("%B %Y", "%Y %B", "%d %B %Y", "%B %d %Y", "%Y %B %d"),
)


class UnknownNameError(InputError):
    """The text does not look like a date, so it may have been meant as another kind of stack."""


def midnight(day: date) -> datetime:
    return datetime(day.year, day.month, day.day, tzinfo=UTC)


def today() -> date:
    return datetime.now(UTC).date()


def parse(text: str) -> date:
    """The snapshot date that `text` names. A month stands for its first day."""
    day = _read(text.strip())
    if day < FIRST:
        raise InputError(
            f"no snapshot for {day}: the history starts at {FIRST}, "
            f"the first that installs on Python {DEFAULT_PYTHON}."
        )
    if day > today():
        raise InputError(f"no snapshot for {day}: that is in the future (today is {today()} in UTC).")
    return day


def _read(text: str) -> date:
    words = re.sub(r"[-/._,\s]+", " ", text)
    words = re.sub(r"^(\d{4})(\d\d)(\d\d)?$", r"\1 \2 \3", words).strip()
    for spelling in _SPELLINGS:
        with suppress(ValueError):
            return datetime.strptime(words, spelling).date()
    if re.fullmatch(r"\d\d? \d\d? \d{2,4}", words):
        raise InputError(f"{text!r} could have the day or the month first: write it as YYYY-MM-DD.")
    if re.fullmatch(r"\d{4} \d\d?( \d\d?)?", words):
        raise InputError(f"{text!r} is not a date: the calendar has no such month or day.")
    raise UnknownNameError(
        f"{text!r} names no snapshot: write a date, 2025-06-01 or 2025-06, or a range A..B."
    )


def months(start: date, end: date) -> list[date]:
    """Every first of a month from `start` to `end`."""
    firsts = (date(year, month, 1) for year in range(start.year, end.year + 1) for month in range(1, 13))
    return [first for first in firsts if start <= first <= end]


def ends(text: str, dots: str = r"\.{2,3}") -> tuple[str, str] | None:
    """The two sides of a range, either of which may be empty, or None if `text` is not a range."""
    sides = [side.strip() for side in re.split(dots, text)]
    if len(sides) > 2:
        raise InputError(f"{text!r} is not a range: it needs exactly one '..'.")
    return (sides[0], sides[1]) if len(sides) == 2 else None


def between(start: date, end: date) -> list[date]:
    """The monthly snapshots of a range that a user gave."""
    if start > end:
        raise InputError(f"the range {start}..{end} is reversed: write {end}..{start}.")
    if not (found := months(start, end)):
        raise InputError(f"the range {start}..{end} holds no first of a month: name the days one by one.")
    return found


def select(texts: Iterable[str]) -> list[date]:
    """The dates that these arguments name, oldest first. No arguments means every month so far."""
    chosen: set[date] = set()
    for text in texts:
        if sides := ends(text):
            start, end = sides
            chosen.update(between(parse(start) if start else FIRST, parse(end) if end else today()))
        else:
            chosen.add(parse(text))
    return sorted(chosen) or months(FIRST, today())
