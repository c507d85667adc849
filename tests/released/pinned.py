"""Reading what the release printed, and comparing today's output with it."""

import csv
import io
import json
from pathlib import Path

RELEASED = Path(__file__).parent


def expected_text(name):
    return (RELEASED / "expected" / name).read_text()


def expected(name):
    return json.loads(expected_text(name))


def csv_rows(text):
    return list(csv.DictReader(io.StringIO(text)))


def as_released(today, released):
    """Today's data without the fields that were added since. The released fields must be in their order."""
    if isinstance(today, dict) and isinstance(released, dict):
        kept = [name for name in today if name in released]
        assert kept == list(released), f"the released fields {list(released)} are now {kept}"
        return {
            name: today[name] if name == "params" else as_released(today[name], value)
            for name, value in released.items()
        }
    if isinstance(today, list) and isinstance(released, list) and len(today) == len(released):
        return list(map(as_released, today, released))
    return today
