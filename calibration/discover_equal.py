"""How many changes `discover` reports between two stacks that run the same code, for three seeds.

The second stack has one more package, which nothing imports. It is thus installed and measured by itself,
whereas one stack that is named twice would share its counts.
"""

import argparse
import json
import subprocess
import sys

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--probes", default="2000")
parser.add_argument("--seeds", nargs="+", default=["0", "1", "2"])
given = parser.parse_args()
for seed in given.seeds:
    command = [sys.executable, "-m", "chunkmark", "discover", "2026-12", "2026-12+iniconfig", "--no-blame"]
    command += ["--json", "--probes", given.probes, "--seed", seed]
    found = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
    print(f"seed {seed}: {len(found['changes'])} changes in {found['compared']} probes", flush=True)
    for change in found["changes"]:
        print(f"  {change['title']}: {change['metric']} {change['ratio']}x", flush=True)
