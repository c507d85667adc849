"""Worker processes that a benchmark starts."""

import sys
from pathlib import Path


def let_import_benchmarks() -> None:
    """Let spawned processes import this package. They inherit `sys.path`, but not asv's import hook."""
    if (parent := str(Path(__file__).parents[2])) not in sys.path:
        sys.path.append(parent)
