"""How every benchmark here is sampled."""

from collections.abc import Sequence

SIZES = ("small", "full")


class Benchmark:
    """Each sample is one call between a `setup` and a `teardown`, which checks what the call did.

    A subclass pins `version`, and changes it only when the work changes: asv drops the history then.
    """

    params: tuple[Sequence[object], ...]
    param_names: tuple[str, ...]
    number = 1
    rounds = 3  # so that a point has at least three samples, and its median withstands one slow round
    repeat = (1, 10, 0.5)  # a round takes 1 to 10 samples, and starts none after half a second
    warmup_time = 0.001  # so short that the warm-up is a single call
    timeout = 600  # the first call may have to write a 1 GB fixture

    @property
    def min_run_count(self) -> int:
        """asv counts the warm-up as a run. With only one required, a slow warm-up would be the sample."""
        return 2 if self.warmup_time else 1


class Brief(Benchmark):
    """The base for workloads whose first call imports nothing. It has no warm-up, and shorter rounds."""

    repeat = (1, 10, 0.15)
    warmup_time = 0
