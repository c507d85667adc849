"""The command `chunkmark clean`, which empties the cache."""

import click

from chunkmark.cli import terminal
from chunkmark.system import cache


@click.command()
def clean() -> None:
    """Empty the cache of environments, programs and fixtures. Results stay."""
    terminal.say(f"emptied {cache.root()}" if cache.clean() else f"nothing of ours is in {cache.root()}")
