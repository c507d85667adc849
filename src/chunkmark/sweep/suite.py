"""A sweep, as a caller sees it. What is slow to import waits until it is used."""

import os
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from chunkmark.errors import InputError
from chunkmark.sweep import arrays, layouts
from chunkmark.sweep import patterns as access
from chunkmark.sweep.arrays import Array
from chunkmark.sweep.codecs import codec_of
from chunkmark.sweep.config import DaskConfig

if TYPE_CHECKING:
    import pandas as pd

    from chunkmark.model.network import Network
    from chunkmark.sweep.plan import Plan

STORES = ("local", "s3fs", "obstore")
DEFAULT_SHAPE, DEFAULT_DTYPE = (64, 256, 256), "float32"

Sizes = Sequence[int] | str
Location = str | os.PathLike[str]


def _to_stderr(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


class BenchmarkSuite:
    """Writes and reads an array in every combination of chunks, shards, codec and Dask setup.

    The arguments are the options of `chunkmark sweep`, with the same defaults. `link` holds the S3 options,
    `like_endpoint` says where an `s3://` array is, and `say` receives the progress. Bad arguments raise
    `InputError`, here or at the start of `run`.
    """

    def __init__(
        self,
        shape: Sizes | None = None,
        dtype: Any = None,
        chunk_shapes: Iterable[Sizes] | None = None,
        shard_shapes: Iterable[Sizes | None] | None = None,
        dask_configs: Iterable[DaskConfig | Mapping[str, Any] | str] | None = None,
        n_reps: int = 3,
        output_dir: Location = ".",
        tmp_dir: Location | None = None,
        *,
        codecs: Iterable[str | None] | None = None,
        patterns: Iterable[str] | None = None,
        patch: Sizes | None = None,
        like: Location | None = None,
        like_endpoint: str | None = None,
        store: str = "local",
        link: "Network | None" = None,
        stack: str | None = None,
        scheduler_address: str | None = None,
        keep_stores: bool = False,
        workspace: Path | None = None,
        verbose: bool = False,
        say: Callable[[str], None] = _to_stderr,
    ) -> None:
        # What is left empty here comes from the user's array, once `run` has looked at it.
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
        self.like, self.like_endpoint = like, like_endpoint
        self.store, self.link = _one_of(STORES, store, "store"), link
        self.stack, self.scheduler_address = stack, scheduler_address and scheduler_address.strip()
        self.keep_stores, self.workspace, self.verbose, self.say = keep_stores, workspace, verbose, say
        self._plan: Plan | None = None

    def run(self) -> "pd.DataFrame":
        """A row for each run, in the order in which they ran.

        If the sweep is interrupted, the files are written for the finished rows before the exception goes on.
        """
        import pandas as pd

        from chunkmark.sweep import prepare, sitting, tables

        rows: list[dict[str, Any]] = []
        unfinished = self.output_dir / tables.UNFINISHED
        try:
            with prepare.prepared(self) as ready:
                self._plan = ready.plan
                total = len(ready.plan.layouts) * len(ready.crews) * self.n_reps
                for result in ready.results(self.n_reps):
                    rows.append(result.to_dict())
                    tables.append(unfinished, rows[-1], anew=len(rows) == 1)
                    self.say(f"{len(rows)}/{total} {sitting.in_words(result, verbose=self.verbose)}")
        except BaseException:
            if self._plan and rows:
                self._plan.cautions.append(f"The sweep ended early, after {len(rows)} of {total} runs.")
                self.generate_report(pd.DataFrame(rows))
                unfinished.unlink(missing_ok=True)
            raise
        unfinished.unlink(missing_ok=True)
        return pd.DataFrame(rows)

    def generate_report(self, df: "pd.DataFrame") -> None:
        """Write the two tables and the page into `output_dir`, and print the best configurations."""
        from chunkmark.sweep import report

        print(report.write(df, self.output_dir, self._plan, self.patch))


def _several(given: Any) -> list[Any]:
    """A single name or Dask setup needs no list around it."""
    return [] if given is None else [given] if isinstance(given, str | Mapping | DaskConfig) else list(given)


def _one_of(choices: Sequence[str], given: str, what: str) -> str:
    word = str(given).strip().lower()
    if found := [
        choice for choice in choices if choice in (word, f"{word}s", f"{word}es", word.removesuffix("s"))
    ]:
        return found[0]
    raise InputError(f"{given!r} is no {what}: use {', '.join(choices[:-1])} or {choices[-1]}.")
