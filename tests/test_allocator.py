"""What ran earlier in a worker must not change how much fresh memory a sample pays for."""

import platform
import subprocess
import sys

import pytest
from conftest import CHECKOUT

# Threads take turns to fill and free a block, and all stay alive, as those of zarr's pool do.
SCRIPT = """
import resource, sys
from concurrent.futures import ThreadPoolExecutor
if sys.argv[1] == "steady":
    import benchmarks

def fill():
    before = resource.getrusage(resource.RUSAGE_SELF).ru_minflt
    b"x" * (16 << 20)
    return resource.getrusage(resource.RUSAGE_SELF).ru_minflt - before

pools = [ThreadPoolExecutor(1) for _ in range(5)]
print(*(pool.submit(fill).result() for pool in pools))
"""


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="only glibc's allocator is set")
def test_a_new_thread_reuses_the_memory_that_another_has_freed():
    def faults(how):
        said = subprocess.check_output([sys.executable, "-B", "-c", SCRIPT, how], cwd=CHECKOUT)
        return [int(one) for one in said.split()][1:]

    assert max(faults("steady")) < min(faults("default"))
