"""Checking values. A wrong result fails its workload, so it is never recorded as a fast one."""

from typing import Any

import numpy as np


class WrongResultError(Exception):
    pass


def require(condition: object, complaint: str) -> None:
    if not condition:
        raise WrongResultError(complaint)


def check(found: Any, expected: Any, what: str = "the array") -> None:
    found, expected = np.asarray(found), np.asarray(expected)
    require(
        (found.shape, found.dtype) == (expected.shape, expected.dtype),
        f"{what} is {found.dtype} {found.shape}, not {expected.dtype} {expected.shape}",
    )
    if not np.array_equal(found, expected):
        at = tuple(map(int, np.unravel_index(np.argmax(found != expected), found.shape)))
        raise WrongResultError(f"{what} at {at}: expected {expected[at]}, found {found[at]}")
