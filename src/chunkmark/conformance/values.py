"""The formula for a case's values, and their encoding in the protocol. No array library is involved."""

import base64
import math
import struct
from collections.abc import Sequence
from typing import Any

from chunkmark.model.conformance.axes import FLOATS
from chunkmark.model.conformance.case import Case

TEXTS = ("string", "utf32")
UTF32_LENGTH = 6
FIELDS = {"count": "int16", "level": "float32"}  # of the structured type
SCALE, OFFSET, KEPT_BITS = 2, 1000, 5  # the settings of the lossy filters, and of xarray's scaling
TIME_UNITS = {"datetime64": "ns", "timedelta64": "s"}

# The `struct` code of one element.
CODES = {
    **{"bool": "?", "int8": "b", "int16": "h", "int32": "i", "int64": "q"},
    **{"uint8": "B", "uint16": "H", "uint32": "I", "uint64": "Q"},
    **{"float16": "e", "float32": "f", "float64": "d", "complex64": "ff", "complex128": "dd"},
    **{"datetime64": "q", "timedelta64": "q", "raw": "3s", "struct": "hf"},
}
_LARGEST = {"e": 65504.0, "f": 3.4028234663852886e38, "d": 1.7976931348623157e308}
_TINIEST = {"e": 2.0**-24, "f": 2.0**-149, "d": 2.0**-1074}
_ODD_TEXTS = ("\U0001f600\xe9", "", 'a"\\\nb', "\u65e5\u672c\u8a9e", " x ")
_YEAR_2000, _HOUR = 946_684_800 * 10**9, 3600 * 10**9  # in nanoseconds
_NON_FINITE = {"nan": math.nan, "inf": math.inf, "neginf": -math.inf}


def size(dtype: str) -> int:
    """The number of bytes in one element, or 1 for strings of variable length."""
    return (
        struct.calcsize(f"<{CODES[dtype]}") if dtype in CODES else 4 * UTF32_LENGTH if dtype == "utf32" else 1
    )


