"""Reading the arguments of a sweep, as a Python caller or the command line gives them."""

import os
import re
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from chunkmark.errors import InputError
from chunkmark.model.network import Network
from chunkmark.storage import addresses, network_file
from chunkmark.sweep import arrays, layouts
from chunkmark.sweep import patterns as access
from chunkmark.sweep.arrays import Array
from chunkmark.sweep.codecs import codec_of
from chunkmark.sweep.config import DaskConfig
from chunkmark.sweep.weights import Weights, weights_of
from chunkmark_guest.stores import KINDS, S3, Local

# A sweep can provide a disk or an S3 bucket, and so takes the kinds of store that work on those. GCS and
# Azure are given as the URL of a real bucket, since a sweep on an emulator would time the emulator.
STORES = tuple(name for name, kind in KINDS.items() if issubclass(kind, Local | S3))
DEFAULT_SHAPE, DEFAULT_DTYPE = (64, 256, 256), "float32"

Sizes = Sequence[int] | str
PathLike = str | os.PathLike[str]


def _to_stderr(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


class SweepOptions:
    """The arguments of `BenchmarkSuite`, checked and with their defaults filled in."""

    def __init__(
        self,
        shape: Sizes | None = None,
        dtype: Any = None,
        chunk_shapes: Iterable[Sizes] | None = None,
        shard_shapes: Iterable[Sizes | None] | None = None,
        dask_configs: Iterable[DaskConfig | Mapping[str, Any] | str] | None = None,
        n_reps: int = 3,
        output_dir: PathLike = ".",
        tmp_dir: PathLike | None = None,
        *,
        codecs: Iterable[str | None] | None = None,
        patterns: Iterable[str] | None = None,
        patch: Sizes | None = None,
        weights: Weights | None = None,
        like: PathLike | None = None,
        like_endpoint: str | None = None,
        anonymous: bool = False,
        store: str = "local",
        link: Network | None = None,
        network: PathLike | None = None,
        stack: str | None = None,
        scheduler_address: str | None = None,
        keep_stores: bool = False,
        timeout: float | str | None = None,
        workspace: Path | None = None,
        verbose: bool = False,
        say: Callable[[str], None] = _to_stderr,
    ) -> None:
        # With `like`, whatever stays empty here is later taken from the user's array.
        self.shape: arrays.Shape = () if like else DEFAULT_SHAPE
        if shape is not None:
            self.shape = arrays.shape_of(shape, "the shape")
        self.dtype = arrays.dtype_of(dtype) if dtype is not None else "" if like else DEFAULT_DTYPE
        self.chunk_shapes = [arrays.shape_of(one, "the chunk") for one in _several(chunk_shapes)]
        self.shard_shapes = [arrays.shard_of(one) for one in _several(shard_shapes)]
        if not like:
            self.chunk_shapes = self.chunk_shapes or [layouts.halved(Array(self.shape, self.dtype))]
            self.shard_shapes = self.shard_shapes or [None]
        self.dask_configs = [DaskConfig.of(one) for one in _several(dask_configs)]
        if not self.dask_configs and not scheduler_address:
            self.dask_configs = [DaskConfig()]
        self.n_reps = arrays.count(n_reps, "the number of repetitions")
        self.output_dir, self.tmp_dir = Path(output_dir).expanduser(), tmp_dir
        self.codecs = [codec_of(one) for one in _several(codecs)]
        self.patterns = [_one_of(access.KINDS, one, "pattern") for one in _several(patterns) or access.KINDS]
        self.patch = None if patch is None else arrays.shape_of(patch, "the patch")
        self.like, self.like_endpoint, self.anonymous = like, like_endpoint, anonymous
        self.weights = weights_of(weights)
        if link and network is not None:
            raise InputError("`link` and `network` both choose the network: give only one of them.")
        self.store_url = _bucket_url(store) if "://" in str(store) else None  # the user's, on GCS or Azure
        self.store = (
            addresses.client(self.store_url)[0] if self.store_url else _one_of(STORES, store, "store")
        )
        self.link = link if network is None else network_file.chosen(network)
        self.stack, self.scheduler_address = stack, scheduler_address and scheduler_address.strip()
        self.timeout = None if timeout is None else _seconds(timeout)
        self.keep_stores, self.workspace, self.verbose, self.say = keep_stores, workspace, verbose, say


def _several(given: Any) -> list[Any]:
    """Turn an argument into a list. A single name or Dask setup needs no list around it."""
    return [] if given is None else [given] if isinstance(given, str | Mapping | DaskConfig) else list(given)


def _bucket_url(given: str) -> str:
    addresses.refuse_http(given, "--store")
    if addresses.scheme(given) == "s3":
        raise InputError(f"for an S3 bucket, write --store s3fs (or obstore) --s3-url {given.strip()}.")
    if not addresses.client(given):
        raise InputError(f"--store {given} is no gs:// or az:// address.")
    url = addresses.checked(given, "--store")
    if re.search(r"[*\[\]]|/\.{0,2}(/|$)", url.partition("://")[2]):
        raise InputError(f"--store {given} would not be read as plain text: leave out '..', '//' and *[].")
    return url


def _seconds(given: float | str) -> float:
    with suppress(TypeError, ValueError):
        if (seconds := float(str(given).strip().lower().removesuffix("s"))) > 0:
            return seconds
    raise InputError(f"the timeout must be a number of seconds above 0, not {given!r}.")


def _one_of(choices: Sequence[str], given: str, what: str) -> str:
    """The choice that the user typed, in any letter case and in the singular or plural."""
    word = str(given).strip().lower()
    if found := [
        choice for choice in choices if choice in (word, f"{word}s", f"{word}es", word.removesuffix("s"))
    ]:
        return found[0]
    raise InputError(f"{given!r} is no {what}: use {', '.join(choices[:-1])} or {choices[-1]}.")
