"""Curves of the user's own workloads and extras: where they are stored, and what their pages say."""

import json
import shlex
from dataclasses import replace

import guides
import pytest
from browser import PHONE
from conftest import CHECKOUT, contents
from made_up import BENCHMARKS, NETWORK, TIMED, WORKLOADS, finding

from chunkmark.errors import InputError
from chunkmark.model.lock import Lock
from chunkmark.model.outcome import Outcome
from chunkmark.model.workload import workloads_of
from chunkmark.results import benchmark_list, findings
from chunkmark.results.timings import ResultsFolder
from chunkmark.site.build import build_all
from chunkmark.stacks import lock_file
from chunkmark.stacks.snapshots import Snapshots
from chunkmark.workspace import Workspace

pytest_plugins = ["browser"]

LOCKS = [lock_file.read(CHECKOUT / f"envs/2025-0{month}-01.txt") for month in (1, 2, 3)]
MINE = BENCHMARKS[TIMED] | {"name": "bench.time_read", "source": ["--file", "bench.py"]}
(WORKLOAD,) = workloads_of([MINE])
FACTS = {"sitting": "one", "rounds": 1, "rounds_planned": 1, "cpu": "c", "cores": 2}
FACTS |= {"latency_ms": 30, "bandwidth_mbps": None}


def record(folder, lock, workload, value, extras=()):
    ResultsFolder(folder).save(lock, "box", NETWORK, [(workload, Outcome.of([value], 1), FACTS)], extras)


def with_library(lock, version, zarr=None):
    """A snapshot with the made-up package `lib`, which may hold zarr back."""
    pins = {**lock.pins, "lib": version, "zarr": zarr or lock.pins["zarr"]}
    held_back = {"zarr": f"{lock.pins['zarr']}: lib needs zarr<3"} if zarr else {}
    return replace(lock, pins=pins, held_back=held_back, extras={"lib": version}, without_extras=lock)


def publish(folder, **options):
    warnings = []
    build_all(Workspace(folder), warnings.append, **{"include_own": False} | options)
    return " ".join(warnings)


def test_extras_never_replace_a_snapshots_own_results(tmp_path):
    ResultsFolder(tmp_path).save_benchmarks(BENCHMARKS.values())
    record(tmp_path, LOCKS[1], WORKLOADS[TIMED], 1)
    record(tmp_path, with_library(LOCKS[1], "1", "2.18.4"), WORKLOADS[TIMED], 2, ["lib"])
    record(tmp_path, with_library(LOCKS[1], "0.5"), WORKLOADS[TIMED], 3, ["lib<1"])
    found = {(result.identity, result.extras): result.value for result in ResultsFolder(tmp_path).read()}
    assert found == {(LOCKS[1].identity, extras): n for n, extras in enumerate([(), ("lib",), ("lib<1",)], 1)}


@pytest.mark.parametrize(
    ("old", "new", "is_refused"),
    [
        ("--dataset a.zarr", "--dataset ./a.zarr/", False),
        ("--dataset a.zarr", "--dataset b.zarr", True),
        ("--dataset a.zarr", "--dataset a.zarr --sample-mb 5", True),
        ("--file bench.py", "--file moved/bench.py", False),
        ("--file bench.py", "", True),
        ("", "--file bench.py", True),
    ],
)
def test_two_sources_never_share_a_curve(old, new, is_refused):
    listed, entry = {MINE["name"]: MINE | {"source": old.split()}}, MINE | {"source": new.split()}
    if is_refused:
        with pytest.raises(InputError, match="one curve cannot hold both"):
            benchmark_list.merged(listed, [entry])
    else:
        assert benchmark_list.merged(listed, [entry]) == {MINE["name"]: entry}


def test_a_librarys_dashboard_has_its_curve_findings_and_held_back_months(tmp_path, browser):
    ResultsFolder(results := tmp_path / "results").save_benchmarks([MINE])
    stacks = [with_library(LOCKS[0], "1"), with_library(LOCKS[1], "1", "2.18.4"), with_library(LOCKS[2], "2")]
    for lock, value in zip(stacks, (1, 1, 3), strict=True):
        record(results, lock, WORKLOAD, value, ["lib"])
    check = "chunkmark compare 2025-02-01 2025-02-01+lib==2 --file bench.py --with lib"
    about = {
        "benchmark": MINE["name"],
        "workload": MINE["name"],
        "culprits": [{"package": "lib", "from": "1", "to": "2"}],
    }
    others = [
        check.replace("--with lib", "--with secret"),
        check.replace("+lib==2", "+git:../secret@main") + " --x y",
    ]
    findings.add(results, [finding("", "", 3, 2, 3, check=one, **about) for one in (check, *others)])
    assert "leave out 2 of your own" in publish(tmp_path)
    assert not any(b"secret" in text for text in contents(tmp_path / "html").values())

    browser.open(tmp_path / "html/index.html", size=PHONE)
    assert browser.texts("h1") == ["Your workloads, month by month"]
    assert "Python 3.12, with lib." in browser.texts(".machine")[0]
    assert browser.texts(".trend b") == ["3.0\N{MULTIPLICATION SIGN} slower"]
    assert browser.texts(".held-back summary")[0].startswith("zarr was held back in 2025-02,")
    assert browser.texts(".summary .confirmed > b") == ["lib 2"]
    assert not browser.scrolls_sideways()
    with browser.leaving():
        browser.one(".own h2 a").click()
    assert browser.texts(".packages li")[:2] == [
        "lib 1 \N{RIGHTWARDS ARROW} 2",
        "zarr 2.18.4 \N{RIGHTWARDS ARROW} 3.0.4",
    ]
    browser.run("location.hash = '2025-02'")
    held = ["zarr is held back to 2.18.4 from 3.0.2: lib needs zarr<3."]
    browser.wait(lambda: browser.texts(".held-back") == held, "the reason")