def element(case: Case, number: int) -> Any:
    """The value for the element with this number in C order.

    Plain values count up from 1 and wrap at a prime, so that a misplaced element shows and Blosc finds
    something to compress. In an extreme case, every other one is at a limit of the type.
    """
    if case.values == "extreme" and number % 2 == 0:
        extremes = _extremes(case.dtype)
        return extremes[number // 2 % len(extremes)]
    count = number % (113 if size(case.dtype) == 1 else 2039) + 1
    if case.cf == "time":
        return _YEAR_2000 + count * _HOUR
    if case.cf != "none" and count % 5 == 0:
        return math.nan
    if _is_scaled(case) or case.filter == "bitround":
        return (
            count + (2 * (count % 4) + 1) / 8
        )  # odd eighths are exact in a float32, and leave something to round
    if case.dtype == "struct":
        return count, -count - 0.5
    if case.dtype == "bytes":
        return bytes([count, 0, 255])[: count % 3 + 1]
    if case.dtype == "bool":
        return count.bit_count() % 2 == 1
    if case.dtype in TEXTS:
        return f"s{count}"
    if case.dtype == "raw":
        return count.to_bytes(2, "big") + b"r"
    if case.dtype.startswith("complex"):
        return complex(count, -count - 0.5)
    return float(count) if case.dtype in FLOATS else count


def _is_scaled(case: Case) -> bool:
    return case.filter in ("scale", "scale_narrow") or case.cf == "scaled"


def after_loss(case: Case, value: Any) -> Any:
    """What a value must be read as, after a lossy filter.

    Scaling keeps halves, so 1.375 becomes 1.5. No value lies midway, since numcodecs does not document which
    way that goes. Bit rounding keeps 5 bits of the mantissa, with ties to even, so 101.375 becomes 102.
    """
    if _is_scaled(case) and not math.isnan(value):
        return round((value - OFFSET) * SCALE) / SCALE + OFFSET
    if case.filter == "bitround":
        mantissa, exponent = math.frexp(value)
        return math.ldexp(round(math.ldexp(mantissa, KEPT_BITS + 1)), exponent - KEPT_BITS - 1)
    return value


def _extremes(dtype: str) -> Sequence[Any]:
    if dtype == "struct":
        return list(zip(_extremes("int16"), _extremes("float32"), strict=False))
    if dtype == "bytes":
        return b"", b"\x00", b"\xff\xfe\x00\x00", bytes(range(256))
    if dtype in TEXTS:
        return _ODD_TEXTS
    if dtype == "raw":
        return b"\xff\x00\x80", b"\x00\x00\x00", b"\x00\x01\x00"
    if dtype in FLOATS:
        code = CODES[dtype][0]
        reals = [_LARGEST[code], *_NON_FINITE.values(), -0.0, _TINIEST[code], -_LARGEST[code]]
        return list(map(complex, reals, reals[1:] + reals[:1])) if dtype.startswith("complex") else reals
    bits = 8 * size(dtype)
    lowest = 0 if dtype.startswith("u") else -(2 ** (bits - 1))  # for times, this is NaT
    return lowest + 2**bits - 1, lowest, lowest + 1, lowest + 2 ** (bits - 1) - 1


def fill(case: Case) -> Any:
    if case.fill == "null":
        return None
    if case.fill in _NON_FINITE:
        real = _NON_FINITE[case.fill]
        return complex(real, real) if case.dtype.startswith("complex") else real
    plain = element(case, 1)
    if case.fill == "zero" and case.dtype in ("struct", "bytes"):
        return (0, 0.0) if case.dtype == "struct" else b""
    if case.fill == "zero":
        return bytes(len(plain)) if isinstance(plain, bytes) else type(plain)()
    if case.values == "extreme":
        return _extremes(case.dtype)[0]
    by_type = {bool: True, int: 121, float: -2.5, complex: -2.5 + 4j, str: "none", bytes: b"\x01\xfeZ"}
    return (121, -2.5) if case.dtype == "struct" else by_type[type(plain)]


def fill_as_json(case: Case) -> Any:
    value = fill(case)
    if case.dtype == "bytes":
        return ""
    if case.dtype == "struct" and value is not None:
        if case.format == 3:
            return dict(zip(FIELDS, value, strict=True))
        value = struct.pack(("<" if case.endian == "little" else ">") + CODES["struct"], *value)
    return as_json(value, case.format)


def as_json(value: Any, zarr_format: int) -> Any:
    """A fill value as metadata spells it."""
    if isinstance(value, complex):
        return [as_json(value.real, zarr_format), as_json(value.imag, zarr_format)]
    if isinstance(value, float) and not math.isfinite(value):
        return "NaN" if math.isnan(value) else "Infinity" if value > 0 else "-Infinity"
    if isinstance(value, bytes):
        return list(value) if zarr_format == 3 else base64.b64encode(value).decode()
    return value


def packed(dtype: str, elements: Sequence[Any]) -> str | list[str]:
    """The protocol's `data`: strings as they are, and all else as little-endian bytes in hexadecimal."""
    if dtype in TEXTS:
        return list(elements)
    if dtype == "bytes":
        return [one.hex() for one in elements]
    if dtype == "struct":
        return b"".join(struct.pack("<" + CODES[dtype], *one) for one in elements).hex()
    if dtype.startswith("complex"):
        elements = [part for value in elements for part in (value.real, value.imag)]
    code = CODES[dtype] if dtype == "raw" else CODES[dtype][0]
    return struct.pack("<" + code * len(elements), *elements).hex()


def unpacked(dtype: str, data: Any) -> list[Any]:
    """Raises ValueError, TypeError or struct.error if `data` is not of the protocol's form."""
    if dtype in (*TEXTS, "bytes"):  # bytes stay in hexadecimal
        if not isinstance(data, list):
            raise TypeError("strings must come as a list")
        return list(data)
    rows = struct.iter_unpack("<" + CODES[dtype], bytes.fromhex(data))
    return [row if dtype == "struct" else complex(*row) if len(row) == 2 else row[0] for row in rows]
