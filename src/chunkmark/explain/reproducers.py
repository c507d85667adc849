"""Scripts that do the work of a catalogue's benchmark and need nothing of Chunkmark.

Each module of the catalogue that has them has a template of the same name in `scripts/`.
tests/test_reproducers.py runs a script beside its benchmark, and compares their calls or requests.
"""

import json
import shlex

import jinja2

from chunkmark.model.lock import Lock, checkout_notes
from chunkmark.model.workload import Workload

# The classes that each template knows. They follow version "1" of their benchmarks.
_CLASSES = {
    "indexing": "Small Read ShardedRead Write ShardedWrite Iterate",
    "sharding": "Read Write FirstWrite LargeShards",
    "metadata": "CreateGroup ListGroup SetAttributes Consolidate DeleteMember OpenArray Shrink AppendRow "
    "CountChunks Overwrite",
    "xarray_workflow": "Open Load Write Format3Read Format3Write ManyVariablesOpen TreeOpen CollectionWrite "
    "Select Append Region",
}
_VERSION = "1"
_STORE_PACKAGES = {"s3fs": ("s3fs", "fsspec", "aiobotocore", "botocore"), "obstore": ("obstore",)}
_SHARDING_STORES = {"few": "local", "s3-read": "s3fs", "s3-write": "s3fs"}

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("chunkmark.explain", "scripts"),
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)


def store_of(workload: Workload) -> str:
    """One of "memory", "local", "s3fs" and "obstore"."""
    return str(
        workload.params.get("store") or _SHARDING_STORES.get(workload.params.get("chunks", ""), "memory")
    )


def script(workload: Workload, before: Lock, after: Lock) -> str | None:
    """A script that runs in both stacks. Its header pins the later one, and it says how to get the other."""
    module, _, rest = workload.name.partition(".")
    kind, _, method = rest.partition(".")
    if kind not in _CLASSES.get(module, "").split() or workload.benchmark["version"] != _VERSION:
        return None
    store = store_of(workload)
    packages = ["zarr", "numcodecs", "numpy", *_STORE_PACKAGES.get(store, ())]
    packages += ["xarray", "pandas"] if module == "xarray_workflow" else []
    is_zarr_2 = {lock.pins.get("zarr", "3").startswith("2.") for lock in (before, after)}

    def by_zarr(in_3: str, in_2: str) -> str:
        """The expression for these stacks. It checks the version only if one has zarr 2 and one zarr 3."""
        return f"({in_3} if ZARR_3 else {in_2})" if len(is_zarr_2) > 1 else in_2 if all(is_zarr_2) else in_3

    return _TEMPLATES.get_template(f"{module}.py.jinja").render(
        header=_header(after, packages),
        other=_command(before, packages),
        caveats=checkout_notes([after, before]),
        label=workload.label,
        kind=kind,
        method=method,
        params=workload.params,
        store=store,
        checks_version=len(is_zarr_2) > 1,
        has_zarr_2=any(is_zarr_2),
        by_zarr=by_zarr,
    )


def _requirements(lock: Lock, packages: list[str]) -> list[str]:
    pins = {name: f"{name}=={lock.pins[name]}" for name in packages if name in lock.pins}
    if commit := lock.commit:
        pins.pop(commit.package, None)
        if requirement := commit.public_requirement:
            pins[commit.package] = requirement
    return list(pins.values())


def _cutoff(lock: Lock) -> str | None:
    """The moment that fixes a snapshot's other dependencies.

    Another stack may have pins from after its date.
    """
    return f"{lock.date}T00:00:00Z" if lock.is_snapshot else None


def _header(lock: Lock, packages: list[str]) -> list[str]:
    lines = [
        f'requires-python = "=={lock.python}.*"',
        f"dependencies = {json.dumps(_requirements(lock, packages))}",
    ]
    return lines + (["[tool.uv]", f'exclude-newer = "{cutoff}"'] if (cutoff := _cutoff(lock)) else [])


def _command(lock: Lock, packages: list[str]) -> str:
    """uv ignores a script's header when it is told to run `python`."""
    options = ["--isolated", "--no-project", "--python", lock.python]
    options += ["--exclude-newer", cutoff] if (cutoff := _cutoff(lock)) else []
    pins = [word for requirement in _requirements(lock, packages) for word in ("--with", requirement)]
    return shlex.join(["uv", "run", *options, *pins, "python", "reproducer.py"])
