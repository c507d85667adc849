"""Errors meant for people: one line with the fact, the cause and the next step."""


class ChunkmarkError(Exception):
    """The work could not be done."""

    exit_status = 1


class InputError(ChunkmarkError):
    """An argument or a user's file is wrong."""

    exit_status = 2


class StoppedError(ChunkmarkError):
    """The user stopped the work."""

    exit_status = 130
