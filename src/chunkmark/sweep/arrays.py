"""The array that is swept, and reading its shape and type as people write them."""

import math
import operator
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from chunkmark.errors import InputError

Shape = tuple[int, ...]

MOST_AXES = 32  # NumPy 1's limit

# Zarr 3's core types. OME-Zarr puts no limit of its own on an image's type.
ITEM_BYTES = {
    "bool": 1,
    **{f"{kind}{bits}": bits // 8 for kind in ("int", "uint") for bits in (8, 16, 32, 64)},
    **{f"float{bits}": bits // 8 for bits in (16, 32, 64)},
    **{f"complex{bits}": bits // 8 for bits in (64, 128)},
}
_OME_NAMES = {2: "yx", 3: "zyx", 4: "tzyx", 5: "tczyx"}
_AXIS_TYPES = {"t": "time", "time": "time", "c": "channel", "channel": "channel"}
_OME_ORDER = re.compile("(time )?(channel )?(space ){2,3}")


@dataclass(frozen=True)
class Array:
    shape: Shape
    dtype: str
    own_names: Sequence[str | None] | None = None  # of the axes, in the user's array
    fill_value: float = 0

    def bytes_of(self, shape: Iterable[int]) -> int:
        return math.prod(shape) * ITEM_BYTES[self.dtype]

    @property
    def nbytes(self) -> int:
        return self.bytes_of(self.shape)

    @property
    def is_image(self) -> bool:
        """Whether OME-Zarr 0.5 allows its number of axes."""
        return len(self.shape) in _OME_NAMES

    @property
    def names(self) -> list[str]:
        """The names of the axes: the user's own, unless some are missing or OME-Zarr forbids their order."""
        own = [name for name in self.own_names or () if isinstance(name, str) and name]
        is_allowed = _OME_ORDER.fullmatch("".join(f"{axis_type(name)} " for name in own))
        if len(set(own)) == len(own) == len(self.shape) and (is_allowed or not self.is_image):
            return own
        return list(_OME_NAMES.get(len(self.shape)) or (f"dim_{axis}" for axis in range(len(self.shape))))

    @property
    def extents(self) -> list[int]:
        """The axes along which neighbouring values are alike: all that are longer than 1, except channels."""
        names = self.names
        return [n for n, size in enumerate(self.shape) if size > 1 and axis_type(names[n]) != "channel"]


def axis_type(name: str) -> str:
    return _AXIS_TYPES.get(name.lower(), "space")


def count(given: Any, what: str) -> int:
    with suppress(TypeError, ValueError):
        if (number := int(given) if isinstance(given, str) else operator.index(given)) > 0:
            return int(number)
    raise InputError(f"{what} must be a whole number above 0, not {given!r}.")


def shape_of(given: Iterable[Any] | str, what: str) -> Shape:
    """Read a shape from numbers, or from text such as `32,64,64`, `(32, 64, 64)` or `32x64x64`."""
    if isinstance(given, str):
        sizes: list[Any] = re.split(r"\s*[,xX×]\s*|\s+", given.strip("()[] \t\r\n").removesuffix(","))  # noqa: RUF001
    else:
        sizes = list(given) if isinstance(given, Iterable) else [given]
    if not 1 <= len(sizes) <= MOST_AXES:
        raise InputError(f"{what} has {len(sizes)} axes, and must have 1 to {MOST_AXES}.")
    shape = tuple(count(size, f"each size in {what} {given}") for size in sizes)
    if math.prod(shape) >= 2**63:
        raise InputError(f"{what} {given} has more values than NumPy can count.")
    return shape


def shard_of(given: Iterable[Any] | str | None) -> Shape | None:
    if given is None or (isinstance(given, str) and given.strip().lower() == "none"):
        return None
    return shape_of(given, "the shard")


def dtype_of(given: Any) -> str:
    """NumPy's name for a data type, such as `float32` for `f4`."""
    if (name := str(given).strip().lower()) in ITEM_BYTES:
        return name
    from pandas.api.types import pandas_dtype  # knows the other spellings, such as `f4` and `float`

    with suppress(TypeError, ValueError, SyntaxError):
        if (name := pandas_dtype(given.strip() if isinstance(given, str) else given).name) in ITEM_BYTES:
            return str(name)
    raise InputError(f"{given!r} is no dtype that a sweep can store: use one of {', '.join(ITEM_BYTES)}.")


def spelled(shape: Iterable[int]) -> str:
    """A shape as `1x512x512`, which the command line also takes.

    With commas it would look like one number.
    """
    return "x".join(map(str, shape))
