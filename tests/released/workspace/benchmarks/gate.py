"""A timing that waits in its second round if GATE names a file, so that its run can be interrupted."""

import os
import time
from pathlib import Path


class Gate:
    version = "1"
    number = repeat = min_run_count = 1
    warmup_time = 0

    def time_gate(self):
        if "GATE" in os.environ:
            calls = Path(os.environ["GATE"])
            calls.write_text(calls.read_text() + "x")
            if calls.read_text() == "xxx":
                time.sleep(300)
