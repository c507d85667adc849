import hashlib
import json
import math
from itertools import combinations

import pytest
from hypothesis import given
from hypothesis import strategies as st

from chunkmark.conformance import cases, covering, glossary, judge, requests, values
from chunkmark.errors import InputError
from chunkmark.model.conformance import axes
from chunkmark.model.conformance.axes import AXES, PRIORITIES


@pytest.mark.parametrize("zarr_format", [2, 3])
@pytest.mark.parametrize("rank", range(5))
def test_the_cases_up_to_a_priority_hold_all_its_pairs_in_each_format(rank, zarr_format):
    chosen = [case for case in cases.select(priorities=PRIORITIES[: rank + 1]) if case.format == zarr_format]
    assert covering.uncovered(chosen, covering.up_to(rank, zarr_format)) == []


def test_only_pairs_that_make_no_sense_are_left_out():
    held = {pair for case in cases.listed() for pair in combinations(case.choices.items(), 2)}
    basic = [name for name, choice in AXES["dtype"].items() if not choice.added]
    assert {(("dtype", name), ("codec", codec)) for name in basic for codec in AXES["codec"]} <= held
    assert (("dims", 0), ("order", "F")) not in held
    assert (("format", 2), ("sharding", "end")) not in held
    assert 200 < len(cases.listed()) < 700


def test_a_missing_case_is_made_up_for():
    rest = [case for case in cases.listed() if not (case.dtype == "raw" and case.dims == 5)]
    added = covering.additions(rest)
    assert {case.format for case in added if case.dtype == "raw" and case.dims == 5} == {2, 3}


def test_what_an_id_means_does_not_shift():
    """Records hold only ids. Unless the list has grown, a failure here needs a new word, not a new digest."""
    sample = [case for case in cases.listed() if not case.added][::5]
    meant = [(case.id, requests.write(case), requests.read(case), requests.expected(case)) for case in sample]
    assert hashlib.sha256(json.dumps(meant).encode()).hexdigest()[:16] == "973bb863481a2692"


@given(st.sampled_from(cases.listed()), st.randoms())
def test_an_id_names_its_case_however_it_is_typed(case, rng):
    words = case.id.upper().split("-")
    assert cases.parse(f" {'-'.join(rng.sample(words, len(words)))} ") == case


def test_no_word_has_two_meanings():
    words = [choice.word for choices in AXES.values() for choice in choices.values()]
    assert len(words) == len(set(words))
    assert not any(axes.conflict(case.choices) for case in cases.listed())


def test_selection_is_by_priority_with_format_3_first():
    chosen = cases.select(priorities=["p0", "1"])
    order = [(case.priority, case.format) for case in chosen]
    assert list(dict.fromkeys(order)) == [("P0", 3), ("P0", 2), ("P1", 3), ("P1", 2)]
    assert {(case.codec, case.priority) for case in cases.select(["*-GZIP*"], ["P2"])} == {("gzip", "P2")}


@pytest.mark.parametrize(
    ("ids", "priorities", "message"),
    [
        (["v3-float32-2d-lzma"], [], "'lzma' is no word of an id"),
        (["v3-float32-2d-gzip-zstd"], [], "chooses the codec twice"),
        (["gzip"], [], "names no format"),
        (["v2-float32-2d-shard_end"], [], "v2 does not go with shard_end"),
        (["v4*"], [], "no case matches"),
        ([], ["P5"], "'P5' is no priority"),
        (["v3-string-1d"], ["P0"], "none of those cases has the priority P0"),
    ],
)
def test_a_bad_selection_is_refused(ids, priorities, message):
    with pytest.raises(InputError, match=message):
        cases.select(ids, priorities)


def stored(case_id):
    case = cases.parse(case_id)
    return values.unpacked(case.dtype, requests.expected(case)["reads"][-1]["data"])


def test_values_follow_the_formula():
    assert stored("v3-float32-2d")[:3] == [1.0, 2.0, 3.0]
    assert stored("v3-int16-1d-extreme")[:6] == [32767, 2, -32768, 4, -32767, 6]
    # Chunks of 132: the second write covers 66 to 198, with values that are 7 further on.
    partial = stored("v3-int32-1d-fill_value-write_partial")
    assert [partial[i] for i in (0, 1, 65, 66, 197, 198)] == [121, 2, 66, 74, 205, 121]
    edge = stored("v3-float64-1d-ragged-fill_nan-write_edge")
    assert (len(edge), sum(map(math.isnan, edge)), edge[-1]) == (1386, 1386 - 132, 1386.0)


