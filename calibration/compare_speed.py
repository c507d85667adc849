"""How long `compare` and `blame` take on real changes. Run it from the checkout, with nothing else running.

python calibration/compare_speed.py catalogue
    `compare 2026-07 2026-08` on the whole small catalogue, once both stacks are built.
    Targets: under 10 minutes, with at most a tenth of the workloads left without any verdict.
python calibration/compare_speed.py commit PATH_OF_ZARR_PYTHON
    `blame v3.1.3..v3.1.4 --repo` on the whole-shard write. Target: it names e6ef2b1 in under 2 minutes.
"""

import json
import subprocess
import sys
import tempfile
import time
from collections import Counter
from typing import Any

from chunkmark.model.metrics import USUAL_COUNTS

WHOLE_SHARD_WRITE = "sharding.Write.time_write.*few.*whole"


def timed(*arguments: str) -> tuple[Any, float]:
    with tempfile.TemporaryDirectory() as workspace:
        command = [sys.executable, "-m", "chunkmark", "--workspace", workspace, *arguments]
        start = time.perf_counter()
        printed = subprocess.run(command, stdout=subprocess.PIPE, text=True).stdout
    return json.loads(printed) if "--json" in arguments else printed, time.perf_counter() - start


def has_verdict(result: Any) -> bool:
    """Its time or its calls are settled, or another count has moved."""
    counts = {metric: result["counts"].get(metric, {}).get("verdict") for metric in USUAL_COUNTS}
    moved = {"better", "worse"} & set(counts.values())
    return result["verdict"] != "inconclusive" or counts["calls"] == "unchanged" or bool(moved)


def catalogue() -> bool:
    timed("snapshot", "2026-07", "2026-08", "--build")
    answer, seconds = timed("compare", "2026-07", "2026-08", "--json")
    results = [result for result in answer["results"] if result["verdict"] != "skipped"]
    left = [result for result in results if not has_verdict(result)]
    print(f"{seconds:.0f} s; {dict(Counter(result['verdict'] for result in answer['results']))}")
    print(f"{len(left)} of {len(results)} workloads have no verdict on either time or counts:")
    for result in left:
        print(f"  {result['benchmark']} {result['params']}")
    return seconds < 600 and len(left) <= len(results) / 10


def commit(repository: str) -> bool:
    answer, seconds = timed(
        "blame", "v3.1.3..v3.1.4", "--repo", repository, "--bench", WHOLE_SHARD_WRITE, "--json"
    )
    named = [culprit["to"][:7] for finding in answer["findings"] for culprit in finding["culprits"]]
    print(f"{seconds:.0f} s; named {named}; ratios {[finding['ratio'] for finding in answer['findings']]}")
    return seconds < 120 and "e6ef2b1" in named


if __name__ == "__main__":
    if sys.argv[1:] == ["catalogue"]:
        sys.exit(not catalogue())
    sys.exit(not commit(sys.argv[2]) if sys.argv[1:2] == ["commit"] and sys.argv[2:] else __doc__)
