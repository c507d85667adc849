import json
import re

import pytest
from asv import util
from conftest import CHECKOUT

from chunkmark.asv_plugin import SnapshotRepo

MAJOR = ("--bench", "track_major")


@pytest.fixture(scope="module")
def repo():
    return SnapshotRepo(str(CHECKOUT / "envs"), "")


def months(repo, spec):
    return [repo.get_name_from_hash(commit)[:7] for commit in repo.get_hashes_from_range(spec)]


@pytest.mark.parametrize(
    ("spec", "expected"),
    [
        ("2025-01-01..2025-03-01", ["2025-03", "2025-02", "2025-01"]),
        ("..2024-02", ["2024-02", "2024-01"]),
        ("2025-06", ["2025-06"]),
        ("2025-06-01^!", ["2025-06"]),
        ("2025-06~2..2025-06^", ["2025-05", "2025-04"]),
        ("11d5b1ee..2025-02", ["2025-02", "2025-01"]),
    ],
)
def test_a_users_range_includes_both_ends(repo, spec, expected):
    assert months(repo, spec) == expected


def test_asvs_own_range_leaves_out_its_start(repo):
    ends = map(repo.get_hash_from_name, ("2025-01", "2025-02"))
    assert months(repo, repo.get_range_spec(*ends)) == ["2025-02"]


@pytest.mark.parametrize("spec", ["2025-06..2025-01", "2023-01", "2024-01^", "deadbeef", "nonsense"])
def test_a_bad_range_is_an_error_that_asv_prints(repo, spec):
    with pytest.raises(util.UserError):
        repo.get_hashes_from_range(spec)


def values(toy):
    return {row["stack"][:7]: row["value"] for row in toy.rows()}


def test_stock_asv_from_the_first_run_to_the_site(toy):
    toy.asv("run", "2024-12-01..2025-01-01", *MAJOR)
    assert values(toy) == {"2024-12": 2, "2025-01": 2}
    assert "(2 commits" in toy.asv("run", "NEW", *MAJOR, "--parallel", "2").stdout
    assert values(toy) == {"2024-12": 2, "2025-01": 2, "2025-02": 3, "2026-12": 3}
    assert "(4 commits" in toy.asv("run", "ALL", *MAJOR).stdout
    assert re.search(r"\+ .* 2 .* 3 .* 1\.5", toy.asv("compare", "2025-01", "2025-02").stdout)
    assert re.search(r"toy\.track_major .*\n +3\n", toy.asv("show", "2025-02").stdout)
    assert re.search(
        "regression found: .*<2025-02-01>", toy.asv("find", "2024-12..2025-02", "track_major").stdout
    )
    assert "PERFORMANCE DECREASED" in toy.asv("continuous", "2025-01", "2025-02", *MAJOR, status=1).stdout

    toy.asv("publish")
    site = toy.folder / "html/asv"
    ((*_, (jump,)),) = json.loads((site / "regressions.json").read_text())["regressions"]
    dates = json.loads((site / "index.json").read_text())["revision_to_date"]
    assert jump[0] is None  # asv's way to say that the step is between neighbours
    assert dates[str(jump[1])] == 1738368000000  # 2025-02-01
    assert '<script src="dates.js">' in (site / "index.html").read_text()


def test_stock_asv_runs_a_floor_in_the_fixed_snapshot(toy):
    toy.asv("run", "2025-01", "--bench", "time_floor", "--machine", "box")
    assert set((toy.home / "floor").read_text().split()) == {"3.4.2"}


def test_forking_is_refused(toy):
    with toy.start("asv", "run", "2025-01", *MAJOR, "--launch-method", "forkserver") as run:
        assert "use spawn" in "".join(run.communicate())
    assert run.returncode != 0


def test_both_runners_share_one_file(toy):
    toy.chunkmark("run", "2025-02", "--bench", "time_pair")
    listing = (toy.folder / "results/benchmarks.json").read_bytes()
    toy.asv("run", "2025-02", *MAJOR)
    assert len(list(toy.folder.glob("results/*/*-py3.12*.json"))) == 1
    assert (toy.folder / "results/benchmarks.json").read_bytes() == listing
    assert {row["benchmark"]: bool(row["sitting"]) for row in toy.rows()} == {
        "toy.Pair.time_pair": True,
        "toy.track_major": False,
    }


def test_a_users_own_description_of_the_machine_is_left_alone(toy):
    path = toy.home / ".asv-machine.json"
    path.write_text(json.dumps({"laptop": {"machine": "laptop"}, "version": 1}))
    toy.asv("run", "2025-01", *MAJOR)
    assert set(json.loads(path.read_text())) == {"laptop", "version"}
    assert [row["machine"] for row in toy.rows()] == ["laptop"]
