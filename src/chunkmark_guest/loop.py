"""The guest's request loop. It reads one line of JSON from the host, and answers with another."""

import ctypes
import json
import os
import sys
import threading
import traceback
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NoReturn, TextIO

from chunkmark_guest import refusals

Message = dict[str, Any]

_PR_SET_CHILD_SUBREAPER = 36
_answers: list[TextIO] = []  # the channel to the host, once `serve` has opened it


class RestartNeeded(BaseException):
    """Asks the host to replace this process, and to put the same request to the new one."""


def restart_now() -> None:
    """Like raising RestartNeeded, but from any thread, and no code of the workload runs any further."""
    print(json.dumps({"restart": True}), file=_answers[0], flush=True)
    threading.Event().wait()  # for the host to end this process


class ExplainedError(Exception):
    """An error whose message is all that the user needs, without its type or its place in our code."""


def describe(error: BaseException) -> str:
    """An error on one line, with the place where it was raised."""
    if isinstance(error, ExplainedError):
        return str(error)
    if isinstance(error, SyntaxError):  # its text has the place
        return f"{type(error).__name__}: {error}"
    frame = traceback.extract_tb(error.__traceback__)[-1]
    place = "/".join(Path(frame.filename).parts[-2:])
    return f"{type(error).__name__}: {error} (in {frame.name}, {place}:{frame.lineno})"


def methods_of(handler: object) -> Callable[[Message], Message]:
    """Answer `{"do": "name", ...}` by calling the handler's method of that name with the other fields."""
    return lambda request: getattr(handler, request.pop("do"))(**request)


def serve(
    answer: Callable[[Message], Message],
    *,
    greeting: Mapping[str, Any] | None = None,
    describe_error: Callable[[BaseException], str] = describe,
) -> None:
    """Answer requests until the host closes our input.

    An answer repeats the request's `id`, if it has one.
    """
    # A workload may print, or start a process that reads. Neither may touch the two channels to the host.
    requests, answers = os.fdopen(os.dup(0)), os.fdopen(os.dup(1), "w")
    _answers.append(answers)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    if sys.platform == "linux":  # orphans become our children, so that the host can still find them
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    refusals.watch()
    if greeting:
        print(json.dumps(greeting), file=answers, flush=True)
    for request in map(json.loads, requests):
        reference = {"id": request.pop("id")} if "id" in request else {}
        failure = None
        try:
            line = json.dumps(reference | answer(request))
        except RestartNeeded:
            line = json.dumps({"restart": True})
        except BaseException as error:  # a panic in a Rust extension is no Exception
            failure = describe_error(error)
        if (failure := refusals.in_request(failure) or failure) is not None:
            line = json.dumps(reference | {"error": failure})
        print(line, file=answers, flush=True)


def exit_with(message: str) -> NoReturn:
    """End a script with this as the last that it prints. adlfs would add tracebacks while Python
    shuts down.
    """
    print(message, file=sys.stderr, flush=True)
    os._exit(1)
