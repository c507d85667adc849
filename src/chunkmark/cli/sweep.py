"""`chunkmark sweep`."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from chunkmark.cli import options, terminal
from chunkmark.errors import ChunkmarkError, StoppedError
from chunkmark.storage import own_bucket
from chunkmark.sweep import BenchmarkSuite
from chunkmark.sweep.options import STORES
from chunkmark.workspace import Workspace


class _Spaced(click.Command):
    """Parses as argparse does: an option takes several values, and may be shortened to its first letters."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        known = {name: option for option in self.get_params(ctx) for name in option.opts}
        words: list[str] = []
        several = None
        for word in args:
            if re.match(r"--|-[A-Za-z]", word):
                if several and words[-1] == several:
                    raise click.UsageError(f"{several} needs a value.")
                name, equals, value = word.partition("=")
                if name not in known and len(found := [one for one in known if one.startswith(name)]) == 1:
                    name = found[0]
                several = name if name in known and known[name].multiple else None
                words += [name, value] if equals else [name]
            elif several and words[-1].endswith(","):  # a shell split `32, 32, 32`
                words[-1] += word
            else:
                words += [several, word] if several and words[-1] != several else [word]
        return super().parse_args(ctx, words)


def _several(name: str, metavar: str, text: str) -> Callable[[options.Command], options.Command]:
    return click.option(name, multiple=True, metavar=metavar, help=text)


@click.command(cls=_Spaced)
@_several("--shape", "Z Y X", "With any number of axes.  [default: 64 256 256]")
@click.option("--dtype", help="Such as uint16, bool, str, U8 or datetime64[ns].  [default: float32]")
@_several("--chunks", "Z,Y,X ...", "Chunk shapes.  [default: half the shape; with --like, proposals]")
@_several("--shards", "Z,Y,X|none ...", "Shard shapes.  [default: none]")
@_several("--codecs", "NAME[:LEVEL] ...", "none, zstd, gzip, blosc-lz4, blosc-zstd, ...  [default: zstd]")
@_several("--dask-configs", "SPEC ...", "threads:N, or distributed:N:M for M a worker.  [default: threads:4]")
@click.option("--scheduler-address", metavar="ADDRESS", help="An existing Dask cluster, as one more setup.")
@click.option("--like", metavar="PATH_OR_URL", help="Take shape, dtype and values from your Zarr array.")
@options.anonymous_option
@_several("--patterns", "NAME ...", "Of whole, planes, line and patches.  [default: all]")
@click.option(
    "--patch", metavar="Z,Y,X", help="A patch's shape.  [default: a quarter of each axis, up to 64]"
)
@_several("--weights", "NAME=N ...", "Your mix, as in write=1 read=2 plane-z=5 patches=2.  [default: even]")
@click.option("--n-reps", default="3", metavar="N", help="Repetitions of each configuration.")
@click.option("--timeout", metavar="SECONDS", help="For one run.  [default: 600, and more for a large array]")
@click.option("--output-dir", type=Path, default=".", metavar="DIR", help="For the tables and the report.")
@click.option("--tmp-dir", metavar="DIR", help="On the disk to measure.  [default: the system's]")
@click.option("--keep-stores", is_flag=True, help="Leave a store of each layout there.")
@click.option(
    "--store",
    metavar="KIND_OR_URL",
    default="local",
    help=f"{', '.join(STORES)}, or your own gs:// or az:// prefix.",
)
@options.s3_options
@click.option("--stack", metavar="STACK", help="The packages to measure.  [default: the newest snapshot]")
@click.option("-v", "--verbose", is_flag=True, help="Print every figure of each run.")
@click.pass_obj
def sweep(workspace: Workspace, /, **given: Any) -> None:
    """Find the chunks, shards, codec and Dask setup that suit an array.

    An option takes several values with spaces between them, and every combination is run:

    \b
        chunkmark sweep --shape 64 256 256 --chunks 32,32,32 64,64,64 --shards none 64,64,64
        chunkmark sweep --like image.ome.zarr --store obstore
    """
    s3 = {
        name: given.pop(name) for name in ("network", "latency_ms", "bandwidth_mbps", "s3_url", "s3_endpoint")
    }
    network = options.network(**s3, dataset=(given["like"] or "").strip().lower())
    endpoint = s3.pop("s3_endpoint")
    suite = BenchmarkSuite(
        shape=" ".join(given.pop("shape")) or None,
        chunk_shapes=given.pop("chunks"),
        shard_shapes=given.pop("shards"),
        link=network if any(value is not None for value in s3.values()) else None,
        like_endpoint=endpoint and own_bucket.checked_endpoint(endpoint),
        workspace=workspace.root if workspace.root.exists() else None,
        say=terminal.say,
        **given,
    )
    try:
        rows = suite.run()
    except KeyboardInterrupt:
        raise StoppedError("interrupted; finished runs are kept, and temporary stores removed.") from None
    suite.generate_report(rows)
    if failed := (rows["error"] != "").sum():
        raise ChunkmarkError(f"{failed} of {len(rows)} runs failed; the column `error` says why.")
