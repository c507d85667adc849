"""Markdown for issues and pull requests."""


def code(text: str) -> str:
    """Format a user's text as inline code, so that it stays text even in a table."""
    return "`" + " ".join(text.split()).replace("`", "'").replace("|", "\N{BROKEN BAR}") + "`"
