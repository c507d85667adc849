"""The workflows and the action, as far as they can be checked away from GitHub."""

import subprocess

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
    assert "nightly plan" not in str(JOBS["store"]) and "nightly work" not in str(JOBS["store"])
    assert {name for name, job in JOBS.items() if "github.token" in str(job) or "secrets." in str(job)} == {
        "store"
    }
    for path in WORKFLOWS:
        workflow = yaml.safe_load(path.read_text())
        assert "write" not in str(workflow["permissions"]) and workflow["concurrency"]


def test_no_step_keeps_credentials_or_a_cache_or_puts_outside_text_into_a_shell():
    for step in STEPS:
        assert "${{" not in step.get("run", "")
        assert "cache" not in step.get("uses", "") and "cache" not in step.get("with", {})
        if "checkout" in step.get("uses", ""):
            assert step["with"]["persist-credentials"] is False


@pytest.fixture
def action(user, repository):
    """Runs the action's last step in a checkout of the slow commit."""
    folder, commits = repository
    git("clone", folder, user.folder)
    git("-C", user.folder, "checkout", commits["slow"])
    (user.folder / "my file.py").write_bytes((CHECKOUT / "tests/nights/zeros.py").read_bytes())
    step, summary = ACTION["runs"]["steps"][-1], user.home / "summary"

    def run(**given):
        inputs = {name: entry["default"] for name, entry in ACTION["inputs"].items()} | given
        texts = {f"${{{{ inputs.{name} }}}}": text for name, text in inputs.items()}
        env = user.env | {name: texts.get(text) for name, text in step["env"].items()}
        env |= {
            "CHUNKMARK": BIN / "chunkmark",
            "GITHUB_ACTION_PATH": CHECKOUT,
            "GITHUB_STEP_SUMMARY": summary,
        }
        done = subprocess.run(
            ["bash", "-c", step["run"]], cwd=user.folder, env=env, capture_output=True, text=True
        )
        return done.returncode, summary.read_text(), done.stderr

    return run


def test_the_action_puts_the_table_into_the_summary(action):
    status, summary, _ = action(file="my file.py\r\n\r\n", bench=" layers \n", stack="2025-02", check="True")
    assert status == 1
    assert "| `my_file.track_layers` | 1 | 2 | 2.00 | exact | worse |" in summary
    assert "track_sleeps" not in summary


def test_the_actions_inputs_stay_text(action, user):
    assert action(base="$(touch ran)") == (2, "", "error: the repository has no commit '$(touch ran)'.\n")
    assert action(check="maybe") == (2, "", "error: check is 'maybe': write true or false.\n")
    assert not (user.folder / "ran").exists()
