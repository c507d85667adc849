"""The forms in TOML: pyproject.toml, a script's PEP 723 header, uv.lock, pylock.toml and poetry.lock."""

import re
import tomllib
from collections.abc import Callable, Iterable
from typing import Any

from packaging.markers import Marker
from packaging.utils import canonicalize_name
from packaging.version import Version

from chunkmark.errors import InputError
from chunkmark.stacks import pythons
from chunkmark.stacks.files.declared import Declared, Source, requirement

Table = dict[str, Any]

# PEP 723's block of comments, from `# /// script` to `# ///`.
SCRIPT_HEADER = re.compile(r"^# /// script[ \t]*\n((?:#(?: .*)?\n)*?)# ///[ \t]*$", re.MULTILINE)
_NOT_DEFAULT = "as they belong to an extra, a group or another platform"


def read(data: Table, python: str | None) -> Declared:
    """A lock may hold several Pythons' packages. Those of `python` are read, or else of the preferred one."""
    if "lock-version" in data:
        return _pylock(data, python)
    if "content-hash" in data.get("metadata", {}):
        return _poetry_lock(data, python)
    if "package" in data and "version" in data:
        return _uv_lock(data, python)
    if ("project" in data and "channels" not in data["project"]) or "poetry" in data.get("tool", {}):
        return _pyproject(data)
    raise InputError("it is TOML, but no pyproject.toml with a project, uv.lock, pylock.toml or poetry.lock.")


def script(text: str) -> Declared:
    if not (header := SCRIPT_HEADER.search(text)):
        raise InputError(
            "a script is a stack only if it has a `# /// script` header. To measure it, use --script."
        )
    data = tomllib.loads(re.sub(r"(?m)^# ?", "", header[1]))
    return _project(data, data.get("tool", {}).get("uv", {}))


def _project(project: Table, uv: Table) -> Declared:
    found = Declared(python=project.get("requires-python", "*"))
    sources = {canonicalize_name(name): source for name, source in uv.get("sources", {}).items()}
    for text in project.get("dependencies", []):
        name = canonicalize_name(requirement(text, "dependencies").name)
        if name in sources and "index" not in (source := sources[name]):
            revision = next((source[key] for key in ("rev", "tag", "branch") if key in source), "HEAD")
            location = f"git+{source['git']}@{revision}" if "git" in source else source.get("path", "")
            found.sources.append(Source(f"the source of {name}", name, location))
        else:
            found.require(text, "dependencies")
    found.constraints = [requirement(text, "constraints") for text in uv.get("constraint-dependencies", [])]
    ignored = ("override-dependencies", "exclude-newer", "resolution", "index")
    found.leave_out((key for key in ignored if key in uv), "as these settings of uv do not apply")
    return found


def _pyproject(data: Table) -> Declared:
    project, tool = data.get("project", {}), data.get("tool", {})
    poetry = tool.get("poetry", {})
    found = _project(project, tool.get("uv", {}))
    if "dependencies" not in project:
        _add_poetry_dependencies(found, poetry.get("dependencies", {}))
    if "dependencies" in project.get("dynamic", []) and not poetry:
        raise InputError(
            "its dependencies are dynamic: name the file that has them, or its folder as dir:PATH."
        )
    found.sources.append(
        Source("the project itself", project.get("name") or poetry.get("name", ""), ".", True)
    )
    groups = [
        *project.get("optional-dependencies", {}),
        *data.get("dependency-groups", {}),
        *poetry.get("group", {}),
    ]
    found.leave_out(groups, "as extras and dependency groups are not installed")
    found.leave_out(["tool.pixi"] * ("pixi" in tool), "as pixi's packages are read from pixi.lock")
    return found


def _add_poetry_dependencies(found: Declared, dependencies: Table) -> None:
    from poetry.core.factory import Factory  # slow to import, and seldom needed

    for name, given in dependencies.items():
        for one in given if isinstance(given, list) else [given]:
            details = one if isinstance(one, dict) else {}
            if name == "python":
                found.python = one
            elif details.get("optional"):
                found.leave_out([name], "as it is optional")
            elif "path" in details:
                found.sources.append(Source(f"the source of {name}", name, details["path"]))
            else:
                found.require(Factory.create_dependency(name, one).to_pep_508(), "dependencies")


