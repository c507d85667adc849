"""The real search for culprits, with the real verdicts, on a table of costs."""

import pytest
from cost_table import Index, Table, stack, task

from chunkmark.compare.comparison import compare
from chunkmark.compare.culprits import CulpritSearch, UnresolvedError
from chunkmark.compare.judges import PairedJudge
from chunkmark.compare.result import Rules
from chunkmark.runner.runner import Side

ENDS = (stack(zarr=0, xarray=0, idna=0), stack(zarr=40, xarray=9, idna=3))


def culprits(cost, seed=0):
    table, work = Table(lambda name, **releases: cost(**releases), 0.05, seed), task("work.time_read")
    (step,) = compare(table, [Side(lock) for lock in ENDS], [work], Rules())
    judge = PairedJudge(table, Rules(), ENDS[0], step)
    found = CulpritSearch(Index(), ENDS, judge, table.progress).narrow()
    moves = {name: (int(found.before.pins[name]), int(found.after.pins[name])) for name in found.packages}
    return moves, len({name for *_, name in table.timed})


@pytest.mark.parametrize("release", [1, 2, 17, 39, 40])
def test_bisection_finds_any_release_in_a_logarithmic_number_of_stacks(release):
    moves, stacks = culprits(lambda zarr, **_: 1.5 if zarr >= release else 1, seed=release)
    assert moves == {"zarr": (release - 1, release)}
    assert stacks <= 8


def test_a_package_that_is_not_tracked_can_be_the_culprit():
    assert culprits(lambda idna, **_: 0.5 if idna >= 2 else 1)[0] == {"idna": (1, 2)}


def test_a_step_that_needs_two_packages_names_both():
    moves, _ = culprits(lambda zarr, xarray, **_: 3 if zarr >= 5 and xarray >= 7 else 1)
    assert moves == {"zarr": (4, 5), "xarray": (6, 7)}


def test_a_broken_release_is_stepped_over():
    assert culprits(lambda zarr, **_: None if zarr == 20 else 2 if zarr >= 30 else 1)[0] == {"zarr": (29, 30)}


def test_a_broken_release_at_the_step_is_reported_and_not_guessed():
    with pytest.raises(UnresolvedError, match=r"after zarr==19 and no later than zarr==21.*it crashes"):
        culprits(lambda zarr, **_: None if zarr == 20 else 2 if zarr > 20 else 1)
