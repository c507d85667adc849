"""The guest's values and meter, which need no more than NumPy."""

import numpy as np
import pytest

from chunkmark.sweep.arrays import ITEM_BYTES
from chunkmark.sweep.guest import meter, values


def whole(source):
    array = np.empty(source.shape, source.dtype)
    for index in np.ndindex(source.grid):
        array[source.region(index)] = values.block(source, index)
    return array


@pytest.mark.parametrize("dtype", ITEM_BYTES)
@pytest.mark.parametrize("held", [1 << 20, 500])
def test_one_wrong_value_is_found(dtype, held, monkeypatch):
    monkeypatch.setattr(values, "HELD_BYTES", held)
    source = values.Source((37, 50), dtype, (8, 16))
    values.hold(source)
    array, region = whole(source), (slice(5, 37), slice(3, 50))
    assert len(np.unique(array)) > 1
    values.check(array[region], source, region)
    array[36, 17] = 0 if array[36, 17] else 1
    with pytest.raises(values.WrongValueError, match=r"at \(36, 17\)"):
        values.check(array[region], source, region)


def test_a_task_makes_no_values_and_layouts_get_the_same():
    made = []
    for block in ((8, 16), (37, 5)):
        values.hold(source := values.Source((37, 50), "float32", block))
        assert np.shares_memory(values.block(source, (0, 1)), values.block(source, (0, 1)))
        made.append(whole(source))
    assert np.array_equal(*made)


def test_a_chunk_longer_than_the_sample_repeats_no_value(tmp_path, monkeypatch):
    monkeypatch.setattr(values, "HELD_BYTES", 2 * 8 * 8 * 4)
    np.save(tmp_path / "sample.npy", np.arange(2 * 8 * 8, dtype="int32").reshape(2, 8, 8))
    values.receive((tmp_path / "sample.npy").read_bytes())
    values.hold(source := values.Source((64, 100), "int32", (64, 2), sampled=True))
    assert sorted(values.block(source, (0, 7)).flat) == list(range(128))


@pytest.mark.parametrize("has_kernel_mark", [True, False])
def test_an_earlier_peak_does_not_count(has_kernel_mark, monkeypatch):
    if not has_kernel_mark:
        monkeypatch.setattr(meter, "_reset_peak", lambda: False)
    grown = []
    for megabytes in (100, 0):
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
