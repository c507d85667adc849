"""A program written against version 0.1.0 keeps working. docs/interface.md lists what it may use."""

import inspect
import json
import re
import shlex
import shutil
import sys

import pandas as pd
import pytest
import yaml
from conftest import BIN, CHECKOUT
from released.pinned import RELEASED, as_released, csv_rows, expected, expected_text

from chunkmark import sweep
from chunkmark.errors import InputError
from chunkmark.s3.link import LinkSettings

# Runs the installed program once for each command, in one process, since starting takes most of the time.
PRINT_HELP = """
import runpy, sys
program, *commands = sys.argv[1:]
for command in commands:
    sys.argv = [program, *command.split(), "--help"]
    try:
        runpy.run_path(program, run_name="__main__")
    except SystemExit as stop:
        if stop.code:
            raise
    print(end="\\0")
"""

SWEEP = "--shape 4 8 8 --chunks 2,4,4 --shards none 4,8,8 --dask-configs threads:1 --codecs none --n-reps 1"
MEASURED = re.compile(r"_wall_s|_cpu_|memory_mb|^read_cache$|^tmp_dir_root$")


@pytest.mark.quick
def test_every_command_has_its_flags(user):
    released = expected("commands.json")
    *texts, _ = user.call("python", "-c", PRINT_HELP, BIN / "chunkmark", *released).stdout.split("\0")
    for (command, flags), text in zip(released.items(), texts, strict=True):
        assert text.startswith(f"Usage: chunkmark {command}")
        entries = re.findall(r"^  (-[\w-]+(?:(?:, | / )-[\w-]+)*)", text, re.MULTILINE)
        assert {*flags, "-h", "--help"} <= set(re.findall(r"-[\w-]+", " ".join(entries))), command


@pytest.mark.parametrize(("name", "released"), expected("signatures.json").items())
def test_a_class_takes_the_same_arguments(name, released):
    signature = inspect.signature(LinkSettings if name == "LinkSettings" else getattr(sweep, name))
    positional, named = released["positional"], [*released["positional"], *released["keyword"]]
    assert signature.bind(*positional).arguments == {argument: argument for argument in positional}
    assert set(signature.bind(**dict.fromkeys(named)).arguments) == set(named)
    defaults = {argument: signature.parameters[argument].default for argument in released["defaults"]}
    assert defaults == released["defaults"]


def test_bad_input_raises_an_input_error():
    with pytest.raises(InputError):
        LinkSettings(latency_ms=-1)
    with pytest.raises(InputError):
        sweep.BenchmarkSuite(store="tape")


def test_a_result_becomes_the_same_row():
    config = sweep.BenchmarkConfig((8, 8), "uint8", (4, 4), None, sweep.DaskConfig("distributed", 4, 2))
    row = sweep.BenchmarkResult(config, 1, 2.0, 1.0, 4.0, 3.0, 100.0).to_dict()
    assert as_released(row, expected("result.json")) == expected("result.json")


def test_a_released_sweeps_rows_give_the_same_summary(tmp_path):
    rows = pd.read_csv(RELEASED / "expected/benchmark_results.csv")
    suite = sweep.BenchmarkSuite(output_dir=tmp_path, store="s3fs", link=LinkSettings(5, 100))
    suite.generate_report(rows)
    released = csv_rows(expected_text("benchmark_summary.csv"))
    assert as_released(csv_rows((tmp_path / "benchmark_summary.csv").read_text()), released) == released
    assert (tmp_path / "benchmark_report.html").is_file()


@pytest.mark.slow
def test_a_sweep_writes_the_same_tables(user):
    def settled(text):
        """The rows in a fixed order, and of each measured figure only whether it is there."""
        rows = sorted(csv_rows(text), key=lambda row: row["shard_shape"])
        return [{name: bool(v) if MEASURED.search(name) else v for name, v in row.items()} for row in rows]

    user.chunkmark("sweep", *SWEEP.split(), "--stack", "2026-12")
    for name in ("benchmark_results.csv", "benchmark_summary.csv"):
        released = settled(expected_text(name))
        assert as_released(settled((user.folder / name).read_text()), released) == released


@pytest.mark.quick
def test_the_listed_cases_are_the_same(user):
    """Cases may be added, but each released id keeps its meaning."""
    released = expected("cases.json")["cases"]
    arguments = ("--list", "--json", "--case", ",".join(case["id"] for case in released))
    assert (
        as_released(json.loads(user.chunkmark("conform", *arguments).stdout)["cases"], released) == released
    )


@pytest.mark.quick
def test_a_released_adapter_gets_the_same_cells(user):
    adapter = f"mine={shlex.join([sys.executable, str(RELEASED / 'adapter.py')])}"
    released = expected("conform.json")
    cases = ",".join(cell["case"]["id"] for cell in released["cells"])
    arguments = ("--adapter", adapter, "--writers", "mine", "--readers", "mine", "--case", cases)
    answer = json.loads(user.chunkmark("conform", *arguments, "--strict", "--json").stdout)
    assert as_released(answer, released) == released


@pytest.mark.slow
def test_a_benchmark_written_from_the_released_guide_runs(user):
    user.with_suite(CHECKOUT / "benchmarks", [])
    shutil.copy(RELEASED / "columns.py", user.folder / "benchmarks")
    user.chunkmark("run", "2026-12", "--bench", "^columns", "--rounds", 1, "--samples", 1)
    rows = user.rows()
    assert [row["status"] for row in rows] == ["ok"] * 8
    requests = {row["params"]["store"]: row["value"] for row in rows if row["unit"] == "requests"}
    assert requests == {"s3fs": 8, "obstore": 4}  # this s3fs sends two requests for each of the 4 chunks


@pytest.mark.parametrize(("name", "released"), expected("asv.json").items())
def test_asvs_configurations_name_the_same_plugin_and_folders(name, released):
    assert released.items() <= json.loads((CHECKOUT / name).read_text()).items()


def test_the_action_has_the_same_inputs_and_defaults():
    inputs = yaml.safe_load((CHECKOUT / "action.yml").read_text())["inputs"]
    assert (
        expected("action.json").items() <= {name: one.get("default") for name, one in inputs.items()}.items()
    )
    assert [name for name, one in inputs.items() if one.get("required")] == []
