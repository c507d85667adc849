"""The stacks of a RANGE."""

from chunkmark.errors import InputError
from chunkmark.model.lock import Lock
from chunkmark.stacks import dates, names
from chunkmark.stacks.extras import NotReleasedError
from chunkmark.stacks.names import Stacks


def stacks_of(stacks: Stacks, text: str, repository: str | None) -> list[Lock]:
    """A range's ends and, between two snapshots, every month. Two revisions share the first's snapshot."""
    sides = names.ends(text)
    if not sides or (repository and not all(sides)):
        example = "v3.1.3..main" if repository else "2025-01..2025-06"
        raise InputError(f"{text!r} is no range: write two ends, as in {example}.")
    if repository:
        start, end = map(stacks.repository(repository).hash, sides)
        stacks.repository(repository).between(start, end)  # refuses a reversed range
        day = stacks.repository(repository).date(start)
        first, last = (stacks.get(f"{day}+git:{repository}@{commit[:12]}") for commit in (start, end))
    else:
        first, last = _ends(
            stacks, sides[0] or str(dates.FIRST), sides[1] or str(dates.today().replace(day=1))
        )
    if first.contents == last.contents:
        raise InputError(f"both ends of {text} are the same stack.")
    if not (first.is_snapshot and last.is_snapshot):
        return [first, last]
    if first.date > last.date:
        raise InputError(f"the range {first.date}..{last.date} is reversed: write {last.date}..{first.date}.")
    inner = (day for day in dates.months(first.date, last.date) if first.date < day < last.date)
    return [first, *map(stacks.snapshot, inner), last]


def _ends(stacks: Stacks, start: str, end: str) -> list[Lock]:
    """A range of months starts no earlier than the first release of an extra package."""
    try:
        return stacks.to_compare(start, end)
    except NotReleasedError as error:
        if not ((last := stacks.get(end)).is_snapshot and error.lock.is_snapshot):
            raise
        return [stacks.snapshots_of([*dates.months(error.lock.date, last.date), last.date])[0], last]
