"""From a name, as people type it, to the command that starts an adapter."""

import os
import re
import shlex
import shutil
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import product
from pathlib import Path

import chunkmark_guest.conformance
from chunkmark.errors import InputError
from chunkmark.model.lock import Lock
from chunkmark.runner.worker_environment import import_variables, safe_path
from chunkmark.stacks import names
from chunkmark.stacks.names import Stacks
from chunkmark.stacks.overlays import NoFitError
from chunkmark.system import npm
from chunkmark.system.files import write_whole

GUEST = Path(chunkmark_guest.conformance.__file__).parent
READERS = ("zarr", "zarr==2.18.7", "tensorstore", "zarrs", "zarrita")  # 2.18.7 is the last of zarr 2
WRITERS = (*READERS, "chaos")

_MODULES = {"zarr": "zarr_python", "tensorstore": "tensor_store", "zarrs": "zarrs_pipeline"}
_KINDS = (*_MODULES, "zarrita", "chaos")
_ALIASES = {"zarr-python": "zarr", "zarr_python": "zarr"}
_NAME = re.compile(rf"({'|'.join([*_ALIASES, *_KINDS])})\s*(?:(@|==)\s*(.+))?", re.IGNORECASE)
_ZARRITA_ENTRY = """export * as zarr from "zarrita";
export { default as FileSystemStore } from "@zarrita/storage/fs";
export { default as ZipFileStore } from "@zarrita/storage/zip";
"""

Launch = tuple[list[str], Mapping[str, str]]  # a command, and variables that it needs


@dataclass(frozen=True)
class Implementation:
    name: str
    pinned: str
    release: str  # such as "zarr 3.0.3", as far as that is known before it starts
    # Installs what is missing. It is given the packages with which zarr-python reaches the cases' stores.
    prepare: Callable[[Sequence[str]], Launch] = field(compare=False)
    command: str = ""  # only for an adapter of the user's


