"""The host's side of the protocol. An adapter may be anybody's, so nothing that it does is taken on trust."""

import json
import os
import re
import select
import subprocess
import tempfile
import threading
import time
from collections.abc import Mapping, Sequence
from concurrent.futures import CancelledError
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from chunkmark.conformance.axes import AXES
from chunkmark.conformance.cases import Case
from chunkmark.conformance.cells import Stage
from chunkmark.runner.worker import GuestError
from chunkmark.system.processes import tethered

PROTOCOL = 1

_LEAST_START_SECONDS = 120  # a short limit on cases says nothing about imports on a busy machine
_LONGEST_ANSWER = 2**30
_LAST_WORDS = 10_000  # bytes


class Declaration:
    """An adapter's first line."""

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
        self.versions: dict[str, str] = versions
        self._lacks: dict[str, list[dict[str, Any]]] = lacks

    def lack(self, stage: Stage, case: Case) -> str | None:
        """What this case needs and the implementation is declared to lack."""
        for rule in self._lacks.get(stage, [{"why": "reading" if stage == "read" else "writing"}]):
            axes = [axis for axis in AXES if axis in rule]
            if all(case.choices[axis] in rule[axis] for axis in axes):
                words = " with ".join(AXES[axis][case.choices[axis]].word for axis in axes)
                return f"lacks {rule.get('why') or words or 'everything'}"
        return None


def _check(rule: Mapping[str, Any]) -> None:
    """A misspelt rule would match nothing, or everything."""
    for axis, values in rule.items():
        if axis != "why" and axis not in AXES:
            raise GuestError(f"a rule of its names {axis!r}, which is none of {', '.join(AXES)}")
        if axis != "why" and not (isinstance(values, list) and all(v in list(AXES[axis]) for v in values)):
            raise GuestError(f"a rule of its must give {axis} as a list out of {json.dumps([*AXES[axis]])}")


@dataclass
class Adapter:
    """A process that takes many requests, and is replaced after a crash, a hang or a breach of protocol."""

    command: Sequence[str]
    variables: Mapping[str, str]
    folder: Path | None
    timeout: float
    ending: threading.Event

    def __post_init__(self) -> None:
        self._running = ExitStack()
        self._process: subprocess.Popen[str] | None = None
        self._unread = bytearray()
        self._asked = 0

    def close(self) -> None:
        self._process = None
        self._running.close()

    def start(self) -> Declaration:
        self.close()
        self._unread.clear()
        self._log = self._running.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": self._log}
        try:
            self._process = self._running.enter_context(
                tethered(self.command, env=self.variables, cwd=self.folder, **pipes)
            )
        except OSError as error:
            raise GuestError(f"{self.command[0]}: {error.strerror}") from error
        return Declaration(self._exchange(b"", max(self.timeout, _LEAST_START_SECONDS)))

    def ask(self, request: Mapping[str, Any]) -> dict[str, Any]:
        """Raises GuestError with the implementation's own message, or with what became of its process."""
        self._asked += 1
        try:
            if not self._process or self._process.poll() is not None:
                self.start()
            answer = self._exchange(json.dumps({"id": self._asked, **request}).encode() + b"\n", self.timeout)
            if answer.get("id") != self._asked:
                raise GuestError("the answer does not bear the request's id")
        except GuestError:
            self.close()
            raise
        if answer.get("error") is not None:
            raise GuestError(str(answer["error"]))
        return answer

    def _exchange(self, unsent: bytes, seconds: float) -> dict[str, Any]:
        process, deadline = self._process, time.monotonic() + seconds
        assert process and process.stdin and process.stdout
        inward, outward = process.stdin.fileno(), process.stdout.fileno()
        os.set_blocking(inward, False)
        self._log_start = os.fstat(self._log.fileno()).st_size if unsent else 0
        end = self._unread.find(b"\n")
        while end < 0:
            if self.ending.is_set():  # Ctrl-C reaches only the main thread
                raise CancelledError
            if time.monotonic() > deadline:
                raise GuestError(f"timed out after {seconds:g} s")
            if len(self._unread) > _LONGEST_ANSWER:
                raise GuestError("the answer is longer than 1 GB")
            readable, writable, _ = select.select([outward], [inward] if unsent else [], [], 0.2)
            if writable:
                try:
                    unsent = unsent[os.write(inward, unsent) :]
                except BrokenPipeError:
                    unsent = b""
            if more := readable and os.read(outward, 1 << 20):
                self._unread += more
                end = self._unread.find(b"\n", -len(more))
            elif process.poll() is not None:  # its children may hold the pipe open
                raise GuestError(self._last_words(process.returncode))
            elif readable:
                time.sleep(0.01)  # it has closed its output, and is about to end
        line, self._unread = self._unread[:end].decode(errors="replace"), self._unread[end + 1 :]
        try:
            return {**json.loads(line)}
        except (ValueError, TypeError, RecursionError):
            raise GuestError(f"it printed a line that is no JSON object: {line[:80]!r}") from None

    def _last_words(self, status: int) -> str:
        """An abort gives its reason first, and then a stack. An uncaught exception does the reverse."""
        size = os.fstat(self._log.fileno()).st_size
        start = self._log_start if status < 0 else max(self._log_start, size - _LAST_WORDS)
        lines = os.pread(self._log.fileno(), _LAST_WORDS, start).decode(errors="replace").strip().split("\n")
        if status < 0:
            return f"the process was killed by signal {-status}: {lines[0]}".removesuffix(": ")
        telling = [line for line in lines if re.search("Error|Exception|panic", line)] or lines
        return f"the process ended with status {status}: {telling[-1].strip()}".removesuffix(": ")
