"""What every snapshot holds, from `envs/requirements.toml`."""

import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date
from pathlib import Path

from chunkmark.errors import InputError
from chunkmark.model.lock import Lock
from chunkmark.stacks.dates import FIRST


@dataclass(frozen=True)
class Requirements:
    since: Mapping[str, date]  # each tracked package's first date; in a conflict, the first listed wins
    tools: tuple[str, ...]
    sdists: tuple[str, ...]
    bad_uploads: Mapping[str, str]

    @classmethod
    def read(cls, envs: Path) -> "Requirements":
        path = envs / "requirements.toml"
        try:
            data = tomllib.loads(path.read_text(encoding="utf-8-sig"))
            since = {name: entry.get("since", FIRST) for name, entry in data["packages"].items()}
            return cls(since, tuple(data["tools"]), tuple(data["sdists"]), data["bad_uploads"])
        except (ValueError, KeyError, AttributeError) as error:
            raise InputError(f"{path} cannot be read: {error!r}") from error

    @property
    def main_package(self) -> str:
        """The first tracked package, zarr. A change to another package's pin never moves it."""
        return next(iter(self.since))

    @property
    def optional(self) -> list[str]:
        """The packages that joined after the first snapshot, such as icechunk.

        A stack other than a snapshot leaves them out if they conflict with its pins.
        """
        return [name for name, since in self.since.items() if since > FIRST]

    def absent(self, lock: Lock) -> list[str]:
        """The packages that the catalogue uses and a user's own stack lacks."""
        return (
            [] if lock.is_snapshot else [name for name in (*self.since, "botocore") if name not in lock.pins]
        )

    def tracked(self, day: date) -> list[str]:
        return [name for name, since in self.since.items() if since <= day]
