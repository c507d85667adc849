"""A worker: a long-lived process that answers each line of JSON with another.

Benchmarks, sweeps and conformance adapters all run in workers. An adapter may be anybody's program, so
nothing that a worker does is trusted: every exchange has a deadline, and its output has a size limit.
"""

import json
import os
import select
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Mapping, Sequence
from concurrent.futures import CancelledError
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from chunkmark.runner.worker_environment import import_variables, safe_path
from chunkmark.system.process_tree import ProcessTree
from chunkmark.system.processes import tethered_tree

Answer = dict[str, Any]

_LONGEST_ANSWER = 2**30  # bytes
_KEPT_OUTPUT = 10_000  # bytes from the start, and from the end, of what is printed during one request
_QUOTED_OUTPUT = 300  # characters
_POLL_SECONDS = 0.2
_READ_BYTES = 1 << 20


class GuestError(Exception):
    """The worker raised an error, crashed or ran out of time."""


class CrashError(GuestError):
    """The worker's process ended. `first` and `last` are the two ends of what it printed in this request."""

    def __init__(self, status: int, first: str, last: str) -> None:
        how = f"signal {-status} ({signal.strsignal(-status)})" if status < 0 else f"exit status {status}"
        super().__init__(f"the process ended with {how}: {last[-_QUOTED_OUTPUT:]}".removesuffix(": "))
        self.status, self.first, self.last = status, first, last


class Worker:
    """The process starts at the first request, and a new one takes its place after any failure."""

    def __init__(
        self,
        command: Sequence[str],
        variables: Mapping[str, str],
        scratch: Path | None,
        cancelled: threading.Event | None = None,
    ) -> None:
        """The process runs in a new folder under `scratch` or, without one, in the current directory.

        Ctrl-C reaches only the main thread, so a caller in another thread is stopped through `cancelled`.
        """
        self._command = command
        self._variables = variables
        self._scratch = scratch
        self._cancelled = cancelled or threading.Event()
        self._resources = ExitStack()
        self._live: tuple[subprocess.Popen[str], ProcessTree] | None = None
        self._is_paused = False
        self._unread = bytearray()
        self._first_output = self._last_output = b""

    @classmethod
    def in_stack(
        cls,
        python: Path,
        module: str,
        variables: Mapping[str, str],
        scratch: Path,
        cancelled: threading.Event | None = None,
        launcher: Sequence[str] = (),
    ) -> "Worker":
        """A worker that runs a module of `chunkmark_guest` with a stack's interpreter, under `launcher`."""
        command = [*launcher, str(python), *safe_path(python), "-m", f"chunkmark_guest.{module}"]
        return cls(command, {**variables, **import_variables(python)}, scratch, cancelled)

    @property
    def pid(self) -> int:
        assert self._live, "the worker has not started"
        return self._live[0].pid

    @property
    def is_running(self) -> bool:
        return self._live is not None and self._live[0].poll() is None

    @property
    def has_children(self) -> bool:
        """Whether a process that it started, such as a Dask worker, is still alive."""
        return self._live is not None and any(one.pid != self.pid for one in self._live[1].members())

    def close(self) -> None:
        self._live, self._is_paused = None, False
        self._unread.clear()
        self._resources.close()

    def pause(self) -> None:
        """Stop the whole process tree until the next request."""
        if self._live and not self._is_paused:
            self._live[1].pause()
            self._is_paused = True

    def ask(self, request: Mapping[str, Any], timeout: float) -> Answer:
        """Put a request to `chunkmark_guest.loop`.

        A guest that needs a fresh process for the request answers `restart`, and is then replaced.
        """
        while (answer := self.exchange(request, timeout)).get("restart"):
            self.close()
        if "error" in answer:
            self.close()
            raise GuestError(answer["error"])
        return answer

    def exchange(self, request: Mapping[str, Any] | None, timeout: float) -> Answer:
        """Send a request, if there is one, and return the next line that the worker prints."""
        try:
            process, tree = self._live = self._live or self._start()
            if self._is_paused:
                tree.resume()
                self._is_paused = False
            line = self._next_line(process, json.dumps(request).encode() + b"\n" if request else b"", timeout)
            try:
                return {**json.loads(line)}
            except (ValueError, TypeError, RecursionError):
                raise GuestError(f"it printed a line that is no JSON object: {line[:80]!r}") from None
        except BaseException:
            self.close()
            raise

    def _start(self) -> tuple[subprocess.Popen[str], ProcessTree]:
        folder = self._scratch and self._resources.enter_context(
            tempfile.TemporaryDirectory(dir=self._scratch, ignore_cleanup_errors=True)
        )
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        return self._resources.enter_context(
            tethered_tree(self._command, env=self._variables, cwd=folder, **pipes)
        )

    def _next_line(self, process: subprocess.Popen[str], unsent: bytes, timeout: float) -> str:
        assert process.stdin and process.stdout and process.stderr
        requests, answers, output = (
            pipe.fileno() for pipe in (process.stdin, process.stdout, process.stderr)
        )
        os.set_blocking(requests, False)
        self._first_output = self._last_output = b""
        open_pipes, deadline = {answers, output}, time.monotonic() + timeout
        end = self._unread.find(b"\n")
        while end < 0:
            if self._cancelled.is_set():
                raise CancelledError
            if time.monotonic() > deadline:
                raise GuestError(f"timed out after {timeout:g} s")
            if len(self._unread) > _LONGEST_ANSWER:
                raise GuestError("the answer is longer than 1 GB")
            # A dead worker's children may hold its pipes open, so the process itself is checked as well.
            has_ended = process.poll() is not None
            wait = 0 if has_ended else _POLL_SECONDS if answers in open_pipes else 0.01
            readable, writable, _ = select.select(open_pipes, [requests] if unsent else [], [], wait)
            if writable:
                try:
                    unsent = unsent[os.write(requests, unsent) :]
                except BrokenPipeError:
                    unsent = b""
            for pipe in readable:
                if not (data := os.read(pipe, _READ_BYTES)):
                    open_pipes.remove(pipe)
                elif pipe == answers:
                    self._unread += data
                    end = self._unread.find(b"\n", -len(data))
                else:
                    self._first_output += data[: _KEPT_OUTPUT - len(self._first_output)]
                    self._last_output = (self._last_output + data)[-_KEPT_OUTPUT:]
            if has_ended and end < 0 and answers not in open_pipes.intersection(readable):
                ends = (self._first_output, self._last_output)
                raise CrashError(process.returncode, *(one.decode(errors="replace").strip() for one in ends))
        line, self._unread = self._unread[:end], self._unread[end + 1 :]
        return line.decode(errors="replace")
