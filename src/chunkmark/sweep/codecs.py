"""Compressors by name, with every setting stated, since zarr's defaults move between releases."""

import re
from typing import Any

from chunkmark.errors import InputError

DEFAULT_CODEC = "zstd:3"  # what zarr 3 uses when it is told nothing

_NAME = re.compile(
    r"(?P<family>zstd|gzip|blosc)(?:(?<=blosc)-(?P<inner>lz4|lz4hc|zstd|zlib|blosclz))?"
    r"(?:-(?P<shuffle>shuffle|bitshuffle|noshuffle))?(?::(?P<level>-?\d{1,6}))?"
)
_LEVELS = {"zstd": (3, range(-131072, 23)), "gzip": (5, range(10)), "blosc": (5, range(10))}


def codec_of(given: str | None) -> str:
    """The canonical spelling of a codec, such as `blosc-lz4:5` for `Blosc`."""
    text = str(given).strip().lower()
    if text == "none":
        return text
    if not (parts := _NAME.fullmatch(text)) or (parts["shuffle"] and parts["family"] != "blosc"):
        raise InputError(
            f"{given!r} is no codec: write none, zstd, gzip, blosc-lz4, blosc-zstd or blosc-zstd-bitshuffle, "
            "with a level after a colon if you like."
        )
    family = parts["family"]
    usual, levels = _LEVELS[family]
    if (level := int(parts["level"] or usual)) not in levels:
        raise InputError(f"{given} has no such level: {family} has {levels[0]} to {levels[-1]}.")
    if family == "blosc":
        shuffle = "" if parts["shuffle"] in (None, "shuffle") else f"-{parts['shuffle']}"
        return f"blosc-{parts['inner'] or 'lz4'}{shuffle}:{level}"
    return f"{family}:{level or usual if family == 'zstd' else level}"  # to zstd, 0 means its default


def compressor(codec: str) -> tuple[str, dict[str, Any]] | None:
    """The name of a codec's class in `zarr.codecs` and its arguments, or None for no compression."""
    if not (parts := _NAME.fullmatch(codec_of(codec))):
        return None
    if parts["family"] == "blosc":
        shuffle = parts["shuffle"] or "shuffle"
        return "BloscCodec", {"cname": parts["inner"], "clevel": int(parts["level"]), "shuffle": shuffle}
    return f"{parts['family'].title()}Codec", {"level": int(parts["level"])}
