"""`chunkmark explain` in real stacks."""

import json

import pytest
from conftest import CHECKOUT


def test_a_users_workloads_each_get_what_can_be_said_of_them(user):
    file = CHECKOUT / "tests" / "own" / "explained.py"
    done = user.chunkmark("explain", "2025-01", "2025-02", "--file", file, "--json", status=1)
    assert done.stderr.endswith("error: 1 of 6 workloads failed.\n")
    found = {one["benchmark"].rpartition("time_")[2]: one for one in json.loads(done.stdout)["explanations"]}

    before, after = (
        [(r["method"], r["key"], r["range"], r["status"]) for r in found["read"]["requests"][side]]
        for side in ("before", "after")
    )
    assert before == [("GET", f"a/{n}", None, 200) for n in range(3)]
    assert after == [*(("GET", f"a/{n}", "bytes=2-5", 206) for n in range(3)), ("LIST", "a/", None, 200)]
    assert not [one for one in found["read"]["functions"] if one["file"].startswith("/")]

    assert found["local"]["functions"] == [
        {"name": "step", "file": "explained.py", "before": 20, "after": 40}
    ]
    assert found["local"]["requests"] == {"before": [], "after": []}
    assert found["local"]["reproducer"] is None
    assert found["child"]["missing"] == {"functions": "child processes may do part of the work"}
    assert [name for name, one in found.items() if one["requests_are_partial"]] == ["elsewhere"]
    assert found["skipped"]["message"] == "skipped in 2025-01-01"
    assert found["broken"]["message"].startswith("failed in 2025-02-01: ZeroDivisionError")


def test_the_report_shows_reads_of_a_shard_being_merged(user):
    bench = "sharding.Read.track_read_requests.*partial"
    report = user.chunkmark("explain", "2026-07", "2026-08", "--bench", bench, "--markdown").stdout
    assert "Requests: 65 GETs -> 2 GETs\n\n```text\nc/0: 65 GETs of bytes " in report
    assert "2026-08-01: 2 requests in 2 waves" in report
    assert (
        '```python\n# /// script\n# requires-python = "==3.12.*"\n# dependencies = ["zarr==3.3.0"' in report
    )


@pytest.mark.quick
@pytest.mark.parametrize(
    ("options", "message"),
    [((), "say what to explain"), (("--bench", "x", "--json", "--markdown"), "exclude each other")],
)
def test_bad_options_are_refused_before_any_work(user, options, message):
    assert message in user.chunkmark("explain", "2026-03", "2026-04", *options, status=2).stderr