def _start(
    constraint: str, python: str | None, **more: Any
) -> tuple[Declared, str, Callable[[str | None], bool]]:
    """An empty reading of a lock, the Python that it is read for, and a test for the lock's markers."""
    found = Declared(python=constraint, is_listing=True)
    python = python or next(iter(found.pythons), pythons.OLDEST)
    values = pythons.markers(python) | more
    context: Any = "lock_file" if more else "metadata"
    return found, python, lambda marker: not marker or Marker(marker).evaluate(values, context)


def _add(
    found: Declared, chosen: Iterable[tuple[Table, str | None]], everything: Iterable[Table]
) -> Declared:
    """Add the chosen packages, each with its location, which is None if it comes from an index."""
    names = set()
    for package, location in chosen:
        names.add(name := package["name"])
        if location is None:
            found.pin(name, package["version"])
        else:
            is_root = location == "."
            found.sources.append(
                Source("the project itself" if is_root else f"the source of {name}", name, location, is_root)
            )
    found.leave_out((package["name"] for package in everything if package["name"] not in names), _NOT_DEFAULT)
    return found


def _uv_lock(data: Table, python: str | None) -> Declared:
    """What `uv sync` installs: the workspace's dependencies, and its group `dev`."""
    found, _, applies = _start(data.get("requires-python", "*"), python)
    packages, manifest = data["package"], data.get("manifest", {})
    roots = [one["name"] for one in packages if "." in one["source"].values()] or manifest.get("members", [])
    # The lock of a script has no project, only requirements.
    edges = [{"name": name} for name in roots] or list(manifest.get("requirements", []))
    reached: dict[tuple[int, str], Table] = {}
    while edges:
        if not applies((edge := edges.pop()).get("marker")):
            continue
        for position, one in enumerate(packages):
            is_named = all(one.get(key) == edge[key] for key in ("name", "version", "source") if key in edge)
            if not is_named or not any(map(applies, one.get("resolution-markers", [None]))):
                continue
            for extra in ("", *edge.get("extra", edge.get("extras", []))):
                if (position, extra) not in reached:
                    reached[position, extra] = one
                    edges += (
                        one.get("optional-dependencies", {}).get(extra, [])
                        if extra
                        else one.get("dependencies", [])
                    )
                    edges += one.get("dev-dependencies", {}).get("dev", []) if one["name"] in roots else []
    chosen = [one for (_, extra), one in sorted(reached.items()) if not extra]
    return _add(found, ((one, _uv_location(one["source"])) for one in chosen), packages)


def _uv_location(source: Table) -> str | None:
    if "git" in source:
        return "git+" + re.sub(r"(\?.*)?#", "@", source["git"])
    return None if "registry" in source else str(next(iter(source.values())))


def _pylock(data: Table, python: str | None) -> Declared:
    groups = frozenset(data.get("default-groups", []))
    found, _, applies = _start(
        data.get("requires-python", "*"), python, extras=frozenset(), dependency_groups=groups
    )

    def location(package: Table) -> str | None:
        if vcs := package.get("vcs"):
            return f"{vcs['type']}+{vcs.get('url') or vcs['path']}@{vcs['commit-id']}"
        return (
            package["directory"]["path"] if "directory" in package else "" if "archive" in package else None
        )

    packages = data["packages"]
    return _add(found, ((one, location(one)) for one in packages if applies(one.get("marker"))), packages)


def _poetry_lock(data: Table, python: str | None) -> Declared:
    found, python, applies = _start(data["metadata"].get("python-versions", "*"), python)
    packages, chosen = data.get("package", []), {}
    # Poetry 1 wrote no markers. Of two versions of a package, it installs the newest that suits the Python.
    for one in sorted(packages, key=lambda one: Version(one["version"])):
        markers = one.get("markers")  # one marker, or one for each group that has any
        each = [markers.get(group) for group in one["groups"]] if isinstance(markers, dict) else [markers]
        if (
            any(map(applies, each))
            and not one.get("optional")
            and pythons.allows(one.get("python-versions", "*"), python)
        ):
            source = one.get("source", {})
            location = {
                "git": f"git+{source.get('url')}@{source.get('resolved_reference')}",
                **dict.fromkeys(("directory", "file", "url"), source.get("url")),
            }.get(source.get("type"))
            chosen[one["name"]] = (one, location)
    return _add(found, chosen.values(), packages)
