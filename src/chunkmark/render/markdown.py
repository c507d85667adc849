"""Markdown for issues and pull requests."""

import re


def code(text: str) -> str:
    """Format a user's text as inline code, so that it stays text even in a table."""
    return "`" + " ".join(text.split()).replace("`", "'").replace("|", "\N{BROKEN BAR}") + "`"


def fenced(text: str, language: str) -> str:
    """A block of code whose fence is longer than any run of backticks in it."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall(r"`+", text))])
    return f"{fence}{language}\n{text.rstrip()}\n{fence}"


def folded(title: str, text: str) -> str:
    """A block that shows only its title until the reader opens it."""
    return f"<details><summary>{title}</summary>\n\n{text}\n\n</details>"
