"""Resolving a lock again with some new requirements, while keeping its other versions where possible."""

import re
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

from chunkmark.model.lock import DEFAULT_PYTHON, Lock
from chunkmark.stacks import dates, index, uv
from chunkmark.stacks.lock_file import parse_pins
from chunkmark.stacks.requirements import Requirements
from chunkmark.stacks.resolve import Pins
from chunkmark.system import programs

# A resolver can avoid a conflict by choosing a release older than this. That is reported as a conflict.
_TOO_OLD = dates.midnight(dates.FIRST) - timedelta(days=365)
# uv's words for a yanked release that another package requires. With --only-binary, it says that the
# release has no usable wheels.
_YANKED = re.compile(r"([\w.-]+)==(\S+)\s+(?:was\s+yanked|has\s+no\s+usable\s+wheels)")


def name_of(wanted: Requirement) -> str:
    return canonicalize_name(wanted.name)


def exact(wanted: Requirement) -> str | None:
    """The version that a requirement pins, if it pins one."""
    pinned = (part.version for part in wanted.specifier if part.operator == "==")
    return next((version for version in pinned if "*" not in version), None)


def change(
    base: Lock,
    wanted: Sequence[Requirement],
    requirements: Requirements,
    moment: datetime | None = None,
    ranges: Sequence[Requirement] = (),
) -> Pins:
    """The base's pins, changed to meet `wanted`.

    Other packages move only if they must, and zarr only if it is named. A package that is given by a URL has
    no pin in the result. With `moment`, no later upload is used. `ranges` are further requirements, which
    unlike `wanted` leave a package at the base's version if they can.
    """
    named = set(map(name_of, wanted))
    kept = {name: name for name in base.pins if name not in named}
    if requirements.main_package in kept:
        kept[requirements.main_package] = (
            f"{requirements.main_package}=={base.pins[requirements.main_package]}"
        )
    optional = [name for name in requirements.optional if name in kept]
    for name in optional:  # never older than its first release in any snapshot
        first = index.stable_before(index.releases(name), dates.midnight(requirements.since[name]))[0]
        kept[name] = f"{name}>={min(first, Version(base.pins[name]))}"
    resolver = _Resolver(base, wanted, requirements, ranges)
    if moment:
        resolver.moments = [moment]
    with suppress(uv.ConflictError):
        return resolver.solve(list(kept.values()))
    others = [line for name, line in kept.items() if name not in requirements.optional]
    pins = resolver.solve(others)
    for name in optional:
        with suppress(uv.ConflictError):
            pins = resolver.solve([*others, kept[name]])
            others.append(kept[name])
    return pins


def only(
    base: Lock,
    wanted: Sequence[Requirement],
    requirements: Requirements,
    constraints: Sequence[Requirement] = (),
    force: bool = False,
) -> Pins:
    """The pins of `wanted` and its dependencies alone. An unpinned requirement gets the newest release.

    With `force`, a pin holds even against what another package requires.
    """
    resolver = _Resolver(base, wanted, requirements)
    resolver.files = {
        "--constraint": constraints,
        "--override": [one for one in wanted if force and exact(one)],
    }
    if not all(map(exact, wanted)):
        resolver.moments = resolver.moments[-1:]
    return resolver.solve([])


class _Resolver:
    def __init__(
        self,
        base: Lock,
        wanted: Sequence[Requirement],
        requirements: Requirements,
        ranges: Sequence[Requirement] = (),
    ) -> None:
        self._wanted = [*wanted, *ranges]
        self.files: dict[
            str, Sequence[Requirement]
        ] = {}  # by uv's option, the lines of the file that it takes
        self._python = base.python
        self._tracked = list(requirements.since)
        named = set(map(name_of, wanted))
        self._preferred = {name: version for name, version in base.pins.items() if name not in named}
        # The base's versions had wheels for the default Python. Under another, each would be compiled
        # instead.
        others = self._preferred if base.python != DEFAULT_PYTHON else ()
        self._need_wheels = sorted({*self._tracked, *others} - {*requirements.sdists})
        pinned = {name_of(one): version for one in wanted if (version := exact(one))}
        with ThreadPoolExecutor(8) as pool:
            uploads = list(pool.map(index.uploaded, pinned, pinned.values()))
        # First try as of a day after the newest pin's upload, since coupled packages such as fsspec and s3fs
        # are released hours apart. If that fails, try as of now.
        moment = max([dates.midnight(base.date), *(upload + timedelta(days=1) for upload in uploads)])
        self.moments = [moment, datetime.now(UTC)]

    def solve(self, others: Sequence[str]) -> Pins:
        for moment in self.moments[:-1]:
            with suppress(uv.ConflictError):
                return self._solve(others, moment, self._preferred)
        try:
            return self._solve(others, self.moments[-1], self._preferred)
        except uv.ConflictError as conflict:
            # distributed 2024.11.0 needs the yanked dask 2024.11.0, which uv takes only if it is preferred.
            if yanked := dict(_YANKED.findall(str(conflict))):
                for moment in self.moments:
                    with suppress(uv.ConflictError):
                        return self._solve(others, moment, self._preferred | yanked)
            raise

    def _solve(self, others: Sequence[str], moment: datetime, preferred: Pins) -> Pins:
        with tempfile.TemporaryDirectory() as folder:
            output = Path(folder, "pins.txt")  # uv keeps the versions that it finds there, yanked or not
            output.write_text("".join(f"{name}=={version}\n" for name, version in preferred.items()))
            for option, lines in self.files.items():
                Path(folder, option).write_text("".join(f"{line}\n" for line in lines))
            uv.call(
                *("pip", "compile", "-", "--no-annotate", "--no-header", "--output-file", output),
                *("--python", programs.python(self._python), f"--exclude-newer={moment:%Y-%m-%dT%H:%M:%SZ}"),
                *uv.require_wheels(self._need_wheels),
                *(f"{option}={Path(folder, option)}" for option, lines in self.files.items() if lines),
                feed=[*map(str, self._wanted), *others],
            )
            pins = parse_pins(re.sub(r"(?m)^\S+ @ .*$", "", output.read_text()), "uv's answer")
        for name in self._tracked:
            moved = name in pins and self._preferred.get(name, pins[name]) != pins[name]
            if moved and index.uploaded(name, pins[name]) < _TOO_OLD:
                raise uv.ConflictError(f"they leave room for no recent {name}, only for {pins[name]}.")
        return pins
