import pytest

from chunkmark.profiling import flame, profile


def events(thread, start, end, *frames):
    def event(phase, seconds, name, file):
        return {"tid": thread, "ph": phase, "ts": seconds * 1e6, "name": name, "args": {"filename": file}}

    return [*(event("B", start, *frame) for frame in frames), *(event("E", end, *f) for f in frames[::-1])]


CALL = (("main", "worker.py"), ("profiled_call", "worker.py"), ("time_<read>", "/home/me/mine.py"))
DECODE = (("run", "/env/lib/python3.12/concurrent/futures/thread.py"), ("lz4", "blosc.cpython-312.so"))
TRACE = [
    *events(1, 0, 1, ("main", "worker.py"), ("setup", "mine.py")),
    *events(1, 1, 4, *CALL, ("Condition.wait", "/env/lib/python3.12/threading.py")),
    *events(1, 4, 5, *CALL, ("copy", "/env/lib/python3.12/site-packages/zarr/buffer.py")),
    *events(2, 0, 3, *DECODE),
    *events(2, 3, 6, ("_worker", "/env/lib/python3.12/concurrent/futures/thread.py")),
]


def test_only_busy_time_inside_the_calls_counts():
    found = profile.of(TRACE, calls=2)
    assert found.wall == pytest.approx(2)
    assert found.frames == pytest.approx(
        {
            "run (concurrent/futures/thread.py) -> blosc": 1,
            "copy (zarr/buffer.py)": 0.5,
            profile.label(profile.WAITING): 0.5,
        }
    )


def test_two_profiles_show_where_the_time_moved():
    before = profile.of(events(1, 0, 1, *CALL, ("copy", "zarr/buffer.py")), calls=1)
    assert profile.table(["old", "new"], [before, profile.of(TRACE, calls=1)]).splitlines()[:3] == [
        "old  new  change  frame",
        "1 s  4 s    +3 s  a whole call, by the clock",
        "  0  2 s    +2 s  run (concurrent/futures/thread.py) -> blosc",
    ]


def test_a_second_recording_only_shares_out_a_frames_time():
    copy, blosc = ("copy", "zarr/buffer.py"), ("lz4", "blosc.cpython-312.so")
    plain = profile.of(events(1, 0, 4, *CALL, copy), calls=1)
    native = profile.of([*events(1, 0, 30, *CALL, copy, blosc), *events(1, 30, 40, *CALL, copy)], calls=1)
    assert profile.with_native(plain, native).frames == pytest.approx(
        {"copy (zarr/buffer.py) -> blosc": 3, "copy (zarr/buffer.py)": 1}
    )


def test_names_stay_text_in_the_flame_graph():
    assert "time_&lt;read&gt; (mine.py): 1 s a call" in flame.svg(profile.of(TRACE, calls=1), "title")
