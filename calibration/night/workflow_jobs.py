"""Running the jobs of a GitHub workflow on this machine, one after another.

Each `run` step is run as written. Of actions and expressions it knows only those that the nightly uses, and
refuses any other. Its runner is self-hosted, so a step that clears a hosted runner's disk is skipped.
"""

import json
import re
import shutil
import subprocess
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import psutil

from chunkmark.errors import InputError
from chunkmark.system.git import git

Context = dict[str, Any]  # by a dotted name, such as "needs.plan.result"

_TIDYING_SECONDS = 60
_EXPRESSION = re.compile(r"\$\{\{(.*?)\}\}")
_MAY_BE_EMPTY = re.compile(r"secrets\.\w+|(steps|needs)\.\w+\.outputs\.\w+")


def evaluate(expression: str, context: Context) -> Any:
    text = expression.strip()
    if whole := _EXPRESSION.fullmatch(text):
        return evaluate(whole[1], context)
    if "||" in text:
        return next(filter(None, (evaluate(part, context) for part in text.split("||"))), "")
    if "&&" in text:
        return all(evaluate(part, context) for part in text.split("&&"))
    if equal := re.fullmatch(r"(\S+) == '(.*)'", text):
        return evaluate(equal[1], context) == equal[2]
    if parsed := re.fullmatch(r"fromJSON\((.*)\)", text):
        return json.loads(evaluate(parsed[1], context))
    if text == "!cancelled()":
        return True
    if text in context or _MAY_BE_EMPTY.fullmatch(text):
        return context.get(text, "")
    raise InputError(f"the simulation does not know the expression {text!r}.")


def _filled(settings: Mapping[str, Any], context: Context) -> dict[str, str]:
    return {
        name: _EXPRESSION.sub(lambda found: str(evaluate(found[1], context)), str(text))
        for name, text in settings.items()
    }


def _is_due(entry: Mapping[str, Any], context: Context, has_failure: bool) -> bool:
    """After a failure, a job or step runs only if its condition asks about the run's status."""
    condition = entry.get("if", "")
    return (not has_failure or "cancelled()" in condition) and (not condition or evaluate(condition, context))


@dataclass(frozen=True)
class JobResult:
    name: str
    result: str  # "success", "failure" or "skipped"
    seconds: float
    outputs: dict[str, str]