def test_lossy_filters_and_resizes_follow_their_formulas():
    written = values.unpacked(
        "float32", requests.write(cases.parse("v3-float32-1d-scale"))["writes"][0]["data"]
    )
    assert written[:4] == [1.375, 2.625, 3.875, 4.125]
    assert stored("v3-float32-1d-scale_narrow")[:4] == [1.5, 2.5, 4.0, 4.0]
    assert [stored("v2-float64-1d-bitround")[i] for i in (0, 8, 100)] == [1.375, 9.5, 102.0]
    assert stored("v3-int32-1d-fill_value-grow")[1318:1320] == [1319, 121]
    assert stored("v3-int32-1d-fill_value-regrow")[131:133] == [132, 121]
    assert (
        len(stored("v3-int32-1d-shrink"))
        == 1452
        < requests.write(cases.parse("v3-int32-1d-shrink"))["metadata"]["shape"][0]
    )
    assert stored("v2-struct-1d-big")[1] == (2, -2.5)


def test_every_added_choice_is_listed_and_every_axis_is_explained():
    assert set(covering.of_added_choices()) <= set(cases.listed())
    added = {(axis, value) for axis in AXES for value, choice in AXES[axis].items() if choice.added}
    assert {choice for case in covering.alone() for choice in case.added.items()} == added
    assert list(glossary.MEANINGS) == list(AXES)
    assert all(explained.keys() <= AXES[axis].keys() for axis, (_, explained) in glossary.MEANINGS.items())


def judged(case_id, **changes):
    case = cases.parse(case_id)
    right = requests.expected(case)
    if "element" in changes:
        number, value = changes.pop("element")
        elements = values.unpacked(case.dtype, right["reads"][0]["data"])
        elements[number] = value
        first = right["reads"][0] | {"data": values.packed(case.dtype, elements)}
        changes["reads"] = [first, *right["reads"][1:]]
    return judge.difference(right, right | changes, requests.selections(case))


@pytest.mark.parametrize(
    ("case_id", "changes", "found"),
    [
        ("v3-float32-2d", {"element": (29, 10.0)}, "at (1, 1): expected 30.0, read 10.0"),
        ("v3-int32-2d-read_strided", {"element": (15, 0)}, "at (4, 3): expected 116, read 0"),
        ("v3-float64-1d-extreme", {"element": (8, 0.0)}, "at (8,): expected -0.0, read 0.0"),
        ("v3-float64-1d-extreme", {"element": (2, -math.nan)}, None),
        ("v3-float64-1d-extreme", {"element": (2, 0.0)}, "at (2,): expected nan, read 0.0"),
        ("v3-string-0d", {"element": (0, "s2")}, "at (): expected 's1', read 's2'"),
        ("v2-raw-0d", {"element": (0, b"abc")}, r"at (): expected b'\x00\x01r', read b'abc'"),
        ("v3-int32-1d", {"dtype": "uint32"}, 'dtype: expected "int32", read "uint32"'),
        ("v3-int32-2d", {"shape": [28, 30]}, "shape: expected [30, 28], read [28, 30]"),
        ("v3-int32-1d", {"attributes": {"a": None}}, "attributes/a: expected nothing, read null"),
    ],
)
def test_the_first_difference_is_named(case_id, changes, found):
    assert judged(case_id, **changes) == found


def test_true_is_not_one_in_attributes():
    words = ("expected", "read")
    assert judge.in_json({"a": [1, True]}, {"a": [1.0, 1]}, words) == "a/1: expected true, read 1"


@pytest.mark.parametrize("reads", [[], None, [{"shape": [30, 28]}], [{"shape": [30, 28], "data": "xyz"}]])
def test_a_malformed_answer_is_neither_right_nor_wrong(reads):
    with pytest.raises(judge.MalformedError):
        judged("v3-int32-2d", reads=reads)
