"""Whether `explain` shows, key by key, the requests that s3fs doubled between 2026-03 and 2026-04.

The workload reads an array of 20 chunks. Target: each chunk's key, and no other, goes from one GET to two,
and the text names all 20. Run it from the checkout: `python calibration/explain.py`.
"""

import json
import re
import subprocess
import sys
from collections import Counter

COMMAND = ["explain", "2026-03", "2026-04", "--bench", "settings.Client.track_gets.*s3fs"]
CHUNKS = [f"{row}.0" for row in range(20)]


def chunkmark(*arguments: str) -> str:
    return subprocess.check_output([sys.executable, "-m", "chunkmark", *arguments], text=True)


def main() -> None:
    text = chunkmark(*COMMAND)
    (explanation,) = json.loads(chunkmark(*COMMAND, "--json"))["explanations"]
    before, after = (
        Counter(request["key"] for request in explanation["requests"][side] if request["method"] == "GET")
        for side in ("before", "after")
    )
    doubled = [key for key in CHUNKS if (before[key], after[key]) == (1, 2)]
    named = set(CHUNKS) & set(re.split(r"[,\s]+", text))
    others = {*before, *after} - set(CHUNKS)
    print(text)
    print(f"{len(doubled)} of 20 keys doubled, {len(named)} named in the text, {len(others)} other keys")
    sys.exit(len(doubled) != 20 or len(named) != 20 or bool(others))


if __name__ == "__main__":
    main()
