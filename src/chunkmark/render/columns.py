"""Rows of text, aligned for a terminal."""

import io
import sys
from collections.abc import Container, Sequence

from rich.console import Console
from rich.table import Column, Table
from rich.text import Text


def columns(rows: Sequence[Sequence[str]], to_the_right: Container[int]) -> str:
    """Plain text that is as wide as it needs to be, so that nothing is wrapped or cut off in a pipe."""
    count = max(map(len, rows), default=0)
    layout = (Column(justify="right" if at in to_the_right else "left") for at in range(count))
    table = Table.grid(*layout, padding=(0, 2))
    for row in rows:
        table.add_row(*map(Text, row))  # as a plain string, "[bold]" or ":smile:" would be interpreted
    output = io.StringIO()
    Console(file=output, width=sys.maxsize, height=1, color_system=None, force_jupyter=False).print(table)
    return "\n".join(line.rstrip() for line in output.getvalue().splitlines())
