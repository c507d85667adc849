"""Names and options, in this process."""

import json

import pytest
from click.testing import CliRunner

from chunkmark.cli.commands import chunkmark
from chunkmark.conformance.implementations import Implementations
from chunkmark.errors import InputError
from chunkmark.stacks.names import Stacks
from chunkmark.stacks.snapshots import Snapshots
from chunkmark.workspace import Workspace


def conform(folder, *arguments):
    return CliRunner().invoke(
        chunkmark, ["--workspace", str(folder), "conform", *arguments], catch_exceptions=False
    )


@pytest.mark.parametrize(
    ("text", "name", "release"),
    [
        ("June 2025", "2025-06-01", "zarr 3.0.8"),
        ("Zarr-Python @ 2025-01", "2025-01-01", "zarr 2.18.4"),
        ("TensorStore@2026-12", "tensorstore@2026-12-01", "tensorstore 0.1.87"),
        pytest.param("zarrita==0.7.7", "zarrita@0.7.7", "zarrita 0.7.7", marks=pytest.mark.slow),
        ("chaos@007", "chaos@7", "chaos seed 7"),
    ],
)
def test_a_name_as_typed_gives_one_that_means_the_same(tmp_path, text, name, release):
    named = Implementations(Stacks(Snapshots(Workspace(tmp_path)), print))
    [found] = named.select([text, name])
    assert (found.name, found.pinned, found.release) == (name, name, release)


def test_a_range_names_its_months_and_an_own_adapter_meets_only_the_named(tmp_path):
    named = Implementations(Stacks(Snapshots(Workspace(tmp_path)), print), ["mine = sh"])
    pairs = named.pairs(["2024-12..2025-01"], ["Mine"])
    assert [(w.name, r.name) for w, r in pairs] == [("2024-12-01", "mine"), ("2025-01-01", "mine")]


def test_cases_are_listed(tmp_path):
    assert conform(tmp_path, "--list", "--case", "2d-v3-Bool-gzip,\r\n").stdout == "P0 v3-bool-2d-gzip\n"
    listed = json.loads(conform(tmp_path, "--list", "--json", "--priority", "P4").stdout)["cases"]
    assert {case["dtype"] == "raw" or case["store"] in ("s3_nolist", "gcs", "azure") for case in listed} == {
        True
    }


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--writers", "tensorstor"], "'tensorstor' names no implementation: choose from zarr, tensorstore"),
        (["--writers", " , "], "--writers names nothing"),
        (["--writers", "2023-06"], "the history starts at 2024-01-01"),
        (["--writers", "zarrs@2024-12"], "the stack 2024-12-01 has no zarrs"),
        (["--writers", "zarrita@--global"], "is no release of zarrita"),
        pytest.param(["--writers", "zarrita@0.0.999"], "is no release of zarrita", marks=pytest.mark.slow),
        (["--writers", "chaos@x"], "'x' is no seed"),
        (["--adapter", "sh"], "write NAME=COMMAND"),
        (["--adapter", "mine=sh 'a"], "cannot be split"),
        (["--adapter", "mine=./nothing"], "./nothing is no program here"),
        (["--adapter", "zarrs=sh"], "the name zarrs is taken"),
        (["--adapter", "a=sh", "--adapter", "A=cat"], "two adapters are named A"),
        (["--keep", __file__], "is in use"),
        (["--new"], "--new needs --record"),
        (["--record", "--writers", "zarr"], "--writers does not go with --record"),
        (["--record", "--part", "years"], "'years' is no part"),
    ],
)
def test_bad_input_is_refused(tmp_path, arguments, message):
    with pytest.raises(InputError, match=message):
        conform(tmp_path, *arguments)
