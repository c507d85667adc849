"""A probe as a whole script, which needs nothing but the stack."""

from collections.abc import Sequence
from textwrap import indent

from chunkmark.discover.probe import ON_S3, Probe
from chunkmark.discover.sampler import major
from chunkmark.discover.script import render
from chunkmark.model.lock import Lock, checkout_notes

_TEMPLATE = '''\
# /// script
# requires-python = "=={python}.*"
# dependencies = {pins}
# ///
"""{title}.{notes}
"""

import timeit
import tracemalloc

{imports}


def prepare():
{setup}

    def check(result):
{check}

    return run, check


run, check = prepare()
check(run())
seconds = min(timeit.timeit(prepare()[0], number=1) for _ in range(5))
peaks = []
for _ in range(2):  # one call may pay for Python's own tables
    run, check = prepare()
    tracemalloc.start()
    run()
    peaks.append(tracemalloc.get_traced_memory()[1])
    tracemalloc.stop()
print(f"{{seconds * 1e3:.2f}} ms, {{min(peaks) / 1e6:.3f}} MB at the peak")
'''
_BUCKET = """

Set S3_URL to a place to write, such as s3://bucket/scratch, and the AWS_ variables to reach it.
Each run leaves its array there. The server's log shows the requests."""


def reproducer(title: str, probe: Probe, locks: Sequence[Lock], realistic: bool) -> str:
    """The script runs in each of these stacks. Its header names the last one's packages."""
    script = render(probe, [major(lock) for lock in locks], realistic)
    used = ["zarr", "numcodecs", "numpy", *(name for name, _ in probe.does.needs if name != "zarr")]
    used += {"s3fs": ["s3fs", "fsspec"], "obstore": ["obstore"]}.get(probe.store, [])
    pins = [[_requirement(lock, name) for name in used if name in lock.pins] for lock in locks]
    earlier = [pin for pin in pins[0] if pin not in pins[-1]]
    notes = f"\n\nFor the stack before the change, use {', '.join(earlier)}." if earlier else ""
    notes += "".join(f"\n\n{note}" for note in checkout_notes(reversed(locks)))
    return _TEMPLATE.format(
        python=locks[-1].python,
        pins="[" + ", ".join(f'"{pin}"' for pin in pins[-1]) + "]",
        title=title,
        notes=notes + (_BUCKET if probe.store in ON_S3 else ""),
        imports=script.imports,
        setup=indent(script.setup.replace("\n\n\n", "\n\n"), " " * 4),
        check=indent(script.check, " " * 8),
    )


def _requirement(lock: Lock, package: str) -> str:
    """Whoever runs the script has to install a commit that is not public."""
    if lock.commit and lock.commit.package == package:
        return lock.commit.public_requirement or package
    return f"{package}=={lock.pins[package]}"
