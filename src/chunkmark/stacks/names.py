"""Turning a STACK argument, such as `2025-06+zarr==3.0.8`, into a lock."""

import json
import os
import re
import sysconfig
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import date
from functools import cache as memoized
from importlib import metadata
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from chunkmark.errors import InputError
from chunkmark.model.lock import DEFAULT_PYTHON, Lock
from chunkmark.stacks import dates, index, pins_file, resolve, swap, uv
from chunkmark.stacks.commits import Repository
from chunkmark.stacks.snapshots import Snapshots
from chunkmark.system import cache
from chunkmark.system.files import write_whole

_FORMS = (
    "a date such as 2025-06, latest, zarr==3.0.8, 2025-06+s3fs==2025.3.0, a file, git:PATH@REV or current"
)
_PLUS = re.compile(r"\s*\+\s*(?=git:|[A-Za-z][\w.\[\],-]*\s*(?:[=<>~!+]|$))")
# The two dots of a range, but not those in a path such as ../pins.txt.
_DOTS = re.compile(r"(?<![/:.])(?!^\.\./)\.\.(?:\.(?![./]))?")


def ends(text: str) -> tuple[str, str] | None:
    """The two sides of a range of stacks, either of which may be empty, or None if `text` is not a range."""
    return dates.ends(text, _DOTS.pattern)


