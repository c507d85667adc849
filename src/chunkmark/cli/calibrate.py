"""`chunkmark calibrate`."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from chunkmark.cli import options, terminal
from chunkmark.errors import ChunkmarkError, InputError
from chunkmark.model.network import MIB, MODELS, SMALL_OBJECT_BYTES, Model
from chunkmark.render.columns import columns
from chunkmark.runner import calibration
from chunkmark.stacks.snapshots import Snapshots
from chunkmark.storage import network_file
from chunkmark.system import cache
from chunkmark.system.files import write_whole
from chunkmark.workspace import Workspace

_TOLERANCE = 0.2


@click.command()
@options.s3_options
@click.option("--requests", type=click.IntRange(10, 10_000), default=500, help="Of each kind.")
@click.option("--output", type=Path, metavar="FILE", help="Write the figures as a file for --network.")
@click.pass_obj
def calibrate(workspace: Workspace, /, requests: int, output: Path | None, **given: Any) -> None:
    """Measure a network, or your own bucket, with a bare client.

    The figures are set beside the model's, or else beside those published for S3. The status is 1 if a
    model's median, 90th percentile or speed is missed by more than 20%.
    """
    network = options.network(**given)
    if output and (output.is_dir() or not os.access(output.parent, os.W_OK | os.X_OK)):
        raise InputError(f"--output {output} is not a file that can be written.")
    moved = requests * SMALL_OBJECT_BYTES + 2 * calibration.CONNECTIONS * calibration.LARGE_OBJECT_BYTES
    terminal.say(f"This sends about {3 * requests + 50} requests, and {moved // MIB} MiB each way.")
    with cache.in_use(), terminal.display() as display:
        measured = calibration.measure(network, Snapshots(workspace).fixed_python(), requests, display.step)
    expected = network.model or MODELS["region"]
    found, wanted = dict(_figures(measured)), dict(_figures(expected))
    ratios = {name: value / wanted[name] for name, value in found.items()}
    rows = [[name, f"{value:g}", f"{wanted[name]:g}", f"{ratios[name]:.2f}"] for name, value in found.items()]
    heading = ["figure", "measured", "published" if expected == MODELS["region"] else "model", "ratio"]
    click.echo(columns([heading, *rows], to_the_right=(1, 2, 3)))
    click.echo(f"\n{network}; {requests} requests of each kind; round trip {measured.round_trip_ms:g} ms")
    if output:
        write_whole(output, network_file.text(measured))
        terminal.say(f"wrote {output}; give it as --network to any command")
    missed = [name for name, ratio in ratios.items() if abs(ratio - 1) > _TOLERANCE and "99" not in name]
    if network.model and missed:
        raise ChunkmarkError(
            f"these are more than {_TOLERANCE:.0%} off the model: {'; '.join(missed)}. "
            "The machine may be busy or too slow, or the requests too few."
        )


def _figures(model: Model) -> Iterator[tuple[str, float]]:
    for kind, times in (("GET", model.get), ("PUT", model.put), ("LIST", model.list)):
        yield from zip((f"{kind} median, ms", f"{kind} 90%, ms", f"{kind} 99%, ms"), times, strict=True)
    for kind, own, shared in zip(("GET", "PUT"), model.connection, model.total, strict=True):
        yield f"{kind} on one connection, MiB/s", min(own, shared or own)
