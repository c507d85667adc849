"""Rows of text, aligned for a terminal."""

from collections.abc import Iterable, Sequence


def columns(rows: Sequence[Sequence[str]], to_the_right: Iterable[int]) -> str:
    widths, right = [max(map(len, column)) for column in zip(*rows, strict=True)], set(to_the_right)
    return "\n".join(
        "  ".join(
            t.rjust(widths[at]) if at in right else t.ljust(widths[at]) for at, t in enumerate(row)
        ).rstrip()
        for row in rows
    )
