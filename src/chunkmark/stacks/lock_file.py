"""Reading a lock's file, which has a `name==version` line for each package."""

import re
from datetime import date
from pathlib import Path

from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

from chunkmark.errors import InputError
from chunkmark.model.lock import Lock

_PIN = re.compile(r"([A-Za-z0-9][\w.-]*)\s*==\s*(\S+)")


def parse_pins(text: str, source: object) -> dict[str, str]:
    pins: dict[str, str] = {}
    for number, line in enumerate(text.splitlines(), 1):
        if not (line := line.partition("#")[0].strip()):
            continue
        if not (match := _PIN.fullmatch(line)):
            raise InputError(f"{source}, line {number}: {line!r} is not of the form name==version.")
        try:
            name, version = canonicalize_name(match[1]), str(Version(match[2]))
        except InvalidVersion:
            raise InputError(f"{source}, line {number}: {match[2]!r} is not a version.") from None
        if pins.setdefault(name, version) != version:
            raise InputError(f"{source}, line {number}: {name} is pinned to {pins[name]} further up.")
    return pins


def read(path: Path) -> Lock:
    try:
        day = date.fromisoformat(path.stem)
    except ValueError:
        raise InputError(f"{path} is named like a lock, but the calendar has no such day.") from None
    if not (pins := parse_pins(path.read_text(encoding="utf-8-sig", errors="replace"), path)):
        raise InputError(f"{path} pins nothing: restore it, or run `chunkmark snapshot {day} --force`.")
    return Lock(day, pins)