class Stacks:
    """Finds the lock of any stack.

    A snapshot that `envs/` lacks is kept in the cache, so that looking it up adds nothing to the history.
    """

    def __init__(self, snapshots: Snapshots, say: Callable[[str], None]) -> None:
        self.snapshots = snapshots
        self._say = say
        self._known: dict[str, Lock] = {}
        self.repository = memoized(Repository)

    def get(self, text: str) -> Lock:
        text = text.strip()
        if text not in self._known:
            try:
                self._known[text] = self._lock(text)
            except uv.ConflictError as error:
                raise InputError(f"the pins of {text} conflict: {error}") from error
        return self._known[text]

    def select(self, texts: Iterable[str]) -> list[Lock]:
        """The distinct stacks that these STACK and DATES arguments name. No arguments means every month."""
        locks: list[Lock] = []
        for text in list(texts) or [".."]:
            locks += self._months(*sides) if (sides := ends(text)) else [self.get(text)]
        return sorted({lock.identity: lock for lock in locks}.values(), key=lambda lock: lock.date)

    def _months(self, start: str, end: str) -> list[Lock]:
        start, end = (str(dates.today()) if side.lower() == "latest" else side for side in (start, end))
        return [self.snapshot(day) for day in dates.select([f"{start}..{end}"])]

    def snapshot(self, day: date) -> Lock:
        requirements = self.snapshots.requirements
        return self.snapshots.find(day) or self._cached(str(day), lambda: resolve.snapshot(day, requirements))

    def changed(self, lock: Lock, changes: Mapping[str, str]) -> Lock:
        """A stack with further changes. `changes` maps a package to its new pin, such as "zarr==3.0.8"."""
        base = lock.base or lock
        merged = {**lock.changes, **changes}
        pins = [pin for name, pin in merged.items() if base.is_current or pin != base.pin(name)]
        return self.get("+".join([base.name, *pins]))

    def _cached(self, name: str, resolved: Callable[[], Lock]) -> Lock:
        path = cache.folder("locks") / f"{name}.json"
        if not path.exists():
            lock = resolved()
            write_whole(path, json.dumps([str(lock.date), lock.pins, lock.held_back]))
        day, pins, held_back = json.loads(path.read_text())
        return Lock(date.fromisoformat(day), pins, held_back)

    def _lock(self, text: str) -> Lock:
        if text.lower() == "latest":
            return self.snapshot(dates.today())
        if text.lower() == "current":
            return self._current()
        if os.path.isfile(os.path.expanduser(text)):  # noqa: PTH111, PTH113  (these take any text)
            return self._file(text)
        first, *changes = _PLUS.split(text)
        if changes:
            lock = self.get(first)
            # A changed `current` is built anew, and with the default Python like any other stack.
            base = replace(lock, python=DEFAULT_PYTHON) if lock.is_current else lock.base or lock
            return self._with(text, base, [*lock.changes.values(), *changes])
        if text.lower().startswith("git:"):
            repository, commit = self._revision(text)
            return self._with(text, self.snapshot(repository.date(commit)), [text])
        if re.search(r"[=<>]", text):
            return self._release(text)
        if re.search(r"^[./~]|\.(txt|in|lock|pip)$", text, re.IGNORECASE):
            raise InputError(f"the requirements file {text} does not exist.")
        try:
            return self.snapshot(dates.parse(text))
        except dates.UnknownNameError:
            raise InputError(f"{text!r} names no stack or file: write {_FORMS}.") from None

    def _current(self) -> Lock:
        pins = {}
        for package in reversed(list(metadata.distributions())):  # of two copies, the first on the path wins
            name = canonicalize_name(package.name or "")
            is_release = not package.read_text("direct_url.json")
            if name and (is_release or name in self.snapshots.requirements.since):
                pins[str(name)] = package.version
        python = sysconfig.get_python_version()
        return Lock(dates.today(), self._without_tools(pins), label="current", is_current=True, python=python)

    def _without_tools(self, pins: Mapping[str, str]) -> dict[str, str]:
        tools = {swap.name_of(Requirement(tool)) for tool in self.snapshots.requirements.tools}
        return {name: version for name, version in pins.items() if name not in tools}

    def _release(self, text: str) -> Lock:
        requirements, wanted = self.snapshots.requirements, _requirement(text)
        package, version = swap.name_of(wanted), swap.exact(wanted)
        if not version:
            raise InputError(f"{text!r} names no single release: write it as {package}==VERSION.")
        if package not in requirements.since:
            raise InputError(
                f"{package} is not a tracked package: add it to a snapshot, as in latest+{text}."
            )
        lock = self._cached(f"{package}-{version}", lambda: resolve.release(package, version, requirements))
        return replace(lock, label=f"{package}=={lock.pins[package]}")

    def _file(self, text: str) -> Lock:
        """The stack of a requirements file.

        Dependencies that the file leaves open come, where they fit, from the first monthly snapshot after the
        release of its zarr.
        """
        requirements, day = self.snapshots.requirements, dates.today()
        wanted = pins_file.read(Path(text).expanduser(), requirements.since, self._say)
        for one in wanted:
            if swap.name_of(one) == requirements.main_package and (version := swap.exact(one)):
                day = index.uploaded(requirements.main_package, version).date()
        months = dates.months(dates.FIRST, dates.today())
        base = self.snapshot(next((month for month in months if month > day), months[-1]))
        return Lock(base.date, self._without_tools(swap.only(base, wanted, requirements)), label=text)

    def _revision(self, text: str) -> tuple[Repository, str]:
        source, _, revision = text[len("git:") :].rpartition("@")
        if not source or not revision or ":" in revision:
            raise InputError(f"{text!r} names no commit: write it as git:PATH_OR_URL@REV.")
        repository = self.repository(source)
        return repository, repository.hash(revision)

    def _with(self, label: str, base: Lock, changes: Sequence[str]) -> Lock:
        commit, wanted, written, built = None, [], {}, {}
        for change in changes:
            if not change.lower().startswith("git:"):
                wanted.append(_requirement(change))
            elif commit:
                raise InputError(f"{label} names two commits, but a stack can hold only one.")
            else:
                repository, revision = self._revision(change)
                commit, version = repository.build(revision, base)
                built[commit.package] = version
                wanted.append(Requirement(f"{commit.package} @ {commit.wheel.as_uri()}"))
            written[swap.name_of(wanted[-1])] = change
        pins = self._without_tools(swap.change(base, wanted, self.snapshots.requirements)) | built
        return Lock(
            base.date, pins, label=label, base=base, changes=written, commit=commit, python=base.python
        )


def _requirement(text: str) -> Requirement:
    with suppress(InvalidRequirement):
        if not (wanted := Requirement(text)).url:
            return wanted
    raise InputError(f"{text!r} is not a pin: write it as name==version.")
