"""A sweep's rules as plain functions: input, candidates and patterns."""

import math
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from chunkmark.cli.sweep import sweep
from chunkmark.errors import InputError
from chunkmark.runner.rounds import shuffled
from chunkmark.sweep import (
    BenchmarkConfig,
    BenchmarkResult,
    BenchmarkSuite,
    DaskConfig,
    layouts,
    patterns,
    plan,
    recipe,
)
from chunkmark.sweep.arrays import Array, dtype_of
from chunkmark.sweep.codecs import codec_of
from chunkmark.sweep.layouts import ChunkLayout
from chunkmark.workspace import Workspace

shapes = (
    st.lists(st.integers(1, 3000), min_size=1, max_size=6).filter(lambda s: math.prod(s) < 1e13).map(tuple)
)


def test_importing_it_loads_nothing_slow_or_measured():
    code = (
        "import sys, chunkmark.sweep; print({'pandas', 'numpy', 'scipy', 'asv', 'zarr'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_defaults_labels_and_rows_are_zarrniis():
    suite = BenchmarkSuite()
    assert (suite.shape, suite.dtype, suite.n_reps, str(suite.output_dir)) == (
        (64, 256, 256),
        "float32",
        3,
        ".",
    )
    assert (suite.chunk_shapes, suite.shard_shapes, suite.tmp_dir) == ([(32, 128, 128)], [None], None)
    assert suite.dask_configs == [DaskConfig("threads", 4, 2, "threads(n=4)")]
    config = BenchmarkConfig((4, 8), "uint8", (2, 4), None, DaskConfig("distributed", 8))
    assert config.label == "shape=(4, 8)|dtype=uint8|chunk=(2, 4)|no_shard|distributed(workers=4,tpw=2)"
    row = BenchmarkResult(config, 0, 2.0, 1.0, 4.0, 1.0, 12.345678).to_dict()
    assert list(row.values()) == [
        *("(4, 8)", "uint8", "(2, 4)", "", "distributed", 8, 2, "distributed(workers=4,tpw=2)"),
        *(0, 2.0, 1.0, 3.0, 4.0, 1.0, 0.25, 0.125, 12.35, ""),
    ]
    assert BenchmarkResult(config, 0).write_cpu_efficiency == 0


@pytest.mark.parametrize(
    "typed",
    [
        "--shape 8 16 --chunks 4,4 8,8 --shards none 8,8 --dask-configs threads:2",
        "--shape=8,16 --chunks 4x4 --shards NONE (8,8) --chunks 8, 8 --dask THREADS:2",
    ],
)
def test_options_are_read_as_people_type_them(typed, monkeypatch, tmp_path):
    def refuse(suite):
        raise InputError(suite.shape, suite.chunk_shapes, suite.shard_shapes, suite.dask_configs)

    monkeypatch.setattr(BenchmarkSuite, "run", refuse)
    with pytest.raises(InputError) as caught:
        sweep.main(typed.split(), obj=Workspace(tmp_path), standalone_mode=False)
    assert caught.value.args == ((8, 16), [(4, 4), (8, 8)], [None, (8, 8)], [DaskConfig("threads", 2)])


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ("--chunks 32,32", "the chunk 32x32 has rank 2, but the shape 64x256x256 has rank 3"),
        ("--shards none 64", "the shard 64 has rank 1"),
        ("--patch 4,4", "the patch 4x4 has rank 2"),
        ("--shape 0 4 4", "above 0, not '0'"),
        ("--shape -1 4 4", "above 0, not '-1'"),
        ("--chunks 1.5,4,4", "above 0, not '1.5'"),
        ("--n-reps 0", "repetitions must be a whole number above 0"),
        ("--n-reps 100001", "the limit is 100,000"),
        ("--dtype float33", "'float33' is no dtype"),
        ("--dtype object", "'object' is no dtype"),
        ("--dtype i4,f4", "'i4,f4' is no dtype"),
        ("--dtype U100001", "up to 100,000 long"),
        ("--dtype datetime64", "needs a unit, as in datetime64[ns]"),
        ("--dtype M8[s] --stack 2025-06", "has zarr 3.0.8, and datetime64[s] needs 3.1.0"),
        ("--timeout 0", "the timeout must be a number of seconds above 0"),
        ("--timeout nan", "the timeout must be a number of seconds above 0"),
        (
            "--weights plane-t=1",
            "measures only write, read, plane_z, plane_y, plane_x, line, patches, planes.",
        ),
        ("--weights line=1 --patterns whole", "names line, but this sweep measures only write, read."),
        ("--weights write=-1", "the weight of write must be a number, 0 or more, not '-1'"),
        ("--weights write=", "the weight of write must be a number"),
        ("--weights write=inf", "the weight of write must be a number"),
        ("--weights write=0 read=0", "are all 0"),
        ("--weights read=1 whole=2", "names read twice"),
        ("--weights write=0,5", "'5' in --weights names no pattern"),
        ("--dask-configs processes:4", "is no Dask setup"),
        ("--dask-configs threads:0", "threads must be a whole number above 0"),
        ("--dask-configs distributed:2:4", "more threads in a worker than in all"),
        ("--dask-configs threads:9999", "the limit is 1024"),
        ("--codecs lzma", "'lzma' is no codec"),
        ("--codecs gzip:12", "gzip has 0 to 9"),
        ("--patterns diagonal", "'diagonal' is no pattern"),
        ("--shards 33,33,33", "no layout can be run"),
        ("--shape 400 400 400 --dtype u1 --chunks 1,1,1", "64,000,000 chunks"),
        ("--shape 1000000 1000000 1000000", "the sweep needs up to"),
        ("--tmp-dir nowhere", "--tmp-dir nowhere is no folder"),
        ("--like nowhere", "--like nowhere does not exist"),
        ("--latency-ms 5", "the S3 options need --store"),
        ("--store s3fs --tmp-dir .", "are for --store local"),
        ("--stack 2025-01", "has zarr 2.18.4, which cannot write OME-Zarr 0.5"),
        ("--stack 2025-02 --store obstore", "obstore needs 3.0.7"),
    ],
)
def test_bad_input_is_refused_before_any_work(typed, cause, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError) as caught:
        sweep.main([*typed.split(), "--output-dir", "out"], obj=Workspace(tmp_path), standalone_mode=False)
    assert cause in str(caught.value) and not list(tmp_path.iterdir())


