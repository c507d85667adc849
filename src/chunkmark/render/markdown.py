"""Markdown for issues and pull requests."""


def code(text: str) -> str:
    """Markdown in which a user's text stays text, even in a table."""
    return "`" + " ".join(text.split()).replace("`", "'").replace("|", "\N{BROKEN BAR}") + "`"
