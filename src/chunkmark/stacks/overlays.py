"""Overlays: the packages that a benchmark needs and its stack lacks, such as h5py or gcsfs.

An overlay only adds packages. Every package of the stack keeps its version, so the results belong to that
stack and are stored under its identity. The extras of `--with` differ: the stack gives way to those.
"""

import hashlib
import json
import sys
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path
from tempfile import NamedTemporaryFile

from packaging.utils import canonicalize_name

from chunkmark.errors import InputError
from chunkmark.model.lock import Lock
from chunkmark.stacks import dates, index, pythons, resolve, uv
from chunkmark.stacks.environment import BuildError
from chunkmark.stacks.lock_file import parse_pins
from chunkmark.stacks.resolve import Pins
from chunkmark.system import cache
from chunkmark.system.files import locked, write_whole

_MOST_STEPS_BACK = 12  # releases to try for a package; no user would have wanted an older one


class NoFitError(InputError):
    """A package has no release that fits a stack. A workload that needs it is skipped in that stack."""


def pins(lock: Lock, python: Path, packages: Sequence[str]) -> Pins:
    """What the stack needs on top in order to have these packages: themselves and their dependencies."""
    if not (lacking := sorted({str(canonicalize_name(name)) for name in packages} - set(lock.pins))):
        return {}
    path = cache.folder("locks") / f"{lock.date}-overlay-{_digest(lock.contents, *lacking)}.json"
    if not path.exists():
        write_whole(path, json.dumps(_resolve(lock, python, lacking)))
    return dict(json.loads(path.read_text()))


def _resolve(lock: Lock, python: Path, lacking: Sequence[str]) -> Pins:
    reason = ""
    # The moment limits only the other dependencies. A stack's pins may be newer than its date, and a release
    # may have got its wheel for this Python later.
    undated = [*lock.pins, *lacking]
    for wanted, moment in _attempts(lock, lacking):
        with NamedTemporaryFile("w") as constraints:
            print(*lock.requirements, sep="\n", file=constraints, flush=True)
            try:
                printed = uv.call(
                    *("pip", "compile", "-", "--no-annotate", "--no-header", "--python", python),
                    f"--constraint={constraints.name}",
                    *(f"--exclude-newer-package={name}={_text(datetime.now(UTC))}" for name in undated),
                    f"--exclude-newer={_text(moment)}",
                    *uv.require_wheels(lacking),
                    feed=wanted,
                )
            except uv.ConflictError as conflict:
                reason = reason or resolve.short_reason(str(conflict))
                continue
        found = parse_pins(printed, "uv's answer")
        return {name: version for name, version in found.items() if name not in lock.pins}
    raise NoFitError(f"no release of {' and '.join(lacking)} fits it: {reason}")


def _attempts(lock: Lock, lacking: Sequence[str]) -> Iterator[tuple[list[str], datetime]]:
    """Requirements to try, each with the moment after which uploads are ignored.

    First come the newest releases of the stack's date, even if yanked since, and then slightly older ones. A
    stack other than a snapshot may also take later ones: `2025-01+fsspec==2025.3.0` needs gcsfs 2025.3.0.
    """
    moment = dates.midnight(lock.date)
    recent = {name: index.stable_before(index.releases(name), moment)[:_MOST_STEPS_BACK] for name in lacking}
    if unreleased := [name for name, versions in recent.items() if not versions]:
        raise NoFitError(f"{unreleased[0]} had no release before {lock.date}")
    yield [f"{name}=={versions[0]}" for name, versions in recent.items()], moment
    yield [f"{name}>={versions[-1]},<={versions[0]}" for name, versions in recent.items()], moment
    if not lock.is_snapshot:
        yield [f"{name}>={versions[-1]}" for name, versions in recent.items()], datetime.now(UTC)


def build(lock: Lock, python: Path, packages: Sequence[str]) -> Path:
    """An interpreter that imports both the stack, whose interpreter is `python`, and these packages.

    It is an empty virtual environment with a `.pth` file that names the two. Stacks whose overlays have the
    same pins share their files, so a bisection over zarr's releases installs h5py once.
    """
    if not (added := pins(lock, python, packages)):
        return python
    requirements = [f"{name}=={version}" for name, version in sorted(added.items())]
    library = Path("lib", f"python{pythons.minor(lock.python)}", "site-packages")
    own = [one for one in sys.path if one] if lock.is_current else [str(python.parents[1] / library)]
    files = cache.folder("environments") / f"overlay-{_digest(lock.python, *requirements)}" / "site-packages"
    joined = cache.folder("environments") / f"overlaid-{_digest(str(files), *own)}"
    with cache.in_use(), locked(files), locked(joined):
        try:
            if not (files / ".complete").exists():
                cache.empty(files)
                options = ("--python", str(python), "--target", str(files), "--compile-bytecode", "--no-deps")
                uv.call("pip", "install", *options, *requirements)
                write_whole(files / ".complete", "")
            if not (link := joined / library / "overlay.pth").exists():
                uv.call("venv", "--allow-existing", "--python", python, joined)
                folders = [*own, str(files)]
                write_whole(link, "".join(f"import site; site.addsitedir({one!r})\n" for one in folders))
        except uv.UvError as error:
            raise BuildError(f"{', '.join(packages)} cannot be installed on {lock.name}: {error}") from error
    return joined / "bin" / "python"


def _digest(*lines: str) -> str:
    return hashlib.sha1("\n".join(lines).encode()).hexdigest()[:12]


def _text(moment: datetime) -> str:
    return f"{moment:%Y-%m-%dT%H:%M:%SZ}"