@dataclass(frozen=True)
class LocalRunner:
    folder: Path  # gets `artifacts/`, and a folder in `jobs/` with each job's log and summary
    origin: Path  # the bare repository that jobs check out and push to
    variables: Mapping[str, str]  # of every step
    token: str
    identity: Mapping[str, str]  # the further variables of a job that has `id-token: write`
    programs: Path  # put on the PATH in place of the workflow's own action, which installs Chunkmark
    is_cold: bool = False  # whether each job starts with an empty cache, as on GitHub

    def jobs(self, workflow: Mapping[str, Any]) -> Iterator[JobResult]:
        """A job that has ended in this folder before is not run again. A caller may edit its outputs."""
        context: Context = {
            "github.token": self.token,
            "github.ref": "refs/heads/main",
            "github.run_attempt": 1,
            "runner.environment": "self-hosted",
        }
        for key, job in workflow["jobs"].items():
            needs = [job["needs"]] if isinstance(job.get("needs"), str) else job.get("needs", [])
            results = []
            if _is_due(job, context, any(context[f"needs.{one}.result"] != "success" for one in needs)):
                for name, matrix in _instances(key, job, context):
                    results.append(self._remembered(name, job, context | matrix))
                    yield results[-1]
                    context |= {f"needs.{key}.outputs.{n}": text for n, text in results[-1].outputs.items()}
            else:
                results.append(JobResult(key, "skipped", 0, {}))
                yield results[-1]
            worst = next((one for one in results if one.result != "success"), results[0])
            context[f"needs.{key}.result"] = worst.result

    def _remembered(self, name: str, job: Mapping[str, Any], context: Context) -> JobResult:
        folder = self.folder / "jobs" / name
        record = folder / "result.json"
        if not record.exists():
            shutil.rmtree(folder, ignore_errors=True)
            record.write_text(json.dumps(asdict(self._job(name, job, context, folder))))
        return JobResult(**json.loads(record.read_text()))

    def _job(self, name: str, job: Mapping[str, Any], context: Context, folder: Path) -> JobResult:
        runner = folder / "runner"
        (temporary := runner / "temp").mkdir(parents=True)
        (checkout := runner / "checkout").mkdir()
        context = context | {"runner.temp": temporary}
        variables = {**self.variables, "RUNNER_TEMP": str(temporary)}
        variables |= {"GITHUB_STEP_SUMMARY": str(folder / "summary.md")}
        variables |= self.identity if job.get("permissions", {}).get("id-token") == "write" else {}
        variables |= {"CHUNKMARK_CACHE": str(runner / "cache")} if self.is_cold else {}
        has_failure, start = False, time.monotonic()
        for step in job["steps"]:
            if not _is_due(step, context, has_failure):
                continue
            outputs: dict[str, str] | None = {}
            if "run" in step:
                given = variables | _filled(step.get("env", {}), context)
                outputs = _shell(step["run"], checkout, given, folder / "log.txt")
            elif step["uses"] == "./.github/actions/install":
                variables["PATH"] = f"{self.programs}:{variables['PATH']}"
            else:
                outputs = self._action(step["uses"], _filled(step.get("with", {}), context), checkout)
            has_failure |= outputs is None
            context |= {f"steps.{step.get('id')}.outputs.{n}": text for n, text in (outputs or {}).items()}
        seconds = time.monotonic() - start
        shutil.rmtree(runner)
        result = "failure" if has_failure else "success"
        return JobResult(name, result, seconds, _filled(job.get("outputs", {}), context))

    def _action(self, uses: str, given: Mapping[str, str], checkout: Path) -> dict[str, str]:
        action, artifacts = uses.partition("@")[0], self.folder / "artifacts"
        path = checkout / given.get("path", "")
        if action == "actions/checkout":
            git("clone", "--depth=1", self.origin.as_uri(), checkout)
        elif action in ("actions/upload-artifact", "actions/upload-pages-artifact"):
            shutil.rmtree(artifact := artifacts / given["name"], ignore_errors=True)
            if path.is_dir():
                shutil.copytree(path, artifact)
            elif path.exists():
                artifact.mkdir(parents=True)
                shutil.copy(path, artifact)
            return {"artifact_id": str(len(list(artifacts.glob("*"))))}
        elif action == "actions/download-artifact":
            for artifact in artifacts.glob(given.get("name") or given["pattern"]):
                is_merged = "name" in given or given.get("merge-multiple") == "True"
                shutil.copytree(artifact, path if is_merged else path / artifact.name, dirs_exist_ok=True)
        else:
            raise InputError(f"the simulation does not know the action {uses}.")
        return {}


def _instances(key: str, job: Mapping[str, Any], context: Context) -> list[tuple[str, Context]]:
    """A job of a matrix, which may have one axis, is named after its value."""
    if "strategy" not in job:
        return [(key, {})]
    ((axis, values),) = job["strategy"]["matrix"].items()
    return [(value, {f"matrix.{axis}": value}) for value in evaluate(values, context)]


def _shell(script: str, checkout: Path, variables: Mapping[str, str], log: Path) -> dict[str, str] | None:
    """The step's outputs, or None if it fails."""
    (outputs := checkout.parent / "outputs").write_text("")
    with log.open("a") as file:
        shell = psutil.Popen(
            ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", script],
            cwd=checkout,
            env={**variables, "GITHUB_OUTPUT": str(outputs)},
            stdin=subprocess.DEVNULL,
            stdout=file,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )
    try:
        status = shell.wait()
    except KeyboardInterrupt:
        # `timeout` has a process group of its own, so the step's commands are told one by one.
        for process in (running := [*shell.children(), shell]):
            with suppress(psutil.NoSuchProcess):
                process.terminate()
        psutil.wait_procs(running, timeout=_TIDYING_SECONDS)
        raise
    return None if status else dict(line.split("=", 1) for line in outputs.read_text().splitlines())
