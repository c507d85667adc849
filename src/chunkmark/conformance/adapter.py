"""The host's side of the adapter protocol.

An adapter may be anybody's program, so its answers are checked.
"""

import json
import re
from collections.abc import Mapping
from typing import Any

from chunkmark.model.conformance.axes import AXES
from chunkmark.model.conformance.case import Case
from chunkmark.model.conformance.cells import Stage
from chunkmark.runner.worker import Answer, CrashError, GuestError, Worker

PROTOCOL = 1

_LEAST_START_SECONDS = 120  # a short limit on cases says nothing about imports on a busy machine


class Declaration:
    """An adapter's first line, which gives its versions and the features that it lacks."""

    def __init__(self, line: Mapping[str, Any]) -> None:
        if line.get("protocol") != PROTOCOL:
            raise GuestError(f'its first line must hold "protocol": {PROTOCOL}')
        versions, lacks = line.get("versions"), line.get("lacks")
        if not isinstance(versions, dict) or not all(isinstance(text, str) for text in versions.values()):
            raise GuestError('its "versions" must be an object of strings')
        if not isinstance(lacks, dict) or not lacks or not lacks.keys() <= {"write", "read"}:
            raise GuestError('its "lacks" must be an object with the key "write", "read" or both')
        for rules in lacks.values():
            if not isinstance(rules, list) or not all(isinstance(rule, dict) for rule in rules):
                raise GuestError('its "lacks" must give a list of objects for each of "write" and "read"')
            for rule in rules:
                _check(rule)
        knows = line.get("knows", {})
        if not isinstance(knows, dict):
            raise GuestError('its "knows" must be an object that maps axes to lists of values')
        _check(knows)
        self._knows: dict[str, list[Any]] = knows
        self.versions: dict[str, str] = versions
        self._lacks: dict[str, list[dict[str, Any]]] = lacks

    def unknown(self, case: Case) -> str | None:
        """An added choice of this case that the adapter does not say that it knows, if any.

        An adapter that ignored a filter, say, could pass such a case without having tested anything.
        """
        for axis, value in case.added.items():
            if value not in self._knows.get(axis, ()):
                return f"its adapter does not know {AXES[axis][value].word}"
        return None

    def lack(self, stage: Stage, case: Case) -> str | None:
        """The feature that this case needs and the implementation is declared to lack, if any."""
        for rule in self._lacks.get(stage, [{"why": "reading" if stage == "read" else "writing"}]):
            axes = [axis for axis in AXES if axis in rule]
            if all(case.choices[axis] in rule[axis] for axis in axes):
                words = " with ".join(AXES[axis][case.choices[axis]].word for axis in axes)
                return f"lacks {rule.get('why') or words or 'everything'}"
        return None


def _check(rule: Mapping[str, Any]) -> None:
    """Refuse a misspelt rule, which would otherwise match no case or every case."""
    for axis, values in rule.items():
        if axis != "why" and axis not in AXES:
            raise GuestError(f"one of its rules names {axis!r}, which is none of {', '.join(AXES)}")
        if axis != "why" and not (isinstance(values, list) and all(v in list(AXES[axis]) for v in values)):
            raise GuestError(f"its rules must give {axis} as a list out of {json.dumps([*AXES[axis]])}")


class Adapter:
    """An adapter's worker. A new process takes over after a crash, a hang or a breach of the protocol."""

    def __init__(self, worker: Worker, timeout: float) -> None:
        self._worker, self._timeout = worker, timeout
        self._last_id = 0

    def close(self) -> None:
        self._worker.close()

    def start(self) -> Declaration:
        self.close()
        return Declaration(self._exchange(None, max(self._timeout, _LEAST_START_SECONDS)))

    def ask(self, request: Mapping[str, Any]) -> Answer:
        """Raises GuestError with the implementation's own message, or with what became of its process."""
        self._last_id += 1
        try:
            if not self._worker.is_running:
                self.start()
            answer = self._exchange({"id": self._last_id, **request}, self._timeout)
            if answer.get("id") != self._last_id:
                raise GuestError("the answer does not bear the request's id")
        except GuestError:
            self.close()
            raise
        if answer.get("error") is not None:
            raise GuestError(str(answer["error"]))
        return answer

    def _exchange(self, request: Mapping[str, Any] | None, timeout: float) -> Answer:
        try:
            return self._worker.exchange(request, timeout)
        except CrashError as crash:
            raise GuestError(_crash_message(crash)) from crash
        except OSError as error:  # the program cannot be started
            raise GuestError(f"{error.filename}: {error.strerror}") from error


def _crash_message(crash: CrashError) -> str:
    """Quote the line that gives the cause: an abort prints it first, and an uncaught exception last."""
    if crash.status < 0:
        cause = crash.first.split("\n")[0]
        return f"the process was killed by signal {-crash.status}: {cause}".removesuffix(": ")
    lines = crash.last.split("\n")
    telling = [line for line in lines if re.search("Error|Exception|panic", line)] or lines
    return f"the process ended with status {crash.status}: {telling[-1].strip()}".removesuffix(": ")
