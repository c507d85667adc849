"""The stand-in for GitHub's runners, on the nightly's own workflow with a `chunkmark` that only talks."""

import os

import pytest
import yaml
from conftest import CHECKOUT
from workflow_jobs import LocalRunner, evaluate

from chunkmark.errors import InputError
from chunkmark.system.git import git

WORKFLOW = yaml.safe_load((CHECKOUT / ".github/workflows/nightly.yml").read_text())
PROGRAM = """#!/bin/sh
token=${GH_TOKEN:-${GITHUB_TOKEN:-none}}
echo "$(basename "$0") $1 $2, token $token, identity ${IDENTITY:-none}" >> "$CALLS"
case "$2" in
plan) mkdir night; echo plan > night/plan.json; echo '["sound", "lost"]' ;;
work) mkdir night/parcels; cp night/plan.json "night/parcels/$4.json"; test "$4" = sound ;;
store) test -f "$4/plan.json" && test -f "$4/parcels/sound.json" && test -f "$4/parcels/lost.json" ;;
unpack) mkdir html; touch html/index.html ;;
deploy) test "$3" -gt 0 ;;
esac
"""


def test_the_workflow_hands_on_its_files_and_deploys_though_a_job_fails(tmp_path):
    (programs := tmp_path / "bin").mkdir()
    for name in ("chunkmark", "gh", "sudo"):
        (programs / name).write_text(PROGRAM)
        (programs / name).chmod(0o755)
    git("init", "--bare", tmp_path / "origin")
    variables = {"PATH": f"{programs}:{os.environ['PATH']}", "CALLS": str(tmp_path / "calls")}
    runner = LocalRunner(tmp_path, tmp_path / "origin", variables, "T", {"IDENTITY": "I"}, programs)
    for _ in range(2):  # the second pass runs nothing again
        results = {job.name: job.result for job in runner.jobs(WORKFLOW)}
        assert results == dict.fromkeys(["plan", "sound", "store", "site", "deploy"], "success") | {
            "lost": "failure"
        }
    assert (tmp_path / "calls").read_text().splitlines() == [
        "chunkmark nightly plan, token none, identity none",
        *["chunkmark nightly work, token none, identity none"] * 2,
        "gh auth setup-git, token T, identity none",
        "chunkmark nightly store, token T, identity none",
        "chunkmark nightly report, token T, identity none",
        "chunkmark nightly unpack, token none, identity none",
        "chunkmark publish , token none, identity none",
        "chunkmark nightly deploy, token T, identity I",
    ]
    assert (tmp_path / "artifacts/site-1/index.html").exists()


def test_an_unknown_expression_is_refused():
    with pytest.raises(InputError, match=r"does not know the expression 'github\.event_name'"):
        evaluate("${{ github.event_name == 'push' }}", {})
