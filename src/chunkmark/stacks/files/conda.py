"""conda's forms: environment.yml, pixi.lock, and what `conda list` and `mamba list` print.

A conda package has PyPI's name unless `_RENAMED` says otherwise, but many are no Python packages at all. PyPI
may have something else under their name: its `zstd` is a binding, and conda's is the C library. The build
string tells them apart, as in `py312h68727a3_1` and `ha6fb4c9_0`.
"""

import re
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from chunkmark.errors import InputError
from chunkmark.stacks.files import pip
from chunkmark.stacks.files.declared import Declared, Source

NOT_PYTHON = "as in conda they are no Python packages"
# A mark of `conda list` in any form but JSON: a header, a line of --export, or a line of --canonical.
LIST_MARK = re.compile(
    r"(?mi)^[# \t]*Name\s+Version\s+Build\b|^\s*@EXPLICIT|^# This file may be used to create an environment"
    r"|^\W*List of packages in environment|\.conda(#\w+)?\s*$"
    r"|^[ \t]*[\w.-]+=[\w.+!]+=[\w.]+\s*$|^[ \t]*(\S+::)?[\w.-]+-\d[\w.]*-\w*(py|h[0-9a-f]{7})\w*\s*$"
)
_PARTS_OF_PYTHON = {"cpython", "libpython", "python_abi", "python-gil"}
_RENAMED = {
    "brotli-python": "brotli",
    "dask-core": "dask",
    "matplotlib-base": "matplotlib",
    "msgpack-python": "msgpack",
    "numpy-base": "numpy",
    "pyarrow-core": "pyarrow",
    "pytables": "tables",
    "python-blosc": "blosc",
    "python-blosc2": "blosc2",
    "python-eccodes": "eccodes",
    "python-fastjsonschema": "fastjsonschema",
    "python-graphviz": "graphviz",
    "python-lmdb": "lmdb",
    "python-tzdata": "tzdata",
    "python-xxhash": "xxhash",
    "pytorch": "torch",
    "redis-py": "redis",
    "seaborn-base": "seaborn",
    "geopandas-base": "geopandas",
    "iris": "scitools-iris",
    "pyqt": "pyqt5",
    "zarr-python": "zarr",
}


@dataclass(frozen=True)
class _Package:
    name: str
    version: str  # a constraint as conda writes it, such as "==2.18.2", "2.18.*" or ""
    build: str = ""  # "pypi_0" if pip installed it


def environment(data: dict[str, Any], path: Path, load: pip.Load) -> Declared:
    """An environment.yml, whether exported or written by hand."""
    entries = data["dependencies"] or []
    found = _declared(_spec(entry) for entry in entries if not isinstance(entry, dict))
    found.is_listing = "prefix" in data or any(
        str(entry).count("=") == 2 and "==" not in entry for entry in entries
    )
    lines = [line for entry in entries if isinstance(entry, dict) for line in entry.get("pip") or []]
    from_pip = pip.requirements("\n".join(lines), path.with_name(f"{path.name}'s pip section"), load)
    return _with_pip(found, from_pip)


def _with_pip(found: Declared, from_pip: Declared) -> Declared:
    """pip installs after conda, so a version that pip is given replaces conda's."""
    names = {canonicalize_name(one.name) for one in from_pip.wanted if one.specifier}
    names |= {canonicalize_name(source.name) for source in from_pip.sources}
    replaced = [one for one in found.wanted if canonicalize_name(one.name) in names]
    found.leave_out(
        (str(one) for one in replaced if one not in from_pip.wanted), "as pip installs another version"
    )
    found.wanted = [*(one for one in found.wanted if one not in replaced), *from_pip.wanted]
    found.doubtful = {
        name: conda for name, conda in found.doubtful.items() if canonicalize_name(name) not in names
    }
    found.constraints += from_pip.constraints
    found.sources += from_pip.sources
    found.notes += from_pip.notes
    return found


def text_list(text: str) -> Declared:
    """`conda list` as a table, or with --export, --explicit or --canonical."""
    header = re.search(r"(?mi)^[# \t]*Name\s+Version\s+Build\b.*", text)
    packages = []
    for whole in text[header.end() if header else 0 :].splitlines():
        line = re.sub(r"#.*", "", whole).strip()
        if re.fullmatch(r"[-─\s]*|@EXPLICIT|List of packages in environment.*|```.*|Note:.*", line):
            continue
        stem = re.sub(r"\.conda$|\.tar\.bz2$", "", re.split("/|::", line)[-1])
        if len(cells := line.split()) >= 3 and cells[1][0].isalnum():
            packages.append(_Package(cells[0], f"=={cells[1]}", cells[2]))
        elif parts := re.fullmatch(r"([\w.-]+)-(\w[\w.+!%]*)-([\w.]+)", stem):
            packages.append(_Package(parts[1], f"=={unquote(parts[2])}", parts[3]))
        else:
            packages.append(_spec(line))
    return _declared(packages)


