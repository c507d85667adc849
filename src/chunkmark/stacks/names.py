"""Turning a STACK argument, such as `2025-06+zarr==3.0.8`, into a lock."""

import hashlib
import json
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

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from chunkmark.errors import InputError
from chunkmark.model.lock import DEFAULT_PYTHON, Commit, Lock
from chunkmark.stacks import dates, pythons, resolve, swap, syntax, trees, uv, wheels
from chunkmark.stacks import extras as extra_packages
from chunkmark.stacks.commits import Repository
from chunkmark.stacks.environment import BuildError
from chunkmark.stacks.extras import NotReleasedError
from chunkmark.stacks.files import pins as file_pins
from chunkmark.stacks.files import reading
from chunkmark.stacks.overlays import NoFitError
from chunkmark.stacks.snapshots import Snapshots
from chunkmark.stacks.trees import WorkingTree
from chunkmark.system import cache
from chunkmark.system.files import write_whole

_FORMS = (
    "a date such as 2025-06, latest, zarr==3.0.8, 2025-06+s3fs==2025.3.0, a file, git:PATH@REV, dir:PATH "
    "or current"
)
_FILE_NAME = re.compile(r"[/\\].*[a-z]|^[./~]|\.(txt|in|lock|pip|ya?ml|toml|json|py)$", re.IGNORECASE)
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
        self._trees: dict[str, WorkingTree] = {}
        self.repository = memoized(Repository)

    @property
    def tracked(self) -> list[str]:
        """The packages that matter most: those of every snapshot, zarr first, and then the extras."""
        return list(dict.fromkeys([*self.snapshots.requirements.since, *map(swap.name_of, self.extras)]))

    @property
    def arguments(self) -> list[str]:
        """The options with which another command gets the same stacks."""
        return [word for extra in self._asked for word in ("--with", str(extra))]

    def _note(self, text: str, kind: str = "note") -> None:
        if text not in self.notes:
            self.notes.append(text)
            self._say(f"{kind}: {text}")

    def _overlay_versions(
        self, first: Lock, second: Lock, needed: Iterable[Sequence[str]]
    ) -> dict[str, tuple[str, str]]:
        """The packages of overlays that differ between two stacks, whose own pins do not show them."""
        versions = {}
        for packages in needed:
            with suppress(NoFitError, BuildError):  # these are reported when a workload meets them
                old, new = (self.snapshots.overlay(lock, packages) for lock in (first, second))
                for name in map(canonicalize_name, packages):
                    if name in old and name in new and old[name] != new[name]:
                        versions[str(name)] = old[name], new[name]
        return versions

    def overlay_changes(self, first: Lock, second: Lock, needed: Iterable[Sequence[str]]) -> list[str]:
        before, after = sorted((first, second), key=lambda lock: lock.date)
        versions = self._overlay_versions(before, after, needed)
        return [f"{name} {old} and {new}" for name, (old, new) in versions.items()]

    def note_overlays(self, first: Lock, second: Lock, needed: Iterable[Sequence[str]]) -> None:
        if changes := self.overlay_changes(first, second, needed):
            self._note(f"these packages on top also differ between the stacks: {', '.join(changes)}.")

    def with_overlays_pinned(self, first: Lock, second: Lock, packages: Sequence[str]) -> tuple[Lock, Lock]:
        """Pin each differing package of the overlay, as in 2026-08+gcsfs==2026.7.0, for a search to swap."""
        versions = self._overlay_versions(first, second, [packages]) if packages else {}
        if not versions:
            return first, second
        old, new = ({name: f"{name}=={both[side]}" for name, both in versions.items()} for side in (0, 1))
        return self.changed(first, old), self.changed(second, new)

    def get(self, text: str) -> Lock:
        text = text.strip()
        if text not in self._known:
            try:
                self._known[text] = self._lock(text)
            except uv.ConflictError as error:
                raise InputError(f"the pins of {text} conflict: {error}") from error
        return self._known[text]

    def to_compare(self, *texts: str) -> list[Lock]:
        """The locks of stacks that are to be compared with each other.

        Two commits or trees of one package get the same other packages, unless the user names a base for
        each. Otherwise a one-line edit would be measured together with all that was released between their
        dates.
        """
        parts = [syntax.parts(text) for text in texts]
        sources = [part for one in parts for part in one if syntax.is_source(part)]
        # Trees come first, so that a HEAD which is compared with its own tree gets no warning.
        days = [self._date(source) for source in sorted(sources)]
        named = [one for one in parts if not syntax.is_source(one[0])]
        if len(texts) != 2 or len(named) == 2 or [sum(map(syntax.is_source, one)) for one in parts] != [1, 1]:
            return [self.get(text) for text in texts]
        base = [part for part in named[0] if not syntax.is_source(part)] if named else [str(min(days))]
        shared = self.get("+".join(base))
        if len({self._build(source, shared)[0].package for source in sources}) > 1:
            return [self.get(text) for text in texts]
        locks = [self.get("+".join(one if one in named else [*base, *one])) for one in parts]
        if not named and len(parts[0]) == len(parts[1]) == 1:
            locks = self._levelled(*locks)
        self._note(f"both stacks have the other packages of {shared.name}.")
        return [replace(lock, label=text.strip()) for lock, text in zip(locks, texts, strict=True)]

    def _levelled(self, first: Lock, second: Lock) -> list[Lock]:
        """If one commit needs a newer numcodecs, say, than the base has, the other gets that too
        if it can.
        """

        def levelled(lock: Lock, other: Lock) -> Lock:
            assert other.base and other.commit
            moved = set(other.base.differences(other)) & set(other.base.pins) & set(other.pins)
            names = sorted(moved & set(lock.differences(other)) - {other.commit.package})
            with suppress(InputError):
                return (
                    self.changed(lock, {name: f"{name}=={other.pins[name]}" for name in names})
                    if names
                    else lock
                )
            return lock

        first = levelled(first, second)
        return [first, levelled(second, first)]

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
            if extra.marker and not extra.marker.evaluate(pythons.markers(lock.python)):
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
        first, *changes = syntax.parts(text)
        if syntax.is_source(first):
            return self._with(text, self.snapshot(self._date(first)), [first, *changes])
        if syntax.is_file(first):
            return self._file(text, first, changes)
        if changes:
            named = [swap.name_of(syntax.requirement(one)) for one in changes if syntax.is_pin(one)]
            try:
                lock = self.get(first)
            except NotReleasedError:
                lock = self._lock(first.strip(), named)
            # A changed `current` is built anew, and with the default Python like any other stack.
            base = replace(lock, python=DEFAULT_PYTHON) if lock.is_current else lock.base or lock
            return self._with(text, base, [*lock.changes.values(), *changes])
        if re.search(r"[=<>]", text):
            return self._with_extras(self._release(text), [swap.name_of(syntax.requirement(text))], later)
        try:
            day = dates.parse(text)
        except dates.UnknownNameError:
            if _FILE_NAME.search(text):
                raise InputError(f"there is no file or folder {text}.") from None
            raise InputError(f"{text!r} names no stack or file: write {_FORMS}.") from None
        return self._with_extras(self._plain_snapshot(day), later=later)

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
        requirements, wanted = self.snapshots.requirements, syntax.requirement(text)
        package, version = swap.name_of(wanted), swap.exact(wanted)
        if not version:
            raise InputError(f"{text!r} names no single release: write it as {package}==VERSION.")
        if package not in requirements.since:
            raise InputError(
                f"{package} is not a tracked package: add it to a snapshot, as in latest+{text}."
            )
        lock = self._cached(f"{package}-{version}", lambda: resolve.release(package, version, requirements))
        return replace(lock, label=f"{package}=={lock.pins[package]}")

    def _file(self, label: str, name: str, changes: Sequence[str]) -> Lock:
        """The stack of a user's file.

        A `+python==` decides which of its lines apply, so it is read with that.
        """
        requirements, python = self.snapshots.requirements, syntax.python_of(changes)
        found = reading.read(Path(name).expanduser(), list(requirements.since), python)
        pythons.fetch(found.python)
        is_tracked = found.source_package in requirements.since
        day = self._date(found.source) if found.source and is_tracked else dates.today()
        lock = replace(file_pins.resolved(found, self._plain_snapshot, requirements, day), label=name)
        for note in found.declared.notes:
            self._note(note if name in note else f"{name}: {note}")
        lock = replace(lock, pins=self._without_tools(lock.pins))
        base = self._with_extras(lock, lock.pins)
        lock = replace(base, label=label)
        named = [swap.name_of(syntax.requirement(one)) for one in changes if syntax.is_pin(one)]
        if found.source and (any(map(syntax.is_source, changes)) or found.source_package in named):
            self._note(f"{label} leaves out {found.source} of {name}, since its + takes that place.")
        elif found.source:
            try:
                lock = self._with(label, base, [found.source, *changes])
            except (BuildError, uv.UvError) as error:
                if is_tracked:
                    raise
                self._note(f"{name}: {found.source} is left out: {error}")
        if not lock.commit and not all(map(pythons.named, changes)):
            lock = self._with(label, base, changes)
        for package, version in base.pins.items():
            if lock.pins.get(package) != version and package not in lock.changes:
                self._note(
                    f"in {label}, {package} {version} gives way to {lock.pins.get(package, 'nothing')}."
                )
        if requirements.main_package not in lock.pins:
            self._note(f"{label} has no {requirements.main_package}.")
        return lock

    def _tree(self, text: str) -> WorkingTree:
        tree = WorkingTree(text[len("dir:") :].strip())
        return self._trees.setdefault(text, tree)

    def _revision(self, text: str) -> tuple[Repository, str]:
        source, _, revision = text[len("git:") :].rpartition("@")
        if not source or not revision or ":" in revision:
            raise InputError(f"{text!r} names no commit: write it as git:PATH_OR_URL@REV.")
        repository = self.repository(source)
        commit, folder = repository.hash(revision), Path(source).expanduser().resolve()
        # Whoever gives a hash means that commit, and whoever also names the tree knows of its changes.
        is_meant = commit.startswith(revision) or folder in (tree.path for tree in self._trees.values())
        if not is_meant and (files := trees.uncommitted(folder)) and commit == repository.hash("HEAD"):
            listed = files[0] + (f" and {len(files) - 1} more" if len(files) > 1 else "")
            self._note(
                f"{text} leaves out the uncommitted changes in {listed}. To measure them, use dir:{source}",
                "warning",
            )
        return repository, commit

    def _date(self, source: str) -> date:
        """The date whose snapshot a commit or a tree is installed in, if the user names none."""
        if source.startswith("dir:"):
            return self._tree(source).date
        repository, commit = self._revision(source)
        return repository.date(commit)

    def _build(self, source: str, base: Lock) -> tuple[Commit, str]:
        if source.startswith("dir:"):
            return self._tree(source).build(base)
        repository, commit = self._revision(source)
        return repository.build(commit, base)

    def _with(self, label: str, base: Lock, changes: Sequence[str]) -> Lock:
        commit, wanted, written, built = None, [], {}, {}
        start = replace(base, python=syntax.python_of(changes) or base.python)
        pythons.fetch(start.python)
        for change in changes:
            if pythons.named(change):
                written["python"] = change
                continue
            if not syntax.is_source(change):
                wanted.append(syntax.requirement(change))
            elif commit:
                raise InputError(f"{label} names two commits or trees, but a stack can hold only one.")
            else:
                commit, version = self._build(change, start)
                built[commit.package] = version
                wanted.append(Requirement(f"{commit.package} @ {commit.wheel.as_uri()}"))
            written[swap.name_of(wanted[-1])] = change

        def resolved() -> Lock:
            return Lock(base.date, swap.change(start, wanted, self.snapshots.requirements))

        if commit and len(wanted) == 1:  # an edit seldom changes a package's dependencies
            key = hashlib.sha1(start.contents.encode() + wheels.metadata(commit.wheel)).hexdigest()
            found = self._cached(f"{base.date}-around-{key}", resolved)
        else:
            found = resolved()
        pins = self._without_tools(found.pins) | built
        if start.python != base.python and (moves := _moves(base.pins, pins, written)):
            self._note(f"in {label}, these packages differ from {base.name}: {moves}.")
        extras = {name: pins[name] for name in map(swap.name_of, self.extras) if name in pins}
        return Lock(
            base.date,
            pins,
            label=label,
            base=base,
            changes=written,
            commit=commit,
            python=start.python,
            extras=extras,
        )


def _moves(before: Mapping[str, str], after: Mapping[str, str], named: Collection[str]) -> str:
    moved = (name for name in before if before[name] != after.get(name) and name not in named)
    return ", ".join(f"{name} {before[name]} -> {after.get(name, 'absent')}" for name in moved)
