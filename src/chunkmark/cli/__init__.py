"""The `chunkmark` command. Each module parses its arguments, calls a feature and prints.

This module imports next to nothing, so that `main` handles Ctrl-C before the slow imports begin.
"""

import os
import signal


def main(arguments: list[str] | None = None) -> None:
    signal.signal(signal.SIGTERM, _exit_at_once)
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:  # a background job ignores it
        signal.signal(signal.SIGINT, _exit_at_once)
    from chunkmark.cli import commands

    commands.execute(arguments)


def _exit_at_once(*_: object) -> None:
    """During imports there is nothing to tidy up, and a library could turn an exception into another."""
    os.write(2, b"error: interrupted.\n")
    os._exit(130)


def raise_on_interrupt() -> None:
    """From now on, Ctrl-C and SIGTERM raise KeyboardInterrupt, so that the command can tidy up."""
    for number in (signal.SIGINT, signal.SIGTERM):
        if signal.getsignal(number) is _exit_at_once:
            signal.signal(number, signal.default_int_handler)
