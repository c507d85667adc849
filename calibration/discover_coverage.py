"""The share of the lines in zarr's functions that the probes reach, file by file. Probes on S3 are left out.

Usage: discover_coverage.py [STACK [PROBES]]
"""

import json
import subprocess
import sys
import tempfile
from dataclasses import asdict

from chunkmark.discover.probe import ON_S3, generate, is_supported
from chunkmark.discover.sampler import major
from chunkmark.discover.script import render
from chunkmark.stacks.names import Stacks
from chunkmark.stacks.snapshots import Snapshots
from chunkmark.workspace import Workspace

IN_STACK = """
import contextlib, inspect, json, pathlib, sys, tempfile, warnings
import zarr

warnings.simplefilter("ignore")
tempfile.tempdir, reached, monitor = sys.argv[1], set(), sys.monitoring
monitor.use_tool_id(1, "lines")
monitor.register_callback(
    1, monitor.events.LINE, lambda code, line: reached.add((code.co_filename, line)) or monitor.DISABLE
)
monitor.set_events(1, monitor.events.LINE)
for script in json.load(sys.stdin):
    with contextlib.suppress(Exception):
        exec(f"{script['imports']}\\n{script['setup']}\\nrun()", {})


def lines(code):
    is_function = code.co_flags & inspect.CO_OPTIMIZED
    own = {line for *_, line in code.co_lines() if is_function and line and line > code.co_firstlineno}
    return own.union(*(lines(inner) for inner in code.co_consts if inspect.iscode(inner)))


root, totals = pathlib.Path(zarr.__file__).parent, [0, 0]
for file in sorted(root.rglob("*.py")):
    if "testing" not in file.parts and (every := lines(compile(file.read_text(), file, "exec"))):
        counts = sum((str(file), line) in reached for line in every), len(every)
        totals = [sum(pair) for pair in zip(totals, counts)]
        print(f"{counts[0]:5} of {counts[1]:5}  {file.relative_to(root)}")
print(f"{totals[0]:5} of {totals[1]:5}  in all: {totals[0] / totals[1]:.0%}")
"""

name, count = [*sys.argv[1:], *["2026-12", "2000"][len(sys.argv) - 1 :]]
stacks = Stacks(Snapshots(Workspace.at()), print)
lock = stacks.get(name)
probes = [one for one in generate(0, int(count)) if one.store not in ON_S3 and is_supported(one, lock.pins)]
scripts = json.dumps([asdict(render(probe, [major(lock)])) for probe in probes])
with tempfile.TemporaryDirectory() as folder:
    command = [str(stacks.snapshots.python(lock)), "-I", "-c", IN_STACK, folder]
    subprocess.run(command, input=scripts, text=True, check=True)
