"""Everything that comes before a sweep's first run. Bad input is refused before anything slow starts."""

import os
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

from chunkmark.errors import InputError
from chunkmark.model.lock import Lock
from chunkmark.model.network import DEFAULT_NETWORK, Network
from chunkmark.render.units import cost_in_words
from chunkmark.runner import machine
from chunkmark.runner.worker import GuestError
from chunkmark.stacks.names import Stacks
from chunkmark.stacks.snapshots import Snapshots
from chunkmark.storage import addresses
from chunkmark.sweep import cost, like, patterns, plan, store_root, weights
from chunkmark.sweep.arrays import ITEM_BYTES, Array, spelled
from chunkmark.sweep.codecs import DEFAULT_CODEC
from chunkmark.sweep.config import DaskConfig
from chunkmark.sweep.layouts import ChunkLayout
from chunkmark.sweep.options import SweepOptions
from chunkmark.sweep.plan import SweepPlan
from chunkmark.sweep.runner import DaskSetup, SweepRunner
from chunkmark.system import cache
from chunkmark.workspace import Workspace
from chunkmark_guest.stores import KINDS, Local


@contextmanager
def prepared(options: SweepOptions) -> Iterator[SweepRunner]:
    network, address = options.link or DEFAULT_NETWORK, options.scheduler_address
    setups, notes = plan.setups([DaskConfig.of(one) for one in options.dask_configs])
    disk = _disk(options, network)
    source = like.located(os.fspath(options.like)) if options.like else None
    if isinstance(source, Path):
        for folder in (options.output_dir, disk):
            if folder and folder.resolve().is_relative_to(source):
                raise InputError(f"{folder} lies inside {source}, which is only to be read: work elsewhere.")
    workspace = Workspace.at(options.workspace)
    snapshots = Snapshots(workspace)
    with ExitStack() as resources:
        scratch = resources.enter_context(cache.scratch())
        own = None
        if source:
            reader = snapshots.fixed_python(addresses.client(str(source)))
            own = like.inspect(source, options.like_endpoint, reader, scratch, options.anonymous)
        planned = _plan(options, own, setups, disk)
        planned.notes += notes
        plan.require_few(len(planned.layouts) * (len(setups) + bool(address)) * options.n_reps)
        lock = Stacks(snapshots, options.say).get(options.stack) if options.stack else snapshots.all()[-1]
        is_distributed = bool(address) or any(dask.scheduler == "distributed" for dask in setups)
        plan.require_packages(lock, options.store, distributed=is_distributed)
        plan.require_dtype(lock, planned.array.dtype)
        _make(options.output_dir)
        for sentence in (*planned.notes, *planned.skipped):
            options.say(sentence)
        if network.url or options.store_url:
            expected = cost.of_sweep(planned, len(setups) + bool(address), options.n_reps)
            options.say(f"The cost in your bucket: {cost_in_words(expected)} before compression.")

        options.say(f"preparing {lock.name}")
        client = KINDS[options.store].overlay
        python, pins = snapshots.python(lock, client), {**lock.pins, **snapshots.overlay(lock, client)}
        if workspace.root.exists():
            resources.enter_context(workspace.measuring(options.say))
        if KINDS[options.store] is Local and disk:
            shown = str(disk if options.tmp_dir is None else options.tmp_dir)
            root = resources.enter_context(store_root.on_disk(disk, shown, scratch))
        elif options.store_url:
            root = resources.enter_context(store_root.in_cloud(options.store, options.store_url, python))
        else:
            root = resources.enter_context(store_root.in_bucket(options.store, network, snapshots))
        planned.subject, planned.facts = (root.kind, lock.name, root.label), _facts(lock, pins, root, network)
        sample = own.sample if own else None
        every = [DaskSetup(dask) for dask in setups]
        if address:
            every.append(DaskSetup(DaskConfig("distributed"), address))
        runner = SweepRunner(
            planned, every, root, lock.name, python, scratch, sample, options.keep_stores, options.timeout
        )
        resources.callback(runner.close)
        if address:
            try:
                runner.ready(every[-1])
            except GuestError as error:
                raise InputError(f"the cluster at {address} cannot be used: {error}") from None
        yield runner
        if root.kept:
            options.say(f"The stores are kept in {root.address}.")


