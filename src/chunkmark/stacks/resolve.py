"""Resolving the lock of a date, or of the moment when a release was uploaded.

A resolver alone gets the past wrong: it skips releases that were yanked later, and it avoids a conflict by
choosing a very old release. So each tracked package is pinned to its newest stable release of the date. It
gets an older one only if it conflicts with the packages listed before it, and the lock records why.
"""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from datetime import date, datetime, timedelta

from chunkmark.errors import ChunkmarkError, InputError
from chunkmark.model.lock import DEFAULT_PYTHON, Lock
from chunkmark.stacks import dates, index, uv
from chunkmark.stacks.lock_file import parse_pins
from chunkmark.stacks.requirements import Requirements
from chunkmark.system import programs

Pins = dict[str, str]

_PLATFORMS = ("x86_64-manylinux_2_28", "aarch64-apple-darwin")
_MOST_STEPS_BACK = 12  # releases to try for a package; no user would have wanted an older one


def snapshot(day: date, requirements: Requirements, python: str = DEFAULT_PYTHON) -> Lock:
    try:
        return _as_of(dates.midnight(day), requirements, {}, python)
    except uv.UvError as error:
        raise ChunkmarkError(f"the snapshot of {day} does not resolve: {error}") from error


def release(package: str, version: str, requirements: Requirements, python: str = DEFAULT_PYTHON) -> Lock:
    """A release with the other packages as of its upload, or as of the first snapshot if that is later."""
    moment = max(index.uploaded(package, version) + timedelta(seconds=1), dates.midnight(dates.FIRST))
    with suppress(uv.ConflictError):
        return _as_of(moment, requirements, {package: version}, python)
    try:  # its wheels, or the release of a package coupled to it, may have come hours later
        return _as_of(moment + timedelta(days=1), requirements, {package: version}, python)
    except uv.ConflictError as error:
        raise InputError(f"{package}=={version} cannot be installed as of its upload: {error}") from error


def _as_of(moment: datetime, requirements: Requirements, given: Pins, python: str) -> Lock:
    candidates = {name: [version] for name, version in given.items()}
    for name in requirements.tracked(moment.date()):
        candidates.setdefault(name, list(map(str, index.stable_before(index.releases(name), moment))))
    pins, held_back = choose(
        candidates,
        requirements.bad_uploads,
        lambda pins: _solve(pins, moment, requirements.sdists, python),
        optional=[name for name in requirements.optional if given and name not in given],
    )
    return Lock(moment.date(), pins, held_back, python=python)


def choose(
    candidates: Mapping[str, Sequence[str]],
    bad_uploads: Mapping[str, str],
    solve: Callable[[Pins], Pins],
    optional: Collection[str] = (),
) -> tuple[Pins, dict[str, str]]:
    """Choose among each package's candidate versions, which are listed newest first.

    Returns all pins, and the reason for each package that did not get its newest candidate.
    """
    newest = {name: versions[0] for name, versions in candidates.items() if versions}
    if len(newest) == len(candidates) and not any(f"{n}=={v}" in bad_uploads for n, v in newest.items()):
        try:
            return solve(newest), {}
        except uv.ConflictError:
            pass
    chosen: Pins = {}
    solved: Pins = {}
    held_back: dict[str, str] = {}
    for name, versions in candidates.items():
        for version in versions[:_MOST_STEPS_BACK]:
            if not (reason := bad_uploads.get(f"{name}=={version}")):
                try:
                    solved = solve(chosen | {name: version})
                except uv.ConflictError as conflict:
                    reason = str(conflict)
                else:
                    chosen[name] = version
                    break
            held_back.setdefault(name, f"{version}: {short_reason(reason)}")
        else:
            if name not in optional:
                reason = held_back.get(name, "it had no release yet")
                raise uv.ConflictError(f"no recent {name} fits; {reason}")
    return solved, held_back


def short_reason(reason: str) -> str:
    """Shorten uv's explanation of a conflict to its premises, and remove any URLs."""
    reason = re.split(r" and you require|, we can conclude", reason.removeprefix("Because "))[0]
    return re.sub(r"\S+://\S+", "(address)", reason)


def _solve(pins: Pins, moment: datetime, sdists: Sequence[str], python: str) -> Pins:
    """Add the dependencies of these pins, in versions that install on all of `_PLATFORMS`."""
    for platform in _PLATFORMS:
        printed = uv.call(
            *("pip", "compile", "-", "--no-annotate", "--no-header"),
            *("--python", programs.python(python), "--python-platform", platform),
            f"--exclude-newer={moment:%Y-%m-%dT%H:%M:%SZ}",
            *uv.wheels_only(but=sdists),
            feed=(f"{name}=={version}" for name, version in pins.items()),
        )
        pins = parse_pins(printed, "uv's answer")
    return pins
