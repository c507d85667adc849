"""Extra packages on top of a stack, against the real package index."""

import json
import shlex

import pytest
from conftest import CHECKOUT

from chunkmark.compare.ranges import stacks_of
from chunkmark.errors import InputError
from chunkmark.stacks.names import Stacks
from chunkmark.stacks.snapshots import Snapshots
from chunkmark.workspace import Workspace


def stacks_with(*extras):
    return Stacks(Snapshots(Workspace(CHECKOUT)), print, extras)


@pytest.mark.slow
def test_an_extra_is_of_the_snapshots_date_and_leaves_its_identity_alone():
    plain, lock = stacks_with().get("2025-10"), stacks_with("AnnData").get("2025-10")
    assert lock.extras == {"anndata": "0.12.2"}
    assert plain.pins.items() < lock.pins.items()
    assert (lock.identity, lock.name, lock.without_extras) == (plain.identity, plain.name, plain)
    assert lock.contents != plain.contents


@pytest.mark.slow
def test_zarr_is_held_back_for_a_package_that_refuses_it():
    stacks = stacks_with("ome-zarr")
    lock = stacks.get("2025-06")
    assert (lock.extras, lock.pins["zarr"]) == ({"ome-zarr": "0.11.1"}, "2.18.7")
    assert lock.held_back["zarr"].startswith("3.0.8: ome-zarr>=0.11.1 depends on zarr")
    assert "icechunk" not in lock.pins
    assert any("zarr is held back to 2.18.7 from 3.0.8" in note for note in stacks.notes)
    assert any("goes without icechunk" in note for note in stacks.notes)


def test_an_extra_that_the_stack_has_changes_nothing():
    lock = stacks_with("pandas>=2", "zarr", "pywin32; sys_platform == 'win32'").get("2025-06")
    assert lock.contents == stacks_with().get("2025-06").contents
    assert lock.extras == {"pandas": "2.2.3", "zarr": "3.0.8"}


@pytest.mark.slow
def test_a_version_that_the_stack_names_wins_over_an_extra():
    stacks = stacks_with("zarr==3.3.0", "numpy>=2")
    assert stacks.get("zarr==3.0.3").pins["zarr"] == "3.0.3"
    assert stacks.notes == ["zarr==3.0.3 keeps its own zarr 3.0.3, although zarr==3.3.0 was asked for."]
    assert stacks.get("2025-06+zarr==3.0.7").pins["zarr"] == "3.0.7"


@pytest.mark.slow
def test_another_release_of_an_extra_can_be_swapped_in():
    stacks = stacks_with("anndata")
    before = stacks.get("2025-10")
    after = stacks.changed(before, {"anndata": "anndata==0.12.1"})
    assert (after.name, before.differences(after)) == ("2025-10-01+anndata==0.12.1", ["anndata"])
    assert stacks_with("anndata").get(after.name).contents == after.contents


@pytest.mark.slow
def test_months_before_the_first_release_are_left_out_of_a_range():
    stacks = stacks_with("zarr>=3")
    for locks in (stacks.select(["2024-12..2025-03"]), stacks_of(stacks, "2024-12..2025-03", None)):
        assert [lock.name for lock in locks] == ["2025-02-01", "2025-03-01"]
    assert stacks.notes[0].startswith("the snapshots start at 2025-02-01")
    with pytest.raises(InputError, match="no release before 2024-12-01: the first came on 2025-01-09"):
        stacks.get("2024-12")


def test_blame_names_an_extra_with_a_check_that_works(user):
    benchmark = "import cachetools\ndef track_new(): return 1 + (cachetools.__version__ != '5.5.0')\n"
    (user.folder / "mine.py").write_text(benchmark)
    stacks = "2025-01..2025-01+cachetools==5.5.2"
    done = user.chunkmark("blame", stacks, "--with", "cachetools", "--file", "mine.py", "--json")
    (finding,) = json.loads(done.stdout)["findings"]
    assert finding["culprits"] == [{"package": "cachetools", "from": "5.5.0", "to": "5.5.1"}]
    checked = json.loads(user.call(*shlex.split(finding["check"]), "--json").stdout)
    assert [result["ratio"] for result in checked["results"]] == [2]


@pytest.mark.parametrize("text", ["", "anndata,h5py", "../anndata", "anndata @ file:///anndata"])
def test_an_extra_is_one_package_of_the_index(text):
    with pytest.raises(InputError, match="is no package of the index"):
        stacks_with(text)
