"""The host's side of a live worker."""

import json
import select
import signal
import subprocess
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import chunkmark_guest
from chunkmark.runner.worker_environment import import_variables
from chunkmark.system.processes import tethered

_SCRIPT = Path(chunkmark_guest.__file__).with_name("worker.py")
_LAST_WORDS = 300  # characters


class GuestError(Exception):
    """The guest raised, crashed or ran out of time."""


class Worker:
    """A stack's process, started when first asked and replaced after any failure."""

    def __init__(
        self,
        python: Path,
        variables: Mapping[str, str],
        scratch: Path,
        program: Sequence[str] = (str(_SCRIPT),),
    ) -> None:
        self._command = [str(python), "-P", *program]
        self._variables = {**variables, **import_variables(python)}
        self._scratch = scratch
        self._running = ExitStack()
        self._process: subprocess.Popen[str] | None = None

    @property
    def pid(self) -> int:
        assert self._process, "nothing has been asked"
        return self._process.pid

    def close(self) -> None:
        self._process = None
        self._running.close()

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Off the cores while another is timed. Idle is not enough: tensorstore 0.1.58 spins a thread."""
        process = self._process
        if process:
            process.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            if process:
                process.send_signal(signal.SIGCONT)

    def ask(self, request: Mapping[str, Any], timeout: float) -> dict[str, Any]:
        try:
            answer = self._ask(request, timeout)
        except BaseException:
            self.close()
            raise
        if answer.get("spent"):
            self.close()
        return self.ask(request, timeout) if answer.get("again") else answer

    def _ask(self, request: Mapping[str, Any], timeout: float) -> dict[str, Any]:
        process = self._process = self._process or self._start()
        assert process.stdin and process.stdout
        with suppress(BrokenPipeError):  # reported below, with the exit status
            print(json.dumps(request), file=process.stdin, flush=True)
        # A dead worker's children may hold its pipe open, so look at the process too.
        for _ in range(max(1, round(timeout))):
            if select.select([process.stdout], [], [], 1)[0]:
                line = process.stdout.readline()
                break
            if process.poll() is not None:
                line = ""
                break
        else:
            raise GuestError(f"timed out after {timeout:g} s")
        if not line:
            raise GuestError(self._obituary(process.wait()))
        answer: dict[str, Any] = json.loads(line)
        if "error" in answer:
            raise GuestError(answer["error"])
        return answer

    def _start(self) -> subprocess.Popen[str]:
        folder = self._running.enter_context(tempfile.TemporaryDirectory(dir=self._scratch))
        self._log = Path(folder) / "log.txt"
        log = self._running.enter_context(self._log.open("w"))
        pipe = subprocess.PIPE
        return self._running.enter_context(
            tethered(self._command, env=self._variables, cwd=folder, stdin=pipe, stdout=pipe, stderr=log)
        )

    def _obituary(self, status: int) -> str:
        how = f"signal {-status} ({signal.strsignal(-status)})" if status < 0 else f"exit status {status}"
        printed = self._log.read_text(errors="replace").strip()[-_LAST_WORDS:]
        return f"the process ended with {how}" + (f": {printed}" if printed else "")
