"""The first difference between what a reader should have answered and what it did.

Values must be the very same, down to the sign of zero, except that any NaN stands for any other.
"""

import json
import math
import struct
from collections.abc import Mapping, Sequence
from typing import Any

from chunkmark.conformance import requests, values
from chunkmark.model.conformance.axes import XARRAY_WRITES
from chunkmark.model.conformance.case import Case

_ABSENT = object()
_XARRAYS_OWN = ("_ARRAY_DIMENSIONS", "_FillValue")  # attributes that xarray adds for its own use


class MalformedError(Exception):
    """The answer breaks the protocol, so nothing can be said about the values."""


def of_case(case: Case, answer: Mapping[str, Any]) -> str | None:
    """The first difference between a reader's answer and the case's formula."""
    if case.write_api in XARRAY_WRITES and isinstance(attributes := answer.get("attributes"), dict):
        answer = {**answer, "attributes": {k: v for k, v in attributes.items() if k not in _XARRAYS_OWN}}
    return difference(requests.expected(case), answer, requests.selections(case))


def difference(
    expected: Mapping[str, Any],
    answer: Mapping[str, Any],
    selections: Sequence[requests.Slices],
    words: tuple[str, str] = ("expected", "read"),
) -> str | None:
    try:
        for name in ("dtype", "shape", "dimension_names"):
            if name in expected and expected[name] != answer[name]:
                return _sentence(name, json.dumps(expected[name]), json.dumps(answer[name]), words)
        for selection, right, read in zip(selections, expected["reads"], answer["reads"], strict=True):
            if right["shape"] != read["shape"]:
                return _sentence("the shape of a selection", right["shape"], read["shape"], words)
            if right["data"] != read["data"] and (found := _element(expected, selection, right, read, words)):
                return found
        parts = [{name: side[name] for name in ("attributes", "groups")} for side in (expected, answer)]
    except KeyError as error:
        raise MalformedError(f"the answer lacks {error}") from error
    except (TypeError, ValueError, struct.error) as error:
        raise MalformedError(f"the answer's reads are malformed: {error}") from error
    return in_json(parts[0], parts[1], words)


def _element(
    expected: Mapping[str, Any],
    selection: requests.Slices,
    right: Mapping[str, Any],
    read: Mapping[str, Any],
    words: tuple[str, str],
) -> str | None:
    dtype, count = expected["dtype"].partition("[")[0], math.prod(right["shape"])
    sides = (_elements(dtype, block["data"], count) for block in (right, read))
    for at, one, other in zip(requests.indices(selection), *sides, strict=True):
        if repr(one) != repr(other):
            return _sentence(f"at {at}", repr(one), repr(other), words)
    return None


def _elements(dtype: str, data: Any, count: int) -> list[Any]:
    if dtype != "raw" and (dtype in values.CODES or dtype in (*values.TEXTS, "bytes")):
        return values.unpacked(dtype, data)
    content = bytes.fromhex(data)
    step = len(content) // max(count, 1)
    return [content[start : start + step] for start in range(0, len(content), step)]


def in_json(one: Any, other: Any, words: tuple[str, str], where: str = "") -> str | None:
    """Describe the first place where two JSON values differ. 1 equals 1.0, but does not equal true."""
    if isinstance(one, list) and isinstance(other, list) and len(one) == len(other):
        one, other = dict(enumerate(one)), dict(enumerate(other))
    if isinstance(one, dict) and isinstance(other, dict):
        found = (
            in_json(one.get(key, _ABSENT), other.get(key, _ABSENT), words, f"{where}/{key}")
            for key in one | other
        )
        return next(filter(None, found), None)
    both_nan = one != one and other != other
    if both_nan or (one == other and isinstance(one, bool) == isinstance(other, bool)):
        return None
    shown = ["nothing" if side is _ABSENT else json.dumps(side) for side in (one, other)]
    return _sentence(where.removeprefix("/"), shown[0], shown[1], words)


def _sentence(where: str, one: object, other: object, words: tuple[str, str]) -> str:
    return f"{where}: {words[0]} {one}, {words[1]} {other}"
