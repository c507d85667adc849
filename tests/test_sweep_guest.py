"""The guest's values and meter, which need no more than NumPy."""

import numpy as np
import pytest

from chunkmark.sweep.arrays import ITEM_BYTES
from chunkmark_guest.sweep import meter, values


def whole(blocks):
    array = np.empty(blocks.shape, values.numpy_type(blocks.dtype))
    for index in np.ndindex(blocks.grid):
        array[blocks.region(index)] = values.block(blocks, index)
    return array


@pytest.mark.parametrize("dtype", [*ITEM_BYTES, "str", "U6", "S2", "datetime64[s]", "timedelta64[ms]"])
@pytest.mark.parametrize("held", [1 << 20, 500])
def test_one_wrong_value_is_found(dtype, held, monkeypatch):
    monkeypatch.setattr(values, "HELD_BYTES", held)
    blocks = values.BlockGrid((37, 50), dtype, (8, 16))
    values.hold(blocks)
    array, region = whole(blocks), (slice(5, 37), slice(3, 50))
    assert len(np.unique(array)) > 1
    values.check(array[region], blocks, region)
    array[36, 17] = array[array != array[36, 17]][0]
    with pytest.raises(values.WrongValueError, match=r"at \(36, 17\)"):
        values.check(array[region], blocks, region)


def test_a_task_makes_no_values_and_layouts_get_the_same():
    made = []
    for block in ((8, 16), (37, 5)):
        values.hold(blocks := values.BlockGrid((37, 50), "float32", block))
        assert np.shares_memory(values.block(blocks, (0, 1)), values.block(blocks, (0, 1)))
        made.append(whole(blocks))
    assert np.array_equal(*made)


def test_a_chunk_longer_than_the_sample_repeats_no_value(tmp_path, monkeypatch):
    monkeypatch.setattr(values, "HELD_BYTES", 2 * 8 * 8 * 4)
    np.save(tmp_path / "sample.npy", np.arange(2 * 8 * 8, dtype="int32").reshape(2, 8, 8))
    values.receive((tmp_path / "sample.npy").read_bytes())
    values.hold(blocks := values.BlockGrid((64, 100), "int32", (64, 2), sampled=True))
    assert sorted(values.block(blocks, (0, 7)).flat) == list(range(128))


@pytest.mark.parametrize("has_kernel_mark", [True, False])
def test_an_earlier_peak_does_not_count(has_kernel_mark, monkeypatch):
    if not has_kernel_mark:
        monkeypatch.setattr(meter, "_reset_peak", lambda: False)
    grown = []
    for megabytes in (100, 0):
        meter.settle()  # as a sweep does, or the array may fit into memory that earlier tests have freed
        meter.begin()
        held = np.ones(megabytes << 20, "uint8")
        used = meter.end()
        del held
        grown.append((used["peak"] - used["baseline"]) / 2**20)
    assert grown == pytest.approx([100, 0], abs=10)


def test_a_file_that_stays_in_memory_is_not_called_cold(tmp_path, monkeypatch):
    (tmp_path / "file").write_text("cached")
    monkeypatch.setattr(meter, "evict", lambda paths: None)
    assert not meter.is_evictable(str(tmp_path / "file"))
