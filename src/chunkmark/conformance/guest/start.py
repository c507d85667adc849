"""`python start.py NAME [ARGUMENT]` runs one of the adapters, which share a package beside this script."""

import importlib
import sys

if __name__ == "__main__":
    importlib.import_module(f"adapters.{sys.argv[1]}").main(*sys.argv[2:])
