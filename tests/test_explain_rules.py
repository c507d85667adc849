"""The rules of `explain`, on plain data."""

import itertools
import json
from datetime import date
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from chunkmark.explain import functions, request_diff, requests, waterfall
from chunkmark.explain.explanation import Explanation, Trace
from chunkmark.explain.functions import Moved
from chunkmark.explain.report import Report
from chunkmark.explain.requests import Request
from chunkmark.explain.summary import summarize
from chunkmark.model.lock import Lock
from chunkmark.model.network import Network
from chunkmark.model.workload import Workload
from chunkmark.runner.tasks import Source, Task
from chunkmark_guest.explaining import package_relative

UUID = "0f3a9c1e5b7d4e2f8a6c0b1d3e5f7a9c"


def parsed(*lines, nodes=(UUID, f"{UUID}/a"), body=""):
    log = [
        dict(
            zip(("method", "target"), line.split(), strict=True),
            range=None,
            status=200,
            body=body,
            start=at,
            end=at + 1,
        )
        for at, line in enumerate(lines, 100)
    ]
    return requests.from_log(log, "s3://b/run", nodes)


@pytest.mark.parametrize(
    ("line", "method", "key"),
    [
        (f"GET /b/run/{UUID}/a/c/0", "GET", "a/c/0"),
        (f"PUT /b/run/{UUID}/caf%C3%A9%20x+y/0?partNumber=1&uploadId=q", "PUT", "café x+y/0"),
        (f"HEAD /b/run/{UUID}", "HEAD", "."),
        (f"GET /b?list-type=2&prefix=run%2F{UUID}%2Fa%2F&delimiter=%2F", "LIST", "a/"),
        (f"GET /b/?prefix=run/{UUID}/", "LIST", "./"),
        ("GET /b?location", "GET", ".."),
        (f"GET /b/run/no-store-{UUID}/0", "GET", "no-store-<id>/0"),
        (f"GET /b/run/{UUID}/20240101000000000000", "GET", "20240101000000000000"),
    ],
)
def test_a_key_is_relative_to_its_store(line, method, key):
    assert parsed(line) == [Request(method, key, start=0, end=1)]


def test_two_stores_keep_their_names():
    found = parsed("GET /b/run/in.zarr/0", f"PUT /b/run/{UUID}/0", nodes=["in.zarr", UUID])
    assert [request.key for request in found] == ["in.zarr/0", "<id>/0"]


def test_a_store_may_lie_at_the_root():
    assert parsed("GET /b/run/a/0", nodes=["", "a"])[0].key == "a/0"


def test_a_bulk_delete_is_one_request_that_names_its_keys():
    body = "".join(f"<Object><Key>run/{UUID}/a/{name}</Key></Object>" for name in ("c/0", "x&amp;y"))
    (found,) = parsed("POST /b?delete", body=f"<Delete>{body}</Delete>")
    assert (found.method, found.key, found.deleted) == ("BULK-DELETE", "a/", ("a/c/0", "a/x&y"))


def test_the_diff_folds_repeats_and_names_their_keys():
    chunks = [Request("GET", f"c/{n}") for n in (10, 2, 1)]
    same, probe = Request("GET", "zarr.json"), Request("HEAD", ".zarray", status=404)
    assert request_diff.lines([same, probe, *chunks], [*chunks, *chunks, same]) == [
        "3 keys like c/N: 1 GET -> 2 GETs",
        "  c/1, c/2, c/10",
        ".zarray: 1 HEAD (404) -> none",
        "No change for 1 other key.",
    ]


def test_keys_that_differ_only_in_their_ranges_are_folded_with_an_example():
    before = [Request("GET", f"c/{n}") for n in (1, 2)]
    after = [Request("GET", f"c/{n}", f"bytes=0-{n}", 206) for n in (1, 2)]
    assert request_diff.lines(before, after) == [
        "2 keys like c/N: 1 GET -> 1 GET of a range",
        "  c/1, c/2",
        "  for example c/1: 1 GET -> 1 GET of bytes 0-1",
    ]


some_requests = st.lists(
    st.builds(
        Request,
        st.sampled_from(["GET", "HEAD"]),
        st.sampled_from(["c/0", "c/1", "."]),
        st.sampled_from([None, "bytes=0-9", "bytes=-4"]),
        st.sampled_from([200, 404, None]),
    ),
    max_size=3,
)


@given(some_requests, some_requests)
def test_the_diff_is_empty_only_for_the_same_requests_in_any_order(before, after):
    same = ["Both stacks send the same requests."]
    assert request_diff.lines(before, before[::-1]) == same
    assert (request_diff.lines(before, after) == same) == (
        sorted(map(repr, before)) == sorted(map(repr, after))
    )


@given(st.lists(st.tuples(st.integers(0, 12), st.integers(1, 5)), min_size=1, max_size=7))
def test_there_are_as_many_waves_as_requests_in_the_longest_sequence(spans):
    found = [Request("GET", "k", start=start, end=start + length) for start, length in sorted(spans)]
    chains = (chain for size in range(len(found) + 1) for chain in itertools.combinations(found, size))
    longest = max(len(c) for c in chains if all(a.end <= b.start for a, b in itertools.pairwise(c)))
    assert len(waterfall.waves(found)) == longest


