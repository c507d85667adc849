#!/usr/bin/env python3
"""Write docs/catalogue.md from the benchmarks' docstrings."""

from pathlib import Path

from chunkmark.runner.catalogue import discover
from chunkmark.site.reference import markdown
from chunkmark.stacks.snapshots import Snapshots
from chunkmark.system.files import write_whole
from chunkmark.workspace import Workspace

if __name__ == "__main__":
    checkout = Workspace(Path(__file__).resolve().parents[1])
    benchmarks = discover(checkout.benchmarks, Snapshots(checkout).fixed_python())
    write_whole(checkout.root / "docs" / "catalogue.md", markdown(checkout.benchmarks, benchmarks))
