"""Recording a workload with py-spy."""

import json
import shutil
import signal
import subprocess
import sys
import sysconfig
from contextlib import closing
from pathlib import Path

from chunkmark.errors import ChunkmarkError
from chunkmark.model.lock import Lock
from chunkmark.profiling import profile
from chunkmark.profiling.profile import Profile
from chunkmark.runner.context import RunContext
from chunkmark.runner.runner import NoValueError, Runner, Side
from chunkmark.runner.tasks import Task
from chunkmark.system.processes import tethered

_RATE = 100
_FORBIDDEN = (
    "py-spy may not attach to the workload. On Linux, run `sudo sysctl kernel.yama.ptrace_scope=1`; "
    "in a container, start it with `--cap-add SYS_PTRACE`; on macOS, run this command with sudo."
)


def record(context: RunContext, lock: Lock, task: Task, seconds: float) -> Profile:
    """The times come from a recording that never stops the workload.

    To see native frames py-spy has to stop it, which waits for any system call to end, and so charges that
    call to the frame sampled before. Such a recording only says which native code a Python frame calls.
    """
    side = Side(lock)
    with closing(Runner(context)) as runner:
        warm_up = runner.burst(side, task)  # this also checks the workload's values
        if warm_up.status != "ok":
            raise NoValueError(lock, warm_up)
        runner.ask(side, task, {"do": "allow_profiler"}, seconds)
        trace = context.worker_env.scratch / "trace.json"
        found = _record(runner, side, task, trace, seconds, "--nonblocking")
        if sys.platform != "linux":
            return found
        return profile.with_native(found, _record(runner, side, task, trace, seconds / 2, "--native"))


def _record(runner: Runner, side: Side, task: Task, trace: Path, seconds: float, manner: str) -> Profile:
    program = shutil.which("py-spy", path=sysconfig.get_path("scripts")) or "py-spy"
    command = [
        program,
        "record",
        f"--pid={runner.worker(side, task).pid}",
        f"--rate={_RATE}",
        manner,
        "--idle",
    ]
    command += ["--nolineno", "--format=chrometrace", f"--output={trace}"]
    with tethered(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as spy:
        assert spy.stdout
        said = ""
        while "Sampling process" not in said:
            if not (line := spy.stdout.readline()):
                raise ChunkmarkError(refusal(said))
            said += line
        answer = runner.ask(side, task, {"do": "repeat", "seconds": seconds}, seconds + task.workload.timeout)
        spy.send_signal(signal.SIGINT)
        said = spy.communicate()[0]
        if spy.returncode:
            raise ChunkmarkError(refusal(said))
    return profile.of(json.loads(trace.read_text(errors="replace")), answer["calls"])


def refusal(said: str) -> str:
    forbidden = ("permission denied", "not permitted", "requires root")
    return _FORBIDDEN if any(words in said.lower() for words in forbidden) else f"py-spy failed: {said}"