def test_the_waterfall_shows_what_waited():
    found = [
        Request("GET", "zarr.json", end=0.03),
        *(Request("GET", f"c/{n}", start=0.03, end=0.06) for n in range(5)),
    ]
    assert waterfall.lines("old", found, 0.12) == [
        "old: 6 requests in 2 waves, 60 ms",
        "1  |##########                              |  1 GET: zarr.json",
        "2  |          ##########                    |  5 GETs: c/N",
    ]
    serial = [Request("PUT", f"a{n}", start=n, end=n + 1) for n in range(600)]
    assert waterfall.lines("old", serial, 600)[-1].endswith("###|  50 PUTs: aN")


def test_a_function_has_moved_only_beyond_its_own_spread():
    def counts(**calls):
        return {(name, "z.py"): count for name, count in calls.items()}

    before = [counts(noisy=100, same=5, twice=20, gone=3), counts(noisy=104, same=5, twice=20, gone=3)]
    after = [counts(noisy=107, same=5, twice=40, new=20), counts(noisy=108, same=5, twice=41, new=20)]
    assert functions.moved(before, after) == [
        Moved("new", "z.py", 0, 20),
        Moved("twice", "z.py", 20, 40),
        Moved("gone", "z.py", 3, 0),
    ]


def test_a_function_that_only_changed_its_file_has_not_moved():
    before = {("get", "z/a.py"): 64, ("put", "z/a.py"): 8, ("copy", "z/a.py"): 2}
    after = {("get", "z/b.py"): 64, ("put", "z/b.py"): 16, ("copy", "other/a.py"): 2}
    assert functions.moved([before], [after]) == [
        Moved("put", "z/b.py", 0, 16),
        Moved("put", "z/a.py", 8, 0),
        Moved("copy", "other/a.py", 0, 2),
        Moved("copy", "z/a.py", 2, 0),
    ]


def test_a_file_is_named_from_its_package_on(tmp_path):
    (tmp_path / "zarr" / "core").mkdir(parents=True)
    for folder in ("zarr", "zarr/core"):
        (tmp_path / folder / "__init__.py").touch()
    assert package_relative(f"{tmp_path}/zarr/core/array.py") == "zarr/core/array.py"
    assert package_relative(f"{tmp_path}/mine.py") == "mine.py"
    assert package_relative("/env/lib/python3.12/site-packages/google/x/y.py") == "google/x/y.py"
    assert package_relative(json.decoder.__file__) == "json/decoder.py"
    assert package_relative("<frozen abc>") == "<frozen abc>"


def report(before, after, name="mine.time_read"):
    task = Task(Source(Path("mine.py")), Workload({"name": name, "param_names": []}, 0, ()))
    locks = [Lock(date(2026, month, 1), {"zarr": f"3.{month}"}) for month in (3, 4)]
    return Report(*locks, [Explanation(task, before, after)], Network(), ["zarr"])


def test_a_users_text_stays_text_in_markdown():
    key = "x\n```\n# <b>@all"
    markdown = report(Trace(), Trace(requests=[Request("GET", key, end=1)]), "a`<b>").markdown()
    assert "#### `a'<b>`" in markdown
    assert "````text\nx\\n```\\n# <b>@all: none -> 1 GET\n````" in markdown


def test_a_stack_that_failed_is_not_shown_as_one_that_sends_nothing():
    ran = Trace(requests=[Request("GET", "0")], calls=[{("get", "zarr/a.py"): 1}])
    found = report(ran, Trace("failed", "failed in 2026-04-01: KeyError"))
    assert found.text().splitlines()[3:] == [
        "mine.time_read",
        "  There is nothing to compare, since the workload did not run in both stacks.",
        "    failed in 2026-04-01: KeyError",
    ]
    (entry,) = json.loads(found.json())["explanations"]
    assert (entry["status"], entry["functions"], entry["requests"]) == (
        "failed",
        [],
        {"before": [], "after": []},
    )


def test_a_summary_is_short_and_keeps_the_stacks_own_functions():
    keys = ["a\nb", "x" * 500]
    busy = {(f"step{n}", "asyncio/tasks.py"): 1000 - n for n in range(20)}
    before = Trace(requests=[Request("GET", key) for key in keys], calls=[{}])
    after = Trace(requests=[Request("HEAD", keys[0])], calls=[busy | {("get", "zarr/storage.py"): 5}])
    summary = summarize(Explanation(None, before, after), ["zarr"])
    assert (summary.requests.before, summary.requests.after) == ("2 GETs", "1 HEAD")
    assert summary.requests.changes == ["a\\nb: 1 GET -> 1 HEAD", "x" * 197 + "..."]
    assert [one.name for one in summary.functions] == [*(f"step{n}" for n in range(9)), "get"]


def test_a_summary_tells_what_was_not_watched_from_what_did_not_move():
    still, unwatched = Trace(calls=[{}]), Trace(missing={"functions": "child processes"})
    assert summarize(Explanation(None, still, still), []).model_dump() == {"requests": None, "functions": []}
    assert summarize(Explanation(None, still, unwatched), []) is None
    assert summarize(Explanation(None, still, Trace("failed")), []) is None
