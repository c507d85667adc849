"""A warm-up is never a sample, however long it takes."""

import json
import runpy
import time

import pytest
from asv_runner.benchmarks.time import TimeBenchmark
from conftest import CHECKOUT

BASES = runpy.run_path(str(CHECKOUT / "benchmarks/support/base.py"))


@pytest.mark.parametrize(("base", "calls"), [("Benchmark", 2), ("Brief", 1)])
def test_a_round_that_is_over_after_one_call_samples_the_first_call_after_the_warm_up(base, calls):
    class Slow(BASES[base]):
        """Its clock makes the first call take one second, the second two, and so on."""

        repeat = (1, 10, -1)  # so the round is over as soon as asv may end it
        count = clock = 0

        def timer(self):
            return self.clock

        def time_call(self):
            time.sleep(self.warmup_time)  # so that one call is the whole warm-up
            self.count += 1
            self.clock += self.count

    slow = Slow()
    result = TimeBenchmark("slow", slow.time_call, [slow.time_call, slow]).run()
    assert result["samples"] == [calls]


def test_no_benchmark_of_the_catalogue_can_end_a_round_with_its_warm_up():
    listed = json.loads((CHECKOUT / "results/benchmarks.json").read_text())
    warmed = [one for one in listed.values() if isinstance(one, dict) and one.get("warmup_time")]
    assert warmed
    assert [one["name"] for one in warmed if one["min_run_count"] < 2] == []
