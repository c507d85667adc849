"""Which workloads `features.absent` skips, in a real zarr 2."""

import pytest
from conftest import CHECKOUT

from chunkmark.runner.worker_environment import import_variables
from chunkmark.stacks import dates
from chunkmark.stacks.snapshots import Snapshots
from chunkmark.system import processes
from chunkmark.workspace import Workspace

pytestmark = pytest.mark.slow


def evaluate(*calls):
    snapshots = Snapshots(Workspace(CHECKOUT))
    python = snapshots.python(snapshots.get(dates.parse("2025-01")))
    script = "\n".join(["from benchmarks.support.features import absent", *(f"print({c})" for c in calls)])
    return processes.run([python, "-B", "-c", script], cwd=CHECKOUT, env=import_variables(python))


def test_an_everyday_word_is_a_feature_only_when_declared():
    done = evaluate(
        "absent(['config', 'sharded', 'fused', [1], 'obstore'])",
        "absent(['plain', 'sharded'], optional=['sharded'])",
        "absent(['plain'], needs='config')",
    )
    assert done.stdout.splitlines() == ["[('obstore',)]", "[('sharded',)]", "[('plain',)]"], done.stderr


@pytest.mark.parametrize("call", ["absent([1], needs='shraded')", "absent([], optional=['shraded'])"])
def test_a_misspelt_feature_is_refused(call):
    assert "there is no feature 'shraded': choose from format-3," in evaluate(call).stderr
