"""Making sure that a read which should go around the page cache did so. Linux only."""

import re
from pathlib import Path
from typing import Any

from . import values


def bytes_read() -> int:
    return int(re.findall(r"^read_bytes: (\d+)", Path("/proc/self/io").read_text(), re.MULTILINE)[0])


def require_read(array: Any, since: int) -> None:
    """Fail unless a quarter of the array's bytes came from the disk. No array here compresses that well."""
    from_disk = bytes_read() - since
    values.require(from_disk > array.nbytes / 4, f"only {from_disk} bytes came from the disk")