def test_a_codec_has_one_spelling():
    typed = ["Blosc", "blosc-zstd-shuffle:1", "zstd:0", " GZIP:0", None]
    assert list(map(codec_of, typed)) == ["blosc-lz4:5", "blosc-zstd:1", "zstd:3", "gzip:0", "none"]


def test_a_dtype_has_one_spelling():
    typed = [
        "u4",
        "U4",
        ">U4",
        "|S4",
        "String",
        str,
        "T",
        "StringDType()",
        ">M8[ns]",
        "DateTime64[D]",
        "m8[10s]",
    ]
    assert list(map(dtype_of, typed)) == [
        *("uint32", "U4", "U4", "S4", "str", "str", "str", "str"),
        *("datetime64[ns]", "datetime64[D]", "timedelta64[10s]"),
    ]
    assert [Array((10,), name).nbytes for name in ("U4", "S4", "str", "datetime64[D]")] == [160, 40, 160, 80]


def test_the_usual_time_limit_grows_with_the_bytes_and_the_chunks():
    chosen = [ChunkLayout((size, 1000), None, "none") for size in (1000, 10_000)]
    assert plan.SweepPlan(Array((10**6, 1000), "uint8"), chosen, []).usual_timeout == 600 + 1000 + 100


def test_efficiency_is_over_the_threads_that_there_are():
    (real,), (note,) = plan.setups([DaskConfig("distributed", 5, 2), DaskConfig("distributed", 4, 2)])
    assert real.n_threads == 4 and "distributed:5:2 has 4 threads, not 5" in note


def test_each_round_has_every_configuration_in_an_order_of_its_own():
    runs = list(shuffled(range(30), 3))
    rounds = [tuple(one for turn, one in runs[30 * n : 30 * n + 30] if turn == n) for n in range(3)]
    assert len(set(rounds)) == 3 and all(sorted(order) == list(range(30)) for order in rounds)


@given(shapes)
def test_proposals_can_be_run_and_no_two_tasks_share_an_object(shape):
    array = Array(shape, "float32")
    for chunks, shards in [*layouts.proposed(array), (layouts.halved(array), None)]:
        layout = ChunkLayout(chunks, shards, "none")
        block = layout.block(shape)
        assert layout.flaw() is None and array.bytes_of(layout.stored) <= 1 << 28
        assert all(size % step == 0 for size, step in zip(block, layout.stored, strict=True))
        assert layouts.cells(shape, block) <= layouts.MOST_TASKS


@given(shapes)
def test_patterns_stay_inside_the_array_and_within_memory(shape):
    array = Array(shape, "float64")
    for pattern in patterns.patterns(array, patterns.KINDS):
        assert array.bytes_of(pattern.size) <= 1 << 26
        for read in pattern.reads:
            assert all(0 <= start < stop <= size for (start, stop), size in zip(read, shape, strict=True))


def test_a_layout_that_would_not_fit_into_memory_is_skipped():
    array, layout = Array((4000, 1000, 1000), "uint8"), ChunkLayout((1000, 1000, 1000), None, "none")
    assert "would need 9 GB of memory" in plan.obstacle(array, layout, threads=8, memory=8e9)
    assert plan.obstacle(array, layout, threads=2, memory=8e9) is None


def test_only_what_ome_zarr_allows_is_called_so():
    def axes(shape, names=None):
        ome = recipe.attributes(Array(shape, "uint8", names)).get("ome")
        return ome and " ".join(f"{axis['name']}:{axis['type']}" for axis in ome["multiscales"][0]["axes"])

    assert axes((2,)) is None and axes((2,) * 6) is None
    assert axes((2,) * 5) == "t:time c:channel z:space y:space x:space"
    assert axes((2,) * 3, ["time", "lat", "lon"]) == "time:time lat:space lon:space"
    assert (
        axes((2,) * 3, ["lat", "lon", "time"])
        == axes((2,) * 3, ["a", None, "b"])
        == "z:space y:space x:space"
    )