class Implementations:
    def __init__(self, stacks: Stacks, adapters: Iterable[str] = ()) -> None:
        self.stacks = stacks
        self.own: dict[str, Implementation] = {}
        for one in map(_own, adapters):
            if self.own.setdefault(one.name.lower(), one) != one:
                raise InputError(f"two adapters are named {one.name}: rename one.")

    def select(self, texts: Iterable[str]) -> list[Implementation]:
        """The distinct implementations that these names stand for. A range of dates stands for its months."""
        found: list[Implementation] = []
        for text in texts:
            is_one = text.lower() in self.own or _NAME.fullmatch(text) or os.path.isfile(text)  # noqa: PTH113
            if not is_one and names.ends(text):
                found += [self.zarr_in(lock) for lock in self.stacks.select([text])]
            else:
                found.append(self.get(text))
        return list({one.name: one for one in found}.values())

    def pairs(
        self, writers: Sequence[str], readers: Sequence[str]
    ) -> list[tuple[Implementation, Implementation]]:
        """The pairs of writer and reader to run.

        If the user gave adapters and left writers or readers at the default, only pairs with such an adapter
        are run.
        """
        own = [one.name for one in self.own.values()]
        sides = (self.select(writers or [*own, *WRITERS]), self.select(readers or [*own, *READERS]))
        every = not own or (writers and readers)
        return [(w, r) for w, r in product(*sides) if every or w.command or r.command]

    def zarr_in(self, lock: Lock) -> Implementation:
        return self._python("zarr", lock, lock.name, lock.name)

    def get(self, text: str) -> Implementation:
        if text.lower() in self.own:
            return self.own[text.lower()]
        if not (match := _NAME.fullmatch(text)):
            return self.zarr_in(self._stack(text))
        kind, sign, rest = _ALIASES.get(match[1].lower(), match[1].lower()), match[2], match[3]
        if kind == "chaos":
            return self._chaos(rest)
        if kind == "zarrita":
            pinned = f"zarrita@{npm.release('zarrita', rest or 'latest')}"
            return Implementation(
                pinned if rest else kind, pinned, pinned.replace("@", " "), lambda _: _zarrita(pinned)
            )
        lock = self.stacks.get(f"{kind}=={rest}" if sign == "==" else rest or "latest")
        implied = match[1] if (match := _NAME.fullmatch(lock.name)) else "zarr"
        pinned = lock.name if implied == kind else f"{kind}@{lock.name}"
        return self._python(kind, lock, pinned if rest else kind, pinned)

    def _stack(self, text: str) -> Lock:
        try:
            return self.stacks.get(text)
        except InputError as error:
            if not re.fullmatch(r"[A-Za-z_-]+", text):
                raise
            known = ", ".join([*_KINDS, *(one.name for one in self.own.values())])
            raise InputError(
                f"{text!r} names no implementation: choose from {known}, or name a stack, such as "
                "zarr==3.0.3 or 2025-06, or add your own with --adapter NAME=COMMAND."
            ) from error

    def _python(self, kind: str, lock: Lock, name: str, pinned: str) -> Implementation:
        if not lock.version(kind):
            raise InputError(f"the stack {lock.name} has no {kind}: name another.")
        return Implementation(
            name, pinned, f"{kind} {lock.version(kind)}", partial(self._launch, lock, [_MODULES[kind]])
        )

    def referee(self) -> Implementation:
        """Our own decoder, which tells from the stored bytes whose fault a failed read is."""
        prepare = partial(self._launch, self.stacks.snapshots.fixed(), ["referee"])
        return Implementation("referee", "referee", "referee", prepare)

    def _chaos(self, seed: str | None) -> Implementation:
        if seed and not re.fullmatch(r"[0-9]{1,18}", seed):
            raise InputError(f"{seed!r} is no seed for chaos: write a whole number, as in chaos@7.")
        number = str(int(seed or 0))
        prepare = partial(self._launch, self.stacks.snapshots.fixed(), ["chaos", number])
        pinned = f"chaos@{number}"
        return Implementation(pinned if seed else "chaos", pinned, f"chaos seed {number}", prepare)

    def _launch(self, lock: Lock, command: Sequence[str], clients: Sequence[str]) -> Launch:
        """`command` is an adapter's module and its arguments.

        It goes without a client that does not fit its stack.
        """
        (module, *arguments), snapshots = command, self.stacks.snapshots
        fitting: list[str] = []
        for client in clients if module in ("zarr_python", "chaos") else ():
            with suppress(NoFitError):
                snapshots.overlay(lock, [*fitting, client])
                fitting.append(client)
        python = snapshots.python(lock, fitting)
        return [
            str(python),
            *safe_path(python),
            "-m",
            f"chunkmark_guest.conformance.{module}",
            *arguments,
        ], import_variables(python)


def _zarrita(pinned: str) -> Launch:
    folder = npm.installed(pinned)
    entry = folder / "exports.mjs"  # Node.js finds packages only from a module near them
    write_whole(entry, _ZARRITA_ENTRY)
    return [str(npm.node()), str(GUEST / "zarrita.mjs"), str(folder)], {}


def _own(text: str) -> Implementation:
    name, _, command = (part.strip() for part in text.partition("="))
    try:
        words = [os.path.expanduser(word) for word in shlex.split(command)]  # noqa: PTH111  (takes any text)
    except ValueError as error:
        raise InputError(f"the command of the adapter {name} cannot be split into words: {error}.") from None
    if not words or not re.fullmatch(r"[A-Za-z][\w.-]*", name, re.ASCII):
        raise InputError(f"{text!r} is no adapter: write NAME=COMMAND, as in 'mine=python adapter.py'.")
    if not shutil.which(words[0]):
        raise InputError(f"the adapter {name} cannot be run: {words[0]} is no program here.")
    if _NAME.fullmatch(name) or name.lower() in ("latest", "current"):
        raise InputError(f"the name {name} is taken: give your adapter another.")
    return Implementation(name, name, name, lambda _: (words, {}), command)
