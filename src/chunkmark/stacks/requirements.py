"""What every snapshot holds, from `envs/requirements.toml`."""

import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date
from pathlib import Path

from chunkmark.errors import InputError
from chunkmark.stacks.dates import FIRST


@dataclass(frozen=True)
class Requirements:
    since: Mapping[str, date]  # the tracked packages, in order of precedence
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

    def tracked(self, day: date) -> list[str]:
        return [name for name, since in self.since.items() if since <= day]
