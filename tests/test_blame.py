"""`blame` over real releases, and over a repository made from zarr's sdists."""

import json
import shlex

import pytest
from conftest import CHECKOUT

from chunkmark.errors import ChunkmarkError
from chunkmark.results import findings

pytest_plugins = ["zarr_history"]

BENCHMARK = "import zarr\ndef time_zeros(): zarr.zeros(10)\n"


def causes(answer):
    return {
        (finding["benchmark"], finding["verdict"], *(tuple(c.values()) for c in finding["culprits"]))
        for finding in answer["findings"]
    }


def test_steps_are_blamed_on_releases_that_no_month_holds(user):
    arguments = ("blame", "2024-11..2025-02", "--file", CHECKOUT / "tests/own/planted.py", "--json")
    answer = json.loads(user.chunkmark(*arguments).stdout)
    assert causes(answer) == {
        ("planted.track_two_steps", "worse", ("zarr", "2.18.4", "3.0.0")),
        ("planted.track_two_steps", "worse", ("zarr", "3.0.1", "3.0.2")),
        ("planted.track_both", "better", ("xarray", "2024.10.0", "2024.11.0"), ("zarr", "3.0.0", "3.0.1")),
    }
    assert {(f["before"], f["after"]) for f in answer["findings"]} == {("2025-01-01", "2025-02-01")}
    (unresolved,) = answer["unresolved"]
    assert unresolved["benchmark"] == "planted.track_unknowable"
    assert "after zarr==2.18.4 and no later than zarr==3.0.1" in unresolved["reason"]
    assert "it crashes" in unresolved["reason"]

    stored = [finding.as_dict() for finding in findings.read(user.folder / "chunkmark-results/results")]
    assert not (user.folder / "chunkmark-results/results/findings.jsonl").exists()
    assert causes({"findings": stored}) == causes(answer)
    (checked,) = json.loads(user.call(*shlex.split(stored[0]["check"]), "--json").stdout)["results"]
    assert (checked["before"], checked["after"]) == (4, 0)


def test_a_slow_commit_is_found_past_a_broken_one(user, repository):
    folder, commits = repository
    (user.folder / "mine.py").write_text(BENCHMARK)
    done = user.chunkmark("blame", "v3.0.1..HEAD", "--repo", folder.as_uri(), "--file", "mine.py", "--json")
    assert f"the commit {commits['broken'][:12]} does not build" in done.stderr
    assert causes(json.loads(done.stdout)) == {
        ("mine.time_zeros", "worse", ("zarr", commits["mended"], commits["slow"]))
    }
    (stored,) = findings.read(user.folder / "chunkmark-results/results")
    assert stored.explanation.requests is None
    assert any(one.after > one.before for one in stored.explanation.functions)
    assert json.loads(done.stdout)["findings"][0]["explanation"] == stored.as_dict()["explanation"]


def test_stock_asv_measures_commits(toy, repository):
    folder, commits = repository
    config = json.loads((CHECKOUT / "asv.commits.json").read_text()) | {"repo": str(folder)}
    (toy.folder / "asv.commits.json").write_text(json.dumps(config))
    (toy.folder / "benchmarks/slow.py").write_text(
        "import zarr\ndef track_slow(): return hasattr(zarr, '_zeros')\n"
    )
    revisions = f"{commits['harmless']}..{commits['slow']}"
    toy.asv("run", "--config", "asv.commits.json", revisions, "--bench", "track_slow", status=None)
    files = [json.loads(path.read_text()) for path in toy.folder.glob("results-commits/*/*-commit-*.json")]
    assert {file["commit_hash"]: file["results"]["slow.track_slow"][0] for file in files} == {
        commits["broken"]: None,
        commits["mended"]: [False],
        commits["slow"]: [True],
    }


@pytest.mark.parametrize(
    ("text", "cause"), [('{"format":1}\n{"workl', "is corrupt"), ('{"format":2}\n', "from a later release")]
)
def test_findings_that_cannot_be_read_are_not_overwritten(tmp_path, text, cause):
    (tmp_path / "findings.jsonl").write_text(text)
    with pytest.raises(ChunkmarkError, match=cause):
        findings.add(tmp_path, [])
    assert (tmp_path / "findings.jsonl").read_text() == text
