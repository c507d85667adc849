"""The user's mix of patterns (--weights): reading it, and turning it into a share for each pattern."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any

from chunkmark.errors import InputError

Weights = Mapping[str, float | str] | Iterable[str] | str

_SYNONYMS = {"whole": "read", "plane": "planes", "lines": "line", "patch": "patches"}
_ENTRY = re.compile(r"([^=:]+)(?:[=:](.*))?")


def weights_of(given: Weights | None) -> dict[str, float]:
    """Read a mapping, or text such as `write=1 planes=3` or `write=25%, planes=75%`.

    A name without a number has the weight 1.
    """
    pairs: Iterable[tuple[Any, Any]]
    if isinstance(given, Mapping):
        pairs = given.items()
    else:
        text = given if isinstance(given, str) else " ".join(map(str, given or ()))
        words = re.findall(r"[^\s,]+", re.sub(r"\s*([=:])\s*", r"\1", text))
        pairs = map(_pair, words)
    weights: dict[str, float] = {}
    for typed, number in pairs:
        if (name := _name(typed)) in weights:
            raise InputError(f"--weights names {name} twice.")
        weights[name] = _weight(number, name)
    if weights and not any(weights.values()):
        raise InputError("--weights are all 0: give at least one pattern a weight above 0.")
    return weights


def shares(weights: Mapping[str, float], measured: Sequence[str], axes: Sequence[str]) -> dict[str, float]:
    """The share of each measured pattern. The shares add up to 1, and are even if there are no weights.

    A pattern that the weights do not name gets 0. The weight of `planes` is divided among the planes, so
    `write=1 planes=3` gives a quarter each to the write and to the three planes of a volume.
    """
    planes = {f"plane_{axis}": _name(f"plane_{name}") for axis, name in enumerate(axes)}
    planes = {pattern: name for pattern, name in planes.items() if pattern in measured}
    meanings = {name: [pattern] for pattern, name in planes.items()} | {name: [name] for name in measured}
    meanings |= {"planes": list(planes)} if planes else {}
    weights = weights or dict.fromkeys(measured, 1.0)
    found = dict.fromkeys(measured, 0.0)
    for name, weight in weights.items():
        if weight and name not in meanings:
            known = [planes.get(pattern, pattern) for pattern in measured] + ["planes"] * bool(planes)
            raise InputError(f"--weights names {name}, but this sweep measures only {', '.join(known)}.")
        for pattern in meanings.get(name, ()):
            found[pattern] += weight / max(weights.values()) / len(meanings[name])
    return {pattern: weight / sum(found.values()) for pattern, weight in found.items()}


def _pair(word: str) -> tuple[str, str]:
    if not (entry := _ENTRY.fullmatch(word)) or not word[0].isalpha():
        raise InputError(f"{word!r} in --weights names no pattern: write them as in write=1 planes=2.5.")
    return entry[1], "1" if entry[2] is None else entry[2]


def _name(typed: Any) -> str:
    name = str(typed).strip().lower().replace("-", "_")
    return _SYNONYMS.get(name, name)


def _weight(given: Any, name: str) -> float:
    with suppress(ValueError):
        if 0 <= (weight := float(str(given).strip().removesuffix("%"))) < math.inf:
            return weight
    raise InputError(f"the weight of {name} must be a number, 0 or more, not {given!r}.")
