"""All that comes before the first run. Whatever can be refused is, before anything slow is started."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

from chunkmark.errors import InputError
from chunkmark.model.lock import Lock
from chunkmark.model.network import Network
from chunkmark.runner import machine
from chunkmark.runner.worker import GuestError
from chunkmark.stacks.names import Stacks
from chunkmark.stacks.snapshots import Snapshots
from chunkmark.sweep import like, patterns, place, plan
from chunkmark.sweep.arrays import Array, spelled
from chunkmark.sweep.codecs import DEFAULT_CODEC
from chunkmark.sweep.config import DaskConfig
from chunkmark.sweep.crew import Crew
from chunkmark.sweep.layouts import Layout
from chunkmark.sweep.plan import Plan
from chunkmark.sweep.sitting import Sitting
from chunkmark.sweep.suite import BenchmarkSuite
from chunkmark.system import cache
from chunkmark.workspace import Workspace


@contextmanager
def prepared(suite: BenchmarkSuite) -> Iterator[Sitting]:
    link, address = suite.link or Network(), suite.scheduler_address
    setups, notes = plan.setups([DaskConfig.of(one) for one in suite.dask_configs])
    disk = _disk(suite, link)
    source = like.located(os.fspath(suite.like)) if suite.like else None
    if isinstance(source, Path):
        for folder in (suite.output_dir, disk):
            if folder and folder.resolve().is_relative_to(source):
                raise InputError(f"{folder} lies inside {source}, which is only to be read: work elsewhere.")
    workspace = Workspace.at(suite.workspace)
    snapshots = Snapshots(workspace)
    with ExitStack() as held:
        scratch = held.enter_context(cache.scratch())
        model = (
            like.inspect(source, suite.like_endpoint, snapshots.fixed_python(), scratch) if source else None
        )
        planned = _plan(suite, model, setups, disk)
        planned.notes += notes
        plan.require_few(len(planned.layouts) * (len(setups) + bool(address)) * suite.n_reps)
        lock = Stacks(snapshots, suite.say).get(suite.stack) if suite.stack else snapshots.all()[-1]
        is_distributed = bool(address) or any(dask.scheduler == "distributed" for dask in setups)
        plan.require_packages(lock, suite.store, distributed=is_distributed)
        _make(suite.output_dir)
        for sentence in (*planned.notes, *planned.skipped):
            suite.say(sentence)

        suite.say(f"preparing {lock.name}")
        python = snapshots.python(lock)
        if workspace.root.exists():
            held.enter_context(workspace.measuring(suite.say))
        if suite.store == "local" and disk:
            shown = str(disk if suite.tmp_dir is None else suite.tmp_dir)
            where = held.enter_context(place.on_disk(disk, shown, scratch))
        else:
            where = held.enter_context(place.in_bucket(suite.store, link, snapshots))
        planned.subject, planned.facts = (where.store, lock.name, where.shown), _facts(lock, where, link)
        sample = model.sample if model else None
        crews = [Crew(dask, None, python, where, scratch, sample) for dask in setups]
        if address:
            crews.append(Crew(DaskConfig("distributed"), address, python, where, scratch, sample))
        for crew in crews:
            held.callback(crew.close)
        sitting = Sitting(planned, crews, where, lock.name, suite.keep_stores)
        if address:
            try:
                crews[-1].ready(sitting.rehearsals())
            except GuestError as error:
                raise InputError(f"the cluster at {address} cannot be used: {error}") from None
        yield sitting
        if where.kept:
            suite.say(f"The stores are kept in {where.root}.")


def _disk(suite: BenchmarkSuite, link: Network) -> Path | None:
    """The folder whose disk takes the stores; none for a user's bucket."""
    if suite.store == "local":
        if suite.link:
            raise InputError("the S3 options need --store s3fs or --store obstore.")
        return place.folder(suite.tmp_dir)
    if suite.tmp_dir is not None or suite.keep_stores:
        raise InputError(f"--tmp-dir and --keep-stores are for --store local, not {suite.store}.")
    return None if link.url else cache.folder("scratch")


def _plan(
    suite: BenchmarkSuite, model: like.Model | None, setups: list[DaskConfig], disk: Path | None
) -> Plan:
    array, present = Array(suite.shape, suite.dtype), None
    if model:
        if suite.dtype not in ("", model.array.dtype):
            raise InputError(f"{suite.like} holds {model.array.dtype}, not {suite.dtype}: leave out --dtype.")
        plan.require_rank(model.array.shape, "--shape", [suite.shape])
        array, present = replace(model.array, shape=suite.shape or model.array.shape), model.layout
    plan.require_rank(array.shape, "the patch", [suite.patch])
    codecs = suite.codecs or [present.codec if present else DEFAULT_CODEC]
    wanted = plan.candidates(array, suite.chunk_shapes, suite.shard_shapes, codecs, present)
    if disk:  # an array that cannot fit in any layout is better told so than why each is skipped
        plan.require_room(array, [Layout(array.shape, None, "none")], disk, together=False)
    layouts, skipped = plan.feasible(array, wanted, max((dask.n_threads for dask in setups), default=1))
    if disk:
        plan.require_room(array, layouts, disk, together=suite.keep_stores)
    notes = list(model.notes) if model else []
    if model and array.shape != model.array.shape:
        notes.append(
            f"They fill the shape that was asked for, and not its own, {spelled(model.array.shape)}."
        )
    if not array.is_image:
        axes = len(array.shape)
        notes.append(f"OME-Zarr 0.5 allows 2 to 5 axes, not {axes}, so these stores are plain Zarr 3.")
    chosen = patterns.patterns(array, suite.patterns, suite.patch)
    return Plan(array, layouts, chosen, present, suite.scheduler_address, notes=notes, skipped=skipped)


def _make(output_dir: Path) -> None:
    try:
        output_dir.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"--output-dir {output_dir} cannot be made: {error.strerror}.") from None
    if not os.access(output_dir, os.W_OK):
        raise InputError(f"--output-dir {output_dir} cannot be written to.")


def _facts(lock: Lock, where: place.Place, link: Network) -> dict[str, str]:
    here = machine.conditions(link)
    packages = [name for name in ("zarr", "numcodecs", "dask", where.store) if name in lock.pins]
    bucket = str(link) if link.url else f"MinIO on this machine, with {link}"
    return {
        "Store": f"the disk of {where.shown}" if where.store == "local" else f"{where.store} to {bucket}",
        "Stack": f"{lock.name}: {', '.join(f'{name} {lock.pins[name]}' for name in packages)}",
        "Machine": f"{here.cores} cores of {here.cpu}",
    }