def test_publish_shows_other_stacks_or_says_what_it_leaves_out(tmp_path):
    ResultsFolder(folder := tmp_path / "results-stacks").save_benchmarks(BENCHMARKS.values())
    for label in ("zarr==3.0.3", "secret/pins.txt"):
        record(folder, Lock(LOCKS[1].date, LOCKS[1].pins, label=label), WORKLOADS[TIMED], 0.25)
    page = tmp_path / "html/stacks.html"
    assert "leave out 1 of your own" in publish(tmp_path)
    assert [text in page.read_text() for text in ("zarr==3.0.3", "250 ms", "secret")] == [True, True, False]
    assert "stacks.html" in (tmp_path / "html/index.html").read_text()
    assert (publish(tmp_path, include_own=True), "secret" in page.read_text()) == ("", True)
    ResultsFolder(folder).save_benchmarks([BENCHMARKS[TIMED] | {"version": "2"}])
    assert f"leave out earlier results of {TIMED}" in publish(tmp_path)
    assert not page.exists()


def test_a_checkout_keeps_own_curves_apart_from_its_tracked_results(toy):
    (toy.folder / "new.py").write_text("import zarr.api\ndef track_one():\n    return 1\n")
    toy.chunkmark("run", "2025-02", "--bench", "track_major")
    tracked = {name: contents(toy.folder / name) for name in ("results", "envs")}
    done = toy.chunkmark("run", "2025-01..2025-02", "--file", "new.py", status=1)
    assert "results-own" in done.stderr
    assert {name: contents(toy.folder / name) for name in tracked} == tracked
    _, old, new = toy.rows()
    assert (old["status"], new["value"]) == ("failed", 1)
    assert "new.py does not import in 2025-01-01" in old["message"]
    shared, own = toy.chunkmark("publish").stdout.splitlines()
    assert (shared, own) == (
        str(toy.folder / "html/index.html"),
        str(toy.folder / "results-own/html/index.html"),
    )
    assert not any(b"track_one" in text for text in contents(toy.folder / "html").values())
    assert "new.track_one" in (toy.folder / "results-own/html/index.html").read_text()


def test_a_script_gets_a_curve_for_each_of_its_arguments(user):
    (user.folder / "job.py").write_text("import sys\nfor _ in range(int(sys.argv[1])):\n    abs(1)\n")
    for count in (1000, 3000):
        user.chunkmark("run", "2025-02", "--script", f"job.py {count}", "--rounds", 1, "--samples", 1)
    small, large = user.rows()
    assert (small["params"], large["params"]) == ({"arguments": "1000"}, {"arguments": "3000"})
    assert large["calls"] - small["calls"] == 2000


def test_a_datasets_pages_say_that_it_is_sampled_and_a_second_one_is_refused(user):
    python = Snapshots(Workspace(CHECKOUT)).fixed_python()
    for name in ("a.zarr", "b.zarr"):
        code = f"zarr.create_array('{name}', data=numpy.ones((4, 10**5)), chunks=(1, 10**5))"
        user.call(python, "-c", f"import numpy, zarr; {code}")
    command = (
        "run",
        "2026-12",
        "--sample-mb",
        1,
        "--bench",
        "load",
        "--rounds",
        1,
        "--samples",
        1,
        "--no-counts",
    )
    user.chunkmark(*command, "--dataset", "a.zarr")
    assert "from --dataset a.zarr" in user.chunkmark(*command, "--dataset", "b.zarr", status=2).stderr
    publish(folder := user.folder / "chunkmark-results")
    assert "The dataset is sampled: 800 kB of 3.2 MB" in (folder / "html/index.html").read_text()


def test_a_findings_extras_are_read_after_an_option_without_a_value():
    check = "chunkmark compare 2025-01 2025-02 --dataset s3://b/a --anonymous --bench load --with lib"
    assert finding("1", "2", 2, 1, 2, check=check).extras == ["lib"]


def test_the_guide_for_a_library(user):
    (user.folder / "bench.py").write_text(*guides.blocks("guide-library.md", "python"))
    first, second = guides.blocks("guide-library.md")
    guides.run(user, first)
    assert [(row["status"], row["with"], row["calls"] > 0) for row in user.rows()] == [
        ("ok", "anndata", True)
    ] * 3
    said = guides.run(user, second)
    _, *lines = (user.folder / "chunkmark-results/results-own/findings.jsonl").read_text().splitlines()
    (found,) = map(json.loads, lines)
    assert "--with anndata" in found["check"] and "leave out" not in said.stderr
    assert shlex.split(found["check"])[3] in (user.folder / "chunkmark-results/html/index.html").read_text()