def _disk(options: SweepOptions, network: Network) -> Path | None:
    """The folder whose disk must have room for the stores, or None for a user's own bucket."""
    if options.link and (KINDS[options.store] is Local or options.store_url):
        raise InputError("the S3 options need --store s3fs or --store obstore.")
    if KINDS[options.store] is Local:
        return store_root.folder(options.tmp_dir)
    if options.tmp_dir is not None or options.keep_stores:
        raise InputError(f"--tmp-dir and --keep-stores are for --store local, not {options.store}.")
    return None if network.url or options.store_url else cache.folder("scratch")


def _plan(
    options: SweepOptions, own: like.UserArray | None, setups: list[DaskConfig], disk: Path | None
) -> SweepPlan:
    array, present = Array(options.shape, options.dtype), None
    if own:
        if options.dtype not in ("", own.array.dtype):
            raise InputError(
                f"{options.like} holds {own.array.dtype}, not {options.dtype}: leave out --dtype."
            )
        plan.require_rank(own.array.shape, "--shape", [options.shape])
        array, present = replace(own.array, shape=options.shape or own.array.shape), own.layout
    plan.require_rank(array.shape, "the patch", [options.patch])
    codecs = options.codecs or [present.codec if present else DEFAULT_CODEC]
    wanted = plan.candidates(array, options.chunk_shapes, options.shard_shapes, codecs, present)
    if disk:  # if no layout could fit the disk, say that, and not why each layout is skipped
        plan.require_room(array, [ChunkLayout(array.shape, None, "none")], disk, together=False)
    layouts, skipped = plan.feasible(array, wanted, max((dask.n_threads for dask in setups), default=1))
    if disk:
        plan.require_room(array, layouts, disk, together=options.keep_stores)
    notes = list(own.notes) if own else []
    if own and array.shape != own.array.shape:
        notes.append(f"The sweep uses your --shape. Your array's own shape is {spelled(own.array.shape)}.")
    if array.dtype not in ITEM_BYTES:
        notes.append("An OME-Zarr image holds numbers, so these stores are plain Zarr 3.")
    elif not array.is_image:
        axes = len(array.shape)
        notes.append(f"OME-Zarr 0.5 allows 2 to 5 axes, not {axes}, so these stores are plain Zarr 3.")
    chosen = patterns.patterns(array, options.patterns, options.patch)
    weights.shares(
        options.weights, ["write", "read", *(one.name for one in chosen)], array.names
    )  # may refuse
    return SweepPlan(array, layouts, chosen, present, options.scheduler_address, notes=notes, skipped=skipped)


def _make(output_dir: Path) -> None:
    try:
        output_dir.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"--output-dir {output_dir} cannot be made: {error.strerror}.") from None
    if not os.access(output_dir, os.W_OK):
        raise InputError(f"--output-dir {output_dir} cannot be written to.")


def _facts(
    lock: Lock, pins: Mapping[str, str], root: store_root.StoreRoot, network: Network
) -> dict[str, str]:
    """The conditions of the sweep, as the report lists them."""
    here = machine.conditions(network)
    packages = [name for name in ("zarr", "numcodecs", "dask", *KINDS[root.kind].packages) if name in pins]
    bucket = str(network) if network.url else f"MinIO on this machine, with {network}"
    if not root.worker_env:
        bucket = root.label
    return {
        "Store": f"the disk of {root.label}" if root.is_local else f"{root.kind} to {bucket}",
        "Stack": f"{lock.name}: {', '.join(f'{name} {pins[name]}' for name in packages)}",
        "Machine": f"{here.cores} cores of {here.cpu}",
    }
