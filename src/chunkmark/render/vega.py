"""vl-convert, run in a process of its own.

Its JavaScript engine reserves tens of gigabytes of address space, and aborts the whole process if a limit
such as `ulimit -v` refuses that.
"""

import json
import subprocess
import sys

from chunkmark.errors import ChunkmarkError

_PROGRAM = """
import json, resource, sys, vl_convert
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
sys.stdout.buffer.write(getattr(vl_convert, sys.argv[1])(json.load(sys.stdin)).encode())
"""


def svg(specification: object) -> str:
    return _call("vegalite_to_svg", specification)


def bundle() -> str:
    """Vega, Vega-Lite and vega-embed as one script."""
    return _call("javascript_bundle", "window.vegaEmbed = vegaEmbed;")


def _call(function: str, argument: object) -> str:
    command = [sys.executable, "-P", "-c", _PROGRAM, function]
    done = subprocess.run(command, input=json.dumps(argument).encode(), capture_output=True, check=False)
    if done.returncode < 0:
        raise ChunkmarkError(
            f"vl-convert was ended by signal {-done.returncode}. It reserves much address space, "
            "so if `ulimit -v` is set, lift that limit."
        )
    if done.returncode:
        raise ChunkmarkError(f"vl-convert failed: {done.stderr.decode(errors='replace').strip()[-300:]}")
    return done.stdout.decode()
