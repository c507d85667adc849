#!/usr/bin/env python3
"""Write the missing monthly locks into envs/. Takes the arguments of `chunkmark snapshot`."""

import sys
from pathlib import Path

from chunkmark.cli import main

if __name__ == "__main__":
    main(["--workspace", str(Path(__file__).resolve().parents[1]), "snapshot", *sys.argv[1:]])
