"""Worker processes that a benchmark starts."""

import sys
from pathlib import Path


def let_import_benchmarks() -> None:
    """asv finds this package by a hook of its own, but a spawned child inherits only `sys.path`."""
    if (parent := str(Path(__file__).parents[2])) not in sys.path:
        sys.path.append(parent)
