"""Known causes, shrinking, safe settings and baselines, on plain data and on the shipped records."""

from datetime import date

import pytest
from conftest import CHECKOUT
from pydantic import ValidationError

from chunkmark.conformance import baseline, cases, causes, diagnosis, report, safety, todo
from chunkmark.errors import InputError
from chunkmark.model.conformance.cells import CaseOutcome, PairRun, Participant, cells
from chunkmark.results import records

EDGE, PLAIN = map(cases.parse, ["v3-int32-1d-ragged-gzip-write_edge", "v3-int32-1d"])
WRONG = CaseOutcome("wrong", "read", "at (9,): expected 9, read 7")
TENSORSTORE = Participant("tensorstore", "tensorstore", {"tensorstore": "0.1.87"})


def run(release, outcomes):
    return PairRun(date(2026, 12, 1), Participant("zarr", "zarr", {"zarr": release}), TENSORSTORE, outcomes)


def recorded(part):
    return records.newest(records.read(CHECKOUT / "results/conformance", part))


@pytest.mark.parametrize(
    ("release", "side", "owner", "cause"),
    [
        ("3.0.3", "undecided", "zarr", "edge-write"),
        ("3.0.3", "reader", "tensorstore", None),
        ("3.0.4", "writer", "zarr", None),
        ("3.0.4", "undecided", todo.UNDECIDED, None),
    ],
)
def test_a_failure_goes_to_the_side_that_the_bytes_or_a_known_cause_name(release, side, owner, cause):
    [(name, [item])] = todo.lists([run(release, {EDGE: WRONG._replace(side=side)})]).items()
    assert (name, item.cause and item.cause.id) == (owner, cause)


def test_a_case_shrinks_to_the_choices_that_it_needs():
    case = cases.parse("v2-float64-3d-ragged-big-fill_nan-zstd-order_f-group-write_partial-s3")
    smallest = diagnosis.shrink(
        case, lambda one: one.fill == "nan" and one.write != "whole" and one.format == 2
    )
    assert smallest.id == "v2-float32-2d-fill_nan-write_partial"


def test_unknown_failures_are_grouped_by_their_smallest_case():
    smallest = {"v3-int32-1d-gzip": "v3-int32-2d", "v3-int32-3d": "v3-int32-2d", "v3-bool-1d": "v3-bool-2d"}
    outcomes = {
        cases.parse(case): WRONG._replace(side="writer", smallest=to) for case, to in smallest.items()
    }
    items = todo.lists([run("3.5.0", outcomes)])["zarr"]
    assert {item.command.split()[-1]: item.count for item in items} == {
        "v3-int32-2d": "2 cases",
        "v3-bool-2d": "1 case",
    }


@pytest.mark.parametrize(
    "change",
    [
        {"when": {"codec": ["lzma"]}},
        {"example": "v3-bool-1d"},
        {"reproducer": ""},
        {"releases": {"zarr": "3"}},
    ],
)
def test_a_bad_cause_is_refused(change):
    sound = causes.known()[0].model_dump()
    causes.Cause.model_validate(sound)
    with pytest.raises(ValidationError):
        causes.Cause.model_validate(sound | change)


def test_the_docs_list_the_known_causes():
    docs = (CHECKOUT / "docs/conformance.md").read_text(encoding="utf-8")
    assert report.with_causes(docs) == docs
    assert all(cause.text in docs for cause in causes.known())
    assert len({cause.id for cause in causes.known()}) == len(causes.known())


@pytest.mark.parametrize("part", records.PARTS)
def test_every_wrong_cell_up_to_2026_has_a_cause(part):
    """The nightly may record a new fault later on, which must not break the tests."""
    runs = [one for one in records.read(CHECKOUT / "results/conformance", part) if one.day.year <= 2026]
    failed = [cell for cell in cells(runs) if cell.outcome.status == "wrong"]
    assert [cell.command for cell in failed if not causes.of(cell)] == []


@pytest.mark.parametrize("zarr_format", [2, 3])
def test_every_case_without_a_hazard_passed_with_all_the_readers(zarr_format):
    runs = [
        one for one in recorded("matrix") if one.writer.name == "zarr" and one.reader.name != "zarr==2.18.7"
    ]
    hazards, safe = safety.advice(runs, zarr_format)
    own = [case for case in runs[0].outcomes if case.format == zarr_format]
    left = [case for case in own if not any(causes.meets(case, hazard.needs) for hazard in hazards)]
    assert len(left) > 20
    assert {one.outcomes[case].status for one in runs for case in left} == {"pass"}
    assert "float32" in safe["dtype"]
    assert "complex64" not in safe["dtype"]


def test_a_reader_without_a_format_leaves_nothing_of_it_safe():
    lacks = CaseOutcome("unsupported", "read", "lacks format 3")
    assert report.safe_settings([run("3.5.0", {EDGE: lacks, PLAIN: lacks})]).splitlines() == [
        "format 3, written by zarr 3.5.0, read by tensorstore 0.1.87",
        "  avoid everything",
        "     unsupported: tensorstore 0.1.87: lacks format 3, in reading.",
    ]


def test_a_baseline_is_read_as_people_edit_it_and_an_error_that_turns_wrong_is_new(tmp_path):
    path = tmp_path / "known.txt"
    lines = [
        "\ufeff# ours",
        "",
        f"  Wrong  Zarr tensorstore {EDGE.id}  # reported",
        "error zarr tensorstore 1d-v3-int32",
    ]
    path.write_text("\r\n".join(lines), encoding="utf-8")
    new = baseline.new([run("3.5.0", {EDGE: WRONG, PLAIN: WRONG})], baseline.read(path))
    assert [cell.case for cell in new] == [PLAIN]


@pytest.mark.parametrize(
    "line", ["wrong zarr v3-int32-1d", "pass a b v3-int32-1d", "wrong a b v3-int33-1d", "wrong 'a"]
)
def test_a_bad_line_of_a_baseline_is_named(tmp_path, line):
    (tmp_path / "known.txt").write_text(f"\n{line}")
    with pytest.raises(InputError, match="line 2 of the baseline"):
        baseline.read(tmp_path / "known.txt")
