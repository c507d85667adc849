"""Turning a STACK argument, such as `2025-06+zarr==3.0.8`, into a lock."""

import hashlib
import json
import os
import re
import sysconfig
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import date
from functools import cache as memoized
from functools import partial
from importlib import metadata
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from chunkmark.errors import InputError
from chunkmark.model.lock import DEFAULT_PYTHON, Lock
from chunkmark.stacks import dates, index, pins_file, resolve, swap, uv
from chunkmark.stacks import extras as extra_packages
from chunkmark.stacks.commits import Repository
from chunkmark.stacks.extras import NotReleasedError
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
    `extras` are requirements, such as `anndata` or `pandas>=2`, that every stack gets on top. So are
    the `implied` ones, which come from a script's header and need no option in a repeated command.
    """

    def __init__(
        self,
        snapshots: Snapshots,
        say: Callable[[str], None],
        extras: Iterable[str] = (),
        implied: Iterable[str] = (),
    ) -> None:
        self._asked = extra_packages.parse(extras)
        self.extras = list(dict.fromkeys([*self._asked, *extra_packages.parse(implied)]))
        self.notes: list[str] = []  # all that was said about the stacks so far
        self.snapshots = snapshots
        self._say = say
        self._known: dict[str, Lock] = {}
        self.repository = memoized(Repository)

    @property
    def tracked(self) -> list[str]:
        """The packages that matter most: those of every snapshot, zarr first, and then the extras."""
        return list(dict.fromkeys([*self.snapshots.requirements.since, *map(swap.name_of, self.extras)]))

    @property
    def arguments(self) -> list[str]:
        """The options with which another command gets the same stacks."""
        return [word for extra in self._asked for word in ("--with", str(extra))]

    def _note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)
            self._say(f"note: {text}")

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
        return self.snapshots_of(dates.select([f"{start}..{end}"]))

    def snapshots_of(self, days: Sequence[date]) -> list[Lock]:
        """The snapshots of these days, oldest first. Days before an extra's first release are left out."""
        locks, too_early = [], None
        for day in days:
            try:
                locks.append(self.snapshot(day))
            except NotReleasedError as error:
                too_early = error
        if too_early and not locks:
            raise too_early
        if too_early:
            self._note(f"the snapshots start at {locks[0].name}, since {too_early}")
        return locks

    def snapshot(self, day: date) -> Lock:
        return self._with_extras(self._plain_snapshot(day))

    def _with_extras(self, lock: Lock, fixed: Collection[str] = (), later: Collection[str] = ()) -> Lock:
        """A stack with the extras on top.

        The packages in `fixed` keep their versions. Those in `later` are about to be given a version, so it
        is no fault if they had no release yet.
        """
        extras = []
        for extra in self.extras:
            name = swap.name_of(extra)
            if extra.marker and not extra.marker.evaluate(swap.markers(lock.python)):
                continue
            if name in fixed and not extra_packages.is_met(extra, lock):
                self._note(
                    f"{lock.name} keeps its own {name} {lock.pins[name]}, although {extra} was asked for."
                )
            elif name not in later or extra_packages.is_released(extra, lock):
                extras.append(extra)
        if not extras:
            return lock
        topped = lock
        if not all(extra_packages.is_met(extra, lock) and not extra.extras for extra in extras):
            # `current` is built anew, since nothing may be installed into the user's own environment.
            add = partial(extra_packages.add, lock, extras, fixed, self.snapshots.requirements)
            key = hashlib.sha1(" ".join([lock.contents, *map(str, extras)]).encode()).hexdigest()
            found = self._cached(f"{lock.date}-with-{key}", add) if lock.is_snapshot else add()
            held_back = {**lock.held_back, **found.held_back}
            topped = replace(
                lock, pins=self._without_tools(found.pins), held_back=held_back, is_current=False
            )
        for note in extra_packages.notes(topped, lock):
            self._note(note)
        versions = {name: topped.pins[name] for name in map(swap.name_of, extras) if name in topped.pins}
        return replace(topped, extras=versions, without_extras=lock if lock.is_snapshot else None)

    def _plain_snapshot(self, day: date) -> Lock:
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

    def _lock(self, text: str, later: Collection[str] = ()) -> Lock:
        """`later` are the packages that a `+` goes on to change."""
        if text.lower() == "latest":
            return self._with_extras(self._plain_snapshot(dates.today()), later=later)
        if text.lower() == "current":
            lock = self._current()
            return self._with_extras(lock, [name for name in self.tracked if name in lock.pins], later)
        if os.path.isfile(os.path.expanduser(text)):  # noqa: PTH111, PTH113  (these take any text)
            lock = self._file(text)
            return self._with_extras(lock, lock.pins, later)
        first, *changes = _PLUS.split(text)
        if changes:
            named = [swap.name_of(_requirement(one)) for one in changes if not one.lower().startswith("git:")]
            try:
                lock = self.get(first)
            except NotReleasedError:
                lock = self._lock(first.strip(), named)
            # A changed `current` is built anew, and with the default Python like any other stack.
            base = replace(lock, python=DEFAULT_PYTHON) if lock.is_current else lock.base or lock
            return self._with(text, base, [*lock.changes.values(), *changes])
        if text.lower().startswith("git:"):
            repository, commit = self._revision(text)
            return self._with(text, self.snapshot(repository.date(commit)), [text])
        if re.search(r"[=<>]", text):
            return self._with_extras(self._release(text), [swap.name_of(_requirement(text))], later)
        if re.search(r"^[./~]|\.(txt|in|lock|pip)$", text, re.IGNORECASE):
            raise InputError(f"the requirements file {text} does not exist.")
        try:
            return self._with_extras(self._plain_snapshot(dates.parse(text)), later=later)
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
        base = self._plain_snapshot(next((month for month in months if month > day), months[-1]))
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
        extras = {name: pins[name] for name in map(swap.name_of, self.extras) if name in pins}
        return Lock(
            base.date,
            pins,
            label=label,
            base=base,
            changes=written,
            commit=commit,
            python=base.python,
            extras=extras,
        )


def _requirement(text: str) -> Requirement:
    with suppress(InvalidRequirement):
        if not (wanted := Requirement(text)).url:
            return wanted
    raise InputError(f"{text!r} is not a pin: write it as name==version.")
