"""The worker that counts. It is apart from the one that times, since it pins what a timing leaves free."""

from collections.abc import Callable

from asv_runner.benchmarks.mark import SkipNotImplemented

from chunkmark_guest import asv_benchmarks, children, loop, meters, workloads
from chunkmark_guest.loop import Message


class Requests(workloads.Requests):
    def __init__(self, sample: Callable[[meters.Prepared, list[str]], Message] = meters.count) -> None:
        super().__init__()
        self._sample = sample

    def count(self, workload: Message, metrics: list[str]) -> Message:
        """One sample of counts. There is none if the workload is skipped."""
        benchmark = self._choose(workload)
        if asv_benchmarks.runs_in_subprocess(benchmark):
            return {"samples": [{"values": {}, "missing": dict.fromkeys(metrics, children.MAY_WORK)}]}
        try:
            sample = self._sample(lambda: asv_benchmarks.prepared(benchmark), metrics)
        except SkipNotImplemented:
            return {"samples": []}
        if (
            divisor := asv_benchmarks.timer_divisor(benchmark)
        ) != 1:  # a peak does not add up over repetitions
            sample["values"] |= {
                name: total / divisor for name, total in sample["values"].items() if name != "memory"
            }
        return {"samples": [sample]}


if __name__ == "__main__":
    meters.pin_cores()
    loop.serve(loop.methods_of(Requests()))
