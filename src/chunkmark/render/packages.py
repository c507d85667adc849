"""The packages that differ between two stacks, as reports show them."""

from collections.abc import Sequence

from chunkmark.model.finding import PackageChange, is_commit
from chunkmark.model.lock import Lock


def differences(before: Lock, after: Lock, tracked: Sequence[str]) -> list[PackageChange]:
    """The tracked packages come first."""
    names = sorted(before.differences(after), key=lambda name: name not in tracked)
    return [
        PackageChange(package=name, before=before.version(name), after=after.version(name)) for name in names
    ]


def summary(before: Lock, after: Lock, tracked: Sequence[str]) -> str:
    """All that differs between two stacks, starting with their Python if that does."""
    python = PackageChange(package="Python", before=before.python, after=after.python)
    changes = differences(before, after, tracked)
    return in_words([python, *changes] if before.python != after.python else changes)


def as_json(before: Lock, after: Lock, tracked: Sequence[str]) -> list[dict[str, str | None]]:
    """The `packages` field of a report: each `package` that differs, with its versions `from` and `to`."""
    return [change.model_dump(by_alias=True) for change in differences(before, after, tracked)]


def in_words(changes: Sequence[PackageChange], joiner: str = ", ") -> str:
    """As in "zarr 2.18.4 -> 3.0.0, donfig absent -> 0.8.1"."""
    return joiner.join(f"{c.package} {_version(c.before)} -> {_version(c.after)}" for c in changes) or "none"


def _version(text: str | None) -> str:
    return "absent" if text is None else text[:12] if is_commit(text) else text
