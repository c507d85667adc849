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

# Zarr 3's core types. A sweep also takes strings and times.
ITEM_BYTES = {
    "bool": 1,
    **{f"{kind}{bits}": bits // 8 for kind in ("int", "uint") for bits in (8, 16, 32, 64)},
    **{f"float{bits}": bits // 8 for bits in (16, 32, 64)},
    **{f"complex{bits}": bits // 8 for bits in (64, 128)},
}
_LONGEST_STRING = 100_000  # characters, in a type of fixed length
_STRING_BYTES = 16  # what NumPy takes for a string of any length; one of over 15 bytes takes its length more
_OME_NAMES = {2: "yx", 3: "zyx", 4: "tzyx", 5: "tczyx"}
_AXIS_TYPES = {"t": "time", "time": "time", "c": "channel", "channel": "channel"}
_OME_ORDER = re.compile("(time )?(channel )?(space ){2,3}")


@dataclass(frozen=True)
class Array:
    shape: Shape
    dtype: str
    own_names: Sequence[str | None] | None = None  # of the axes, in the user's array
    fill_value: float | str | None = None  # None stands for the type's usual one
    text_bytes: int = 0  # the mean length of the user's strings, if their length varies

    @property
    def fill(self) -> float | str:
        """The fill value. That of a time is `NaT` or a count of its unit, and that of bytes is in Latin-1."""
        if self.fill_value is not None:
            return self.fill_value
        return 0 if self.dtype in ITEM_BYTES else "NaT" if is_time(self.dtype) else ""

    def bytes_of(self, shape: Iterable[int]) -> int:
        return math.prod(shape) * (item_bytes(self.dtype) + self.text_bytes)

    @property
    def nbytes(self) -> int:
        return self.bytes_of(self.shape)

    @property
    def is_image(self) -> bool:
        """Whether OME-Zarr 0.5 allows its number of axes, and its values are numbers."""
        return len(self.shape) in _OME_NAMES and self.dtype in ITEM_BYTES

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
    """One name for each data type: `float32` for `f4`, `U8` for `<U8`, or `datetime64[s]` for `M8[s]`.

    Strings of any length are `str`.
    """
    text = str(given).strip()
    if text.lower() in ITEM_BYTES:
        return text.lower()
    if text == "T" or re.fullmatch(r"str|string|stringdtype(128|\(\))?", text.lower()):
        return "str"
    import numpy as np  # knows the other spellings, such as `f4` and `float`

    # Letter case matters in `U4`, which is a string while `u4` is a number, and in a time's unit.
    spelling = re.sub(r"(?i)^(datetime|timedelta)(64)?", lambda found: f"{found[1].lower()}64", text)
    with suppress(TypeError, ValueError, SyntaxError):
        dtype = np.dtype(spelling if isinstance(given, str) else given)
        if dtype.kind in "Mm" and "[" not in dtype.name:
            raise InputError(f"the dtype {text} needs a unit, as in {dtype.name}[ns] or {dtype.name}[s].")
        if dtype.name in ITEM_BYTES or dtype.kind in "Mm":
            return str(dtype.name)
        if dtype.kind == "U" and not dtype.itemsize:
            return "str"
        if dtype.kind in "US" and 0 < int(dtype.str[2:]) <= _LONGEST_STRING:
            return str(dtype.str[1:])
    raise InputError(
        f"{given!r} is no dtype that a sweep can store: use one of {', '.join(ITEM_BYTES)}; a time such as "
        f"datetime64[ns] or timedelta64[s]; or str, U8 or S8 for strings, "
        f"the last two up to {_LONGEST_STRING:,} long."
    )


def is_time(dtype: str) -> bool:
    return dtype.startswith(("datetime64", "timedelta64"))


def item_bytes(dtype: str) -> int:
    """The bytes that one value takes in memory, for a name from `dtype_of`."""
    if dtype[0] in "US":
        return int(dtype[1:]) * (4 if dtype[0] == "U" else 1)
    return _STRING_BYTES if dtype == "str" else 8 if is_time(dtype) else ITEM_BYTES[dtype]


def spelled(shape: Iterable[int]) -> str:
    """A shape as `1x512x512`, which the command line also takes.

    With commas it would look like one number.
    """
    return "x".join(map(str, shape))
