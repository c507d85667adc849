"""The workflows and the action, as far as they can be checked away from GitHub."""

import re
import subprocess
from functools import partial

import pytest
import yaml
from conftest import BIN, CHECKOUT

from chunkmark.system import programs
from chunkmark.system.git import git

pytest_plugins = ["zarr_history"]

WORKFLOWS = sorted(CHECKOUT.glob(".github/workflows/*.yml"))
ACTION = yaml.safe_load((CHECKOUT / "action.yml").read_text())
JOBS = {name: job for path in WORKFLOWS for name, job in yaml.safe_load(path.read_text())["jobs"].items()}
INSTALL = yaml.safe_load((CHECKOUT / ".github/actions/install/action.yml").read_text())
WRITING_STAGES = {"nightly store", "nightly report", "nightly deploy"}
STEPS = [step for job in (*JOBS.values(), ACTION["runs"], INSTALL["runs"]) for step in job["steps"]]


@pytest.mark.slow
def test_actionlint_and_shellcheck_pass():
    tools = programs.prefix("actionlint", "shellcheck") / "bin"
    scripts = [path for path in CHECKOUT.glob("scripts/*") if path.is_file() and not path.suffix]
    for command in (["actionlint", f"-shellcheck={tools}/shellcheck", *WORKFLOWS], ["shellcheck", *scripts]):
        done = subprocess.run(
            [tools / command[0], *command[1:]], cwd=CHECKOUT, capture_output=True, text=True
        )
        assert (done.returncode, done.stdout + done.stderr) == (0, "")


def test_only_jobs_that_run_no_stack_may_write():
    writing = {name for name, job in JOBS.items() if "write" in job.get("permissions", {}).values()}
    assert writing == {"store", "deploy"}
    for name in writing:
        assert set(re.findall(r"chunkmark (\w+ \w+)", str(JOBS[name]))) <= WRITING_STAGES
    assert {name for name, job in JOBS.items() if "github.token" in str(job)} == writing
    assert {name for name, job in JOBS.items() if "secrets." in str(job)} == {"store"}
    for path in WORKFLOWS:
        workflow = yaml.safe_load(path.read_text())
        assert "write" not in str(workflow["permissions"]) and workflow["concurrency"]


def test_every_job_names_its_image():
    assert [name for name, job in JOBS.items() if "latest" in job["runs-on"]] == []


def test_no_step_keeps_credentials_or_a_cache_or_puts_outside_text_into_a_shell():
    for step in STEPS:
        assert "${{" not in step.get("run", "")
        assert "cache" not in step.get("uses", "") and "cache" not in step.get("with", {})
        if "checkout" in step.get("uses", ""):
            assert step["with"]["persist-credentials"] is False


def run_step(user, step, **given):
    """Run one of the action's steps with these inputs. Returns its status, the job's summary and its log."""
    inputs = {name: entry["default"] for name, entry in ACTION["inputs"].items()} | given
    texts = {f"${{{{ inputs.{name} }}}}": text for name, text in inputs.items()}
    summary = user.home / "summary"
    env = user.env | {name: texts.get(text) for name, text in step["env"].items()}
    env |= {"CHUNKMARK": BIN / "chunkmark", "WORKSPACE": user.home / "results"}
    env |= {"GITHUB_ACTION_PATH": CHECKOUT, "GITHUB_STEP_SUMMARY": summary}
    done = subprocess.run(
        ["bash", "-c", step["run"]], cwd=user.folder, env=env, capture_output=True, text=True
    )
    return done.returncode, summary.read_text(), done.stderr


@pytest.fixture
def action(user, repository):
    """Runs the action's last step in a checkout of the slow commit."""
    folder, commits = repository
    git("clone", folder, user.folder)
    git("-C", user.folder, "checkout", commits["slow"])
    (user.folder / "my file.py").write_bytes((CHECKOUT / "tests/nights/zeros.py").read_bytes())
    return partial(run_step, user, ACTION["runs"]["steps"][-1])


def test_the_action_puts_the_table_into_the_summary(action):
    status, summary, _ = action(file="my file.py\r\n\r\n", bench=" layers \n", stack="2025-02", check="True")
    assert status == 1
    assert "| `my_file.track_layers` | 1 | 2 | 2.00 | exact | worse |" in summary
    assert "track_sleeps" not in summary


def test_the_action_records_and_publishes_a_repositorys_own_curve(user):
    (user.folder / "my file.py").write_text(
        "import zarr\ndef track_major():\n    return int(zarr.__version__[0])\n"
    )
    step = ACTION["runs"]["steps"][-2]
    given = {"file": "my file.py\r\n", "with": "pandas>=2\n", "dates": "2025-01..2025-02"}
    status, summary, said = run_step(user, step, **given, blame="0")
    assert status == 0, said
    assert summary.splitlines()[1].split() == ["my_file.track_major", "2", "3"]
    assert "with pandas&gt;=2" in (user.home / "results/html/index.html").read_text()
    assert run_step(user, step, **given | {"dates": "$(touch ran)"})[0] == 2
    assert run_step(user, step, **given, blame="x[$(touch ran)]")[0] == 2
    assert not (user.folder / "ran").exists()


def test_the_actions_inputs_stay_text(action, user):
    assert action(base="$(touch ran)") == (2, "", "error: the repository has no commit '$(touch ran)'.\n")
    assert action(check="maybe") == (2, "", "error: check is 'maybe': write true or false.\n")
    assert not (user.folder / "ran").exists()
