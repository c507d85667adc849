"""Copies and other stray files among the results, and what stays out of the shared pages."""

import json
import shutil

import pytest
from conftest import CHECKOUT, User, contents
from made_up import finding

from chunkmark.errors import ChunkmarkError
from chunkmark.model.network import Network
from chunkmark.model.outcome import Outcome
from chunkmark.results import findings
from chunkmark.results.timings import ResultsFolder
from chunkmark.stacks import lock_file
from chunkmark.system.git import git

NAME = "11d5b1ee-snapshot-py3.12"


@pytest.fixture
def results(tmp_path):
    return shutil.copytree(CHECKOUT / "tests/released/workspace", tmp_path / "work") / "results"


def read(results):
    warnings = []
    return ResultsFolder(results, warnings.append).read(), warnings


def test_a_clean_folder_with_results_of_plain_asv_gives_no_warning(results):
    assert read(results)[1] == []


@pytest.mark.parametrize(
    ("original", "copy"),
    [
        (f"box/{NAME}.json", f"box/{NAME} copy 2.json"),
        (f"box/{NAME}.json", f"box/{NAME}.sync-conflict-20260101-ABC.json"),
        (f"box/{NAME}.json", f"box/Copy of {NAME}.json"),
        (f"box/{NAME}.json", f"plain/{NAME}-1.json"),
        (f"box/{NAME}.jsonl", f"box/{NAME} (conflicted copy).jsonl"),
        ("box/machine.json", "box/machine 2.json"),
        ("findings.jsonl", "findings (1).jsonl"),
        ("box", "box copy 2"),
    ],
)
def test_a_copy_adds_no_row_and_is_named(results, original, copy):
    before, _ = read(results)
    (shutil.copytree if original == "box" else shutil.copy)(results / original, results / copy)
    after, (warning,) = read(results)
    assert after == before
    assert warning.startswith(f"{results / copy} is left out")


def test_hidden_files_are_passed_over(results):
    before = read(results)
    for name in (f"box/._{NAME}.json", f"box/._{NAME}.jsonl", "._findings.jsonl"):
        (results / name).write_bytes(b"\0\5\26\7\xff")
    shutil.copytree(results / "box", results / ".Trash")
    assert read(results) == before


@pytest.mark.parametrize(
    ("suffix", "cause"), [("jsonl", "is missing or incomplete"), ("json", "is missing.")]
)
def test_half_of_a_pair_is_named(results, suffix, cause):
    (results / f"box/{NAME}.{suffix}").unlink()
    (warning,) = read(results)[1]
    assert f"{NAME}.jsonl" in warning and cause in warning


@pytest.mark.parametrize(
    ("words", "is_own"),
    [
        ("2025-01-01 2025-01-01+zarr==3.0.0 --size full --latency-ms 5 --threshold 2", False),
        ("zarr==3.0.0 2025-01-01+git:https://example.invalid/zarr.git@abc123", False),
        ("2025-01 2025-02 --file mine.py", True),
        ("2025-01 2025-02 --dataset data.zarr", True),
        ("2025-01 2025-02 --s3-url s3://mine/x", True),
        ("2025-01 2025-02 --a-future-option x", True),
        ("pins.txt pins.txt+zarr==3.0.0", True),
        ("current 2025-02", True),
        ("2025-01 2025-01+git:../zarr@abc123", True),
        ("2025-01 2025-01+git:https://me:word@example.invalid/zarr.git@abc123", True),
    ],
)
def test_a_finding_that_names_something_of_the_users_stays_out_of_git(tmp_path, words, is_own):
    git("init", tmp_path)
    found = finding("3.1.0", "3.2.0", 2, 1, 2, check=f"chunkmark compare {words} --bench x")
    findings.add(tmp_path / "results", [found])
    assert findings.read(tmp_path / "results") == [found]
    assert bool(git("-C", tmp_path, "status", "--porcelain")) != is_own


def test_a_finding_replaces_only_the_same_change_and_leaves_released_lines_as_they_are(results):
    released = (results / "findings.jsonl").read_text().splitlines()
    others = [finding("3.1.0", "3.2.0", 2, 1, 2, **one) for one in ({"version": "2"}, {"latency_ms": 5})]
    again = finding("3.1.0", "3.2.0", 3, 1, 3, cpu="another")
    findings.add(results, [finding("3.1.0", "3.2.0", 2, 1, 2), *others])
    findings.add(results, [again])
    stored = [one for one in findings.read(results) if one.benchmark == again.benchmark]
    assert len(stored) == 3 and all(one in stored for one in [again, *others])
    assert set(released) < set((results / "findings.jsonl").read_text().splitlines())


def test_a_finding_that_lacks_a_field_is_named(results):
    path = results / "findings.jsonl"
    path.write_text(path.read_text().replace('"values"', '"other"'))
    with pytest.raises(ChunkmarkError, match=r"findings\.jsonl is corrupt \(at 'values'"):
        findings.read(results)


def test_publish_shows_neither_copies_nor_the_users_own_unless_asked(results):
    folder, user = ResultsFolder(results), User(results.parent)
    lock = lock_file.read(results.parent / "envs/2025-01-01.txt")
    first = folder.read("box")[0]
    facts = first.details.model_dump(exclude={"workload", "version", "status", "message", "value"})
    folder.save(lock, "box", Network(0, None, "s3://secret/x"), [(first.workload, Outcome.of([1.0]), facts)])
    shutil.copytree(results / "box", results / "old/box")
    (results / f"box/._{NAME}.json").write_bytes(b"\0\5\26\7\xff")
    copy = json.loads((results / f"box/{NAME}.json").read_text())
    copy["params"]["cpu"] = "only in a copy"
    (results / f"box/{NAME} 2.json").write_text(json.dumps(copy))

    def published(*options):
        stderr = user.chunkmark("publish", *options).stderr
        pages = b"".join(path.read_bytes() for path in user.folder.glob("html/**/*") if path.is_file())
        return [text in pages for text in (b"mine.py", b"s3://secret", b"only in a copy")], stderr

    before = contents(results)
    assert published("--include-own")[0] == [True, True, False]
    shown, stderr = published()
    assert shown == [False, False, False]
    assert "--include-own" in stderr
    assert contents(results) == before