def json_list(entries: Iterable[dict[str, Any]]) -> Declared:
    return _declared(_Package(one["name"], f"=={one['version']}", one["build_string"]) for one in entries)


def pixi_lock(text: str) -> Declared:
    """The default environment of a pixi.lock, for this machine's platform if it has that."""
    import rattler  # slow to import, and seldom needed

    with tempfile.TemporaryDirectory() as folder:
        (copy := Path(folder, "pixi.lock")).write_text(text, encoding="utf-8")
        try:
            environments = dict(rattler.LockFile.from_path(copy).environments())
        except Exception as error:  # rattler's errors share no base class
            raise InputError(f"it is no valid pixi.lock: {error}") from None
    name = "default" if "default" in environments else min(environments)
    by_platform = {
        str(getattr(key, "name", key)): one for key, one in environments[name].packages_by_platform().items()
    }
    here = str(rattler.Subdir.current())
    platform = here if here in by_platform else min(by_platform)
    packages, from_pip = [], Declared()
    for one in by_platform[platform]:
        if isinstance(one, rattler.lock.CondaLockedPackage):
            build = re.sub(r"\.conda$|\.tar\.bz2$", "", one.location).rpartition("-")[2]
            packages.append(_Package(one.name, f"=={one.version}", build))
        elif isinstance(one, rattler.lock.PypiLockedPackage) and re.search(
            r"\.(whl|tar\.gz|zip)(#.*)?$", one.location
        ):
            from_pip.pin(one.name, one.version)
        else:
            location = re.sub(r"(\?.*)?#(\w+)$", r"@\2", one.location)
            from_pip.sources.append(Source(one.name, one.name, location))
    found = _with_pip(_declared(packages), from_pip)
    found.leave_out(sorted(set(environments) - {name}), f"as only the environment {name} is read")
    if platform != here:
        found.notes.append(f"it has no packages for {here}, so those for {platform} are read.")
    return found


def _spec(text: object) -> _Package:
    import rattler

    try:
        spec = rattler.MatchSpec(str(text).strip())
        assert spec.name
        return _Package(str(spec.name.normalized), str(spec.version or ""), str(spec.build or "").strip("*"))
    except Exception:  # rattler's errors share no base class
        raise InputError(f"{str(text)[:80]!r} is no conda package: write it as name=version.") from None


def _declared(packages: Iterable[_Package]) -> Declared:
    found, from_pip, others = Declared(is_listing=True), Declared(), []
    for package in packages:
        name, version, build = package.name.lower(), package.version, package.build.lower()
        is_python = name in _RENAMED or _is_python(build)
        if name == "python":
            found.python = version or "*"
        elif build in ("pypi_0", "<pip>", "dev_0"):
            from_pip.pin(name, version.removeprefix("=="))
        elif name in _PARTS_OF_PYTHON or name.startswith("_") or is_python is False:
            others.append(name)
        else:
            on_pypi = _RENAMED.get(name, name)
            # conda's dask includes distributed, which a list with builds has a line for anyway.
            extra = "[distributed]" if name == "dask" and not build else ""
            try:
                found.wanted.append(Requirement(on_pypi + extra + _specifier(version)))
            except InvalidRequirement:
                found.sources.append(Source(f"{name} {version.removeprefix('==')}", on_pypi, ""))
            else:
                if is_python is None:
                    found.doubtful[canonicalize_name(name)] = name
    found.leave_out(others, NOT_PYTHON)
    return _with_pip(found, from_pip)


def _is_python(build: str) -> bool | None:
    """Whether a build string is that of a Python package. None if it does not tell, as "" and "0" do not."""
    if re.search(r"(?<![a-z])py", build):
        return True
    return False if re.search(r"h[0-9a-f]{7}", build) else None


def _specifier(version: str) -> str:
    """conda's constraint as pip writes it.

    `zarr=2.18` means any 2.18, but `zarr=2.18.2` is taken as a pin.
    """
    if re.fullmatch(r"\d+\.\d+\.\d+\.\*", version):
        return f"=={version.removesuffix('.*')}"
    return ",".join(
        f"=={part}" if part[0].isdigit() else part for part in version.split(",") if part not in ("", "*")
    )
